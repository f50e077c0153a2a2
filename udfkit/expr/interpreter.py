"""The specification: evaluates a bound tree for one row at a time, on stored forms."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

import pyarrow as pa

from udfkit.errors import EvaluationError
from udfkit.expr import bound
from udfkit.frozen import frozen
from udfkit.native.clocks import STARTED, run_started
from udfkit.registry.resolved import Resolved
from udfkit.stored import from_stored, to_python, to_stored

_LONGEST_SHOWN = 60


@frozen()
class Failure:
    """A call that raised, given these stored forms."""

    call: bound.Call
    args: tuple[Any, ...]
    exception: Exception

    @property
    def reason(self) -> str:
        name, message = type(self.exception).__name__, str(self.exception)
        return f"{name}: {message}" if message else name


Outcome = Any
"""A stored form, None, or a `Failure`."""
Given = dict[int, list[Any]]
Steps = Generator[bound.Node, Outcome, Outcome]
"""A node's rule: it yields each argument that the row reaches, and is sent its outcome."""


def evaluate_row(
    roots: Iterable[bound.Node],
    row: Callable[[bound.Column], Any],
    outcomes: dict[bound.Node, Outcome] | None = None,
) -> list[Outcome]:
    """The outcome of each root. `outcomes` gains that of every node reached, arguments first."""
    known = {} if outcomes is None else outcomes
    return [_evaluate(root, row, known) for root in roots]


def evaluate_constant(node: bound.Node, outcomes: dict[bound.Node, Outcome]) -> Outcome:
    """The outcome of a node that reads no column."""
    return _evaluate(node, _no_column, outcomes)


def _no_column(column: bound.Column) -> Any:
    raise AssertionError(f"a constant reads the column {column.name}")


def _evaluate(
    node: bound.Node, row: Callable[[bound.Column], Any], known: dict[bound.Node, Outcome]
) -> Outcome:
    stack: list[tuple[bound.Node, Steps]] = []
    while True:
        if node in known:
            outcome = known[node]
        elif isinstance(node, bound.Literal):
            outcome = known[node] = node.value
        elif isinstance(node, bound.Column):
            outcome = known[node] = row(node)
        else:
            stack.append((node, RULES[type(node)](node)))
            outcome = None
        while stack:
            try:
                node = stack[-1][1].send(outcome)
                break
            except StopIteration as finished:
                outcome = known[stack.pop()[0]] = finished.value
        else:
            return outcome


def _call(node: bound.Call) -> Steps:
    args = []
    for arg in node.args:
        if isinstance(value := (yield arg), Failure):
            return value
        args.append(value)
    function = node.function
    if any(value is None and not p.optional for value, p in zip(args, function.parameters)):
        return None
    try:
        return call_on_one_row(function, args) if function.batch else function.entry(*args)
    except Exception as exception:
        return Failure(node, tuple(args), exception)


def call_on_one_row(function: Resolved, args: Sequence[Any]) -> Any:
    arrays = [from_stored([value], p.type) for value, p in zip(args, function.parameters)]
    return to_stored(function.entry(*arrays))[0]


def _case(node: bound.Case) -> Steps:
    for at in range(0, len(node.args) - 1, 2):
        if isinstance(condition := (yield node.args[at]), Failure):
            return condition
        if condition:
            return (yield node.args[at + 1])
    return (yield node.args[-1])


def _coalesce(node: bound.Coalesce) -> Steps:
    for arg in node.args:
        if (outcome := (yield arg)) is not None:
            return outcome
    return None


def _connective(node: bound.And | bound.Or) -> Steps:
    decisive = isinstance(node, bound.Or)
    result: Outcome = not decisive
    for arg in node.args:
        outcome = yield arg
        if outcome is decisive:
            return decisive
        if not isinstance(outcome, bool) and not isinstance(result, Failure):
            result = outcome
    return result


def _is_null(node: bound.IsNull) -> Steps:
    outcome = yield node.args[0]
    return outcome if isinstance(outcome, Failure) else outcome is None


def _try(node: bound.Try) -> Steps:
    outcome = yield node.args[0]
    return None if isinstance(outcome, Failure) else outcome


def _memoized(node: bound.Memoized) -> Steps:
    return (yield node.args[0])


