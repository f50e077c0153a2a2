"""The `math` module."""

import math
from collections.abc import Callable
from ctypes import c_double, c_int
from decimal import Decimal
from typing import Any

from udfkit.lower import (
    ADDRESS,
    FLOAT,
    checked,
    decline,
    external,
    implements,
    outlined,
    refuse,
    stack,
)
from udfkit.lowlevel.cpython import in_cpython
from udfkit.lowlevel.integers import wide, word, wrap
from udfkit.lowlevel.intrinsics import least, most, trailing_zeros, truncate, unlikely
from udfkit.stdlib.floats import divide, is_finite, libm, to_integer, truncated_remainder

__udfkit_unchecked__ = True

Real = int | float | Decimal

_TOTAL = "asinh atan cbrt erf erfc fabs tanh"
_PARTIAL = "acos acosh asin atanh cos log10 log1p log2 sin tan"
_OVERFLOWING = "cosh exp exp2 expm1 sinh"
_MAX_PARTIALS = 64

_frexp = external("frexp", [FLOAT, ADDRESS], FLOAT)
_ldexp = external("ldexp", [FLOAT, c_int], FLOAT)


def _guarded(name: str, x: float, error: Any) -> float:
    """CPython raises where the C library makes a NaN or an infinity of an ordinary number."""
    result = libm(name, x)
    if error is None or not unlikely(not is_finite(result)):
        return result
    if is_finite(x) or (result != result and x == x):
        raise error
    return result


def _define(name: str, error: type[Exception] | None) -> None:
    @implements(getattr(math, name))
    def function(x: Real) -> float:
        return _guarded(name, float(x), error)


for _names, _error in ((_TOTAL, None), (_PARTIAL, ValueError), (_OVERFLOWING, OverflowError)):
    for _name in _names.split():
        _define(_name, _error)


def _define_binary(name: str) -> None:
    @implements(getattr(math, name))
    def function(x: Real, y: Real) -> float:
        return libm(name, float(x), float(y))


for _name in ("atan2", "copysign", "nextafter"):
    _define_binary(_name)


def _define_remainder(target: Any, remainder: Callable[[float, float], float]) -> None:
    @implements(target)
    def function(x: Real, y: Real) -> float:
        a, b = float(x), float(y)
        result = remainder(a, b)
        if unlikely(result != result) and a == a and b == b:
            raise ValueError
        return result


def _nearest_remainder(a: float, b: float) -> float:
    return libm("remainder", a, b)


_define_remainder(math.fmod, truncated_remainder)
_define_remainder(math.remainder, _nearest_remainder)


@implements(math.gamma)
def gamma(x: Real) -> float:
    """CPython has an approximation of its own here, whose last bits depend on how it was built."""
    return in_cpython(math.gamma, FLOAT, float(x))


@implements(math.lgamma)
def lgamma(x: Real) -> float:
    return in_cpython(math.lgamma, FLOAT, float(x))


@implements(math.sqrt)
def sqrt(x: Real) -> float:
    if float(x) < 0:
        raise ValueError
    return libm("sqrt", float(x))


@implements(math.log)
def log(x: Real) -> float:
    return _guarded("log", float(x), ValueError)


@implements(math.log)
def log_to_base(x: Real, base: Real) -> float:
    return math.log(x) / math.log(base)


@implements(math.pow)
def power(x: Real, y: Real) -> float:
    base, exponent = float(x), float(y)
    result = libm("pow", base, exponent)
    if unlikely(not is_finite(result)) and is_finite(base) and is_finite(exponent):
        if result != result or base == 0:
            raise ValueError
        raise OverflowError
    return result


@implements(math.floor)
def floor(x: float) -> int:
    return to_integer(libm("floor", x))


@implements(math.ceil)
def ceil(x: float) -> int:
    return to_integer(libm("ceil", x))


@implements(math.degrees)
def degrees(x: Real) -> float:
    return float(x) * (180 / math.pi)


@implements(math.radians)
def radians(x: Real) -> float:
    return float(x) * (math.pi / 180)


@implements(math.isnan)
def isnan(x: Real) -> bool:
    return float(x) != float(x)


@implements(math.isinf)
def isinf(x: Real) -> bool:
    return abs(float(x)) == math.inf


@implements(math.isfinite)
def isfinite(x: Real) -> bool:
    return is_finite(float(x))


@implements(math.isclose)
def isclose(a: Real, b: Real, *, rel_tol: Real = 1e-9, abs_tol: Real = 0.0) -> bool:
    x, y, relative, absolute = float(a), float(b), float(rel_tol), float(abs_tol)
    if relative < 0 or absolute < 0:
        raise ValueError
    gap = abs(y - x)
    is_near = (gap <= abs(relative * y)) | (gap <= abs(relative * x)) | (gap <= absolute)
    return (x == y) | (is_near & is_finite(x) & is_finite(y))


@implements(math.modf)
def modf(x: Real) -> tuple[float, float]:
    real = float(x)
    whole = libm("trunc", real)
    return libm("copysign", 0.0 if whole == real else real - whole, real), whole


@implements(math.frexp)
def frexp(x: Real) -> tuple[float, int]:
    exponent = stack(4).view(c_int)
    fraction = _frexp(float(x), exponent)
    return fraction, exponent[0] if is_finite(fraction) else 0


@implements(math.ldexp)
def ldexp(x: Real, i: int) -> float:
    result = _ldexp(float(x), most(-9999, least(word(i), 9999)))
    if not is_finite(result) and is_finite(float(x)):
        raise OverflowError
    return result


