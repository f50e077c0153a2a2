"""Match objects: a constant pattern, its subject, and the spans of its groups in bytes."""

import operator
import re
from ctypes import c_int64
from typing import Any

from udfkit.lower import (
    Address,
    Fields,
    compile_time,
    implements,
    inside,
    is_constant,
    macro,
    represents,
)
from udfkit.lower.types import Value
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import below
from udfkit.lowlevel.strings import part
from udfkit.stdlib.patterns.syntax import tree_of

__udfkit_unchecked__ = True


@represents(re.Match)
class Match(Fields):
    pattern: Any
    subject: Any
    marks: Address
    """The last group closed, and then where each one starts and stops. What is absent is -1."""


@macro
def for_each_member(code: Any, function: Value, union: Value, *args: Value) -> Value:
    """`function(union, *args)`, with each pattern that the union may hold as a constant."""
    return code.split(union, lambda member: code.call(function, [member, *args], {}))


def byte_span(match: Any, number: int) -> tuple[int, int]:
    marks = inside(match).marks.view(c_int64)
    return marks[2 * number + 1], marks[2 * number + 2]


@compile_time
def group_numbers(pattern: re.Pattern[Any]) -> tuple[int, ...]:
    return tuple(range(1, pattern.groups + 1))


@compile_time
def _names(pattern: re.Pattern[Any]) -> tuple[tuple[str, int], ...]:
    return tuple(pattern.groupindex.items())


@compile_time
def _is_optional(pattern: re.Pattern[Any], number: int) -> bool:
    return number in tree_of(pattern).optional


def _number(pattern: Any, key: Any) -> int:
    if isinstance(key, str):
        for name, number in _names(pattern):
            if key == name:
                return number
    elif is_constant(key):
        if 0 <= key <= pattern.groups:
            return key + 0
    elif below(word(key), pattern.groups + 1):
        return word(key)
    raise IndexError


def _group(pattern: Any, match: Any, key: Any, default: Any) -> Any:
    number = _number(pattern, key)
    start, stop = byte_span(match, number)
    if (not is_constant(number) or _is_optional(pattern, number)) and start < 0:
        return default
    return part(inside(match).subject, start, stop)


def group_or(match: Any, key: Any, default: Any) -> Any:
    return for_each_member(_group, inside(match).pattern, match, key, default)


@implements(re.Match.group, operator.getitem)
def group(match: re.Match[Any], key: int | str = 0) -> Any:
    return group_or(match, key, None)


@implements(re.Match.group)
def several_groups(match: re.Match[Any], first: int | str, *others: int | str) -> Any:
    return tuple(group(match, key) for key in (first, *others))


def _groups(pattern: Any, match: Any, default: Any) -> Any:
    return tuple(_group(pattern, match, number, default) for number in group_numbers(pattern))


@implements(re.Match.groups)
def groups(match: re.Match[Any], default: Any = None) -> Any:
    return for_each_member(_groups, inside(match).pattern, match, default)


@implements(re.Match.groupdict)
def named_groups(match: re.Match[Any], default: Any = None) -> Any:
    names = _names(inside(match).pattern)
    return dict(tuple((name, group_or(match, number, default)) for name, number in names))


def _place(match: Any, key: Any, side: int) -> int:
    at = byte_span(match, for_each_member(_number, inside(match).pattern, key))[side]
    return at if at < 0 else len(part(inside(match).subject, 0, at))


@implements(re.Match.start)
def start(match: re.Match[Any], key: int | str = 0) -> int:
    return _place(match, key, 0)


@implements(re.Match.end)
def end(match: re.Match[Any], key: int | str = 0) -> int:
    return _place(match, key, 1)


@implements(re.Match.span)
def span(match: re.Match[Any], key: int | str = 0) -> tuple[int, int]:
    return start(match, key), end(match, key)


@implements(re.Match.lastindex)
def last_index(match: re.Match[Any]) -> int | None:
    number = inside(match).marks.view(c_int64)[0]
    return None if number < 0 else number


@implements(re.Match.lastgroup)
def last_group(match: re.Match[Any]) -> str | None:
    for name, number in _names(inside(match).pattern):
        if last_index(match) == number:
            return name
    return None


@implements(re.Match.string)
def subject_of(match: re.Match[Any]) -> Any:
    return inside(match).subject


@implements(re.Match.re)
def pattern_of(match: re.Match[Any]) -> Any:
    return inside(match).pattern
