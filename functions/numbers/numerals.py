"""Booleans and numbers as text, and text as booleans and numbers."""

import math

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Float32,
    Float64,
    Int32,
    Int64,
    Requested,
    Utf8,
    float32_text,
    parse_float32,
    parse_integer,
)
from udfkit_functions.numbers.casts import Whole

_DIGITS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@udf(name="cast")
def _text_to_bool(value: Utf8) -> bool:
    word = value.lower()
    if word in (b"true", b"t", b"yes", b"y", b"1"):
        return True
    if word in (b"false", b"f", b"no", b"n", b"0"):
        return False
    raise ValueError("the text is not a boolean")


@udf(name="cast", prepare=lambda result_type: result_type != pa.uint64())
def _text_to_integer(value: Utf8, *, state: bool) -> Requested[Whole]:
    return parse_integer(value, state)


@udf(name="cast")
def _text_to_double(value: Utf8) -> Float64:
    return float(value)


@udf(name="cast")
def _text_to_float(value: Utf8) -> Float32:
    return parse_float32(value)


@udf(name="cast")
def _bool_to_text(value: bool) -> Utf8:
    return b"true" if value else b"false"


@udf(name="cast")
def _integer_to_text(value: Whole) -> str:
    return str(value)


def _is_negative_nan(value: float) -> bool:
    return value != value and math.copysign(1.0, value) < 0


@udf(name="cast")
def _double_to_text(value: Float64) -> str:
    return "-nan" if _is_negative_nan(value) else repr(value)


@udf(name="cast")
def _float_to_text(value: Float32) -> str:
    return "-nan" if _is_negative_nan(value) else float32_text(value)


@udf
def to_base(number: Int64, radix: Int32, min_length: Int32 = 0) -> Utf8:
    """A number that is not negative in a base from 2 to 36, with zeros to make `min_length`.

    >>> to_base(255, 16), to_base(5, 2, 8)
    ('FF', '00000101')
    """
    if number < 0:
        raise ValueError("the number cannot be negative")
    if not 2 <= radix <= 36:
        raise ValueError("the radix must be from 2 to 36")
    if not 0 <= min_length <= 64:
        raise ValueError("min_length must be from 0 to 64")
    digits = b""
    while number > 0 or not digits:
        number, digit = divmod(number, radix)
        digits += _DIGITS[digit : digit + 1]
    return digits[::-1].rjust(min_length, b"0")
