"""The functions of `re` and the methods of its patterns.

None is folded, since a pattern may take for ever on a constant that no row reaches.
"""

import re
import sys
import warnings
from collections.abc import Iterator
from ctypes import c_int64
from typing import Any

from udfkit import native
from udfkit.lower import (
    PADDING,
    Refusal,
    compile_time,
    decline,
    foldable,
    implements,
    inside,
    is_constant,
    refuse,
    stack,
)
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import copy, least, most, unlikely
from udfkit.lowlevel.strings import Bytes, like, part
from udfkit.stdlib.patterns.characters import parser
from udfkit.stdlib.patterns.matcher import Mode, matcher_for
from udfkit.stdlib.patterns.matches import (
    Match,
    byte_span,
    for_each_member,
    group_numbers,
    group_or,
    groups,
)
from udfkit.stdlib.patterns.steps import enlarged
from udfkit.stdlib.text.utf8 import offset_of

__udfkit_unchecked__ = True

Pattern = re.Pattern[Any]
Subject = str | bytes
_END = sys.maxsize

foldable(re.compile, re.escape)


@compile_time
def _compile(pattern: Any, flags: int) -> Pattern:
    try:
        return re.compile(pattern, flags)
    except (re.error, TypeError, ValueError, OverflowError) as error:
        raise Refusal(f"the pattern is not valid: {error}") from None


def _constant(pattern: Any, flags: Any) -> Any:
    if not (is_constant(pattern) and is_constant(flags)):
        refuse("a pattern, or its flags, is not a constant")
    return _compile(pattern, flags)


def _offset(subject: Any, index: int) -> int:
    size = inside(subject).size
    if is_constant(index) and index in (0, _END):
        return size if index else 0
    return least(offset_of(subject, most(word(index), 0)), size)


def _bounds(pattern: Any, subject: Any, pos: int, endpos: int) -> tuple[int, int]:
    if isinstance(subject, str) != isinstance(pattern.pattern, str):
        raise TypeError
    start, end = _offset(subject, pos), _offset(subject, endpos)
    if start > end:
        decline()
    return start, end


def _marks_size(pattern: Any) -> int:
    return 8 * (3 + 2 * pattern.groups)


def _first(pattern: Any, subject: Any, pos: int, endpos: int, mode: Mode) -> Any:
    start, end = _bounds(pattern, subject, pos, endpos)
    marks = allocate(_marks_size(pattern))
    if matcher_for(pattern, mode)(inside(subject).data, start, end, -1, marks.view(c_int64)):
        return Match(pattern, subject, marks)
    return None


def _matches(pattern: Any, subject: Any, pos: int, endpos: int, marks: Any) -> Iterator[Any]:
    """Given `marks`, every match is kept there, and so lasts only until the next."""
    at, end = _bounds(pattern, subject, pos, endpos)
    matcher, forbidden = matcher_for(pattern, Mode.SEARCH), -1
    while True:
        found = (allocate(_marks_size(pattern)) if marks is None else marks).view(c_int64)
        if not matcher(inside(subject).data, at, end, forbidden, found):
            return
        at, forbidden = found[2], found[2] if found[1] == found[2] else -1
        yield Match(pattern, subject, found)


@implements(re.Pattern.search, fold=False)
def search(pattern: Pattern, string: Subject, pos: int = 0, endpos: int = _END) -> Any:
    return for_each_member(_first, pattern, string, pos, endpos, Mode.SEARCH)


@implements(native.bounded_search, fold=False)
def bounded_search(pattern: Pattern, text: bytes, start: int, search: Any) -> Any:
    marks, (data, size, _) = allocate(_marks_size(pattern)), inside(text)
    matcher = matcher_for(pattern, Mode.BOUNDED_SEARCH)
    is_found = matcher(data, least(most(word(start), 0), size), size, -1, marks.view(c_int64))
    return Match(pattern, text, marks) if is_found else None


@implements(re.Pattern.match, fold=False)
def match(pattern: Pattern, string: Subject, pos: int = 0, endpos: int = _END) -> Any:
    return for_each_member(_first, pattern, string, pos, endpos, Mode.MATCH)


@implements(re.Pattern.fullmatch, fold=False)
def fullmatch(pattern: Pattern, string: Subject, pos: int = 0, endpos: int = _END) -> Any:
    return for_each_member(_first, pattern, string, pos, endpos, Mode.FULLMATCH)


@implements(re.Pattern.finditer, fold=False)
def finditer(pattern: Pattern, string: Subject, pos: int = 0, endpos: int = _END) -> Any:
    _bounds(pattern, string, pos, endpos)  # It fails now, not at the first step.
    return _matches(pattern, string, pos, endpos, None)


@implements(re.Pattern.findall, fold=False)
def findall(pattern: Pattern, string: Subject, pos: int = 0, endpos: int = _END) -> list[Any]:
    items, empty = [], part(string, 0, 0)
    for found in _matches(pattern, string, pos, endpos, stack(_marks_size(pattern))):
        if pattern.groups > 1:
            items.append(groups(found, empty))
        else:
            items.append(group_or(found, pattern.groups, empty))
    return items


@implements(re.Pattern.split, fold=False)
def split(pattern: Pattern, string: Subject, maxsplit: int = 0) -> list[Any]:
    items, at, left = [], 0, word(maxsplit)
    if left < 0:
        decline()
    for found in _matches(pattern, string, 0, _END, stack(_marks_size(pattern))):
        start, stop = byte_span(found, 0)
        items.append(part(string, at, start))
        for number in group_numbers(pattern):
            items.append(group_or(found, number, None))
        at, left = stop, left - 1
        if maxsplit and not left:
            break
    items.append(part(string, at, inside(string).size))
    return items


