"""Keys of any flat type as 64-bit words, which are equal, or in order, as the keys are in SQL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.runtime.groups.columns import LARGE, joined, values_of
from udfkit.stored import family, limits

_LOWEST, _HIGHEST = limits(pa.int64())
_NANOS_A_DAY = 86_400 * 10**9
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanos", "i8")])


def words(
    column: pa.ChunkedArray, ordered: bool, descending: bool = False, nulls_first: bool = False
) -> pa.ChunkedArray:
    """A word for each value, nulls included. Unless they are `ordered`, only equality holds."""
    result = _words(column, ordered)
    if descending:
        result = pc.bit_wise_not(result)
    if not result.null_count:
        return result
    edge = (pc.min if nulls_first else pc.max)(result).as_py() or 0
    if edge == (_LOWEST if nulls_first else _HIGHEST):
        return words(_by_entries(result, True), True, nulls_first=nulls_first)
    return result.fill_null(edge - 1 if nulls_first else edge + 1)


def _words(column: pa.ChunkedArray, ordered: bool) -> pa.ChunkedArray:
    """Null for a null."""
    type = column.type
    if isinstance(type, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in column.chunks], type.storage_type)
        return _words(stored, ordered)
    match family(type):
        case "dictionary":
            column = column.unify_dictionaries()
            entries = pa.chunked_array([c.dictionary for c in column.chunks[:1]], type.value_type)
            return _looked_up(joined(_words(entries, ordered)), column)
        case "string" | "binary":
            return _by_entries(column.cast(LARGE.get(type, type)), ordered)
        case "decimal" | "long decimal" if type.precision > 18:
            return _by_entries(column, ordered)
        case "interval":
            return pa.chunked_array([_of_intervals(joined(column))])
    return pa.chunked_array(list(map(_of_numbers, column.chunks)), pa.int64())


def _by_entries(column: pa.ChunkedArray, ordered: bool) -> pa.ChunkedArray:
    """Number the distinct values."""
    encoded = column.dictionary_encode()
    entries = encoded.chunk(0).dictionary if encoded.num_chunks else pa.nulls(0, column.type)
    if ordered:
        return _looked_up(pc.rank(entries).cast(pa.int64()), encoded)
    return pa.chunked_array([c.indices.cast(pa.int64()) for c in encoded.chunks], pa.int64())


def _looked_up(entries: pa.Array, encoded: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([entries.take(chunk.indices) for chunk in encoded.chunks], pa.int64())


def _of_numbers(chunk: pa.Array) -> pa.Array:
    type = chunk.type
    match family(type):
        case "null" | "bool" | "integer" if type != pa.uint64():
            return chunk.cast(pa.int64())
        case "integer":
            return pc.bit_wise_xor(chunk.view(pa.int64()), _LOWEST)
        case "decimal":
            return _with_nulls(values_of(chunk, np.dtype(("i8", 2)))[:, 0], chunk)
        case "float":
            with np.errstate(invalid="ignore"):
                reals = values_of(chunk, f"f{type.byte_width}").astype(np.float64) + 0.0
            bits = np.where(reals == reals, reals, np.nan).view(np.int64)
            return _with_nulls(bits ^ (bits >> 63 & _HIGHEST), chunk)
    return chunk.view(pa.int32() if type.bit_width == 32 else pa.int64()).cast(pa.int64())


def _of_intervals(array: pa.Array) -> pa.Array:
    """A month is as long as 30 days."""
    parts = values_of(array, _INTERVAL)
    days, nanos = np.divmod(parts["nanos"], _NANOS_A_DAY)
    lengths = np.column_stack([days + parts["days"] + parts["months"].astype(np.int64) * 30, nanos])
    return _with_nulls(np.unique(lengths, axis=0, return_inverse=True)[1].ravel(), array)


def _with_nulls(values: np.ndarray, like: pa.Array) -> pa.Array:
    mask = like.is_null().to_numpy(zero_copy_only=False) if like.null_count else None
    return pa.array(values, pa.int64(), mask=mask)
