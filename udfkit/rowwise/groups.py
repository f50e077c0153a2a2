"""`apply` on pandas's groups and windows, where the function gets a Series for each."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.typing import Expanding, Rolling, SeriesGroupBy

from udfkit.errors import InputError
from udfkit.lower import Refusal, decline
from udfkit.lower.types import Type, members
from udfkit.native.arrays import read_only_array
from udfkit.registry.closures import Converter
from udfkit.rowwise import dtypes, objects, results, run
from udfkit.rowwise.job import Job, Read, counted, with_bar
from udfkit.rowwise.kernel import Column, Kernel, kept_kernel, kernel_for
from udfkit.rowwise.pandas_columns import column_of
from udfkit.rowwise.run import Outcome
from udfkit.runtime.groups.arrangement import Arrangement
from udfkit.runtime.groups.lists import Spans, views
from udfkit.runtime.payoff import Account

_BETWEEN_LOOKS = 64
_NUMBERS = np.dtype(np.float64), np.dtype(np.int64), np.dtype(bool)


class _Parts:
    """Any of pandas's groups or windows. Only those of a subclass can be compiled for."""

    leave = staticmethod(results.tagged)

    def __init__(self, data: Any, threads: int | None) -> None:
        self.data, self.threads = data, threads
        self._latest: Any = None

    def __len__(self) -> int:
        raise NotImplementedError

    def column(self, key: Hashable) -> Column:
        return self._lists

    @cached_property
    def _lists(self) -> Column:
        raise Refusal(f"it is applied to a {type(self.data).__name__}. Select one column first")

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        raise NotImplementedError

    def locate(self, row: int) -> tuple[int, str]:
        name = getattr(self._latest, "name", None)
        return row, "" if name is None else f" in the group of {name!r}"

    @property
    def count(self) -> int:
        """About how many parts there are."""
        return int(getattr(self.data, "ngroups", len(self.data.obj)))

    def prepared(self, job: Job) -> Job:
        return job

    def in_pandas(self, call: Callable[[Any], Any]) -> Any:
        def noting(part: Any) -> Any:
            self._latest = part
            return call(part)

        return self.data.apply(noting)

    def natively(self, outcome: Outcome, kernel: Kernel) -> Any:
        raise NotImplementedError


class _Groups(_Parts):
    def __len__(self) -> int:
        return len(self._sizes)

    @cached_property
    def _sizes(self) -> Any:
        return self.data.size()

    @cached_property
    def _lists(self) -> Column:
        series, numbers = self.data.obj, self.data.ngroup().fillna(-1).to_numpy(np.int64)
        if series.index.dtype.kind == "f" and pd.__version__ < "3":
            raise Refusal("the index is of floats, by which pandas 2 may take a slice")
        arrangement = Arrangement([pa.chunked_array([numbers])], len(numbers), self.threads)
        found = numbers[arrangement.firsts]
        groups = np.argsort(found)[np.count_nonzero(found < 0) :]
        if len(groups) != len(self) or not len(groups):
            raise Refusal("a group has no rows. Pass observed=True to groupby")
        items = _items(series)
        array = arrangement.arrange(pa.chunked_array(getattr(items.array, "chunks", [items.array])))
        spans = Spans(arrangement.offsets[groups], arrangement.offsets[groups + 1])
        return _as_series(items._replace(array=array), spans, series.dtype)

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        wanted, numbers = set(rows.tolist()), itertools.count()

        def visitor(group: Any) -> None:
            if next(numbers) in wanted:
                self._latest = group
                action(group)

        self.data.apply(visitor)

    def natively(self, outcome: Outcome, kernel: Kernel) -> Any:
        series = self.data.obj
        classes = {*map(type, outcome.values), *(x.python for x in members(kernel.compiled))}  # type: ignore[arg-type]
        if self._sizes.ndim > 1 or any(
            issubclass(x, dict | pd.Series | pd.DataFrame) for x in classes
        ):
            known = iter(results.all_objects(kernel.note, outcome, len(self)))
            return self.data.apply(lambda _: next(known))  # pandas lays these out.

        def assemble(rows: Any, values: Any) -> Any:
            made = series._constructor(list(values), self._sizes.index[rows], name=series.name)
            return made.__finalize__(series, method="groupby")

        return dtypes.build(kernel.note, outcome, self._sizes.index, assemble, False)


