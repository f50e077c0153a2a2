"""Single instructions on words, vectors and memory."""

from ctypes import c_int
from typing import Any

from udfkit import system
from udfkit.lower import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    LANES,
    PADDING,
    Address,
    Effect,
    Int,
    Static,
    brief,
    compile_time,
    external,
    instruction,
)

__udfkit_unchecked__ = True

_COUNT, _MASK = Int(8), Int(33)
_LETTERS = 26

trailing_zeros = instruction("call i64 @llvm.cttz.i64(i64 $0, i1 false)", [INT], _COUNT)
leading_zeros = instruction("call i64 @llvm.ctlz.i64(i64 $0, i1 false)", [INT], _COUNT)
count_ones = instruction("call i64 @llvm.ctpop.i64(i64 $0)", [INT], _COUNT)
swap_bytes = instruction("call i64 @llvm.bswap.i64(i64 $0)", [INT], INT)
least = instruction("call i64 @llvm.smin.i64(i64 $0, i64 $1)", [INT, INT], INT)
most = instruction("call i64 @llvm.smax.i64(i64 $0, i64 $1)", [INT, INT], INT)
float_bits = instruction("bitcast double $0 to i64", [FLOAT], INT)
float_from_bits = instruction("bitcast i64 $0 to double", [INT], FLOAT)
truncate = instruction("fptosi double $0 to i64\n freeze i64 $a", [FLOAT], INT)
"""A float's integer part, and anything at all if that does not fit."""
address_at = instruction("inttoptr i64 $0 to ptr", [INT], ADDRESS)
unlikely = instruction("call i1 @llvm.expect.i1(i1 $0, i1 false)", [BOOL], BOOL)

_zero_from = instruction("call i64 @llvm.x86.bmi.bzhi.64(i64 $0, i64 $1)", [INT, INT], INT)

# These read a word as unsigned.
below = instruction("icmp ult i64 $0, $1", [INT, INT], BOOL)
shift_down = instruction("and i64 $1, 63\n lshr i64 $0, $a", [INT, INT], INT)
quotient = instruction("udiv i64 $0, $1", [INT, INT], INT, Effect.GUARDED)
remainder = instruction("urem i64 $0, $1", [INT, INT], INT, Effect.GUARDED)
multiply_high = instruction(
    """
    zext i64 $0 to i128
    zext i64 $1 to i128
    mul i128 $a, $b
    lshr i128 $c, 64
    trunc i128 $d to i64
    """,
    [INT, INT],
    INT,
)

load_lanes = instruction("load <32 x i8>, ptr $0, align 1", [ADDRESS], LANES, Effect.COSTLY)
store_lanes = instruction(
    "store <32 x i8> $1, ptr $0, align 1", [ADDRESS, LANES], None, Effect.COSTLY
)
splat = instruction(
    """
    trunc i64 $0 to i8
    insertelement <32 x i8> poison, i8 $a, i32 0
    shufflevector <32 x i8> $b, <32 x i8> poison, <32 x i32> zeroinitializer
    """,
    [INT],
    LANES,
)
_TO_MASK = "\n bitcast <32 x i1> $a to i32\n zext i32 $b to i64"
equal_lanes = instruction("icmp eq <32 x i8> $0, $1" + _TO_MASK, [LANES, LANES], _MASK)
"""A bit for each of 32 bytes."""
high_lanes = instruction("icmp slt <32 x i8> $0, zeroinitializer" + _TO_MASK, [LANES], _MASK)
"""A bit for each byte that is not ASCII."""
lead_lanes = instruction("icmp sgt <32 x i8> $0, splat (i8 -65)" + _TO_MASK, [LANES], _MASK)
"""A bit for each byte that begins a character of UTF-8."""
_IN_RANGE = "sub <32 x i8> $0, $1\n icmp ult <32 x i8> $a, $2\n"
range_lanes = instruction(
    _IN_RANGE + "bitcast <32 x i1> $b to i32\n zext i32 $c to i64", [LANES] * 3, _MASK
)
"""A bit for each byte that is in a range, given by its first byte and its length."""
flip_lanes = instruction(
    _IN_RANGE + "xor <32 x i8> $0, splat (i8 32)\nselect <32 x i1> $b, <32 x i8> $c, <32 x i8> $0",
    [LANES] * 3,
    LANES,
)
"""The bytes, with the ASCII case of those in a range changed."""
swap_lanes = instruction(
    "icmp eq <32 x i8> $0, $1\n select <32 x i1> $a, <32 x i8> $2, <32 x i8> $0", [LANES] * 3, LANES
)
"""The bytes, with each that equals the second's replaced by the third's."""
reverse_lanes = instruction(
    "call <32 x i8> @llvm.vector.reverse.v32i8(<32 x i8> $0)", [LANES], LANES
)
or_lanes = instruction("or <32 x i8> $0, $1", [LANES, LANES], LANES)
xor_lanes = instruction("xor <32 x i8> $0, $1", [LANES, LANES], LANES)

