"""Notes on long texts, which keep a loop that indexes one, or adds to one, from being quadratic.

A text is only an address and a size, so what is learned of it is kept in the task, by its address.
That is sound for one call, during which no text is changed or freed. Whoever makes the call must
`forget_notes` after it.
"""

import ctypes
from ctypes import c_int32, c_int64, c_void_p
from typing import Any

from udfkit.limits import VALUE_SIZE
from udfkit.lower import PADDING, Address, outlined
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import (
    copy,
    count_ones,
    free,
    lead_lanes,
    least,
    load_lanes,
    malloc,
    most,
    unlikely,
)
from udfkit.lowlevel.task import Task, spend_on, task

__udfkit_unchecked__ = True

LONG = 256
"""Bytes, up to which it is quicker to scan or copy a text again."""
_FREE_SCANS = 3
"""Most texts are looked into once or twice, which would not pay for an index."""


class _Note(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("last_used", c_int64),
        ("scans", c_int64),
        ("counts", c_void_p),  # The characters that begin before each block of PADDING bytes...
        ("counted", c_int64),  # ...for so many blocks...
        ("capacity", c_int64),  # ...with room for so many.
        ("size", c_int64),  # What has been written, if the text was made by adding to another...
        ("spare", c_int64),  # ...and the room after that.
    )


_MAX_NOTES = Task.notes.size // ctypes.sizeof(_Note)


def _note(number: int) -> Any:
    return task().notes.view(_Note) + number


@outlined
def _note_on(data: Address) -> Any:
    """The note on a text. A new one may take the place of that which has lain longest unused."""
    this, oldest, number = task(), _note(0), 0
    this.note_uses += 1
    while number < this.noted:
        note = _note(number)
        if note.data == data:
            note.last_used = this.note_uses
            return note
        oldest, number = note if note.last_used < oldest.last_used else oldest, number + 1
    if number < _MAX_NOTES:
        note, this.noted = _note(number), number + 1
    else:
        note = oldest
        free(note.counts)
    note.data, note.last_used, note.counts = data, this.note_uses, None
    note.scans = note.counted = note.capacity = note.size = note.spare = 0
    return note


@outlined
def _forget() -> None:
    while task().noted:
        task().noted -= 1
        free(_note(task().noted).counts)


def forget_notes() -> None:
    if unlikely(task().noted != 0):
        _forget()


def _index(data: Address, size: int) -> tuple[Any, int]:
    """The counts for a long text, and the last block that they reach: 0 if there are none.

    They are not in the arena, since a caller may be writing to room that it has only reserved.
    """
    note, last = _note_on(data), size // PADDING
    note.scans += 1
    if note.scans > _FREE_SCANS and last >= note.capacity:
        free(note.counts)
        note.counts, note.counted = malloc(2 * last * 4), 0
        note.capacity = 2 * last if note.counts else 0
    counts = note.counts.view(c_int32)
    if not counts:
        return counts, 0
    spend_on((last - note.counted) * PADDING)
    counts[0], block = 0, note.counted
    while block < last:
        leads = count_ones(lead_lanes(load_lanes(data + block * PADDING)))
        counts[block + 1], block = counts[block] + leads, block + 1
    note.counted = block
    return counts, last


def head_start(data: Address, size: int, index: int) -> tuple[int, int]:
    """Where to scan from for a character: an offset no later than it, and the count before that."""
    if size <= LONG or index <= LONG // 4:
        return 0, 0
    counts, high = _index(data, size)
    if not high:
        return 0, 0
    # The character is no nearer than if all before it were ASCII, nor further than if all after.
    low = least(index // PADDING, high)
    high = most(least(high, high - (counts[high] - index) // PADDING), low)
    while low < high:
        middle = low + high + 1 >> 1
        low, high = (middle, high) if counts[middle] <= index else (low, middle - 1)
    return low * PADDING, counts[low]


@outlined
def with_room(data: Address, size: int, more: int) -> Address:
    """Where a long text is once `more` bytes can be added. It moves ever more seldom."""
    note = _note_on(data)
    if note.size != size or more >= note.spare:
        spare = most(least(size, VALUE_SIZE - PADDING - size - more), 0) if note.size else 0
        moved = allocate(size + more + (spare and spare + PADDING))
        copy(moved, data, size)
        note.data, note.spare, note.counted = moved, more + spare, 0
    note.size, note.spare = size + more, note.spare - more
    return note.data
