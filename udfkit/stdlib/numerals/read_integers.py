"""Text to integers, by Python's rules and by SQL's."""

from typing import Any

from udfkit import native
from udfkit.lower import (
    Address,
    Static,
    Wide,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
    protocol,
    table,
)
from udfkit.lower.overloads import special
from udfkit.lower.types import Value
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import fits_word, wide, word, wrap
from udfkit.lowlevel.intrinsics import below, remainder, unlikely
from udfkit.lowlevel.strings import Bytes, Text
from udfkit.stdlib.numerals.digits import ZERO
from udfkit.stdlib.numerals.scanning import (
    ascii_form,
    gather,
    is_digit,
    run_length,
    run_value,
    scan,
    short_run,
    strip_sign,
    strip_spaces,
)
from udfkit.stdlib.numerals.specs import LOWER_CASE, MINUS, UNDERSCORE

__udfkit_unchecked__ = True

_SAFE_DIGITS = 18
_MAX_CHARACTERS = 640
"""The least that `sys.set_int_max_str_digits` accepts."""
_TOO_LARGE = 2**120
_DIGIT_VALUES = bytes(int(chr(b), 36) if bytes([b]).isalnum() else 36 for b in range(256))


def _read_digit(data: Address) -> int:
    if unlikely(not is_digit(data[0])):
        raise ValueError
    return wrap(data[0] - ZERO, 5)


@special(int)
def _of_one_byte(code: Any, text: Value, *base: Value) -> Value | None:
    """Each character of ASCII text is known to be one byte, so its value is known to be small."""
    if base or getattr(text.type, "shape", None) != Text.shape:
        return None
    data, size, _ = text.fields
    return code.invoke(_read_digit, data) if size.operand == "1" else None


def _read_short(data: Address, size: int) -> tuple[bool, int]:
    """Whether the text is at most 16 digits, with a minus or not, and if so its value."""
    is_negative = (size > 0) & (data[0] == MINUS)
    data, size = data + is_negative, size - is_negative
    if below(size - 9, 8):
        is_high, high = short_run(data, size - 8)
        is_low, low = short_run(data + (size - 8), 8)
        are_digits, value = is_high & is_low, high * 10**8 + low
    else:
        are_digits, value = short_run(data, size)
        are_digits &= below(size - 1, 8)
    return are_digits, -value if is_negative else value


def _read_digits(at: Address, end: Address, base: int) -> Wide:
    """Digits with single underscores between them. A large value stops growing at _TOO_LARGE."""
    value, needs_digit = wide(0), True
    while at < end:
        digit = table(_DIGIT_VALUES)[at[0]]
        if digit < base:
            value = value * base + digit if value < _TOO_LARGE else value
        elif needs_digit or at[0] != UNDERSCORE:
            raise ValueError
        needs_digit, at = digit >= base, at + 1
    if needs_digit:
        raise ValueError
    return value


def _prefixed_base(at: Address, end: Address) -> int:
    """The base that 0x, 0o or 0b at the start stands for, or else 10."""
    letter = at[1] | LOWER_CASE if end - at >= 2 and at[0] == ZERO else 0
    return (
        16 if letter == ord("x") else 8 if letter == ord("o") else 2 if letter == ord("b") else 10
    )


@outlined
def _read(text: str | bytes, base: int) -> Wide:
    data, size = ascii_form(text)
    at, end = strip_spaces(data, size)
    is_negative, at = strip_sign(at, end)
    if base == 10 and 0 < end - at <= _SAFE_DIGITS and run_length(at, end) == end - at:
        value = wide(run_value(at, end - at))
    else:
        named = _prefixed_base(at, end)
        if named != 10 and (base == 0 or base == named):
            at, base = at + 2 + (end - at > 2 and at[2] == UNDERSCORE), named
        value = _read_digits(at, end, base or 10)
        if base == 0 and at[0] == ZERO and value != 0:
            raise ValueError
        if value >= _TOO_LARGE or size > _MAX_CHARACTERS:
            decline()
    return -value if is_negative else value


