"""Decimals: arithmetic, rounding, and casts to and from text.

`/` and `//` are those of floats, and a comparison is that of the two sides' common type.
"""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Constant,
    Int8,
    Int32,
    Requested,
    ShapesCode,
    Unchecked,
    Units,
    Unscaled,
    Utf8,
    checked_add,
    checked_multiply,
    checked_subtract,
    plain_decimal,
    wide,
)
from udfkit_functions._scanning import is_digit, peek, skip_spaces
from udfkit_functions.numbers.casts import rescale, rescaling, round_off

_MAX_DIGITS, _WORD_DIGITS = 38, 18


class _Room(NamedTuple):
    """How many bits an operation works in, and its result's bound: 0 if the types ensure it."""

    bits: int
    bound: int


class _Aligned(NamedTuple):
    """How to bring each of two operands to their result's scale."""

    a: tuple[int, int, int, int]
    b: tuple[int, int, int, int]
    room: _Room


def _room(result: pa.DataType, needed_digits: int) -> _Room:
    bound = 10**result.precision if needed_digits > result.precision else 0
    return _Room(64 if result.precision <= _WORD_DIGITS else 128, bound)


def _bounded(units: int, room: _Room) -> int:
    if room.bound and (units <= -room.bound) | (units >= room.bound):
        raise OverflowError("the result has too many digits for its decimal type")
    return units


def _common_digits(a: pa.DataType, b: pa.DataType) -> int:
    return max(a.precision - a.scale, b.precision - b.scale) + max(a.scale, b.scale)


def _aligned(a_type: pa.DataType, b_type: pa.DataType, result_type: pa.DataType) -> _Aligned:
    room = _room(result_type, _common_digits(a_type, b_type) + 1)
    return _Aligned(rescaling(a_type, result_type), rescaling(b_type, result_type), room)


