"""The arena: a bump allocator for one row's values, reset for the next row.

The arena grows by whole chunks, so nothing moves and no call ever has to start again. PADDING bytes
past any allocation can be read, and past the newest they can be written.
"""

import ctypes
from ctypes import c_int64, c_void_p
from typing import Any

from udfkit.limits import VALUE_SIZE
from udfkit.lower import PADDING, Address, attempt, brief, decline, halt, status
from udfkit.lowlevel.intrinsics import below, free, least, malloc, most, unlikely
from udfkit.lowlevel.task import spend, task

__udfkit_unchecked__ = True

_FIRST_CHUNK, _LARGEST_STEP = 2**16, 2**26
_SPARE_SHARE = 4
"""A chunk is a quarter larger than asked for, so that a growing value seldom has to move."""
_ROOM_FOR_A_ROW = 2**14
_MAX_GARBAGE = 2**28
"""Nothing is freed within a call, so one that keeps allocating is left to CPython, which frees."""


class _Chunk(ctypes.Structure):
    """The header of one block of the arena's memory."""

    _fields_ = (
        ("previous", c_void_p),
        ("previous_end", c_void_p),
        ("total", c_int64),  # Bytes in this chunk and those before it.
    )


_HEADER = ctypes.sizeof(_Chunk)


@brief
def _add_chunk(size: int) -> None:
    if not below(size, VALUE_SIZE + 1):
        halt(status.TOO_LARGE)
    this = task()
    this.largest = most(this.largest, size)
    if this.allocated > _MAX_GARBAGE + 4 * this.largest:
        decline()
    step = least(most(this.allocated, _FIRST_CHUNK), _LARGEST_STEP)
    # A value that grows where it is cannot pass the limit either.
    room = least(size + size // _SPARE_SHARE + step, VALUE_SIZE + 1)
    spend(room >> 10)
    memory = malloc(_HEADER + room + PADDING)
    if not memory:
        halt(status.TOO_LARGE)
    chunk = memory.view(_Chunk)
    chunk.previous, chunk.previous_end, chunk.total = this.chunk, this.end, held() + room
    this.allocated += room
    this.chunk, this.top, this.end = memory, memory + _HEADER, memory + _HEADER + room


def reserve(size: int) -> Address:
    """Room to write up to `size` bytes, which `commit` then keeps. A negative size is too large."""
    if unlikely(not below(size, task().end - task().top)):
        _add_chunk(size)
    return task().top


def commit(end: Address) -> None:
    """Keep what was written since `reserve`, up to `end`."""
    task().top = end


def allocate(size: int) -> Address:
    start = reserve(size)
    commit(start + size)
    return start


def extend(end: Address, size: int) -> bool:
    """Grow the allocation that ends at `end` where it is, if it is the newest and there is room."""
    if end != task().top or not below(size, task().end - end):
        return False
    commit(end + size)
    return True


def held() -> int:
    """The bytes in all of the arena's chunks."""
    return task().chunk.view(_Chunk).total if task().chunk else 0


def mark() -> tuple[Address, Address, Address]:
    """A point to `reset` to, with room after it for an ordinary row."""
    begin_call()
    attempt(reserve, _ROOM_FOR_A_ROW)
    return point()


def begin_call() -> None:
    """Start the count of garbage afresh, as freeing chunks does."""
    task().allocated = 0


def point() -> tuple[Address, Address, Address]:
    """Where the arena is now, to `reset` to: its newest chunk, and the ends of its free room."""
    return task().chunk, task().top, task().end


def reset(earlier: Any) -> None:
    """Free everything that was allocated since a `point`.

    With other ends, the arena goes on in that room, which must have PADDING bytes after it.
    """
    chunk, top, end = earlier
    free_since(chunk)
    task().top, task().end = top, end


def free_since(chunk: Address) -> None:
    """Like `reset`, for a caller that has kept only a point's chunk: a few bytes stay in use."""
    if unlikely(task().chunk != chunk):
        free_chunks(chunk)


@brief
def free_chunks(last: Address) -> None:
    """Free the chunks that are newer than one: all of them, if that is null."""
    this = task()
    while this.chunk != last:
        chunk = this.chunk.view(_Chunk)
        this.chunk, this.end = chunk.previous, chunk.previous_end
        free(chunk)
    this.top, this.allocated = this.end, 0
