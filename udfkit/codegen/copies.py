"""The fast form of an output that is a text column, as it is or in one case: no row is called."""

from ctypes import c_uint8
from typing import Any

from udfkit.codegen import primitives
from udfkit.codegen.job import job
from udfkit.layouts.buffers import ensure
from udfkit.lower import PADDING, Address, decline
from udfkit.lowlevel.intrinsics import (
    AHEAD,
    copy,
    count_ones,
    load_lanes,
    lowered,
    prefetch,
    raised,
    store_lanes,
    trailing_zeros,
    unchanged,
)

__udfkit_unchecked__ = True

CHANGES = {None: unchanged, "lower": lowered, "upper": raised}
"""What each of these built-ins does to ASCII, a vector at a time."""


def _copy_row(to: Address, source: Address, size: int, change: Any) -> Address:
    """A short value's one vector is copied twice, which spares a branch on its size."""
    second = PADDING if size > PADDING else 0
    store_lanes(to, change(load_lanes(source)))
    copy(to + second, source + second, size - second, change)
    return to + size


def _copy_run(to: Address, source: Address, size: int, change: Any, block: int) -> Address:
    """It prefetches the next block, so that vetting that does not wait for memory."""
    at = 0
    while size - at > 2 * PADDING:
        prefetch(source + at + block)
        prefetch(to + at + AHEAD)
        copy(to + at, source + at, 2 * PADDING, change)
        at += 2 * PADDING
    return _copy_row(to + at, source + at, size - at, change)


def copy_texts(slots: Address, source: Any, layout: Any, change: Any) -> None:
    """A stage. Its slots are the column's number and the output's first buffer."""
    column, is_declined = primitives.vetted(source, primitives.open_column(source, slots, 0))
    output = primitives.open_output(layout, "output", slots, 1)
    this, buffers = job(), output[0]
    if is_declined or not this.rows:
        decline()
    offsets, _, data = column[2]
    ends = buffers[1].data.view(layout.offset, "offsets") + this.written
    end, size = ends[0], offsets[this.rows] - offsets[0]
    if layout.row_bits == 32 and end + size >= 2**31:
        decline()
    ensure(buffers + 2, end + size + PADDING)
    to, at, word = buffers[2].data, 0, 0
    while word < primitives.block_words():
        alive, own = this.alive[word], offsets + 64 * word
        valid = primitives.validity(source, column, word)
        for line in (0, 16, 32, 48):
            prefetch((own + this.rows + line).view(c_uint8))
            prefetch((ends + at + this.rows + line).view(c_uint8))
        primitives.write_validity(output, this.written + at, valid, alive)
        if alive == -1:
            shift, row = end - own[0], 0
            while row < 64:
                ends[at + row + 1], row = own[row + 1] + shift, row + 1
            end = _copy_run(to + end, data + own[0], own[64] - own[0], change, size) - to
        else:
            left, row = alive, at
            while left:
                start, stop = own[trailing_zeros(left)], own[trailing_zeros(left) + 1]
                prefetch(data + start + AHEAD)
                prefetch(to + end + AHEAD)
                end = _copy_row(to + end, data + start, stop - start, change) - to
                ends[row + 1], row, left = end, row + 1, left & left - 1
        at, word = at + count_ones(alive), word + 1
