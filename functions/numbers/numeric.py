"""Numbers: signs, extremes, rounding, and whole-number arithmetic."""

import math
from typing import Annotated

import pyarrow as pa

from udfkit import native, udf
from udfkit.native import (
    HUGEINT,
    HugeInt,
    Int8,
    Int32,
    Integer,
    Number,
    Real,
    ShapesCode,
    Signed,
    T,
    Unchecked,
    Variable,
    checked_multiply,
    checked_subtract,
    divide,
    libm,
    to_float32,
    wide,
)
from udfkit_functions._ordering import Test, precedence
from udfkit_functions.operators import arithmetic_bits

Long = Annotated[int, Variable("long integer", (pa.int64(), HUGEINT))]


@udf(name="abs", prepare=arithmetic_bits)
def absolute(a: Integer, *, state: int) -> Integer:
    """The size of a number, without its sign.

    >>> abs(-17)
    17
    """
    return checked_subtract(0, a, state) if a < 0 else a


@absolute.overload
def _absolute_of_real(a: Real) -> Real:
    return abs(a)


@udf
def sign(x: Number) -> Unchecked[Int8]:
    """-1, 0 or 1, as `x` is negative, zero or NaN, or positive.

    >>> sign(-349)
    -1
    """
    return 1 if x > 0 else -1 if x < 0 else 0


@udf
def signbit(x: Real) -> bool:
    """Whether the sign bit is set, as it is for -0.0.

    >>> signbit(-0.0)
    True
    """
    return math.copysign(1.0, x) < 0


@udf
def isnan(x: Real) -> bool:
    """Whether `x` is NaN.

    >>> sql("isnan(0 / 0)")
    True
    """
    return x != x


@udf
def isinf(x: Real) -> bool:
    """Whether `x` is an infinity.

    >>> sql("isinf(-1 / 0)")
    True
    """
    return abs(x) == math.inf


@udf
def isfinite(x: Real) -> bool:
    """Whether `x` is neither an infinity nor NaN.

    >>> isfinite(5.5)
    True
    """
    return abs(x) < math.inf


@udf(prepare=lambda first_type: precedence(first_type))
def greatest(first: T | None, *rest: T | None, state: Test) -> T | None:
    """The greatest of the arguments that are not null.

    >>> greatest(3, None, 4, 2)
    4
    """
    best = first
    for value in rest:
        if value is not None and (best is None or state(best, value)):
            best = value
    return best


@udf(prepare=lambda first_type: precedence(first_type))
def least(first: T | None, *rest: T | None, state: Test) -> T | None:
    """The least of the arguments that are not null.

    >>> least("pear", "fig", None)
    'fig'
    """
    best = first
    for value in rest:
        if value is not None and (best is None or state(value, best)):
            best = value
    return best


@udf(aliases=["ceiling"])
def ceil(x: Real) -> Real:
    """The least whole number that is not below `x`.

    >>> ceil(17.4)
    18.0
    """
    return libm("ceil", x)


@udf
def floor(x: Real) -> Real:
    """The greatest whole number that is not above `x`.

    >>> floor(-17.4)
    -18.0
    """
    return libm("floor", x)


@udf
def even(x: float) -> float:
    """The next even number, away from zero.

    >>> even(2.1)
    4.0
    """
    whole = libm("ceil", x) if x >= 0 else libm("floor", x)
    if libm("floor", whole / 2) * 2 == whole:
        return whole
    return whole + 1 if x >= 0 else whole - 1


def _halves(x: float) -> tuple[float, float]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _excess(a: float, b: float) -> float:
    """By how much the exact product is above `a * b`, by Dekker's method."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low


def _round_real(how: str, x: float, places: int, otherwise: float) -> float:
    """`x` rounded to `places` by libm's function `how`; `otherwise`, if that passes all range."""
    power = libm("pow", 10.0, float(abs(places)))
    if places < 0:
        rounded = libm(how, divide(x, power)) * power
        return rounded if abs(rounded) < math.inf else otherwise
    scaled = x * power
    whole = libm(how, scaled)
    if how == "round" and abs(whole - scaled) == 0.5 and _excess(abs(x), power) < 0:
        whole = libm("trunc", scaled)  # Only rounding made a half of it, as of 2.675 * 100.
    rounded = divide(whole, power)
    return rounded if abs(rounded) < math.inf else x


def _digits(x_type: pa.DataType) -> tuple[int, bool]:
    """The most digits that can be rounded off, and whether a step may pass 64 bits."""
    return {HUGEINT: 38, pa.int64(): 19}.get(x_type, 18), x_type.bit_width >= 64


def _split(x: int, places: int, state: tuple[int, bool]) -> tuple[int, int, int]:
    """`abs(x)` as whole steps of `10**-places`; twice the rest, less a step; and the step."""
    size, step = abs(wide(x)), wide(1) if state[1] else 1
    for _ in range(-places):
        step *= 10
    rest = size % step
    return size // step, rest - (step - rest), step


def _signed(steps: int, step: int, x: int) -> int:
    return checked_multiply(-steps if x < 0 else steps, step, 128)


@udf(name="round")
def round_(x: Real) -> Real:
    """The nearest number with `places` decimal places, or none. Halves go away from zero.

    >>> round(2.5), round(42.4332, 2), round(1250, -2)
    (3.0, 42.43, 1300)
    >>> round(2.675, 2)  # The nearest float is a little less.
    2.67
    """
    return libm("round", x)


