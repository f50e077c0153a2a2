"""Layouts whose values have one width."""

import ctypes
from collections.abc import Sequence
from ctypes import c_int32, c_int64, c_uint8
from typing import Any

import pyarrow as pa

from udfkit.jit import vector_variants
from udfkit.layouts.base import Layout
from udfkit.layouts.bitmaps import get_bit, set_bit
from udfkit.layouts.blocks import bit_words, padded
from udfkit.layouts.gathering import Kept, gathered_bits
from udfkit.lower import BOOL, FLOAT, INT, WIDE, Address, Int, as_type, assemble, macro
from udfkit.lower.arithmetic import call_operation
from udfkit.lower.types import TUPLE, Record, Value, bits_of, known
from udfkit.lowlevel.integers import assume, unsigned, wide
from udfkit.lowlevel.intrinsics import AHEAD, prefetch
from udfkit.stored import limits

__udfkit_unchecked__ = True


@macro
def _prefetch_in_loop(code: Any, address: Value, words: Value) -> Value:
    prefetch = vector_variants.PREFETCHES[8 if known(words) == 1 else 4]
    return Value(INT, (call_operation(code, prefetch, address.operand),))


def _integer(type: pa.DataType) -> Int:
    bits = bits_of(limits(type)[1])
    return Int(bits, 64 if bits <= 64 else 128)


class Numbers(Layout):
    """Integers and floats, and the dates and times that are counts."""

    is_flat = is_streamed = True
    words = 1
    """Elements to a value."""

    def __init__(self, type: pa.DataType) -> None:
        self.is_float, self.row_bits = pa.types.is_floating(type), type.bit_width
        super().__init__(type, FLOAT if self.is_float else _integer(type))
        if self.is_float:
            self.element: Any = ctypes.c_float if type.bit_width == 32 else ctypes.c_double
        else:
            sign = "u" if pa.types.is_unsigned_integer(type) else ""
            self.element = getattr(ctypes, f"c_{sign}int{min(type.bit_width, 64)}")
        self.is_uint64 = type == pa.uint64()

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1].view(self.element, "input") + at

    def pad(self, values: Any, rows: int, room: Address) -> Any:
        start = padded(values.view(c_uint8), rows, self.row_bits // 8, room)
        return start.view(self.element, "input")

    def value(self, values: Any, row: int) -> Any:
        return self.as_stored(unsigned(values[row]) if self.is_uint64 else values[row])

    def look_at(self, cursor: Any, row: int) -> None:
        prefetch((cursor[2] + row * self.words).view(c_uint8))

    def look_ahead(self, cursor: Any, row: int) -> int:
        return self.look_past(cursor[2], row)

    def look_past(self, target: Any, row: int) -> int:
        return _prefetch_in_loop(int(target + row * self.words) + AHEAD, self.words)

    def as_stored(self, value: Any) -> Any:
        return as_type(value, FLOAT) if self.is_float else assume(value, self.stored)

    def target(self, buffers: Any, region: str) -> Any:
        return buffers[1].data.view(self.element, region)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        target[row] = value


class Decimals(Numbers):
    """Of up to 18 digits, only the low word is read."""

    def __init__(self, type: pa.DataType, words: int | None = None) -> None:
        super().__init__(type)
        self.words = words or max(type.bit_width // 64, 1)
        self.row_bits = max(self.row_bits, 64 * (words or 0))
        self.is_wide = type.precision > 18

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1].view(self.element, "input") + at * self.words

    def value(self, values: Any, row: int) -> Any:
        low = values[row * self.words]
        return self.as_stored(
            wide(values[row * self.words + 1]) << 64 | unsigned(low) if self.is_wide else low
        )

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        target[row * self.words] = value
        if self.words == 2:
            target[row * 2 + 1] = value >> 64


class LongDecimals(Layout):
    """Decimals of over 38 digits, in four words."""

    row_bits = 256

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, Record(TUPLE, (WIDE,) * 3))

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1].view(c_int64, "input") + 4 * at

    def value(self, values: Any, row: int) -> Any:
        words = values + 4 * row
        return wide(words[3]) << 64 | unsigned(words[2]), unsigned(words[1]), unsigned(words[0])

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        words = target[1].data.view(c_int64) + 4 * row
        top, words[1], words[0] = value
        words[3], words[2] = top >> 64, top


class Booleans(Layout):
    """A column of them is read and written 64 at a time, and only a nested one through `value`."""

    is_flat = True
    row_bits = 1

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, BOOL)

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1], at

    def value(self, values: Any, row: int) -> bool:
        return get_bit(values[0], values[1] + row)

    def pad(self, values: Any, rows: int, room: Address) -> Any:
        return bit_words(values[0], values[1], rows, room), 0

    def gather_values(self, values: Any, kept: Kept) -> Any:
        return gathered_bits(values[0], kept), 0

    def bits(self, block: Any, word: int) -> int:
        return block[2][0].view(c_int64)[word]

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        set_bit(target[1].data, row, value)


class Intervals(Layout):
    """Months, days and nanoseconds."""

    is_flat = True
    row_bits = 128

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, Record(TUPLE, (Int(32), Int(32), INT)))

    def open_values(self, array: Any, at: int) -> Any:
        return array.buffers[1].view(c_int64) + 2 * at

    def pad(self, values: Any, rows: int, room: Address) -> Any:
        return padded(values.view(c_uint8), rows, 16, room).view(c_int64)

    def value(self, values: Any, row: int) -> Any:
        halves = (values + 2 * row).view(c_int32, "input")
        return halves[0], halves[1], values.view(c_int64, "input")[2 * row + 1]

    def as_stored(self, value: Any) -> Any:
        pairs = zip(value, self.stored.children)
        return assemble(self.stored, tuple(assume(part, kind) for part, kind in pairs))

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        words = target[1].data.view(c_int64) + 2 * row
        words[0], words[1] = value[0] & 0xFFFFFFFF | value[1] << 32, value[2]


class Nulls(Layout):
    """No buffers at all. Its value, which nothing may use, is a zero."""

    is_flat = True

    def __init__(self, type: pa.DataType) -> None:
        super().__init__(type, INT)

    def open(self, array: Any, first: int) -> Any:
        return first

    def open_block(self, array: Any, first: int, rows: int, room: Address) -> Any:
        return first

    def gather(self, block: Any, kept: Kept) -> Any:
        return block

    def is_valid(self, cursor: Any, row: int) -> bool:
        return False

    def validity(self, block: Any, word: int, count: int) -> int:
        return 0

    def read(self, cursor: Any, row: int) -> Any:
        return row & 0

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        pass

    def assemble(self, buffers: Sequence[pa.Buffer | None], rows: int) -> pa.Array:
        return pa.nulls(rows)
