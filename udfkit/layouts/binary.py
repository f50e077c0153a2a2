"""Text and binary, read in place."""

import functools
from collections.abc import Sequence
from ctypes import c_int32, c_int64, c_uint8
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.buffers import MALFORMED, OUT_OF_MEMORY, ensure, give_up, too_long
from udfkit.lower import ADDRESS, INT, PADDING, Address, attempt, decline, general, inside, outlined
from udfkit.lower.types import Record, Shape
from udfkit.lowlevel.arena import allocate, begin_call
from udfkit.lowlevel.intrinsics import (
    AHEAD,
    below,
    copy,
    fill,
    high_lanes,
    least,
    load_lanes,
    most,
    move,
    or_lanes,
    prefetch,
    unlikely,
)
from udfkit.lowlevel.strings import Bytes, is_ascii

__udfkit_unchecked__ = True

BYTES = Record(Bytes.shape, Bytes.declared)
_MOST_VETTED = 2**19
"""Bytes. More would not stay in the cache, and rows so long gain nothing."""


def _view(data: Address, start: int, size: int, limit: int) -> bytes:
    """Part of a buffer of `limit` bytes. `start` and `size` may be anything at all."""
    if unlikely((start | size) < 0 or below(limit - start, size + PADDING) or start > limit):
        return _view_near_end(data, start, size, limit)
    return Bytes(data + start, size)


@outlined
def _view_near_end(data: Address, start: int, size: int, limit: int) -> bytes:
    """Arrow promises no padding, so the last values of a buffer are copied to the arena."""
    if start < 0 or size < 0 or size > limit - start:
        give_up(MALFORMED)
        return b""
    begin_call()
    failure, padded = attempt(allocate, size)
    if failure:
        give_up(OUT_OF_MEMORY)
        return b""
    move(padded, data + start, size)
    return Bytes(padded, size)


@outlined
def ascend(offsets: Any, count: int, limit: int) -> bool:
    """Whether the offsets of so many rows are in order, from zero up to `limit`.

    It prefetches as many more, for the next block.
    """
    at = 0
    while at < count:
        prefetch((offsets + count + at).view(c_uint8))
        at += 16
    is_wrong, row = (offsets[0] < 0) | (offsets[count] > limit), 0
    while row < count:
        is_wrong |= offsets[row + 1] < offsets[row]
        row += 1
    return not is_wrong


@outlined
def _padded_copy(data: Address, size: int) -> Address:
    begin_call()
    move(padded := allocate(size), data, size)
    return padded


@outlined
def _are_ascii(data: Address, size: int) -> bool:
    at = 0
    while at + 4 * PADDING <= size:
        prefetch(data + at + AHEAD)
        prefetch(data + at + AHEAD + 2 * PADDING)
        lanes = load_lanes(data + at)
        for step in (1, 2, 3):
            lanes = or_lanes(lanes, load_lanes(data + at + step * PADDING))
        if high_lanes(lanes):
            return False
        at += 4 * PADDING
    return is_ascii(data + at, size - at)


