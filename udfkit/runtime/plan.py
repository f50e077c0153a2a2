"""Plans: the public way to compile expressions and run them."""

from __future__ import annotations

import collections
import decimal
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from udfkit.errors import BindError, EvaluationError, InputError
from udfkit.expr import bound, builder, literals, nodes
from udfkit.expr.builder import Expression
from udfkit.expr.render import render
from udfkit.expr.sql import parse_select_item
from udfkit.runtime import explain, frames, trace
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.recipe import Recipe
from udfkit.runtime.scheduler import Scheduler

if TYPE_CHECKING:
    from udfkit.runtime.groups.pipeline import Pipeline

Source = Expression | nodes.Expr | str
Keys = Source | Sequence[Source] | Mapping[str, Source]
OnError = Literal["raise", "null"]


def compile(
    schema: Any,
    select: Mapping[str, Source] | None = None,
    where: Source | None = None,
    *,
    group_by: Keys | None = None,
    on_error: OnError = "raise",
    disable: Collection[str] = (),
) -> Plan:
    """Compile named expressions, for the rows where a condition holds, into one pass over the data.

    `schema` is a schema of Arrow or Polars, or a table or a dataframe like those to come.
    With no `select`, every column is kept. With `on_error="null"`, a row that fails gives null in
    the output that failed, and is dropped if the condition did. `disable` names optimizer passes.

    With `group_by` the result has a row for each group: its keys, then the outputs. It is a name,
    an expression, a list of those or a mapping from names to them, and `[]` is one group.
    """
    return Plan(schema, select, where, group_by=group_by, on_error=on_error, disable=disable)


def evaluate(
    expression: Source,
    data: Any,
    where: Source | None = None,
    *,
    group_by: Keys | None = None,
    on_error: OnError = "raise",
    threads: int | None = None,
) -> Any:
    """One expression's column, of the kind that goes with `data`.

    With `group_by` it has a value for each group, and a pandas Series has the keys as its index.
    """
    check_threads(threads)
    given, value, condition = frames.adopt(data), builder.tree_of(expression), _condition(where)
    if is_frame := isinstance(given, frames.Frame):
        schema = given.schema([*_keys(group_by, given.names).values(), *_present(value, condition)])
    else:
        schema = given.schema
    keys = None if group_by is None else _keys(group_by, schema.names)
    name = "value" + "'" * max(map(len, keys or ()), default=0)
    recipe = Recipe(schema, {name: value}, condition, keys)
    if not is_frame:
        plan = Plan(schema, recipe.outputs, condition, group_by=keys, on_error=on_error)
        return plan(given, threads=threads).column(name)
    if recipe.is_row_by_row:
        compile = partial(Executable, raises=raises(on_error))
        outputs, rows = frames.FrameRunner(recipe.bind(), compile)(given, threads)
    else:
        outputs, rows = _pipeline(recipe, raises(on_error), ()).on_frame(given, threads)
    return given.series(outputs[name], rows) if keys is None else given.keyed(outputs, rows)


