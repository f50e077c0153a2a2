"""Compares expressions that use NumPy with NumPy itself: the class of each result, and its bits."""

import math
import warnings

import numpy as np
from support.harness import DECLINED, Compiled

from udfkit.lower import from_source, outlined


def shown(value):
    """A value as the harness can return it, with its class."""
    if isinstance(value, tuple):
        return tuple(shown(item) for item in value)
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.tolist()
    return type(value).__name__, value.item() if isinstance(value, np.generic) else value


@outlined
def text_of(value):
    return repr(shown(value))


def compare(parameters, expressions, rows, declined=0.0, **names):
    """Evaluate each expression on each row.

    Of the rows for which it does not raise, at most a share `declined` may be declined.
    """
    source = f"def case(which: int, {parameters}):\n" + "".join(
        f"    if which == {at}:\n        return text_of({expression})\n"
        for at, expression in enumerate(expressions)
    )
    function = from_source(source, {"np": np, "math": math, "text_of": text_of, **names})
    compiled = Compiled(function)
    for at, expression in enumerate(expressions):
        left = []
        for row in rows:
            got, wanted = compiled(at, *row), _outcome(function, at, *row)
            assert got is DECLINED or got == wanted, f"{expression} of {row}: {got}, not {wanted}"
            left += [row] * (got is DECLINED and isinstance(wanted, str))
        assert len(left) <= declined * len(rows), f"{expression} declined {left[:5]}"


def _outcome(function, *args):
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*args)
    except Exception as error:
        return type(error)
