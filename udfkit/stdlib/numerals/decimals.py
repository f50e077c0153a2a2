"""The decimal digits of a binary float: all of them, rounded, or the fewest that identify it."""

import functools
from ctypes import c_int64
from typing import NamedTuple

from udfkit.lower import Address, Static, compile_time, outlined, stack, table
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import unsigned, wrap
from udfkit.lowlevel.intrinsics import (
    float_bits,
    least,
    most,
    multiply_high,
    quotient,
    remainder,
    trailing_zeros,
    truncate,
)
from udfkit.stdlib.floats import MAX_EXACT_POWER, scale_and_round
from udfkit.stdlib.numerals.digits import (
    ZERO,
    digit_count,
    ten_to,
    write_magnitude,
    write_seventeen,
)

__udfkit_unchecked__ = True

LEAST_POWER, GREATEST_POWER = -343, 324
_LIMB, _MAX_LIMBS = 10**9, 88


class Binary(NamedTuple):
    """A floating-point format."""

    precision: int
    least_exponent: int


DOUBLE, SINGLE = Binary(53, -1074), Binary(24, -149)


class Digits(NamedTuple):
    """The number 0.ddd * 10**point, whose first and last digits are not zeros."""

    data: Address
    size: int
    point: int


@compile_time
@functools.cache
def _powers() -> bytes:
    def leading(exponent: int) -> int:
        top, bottom = 10 ** max(exponent, 0), 10 ** max(-exponent, 0)
        shift = 127 - binary_exponent(exponent)
        return -((-top << max(shift, 0)) // (bottom << max(-shift, 0)))

    exponents = range(LEAST_POWER, GREATEST_POWER + 1)
    return b"".join(leading(exponent).to_bytes(16, "little") for exponent in exponents)


def binary_exponent(exponent: int) -> int:
    """The floor of log2(10**exponent)."""
    return exponent * 1741647 >> 19


def times_power(value: int, exponent: int) -> tuple[int, int]:
    """An unsigned word times the first 128 bits of 10**exponent (rounded up): the top two words."""
    power = table(_powers(), c_int64) + 2 * (exponent - LEAST_POWER)
    product = unsigned(value) * unsigned(power[1]) + unsigned(multiply_high(value, power[0]))
    return wrap(product >> 64, 64), wrap(product, 64)


def split(size: float, binary: Binary = DOUBLE) -> tuple[int, int]:
    """A finite number of a format, without its sign, as `mantissa * 2**exponent`."""
    bits = float_bits(size)
    biased = bits >> 52 & 0x7FF
    mantissa, exponent = bits & 2**52 - 1 | (biased != 0) << 52, most(biased, 1) - 1075
    unused = least(most(53 - binary.precision, binary.least_exponent - exponent), 63)
    return mantissa >> unused, exponent + unused


def trimmed(data: Address, size: int, point: int) -> Digits:
    """Digits that may start and end with zeros. Zero itself has none."""
    while size > 0 and data[size - 1] == ZERO:
        size -= 1
    while size > 0 and data[0] == ZERO:
        data, size, point = data + 1, size - 1, point - 1
    return Digits(data, size, point if size else 1)


def _scaled(units: int, exponent: int) -> Digits:
    """`units * 10**exponent`, for units of up to 17 digits."""
    data, size = allocate(24), digit_count(units)
    kept = write_seventeen(data, units * ten_to(17 - size))
    return Digits(data, kept, size + exponent if units else 1)


@outlined
def expand(mantissa: int, exponent: int) -> Digits:
    """Every digit of `mantissa * 2**exponent`. Halving multiplies by five and moves the point."""
    twos = least(trailing_zeros(mantissa), 63)
    carry, exponent = mantissa >> twos, exponent + twos
    limbs, count, steps = stack(8 * _MAX_LIMBS).view(c_int64), 0, most(exponent, -exponent)
    while True:
        while carry:
            limbs[count], carry, count = remainder(carry, _LIMB), quotient(carry, _LIMB), count + 1
        if steps == 0 or count == 0:
            break
        taken = least(steps, 32 if exponent > 0 else 14)
        factor, steps = 1 << taken if exponent > 0 else 5**taken, steps - taken
        for at in range(count):
            carry += limbs[at] * factor
            limbs[at], carry = remainder(carry, _LIMB), quotient(carry, _LIMB)
    data = allocate(9 * count)
    for at in range(count):
        write_magnitude(data + 9 * at, limbs[count - 1 - at], 9)
    return trimmed(data, 9 * count, 9 * count + least(exponent, 0))


def _keep(digits: Digits, count: int) -> Digits:
    """Round to `count` digits, in place. A tie goes to the even one."""
    data, size, point = digits
    if count >= size:
        return digits
    is_odd = count > 0 and data[count - 1] & 1 == 1
    if count < 0 or data[count] + (size > count + 1 or is_odd) <= ord("5"):
        return trimmed(data, most(count, 0), point)
    while count > 0 and data[count - 1] == ord("9"):
        count -= 1
    if count == 0:
        data[0] = ord("1")
        return Digits(data, 1, point + 1)
    data[count - 1] += 1
    return Digits(data, count, point)


@outlined
def to_places(size: float, places: int) -> Digits:
    """Rounded to a multiple of `10**-places`."""
    if -MAX_EXACT_POWER <= places <= MAX_EXACT_POWER:
        units = scale_and_round(size, places)
        if units < 2.0**53:
            return _scaled(truncate(units), -places)
    digits = expand(*split(size))
    return _keep(digits, digits.point + places)


@outlined
def to_significant(size: float, count: int) -> Digits:
    """Rounded to `count` digits."""
    if count <= 14 and size > 1e-300:
        # The shortest digits can be 1000... for 999..., but so few then round to that too.
        return to_places(size, count - shortest(size, DOUBLE).point)
    return _keep(expand(*split(size)), count)


def _round_to_odd(value: int, exponent: int) -> int:
    high, low = times_power(value, exponent)
    return high | (low >> 1 != 0)


@outlined
def shortest(size: float, binary: Static[Binary]) -> Digits:
    return _scaled(*shortest_units(size, binary))


def shortest_units(size: float, binary: Binary) -> tuple[int, int]:
    """The fewest digits that read back as this number, and of those the nearest.

    They are an integer of up to 17 digits, which may end in zeros, and its power of ten.

    This is Giulietti's Schubfach. The numbers that round to this one are scaled so that they
    include an integer and at most one multiple of ten, and are compared in quarters.
    """
    if size == 0:
        return 0, 0
    mantissa, exponent = split(size, binary)
    is_lopsided = (mantissa == 1 << binary.precision - 1) & (exponent > binary.least_exponent)
    power = exponent * 1262611 - 524031 * is_lopsided >> 22
    shift, is_open = exponent + binary_exponent(-power) + 1, mantissa & 1
    low = _round_to_odd(4 * mantissa - 2 + is_lopsided << shift, -power) + is_open
    middle = _round_to_odd(4 * mantissa << shift, -power)
    high = _round_to_odd(4 * mantissa + 2 << shift, -power) - is_open
    units = middle >> 2
    tens = quotient(units, 10)
    has_lower, has_upper = low <= 40 * tens, 40 * tens + 40 <= high
    is_shorter, shorter = (units >= 10) & (has_lower != has_upper), 10 * (tens + has_upper)
    has_lower, has_upper = low <= 4 * units, 4 * units + 4 <= high
    is_nearer_upper = middle + (units & 1) > 4 * units + 2
    units += has_upper if has_lower != has_upper else is_nearer_upper
    return shorter if is_shorter else units, power
