"""Text and bytes as sequences: subscripts, slices, order, repetition and reversal."""

import operator
from collections.abc import Iterator
from numbers import Integral
from typing import Any

from udfkit.limits import VALUE_SIZE
from udfkit.lower import PADDING, Address, implements, inside, outlined, protocol
from udfkit.lowlevel.arena import allocate, commit, reserve
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import (
    below,
    copy,
    count_ones,
    equal_lanes,
    fill,
    high_lanes,
    lead_lanes,
    least,
    load_lanes,
    most,
    move,
    reverse_lanes,
    splat,
    store_lanes,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.lists import position
from udfkit.lowlevel.ranges import slice_bounds
from udfkit.lowlevel.strings import (
    WINDOW,
    Bytes,
    Text,
    character_size,
    first_lanes,
    is_narrow,
    like,
    part,
    require_alike,
    size_of,
    window,
)
from udfkit.lowlevel.task import pace, spend, spend_on, stretch
from udfkit.stdlib.text import buffer
from udfkit.stdlib.text.tables import member_lanes
from udfkit.stdlib.text.utf8 import before, offset_of

__udfkit_unchecked__ = True


@implements(operator.getitem)
def get_byte(value: bytes, index: int) -> int:
    return inside(value).data[position(index, len(value))]


@implements(operator.getitem)
def get_character(text: str, index: int) -> str:
    data, size, ascii = inside(text)
    if ascii:
        return Text(data + position(index, size), 1, True)
    at = offset_of(text, index)
    if not below(at, size):
        raise IndexError
    return Text(data + at, character_size(data[at]), data[at] < 0x80)


@implements(operator.getitem)
def get_slice(value: str | bytes, bounds: slice) -> Any:
    if bounds.step is not None and bounds.step != 1:
        is_whole = bounds.start is None and bounds.stop is None
        if is_whole and bounds.step == -1 and is_narrow(value) and size_of(value) <= PADDING:
            return _reversed(value)
        return _stride(value, *slice_bounds(bounds, len(value)))
    if isinstance(value, str) and unlikely(not is_narrow(value)):
        return _slice_of_wide(value, bounds.start, bounds.stop)
    size = size_of(value)
    first = 0 if bounds.start is None else _clamped(word(bounds.start), size)
    last = size if bounds.stop is None else most(_clamped(word(bounds.stop), size), first)
    return like(value, inside(value).data + first, last - first, True)


def _reversed(value: Any) -> Any:
    """Of up to a vector of bytes, which end up at that vector's end."""
    store_lanes(room := allocate(PADDING), reverse_lanes(load_lanes(inside(value).data)))
    return like(value, room + PADDING - size_of(value), size_of(value), True)


def _clamped(index: int, size: int) -> int:
    return most(index + size, 0) if index < 0 else least(index, size)


@outlined
def _slice_of_wide(text: str, start: int | None, stop: int | None) -> str:
    size = size_of(text)
    first = 0 if start is None else least(most(offset_of(text, start), 0), size)
    last = size if stop is None else least(most(offset_of(text, stop), first), size)
    return part(text, first, last)


@outlined
def _stride(value: Any, start: int, step: int, count: int) -> Any:
    data = inside(value).data
    to = first = reserve(size_of(value))
    if is_narrow(value):
        while to - first < count:
            to[0] = data[start + (to - first) * step]
            to += 1
    else:
        spend_on(size_of(value))
        at = offset_of(value, start)
        while count > 0:
            to, count = copy(to, data + at, character_size(data[at])), count - 1
            left = step if count else 0
            while left > 0:
                at, left = at + character_size(data[at]), left - 1
            while left < 0:
                at, left = before(data, at), left + 1
    commit(to)
    return like(value, first, to - first, is_narrow(value))


def _may_be_wanted(data: Address, members: bytes) -> int:
    lanes = load_lanes(data)
    return member_lanes(data, members) | high_lanes(lanes) & lead_lanes(lanes)


@implements(protocol.characters_among, fold=False)
def characters_among(text: str, members: bytes) -> Iterator[str]:
    """ASCII's rounds are counted first, so that LLVM can do without a loop that only counts."""
    data, size, ascii = inside(text)
    base = 0
    while base < size:
        left = least(size - base, WINDOW)
        spend(left)
        if ascii:
            marks = window(member_lanes, data + base, left, members)
            count = count_ones(marks)
            while count:
                yield Text(data + base + trailing_zeros(marks), 1, True)
                marks, count = marks & marks - 1, count - 1
        else:
            marks = window(_may_be_wanted, data + base, left, members)
            while marks:
                at = data + base + trailing_zeros(marks)
                yield Text(at, character_size(at[0]), at[0] < 0x80)
                marks &= marks - 1
        base += WINDOW


@implements(reversed)
def characters_backward(text: str) -> Iterator[str]:
    """The loop is written twice, so that for ASCII each character is known to be one byte."""
    data, at, ascii = inside(text)
    while at > 0:
        stop = at - stretch(at)
        if ascii:
            while at != stop:
                at -= 1
                yield Text(data + at, 1, True)
        else:
            while at > stop:
                at, end = before(data, at), at
                yield Text(data + at, end - at, end - at == 1)


@implements(reversed)
def bytes_backward(value: bytes) -> Iterator[int]:
    data, at, _ = inside(value)
    while at > 0:
        stop = at - stretch(at)
        while at > stop:
            at -= 1
            yield data[at]


def compare(a: Any, b: Any) -> int:
    """Negative, zero or positive. UTF-8's bytes sort as its code points do."""
    require_alike(a, b)
    x, y, shared, at = inside(a).data, inside(b).data, least(size_of(a), size_of(b)), 0
    while at < shared:
        equal = equal_lanes(load_lanes(x + at), load_lanes(y + at))
        if differ := ~equal & first_lanes(shared - at):
            at += trailing_zeros(differ)
            return x[at] - y[at]
        at += PADDING
        if at >= shared:
            break
        pace(at)
    return size_of(a) - size_of(b)


def _order_by(relation: Any) -> None:
    @implements(relation)
    def ordered(a: str | bytes, b: str | bytes) -> bool:
        return relation(compare(a, b), 0)


for _relation in operator.lt, operator.le, operator.gt, operator.ge:
    _order_by(_relation)


@implements(operator.mul)
def repeat(value: str | bytes, times: int) -> Any:
    if size_of(value) != 1 or not below(count := most(word(times), 0), PADDING + 1):
        return _repeated(value, times)
    store_lanes(start := allocate(count), splat(inside(value).data[0]))
    return like(value, start, count, is_narrow(value))


@outlined
def _repeated(value: Any, times: int) -> Any:
    size = size_of(value)
    total = size * least(most(word(times), 0), VALUE_SIZE + 1)
    start, done = allocate(total), least(size, total)
    copy(start, inside(value).data, done)
    while done < total:
        move(start + done, start, least(done, total - done))
        done *= 2
    return like(value, start, total, is_narrow(value))


@implements(operator.mul)
def repeat_reflected(times: int, value: str | bytes) -> Any:
    return repeat(value, times)


@implements(bytes)
def make_bytes(source: Any = b"", /) -> bytes:
    if isinstance(source, bytes):
        return source
    if isinstance(source, str):
        raise TypeError
    if isinstance(source, int):
        if source < 0:
            raise ValueError
        data = allocate(word(source))
        fill(data, 0, source)
        return Bytes(data, word(source))
    out = buffer.new()
    for byte in source:
        if not isinstance(byte, Integral):
            raise TypeError
        if not 0 <= int(byte) < 256:
            raise ValueError
        out = buffer.put_byte(out, int(byte))
    return buffer.finish(out, b"", False)
