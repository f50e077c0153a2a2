"""CRC-32, eight bytes at a time."""

import binascii
import functools
import struct
import zlib
from ctypes import c_int64, c_uint32

from udfkit.lower import Address, compile_time, implements, inside, outlined, table
from udfkit.lowlevel.integers import wrap
from udfkit.lowlevel.task import spend_on

__udfkit_unchecked__ = True

_ONES = 0xFFFFFFFF


@compile_time
@functools.cache
def _remainders() -> bytes:
    """For each count of zero bytes below eight, the remainder of each byte followed by those."""
    messages = (bytes([byte]) + bytes(zeros) for zeros in range(8) for byte in range(256))
    return struct.pack("2048I", *(zlib.crc32(message, _ONES) ^ _ONES for message in messages))


@outlined
def _update(crc: int, data: Address, size: int) -> int:
    remainders, end = table(_remainders(), c_uint32), data + size
    spend_on(size)
    while end - data >= 8:
        word, crc, data = data.view(c_int64)[0] ^ crc, 0, data + 8
        for byte in (0, 1, 2, 3, 4, 5, 6, 7):
            crc ^= remainders[256 * (7 - byte) + (word >> 8 * byte & 0xFF)]
    while data < end:
        crc, data = crc >> 8 ^ remainders[(crc ^ data[0]) & 0xFF], data + 1
    return crc


@implements(zlib.crc32, binascii.crc32)
def crc32(data: bytes, value: int = 0, /) -> int:
    return ~_update(~wrap(value, 64) & _ONES, inside(data).data, inside(data).size) & _ONES
