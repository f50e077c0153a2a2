"""Polars Series, DataFrames and expressions. Their buffers are shared, not copied."""

from __future__ import annotations

import decimal
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from udfkit.adapters import calls, versions
from udfkit.adapters.columns import is_column
from udfkit.errors import InputError
from udfkit.registry.function import Function
from udfkit.runtime.frames import Frame, Output, Rows

versions.require(pl)

COLUMNS = (pl.Series,)
EXPRESSIONS = (pl.Expr,)
OWN_KEYWORD = "return_dtype"
"""`map_batches` adds it to a call."""
_WIDE_INTEGERS = [getattr(pl, name) for name in ("Int128", "UInt128") if hasattr(pl, name)]
_HUGEINT = pl.Decimal(38, 0)
_IS_2 = versions.is_at_least(pl, "2")
_MAPS_ELEMENTWISE = "is_elementwise" in inspect.signature(pl.map_batches).parameters


def objects(column: Any, wanted: pa.DataType | None = None) -> list[Any] | None:
    """Only integers of over 38 digits must go by way of Python."""
    if column.dtype not in _WIDE_INTEGERS:
        return None
    is_held = column.cast(_HUGEINT, strict=False).null_count() == column.null_count()
    return None if is_held else column.to_list()


def _exported(dtype: Any) -> Any:
    """The dtype, with a decimal for each integer of 128 bits, which Arrow lacks."""
    match dtype:
        case pl.List():
            return pl.List(_exported(dtype.inner))
        case pl.Array():
            return pl.Array(_exported(dtype.inner), dtype.size)
        case pl.Struct():
            return pl.Struct({field.name: _exported(field.dtype) for field in dtype.fields})
    return _HUGEINT if dtype in _WIDE_INTEGERS else dtype


def to_arrow(column: Any) -> Any:
    # Polars would export an object as its address.
    if column.dtype == pl.Object:
        raise InputError("Arrow has no type for Polars's Object")
    try:
        dtype = _exported(column.dtype)
        cast = column if dtype == column.dtype else column.cast(dtype)
        # A frame may join its chunks, but an early Series exports its dates as bare numbers.
        return pa.chunked_array(cast) if _IS_2 else pa.table(cast.to_frame()).column(0)
    except (pa.ArrowException, pl.exceptions.InvalidOperationError) as error:
        raise InputError(f"Arrow has no type for Polars's {column.dtype}") from error


def from_arrow(result: Any, columns: Sequence[Any]) -> Any:
    return _series(columns[0].name, result)


def _series(name: str, result: Any) -> pl.Series:
    problem = f"Polars has no dtype for a result of {result.type}"
    try:
        if pa.types.is_decimal256(result.type):
            result = result.cast(pa.decimal128(38, result.type.scale))
        if "decimal256(" in str(result.type):  # Polars would panic.
            raise InputError(problem)
        series = pl.from_arrow(result, rechunk=False)
    except (pl.exceptions.ComputeError, pa.ArrowInvalid) as error:
        raise InputError(problem) from error
    assert isinstance(series, pl.Series)
    return series.alias(name)


def call(function: Function[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> pl.Expr:
    """An elementwise expression, which Polars may cut into batches and push filters through."""
    values = (*args, *kwargs.values())
    lazy = {at: _lazy(v) for at, v in enumerate(values) if isinstance(v, pl.Expr) or is_column(v)}
    context = decimal.getcontext().copy()  # Polars's threads have their own.

    def on_batch(batch: Sequence[pl.Series]) -> pl.Series:
        # A literal or an aggregate arrives as a single row.
        rows = next((len(series) for series in batch if len(series) != 1), 1)
        whole = (s if len(s) == rows else s.new_from_index(0, rows) for s in batch)
        given = [*(dict(enumerate(values)) | dict(zip(lazy, whole))).values()]
        named = dict(zip(kwargs, given[len(args) :]))
        with decimal.localcontext(context):
            return calls.on_columns(function, given[: len(args)], named)

    inputs = list(lazy.values())
    if (result := calls.fixed_result(function)) is not None:
        return _mapped(inputs, on_batch, _series("", pa.nulls(0, result)).dtype)
    if not versions.is_at_least(pl, "1.33"):
        raise InputError(
            f"Polars before 1.33 needs the type of {function.name}'s result now, but it depends on "
            "the arguments. Annotate the result, or give the function returns=."
        )
    # Polars learns a dtype by a trial on made-up rows, which the function must never see.
    trial = _mapped(inputs, lambda batch: on_batch([series[:0] for series in batch]), None)
    return _mapped(inputs, on_batch, pl.dtype_of(trial))


def _lazy(column: Any) -> pl.Expr:
    """Any library's column as an expression, so that Polars cuts it into batches with the rest."""
    if isinstance(column, pl.Expr):
        return column
    if not isinstance(column, pl.Series):
        array, objects = calls.admit(column)
        if objects and objects.change:
            raise InputError(f"Polars cannot take these objects: {objects.change}")
        column = _series("", array)
    return pl.lit(column)


def _mapped(inputs: list[pl.Expr], on_batch: Callable[[Any], pl.Series], dtype: Any) -> pl.Expr:
    if len(inputs) == 1:
        # This form expands a selector of several columns into a call for each.
        return inputs[0].map_batches(lambda one: on_batch([one]), dtype, is_elementwise=True)
    if _MAPS_ELEMENTWISE:
        return pl.map_batches(inputs, on_batch, dtype, is_elementwise=True)
    first, *others = inputs  # The struct, and so the result, is named after its first field.
    fields = pl.struct(first, *(other.alias(f"\1{at}") for at, other in enumerate(others)))
    return _mapped([fields], lambda one: on_batch(one[0].struct.unnest().get_columns()), dtype)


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
    def column(self, at: int) -> Any:
        return self.data.to_series(at)

    def is_missing(self, at: int) -> Any:
        return self.column(at).is_null().to_numpy()

    def series(self, output: Output, rows: Rows) -> Any:
        if not isinstance(output, int):
            return _series("", output.values)
        own = self.data.to_series(output)
        return own if rows is None else own.gather(_series("", rows))

    def assemble(self, outputs: Mapping[str, Output], rows: Rows) -> Any:
        return pl.DataFrame([self.series(o, rows).alias(name) for name, o in outputs.items()])
