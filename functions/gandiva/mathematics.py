"""Roots, logarithms and angles: udfkit's own, which here take any number with no cast."""

from collections.abc import Callable

from udfkit.native import divide, libm
from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._numbers import Number, reuse
from udfkit_functions.numbers import transcendental

reuse("power", "power", "pow")


def _define(native: str, name: str, *aliases: str) -> None:
    body: Callable[[float], float] = getattr(transcendental, native).definitions[0].body

    @udf(name=name, aliases=aliases)
    def of_number(x: Number) -> float:
        return body(float(x))


_SAME_NAMES = "sqrt cbrt exp log10 asin acos atan sinh cosh tanh radians"
for _name in _SAME_NAMES.split():
    _define(_name, _name)
_define("degrees", "degrees", "udfdegrees")
_define("ln", "log")


@udf(name="log")
def _log_to_base(base: Number, x: Number) -> float:
    if base == 1:
        raise ZeroDivisionError("divide by zero error with log of base 1")
    return divide(libm("log", float(x)), libm("log", float(base)))


def _sine_and_cosine(angle: int) -> tuple[float, float]:
    """Of an integer that no double holds, as the sum of two that doubles do."""
    high, low = float(angle & ~0x7FF), float(angle & 0x7FF)
    sin_high, cos_high = libm("sin", high), libm("cos", high)
    sin_low, cos_low = libm("sin", low), libm("cos", low)
    return sin_high * cos_low + cos_high * sin_low, cos_high * cos_low - sin_high * sin_low


def _define_periodic(name: str, of_pair: Callable[[float, float], float]) -> None:
    """Rounding a large integer to a double would move it by whole turns and more."""
    body: Callable[[float], float] = getattr(transcendental, name).definitions[0].body

    @udf(name=name)
    def of_angle(x: Number) -> float:
        if isinstance(x, int) and not -(2**53) <= x <= 2**53:
            return of_pair(*_sine_and_cosine(x))
        return body(float(x))


_define_periodic("sin", lambda sine, cosine: sine)
_define_periodic("cos", lambda sine, cosine: cosine)
_define_periodic("tan", lambda sine, cosine: divide(sine, cosine))
_define_periodic("cot", lambda sine, cosine: divide(cosine, sine))


@udf
def atan2(y: Number, x: Number) -> float:
    """The angle of the point (`x`, `y`), in radians."""
    return libm("atan2", float(y), float(x))
