"""Plans: the public way to compile expressions and run them."""

from __future__ import annotations

import collections
import decimal
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import pyarrow as pa

from udfkit.errors import EvaluationError, InputError
from udfkit.expr import bound, builder, literals, nodes
from udfkit.expr.bind import bind
from udfkit.expr.builder import Expression
from udfkit.runtime import explain, frames, trace
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.recipe import Recipe
from udfkit.runtime.scheduler import Scheduler

Source = Expression | nodes.Expr | str
OnError = Literal["raise", "null"]


def compile(
    schema: Any,
    select: Mapping[str, Source] | None = None,
    where: Source | None = None,
    *,
    on_error: OnError = "raise",
    disable: Collection[str] = (),
) -> Plan:
    """Compile named expressions, for the rows where a condition holds, into one pass over the data.

    `schema` is a schema of Arrow or Polars, or a table or a dataframe like those to come.
    With no `select`, every column is kept. With `on_error="null"`, a row that fails gives null in
    the output that failed, and is dropped if the condition did. `disable` names optimizer passes.
    """
    return Plan(schema, select, where, on_error=on_error, disable=disable)


def evaluate(
    expression: Source,
    data: Any,
    where: Source | None = None,
    *,
    on_error: OnError = "raise",
    threads: int | None = None,
) -> Any:
    """One expression's column, of the kind that goes with `data`."""
    given = frames.adopt(data)
    if not isinstance(given, frames.Frame):
        plan = Plan(given.schema, {"value": expression}, where, on_error=on_error)
        return plan(given, threads=threads).column(0)
    check_threads(threads)
    value, condition = builder.tree_of(expression), _condition(where)
    schema = given.schema(list(filter(None, (value, condition))))
    query = bind(schema, {"value": value}, condition)
    runner = frames.FrameRunner(query, lambda narrowed: Executable(narrowed, raises(on_error)))
    outputs, rows = runner(given, threads)
    return given.series(outputs["value"], rows)


