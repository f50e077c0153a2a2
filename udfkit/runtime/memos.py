"""One worker's memos: their memory, and whether they still hold for the next morsel."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from udfkit.codegen.job import Job
from udfkit.codegen.memos import Memo, State
from udfkit.codegen.program import Program
from udfkit.expr import bound
from udfkit.layouts import layout_of

BUDGET = 2**26
"""Bytes for all of a worker's memos: half for their tables, and half for text."""
_LEAST_CHUNK = 2**12
_FREE_COMPARISON, _COMPARISON_A_ROW = 2**20, 2**8
"""Bytes of a dictionary that are worth comparing for any morsel, and for each of its rows."""


class Memos:
    """The memory of all of one worker's memos."""

    def __init__(self, program: Program, job: Job) -> None:
        table = (Memo * len(program.memos))()
        job.memos = ctypes.addressof(table)
        share = BUDGET // 2 // len(program.memos)
        self._stores = [_Store(*pair, share) for pair in zip(program.memos, table)]
        keys = (node.key.index for node in program.memos if node.key)
        self._dictionaries = {index: _Dictionary(program.columns.index(index)) for index in keys}

    def prepare(self, batch: pa.RecordBatch, rows: int, columns: Any, started: int) -> None:
        """Get the memos ready for a morsel, keeping what still holds.

        `batch` may be a table, if no memo is of a dictionary.
        """
        for dictionary in self._dictionaries.values():
            dictionary.look_at(batch.column(columns[dictionary.place]).dictionary, rows)
        for store in self._stores:
            if store.key:
                dictionary = self._dictionaries[store.key.index]
                store.prepare(dictionary.version, dictionary.entries, started)
            else:
                store.prepare(0, 1, started)

    def forget(self) -> None:
        """Drop what is remembered, after a run that ended early and may have left claims open."""
        for store in self._stores:
            store.holds_for = None


class _Dictionary:
    """The dictionary that a memo's entries belong to.

    Known by its bytes, of which it keeps a copy: an address may be used again, or written to.
    """

    def __init__(self, place: int) -> None:
        self.place, self.version, self.entries = place, 0, 0
        self._extent: tuple[int, int] | None = None
        self._copies: Sequence[pa.Buffer | None] = ()

    def look_at(self, dictionary: pa.Array, rows: int) -> None:
        buffers, extent = dictionary.buffers(), (dictionary.offset, len(dictionary))
        size = sum(buffer.size for buffer in buffers if buffer)
        if size > _FREE_COMPARISON + _COMPARISON_A_ROW * rows:
            self.entries = 0
            return
        self.entries = len(dictionary) + 1
        if extent != self._extent or not _are_equal(buffers, self._copies):
            self._copies = [buffer and pa.py_buffer(buffer.to_pybytes()) for buffer in buffers]
            self._extent, self.version = extent, self.version + 1


def _are_equal(these: Sequence[Any], those: Sequence[Any]) -> bool:
    pairs = zip(these, those)
    return len(these) == len(those) and all(
        a.equals(b) if a and b else not (a or b) for a, b in pairs
    )


class _Store:
    """The memory behind one `Memo`."""

    def __init__(self, node: bound.Memoized, memo: Memo, budget: int) -> None:
        self.key, self._memo, self._text = node.key, memo, _Text(memo, budget)
        self.holds_for: tuple[int, int] | None = None
        self._value_size = layout_of(node.type).stored.size
        self._most_entries = budget // (self._value_size + ctypes.sizeof(State))
        calls = (each for each in bound.walk([node]) if isinstance(each, bound.Call))
        self._reads_clock = any(call.function.volatile for call in calls)
        self._table: Any = None
        memo.grow = id(self._text)

    def prepare(self, version: int, entries: int, started: int) -> None:
        memo, holds_for = self._memo, (version, started if self._reads_clock else 0)
        memo.capacity = count = min(entries, self._most_entries)
        if count and holds_for != self.holds_for:
            states = count * ctypes.sizeof(State)
            self._table = ctypes.create_string_buffer(states + count * self._value_size)
            memo.states = ctypes.addressof(self._table)
            memo.values = memo.states + states
            self._text.clear()
            self.holds_for = holds_for


class _Text:
    """Chunks that never move, since the rows of a block point into them."""

    def __init__(self, memo: Memo, budget: int) -> None:
        self._memo, self._budget = memo, budget
        self._chunks: list[pa.Buffer] = []

    def __call__(self, size: int) -> tuple[int]:
        """An entry that was claimed is kept, even if that goes over the budget."""
        held = sum(chunk.size for chunk in self._chunks)
        chunk = pa.allocate_buffer(max(size, min(held, self._budget // 8), _LEAST_CHUNK))
        self._chunks.append(chunk)
        self._memo.end = chunk.address + chunk.size
        self._memo.is_full = held + chunk.size >= self._budget
        return (chunk.address,)

    def clear(self) -> None:
        self._chunks.clear()
        self._memo.top = self._memo.end = None
        self._memo.is_full = False
