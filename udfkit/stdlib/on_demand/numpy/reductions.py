"""From an array, a list or a tuple to a number, by the steps that NumPy takes."""

import operator
from typing import Any

import numpy as np

from udfkit.lower import Static, compile_time, decline, inside, refuse
from udfkit.stdlib.on_demand.numpy import loops
from udfkit.stdlib.on_demand.numpy.arrays import Items, Number
from udfkit.stdlib.on_demand.numpy.functions import promoting
from udfkit.stdlib.on_demand.numpy.values import (
    as_class,
    class_of,
    converted,
    copied,
    get,
    overload,
    plain,
    put,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True

_BUFFER = 8192
"""Items. NumPy sums a longer array in pieces if it must cast it, and before 2.3 always did."""
_SUMS_WHOLE = np.lib.NumpyVersion(np.__version__) >= "2.3.0"


def _named(*names: str) -> Any:
    """Implement NumPy's functions of these names, and an array's methods."""
    owners = np, np.ndarray
    targets = [getattr(x, name) for name in names for x in owners if hasattr(x, name)]
    return overload(*targets)


def _is_floating(array: Any) -> bool:
    return issubclass(class_of(array), np.floating)


@compile_time
def _widened(cls: type) -> type:
    """The class in which a sum or a product is made."""
    return np.zeros(1, cls).sum().dtype.type


def _sum(array: Any, cls: Any) -> Any:
    is_whole = _SUMS_WHOLE and class_of(array) is cls
    if not is_whole and issubclass(cls, np.floating) and len(array) > _BUFFER:
        decline()
    return loops.reduced(np.add, 0, as_class(array, cls))


@_named("sum")
def total(a: Items) -> Any:
    array = strong(a)
    return _sum(array, _widened(class_of(array)))


@_named("prod")
def product(a: Items) -> Any:
    array = strong(a)
    return loops.reduced(np.multiply, 1, as_class(array, _widened(class_of(array))))


def _define_extreme(name: str, ufunc: np.ufunc, beats: Any) -> None:
    @_named(name, f"a{name}")
    def extreme(a: Items) -> Any:
        array = strong(a)
        if len(array) == 0:
            raise ValueError
        return loops.reduced(ufunc, plain(array[0]), array[1:])

    @_named(f"nan{name}")
    def extreme_of_numbers(a: Items) -> Any:
        array = strong(a)
        numbers = array[array == array]
        found = extreme(numbers if len(numbers) else array)
        if found == 0 and _is_floating(array) and np.any(np.signbit(numbers[numbers == 0])):
            decline()  # Which zero wins depends on where the NaNs were.
        return found

    @_named(f"arg{name}")
    def position(a: Items) -> Any:
        array, best = strong(a), 0
        if len(array) == 0:
            raise ValueError
        for at, item in enumerate(array):
            if item != item:
                return np.int64(at)
            best = at if beats(item, get(array, best)) else best
        return np.int64(best)


_define_extreme("max", np.maximum, operator.gt)
_define_extreme("min", np.minimum, operator.lt)


@overload(np.ptp)
def extent(a: Items) -> Any:
    return np.max(a) - np.min(a)


def _define_truth(name: str, ufunc: np.ufunc, start: bool) -> None:
    @_named(name)
    def truth(a: Items | Number) -> Any:
        found = strong(a)
        if not isinstance(found, np.ndarray):
            return np.bool_(found)
        return loops.reduced(ufunc, start, as_class(found, np.bool_))


_define_truth("any", np.logical_or, False)
_define_truth("all", np.logical_and, True)

_COUNT = type(np.count_nonzero([]))


@_named("count_nonzero")
def count_nonzero(a: Items) -> Any:
    return _COUNT(total(strong(a) != 0))


def _define_running(name: str, operate: Any) -> None:
    @_named(name)
    def running(a: Items) -> Any:
        array = strong(a)
        made = copied(array, _widened(class_of(array)))
        for at in range(1, len(made)):
            put(made, at, operate(get(made, at - 1), get(made, at)))
        return made


_define_running("cumsum", operator.add)
_define_running("cumprod", operator.mul)


def _share(array: Any, count: int) -> Any:
    """A sum over a count. Even a float32 is divided as a float64."""
    cls = class_of(array) if _is_floating(array) else np.float64
    return converted(np.float64(_sum(array, cls)) / count, cls)


@_named("mean")
def mean(a: Items) -> Any:
    return _share(strong(a), len(a))


@_named("var")
def variance(a: Items, *, ddof: int = 0) -> Any:
    array = strong(a)
    return _share(np.square(array - mean(array)), max(len(array) - ddof, 0))


@_named("std")
def deviation(a: Items, *, ddof: int = 0) -> Any:
    return np.sqrt(variance(a, ddof=ddof))


@_named("average")
def average(a: Items, *, weights: Items | None = None) -> Any:
    if weights is None:
        return mean(a) if len(a) else decline()
    values, shares = strong(a), strong(weights)
    if class_of(values) is np.float32 or class_of(shares) is np.float32:
        refuse("a weighted average of float32 is not compiled")
    scale = _sum(shares, np.float64)
    if len(values) != len(shares) or scale == 0:
        decline()
    return total(as_class(values, np.float64) * as_class(shares, np.float64)) / scale


@_named("median")
def median(a: Items) -> Any:
    array = strong(a)
    if _is_floating(array) and np.any(np.isnan(array)):
        return converted(np.nan, class_of(array))
    middle = sorted(array.tolist())[(len(array) - 1) // 2 : len(array) // 2 + 1]
    return mean(tabulate(class_of(array), len(middle), lambda at: middle[at]))


def _zeroed(array: Any, like: Any) -> Any:
    """With zeros where `like` has NaN."""
    return np.where(like == like, array, converted(0, class_of(array)))


@_named("nansum")
def total_of_numbers(a: Items) -> Any:
    array = strong(a)
    return total(_zeroed(array, array))


@_named("nanmean")
def mean_of_numbers(a: Items) -> Any:
    array = strong(a)
    return _share(_zeroed(array, array), int(total(array == array)))


@_named("nanvar")
def variance_of_numbers(a: Items, *, ddof: int = 0) -> Any:
    array = strong(a)
    count = int(total(array == array)) - ddof
    if count <= 0:
        decline()
    return _share(np.square(_zeroed(array - mean_of_numbers(array), array)), count)


@_named("nanstd")
def deviation_of_numbers(a: Items, *, ddof: int = 0) -> Any:
    return np.sqrt(variance_of_numbers(a, ddof=ddof))


@_named("nanmedian")
def median_of_numbers(a: Items) -> Any:
    array = strong(a)
    return median(array[array == array])


def _matrix_product(cls: Any, a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError
    return loops.inner_product(as_class(a, cls), as_class(b, cls))


@overload(operator.matmul, np.matmul)
def matrix_product(a: np.ndarray, b: np.ndarray, /) -> Any:
    return promoting(_matrix_product, a, b)


def _forward(array: Any) -> Any:
    return array.copy() if inside(array).step < 0 else array


@_named("dot")
def dot(a: Items, b: Items) -> Any:
    x, y = strong(a), strong(b)
    if len(x) == 1 and len(y) == 1:
        return x[0] * y[0]  # Without the sum's start, which would turn -0.0 into 0.0.
    return _forward(x) @ _forward(y)


@overload(np.linalg.norm)
def norm(x: Items, ord: Static[int | None] = None) -> Any:
    array = strong(x)
    array = array if _is_floating(array) else copied(array, np.float64)
    if ord == 1:
        return total(abs(array))
    if ord is not None and ord != 2:
        refuse("`np.linalg.norm` is compiled for an `ord` of 1 or 2")
    packed = array if inside(array).step == 1 else array.copy()
    return np.sqrt(packed @ packed)
