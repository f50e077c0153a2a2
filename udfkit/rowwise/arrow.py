"""`apply` on the columns and tables of Arrow, Polars and NumPy, with Python's own values."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.adapters import numpy
from udfkit.adapters.columns import column_adapter
from udfkit.errors import InputError
from udfkit.lower import Refusal
from udfkit.lower.types import Type, is_missing, members
from udfkit.native.rows import Row
from udfkit.registry.checks import then
from udfkit.registry.inference import UnknownType, arrow_type
from udfkit.registry.inferred import INFERRED, natural
from udfkit.registry.namespaces import did_you_mean
from udfkit.rowwise import objects, results, run
from udfkit.rowwise.job import Argument, Job, Read, Rows, head_start
from udfkit.rowwise.kernel import Column, Kernel, Leave, Source
from udfkit.rowwise.run import Outcome
from udfkit.runtime import frames
from udfkit.runtime.morsels import take
from udfkit.runtime.objects import Objects, vector_class
from udfkit.stored import encoded, family, from_stored, is_supported, logical, to_stored

_BATCH = 2**14
"""Rows that are held as Python objects at once."""
_PLAIN = "bool", "integer", "float", "string", "binary", "null"


class Data:
    """Columns by key, each converted when it is first read, and the arguments made of them."""

    def __init__(
        self, count: int, convert: Callable[[Any], Any], given: Sequence[Argument]
    ) -> None:
        self._count, self._convert, self.given = count, functools.cache(convert), given
        self.column = functools.cache(self._column)
        self.keys_read: set[Any] = set()

    def __len__(self) -> int:
        return self._count

    def locate(self, row: int) -> tuple[int, str]:
        return row, ""

    def _column(self, key: Hashable) -> Column:
        self.keys_read.add(key)
        if isinstance(array := self._convert(key), numpy.Rows):
            if not vector_class(model := np.asarray(array[0] if len(array) else array.ravel())):
                raise Refusal(f"rows of {array.dtype} are read")
            return objects.of_vectors(numpy.to_arrow(array), model)
        if isinstance(array, np.ndarray):
            return objects.column_of(array)
        if not is_supported(logical(array.type)):
            raise Refusal(f"a column of {array.type} is read")
        return Column(array, natural(logical(array.type)), True)

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        for start in range(0, len(rows), _BATCH):
            some = np.asarray(rows[start : start + _BATCH])
            columns = [self._arguments(given, some) for given in self.given]
            for values in zip(*columns):
                action(*values)

    def _arguments(self, given: Argument, rows: Any) -> Any:
        if isinstance(given, Rows):
            columns = [self._values(label, rows) for label in given.labels]
            return (Row(zip(given.labels, values)) for values in zip(*columns))
        assert isinstance(given, Read)
        return self._values(given.key, rows)

    def _values(self, key: Hashable, rows: Any) -> Any:
        if isinstance(array := self._convert(key), np.ndarray):
            return map(np.asarray(array).__getitem__, rows)
        is_run = rows[-1] - rows[0] + 1 == len(rows)
        array = array.slice(rows[0], len(rows)) if is_run else take(array, rows)
        type = logical(array.type)
        if family(array.type) in _PLAIN or not is_supported(type):
            return array.to_pylist()
        return map(natural(type) or _same, to_stored(array))


def _own(column: Any) -> Any:
    """A column as Arrow or, if it is made of Python's objects, as an array of those."""
    if isinstance(column, numpy.Rows):
        return column
    adapter = column_adapter(column)
    items = adapter.objects(column) if hasattr(adapter, "objects") else None
    return adapter.to_arrow(column) if items is None else objects.as_objects(items)


def of_columns(columns: Sequence[Any]) -> Data:
    """Each column is an argument."""

    convert = functools.cache(lambda at: _own(columns[at]))
    lengths = [len(convert(at)) for at in range(len(columns))]
    if len(set(lengths)) > 1:
        raise InputError(f"the columns differ in length: {' and '.join(map(str, lengths))}")
    return Data(lengths[0], convert, [Read(at) for at in range(len(columns))])


def of_table(table: Any, job: Job) -> tuple[Data, tuple[str, ...]]:
    """A table's rows or, for a function of several parameters, its columns of their names.

    Also the names of those columns that must be given by keyword.
    """
    is_frame = isinstance(table, frames.Frame)
    names = table.names if is_frame else table.schema.names
    count = len(table.data if is_frame else table)

    def convert(name: str) -> Any:
        if names.count(name) > 1:
            raise InputError(f'the data has {names.count(name)} columns named "{name}"')
        return _own(table.column(names.index(name)) if is_frame else table.column(name))

    wanted = _open_parameters(job, names)
    if len(wanted) < 2:
        return Data(count, convert, [Rows(Row, tuple(names))]), ()
    if missing := next((p.name for p in wanted if p.name not in names), None):
        raise InputError(
            f"{job.name} has several parameters, so each takes its name's column, and there is "
            f'no column "{missing}".{did_you_mean(missing, names)} To get the row, give it one '
            "parameter, and pass the others in args= or kwargs=."
        )
    by_place = bool(job.call.args) or hasattr(job.call.function, "nin")  # A ufunc takes no names.
    is_placed = [p.kind is p.POSITIONAL_ONLY or by_place for p in wanted]
    keywords = tuple(p.name for p, placed in zip(wanted, is_placed) if not placed)
    return Data(count, convert, [Read(p.name) for p in wanted]), keywords


