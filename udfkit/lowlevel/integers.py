"""Integer operators that take more than a few instructions, and those of a fixed width."""

import math
import operator
from typing import Any

from udfkit import native
from udfkit.lower import (
    BOOL,
    INT,
    WIDE,
    Effect,
    Int,
    Refusal,
    Static,
    Wide,
    arithmetic,
    as_type,
    checked,
    decline,
    implements,
    instruction,
    is_constant,
    macro,
    outlined,
    type_of,
)
from udfkit.lower.types import Value, constant, known, pack
from udfkit.lowlevel.intrinsics import (
    below,
    count_ones,
    leading_zeros,
    quotient,
    remainder,
    shift_down,
)

__udfkit_unchecked__ = True

LENGTH = Int(48)
"""What every length fits, so that sums of a few need no check."""

_divide = instruction("sdiv i64 $0, $1", [INT, INT], INT, Effect.GUARDED)
_shift_up = instruction(
    "zext i64 $1 to i128\n and i128 $a, 127\n shl i128 $0, $b", [WIDE, INT], WIDE
)
_below_wide = instruction("icmp ult i128 $0, $1", [WIDE, WIDE], BOOL)


@macro
def _resized(code: Any, value: Value, bits: Value, limit: Value) -> Value:
    """The low `bits` bits of an integer, as a signed number."""
    own = arithmetic.int_type(value)
    if not own:
        raise Refusal(f"a {value.type} is used as a plain integer")
    kind = Int(min(own.bits, known(bits)), known(limit))
    part = own.parts[0] if own.bits == kind.bits else f"i{kind.bits}"
    low = arithmetic.int_operand(code, value, own.parts[0])
    return Value(kind, (code.resize(code.resize(low, own.parts[0], part), part, kind.parts[0]),))


@macro
def _grown(code: Any, target: Value, a: Value, b: Value, bits: Value) -> Value:
    result, overflowed = arithmetic.grow(code, known(target), a, b, known(bits))
    return pack([result, Value(BOOL, (overflowed,)) if overflowed else constant(False)])


@macro
def assume(code: Any, value: Value, kind: Value) -> Value:
    """An integer that is known to fit the `Int` given, as one, at no cost."""
    return Value(known(kind), (arithmetic.int_operand(code, value, known(kind).parts[0]),))


def width(value: int) -> int:
    """The bits that an integer is known to fit: a constant."""
    return type_of(+value).bits


@implements(operator.pos, math.floor, math.ceil, math.trunc, int.real, int.numerator, int.conjugate)
def positive(value: int) -> int:
    return int(value)


@implements(native.wide, fold=False)  # A folded constant would not carry the mark.
def wide(value: int) -> int:
    return _resized(value, 128, 128)


@implements(native.wrap)
def wrap(value: int, bits: Static[int], signed: Static[bool] = True) -> int:
    if signed:
        return _resized(value, bits, 64 if bits <= 64 else 128)
    return _resized(wide(value) & (1 << bits) - 1, bits + 1, 64 if bits < 64 else 128)


def fits_word(value: int) -> bool:
    return width(value) <= 64 or wrap(value, 64) == value


def word(value: int) -> int:
    """Narrow an index or a count to 64 bits, and decline one that does not fit."""
    value = operator.index(value)
    if not fits_word(value):
        decline()
    return wrap(value, 64)


def _exactly(target: Any, a: int, b: int, bits: int) -> int:
    if width(a) > bits or width(b) > bits:
        return _fitted(_exactly(target, a, b, 128), bits)
    result, overflowed = _grown(target, a, b, bits)
    if overflowed:
        raise OverflowError
    return result


def _fitted(value: int, bits: int) -> int:
    if wrap(value, bits) != value:
        raise OverflowError
    return wrap(value, bits)


@implements(native.checked_add)
def checked_add(a: int, b: int, bits: Static[int] = 64) -> int:
    return _exactly(operator.add, a, b, bits)


@implements(native.checked_subtract)
def checked_subtract(a: int, b: int, bits: Static[int] = 64) -> int:
    return _exactly(operator.sub, a, b, bits)


@implements(native.checked_multiply)
def checked_multiply(a: int, b: int, bits: Static[int] = 64) -> int:
    if width(a) + width(b) > 128 and fits_word(a) and fits_word(b):
        return _fitted(wide(wrap(a, 64)) * wrap(b, 64), bits)
    return _exactly(operator.mul, a, b, bits)


def unsigned(value: int) -> Wide:
    """A word, read as unsigned."""
    return wrap(value, 64, False)


def _divide_step(high: int, low: int, divisor: int) -> tuple[int, int]:
    """One 32-bit digit of Knuth's algorithm D, and what remains. The divisor's top bit is set."""
    top, bottom = shift_down(divisor, 32), divisor & 0xFFFFFFFF
    digit, rest = quotient(high, top), remainder(high, top)
    while rest < 2**32 and (digit >= 2**32 or below(rest << 32 | low, digit * bottom)):
        digit, rest = digit - 1, rest + top
    return digit, (high << 32 | low) - digit * divisor


def divide_long(high: int, low: int, divisor: int) -> int:
    """The unsigned quotient of two words by one that is greater than `high`."""
    shift = leading_zeros(divisor)
    high = high << shift | (shift_down(low, 64 - shift) if shift else 0)
    low, divisor = low << shift, divisor << shift
    first, rest = _divide_step(high, shift_down(low, 32), divisor)
    return first << 32 | _divide_step(rest, low & 0xFFFFFFFF, divisor)[0]


