"""Taking text and bytes apart, and putting them together: strip, split, join and replace."""

from collections.abc import Iterator
from typing import Any

from udfkit.lower import (
    Static,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
    protocol,
)
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import (
    copy,
    count_ones,
    keep_bits,
    least,
    most,
    splat,
    swap_lanes,
    trailing_zeros,
    unlikely,
    unrolled,
)
from udfkit.lowlevel.lists import slots
from udfkit.lowlevel.strings import (
    WINDOW,
    character_size,
    is_narrow,
    like,
    part,
    require_alike,
    size_of,
    window,
)
from udfkit.lowlevel.task import pace, spend_on
from udfkit.stdlib.text import buffer, utf8
from udfkit.stdlib.text.search import byte_marks, is_byte, is_short, locate, occurrences
from udfkit.stdlib.text.tables import ascii_members, is_member, member_lanes, passes

__udfkit_unchecked__ = True

_MOST_UNROLLED = 16


def _after(value: Any, at: int) -> int:
    return at + (1 if is_narrow(value) else character_size(inside(value).data[at]))


def _before(value: Any, at: int) -> int:
    return at - 1 if is_narrow(value) else utf8.before(inside(value).data, at)


def _spaces(value: Any) -> bytes:
    return ascii_members(bytes.isspace if isinstance(value, bytes) else str.isspace)


def _is_among(value: Any, at: int, chars: Any) -> bool:
    """Whether the item at an offset is one of `chars`, or for None, is white space."""
    data = inside(value).data + at
    if chars is not None:
        return locate(chars, part(value, at, _after(value, at)), 0, size_of(chars)) >= 0
    if isinstance(value, bytes) or data[0] < 0x80:
        return is_member(data[0], _spaces(value))
    return passes(str.isspace, utf8.read(data)[0])


@outlined
def _strip_items(value: Any, chars: Any, left: bool, right: bool) -> Any:
    start, stop = 0, size_of(value)
    while left and start < stop and _is_among(value, start, chars):
        start = _after(value, start)
    while right and start < stop and _is_among(value, _before(value, stop), chars):
        stop = _before(value, stop)
    spend_on(size_of(value) - (stop - start))
    return part(value, start, stop)


def _strip_bytes(value: Any, members: bytes, left: bool, right: bool) -> Any:
    """Up to one byte at each end takes no branch: whether there is one is hard to predict."""
    data, start, stop = inside(value).data, 0, size_of(value)
    if left:
        start += (stop > 0) & is_member(data[0], members)
        while unlikely((start < stop) & is_member(data[start], members)):
            start += 1
            pace(start)
    if right:
        stop -= (start < stop) & is_member(data[most(stop - 1, 0)], members)
        while unlikely((start < stop) & is_member(data[most(stop - 1, 0)], members)):
            pace(stop)
            stop -= 1
    return part(value, start, stop)


@compile_time
def _single_bytes(chars: str | bytes) -> bytes:
    return chars if isinstance(chars, bytes) else chars.encode("ascii", "ignore")


def _strip(value: Any, chars: Any, left: bool, right: bool) -> Any:
    if chars is None:
        if is_narrow(value):
            return _strip_bytes(value, _spaces(value), left, right)
        return _strip_items(value, None, left, right)
    require_alike(value, chars)
    if is_constant(chars) and (chars.isascii() or is_narrow(value)):
        return _strip_bytes(value, _single_bytes(chars), left, right)
    return _strip_items(value, chars, left, right)


@implements(str.strip, bytes.strip)
def strip(value: Any, chars: str | bytes | None = None, /) -> Any:
    return _strip(value, chars, True, True)


@implements(str.lstrip, bytes.lstrip)
def lstrip(value: Any, chars: str | bytes | None = None, /) -> Any:
    return _strip(value, chars, True, False)


@implements(str.rstrip, bytes.rstrip)
def rstrip(value: Any, chars: str | bytes | None = None, /) -> Any:
    return _strip(value, chars, False, True)


def _require_separator(value: Any, sep: Any) -> None:
    require_alike(value, sep)
    if not sep:
        raise ValueError


@outlined
def _word(value: Any, backward: Static[bool]) -> tuple[Any, Any]:
    """The first or last word of a value with no space at that end, and the rest, stripped there."""
    size = size_of(value)
    at = size if backward else 0
    if backward:
        while at > 0 and not _is_among(value, _before(value, at), None):
            at = _before(value, at)
        return part(value, at, size), rstrip(part(value, 0, at))
    while at < size and not _is_among(value, at, None):
        at = _after(value, at)
    return part(value, 0, at), lstrip(part(value, at, size))


def _split(value: Any, sep: Any, limit: int, backward: bool) -> list[Any]:
    """The pieces, in the order in which they are found."""
    found: list[Any] = []
    if sep is None:
        spend_on(size_of(value))
        rest = _strip(value, None, not backward, backward)
        while rest and len(found) != limit:
            piece, rest = _word(rest, backward)
            found.append(piece)
        if rest:
            found.append(rest)
        return found
    _require_separator(value, sep)
    start, stop = 0, size_of(value)
    while True:
        at = locate(value, sep, start, stop, backward) if len(found) != limit else -1
        first = at + size_of(sep) if backward and at >= 0 else start
        found.append(part(value, first, stop if backward or at < 0 else at))
        if at < 0:
            return found
        start, stop = (start, at) if backward else (at + size_of(sep), stop)


