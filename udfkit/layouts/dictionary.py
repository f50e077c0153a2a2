"""Dictionary-encoded values. A row is null if its index is, or if its entry is."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.bitmaps import first_bits
from udfkit.layouts.buffers import MALFORMED, give_up
from udfkit.lower import Address, as_type
from udfkit.lowlevel.integers import wrap
from udfkit.lowlevel.intrinsics import below, trailing_zeros, unlikely
from udfkit.stored import encoded

__udfkit_unchecked__ = True


class Dictionary(Layout):
    """Written as its values, which are then encoded."""

    hides_nulls = True

    def __init__(self, type: pa.DataType, indices: Layout, entries: Layout) -> None:
        super().__init__(type, entries.stored)
        self.indices, self.entries = indices, entries
        self.buffer_count = entries.buffer_count

    def open(self, array: Any, first: int) -> Any:
        return self._with_entries(self.indices.open(array, first), array.dictionary)

    def open_block(self, array: Any, first: int, rows: int, room: Address) -> Any:
        indices = self.indices.open_block(array, first, rows, room)
        return self._with_entries(indices, array.dictionary)

    def _with_entries(self, indices: Any, entries: Any) -> Any:
        has_nulls = entries.null_count != 0 or self.entries.hides_nulls
        return indices, self.entries.open(entries, 0), entries.length, has_nulls

    def index(self, cursor: Any, row: int) -> int:
        """Of a row whose index is not null: -1, and the end of the run, if it is out of range."""
        index = wrap(self.indices.read(cursor[0], row), 64)
        if unlikely(not below(index, cursor[2])):
            give_up(MALFORMED)
            return -1
        return index

    def is_valid(self, cursor: Any, row: int) -> bool:
        if not self.indices.is_valid(cursor[0], row):
            return False
        index = self.index(cursor, row)
        return index >= 0 and self.entries.is_valid(cursor[1], index)

    def validity(self, block: Any, word: int, count: int) -> int:
        """A row whose index is out of range is null, so that nothing reads its entry."""
        valid = self.indices.validity(block[0], word, count) & first_bits(count)
        doubtful, row, at = -block[3], word * 64, 0
        while at < 64:
            index = wrap(self.indices.read(block[0], row + at), 64)
            doubtful |= (not below(index, block[2])) << at
            at += 1
        doubtful &= valid
        while doubtful != 0:
            at = trailing_zeros(doubtful)
            valid ^= (not self.is_valid(block, row + at)) << at
            doubtful &= doubtful - 1
        return valid

    def read(self, cursor: Any, row: int) -> Any:
        index = wrap(self.indices.read(cursor[0], row), 64)
        return as_type(self.entries.read(cursor[1], index), self.stored)

    def as_stored(self, value: Any) -> Any:
        return self.entries.as_stored(value)

    def reserve(self, buffers: Any, rows: int) -> None:
        self.entries.reserve(buffers, rows)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        self.entries.write(self.entries.target(target, ""), row, value, valid)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return self.entries.sizes(rows, written)

    def assemble(self, buffers: Sequence[Any], rows: int) -> pa.Array:
        return encoded(self.entries.assemble(buffers, rows), self.type)
