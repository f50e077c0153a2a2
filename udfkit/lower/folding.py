"""Constant folding: which calls may run at compile time, and which results may be shared."""

from __future__ import annotations

import enum
import operator
import re
import types
from typing import Any

from udfkit.lower.classes import own_method
from udfkit.lower.overloads import FOLDABLE
from udfkit.lower.source import OURS, package_of

_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values()), type({}.items())
_CONTAINERS = list, set, frozenset, dict, enum.EnumType, *_VIEWS
_IMMUTABLE = bool, int, float, str, bytes, range, slice, type(None), type, types.UnionType
_IMMUTABLE_MODULES = "datetime", "decimal", "re", "zoneinfo", "udfkit"
_ACCESSORS = operator.getitem, dict.get, dict.keys, dict.values, dict.items
_GLANCES = *_ACCESSORS, len, bool, type, isinstance, operator.not_, operator.is_, operator.is_not
"""These do not look into a container's items."""
_SHOWING = str, repr, ascii, format, str.format, operator.mod
_TEXT_METHODS = "__str__", "__repr__", "__format__"
_OTHER_METHODS = "__eq__", "__ne__", "__lt__", "__gt__", "__add__", "__radd__", "__bool__"
_SCALARS = {bool, int, float, str, bytes}
_MAX_SIZE = 2**16

IMMUTABLE_CLASSES: list[type] = []
"""Those of other libraries, each added by the module that has its compiled forms."""


def can_fold(target: Any, args: list[Any]) -> bool:
    if target not in FOLDABLE or not all(map(is_data, args)) or _is_huge(target, args):
        return False
    return target in _GLANCES or not _reads_more(target, args)


def is_shareable(target: Any, args: list[Any], result: Any) -> bool:
    """Whether one result can stand for every call's. A new list cannot: a row may change it."""
    is_new = target is operator.getitem and isinstance(args[-1], slice)
    return (target in _ACCESSORS and not is_new) or is_immutable(result)


def is_immutable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        # A set of constants can be huge, and its classes are few.
        return set(map(type, value)) <= _SCALARS or all(map(is_immutable, value))
    if isinstance(value, (*_IMMUTABLE, enum.Enum)):
        return True
    return is_library_object(value)


def is_library_object(value: Any) -> bool:
    is_listed = isinstance(value, tuple(IMMUTABLE_CLASSES))
    return is_listed or package_of(type(value).__module__) in _IMMUTABLE_MODULES


def as_items(value: Any) -> list[Any] | None:
    """What iterating a constant container gives."""
    is_container = type(value) in _CONTAINERS or isinstance(value, tuple)
    return list(value) if is_container else None


def is_data(value: Any) -> bool:
    """Whether a value is a built-in container, or cannot change."""
    containers = list, set, dict, *_VIEWS
    return type(value) in containers or isinstance(value, tuple) or is_immutable(value)


def _reads_more(target: Any, args: list[Any]) -> bool:
    """Whether a call may run an item's own method, or read its attributes, with no record made."""
    is_shown, pending, seen = target in _SHOWING, list(args), {}
    while pending:
        if (cls := type(value := pending.pop())) in _SCALARS or id(value) in seen:
            continue
        seen[id(value)] = value
        if package_of(cls.__module__) in OURS:
            continue
        if any(own_method(cls, name) for name in (_TEXT_METHODS if is_shown else _OTHER_METHODS)):
            return True
        if isinstance(value, dict):
            pending += value.keys() if target is operator.contains else value.items()
        elif isinstance(value, list | tuple | set | frozenset) or cls in _VIEWS:
            pending += value
        elif not is_immutable(value) and (is_shown or cls.__eq__ is not object.__eq__):
            return True
    return False


def _is_huge(target: Any, args: list[Any]) -> bool:
    """A row may never reach `"x" * 10**12`, so the compiler must not try it."""
    numbers = [abs(arg) for arg in args if type(arg) is int]
    if target in (operator.pow, pow, operator.lshift):
        return len(args) == len(numbers) == 2 and numbers[0].bit_length() * numbers[1] > _MAX_SIZE
    if any(isinstance(arg, range) and arg[_MAX_SIZE:] for arg in args):
        return True
    if target is format:
        return any(_has_wide_field(spec, ()) for spec in args[1:])
    if target in (str.format, operator.mod) and args:
        return _has_wide_field(args[0], args[1:])
    makes_room = getattr(target, "__name__", "") in (
        *("mul", "ljust", "rjust", "center", "zfill", "expandtabs", "bytes"),
        *("factorial", "comb", "perm"),
    )
    is_product = target is operator.mul and all(type(arg) in (int, float) for arg in args)
    return makes_room and not is_product and any(number > _MAX_SIZE for number in numbers)


def _has_wide_field(template: Any, args: Any) -> bool:
    """Whether a width or a precision may be in the millions, be it written or an argument."""
    if not isinstance(template, str | bytes):
        return False
    takes_width = re.search(r"\*|:[^{}]*\{", repr(template))
    return bool(re.search(r"\d{7}", repr((template, args) if takes_width else template)))
