"""Exponentials, logarithms and powers."""

import math
from fractions import Fraction

from udfkit.lower import compile_time
from udfkit.stdlib.elementary import exact
from udfkit.stdlib.elementary.vectors import (
    ROUNDER,
    Estimate,
    Floats,
    Table,
    add_bits,
    and_bits,
    bits,
    exact_fma,
    exact_product,
    exact_sum,
    fma,
    look_up,
    or_bits,
    polynomial,
    shift_down,
    shift_up,
    subtract_bits,
    times_sign,
)

__udfkit_unchecked__ = True

_STEP_BITS = 7
_STEPS = 2**_STEP_BITS
"""Of either table, in a factor of two."""
_EXPONENT = 0xFFF << 52
_LN2, _LN2_LOW = exact.split(exact.LN2)
_LOG2E, _LOG2E_LOW = exact.split(1 / exact.LN2)

_COARSE = 2.0**-42
"""Multiples of this add exactly, in any logarithm."""
_COARSE_LN2, _COARSE_LN2_LOW = exact.split(exact.LN2, _COARSE)
_STEPS_BELOW_ONE = 75
"""So that the table of logarithms goes from about sqrt(1/2) to sqrt(2)."""


@compile_time
def _exp_constants() -> tuple[Table, tuple[float, ...]]:
    """Powers of two, each with its relative error; and (exp r - 1 - r) / r**2."""
    powers = (exact.split(exact.exp(exact.LN2 * step / _STEPS)) for step in range(_STEPS))
    reach = _LN2 / _STEPS / 2
    terms = exact.fit(lambda n: Fraction(1, math.factorial(n + 2)), -reach, reach, 4)
    return Table.of([(high, low / high) for high, low in powers]), terms


def _exp(x: Floats, x_low: Floats) -> tuple[Floats, Floats]:
    """exp(x) = 2 ** (steps / _STEPS) * exp(r)."""
    table, terms = _exp_constants()
    index = fma(x, _STEPS / _LN2, ROUNDER)
    steps = index - ROUNDER
    r = fma(steps, -_LN2 / _STEPS, x)  # Exact.
    r_low = fma(steps, -_LN2_LOW / _STEPS, x_low)
    power, error = look_up(table, index)
    power = add_bits(power, shift_up(shift_down(index, bits(_STEP_BITS)), bits(52)))
    near = r + r_low
    return power, power * (r + fma(near * near, polynomial(near, terms), r_low + error))


def exp(x: Floats) -> Estimate:
    high, low = _exp(x, -0.0)
    return high, low, abs(x) < 650.0  # Past that, what rounding loses could underflow.


@compile_time
def _log_constants() -> tuple[Table, tuple[float, ...]]:
    """For each step, a short inverse and minus its logarithm; (log1p r - r + r**2 / 2) / r**3."""
    rows = []
    for step in range(-_STEPS_BELOW_ONE, _STEPS - _STEPS_BELOW_ONE):
        spacing, unit = (2 * _STEPS, _STEPS) if step < 0 else (_STEPS, 2 * _STEPS)
        inverse = Fraction(round(unit / (1 + Fraction(step, spacing))), unit)
        rows.append((*exact.split(-exact.log(inverse), _COARSE), float(inverse), 0.0))
    return Table.of(rows), exact.fit(lambda n: Fraction((-1) ** n, n + 3), -0.007, 0.007, 7)


def log(x: Floats) -> Estimate:
    """log(x) = twos * log(2) - log(inverse) + log1p(r), to 66 bits, as `pow` needs."""
    table, terms = _log_constants()
    # Counted from half a step before the table's first, the bits of x are its twos and its step.
    first = (1023 << 52) - (2 * _STEPS_BELOW_ONE + 1 << 51 - _STEP_BITS)
    place = subtract_bits(x, bits(first))
    mantissa = subtract_bits(x, and_bits(place, bits(_EXPONENT)))
    biased = shift_down(add_bits(place, 1.0), bits(52))
    twos = or_bits(biased, 2.0**52) - (2.0**52 + 1023)
    coarse, fine, inverse, _ = look_up(table, shift_down(place, bits(52 - _STEP_BITS)))
    r = fma(mantissa, inverse, -1.0)  # Exact, since the inverse has few bits.
    linear, lost = exact_sum(fma(twos, _COARSE_LN2, coarse), r)
    high, low = exact_fma(-0.5 * r, r, linear)
    low += lost + fma(twos, _COARSE_LN2_LOW, fine)
    return high, fma(r * r * r, polynomial(r, terms), low), (x > 1e-307) & (x < 1e308)


def log2(x: Floats) -> Estimate:
    natural, natural_low, holds = log(x)
    high, low = exact_product(natural, _LOG2E)
    return high, fma(natural_low, _LOG2E, fma(natural, _LOG2E_LOW, low)), holds


def pow(x: Floats, y: Floats) -> Estimate:
    """Only for results of moderate size: the C library's error, like ours, grows with log(x**y)."""
    high, low, holds = log(abs(x))
    logarithm, logarithm_low = exact_sum(high, low)
    product, product_low = exact_product(y, logarithm)
    high, low = _exp(product, fma(y, logarithm_low, product_low))
    whole = y + ROUNDER
    is_real = (x > 0.0) | (whole - ROUNDER == y)
    sign = and_bits(x, shift_up(whole, bits(63)))
    holds = holds & is_real & (abs(product) < 64.0) & (abs(y) < 2.0**50)
    return times_sign(high, sign), times_sign(low, sign), holds