def _between_bytes(value: Any, sep: Any) -> Iterator[Any]:
    start, base, marks = 0, 0, byte_marks(value, sep, 0)
    while start <= size_of(value):
        while unlikely(not marks):
            pace(base := base + WINDOW)
            marks = byte_marks(value, sep, base)
        stop = base + trailing_zeros(marks)
        yield part(value, start, stop)
        start, marks = stop + 1, marks & marks - 1


def _word_edges(value: Any, at: int, is_in_word: bool) -> int:
    """Of the next WINDOW bytes of ASCII, those at which a word starts or has just ended."""
    left = least(size_of(value) - at, WINDOW)
    solid = keep_bits(~window(member_lanes, inside(value).data + at, left, _spaces(value)), left)
    return solid ^ (solid << 1 | is_in_word)


def _ascii_words(value: Any) -> Iterator[Any]:
    start, base, edges = -1, 0, _word_edges(value, 0, False)
    while True:
        while unlikely(not edges):
            if (base := base + WINDOW) > size_of(value):
                return
            pace(base)
            edges = _word_edges(value, base, start >= 0)
        at, edges = base + trailing_zeros(edges), edges & edges - 1
        if start >= 0:
            yield part(value, start, at)
        start = at if start < 0 else -1


def _is_whole(maxsplit: int) -> bool:
    return is_constant(maxsplit) and maxsplit < 0


@implements(str.split, bytes.split)
def split(value: Any, sep: str | bytes | None = None, maxsplit: int = -1) -> list[Any]:
    if sep is None:
        if _is_whole(maxsplit) and is_narrow(value):
            return list(_ascii_words(value))
    elif _is_whole(maxsplit) and is_byte(sep):
        require_alike(value, sep)
        return list(_between_bytes(value, sep))
    return _split(value, sep, word(maxsplit), False)


@implements(protocol.split_pieces, fold=False)
def split_pieces(value: str | bytes, sep: str | bytes | None = None, maxsplit: int = -1) -> Any:
    if sep is not None and _is_whole(maxsplit) and is_byte(sep):
        require_alike(value, sep)
        return _between_bytes(value, sep)
    return split(value, sep, maxsplit)


@implements(protocol.split_count, fold=False)
def split_count(value: Any, sep: str | bytes | None = None, maxsplit: int = -1) -> int:
    if sep is not None:
        _require_separator(value, sep)
        return value.count(sep) + 1 if maxsplit < 0 else min(value.count(sep), maxsplit) + 1
    if _is_whole(maxsplit) and is_narrow(value) and size_of(value) < WINDOW:
        return count_ones(_word_edges(value, 0, False)) >> 1
    return len(split(value, None, maxsplit))


@implements(protocol.split_item, fold=False)
def split_item(value: str | bytes, index: int, sep: str | bytes, maxsplit: int = -1) -> Any:
    _require_separator(value, sep)
    start, size, limit, wanted = 0, size_of(value), word(maxsplit), word(index)
    if _is_whole(maxsplit) and is_byte(sep):
        if is_constant(index) and -_MOST_UNROLLED <= index < 0:
            for _ in unrolled(-1 - index, 1):
                if (size := locate(value, sep, 0, size, True)) < 0:
                    raise IndexError
            return part(value, locate(value, sep, 0, size, True) + 1, size)
        if is_constant(index) and 0 <= index < _MOST_UNROLLED:
            marks = byte_marks(value, sep, 0)
            for _ in unrolled(index, 1):
                start, marks = trailing_zeros(marks) + 1, marks & marks - 1
            if not unlikely(not marks):
                return part(value, start, trailing_zeros(marks))
    if wanted < -1 and (wanted := wanted + split_count(value, sep, maxsplit)) < 0:
        raise IndexError
    start = number = 0
    while True:
        at = locate(value, sep, start, size) if limit < 0 or number < limit else -1
        if number == wanted or (at < 0 and wanted < 0):
            return part(value, start, size if at < 0 else at)
        if at < 0:
            raise IndexError
        start, number = at + size_of(sep), number + 1
        pace(number << 6)


@implements(protocol.split_item, fold=False)
def word_item(value: str | bytes, index: Static[int], sep: None = None, maxsplit: int = -1) -> Any:
    if index < 0 or not (is_narrow(value) and (maxsplit < 0 or index < maxsplit)):
        return _split(value, None, word(maxsplit), False)[index]
    for number, found in enumerate(_ascii_words(value)):
        if number == index:
            return found
    raise IndexError


