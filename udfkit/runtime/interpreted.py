"""A query run by the interpreter, with the results and the errors of its compiled form."""

from __future__ import annotations

import contextlib
import decimal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from udfkit.expr import bound
from udfkit.expr.columnwise import Rows, Values
from udfkit.expr.interpreter import Failure, Given, error_of, evaluate_rows
from udfkit.runtime import inputs
from udfkit.runtime.morsels import no_columns, take
from udfkit.stored import from_stored, to_stored

Columns = Mapping[int, Any]
"""The data's columns, by their fields in the query's schema."""
_MOST_BYTES = 2**25
"""No sample is needed to see that so much is worth compiling for."""


class Unfit(Exception):
    """Some data is too large or too odd to be made Python's objects. Compiled code will judge."""


class InterpretedQuery:
    """`context` is the decimal context to run in. With none, some function runs live.

    `lone` is the query's one computed output, if that is the only call that is not pure.
    """

    def __init__(
        self,
        query: bound.Query,
        schema: pa.Schema,
        raises: bool,
        context: decimal.Context | None,
        lone: bound.Call | None = None,
    ) -> None:
        self._query, self._schema, self._raises, self._context = query, schema, raises, context
        self._needed, self._operands = inputs.needed_by(query), inputs.operands_of(query)
        calls = (node.function for node in bound.walk(query.roots) if isinstance(node, bound.Call))
        self._is_pure = bool(context) and not any(each.volatile or each.batch for each in calls)
        self._lone, self.failed_rows = lone, 0

    def admit(self, data: pa.Table | pa.RecordBatch) -> Columns:
        placement = inputs.place(self._query.schema, self._needed, [], data.schema, self._operands)
        if placement.narrow_to is not None:
            data = data.select(placement.narrow_to)
        inputs.check_nulls(data, placement)
        return {index: data.column(at) for index, at in placement.places.items()}

    def check(self, columns: Columns, rows: int) -> None:
        """Raise Unfit if none of the rows is to be interpreted."""
        if not all(column.is_cpu for column in columns.values()):
            raise Unfit
        sizes = (columns[index].get_total_buffer_size() for index in self._operands)
        if sum(sizes) > _MOST_BYTES and rows > 1 and not self._lone:
            raise Unfit

    def run(self, columns: Columns, rows: Sequence[int]) -> pa.Table:
        """The results of these rows, which ascend. Raises Unfit before any of them is run."""
        values = {index: _stored(columns[index], rows) for index in self._operands}
        with decimal.localcontext(self._context) if self._context else contextlib.nullcontext():
            kept, results = self._evaluate(values, rows)
        pick = _picker(kept)
        arrays = [
            pick(columns[node.index])
            if isinstance(node, bound.Column)
            else from_stored(results[name], node.type)
            for name, node in self._query.outputs.items()
        ]
        if not arrays:
            return pa.Table.from_batches([no_columns(len(kept))])
        return pa.Table.from_arrays(arrays, schema=self._schema)

    def _evaluate(self, values: Given, rows: Sequence[int]) -> tuple[Sequence[int], Any]:
        """The rows that are kept, and each computed output's values for those."""
        query = self._query
        every, args = Rows(rows, lambda column: values[column.index]), None
        if self._lone:
            with contextlib.suppress(Exception):
                args = [*map(every.values, self._lone.args)]
            if args:
                return rows, dict.fromkeys(query.outputs, self._each(self._lone, args, rows))
        if self._is_pure:
            with contextlib.suppress(Exception):
                some = every.where(every.values(query.where)) if query.where else every
                computed = (x for x in query.outputs.items() if not isinstance(x[1], bound.Column))
                return some.numbers, {name: some.values(node) for name, node in computed}
        kept, results, failed = evaluate_rows(query, values, rows, self._raises)
        self.failed_rows += failed
        return kept, results

    def _each(self, call: bound.Call, args: list[Values], rows: Sequence[int]) -> list[Any]:
        """Make a call once for each row, in order."""
        results: list[Any] = []
        entry, parameters = call.function.entry, call.function.parameters
        needed = (at for at, each in enumerate(parameters) if not each.optional)
        nullable = [at for at in needed if None in args[at]]
        for row in zip(*args):
            try:
                is_null = nullable and None in row and any(row[at] is None for at in nullable)
                results.append(None if is_null else entry(*row))
            except Exception as exception:
                if self._raises:
                    raise error_of(Failure(call, row, exception), rows[len(results)]) from exception
                results.append(None)
                self.failed_rows += 1
        return results


def _picker(rows: Sequence[int]) -> Callable[[Any], Any]:
    """What takes these rows, which ascend, from any column."""
    first, span = (rows[0], rows[-1] + 1 - rows[0]) if rows else (0, 0)
    if span == len(rows):
        return lambda column: column.slice(first, span)
    places = from_stored([row - first for row in rows], pa.int64())

    def pick(column: Any) -> Any:
        part = column.slice(first, span)
        return take(part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part, places)

    return pick


def _stored(column: Any, rows: Sequence[int]) -> list[Any]:
    try:
        if rows:
            column.slice(rows[0], rows[-1] + 1 - rows[0]).validate(full=True)
        return to_stored(_picker(rows)(column))
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise Unfit from error
