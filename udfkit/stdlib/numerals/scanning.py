"""What reading integers and floats have in common: spaces, signs, and runs of digits."""

from ctypes import c_int, c_int64
from typing import Any, NamedTuple

from udfkit.lower import PADDING, Address, external, inside, outlined
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import (
    below,
    copy,
    equal_lanes,
    least,
    load_lanes,
    most,
    range_lanes,
    shift_down,
    splat,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.strings import first_lanes
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.numerals.decimals import Digits, trimmed
from udfkit.stdlib.numerals.digits import ZERO, ZEROS
from udfkit.stdlib.numerals.specs import LOWER_CASE, MINUS, PLUS, POINT, SPACE, UNDERSCORE
from udfkit.stdlib.text import utf8

__udfkit_unchecked__ = True

_FAR = 10**15
"""An exponent past which nothing changes, however many digits come before it."""

# CPython's own tables, which need no GIL.
_decimal_digit = external("_PyUnicode_ToDecimalDigit", [c_int], c_int)
_is_whitespace = external("_PyUnicode_IsWhitespace", [c_int], c_int)


class Numeral(NamedTuple):
    """Digits, a point, more digits, and an exponent, as they lie in the text."""

    whole: Address
    whole_size: int
    fraction: Address
    fraction_size: int
    exponent: int


def is_digit(byte: int) -> bool:
    return below(byte - ZERO, 10)


def is_space(byte: int) -> bool:
    return (byte == SPACE) | below(byte - ord("\t"), 5)


def is_unicode_space(byte: int) -> bool:
    """To `str.isspace` and to patterns, ASCII's four separators are spaces too."""
    return 9 <= byte <= 13 or 28 <= byte <= 32


def _as_ascii(code: int) -> int:
    digit = _decimal_digit(code)
    return ZERO + digit if digit >= 0 else SPACE if _is_whitespace(code) else ord("?")


@outlined
def _transliterate(data: Address, size: int) -> tuple[Address, int]:
    start, count, at = allocate(size), 0, 0
    while at < size:
        code, step = utf8.read(data + at)
        start[count] = code if code < 0x80 else _as_ascii(code)
        count, at = count + 1, at + step
    return start, count


def ascii_form(text: Any) -> tuple[Address, int]:
    """Bytes as they are, and text with the digits and spaces of every script as ASCII's."""
    if isinstance(text, str) and unlikely(not text.isascii()):
        return _transliterate(inside(text).data, inside(text).size)
    return inside(text).data, inside(text).size


def strip_sign(at: Address, end: Address) -> tuple[bool, Address]:
    is_negative = (at < end) & (at[0] == MINUS)
    return is_negative, at + (is_negative | (at < end) & (at[0] == PLUS))


def strip_spaces(data: Address, size: int) -> tuple[Address, Address]:
    at, end = data, data + size
    spend_on(size)
    while at < end and is_space(at[0]):
        at += 1
    while at < end and is_space(end[-1]):
        end -= 1
    return at, end


def digit_lanes(data: Address) -> int:
    return range_lanes(load_lanes(data), splat(ZERO), splat(10))


def run_length(start: Address, end: Address) -> int:
    """How many digits come next."""
    at = start
    while unlikely((count := trailing_zeros(~digit_lanes(at))) == PADDING) and at + count < end:
        at += PADDING
    return least(at + count - start, end - start)


def short_run(data: Address, count: int) -> tuple[bool, int]:
    """Whether one to eight bytes are all digits, and if so their value."""
    digits = (data.view(c_int64)[0] ^ ZEROS) << 64 - 8 * count
    are_digits = shift_down(digits + 0x7676767676767676 | digits, 7) & 0x0101010101010101 == 0
    twos = shift_down(digits * (10 << 8 | 1), 8) & 0x00FF00FF00FF00FF
    fours = shift_down(twos * (100 << 16 | 1), 16) & 0x0000FFFF0000FFFF
    return are_digits, shift_down(fours * (10_000 << 32 | 1), 32)


def run_value(data: Address, count: int) -> int:
    """The value of up to 19 digits, as an unsigned word."""
    at = (count - 1 & 7) + 1
    value = short_run(data, at)[1] if count else 0
    while at < count:
        value, at = value * 10**8 + short_run(data + at, 8)[1], at + 8
    return value


@outlined
def _drop_underscores(start: Address, end: Address) -> tuple[Address, Address]:
    """Only those between two digits are dropped. Any other will spoil the number."""
    kept = to = allocate(end - start)
    at = start
    while at < end:
        to[0] = at[0]
        is_inner = start < at < end - 1 and is_digit(at[-1]) and is_digit(at[1])
        to, at = to + (at[0] != UNDERSCORE or not is_inner), at + 1
    return kept, to


def scan(at: Address, end: Address) -> Numeral:
    """All of the text, which has no sign or spaces. ValueError if it is not a numeral."""
    underscores = equal_lanes(load_lanes(at), splat(UNDERSCORE)) & first_lanes(end - at)
    if unlikely(underscores != 0 or end - at > PADDING):
        at, end = _drop_underscores(at, end)
    whole, whole_size = at, run_length(at, end)
    at += whole_size
    at += (at < end) & (at[0] == POINT)
    fraction, fraction_size, exponent = at, run_length(at, end), 0
    at += fraction_size
    if whole_size + fraction_size == 0:
        raise ValueError
    if at < end:
        is_negative, first = strip_sign(at + 1, end)
        if at[0] | LOWER_CASE != ord("e") or first == end:
            raise ValueError
        while first < end:
            if not is_digit(first[0]):
                raise ValueError
            exponent, first = least(exponent * 10 + first[0] - ZERO, _FAR), first + 1
        exponent = -exponent if is_negative else exponent
    return Numeral(whole, whole_size, fraction, fraction_size, exponent)


@outlined
def gather(numeral: Numeral) -> Digits:
    size = numeral.whole_size + numeral.fraction_size
    data = allocate(most(size, 1))
    copy(copy(data, numeral.whole, numeral.whole_size), numeral.fraction, numeral.fraction_size)
    return trimmed(data, size, numeral.whole_size + numeral.exponent)
