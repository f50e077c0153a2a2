"""Comparing containers, dataclasses, and values of unlike classes."""

import dataclasses
import datetime
import numbers
import operator
from collections.abc import Callable, Set
from functools import partial
from typing import Any

from udfkit.lower import compile_time, decline, implements, inside, is_constant, macro, refuse
from udfkit.lower.classes import opener_of, own_method
from udfkit.lower.convert import holds
from udfkit.lower.overloads import special
from udfkit.lower.types import NONE, Value, constant, is_missing

__udfkit_unchecked__ = True

ORDERINGS = operator.lt, operator.le, operator.gt, operator.ge
_KINS = (
    *(numbers.Number, str, bytes | bytearray, tuple, list, range, dict, Set),
    *(datetime.date, datetime.time, datetime.timedelta),
)
"""A value can equal only a value of its own kin."""
_COMPARISON_METHODS = tuple(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge"))


@macro
def by_member(code: Any, function: Value, value: Value, *others: Value) -> Value:
    """`function(value, *others)`, compiled apart for each member of a union."""
    found: Value = code.split(value, lambda member: code.call(function, [member, *others], {}))
    return found


@macro
def is_stand_in(code: Any, value: Value) -> Value:
    """Whether a list or a dict is a loaded one, whose depth its type does not bound."""
    return constant(opener_of(value.type) is not None)


@compile_time
def compares_plainly(cls: type) -> bool:
    """Whether none of a class's comparisons is written in Python by its author."""
    codes = (getattr(getattr(cls, name), "__code__", None) for name in _COMPARISON_METHODS)
    return all(code is None or code.co_filename == "<string>" for code in codes)


@macro
def has_own_comparisons(code: Any, value: Value) -> Value:
    """Whether comparing a value may run a user's method, which need not obey any law."""
    classes = (kind.python for kind in value.type.walk())
    return constant(any(own_method(cls, name) for cls in classes for name in _COMPARISON_METHODS))


def _kin(cls: type) -> Any:
    if not compares_plainly(cls):
        return None
    if dataclasses.is_dataclass(cls):
        return cls if "__eq__" in vars(cls) else None
    return next((kin for kin in _KINS if issubclass(cls, kin)), None)


def _compare_unlike(compare: Any, code: Any, a: Value, b: Value) -> Value | None:
    first, second = _kin(a.type.python), _kin(b.type.python)
    if not (first and second) or first == second:
        return None
    if compare in ORDERINGS:
        raise code.fail(TypeError)
    return constant(compare is operator.ne)


@special(operator.add, operator.sub, operator.truediv)
def _mix_text_and_number(code: Any, a: Value, b: Value) -> None:
    """It compiles, and fails, for the sake of a dict whose values are of both classes."""
    if {_kin(a.type.python), _kin(b.type.python)} == {str, numbers.Number}:
        raise code.fail(TypeError)


@compile_time
def _compared_fields(cls: type, method: str) -> tuple[int, ...] | None:
    """The positions of the fields that a dataclass's generated method compares."""
    if not (dataclasses.is_dataclass(cls) and method in vars(cls)):
        return None
    return tuple(at for at, field in enumerate(dataclasses.fields(cls)) if field.compare)


def compared(record: Any, method: str = "__eq__") -> Any:
    positions: Any = _compared_fields(type(record), method)
    if positions is None:
        refuse(f"a {type(record).__name__} has no {method}")
    return tuple(inside(record)[at] for at in positions)


def _compare_dataclasses(compare: Any, code: Any, a: Value, b: Value) -> Value | None:
    cls = a.type.python
    if cls is not b.type.python or _kin(cls) is not cls or not dataclasses.is_dataclass(cls):
        return None
    method = constant(f"__{compare.__name__}__" if compare in ORDERINGS else "__eq__")
    found: Value = code.invoke(compare, *(code.invoke(compared, x, method) for x in (a, b)))
    return found


def is_nan(value: Any) -> bool:
    is_floating = isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)
    return is_floating and bool(value != value)


@macro
def _is_marker(code: Any, value: Value) -> Value:
    """Whether it is `pd.NA` or `pd.NaT`, which like NaN do not equal themselves."""
    return holds(code, value, lambda kind: is_missing(kind) and kind != NONE)


def same(a: Any, b: Any) -> bool:
    """Equality as a container sees it, to which an object equals itself, even a NaN."""
    if is_constant(a) and not is_constant(b):
        return same(b, a)
    if (is_nan(b) and is_nan(a)) or (_is_marker(b) and _is_marker(a)):
        decline()
    if has_own_comparisons(a) and has_own_comparisons(b) and not a == a:  # noqa: SIM201
        decline()
    return bool(a == b)


def _check_plain(a: Any, b: Any) -> None:
    if not (compares_plainly(type(a)) and compares_plainly(type(b))):
        refuse("a tuple's class has comparisons of its own")


def _equal_items(a: Any, b: Any) -> bool:
    _check_plain(a, b)
    if len(a) != len(b):
        return False
    for x, y in zip(a, b):  # noqa: SIM110
        if not same(x, y):
            return False
    return True


@implements(operator.eq)
def tuples_equal(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    return _equal_items(a, b)


@implements(operator.eq)
def lists_equal(a: list[Any], b: list[Any]) -> bool:
    return _equal_items(a, b)


@implements(operator.ne)
def differ(a: Any, b: Any) -> bool:
    _check_plain(a, b)
    return not a == b  # noqa: SIM201


def _define_ordering(compare: Callable[[Any, Any], bool]) -> None:
    def by_first_difference(a: Any, b: Any) -> bool:
        _check_plain(a, b)
        for x, y in zip(a, b):
            if not same(x, y):
                return compare(x, y)
        return compare(len(a), len(b))

    @implements(compare)
    def of_tuples(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
        return by_first_difference(a, b)

    @implements(compare)
    def of_lists(a: list[Any], b: list[Any]) -> bool:
        return by_first_difference(a, b)


for _compare in (operator.eq, operator.ne, *ORDERINGS):
    special(_compare)(partial(_compare_unlike, _compare))
    special(_compare)(partial(_compare_dataclasses, _compare))
for _compare in ORDERINGS:
    _define_ordering(_compare)
