"""Compares a compiled function with CPython, on the user's own data."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.adapters import arrow, calls
from udfkit.errors import FallbackWarning, InputError
from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, Outcome, error_of, evaluate_row, show
from udfkit.registry.definition import EMPTY
from udfkit.registry.function import Function
from udfkit.registry.inference import listed
from udfkit.runtime import frames, originals
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.plan import query_of
from udfkit.stored import to_stored

_EXAMPLES = 5
_BATCH = 2**14
"""Rows that are held as Python objects at once."""


class Mismatch(NamedTuple):
    row: int
    arguments: str
    compiled: str
    python: str


@dataclass(frozen=True, repr=False)
class Report:
    """What `verify` found. It is true if there is no mismatch."""

    name: str
    rows: int
    native: bool
    mismatches: list[Mismatch]
    failures: int
    """Rows on which both fail."""
    replays: int
    """Calls that compiled code handed to CPython."""
    notes: list[str]

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        verdict = "agrees with CPython" if self.ok else "DIFFERS from CPython"
        facts = {
            "native": "yes" if self.native else "no",
            "rows": f"{self.rows:,}",
            "mismatches": f"{len(self.mismatches):,}",
            "failures": f"{self.failures:,}",
            "replays": f"{self.replays:,}",
        }
        examples = [
            f"row {m.row}: {self.name}({m.arguments}) gives {m.compiled}, but CPython {m.python}"
            for m in self.mismatches[:_EXAMPLES]
        ]
        lines = [f"{label:12}{value}" for label, value in facts.items()] + examples + self.notes
        return "\n  ".join([f"{self.name} {verdict}", *lines])


def verify(function: Function[..., Any], data: Any, *more: Any) -> Report:
    """Run a function on every row both compiled and in CPython, and report any difference.

    `data` is a table or a dataframe, whose columns go to the parameters of their names, or else
    in order. Or it and `more` are the arguments of a call: columns, and perhaps plain values.
    """
    if not isinstance(function, Function):
        kind = type(function).__name__
        raise InputError(f"verify takes a function decorated with @uk.udf first, not a {kind}")
    keywords, values = ((), [data, *more]) if more else _arguments(function, data)
    arrays, objects = calls.to_arrow(function, values, keywords)
    if not arrays:
        raise InputError("verify needs a table, a dataframe or a column to run the function on")
    schema, call = calls.call_of(function, calls.operands_of(values, arrays), keywords)
    query = query_of(schema, {"value": call}, None)
    calls.warn_of_dead_tests(query, values, arrays)
    table = pa.Table.from_arrays(list(arrays.values()), schema=schema)
    return _compare(function.name, query, table, objects)


def _arguments(function: Function[..., Any], data: Any) -> tuple[tuple[str, ...], list[Any]]:
    """The keywords, if any, and the columns."""
    if isinstance(data, (*getattr(adapter_of(data), "COLUMNS", ()), *arrow.COLUMNS)):
        return (), [data]
    given = frames.adopt(data)
    if isinstance(given, frames.Frame):
        names, column = given.names, given.column
    else:
        names, column = given.schema.names, given.column
    for definition in function.definitions:
        slots = definition.signature.slots
        named = tuple(slot.name for slot in slots if slot.name in names)
        if named and all(slot.name in named or slot.default is not EMPTY for slot in slots):
            return named, [column(names.index(name)) for name in named]
    return (), [column(at) for at in range(len(names))]


def _compare(
    name: str, query: bound.Query, table: pa.Table, objects: originals.Originals
) -> Report:
    [root] = query.roots
    # The second output is null only where the call failed, which tells that from a null result.
    both = {"value": root, "ran": bound.IsNull(pa.bool_(), (root,))}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FallbackWarning)  # The report says so instead.
        executable = Executable(replace(query, outputs=both), raises=False, is_eager=True)
    # CPython gets the user's own objects, wherever they are what the annotations say.
    reference, own = originals.on_originals(query, table.column_names, objects, always=True)
    result = originals.run(executable, table, objects)
    mismatches, failures, notes = [], 0, []
    for row, (value, ran, *args) in enumerate(_rows([*result.columns, *table.columns])):
        given = dict(enumerate(args)) | {index: column[row] for index, column in own.items()}
        expected = _in_cpython(reference, given)
        if isinstance(expected, Failure) and ran is None:
            failures += 1
            if failures == 1:
                notes.append(f"first failure: {str(error_of(expected, row)).splitlines()[0]}")
        elif isinstance(expected, Failure) or ran is None or not _same(value, expected):
            shown = ", ".join(
                show(given[~at], pa.null()) if ~at in own else show(args[at], type)
                for at, type in enumerate(table.schema.types)
            )
            compiled = "an error" if ran is None else show(value, root.type)
            mismatches.append(Mismatch(row, shown, compiled, _told(expected, root.type)))
    _, uncompiled = originals.on_originals(query, table.column_names, objects)
    for column in (table.column_names[~index] for index in uncompiled):
        change = objects[column].change or "their classes would be lost"
        notes.append(f"Arrow cannot hold the objects of {column}: {change}")
    code = executable.compiler(root.function) if isinstance(root, bound.Call) else None
    if code and code.refusals:
        notes.append(f"{'part of ' * code.is_split}it cannot be compiled: {listed(code.refusals)}")
    if code and code.is_volatile and mismatches:
        notes.append("it is volatile, so two calls need not agree")
    replays = sum(scheduler.replayed.total() for scheduler in executable.schedulers)
    is_native = (code is None or code.is_whole) and not uncompiled
    return Report(name, len(table), is_native, mismatches, failures, replays, notes)


def _rows(columns: Sequence[pa.ChunkedArray]) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(columns[0]), _BATCH):
        yield from zip(*(to_stored(column.slice(start, _BATCH)) for column in columns))


def _in_cpython(query: bound.Query, args: dict[int, Any]) -> Outcome:
    return evaluate_row(query.roots, lambda column: args[column.index])[0]


def _same(a: Any, b: Any) -> bool:
    """Equal, but that NaN is NaN and -0.0 is not 0.0."""
    if isinstance(a, float) and isinstance(b, float):
        return a.hex() == b.hex()
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    return bool(a == b)


def _told(outcome: Outcome, type: pa.DataType) -> str:
    if isinstance(outcome, Failure):
        return f"raises {outcome.exception!r}"
    return f"gives {show(outcome, type)}"
