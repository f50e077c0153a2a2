"""A bound query, compiled, and run on Arrow tables and batches."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.codegen.program import Program
from udfkit.expr import bound
from udfkit.layouts import layout_of
from udfkit.optimize import optimize
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime import fallback, inputs
from udfkit.runtime.morsels import too_long
from udfkit.runtime.scheduler import Piece, Scheduler
from udfkit.runtime.selection import SelectionVector, ascending
from udfkit.stored import family, is_supported

_from_arrays = pa.RecordBatch.from_arrays


class Executable:
    """An optimized query with its compiled code, behind a plan, a filter or a call on columns."""

    def __init__(
        self,
        query: bound.Query,
        raises: bool,
        disabled: Collection[str] = (),
        compiler: LoweredFunctions | None = None,
    ) -> None:
        self.compiler, self.raises, self.disabled = compiler or LoweredFunctions(), raises, disabled
        self.written = bound.rewrite(query, self._frozen)
        self.query, self.reports = optimize(self.written, self.compiler, disabled)
        self.schema = pa.schema([self._field(*output) for output in query.outputs.items()])
        self._types = self.schema.types
        nodes = bound.walk(query.roots)
        self.needed = sorted({node.index for node in nodes if isinstance(node, bound.Column)})
        self._runners = {False: _Runner(self, is_selected=False)}
        self._report_refusals()

    @property
    def schedulers(self) -> list[Scheduler]:
        return [runner.scheduler for runner in self._runners.values()]

    def on_table(self, table: pa.Table, threads: int | None, weight: int = 1) -> pa.Table:
        runner = self._runners[False]
        table, placement = runner.admit(table)
        pieces = runner.scheduler.run_table(table, placement.computed, threads, weight)
        if not self.schema:
            return pa.Table.from_batches([_no_columns(sum(map(runner.rows, pieces)))])
        columns = [
            pa.chunked_array(runner.chunks(source, table, pieces, placement), kind)
            for source, kind in zip(runner.sources, self._types)
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def on_batch(
        self, batch: pa.RecordBatch, threads: int | None, selection: SelectionVector | None = None
    ) -> pa.RecordBatch:
        rows = order = None
        if selection is not None:
            rows, order = ascending(selection, batch.num_rows)
            if True not in self._runners:
                self._runners[True] = _Runner(self, is_selected=True)
        runner = self._runners[selection is not None]
        batch, placement = runner.admit(batch)
        if runner.is_whole and batch.num_rows < runner.scheduler.parcel_rows:
            return runner.scheduler.run_parcel(batch, placement.computed, self.schema)
        pieces = runner.scheduler.run_batch(batch, placement.computed, threads, rows)
        if runner.is_whole and len(pieces) == 1:
            columns = pieces[0][1]
        elif runner.sources:
            chunks = (runner.chunks(source, batch, pieces, placement) for source in runner.sources)
            columns = list(map(concatenate, chunks))
        else:
            return _no_columns(sum(map(runner.rows, pieces)))
        if order is not None:
            columns = [take(column, order) for column in columns]
        return _from_arrays(columns, None, self.schema)

    def _frozen(self, node: bound.Node) -> bound.Node:
        if isinstance(node, bound.Call) and not node.function.builtin:
            return replace(node, function=self.compiler.frozen(node.function))
        return node

    def _field(self, name: str, node: bound.Node) -> pa.Field:
        if isinstance(node, bound.Column):
            return self.written.schema.field(node.index).with_name(name)
        return pa.field(name, node.type)

    def _report_refusals(self) -> None:
        calls = (node for node in bound.walk(self.written.roots) if isinstance(node, bound.Call))
        for function in {node.function.body: node.function for node in calls}.values():
            code = self.compiler(function)
            is_partial = code.instance is not None
            fallback.report(
                function.name, function.body, code.refusals, is_partial, function.strict
            )


class _Runner:
    """A scheduler, and where each output comes from: the scheduler, or the input as it is."""

    def __init__(self, owner: Executable, is_selected: bool) -> None:
        query = owner.query
        self._schema, self._needed = query.schema, owner.needed
        operands = (arg for node in bound.walk(owner.written.roots) for arg in node.args)
        self._trusted = {arg.index for arg in operands if isinstance(arg, bound.Column)}
        self._is_filtered = is_selected or query.where is not None
        computed: list[bound.Node] = []
        self.sources: list[int | bound.Column] = []
        for node, field in zip(query.outputs.values(), owner.schema):
            is_column = isinstance(node, bound.Column) and field.type == self._type_of(node)
            if is_column and not (self._is_filtered and _is_copied_in_loop(field.type)):
                self.sources.append(node)  # type: ignore[arg-type]
            else:
                self.sources.append(len(computed))
                computed.append(
                    node if node.type == field.type else bound.Coalesce(field.type, (node,))
                )
        self.is_whole = len(computed) == len(self.sources) > 0
        takes_rows = self._is_filtered and not self.is_whole
        if takes_rows:
            computed.append(bound.RowNumber(pa.int64(), ()))
        program = Program(
            replace(query, outputs={str(at): node for at, node in enumerate(computed)}),
            owner.compiler,
            raises=owner.raises,
            is_selected=is_selected,
            reuses_buffers="lifespans" not in owner.disabled,
        )
        self.scheduler = Scheduler(
            program, "reorder" not in owner.disabled, joins_batches=not takes_rows
        )
        self._placement = self._place(query.schema)

    def admit(self, data: Any) -> tuple[Any, inputs.Placement]:
        placement = self._placement
        if not data.schema.equals(placement.schema):
            placement = self._placement = self._place(data.schema)
        if placement.narrow_to is not None:
            data = data.select(placement.narrow_to)
        if placement.not_null:
            inputs.check_nulls(data, placement)
        return data, placement

    def rows(self, piece: Piece) -> int:
        morsel, arrays = piece
        return len(arrays[0]) if arrays else morsel.rows

    def chunks(
        self,
        source: int | bound.Column,
        data: pa.Table | pa.RecordBatch,
        pieces: list[Piece],
        placement: inputs.Placement,
    ) -> list[pa.Array]:
        """The chunks of one output."""
        if isinstance(source, int):
            return [arrays[source] for _, arrays in pieces]
        place = placement.places[source.index]
        if self._is_filtered:
            return [take(morsel.data.column(place), arrays[-1]) for morsel, arrays in pieces]
        column = data.column(place)
        return column.chunks if isinstance(column, pa.ChunkedArray) else [column]

    def _type_of(self, column: Any) -> pa.DataType:
        return self._schema.field(column.index).type

    def _place(self, given: pa.Schema) -> inputs.Placement:
        return inputs.place(
            self._schema, self._needed, self.scheduler.program.columns, given, self._trusted
        )


def _is_copied_in_loop(type: pa.DataType) -> bool:
    """Others are taken by row number afterwards, which keeps a dictionary, or any type at all."""
    return is_supported(type) and (layout_of(type).is_flat or family(type) in ("string", "binary"))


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


def _no_columns(rows: int) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(rows)], [""]).select([])
