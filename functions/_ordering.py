"""SQL's equality and order for each type, as compilable functions of two stored forms.

NaN equals itself and follows every number. Inside a list or a struct, so does null.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from udfkit_functions.time._moments import NANOS_A_DAY

Test = Callable[[Any, Any], bool]


def equality(type: pa.DataType) -> Test:
    """Whether two values of `type`, neither null, are equal."""
    if pa.types.is_floating(type):
        return _real_equal
    if pa.types.is_interval(type):
        return _interval_equal
    if not pa.types.is_nested(type):
        return plain_equal
    compare = comparison(type)

    def nested_equal(a: Any, b: Any) -> bool:
        return compare(a, b) == 0

    return nested_equal


def precedence(type: pa.DataType) -> Test:
    """Whether the first of two values of `type`, neither null, is less than the second."""
    if pa.types.is_floating(type):
        return _real_less
    if pa.types.is_interval(type):
        return _interval_less
    if not pa.types.is_nested(type):
        return _less
    compare = comparison(type)

    def nested_less(a: Any, b: Any) -> bool:
        return compare(a, b) < 0

    return nested_less


def comparison(type: pa.DataType) -> Callable[[Any, Any], int]:
    """-1, 0 or 1, as the first of two values of `type` is less, equal or greater. Null is last."""
    if pa.types.is_struct(type):
        compare = _by_fields(tuple(comparison(field.type) for field in type))
    elif pa.types.is_nested(type):
        compare = _by_items(comparison(type.field(0).type))
    else:
        compare = _by_order(precedence(type))

    def nulls_last(a: Any, b: Any) -> int:
        if a is None:
            return 0 if b is None else 1
        if b is None:
            return -1
        return compare(a, b)

    return nulls_last


def _by_order(less: Test) -> Callable[[Any, Any], int]:
    def by_order(a: Any, b: Any) -> int:
        return -1 if less(a, b) else 1 if less(b, a) else 0

    return by_order


def _by_fields(comparisons: tuple[Callable[[Any, Any], int], ...]) -> Callable[[Any, Any], int]:
    def by_fields(a: tuple[Any, ...], b: tuple[Any, ...]) -> int:
        for compare, x, y in zip(comparisons, a, b):
            if order := compare(x, y):
                return order
        return 0

    return by_fields


def _by_items(compare: Callable[[Any, Any], int]) -> Callable[[Any, Any], int]:
    def by_items(a: list[Any], b: list[Any]) -> int:
        for at in range(min(len(a), len(b))):
            if order := compare(a[at], b[at]):
                return order
        return -1 if len(a) < len(b) else 1 if len(a) > len(b) else 0

    return by_items


def plain_equal(a: Any, b: Any) -> bool:
    return a == b


def _less(a: Any, b: Any) -> bool:
    return a < b


# `|` and `&` leave no branch in the way of vector instructions.
def _real_equal(a: float, b: float) -> bool:
    return (a == b) | ((a != a) & (b != b))


def _real_less(a: float, b: float) -> bool:
    return (a == a) & (not a >= b)


def interval_key(interval: tuple[int, int, int]) -> tuple[int, int]:
    """An interval's length in days and nanoseconds, where a month has 30 days."""
    months, days, nanos = interval
    return months * 30 + days + nanos // NANOS_A_DAY, nanos % NANOS_A_DAY


def _interval_equal(a: tuple[int, int, int], b: tuple[int, int, int]) -> bool:
    return interval_key(a) == interval_key(b)


def _interval_less(a: tuple[int, int, int], b: tuple[int, int, int]) -> bool:
    return interval_key(a) < interval_key(b)


def key_of(type: pa.DataType) -> Callable[[Any], Any]:
    """From a value of `type`, not null, to one that Python hashes and orders as SQL does."""
    if pa.types.is_floating(type):
        return _real_key
    if pa.types.is_interval(type):
        return interval_key
    if not pa.types.is_nested(type):
        return itself
    keys = tuple(nullable_key_of(type.field(at).type) for at in range(type.num_fields))

    def of_fields(value: tuple[Any, ...]) -> Any:
        return tuple(key(field) for key, field in zip(keys, value))

    def of_items(value: list[Any]) -> Any:
        return tuple(keys[0](item) for item in value)

    return of_fields if pa.types.is_struct(type) else of_items


def nullable_key_of(type: pa.DataType) -> Callable[[Any], Any]:
    key = key_of(type)

    def nulls_last(value: Any) -> Any:
        return (True, None) if value is None else (False, key(value))

    return nulls_last


def itself(value: Any) -> Any:
    return value


def _real_key(value: float) -> tuple[bool, float]:
    return value != value, value if value == value else 0.0