@implements(protocol.rsplit_item, fold=False)
def rsplit_item(value: Any, index: Static[int], sep: str | bytes, maxsplit: int = -1) -> Any:
    if index > 0 and not (is_constant(maxsplit) and index == maxsplit == 1):
        return rsplit(value, sep, maxsplit)[index]
    _require_separator(value, sep)
    stop, limit, number = size_of(value), word(maxsplit), 0
    while True:
        at = locate(value, sep, 0, stop, True) if number != limit else -1
        if number == -1 - index or (at >= 0 if index == 1 else at < 0 and index == 0):
            return part(value, 0 if at < 0 else at + size_of(sep), stop)
        if at < 0:
            raise IndexError
        stop, number = at, number + 1
        pace(number << 6)


@implements(str.rsplit, bytes.rsplit)
def rsplit(value: Any, sep: str | bytes | None = None, maxsplit: int = -1) -> list[Any]:
    found = _split(value, sep, word(maxsplit), True)
    items, low, high = slots(found), 0, len(found) - 1
    while low < high:
        items[low], items[high] = items[high], items[low]
        low, high = low + 1, high - 1
    return found


@outlined
def _line_end(value: Any, at: int) -> tuple[int, int]:
    """Where the line that starts at an offset ends, without its break and with it."""
    data, size = inside(value).data, size_of(value)
    while at < size:
        if isinstance(value, bytes):
            is_break = is_member(data[at], b"\n\r")
        elif data[at] < 0x80:
            is_break = is_member(data[at], b"\n\r\v\f\x1c\x1d\x1e")
        else:
            code = utf8.read(data + at)[0]
            is_break = code == 0x85 or code | 1 == 0x2029
        if is_break:
            is_pair = data[at] == ord("\r") and at + 1 < size and data[at + 1] == ord("\n")
            return at, _after(value, at) + is_pair
        at = _after(value, at)
    return size, size


@implements(str.splitlines, bytes.splitlines)
def splitlines(value: Any, keepends: bool = False) -> list[Any]:
    spend_on(size_of(value))
    lines, at = [], 0
    while at < size_of(value):
        stop, following = _line_end(value, at)
        lines.append(part(value, at, following if keepends else stop))
        at = following
    return lines


def _partition(value: Any, sep: Any, backward: bool) -> tuple[Any, Any, Any]:
    _require_separator(value, sep)
    size = size_of(value)
    start = locate(value, sep, 0, size, backward)
    stop = start + size_of(sep)
    if start < 0:
        start = stop = 0 if backward else size
    return part(value, 0, start), part(value, start, stop), part(value, stop, size)


@implements(str.partition, bytes.partition)
def partition(value: Any, sep: str | bytes, /) -> tuple[Any, Any, Any]:
    return _partition(value, sep, False)


@implements(str.rpartition, bytes.rpartition)
def rpartition(value: Any, sep: str | bytes, /) -> tuple[Any, Any, Any]:
    return _partition(value, sep, True)


@implements(str.join, bytes.join)
def join(sep: Any, items: Any, /) -> Any:
    out, ascii, is_first = buffer.new(), is_narrow(sep), True
    for item in items:
        if not isinstance(item, bytes if isinstance(sep, bytes) else str):
            if isinstance(items, list | tuple):
                raise TypeError
            decline()  # CPython runs an iterator to its end first, which may raise something else.
        if sep and not is_first:
            out = buffer.put_value(out, sep)
        out, ascii, is_first = buffer.put_value(out, item), ascii & is_narrow(item), False
    return buffer.finish(out, sep, ascii)


@outlined
def _replace(value: Any, old: Any, new: Any, count: int, found: int) -> Any:
    data, size = inside(value).data, size_of(value)
    spend_on(size)
    out, done = buffer.new(size), 0
    while found >= 0 and count != 0:
        out = buffer.put_value(buffer.put(out, data + done, found - done), new)
        done, count = found + size_of(old), count - (count > 0)
        if old:
            found = locate(value, old, done, size)
        else:
            found = _after(value, done) if done < size else -1
    out = buffer.put(out, data + done, size - done)
    return buffer.finish(out, value, is_narrow(value) & is_narrow(new))


def _replace_all(value: Any, old: Any, new: Any) -> Any:
    data, size = inside(value).data, size_of(value)
    out, done = buffer.new(size), 0
    for at in occurrences(value, old):
        out = buffer.put_value(buffer.put(out, data + done, at - done), new)
        done = at + size_of(old)
    if done:
        out = buffer.put(out, data + done, size - done)
    made = buffer.finish(out, value, is_narrow(value) & is_narrow(new))
    return made if done else value


@implements(str.replace, bytes.replace)
def replace(value: Any, old: str | bytes, new: str | bytes, count: int = -1, /) -> Any:
    require_alike(value, old)
    require_alike(value, new)
    data, size = inside(value).data, size_of(value)
    if _is_whole(count) and size_of(old) == 1 and size_of(new) == 1:
        before, after = splat(inside(old).data[0]), splat(inside(new).data[0])
        copy(start := allocate(size), data, size, lambda lanes: swap_lanes(lanes, before, after))
        return like(value, start, size, is_narrow(value))
    if _is_whole(count) and is_short(old):
        return _replace_all(value, old, new)
    limit, found = word(count), locate(value, old, 0, size)
    if found < 0:
        return value
    return _replace(value, old, new, limit, found)
