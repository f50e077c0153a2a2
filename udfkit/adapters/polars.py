"""Polars Series, DataFrames and expressions. Their buffers are shared, not copied."""

from __future__ import annotations

import decimal
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from udfkit.adapters import calls
from udfkit.errors import InputError
from udfkit.registry.function import Function
from udfkit.runtime.frames import Frame, Output, Rows

COLUMNS = (pl.Series,)
EXPRESSIONS = (pl.Expr,)


def to_arrow(column: Any) -> Any:
    # Polars would export an object as its address.
    if column.dtype == pl.Object:
        raise InputError("Arrow has no type for Polars's Object")
    try:
        return pa.chunked_array(column)
    except pa.ArrowException as error:
        raise InputError(f"Arrow has no type for Polars's {column.dtype}") from error


def from_arrow(result: Any, columns: Sequence[Any]) -> Any:
    return _series(columns[0].name, result)


def _series(name: str, result: Any) -> pl.Series:
    try:
        series = pl.from_arrow(result, rechunk=False)
    except pl.exceptions.ComputeError as error:
        raise InputError(f"Polars has no dtype for a result of {result.type}") from error
    assert isinstance(series, pl.Series)
    return series.alias(name)


def call(function: Function[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> pl.Expr:
    """An elementwise expression, which Polars may cut into batches and push filters through."""
    values = (*args, *kwargs.values())
    lazy = {at: value for at, value in enumerate(values) if isinstance(value, pl.Expr | pl.Series)}
    context = decimal.getcontext().copy()  # Polars's threads have their own.

    def on_batch(batch: Sequence[pl.Series]) -> pl.Series:
        # A literal or an aggregate arrives as a single row.
        rows = next((len(series) for series in batch if len(series) != 1), 1)
        whole = (s if len(s) == rows else s.new_from_index(0, rows) for s in batch)
        given = [*(dict(enumerate(values)) | dict(zip(lazy, whole))).values()]
        named = dict(zip(kwargs, given[len(args) :]))
        with decimal.localcontext(context):
            return calls.on_columns(function, given[: len(args)], named)

    inputs = [pl.lit(value) if isinstance(value, pl.Series) else value for value in lazy.values()]
    if (result := calls.fixed_result(function)) is not None:
        return _mapped(inputs, on_batch, _series("", pa.nulls(0, result)).dtype)
    # Polars learns a dtype by a trial on made-up rows, which the function must never see.
    trial = _mapped(inputs, lambda batch: on_batch([series[:0] for series in batch]), None)
    return _mapped(inputs, on_batch, pl.dtype_of(trial))


def _mapped(inputs: list[pl.Expr], on_batch: Callable[[Any], pl.Series], dtype: Any) -> pl.Expr:
    if len(inputs) == 1:
        # This form expands a selector of several columns into a call for each.
        return inputs[0].map_batches(lambda one: on_batch([one]), dtype, is_elementwise=True)
    return pl.map_batches(inputs, on_batch, dtype, is_elementwise=True)


def frame(data: Any) -> Frame | None:
    if isinstance(data, pl.LazyFrame):
        raise InputError(
            "a LazyFrame has no data yet. Call functions on pl.col(...) inside its query, or use "
            "its collect_schema() to compile a plan and its collect_batches() to stream one."
        )
    if isinstance(data, pl.Schema):
        data = pl.DataFrame(schema=data)
    return _Frame(data, data.columns) if isinstance(data, pl.DataFrame) else None


class _Frame(Frame):
    def convert(self, at: int) -> Any:
        return to_arrow(self.data.to_series(at))

    def series(self, output: Output, rows: Rows) -> Any:
        if not isinstance(output, int):
            return _series("", output.values)
        own = self.data.to_series(output)
        return own if rows is None else own.gather(_series("", rows))

    def assemble(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        return pl.DataFrame([self.series(o, rows).alias(name) for name, o in outputs.items()])
