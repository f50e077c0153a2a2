"""Bytes to and from hexadecimal, base64 and base32."""

import base64
import binascii
import functools
import string
from ctypes import c_int8, c_int64, c_uint16, c_uint32
from typing import Any

from udfkit.lower import (
    ADDRESS,
    LANES,
    Address,
    Effect,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    instruction,
    outlined,
    table,
)
from udfkit.lowlevel.arena import allocate, commit, reserve
from udfkit.lowlevel.intrinsics import fill, shift_down, store_lanes, swap_bytes
from udfkit.lowlevel.strings import Bytes, Text, is_ascii

__udfkit_unchecked__ = True

_PAD = ord("=")
_LETTERS = (string.ascii_uppercase + string.ascii_lowercase + string.digits).encode()
_STANDARD, _URL_SAFE = b"+/", b"-_"
_BASE32 = (string.ascii_uppercase + "234567").encode()

_INTERLEAVED = ", ".join(f"i32 {at // 2 + at % 2 * 16}" for at in range(32))
_hex_lanes = instruction(
    f"""
    load <16 x i8>, ptr $0, align 1
    lshr <16 x i8> $a, splat (i8 4)
    and <16 x i8> $a, splat (i8 15)
    shufflevector <16 x i8> $b, <16 x i8> $c, <32 x i32> <{_INTERLEAVED}>
    icmp sgt <32 x i8> $d, splat (i8 9)
    select <32 x i1> $e, <32 x i8> splat (i8 {ord("a") - 10}), <32 x i8> splat (i8 {ord("0")})
    add <32 x i8> $d, $f
    """,
    [ADDRESS],
    LANES,
    Effect.COSTLY,
)


@implements(bytes.hex)
def to_hex(value: bytes) -> str:
    data, size, _ = inside(value)
    start = allocate(2 * size)
    for at in range(0, size, 16):
        store_lanes(start + 2 * at, _hex_lanes(data + at))
    return Text(start, 2 * size, True)


@implements(binascii.hexlify, binascii.b2a_hex)
def hexlify(data: bytes) -> bytes:
    return to_hex(data).encode()


@compile_time
@functools.cache
def _values(*alphabets: bytes) -> bytes:
    """Each byte's place in any of the alphabets, or -1."""
    return bytes(max(letters.find(byte) for letters in alphabets) & 0xFF for byte in range(256))


def _ascii_bytes(text: Any) -> tuple[Address, int]:
    data, size = inside(text).data, inside(text).size
    if isinstance(text, str) and not is_ascii(data, size):
        raise ValueError
    return data, size


@implements(binascii.unhexlify, binascii.a2b_hex)
def unhexlify(hexstr: str | bytes, /) -> bytes:
    data, size = _ascii_bytes(hexstr)
    values = table(_values(b"0123456789abcdef", b"0123456789ABCDEF"), c_int8)
    start, wrong = allocate(size >> 1), -(size & 1)
    for at in range(size >> 1):
        byte = values[data[2 * at]] << 4 | values[data[2 * at + 1]]
        start[at], wrong = byte, wrong | byte
    if wrong < 0:
        raise binascii.Error
    return Bytes(start, size >> 1)


@compile_time
@functools.cache
def _letter_pairs(last_two: bytes) -> bytes:
    letters = _LETTERS + last_two
    return bytes(letter for first in letters for second in letters for letter in (first, second))


def _four_letters(group: int, last_two: bytes) -> int:
    pairs = table(_letter_pairs(last_two), c_uint16)
    return pairs[group >> 12 & 0xFFF] | pairs[group & 0xFFF] << 16


@outlined
def _encode(value: bytes, last_two: Static[bytes]) -> bytes:
    data, size, _ = inside(value)
    groups = (size + 2) // 3
    start, missing = allocate(4 * groups), 3 * groups - size
    for at in range(groups):
        group = shift_down(swap_bytes((data + 3 * at).view(c_int64)[0]), 40)
        group &= -1 << 8 * missing if at == groups - 1 else -1
        start.view(c_uint32)[at] = _four_letters(group, last_two)
    (start + 4 * groups - missing).view(c_uint16)[0] = _PAD << 8 | _PAD
    return Bytes(start, 4 * groups)


@implements(base64.b64encode, base64.standard_b64encode)
def b64encode(s: bytes) -> bytes:
    return _encode(s, _STANDARD)


@implements(base64.urlsafe_b64encode)
def urlsafe_b64encode(s: bytes) -> bytes:
    return _encode(s, _URL_SAFE)


@outlined
def _decode(data: Address, size: int, values: Any, validate: bool) -> tuple[bool, bytes]:
    """Whether the text is base64, and of what. Odd padding declines: Pythons differ on it."""
    start = to = reserve(size)
    at = 0
    while at + 4 <= size:
        group = 0
        for letter in (0, 1, 2, 3):
            group = group << 6 | values[data[at + letter]]
        if group < 0:
            break
        to.view(c_int64)[0] = swap_bytes(group << 40)
        to, at = to + 3, at + 4
    bits = letters = pads = 0
    for index in range(at, size):
        value = values[data[index]]
        if data[index] == _PAD:
            pads += 1
        elif value < 0:
            if validate and not pads:
                return False, Bytes(start, 0)
            if validate:
                decline()
        elif pads:
            decline()
        else:
            bits, letters = bits << 6 | value, letters + 1 & 3
            if letters != 1:
                to[0], to = bits >> 2 * (-letters & 3), to + 1
    wanted = -letters & 3
    if validate and pads > wanted:
        decline()
    commit(to)
    return letters != 1 and pads >= wanted, Bytes(start, to - start)


def _decoded(text: Any, last_two: bytes, validate: bool) -> bytes:
    values = table(_values(_LETTERS + _STANDARD, _LETTERS + last_two), c_int8)
    is_valid, value = _decode(*_ascii_bytes(text), values, validate)
    if not is_valid:
        raise binascii.Error
    return value


@implements(base64.b64decode)
def b64decode(s: str | bytes, altchars: None = None, validate: bool = False) -> bytes:
    return _decoded(s, _STANDARD, validate)


@implements(base64.standard_b64decode)
def standard_b64decode(s: str | bytes) -> bytes:
    return b64decode(s)


@implements(base64.urlsafe_b64decode)
def urlsafe_b64decode(s: str | bytes) -> bytes:
    return _decoded(s, _URL_SAFE, False)


@implements(base64.b32encode)
@outlined
def b32encode(s: bytes) -> bytes:
    data, size, _ = inside(s)
    letters, room = (8 * size + 4) // 5, (size + 4) // 5 * 8
    start = allocate(room)
    fill(start, _PAD, room)
    for at in range(letters):
        byte = 5 * at >> 3
        pair = data[byte] << 8 | (data[byte + 1] if byte + 1 < size else 0)
        start[at] = table(_BASE32)[pair >> 11 - (5 * at & 7) & 31]
    return Bytes(start, room, True)


@implements(base64.b32decode)
@outlined
def b32decode(s: str | bytes, casefold: bool = False) -> bytes:
    text = Bytes(*_ascii_bytes(s))
    letters = (text.upper() if casefold else text).rstrip(b"=")
    if len(text) % 8 or len(text) - len(letters) not in (0, 1, 3, 4, 6):
        raise binascii.Error
    start = to = allocate(len(letters))
    bits = count = 0
    for letter in letters:
        if (value := table(_values(_BASE32), c_int8)[letter]) < 0:
            raise binascii.Error
        bits, count = bits << 5 | value, count + 5
        if count >= 8:
            count -= 8
            to[0], to = bits >> count, to + 1
    return Bytes(start, to - start)
