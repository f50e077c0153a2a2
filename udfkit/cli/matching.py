"""Questions about all of a column's cells, answered without a regular expression for each."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2

SPACES = b" \t\n\f\r"
"""What `\\s` matches."""
_NINES = bytes.maketrans(b"12345678", b"9" * 8)


def shapes(cells: pa.Array) -> list[str]:
    """The distinct cells, once each digit but 0 is made a 9. Numbers and dates have few."""
    validity, offsets, data = pa.concat_arrays([cells]).buffers()
    buffers = [validity, offsets, pa.py_buffer(data.to_pybytes().translate(_NINES))]
    masked = pa.Array.from_buffers(pa.string(), len(cells), buffers)
    return list(pc.unique(masked).drop_null().to_pylist())


def all_match(texts: Iterable[str], pattern: str) -> bool:
    return all(_matches(pattern, text) for text in texts)


@functools.lru_cache(maxsize=1 << 14)
def _matches(pattern: str, text: str) -> bool:
    return _compiled(pattern).fullmatch(text) is not None


@functools.cache
def _compiled(pattern: str) -> Any:
    """With RE2, as Arrow's functions would read it."""
    options = re2.Options()
    options.never_capture = True
    return re2.compile(pattern, options)


def may_hold(cells: pa.Array, within: bytes = b"", first: bytes = b"", last: bytes = b"") -> bool:
    """False only if no cell has any of some bytes: anywhere, at its start, or at its end."""
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    if not (text := data[bounds[0] : bounds[-1]].to_pybytes()):
        return False
    ends = (first, bounds[:-1]), (last, bounds[1:] - 1)
    pairs = [(within, text)] + [
        (wanted, np.frombuffer(text, np.uint8).take(at - bounds[0], mode="clip").tobytes())
        for wanted, at in ends
        if wanted
    ]
    return any(byte in found for wanted, found in pairs for byte in wanted)


def search(cells: pa.Array, pattern: str) -> pa.Array | None:
    """Which cells hold a match, or None if none does."""
    found = pc.match_substring_regex(cells, pattern)
    return found if found.true_count else None