@implements(int)
def read_integer(text: str | bytes, /, base: int = 10) -> int:
    """Hexadecimal is often part of a digest, so it may have more than 64 bits."""
    if base != 0 and not 2 <= base <= 36:
        raise ValueError
    if is_constant(base) and base == 10:
        is_short, value = _read_short(inside(text).data, inside(text).size)
        if not unlikely(not is_short):
            return value
    found = _read(text, word(base))
    return found if is_constant(base) and base == 16 else word(found)


@implements(protocol.numeral_modulo, fold=False)
def numeral_modulo(modulus: int, text: str | bytes, base: int = 10) -> int:
    if (
        unlikely(inside(text).size > (_SAFE_DIGITS if base == 10 else 12))
        and 2 <= base <= 36
        and 0 < modulus <= 2**42  # Four more digits then fit a word.
    ):
        rest = _running_remainder(inside(text).data, inside(text).size, word(base), word(modulus))
        if rest >= 0:
            return rest % modulus  # Which changes only its type, to a narrow one.
    return int(text, base) % modulus


@outlined
def _running_remainder(data: Address, size: int, base: int, modulus: int) -> int:
    """Of text that is nothing but digits, however many. Of any other, -1."""
    if not 0 < size <= _MAX_CHARACTERS:
        return -1
    rest = 0
    for at in range(size):
        if (digit := table(_DIGIT_VALUES)[data[at]]) >= base:
            return -1
        rest = (remainder(rest, modulus) if at & 3 == 0 else rest) * base + digit
    return remainder(rest, modulus)


@outlined
def _read_as_sql(data: Address, size: int) -> Wide:
    at, end = strip_spaces(data, size)
    base = _prefixed_base(at, end)
    if base == 16 or base == 2:
        return _read_digits(at + 2, data + size, base)
    is_negative, at = strip_sign(at, end)
    if 0 < end - at <= _SAFE_DIGITS and run_length(at, end) == end - at:
        value = wide(run_value(at, end - at))
    else:
        digits, count, point = gather(scan(at, end))
        value, place = wide(0), 0
        while place < point and value < _TOO_LARGE:
            value, place = value * 10 + (digits[place] - ZERO if place < count else 0), place + 1
        value += 0 <= point < count and digits[point] >= ord("5")
    return -value if is_negative else value


@implements(native.parse_integer)
def parse_integer(text: bytes, signed: Static[bool] = True) -> int:
    is_short, value = _read_short(inside(text).data, inside(text).size)
    if not unlikely(not is_short) and (signed or value >= 0):
        return value
    found = _read_as_sql(inside(text).data, inside(text).size)
    if not (fits_word(found) if signed else found >> 64 == 0):
        raise OverflowError
    return wrap(found, 64, signed)


def _is_big_endian(byteorder: str) -> bool:
    if byteorder != "big" and byteorder != "little":
        raise ValueError
    return byteorder == "big"


@implements(int.from_bytes)
def from_bytes(bytes: bytes, byteorder: str = "big", *, signed: bool = False) -> int:
    data, size, _ = inside(bytes)
    at, step = (data, 1) if _is_big_endian(byteorder) else (data + (size - 1), -1)
    value = wide(-(signed and size > 0 and at[0] >= 0x80))
    if size > 15 + signed:
        decline()
    for _ in range(size):
        value, at = value << 8 | at[0], at + step
    return value


@implements(int.to_bytes)
def to_bytes(value: int, length: int = 1, byteorder: str = "big", *, signed: bool = False) -> bytes:
    size, is_big, rest = word(length), _is_big_endian(byteorder), wide(value)
    if not 0 < size <= _MAX_CHARACTERS:
        decline()
    data, last = allocate(size), 0
    for at in range(size):
        last, rest = wrap(rest, 8), rest >> 8
        data[size - 1 - at if is_big else at] = last
    if rest != -(signed and last < 0):
        raise OverflowError
    return Bytes(data, size)
