"""`uuid`. A UUID is held as its bytes, since its integer may not fit 128 signed bits."""

import binascii
import hashlib
import re
import sys
import uuid
from typing import Any
from uuid import UUID

from udfkit.lower import Fields, decline, implements, inside, represents
from udfkit.lower.overloads import as_written
from udfkit.stdlib.containers.hashing import identify_by

_ANY_UUID: Any = UUID
_NEVER_IN_A_NUMBER = r"[!-*,./:-@G-WYZ\[-^`g-wyz{-~]"
_VARIANTS = [UUID(int=top << 61).variant for top in range(8)]


@represents(UUID, constant=lambda value: (value.bytes,))
class _Uuid(Fields):
    data: Any


def _read(text: str) -> bytes:
    if len(text) == 36 and text[8] == text[13] == text[18] == text[23] == "-":
        try:
            return binascii.unhexlify(text[:8] + text[9:13] + text[14:18] + text[19:23] + text[24:])
        except ValueError:
            pass
    digits = text.replace("urn:", "").replace("uuid:", "").strip("{}").replace("-", "")
    if len(digits) != 32 or re.search(_NEVER_IN_A_NUMBER, digits):
        raise ValueError
    try:
        return binascii.unhexlify(digits)
    except ValueError:
        return decline()  # `int` reads more than digits: a sign, spaces, `0x`, underscores.


def _made(data: bytes, version: int | None) -> UUID:
    if len(data) != 16:
        raise ValueError
    if version is None:
        return _Uuid(data)
    if not 1 <= version <= 5:
        decline()
    marks = data[6] & 0x0F | version << 4, data[7], data[8] & 0x3F | 0x80
    return _Uuid(data[:6] + bytes(marks) + data[9:])


@implements(UUID, fold=False)
def from_text(hex: str, *, version: int | None = None) -> UUID:
    return _made(_read(hex), version)


@implements(UUID, fold=False)
def from_bytes(*, bytes: bytes, version: int | None = None) -> UUID:
    return _made(bytes, version)


@implements(UUID, fold=False)
def from_integer(*, int: int, version: int | None = None) -> UUID:
    if int < 0:
        raise ValueError
    return _made(int.to_bytes(16), version)


def _define_named(target: Any, algorithm: str, version: int) -> None:
    @implements(target, fold=False)
    def named(namespace: UUID, name: str | bytes) -> UUID:
        if isinstance(name, bytes) and sys.version_info < (3, 12):
            raise TypeError
        message = namespace.bytes + (name.encode() if isinstance(name, str) else name)
        return _made(hashlib.new(algorithm, message).digest()[:16], version)


_define_named(uuid.uuid3, "md5", 3)
_define_named(uuid.uuid5, "sha1", 5)


@implements(str, fold=False)
def text_of(value: UUID, /) -> str:
    digits = value.hex
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


@implements(_ANY_UUID.bytes.fget, fold=False)
def bytes_of(value: UUID) -> bytes:
    return inside(value).data


@implements(_ANY_UUID.hex.fget, fold=False)
def digits_of(value: UUID) -> str:
    return value.bytes.hex()


@implements(_ANY_UUID.variant.fget, fold=False)
def variant_of(value: UUID) -> str:
    return _VARIANTS[value.bytes[8] >> 5]


@implements(_ANY_UUID.version.fget, fold=False)
def version_of(value: UUID) -> int | None:
    return value.bytes[6] >> 4 if value.bytes[8] >> 6 == 2 else None


as_written(UUID.urn, UUID.bytes_le)
identify_by(UUID, lambda value: value.bytes)
