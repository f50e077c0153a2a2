"""`apply` on a pandas Series or DataFrame, with the values, dtype, index and name of pandas's own.

pandas itself runs the function until compiling pays. Only then is `pandas_columns` imported.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from udfkit.rowwise.job import Job, counted, head_start, with_bar

_FEW = 100_000
"""CPython maps so many categories in less time than it takes to compile."""


def taken(data: Any, rows: Any) -> Any:
    """`take`, most often of a few early rows. Arrow's would first join all of a column's chunks."""
    return data.iloc[: np.max(rows, initial=0) + 1].take(rows)


class Visitor:
    """The values of a Series, or the rows of a DataFrame, as pandas hands them to a function."""

    def __init__(self, data: Any, method: str = "apply") -> None:
        self.data, self.method = data, method

    def __len__(self) -> int:
        return len(self.data)

    def locate(self, row: int) -> tuple[int, str]:
        [label] = self.data.index[row : row + 1].tolist()
        return row, "" if type(label) is int and label == row else f" at index {label!r}"

    def through(self, data: Any, function: Callable[[Any], Any], **options: Any) -> Any:
        """pandas's own way to call a function on each value or row."""
        if data.ndim == 2:
            return data.apply(function, axis=1, **options)
        return getattr(data, self.method)(function, **options)

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        data = self.data
        if len(rows) == len(data):
            self.through(data, action)
        elif data.ndim == 2 or data.dtype.kind == "O" or not data.hasnans:
            # A slice keeps the strides of the rows, on which the last bit of a sum may depend.
            is_run = rows[-1] - rows[0] == len(rows) - 1
            self.through(data.iloc[rows[0] : rows[-1] + 1] if is_run else data.take(rows), action)
        else:
            # With a missing value among them, pandas 2 hands nullable integers over as floats.
            for value in self.seen(data.take(np.append(rows, data.isna().argmax())))[:-1]:
                action(value)

    def seen(self, data: Any, get: Callable[[Any], Any] = lambda value: value) -> list[Any]:
        seen: list[Any] = []
        self.through(data, lambda given: seen.append(get(given)))
        return seen


def apply(
    data: Any, job: Job, skip_nulls: bool, expands: bool, returns: Any, method: str = "apply"
) -> Any:
    """`method` is that of a Series whose result is wanted: "apply" or "map"."""
    rows = Visitor(data, method)
    if returns is not None:
        typed = _compiler().typed(rows, in_python_of(data, job, skip_nulls), skip_nulls, returns)
        return typed.struct.explode() if expands else typed
    if data.ndim == 1 and expands:
        return apply(data, job, skip_nulls, False, None, method).pipe(_expanded)
    options = {"result_type": "expand"} if expands else {}
    if data.empty or (isinstance(job.call.function, np.ufunc) and method == "apply"):
        is_bare = len(job.call.args) == len(job.call.named) == 0
        return rows.through(data, job.call.function if is_bare else job.python, **options)
    if data.ndim == 1 and isinstance(data.dtype, pd.CategoricalDtype):
        return _by_category(data, job, skip_nulls, method)
    job, account = in_python_of(data, job, skip_nulls), job.account
    head: list[Any] = []
    if (
        account
        and account.was_compiled
        and (kept := _compiler().apply(rows, job, skip_nulls, expands, None)) is not None
    ):
        return kept
    if account:
        head = head_start(job, rows, account, only_to_see=True)
    left = len(data) - len(head)
    is_wanted = not account or (left and account.pays(left))
    if is_wanted and (done := _compiler().apply(rows, job, skip_nulls, expands, head)) is not None:
        return done
    began = time.perf_counter()
    result = rows.through(data, with_bar(counted(job, rows, head), len(data)), **options)
    if account:
        account.charge(left, time.perf_counter() - began)
    return result


def _compiler() -> Any:
    return import_module("udfkit.rowwise.pandas_columns")


def in_python_of(data: Any, job: Job, skip_nulls: bool) -> Job:
    """The job, with all that its call in CPython needs on this data."""
    function = job.python

    def unless_missing(value: Any) -> Any:
        return value if pd.api.types.is_scalar(value) and pd.isna(value) else function(value)

    def with_a_copy(row: Any) -> Any:
        result = function(row)  # pandas uses one Series for all the rows.
        return result.copy() if isinstance(result, pd.Series) else result

    if data.ndim == 2:
        return replace(job, python=with_a_copy)
    return replace(job, python=unless_missing) if skip_nulls else job


def by_row(data: Any, values: Any, expands: bool) -> Any:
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
        else by_row(column.to_frame(), column.array, True)
    )


def _by_category(data: Any, job: Job, skip_nulls: bool, method: str) -> Any:
    """pandas calls the function for each category, and then for NaN if a value is missing."""
    categories = data.cat.categories
    rows = _Categories(pd.Series(categories, dtype=categories.dtype), data)
    known = _compiler().all_values(rows, job) if len(rows) > (0 if job.strict else _FEW) else ()
    function = counted(job, rows, known)
    return data.map(function, na_action="ignore") if skip_nulls else getattr(data, method)(function)


class _Categories(Visitor):
    def __init__(self, categories: Any, column: Any) -> None:
        super().__init__(categories)
        self._column = column

    def locate(self, row: int) -> tuple[int, str]:
        is_it = self._column.cat.codes.to_numpy() == (row if row < len(self) else -1)
        if not is_it.any():
            return -1, ", for a category that no row has,"
        return Visitor(self._column).locate(int(is_it.argmax()))
