"""Why one row came out as it did: the outcome of each node, as the interpreter finds it."""

import contextvars
import decimal
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, Outcome, evaluate_row
from udfkit.native.clocks import STARTED, run_started
from udfkit.optimize import display
from udfkit.runtime import frames, inputs
from udfkit.runtime.executable import Executable
from udfkit.stored import is_supported, to_stored

_LONGEST_NODE, _DEEPEST_INDENT = 72, 40


def trace(executable: Executable, data: Any, row: int) -> str:
    query, values = executable.written, _row(executable, data, row)
    known: dict[bound.Node, Outcome] = {}

    def run() -> None:
        STARTED.set(run_started())
        where = [query.where] if query.where else []
        if all(outcome is True for outcome in evaluate_row(where, read, known)):
            evaluate_row(query.outputs.values(), read, known)

    def read(column: bound.Column) -> Any:
        value = values[column.index]
        return to_stored(value)[0] if is_supported(column.type) else value[0].as_py()

    with decimal.localcontext(executable.compiler.context):
        contextvars.copy_context().run(run)
    texts = display.texts_of(query.roots)
    lines = [f"row {row}"]
    if query.where:
        lines += "where", *_tree(query.where, texts, known)
    is_kept = not query.where or known[query.where] is True
    for name, node in query.outputs.items():
        lines += f"{name}: {node.type}", *_tree(node, texts, known if is_kept else {})
    return "\n".join(lines)


def _row(executable: Executable, data: Any, row: int) -> dict[int, pa.ChunkedArray]:
    """The row's value of each column that the plan uses, as an array of one."""
    schema, needed, table = executable.written.schema, executable.needed, frames.adopt(data)
    if isinstance(table, frames.Frame):
        table = table.read([schema.field(index) for index in needed])
    if type(row) is bool or not hasattr(row, "__index__") or not 0 <= row < table.num_rows:
        raise InputError(f"there is no row {row!r}: the data has {table.num_rows:,}, from row 0")
    placement = inputs.place(schema, needed, [], table.schema)
    if placement.narrow_to is not None:
        table = table.select(placement.narrow_to)
    return {index: table.column(at).slice(row, 1) for index, at in placement.places.items()}


def _tree(
    root: bound.Node, texts: Mapping[bound.Node, str], known: Mapping[bound.Node, Outcome]
) -> Iterator[str]:
    """Each node above its arguments. Literals speak for themselves, and are left out."""
    pending, seen = [(root, 1)], set()
    while pending:
        node, depth = pending.pop()
        text = display.shorten(texts[node], _LONGEST_NODE)
        yield f"{'  ' * min(depth, _DEEPEST_INDENT)}{text} -> {_outcome(node, known)}"
        if node in known and node not in seen:
            seen.add(node)
            shown = (arg for arg in reversed(node.args) if not isinstance(arg, bound.Literal))
            pending += ((arg, depth + 1) for arg in shown)


def _outcome(node: bound.Node, known: Mapping[bound.Node, Outcome]) -> str:
    if node not in known:
        return "not reached"
    if not isinstance(outcome := known[node], Failure):
        return display.literal(outcome, node.type)
    return f"failed: {outcome.reason}" if outcome.call is node else "failed"
