"""NumPy's elementwise functions that are not ufuncs. Each takes scalars or arrays."""

import bisect
from typing import Any, TypeAlias

import numpy as np

from udfkit.lower import (
    Static,
    compile_time,
    decline,
    is_constant,
    macro,
    refuse,
    status,
    type_of,
)
from udfkit.lower.calls import Calls
from udfkit.lower.types import Value, constant
from udfkit.lowlevel.integers import word
from udfkit.stdlib.floats import MAX_EXACT_POWER, power_of_ten
from udfkit.stdlib.on_demand.numpy.arrays import Items, Number
from udfkit.stdlib.on_demand.numpy.kernels import CLIP
from udfkit.stdlib.on_demand.numpy.scalars import methods
from udfkit.stdlib.on_demand.numpy.ufuncs import (
    broadcast,
    has_array,
    on_members,
    operand,
    prepared,
    resolve,
)
from udfkit.stdlib.on_demand.numpy.values import (
    DEFAULTS,
    Boxed,
    class_of,
    classes_in,
    get,
    overload,
    scalar,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True

Numeric: TypeAlias = Items | Number


@macro
def promoting(code: Calls, function: Value, *args: Value) -> Value:
    """`function(cls, *args)`, where `cls` is the class that its last two arguments promote to."""
    if found := on_members(code, constant(promoting), [function, *args]):
        return found
    values, given = prepared(code, args)
    if not (classes := resolve(np.maximum, given[-2:])):
        raise code.fail(status.DECLINED)
    return code.call(function, [constant(classes[0]), *values], {})


def _where(cls: Any, condition: Any, x: Any, y: Any) -> Any:
    if not has_array(condition, x, y):
        yes, no = operand(x, cls), operand(y, cls)
        return Boxed(scalar(cls, yes if condition else no))
    tests, yes, no = broadcast((np.bool_, cls, cls), (condition, x, y))
    return tabulate(cls, len(tests), lambda at: get(yes, at) if get(tests, at) else get(no, at))


@overload(np.where)
def where(condition: Numeric, x: Numeric, y: Numeric, /) -> Any:
    return promoting(_where, condition, x, y)


@compile_time
def _are_defaults(classes: tuple[type, ...]) -> bool:
    return set(classes) <= set(DEFAULTS.values())


@overload(np.select)
def select(condlist: list[Any], choicelist: list[Any], default: Number = 0) -> Any:
    tests, choices = strong(condlist), strong(choicelist)
    if class_of(tests) is not np.bool_ or not _are_defaults(
        classes_in(type_of(choicelist).element)
    ):
        refuse("`np.select` is compiled for lists of booleans and of 64-bit numbers")
    if len(tests) != len(choices):
        decline()
    first = np.argmax(tests)
    return where(tests[first], choices[first], default)


def _as(value: Any, cls: Any) -> Any:
    return value if class_of(value) is cls else value.astype(cls)


def _round(value: Any, decimals: int) -> Any:
    """By scaling, and so not to the nearest decimal, as Python's `round` is."""
    cls = class_of(value)
    if cls is np.bool_:
        refuse("NumPy rounds a boolean to a float16")
    if issubclass(cls, np.integer) and decimals >= 0:
        if isinstance(value, np.ndarray):
            refuse("an array of integers is rounded")  # Some releases do not copy it.
        return value
    if not -MAX_EXACT_POWER <= decimals <= MAX_EXACT_POWER:
        decline()
    scale = power_of_ten(abs(decimals))
    if decimals < 0:
        return _as(np.rint(value / scale) * scale, cls)
    return _as(np.rint(value * scale) / scale if decimals else np.rint(value), cls)


@overload(np.round, np.around, np.ndarray.round, *methods("round"))
def rounded(a: Numeric, decimals: int | np.integer = 0) -> Any:
    return _round(strong(a), word(decimals))


@overload(round)
def round_scalar(number: np.number, ndigits: int | np.integer) -> Any:
    return rounded(number, ndigits)


@overload(np.clip)
def clip(a: Numeric, a_min: Numeric | None, a_max: Numeric | None) -> Any:
    value = strong(a)
    if a_min is None:
        return +value if a_max is None else np.minimum(value, a_max)
    return np.maximum(value, a_min) if a_max is None else CLIP(value, a_min, a_max)


@overload(np.clip, np.ndarray.clip, *methods("clip"))
def clip_by_name(a: Numeric, min: Numeric | None = None, max: Numeric | None = None) -> Any:
    return clip(a, min, max)


def _inexact(value: Any) -> Any:
    if type(value) is int or type(value) is bool or type(value) is float:
        return float(value)
    found = strong(value)
    return found if issubclass(class_of(found), np.floating) else found.astype(np.float64)


@overload(np.isclose)
def is_close(
    a: Numeric, b: Numeric, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> Any:
    x, y = a if isinstance(a, int | float) else strong(a), _inexact(b)
    is_near = np.less_equal(abs(x - y), atol + rtol * abs(y)) & np.isfinite(y)
    return is_near | (x == y) | (np.isnan(x) & np.isnan(y) & equal_nan)


@overload(np.allclose)
def all_close(
    a: Numeric, b: Numeric, rtol: Number = 1e-5, atol: Number = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(np.all(is_close(a, b, rtol, atol, equal_nan)))


@compile_time
def _largest(cls: type) -> float:
    return float(np.finfo(cls).max)


def _without_nan(value: Any, nan: Any, posinf: Any, neginf: Any) -> Any:
    cls = class_of(value)
    if isinstance(value, np.ndarray):
        return tabulate(cls, len(value), lambda at: _without_nan(value[at], nan, posinf, neginf))
    if not issubclass(cls, np.floating):
        return value
    if value == np.inf:
        return cls(_largest(cls) if posinf is None else posinf)
    if value == -np.inf:
        return cls(-_largest(cls) if neginf is None else neginf)
    return value if value == value else cls(nan)


@overload(np.nan_to_num)
def nan_to_number(
    x: Numeric, *, nan: Number = 0.0, posinf: Number | None = None, neginf: Number | None = None
) -> Any:
    return _without_nan(strong(x), nan, posinf, neginf)


def _is_in_order(items: Any) -> bool:
    return bool(np.all(items[:-1] <= items[1:]) and np.all(items[:1] == items[:1]))


_is_constant_in_order = compile_time(lambda items: _is_in_order(np.asarray(items)))


@overload(np.searchsorted, np.ndarray.searchsorted)
def search_sorted(a: Items, v: Number, side: Static[str] = "left") -> Any:
    """Releases search in different ways, which agree only for items that are in order."""
    items, wanted = strong(a), strong(v)
    is_in_order = _is_constant_in_order(a) if is_constant(a) else _is_in_order(items)
    if wanted != wanted or not is_in_order or side not in ("left", "right"):
        decline()
    if not _are_defaults((class_of(items), class_of(wanted))):
        refuse("`np.searchsorted` is compiled for 64-bit numbers")
    return np.int64((bisect.bisect_left if side == "left" else bisect.bisect_right)(items, wanted))


@overload(np.digitize)
def digitize(x: Number, bins: Items, right: Static[bool] = False) -> Any:
    return search_sorted(bins, x, "left" if right else "right")
