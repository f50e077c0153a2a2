"""Powers, logarithms and trigonometry.

As in C, a function gives an infinity or NaN outside its domain, and does not fail.
"""

import math

from udfkit import udf
from udfkit.native import ShapesCode, divide, libm


def _logarithm(name: str, x: float) -> float:
    """C leaves the sign of this NaN open, and a cast to text shows it. DuckDB's has none."""
    return math.nan if x < 0 else libm(name, x)


@udf
def pi() -> float:
    """The ratio of a circle's circumference to its diameter.

    >>> pi()
    3.141592653589793
    """
    return math.pi


@udf
def degrees(x: float) -> float:
    """An angle in radians, as degrees.

    >>> degrees(pi())
    180.0
    """
    return x * (180 / math.pi)


@udf
def radians(x: float) -> float:
    """An angle in degrees, as radians.

    >>> radians(90)
    1.5707963267948966
    """
    return x * (math.pi / 180)


@udf(name="**", aliases=["pow", "power"])
def power(x: float, y: ShapesCode[float]) -> float:
    """`x` to the power `y`, also written `x ^ y`.

    >>> power(2, 10)
    1024.0
    """
    return libm("pow", x, y)


@udf
def log(x: float) -> float:
    """The logarithm to base 10; or, given a base first, to that base.

    >>> log(100), log(2, 64)
    (2.0, 6.0)
    """
    return libm("log10", x)


@log.overload
def _log_to_base(base: float, x: float) -> float:
    return divide(libm("log10", x), libm("log10", base))


@udf
def cot(x: float) -> float:
    """The cotangent.

    >>> round(cot(0.5), 6)
    1.830488
    """
    return divide(1.0, libm("tan", x))


@udf
def atan2(y: float, x: float) -> float:
    """The angle of the point (`x`, `y`), in radians.

    >>> degrees(atan2(1, -1))
    135.0
    """
    return libm("atan2", y, x)


@udf
def sqrt(x: float) -> float:
    """The square root.

    >>> sqrt(9)
    3.0
    """
    return libm("sqrt", x)


@udf
def cbrt(x: float) -> float:
    """The cube root.

    >>> cbrt(8)
    2.0
    """
    return libm("cbrt", x)


@udf
def exp(x: float) -> float:
    """e to the power `x`.

    >>> round(exp(1), 6)
    2.718282
    """
    return libm("exp", x)


@udf
def ln(x: float) -> float:
    """The natural logarithm.

    >>> round(ln(2), 6)
    0.693147
    """
    return _logarithm("log", x)


@udf
def log2(x: float) -> float:
    """The logarithm to base 2.

    >>> log2(8)
    3.0
    """
    return _logarithm("log2", x)


@udf
def log10(x: float) -> float:
    """The logarithm to base 10.

    >>> log10(1000)
    3.0
    """
    return libm("log10", x)


@udf
def gamma(x: float) -> float:
    """The gamma function, which is `(x - 1)!` for a whole `x`.

    >>> gamma(5)
    24.0
    """
    return libm("tgamma", x)


@udf
def lgamma(x: float) -> float:
    """The natural logarithm of the size of the gamma function.

    >>> lgamma(2)
    0.0
    """
    return libm("lgamma", x)


@udf
def sin(x: float) -> float:
    """The sine of an angle in radians.

    >>> round(sin(1), 6)
    0.841471
    """
    return libm("sin", x)


@udf
def cos(x: float) -> float:
    """The cosine of an angle in radians.

    >>> cos(0)
    1.0
    """
    return libm("cos", x)


@udf
def tan(x: float) -> float:
    """The tangent of an angle in radians.

    >>> round(tan(1), 6)
    1.557408
    """
    return libm("tan", x)


@udf
def asin(x: float) -> float:
    """The angle whose sine is `x`, in radians.

    >>> round(asin(0.5), 6)
    0.523599
    """
    return libm("asin", x)


@udf
def acos(x: float) -> float:
    """The angle whose cosine is `x`, in radians.

    >>> round(acos(0.5), 6)
    1.047198
    """
    return libm("acos", x)


@udf
def atan(x: float) -> float:
    """The angle whose tangent is `x`, in radians.

    >>> round(atan(1), 6)
    0.785398
    """
    return libm("atan", x)


@udf
def sinh(x: float) -> float:
    """The hyperbolic sine.

    >>> round(sinh(1), 6)
    1.175201
    """
    return libm("sinh", x)


@udf
def cosh(x: float) -> float:
    """The hyperbolic cosine.

    >>> round(cosh(1), 6)
    1.543081
    """
    return libm("cosh", x)


@udf
def tanh(x: float) -> float:
    """The hyperbolic tangent.

    >>> round(tanh(1), 6)
    0.761594
    """
    return libm("tanh", x)


@udf
def asinh(x: float) -> float:
    """The inverse hyperbolic sine.

    >>> round(asinh(1), 6)
    0.881374
    """
    return libm("asinh", x)


@udf
def acosh(x: float) -> float:
    """The inverse hyperbolic cosine.

    >>> round(acosh(2), 6)
    1.316958
    """
    return libm("acosh", x)


@udf
def atanh(x: float) -> float:
    """The inverse hyperbolic tangent.

    >>> round(atanh(0.5), 6)
    0.549306
    """
    return libm("atanh", x)
