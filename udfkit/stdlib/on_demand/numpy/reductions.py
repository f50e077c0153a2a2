"""From an array, a list or a tuple to a number, by the steps that NumPy takes."""

import operator
from functools import partial
from typing import Any

import numpy as np

from udfkit.lower import Refusal, Static, compile_time, decline, inside, refuse
from udfkit.lower.arguments import TAKE_DISPLAYS
from udfkit.lower.calls import Calls
from udfkit.lower.overloads import special
from udfkit.lower.types import Value, constant, known
from udfkit.stdlib.on_demand.numpy import loops
from udfkit.stdlib.on_demand.numpy.functions import promoting
from udfkit.stdlib.on_demand.numpy.values import (
    Array,
    Items,
    Numeric,
    as_class,
    class_of,
    converted,
    copied,
    flat,
    get,
    has_form,
    overload,
    plain,
    put,
    strong,
)

__udfkit_unchecked__ = True

TAKE_DISPLAYS.append(np.sum)  # A display is never empty, and so its sum has one class.

_BUFFER = 8192
"""Items. NumPy sums a longer array in pieces if it must cast it, and before 2.3 always did."""
_SUMS_WHOLE = np.lib.NumpyVersion(np.__version__) >= "2.3.0"


def _without_axis(target: Any, code: Calls, *args: Value, **options: Value) -> Value | None:
    """An array of one dimension has only the one axis."""
    if options.pop("axis", None) not in [*map(constant, (None, 0, -1))] or not args:
        return None
    is_vector = args[0].type.python in (list, tuple) or known(
        code.invoke(has_form, args[0], constant(Array))
    )
    return code.call(constant(target), args, options) if is_vector else None


def named(*names: str) -> Any:
    """Implement NumPy's functions of these names, and an array's methods."""
    owners = np, np.ndarray
    targets = [getattr(x, name) for name in names for x in owners if hasattr(x, name)]
    for target in targets:
        special(target, fold=False, keywords=True)(partial(_without_axis, target))
    return overload(*targets)


def is_floating(array: Any) -> bool:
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


@named("sum")
def total(a: Numeric) -> Any:
    if isinstance(a, list) and not a:
        return np.float64(0)
    array = flat(a)
    return _sum(array, _widened(class_of(array)))


@named("prod")
def product(a: Numeric) -> Any:
    array = flat(a)
    return loops.reduced(np.multiply, 1, as_class(array, _widened(class_of(array))))


def _define_extreme(name: str, ufunc: np.ufunc, beats: Any, worst: float) -> None:
    @named(name, f"a{name}")
    def extreme(a: Numeric) -> Any:
        array = flat(a)
        if len(array) == 0:
            raise ValueError
        return loops.reduced(ufunc, plain(array[0]), array[1:])

    @named(f"nan{name}")
    def extreme_of_numbers(a: Numeric) -> Any:
        array = flat(a)
        numbers = array[array == array]
        found = extreme(numbers if len(numbers) else array)
        if found == 0 and is_floating(array) and np.any(np.signbit(numbers[numbers == 0])):
            decline()  # Which zero wins depends on where the NaNs were.
        return found

    @named(f"arg{name}")
    def position(a: Numeric) -> Any:
        array, best = flat(a), 0
        if len(array) == 0:
            raise ValueError
        for at, item in enumerate(array):
            if item != item:
                return np.int64(at)
            best = at if beats(item, get(array, best)) else best
        return np.int64(best)

    @named(f"nanarg{name}")
    def position_among_numbers(a: Numeric) -> Any:
        array = flat(a)
        if not np.any(array == array):
            raise ValueError
        return position(np.where(array == array, array, worst) if is_floating(array) else array)


_define_extreme("max", np.maximum, operator.gt, -np.inf)
_define_extreme("min", np.minimum, operator.lt, np.inf)


@overload(np.ptp)
def extent(a: Numeric) -> Any:
    return np.max(a) - np.min(a)


def _define_truth(name: str, ufunc: np.ufunc, start: bool) -> None:
    @named(name)
    def truth(a: Numeric) -> Any:
        found = strong(a)
        if not isinstance(found, np.ndarray):
            return np.bool_(found)
        return loops.reduced(ufunc, start, as_class(found, np.bool_))


