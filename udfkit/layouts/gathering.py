"""Copies the rows that a filter kept side by side, so that a loop over them can vectorise."""

import struct
from ctypes import c_int8, c_int16, c_int32, c_int64, c_uint8
from typing import Any, NamedTuple

from udfkit.layouts.bitmaps import append_bits
from udfkit.lower import ADDRESS, INT, Address, Effect, Static, instruction, outlined, table
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import (
    AHEAD,
    count_ones,
    fill,
    has,
    keep_bits,
    prefetch,
    trailing_zeros,
    unrolled,
)

__udfkit_unchecked__ = True

_LINE = 64
_ELEMENTS = {1: c_int8, 2: c_int16, 4: c_int32, 8: c_int64}

_permute = instruction(
    """
    load <8 x i32>, ptr $1, align 1
    load <8 x i8>, ptr $2, align 1
    zext <8 x i8> $b to <8 x i32>
    call <8 x i32> @llvm.x86.avx2.permd(<8 x i32> $a, <8 x i32> $c)
    store <8 x i32> $d, ptr $0, align 1
    """,
    [ADDRESS] * 3,
    None,
    Effect.COSTLY,
)


def _orders(parts: int) -> bytes:
    """For each mask of a vector's values, of so many 32-bit parts each: the parts that it keeps."""
    masks = range(1 << 8 // parts)
    kept = ([part for part in range(8) if mask >> part // parts & 1] for mask in masks)
    return b"".join(struct.pack("8s", bytes(order)) for order in kept)


_ORDERS = {4: _orders(1), 8: _orders(2)}


def _compressor(width: int) -> Any:
    """Takes a target, a line of values and a mask, and writes the values kept, then others."""
    lanes = _LINE // width
    values, intrinsic = f"<{lanes} x i{8 * width}>", f"compress.v{lanes}i{8 * width}"
    template = f"""
    load {values}, ptr $1, align 1
    bitcast i64 $2 to <{width} x i{lanes}>
    extractelement <{width} x i{lanes}> $b, i32 0
    bitcast i{lanes} $c to <{lanes} x i1>
    call {values} @llvm.x86.avx512.mask.{intrinsic}({values} $a, {values} $a, <{lanes} x i1> $d)
    store {values} $e, ptr $0, align 1
    """
    return instruction(template, [ADDRESS, ADDRESS, INT], None, Effect.COSTLY)


_COMPRESSORS = {width: _compressor(width) for width in _ELEMENTS}


class Kept(NamedTuple):
    """Some rows of a block."""

    mask: Any
    rows: int
    size: int
    places: Any
    """Room for their numbers, after a flag that says whether those are there."""


@outlined
def _list_places(mask: Any, rows: int, to: Any) -> None:
    """Four at a time, whether or not there are so many: counts are hard to predict."""
    first = 0
    while first < rows:
        left = mask[first >> 6]
        end = to + count_ones(left)
        while True:
            for at in (0, 1, 2, 3):
                to[at], left = first + trailing_zeros(left), left & left - 1
            to += 4
            if not left:
                break
        to, first = end, first + 64


def places_of(kept: Kept) -> Any:
    """The rows' numbers, in order."""
    if not kept.places[0]:
        kept.places[0] = 1
        _list_places(kept.mask, kept.rows, kept.places + 1)
    return kept.places + 1


@outlined
def gathered_bits(bitmap: Address, kept: Kept) -> Address:
    common = -1
    for word in range(kept.rows + 63 >> 6):
        common &= bitmap.view(c_int64)[word]
    if common == -1:
        return bitmap
    to, word, at = allocate((kept.size >> 3) + 16), 0, 0
    to.view(c_int64)[0] = 0
    while word * 64 < kept.rows:
        append_bits(to, at, bitmap.view(c_int64)[word], kept.mask[word])
        word, at = word + 1, at + count_ones(kept.mask[word])
    return to


@outlined
def gathered(values: Address, width: Static[int], kept: Kept) -> Address:
    """Values of `width` bytes, from whole words of 64, with zeros after them to fill a word."""
    size = kept.size * width
    to = allocate(size + 64 * width)
    has_vectors = width in (_COMPRESSORS if has("avx512vbmi2") else _ORDERS if has("avx2") else ())
    if has_vectors and kept.size * _LINE > kept.rows * width:
        _by_vectors(to, values, width, kept)
    else:
        parts, places, at = (width + 7) // 8, places_of(kept), 0
        source, target = values.view(_ELEMENTS[width // parts]), to.view(_ELEMENTS[width // parts])
        while at < kept.size:
            for part in unrolled(parts, 1):
                target[at * parts + part] = source[places[at] * parts + part]
            at += 1
    fill(to + size, 0, 64 * width)
    return to


def _by_vectors(to: Address, values: Address, width: int, kept: Kept) -> None:
    size = _LINE if has("avx512vbmi2") else _LINE // 2
    lanes, word = size // width, 0
    while word * 64 < kept.rows:
        mask = kept.mask[word]
        for first in unrolled(64, lanes):
            picked = keep_bits(mask >> first, lanes)
            if first * width % _LINE == 0:
                prefetch(values + AHEAD)
            if size == _LINE:
                _COMPRESSORS[width](to, values, picked)
            else:
                _permute(to, values, table(_ORDERS[width]).view(c_uint8) + 8 * picked)
            to, values = to + width * count_ones(picked), values + size
        word += 1
