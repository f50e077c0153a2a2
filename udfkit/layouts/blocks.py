"""Makes a block of a column whole words of 64 rows, so that a loop over it needs no last round.

What is not so already is copied to the column's *room*: a bitmap that starts inside a byte, and
the few rows at the end of a batch.
"""

from ctypes import c_int64, c_uint8

from udfkit.layouts.bitmaps import get_word
from udfkit.lower import Address, table
from udfkit.lowlevel.intrinsics import fill, least, move, unlikely

__udfkit_unchecked__ = True

BITMAP = 2048
"""Bytes for the bits of the largest block."""
ROOM = 2 * BITMAP
"""Bytes for a column: its validity, then its values. 64 of the widest fill theirs."""
_ALL_SET = b"\xff" * BITMAP


def bit_words(bitmap: Address, at: int, rows: int, room: Address) -> Address:
    """`rows` bits from bit `at` on. With no bitmap, all are set."""
    if not bitmap:
        return table(_ALL_SET).view(c_uint8)
    if at & 7 == 0 and rows >= 64:
        return bitmap + (at >> 3)
    _copy_bits(bitmap, at, rows, room)
    return room


def _copy_bits(bitmap: Address, at: int, rows: int, to: Address) -> None:
    row = 0
    while row < rows:
        to.view(c_int64)[row >> 6] = get_word(bitmap, at + row, least(rows - row, 64))
        row += 64


def padded(values: Address, rows: int, width: int, room: Address) -> Address:
    """Where to read values of `width` bytes, with zeros after the last to fill a word."""
    if unlikely(rows < 64):
        _copy_padded(values, rows * width, 64 * width, room)
        return room
    return values


def _copy_padded(values: Address, size: int, padded_size: int, to: Address) -> None:
    move(to, values, size)
    fill(to + size, 0, padded_size - size)
