"""Code points in valid UTF-8: reading, writing and stepping over them."""

from ctypes import c_int32
from typing import Any

from udfkit.lower import PADDING, Address, decline, implements, inside, outlined
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import below, count_ones, lead_lanes, least, load_lanes, most
from udfkit.lowlevel.notes import LONG, head_start
from udfkit.lowlevel.strings import Text, character_size, count_leads, is_narrow
from udfkit.lowlevel.task import spend_on

__udfkit_unchecked__ = True

CODE_POINTS = 0x110000


def read(data: Address) -> tuple[int, int]:
    """The code point at an address, and its size."""
    lead = data[0]
    if lead < 0x80:
        return lead, 1
    size = character_size(lead)
    bits = (lead & 0x7F >> size) << 18 | (data[1] & 63) << 12 | (data[2] & 63) << 6 | data[3] & 63
    return bits >> 6 * (4 - size), size


def write(to: Address, code: int) -> Address:
    """Write a code point, which needs four bytes of room. The end of it."""
    if code < 0x80:
        to[0] = code
        return to + 1
    size = 2 + (code >= 0x800) + (code >= 0x10000)
    spread = code >> 18 | (code >> 12 & 63) << 8 | (code >> 6 & 63) << 16 | (code & 63) << 24
    to.view(c_int32)[0] = (spread | 0x80808080) >> 8 * (4 - size) | 0xF00 >> size & 0xFF
    return to + size


def is_surrogate(code: int) -> bool:
    return code >> 11 == 0xD800 >> 11


def before(data: Address, at: int) -> int:
    """The offset of the character that ends at `at`."""
    at -= 1
    while data[at] >> 6 == 2:
        at -= 1
    return at


@outlined
def _seek(data: Address, size: int, index: int) -> int:
    if index < -LONG // 4:
        index += count_leads(data, size)
        if index < 0:
            return -1
    if index < 0:
        at = size
        while index < 0 and at > 0:
            at, index = before(data, at), index + 1
        return at if index == 0 else -1
    start, passed = head_start(data, size, index)
    at, index = start, index - passed
    while index >= PADDING and at + PADDING <= size:
        index -= count_ones(lead_lanes(load_lanes(data + at)))
        at += PADDING
    spend_on(at - start)
    while at < size and data[at] >> 6 == 2:
        at += 1
    while index > 0 and at < size:
        at, index = at + character_size(data[at]), index - 1
    return at + (index > 0)


def offset_of(value: Any, index: int) -> int:
    """The offset in bytes of a subscript: -1 if before the start, size + 1 if past the end."""
    at, size = word(index), inside(value).size
    if is_narrow(value):
        return most(at + size, -1) if at < 0 else least(at, size + 1)
    return _seek(inside(value).data, size, at)


def index_of(value: Any, offset: int) -> int:
    """The subscript of an offset in bytes. A negative one stays as it is."""
    return offset if is_narrow(value) or offset < 0 else count_leads(inside(value).data, offset)


@implements(ord)
def code_of_character(text: str) -> int:
    data, size, ascii = inside(text)
    if size == 0 or size != (1 if ascii else character_size(data[0])):
        raise TypeError
    return data[0] if ascii else read(data)[0]


@implements(ord)
def code_of_byte(value: bytes) -> int:
    if len(value) != 1:
        raise TypeError
    return inside(value).data[0]


@implements(chr)
def character(number: int) -> str:
    code = word(number)
    if not below(code + 2**31, 2**32) or is_surrogate(code):
        decline()
    if not below(code, CODE_POINTS):
        raise ValueError
    start = reserve(4)
    end = write(start, code)
    commit(end)
    return Text(start, end - start, code < 0x80)
