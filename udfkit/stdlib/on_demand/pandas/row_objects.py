"""NumPy's reductions of a row of objects, which it makes with Python's arithmetic, left to right.

The numbers of a frame that also has text are such a row. Any other item leaves it to CPython.
"""

import math
import operator
from typing import Any

import numpy as np

from udfkit.lower import decline, inside
from udfkit.lower.overloads import special
from udfkit.lower.types import Record, Value, constant
from udfkit.stdlib.on_demand.numpy.values import has_form, strong
from udfkit.stdlib.on_demand.pandas.row_parts import Objects


def number(item: Any) -> Any:
    return item if type(item) is int or type(item) is float else decline()


def numbers_in(items: Any) -> Any:
    """Python's numbers for the items of any array, or of a list or a tuple."""
    if has_form(items, Objects):
        return [number(item) for item in inside(items).kept]
    return items.tolist() if isinstance(items, np.ndarray) else [number(item) for item in items]


def _define(function: Any, *names: str, by_place: int = 1) -> None:
    """NumPy's functions and an array's methods of these names, as a function of lists."""

    def handler(code: Any, /, *args: Value, **named: Value) -> Any:
        given = [*args, *named.values()]
        is_ours = any(isinstance(x.type, Record) and x.type.shape == Objects.shape for x in given)
        parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
        if not is_ours or len(args) > by_place or parameters[len(args) :] != tuple(named):
            return None
        return code.call(constant(function), [code.invoke(numbers_in, x) for x in given], {})

    for owner in np, np.ndarray:
        targets = (getattr(owner, name) for name in names if hasattr(owner, name))
        special(*targets, fold=False, keywords=True)(handler)


def _sum(a: Any) -> Any:
    total = a[0]
    for item in a[1:]:
        total += item
    return total


def _mean(a: Any) -> Any:
    return np.float64(_sum(a)) / len(a)


def _present(a: Any) -> Any:
    return [item for item in a if item == item] or decline()


def _sum_of_present(a: Any) -> Any:
    return _sum([item if item == item else 0 for item in a])


def _median(a: Any) -> Any:
    if any(item != item or (item == 0 and math.copysign(1, item) < 0) for item in a):
        decline()
    return _mean(sorted(a)[(len(a) - 1) // 2 : len(a) // 2 + 1])


def _dot(a: Any, b: Any) -> Any:
    return _sum([x * y for x, y in zip(a, b, strict=True)])


def _weighted_mean(a: Any, weights: Any) -> Any:
    shares = strong(weights).tolist()
    return _dot(a, shares) / _sum(shares)


def _define_extreme(name: str, holds: Any) -> None:
    def extreme(a: Any) -> Any:
        best = a[0]
        for item in a[1:]:
            best = best if holds(best, item) else item
        return best

    _define(extreme, name)
    _define(lambda a: extreme(_present(a)), f"nan{name}")


_define(_sum, "sum")
_define(_sum_of_present, "nansum")
_define(_mean, "mean", "average")
_define(lambda a: np.float64(_sum_of_present(a)) / len(_present(a)), "nanmean")
_define(_median, "median")
_define(lambda a: _median(_present(a)), "nanmedian")
_define(_dot, "dot", by_place=2)
_define(_weighted_mean, "average")
_define_extreme("max", operator.ge)
_define_extreme("min", operator.le)
