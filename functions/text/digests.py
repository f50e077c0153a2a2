"""Hashes, and bytes as text: hexadecimal, binary, base64 and UTF-8."""

import binascii
import hashlib
from base64 import b64decode, b64encode
from typing import Annotated

import pyarrow as pa

from udfkit import udf
from udfkit.native import HUGEINT, UInt64, Unchecked, Utf8, Variable, wide, wrap

Long = Annotated[int, Variable("long integer", (pa.int64(), pa.uint64(), HUGEINT))]
_ZERO = ord("0")


@udf
def md5(value: Utf8) -> Utf8:
    """The MD5 hash of text or bytes, in hexadecimal.

    >>> md5("abc")
    '900150983cd24fb0d6963f7d28e17f72'
    """
    return hashlib.md5(value, usedforsecurity=False).hexdigest().encode()


@md5.overload
def _md5_of_bytes(value: bytes) -> Utf8:
    return hashlib.md5(value, usedforsecurity=False).hexdigest().encode()


def _md5_word(value: bytes, start: int) -> int:
    digest, word = hashlib.md5(value, usedforsecurity=False).digest(), wide(0)
    for at in (7, 6, 5, 4, 3, 2, 1, 0):
        word = word << 8 | digest[start + at]
    return word


@udf
def md5_number_upper(value: Utf8) -> Unchecked[UInt64]:
    """The first eight bytes of the MD5 hash, as a little-endian number.

    >>> md5_number_upper("a")
    12157170054180749580
    """
    return _md5_word(value, 0)


@udf
def md5_number_lower(value: Utf8) -> Unchecked[UInt64]:
    """The last eight bytes of the MD5 hash, as a little-endian number.

    >>> md5_number_lower("a")
    7000413967451013937
    """
    return _md5_word(value, 8)


@udf
def sha1(value: Utf8) -> Utf8:
    """The SHA-1 hash of text or bytes, in hexadecimal.

    >>> sha1("abc")
    'a9993e364706816aba3e25717850c26c9cd0d89d'
    """
    return hashlib.sha1(value, usedforsecurity=False).hexdigest().encode()


@sha1.overload
def _sha1_of_bytes(value: bytes) -> Utf8:
    return hashlib.sha1(value, usedforsecurity=False).hexdigest().encode()


@udf
def sha256(value: Utf8) -> Utf8:
    """The SHA-256 hash of text or bytes, in hexadecimal.

    >>> sha256("abc")
    'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad'
    """
    return hashlib.sha256(value).hexdigest().encode()


@sha256.overload
def _sha256_of_bytes(value: bytes) -> Utf8:
    return hashlib.sha256(value).hexdigest().encode()


@udf(name="hex", aliases=["to_hex"])
def hexadecimal(value: Utf8) -> Utf8:
    """Bytes, text or an integer in hexadecimal. A negative integer is in two's complement.

    >>> hex("Hi"), hex(255)
    ('4869', 'FF')
    """
    return binascii.hexlify(value).upper()


@hexadecimal.overload
def _hexadecimal_of_bytes(value: bytes) -> Utf8:
    return binascii.hexlify(value).upper()


def _digits(value: int, is_huge: bool, spec: str, per_word: int) -> bytes:
    """Of the two's complement, a word at a time, since 128 unsigned bits are past `wide`."""
    low, high = format(wrap(value, 64, False), spec), wrap(value >> 64, 64, False)
    return (format(high, spec) + low.zfill(per_word) if is_huge and high else low).encode()


def _is_huge(value_type: pa.DataType) -> bool:
    return bool(value_type == HUGEINT)


@hexadecimal.overload(prepare=_is_huge)
def _hexadecimal_of_integer(value: Long, *, state: bool) -> Utf8:
    return _digits(value, state, "X", 16)


@udf(aliases=["from_hex"])
def unhex(text: Utf8) -> bytes:
    """The bytes that hexadecimal digits stand for. An odd count is read as if a 0 came first.

    >>> unhex("4869")
    b'Hi'
    """
    return binascii.unhexlify(b"0" + text if len(text) % 2 else text)


@udf(name="bin", aliases=["to_binary"])
def binary(value: Utf8) -> Utf8:
    """Text or an integer in binary digits. A negative integer is in two's complement.

    >>> bin("a"), bin(5)
    ('01100001', '101')
    """
    return bytes([_ZERO + (byte >> bit & 1) for byte in value for bit in (7, 6, 5, 4, 3, 2, 1, 0)])


@binary.overload(prepare=_is_huge)
def _binary_of_integer(value: Long, *, state: bool) -> Utf8:
    return _digits(value, state, "b", 64)


@udf(aliases=["from_binary"])
def unbin(text: Utf8) -> bytes:
    """The bytes that binary digits stand for. The first byte may have fewer than eight.

    >>> unbin("1100001")
    b'a'
    """
    found, byte = [], 0
    for at, digit in enumerate(text):
        if digit & ~1 != _ZERO:
            raise ValueError("a binary digit is 0 or 1")
        byte = (byte << 1 | digit & 1) & 0xFF
        if (len(text) - at) % 8 == 1:
            found.append(byte)
    return bytes(found)


@udf(aliases=["base64"])
def to_base64(value: bytes) -> Utf8:
    """Bytes in base64, with padding.

    >>> to_base64(b"Hi")
    'SGk='
    """
    return b64encode(value)


@udf
def from_base64(text: Utf8) -> bytes:
    """The bytes that padded base64 stands for.

    >>> from_base64("SGk=")
    b'Hi'
    """
    if len(text) % 4 or text.endswith(b"==="):
        raise ValueError("base64 comes in groups of four characters, of which two may be padding")
    return b64decode(text, validate=True)
