"""Text to the nearest float, by the cheapest of four ways that is sure to be right."""

import math
from ctypes import c_int64

from udfkit import native
from udfkit.lower import ADDRESS, INT, Address, Effect, implements, inside, instruction, outlined
from udfkit.lowlevel.integers import unsigned, wide
from udfkit.lowlevel.intrinsics import (
    below,
    compare_memory,
    float_bits,
    float_from_bits,
    leading_zeros,
    least,
    low_bits,
    most,
    shift_down,
    trailing_zeros,
    unlikely,
)
from udfkit.stdlib.floats import MAX_EXACT_POWER, divide, power_of_ten
from udfkit.stdlib.numerals.decimals import (
    DOUBLE,
    LEAST_POWER,
    Digits,
    binary_exponent,
    expand,
    split,
    times_power,
)
from udfkit.stdlib.numerals.digits import ten_to
from udfkit.stdlib.numerals.scanning import (
    Numeral,
    ascii_form,
    digit_lanes,
    gather,
    run_value,
    scan,
    strip_sign,
    strip_spaces,
)
from udfkit.stdlib.numerals.specs import MINUS, POINT

__udfkit_unchecked__ = True

_WORD_DIGITS, _SHORT_DIGITS = 19, 15
_INFINITY_BITS = 0x7FF << 52
_INF, _NAN, _INFINITY = (int.from_bytes(name, "little") for name in (b"inf", b"nan", b"infinity"))
_INDICES = f"<{', '.join(f'i8 {index}' for index in range(16))}>"

_fifteen_digits = instruction(
    f"""
    load <16 x i8>, ptr $0, align 1
    getelementptr i8, ptr $0, i64 1
    load volatile <16 x i8>, ptr $b, align 1
    bitcast i64 $1 to <8 x i8>
    shufflevector <8 x i8> $d, <8 x i8> poison, <16 x i32> zeroinitializer
    icmp sgt <16 x i8> $e, {_INDICES}
    select <16 x i1> $f, <16 x i8> $a, <16 x i8> $c
    bitcast i64 $2 to <8 x i8>
    shufflevector <8 x i8> $h, <8 x i8> poison, <16 x i32> zeroinitializer
    icmp sgt <16 x i8> $i, {_INDICES}
    and <16 x i8> $g, splat (i8 15)
    select <16 x i1> $j, <16 x i8> $k, <16 x i8> zeroinitializer
    bitcast <16 x i8> $l to <8 x i16>
    mul <8 x i16> $m, splat (i16 {10 << 8 | 1})
    lshr <8 x i16> $n, splat (i16 8)
    bitcast <8 x i16> $o to <4 x i32>
    mul <4 x i32> $p, splat (i32 {100 << 16 | 1})
    lshr <4 x i32> $q, splat (i32 16)
    bitcast <4 x i32> $r to <2 x i64>
    and <2 x i64> $s, splat (i64 {2**32 - 1})
    mul <2 x i64> $t, splat (i64 10000)
    lshr <2 x i64> $s, splat (i64 32)
    add <2 x i64> $u, $v
    mul <2 x i64> $w, <i64 100000000, i64 1>
    call i64 @llvm.vector.reduce.add.v2i64(<2 x i64> $x)
    """,
    [ADDRESS, INT, INT],
    INT,
    Effect.COSTLY,
)
"""Given the place of a point and a count of digits: those digits, then zeros to make sixteen.

The second load is volatile, or LLVM would piece it together from the first.
"""


def _read_short(data: Address, size: int) -> tuple[bool, float]:
    """Whether the text is like -123.45, with at most 15 digits, and if so its value. No branches.

    The digits, with a zero after them, are a float exactly, so one division rounds correctly.
    """
    is_negative = (size > 0) & (data[0] == MINUS)
    data, size = data + is_negative, least(size - is_negative, 17)
    others = ~digit_lanes(data) & low_bits(size)
    point, count = trailing_zeros(others | 1 << size), size - (others != 0)
    has_only_point = (others == 0) | (others & others - 1 == 0) & (data[point] == POINT)
    value = divide(float(_fifteen_digits(data, point, count)), power_of_ten(most(16 - point, 0)))
    return has_only_point & below(count - 1, _SHORT_DIGITS), _signed(value, is_negative)


