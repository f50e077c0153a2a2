"""Cuts the input into morsels: runs of rows that one thread takes, and makes one array from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from udfkit.errors import LimitError


class Morsel(NamedTuple):
    """A range of rows of a batch or a table."""

    data: pa.RecordBatch | pa.Table
    start: int
    stop: int
    before: int = 0
    """How many rows of the input precede `data`."""
    selection: pa.Array | None = None
    """The rows among them to look at, in order."""

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def halves(self) -> tuple[Morsel, Morsel]:
        """Split a morsel whose outputs do not fit one array each."""
        middle = (self.start + self.stop) // 2
        if middle == self.start or self.selection is not None:
            raise too_long()
        return self._replace(stop=middle), self._replace(start=middle)


def cut(
    parts: Iterable[pa.RecordBatch | pa.Table],
    rows: int,
    threads: int,
    largest: int,
    least: int,
    unit: int,
) -> list[Morsel]:
    """Cut the input into morsels of at most `largest` rows, and of whole units.

    Among threads, morsels shrink to `least` as the work runs out, so all finish together.
    """
    morsels, before = [], 0
    for data in parts:
        start, end = 0, data.num_rows
        while start < end:
            size = largest
            if threads > 1:
                share = max((rows - before - start) // (2 * threads), least)
                size = min(share + -share % unit, largest)
            morsels.append(Morsel(data, start, min(start + size, end), before))
            start += size
        before += end
    return morsels


def too_long() -> LimitError:
    return LimitError(
        "an output has more than 2 GiB of text, or 2**31 items, which one array of its type cannot "
        "hold. Pass a table, or give the function returns=pa.large_string()."
    )


def take(array: pa.Array, rows: pa.Array) -> pa.Array:
    try:
        return array.take(rows)
    except pa.ArrowNotImplementedError:
        return pa.concat_arrays([array[:0], *(array[row : row + 1] for row in rows.to_pylist())])
    except pa.ArrowInvalid as error:  # A selection may name a long row many times.
        raise too_long() from error


def concatenate(arrays: list[pa.Array]) -> pa.Array:
    try:
        return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)
    except pa.ArrowInvalid as error:
        raise too_long() from error


def no_columns(rows: int) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(rows)], [""]).select([])
