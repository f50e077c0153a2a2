"""Tests 64 values of a text column at once, as far as their sizes and a few of their bytes allow.

Each gives the rows that may match, and the rows that are sure to. In any doubt it leaves all
the rows open, so it is for the reader of each row to report malformed offsets.
"""

from ctypes import c_int64
from typing import Any

from udfkit.lower import PADDING, Address, Static, outlined, stack
from udfkit.lowlevel.intrinsics import (
    below,
    count_ones,
    equal_lanes,
    load_lanes,
    shift_down,
    splat,
    trailing_zeros,
    unrolled,
)
from udfkit.lowlevel.strings import head

__udfkit_unchecked__ = True

OPEN = -1, 0
LONG = 63
"""In a mask of sizes, the bit for that size and all greater ones."""
_CHUNKS = 64
"""Of 64 bytes. The rows of a word that has more are long, and a search of each costs no more."""
_MOST_HITS = 40


def probe_of(needle: bytes) -> int:
    """A needle's first, middle and last bytes, and the place of the last."""
    last = min(len(needle), PADDING) - 1
    return int.from_bytes(bytes([needle[0], needle[last >> 1], needle[last], last]), "little")


def _is_sound(offsets: Any, limit: int) -> bool:
    """Whether a word's offsets ascend, and end well within a buffer of `limit` bytes."""
    signs = limit - 64 - PADDING - offsets[64] | offsets[64]
    for row in range(64):
        signs |= offsets[row + 1] - offsets[row] | offsets[row]
    return signs >= 0


def _has_size(sizes: int, size: int) -> bool:
    return shift_down(sizes, size if below(size, LONG) else LONG) & 1 != 0


@outlined
def by_size(offsets: Any, limit: int, data: Address, given: Any) -> tuple[int, int]:
    """Given a mask of sizes."""
    rows, sizes = 0, given[0]
    for row in range(64):
        rows |= 1 << row if _has_size(sizes, offsets[row + 1] - offsets[row]) else 0
    return (rows, 0) if _is_sound(offsets, limit) else OPEN


@outlined
def by_head(
    offsets: Any, limit: int, data: Address, given: Any, count: Static[int]
) -> tuple[int, int]:
    """Given a mask, and so many heads, one of which a value's own must equal under that mask."""
    if not _is_sound(offsets, limit):
        return OPEN
    starts = stack(8 * 64).view(c_int64, "starts")
    for row in range(64):
        starts[row] = (data + offsets[row]).view(c_int64, "input")[0]
    rows, mask = 0, given[0]
    heads = tuple(given[1 + at] for at in unrolled(count, 1))
    for row in range(64):
        own = head(starts[row], offsets[row + 1] - offsets[row]) & mask
        is_found = False
        for wanted in heads:
            is_found |= own == wanted
        rows |= 1 << row if is_found else 0
    return 0, rows


@outlined
def by_needle(offsets: Any, limit: int, data: Address, given: Any) -> tuple[int, int]:
    """Given a probe. The rows' bytes lie side by side, so they are searched as one text."""
    start, end, probe = offsets[0], offsets[64], given[0]
    if end - start > 64 * _CHUNKS or not _is_sound(offsets, limit):
        return OPEN
    hits, chunks, count, chunk = stack(8 * _CHUNKS).view(c_int64, "hits"), 0, 0, 0
    while (at := start + 64 * chunk) < end:
        hits[chunk] = found = _hits(data + at, probe) | _hits(data + at + 32, probe) << 32
        chunks |= (found != 0) << chunk
        count, chunk = count + count_ones(found), chunk + 1
    if count > _MOST_HITS:
        return OPEN
    rows = 0
    while chunks:
        chunk = trailing_zeros(chunks)
        rows |= 1 << _row_at(offsets, start + 64 * chunk + trailing_zeros(hits[chunk]))
        hits[chunk] &= hits[chunk] - 1
        chunks ^= (hits[chunk] == 0) << chunk
    return rows, 0


def _hits(at: Address, probe: int) -> int:
    """Of 32 places, those with the probe's bytes."""
    span, hits = probe >> 24, -1
    for offset, byte in (0, probe), (span >> 1, probe >> 8), (span, probe >> 16):
        hits &= equal_lanes(load_lanes(at + offset), splat(byte))
    return hits


def _row_at(offsets: Any, place: int) -> int:
    """The last row that starts no later than a place."""
    row = 0
    for step in (32, 16, 8, 4, 2, 1):
        row = row + step if offsets[row + step] <= place else row
    return row
