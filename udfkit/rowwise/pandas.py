"""`apply` on a pandas Series or DataFrame, with the values, dtype, index and name of pandas's own.

What a function gets for each dtype differs between versions of pandas, so pandas is asked.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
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
from udfkit.rowwise.kernel import Argument, Column, Kernel, Read, Rows
from udfkit.rowwise.run import Job

_FEW_CATEGORIES = 10_000
"""CPython maps so many in less time than it takes to compile."""


class _Data:
    """A Series, whose one key is None, or a DataFrame."""

    def __init__(self, data: Any, method: str = "apply") -> None:
        self.data, self._method = data, method
        self._columns: dict[Hashable, Column] = {}

    def __len__(self) -> int:
        return len(self.data)

    def locate(self, row: int) -> tuple[int, str]:
        [label] = self.data.index[row : row + 1].tolist()
        return row, "" if type(label) is int and label == row else f" at index {label!r}"

    def through(self, data: Any, function: Callable[[Any], Any], **options: Any) -> Any:
        """pandas's own way to call a function on each value or row."""
        if data.ndim == 2:
            return data.apply(function, axis=1, **options)
        return getattr(data, self._method)(function, **options)

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        data = self.data
        if len(rows) == len(data):
            self.through(data, action)
        elif data.ndim == 2 or not data.hasnans:
            self.through(data.take(rows), action)
        else:
            # With a missing value among them, pandas 2 hands nullable integers over as floats.
            for value in self._seen(data.take(np.append(rows, data.isna().argmax())))[:-1]:
                action(value)

    def _seen(self, data: Any, get: Callable[[Any], Any] = lambda value: value) -> list[Any]:
        seen: list[Any] = []
        self.through(data, lambda given: seen.append(get(given)))
        return seen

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
        model, *missing = self._seen(data.take(rows), get)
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
    return _Data(series).column(None)


def _like(array: Any, model: Any) -> Column:
    """A column whose values are seen as objects like `model`."""
    if pa.types.is_dictionary(array.type) and not isinstance(model, str):
        array = array.cast(array.type.value_type)
    if type(model) in (pd.Timestamp, pd.Timedelta):
        return objects.of_times(array, model)
    if not objects.has_form(type(model)):
        raise Refusal(f"a column of {type(model).__name__} objects is read")
    return objects.of_class(array, type(model))


def _prepared(data: Any, job: Job, skip_nulls: bool, method: str) -> tuple[_Data, Job]:
    source = _Data(data, method)
    call, function = job.call, job.python

    def unless_missing(value: Any) -> Any:
        return value if pd.api.types.is_scalar(value) and pd.isna(value) else function(value)

    def with_a_copy(row: Any) -> Any:
        result = function(row)  # pandas uses one Series for all the rows.
        return result.copy() if isinstance(result, pd.Series) else result

    call = call._replace(args=(source.argument(), *call.args))
    if data.ndim == 2:
        return source, replace(job, call=call, python=with_a_copy)
    if skip_nulls:
        return source, replace(job, call=call._replace(skips=_is_missing), python=unless_missing)
    return source, replace(job, call=call)


def _is_missing(value: Any) -> bool:
    return not isinstance(value, list | tuple | dict | np.ndarray) and pd.isna(value)


def kernel_of(data: Any, job: Job, skip_nulls: bool) -> Kernel:
    if data.empty:
        raise InputError("what a function gets depends on the values, and the data has no rows")
    if data.ndim == 1 and isinstance(data.dtype, pd.CategoricalDtype):
        data = pd.Series(data.cat.categories)
    source, job = _prepared(data, job, skip_nulls, "apply")
    return run.kernel_for(job.call, source, results.tagged)


def apply(
    data: Any, job: Job, skip_nulls: bool, expands: bool, method: str = "apply", returns: Any = None
) -> Any:
    """`method` is that of a Series whose result is wanted: "apply" or "map"."""
    if returns is not None:
        source, job = _prepared(data, job, skip_nulls, method) if len(data) else (None, job)
        values = arrow.compute(source, job, returns) if source else pa.chunked_array([], returns)
        name = data.name if data.ndim == 1 else None
        typed = pd.Series(pd.arrays.ArrowExtensionArray(values), data.index, name=name)
        return typed.struct.explode() if expands else typed
    if data.ndim == 1 and expands:
        return apply(data, job, skip_nulls, False, method).pipe(_expanded)
    options = {"result_type": "expand"} if expands else {}
    if data.empty or (isinstance(job.call.function, np.ufunc) and method == "apply"):
        is_bare = len(job.call.args) == len(job.call.named) == 0
        return _Data(data, method).through(
            data, job.call.function if is_bare else job.python, **options
        )
    if data.ndim == 1 and isinstance(data.dtype, pd.CategoricalDtype):
        return _by_category(data, job, skip_nulls, method)
    source, job = _prepared(data, job, skip_nulls, method)
    kernel = run.compiled(job, source, results.tagged)

    def assemble(rows: Any, values: Any) -> Any:
        some = data if len(rows) == len(data) else data.take(rows)
        if data.ndim == 2:
            return _by_row(some, values, expands)
        return source.through(some, functools.partial(next, iter(values)))

    if kernel.executable is None and data.ndim == 1:
        return source.through(data, run.counted(job, source))
    outcome = run.run(job, source, kernel)
    may_expand = expands or (method == "apply" and results.has_series(kernel.compiled))
    return dtypes.build(kernel.note, outcome, data.index, assemble, may_expand)


def _by_row(data: Any, values: Any, expands: bool) -> Any:
    """What `DataFrame.apply` makes of its rows' results."""
    numbered, first = dict(enumerate(values)), values[0]
    is_sequence = (
        hasattr(first, "__len__")
        and hasattr(first, "__iter__")
        and not isinstance(first, str | bytes)
    )
    if isinstance(first, pd.Series) or (expands and is_sequence):
        result = data._constructor(numbered).T.infer_objects()
    else:
        result = data._constructor_sliced(numbered)
    result.index = data.index
    return result.__finalize__(data, method="apply")


def _expanded(column: Any) -> Any:
    return (
        column
        if column.ndim == 2 or column.empty
        else _by_row(column.to_frame(), column.array, True)
    )


def _by_category(data: Any, job: Job, skip_nulls: bool, method: str) -> Any:
    """pandas calls the function for each category, and then for NaN if a value is missing."""
    categories = data.cat.categories
    source = _Categories(pd.Series(categories, dtype=categories.dtype), data)
    function = run.counted(job, source)
    if len(categories) > (0 if job.strict else _FEW_CATEGORIES):
        job = replace(job, call=job.call._replace(args=(Read(None), *job.call.args)))
        kernel = run.compiled(job, source, results.tagged)
        known = list(results.all_objects(kernel.note, run.run(job, source, kernel), len(source)))[
            ::-1
        ]
        last = run.counted(job, source, len(source))

        def function(value: Any) -> Any:
            return known.pop() if known else last(value)

    if skip_nulls:
        return data.map(function, na_action="ignore")
    return getattr(data, method)(function)


class _Categories(_Data):
    def __init__(self, categories: Any, column: Any) -> None:
        super().__init__(categories)
        self._column = column

    def locate(self, row: int) -> tuple[int, str]:
        is_it = self._column.cat.codes.to_numpy() == (row if row < len(self) else -1)
        if not is_it.any():
            return -1, ", for a category that no row has,"
        return _Data(self._column).locate(int(is_it.argmax()))
