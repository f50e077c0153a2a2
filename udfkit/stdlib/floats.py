"""Float operators that take more than one instruction, and the C library's mathematics."""

import math
import operator
import struct
from collections.abc import Callable
from ctypes import c_double
from typing import Any

from udfkit import native
from udfkit.lower import (
    FLOAT,
    Static,
    Wide,
    compile_time,
    decline,
    implements,
    instruction,
    is_constant,
    outlined,
    protocol,
    table,
)
from udfkit.lowlevel.integers import abs_wrapping, bit_length, fits_word, width, word, wrap
from udfkit.lowlevel.intrinsics import below, float_from_bits, truncate, unlikely
from udfkit.stdlib.libm import c_function

__udfkit_unchecked__ = True

MAX_EXACT_POWER = 22
"""Of ten, in a float."""
_POWERS_OF_TEN = struct.pack("23d", *(10**n for n in range(MAX_EXACT_POWER + 1)))
_INTRINSICS = "ceil", "copysign", "fabs", "floor", "fma", "rint", "round", "sqrt", "trunc"
"""Functions with one right answer, which LLVM may therefore compute as it likes: in vectors."""

divide = instruction("fdiv double $0, $1", [FLOAT, FLOAT], FLOAT)
_single = instruction("fptrunc double $0 to float\n fpext float $a to double", [FLOAT], FLOAT)


@compile_time
def _c_function(name: str, arity: int) -> Any:
    if name not in _INTRINSICS:
        return c_function(name, arity)
    operands = ", ".join(f"double ${at}" for at in range(arity))
    return instruction(f"call double @llvm.{name}.f64({operands})", [FLOAT] * arity, FLOAT)


def libm(name: str, *args: float) -> float:
    return _c_function(name, len(args))(*args)


@implements(native.libm)
def call_libm(name: Static[str], *args: int | float) -> float:
    reals = tuple(float(arg) for arg in args)
    return truncated_remainder(*reals) if name == "fmod" else libm(name, *reals)


@implements(native.divide)
def divide_quietly(a: int | float, b: int | float) -> float:
    return divide(float(a), float(b))


def is_finite(value: float) -> bool:
    return abs(value) < math.inf


def power_of_ten(exponent: int) -> float:
    """From 0 to MAX_EXACT_POWER."""
    return table(_POWERS_OF_TEN, c_double)[exponent]


def is_exact(value: int) -> bool:
    """Whether an integer is sure to be a float too."""
    return width(value) <= 54 or (fits_word(value) and below(wrap(value, 64) + 2**53, 2**54 + 1))


@implements(abs)
def absolute(value: float) -> float:
    return libm("fabs", value)


@implements(operator.pos)
def positive(value: float) -> float:
    return value


@implements(native.to_float32)
def to_float32(value: float) -> float:
    return _single(value)


@implements(operator.truediv)
def true_divide(a: int | float, b: int | float) -> float:
    if b == 0:
        raise ZeroDivisionError
    if isinstance(a, int) and isinstance(b, int) and not (is_exact(a) & is_exact(b)):
        # CPython rounds the exact quotient, once. A call would keep the loop from vectorising,
        # so it is made only where large numbers are to be expected, as in nanoseconds / 10**9.
        if not (is_constant(b) and b > 0):
            decline()
        if b & b - 1:
            if not 10**6 <= b < 2**62:
                decline()
            return _exact_quotient(word(a), b)
    return divide(float(a), float(b))


@outlined
def _exact_quotient(a: int, b: int) -> float:
    """Of a quotient with 55 bits or more, and a last one that is set if anything remains."""
    shift = 62 - bit_length(a) + bit_length(b)
    whole, rest = divmod(abs_wrapping(a) << shift, b)
    magnitude = float(wrap(whole, 64) | (rest != 0)) * float_from_bits(1023 - shift << 52)
    return -magnitude if a < 0 else magnitude


@implements(protocol.signed_power, fold=False)
def signed_power(base: int, exponent: int) -> int | float:
    return float(base) ** exponent if exponent < 0 else base**exponent


def _as_comparable(whole: int, real: float) -> tuple[float, float]:
    """Two floats that are in the same order as an integer and a float, which compare exactly."""
    if float(whole) != real:
        return float(whole), real
    whole = word(whole)
    return -1.0 if real >= 2.0**63 else float(wrap(whole - truncate(real), 32)), 0.0


def _define_comparison(compare: Callable[[Any, Any], bool]) -> None:
    @implements(compare)
    def integer_first(a: int, b: float) -> bool:
        return compare(*_as_comparable(a, b))

    @implements(compare)
    def float_first(a: float, b: int) -> bool:
        second, first = _as_comparable(b, a)
        return compare(first, second)


for _compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    _define_comparison(_compare)


@implements(float)
def from_wide(value: int) -> float:
    return float(wrap(value, 64)) if fits_word(value) else _from_two_words(value)


