"""pandas Series and DataFrames. What `isna()` finds missing is null, and the index is kept."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from udfkit.adapters import numpy, versions
from udfkit.errors import InputError
from udfkit.runtime.frames import Frame, Output, Rows
from udfkit.runtime.objects import Objects
from udfkit.stored import family, logical

versions.require(pd)

COLUMNS = (pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
EXPRESSIONS = (type(pd.col("")),) if hasattr(pd, "col") else ()
NAN_IS_NULL = True


def call(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """An expression of pandas's, which the frame that it is given to evaluates."""
    values = (*args, *kwargs.values())

    @functools.wraps(function, ["__name__"], ())
    def on_columns(*given: Any) -> Any:
        return function(*given[: len(args)], **dict(zip(kwargs, given[len(args) :])))

    first = next(value for value in values if isinstance(value, EXPRESSIONS))
    return first.__array_ufunc__(on_columns, "__call__", *values)


def objects(column: Any, wanted: pa.DataType | None = None) -> list[Any] | None:
    """Floats that are all NaN count too: pandas gives that dtype to a column with no values."""
    held = column.dtype
    if isinstance(held, pd.CategoricalDtype) and held.categories.inferred_type != "string":
        held = held.categories.dtype
    elif isinstance(held, pd.SparseDtype):
        held = held.subtype
    if held == np.float64 and wanted is not None and family(logical(wanted)) != "float":
        return [None] * len(column) if column.isna().all() else None
    if held.name != "object":
        return None
    values = np.asarray(column)
    return np.where(pd.isna(values), None, values).tolist()


def to_arrow(column: Any) -> Any:
    if (items := objects(column)) is not None:
        return Objects(items).equal_array()
    if isinstance(column.dtype, np.dtype):
        return numpy.converted(column.to_numpy(), nan_is_null=True)
    is_sparse = isinstance(column.dtype, pd.SparseDtype)
    if is_sparse or isinstance(column, pd.arrays.NumpyExtensionArray):
        return numpy.converted(np.asarray(column), nan_is_null=True)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"Arrow has no type for these {column.dtype} values: {error}") from error


def from_arrow(result: Any, columns: Sequence[Any]) -> Any:
    """Like the result of an operator on `columns`, which must have one index."""
    values, first = _values(result, columns), columns[0]
    series = [column for column in columns if isinstance(column, pd.Series)]
    if not series:
        is_index = isinstance(first, pd.Index)
        return pd.Index(values, values.dtype, name=first.name) if is_index else pd.array(values)
    index, name = series[0].index, series[0].name
    if not all(other.index.equals(index) for other in series[1:]):
        raise InputError(
            "the Series have different indexes. Line them up with a.align(b), or pass "
            "b.to_numpy() to pair their rows by position."
        )
    is_shared = all(other.name is name or other.name == name for other in series)
    return _series(values, index, name if is_shared else None)


def _series(values: Any, index: Any, name: Any = None) -> Any:
    return pd.Series(values, index, values.dtype, name, copy=False)


def _values(result: Any, sources: Sequence[Any]) -> Any:
    """In the family of dtypes that the sources have: Arrow's, the nullable ones, or NumPy's."""
    kind = family(result.type)
    is_arrow = any(isinstance(source.dtype, pd.ArrowDtype) for source in sources)
    if is_arrow or kind == "interval" or pa.types.is_nested(result.type):
        return pd.arrays.ArrowExtensionArray(result)
    is_nullable = any(getattr(source.dtype, "na_value", None) is pd.NA for source in sources)
    if kind in ("integer", "bool", "float"):
        if not is_nullable and (kind == "float" or not result.null_count):
            return numpy.writable(result)
        plain = np.dtype(result.type.to_pandas_dtype())
        return pd.array(np.empty(0, plain)).dtype.__from_arrow__(result)
    if kind == "string" and is_nullable:
        return pd.StringDtype().__from_arrow__(result.cast(pa.large_string()))
    try:
        series = result.to_pandas()
    except (OverflowError, ValueError):  # Python has no such date, or no nanoseconds in a time.
        return pd.arrays.ArrowExtensionArray(result)
    if kind == "string" and series.dtype != object:
        return series.array
    return series.to_numpy(copy=True) if isinstance(series.dtype, np.dtype) else series.array.copy()


def frame(data: Any) -> Frame | None:
    return _Frame(data, list(map(str, data.columns))) if isinstance(data, pd.DataFrame) else None


class _Frame(Frame):
    nan_is_null = NAN_IS_NULL

    def column(self, at: int) -> Any:
        return self.data.iloc[:, at]

    def is_missing(self, at: int) -> Any:
        return self.column(at).isna().to_numpy()

    def type(self, at: int, wanted: pa.DataType | None = None) -> pa.DataType:
        column = self.column(at)
        # Only objects must be looked at to learn their type.
        if column.dtype.name in ("object", "category") or wanted is not None:
            return super().type(at, wanted)
        return to_arrow(column.iloc[:0]).type

    def series(self, output: Output, rows: Rows) -> Any:
        return self.assemble({"": output}, rows).iloc[:, 0].rename(None)

    def assemble(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        passed = {name: output for name, output in outputs.items() if isinstance(output, int)}
        result = self.data.iloc[:, list(passed.values())]
        result = result.copy(deep=False) if rows is None else result.take(rows.to_numpy())
        # A label that is not text stays as it is, unless the column is renamed.
        own = self.data.columns
        labels = [own[at] if self.names[at] == name else name for name, at in passed.items()]
        if labels != list(result.columns):
            result.columns = labels
        for place, (name, output) in enumerate(outputs.items()):
            if not isinstance(output, int):
                values = _values(output.values, [self.data.iloc[:, at] for at in output.sources])
                result.insert(place, name, _series(values, result.index))
        return result

    def grouped(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        frame = self
        if not len(self) and rows:  # With no keys, no rows are a group too.
            frame = _Frame(self.data.reset_index(drop=True).reindex([0]), self.names)
        return frame.assemble(outputs, rows).reset_index(drop=True)

    def keyed(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        result = self.grouped(outputs, rows)
        keys = list(result.columns[:-1])
        return (result.set_index(keys) if keys else result).iloc[:, 0].rename(None)