class Plan:
    """Compiled expressions. Any number of threads may call one plan at once."""

    def __init__(
        self,
        schema: pa.Schema,
        select: Mapping[str, Source] | None = None,
        where: Source | None = None,
        *,
        on_error: OnError = "raise",
        disable: Collection[str] = (),
    ) -> None:
        self._recipe = recipe_of(schema, select, where)
        self._executable = Executable(self._recipe.bind(), raises(on_error), disable)
        self._options = {"on_error": on_error, "disable": tuple(disable)}
        self._recipe.keep(self._executable.compiler)

    def __call__(self, data: Any, *, threads: int | None = None) -> Any:
        """A table, a batch or a dataframe, as `data` is. By default, all cores may be used."""
        if threads is not None:
            check_threads(threads)
        if type(data) is pa.RecordBatch:
            return self._executable.on_batch(data, threads)
        if type(data) is pa.Table:
            return self._executable.on_table(data, threads)
        if frames.is_dataset(data):
            return adapter_of(data).run(self, data, threads)
        given = frames.adopt(data)
        if isinstance(given, frames.Frame):
            return given.assemble(*self._frame_runner(given, threads))
        return self(given, threads=threads)

    @cached_property
    def _frame_runner(self) -> frames.FrameRunner:
        return frames.FrameRunner(self._executable.written, partial(variant, self._executable))

    @property
    def _schedulers(self) -> list[Scheduler]:
        executables = {self._executable}
        if "_frame_runner" in vars(self):
            executables.add(self._frame_runner.executable)
        return [scheduler for executable in executables for scheduler in executable.schedulers]

    def stream(
        self,
        batches: pa.RecordBatchReader | Iterable[pa.RecordBatch],
        *,
        threads: int | None = None,
    ) -> pa.RecordBatchReader:
        """The results as they are asked for, in the memory of one batch."""
        check_threads(threads)
        own = self._executable
        source = frames.parts_of(batches)
        fields = [own.query.schema.field(at) for at in own.needed]

        def results() -> Iterator[pa.RecordBatch]:
            before = 0
            for part in source:
                try:
                    if isinstance(part, frames.Frame):
                        yield from part.run(own, part.read(fields), threads).to_batches()
                    else:
                        yield from self(pa.Table.from_batches([part]), threads=threads).to_batches()
                except EvaluationError as error:
                    raise EvaluationError(
                        before + error.row, error.call, error.reason
                    ) from error.__cause__
                before += len(part)

        return pa.RecordBatchReader.from_batches(self.schema, results())

    @property
    def schema(self) -> pa.Schema:
        """The schema of the results."""
        return self._executable.schema

    @property
    def columns(self) -> list[str]:
        """The input columns that the plan uses. Data needs no others."""
        schema = self._executable.query.schema
        return [schema.field(index).name for index in self._executable.needed]

    @property
    def failed_rows(self) -> int:
        """How many rows have so far been given a null, or dropped, by `on_error="null"`."""
        return sum(scheduler.failed_rows for scheduler in self._schedulers)

    @property
    def replayed(self) -> dict[str, int]:
        """How many calls of each function CPython has so far made for this plan."""
        counts = (scheduler.replayed for scheduler in self._schedulers)
        return dict(sum(counts, collections.Counter()))

    def explain(self) -> str:
        """The tree after each pass, which functions are native, and the stages."""
        return explain.explain(self._executable, self.replayed)

    def trace(self, data: Any, row: int) -> str:
        """Each node's value for one row of `data`, or that it is null, failed or was not reached.

        The row is run again, in CPython, so a volatile function is called once more.
        """
        return trace.trace(self._executable, data, row)

    @property
    def source(self) -> str:
        """The generated loops, as Numba gets them."""
        return self._executable.schedulers[0].program.source

    @property
    def llvm_ir(self) -> str:
        """The loops, optimized. It is compiled again to be shown."""
        return "\n".join(unit.llvm_ir for unit in explain.units_of(self._executable))

    @property
    def assembly(self) -> str:
        return "\n".join(unit.assembly for unit in explain.units_of(self._executable))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.reduce(Plan, **self._options)

    def __repr__(self) -> str:
        return f"<udfkit.Plan\n{explain.describe(self._executable.written)}>"


def variant(original: Executable, query: bound.Query) -> Executable:
    """Compile a query made from `original.written`, as if it had been compiled along with that."""
    if query == original.written:
        return original
    with decimal.localcontext(original.compiler.context):
        return Executable(query, original.raises, original.disabled)


def query_of(schema: Any, select: Mapping[str, Source] | None, where: Source | None) -> bound.Query:
    return recipe_of(schema, select, where).bind()


def recipe_of(schema: Any, select: Mapping[str, Source] | None, where: Source | None) -> Recipe:
    condition = _condition(where)
    if select is None:
        schema = frames.schema_of(schema, [condition] if condition else [])
        return Recipe(
            schema, {n: nodes.Column((n,)) for n in nodes.distinct(schema.names)}, condition
        )
    if not isinstance(select, Mapping) or not all(isinstance(name, str) for name in select):
        raise InputError('select maps names to expressions, as in {"total": "a + b"}')
    outputs = {_name(name): builder.tree_of(source) for name, source in select.items()}
    trees = list(filter(None, (*outputs.values(), condition)))
    return Recipe(frames.schema_of(schema, trees), outputs, condition)


def _name(name: str) -> str:
    return name if isinstance(name, nodes.Namesake) else literals.text(name, "a name")


def _condition(where: Source | None) -> nodes.Expr | None:
    return None if where is None else builder.tree_of(where)


def raises(on_error: str) -> bool:
    """Whether a failing row raises. InputError unless `on_error` is "raise" or "null"."""
    if on_error not in ("raise", "null"):
        raise InputError(f'on_error is "raise" or "null", not {on_error!r}')
    return on_error == "raise"


def check_threads(threads: Any) -> None:
    """Raise InputError unless `threads` is None or a positive int. A bool is refused."""
    if threads is not None and (type(threads) is not int or threads < 1):
        raise InputError(f"threads is a positive integer, not {threads!r}")
