"""The steps that a matcher is made of. Positions count bytes, and -1 is a failure."""

import functools
from array import array
from ctypes import c_int32
from typing import Any

from udfkit.lower import LANES, PADDING, Address, Int, decline, instruction, outlined, table
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import least, load_lanes, move, splat, trailing_zeros, unlikely
from udfkit.lowlevel.strings import Bytes, character_size, same_bytes
from udfkit.stdlib.patterns.characters import edges, span
from udfkit.stdlib.text.search import locate

__udfkit_unchecked__ = True

_MAX_RANGES = 6
"""A set of more ranges is looked up a byte at a time."""

_lanes_within = instruction(
    """
    sub <32 x i8> $0, $1
    icmp ule <32 x i8> $a, $2
    bitcast <32 x i1> $b to i32
    zext i32 $c to i64
    """,
    [LANES, LANES, LANES],
    Int(33),
)


class ByteSet:
    """A set of bytes, in the forms that compiled code tests."""

    def __init__(self, members: int) -> None:
        self.table = bytes(members >> byte & 1 for byte in range(256))
        inside, outside = edges(members, 256), edges(~members, 256)
        self.is_negated = len(outside) < len(inside)
        bounds = outside if self.is_negated else inside
        self.ranges = tuple((low, stop - 1 - low) for low, stop in zip(bounds[::2], bounds[1::2]))


class CharacterSet:
    """A set of characters: those of one byte, and then the wider ones."""

    def __init__(self, chars: int, is_text: bool) -> None:
        self.has_wide = is_text and chars >> 0x80 != 0
        self.has_all_wide = is_text and chars >> 0x80 == -1
        self.narrow = byte_set(chars & span(0, 0x7F) if is_text else chars)
        self.any_byte = byte_set(chars) if self.has_all_wide else None
        self.edges = array("i", edges(chars) if self.has_wide else ()).tobytes()


byte_set = functools.lru_cache(maxsize=1024)(ByteSet)
character_set = functools.lru_cache(maxsize=1024)(CharacterSet)


def has(members: Any, byte: int) -> bool:
    if len(members.ranges) == 1:
        low, extent = members.ranges[0]
        return ((byte - low) & 0xFF <= extent) != members.is_negated
    return table(members.table)[byte] != 0


def skip_bytes(members: Any, data: Address, at: int, end: int) -> int:
    """The first position, up to `end`, of a byte that is not a member."""
    if len(members.ranges) > _MAX_RANGES:
        while at < end and has(members, data[at]):
            at += 1
        return at
    while True:
        lanes, within = load_lanes(data + at), 0
        for low, extent in members.ranges:
            within |= _lanes_within(lanes, splat(low), splat(extent))
        count = trailing_zeros(within | 1 << PADDING if members.is_negated else ~within)
        at += count
        if count < PADDING or at >= end:
            return least(at, end)


@outlined
def _skip_slowly(bounds: Any, count: int, data: Address, at: int, end: int, left: int) -> Any:
    """Skip up to `left` characters, by binary search of a set's edges. Where, and how many left."""
    while left and at < end:
        size, code = character_size(data[at]), data[at]
        if size > 1:
            code, more = code & 0x7F >> size, 1
            while more < size:
                code, more = code << 6 | data[at + more] & 0x3F, more + 1
        low, high = 0, count
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if bounds[middle] <= code else (low, middle)
        if not low & 1:
            break
        at, left = at + size, left - 1
    return at, left


def _skip(members: Any, data: Address, at: int, end: int, most: int) -> tuple[int, int]:
    if most == 1:
        stop = at + ((at < end) & has(members.narrow, data[at]))
    else:
        stop = skip_bytes(members.narrow, data, at, least(end, at + most))
    left = most - (stop - at)
    if members.has_wide and unlikely(data[stop] >= 0x80):
        bounds, count = table(members.edges, c_int32), len(members.edges) // 4
        return _skip_slowly(bounds, count, data, stop, end, left)
    return stop, left


def skip(members: Any, data: Address, at: int, end: int, most: int | None = None) -> int:
    """The position after as many members as there are, or `most` of them."""
    if most is None and members.has_all_wide:
        return skip_bytes(members.any_byte, data, at, end)
    return _skip(members, data, at, end, end - at if most is None else most)[0]


def take(members: Any, data: Address, at: int, end: int, count: int) -> int:
    """The position after exactly `count` members."""
    stop, left = _skip(members, data, at, end, count)
    return -1 if left else stop


def take_literal(literal: bytes, data: Address, at: int, end: int) -> int:
    stop = at + len(literal)
    if len(literal) == 1:
        return stop if (at < end) & (data[at] == table(literal)[0]) else -1
    return stop if stop <= end and same_bytes(data + at, table(literal), len(literal)) else -1


def skip_to(literal: bytes, data: Address, at: int, end: int) -> int:
    """The first position of a literal of up to PADDING bytes, or else `end`."""
    found = locate(Bytes(data, end), literal, at, end)
    return end if found < 0 else found


def back_from(literal: bytes, members: Any, data: Address, at: int, end: int) -> int:
    """Where the members start that lead up to the first literal, or -1 if there is none."""
    found = locate(Bytes(data, end), literal, at, end)
    if found >= 0 and members.is_negated and not members.ranges:
        return at
    while found > at and has(members, data[found - 1]):
        found -= 1
    return found


def take_again(data: Address, at: int, end: int, start: int, stop: int, ignores_case: bool) -> int:
    """The position after another copy of what a group matched."""
    size = stop - start
    if start < 0:
        return -1
    if at + size <= end and same_bytes(data + at, data + start, size):
        return at + size
    return _take_in_any_case(data, at, end, start, stop) if ignores_case else -1


@outlined
def _take_in_any_case(data: Address, at: int, end: int, start: int, stop: int) -> int:
    while start < stop:
        if at == end:
            return -1
        a, b = data[at], data[start]
        if a != b and (a | b) >= 0x80:
            decline()
        if a != b and not (a ^ b == 0x20 and 0x61 <= a | b <= 0x7A):
            return -1
        at, start = at + 1, start + 1
    return at


def back(data: Address, at: int, count: int, is_text: bool) -> int:
    """The position `count` characters earlier, which is negative if there are fewer."""
    while is_text and count and at > 0:
        at -= 1
        count -= data[at] >> 6 != 2
    return at - count


def is_boundary(word: Any, data: Address, at: int, end: int) -> bool:
    if word.has_wide and unlikely((data[at] | data[at - (at > 0)]) >= 0x80):
        before = at > 0 and take(word, data, back(data, at, 1, True), end, 1) >= 0
        return before != (take(word, data, at, end, 1) >= 0)
    before = (at > 0) & has(word.narrow, data[at - (at > 0)])
    return before != (at < end) & has(word.narrow, data[at])


@outlined
def enlarged(frames: Address, used: int, size: int) -> Address:
    """A copy of the backtracking stack, with more room."""
    larger = allocate(size)
    move(larger, frames, used)
    return larger
