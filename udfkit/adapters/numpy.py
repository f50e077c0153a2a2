"""NumPy arrays: strided, masked, and of any shape. Only a mask, NaT and None are nulls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.errors import InputError
from udfkit.runtime.objects import Objects
from udfkit.stored import family

COLUMNS = (np.ndarray,)
GIVES_WAY = True
"""In a call that also has another library's column, the result is of that kind."""

_NEAREST_UNITS = {"M": {"Y": "D", "M": "D", "W": "D", "D": "D"}, "m": {}}
_ARROW_UNITS = ("s", "ms", "us", "ns")
_TEXT_TYPES = {"U": pa.large_string(), "T": pa.large_string(), "S": pa.large_binary()}


def objects(column: Any, wanted: pa.DataType | None = None) -> list[Any] | None:
    return column.reshape(-1).tolist() if column.dtype == object else None


def to_arrow(column: Any) -> Any:
    if (items := objects(column)) is not None:
        return Objects(items).equal_array()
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
    shapes = {column.shape for column in columns}
    if len(shapes) > 1:
        raise InputError(f"the arrays differ in shape: {' and '.join(map(str, sorted(shapes)))}")
    is_plain = family(result.type) in ("integer", "float", "bool")
    values = writable(result.fill_null(_zero(result)) if is_plain and result.null_count else result)
    if (is_plain and result.null_count) or any(map(np.ma.isMaskedArray, columns)):
        values = np.ma.MaskedArray(values, mask=writable(result.is_null()))
    return values.reshape(shapes.pop())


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
