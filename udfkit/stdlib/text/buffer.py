"""Output whose size is not known beforehand. Other values may be allocated while it grows."""

from typing import Any, NamedTuple

from udfkit.limits import VALUE_SIZE
from udfkit.lower import PADDING, Address, inside, outlined
from udfkit.lowlevel.arena import allocate, commit, extend
from udfkit.lowlevel.intrinsics import copy, least, most, unlikely
from udfkit.lowlevel.strings import like
from udfkit.lowlevel.task import task
from udfkit.stdlib.text import utf8

__udfkit_unchecked__ = True


class Buffer(NamedTuple):
    """It owns PADDING bytes past `end`, so that it can be written a vector at a time."""

    start: Address
    at: Address
    end: Address


def new(room: int = 96) -> Buffer:
    start = allocate(room + PADDING)
    return Buffer(start, start, start + room)


@outlined
def _grow(out: Buffer, size: int) -> Buffer:
    used = out.at - out.start
    room = most(used + size, least(2 * (used + size), VALUE_SIZE - PADDING))
    if extend(out.end + PADDING, room - (out.end - out.start)):
        return Buffer(out.start, out.at, out.start + room)
    start = allocate(room + PADDING)
    return Buffer(start, copy(start, out.start, used), start + room)


def with_room(out: Buffer, size: int) -> Buffer:
    return _grow(out, size) if unlikely(size > out.end - out.at) else out


def put(out: Buffer, data: Address, size: int) -> Buffer:
    start, at, end = with_room(out, size)
    return Buffer(start, copy(at, data, size), end)


def put_value(out: Buffer, value: Any) -> Buffer:
    return put(out, inside(value).data, inside(value).size)


def put_byte(out: Buffer, byte: int) -> Buffer:
    start, at, end = with_room(out, 1)
    at[0] = byte
    return Buffer(start, at + 1, end)


def put_code(out: Buffer, code: int) -> Buffer:
    start, at, end = with_room(out, 4)
    return Buffer(start, utf8.write(at, code), end)


def finish(out: Buffer, model: Any, ascii: bool) -> Any:
    """What was written, as text or bytes like `model`. Unused room goes back to the arena."""
    if out.end + PADDING == task().top:
        commit(out.at)
    return like(model, out.start, out.at - out.start, ascii)
