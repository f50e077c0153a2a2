"""Text and binary, read in place."""

from collections.abc import Sequence
from ctypes import c_int32, c_int64
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.buffers import MALFORMED, OUT_OF_MEMORY, ensure, give_up, too_long
from udfkit.lower import PADDING, Address, attempt, inside, outlined
from udfkit.lower.types import Record
from udfkit.lowlevel.arena import allocate, begin_call
from udfkit.lowlevel.intrinsics import below, copy, fill, most, move, unlikely
from udfkit.lowlevel.strings import Bytes

__udfkit_unchecked__ = True

BYTES = Record(Bytes.shape, Bytes.declared)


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

    def reserve(self, buffers: Any, rows: int) -> None:
        Layout.reserve(self, buffers, rows + 1)
        buffers[1].data.view(self.offset)[0] = 0

    def extend(self, buffers: Any, row: int, count: int) -> int:
        """Give a row `count` items. Where they start."""
        offsets = buffers[1].data.view(self.offset, "offsets")
        start = offsets[row]
        offsets[row + 1] = end = start + count
        if self.row_bits == 32 and unlikely(end >= 2**31):
            offsets[row + 1] = start
            too_long()
        return start

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return super().sizes(rows + 1)

    def item_count(self, written: Sequence[Any], rows: int) -> int:
        if not written or not rows:
            return 0
        return int(self.offset.from_address(written[1].address + rows * self.row_bits // 8).value)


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
        return Bytes(data + start, end - start)

    def sift(self, block: Any, word: int, prefilter: Any, *given: Any) -> Any:
        """Apply one of `prefilters` to a whole word's rows."""
        offsets, limit, data = block[2]
        return prefilter(offsets + 64 * word, limit, data, *given)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        """The value may be a tuple of pieces."""
        pieces, size = value if isinstance(value, tuple) else (value,), 0
        for piece in pieces:
            size += len(piece) if valid else 0
        start = self.extend(target, row, size)
        ensure(target + 2, start + size + PADDING)
        if valid:
            to = target[2].data + start
            for piece in pieces:
                to = copy(to, inside(piece).data, len(piece))

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return [*super().sizes(rows), self.item_count(written, rows)]


class Views(Binary):
    """Written as plain binary, whose data the views then point into with 32-bit offsets."""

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
