"""Python objects as an Arrow column, from which compiled code gets just such objects again.

An object that has no such form, or whose class is rare in its column, leaves its row to CPython.
"""

from __future__ import annotations

import datetime as dt
import itertools
import sys
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.lower import Refusal, decline, libraries, protocol, read_only
from udfkit.lower.types import Const, is_missing
from udfkit.native.arrays import read_only_array, step_like
from udfkit.registry.checks import then
from udfkit.registry.closures import Closure, Converter
from udfkit.registry.inferred import natural, to_row
from udfkit.rowwise.kernel import Column
from udfkit.runtime.objects import vector_class
from udfkit.stored import logical

_MAX_SORTS, _MAX_FIELDS, _MAX_DEPTH = 6, 64, 4
_TYPES = {
    **{str: pa.large_string(), bytes: pa.large_binary(), bool: pa.bool_()},
    **{int: pa.int64(), float: pa.float64(), dt.date: pa.date32()},
    **{dt.datetime: pa.timestamp("us"), dt.time: pa.time64("us"), dt.timedelta: pa.duration("us")},
}
_SHAPED: dict[type, Callable[[Any], Hashable]] = {
    tuple: len,
    dict: tuple,
    np.ndarray: lambda value: (value.dtype, value.ndim == 1 and step_like(value)),
    dt.datetime: lambda value: value.tzinfo is None and not value.fold,
    dt.time: lambda value: value.tzinfo is None and not value.fold,
    int: lambda value: -(2**63) <= value < 2**63,
}
"""What tells apart the objects of one class that need different forms."""


def as_objects(items: Any, count: int = -1) -> Any:
    """A flat array, even of lists."""
    return np.fromiter(items, object, count)


def column_of(values: Any, depth: int = 0) -> Column:
    """Raises Refusal if none of the objects has a form."""
    parts = []
    for rows in sorted(_sorts(values), key=len, reverse=True)[:_MAX_SORTS]:
        try:
            parts.append(
                (rows, _alike(values if len(rows) == len(values) else values[rows], depth))
            )
        except (Refusal, pa.ArrowException, OverflowError, TypeError, ValueError):
            continue
    if len(values) and not parts:
        raise Refusal(f"a column of {type(values[0]).__name__} objects is read")
    parts.sort(key=lambda part: (isinstance(part[1], Const), type(values[part[0][0]]).__name__))
    is_whole = sum(len(rows) for rows, _ in parts) == len(values)
    match [part for _, part in parts]:
        case []:
            return Column(pa.nulls(0), never, True)
        case [Column() as only] if not only.sees_nulls or is_whole:
            return only._replace(array=_spread(only.array, parts[0][0], len(values)))
        case [Column() as only, Const() as missing] if is_whole and not only.array.null_count:
            return or_else(
                only._replace(array=_spread(only.array, parts[0][0], len(values))), missing
            )
    tags = np.full(len(values), -1, np.int8)
    for tag, (rows, _) in enumerate(parts):
        tags[rows] = tag
    held = [(rows, part) for rows, part in parts if isinstance(part, Column)]
    arrays = [pa.array(tags), *(_spread(part.array, rows, len(values)) for rows, part in held)]
    enters = tuple(part if isinstance(part, Const) else total(part) for _, part in parts)
    return Column(_struct(arrays), _by_tag(enters))


def _sorts(values: Any) -> list[Any]:
    """The rows of each sort of object: by class, then by shape. np.nan is a sort of its own."""
    found = []
    for rows in _partition(values, type):
        some = values if len(rows) == len(values) else values[rows]
        shape = _SHAPED.get(cls := type(some[0]))
        if cls is float:
            shape = _is_numpys_nan if np.isnan(some.astype(float)).any() else None
        elif cls is int and min(some) >= -(2**63) and max(some) < 2**63:
            shape = None
        elif cls.__name__ in ("Timestamp", "Timedelta"):
            shape = _unit_and_zone
        found += [rows[inner] for inner in _partition(some, shape)] if shape else [rows]
    return found


def _is_numpys_nan(value: float) -> bool:
    return value is np.nan


def _unit_and_zone(value: Any) -> Hashable:
    return value.unit, id(getattr(value, "tzinfo", None))


def _partition(values: Any, key: Callable[[Any], Hashable]) -> list[Any]:
    keys = set(map(key, values))
    if len(keys) < 2:
        return [np.arange(len(values))] * len(keys)
    numbers = dict(zip(keys, itertools.count()))
    codes = np.fromiter(map(numbers.__getitem__, map(key, values)), np.int32, len(values))
    commonest = np.argsort(np.bincount(codes))[-_MAX_SORTS:]
    return [np.flatnonzero(codes == code) for code in commonest]


def _alike(values: Any, depth: int) -> Column | Const:
    """Objects of one sort."""
    cls: Any = type(first := values[0])
    if first is np.nan or (cls is not float and is_missing(Const(first))):
        return Const(first)
    if cls in _TYPES and _SHAPED.get(cls, lambda _: True)(first):
        return of_class(pa.array(values, _TYPES[cls]), cls)
    if issubclass(cls, np.generic) and has_form(cls):
        return of_class(pa.array(values.astype(cls)), cls)
    if cls is Decimal:
        return Column(pa.array(list(map(str, values)), pa.large_string()), _to_decimal)
    if (pandas := sys.modules.get("pandas")) and cls in (pandas.Timestamp, pandas.Timedelta):
        return of_times(pa.array(np.array([value.asm8 for value in values])), first)
    if cls is list and depth < _MAX_DEPTH:
        items = column_of(as_objects(itertools.chain.from_iterable(values)), depth + 1)
        return Column(_lists(values, items.array), _each_item(total(items)))
    if vector_class(first):
        return of_vectors(_lists(values, pa.array(np.concatenate(values))), first)
    if cls in (tuple, dict) and 0 < len(first) <= _MAX_FIELDS and depth < _MAX_DEPTH:
        keys = tuple(range(len(first)) if cls is tuple else first)
        if cls is tuple or all(type(key) is str for key in keys):
            fields = [column_of(as_objects(map(itemgetter(x), values)), depth + 1) for x in keys]
            enter = _record(cls, keys, tuple(map(total, fields)))
            return Column(_struct([field.array for field in fields]), enter)
    raise Refusal(f"a {cls.__name__} has no form")


