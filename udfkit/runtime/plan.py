"""Plans: the public way to compile expressions and run them."""

from __future__ import annotations

import collections
import decimal
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from udfkit.errors import BindError, Error, EvaluationError, InputError, hide_frames, hides_frames
from udfkit.expr import bound, builder, literals, nodes
from udfkit.expr.builder import Expression
from udfkit.expr.render import render
from udfkit.expr.sql import parse_select_item
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime import frames
from udfkit.runtime import progress as bars
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.options import OnError, check_threads, raises
from udfkit.runtime.payoff import ROWS_TO_COME
from udfkit.runtime.recipe import Recipe

if TYPE_CHECKING:
    from udfkit.runtime.groups.pipeline import Pipeline

Source = Expression | nodes.Expr | str
Keys = Source | Sequence[Source] | Mapping[str, Source]


@hides_frames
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


@hides_frames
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
    if recipe.is_row_by_row:
        # A schema with an extension type of Python's may have no hash.
        key = schema.serialize().to_pybytes(), value, condition
        site = _site(key, raises(on_error), is_frame).current(recipe)
        if not is_frame:
            run = site.on_table if type(given) is pa.Table else site.on_batch
            return run(given, threads).column(0)
        outputs, rows = site(given, threads)
    elif is_frame:
        outputs, rows = _pipeline(recipe, raises(on_error), ()).on_frame(given, threads)
    else:
        plan = Plan(schema, recipe.outputs, condition, group_by=keys, on_error=on_error)
        return plan(given, threads=threads).column(name)
    return given.series(outputs[name], rows) if keys is None else given.keyed(outputs, rows)


class _Site:
    """What `evaluate` made of one expression, which serves again until its meaning changes."""

    def __init__(self, key: Any, raises: bool, is_frame: bool) -> None:
        self._raises, self._is_frame = raises, is_frame
        self._latest: tuple[Any, Executable, Any] | None = None

    def current(self, recipe: Recipe) -> Any:
        """An `Executable`, or a `FrameRunner` for a frame."""
        meaning = recipe.definitions
        if self._latest and self._latest[0] == meaning and self._latest[1].compiler.holds():
            self._latest[1].warn()
            return self._latest[2]
        # A replay may read what compiled code does not, so it must not run a frozen copy.
        compile = partial(Executable, raises=self._raises, compiler=LoweredFunctions(is_live=True))
        made: Any = (
            frames.FrameRunner(recipe.bind(), compile) if self._is_frame else compile(recipe.bind())
        )
        self._latest = meaning, made.executable if self._is_frame else made, made
        return made


_site = functools.lru_cache(maxsize=128)(_Site)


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

    def __call__(self, data: Any, *, threads: int | None = None, progress: bool = False) -> Any:
        """A table, a batch or a dataframe, as `data` is. By default, all cores may be used.

        `progress` shows a bar, on a terminal or in a notebook.
        """
        try:
            if type(data) is pa.RecordBatch and threads is None and not progress:
                return self._executable.on_batch(data, None)
            return self._with_bar(data, threads) if progress else self._run(data, threads)
        except Error as error:
            hide_frames(error)
            raise

    def _on_part(self, batch: pa.RecordBatch, threads: int | None, rows_to_come: int) -> Any:
        """For a caller that knows how many rows will follow, which may make compiling pay."""
        outer = ROWS_TO_COME.set(rows_to_come)
        try:
            return self(batch, threads=threads)
        finally:
            ROWS_TO_COME.reset(outer)

    def _with_bar(self, data: Any, threads: int | None) -> Any:
        with bars.shown():
            if type(data) is not pa.RecordBatch:
                return self._run(data, threads)
            table = self._run(pa.Table.from_batches([data]), threads)
            return (table.combine_chunks().to_batches() or [self._run(data[:0], threads)])[0]

    def _run(self, data: Any, threads: int | None) -> Any:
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
            return self._run(given, threads)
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
    def _executables(self) -> set[Executable]:
        executables = {executable for _, executable in self._queries}
        if "_frame_runner" in vars(self):
            executables.add(self._frame_runner.executable)
        return executables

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
                    raise error.after(before) from error.__cause__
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
        return sum(executable.failed_rows for executable in self._executables)

    @property
    def replayed(self) -> dict[str, int]:
        """How many calls of each function compiled code has so far left to CPython."""
        counts = (each.replayed for query in self._executables for each in query.schedulers)
        return dict(sum(counts, collections.Counter()))

    def explain(self) -> str:
        """The tree after each pass, which functions are native, and the stages."""
        from udfkit.runtime import explain

        return explain.by_step(self._queries, partial(explain.explain, replayed=self.replayed))

    def trace(self, data: Any, row: int) -> str:
        """Each node's value for one row of `data`, or that it is null, failed or was not reached.

        The row is run again, in CPython, so a volatile function is called once more.
        """
        if not isinstance(self._executable, Executable):
            raise InputError("trace follows one row, so it takes no groups, windows or unnest")
        from udfkit.runtime.trace import trace

        return trace(self._executable, data, row)

    @property
    def source(self) -> str:
        """The generated loops, as Numba gets them."""
        sources = (query.compiled.schedulers[0].program.source for _, query in self._queries)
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
        from udfkit.runtime import explain

        return [unit for _, executable in self._queries for unit in explain.units_of(executable)]

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe.reduce(Plan, **self._options)

    def __repr__(self) -> str:
        from udfkit.runtime import explain

        return f"<udfkit.Plan\n{explain.by_step(self._queries, explain.describe)}>"


def _pipeline(recipe: Recipe, raises: bool, disabled: Collection[str]) -> Pipeline:
    from udfkit.runtime.groups.pipeline import Pipeline  # Other plans need not wait for it.

    return Pipeline(recipe, raises, disabled)


def variant(original: Executable, query: bound.Query) -> Executable:
    """Compile a query made from `original.written`, as if it had been compiled along with that."""
    if query == original.written:
        return original
    with decimal.localcontext(original.compiler.context):
        return Executable(query, original.raises, original.disabled, None, original.is_compiled)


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