@implements(math.ulp)
def ulp(x: Real) -> float:
    size = abs(float(x))
    if not is_finite(size):
        return size
    above = libm("nextafter", size, math.inf)
    return above - size if is_finite(above) else size - libm("nextafter", size, 0.0)


def _exact_sum(a: float, b: float) -> tuple[float, float]:
    """A sum, and what rounding it lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _norm(coordinates: Any) -> float:
    """The nearest float to a vector's length.

    Each version of CPython finds that its own way, to about a hundred bits. So they can differ from
    this only at the very middle of two floats, and there the call is declined.
    """
    high, low, is_zero = 0.0, 0.0, True
    for coordinate in coordinates:
        x = float(coordinate)
        high, lost = _exact_sum(high, x * x)
        low += lost + libm("fma", x, x, -(x * x))
        is_zero &= x == 0
    root = libm("sqrt", high)
    step = divide(libm("fma", -root, root, high) + low, 2 * root)
    is_sure = (high > 1e-250) & (high < 1e300) & (root + step * 0.999999 == root + step * 1.000001)
    if not (is_sure | is_zero):
        decline()
    return 0.0 if is_zero else root + step


@implements(math.hypot)
def hypot(*coordinates: Real) -> float:
    return _norm(coordinates)


@implements(math.dist)
def dist(p: tuple[Any, ...] | list[Any], q: tuple[Any, ...] | list[Any]) -> float:
    if len(p) != len(q):
        raise ValueError
    return _norm(float(a) - float(b) for a, b in zip(p, q))


@implements(math.fsum)
def fsum(values: Any) -> float:
    partials, count = stack(8 * _MAX_PARTIALS).view(c_double), 0
    for value in values:
        count = _add_partial(partials, count, float(value))
    return _round_partials(partials, count)


@outlined
def _add_partial(partials: Any, count: int, value: float) -> int:
    """Shewchuk's exact sum: floats that do not overlap, from the smallest up."""
    kept = 0
    for at in range(count):
        value, partials[kept] = _exact_sum(value, partials[at])
        kept += partials[kept] != 0
    if not abs(value) < 1e307 or kept == _MAX_PARTIALS - 1:
        decline()
    partials[kept] = value
    return kept + (value != 0)


@outlined
def _round_partials(partials: Any, count: int) -> float:
    total, lost = 0.0, 0.0
    while count > 0 and lost == 0:
        count -= 1
        total, lost = _exact_sum(total, partials[count])
    # What looked like a tie is not one if the smaller partials lean the same way.
    leans = count > 0 and (lost < 0) == (partials[count - 1] < 0)
    return total + 2 * lost if leans and (total + 2 * lost) - total == 2 * lost else total


@implements(*[getattr(math, "sumprod", None)] * hasattr(math, "sumprod"))
def sum_of_products(p: Any, q: Any, /) -> float:
    """Of floats, in three times their precision: Ogita, Rump and Oishi's DotK, as in CPython."""
    first, second = list(p), list(q)
    if len(first) != len(second):
        raise ValueError
    high = low = tiny = 0.0
    for x, y in zip(first, second):
        if type(x) is not float or type(y) is not float:
            refuse("sumprod() is compiled only for floats")
        high, lost = _exact_sum(high, x * y)
        low, first_rest = _exact_sum(low, libm("fma", x, y, -(x * y)))
        low, second_rest = _exact_sum(low, lost)
        tiny = tiny + first_rest + second_rest
    high, low = _exact_sum(low, high)
    total = tiny + low + high
    return total if first and is_finite(total) else decline()


@implements(math.prod)
@checked
def prod(values: Any, *, start: Any = 1) -> Any:
    for value in values:
        start = start * value
    return start


@outlined
def _common_divisor(a: int, b: int) -> int:
    """Stein's algorithm, for two numbers that are not negative."""
    if a == 0 or b == 0:
        return a | b
    twos, a = trailing_zeros(a | b), a >> trailing_zeros(a)
    while b:
        b >>= trailing_zeros(b)
        a, b = least(a, b), most(a, b) - least(a, b)
    return a << twos


@implements(math.gcd)
def gcd(*integers: int) -> int:
    divisor = 0
    for integer in integers:
        divisor = _common_divisor(divisor, word(abs(integer)))
    return divisor


@implements(math.lcm)
@checked
def lcm(*integers: int) -> int:
    multiple = 1
    for integer in integers:
        multiple = multiple // most(gcd(multiple, integer), 1) * abs(integer)
    return multiple


@implements(math.isqrt)
def isqrt(n: int) -> int:
    if n < 0:
        raise ValueError
    root = truncate(libm("sqrt", float(word(n))))  # Never too low, and at most one too high.
    return wrap(root - (root * root > n), 33)


@implements(math.factorial, math.perm)
def factorial(n: int) -> int:
    return perm(n, n)


@implements(math.perm)
@checked
def perm(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    ways, taken = int(k <= n), 0
    while ways and taken < k:
        ways, taken = ways * (n - taken), taken + 1
    return ways


@implements(math.comb)
def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError
    return _choose(word(n), word(k))


@outlined
def _choose(n: int, k: int) -> int:
    ways, taken = int(k <= n), 0
    while taken < least(k, n - k):
        ways, taken = word(wide(ways) * (n - taken) // (taken + 1)), taken + 1
    return ways