AHEAD = 8192 if system.processor().lanes == 8 else 2048
"""Bytes to prefetch by. The processor's own prefetcher stops at each page's end.

The newer ones have a second-level cache large enough to take a column's whole next block.
"""
prefetch = instruction(
    "call void @llvm.prefetch.p0(ptr $0, i32 0, i32 2, i32 1)", [ADDRESS], None, Effect.COSTLY
)
"""Ask for a line that is wanted soon. Any address will do: nothing is read."""
_stream_lanes = instruction(
    "store <32 x i8> $1, ptr $0, align 32, !nontemporal !{i32 1}",
    [ADDRESS, LANES],
    None,
    Effect.COSTLY,
)
fence = instruction("fence seq_cst", [], None, Effect.COSTLY)
"""Streamed bytes reach other threads only after this."""

malloc = external("malloc", [INT], ADDRESS)
free = external("free", [ADDRESS], None)
compare_memory = external("memcmp", [ADDRESS, ADDRESS, INT], c_int)
move = instruction(
    "call void @llvm.memmove.p0.p0.i64(ptr $0, ptr $1, i64 $2, i1 false)",
    [ADDRESS, ADDRESS, INT],
    None,
    Effect.COSTLY,
)
"""Copy exactly so many bytes, to the first address from the second. They may overlap."""
fill = instruction(
    "trunc i64 $1 to i8\n call void @llvm.memset.p0.i64(ptr $0, i8 $a, i64 $2, i1 false)",
    [ADDRESS, INT, INT],
    None,
    Effect.COSTLY,
)


def low_bits(count: int) -> int:
    """A mask of `count` bits, from 0 to 63."""
    return (1 << count) - 1


@compile_time
def has(feature: str) -> bool:
    return system.processor().has(feature)


def keep_bits(word: int, count: int) -> int:
    """The low `count` bits of a word, from 0 to 64."""
    if has("bmi2"):
        return _zero_from(word, count)
    return word if count >= 64 else word & low_bits(count)


def unchanged(lanes: Any) -> Any:
    return lanes


def raised(lanes: Any) -> Any:
    """The bytes, with ASCII's letters in upper case."""
    return flip_lanes(lanes, splat(ord("a")), splat(_LETTERS))


def lowered(lanes: Any) -> Any:
    return flip_lanes(lanes, splat(ord("A")), splat(_LETTERS))


def copy(to: Address, source: Address, size: int, change: Any = unchanged) -> Address:
    """Copy whole vectors, which reads and writes up to PADDING bytes more. The end of the copy.

    `change` is applied to each.
    """
    store_lanes(to, change(load_lanes(source)))
    at = PADDING
    while unlikely(at < size):
        store_lanes(to + at, change(load_lanes(source + at)))
        at += PADDING
    return to + size


@brief
def stream(to: Address, source: Address, size: Static[int]) -> None:
    """Copy whole lines to an aligned address, without bringing them into the cache.

    They go in order: a processor can hold only a few lines that are half written.
    """
    at = 0
    while at < size:
        _stream_lanes(to + at, load_lanes(source + at))
        _stream_lanes(to + at + PADDING, load_lanes(source + at + PADDING))
        at += 2 * PADDING


@compile_time
def unrolled(stop: int, step: int) -> tuple[int, ...]:
    """A range as a tuple, since a loop over one is unrolled."""
    return tuple(range(0, stop, step))
