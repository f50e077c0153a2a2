"""Casts to text and to bytes, cut to a length."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any

import pyarrow as pa

from udfkit.native import Int64, ShapesCode, Utf8, Variable, civil_from_days, float32_text
from udfkit_functions._division import toward_zero
from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._calendar import DAY, HOUR, MINUTE, SECOND
from udfkit_functions.gandiva._text import Octets, character_size
from udfkit_functions.time._writing import padded

Writer = Callable[[Any], bytes]


def _integer(value: int) -> bytes:
    return str(value).encode()


def _as_in_java(value: float, shortest: str) -> bytes:
    """From Python's notation. Java's has an exponent below 0.001 and from 10,000,000 up."""
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return shortest.encode()
    if math.isnan(value):
        return b"NaN"
    sign = b"-" if value < 0 else b""
    if math.isinf(value):
        return sign + b"Infinity"
    mantissa, _, exponent = shortest.encode().removeprefix(b"-").partition(b"e")
    whole, _, fraction = mantissa.partition(b".")
    digits = (whole + fraction).lstrip(b"0")
    power = int(exponent or b"0") + len(digits) - len(fraction) - 1
    return sign + digits[:1] + b"." + (digits[1:].rstrip(b"0") or b"0") + b"E" + _integer(power)


def _day(days: int) -> bytes:
    if not -(2**31) <= days < 2**31:
        raise ValueError("the date is out of range")
    year, month, day = civil_from_days(days)
    text = padded(b"-" if year < 0 else b"", abs(year), 4)
    return padded(padded(text + b"-", month, 2) + b"-", day, 2)


def _timestamp(millis: int) -> bytes:
    text, time = _day(millis // DAY), millis % DAY
    text = padded(text + b" ", time // HOUR, 2)
    text = padded(text + b":", time // MINUTE % 60, 2)
    text = padded(text + b":", time // SECOND % 60, 2)
    return padded(text + b".", time % SECOND, 3)


_NUMBERS: dict[pa.DataType, Writer] = {
    pa.int32(): _integer,
    pa.int64(): _integer,
    pa.float32(): lambda value: _as_in_java(value, float32_text(value)),
    pa.float64(): lambda value: _as_in_java(value, repr(value)),
}
_WRITERS: dict[pa.DataType, Writer] = {
    **_NUMBERS,
    pa.bool_(): lambda value: b"true" if value else b"false",
    pa.date64(): lambda millis: _day(toward_zero(millis, DAY)),
    pa.timestamp("ms"): _timestamp,
}
Number = Annotated[Any, Variable("number", tuple(_NUMBERS))]
Scalar = Annotated[Any, Variable("scalar", tuple(_WRITERS))]


def _writer(value_type: pa.DataType) -> Writer:
    return _WRITERS[value_type]


def _cut(text: bytes, length: int) -> bytes:
    if length < 0:
        raise ValueError("the length cannot be negative")
    return text[:length]


@udf(name="castVARCHAR", aliases=["varchar"], prepare=_writer)
def to_text(value: Scalar, length: ShapesCode[Int64], *, state: Writer) -> Utf8:
    """Up to `length` characters of a value's text. A length of 0 keeps all of a string."""
    return _cut(state(value), length)


@to_text.overload
def _decimal_to_text(value: Decimal, length: ShapesCode[Int64]) -> Utf8:
    return _cut(str(value).encode(), length)


@to_text.overload
def _bytes_to_text(value: Octets, length: ShapesCode[Int64]) -> Utf8:
    head = _cut(value, length or len(value))
    if len(head) == len(value) or head.isascii():
        return head
    end = 0
    for _ in range(length):
        if end < len(value):
            if not (size := character_size(value, end)):
                raise ValueError(f"the text is not valid UTF-8 at byte {end}")
            end += size
    return value[:end]


@udf(name="castVARBINARY", prepare=_writer)
def to_bytes(value: Number, length: ShapesCode[Int64], *, state: Writer) -> bytes:
    """Up to `length` bytes of a value's text. A length of 0 keeps all of a string."""
    return _cut(state(value), length)


@to_bytes.overload
def _bytes_to_bytes(value: Octets, length: ShapesCode[Int64]) -> bytes:
    return _cut(value, length or len(value))