@outlined
def divide_unsigned(a: Wide, b: Wide) -> Wide:
    """Divide unsigned 128-bit integers.

    LLVM leaves 128-bit division to a helper that this process may not have.
    """
    a_high, a_low, b_high, b_low = wrap(a >> 64, 64), wrap(a, 64), wrap(b >> 64, 64), wrap(b, 64)
    if b_high == 0:
        low = divide_long(remainder(a_high, b_low), a_low, b_low)
        return wide(quotient(a_high, b_low)) << 64 | unsigned(low)
    # Estimate from the divisor's top word, to within one.
    shift = leading_zeros(b_high)
    top = wrap(_shift_up(b, shift) >> 64, 64)
    estimate = divide_long(shift_down(a_high, 1), wrap(a >> 1, 64), top)
    estimate = shift_down(estimate, 63 - shift)
    result = unsigned(estimate - (estimate != 0))
    return result + (not _below_wide(a - result * b, b))


@implements(divmod)
def divide(a: int, b: int) -> tuple[int, int]:
    if type_of(+b).limit == 64 and width(a) <= 64 and _is_positive_constant(b):
        return a // +b, a % +b
    if b == 0:
        raise ZeroDivisionError
    if b == -1:
        return _negated(a), 0
    if fits_word(a) and fits_word(b):
        whole = _divide(a, b)
    else:
        magnitude = divide_unsigned(wide(abs_wrapping(a)), wide(abs_wrapping(b)))
        whole = -magnitude if (a < 0) != (b < 0) else magnitude
    rest = a - whole * b
    if rest != 0 and (rest < 0) != (b < 0):
        whole, rest = whole - 1, rest + b
    limit = max(type_of(+a).limit, type_of(+b).limit)
    return _resized(whole, width(a) + 1, limit), _resized(rest, width(b), limit)


@macro
def _is_positive_constant(code: Any, value: Value) -> Value:
    return constant(getattr(value.type, "value", 0) > 0)


def abs_wrapping(value: int) -> int:
    return -wide(value) if value < 0 else wide(value)


@checked
def _negated(value: int) -> int:
    return -value


@implements(operator.floordiv)
def floor_divide(a: int, b: int) -> int:
    return divide(a, b)[0]


@implements(operator.mod)
def modulo(a: int, b: int) -> int:
    return divide(a, 1 if b == -1 else b)[1]


@implements(abs)
@checked
def absolute(value: int) -> int:
    return -value if value < 0 else +value


@implements(operator.lshift)
def shift_left(value: int, count: int) -> int:
    if count < 0:
        raise ValueError
    limit = type_of(+value).limit
    shifted = as_type(+value, Int(limit, limit)) << count
    if count >= limit or shifted >> count != value:
        decline()
    return shifted


@implements(operator.rshift)
def shift_right(value: int, count: int) -> int:
    if count < 0:
        raise ValueError
    return +value >> (count if count < width(value) else width(value) - 1)


@implements(int.bit_length)
def bit_length(value: int) -> int:
    magnitude = abs_wrapping(value)
    high = wrap(magnitude >> 64, 64)
    return 128 - leading_zeros(high) if high else 64 - leading_zeros(wrap(magnitude, 64))


@implements(int.bit_count)
def bit_count(value: int) -> int:
    magnitude = abs_wrapping(value)
    return count_ones(wrap(magnitude >> 64, 64)) + count_ones(wrap(magnitude, 64))


@implements(int.denominator)
def denominator(value: int) -> int:
    return 1


@implements(*(filter(None, [getattr(int, "is_integer", None)])))
def is_integer(value: int) -> bool:
    return True


@implements(int.imag)
def imaginary_part(value: int) -> int:
    return 0


@implements(int.as_integer_ratio)
def as_ratio(value: int) -> tuple[int, int]:
    return +value, 1


@implements(operator.pow, pow)
@checked
def power(base: int, exp: int) -> int | float:
    """Raise an integer to an integer power.

    A negative exponent gives a float. Unless it is a constant, that is left to CPython.
    """
    if is_constant(exp) and exp < 0:
        return float(base) ** exp
    if is_constant(exp) and exp <= 4:
        result = 1
        for _ in (None,) * exp:
            result *= base
        return result
    if exp < 0:
        decline()
    result = +base if exp & 1 else 1
    while exp > 1:
        base, exp = base * base, exp >> 1
        if exp & 1:
            result *= base
    return result


@implements(pow)
def modular_power(base: int, exp: int, mod: int) -> int:
    if mod == 0:
        raise ValueError
    if exp < 0:
        decline()
    return _modular_power(word(base % mod), word(exp), word(mod))


@outlined
def _modular_power(base: int, exponent: int, modulus: int) -> int:
    result = 1 % modulus
    while exponent:
        if exponent & 1:
            result = wrap(wide(result) * base % modulus, 64)
        base, exponent = wrap(wide(base) * base % modulus, 64), exponent >> 1
    return result


@implements(round)
@checked
def round_integer(number: int, ndigits: int | None = None) -> int:
    if ndigits is None or ndigits >= 0:
        return +number
    step = 10**-ndigits
    steps, rest = divmod(number, step)
    return (steps + (rest + (steps & 1) > step - rest)) * step
