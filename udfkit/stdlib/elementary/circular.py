"""Sines, cosines and their inverses."""

import math
from fractions import Fraction

from udfkit.lower import compile_time
from udfkit.stdlib.elementary import exact
from udfkit.stdlib.elementary.vectors import (
    ROUNDER,
    Estimate,
    Flags,
    Floats,
    Table,
    every,
    exact_fma,
    exact_product,
    exact_sum,
    fma,
    look_up,
    polynomial,
    splat,
    sqrt,
    times_sign,
    where,
    xor_bits,
)

__udfkit_unchecked__ = True

_RIGHT_ANGLE, _RIGHT_ANGLE_LOW = exact.split(exact.PI / 2)
_SIXTH, _SIXTH_LOW = exact.split(Fraction(1, 6))

_STEPS = 32
"""Of the table of sines, in a right angle."""
_SLOPES = 64
"""Of the table of arctangents, up to 1."""


@compile_time
def _sine_constants() -> tuple[Table, tuple[float, ...], tuple[float, ...]]:
    """Sines and cosines round the circle; (sin r - r) / r**3 and (cos r - 1) / r**2 in r**2."""
    rising = [exact.sin(exact.PI / 2 * step / _STEPS) for step in range(_STEPS + 1)]
    positive = rising + rising[-2:0:-1]
    sines = [exact.split(sign * sine) for sign in (1, -1) for sine in positive]
    rows = [sine + cosine for sine, cosine in zip(sines, sines[_STEPS:] + sines)]
    reach = (_RIGHT_ANGLE / _STEPS / 2) ** 2
    return (
        Table.of(rows),
        exact.fit(lambda n: Fraction(-((-1) ** n), math.factorial(2 * n + 3)), 0, reach, 3),
        exact.fit(lambda n: Fraction(-((-1) ** n), math.factorial(2 * n + 2)), 0, reach, 3),
    )


def _sine(x: Floats, steps_ahead: int) -> Estimate:
    """sin(a + r) = sin a cos r + cos a sin r, where a is the nearest angle of the table."""
    table, odd_terms, even_terms = _sine_constants()
    step, step_low = _RIGHT_ANGLE / _STEPS, _RIGHT_ANGLE_LOW / _STEPS
    index = fma(x, 1 / step, ROUNDER + steps_ahead)
    steps = index - (ROUNDER + steps_ahead)
    r, r_low = exact_fma(steps, -step_low, fma(steps, -step, x))
    sine, sine_low, cosine, cosine_low = look_up(table, index)
    high, low = exact_fma(cosine, r, sine)
    low = fma(cosine, r_low, fma(cosine_low, r, low + sine_low))
    square = r * r
    curve = fma(sine, polynomial(square, even_terms), cosine * r * polynomial(square, odd_terms))
    # Two floats of pi are too few if x is huge, or very near a root.
    return high, fma(square, curve, low), abs(high) > abs(x) * 2.0**-26


def sin(x: Floats) -> Estimate:
    return _sine(x, 0)


def cos(x: Floats) -> Estimate:
    return _sine(x, _STEPS)


@compile_time
def _arcsine_terms() -> tuple[float, ...]:
    """(asin t - t - t**3 / 6) / t**5 in t**2, up to t = 1/2."""

    def series(n: int) -> Fraction:
        return Fraction(math.comb(2 * n + 4, n + 2), 4 ** (n + 2) * (2 * n + 5))

    return exact.fit(series, 0, 0.25, 14)


def _small_arcsine(t: Floats, square: Floats, correction: Floats) -> tuple[Floats, Floats]:
    """The true cube is `t * square + correction`."""
    cube, cube_low = exact_product(t, square)
    factor, factor_low = exact_fma(square, polynomial(square, _arcsine_terms()), _SIXTH)
    high, low = exact_fma(cube, factor, t)
    return high, fma(cube, factor_low + _SIXTH_LOW, fma(cube_low + correction, factor, low))