RULES: dict[type, Callable[[Any], Steps]] = {
    bound.Call: _call,
    bound.Case: _case,
    bound.Coalesce: _coalesce,
    bound.And: _connective,
    bound.Or: _connective,
    bound.IsNull: _is_null,
    bound.Try: _try,
    bound.Invariant: _call,
    bound.Not: _call,
    bound.Concatenation: _call,
    bound.Memoized: _memoized,
}


def interpret(
    query: bound.Query, table: pa.Table, on_error: str = "raise", given: Given | None = None
) -> pa.Table:
    """What a plan of `query` must give for `table`. `given` has more columns, by index."""
    outer = STARTED.set(run_started())
    try:
        return _interpret(query, table, on_error, given or {})
    finally:
        STARTED.reset(outer)


def _interpret(query: bound.Query, table: pa.Table, on_error: str, given: Given) -> pa.Table:
    computed = [node for node in query.outputs.values() if not isinstance(node, bound.Column)]
    reached = bound.walk([*([query.where] if query.where else []), *computed])
    read = {node.index for node in reached if isinstance(node, bound.Column)}
    columns = given | {index: to_stored(table[index]) for index in read - given.keys()}
    kept, results, _ = evaluate_rows(query, columns, range(table.num_rows), on_error == "raise")
    arrays = {}
    for name, node in query.outputs.items():
        if isinstance(node, bound.Column):
            arrays[name] = _take(table[node.index], kept) if query.where else table[node.index]
        else:
            arrays[name] = from_stored(results[name], node.type)
    return pa.table(arrays)


def evaluate_rows(
    query: bound.Query, columns: Given, rows: Sequence[int], raises: bool
) -> tuple[list[int], dict[str, list[Any]], int]:
    """The numbers of the rows that are kept, their computed outputs, and how many rows failed.

    `columns` holds the values of just these rows, by index.
    """
    computed = {n: node for n, node in query.outputs.items() if not isinstance(node, bound.Column)}
    numbers = [node for node in computed.values() if isinstance(node, bound.RowNumber)]
    kept, results = [], []
    failed: set[int] = set()

    def read(column: bound.Column) -> Any:
        return columns[column.index][at]

    def value_of(root: bound.Node) -> Any:
        if not isinstance(outcome := _evaluate(root, read, known), Failure):
            return outcome
        if raises:
            raise error_of(outcome, row)
        failed.add(row)
        return None

    for at, row in enumerate(rows):  # noqa: B007
        known: dict[bound.Node, Outcome] = dict.fromkeys(numbers, row)
        if query.where is None or value_of(query.where):
            kept.append(row)
            results.append([value_of(node) for node in computed.values()])
    by_name = {name: [values[place] for values in results] for place, name in enumerate(computed)}
    return kept, by_name, len(failed)


def _take(column: pa.ChunkedArray, rows: list[int]) -> pa.ChunkedArray:
    # By slices, which every type has: pyarrow's `take` lacks some.
    return pa.chunked_array([column[row : row + 1].chunk(0) for row in rows], column.type)


def error_of(failure: Failure, row: int) -> EvaluationError:
    """The error to raise for a failure in `row`. Its cause is the call's own exception."""
    error = EvaluationError(row, describe_call(failure.call.function, failure.args), failure.reason)
    error.__cause__ = failure.exception
    return error


def describe_call(function: Resolved, args: Sequence[Any]) -> str:
    """A call with its arguments' values, as it might have been written."""
    given = [
        (p.name, "array(...)" if p.is_array and type(value) is bytes else show(value, p.type))
        for p, value in zip(function.parameters, args)
    ]
    for baked in function.baked:
        given.insert(baked.position, (baked.name, show(baked.value, baked.type)))
    name, values = function.name, [value for _, value in given]
    if function.builtin and name == "cast":
        return f"CAST({values[0]} AS {function.result})"
    if function.builtin and not name.isidentifier() and len(values) <= 2:
        return f" {name} ".join(values) if len(values) == 2 else f"{name}({values[0]})"
    return f"{name}({', '.join(f'{name}={value}' for name, value in given)})"


def show(stored: Any, type: pa.DataType) -> str:
    """A value as Python would print it, cut short."""
    text = repr(to_python(stored, type))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."
