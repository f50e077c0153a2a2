"""Where the tables and coefficients come from: Taylor series, in integers and fractions."""

import math
from collections.abc import Callable
from fractions import Fraction

__udfkit_unchecked__ = True

Series = Callable[[int], Fraction]
"""The coefficient of each power."""

_ZERO = Fraction(0)
_ONE = 2**160
"""In the fixed point in which sums are kept."""
_TERMS = 30


def total(series: Series, x: Fraction) -> Fraction:
    """The sum of a series whose terms shrink, to about 150 bits."""
    whole, power, n = 0, _ONE, 0
    while abs(term := int(power * series(n))) > 1:
        whole, power, n = whole + term, power * x.numerator // x.denominator, n + 1
    return Fraction(whole, _ONE)


def exp(x: Fraction) -> Fraction:
    return total(lambda n: Fraction(1, math.factorial(n)), x)


def log(x: Fraction) -> Fraction:
    ratio = (x - 1) / (x + 1)
    return 2 * ratio * total(lambda n: Fraction(1, 2 * n + 1), ratio**2)


def sin(x: Fraction) -> Fraction:
    return x * total(lambda n: Fraction(1, math.factorial(2 * n + 1)), -(x**2))


def atan(x: Fraction) -> Fraction:
    if x > Fraction(1, 2):
        return atan(Fraction(1, 2)) + atan((2 * x - 1) / (2 + x))
    return x * total(lambda n: Fraction(1, 2 * n + 1), -(x**2))


PI, LN2 = 4 * atan(Fraction(1)), log(Fraction(2))


def split(value: Fraction, unit: float = 0.0) -> tuple[float, float]:
    """The nearest float, or the nearest multiple of `unit`, and what remains."""
    high = round(value / Fraction(unit)) * unit if unit else float(value)
    return high, float(value - Fraction(high))


def fit(series: Series, low: float, high: float, count: int) -> tuple[float, ...]:
    """So many coefficients, the highest first, that are nearly the best for an interval.

    This is Chebyshev economisation: each higher power is cancelled by a multiple of the polynomial
    of that degree which strays least from zero.
    """
    scale = 2 / (Fraction(high) - Fraction(low))
    shift = -1 - scale * Fraction(low)
    chebyshev = [[Fraction(1)], [shift, scale]]
    while len(chebyshev) < _TERMS:
        before, last = chebyshev[-2:]
        terms = zip([_ZERO, *last], [*last, _ZERO], [*before, _ZERO, _ZERO])
        chebyshev.append([2 * (scale * lower + shift * same) - old for lower, same, old in terms])
    kept = [series(n) for n in range(_TERMS)]
    while len(kept) > count:
        cancelling = chebyshev[len(kept) - 1]
        multiple = kept.pop() / cancelling[-1]
        kept = [own - multiple * other for own, other in zip(kept, cancelling)]
    return tuple(map(float, reversed(kept)))
