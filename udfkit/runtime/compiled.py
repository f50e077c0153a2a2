"""A query as optimized, compiled code, which runs on Arrow tables and batches."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.codegen.program import Program
from udfkit.errors import LimitError
from udfkit.expr import bound
from udfkit.layouts import layout_of
from udfkit.optimize import optimize
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime import inputs, parcels, progress
from udfkit.runtime.morsels import concatenate, no_columns, take, too_long
from udfkit.runtime.scheduler import Piece, Scheduler
from udfkit.runtime.selection import SelectionVector, ascending
from udfkit.runtime.worker import OffsetsOverflow, Worker, import_batch
from udfkit.stored import family, is_supported

_from_arrays, _from_batches = pa.RecordBatch.from_arrays, pa.Table.from_batches


class CompiledQuery:
    """Making one takes only the front end. Its machine code is loaded by `load`, or on use."""

    def __init__(
        self,
        written: bound.Query,
        schema: pa.Schema,
        compiler: LoweredFunctions,
        raises: bool,
        disabled: Collection[str],
    ) -> None:
        self.written, self.schema, self._types = written, schema, schema.types
        self.compiler, self.raises, self.disabled = compiler, raises, disabled
        self.query, self.reports = optimize(written, compiler, disabled)
        self._runners = {False: (plain := _Runner(self, is_selected=False))}
        self._parcel_rows = plain.scheduler.parcel_rows if plain.is_whole else 0
        self._repeaters = plain.scheduler.repeaters

    @property
    def schedulers(self) -> list[Scheduler]:
        return [runner.scheduler for runner in self._runners.values()]

    def load(self) -> None:
        self._runners[False].scheduler.load()

    def on_table(self, table: pa.Table, threads: int | None, weight: int = 1) -> pa.Table:
        runner = self._runners[False]
        is_small = table.num_rows * weight < self._parcel_rows and not progress.is_shown()
        if is_small and len(batches := table.to_batches()) == 1:
            try:
                return _from_batches([self.on_batch(batches[0], threads)])
            except LimitError as error:
                if not isinstance(error.__context__, OffsetsOverflow):  # That takes several arrays.
                    raise
        table, placement = runner.admit(table)
        pieces = runner.scheduler.run_table(table, placement.computed, threads, weight)
        if not self.schema:
            return pa.Table.from_batches([no_columns(sum(map(runner.rows, pieces)))])
        columns = [
            pa.chunked_array(runner.chunks(source, table, pieces, placement), kind)
            for source, kind in zip(runner.sources, self._types)
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def on_batch(
        self, batch: pa.RecordBatch, threads: int | None, selection: SelectionVector | None = None
    ) -> pa.RecordBatch:
        """A small call takes under 3 µs, of which another frame would be a twentieth."""
        if selection is not None or (rows := batch.num_rows) >= self._parcel_rows:
            return self._on_any_batch(batch, threads, selection)
        try:
            repeater = self._repeaters.pop()
        except IndexError:
            is_parcel = parcels.are_worthwhile()
            return self._parcel(batch) if is_parcel else self._on_any_batch(batch, threads, None)
        worker, most, given, to_admit, drive, into, job, parcel = repeater
        try:
            if rows <= most and batch.schema.equals(given):
                (inputs.admit(batch, to_admit) if to_admit else batch)._export_to_c_device(into)
                if not drive(job):
                    result = import_batch(parcel, self.schema)
                    self._repeaters.append(repeater)
                    return result
        except BaseException:
            worker.abandon()
            raise
        worker.abandon()
        return self._parcel(batch, worker)

    def _on_any_batch(
        self, batch: pa.RecordBatch, threads: int | None, selection: SelectionVector | None
    ) -> pa.RecordBatch:
        rows = order = None
        runner = self._runners[False]
        if selection is not None:
            rows, order = ascending(selection, batch.num_rows)
            if True not in self._runners:
                self._runners[True] = _Runner(self, is_selected=True)
            runner = self._runners[True]
        batch, placement = runner.admit(batch)
        pieces = runner.scheduler.run_batch(batch, placement.computed, threads, rows)
        if runner.is_whole and len(pieces) == 1:
            columns = pieces[0][1]
        elif runner.sources:
            chunks = (runner.chunks(source, batch, pieces, placement) for source in runner.sources)
            columns = list(map(concatenate, chunks))
        else:
            return no_columns(sum(map(runner.rows, pieces)))
        if order is not None:
            columns = [take(column, order) for column in columns]
        return _from_arrays(columns, None, self.schema)

    def _parcel(self, batch: pa.RecordBatch, idle: Worker | None = None) -> pa.RecordBatch:
        runner = self._runners[False]
        if idle:
            runner.scheduler.give_back(idle)
        try:
            return runner.scheduler.run_parcel(*runner.admit(batch), self.schema)
        except OffsetsOverflow:
            raise too_long() from None


class _Runner:
    """A scheduler, and where each output comes from: the scheduler, or the input as it is."""

    def __init__(self, owner: CompiledQuery, is_selected: bool) -> None:
        query = owner.query
        self._schema, self._needed = query.schema, inputs.needed_by(owner.written)
        self._trusted = inputs.operands_of(owner.written)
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
        return inputs.admit(data, placement), placement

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
