"""Joins columns and moves their values, whatever their layout, and past 2 GiB of text."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.errors import InputError, LimitError
from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.launch import Array, cut, empty, launch, pieces
from udfkit.stored import AS_BINARY, family

LARGE = {
    **dict.fromkeys([pa.string(), pa.string_view()], pa.large_string()),
    **dict.fromkeys([pa.binary(), pa.binary_view()], pa.large_binary()),
}
"""The layouts of text in which a whole column is sure to fit one array."""
_WORDS = ("integer", "float", "date", "time", "timestamp", "duration")


def values_of(array: pa.Array, dtype: Any) -> Array:
    """A view of a fixed-width array's values, those under its nulls too."""
    start = array.offset * array.type.byte_width if len(array) else 0
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), start)


def bits_of(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def flags_of(array: pa.Array) -> Array:
    """A byte for each boolean."""
    bits = np.frombuffer(array.buffers()[1] or b"", np.uint8)[array.offset // 8 :]
    return np.unpackbits(bits, count=array.offset % 8 + len(array), bitorder="little")[
        array.offset % 8 :
    ]


def check(column: pa.ChunkedArray) -> None:
    """Raise InputError if an offset or an index points outside its data."""
    try:
        for chunk in () if pa.types.is_primitive(column.type) else column.chunks:
            plain = chunk.view(AS_BINARY[chunk.type]) if chunk.type in AS_BINARY else chunk
            plain.validate(full=True)
    except pa.ArrowException as error:
        raise InputError(f"a column is malformed: {error}") from None


def widened(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(LARGE[column.type]) if column.type in LARGE else column


def chained(parts: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    """One or more columns, end to end."""
    columns = list(parts)
    return pa.chunked_array([chunk for each in columns for chunk in each.chunks], columns[0].type)


def joined(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    try:
        return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)
    except (pa.ArrowInvalid, pa.ArrowCapacityError) as error:
        raise LimitError(f"a column of {column.type} is too large to be put in order") from error


def scatter(column: pa.ChunkedArray, places: Array, threads: int) -> pa.Array | None:
    """Each value at its place. None for a type whose values are not words."""

    def calls(values: pa.ChunkedArray, target: Array) -> Iterator[tuple[Any, ...]]:
        for first, piece in cut(values.chunks):
            yield values_of(piece, target.dtype), places[first:], len(piece), target

    return _moved(column, len(places), lambda *x: launch(kernels.scatter, calls(*x), threads))


def gather(column: pa.ChunkedArray, rows: Array, threads: int) -> pa.ChunkedArray:
    """Like `take`, on several threads if the values are words."""

    def move(values: pa.ChunkedArray, target: Array) -> None:
        source = values_of(joined(values), target.dtype)
        launch(kernels.gather, ((source, rows, *p, target) for p in pieces(len(rows))), threads)

    moved = _moved(column, len(rows), move)
    return take(column, rows) if moved is None else pa.chunked_array([moved])


def _moved(
    column: pa.ChunkedArray, rows: int, move: Callable[[pa.ChunkedArray, Array], None]
) -> pa.Array | None:
    """Flags move as bytes."""

    def buffer(values: pa.ChunkedArray) -> pa.Buffer:
        if family(values.type) == "bool":
            move(pa.chunked_array([flags_of(joined(values))]), flags := empty(rows, np.int8))
            return bits_of(flags.view(bool))
        move(values, target := empty(rows, f"i{values.type.byte_width}"))
        return pa.py_buffer(target)

    if family(column.type) not in (*_WORDS, "bool"):
        return None
    validity = buffer(column.is_valid()) if column.null_count else None
    return pa.Array.from_buffers(column.type, rows, [validity, buffer(column)])


def is_view(type: pa.DataType) -> bool:
    return type in (pa.string_view(), pa.binary_view())


def take(
    column: pa.ChunkedArray, rows: Array, is_null: Array | None = None, type: Any = None
) -> pa.ChunkedArray:
    """The values of these rows, but null wherever `is_null`. Text may take another `type`."""
    type = column.type if type is None else type
    column = (
        widened(column)
        if is_view(column.type) or column.get_total_buffer_size() >= 2**31
        else column
    )
    nulls = None if is_null is None else bits_of(~is_null)
    buffers = [nulls, pa.py_buffer(np.ascontiguousarray(rows))]
    indices = pa.Array.from_buffers(pa.from_numpy_dtype(rows.dtype), len(rows), buffers)
    return pa.chunked_array(_taken(joined(column), indices, type), type)


def take_ascending(column: pa.ChunkedArray, rows: Array) -> pa.ChunkedArray:
    """`take`, a chunk at a time, so that nothing is copied but the result."""
    chunks, start = [], 0
    for chunk in column.chunks:
        first, last = rows.searchsorted(np.array([start, start + len(chunk)], rows.dtype))
        if first < last:
            chunks += take(pa.chunked_array([chunk]), rows[first:last] - start).chunks
        start += len(chunk)
    return pa.chunked_array(chunks, column.type)


def _taken(array: pa.Array, rows: pa.Array, type: pa.DataType) -> list[pa.Array]:
    try:
        taken = array.take(rows)
        return [taken if taken.type == type else taken.cast(type)]
    except pa.ArrowNotImplementedError:
        each = rows.to_pylist()
        return [pa.nulls(1, type) if row is None else array[row : row + 1] for row in each]
    except (pa.ArrowInvalid, pa.ArrowCapacityError):  # Its offsets have overflowed.
        if (half := len(rows) // 2) == 0:
            raise
        return _taken(array, rows[:half], type) + _taken(array, rows[half:], type)
