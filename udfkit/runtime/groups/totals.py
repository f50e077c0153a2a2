"""The built-ins whose state is one number, and which so need no list of a group's values."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.native import HUGEINT
from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.columns import bits_of, flags_of, values_of
from udfkit.runtime.groups.launch import PIECE, Array, cut, empty, launch
from udfkit.stored import family, limits

NAMES = {"count", "sum", "min", "max"}
_ORDERED = ("integer", "float", "date", "time", "timestamp", "duration")


def type_of(name: str, item: pa.DataType) -> pa.DataType | None:
    """That of an aggregate's result, if it can be had here."""
    kind = "other" if item == pa.uint64() else family(item)
    if name in ("min", "max"):
        return item if kind in _ORDERED else None
    if kind == "decimal" and item.precision <= 18:
        return pa.decimal128(38, item.scale) if name == "sum" else None
    return {"integer": HUGEINT, "float": pa.float64()}.get(kind) if name == "sum" else None


class Totals:
    """Aggregates of the rows that a mask keeps: one for each group or, if running, for each row."""

    def __init__(self, ids: Array, groups: int, mask: pa.Array | None, is_running: bool) -> None:
        self._ids, self._groups, self._is_running = ids, groups, is_running
        self._kept = None if mask is None else flags_of(mask)
        self._counts: Array | None = None

    def count(self) -> pa.Array:
        if self._counts is None:
            ones = np.ones(len(self._ids), np.uint8) if self._kept is None else self._kept
            self._counts = self._fold(kernels.add, 0, pa.chunked_array([ones]), None, "i8")
        return pa.array(self._counts)

    def __call__(self, name: str, column: pa.ChunkedArray) -> pa.Array:
        type, (step, blank) = type_of(name, column.type), _step(name, column.type)
        results = self._fold(step, blank, column, self._kept, _dtype(type))
        may_lack = self._kept is not None or not len(column)
        return _array(type, results, self.count().to_numpy() > 0 if may_lack else None)

    def _fold(
        self, step: Any, blank: float, column: pa.ChunkedArray, kept: Any, dtype: str
    ) -> Array:
        totals = empty(self._groups, dtype)
        totals.fill(blank)
        results = empty(len(column), dtype) if self._is_running else None

        def calls() -> Iterator[tuple[Any, ...]]:
            for first, piece in cut(column.chunks):
                values = values_of(piece, _dtype(piece.type))
                values = values[:, 0].copy() if values.ndim == 2 else values
                flags, running = (x if x is None else x[first:] for x in (kept, results))
                given = values, flags, np.full(1, blank, values.dtype), self._ids[first:]
                yield step, *given, len(piece), totals, running

        launch(kernels.fold, calls())
        return totals if results is None else results


def over_frames(name: str, items: pa.Array, starts: Array, ends: Array, threads: int) -> pa.Array:
    """An aggregate of each range of items, of which none is null. It must not be a decimal."""
    type, (step, blank) = type_of(name, items.type), _step(name, items.type)
    values, results = values_of(items, _dtype(items.type)), empty(len(starts), _dtype(type))
    sizes = np.subtract(ends, starts, out=empty(len(starts)))
    longest = int(sizes.max(initial=0))

    def calls() -> Iterator[tuple[Any, ...]]:
        for first in range(0, len(starts), length := max(PIECE, longest)):
            front = empty(longest + 3, results.dtype)
            front[:2], rows = blank, min(length, len(starts) - first)
            yield step, values, starts[first:], ends[first:], rows, front, results[first:]

    launch(kernels.slide, calls(), threads)
    return _array(type, results, None if sizes.min(initial=1) else sizes > 0)


def _step(name: str, item: pa.DataType) -> tuple[Any, float]:
    """What takes a value into a total, and the value that leaves a total as it is."""
    is_real = family(item) == "float"
    if name == "sum":
        return kernels.add if is_real else kernels.add_wide, 0
    low, high = (-math.inf, math.nan) if is_real else limits(item)
    return (kernels.keep_least, high) if name == "min" else (kernels.keep_most, low)


def _array(type: pa.DataType, values: Array, is_valid: Array | None) -> pa.Array:
    validity = None if is_valid is None else bits_of(is_valid)
    return pa.Array.from_buffers(type, len(values), [validity, pa.py_buffer(values)])


def _dtype(type: pa.DataType) -> str:
    if family(type) == "decimal":
        return "2i8"
    kind = "f" if family(type) == "float" else "u" if pa.types.is_unsigned_integer(type) else "i"
    return f"{kind}{type.byte_width}"