def _folded_arcsine(size: Floats, is_steep: Flags) -> tuple[Floats, Floats]:
    """Of `size` or, where that is steep, of sqrt((1 - size) / 2)."""
    rest = fma(size, -0.5, 0.5)
    t, square = where(is_steep, sqrt(rest), size), where(is_steep, rest, size * size)
    excess = fma(t, t, -square)  # One of the two is exact, and the other rounded.
    t_low = where(is_steep, excess / (-2.0 * t), 0.0)
    high, low = _small_arcsine(t, square, where(is_steep, t_low * square, t * excess))
    return high, low + t_low


def _turned(right_angles: Floats, scale: Floats, high: Floats, low: Floats) -> tuple[Floats, ...]:
    """So many right angles, and a multiple of a small angle."""
    total, lost = exact_fma(scale, high, right_angles * _RIGHT_ANGLE)
    return total, fma(scale, low, fma(right_angles, _RIGHT_ANGLE_LOW, lost))


def asin(x: Floats) -> Estimate:
    if every(abs(x) < 0.5):
        square, square_low = exact_product(x, x)
        high, low = _small_arcsine(x, square, x * square_low)
        return high, low, abs(x) > 0.0
    is_steep = abs(x) > 0.5
    high, low = _folded_arcsine(abs(x), is_steep)
    high, low = _turned(where(is_steep, 1.0, 0.0), where(is_steep, -2.0, 1.0), high, low)
    return times_sign(high, x), times_sign(low, x), abs(x) > 0.0


def acos(x: Floats) -> Estimate:
    is_steep = abs(x) > 0.5
    high, low = _folded_arcsine(abs(x), is_steep)
    right_angles = where(is_steep, where(x < 0.0, 2.0, 0.0), 1.0)
    high, low = _turned(right_angles, times_sign(where(is_steep, 2.0, -1.0), x), high, low)
    return high, low, abs(x) < 1.0


@compile_time
def _arctangent_constants() -> tuple[Table, tuple[float, ...]]:
    """The angle of each slope in four octants; and (atan u - u) / u**3 in u**2."""
    angles = [exact.atan(Fraction(min(at, _SLOPES), _SLOPES)) for at in range(2 * _SLOPES)]
    octants = (0, 1), (1, -1), (2, -1), (1, 1)
    rows = [exact.split(n * exact.PI / 2 + sign * each) for n, sign in octants for each in angles]
    terms = exact.fit(lambda n: Fraction(-((-1) ** n), 2 * n + 3), 0, (0.5 / _SLOPES) ** 2, 3)
    return Table.of(rows), terms


def atan2(y: Floats, x: Floats) -> Estimate:
    """atan(a / b) = atan s + atan((a - s b) / (b + s a)), where s is the table's nearest slope."""
    table, terms = _arctangent_constants()
    is_steep, is_left = abs(y) > abs(x), x < 0.0
    rise, run = where(is_steep, abs(x), abs(y)), where(is_steep, abs(y), abs(x))
    index = fma(rise / run, _SLOPES, ROUNDER)
    slope = (index - ROUNDER) * (1 / _SLOPES)
    above = fma(-slope, run, rise)  # Exact, since the slope has few bits.
    below, below_low = exact_fma(slope, rise, run)
    inverse = 1.0 / below
    u = above * inverse
    u_low = fma(-u, below_low, fma(-u, below, above)) * inverse
    u_low = fma(u * u * u, polynomial(u * u, terms), u_low)
    index += where(is_steep, 2 * _SLOPES, 0.0) + where(is_left, 4 * _SLOPES, 0.0)
    angle, angle_low = look_up(table, index)
    sign = xor_bits(where(is_steep, -0.0, 0.0), where(is_left, -0.0, 0.0))
    high, low = exact_sum(angle, xor_bits(u, sign))
    low += angle_low + xor_bits(u_low, sign)
    return times_sign(high, y), times_sign(low, y), (rise > 1e-100) & (run < 1e100)


def atan(y: Floats) -> Estimate:
    return atan2(y, splat(1.0))