def _signed(size: float, is_negative: bool) -> float:
    return float_from_bits(float_bits(size) | is_negative << 63)


def _compare(a: Digits, b: Digits) -> int:
    """Of two numbers that are not zero."""
    if a.point != b.point:
        return a.point - b.point
    return compare_memory(a.data, b.data, least(a.size, b.size)) or a.size - b.size


def _nearest(units: int, power: int, is_cut: bool, numeral: Numeral) -> float:
    """Eisel and Lemire: a 128-bit product decides, unless it is all but midway between two floats.

    Then the text is compared with every digit of the midpoint.
    """
    if units == 0 or power < LEAST_POWER:
        return 0.0
    if power > 308:
        return math.inf
    zeros = leading_zeros(units)
    high, low = times_power(units << zeros, power)
    scale = binary_exponent(power) + 1 - zeros  # The number is about high * 2**scale.
    spare = most(64 - leading_zeros(high) - DOUBLE.precision, DOUBLE.least_exponent - scale)
    if spare > 65:
        return 0.0
    mantissa = shift_down(high, spare) if spare < 64 else 0
    excess = unsigned(high) - (wide(2 * mantissa + 1) << spare - 1)
    is_above = excess >= 0
    if unlikely(-32 <= excess <= 0) and (is_cut or (excess >= -1 and below(low + 2, 5))):
        order = _compare(gather(numeral), expand(2 * mantissa + 1, scale + spare - 1))
        is_above = order + (mantissa & 1) > 0
    biased = least(scale + spare - DOUBLE.least_exponent, 0x7FE)
    return float_from_bits(least((biased << 52) + mantissa + is_above - 1, _INFINITY_BITS - 1) + 1)


def _named(at: Address, size: int) -> float:
    name = at.view(c_int64)[0] | 0x2020202020202020
    if (size == 3 and name & 0xFFFFFF == _INF) or (size == 8 and name == _INFINITY):
        return math.inf
    if size == 3 and name & 0xFFFFFF == _NAN:
        return math.nan
    raise ValueError


@outlined
def _read(text: str | bytes) -> float:
    at, end = strip_spaces(*ascii_form(text))
    is_negative, at = strip_sign(at, end)
    if at[0] > ord("9"):
        return _signed(_named(at, end - at), is_negative)
    numeral = scan(at, end)
    whole, whole_size, fraction, fraction_size, exponent = numeral
    if whole_size + fraction_size <= _WORD_DIGITS:
        units = run_value(whole, whole_size) * ten_to(fraction_size)
        units, power = units + run_value(fraction, fraction_size), exponent - fraction_size
        is_cut = False
    else:
        digits = gather(numeral)
        count = least(digits.size, _WORD_DIGITS)
        units, power = run_value(digits.data, count), digits.point - count
        is_cut = digits.size > count
    if below(units, 2**53) and -MAX_EXACT_POWER <= power <= 0:
        return _signed(divide(float(units), power_of_ten(-power)), is_negative)
    return _signed(_nearest(units, power, is_cut, numeral), is_negative)


@implements(float)
def read_float(text: str | bytes) -> float:
    is_short, value = _read_short(inside(text).data, inside(text).size)
    return _read(text) if unlikely(not is_short) else value


@implements(native.parse_float32)
def read_float32(text: bytes) -> float:
    """Rounding twice goes wrong only from a double that is midway between two singles."""
    value = read_float(text)
    if unlikely(float_bits(value) & low_bits(28) == 0) and native.to_float32(value) != value:
        value = _nudged(text, value)
    return native.to_float32(value)


@outlined
def _nudged(text: bytes, value: float) -> float:
    """The next double toward the number that the text stands for."""
    if value != value:
        return value
    at, end = strip_spaces(inside(text).data, inside(text).size)
    order = _compare(gather(scan(strip_sign(at, end)[1], end)), expand(*split(value)))
    return float_from_bits(float_bits(value) + (order > 0) - (order < 0))
