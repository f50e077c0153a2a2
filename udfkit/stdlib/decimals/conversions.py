"""Between decimals and integers, floats and unscaled units."""

import functools
import struct
from ctypes import c_double
from decimal import Decimal, DecimalTuple, FloatOperation

from udfkit.lower import (
    Wide,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
    table,
)
from udfkit.lowlevel.integers import abs_wrapping, wide, wrap
from udfkit.lowlevel.intrinsics import below, float_bits, least, trailing_zeros, unlikely
from udfkit.native import conversions
from udfkit.stdlib.decimals.context import traps
from udfkit.stdlib.decimals.number import (
    MAX_DIGITS,
    WORD_DIGITS,
    Number,
    as_decimal,
    count_digits,
    from_units,
    is_small,
    power_of_ten,
    product,
)
from udfkit.stdlib.decimals.rounding import split
from udfkit.stdlib.floats import divide, is_exact, libm
from udfkit.stdlib.numerals.digits import ten_to

__udfkit_unchecked__ = True

_EXACT_POWERS = 22
"""Powers of ten up to this one are floats."""


@implements(Decimal)
def construct(value: Decimal | int = 0) -> Decimal:
    return as_decimal(value)


@implements(Decimal)
def construct_from_float(value: float) -> Decimal:
    if traps(FloatOperation):
        decline()
    return from_float(value)


@implements(Decimal.from_float)
@outlined
def from_float(value: float) -> Decimal:
    """Exact, so most fractions have too many digits."""
    bits = float_bits(value)
    if value == 0:
        return Number(0, 0, bits < 0)
    mantissa = bits & 2**52 - 1 | 2**52
    zeros = trailing_zeros(mantissa)
    coefficient, twos = wide(mantissa >> zeros), (bits >> 52 & 0x7FF) - 1075 + zeros
    for _ in range(abs(twos)):
        if coefficient >= 10**MAX_DIGITS // 5:
            decline()
        coefficient *= 2 if twos > 0 else 5
    return Number(coefficient, least(twos, 0), bits < 0)


@compile_time
@functools.cache
def _float_powers() -> bytes:
    return b"".join(struct.pack("d", 10**count) for count in range(_EXACT_POWERS + 1))


@outlined
def _nearest_float(coefficient: Wide, exponent: int) -> float:
    return float(f"{coefficient}e{exponent}")


@implements(float)
def to_float(value: Decimal) -> float:
    coefficient, exponent, negative = inside(value)
    if unlikely((coefficient > 2**53) | (not below(-exponent, _EXACT_POWERS + 1))):
        size = _nearest_float(coefficient, exponent)
    else:
        size = divide(float(wrap(coefficient, 64)), table(_float_powers(), c_double)[-exponent])
    return -size if negative else size


@implements(conversions.decimal_to_float)
def decimal_to_float(units: int, scale: int) -> float:
    """With a constant scale there is no call, so that a loop of casts vectorises."""
    if not is_constant(scale) or not 0 <= scale <= MAX_DIGITS:
        return to_float(from_units(units, -scale))
    if scale == 0 or (scale <= _EXACT_POWERS and is_exact(units)):
        return divide(float(units), float(10**scale))
    size = _quotient(abs_wrapping(units), float(10**scale), _rounding_error(10**scale))
    return -size if units < 0 else size


@compile_time
def _rounding_error(number: int) -> float:
    return float(number - int(float(number)))


def _quotient(units: int, divisor: float, divisor_rest: float) -> float:
    """By pairs of floats, to about 100 bits. One that is all but midway between two is declined."""
    top, middle, bottom = (float(wrap(units >> at, 43, False)) * 2.0**at for at in (86, 43, 0))
    upper = top + middle
    lower = top - upper + middle + bottom
    dividend = upper + lower
    first = divide(dividend, divisor)
    left = libm("fma", -first, divisor, dividend) + (upper - dividend + lower)
    second = divide(left - first * divisor_rest, divisor)
    doubt = first * 2.0**-90
    if first + (second - doubt) != first + (second + doubt):
        decline()
    return first + second


@implements(conversions.decimal_from_units)
def decimal_from_units(units: int, scale: int) -> Decimal:
    return from_units(units, -scale)


@outlined
def _units(coefficient: Wide, shift: int) -> Wide:
    if coefficient == 0:
        return coefficient
    if count_digits(coefficient) + shift > MAX_DIGITS:
        raise OverflowError
    if shift >= 0:
        return coefficient * power_of_ten(shift)
    units, rest = split(coefficient, power_of_ten(least(-shift, MAX_DIGITS)))
    if rest != 0:
        raise ValueError
    return units


@implements(conversions.decimal_to_units)
def decimal_to_units(value: Decimal, scale: int) -> int:
    coefficient, exponent, negative = inside(value)
    shift = exponent + scale
    if unlikely(not (is_small(coefficient) & below(shift, WORD_DIGITS + 1))):
        size = _units(coefficient, shift)
    else:
        size = product(coefficient, ten_to(shift))
    return -size if negative else size


@implements(Decimal.as_tuple)
def as_tuple(self: Decimal) -> DecimalTuple:
    coefficient, exponent, negative = inside(self)
    digits = [byte - ord("0") for byte in str(coefficient).encode()]
    return DecimalTuple(int(negative), tuple(digits), exponent)
