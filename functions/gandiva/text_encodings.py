"""Values as bytes, and bytes as text: hexadecimal, binary, base64 and UTF-8."""

import binascii
import struct
from base64 import b64decode
from collections.abc import Iterator
from string import ascii_letters, digits, hexdigits
from typing import Annotated, Any

import pyarrow as pa

from udfkit.native import Utf8, Variable, wrap
from udfkit_functions.gandiva import NAMESPACE, udf
from udfkit_functions.gandiva._numbers import Word
from udfkit_functions.gandiva._text import Octets, character_size
from udfkit_functions.text import digests, encodings

_HEX_DIGITS = hexdigits.encode()
_BASE64_DIGITS = (ascii_letters + digits + "+/").encode()
_BYTES = bytes(range(256))

NAMESPACE.add(digests.to_base64.definitions[0], "base64")
NAMESPACE.add(encodings.encode.definitions[0], "convert_toUTF8")


def _bits(value_type: pa.DataType) -> int:
    return int(value_type.bit_width)


@udf(name="bin", prepare=_bits)
def binary_digits(value: Word, *, state: int) -> Utf8:
    """An integer's two's complement in binary digits."""
    return format(wrap(value, state, False), "b").encode()


@udf(name="to_hex", aliases=["hex"], prepare=_bits)
def hexadecimal(value: Word, *, state: int) -> Utf8:
    """Bytes, text or an integer's two's complement in hexadecimal."""
    return format(wrap(value, state, False), "X").encode()


@hexadecimal.overload
def _hexadecimal_of_bytes(value: Octets) -> Utf8:
    return binascii.hexlify(value).upper()


@udf(aliases=["unhex"])
def from_hex(text: Utf8) -> bytes | None:
    """The bytes that pairs of hexadecimal digits stand for, or null for any other text."""
    return None if len(text) % 2 or text.lstrip(_HEX_DIGITS) else binascii.unhexlify(text)


@udf
def unbase64(text: Utf8) -> bytes:
    """The bytes of the base64 at the start of `text`, which needs no padding."""
    size = len(text) - len(text.lstrip(_BASE64_DIGITS))
    size -= size % 4 == 1
    if text and size == 0:
        raise ValueError("the text is not base64")
    return b64decode(text[:size] + b"=="[: -size % 4])


def _unescaped(text: bytes) -> Iterator[bytes]:
    start, at = 0, text.find(b"\\")
    while 0 <= at < len(text) - 3:
        pair = text[at + 2 : at + 4]
        if text[at + 1] in b"xX" and not pair.lstrip(_HEX_DIGITS):
            yield text[start:at] + binascii.unhexlify(pair)
            start = at + 4
        at = text.find(b"\\", at + 1)
    yield text[start:]


@udf
def binary_string(text: Utf8) -> bytes:
    r"""The bytes of `text`, in which `\x41` stands for one byte."""
    return b"".join(_unescaped(text)) if b"\\" in text else text


@udf(name="chr")
def character(code: Word) -> Utf8:
    """The one byte `code`, modulo 256."""
    return _BYTES[code % 256 : code % 256 + 1]


@udf
def binary(value: Octets) -> bytes:
    """The same bytes."""
    return value


@udf(name="convert_fromUTF8", aliases=["convert_fromutf8"])
def as_text(value: bytes) -> Utf8:
    """The same bytes as a string, valid or not."""
    return value


def _valid_runs(value: bytes) -> Iterator[bytes]:
    """What lies between the bytes that are no part of a character."""
    start = at = 0
    while at < len(value):
        size = character_size(value, at)
        if size == 0 or any(byte >> 6 != 2 for byte in value[at + 1 : at + size]):
            yield value[start:at]
            start, size = at + 1, 1
        at += size
    yield value[start:]


@udf(name="convert_replaceUTF8", aliases=["convert_replaceutf8"])
def as_valid_text(value: bytes, replacement: Utf8) -> Utf8:
    """Bytes as a string, with `replacement` for each that is no part of a character."""
    if len(replacement) > 1:
        raise ValueError("the replacement must be empty or one byte")
    return value if value.isascii() else replacement.join(_valid_runs(value))


def _define_packing(name: str, type: pa.DataType, layout: str) -> None:
    @udf(name=f"convert_to{name}")
    def pack(value: Annotated[Any, Variable(str(type), (type,))]) -> bytes:
        """The bytes of a value: with `_be` the most significant first, and without it last."""
        return struct.pack(layout, value)


_define_packing("BOOLEAN_BYTE", pa.bool_(), "<?")
for _name, _type, _code in (
    ("INT", pa.int32(), "i"),
    ("BIGINT", pa.int64(), "q"),
    ("FLOAT", pa.float32(), "f"),
    ("DOUBLE", pa.float64(), "d"),
    ("TIME_EPOCH", pa.time32("ms"), "i"),
    ("DATE_EPOCH", pa.date64(), "q"),
    ("TIMESTAMP_EPOCH", pa.timestamp("ms"), "q"),
):
    _define_packing(_name, _type, f"<{_code}")
    _define_packing(f"{_name}_be", _type, f">{_code}")
