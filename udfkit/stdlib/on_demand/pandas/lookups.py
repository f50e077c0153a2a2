"""Lookups by the row in a Series, a DataFrame or an Index from outside the function.

Each becomes one in a constant dict.
"""

import functools
import operator
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Refusal, decline, status
from udfkit.lower.keyed import INDEX, Keyed, keyed
from udfkit.lower.lattice import by_constant
from udfkit.lower.overloads import special
from udfkit.lower.types import NONE, Const, Union, Value, constant, known, unpack
from udfkit.native.arrays import step_like
from udfkit.stdlib.on_demand.pandas.constants import INDEXERS, fold, is_table, once
from udfkit.stdlib.on_demand.pandas.rows import member

_MAX_ENTRIES = 2**20
_ABSENT, _REPEATED = -1, -2
_NO_DEFAULT = Value(NONE)


def _places(index: pd.Index) -> dict[Hashable, int]:
    labels = index.tolist()
    if len(labels) > _MAX_ENTRIES or {*map(type, labels)} not in ({str}, {int}):
        raise Refusal("a lookup is by labels that are not all text or all integers, or too many")
    places = dict(zip(labels, range(len(labels))))
    return places | dict.fromkeys(index[index.duplicated()].tolist(), _REPEATED)


def _values(series: pd.Series) -> list[Any]:
    """Each as a lookup gives it."""
    return list(
        series.to_numpy()
        if series.dtype.kind in "biuf" and isinstance(series.dtype, np.dtype)
        else series.array
    )


def _by_label(code: Any, index: pd.Index, key: Value, found: Any, absent: Any = None) -> Value:
    """`found(place)` for a label, and otherwise `absent()` or a KeyError."""

    def missing() -> Value:
        raise code.fail(KeyError)

    def look_up(label: Value) -> Value:
        places = once(_places, index)
        wanted = str if isinstance(next(iter(places)), str) else int | float | np.integer
        if not issubclass(label.type.python, wanted) or label.type.python is bool:
            raise code.fail(status.DECLINED)
        place = code.invoke(dict.get, constant(places), label, constant(_ABSENT))
        code.decline_when(code.invoke(operator.eq, place, constant(_REPEATED)))
        is_there = code.invoke(operator.ne, place, constant(_ABSENT))
        return code.branch(is_there, lambda: found(place), absent or missing)

    return code.split(key, look_up)


def _at(code: Any, series: pd.Series, place: Value) -> Value:
    return code.invoke(operator.getitem, constant(once(_values, series)), place)


def _index_of(table: Any) -> pd.Index:
    return once(member("index", type(table)), table)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A frame, as the table of the rows that `frame.loc[label]` gives. Each holds its place."""

    frame: pd.DataFrame
    labels: tuple[Hashable, ...]

    def want(self, code: Any, row: Value, label: Any) -> Value:
        if label is INDEX:
            raise Refusal("the name of a row that was looked up is read")
        place = row.fields[0]
        return code.invoke(operator.getitem, constant(once(_as_in_rows, self.frame, label)), place)


def _as_in_rows(frame: pd.DataFrame, label: Hashable) -> list[Any]:
    dtype = frame.iloc[0].dtype
    return _values(frame[label] if dtype == np.dtype(object) else frame[label].astype(dtype))


@by_constant
def _rows_of(frame: Const) -> _Rows:
    return _Rows(frame.value, tuple(frame.value.columns))


def _row(frame: pd.DataFrame, place: Value) -> Value:
    dtype = once(_row_dtype, frame)[0]
    step = step_like(frame.iloc[0].to_numpy())
    return keyed(pd.Series, {INDEX: place}, Keyed(False, _rows_of(Const(frame)), dtype, step))


def _row_dtype(frame: pd.DataFrame) -> tuple[Any, list[Hashable]]:
    return frame.iloc[0].dtype, list(frame.columns)


@special(operator.getitem, fold=False)
def _item(code: Any, owner: Value, key: Value) -> Value | None:
    if not is_table(owner):
        return None
    table, is_by_place = known(owner), owner.type.python in INDEXERS[2:]
    is_indexer = isinstance(table, INDEXERS)
    table, found = table.obj if is_indexer else table, None
    if isinstance(table, pd.Series):
        found = functools.partial(_at, code, table)
    elif isinstance(table, pd.DataFrame) and is_indexer and not is_by_place:
        match unpack(key):
            case [key, column] if isinstance(getattr(column.type, "value", None), str | int):
                series = fold(operator.getitem, code, constant(table), column)
                if series and series.type.python is pd.Series:
                    found = functools.partial(_at, code, known(series))
            case None if owner.type.python is INDEXERS[0]:
                found = functools.partial(_row, table)
    if found is None or not (
        isinstance(key.type, Union) or issubclass(key.type.python, str | int | float | np.integer)
    ):
        return None
    if is_by_place:
        return found(key) if key.type.python in (int, np.int64) else None
    return _by_label(code, _index_of(table), key, found)


@special(member("get"), fold=False)
def _get(code: Any, owner: Value, key: Value, default: Value = _NO_DEFAULT) -> Value | None:
    if not is_table(owner) or not isinstance(series := known(owner), pd.Series):
        return None
    return _by_label(
        code, _index_of(series), key, functools.partial(_at, code, series), lambda: default
    )


@special(operator.contains, fold=False, first=True)
def _contains(code: Any, owner: Value, key: Value) -> Value | None:
    if not isinstance(owner.type, Const):
        return None
    table = known(owner)
    if isinstance(table, pd.Series | pd.DataFrame):
        table = once(member("keys", type(table)), table)
    if isinstance(table, pd.Index):
        return _by_label(code, table, key, lambda _: constant(True), lambda: constant(False))
    if isinstance(table, np.ndarray | pd.api.extensions.ExtensionArray) and table.ndim == 1:
        texts = once(_texts, table)
        if texts is not None:
            return code.split(key, lambda x: code.invoke(_is_among, constant(texts), x))
    return None


def _texts(values: Any) -> frozenset[str] | None:
    """The values of an array that holds only text."""
    items = values.tolist()
    return frozenset(items) if {*map(type, items)} == {str} else None


def _is_among(texts: frozenset[str], key: Any) -> bool:
    if not isinstance(key, str):
        decline()
    return key in texts


@special(iter, fold=False, first=True)
def _iterate(code: Any, owner: Value, *others: Value) -> Value | None:
    if others or not is_table(owner) or isinstance(known(owner), INDEXERS):
        return None
    return constant(once(tuple, known(owner)))