class Plan:
    """Compiled expressions. Any number of threads may call one plan at once."""

    def __init__(
        self,
        schema: pa.Schema,
        select: Mapping[str, Source] | None = None,
        where: Source | None = None,
        *,
        group_by: Keys | None = None,
        on_error: OnError = "raise",
        disable: Collection[str] = (),
    ) -> None:
        self._recipe = recipe = recipe_of(schema, select, where, group_by)
        self._executable: Executable | Pipeline
        if recipe.is_row_by_row:
            self._executable = Executable(recipe.bind(), raises(on_error), disable)
            self._queries = [("", self._executable)]
        else:
            self._executable = _pipeline(recipe, raises(on_error), disable)
            self._queries = self._executable.queries
        self._options = {"on_error": on_error, "disable": tuple(disable)}
        recipe.keep(self._executable.compiler)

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
        if not isinstance(given, frames.Frame):
            return self(given, threads=threads)
        if isinstance(self._executable, Executable):
            return given.assemble(*self._frame_runner(given, threads))
        assemble = given.assemble if self._recipe.keys is None else given.grouped
        return assemble(*self._executable.on_frame(given, threads))

    @cached_property
    def _frame_runner(self) -> frames.FrameRunner:
        [(_, own)] = self._queries
        return frames.FrameRunner(own.written, partial(variant, own))

    @property
    def _partition(self) -> list[nodes.Expr] | None:
        """Keys such that rows which differ in them never meet. None if no two rows ever do."""
        return None if isinstance(self._executable, Executable) else self._executable.partition

    def _with_partition(self, names: Sequence[str]) -> Plan:
        """A plan of the columns that this one uses, and of its `_partition` under these names."""
        keys = self._recipe.pinned(dict(zip(names, self._partition or ())))
        select = {name: builder.col(name) for name in self.columns}
        return Plan(self._recipe.schema, {**select, **keys}, on_error="null")

    @property
    def _schedulers(self) -> list[Scheduler]:
        executables = {executable for _, executable in self._queries}
        if "_frame_runner" in vars(self):
            executables.add(self._frame_runner.executable)
        return [scheduler for executable in executables for scheduler in executable.schedulers]

    def stream(
        self,
        batches: pa.RecordBatchReader | Iterable[pa.RecordBatch],
        *,
        threads: int | None = None,
    ) -> pa.RecordBatchReader:
        """The results as they are asked for, in the memory of one batch.

        A plan with groups or windows first reads all the batches, and keeps the columns it uses.
        """
        check_threads(threads)
        own, source = self._executable, frames.parts_of(batches)
        fields = list(map(self._recipe.schema.field, own.needed))

        def on_parts(parts: Iterable[Any]) -> pa.Table:
            if not isinstance(own, Executable):
                return own.on_parts(parts, threads)
            [part] = parts
            if isinstance(part, frames.Frame):
                return part.run(own, part.read(fields), threads)
            return own.on_table(pa.Table.from_batches([part]), threads)

        def results() -> Iterator[pa.RecordBatch]:
            if self._partition is not None:
                yield from on_parts(source).to_batches()
                return
            before = 0
            for part in source:
                try:
                    yield from on_parts([part]).to_batches()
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
        return [self._recipe.schema.field(index).name for index in self._executable.needed]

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
        return explain.by_step(self._queries, partial(explain.explain, replayed=self.replayed))

    def trace(self, data: Any, row: int) -> str:
        """Each node's value for one row of `data`, or that it is null, failed or was not reached.

        The row is run again, in CPython, so a volatile function is called once more.
        """
        if not isinstance(self._executable, Executable):
            raise InputError("trace follows one row, so it takes no groups, windows or unnest")
        return trace.trace(self._executable, data, row)

    @property
    def source(self) -> str:
        """The generated loops, as Numba gets them."""
        sources = (executable.schedulers[0].program.source for _, executable in self._queries)
        return "\n".join(filter(None, sources))

    @property
    def llvm_ir(self) -> str:
        """The loops, optimized. It is compiled again to be shown."""
        return "\n".join(unit.llvm_ir for unit in self._units)

    @property
    def assembly(self) -> str:
        return "\n".join(unit.assembly for unit in self._units)

    @property
    def _units(self) -> list[Any]:
        return [unit for _, executable in self._queries for unit in explain.units_of(executable)]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.reduce(Plan, **self._options)

    def __repr__(self) -> str:
        return f"<udfkit.Plan\n{explain.by_step(self._queries, explain.describe)}>"


def _pipeline(recipe: Recipe, raises: bool, disabled: Collection[str]) -> Pipeline:
    from udfkit.runtime.groups.pipeline import Pipeline  # Other plans need not wait for it.

    return Pipeline(recipe, raises, disabled)


def variant(original: Executable, query: bound.Query) -> Executable:
    """Compile a query made from `original.written`, as if it had been compiled along with that."""
    if query == original.written:
        return original
    with decimal.localcontext(original.compiler.context):
        return Executable(query, original.raises, original.disabled)


def query_of(schema: Any, select: Mapping[str, Source] | None, where: Source | None) -> bound.Query:
    return recipe_of(schema, select, where).bind()


def recipe_of(
    schema: Any,
    select: Mapping[str, Source] | None,
    where: Source | None,
    group_by: Keys | None = None,
) -> Recipe:
    condition = _condition(where)
    if select is None and group_by is None:
        schema = frames.schema_of(schema, _present(condition))
        return Recipe(
            schema, {n: nodes.Column((n,)) for n in nodes.distinct(schema.names)}, condition
        )
    select = {} if select is None else select
    if not isinstance(select, Mapping) or not all(isinstance(name, str) for name in select):
        raise InputError('select maps names to expressions, as in {"total": "a + b"}')
    outputs = {_name(name): builder.tree_of(source) for name, source in select.items()}
    schema = frames.schema_of(schema, _present(*outputs.values(), condition))
    if group_by is None:
        return Recipe(schema, outputs, condition)
    return Recipe(schema, outputs, condition, _keys(group_by, schema.names, outputs))


def _keys(
    group_by: Keys | None, columns: Sequence[str], outputs: Mapping[str, nodes.Expr] = {}
) -> dict[str, nodes.Expr]:
    """Each key by its name. A text is a column's name, or else an output's, or else SQL."""

    def named(key: Source) -> tuple[str, nodes.Expr]:
        if not isinstance(key, str):
            tree = builder.tree_of(key)
            return tree.path[-1] if isinstance(tree, nodes.Column) else render(tree), tree
        if key in columns:
            return key, nodes.Column((key,))
        return (key, outputs[key]) if key in outputs else parse_select_item(key)

    if isinstance(group_by, Mapping):
        pairs = [(_name(name), builder.tree_of(key)) for name, key in group_by.items()]
    else:
        listed = group_by if isinstance(group_by, list | tuple) else _present(group_by)
        pairs = list(map(named, listed))
    keys = dict(pairs)
    for name, tree in (*pairs, *outputs.items()):
        if keys.get(name, tree) != tree:
            raise BindError(f'a key and another column of the result are both named "{name}"')
    return keys


def _present(*values: Any) -> list[Any]:
    return [value for value in values if value is not None]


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
