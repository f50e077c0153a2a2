"""Bitmaps, a bit or a word at a time. Reads stay within the bytes that hold the bits asked for."""

from ctypes import c_int64

from udfkit.lower import INT, Address, brief, instruction, outlined
from udfkit.lowlevel.intrinsics import (
    count_ones,
    has,
    keep_bits,
    least,
    low_bits,
    shift_down,
    unlikely,
)

__udfkit_unchecked__ = True

_extract = instruction("call i64 @llvm.x86.bmi.pext.64(i64 $0, i64 $1)", [INT, INT], INT)


def first_bits(count: int) -> int:
    """A mask of `count` bits, from 0 to 64."""
    return keep_bits(-1, count)


def get_bit(bitmap: Address, at: int) -> bool:
    return bitmap[at >> 3] >> (at & 7) & 1 != 0


def set_bit(bitmap: Address, at: int, bit: bool) -> None:
    """Bits are set in order, so those after this one are cleared."""
    bitmap[at >> 3] = bitmap[at >> 3] & low_bits(at & 7) | bit << (at & 7)


def get_word(bitmap: Address, at: int, count: int) -> int:
    """`count` bits, from 1 to 64, starting at any bit. The word's higher bits mean nothing."""
    if unlikely(count < 64):
        return _get_last_word(bitmap, at, count)
    start, shift = bitmap + (at >> 3), at & 7
    word = start.view(c_int64)[0]
    return word if shift == 0 else shift_down(word, shift) | start[8] << 64 - shift


@brief
def _get_last_word(bitmap: Address, at: int, count: int) -> int:
    word = 0
    while count > 0:
        count -= 1
        word = word << 1 | get_bit(bitmap, at + count)
    return word


@outlined
def are_set(bitmap: Address, at: int, count: int) -> bool:
    while count > 0:
        if keep_bits(~get_word(bitmap, at, least(count, 64)), least(count, 64)):
            return False
        at, count = at + 64, count - 64
    return True


def compress(word: int, mask: int) -> int:
    """The bits of `word` that `mask` picks, side by side."""
    return _extract(word, mask) if has("bmi2") else compress_by_bits(word, mask)


def compress_by_bits(word: int, mask: int) -> int:
    """Only the rarer bits are moved, so a word with no nulls takes no round at all."""
    count = count_ones(mask)
    common = -1 if 2 * count_ones(word & mask) > count else 0
    rare, packed = (word ^ common) & mask, common
    while rare != 0:
        packed ^= 1 << count_ones(mask & (rare & -rare) - 1)
        rare &= rare - 1
    return keep_bits(packed, count)


def append_bits(bitmap: Address, at: int, word: int, mask: int) -> None:
    """Write the bits that `mask` picks, from bit `at` on. The bitmap is whole words long."""
    if at & 63 == 0 and mask == -1:
        bitmap.view(c_int64)[at >> 6] = word
    elif mask != 0:
        _append_some(bitmap, at, word, mask)


@outlined
def _append_some(bitmap: Address, at: int, word: int, mask: int) -> None:
    words, shift, packed = bitmap.view(c_int64) + (at >> 6), at & 63, compress(word, mask)
    words[0] = words[0] & low_bits(shift) | packed << shift
    if shift + count_ones(mask) > 64:
        words[1] = shift_down(packed, 64 - shift)