@compile_time
def _template(pattern: Pattern, template: Any) -> tuple[Any, ...]:
    """Literals and the numbers of groups."""
    if isinstance(template, str) != isinstance(pattern.pattern, str):
        raise Refusal("of a pattern and its replacement, one is text and the other bytes")
    try:
        with warnings.catch_warnings(action="ignore"):
            pieces = parser.parse_template(template, pattern)
    except (re.error, IndexError) as error:
        raise Refusal(f"the replacement is not valid: {error}") from None
    if sys.version_info < (3, 12):
        numbers, literals = pieces
        pieces = [dict(numbers).get(at, literal) for at, literal in enumerate(literals)]
    return tuple(piece for piece in pieces if isinstance(piece, int) or piece)


def _pieces(found: Any, replacement: Any) -> tuple[Any, ...]:
    """What stands in for a match."""
    empty = part(inside(found).subject, 0, 0)
    if not isinstance(replacement, (str, bytes)):
        made = replacement(found)
        return (empty if made is None else made,)
    if not is_constant(replacement):
        return (replacement,)
    template = _template(inside(found).pattern, replacement)
    return tuple(group_or(found, x, empty) if isinstance(x, int) else x for x in template)


def _check_replacement(replacement: Any) -> None:
    """A template that comes from a column is left to CPython if it has any escape."""
    if isinstance(replacement, (str, bytes)) and not is_constant(replacement):
        for byte in Bytes(inside(replacement).data, inside(replacement).size):
            if byte == 0x5C:
                decline()
    elif replacement is None or isinstance(replacement, (int, float)):
        decline()


def _append(output: Any, piece: Any, subject: Any) -> Any:
    """`output` is an address, a size, the room there, and whether it is all ASCII."""
    data, size, room, ascii = output
    if not isinstance(piece, type(subject)):
        decline()
        return output
    needed = size + inside(piece).size
    if unlikely(needed > room):
        data, room = enlarged(data, size, 2 * needed + PADDING), 2 * needed
    copy(data + size, inside(piece).data, inside(piece).size)
    return data, needed, room, isinstance(piece, str) and ascii & inside(piece).ascii


def _new_output(subject: Any) -> Any:
    room = inside(subject).size + PADDING
    return allocate(room + PADDING), 0, room, True


def _finish(output: Any, subject: Any) -> Any:
    data, size, _, ascii = output
    return like(subject, data, size, ascii)


@implements(re.Pattern.subn, fold=False)
def subn(pattern: Pattern, repl: Any, string: Subject, count: int = 0) -> tuple[Any, int]:
    _check_replacement(repl)
    if count < 0:
        decline()
    marks = stack(_marks_size(pattern)) if isinstance(repl, (str, bytes)) else None
    output, at, done = _new_output(string), 0, 0
    for found in _matches(pattern, string, 0, _END, marks):
        start, stop = byte_span(found, 0)
        for piece in (part(string, at, start), *_pieces(found, repl)):
            output = _append(output, piece, string)
        at, done = stop, done + 1
        if count and done == count:
            break
    if not done:
        return string, 0
    return _finish(_append(output, part(string, at, inside(string).size), string), string), done


@implements(re.Pattern.sub, fold=False)
def sub(pattern: Pattern, repl: Any, string: Subject, count: int = 0) -> Any:
    return subn(pattern, repl, string, count)[0]


@implements(re.Match.expand, fold=False)
def expand(found: re.Match[Any], template: Subject) -> Any:
    subject = inside(found).subject
    _check_replacement(template)
    output = _new_output(subject)
    for piece in _pieces(found, template):
        output = _append(output, piece, subject)
    return _finish(output, subject)


@implements(re.search, fold=False)
def module_search(pattern: Any, string: Subject, flags: int = 0) -> Any:
    return search(for_each_member(_constant, pattern, flags), string)


@implements(re.match, fold=False)
def module_match(pattern: Any, string: Subject, flags: int = 0) -> Any:
    return match(for_each_member(_constant, pattern, flags), string)


@implements(re.fullmatch, fold=False)
def module_fullmatch(pattern: Any, string: Subject, flags: int = 0) -> Any:
    return fullmatch(for_each_member(_constant, pattern, flags), string)


@implements(re.finditer, fold=False)
def module_finditer(pattern: Any, string: Subject, flags: int = 0) -> Any:
    return finditer(for_each_member(_constant, pattern, flags), string)


@implements(re.findall, fold=False)
def module_findall(pattern: Any, string: Subject, flags: int = 0) -> Any:
    return findall(for_each_member(_constant, pattern, flags), string)


@implements(re.split, fold=False)
def module_split(pattern: Any, string: Subject, maxsplit: int = 0, flags: int = 0) -> Any:
    return split(_constant(pattern, flags), string, maxsplit)


@implements(re.sub, fold=False)
def module_sub(pattern: Any, repl: Any, string: Subject, count: int = 0, flags: int = 0) -> Any:
    return sub(_constant(pattern, flags), repl, string, count)


@implements(re.subn, fold=False)
def module_subn(pattern: Any, repl: Any, string: Subject, count: int = 0, flags: int = 0) -> Any:
    return subn(_constant(pattern, flags), repl, string, count)
