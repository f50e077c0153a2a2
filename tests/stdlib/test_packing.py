"""`struct` in compiled code, beside CPython's."""

import struct

import pytest
from support.harness import DECLINED, Compiled, check

from udfkit.lower import Refusal


def packed(a: int, b: int, x: float):
    return struct.pack("<b2xQf?", a, b, x, a), struct.pack("!hxIdf", a, b, x, b)


def unpacked(data: bytes, at: int):
    return struct.unpack("<bxHfQ?", data), struct.unpack_from("> 2h I d", data, at)


def test_pack():
    check(packed, [(0, 0, 0.0), (-128, 2**32 - 1, 0.1), (127, 258, float("-inf"))])


def test_unpack():
    patterns = bytes(17), bytes(range(17)), bytes(range(230, 247))
    check(unpacked, [(data, at) for data in patterns for at in (0, 1, -16)])


def test_what_struct_refuses_is_left_to_it():
    pack, unpack = Compiled(packed), Compiled(unpacked)
    assert {pack(128, 0, 0.0), pack(0, -1, 0.0), pack(0, 0, 1e39)} == {DECLINED}
    assert {unpack(bytes(16), 0), unpack(bytes(17), 2), unpack(bytes(17), -18)} == {DECLINED}


def test_native_alignment_is_refused():
    def aligned(a: int):
        return struct.pack("bq", a, a)

    with pytest.raises(Refusal, match="struct's formats"):
        Compiled(aligned)
