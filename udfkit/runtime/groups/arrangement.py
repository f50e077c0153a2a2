"""Puts each group's rows side by side, by a counting sort, and then each group's in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit import limits
from udfkit.runtime import threads as pool
from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.columns import gather, joined, scatter, take, values_of, widened
from udfkit.runtime.groups.launch import PIECE, Array, empty, launch, pieces, zeros
from udfkit.runtime.groups.numbering import number_rows


class Arrangement:
    """An order of rows in which each group's lie together. A row's position in it is its place.

    Groups are numbered as their first rows come, and a group's rows keep their order.
    """

    def __init__(self, keys: Sequence[pa.ChunkedArray], rows: int, threads: int | None) -> None:
        limits.check(rows, limits.GROUPED_ROWS, "the number of rows to be grouped")
        self.rows, self.threads = rows, min(threads or pool.available(), rows // PIECE + 1)
        self.ids, self.firsts = number_rows(keys, self.threads) if keys else _one_group(rows)
        """Each row's group, and each group's first row."""
        self.count = len(self.firsts)

    @cached_property
    def offsets(self) -> Array:
        """The place where each group starts, and where the last ends."""
        offsets = zeros(self.count + 1)
        if self.count <= 1:
            offsets[1:] = self.rows
            return offsets
        calls = ((self.ids, *piece, offsets[1:], self.count) for piece in pieces(self.rows))
        launch(kernels.count, calls)
        return np.cumsum(offsets, out=offsets)

    @cached_property
    def places(self) -> Array | None:
        """The place of each row, unless that is its own number."""
        if self.count <= 1:
            return None
        cursors, places = np.positive(self.offsets, out=empty(self.count + 1)), empty(self.rows)
        calls = ((self.ids, *piece, cursors, self.count, places) for piece in pieces(self.rows))
        launch(kernels.place, calls)
        return places

    @cached_property
    def order(self) -> Array:
        """The row at each place."""
        if self.places is None:
            return np.arange(self.rows, dtype=np.int32)
        return _inverse(self.places, self.threads)

    def arrange(self, column: pa.ChunkedArray) -> pa.Array:
        """A column's values by place. Text takes its large layout."""
        if self.places is None:
            return joined(widened(column))
        moved = scatter(column, self.places, self.threads)
        return joined(take(widened(column), self.order)) if moved is None else moved

    def restore(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """The inverse of `arrange`."""
        return column if self.places is None else gather(column, self.places, self.threads)


class Sorted:
    """An arrangement's groups, with the rows of each in the order of some words.

    Values go by way of the plain arrangement, so that the second move stays within a group.
    """

    def __init__(self, plain: Arrangement, keys: Iterable[pa.ChunkedArray]) -> None:
        """The key that counts least comes first."""
        self._plain, self.rows, self._threads = plain, plain.rows, plain.threads
        self._sources = sources = empty(plain.rows)
        """For each place, the same row's in the plain arrangement."""
        launch(kernels.count_up, ((sources, *piece) for piece in pieces(plain.rows)))
        for turn, key in enumerate(keys):
            arranged = values_of(self.arrange(key) if turn else plain.arrange(key), np.int64)
            if plain.places is None and not turn:  # It may be the caller's own.
                arranged = np.positive(arranged, out=empty(plain.rows, np.int64))
            launch(kernels.sort, self._sorts(arranged), self._threads)

    @cached_property
    def order(self) -> Array:
        order: Array = self._plain.order[self._sources]
        return order

    def arrange(self, column: pa.ChunkedArray) -> pa.Array:
        grouped = pa.chunked_array([self._plain.arrange(column)])
        return joined(gather(grouped, self._sources, self._threads))

    def restore(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if (moved := scatter(column, self._sources, self._threads)) is None:
            column = take(column, _inverse(self._sources, self._threads))
        else:
            column = pa.chunked_array([moved])
        return self._plain.restore(column)

    def _sorts(self, words: Array) -> Iterator[tuple[Any, ...]]:
        """Whole groups of about a piece's rows together, with room for the largest."""
        plain = self._plain
        cuts = plain.offsets.searchsorted(np.arange(0, self.rows, PIECE, np.int32))
        for first, last in pairwise(sorted({*cuts, plain.count})):
            offsets = plain.offsets[first : last + 1]
            room = int(np.diff(offsets).max())
            yield (
                words,
                self._sources,
                offsets,
                int(last - first),
                empty(room, np.int64),
                empty(room),
            )


def _one_group(rows: int) -> tuple[Array, Array]:
    return np.zeros(rows, np.int32), np.zeros(1, np.int32)


def _inverse(permutation: Array, threads: int) -> Array:
    inverse = empty(len(permutation))
    launch(kernels.invert, ((permutation, *p, inverse) for p in pieces(len(inverse))), threads)
    return inverse
