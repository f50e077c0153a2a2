"""Operations on the bits of integers."""

from typing import Annotated

import pyarrow as pa

from udfkit import udf
from udfkit.native import HugeInt, Int8, Int16, Integer, ShapesCode, Unchecked, Variable, wide, wrap

Narrow = Annotated[int, Variable("signed integer", (pa.int8(), pa.int16(), pa.int32(), pa.int64()))]


def _width(a_type: pa.DataType) -> tuple[int, bool]:
    """The number of bits, and whether the first is a sign."""
    return a_type.bit_width, not pa.types.is_unsigned_integer(a_type)


@udf(name="&")
def bitwise_and(a: Integer, b: Integer) -> Integer:
    """The bits that are set in both.

    >>> sql("12 & 10")
    8
    """
    return a & b


@udf(name="|")
def bitwise_or(a: Integer, b: Integer) -> Integer:
    """The bits that are set in either.

    >>> sql("12 | 10")
    14
    """
    return a | b


@udf
def xor(a: Integer, b: Integer) -> Integer:
    """The bits that are set in just one.

    >>> xor(12, 10)
    6
    """
    return a ^ b


@udf(name="~", prepare=_width)
def bitwise_not(a: Integer, *, state: tuple[int, bool]) -> Integer:
    """Every bit flipped.

    >>> sql("~5")
    -6
    """
    bits, signed = state
    return ~a if signed else a ^ (2**bits - 1)


@udf(name="<<", prepare=_width)
def shift_left(a: Integer, b: ShapesCode[Integer], *, state: tuple[int, bool]) -> Integer:
    """`a` times two to the `b`. It fails if either is negative, or if a set bit is lost.

    >>> sql("3 << 4")
    48
    """
    bits, signed = state
    room = bits - 1 if signed else bits
    if a < 0 or b < 0:
        raise ValueError("a negative number cannot be shifted left, or be a distance")
    if a == 0:
        return 0
    if b >= room or (b > 0 and a >> (room - b) != 0):
        raise OverflowError("the shift loses a bit")
    return (wide(a) if room > 63 else a) << b


@udf(name=">>", prepare=_width)
def shift_right(
    a: Integer, b: ShapesCode[Integer], *, state: tuple[int, bool]
) -> Unchecked[Integer]:
    """`a` over two to the `b`, rounded down; 0 if `b` is negative or not below the type's width.

    >>> sql("-9 >> 1")
    -5
    """
    return a >> b if 0 <= b < state[0] else 0


def _ones(value: int, bits: int) -> int:
    """How many of the low `bits` bits are set, up to 64."""
    if bits < 64:
        return (value & (2**bits - 1)).bit_count()
    return (value & (2**63 - 1)).bit_count() + (value >> 63 & 1)


@udf(prepare=_width)
def bit_count(a: Narrow, *, state: tuple[int, bool]) -> Int8:
    """The number of bits that are set, in two's complement.

    >>> bit_count(255), bit_count(-1)
    (8, 32)
    """
    return _ones(a, state[0])


@bit_count.overload
def _bit_count_of_hugeint(a: HugeInt) -> Int16:
    return _ones(wrap(a, 64), 64) + _ones(wrap(a >> 64, 64), 64)
