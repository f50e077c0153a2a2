"""Builds the Series or the DataFrame that pandas would, without making an object of each result.

Which dtypes results get is pandas's to say, and differs between its versions. So pandas is shown a
few rows that stand for all: each sort of value, with the extremes of its numbers. The columns are
then built directly, in the dtypes that it chose. If those few rows come out otherwise than pandas
had them, it is shown all the rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.rowwise.objects import as_objects
from udfkit.rowwise.results import Constant, Form, Part, Scalar, numbers_of, objects_of, within
from udfkit.rowwise.run import Outcome

Assemble = Callable[[Any, Any], Any]
"""What pandas makes of the results of some rows, given the rows' numbers and those objects."""

_ABSENT = Constant(np.nan)


def build(form: Form, outcome: Outcome, index: Any, assemble: Assemble, expands: bool) -> Any:
    """With `expands`, results that have fields may become columns."""
    count, native = len(index), outcome.native
    values = as_objects(outcome.values, len(outcome.values))
    if native is None:
        return assemble(outcome.rows, values)
    if (built := _of_texts(form, outcome, index, assemble)) is not None:
        return built
    array = native.chunk(0) if native.num_chunks == 1 else native.combine_chunks()
    is_native = None
    if len(values):
        is_native = np.ones(count, bool)
        is_native[outcome.rows] = False
    parts = [within(part, is_native) for part in form.parts(array)]

    def objects(rows: Any) -> Any:
        some = parts if len(rows) == count else [_take(part, rows) for part in parts]
        made = objects_of(some, len(rows))
        made[np.searchsorted(rows, outcome.rows)] = values
        return made

    columns = _fields(parts, is_native, count) if expands else {}
    shown = np.union1d(_witnesses([parts, *columns.values()], count), outcome.rows)
    model = assemble(shown, objects(shown))
    if len(shown) == count:
        return model
    if model.ndim == 1:
        if (built := _column(parts, count, model, shown, outcome.rows)) is not None:
            return model._constructor(built, index, built.dtype, copy=False).__finalize__(model)
    elif model.columns.is_unique and columns:
        absent = [Part(_ABSENT, pa.nulls(count), is_native)]
        arrays = {
            at: _column(columns.get(label, absent), count, model.iloc[:, at], shown, outcome.rows)
            for at, label in enumerate(model.columns)
        }
        if all(array is not None for array in arrays.values()):
            series = {at: pd.Series(x, dtype=x.dtype, copy=False) for at, x in arrays.items()}
            frame = model._constructor(series, copy=False)
            frame.index, frame.columns = index, model.columns
            return frame.__finalize__(model)
    return assemble(np.arange(count), objects(np.arange(count)))


def _of_texts(form: Form, outcome: Outcome, index: Any, assemble: Assemble) -> Any:
    """A Series that shares compiled code's text, if CPython ran only the first rows."""
    native, rows, values = outcome
    done = len(rows)
    if native.type != pa.large_string() or done == len(index) or (done and rows[-1] >= done):
        return None
    shown = [*values, *form.objects(native[done : done + 1].combine_chunks())]
    model = assemble(np.arange(done + 1), as_objects(shown, done + 1))
    if model.ndim > 1 or not isinstance(model.array, pd.arrays.ArrowStringArray):
        return None
    first = model.array.__arrow_array__().cast(native.type)
    built = model.dtype.__from_arrow__(pa.chunked_array(first.chunks + native[done + 1 :].chunks))
    return model._constructor(built, index, built.dtype, copy=False).__finalize__(model)


def _take(part: Part, rows: Any) -> Part:
    return Part(part.form, part.array.take(rows), None if part.mask is None else part.mask[rows])


