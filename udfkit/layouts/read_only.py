"""Layouts that a column may have, but no result. Each is read as its type's logical one."""

from ctypes import c_int8, c_int32, c_int64, c_uint8, c_uint16
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.buffers import MALFORMED, give_up
from udfkit.layouts.fixed import Numbers
from udfkit.layouts.nested import Items, list_of
from udfkit.lower import BOOL, INT, Address, as_type
from udfkit.lowlevel.intrinsics import below, float_from_bits

__udfkit_unchecked__ = True


class Halves(Numbers):
    """Floats of 16 bits."""

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type)
        self.element = c_uint16

    def value(self, values: Any, row: int) -> float:
        """The bits move to a double's places, where the exponent's bias is 1008 more."""
        sign, rest = values[row] >> 15, values[row] & 0x7FFF
        not_finite = 0x7FF << 52 if rest >= 0x7C00 else 0
        return float_from_bits(sign << 63 | not_finite | rest << 42) * 2.0**1008


class ByteBooleans(Layout):
    """The extension type `bool8`."""

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, BOOL)

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1].view(c_uint8, "input") + at

    def value(self, values: Any, row: int) -> bool:
        return values[row] != 0


class ListViews(Items, Layout):
    """Each list has an offset and a size, so lists may overlap and come in any order."""

    def __init__(self, type: pa.DataType, items: Layout) -> None:
        Layout.__init__(self, type, list_of(type, items))
        self.items, self.offset = items, c_int32 if pa.types.is_list_view(type) else c_int64

    def open_values(self, array: Any, at: int) -> Any:
        offsets = array.buffers[1].view(self.offset, "input") + at
        sizes = array.buffers[2].view(self.offset, "input") + at
        return offsets, sizes, array.children[0].length, self.items.open(array.children[0], 0)

    def locate(self, values: Any, row: int) -> Any:
        offsets, sizes, limit, cursor = values
        start, size = offsets[row], sizes[row]
        if not (0 <= start <= limit and 0 <= size <= limit - start):
            give_up(MALFORMED)
            size = 0
        return cursor, start, size


class Unread(Layout):
    """Only whether a row is null is known. Its value, which nothing may use, is a zero."""

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, INT)

    def open_values(self, array: Any, at: int) -> Any:
        return at

    def read(self, cursor: Any, row: int) -> Any:
        return row & 0


class _WithoutBitmap(Layout):
    """A row is null if the value is that it stands for, in a child."""

    hides_nulls = True

    def open_block(self, array: Any, first: int, rows: int, room: Address) -> Any:
        return self.open(array, first)

    def validity(self, block: Any, word: int, count: int) -> int:
        valid = at = 0
        while at < count:
            valid |= self.is_valid(block, word * 64 + at) << at
            at += 1
        return valid


class RunEnds(_WithoutBitmap):
    """Run-end encoding: a value for each run of rows, and the row before which the run ends."""

    def __init__(self, type: pa.DataType, ends: Layout, values: Layout) -> None:
        super().__init__(type, values.stored)
        self.ends, self.values = ends, values

    def open(self, array: Any, first: int) -> Any:
        ends, values = array.children[0], array.children[1]
        count = min(ends.length, values.length)
        return array.offset + first, count, self.ends.open(ends, 0), self.values.open(values, 0)

    def _run(self, cursor: Any, row: int) -> int:
        """The first run that ends after `row`, or the count of runs."""
        at, high, ends, _ = cursor
        low = 0
        while low < high:
            middle = low + high >> 1
            if self.ends.read(ends, middle) <= at + row:
                low = middle + 1
            else:
                high = middle
        return low

    def is_valid(self, cursor: Any, row: int) -> bool:
        run = self._run(cursor, row)
        return _is_inside(run, cursor[1]) and self.values.is_valid(cursor[3], run)

    def read(self, cursor: Any, row: int) -> Any:
        return as_type(self.values.read(cursor[3], self._run(cursor, row)), self.stored)


class Unions(_WithoutBitmap, Unread):
    """Each row names the child that has its value. In a dense union, it says where too."""

    def __init__(self, type: pa.DataType, choices: tuple[Layout, ...]) -> None:
        super().__init__(type)
        self.choices, self.codes = choices, tuple(type.type_codes)
        self.is_dense = type.mode == "dense"

    def open(self, array: Any, first: int) -> Any:
        return array, array.offset + first

    def is_valid(self, cursor: Any, row: int) -> bool:
        array, at = cursor[0], cursor[1] + row
        # In an extension type, pyarrow 21 exports one buffer more, before these.
        buffers = array.buffers + (array.n_buffers - 1 - self.is_dense)
        code = buffers[0].view(c_int8, "input")[at]
        place = buffers[1].view(c_int32, "input")[at] if self.is_dense else at
        for n, choice in enumerate(self.choices):
            if code == self.codes[n]:
                child = array.children[n]
                return _is_inside(place, child.length) and choice.is_valid(
                    choice.open(child, 0), place
                )
        give_up(MALFORMED)
        return False


def _is_inside(index: int, length: int) -> bool:
    """If it is not, the run ends."""
    if not below(index, length):
        give_up(MALFORMED)
    return below(index, length)
