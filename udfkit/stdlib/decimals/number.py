"""A decimal's registers, and powers of ten."""

import functools
from decimal import Decimal

from udfkit.lower import (
    INT,
    WIDE,
    Fields,
    Wide,
    compile_time,
    decline,
    instruction,
    represents,
    table,
)
from udfkit.lowlevel.integers import abs_wrapping, bit_length, unsigned, wide, width, wrap
from udfkit.lowlevel.intrinsics import below

__udfkit_unchecked__ = True

MAX_DIGITS, WORD_DIGITS = 38, 18
MAX_EXPONENT = 2**16
"""So far inside a context's limits that nothing overflows, underflows or is clamped."""


def _constant(value: Decimal) -> tuple[int, int, bool] | None:
    sign, digits, exponent = value.as_tuple()
    if isinstance(exponent, str) or len(digits) > MAX_DIGITS or abs(exponent) > MAX_EXPONENT:
        return None
    return int("".join(map(str, digits))), exponent, bool(sign)


@represents(Decimal, constant=_constant)
class Number(Fields):
    coefficient: Wide
    """Never negative, and of at most MAX_DIGITS."""
    exponent: int
    negative: bool


@compile_time
@functools.cache
def _powers() -> bytes:
    return b"".join((10**power).to_bytes(16, "little") for power in range(MAX_DIGITS + 1))


def power_of_ten(count: int) -> Wide:
    """From 0 to MAX_DIGITS."""
    return table(_powers(), WIDE)[count]


def count_digits(coefficient: Wide) -> int:
    """Zero has none."""
    estimate = bit_length(coefficient) * 1233 >> 12  # 1233 / 4096 is log10(2).
    return estimate + (coefficient >= power_of_ten(estimate))


def is_small(coefficient: Wide) -> bool:
    """Whether it is a signed word too."""
    return coefficient >> 63 == 0


def product(a: int, b: int) -> Wide:
    """Of two unsigned words, in one instruction."""
    return unsigned(a) * unsigned(b)


_shifted_product = instruction(
    """
    zext i128 $0 to i256
    zext i128 $1 to i256
    mul i256 $a, $b
    zext i64 $2 to i256
    lshr i256 $c, $d
    trunc i256 $e to i128
    """,
    [WIDE, WIDE, INT],
    WIDE,
)


@compile_time
@functools.cache
def _reciprocals() -> bytes:
    """Those of the powers of ten from 10 up, each scaled to fill 128 bits."""
    powers = (10**count for count in range(1, MAX_DIGITS + 1))
    return b"".join((2 ** (127 + x.bit_length()) // x).to_bytes(16, "little") for x in powers)


def split_product(a: Wide, b: Wide, drop: int) -> tuple[Wide, Wide]:
    """`divmod(a * b, 10**drop)`, for 1 to MAX_DIGITS dropped and at most MAX_DIGITS kept.

    This is Barrett's reduction, which needs no division. Its estimate is short by two at most.
    """
    power = power_of_ten(drop)
    top = _shifted_product(a, b, bit_length(power) - 1)
    whole = _shifted_product(top, table(_reciprocals(), WIDE)[drop - 1], 128)
    rest = a * b - whole * power
    for _ in (1, 2):
        is_short = (rest < 0) | (rest >= power)  # It is unsigned.
        whole, rest = whole + is_short, rest - power if is_short else rest
    return whole, rest


def is_moderate(exponent: int) -> bool:
    return below(exponent + MAX_EXPONENT, 2 * MAX_EXPONENT + 1)


def from_units(units: int, exponent: int) -> Decimal:
    if width(units) <= 64:
        return Number(unsigned(wrap(-units if units < 0 else units, 64)), exponent, units < 0)
    if not -(10**MAX_DIGITS) < units < 10**MAX_DIGITS:
        decline()
    return Number(wide(abs_wrapping(units)), exponent, units < 0)


def as_decimal(value: Decimal | int) -> Decimal:
    return value if isinstance(value, Decimal) else from_units(+value, 0)