def _fields(parts: list[Part], is_native: Any, count: int) -> dict[Any, list[Part]]:
    """Each label's parts. Where a result lacks a label, it has NaN."""
    columns: dict[Any, list[Part]] = {}
    for form, array, mask in parts:
        for label, inner in form.fields(array):
            columns.setdefault(label, []).extend(within(part, mask) for part in inner)
    for inner in columns.values():
        if all(part.mask is not None for part in inner):
            rest = ~np.logical_or.reduce([part.mask for part in inner])
            inner.append(within(Part(_ABSENT, pa.nulls(count), rest), is_native))
    return columns


def _witnesses(columns: list[list[Part]], count: int) -> Any:
    """The first row with each mix of sorts, and the rows with each part's extreme numbers."""
    found, sorts = [0], []
    for parts in columns:
        masks = []
        for form, array, mask in parts:
            kind = array.type if isinstance(form, Scalar) else pa.null()
            if mask is not None and not mask.any():
                continue
            if pa.types.is_floating(kind) and (is_nan := np.isnan(numbers_of(array))).any():
                masks += [x if mask is None else x & mask for x in (is_nan, ~is_nan)]
                continue
            if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
                numbers = numbers_of(array)
                if mask is not None:
                    numbers = np.where(mask, numbers, numbers[mask.argmax()])
                found += [numbers.argmin(), numbers.argmax()]
            masks += [] if mask is None else [mask]
        found += [mask.argmax() for mask in masks]
        sorts += masks if len(masks) > 1 else []
    if len(columns) > 1 and sorts:
        mixes = np.ascontiguousarray(np.packbits(sorts, axis=0).T)
        found += list(np.unique(mixes.view(f"V{mixes.shape[1]}"), return_index=True)[1])
    return np.array(found, np.intp)


def _column(parts: list[Part], count: int, model: Any, shown: Any, left: Any) -> Any:
    """A column like `model`, which holds the rows `shown`; or None if that is not sure."""
    dtype, known = model.dtype, model.array
    parts = [part for part in parts if part.mask is None or part.mask.any()]
    scalars = [part for part in parts if not isinstance(part.form, Constant)]
    constants = [part.mask for part in parts if isinstance(part.form, Constant)]
    if dtype == np.dtype(object):
        made = objects_of(parts, count)
        made[left] = known.to_numpy()[np.searchsorted(shown, left)]
        return made if all(map(_is_same, made[shown], known)) else None
    if not all(isinstance(part.form, Scalar) for part in scalars):
        return None
    if not scalars:
        made = known.take(np.zeros(count, np.intp))
    elif (made := _typed(scalars, count, dtype)) is None:
        return None
    for mask in constants:
        rows = slice(None) if mask is None else mask
        value = known[0 if mask is None else np.searchsorted(shown, mask.argmax())]
        if not (isinstance(dtype, pd.StringDtype) and scalars and pd.isna(value)):
            made[rows] = value
    if len(left):
        made[left] = known[np.searchsorted(shown, left)]
    is_right = pd.Series(made[shown], dtype=dtype).equals(model.reset_index(drop=True))
    return made if is_right else None


def _typed(parts: list[Part], count: int, dtype: Any) -> Any:
    """The parts' values in a dtype, if it is one that pandas infers from the classes alone."""
    types = [part.array.type for part in parts]
    if isinstance(dtype, pd.StringDtype):
        if types != [pa.large_string()]:
            return None
        _, array, mask = parts[0]
        is_clean = mask is None or array.null_count == count - np.count_nonzero(mask)
        return dtype.__from_arrow__(array if is_clean else pc.if_else(mask, array, None))
    is_zoned = isinstance(dtype, pd.DatetimeTZDtype)
    if not (is_zoned or isinstance(dtype, np.dtype)) or not all(map(pa.types.is_primitive, types)):
        return None
    made = np.empty(count, dtype.base)
    for at, (_, array, mask) in enumerate(parts):
        np.copyto(made, numbers_of(array), "unsafe", True if mask is None or not at else mask)
    if dtype.kind not in "mM":
        return made
    return pd.array(made).tz_localize("UTC").tz_convert(dtype.tz) if is_zoned else pd.array(made)


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and repr(a) == repr(b))
