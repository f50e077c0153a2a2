"""Projectors, filters, and the selection vectors that go from one to the other."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest

import pyarrow as pa

from udfkit.expr import bound
from udfkit.gandiva.bind import Binder, describe
from udfkit.gandiva.builder import type_named
from udfkit.gandiva.errors import Invalid, WrongType, expect, translated
from udfkit.gandiva.intervals import inner_array, inner_schema, outer_array
from udfkit.gandiva.nodes import Condition, Expression, Opaque
from udfkit.runtime import explain, selection
from udfkit.runtime.executable import Executable

_MODES = {"NONE": 0, "UINT16": 16, "UINT32": 32, "UINT64": 64}
"""The bits of the row numbers that each mode takes."""
_MODE_NAMES = {bits: name for name, bits in _MODES.items()}
_INDEX_BITS = {pa.int16(): 16, pa.int32(): 32, pa.int64(): 64}


@dataclass(frozen=True)
class Configuration:
    """Gandiva's options. Neither changes anything: code is optimized, and `llvm_ir` shows it."""

    optimize: bool = True
    dump_ir: bool = False


class SelectionVector(Opaque):
    """The numbers of the rows that a filter kept."""

    _rows: selection.SelectionVector

    def to_array(self) -> pa.Array:
        return self._rows.to_array()


class _Compiled:
    """A query, run on batches of exactly its schema."""

    def __init__(self, query: bound.Query) -> None:
        self.query, schema = query, inner_schema(query.schema)
        self._executable = Executable(replace(query, schema=schema), raises=True)
        self._inner_schema = None if schema.equals(query.schema) else schema
        calls = [node for node in bound.walk(query.roots) if isinstance(node, bound.Call)]
        # What is volatile may count its calls, as a seeded `random` does: it gets rows in order.
        self._threads = 1 if any(call.function.volatile for call in calls) else None

    def run(self, batch: pa.RecordBatch, rows: selection.SelectionVector | None) -> list[pa.Array]:
        if not batch.schema.equals(self.query.schema):
            raise Invalid(
                "Schema in RecordBatch must match schema in Make(): "
                + _difference(batch.schema, self.query.schema)
            )
        if self._inner_schema is not None:
            batch = pa.record_batch(list(map(inner_array, batch.columns)), self._inner_schema)
        columns: list[pa.Array] = self._executable.on_batch(batch, self._threads, rows).columns
        return columns

    @property
    def llvm_ir(self) -> str:
        units = enumerate(explain.units_of(self._executable))
        return "\n".join(_STAGE.sub(f"@expr_{at}_0", unit.llvm_ir) for at, unit in units)


_STAGE = re.compile(r'@stage\.\w+|@"stage\.\w+"')


def _difference(given: pa.Schema, wanted: pa.Schema) -> str:
    for at, (found, field) in enumerate(zip_longest(given, wanted)):
        if found is None or field is None or not found.equals(field):
            has, needs = ("nothing" if f is None else describe(f) for f in (found, field))
            return f"at column {at} the batch has {has}, where {needs} was expected"
    return "their byte orders differ"


class Projector(Opaque):
    """Computes expressions for a batch's rows. `make_projector` makes one."""

    _compiled: _Compiled
    _bits: int
    _types: list[pa.DataType]

    @property
    def llvm_ir(self) -> str:
        """The optimized loops, each a function named `@expr_...`."""
        return self._compiled.llvm_ir

    def evaluate(
        self, batch: pa.RecordBatch, selection: SelectionVector | None = None
    ) -> list[pa.Array]:
        """An array for each expression, with a value for each selected row."""
        expect("batch", batch, pa.RecordBatch)
        expect("selection", selection, SelectionVector, optional=True)
        rows = None if selection is None else selection._rows
        if (bits := 0 if rows is None else rows.bits) != self._bits:
            raise Invalid(
                f"llvm expression built for selection vector mode {_MODE_NAMES[self._bits]} "
                f"received vector with mode {_MODE_NAMES[bits]}"
            )
        return list(map(outer_array, translated(self._compiled.run, batch, rows), self._types))


class Filter(Opaque):
    """Finds the rows of a batch for which a condition is true. `make_filter` makes one."""

    _by_type: dict[pa.DataType, _Compiled]

    @property
    def llvm_ir(self) -> str:
        """The optimized loops, each a function named `@expr_...`."""
        return self._by_type[pa.uint32()].llvm_ir

    def evaluate(
        self, batch: pa.RecordBatch, pool: pa.MemoryPool | None, dtype: pa.DataType | str = "int32"
    ) -> SelectionVector:
        """The rows kept, as unsigned integers of the width of `dtype`."""
        expect("batch", batch, pa.RecordBatch)
        expect("pool", pool, pa.MemoryPool, optional=True)
        if (bits := _INDEX_BITS.get(type_named(dtype))) is None:
            raise Invalid(
                "'dtype' of the selection vector should be one of 'int16', 'int32' and 'int64'."
            )
        return SelectionVector._of(_rows=translated(self._select, batch, bits))

    def _select(self, batch: pa.RecordBatch, bits: int) -> selection.SelectionVector:
        type = selection.index_type(bits, batch.num_rows)
        if type not in self._by_type:
            self._by_type[type] = _numbering(self._by_type[pa.uint32()].query, type)
        [rows] = self._by_type[type].run(batch, None)
        return selection.SelectionVector._of_filter(rows)


def _numbering(query: bound.Query, type: pa.DataType) -> _Compiled:
    return _Compiled(replace(query, outputs={"row": bound.RowNumber(type, ())}))


def make_projector(
    schema: pa.Schema,
    children: Iterable[Expression],
    pool: pa.MemoryPool | None,
    selection_mode: str = "NONE",
    configuration: Configuration | None = None,
) -> Projector:
    """Compile expressions for batches of `schema`.

    `selection_mode` is NONE, or the type of the selection vectors: UINT16, UINT32 or UINT64.
    """
    expect("schema", schema, pa.Schema)
    expect("pool", pool, pa.MemoryPool, optional=True)
    expect("children", children, Iterable)
    expect("selection_mode", selection_mode, str)
    expect("configuration", configuration, Configuration, optional=True)
    expressions = list(children)
    for expression in expressions:
        if not isinstance(expression, Expression):
            raise WrongType(f"Expressions must not be {type(expression).__name__}")
    if (bits := _MODES.get(selection_mode.upper())) is None:
        raise Invalid(f"Invalid value for Selection Mode: {selection_mode!r}")
    if not expressions:
        raise Invalid("Expressions cannot be empty")
    binder = Binder(schema)
    outputs = {str(at): translated(binder.output, e) for at, e in enumerate(expressions)}
    return Projector._of(
        _compiled=translated(_Compiled, bound.Query(schema, outputs)),
        _bits=bits,
        _types=[expression.result().type for expression in expressions],
    )


def make_filter(
    schema: pa.Schema, condition: Condition, configuration: Configuration | None = None
) -> Filter:
    """Compile a condition for batches of `schema`."""
    expect("schema", schema, pa.Schema)
    expect("condition", condition, Condition)
    expect("configuration", configuration, Configuration, optional=True)
    query = bound.Query(schema, {}, translated(Binder(schema).output, condition))
    return Filter._of(_by_type={pa.uint32(): translated(_numbering, query, pa.uint32())})
