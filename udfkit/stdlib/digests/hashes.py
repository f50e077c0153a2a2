"""`hashlib`'s MD5, SHA-1 and SHA-2. A hash object keeps its message, and a digest hashes it."""

import ctypes
import hashlib
import struct
from ctypes import c_int64, c_uint32, c_void_p
from typing import Any, NamedTuple

from udfkit.lower import (
    Address,
    Fields,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    outlined,
    refuse,
    represents,
    stack,
    table,
)
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import fill, move, shift_down, swap_bytes
from udfkit.lowlevel.strings import Bytes, require_alike
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.digests import compression, extensions
from udfkit.stdlib.digests.encodings import to_hex

__udfkit_unchecked__ = True

_HASH: Any = type(hashlib.sha256())
_MAX_MESSAGE = 2**26
"""Updates past this are left to CPython, which need not keep them."""
_NAMES = "md5", "sha1", "sha256", "sha512"


class _Algorithm(NamedTuple):
    compress: Any
    start: bytes
    word_size: int
    is_big_endian: bool = True


@compile_time
def _algorithm(name: str) -> _Algorithm:
    def slots(*words: int) -> bytes:
        return struct.pack(f"{len(words)}Q", *words)

    counting = 0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476
    best = vars(compression) | extensions.for_this_processor()
    return {
        "md5": _Algorithm(compression.md5, slots(*counting), 4, False),
        "sha1": _Algorithm(best["sha1"], slots(*counting, 0xC3D2E1F0), 4),
        "sha256": _Algorithm(best["sha256"], slots(*compression.root_fractions(2, 8, 32)), 4),
        "sha512": _Algorithm(compression.sha512, slots(*compression.root_fractions(2, 8, 64)), 8),
    }[name]


@outlined
def _digest(name: Static[str], data: Address, size: int) -> bytes:
    compress, start, word_size, is_big_endian = _algorithm(name)
    block_size, count = 16 * word_size, len(start) // 8
    spend_on(size)
    # The last bytes, a set bit, zeros, and the length in bits make one or two more blocks.
    rest, tail = size % block_size, stack(2 * block_size)
    body = size - rest
    padded = block_size if rest < 14 * word_size else 2 * block_size
    fill(tail, 0, 2 * block_size)
    move(tail, data + body, rest)
    tail[rest] = 0x80
    (tail + padded).view(c_int64)[-1] = swap_bytes(8 * size) if is_big_endian else 8 * size

    state = stack(len(start)).view(c_int64)
    move(state, table(start), len(start))
    for at in range(0, body + padded, block_size):
        compress(state, data + at if at < body else tail + (at - body))

    digest = allocate(count * word_size)
    for at in range(count):
        word = shift_down(swap_bytes(state[at]), 64 - 8 * word_size) if is_big_endian else state[at]
        digest.view(c_uint32 if word_size == 4 else c_int64)[at] = word
    return Bytes(digest, count * word_size)


class _Message(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("size", c_int64),
        ("capacity", c_int64),  # Zero while the bytes are borrowed.
    )


_MESSAGE_SIZE = ctypes.sizeof(_Message)


@represents(_HASH)
class Hash(Fields):
    name: Any
    message: Address


def _start(name: str, data: Address, size: int) -> Any:
    address = allocate(_MESSAGE_SIZE)
    message = address.view(_Message)
    message.data, message.size, message.capacity = data, size, 0
    return Hash(name, address)


def _define(name: str) -> None:
    @implements(getattr(hashlib, name), fold=False)
    def construct(data: bytes = b"", /, *, usedforsecurity: bool = True) -> Any:
        return _start(name, inside(data).data, inside(data).size)


for _name in _NAMES:
    _define(_name)


@implements(hashlib.new, fold=False)
def new(name: Static[str], data: bytes = b"", *, usedforsecurity: bool = True) -> Any:
    if name not in _NAMES:
        refuse("of the hashes, only md5, sha1, sha256 and sha512 are compiled")
    return _start(name, inside(data).data, inside(data).size)


@implements(_HASH.copy, fold=False)
def copy(self: _HASH) -> Any:
    message = inside(self).message.view(_Message)
    return _start(inside(self).name, message.data, message.size)


@outlined
def _append(address: Address, data: Address, more: int) -> None:
    message = address.view(_Message)
    size = message.size + more
    if size > message.capacity:
        if size > _MAX_MESSAGE:
            decline()
        room = allocate(2 * size)
        move(room, message.data, message.size)
        message.data, message.capacity = room, 2 * size
    move(message.data + message.size, data, more)
    message.size = size


@implements(_HASH.update, fold=False)
def update(self: _HASH, data: bytes, /) -> None:
    _append(inside(self).message, inside(data).data, inside(data).size)


@implements(_HASH.digest, fold=False)
def digest(self: _HASH) -> bytes:
    message = inside(self).message.view(_Message)
    for name in _NAMES:
        if inside(self).name == name:
            return _digest(name, message.data, message.size)
    return decline()


@implements("hashlib.compare_digest", fold=False)
def compare_digests(a: str | bytes, b: str | bytes, /) -> bool:
    """Like CPython's, it does not stop at the first difference."""
    require_alike(a, b)
    if isinstance(a, str) and not (a.isascii() and b.isascii()):
        raise TypeError
    differences = len(a) ^ len(b)
    spend_on(len(a))
    for at in range(min(len(a), len(b))):
        differences |= inside(a).data[at] ^ inside(b).data[at]
    return differences == 0


@implements(_HASH.hexdigest, fold=False)
def hexdigest(self: _HASH) -> str:
    return to_hex(digest(self))
