"""Finding one run of bytes in another, a vector at a time, and always in linear time."""

import operator
from collections.abc import Iterator
from ctypes import c_int64
from typing import Any

from udfkit.lower import (
    PADDING,
    Address,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
)
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import LENGTH, assume, word
from udfkit.lowlevel.intrinsics import (
    below,
    count_ones,
    equal_lanes,
    free,
    keep_bits,
    leading_zeros,
    least,
    load_lanes,
    malloc,
    most,
    shift_down,
    splat,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.strings import (
    WINDOW,
    Bytes,
    part,
    require_alike,
    same_bytes,
    same_if,
    size_of,
    window,
)
from udfkit.lowlevel.task import spend, spend_on
from udfkit.stdlib.text.utf8 import index_of, offset_of

__udfkit_unchecked__ = True

_PROBES = 3
_MOST_MISSES = 8
"""Of a long needle's head, with no match after it. Any number of them would be quadratic."""


def _is_byte(data: Address, byte: Address) -> int:
    return equal_lanes(load_lanes(data), splat(byte[0]))


def _may_start(data: Address, size: int, needle: Address, count: int) -> int:
    """Of up to WINDOW bytes, those from which a needle's first, middle and last lie in place.

    The masks are shifted, not the loads, which would stall on text that has just been written.
    """
    hits = window(_is_byte, data, size, needle)
    if count > 1:
        for at in (count - 1 >> 1, count - 1):
            hits &= shift_down(window(_is_byte, data, size, needle + at), at)
    return hits


def _starts(data: Address, needle: Address, count: int) -> bool:
    """Whether a place that `_may_start` gave does."""
    if count <= _PROBES:
        return True
    if count > 8:
        return same_if(True, data, needle, count)
    return keep_bits(data.view(c_int64)[0] ^ needle.view(c_int64)[0], 8 * count) == 0


def _in_window(data: Address, places: int, needle: Address, count: int, backward: bool) -> int:
    hits = _may_start(data, places + count - 1, needle, count)
    while hits:
        bit = 63 - leading_zeros(hits) if backward else trailing_zeros(hits)
        if _starts(data + bit, needle, count):
            return bit
        hits ^= 1 << (bit & 63)
    return -1


@outlined
def _in_windows(
    data: Address, places: int, needle: Address, count: int, backward: Static[bool]
) -> int:
    done, step = 0, WINDOW - count + 1
    while done < places:
        left = least(places - done, step)
        at = places - done - left if backward else done
        if (found := _in_window(data + at, left, needle, count, backward)) >= 0:
            return at + found
        done += step
        spend(1)
    return -1


def _scan(data: Address, size: int, needle: Address, count: int, backward: bool) -> int:
    """Linear for a needle of 1 to PADDING bytes, since one comparison then decides a place."""
    places = size - count + 1
    if unlikely(places <= 0):
        return -1
    near = least(places, WINDOW - count + 1)
    skipped = places - near if backward else 0
    if (found := _in_window(data + skipped, near, needle, count, backward)) >= 0:
        return skipped + found
    if not unlikely(size > WINDOW):
        return -1
    skipped = 0 if backward else near
    found = _in_windows(data + skipped, places - near, needle, count, backward)
    return -1 if found < 0 else skipped + found


def _morris_pratt(data: Address, size: int, needle: Address, count: int, backward: bool) -> int:
    spend_on(size)  # Only now: stopping later would leak the table.
    step = -1 if backward else 1
    if backward:
        data, needle = data + size - 1, needle + count - 1
    borders = malloc(8 * count + 8).view(c_int64)
    if not borders:
        decline()
    borders[0], matched, at = -1, -1, 0
    while at < count:
        while matched >= 0 and needle[matched * step] != needle[at * step]:
            matched = borders[matched]
        matched, at = matched + 1, at + 1
        borders[at] = matched
    matched, at = 0, 0
    while at < size and matched < count:
        while matched >= 0 and needle[matched * step] != data[at * step]:
            matched = borders[matched]
        matched, at = matched + 1, at + 1
    free(borders)
    return -1 if matched < count else size - at if backward else at - count


@outlined
def _search(data: Address, size: int, needle: Address, count: int, backward: Static[bool]) -> int:
    if count == 0 or count > size:
        return -1 if count > size else size if backward else 0
    head, start, stop, misses = least(count, PADDING), 0, size, 0
    while misses < _MOST_MISSES:
        found = _scan(data + start, stop - start - count + head, needle, head, backward)
        if found < 0 or same_bytes(data + start + found, needle, count):
            return -1 if found < 0 else start + found
        start, stop = (0, found + count - 1) if backward else (start + found + 1, size)
        misses += 1
    return _morris_pratt(data, size, needle, count, backward)


@compile_time
def _size_of_constant(needle: str | bytes) -> int:
    return len(needle if isinstance(needle, bytes) else needle.encode())


def is_short(needle: Any) -> bool:
    return is_constant(needle) and 0 < _size_of_constant(needle) <= PADDING


def occurrences(value: Any, needle: Any) -> Iterator[int]:
    """The offsets of a short constant needle, none within another."""
    data, size, _ = inside(value)
    wanted, count = inside(needle).data, _size_of_constant(needle)
    spend_on(size)
    base = last_end = 0
    while True:
        hits = _may_start(data + base, least(size - base, WINDOW), wanted, count)
        while hits:
            at, hits = base + trailing_zeros(hits), hits & hits - 1
            if at >= last_end and _starts(data + at, wanted, count):
                yield at
                last_end = at + count
        if not unlikely(size - base > WINDOW):
            return
        base += WINDOW - count + 1


def locate(value: Any, needle: Any, start: int, stop: int, backward: bool = False) -> int:
    """The offset of the first or last `needle` between two offsets, or -1."""
    data, size = inside(value).data + start, stop - start
    if is_short(needle):
        found = _scan(data, size, inside(needle).data, _size_of_constant(needle), backward)
    elif is_constant(value) and size_of(needle) == 1:
        found = _scan(data, size, inside(needle).data, 1, backward)
    else:
        found = _search(data, size, inside(needle).data, size_of(needle), backward)
    return -1 if found < 0 else start + found


@compile_time
def _has_one_byte(needle: str | bytes) -> bool:
    return len(needle) == 1 and (isinstance(needle, bytes) or needle.isascii())


def is_byte(needle: Any) -> bool:
    """Whether a needle is a constant of one byte, which can be found 64 places at a time."""
    return is_constant(needle) and _has_one_byte(needle)


def byte_marks(value: Any, needle: Any, at: int) -> int:
    """A bit for each of the next WINDOW bytes that is the needle, and one for the value's end."""
    left = size_of(value) - at
    found = window(_is_byte, inside(value).data + at, least(left, WINDOW), inside(needle).data)
    return found | (left < WINDOW) << left


def _needle(value: Any, sub: Any) -> Any:
    """In bytes, a number stands for one byte."""
    if isinstance(value, bytes) and isinstance(sub, int):
        if not below(word(sub), 256):
            raise ValueError
        data = allocate(1)
        data[0] = sub
        return Bytes(data, 1)
    require_alike(value, sub)
    return sub


def _region(value: Any, start: int | None, end: int | None) -> tuple[int, int]:
    """Offsets, the first of which may be the greater: not even an empty needle is then found."""
    first = 0 if start is None else most(offset_of(value, start), 0)
    size = size_of(value)
    return first, size if end is None else least(most(offset_of(value, end), 0), size)


def _find(value: Any, sub: Any, start: int | None, end: int | None, backward: bool) -> int:
    first, stop = _region(value, start, end)
    return index_of(value, locate(value, _needle(value, sub), first, stop, backward))


def _found(index: int) -> int:
    if index < 0:
        raise ValueError
    return index


Needle = str | bytes | int


@implements(str.find, bytes.find)
def find(value: Any, sub: Needle, start: int | None = None, end: int | None = None, /) -> int:
    return _find(value, sub, start, end, False)


@implements(str.rfind, bytes.rfind)
def rfind(value: Any, sub: Needle, start: int | None = None, end: int | None = None, /) -> int:
    return _find(value, sub, start, end, True)


@implements(str.index, bytes.index)
def index(value: Any, sub: Needle, start: int | None = None, end: int | None = None, /) -> int:
    return _found(_find(value, sub, start, end, False))


@implements(str.rindex, bytes.rindex)
def rindex(value: Any, sub: Needle, start: int | None = None, end: int | None = None, /) -> int:
    return _found(_find(value, sub, start, end, True))


@implements(operator.contains)
def contains(value: str | bytes, sub: Needle) -> bool:
    return locate(value, _needle(value, sub), 0, size_of(value)) >= 0


def _count_byte(data: Address, size: int, byte: Address) -> int:
    spend_on(size)
    total, at = count_ones(window(_is_byte, data, least(most(size, 0), WINDOW), byte)), WINDOW
    while unlikely(at < size):
        total += count_ones(window(_is_byte, data + at, least(size - at, WINDOW), byte))
        at += WINDOW
    return assume(total, LENGTH)


@implements(str.count, bytes.count)
def count(value: Any, sub: Needle, start: int | None = None, end: int | None = None, /) -> int:
    needle, total = _needle(value, sub), 0
    at, stop = _region(value, start, end)
    if not needle:
        return len(part(value, at, stop)) + 1 if at <= stop else 0
    if size_of(needle) == 1:
        return _count_byte(inside(value).data + at, stop - at, inside(needle).data)
    spend_on(stop - at)
    while (found := locate(value, needle, at, stop)) >= 0:
        total, at = total + 1, found + size_of(needle)
    return total


def _has_end(value: Any, affix: Any, start: int, stop: int, backward: bool) -> bool:
    if isinstance(affix, tuple):
        for one in affix:  # noqa: SIM110  (Unrolled, this keeps each a constant.)
            if _has_end(value, one, start, stop, backward):
                return True
        return False
    require_alike(value, affix)
    size = size_of(affix)
    fits = size <= stop - start
    at = (stop - size if backward else start) if fits else 0
    return same_if(fits, inside(value).data + at, inside(affix).data, size)


Affix = str | bytes | tuple[Any, ...]


@implements(str.startswith, bytes.startswith)
def startswith(
    value: Any, prefix: Affix, start: int | None = None, end: int | None = None, /
) -> bool:
    return _has_end(value, prefix, *_region(value, start, end), False)


@implements(str.endswith, bytes.endswith)
def endswith(
    value: Any, suffix: Affix, start: int | None = None, end: int | None = None, /
) -> bool:
    return _has_end(value, suffix, *_region(value, start, end), True)


@implements(str.removeprefix, bytes.removeprefix)
def removeprefix(value: Any, prefix: str | bytes, /) -> Any:
    return part(value, size_of(prefix) if startswith(value, prefix) else 0, size_of(value))


@implements(str.removesuffix, bytes.removesuffix)
def removesuffix(value: Any, suffix: str | bytes, /) -> Any:
    return part(value, 0, size_of(value) - (size_of(suffix) if endswith(value, suffix) else 0))