def _open_parameters(job: Job, names: Sequence[str]) -> list[inspect.Parameter]:
    """Those that `args` and `kwargs` leave unfilled, and that have no default or else a column."""
    try:
        parameters = list(inspect.signature(job.call.function).parameters.values())
    except (TypeError, ValueError):
        return []
    plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    left = [p for p in plain if p.name not in dict(job.call.named)]
    if job.call.args:
        return [
            p
            for p in left
            if p.kind is not p.KEYWORD_ONLY and (p.default is p.empty or p.name in names)
        ][: -len(job.call.args)]
    is_by_name = bool(left) and left[0].name in names
    return [p for p in left if p.default is p.empty or (is_by_name and p.name in names)]


def _same(value: Any) -> Any:
    return value


def _is_none(value: Any) -> bool:
    return value is None


def skipping(job: Job) -> Job:
    """The job, with null for a null argument and no call."""
    function = job.python

    def unless_null(*values: Any) -> Any:
        return None if any(value is None for value in values) else function(*values)

    return replace(job, call=job.call._replace(skips=_is_none), python=unless_null)


def listing(job: Job) -> Job:
    """The job, with a list of the items for its result if its function is a generator."""
    if not inspect.isgeneratorfunction(job.call.function):
        return job
    function = job.python

    def listed(*values: Any) -> Any:
        return None if (items := function(*values)) is None else list(items)

    return replace(job, call=job.call._replace(is_listed=True), python=listed)


@functools.lru_cache(maxsize=128)
def leaving(returns: pa.DataType | None) -> Leave:
    """A kernel's way to results of this type, or of the one that its body shows, or else tagged."""

    def leave(whole: Type | None, compiled: Type) -> tuple[Any, Any, pa.DataType]:
        if (type := _type_of(whole, returns)) is None:
            return results.tagged(whole, compiled)
        plain = type.value_type if pa.types.is_dictionary(type) else type
        convert = INFERRED.leave(plain)
        is_nan_null = family(plain) != "float"
        if not any(is_missing(x) or (is_nan_null and x.python is float) for x in members(compiled)):
            return None, convert, plain
        return None, then(convert, _boxed), pa.struct({_BOX: plain})

    return leave


_BOX = "a result that may be null"


def _boxed(stored: Any) -> tuple[Any]:
    return (stored,)


def _type_of(whole: Type | None, returns: pa.DataType | None) -> pa.DataType | None:
    try:
        return arrow_type([whole]) if returns is None and whole else returns
    except UnknownType:
        return None


def compute(data: Source, job: Job, returns: pa.DataType | None) -> pa.ChunkedArray:
    job = listing(job)
    kernel = run.compiled(job, data, leaving(returns))
    if (type := _type_of(kernel.result, returns)) is None:
        values = results.all_objects(kernel.note, _run(job, data, kernel), len(data))
        return pa.chunked_array([_from_values(job, values)])
    plain = type.value_type if pa.types.is_dictionary(type) else type
    function, leave = job.python, INFERRED.leave(plain)
    assert leave
    outcome = _run(replace(job, python=lambda *given: leave(function(*given))), data, kernel)
    merged = _merged(outcome, plain, len(data))
    return merged if plain == type else pa.chunked_array([encoded(merged.combine_chunks(), type)])


def _run(job: Job, data: Source, kernel: Kernel) -> Outcome:
    account, executable = job.account, kernel.executable
    if not account or not executable or executable.is_compiled:
        return run.run(job, data, kernel)
    return (
        run.run(job, data, kernel, head_start(job, data, account))
        if len(data)
        else Outcome(None, np.arange(0), [])
    )


def _merged(outcome: Outcome, type: pa.DataType, count: int) -> pa.ChunkedArray:
    native, rows, values = outcome
    chunks = [] if native is None or len(rows) == count else native.chunks
    if chunks and pa.types.is_struct(native.type) and native.type.names == [_BOX]:
        chunks = [chunk.field(0) for chunk in chunks]
    if len(rows):
        chunks = [*chunks, from_stored(values, type)]
    merged = pa.chunked_array(chunks, type)
    if len(merged) == count:
        return merged
    places = np.arange(count)
    places[rows] = np.arange(count, len(merged))
    return take(merged, places)


def _from_values(job: Job, values: Any) -> pa.Array:
    try:
        return Objects(values.tolist()).equal_array()
    except InputError as error:
        raise InputError(
            f"the results of {job.name} fit no one column: {error}. Pass returns=, with "
            'on_error="null" for null where a result is not of that type.'
        ) from None
