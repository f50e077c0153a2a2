"""Data of other libraries: the one hook through which their adapters plug in."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound, nodes
from udfkit.expr.bind import mentioned
from udfkit.registry import DEFAULT
from udfkit.runtime import casting, dead_tests, originals
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.inputs import not_one_column
from udfkit.runtime.objects import Objects, wanted_types
from udfkit.stored import logical

_NO_TYPE = "no Arrow type"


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

    nan_is_null = False

    def __init__(self, data: Any, names: Sequence[str]) -> None:
        self.data, self.names = data, list(names)
        self._arrays: dict[int, Any] = {}
        self._objects: dict[int, Objects] = {}
        self._places: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._places.setdefault(name, []).append(at)

    def __len__(self) -> int:
        return len(self.data)

    def column(self, at: int) -> Any:
        """One of the library's own columns."""
        raise NotImplementedError

    def is_missing(self, at: int) -> Any:
        """A NumPy array of whether each row is, for a column that Arrow has no type for."""
        raise NotImplementedError

    def series(self, output: Output, rows: Rows) -> Any:
        """One result, as a column of the frame's own kind."""
        raise NotImplementedError

    def assemble(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        """All the results, as a frame."""
        raise NotImplementedError

    def grouped(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        """Like `assemble`, for a row of each group. `rows` are the groups' first."""
        return self.assemble(outputs, rows)

    def keyed(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        """Like `series`, for the last output of each group. The others are its keys."""
        return self.series([*outputs.values()][-1], rows)

    def type(self, at: int, wanted: pa.DataType | None = None) -> pa.DataType:
        return self._array(at, wanted).type

    def schema(self, trees: Sequence[nodes.Expr] = (), is_whole: bool = False) -> pa.Schema:
        """The Arrow schema for these expressions. Unless `is_whole`, no other column is read."""
        fields, named, wanted = [], mentioned(trees), _wanted(trees)
        for at, name in enumerate(self.names):
            try:
                is_read = is_whole or name.lower() in named
                type = self.type(at, wanted.get(name.lower())) if is_read else pa.null()
            except InputError as error:
                type = pa.opaque(pa.struct([]), str(error), _NO_TYPE)
            fields.append((name, type))
        return pa.schema(fields)

    def place(self, name: str) -> int:
        places, nth = self._places.get(name, []), getattr(name, "nth", None)
        if len(places) != 1 if nth is None else len(places) <= max(nth, 1):
            raise not_one_column(name, self.names)
        return places[nth or 0]

    def read(self, fields: Sequence[pa.Field]) -> pa.Table:
        """These columns as a table, for `run`. One that differs only by its layout is cast."""
        if not fields:
            return pa.table([pa.nulls(len(self))], [""]).select([])
        names, arrays = nodes.distinct([field.name for field in fields]), []
        for name, field in zip(names, fields):
            at = self.place(name)
            try:
                arrays.append(self._as_type(at, field.type))
            except InputError as error:
                raise InputError(f'column "{name}": {error}') from error
        return pa.table(arrays, names)

    def run(self, executable: Executable, table: pa.Table, threads: int | None) -> pa.Table:
        """Run a query on what `read` gave."""
        if self.nan_is_null:
            holed = [n for n, column in zip(table.column_names, table.columns) if column.null_count]
            dead_tests.warn(executable.written, holed)
        objects = {self.names[at]: objects for at, objects in self._objects.items()}
        return originals.run(executable, table, objects, threads)

    def _array(self, at: int, wanted: pa.DataType | None, is_declared: bool = False) -> Any:
        if at not in self._arrays:
            column = self.column(at)
            self._arrays[at], objects = admit(adapter_of(column), column, wanted, is_declared)
            if objects:
                self._objects[at] = objects
        return self._arrays[at]

    def _as_type(self, at: int, type: pa.DataType) -> Any:
        if getattr(type, "vendor_name", None) == _NO_TYPE:
            nulls = pa.array([()] * len(self), type.storage_type, mask=self.is_missing(at))
            return type.wrap_array(nulls)
        array = self._array(at, type, is_declared=True)
        if array.type != type and array.null_count == len(array):
            return pa.nulls(len(array), type)
        if logical(array.type) == logical(type):
            with contextlib.suppress(pa.ArrowException):
                return casting.cast(array, type)
        return array  # The plan will say how it differs.


def admit(
    adapter: Any, column: Any, wanted: pa.DataType | None = None, is_declared: bool = False
) -> tuple[Any, Objects | None]:
    """A column as Arrow, or an InputError; and its Python objects, if it is made of such."""
    values = adapter.objects(column, wanted) if hasattr(adapter, "objects") else None
    if values is None:
        return adapter.to_arrow(column), None
    objects = Objects(values, wanted, is_declared)
    return objects.array, objects


def _wanted(trees: Sequence[nodes.Expr]) -> dict[str, pa.DataType]:
    """By their names in lower case, the types that users' functions ask of columns."""
    wanted = {}
    for node in (node for tree in trees for node in nodes.walk(tree)):
        if isinstance(node, nodes.Call) and (function := node.function or DEFAULT.get(node.name)):
            for arg, type in zip(node.args, wanted_types(function, len(node.args), node.names)):
                if isinstance(arg, nodes.Column) and type is not None:
                    wanted[".".join(arg.path).lower()] = type
    return wanted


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
        result = frame.run(self.executable, table, threads)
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


def parts_of(data: Any) -> Iterator[pa.RecordBatch | Frame]:
    """The batches of a stream; or one frame; or those that an iterable has."""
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
    wholes = map(adopt, data)
    return (p for w in wholes for p in (w.to_batches() if isinstance(w, pa.Table) else [w]))


def schema_of(source: Any, trees: Sequence[nodes.Expr] = ()) -> pa.Schema:
    """A schema of any library, or that of a frame as `trees` would read it."""
    if isinstance(source, pa.Schema):
        return source
    if is_dataset(source):
        return adapter_of(source).schema(source)
    if (frame := _adapted(source)) is not None:
        return frame.schema(trees, is_whole=True)
    for holder in source, getattr(source, "schema", None):
        if hasattr(holder, "__arrow_c_schema__") and not isinstance(holder, pa.DataType | pa.Field):
            return pa.schema(holder)
    if hasattr(source, "__arrow_c_stream__"):
        with contextlib.suppress(pa.ArrowInvalid):
            return pa.RecordBatchReader.from_stream(source).schema
    raise InputError(f"expected a schema or a dataframe, not {type(source).__name__}")
