"""A plan that has groups, windows or `unnest`, as a sequence of steps."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from udfkit.expr import bound, nodes
from udfkit.expr.bind import Binder, bind, mentioned
from udfkit.expr.nodes import Expr
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime import frames
from udfkit.runtime.executable import Executable
from udfkit.runtime.groups.columns import check, take_ascending
from udfkit.runtime.groups.grouping import Grouping
from udfkit.runtime.groups.steps import Outputs, Rows, Run, new_name
from udfkit.runtime.groups.unnesting import Unnesting
from udfkit.runtime.groups.windowing import Windowing
from udfkit.runtime.morsels import concatenate
from udfkit.runtime.recipe import Recipe, is_unnest

Step = TypeVar("Step", Grouping, Windowing, Unnesting)


class Pipeline:
    """Runs the steps. An output that is a bare column is taken from the input afterwards."""

    def __init__(self, recipe: Recipe, raises: bool, disabled: Collection[str]) -> None:
        self.recipe, self.compiler, self._options = recipe, LoweredFunctions(), (raises, disabled)
        schema, keys = recipe.schema, recipe.keys
        self.queries: list[tuple[str, Executable]] = []
        """What is compiled, each with its title."""
        self._steps: list[Callable[[Rows, int | None], Rows]] = []
        self.partition: list[Expr] | None = None if keys is None else list(keys.values())
        """Keys such that rows which differ in them never meet. None if no two rows ever do."""
        self._numbers: pa.Field | None = None
        self._outputs = outputs = {**(keys or {}), **recipe.outputs}
        self._passed = _bare_columns(schema, outputs if keys is None else keys)
        result = self._plan({n: tree for n, tree in outputs.items() if n not in self._passed})
        passed = {name: schema.field(at).with_name(name) for name, at in self._passed.items()}
        self.schema = pa.schema(passed.get(name) or result.field(name) for name in outputs)
        self._read = [at for at in self.queries[0][1].needed if at < len(schema)]
        self.needed = sorted({*self._read, *self._passed.values()})
        names = nodes.distinct(schema.names)
        columns = {str(at): nodes.Column((names[at],)) for at in self.needed}
        self._narrowing = Executable(bind(schema, columns), raises)

    def on_table(self, table: pa.Table, threads: int | None) -> pa.Table:
        return self._on_needed(self._narrowing.on_table(table, 1), threads)

    def on_batch(self, batch: pa.RecordBatch, threads: int | None) -> pa.RecordBatch:
        result = self.on_table(pa.Table.from_batches([batch]), threads)
        chunks = (column.chunks or [pa.nulls(0, column.type)] for column in result.columns)
        return pa.RecordBatch.from_arrays(list(map(concatenate, chunks)), schema=self.schema)

    def on_parts(
        self, parts: Iterable[pa.RecordBatch | frames.Frame], threads: int | None
    ) -> pa.Table:
        """Of each part, only the columns that are needed are kept."""
        tables = [*self._narrowed(parts)] or [self._narrowing.schema.empty_table()]
        if not self.needed:
            tables = [pa.table([pa.nulls(sum(map(len, tables)))], [""]).select([])]
        return self._on_needed(pa.concat_tables(tables) if tables[1:] else tables[0], threads)

    def on_frame(
        self, frame: frames.Frame, threads: int | None
    ) -> tuple[dict[str, frames.Output], frames.Rows]:
        """The outputs, and the row of the frame that each of their rows comes from."""
        fields = self._fields(self._read)
        rows = self._run(frame.read(fields), threads, partial(frame.run, self.queries[0][1]))
        names = nodes.distinct(self.recipe.schema.names)
        outputs: dict[str, frames.Output] = {}
        for name, tree in self._outputs.items():
            if name in self._passed:
                outputs[name] = frame.place(names[self._passed[name]])
            else:
                read = mentioned([tree])
                sources = [frame.place(f.name) for f in fields if f.name.lower() in read]
                outputs[name] = frames.Computed(rows.table[name], sources)
        return outputs, rows.origins and pa.chunked_array([rows.origins()])

    def _fields(self, places: Iterable[int]) -> list[pa.Field]:
        return list(map(self.recipe.schema.field, places))

    def _narrowed(self, parts: Iterable[pa.RecordBatch | frames.Frame]) -> Iterator[pa.Table]:
        for part in parts:
            if isinstance(part, frames.Frame):
                yield part.run(self._narrowing, part.read(self._fields(self.needed)), 1)
            else:
                yield self._narrowing.on_table(pa.Table.from_batches([part]), 1)

    def _on_needed(self, table: pa.Table, threads: int | None) -> pa.Table:
        """The table's columns are named by their places in the plan's schema."""
        for column in table.columns:
            check(column)  # Compiled code would, but pyarrow moves some of them.
        read = table.select(list(map(str, self._read)))
        if self._read:
            read = read.rename_columns([field.name for field in self._fields(self._read)])
        rows = self._run(read, threads, self.queries[0][1].on_table)
        columns = dict(zip(rows.table.column_names, rows.table.columns))
        origins = rows.origins() if rows.origins and self._passed else None
        for name, at in self._passed.items():
            column = table[str(at)]
            columns[name] = column if origins is None else take_ascending(column, origins)
        if not columns:
            return rows.table
        return pa.Table.from_arrays([columns[name] for name in self._outputs], schema=self.schema)

    def _run(self, table: pa.Table, threads: int | None, first: Run) -> Rows:
        """The `first` query applies the plan's filter, through which the rows' numbers go too."""
        if self._numbers is None:
            rows = Rows(first(table, threads))
        else:
            table = first(table.append_column(self._numbers, [np.arange(len(table))]), threads)
            rows = Rows(table, table[self._numbers.name].to_numpy)
        for step in self._steps:
            rows = step(rows, threads)
        return rows

    def _plan(self, outputs: Outputs) -> pa.Schema:
        """Make the steps, and give the schema of the last."""
        schema = self.recipe.schema
        if self.partition is not None:
            grouping = self._add(Grouping, schema, outputs, self.partition, self._compile)
            schema, outputs = grouping.schema, grouping.rest
        if _any(outputs, lambda node: isinstance(node, nodes.Over)):
            windowing = self._add(Windowing, schema, outputs, self._compile)
            schema, outputs = windowing.schema, windowing.rest
            self.partition = windowing.shared_keys if self.partition is None else []
        while _any(outputs, is_unnest):
            unnesting = self._add(Unnesting, schema, outputs)
            schema, outputs = unnesting.schema, unnesting.rest
        return self._project("Outputs", bind(schema, outputs), len(self.queries)).schema

    def _add(self, kind: Callable[..., Step], *args: object) -> Step:
        """Add a step, and before it the query that computes its inputs."""
        place, step = len(self.queries), kind(*args)
        self._project("Each row", step.inputs.query(), place)
        self._steps.append(step)
        return step

    def _project(self, title: str, query: bound.Query, place: int) -> Executable:
        """Add a query that computes each row on its own."""
        if place == 0 and self.recipe.where is not None:
            taken = {name.lower() for name in (*query.schema.names, *query.outputs)}
            self._numbers = pa.field(name := new_name("#", taken), pa.int64(), nullable=False)
            numbers = bound.Column(pa.int64(), (), name, len(query.schema), False)
            query = replace(
                bind(query.schema, {}, self.recipe.where),
                schema=query.schema.append(self._numbers),
                outputs={**query.outputs, name: numbers},
            )
        executable = Executable(query, *self._options, self.compiler)
        self.queries.insert(place, (title, executable))
        if place:
            self._steps.append(
                lambda x, threads: x._replace(table=x.run(executable.on_table, threads))
            )
        return executable

    def _compile(self, title: str, query: bound.Query) -> Executable:
        self.queries.append((title, Executable(query, *self._options, self.compiler)))
        return self.queries[-1][1]


def _any(outputs: Outputs, test: Callable[[Expr], bool]) -> bool:
    return any(test(node) for tree in outputs.values() for node in nodes.walk(tree))


def _bare_columns(schema: pa.Schema, outputs: Outputs) -> dict[str, int]:
    """The field that each output is, if it is one."""
    binder = Binder(schema)
    found = {n: binder.output(e) for n, e in outputs.items() if isinstance(e, nodes.Column)}
    return {name: node.index for name, node in found.items() if isinstance(node, bound.Column)}
