"""NumPy arrays: strided, masked, and of any shape. Only a mask, NaT and None are nulls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.errors import InputError
from udfkit.runtime.objects import Objects
from udfkit.stored import family

COLUMNS = (np.ndarray,)
GIVES_WAY = True
"""In a call that also has another library's column, the result is of that kind."""

_PLAIN = "integer", "float", "bool"
_NEAREST_UNITS = {"M": {"Y": "D", "M": "D", "W": "D", "D": "D"}, "m": {}}
_ARROW_UNITS = ("s", "ms", "us", "ns")
_TEXT_TYPES = {"U": pa.large_string(), "T": pa.large_string(), "S": pa.large_binary()}


class Rows(np.ndarray):
    """An array of two dimensions that stands for a column of its rows."""


def as_lists(array: Any) -> Any:
    """An argument that is to be a list: a matrix is a column of rows, and a vector a constant."""
    if array.ndim == 0 or (array.ndim == 1 and array.dtype == object):
        return array
    if array.ndim > 2 or np.ma.is_masked(array):
        problem = "masked items" if array.ndim <= 2 else f"{array.ndim} dimensions"
        raise InputError(f"an array with {problem} cannot be read as rows")
    if array.ndim == 2:
        return np.asarray(array).view(Rows)
    return pa.ListArray.from_arrays([0, len(array)], to_arrow(array))[0]


def objects(column: Any, wanted: pa.DataType | None = None) -> list[Any] | None:
    if column.dtype != object:
        return None
    items: list[Any] = (column if isinstance(column, Rows) else column.reshape(-1)).tolist()
    return items


def to_arrow(column: Any) -> Any:
    if (items := objects(column)) is not None:
        return Objects(items).equal_array()
    if isinstance(column, Rows):
        (count, width), cells = column.shape, to_arrow(np.asarray(column))
        kind = pa.list_(cells.type, width)
        return pa.Array.from_buffers(kind, count, [None], children=[cells])
    values = np.asarray(np.ma.getdata(column)).reshape(-1)
    mask = None if np.ma.getmask(column) is np.ma.nomask else np.ma.getmaskarray(column).reshape(-1)
    return converted(values, mask)


def converted(values: Any, mask: Any = None, nan_is_null: bool = False) -> Any:
    """A flat array, not of objects, as Arrow, with every value as it was; or an InputError."""
    kind = values.dtype.kind
    try:
        if kind in _TEXT_TYPES:
            # By way of objects, since Arrow would cut fixed-width text at its first NUL.
            return pa.array(values.astype(object), _TEXT_TYPES[kind], mask=mask, from_pandas=True)
        if kind in _NEAREST_UNITS:
            mask = np.isnat(values) if mask is None else mask | np.isnat(values)
            values = _in_arrow_unit(values, mask)
        elif kind == "f" and values.itemsize == 2:
            values = values.astype(np.float32)
        elif not values.dtype.isnative:
            values = values.astype(values.dtype.newbyteorder("="))
        return pa.array(values, mask=mask, from_pandas=nan_is_null)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"Arrow has no type for these {values.dtype} values: {error}") from error


def _in_arrow_unit(values: Any, mask: Any) -> Any:
    kind, (unit, _) = values.dtype.kind, np.datetime_data(values.dtype)
    if unit in ("ps", "fs", "as") or (kind == "m" and unit in "YM"):
        raise ValueError(f'it has no unit like "{unit}"')
    nearest = unit if unit in _ARROW_UNITS else _NEAREST_UNITS[kind].get(unit, "s")
    try:
        cast = values.astype(f"{kind}8[{nearest}]", copy=False)
    except OverflowError:  # Older versions of NumPy wrap instead, which the test below finds.
        raise OverflowError("one is out of range") from None
    if cast is not values or nearest == "D":
        # NumPy's cast wraps in silence, and so does Arrow's to a date's 32 bits.
        held = cast.view(np.int64).astype(np.int32).astype(cast.dtype) if nearest == "D" else cast
        if not np.all((held.astype(values.dtype) == values) | mask):
            raise OverflowError("one is out of range")
    return cast


def from_arrow(result: Any, columns: Sequence[Any]) -> Any:
    """A masked array if one was given, or if the result has nulls and its dtype has none."""
    shapes = {column.shape[: 1 if isinstance(column, Rows) else None] for column in columns}
    if len(shapes) > 1:
        raise InputError(f"the arrays differ in shape: {' and '.join(map(str, sorted(shapes)))}")
    if any(isinstance(column, Rows) for column in columns) and _is_matrix(result):
        return writable(pc.list_flatten(result)).reshape(len(result), -1)
    is_plain = family(result.type) in _PLAIN
    values = writable(result.fill_null(_zero(result)) if is_plain and result.null_count else result)
    if (is_plain and result.null_count) or any(map(np.ma.isMaskedArray, columns)):
        values = np.ma.MaskedArray(values, mask=writable(result.is_null()))
    return values.reshape(shapes.pop())


def _is_matrix(result: Any) -> bool:
    """Whether it is lists of numbers that have one length, and no nulls."""
    if family(result.type) != "list" or family(result.type.value_type) not in _PLAIN:
        return False
    has_nulls = result.null_count or pc.list_flatten(result).null_count
    return not has_nulls and len(pc.unique(pc.list_value_length(result))) == 1


def _zero(result: Any) -> Any:
    return False if family(result.type) == "bool" else 0


def writable(result: Any) -> Any:
    """As an array of its own. Nested values are Python's, so that no integer turns into a float."""
    if pa.types.is_dictionary(result.type):
        result = result.cast(result.type.value_type)
    try:
        if pa.types.is_nested(result.type):
            return np.fromiter(result.to_pylist(maps_as_pydicts="lossy"), object, len(result))
        values = result.to_numpy(zero_copy_only=False)
    except (OverflowError, ValueError) as error:
        raise InputError(f"NumPy cannot hold this result of {result.type}: {error}") from error
    return values if values.flags.writeable else values.copy()