_define_truth("any", np.logical_or, False)
_define_truth("all", np.logical_and, True)

_REDUCTIONS = {
    np.add: np.sum, np.multiply: np.prod, np.maximum: np.max, np.minimum: np.min,
    np.logical_or: np.any, np.logical_and: np.all,
}  # fmt: skip


@compile_time
def _reduction(ufunc: Any) -> Any:
    if ufunc not in _REDUCTIONS:
        raise Refusal(f"{ufunc.__name__}.reduce() is not compiled")
    return _REDUCTIONS[ufunc]


@overload(np.ufunc.reduce)
def reduce(ufunc: Static[Any], array: Items, /) -> Any:
    return _reduction(ufunc)(array)


_COUNT = type(np.count_nonzero([]))


@named("count_nonzero")
def count_nonzero(a: Numeric) -> Any:
    return _COUNT(total(flat(a) != 0))


def _define_running(name: str, operate: Any) -> None:
    @named(name)
    def running(a: Numeric) -> Any:
        array = flat(a)
        made = copied(array, _widened(class_of(array)))
        for at in range(1, len(made)):
            put(made, at, operate(get(made, at - 1), get(made, at)))
        return made


_define_running("cumsum", operator.add)
_define_running("cumprod", operator.mul)


def _share(array: Any, count: int) -> Any:
    """A sum over a count. Even a float32 is divided as a float64."""
    cls = class_of(array) if is_floating(array) else np.float64
    return converted(np.float64(_sum(array, cls)) / count, cls)


@named("mean")
def mean(a: Numeric) -> Any:
    if isinstance(a, list) and not a:
        return np.float64(np.nan)
    return _share(array := flat(a), len(array))


@named("var")
def variance(a: Numeric, *, ddof: int = 0) -> Any:
    array = flat(a)
    return _share(np.square(array - mean(array)), max(len(array) - ddof, 0))


@named("std")
def deviation(a: Numeric, *, ddof: int = 0) -> Any:
    return np.sqrt(variance(a, ddof=ddof))


@named("average")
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


def _zeroed(array: Any, like: Any) -> Any:
    """With zeros where `like` has NaN."""
    return np.where(like == like, array, converted(0, class_of(array)))


@named("nansum")
def total_of_numbers(a: Numeric) -> Any:
    array = flat(a)
    return total(_zeroed(array, array))


@named("nanmean")
def mean_of_numbers(a: Numeric) -> Any:
    array = flat(a)
    return _share(_zeroed(array, array), int(total(array == array)))


@named("nanvar")
def variance_of_numbers(a: Numeric, *, ddof: int = 0) -> Any:
    array = flat(a)
    count = int(total(array == array)) - ddof
    if count <= 0:
        decline()
    return _share(np.square(_zeroed(array - mean_of_numbers(array), array)), count)


@named("nanstd")
def deviation_of_numbers(a: Numeric, *, ddof: int = 0) -> Any:
    return np.sqrt(variance_of_numbers(a, ddof=ddof))


def _matrix_product(cls: Any, a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError
    return loops.inner_product(as_class(a, cls), as_class(b, cls))


@overload(operator.matmul, np.matmul)
def matrix_product(a: np.ndarray, b: np.ndarray, /) -> Any:
    return promoting(_matrix_product, a, b)


def _forward(array: Any) -> Any:
    return array.copy() if inside(array).step < 0 else array


@overload(np.dot, np.ndarray.dot, np.inner)
def dot(a: Items, b: Items) -> Any:
    x, y = strong(a), strong(b)
    if len(x) == 1 and len(y) == 1:
        return x[0] * y[0]  # Without the sum's start, which would turn -0.0 into 0.0.
    return _forward(x) @ _forward(y)


@overload(np.linalg.norm)
def norm(x: Items, ord: Static[int | float | None] = None) -> Any:
    array = strong(x)
    array = array if is_floating(array) else copied(array, np.float64)
    if ord == 1:
        return total(abs(array))
    if ord == np.inf:
        return np.max(abs(array)) if len(array) else decline()
    if ord is not None and ord != 2:
        refuse("`np.linalg.norm` is compiled for an `ord` of 1, 2 or infinity")
    packed = np.ravel(array)
    return np.sqrt(packed @ packed)
