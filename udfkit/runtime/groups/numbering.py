"""Numbers the distinct keys of rows as they first come."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.columns import LARGE, is_view, joined, take_ascending, widened
from udfkit.runtime.groups.launch import Array, call, cut, empty, launch, zeros
from udfkit.runtime.groups.words import words
from udfkit.stored import family

Numbering = tuple[Array, Array]
"""Each row's number, and each number's first row."""

_FIRST_BITS, _BOLD_BITS = 12, 20
"""A table of fewer slots than the second counts grows by four times, and a larger by two."""


def number_rows(keys: Sequence[pa.ChunkedArray], threads: int) -> Numbering:
    ids, firsts = _of_column(keys[0], threads)
    for key in keys[1:]:
        own, distinct = _of_column(key, threads)
        pairs = np.multiply(ids, len(distinct), empty(len(ids), np.int64), dtype=np.int64)
        ids, firsts = _of_words([np.add(pairs, own, pairs)])
    return ids, firsts


def _of_column(column: pa.ChunkedArray, threads: int) -> Numbering:
    if column.type in (*LARGE, *LARGE.values()):
        return _of_texts(column, threads) or _of_column(words(column, ordered=False), threads)
    if family(column.type) != "integer" or column.null_count or column.type == pa.uint64():
        column = words(column, ordered=False)
    return _of_words([chunk.to_numpy() for chunk in column.chunks])


def _of_texts(column: pa.ChunkedArray, threads: int) -> Numbering | None:
    """By their hashes. None if a text then differs from the first that has its number."""
    column = widened(column) if is_view(column.type) else column
    if column.null_count:
        flags, column = column.is_valid(), column.fill_null(pa.scalar(b"", column.type))
        return number_rows([column, flags], threads)
    hashes, differs = empty(len(column), np.int64), np.zeros(1, np.int64)
    texts = [(first, _text(piece)) for first, piece in cut(column.chunks)]
    launch(kernels.hash_texts, ((*text, hashes[first:]) for first, text in texts), threads)
    ids, firsts = _of_words([hashes])
    distinct = _text(joined(widened(take_ascending(column, firsts))))[:3]
    calls = ((*text, ids[first:], *distinct, differs) for first, text in texts)
    launch(kernels.compare_texts, calls, threads)
    return None if differs[0] else (ids, firsts)


def _text(array: pa.Array) -> tuple[Array, Array, int, int]:
    """Its offsets, its bytes, and the counts of those and of its rows."""
    _, ends, data = array.buffers()
    offsets = np.frombuffer(ends or b"", np.int64 if array.type in LARGE.values() else np.int32)
    return (
        offsets[array.offset :],
        np.frombuffer(data or b"", np.uint8),
        len(data or b""),
        len(array),
    )


def _of_words(chunks: list[Array]) -> Numbering:
    ids, parts = empty(sum(map(len, chunks))), list(cut(chunks))
    low, high = math.inf, -math.inf
    for _, part in parts:
        low, high = min(low, int(part.min())), max(high, int(part.max()))
        if high - low >= max(len(ids), 2**_FIRST_BITS):
            return _by_hashing(parts, ids)
    size = int(max(high - low + 1, 0))
    slots, firsts, tally = zeros(size), empty(size), np.zeros(2, np.int64)
    for first, part in parts:
        tally[1] = len(part)
        call(kernels.number_near, part, first, ids[first:], low, slots, firsts, tally)
    return ids, firsts[: tally[0]]


def _by_hashing(parts: list[tuple[int, Array]], ids: Array) -> Numbering:
    table = _HashTable(_FIRST_BITS)
    for first, left in parts:
        while len(left):
            if table.count == len(table.keys):
                table = table.grown()
            rows = table.number(left, ids, first)
            left, first = left[rows:], first + rows
    return ids, table.firsts[: table.count]


class _HashTable:
    """Open addressing. A slot holds zero, or one more than the number of a key."""

    def __init__(self, bits: int) -> None:
        self.bits, self.count, self.slots = bits, 0, zeros(2**bits)
        self.keys, self.firsts = empty(2 ** (bits - 1), np.int64), empty(2 ** (bits - 1))

    def number(self, words: Array, ids: Array, start: int) -> int:
        """Number as many of the words as there is room for, and say how many that was."""
        tally = np.array([self.count, len(words)], np.int64)
        table = self.slots, self.bits, self.keys, self.firsts
        call(kernels.number, words, start, ids[start:], *table, tally)
        self.count, rows = map(int, tally)
        return rows

    def grown(self) -> _HashTable:
        larger = _HashTable(self.bits + (2 if self.bits < _BOLD_BITS else 1))
        larger.number(self.keys, empty(self.count), 0)
        larger.firsts[: self.count] = self.firsts
        return larger