def _lists(values: Any, items: pa.Array) -> pa.Array:
    ends = np.cumsum(np.fromiter(map(len, values), np.int64, len(values)))
    return pa.LargeListArray.from_arrays(np.concatenate([[0], ends]), items)


def of_vectors(lists: pa.Array, model: Any) -> Column:
    """A column whose values are seen as arrays like `model`."""
    return Column(lists, _as_vector(model.dtype, step_like(model)), is_array=True)


def has_form(cls: type) -> bool:
    """Whether `of_class` takes a class."""
    is_numpys = issubclass(cls, np.number | np.bool_) and np.dtype(cls).kind in "biuf"
    return cls in _TYPES or cls is Decimal or is_numpys


def of_class(array: Any, cls: type[Any]) -> Column:
    """A column whose values are seen as numbers of this class, or else as Python's own."""
    is_number = issubclass(cls, int | float | np.number | np.bool_)
    return Column(array, _as_class(Const(cls)) if is_number else natural(logical(array.type)))


def of_times(array: Any, model: Any) -> Column:
    """A column whose values are pandas's, with the class, the unit and the zone of `model`."""
    libraries.meet(model)
    is_moment = isinstance(model, dt.datetime)
    kind = (
        pa.timestamp(model.unit, getattr(array.type, "tz", None))
        if is_moment
        else pa.duration(model.unit)
    )
    enter = _pandas_time(model.unit, Const(model.tzinfo) if is_moment else None)
    return Column(array.cast(kind).cast(pa.int64()), enter)


def or_else(column: Column, missing: Const) -> Column:
    """A column in which a null stands for the object `missing`."""
    return Column(column.array, _with_missing(column.enter, missing), True)


def total(column: Column) -> Converter:
    """A column's `enter` for a value that may be null, as an item or a field may."""
    return column.enter if column.sees_nulls else _unless_null(column.enter)


def _spread(array: pa.Array, rows: Any, count: int) -> pa.Array:
    """`array`'s values at these of `count` rows, and nulls at the others."""
    if len(rows) == count:
        return array
    places = np.full(count, -1, np.int64)
    places[rows] = np.arange(len(rows))
    return array.take(pa.array(places, mask=places < 0))


def _struct(arrays: Sequence[pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(arrays, [f"f{at}" for at in range(len(arrays))])


# Each converter is made once, so that the code that is compiled for it is found again.
_once = lru_cache(maxsize=1024)


def never(stored: Any) -> Any:
    """The `enter` of a column that has no values."""
    decline()


def _to_decimal(stored: bytes) -> Decimal:
    return Decimal(stored.decode())


@_once
def _as_class(number: Const) -> Converter:
    cls = number.value
    return lambda stored: cls(stored)


@_once
def _as_vector(dtype: Any, step: int) -> Converter:
    cls = dtype.type
    return lambda stored: read_only_array(stored, cls, step)


@_once
def _pandas_time(unit: str, zone: Const | None) -> Converter:
    tzinfo = zone and zone.value

    def timestamp(ticks: int) -> Any:
        return protocol.pandas_timestamp(ticks, unit, tzinfo)

    def timedelta(ticks: int) -> Any:
        return protocol.pandas_timedelta(ticks, unit)

    return timestamp if zone else timedelta


@_once
def _with_missing(enter: Converter, missing: Const) -> Converter:
    closure = Closure()
    absent, present = closure.cell("missing", missing.value), closure.convert("enter", enter, "x")
    return closure.build("or_missing", ["x"], f"return {absent} if x is None else {present}")


@_once
def _unless_null(enter: Converter) -> Converter:
    return then(_present, enter)


def _present(stored: Any) -> Any:
    if stored is None:
        decline()
    return stored


@_once
def _by_tag(enters: tuple[Const | Converter, ...]) -> Converter:
    closure, places, lines = Closure(), itertools.count(1), []
    for tag, enter in enumerate(enters):
        if isinstance(enter, Const):
            value = closure.cell("constant", enter.value)
        else:
            value = closure.convert("enter", enter, f"stored[{next(places)}]")
        lines.append(f"if stored[0] == {tag}: return {value}")
    return closure.build("by_tag", ["stored"], *lines, f"{closure.cell('decline', decline)}()")


@_once
def _each_item(enter: Any) -> Converter:
    def items(stored: list[Any]) -> list[Any]:
        return read_only([enter(item) for item in stored])

    return items


@_once
def _record(cls: type, keys: tuple[Any, ...], enters: tuple[Converter, ...]) -> Converter:
    if cls is dict:
        return to_row(dict, dict(zip(keys, enumerate(enters))), is_own=False)
    closure = Closure()
    items = [closure.convert("enter", enter, f"stored[{at}]") for at, enter in enumerate(enters)]
    return closure.build("to_tuple", ["stored"], f"return ({''.join(x + ', ' for x in items)})")