class _Windows(_Parts):
    """Its rows are the windows that have values enough. pandas makes a float of each value."""

    def __len__(self) -> int:
        return len(self._windows[0])

    @staticmethod
    def leave(whole: Type | None, compiled: Type) -> tuple[Any, Any, pa.DataType]:
        return None, _as_float, pa.float64()

    @cached_property
    def _floats(self) -> Any:
        values = self.data.obj.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isinf(values), np.nan, values)

    @cached_property
    def _windows(self) -> tuple[Any, Spans]:
        """Which of the result's rows each is, and its range."""
        data, indexer = self.data, self.data._get_window_indexer()
        least = indexer.window_size if data.min_periods is None else data.min_periods
        bounds = indexer.get_window_bounds(
            len(data.obj), least, data.center, data.closed, data.step
        )
        starts, ends = bounds[0].astype(np.int32), np.maximum(*bounds).astype(np.int32)
        before = np.concatenate([[0], np.cumsum(~np.isnan(self._floats))])
        rows = np.flatnonzero(before[ends] - before[starts] >= least)
        return rows, Spans(starts[rows], ends[rows])

    @cached_property
    def _lists(self) -> Column:
        series = self.data.obj
        if series.dtype.kind not in "biuf" or (
            series.index.dtype.kind == "f" and pd.__version__ < "3"
        ):
            raise Refusal(f"its windows are of {series.dtype}, on an index of {series.index.dtype}")
        return _as_series(Column(pa.array(self._floats), None), self._windows[1], _NUMBERS[0])

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        series, (starts, ends) = pd.Series(self._floats, self.data.obj.index), self._windows[1]
        with np.errstate(all="ignore"):
            for row in rows:
                action(series.iloc[starts[row] : ends[row]])

    def locate(self, row: int) -> tuple[int, str]:
        return int(self._windows[0][row]) * (self.data.step or 1), ""

    def prepared(self, job: Job) -> Job:
        return replace(job, python=lambda window: ctypes.c_double(job.python(window)).value)

    def in_pandas(self, call: Callable[[Any], Any]) -> Any:
        return self.data.apply(lambda part: np.nan if (value := call(part)) is None else value)

    def natively(self, outcome: Outcome, kernel: Kernel) -> Any:
        native, left, values = outcome
        series, rows = self.data.obj, self._windows[0]
        index = series.index[:: self.data.step]
        made = np.full(len(index), np.nan)
        made[rows] = np.nan if native is None else native.to_numpy()
        made[rows[left]] = np.array(values, float)
        return series._constructor(made, index, name=series.name, copy=False)


def _as_float(value: Any) -> float:
    return float(value) if isinstance(value, int | float | np.number | np.bool_) else decline()


def _items(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype in _NUMBERS:
        return Column(pa.array(series.to_numpy()), None)
    is_time = isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind in "mM"
    if not (is_time or isinstance(dtype, pd.StringDtype) or dtype == np.dtype(object)):
        raise Refusal(f"it is given a Series of {dtype}")
    return column_of(series)


def _as_series(items: Column, spans: Spans, dtype: Any) -> Column:
    """A column of each span's items, seen as a Series."""
    lists = views(pa.list_view(items.array.type), items.array, spans)
    if dtype.kind in "bif":
        return Column(lists, _of_numbers(dtype), is_array=True)
    return Column(lists, _of_objects(objects.total(items)))


@lru_cache(maxsize=8)
def _of_numbers(dtype: Any) -> Converter:
    cls = dtype.type
    return lambda stored: pd.Series(read_only_array(stored, cls))


@lru_cache(maxsize=256)
def _of_objects(enter: Any) -> Converter:
    return lambda stored: pd.Series([enter(item) for item in stored], dtype=object)


def _prepared(data: Any, job: Job) -> tuple[_Parts, Job]:
    is_windows = type(data) in (Rolling, Expanding) and data.obj.ndim == 1
    kind = _Groups if type(data) is SeriesGroupBy else _Windows if is_windows else _Parts
    call = job.call._replace(args=(Read(None), *job.call.args))
    source = kind(data, job.threads)
    return source, source.prepared(replace(job, call=call))


def kernel_of(data: Any, job: Job, skip_nulls: bool) -> Kernel:
    source, job = _prepared(data, job)
    return kernel_for(job.call, source, source.leave)


class _Pays(BaseException):
    """Takes the work from pandas, to compile for the rest of it."""


def apply(data: Any, job: Job, skip_nulls: bool, expands: bool, returns: Any) -> Any:
    if skip_nulls or expands or returns is not None:
        raise InputError("groups and windows take no result_type=, returns= or skip_nulls=")
    source, job = _prepared(data, job)
    head: list[Any] = []
    if not len(data.obj):
        return source.in_pandas(counted(job, source))
    account = job.account
    if account and not (account.was_compiled and kept_kernel(job.call, source, source.leave)):
        with contextlib.suppress(_Pays):
            return source.in_pandas(_watched(job, source, account, head))
    kernel = run.compiled(job, source, source.leave)
    if kernel.executable:
        return source.natively(run.run(job, source, kernel, head), kernel)
    return source.in_pandas(with_bar(counted(job, source, head), source.count))


def _watched(job: Job, source: _Parts, account: Account, head: list[Any]) -> Callable[[Any], Any]:
    """The call in CPython. It keeps its results in `head`, and raises _Pays when that is so."""
    call, began = with_bar(counted(job, source), source.count), time.perf_counter()

    def watched(part: Any) -> Any:
        nonlocal began
        if head and not len(head) % _BETWEEN_LOOKS:
            before, began = began, time.perf_counter()
            # The first parts are charged with pandas's sorting too, and so tell nothing.
            account.charge(_BETWEEN_LOOKS * (len(head) > _BETWEEN_LOOKS), began - before, True)
            if account.pays(source.count - len(head)):
                raise _Pays
        head.append(call(part))
        return head[-1]

    return watched
