"""Data of other libraries: the one hook through which their adapters plug in."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.inputs import not_one_column
from udfkit.stored import logical


def is_dataset(data: Any) -> bool:
    """Whether `data` lies on a cluster, so that a plan goes to it."""
    return isinstance(data, getattr(adapter_of(data), "DATASETS", ()))


class Computed(NamedTuple):
    """An output that was computed from a frame's columns."""

    values: pa.ChunkedArray
    sources: list[int]
    """The places of the frame's columns that it comes from."""


Output = Computed | int
"""An int is the place of a frame's own column, which passes through as it is."""
Rows: TypeAlias = pa.ChunkedArray | None
"""The numbers of the rows that a filter kept, if there is a filter."""


class Frame:
    """A dataframe, whose columns become Arrow one at a time, and only if something reads them."""

    def __init__(self, data: Any, names: Sequence[str]) -> None:
        self.data, self.names = data, list(names)
        self._arrays: dict[int, Any] = {}
        self._places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._places.setdefault(name, []).append(at)

    def convert(self, at: int) -> pa.Array | pa.ChunkedArray:
        """A column as Arrow, or an InputError."""
        raise NotImplementedError

    def series(self, output: Output, rows: Rows) -> Any:
        """One result, as a column of the frame's own kind."""
        raise NotImplementedError

    def assemble(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        """All the results, as a frame."""
        raise NotImplementedError

    def type(self, at: int) -> pa.DataType:
        return self._array(at).type

    def schema(self, mentioned: Collection[str] | None = None) -> pa.Schema:
        """The frame's Arrow schema.

        Given the lower-case names that are `mentioned`, no other column is looked at.
        """
        fields = []
        for at, name in enumerate(self.names):
            try:
                is_wanted = mentioned is None or name.lower() in mentioned
                fields.append((name, self.type(at) if is_wanted else pa.null()))
            except InputError as error:
                fields.append((name, pa.opaque(pa.null(), str(error), "no Arrow type")))
        return pa.schema(fields)

    def place(self, name: str) -> int:
        if len(places := self._places.get(name, [])) != 1:
            raise not_one_column(name, self.names)
        return places[0]

    def read(self, fields: Sequence[pa.Field]) -> pa.Table:
        """Convert these columns to a table. One that differs only by its layout is cast."""
        if not fields:
            return pa.table([pa.nulls(len(self.data))], [""]).select([])
        arrays = []
        for field in fields:
            at = self.place(field.name)
            try:
                array = self._array(at)
            except InputError as error:
                raise InputError(f'column "{field.name}": {error}') from error
            arrays.append(array if array.type == field.type else _as_type(array, field.type))
        return pa.table(arrays, [field.name for field in fields])

    def _array(self, at: int) -> Any:
        if at not in self._arrays:
            self._arrays[at] = self.convert(at)
        return self._arrays[at]


def _as_type(array: Any, type: pa.DataType) -> Any:
    if array.null_count == len(array):
        return pa.nulls(len(array), type)
    if logical(array.type) == logical(type):
        with contextlib.suppress(pa.ArrowException):
            return array.cast(type)
    return array  # The plan will say how it differs.


class FrameRunner:
    """Runs a query on frames. Columns that only pass through never leave their library."""

    def __init__(self, query: bound.Query, compile: Callable[[bound.Query], Executable]) -> None:
        self._sources = {name: _columns_of([node]) for name, node in query.outputs.items()}
        computed = {n: o for n, o in query.outputs.items() if not isinstance(o, bound.Column)}
        narrowed = replace(query, outputs=computed)
        self._fields = [query.schema.field(name) for name in _columns_of(narrowed.roots)]
        self._numbers: pa.Field | None = None
        if query.where is not None:
            # The rows' numbers pass through the filter too, under a name longer than any other.
            name = "#" * (1 + max(map(len, [*query.schema.names, *query.outputs]), default=0))
            self._numbers = pa.field(name, pa.int64(), nullable=False)
            numbers = bound.Column(pa.int64(), (), name, len(query.schema), False)
            schema = query.schema.append(self._numbers)
            narrowed = bound.Query(schema, {**computed, name: numbers}, query.where)
        self.executable = compile(narrowed)

    def __call__(self, frame: Frame, threads: int | None) -> tuple[dict[str, Output], Rows]:
        """The arguments of `frame.assemble`."""
        import numpy as np

        table = frame.read(self._fields)
        if self._numbers is not None:
            table = table.append_column(self._numbers, pa.array(np.arange(table.num_rows)))
        result = self.executable.on_table(table, threads)
        computed = dict(zip(result.column_names, result.columns))
        outputs: dict[str, Output] = {}
        for name, sources in self._sources.items():
            places = list(map(frame.place, sources))
            outputs[name] = Computed(computed[name], places) if name in computed else places[0]
        return outputs, None if self._numbers is None else computed[self._numbers.name]


def _columns_of(roots: Iterable[bound.Node]) -> list[str]:
    columns = {n.index: n.name for n in bound.walk(roots) if isinstance(n, bound.Column)}
    return [columns[index] for index in sorted(columns)]


def adopt(data: Any) -> pa.Table | pa.RecordBatch | Frame:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data
    if (frame := _adapted(data)) is not None:
        return frame
    try:
        if hasattr(data, "__arrow_c_stream__"):
            return pa.RecordBatchReader.from_stream(data).read_all()
        if hasattr(data, "__arrow_c_array__"):
            return pa.record_batch(data)
    except pa.ArrowInvalid as error:
        raise InputError(f"cannot read this {type(data).__name__} as a table: {error}") from error
    # Ray's default batch is a dict of NumPy arrays, in which nulls have become NaN.
    hint = '. Use pa.table(...), or in Ray batch_format="pyarrow".' * isinstance(data, dict)
    kind = type(data).__name__
    raise InputError(f"expected a table, a record batch or a dataframe, not {kind}{hint}")


def _adapted(data: Any) -> Frame | None:
    adapter = adapter_of(data)
    return adapter.frame(data) if hasattr(adapter, "frame") else None


def batches_of(data: Any, fields: Sequence[pa.Field]) -> Iterator[pa.RecordBatch]:
    """The batches of a stream, of one frame, or of an iterable of frames."""
    if isinstance(data, pa.RecordBatchReader):
        return iter(data)
    if isinstance(data, pa.RecordBatch) or _adapted(data) is not None:
        data = [data]
    elif hasattr(data, "__arrow_c_stream__"):
        try:
            return iter(pa.RecordBatchReader.from_stream(data))
        except pa.ArrowInvalid as error:
            raise InputError(f"this {type(data).__name__} is not a stream of tables") from error
    if not isinstance(data, Iterable):
        raise InputError(f"expected a stream of record batches, not {type(data).__name__}")
    return (batch for part in data for batch in _batches(adopt(part), fields))


def _batches(part: Any, fields: Sequence[pa.Field]) -> list[pa.RecordBatch]:
    if isinstance(part, pa.RecordBatch):
        return [part]
    return (part.read(fields) if isinstance(part, Frame) else part).to_batches()


def schema_of(source: Any) -> pa.Schema:
    """A schema of any library, or that of a frame."""
    if isinstance(source, pa.Schema):
        return source
    if is_dataset(source):
        return adapter_of(source).schema(source)
    if (frame := _adapted(source)) is not None:
        return frame.schema()
    for holder in source, getattr(source, "schema", None):
        if hasattr(holder, "__arrow_c_schema__") and not isinstance(holder, pa.DataType | pa.Field):
            return pa.schema(holder)
    if hasattr(source, "__arrow_c_stream__"):
        with contextlib.suppress(pa.ArrowInvalid):
            return pa.RecordBatchReader.from_stream(source).schema
    raise InputError(f"expected a schema or a dataframe, not {type(source).__name__}")
