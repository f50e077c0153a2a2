"""Decimals from text."""

from ctypes import c_int64
from decimal import Decimal, InvalidOperation

from udfkit import native
from udfkit.lower import Address, decline, implements, inside, outlined
from udfkit.lowlevel.integers import unsigned, wide
from udfkit.lowlevel.intrinsics import (
    equal_lanes,
    least,
    load_lanes,
    most,
    shift_down,
    splat,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.strings import Text
from udfkit.stdlib.decimals.context import signal
from udfkit.stdlib.decimals.number import (
    MAX_DIGITS,
    MAX_EXPONENT,
    Number,
    is_moderate,
)
from udfkit.stdlib.numerals.digits import ten_to
from udfkit.stdlib.numerals.scanning import is_unicode_space

__udfkit_unchecked__ = True

_ZERO, _POINT, _PLUS, _MINUS, _UNDERSCORE = b"0.+-_"
_LETTER_A, _LETTER_E, _LETTER_I, _LETTER_N, _LETTER_S = b"aeins"
_EACH_BYTE = 0x0101010101010101
_MAX_WHOLE, _MAX_PLACES = 10, 8


def _eight_digits(data: Address, count: int) -> tuple[int, int]:
    """The value of up to eight digits, and bits that are set if any is not one."""
    unused = 32 - 4 * count  # In two steps, since all 64 bits may have to go.
    digits = (data.view(c_int64)[0] ^ _ZERO * _EACH_BYTE) << unused << unused
    wrong = (digits | digits + 6 * _EACH_BYTE) & ~(0x0F * _EACH_BYTE)
    pairs = shift_down(digits * (10 << 8 | 1), 8) & 0x00FF00FF00FF00FF
    fours = shift_down(pairs * (100 << 16 | 1), 16) & 0x0000FFFF0000FFFF
    return shift_down(fours * (10_000 << 32 | 1), 32), wrong


def _plain(data: Address, size: int) -> tuple[int, int, bool]:
    """The coefficient, the places or -1, and the sign, with no branch on ordinary lengths."""
    negative = (size > 0) & (data[0] == _MINUS)
    data, size = data + negative, size - negative
    before = least(trailing_zeros(equal_lanes(load_lanes(data), splat(_POINT))), size)
    places = most(size - before - 1, 0)
    if unlikely((before > _MAX_WHOLE) | (places > _MAX_PLACES) | (before + places == 0)):
        return 0, -1, False
    lead = most(before - 8, 0)
    whole, wrong = _eight_digits(data + lead, before - lead)
    if lead:
        top, top_wrong = _eight_digits(data, lead)
        whole, wrong = top * 10**8 + whole, wrong | top_wrong
    fraction, fraction_wrong = _eight_digits(data + before + 1, places)
    if wrong | fraction_wrong:
        return 0, -1, False
    return whole * ten_to(places) + fraction, places, negative


@implements(native.plain_decimal)
def plain_decimal(text: bytes) -> tuple[int, int]:
    size, places, negative = _plain(inside(text).data, inside(text).size)
    return -size if negative else size, places


@outlined
def _parse(text: str) -> tuple[bool, Decimal]:
    """Whether the text is a number, and which. CPython drops underscores wherever they are."""
    data, end, _ = inside(text)
    for at in range(end):
        if data[at] >= 0x80:
            decline()
    start = 0
    while start < end and is_unicode_space(data[start]):
        start += 1
    while start < end and is_unicode_space(data[end - 1]):
        end -= 1
    coefficient, digits, places, power = wide(0), 0, 0, 0
    negative = is_power_negative = has_point = in_exponent = False
    may_be_sign = True
    for at in range(start, end):
        byte = data[at]
        if byte == _UNDERSCORE:
            continue
        if _ZERO <= byte <= _ZERO + 9:
            digits += 1
            if coefficient >= 10 ** (MAX_DIGITS - 1) or power > MAX_EXPONENT:
                decline()
            if in_exponent:
                power = power * 10 + byte - _ZERO
            else:
                coefficient, places = coefficient * 10 + (byte - _ZERO), places + has_point
        elif may_be_sign and byte in (_PLUS, _MINUS):
            if in_exponent:
                is_power_negative = byte == _MINUS
            else:
                negative = byte == _MINUS
        elif byte == _POINT and not (has_point or in_exponent):
            has_point = True
        elif byte | 0x20 == _LETTER_E and digits and not in_exponent:
            in_exponent, digits, may_be_sign = True, 0, True
            continue
        else:
            if not digits and _may_be_special(Text(data + at, end - at, True)):
                decline()
            return False, Number(0, 0, False)
        may_be_sign = False
    exponent = (-power if is_power_negative else power) - places
    if not is_moderate(exponent):
        decline()
    return digits > 0, Number(coefficient, exponent, negative)


def _may_be_special(text: str) -> bool:
    """Whether it starts as Inf, NaN or sNaN does. A mark such as "n/a" does not."""
    data, size, _ = inside(text)
    first, second = data[0] | 0x20, data[1] | 0x20
    is_named = first in (_LETTER_I, _LETTER_N, _LETTER_S)
    goes_on = second in (_LETTER_N, _LETTER_A) or data[1] == _UNDERSCORE
    return size >= 3 and is_named and goes_on


@implements(Decimal)
def construct(value: str) -> Decimal:
    size, places, negative = _plain(inside(value).data, inside(value).size)
    if unlikely(places < 0):
        is_number, number = _parse(value)
        if not is_number:
            signal(InvalidOperation)
        return number
    return Number(unsigned(size), -places, negative)
