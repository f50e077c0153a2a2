"""Filtering and projecting as two steps, with a selection vector between them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.runtime.executable import Executable
from udfkit.runtime.options import OnError, check_threads, raises
from udfkit.runtime.plan import Source, recipe_of, variant
from udfkit.runtime.selection import SelectionVector, index_type


class Filter:
    """Finds the rows of a batch for which a condition is true."""

    def __init__(
        self, schema: pa.Schema, condition: Source, *, on_error: OnError = "raise"
    ) -> None:
        self._recipe, self._on_error = recipe_of(schema, {}, condition), on_error
        self._first = Executable(_numbered(self._recipe.bind(), pa.uint32()), raises(on_error))
        self._by_type = {pa.uint32(): self._first}
        self._recipe.keep(self._first.compiler)

    def evaluate(
        self, batch: pa.RecordBatch, *, bits: int | None = None, threads: int | None = None
    ) -> SelectionVector:
        """Select the rows for which the condition is true.

        `bits` is 16, 32 or 64: by default 32, unless the batch needs more.
        """
        _check(batch, threads)
        executable = self._executable(index_type(bits, batch.num_rows))
        return SelectionVector._of_filter(executable.on_batch(batch, threads).column(0))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.reduce(_filter, on_error=self._on_error)

    def _executable(self, type: pa.DataType) -> Executable:
        if type not in self._by_type:
            self._by_type[type] = variant(self._first, _numbered(self._first.written, type))
        return self._by_type[type]


class Projector:
    """Computes named expressions for a batch's rows, or for those of a selection vector."""

    def __init__(
        self, schema: pa.Schema, select: Mapping[str, Source], *, on_error: OnError = "raise"
    ) -> None:
        self._recipe, self._on_error = recipe_of(schema, select, None), on_error
        self._executable = Executable(self._recipe.bind(), raises(on_error))
        self._recipe.keep(self._executable.compiler)

    @property
    def schema(self) -> pa.Schema:
        """The schema of the results."""
        return self._executable.schema

    def evaluate(
        self,
        batch: pa.RecordBatch,
        selection: SelectionVector | None = None,
        *,
        threads: int | None = None,
    ) -> pa.RecordBatch:
        _check(batch, threads)
        return self._executable.on_batch(batch, threads, selection)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.reduce(_projector, on_error=self._on_error)


def _numbered(query: bound.Query, type: pa.DataType) -> bound.Query:
    return replace(query, outputs={"row": bound.RowNumber(type, ())})


def _filter(schema: pa.Schema, _: Any, where: Source, on_error: OnError) -> Filter:
    return Filter(schema, where, on_error=on_error)


def _projector(schema: pa.Schema, select: Any, _: None, on_error: OnError) -> Projector:
    return Projector(schema, select, on_error=on_error)


def _check(batch: Any, threads: int | None) -> None:
    check_threads(threads)
    if not isinstance(batch, pa.RecordBatch):
        kind = type(batch).__name__
        raise InputError(f"evaluate takes a RecordBatch, not a {kind}. uk.compile takes any data.")
