"""A bound query that runs on Arrow tables and batches: interpreted, until compiling it pays."""

from __future__ import annotations

import contextlib
import decimal
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from udfkit.errors import EvaluationError
from udfkit.expr import bound
from udfkit.native.clocks import STARTED, run_started
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime import inputs, payoff, progress
from udfkit.runtime.interpreted import InterpretedQuery, Unfit
from udfkit.runtime.morsels import concatenate, no_columns, take
from udfkit.runtime.selection import SelectionVector, ascending
from udfkit.system import collector_paused

if TYPE_CHECKING:
    from udfkit.runtime.compiled import CompiledQuery
    from udfkit.runtime.scheduler import Scheduler

_ROWS_AT_ONCE = 2**14
"""Of a query that is never compiled, those that are held as Python objects."""


class Executable:
    """What is behind a plan, a filter or a call on columns.

    Users' functions go through the front end at once, for their warnings and their frozen copies.
    """

    def __init__(
        self,
        query: bound.Query,
        raises: bool,
        disabled: Collection[str] = (),
        compiler: LoweredFunctions | None = None,
        is_eager: bool = False,
    ) -> None:
        self.compiler, self.raises, self.disabled = compiler or LoweredFunctions(), raises, disabled
        self.written = bound.rewrite(query, self._frozen)
        self.schema = pa.schema([self._field(*output) for output in query.outputs.items()])
        self.needed = inputs.needed_by(query)
        calls = (node for node in bound.walk(self.written.roots) if isinstance(node, bound.Call))
        self.functions = [call.function for call in calls]
        self._interpreted: InterpretedQuery | None = None
        self.is_compiled = False
        users = [function for function in self.functions if not function.builtin]
        # Of a function that runs live and one that is frozen, each has its own decimal context.
        is_mixed = len({bool(self.compiler(function).refusals) for function in users}) > 1
        is_asked = any(function.strict or function.batch for function in users)
        self.lone = self._lone_call()
        if (
            is_eager
            or (payoff.is_eager() and not self.lone)
            or is_asked
            or is_mixed
            or disabled not in ((), [])
        ):
            self.compile()
            self.compiled.load()
        self.warn()

    @cached_property
    def compiled(self) -> CompiledQuery:
        with decimal.localcontext(self.compiler.context), collector_paused():
            from udfkit.runtime.compiled import CompiledQuery  # It brings the compiler with it.

            options = self.compiler, self.raises, self.disabled
            return CompiledQuery(self.written, self.schema, *options)

    def compile(self) -> None:
        """Run as machine code from now on. A stage is loaded on use, in the form that suits."""
        vars(self).update(on_table=self.compiled.on_table, on_batch=self.compiled.on_batch)
        self.is_compiled = True

    @property
    def schedulers(self) -> list[Scheduler]:
        """Those that have been made so far."""
        return self.compiled.schedulers if "compiled" in vars(self) else []

    @property
    def failed_rows(self) -> int:
        before = self._interpreted.failed_rows if self._interpreted else 0
        return before + sum(scheduler.failed_rows for scheduler in self.schedulers)

    def warn(self) -> None:
        """Report what does not compile in each function that has been through the front end."""
        for function in {function.body: function for function in self.functions}.values():
            if (code := self.compiler.functions.get(function)) and code.refusals:
                from udfkit.runtime.fallback import report

                report(function.name, function.body, code.refusals, code.is_split, function.strict)

    def on_table(self, table: pa.Table, threads: int | None, weight: int = 1) -> pa.Table:
        """`weight` is how many rows of its own each row holds."""
        parts = self._run(table, None, lambda rest, _: self.on_table(rest, threads, weight))
        if not self.schema:
            return pa.Table.from_batches([no_columns(sum(part.num_rows for part in parts))])
        return pa.concat_tables(parts)

    def on_batch(
        self, batch: pa.RecordBatch, threads: int | None, selection: SelectionVector | None = None
    ) -> pa.RecordBatch:
        rows, order = (None, None) if selection is None else ascending(selection, batch.num_rows)

        def compiled(rest: pa.RecordBatch, left: pa.Array | None) -> pa.Table:
            chosen = None if left is None else SelectionVector._of_filter(left)
            return pa.Table.from_batches([self.on_batch(rest, threads, chosen)])

        parts = self._run(batch, rows, compiled)
        if not self.schema:
            return no_columns(sum(part.num_rows for part in parts))
        columns = [concatenate(column.chunks) for column in pa.concat_tables(parts).columns]
        if order is not None:
            columns = [take(column, order) for column in columns]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _run(
        self, data: Any, rows: pa.Array | None, compiled: Callable[[Any, Any], pa.Table]
    ) -> list[pa.Table]:
        """The results of the first of the data's `rows`, interpreted, and then of any others."""
        if self._interpreted is None:
            is_live = any(code.refusals for code in self.compiler.functions.values())
            context = None if is_live else self.compiler.context
            self._interpreted = InterpretedQuery(
                self.written, self.schema, self.raises, context, self.lone
            )
        interpreted, count = self._interpreted, len(data if rows is None else rows)
        columns, advance = interpreted.admit(data), progress.begin(count)
        parts: list[pa.Table] = []
        done = 0

        def step(start: int, stop: int) -> None:
            nonlocal done
            numbers = range(start, stop) if rows is None else rows[start:stop].to_pylist()
            parts.append(interpreted.run(columns, numbers))
            done = stop
            if advance:
                advance(stop - start)

        outer = STARTED.set(run_started())
        try:
            with contextlib.suppress(Unfit):
                interpreted.check(columns, count)
                if count and not self.lone:
                    self._account.start(count, step)
                else:
                    for start in range(0, count or 1, _ROWS_AT_ONCE):
                        step(start, min(start + _ROWS_AT_ONCE, count))
            if done < count or not parts:
                self.compile()
                self._account.close()
                parts.append(self._after(done, data, rows, compiled))
        finally:
            STARTED.reset(outer)
        return parts

    def _after(self, done: int, data: Any, rows: Any, compiled: Callable[..., Any]) -> pa.Table:
        """The compiled results of all but the first rows, which still count in rows' numbers."""
        if rows is not None or not done:
            return compiled(data, None if rows is None else rows[done:])
        try:
            result = compiled(data.slice(done), None)
        except EvaluationError as error:
            raise error.after(done) from error.__cause__
        for at, node in enumerate(self.written.outputs.values()):
            if isinstance(node, bound.RowNumber):
                import pyarrow.compute as pc

                numbers = pc.add(result.column(at), pa.scalar(done, node.type))
                result = result.set_column(at, self.schema.field(at), numbers)
        return result

    @cached_property
    def _account(self) -> payoff.Account:
        """Queries of one shape share it, as they share their machine code."""
        nodes = bound.walk(self.written.roots)
        names = (n.function.name if isinstance(n, bound.Call) else type(n).__name__ for n in nodes)
        types = (str(self.written.schema.field(index).type) for index in self.needed)
        return payoff.account_of(" ".join((*names, *types)), len(self.functions))

    def _lone_call(self) -> bound.Call | None:
        """The query's only work, if that is a call that does not compile: a loop would slow it."""
        computed = [x for x in self.written.outputs.values() if not isinstance(x, bound.Column)]
        if self.written.where or len(computed) != 1 or type(call := computed[0]) is not bound.Call:
            return None
        inner = [x.function for x in bound.walk(call.args) if isinstance(x, bound.Call)]
        is_bare = all(each.builtin and each.name == "cast" for each in inner)
        if not is_bare or call.function.builtin or call.function.batch:
            return None
        code = self.compiler(call.function)
        return call if code.is_volatile and not code.instance else None  # Others may be memoized.

    def _frozen(self, node: bound.Node) -> bound.Node:
        if isinstance(node, bound.Call) and not node.function.builtin:
            return replace(node, function=self.compiler.frozen(node.function))
        return node

    def _field(self, name: str, node: bound.Node) -> pa.Field:
        if isinstance(node, bound.Column):
            return self.written.schema.field(node.index).with_name(name)
        return pa.field(name, node.type)