@round_.overload
def _round_to_places(x: Real, places: ShapesCode[Int32]) -> Real:
    return _round_real("round", x, places, 0.0 if abs(x) < math.inf else x)


@round_.overload(prepare=_digits)
def _round_integer(x: Signed, places: ShapesCode[Int32] = 0, *, state: tuple[int, bool]) -> Signed:
    if places >= 0 or -places > state[0]:
        return x if places >= 0 else 0
    steps, excess, step = _split(x, places, state)
    return _signed(steps + 1 if excess >= 0 else steps, step, x)


@udf(aliases=["roundbankers"])
def round_even(x: Real, places: ShapesCode[Int32]) -> Real:
    """The nearest number with `places` decimal places. Halves go to the even digit.

    >>> round_even(24.5, 0), round_even(350, -2)
    (24.0, 400)
    """
    if places >= 0:
        return round(x, places)
    return _round_real("rint", x, places, 0.0 if abs(x) < math.inf else x)


@round_even.overload(prepare=_digits)
def _round_even_integer(x: Signed, places: ShapesCode[Int32], *, state: tuple[int, bool]) -> Signed:
    if places >= 0 or -places > state[0]:
        return x if places >= 0 else 0
    steps, excess, step = _split(x, places, state)
    return _signed(steps + 1 if excess > 0 or (excess == 0 and steps % 2 == 1) else steps, step, x)


@udf
def trunc(x: Real) -> Real:
    """`x` without the digits after `places` decimal places, or none.

    >>> trunc(-17.9), trunc(1299, -2)
    (-17.0, 1200)
    """
    return libm("trunc", x)


@trunc.overload
def _trunc_to_places(x: Real, places: ShapesCode[Int32]) -> Real:
    return _round_real("trunc", x, places, x)


@trunc.overload(prepare=_digits)
def _trunc_integer(
    x: Integer, places: ShapesCode[Int32] = 0, *, state: tuple[int, bool]
) -> Integer:
    if places >= 0 or -places > state[0]:
        return x if places >= 0 else 0
    steps, _, step = _split(x, places, state)
    return _signed(steps, step, x)


def _is_single(x_type: pa.DataType) -> bool:
    return bool(x_type == pa.float32())


@udf(prepare=_is_single)
def fdiv(x: Real, y: Real, *, state: bool) -> Real:
    """The quotient, rounded down.

    >>> fdiv(-5, 2)
    -3.0
    """
    return libm("floor", to_float32(divide(x, y)) if state else divide(x, y))


@udf
def fmod(x: Real, y: Real) -> Real:
    """The remainder of `fdiv`, which has the sign of `y`.

    >>> fmod(-5, 2)
    1.0
    """
    rest = libm("fmod", x, y)
    return 0.0 if rest == 0 else rest + y if (rest < 0) != (y < 0) else rest


@udf(prepare=_is_single)
def nextafter(x: Real, y: Real, *, state: bool) -> Real:
    """The number next to `x` in its type, toward `y`.

    >>> nextafter(1.0, 2.0)
    1.0000000000000002
    """
    if not state or x == y or x != x or y != y:
        return libm("nextafter", x, y)
    if abs(x) == math.inf:
        return math.copysign(_GREATEST_SINGLE, x)
    # The step is over half the gap to the neighbour and under one and a half, so it rounds there.
    step = max(abs(x) * 2.0**-24 * 1.25, 2.0**-149)
    return to_float32(x + step if y > x else x - step)


_GREATEST_SINGLE = (2 - 2.0**-23) * 2.0**127


def _gcd(a: int, b: int) -> int:
    while b != 0:
        a, b = b, 0 if b == -1 else a % b
    return a


@udf(aliases=["greatest_common_divisor"], prepare=arithmetic_bits)
def gcd(a: Long, b: Long, *, state: int) -> Long:
    """The greatest common divisor.

    >>> gcd(42, 57)
    3
    """
    divisor = _gcd(a, b)
    return checked_subtract(0, divisor, state) if divisor < 0 else divisor


@udf(aliases=["least_common_multiple"])
def lcm(a: Long, b: Long) -> Long:
    """The least common multiple.

    >>> lcm(42, 57)
    798
    """
    if a == 0 or b == 0:
        return 0
    return checked_multiply(abs(wide(a)), abs(wide(b) // _gcd(a, b)), 128)


@udf
def factorial(n: Int32) -> HugeInt:
    """The product of the numbers from 1 to `n`, also written `n!`.

    >>> factorial(5)
    Decimal('120')
    """
    if n < 0:
        raise ValueError("a negative number has no factorial")
    product = wide(1)
    for factor in range(2, n + 1):
        product = checked_multiply(product, factor, 128)
    return product


@udf
def binom(n: Int32, k: Int32) -> HugeInt:
    """The number of ways to choose `k` things from `n`.

    >>> binom(5, 2)
    Decimal('10')
    """
    if n < 0 or k < 0:
        raise ValueError("the arguments cannot be negative")
    ways = wide(1 if k <= n else 0)
    for taken in range(1, min(k, n - k) + 1):
        # Cancelling first keeps every step within the size of the result.
        common = _gcd(ways, taken)
        ways = checked_multiply(ways // common, (n - taken + 1) // (taken // common), 128)
    return ways


@udf(volatile=True)
def random() -> float:
    """A random number, at least 0 and below 1.

    >>> 0 <= random() < 1
    True
    """
    return native.random()
