"""NumPy's elementwise functions that are not ufuncs. Each takes scalars or arrays."""

from typing import Any

import numpy as np

from udfkit.lower import (
    compile_time,
    decline,
    macro,
    refuse,
    status,
    type_of,
)
from udfkit.lower.calls import Calls
from udfkit.lower.types import Value, constant
from udfkit.lowlevel.integers import word
from udfkit.stdlib.floats import MAX_EXACT_POWER, power_of_ten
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
    Items,
    Number,
    Numeric,
    class_of,
    classes_in,
    converted,
    get,
    overload,
    scalar,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True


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
def are_defaults(classes: tuple[type, ...]) -> bool:
    return set(classes) <= set(DEFAULTS.values())


@overload(np.select)
def select(condlist: list[Any], choicelist: list[Any], default: Number = 0) -> Any:
    tests, choices = strong(condlist), strong(choicelist)
    if class_of(tests) is not np.bool_ or not are_defaults(classes_in(type_of(choicelist).element)):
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


@overload(np.isin)
def is_in(element: Numeric, test_elements: Items) -> Any:
    found, wanted = strong(element), strong(test_elements)
    if not are_defaults((class_of(found), class_of(wanted))):
        refuse("`np.isin` is compiled for 64-bit numbers")
    if isinstance(found, np.ndarray):
        return tabulate(np.bool_, len(found), lambda at: get(found, at) in wanted)
    return Boxed(np.bool_(found in wanted))


@overload(np.array_equal)
def are_equal(a1: Items, a2: Items) -> bool:
    return len(a1) == len(a2) and bool(np.all(strong(a1) == strong(a2)))


@overload(np.isscalar)
def is_scalar(element: Numeric | str | bytes | dict[Any, Any] | None) -> bool:
    return isinstance(element, int | float | str | bytes | np.generic)


@overload(np.polyval)
def polynomial(p: Items, x: Numeric) -> Any:
    coefficients, at = strong(p), strong(x)
    if len(coefficients) == 0:
        decline()
    value = converted(0, class_of(at)) * at + coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * at + coefficient
    return value