class Offsets(Layout):
    """A layout with 32-bit or 64-bit offsets into its items."""

    def __init__(self, type: pa.DataType, stored: Any, is_large: bool) -> None:
        super().__init__(type, stored)
        self.offset: Any = c_int64 if is_large else c_int32
        self.row_bits = 64 if is_large else 32

    def open_offsets(self, array: Any, at: int) -> tuple[Any, int]:
        """The offsets from row `at` on, and the array's last."""
        offsets = array.buffers[1].view(self.offset, "input")
        return offsets + at, offsets[array.offset + array.length] if array.length else 0

    def look_at(self, cursor: Any, row: int) -> None:
        prefetch((cursor[2][0] + row).view(c_uint8))

    def reserve(self, buffers: Any, rows: int) -> None:
        Layout.reserve(self, buffers, rows + 1)
        buffers[1].data.view(self.offset)[0] = 0

    def end_of(self, buffers: Any, rows: int) -> int:
        """The items in an output's first rows."""
        return buffers[1].data.view(self.offset, "offsets")[rows]

    def extend(self, buffers: Any, row: int, start: int, end: int) -> None:
        """Give a row the items from `start`, which is where the last row's end."""
        offsets = buffers[1].data.view(self.offset, "offsets")
        offsets[row + 1] = end
        if self.row_bits == 32 and unlikely(end >= 2**31):
            offsets[row + 1] = start
            too_long()

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return super().sizes(rows + 1)

    def item_count(self, written: Sequence[Any], rows: int) -> int:
        if not written or not rows:
            return 0
        return int(self.offset.from_address(written[1].address + rows * self.row_bits // 8).value)


class Pen(NamedTuple):
    """Where an output's text goes on. A loop carries it, which spares each row many loads."""

    end: int
    """Of the bytes so far."""
    limit: int
    """The greatest end that the buffer and the offsets allow."""
    data: Address
    offsets: Address


PEN_TYPE = Record(Shape(Pen, Pen._fields), (INT, INT, ADDRESS, ADDRESS))


class Binary(Offsets):
    buffer_count = 3

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, BYTES, type in (pa.large_string(), pa.large_binary()))

    def open_values(self, array: Any, at: int) -> Any:
        return *self.open_offsets(array, at), array.buffers[2]

    def value(self, values: Any, row: int) -> bytes:
        offsets, limit, data = values
        start, end = offsets[row], offsets[row + 1]
        if unlikely(below(end, start) or not below(end, most(limit - PADDING, 0))):
            return _view_near_end(data, start, end - start, limit)
        prefetch(data + start + AHEAD)
        return Bytes(data + start, end - start)

    def look_into(self, cursor: Any, row: int) -> None:
        offsets, _, data = cursor[2]
        prefetch(data + offsets[row])
        prefetch(data + offsets[row] + PADDING)

    @functools.cache  # noqa: B019  (So are layouts themselves.)
    def plain(self, is_ascii: bool) -> Layout:
        return PlainBinary(self.type, is_ascii)

    def sift(self, block: Any, word: int, prefilter: Any, *given: Any) -> Any:
        """Apply one of `prefilters` to a whole word's rows."""
        offsets, limit, data = block[2]
        return prefilter(offsets + 64 * word, limit, data, *given)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        self.write_with(self.pen(target, self.end_of(target, row)), target, row, value, valid)

    def pen(self, target: Any, end: int) -> Pen:
        limit = target[2].capacity - PADDING
        limit = least(limit, 2**31 - 1) if self.row_bits == 32 else limit
        return Pen(general(end), limit, target[2].data, target[1].data)

    def write_with(self, pen: Pen, target: Any, row: int, value: Any, valid: bool) -> Pen:
        """The value may be a tuple of pieces. One that is not may lie at the pen, or after it."""
        pieces, end = value if isinstance(value, tuple) else (value,), pen.end
        for piece in pieces:
            end += len(piece) if valid else 0
        if unlikely(end > pen.limit):
            self.extend(target, row, pen.end, end)
            ensure(target + 2, end + PADDING)
            pen = self.pen(target, pen.end)
        pen.offsets.view(self.offset, "offsets")[row + 1], to = end, pen.data + pen.end
        prefetch(to + AHEAD)
        if valid and (isinstance(value, tuple) or inside(value).data != to):
            for piece in pieces:
                to = copy(to, inside(piece).data, len(piece))
        return Pen(end, pen.limit, pen.data, pen.offsets)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return [*super().sizes(rows), self.item_count(written, rows)]


class PlainBinary(Binary):
    """Rows of a modest size whose offsets are sound, and which have PADDING bytes after them."""

    def __init__(self, type: pa.DataType, is_ascii: bool) -> None:
        super().__init__(type)
        self.is_ascii = is_ascii

    def vet(self, cursor: Any, start: int, stop: int) -> Any:
        offsets, limit, data = cursor[2]
        first, size = offsets[start], offsets[stop] - offsets[start]
        if not (first >= 0 and below(size, _MOST_VETTED) and first <= limit - size):
            decline()
        if limit - size - first < PADDING:
            data = _padded_copy(data + first, size) - first
        if self.is_ascii and not _are_ascii(data + first, size):
            decline()
        if not ascend(offsets + start, stop - start, limit):
            decline()
        return cursor[0], cursor[1], (offsets, least(limit, first + size + 4 * PADDING), data)

    def look_on(self, cursor: Any, row: int) -> None:
        """A vetted cursor's limit is no further than a prefilter needs."""
        offsets, limit, data = cursor[2]
        prefetch(data + limit - offsets[0] + offsets[row])

    def value(self, values: Any, row: int) -> bytes:
        offsets, _, data = values
        return Bytes(data + offsets[row], offsets[row + 1] - offsets[row], self.is_ascii)


class Views(Binary):
    """Written as plain binary, whose data the views then point into with 32-bit offsets."""

    def plain(self, is_ascii: bool) -> Layout:  # type: ignore[override]
        return self

    def look_at(self, cursor: Any, row: int) -> None:
        prefetch(cursor[2][0] + 16 * row)

    def look_into(self, cursor: Any, row: int) -> None:
        pass

    def open_values(self, array: Any, at: int) -> Any:
        count = array.n_buffers - 3
        views, size = array.buffers[1] + 16 * at, 16 * (array.offset + array.length - at)
        return views, size, array.buffers + 2, array.buffers[count + 2].view(c_int64), count

    def value(self, values: Any, row: int) -> bytes:
        views, limit, buffers, sizes, count = values
        view = (views + 16 * row).view(c_int32, "input")
        if view[0] <= 12:
            return _view(views, 16 * row + 4, view[0], limit)
        if unlikely(not below(view[2], count)):
            return _view(views, -1, 0, 0)
        return _view(buffers[view[2]], view[3], view[0], sizes[view[2]])

    def assemble(self, buffers: Sequence[Any], rows: int) -> pa.Array:
        plain = Binary(pa.binary()).assemble(buffers, rows)
        return plain.cast(pa.binary_view()).view(self.type)


class FixedBinary(Layout):
    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, BYTES)
        self.width, self.row_bits = type.byte_width, type.bit_width

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1] + at * self.width, (array.offset + array.length - at) * self.width

    def value(self, values: Any, row: int) -> bytes:
        return _view(values[0], row * self.width, self.width, values[1])

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        if valid:
            move(target[1].data + row * self.width, inside(value).data, self.width)
        else:
            fill(target[1].data + row * self.width, 0, self.width)
