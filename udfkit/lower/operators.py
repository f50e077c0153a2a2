"""Operators on users' objects: the author's methods, tried in CPython's order."""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple

from udfkit.lower.classes import is_users, own_method
from udfkit.lower.types import Value, constant, known, members

SYMBOLS: dict[Any, str] = {
    operator.add: "+", operator.sub: "-", operator.mul: "*", operator.truediv: "/",
    operator.floordiv: "//", operator.mod: "%", operator.pow: "**", operator.matmul: "@",
    operator.and_: "&", operator.or_: "|", operator.xor: "^",
    operator.lshift: "<<", operator.rshift: ">>",
    operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=",
    operator.eq: "==", operator.ne: "!=",
}  # fmt: skip
_OTHERS: tuple[Any, ...] = (
    *(operator.neg, operator.pos, operator.invert, operator.index),
    *(operator.getitem, operator.contains, abs, bool, divmod, float, int, iter, len, round),
)
METHODS = {target: f"__{target.__name__.strip('_')}__" for target in (*SYMBOLS, *_OTHERS)}
"""The method that each operator or built-in calls."""

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_STEMS: dict[Any, str] = {target: METHODS[target].strip("_") for target in (*SYMBOLS, divmod)}
_REFLECTED = {target: f"__{_MIRRORED.get(stem, 'r' + stem)}__" for target, stem in _STEMS.items()}
_NAMES = {*METHODS.values(), *_REFLECTED.values()}
RESULTS = {bool: bool, int: int, float: float, operator.index: int}
SCALARS = int, float, str, bytes


class _Attempt(NamedTuple):
    method: FunctionType | None
    """None for one that the author did not write, and which may or may not give way."""
    args: Sequence[Value]
    is_negated: bool = False


def may_have_own(value: Value) -> bool:
    """Whether a value may be of a class whose author has defined an operator."""
    classes = (member.python for member in members(value.type) if is_users(member.python))
    return any(own_method(cls, name) for cls in classes for name in _NAMES)


def attempts_at(target: Any, args: Sequence[Value]) -> list[_Attempt]:
    """The methods for a call of `target`, each tried if the one before gives NotImplemented."""
    first, last = args[0].type.python, args[-1].type.python
    if target not in _REFLECTED or len(args) != 2:
        is_sized = target is bool and not _has(first, "__bool__")
        return _attempt("__len__" if is_sized else METHODS[target], args)
    forward, name = _binary(METHODS[target], args), _REFLECTED[target]
    is_comparison = _STEMS[target] in _MIRRORED
    if first is last and not is_comparison:
        return forward
    backward = _binary(name, args[::-1])
    is_overridden = is_comparison or getattr(last, name, None) is not getattr(first, name, None)
    if first is not last and issubclass(last, first) and is_overridden:
        return backward + forward
    return forward + backward


def _binary(name: str, args: Sequence[Value]) -> list[_Attempt]:
    """The methods of numbers and None give way to a class that is not one of their own kind."""
    owner, other = (arg.type.python for arg in args)
    gives_way = owner in (bool, int, float, type(None)) and not issubclass(other, SCALARS)
    return [] if gives_way else _attempt(name, args)


def _attempt(name: str, args: Sequence[Value]) -> list[_Attempt]:
    cls = args[0].type.python
    if _has(cls, name):
        return [_Attempt(own_method(cls, name), args)]
    equal = _attempt("__eq__", args) if name == "__ne__" else []
    return [attempt._replace(is_negated=True) for attempt in equal]


def _has(cls: type, name: str) -> bool:
    """Whether its instances have a method that is not `object`'s."""
    return any(name in vars(base) for base in cls.__mro__[:-1])


def is_mixed_in(value: Value) -> bool:
    cls = value.type.python
    return issubclass(cls, enum.Enum) and issubclass(cls, SCALARS)


def as_operand(target: Any, value: Value) -> Value:
    """An IntEnum or a StrEnum as the plain value that an operator of `int` or `str` sees."""
    if not is_mixed_in(value):
        return value
    cls = value.type.python
    plain = next(base for base in SCALARS if issubclass(cls, base))
    names = METHODS.get(target, "__eq__"), _REFLECTED.get(target, "")
    if target is not bool and any(getattr(cls, x, 0) is not getattr(plain, x, 0) for x in names):
        return value
    return constant(plain.__getnewargs__(known(value))[0])
