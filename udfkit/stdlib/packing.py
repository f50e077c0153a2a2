"""`struct`, for numbers, with a constant format that names its byte order."""

import re
import struct
from ctypes import c_int64
from typing import Any, NamedTuple

from udfkit.lower import (
    FLOAT,
    INT,
    Address,
    Refusal,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    instruction,
)
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import word, wrap
from udfkit.lowlevel.intrinsics import float_bits, float_from_bits, shift_down, swap_bytes
from udfkit.lowlevel.strings import Bytes

__udfkit_unchecked__ = True

_single_bits = instruction(
    "fptrunc double $0 to float\n bitcast float $a to i32\n sext i32 $b to i64", [FLOAT], INT
)
_single_from_bits = instruction(
    "trunc i64 $0 to i32\n bitcast i32 $a to float\n fpext float $b to double", [INT], FLOAT
)
_SINGLE_OVERFLOW = 2.0**128 - 2.0**103


class _Field(NamedTuple):
    code: str
    offset: int
    size: int
    is_big_endian: bool


@compile_time
def _fields(format: str) -> tuple[_Field, ...]:
    if not re.fullmatch(r"[<>!=](\s*[0-9]{0,2}[xbBhHiIlLqQfd?])*", format):
        raise Refusal(f"of struct's formats, only numbers after <, >, ! or = compile: {format!r}")
    fields, offset = [], 0
    for count, code in re.findall(r"([0-9]*)([a-zA-Z?])", format):
        size = struct.calcsize(f"={code}")
        for _ in range(int(count or 1)):
            if code != "x":
                fields.append(_Field(code, offset, size, format[0] in ">!"))
            offset += size
    return tuple(fields)


@compile_time
def _size(format: str) -> int:
    return struct.calcsize(format)


def _bits(field: _Field, value: Any) -> int:
    """Whatever `struct` would refuse is left to it."""
    if field.code == "?":
        return int(bool(value))
    if field.code in "fd":
        if not isinstance(value, int | float):
            decline()
        real = float(value)
        if field.code == "d":
            return float_bits(real)
        if _SINGLE_OVERFLOW <= abs(real) < float("inf"):
            decline()
        return _single_bits(real)
    if not isinstance(value, int) or wrap(+value, 8 * field.size, field.code.islower()) != value:
        decline()
    return wrap(+value, 64)


@implements(struct.pack)
def pack(format: Static[str], /, *values: Any) -> bytes:
    if len(values) != len(_fields(format)):
        decline()
    data = allocate(_size(format))
    for at in range(0, _size(format), 8):
        (data + at).view(c_int64)[0] = 0
    for field, value in zip(_fields(format), values):
        bits = _bits(field, value) << 64 - 8 * field.size
        # Whole words are stored, so what spills past a field is zero, as padding must be.
        bits = swap_bytes(bits) if field.is_big_endian else shift_down(bits, 64 - 8 * field.size)
        (data + field.offset).view(c_int64)[0] = bits
    return Bytes(data, _size(format))


def _read(field: _Field, data: Address) -> Any:
    bits = (data + field.offset).view(c_int64)[0]
    if field.is_big_endian:
        bits = swap_bytes(bits) >> 64 - 8 * field.size
    if field.code in "fd":
        return float_from_bits(bits) if field.code == "d" else _single_from_bits(bits)
    value = wrap(bits, 8 * field.size, field.code.islower())
    return value != 0 if field.code == "?" else value


@implements(struct.unpack_from)
def unpack_from(format: Static[str], /, buffer: bytes, offset: int = 0) -> tuple[Any, ...]:
    data, size, _ = inside(buffer)
    at = word(offset)
    at += size if at < 0 else 0
    if not 0 <= at <= size - _size(format):
        decline()
    return tuple(_read(field, data + at) for field in _fields(format))


@implements(struct.unpack)
def unpack(format: Static[str], buffer: bytes, /) -> tuple[Any, ...]:
    if len(buffer) != _size(format):
        decline()
    return unpack_from(format, buffer)
