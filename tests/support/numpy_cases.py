"""Compares expressions that use NumPy with NumPy itself: the class of each result, and its bits."""

import math
import warnings

import numpy as np
from support.harness import DECLINED, Compiled

from udfkit.lower import from_source


def shown(value):
    """A value as the harness can return it, with its class."""
    if isinstance(value, tuple):
        return tuple(shown(item) for item in value)
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.tolist()
    return type(value).__name__, value.item() if isinstance(value, np.generic) else value


def compare(parameters, expressions, rows, declined=0.0, **names):
    """Evaluate each expression on each row. At most a share `declined` of its rows may decline."""
    source = f"def case(which: int, {parameters}):\n" + "".join(
        f"    if which == {at}:\n        return repr(shown({expression}))\n"
        for at, expression in enumerate(expressions)
    )
    function = from_source(source, {"np": np, "math": math, "shown": shown, **names})
    compiled = Compiled(function)
    for at, expression in enumerate(expressions):
        results = [(row, compiled(at, *row)) for row in rows]
        left = [row for row, got in results if got is DECLINED]
        assert len(left) <= declined * len(rows), f"{expression} declined {left[:5]}"
        for row, got in results:
            if got is not DECLINED:
                assert got == _outcome(function, at, *row), f"{expression} of {row}"


def _outcome(function, *args):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*args)
    except Exception as error:
        return type(error)