def _sum_type(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    return pa.decimal128(min(_common_digits(a, b) + 1, _MAX_DIGITS), max(a.scale, b.scale))


@udf(name="+", aliases=["add"], returns=_sum_type, prepare=_aligned)
def _add(a: Unscaled, b: Unscaled, *, state: _Aligned) -> Unchecked[Units]:
    x, y = rescale(a.units, state.a), rescale(b.units, state.b)
    return _bounded(checked_add(x, y, state.room.bits), state.room)


@_add.overload
def _positive(a: Units) -> Unchecked[Units]:
    return a


@udf(name="-", aliases=["subtract"], returns=_sum_type, prepare=_aligned)
def _subtract(a: Unscaled, b: Unscaled, *, state: _Aligned) -> Unchecked[Units]:
    x, y = rescale(a.units, state.a), rescale(b.units, state.b)
    return _bounded(checked_subtract(x, y, state.room.bits), state.room)


@_subtract.overload
def _negate(a: Units) -> Unchecked[Units]:
    return -a


def _product_type(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    """Two factors that each fit 64 bits give a product that must, too."""
    scale = a.scale + b.scale
    if scale > _MAX_DIGITS:
        raise ValueError(
            f"the product needs {scale} decimal places, and {_MAX_DIGITS} is the most. "
            "Cast a factor to DOUBLE or to fewer places."
        )
    is_narrow = max(a.precision, b.precision) <= _WORD_DIGITS and scale < _WORD_DIGITS
    most = _WORD_DIGITS if is_narrow else _MAX_DIGITS
    return pa.decimal128(min(a.precision + b.precision, most), scale)


def _product_room(a_type: pa.DataType, b_type: pa.DataType, result_type: pa.DataType) -> _Room:
    return _room(result_type, a_type.precision + b_type.precision)


@udf(name="*", aliases=["multiply"], returns=_product_type, prepare=_product_room)
def _multiply(a: Unscaled, b: Unscaled, *, state: _Room) -> Unchecked[Units]:
    return _bounded(checked_multiply(a.units, b.units, state.bits), state)


def _remainder_type(a: pa.DataType, b: pa.DataType) -> pa.DataType | None:
    """None leaves the call to floats."""
    digits = _common_digits(a, b)
    return pa.decimal128(digits, max(a.scale, b.scale)) if digits <= _MAX_DIGITS else None


@udf(name="%", aliases=["mod"], returns=_remainder_type, prepare=_aligned)
def _remainder(a: Unscaled, b: ShapesCode[Unscaled], *, state: _Aligned) -> Unchecked[Units]:
    rest = abs(rescale(a.units, state.a)) % abs(rescale(b.units, state.b))
    return -rest if a.units < 0 else rest


@udf(name="abs")
def _absolute(a: Units) -> Unchecked[Units]:
    return abs(a)


@udf(name="sign")
def _sign(x: Units) -> Unchecked[Int8]:
    return (x > 0) - (x < 0)


def _whole_type(x: pa.DataType) -> pa.DataType:
    return pa.decimal128(x.precision, 0)


@udf(name="ceil", aliases=["ceiling"], returns=_whole_type)
def _ceil(x: Unscaled) -> Unchecked[Units]:
    return -(-x.units // 10**x.scale)


@udf(name="floor", returns=_whole_type)
def _floor(x: Unscaled) -> Unchecked[Units]:
    return x.units // 10**x.scale


def _truncated_type(x: pa.DataType, places: int) -> pa.DataType:
    return pa.decimal128(x.precision, min(max(places, 0), x.scale))


def _rounded_type(x: pa.DataType, places: int) -> pa.DataType:
    """A carry takes the room of a dropped place, and where there is none, one more digit."""
    if x.scale == 0 and -x.precision <= places < 0:
        return pa.decimal128(min(x.precision + 1, _MAX_DIGITS), 0)
    return _truncated_type(x, places)


def _to_places(x: Unscaled, places: int, divide: Callable[[int, int], int]) -> int:
    if places >= x.scale:
        return x.units
    if x.scale - places > x.precision:
        return 0
    steps = divide(x.units, 10 ** (x.scale - places))
    return steps if places >= 0 else steps * 10**-places


def _cut_off(units: int, power: int) -> int:
    size = abs(units) // power
    return -size if units < 0 else size


def _round_off_to_even(units: int, power: int) -> int:
    steps, rest = divmod(units, power)
    return steps + (rest + (steps & 1) > power // 2)


@udf(name="round", returns=_rounded_type)
def _round(x: Unscaled, places: Constant[Int32] = 0) -> Unchecked[Units]:
    return _to_places(x, places, round_off)


@udf(name="round_even", aliases=["roundbankers"], returns=_rounded_type)
def _round_even(x: Unscaled, places: Constant[Int32]) -> Unchecked[Units]:
    return _to_places(x, places, _round_off_to_even)


@udf(name="trunc", returns=_truncated_type)
def _trunc(x: Unscaled, places: Constant[Int32] = 0) -> Unchecked[Units]:
    return _to_places(x, places, _cut_off)


@udf(name="cast")
def _to_text(value: Unscaled) -> Utf8:
    if value.scale == 0:
        return str(value.units).encode()
    whole, fraction = divmod(abs(value.units), 10**value.scale)
    sign = "-" if value.units < 0 else ""
    lead = sign if value.scale == value.precision else f"{sign}{whole}"
    return f"{lead}.{fraction:0{value.scale}d}".encode()


_ZERO, _POINT, _PLUS, _MINUS, _UNDERSCORE, _LETTER_E = b"0.+-_e"
_MAX_EXPONENT = 2**15 - 1
_POWERS = [10**count for count in range(_WORD_DIGITS + 1)]


def _has_digit(text: bytes, at: int) -> bool:
    return is_digit(peek(text, at))


def _skip_sign(text: bytes, at: int) -> tuple[int, bool]:
    byte = peek(text, at)
    return at + ((byte == _PLUS) | (byte == _MINUS)), byte == _MINUS


def _skip_digits(text: bytes, at: int) -> tuple[int, int]:
    """The end of a run of digits, which single underscores may group, and how many they are."""
    count = 0
    while _has_digit(text, at):
        at, count = at + 1, count + 1
        at += _has_digit(text, at + 1) and text[at] == _UNDERSCORE
    return at, count


def _read_exponent(text: bytes, at: int) -> tuple[int, int]:
    """Where an exponent ends, and its value. With none, that is `at` and 0."""
    if at == len(text) or text[at] | 0x20 != _LETTER_E:
        return at, 0
    start, is_negative = _skip_sign(text, at + 1)
    end, size = _skip_digits(text, start)[0], 0
    for index in range(start, end):
        if text[index] != _UNDERSCORE and size <= _MAX_EXPONENT:
            size = size * 10 + text[index] - _ZERO
    if end == start or size > _MAX_EXPONENT:
        return at, 0
    return end, -size if is_negative else size


def _parse(text: bytes, precision: int, scale: int) -> int:
    """The units of a number in any notation, with a half rounded away from zero."""
    at, is_negative = _skip_sign(text, skip_spaces(text, 0))
    end, whole_digits = _skip_digits(text, at)
    places = 0
    if end < len(text) and text[end] == _POINT:
        end, places = _skip_digits(text, end + 1)
    after, exponent = _read_exponent(text, end)
    if whole_digits + places == 0 or skip_spaces(text, after) != len(text):
        raise ValueError("the text is not a number")
    units = wide(0) if precision > _WORD_DIGITS else 0
    wanted = whole_digits + exponent + scale
    while wanted >= 0 and (at < end or units != 0):
        at += at < end and not _has_digit(text, at)
        digit = text[at] - _ZERO if at < end else 0
        if wanted == 0:
            units += digit >= 5
        elif units < 10 ** (precision - 1):
            units = units * 10 + digit
        else:
            raise OverflowError("the value is out of range")
        at, wanted = at + 1, wanted - 1
    return -units if is_negative else units


def _target(result_type: pa.DataType) -> tuple[int, int, _Room]:
    return result_type.precision, result_type.scale, _room(result_type, _MAX_DIGITS + 1)


@udf(name="cast", prepare=_target)
def _from_text(value: Utf8, *, state: tuple[int, int, _Room]) -> Unchecked[Requested[Units]]:
    precision, scale, room = state
    units, places = plain_decimal(value)
    if places >= 0 and 0 <= scale - places <= _WORD_DIGITS:
        return _bounded(checked_multiply(units, _POWERS[scale - places], room.bits), room)
    return _bounded(_parse(value, precision, scale), room)