@outlined
def _from_two_words(value: Wide) -> float:
    """The top 62 bits, the last of them set if any below is, round as the whole would."""
    size, shift = abs_wrapping(value), bit_length(value) - 62
    top = wrap(size >> shift, 64) & 2**62 - 1
    real = float(top | (size << 128 - shift != 0)) * float_from_bits(1023 + shift << 52)
    return -real if value < 0 else real


def _define_for_wide(operate: Callable[[Any, Any], float]) -> None:
    @implements(operate)
    def integer_first(a: int, b: float) -> float:
        return operate(float(a), b)

    @implements(operate)
    def float_first(a: float, b: int) -> float:
        return operate(a, float(b))


for _operate in (operator.add, operator.sub, operator.mul):
    _define_for_wide(_operate)


@implements(int, math.trunc)
def to_integer(value: float) -> int:
    if unlikely(not (value >= -(2.0**63)) & (value < 2.0**63)):
        if value != value:
            raise ValueError
        if not is_finite(value):
            raise OverflowError
        decline()
    return truncate(value)


def truncated_remainder(a: float, b: float) -> float:
    """C's `fmod`, which the C library works out a bit at a time."""
    whole = libm("trunc", divide(a, b))
    if unlikely(not (abs(whole) < 2.0**52) & is_finite(b)):
        return libm("fmod", a, b)
    rest = libm("fma", -abs(whole), abs(b), abs(a))  # Negative if the quotient was rounded up.
    return libm("copysign", rest + abs(b) if rest < 0 else rest, a)


def _divide_floored(a: float, b: float) -> tuple[float, float]:
    if b == 0:
        raise ZeroDivisionError
    rest = truncated_remainder(a, b)
    whole = divide(a - rest, b)
    if rest == 0:
        rest = libm("copysign", 0.0, b)
    elif (b < 0) != (rest < 0):
        whole, rest = whole - 1.0, rest + b
    if whole == 0:
        return libm("copysign", 0.0, divide(a, b)), rest
    floor = libm("floor", whole)
    return floor + 1.0 if whole - floor > 0.5 else floor, rest


def _power(base: float, exponent: float) -> float:
    result = libm("pow", base, exponent)
    if unlikely(not is_finite(result)) and is_finite(base) and is_finite(exponent):
        if (exponent < 0) & (base == 0):  # For a constant, LLVM drops what cannot happen.
            raise ZeroDivisionError
        if (exponent != libm("floor", exponent)) & (result != result):
            decline()  # The answer is complex.
        raise OverflowError
    return result


def _define_mixed(operate: Callable[[float, float], Any], *targets: Any) -> None:
    @implements(*targets)
    def float_first(a: float, b: int | float) -> Any:
        return operate(a, float(b))

    @implements(*targets)
    def integer_first(a: int, b: float) -> Any:
        return operate(float(a), b)


def _floor_divide(a: float, b: float) -> float:
    return _divide_floored(a, b)[0]


def _modulo(a: float, b: float) -> float:
    return _divide_floored(a, b)[1]


_define_mixed(_divide_floored, divmod)
_define_mixed(_floor_divide, operator.floordiv)
_define_mixed(_modulo, operator.mod)
_define_mixed(_power, operator.pow, pow)


def scale_and_round(size: float, places: int) -> float:
    """The integer nearest to exactly `size * 10**places`, if it is below 2**53. Ties go to even."""
    power = power_of_ten(abs(places))
    if places >= 0:
        scaled = size * power
        error = libm("fma", size, power, -scaled)
    else:
        scaled = divide(size, power)
        error = libm("fma", -scaled, power, size)
    nearest = libm("rint", scaled)
    only_looks_tied = (abs(scaled - nearest) == 0.5) & (error != 0)
    return scaled + libm("copysign", 0.5, error) if only_looks_tied else nearest


@outlined
def _round_as_text(number: float, places: int) -> float:
    return number if places > 323 else float(f"{number:.{places}f}")


@implements(round)
def round_float(number: float, ndigits: int | None = None) -> int | float:
    if ndigits is None:
        return to_integer(libm("rint", number))
    places = ndigits if width(ndigits) <= 64 else word(ndigits)
    if places > MAX_EXACT_POWER:
        return _round_as_text(number, places)
    if places < -MAX_EXACT_POWER:
        decline()
    units, power = scale_and_round(abs(number), places), power_of_ten(abs(places))
    rounded = libm("copysign", divide(units, power) if places >= 0 else units * power, number)
    return rounded if units < 2.0**53 else number  # Past that, it moves by under half a last bit.


@implements(float.is_integer)
def is_integer(value: float) -> bool:
    return value - libm("trunc", value) == 0


@implements(float.real, float.conjugate)
def real_part(value: float) -> float:
    return value


@implements(float.imag)
def imaginary_part(value: float) -> float:
    return 0.0
