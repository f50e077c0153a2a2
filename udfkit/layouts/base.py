"""What every layout does.

All methods but `plain`, `sizes` and `assemble` are compiled, with `self` a constant.
"""

from collections.abc import Sequence
from ctypes import c_int64, c_uint8
from typing import Any

import pyarrow as pa

from udfkit.layouts.bitmaps import get_bit, set_bit
from udfkit.layouts.blocks import BITMAP, bit_words
from udfkit.layouts.buffers import ensure, flat_size, size_in_words
from udfkit.layouts.gathering import Kept, gathered, gathered_bits
from udfkit.lower import ADDRESS, Address, as_type, blank, type_of
from udfkit.lower.lattice import optional
from udfkit.lower.types import Type

__udfkit_unchecked__ = True


class Layout:
    """A cursor is what `open` makes of an ArrowArray. `buffers` points to an output's first."""

    is_flat = False
    """Whether values are read and written with no branch, and are safe to read under a null."""
    is_streamed = False
    """Whether a large output can be written past the cache."""
    hides_nulls = False
    """Whether a row can be null though the array counts no nulls: its children then say."""
    buffer_count = 2
    """Of an output: the validity bitmap, the layout's own buffers, then those of its children."""
    row_bits = 0
    """What a row takes of the buffer after the validity bitmap."""

    def __init__(self, type: pa.DataType, stored: Type) -> None:
        self.type = type
        self.stored, self.optional = stored, optional(stored)

    def open(self, array: Any, first: int) -> Any:
        """A cursor whose row 0 is row `first` of the array."""
        at = array.offset + first
        bitmap = array.buffers[0] if array.null_count != 0 else blank(ADDRESS)
        return bitmap, at, self.open_values(array, at)

    def is_valid(self, cursor: Any, row: int) -> bool:
        bitmap, at, _ = cursor
        return not bitmap or get_bit(bitmap, at + row)

    def open_block(self, array: Any, first: int, rows: int, room: Address) -> Any:
        """A cursor for a stage, which reads it a word of 64 rows at a time. See `blocks`."""
        bitmap, at, values = self.open(array, first)
        return bit_words(bitmap, at, rows, room), 0, self.pad(values, rows, room + BITMAP)

    def pad(self, values: Any, rows: int, room: Address) -> Any:
        """A flat layout's values, made safe to read to the end of a word."""
        return values

    def gather(self, block: Any, kept: Kept) -> Any:
        """A flat layout's cursor for just some rows of a block."""
        return gathered_bits(block[0], kept), 0, self.gather_values(block[2], kept)

    def gather_values(self, values: Any, kept: Kept) -> Any:
        made = gathered(values.view(c_uint8), self.row_bits // 8, kept)
        return as_type(made, type_of(values))

    def plain(self, is_ascii: bool) -> "Layout":
        """A layout that reads faster, but only the rows that its `vet` passes; or else this one.

        With `is_ascii`, it is worth knowing that of text.
        """
        return self

    def vet(self, cursor: Any, start: int, stop: int) -> Any:
        """A cursor for a range of rows. It declines unless they are what a plain layout assumes."""
        return cursor

    def validity(self, block: Any, word: int, count: int) -> int:
        """Of the `count` rows of one word. The other bits mean nothing."""
        return block[0].view(c_int64)[word]

    def read(self, cursor: Any, row: int) -> Any:
        return as_type(self.value(cursor[2], row), self.stored)

    def read_or_none(self, cursor: Any, row: int) -> Any:
        return as_type(
            self.read(cursor, row) if self.is_valid(cursor, row) else None, self.optional
        )

    def look_ahead(self, cursor: Any, row: int) -> int:
        """Prefetch for a vectorised loop. It gives zero, which must be used."""
        return 0

    def look_past(self, target: Any, row: int) -> int:
        """Likewise, for an output."""
        return 0

    def look_at(self, cursor: Any, row: int) -> None:
        """Prefetch one row."""

    def look_into(self, cursor: Any, row: int) -> None:
        """Prefetch what a row points to, some time after `look_at`."""

    def look_on(self, cursor: Any, row: int) -> None:
        """Prefetch a row's share of the next block, for a plain layout to vet."""

    def open_values(self, array: Any, at: int) -> Any:
        raise NotImplementedError

    def value(self, values: Any, row: int) -> Any:
        raise NotImplementedError

    def as_stored(self, value: Any) -> Any:
        """A function's result, which is known to fit, as the type `stored`."""
        return as_type(value, self.stored)

    def as_stored_or_none(self, value: Any) -> Any:
        return as_type(None if value is None else self.as_stored(value), self.optional)

    def reserve(self, buffers: Any, rows: int) -> None:
        ensure(buffers, size_in_words(rows, 1))
        ensure(buffers + 1, self._size(rows))

    def target(self, buffers: Any, region: str) -> Any:
        """What `write` writes to, good until the next `reserve`."""
        return buffers

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        """Rows are written in order. Validity is written apart."""
        raise NotImplementedError

    def write_or_null(self, buffers: Any, row: int, value: Any) -> None:
        """A value, and its validity."""
        set_bit(buffers.data, row, value is not None)
        buffers.has_nulls |= value is None
        held = blank(self.stored) if value is None else value
        self.write(self.target(buffers, ""), row, held, value is not None)

    def write_filler(self, buffers: Any, row: int, is_nullable: bool) -> None:
        """What a child holds under its parent's null: a null too, if its field allows one."""
        set_bit(buffers.data, row, not is_nullable)
        buffers.has_nulls |= is_nullable
        self.write(self.target(buffers, ""), row, blank(self.stored), False)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        """The bytes that an output's buffers are sure to need or, once `written`, do need."""
        return [size_in_words(rows, 1), self._size(rows)]

    def _size(self, rows: int) -> int:
        return (
            flat_size(rows, self.row_bits) if self.is_flat else size_in_words(rows, self.row_bits)
        )

    def assemble(self, buffers: Sequence[pa.Buffer | None], rows: int) -> pa.Array:
        """The array that was written."""
        return pa.Array.from_buffers(self.type, rows, buffers)
