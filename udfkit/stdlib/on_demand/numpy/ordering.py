"""What depends on the order of an array's items: sorts, searches, quantiles and interpolation."""

import bisect
from typing import Any

import numpy as np

from udfkit.lower import Static, compile_time, decline, is_constant, refuse
from udfkit.stdlib.on_demand.numpy.functions import are_defaults
from udfkit.stdlib.on_demand.numpy.reductions import is_floating, mean, named
from udfkit.stdlib.on_demand.numpy.values import (
    Items,
    Number,
    Numeric,
    class_of,
    converted,
    flat,
    get,
    overload,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True

_INTERPOLATES_FUSED = bool(np.interp(0.1, [0, 1], [-1, 9]))
"""Whether NumPy was built to multiply and add with one rounding."""


def _each(function: Any, cls: Any, value: Any) -> Any:
    """`function` of a number, or an array of it for each of a sequence's."""
    found = strong(value)
    if isinstance(found, np.ndarray):
        return tabulate(cls, len(found), lambda at: function(get(found, at)))
    return function(found)


def _has_nan(array: Any) -> bool:
    return is_floating(array) and bool(np.any(array != array))


def _numbers(a: Any) -> Any:
    array = flat(a)
    return array[array == array] if is_floating(array) else array


@overload(np.sort)
def sort(a: Items) -> Any:
    array = strong(a)
    items = sorted(_numbers(array).tolist())
    for item in items:
        if isinstance(item, float) and item == 0 and np.signbit(item):
            decline()  # NumPy's sort is not stable.
    if not is_floating(array):
        return tabulate(class_of(array), len(array), lambda at: items[at])
    return tabulate(
        class_of(array), len(array), lambda at: items[at] if at < len(items) else np.nan
    )


@named("argsort")
def sorting_order(a: Items, *, kind: Static[str | None] = None) -> Any:
    array = strong(a)
    if _has_nan(array) or kind not in (None, "stable", "mergesort"):
        decline()
    items = array.tolist()
    order = sorted(range(len(items)), key=lambda at: items[at])
    for at in range(1, len(order) if kind is None else 0):
        if items[order[at - 1]] == items[order[at]]:
            decline()  # The order of ties depends on the processor.
    return tabulate(np.int64, len(order), lambda at: order[at])


@overload(np.unique)
def unique(ar: Items, *, return_counts: Static[bool] = False) -> Any:
    array = sort(ar)
    starts = [at for at in range(len(array)) if not at or _differs(array[at - 1], array[at])]
    values = tabulate(class_of(array), len(starts), lambda at: array[starts[at]])
    return (values, np.diff([*starts, len(array)])) if return_counts else values


def _differs(before: Any, after: Any) -> bool:
    return bool(before != after and before == before)


@named("median")
def median(a: Numeric) -> Any:
    array = flat(a)
    if _has_nan(array):
        return converted(np.nan, class_of(array))
    middle = sorted(array.tolist())[(len(array) - 1) // 2 : len(array) // 2 + 1]
    return mean(tabulate(class_of(array), len(middle), lambda at: middle[at]))


@named("nanmedian")
def median_of_numbers(a: Numeric) -> Any:
    return median(_numbers(a))


def _between(ordered: Any, share: Any) -> Any:
    """The linear method, by NumPy's own steps."""
    if not 0 <= share <= 1:
        raise ValueError
    place = (len(ordered) - 1) * float(share)
    below = int(place) if place < len(ordered) - 1 else -1
    low, high = ordered[below], ordered[below + 1 if below >= 0 else -1]
    if ordered[-1] != ordered[-1]:
        return np.float64(np.nan)
    weight = place - below
    return high - (high - low) * (1 - weight) if weight >= 0.5 else low + (high - low) * weight


@named("quantile")
def quantile(a: Items, q: Numeric) -> Any:
    ordered = sort(a)
    if class_of(ordered) not in (np.int64, np.float64) or class_of(strong(q)) is not np.float64:
        refuse("a quantile is compiled for 64-bit numbers, and a `q` of floats")
    if len(ordered) == 0:
        decline()
    return _each(lambda share: _between(ordered, share), np.float64, q)


@named("percentile")
def percentile(a: Items, q: Numeric) -> Any:
    return quantile(a, strong(q) / 100)


@named("nanquantile")
def quantile_of_numbers(a: Items, q: Numeric) -> Any:
    numbers = _numbers(a)
    return quantile(numbers if len(numbers) else strong(a), q)


@named("nanpercentile")
def percentile_of_numbers(a: Items, q: Numeric) -> Any:
    return quantile_of_numbers(a, strong(q) / 100)


def _is_in_order(items: Any) -> bool:
    return bool(np.all(items[:-1] <= items[1:]) and np.all(items[:1] == items[:1]))


_is_constant_in_order = compile_time(lambda items: _is_in_order(np.asarray(items)))


def _searchable(a: Any, wanted: Any) -> Any:
    """Releases search in different ways, which agree only for items that are in order."""
    items = strong(a)
    if not are_defaults((class_of(items), class_of(strong(wanted)))):
        refuse("NumPy's searches are compiled for 64-bit numbers")
    if not (_is_constant_in_order(a) if is_constant(a) else _is_in_order(items)):
        decline()
    return items


@overload(np.searchsorted, np.ndarray.searchsorted)
def search_sorted(a: Items, v: Numeric, side: Static[str] = "left") -> Any:
    if side not in ("left", "right"):
        raise ValueError
    items, search = _searchable(a, v), bisect.bisect_left if side == "left" else bisect.bisect_right
    return _each(lambda x: np.int64(search(items, x) if x == x else len(items)), np.int64, v)


@overload(np.digitize)
def digitize(x: Numeric, bins: Items, right: Static[bool] = False) -> Any:
    return search_sorted(bins, x, "left" if right else "right")


def _on_line(x: Any, xs: Any, ys: Any, left: Any, right: Any) -> Any:
    if x != x:
        return x
    if x < xs[0]:
        return ys[0] if left is None else np.float64(left)
    if x > xs[-1]:
        return ys[-1] if right is None else np.float64(right)
    at = bisect.bisect_right(xs, x) - 1
    if xs[at] == x:
        return ys[at]
    found = (ys[at + 1] - ys[at]) / (xs[at + 1] - xs[at]) * (x - xs[at]) + ys[at]
    return found if found == found else decline()


@overload(np.interp)
def interpolate(
    x: Numeric, xp: Items, fp: Items, left: Number | None = None, right: Number | None = None
) -> Any:
    if _INTERPOLATES_FUSED:
        refuse("this build of NumPy rounds `np.interp` in its own way")
    xs, ys = np.asarray(_searchable(xp, x), float), np.asarray(strong(fp), float)
    if len(xs) != len(ys) or len(xs) < 2:
        decline()
    return _each(lambda at: _on_line(np.float64(at), xs, ys, left, right), np.float64, x)
