"""The built-ins that keep one number for each group, and so need no group's rows side by side."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.native import HUGEINT
from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.columns import bits_of, values_of
from udfkit.runtime.groups.launch import Array, cut, empty, launch
from udfkit.stored import family, limits

NAMES = {"count", "sum", "min", "max"}
_COUNTS = ("integer", "date", "time", "timestamp", "duration")


def type_of(name: str, item: pa.DataType) -> pa.DataType | None:
    """That of an aggregate's result, if it can be had here."""
    kind = "other" if item == pa.uint64() else family(item)
    if name in ("min", "max"):
        return item if kind in (*_COUNTS, "float") else None
    if kind == "decimal" and item.precision <= 18:
        return pa.decimal128(38, item.scale) if name == "sum" else None
    return {"integer": HUGEINT, "float": pa.float64()}.get(kind) if name == "sum" else None


class Totals:
    """Aggregates of the rows that a mask keeps: one for each group or, if running, for each row."""

    def __init__(self, ids: Array, groups: int, mask: pa.Array | None, is_running: bool) -> None:
        self._ids, self._groups, self._mask, self._is_running = ids, groups, mask, is_running
        self._counts: Array | None = None

    def count(self) -> pa.Array:
        if self._counts is None:
            ones = pa.array(np.ones(len(self._ids), np.int8))
            self._counts = self._fold(kernels.add, pa.chunked_array([ones]), 0, "i8")
        return pa.array(self._counts)

    def __call__(self, name: str, column: pa.ChunkedArray) -> pa.Array:
        item, type = column.type, type_of(name, column.type)
        start: float
        if name == "sum":
            is_real = type == pa.float64()
            step, start, dtype = (kernels.add, 0, "f8") if is_real else (kernels.add_wide, 0, "2i8")
        else:
            low, high = (-math.inf, math.nan) if family(item) == "float" else limits(item)
            step, start = (kernels.keep_least, high) if name == "min" else (kernels.keep_most, low)
            dtype = _dtype(item)
        results, validity = self._fold(step, column, start, dtype), None
        if self._mask is not None or not len(column):
            validity = bits_of(self.count().to_numpy() > 0)
        return pa.Array.from_buffers(type, len(results), [validity, pa.py_buffer(results)])

    def _fold(self, step: Any, column: pa.ChunkedArray, start: Any, dtype: str) -> Array:
        totals = np.full(self._groups, start, dtype) if start else np.zeros(self._groups, dtype)
        results = empty(len(column), dtype) if self._is_running else None

        def calls() -> Iterator[tuple[Any, ...]]:
            for first, piece in cut(column.chunks):
                values = values_of(piece, _dtype(piece.type))
                values = values[:, 0].copy() if values.ndim == 2 else values
                if self._mask is not None:  # What it drops must leave the total as it is.
                    kept = self._mask[first : first + len(piece)]
                    values = pc.if_else(kept, values, values.dtype.type(start)).to_numpy()
                running = None if results is None else results[first:]
                yield step, values, self._ids[first:], len(piece), totals, running

        launch(kernels.fold, calls())
        return totals if results is None else results


def _dtype(type: pa.DataType) -> str:
    if family(type) == "decimal":
        return "2i8"
    kind = "f" if family(type) == "float" else "u" if pa.types.is_unsigned_integer(type) else "i"
    return f"{kind}{type.byte_width}"
