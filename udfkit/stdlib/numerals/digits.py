"""Writing an integer's digits, eight at a time.

Most writers return the end of what they wrote, and may overwrite the eight bytes after that.
"""

import struct
from ctypes import c_int64

from udfkit.lower import Address, Wide, inside, is_constant, outlined, table
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.integers import abs_wrapping, bit_length, divide_unsigned, wide, width, wrap
from udfkit.lowlevel.intrinsics import (
    below,
    copy,
    leading_zeros,
    quotient,
    remainder,
    shift_down,
    unlikely,
)
from udfkit.lowlevel.strings import Text

__udfkit_unchecked__ = True

ZERO = ord("0")
ZEROS = 0x3030303030303030
MAX_DIGITS = 39
"""Of a 128-bit integer."""
_POWERS = struct.pack("20Q", *(10**n for n in range(20)))
_PAIRS = "".join(f"{n:02}" for n in range(100)).encode() + bytes(8)


def ten_to(exponent: int) -> int:
    """From 0 to 19, as an unsigned word."""
    return table(_POWERS, c_int64)[exponent]


def digit_count(value: int) -> int:
    """Of an unsigned word. Zero has one digit."""
    estimate = (64 - leading_zeros(value | 1)) * 1233 >> 12  # 1233 / 4096 is about log10(2).
    return estimate + (not below(value | 1, ten_to(estimate)))


def _eight_digits(value: int) -> int:
    """A number below 10**8 as a word of text: halved into lanes of four digits, two, and one."""
    high = quotient(value, 10_000)
    fours = high | (value - high * 10_000) << 32
    high = fours * 10486 >> 20 & 0x7F0000007F
    twos = high | (fours - high * 100) << 16
    high = twos * 103 >> 10 & 0x000F000F000F000F
    return high | (twos - high * 10) << 8 | ZEROS


def _write_short(to: Address, value: int, count: int) -> Address:
    to.view(c_int64)[0] = shift_down(_eight_digits(value), 64 - 8 * count)
    return to + count


@outlined
def _write_long(to: Address, value: int, count: int) -> Address:
    while count > 24:
        to[0], to, count = ZERO, to + 1, count - 1
    if count > 16:
        to = _write_short(to, quotient(value, 10**16), count - 16)
        value, count = remainder(value, 10**16), 16
    to = _write_short(to, quotient(value, 10**8), count - 8)
    return _write_short(to, remainder(value, 10**8), 8)


def write_seventeen(to: Address, value: int) -> int:
    """Write a number as 17 digits, and count those before its last zeros."""
    first, high = quotient(value, 10**16), quotient(value, 10**8)
    middle, last = _eight_digits(high - first * 10**8), _eight_digits(value - high * 10**8)
    to[0], (to + 1).view(c_int64)[0], (to + 9).view(c_int64)[0] = ZERO + first, middle, last
    zeros = leading_zeros(last ^ ZEROS) >> 3
    return 17 - zeros - (leading_zeros(middle ^ ZEROS) >> 3) * (zeros == 8) - (value == 0)


def write_digits(to: Address, value: int, count: int) -> Address:
    """Exactly `count` digits, with zeros in front, of an unsigned word that has no more."""
    if is_constant(count) and count == 2:
        to.view(c_int64)[0] = (table(_PAIRS) + 2 * value).view(c_int64)[0]
        return to + 2
    if unlikely(count > 8):
        return _write_long(to, value, count)
    return _write_short(to, value, count)


@outlined
def _write_word(to: Address, value: int, at_least: int) -> Address:
    count = digit_count(value)
    return write_digits(to, value, count if count > at_least else at_least)


@outlined
def _write_two_words(to: Address, value: Wide, at_least: int) -> Address:
    if value >> 64 == 0:
        return _write_word(to, wrap(value, 64), at_least)
    high = divide_unsigned(value, wide(10**18))
    top = divide_unsigned(high, wide(10**18))
    middle, low = wrap(high - top * 10**18, 64), wrap(value - high * 10**18, 64)
    if top:
        to = write_digits(_write_word(to, wrap(top, 64), at_least - 36), middle, 18)
    else:
        to = _write_word(to, middle, at_least - 18)
    return write_digits(to, low, 18)


def write_magnitude(to: Address, value: int, at_least: int = 1) -> Address:
    """The digits of any integer without its sign, with zeros in front to make `at_least`."""
    if width(value) > 64:
        return _write_two_words(to, abs_wrapping(value), at_least)
    size = -value if value < 0 else +value
    if is_constant(at_least) and at_least <= 1 and below(size, 10**8):
        return _write_short(to, size, digit_count(size))
    return _write_word(to, size, at_least)


def write_sign(to: Address, is_negative: bool) -> Address:
    to[0] = ord("-")
    return to + is_negative


def write_text(to: Address, text: str) -> Address:
    """Unlike the others, this may overwrite PADDING bytes more."""
    return copy(to, inside(text).data, inside(text).size)


def finish(start: Address, end: Address) -> str:
    """Keep the ASCII text that was written since `reserve`."""
    commit(end)
    return Text(start, end - start, True)


def integer_text(value: int, size: int = 1) -> str:
    """An integer, with zeros after its sign to make `size` characters."""
    start = reserve(MAX_DIGITS + 1 + size)
    is_short = is_constant(size) and 1 < size <= 8 and width(value) <= 64
    if is_short and not unlikely(not below(value, 10**size)):
        return finish(start, write_digits(start, value, size))
    digits = 1 if is_constant(size) and size <= 1 else size - (value < 0)
    return finish(start, write_magnitude(write_sign(start, value < 0), value, digits))


@outlined
def binary_digits(value: Wide, bits: int, is_upper: bool, at_least: int) -> str:
    """The magnitude of an integer in base `2**bits`."""
    count = quotient(bit_length(value) + bits - 1, bits)
    count, rest = count if count > at_least else at_least, abs_wrapping(value)
    start, letters = reserve(count), table(b"0123456789abcdef0123456789ABCDEF") + 16 * is_upper
    at = count
    while at > 0:
        at -= 1
        start[at] = letters[wrap(rest, 64) & (1 << bits) - 1]
        rest = rest >> bits & ~(wide(-1) << 128 - bits)
    return finish(start, start + count)
