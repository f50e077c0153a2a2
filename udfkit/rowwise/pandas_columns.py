"""The compiled half of `apply` on pandas: its columns as compiled code must see them.

What a function gets for each dtype differs between versions of pandas, so pandas is asked.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from udfkit.errors import InputError
from udfkit.lower import Refusal
from udfkit.lower.keyed import INDEX
from udfkit.lower.types import Const
from udfkit.native.arrays import step_like
from udfkit.rowwise import arrow, dtypes, objects, results, run
from udfkit.rowwise.job import Argument, Job, Read, Rows
from udfkit.rowwise.kernel import Column, Kernel, kept_kernel, kernel_for
from udfkit.rowwise.pandas import Visitor, by_row, taken


class _Data:
    """A Series, whose one key is None, or a DataFrame."""

    def __init__(self, rows: Visitor) -> None:
        self.data, self._seen = rows.data, rows.seen
        self.visit, self.locate = rows.visit, rows.locate
        self._columns: dict[Hashable, Column] = {}

    def __len__(self) -> int:
        return len(self.data)

    def column(self, key: Hashable) -> Column:
        if key not in self._columns:
            try:
                self._columns[key] = self._convert(key)
            except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
                raise Refusal(f"a column that Arrow cannot hold is read: {error}") from None
        return self._columns[key]

    def _convert(self, key: Hashable) -> Column:
        data = self.data
        if data.ndim == 1:
            values, get = data, lambda value: value
        elif key is INDEX:
            values, get = data.index.to_flat_index().to_series(), lambda row: row.name
        else:
            values, get = data[key], lambda row: row[key]
        if values.dtype == object:
            return objects.column_of(values.to_numpy())
        is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
        if is_plain and (data.ndim == 1 or isinstance(self.row_dtype, np.dtype)):
            array = pa.array(values.to_numpy())
        else:
            array = pa.array(values, from_pandas=True)
        rows = [0]
        if array.null_count:
            is_null = array.is_null().to_numpy(zero_copy_only=False)
            rows = [is_null.argmin(), is_null.argmax()]
        model, *missing = self._seen(taken(data, rows), get)
        if array.null_count == len(array):
            return objects.or_else(Column(pa.nulls(len(array)), objects.never), Const(missing[0]))
        column = _like(array, model)
        if missing and isinstance(model, float) and isinstance(missing[0], float):
            return _like(array.cast(pa.float64(), safe=False).fill_null(np.nan), model)
        return objects.or_else(column, Const(missing[0])) if missing else column

    @functools.cached_property
    def row_dtype(self) -> Any:
        return self._seen(self.data.iloc[:1], lambda row: row.dtype)[0]

    def argument(self) -> Argument:
        if self.data.ndim == 1:
            return Read(None)
        step = step_like(self.data.iloc[:2].to_numpy()) if self.row_dtype.kind == "f" else 1
        return Rows(pd.Series, tuple(self.data.columns), self.row_dtype, step)


def column_of(series: Any) -> Column:
    """A Series whose values are seen as its `apply` would give them. Raises Refusal."""
    return _Data(Visitor(series)).column(None)


def _like(array: Any, model: Any) -> Column:
    """A column whose values are seen as objects like `model`."""
    if pa.types.is_dictionary(array.type) and not isinstance(model, str):
        array = array.cast(array.type.value_type)
    if type(model) in (pd.Timestamp, pd.Timedelta):
        return objects.of_times(array, model)
    if not objects.has_form(type(model)):
        raise Refusal(f"a column of {type(model).__name__} objects is read")
    return objects.of_class(array, type(model))


def _prepared(rows: Visitor, job: Job, skip_nulls: bool) -> tuple[Any, Job]:
    source = _Data(rows)
    skips = _is_missing if skip_nulls and rows.data.ndim == 1 else None
    call = job.call._replace(args=(source.argument(), *job.call.args), skips=skips)
    return source, replace(job, call=call)


def _is_missing(value: Any) -> bool:
    return not isinstance(value, list | tuple | dict | np.ndarray) and pd.isna(value)


def kernel_of(data: Any, job: Job, skip_nulls: bool) -> Kernel:
    if data.empty:
        raise InputError("what a function gets depends on the values, and the data has no rows")
    if data.ndim == 1 and isinstance(data.dtype, pd.CategoricalDtype):
        data = pd.Series(data.cat.categories)
    source, job = _prepared(Visitor(data), job, skip_nulls)
    return kernel_for(job.call, source, results.tagged)


def apply(rows: Visitor, job: Job, skip_nulls: bool, expands: bool, head: list[Any] | None) -> Any:
    """The result, or None if no row can be compiled for.

    `head` has the results of the first rows. If it is None, only a kept kernel will do.
    """
    (source, job), data = _prepared(rows, job, skip_nulls), rows.data
    if head is None and not kept_kernel(job.call, source, results.tagged):
        return None
    if (kernel := run.compiled(job, source, results.tagged)).executable is None:
        return None

    def assemble(some: Any, values: Any) -> Any:
        part = data if len(some) == len(data) else taken(data, some)
        if data.ndim == 2:
            return by_row(part, values, expands)
        return rows.through(part, functools.partial(next, iter(values)))

    outcome = run.run(job, source, kernel, head or ())
    may_expand = expands or (rows.method == "apply" and results.has_series(kernel.compiled))
    return dtypes.build(kernel.note, outcome, data.index, assemble, may_expand)


def all_values(rows: Visitor, job: Job) -> Any:
    """Each row's result, as an object."""
    source, job = _prepared(rows, job, False)
    kernel = run.compiled(job, source, results.tagged)
    return results.all_objects(kernel.note, run.run(job, source, kernel), len(source))


def typed(rows: Visitor, job: Job, skip_nulls: bool, returns: pa.DataType) -> Any:
    """The results as a Series of an Arrow type."""
    data, values = rows.data, pa.chunked_array([], returns)
    if len(data):
        values = arrow.compute(*_prepared(rows, job, skip_nulls), returns)
    name = data.name if data.ndim == 1 else None
    return pd.Series(pd.arrays.ArrowExtensionArray(values), data.index, name=name)
