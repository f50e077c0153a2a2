"""A Series, a DataFrame or an Index from outside the function: constants made of it, and lookups.

What does not depend on the row, such as `frame["a"].mean()`, is computed once. A lookup by the row
becomes one in a constant dict.
"""

import functools
import operator
import pickle
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Refusal, decline, folding, reads, status
from udfkit.lower.keyed import INDEX, Keyed, keyed
from udfkit.lower.lattice import by_constant
from udfkit.lower.overloads import special
from udfkit.lower.types import NONE, Const, Union, Value, constant, known, unpack
from udfkit.native.arrays import step_like
from udfkit.stdlib.on_demand.pandas.rows import member

_INDEXERS = tuple(type(getattr(pd.Series(), name)) for name in ("loc", "at", "iloc", "iat"))
_CLASSES = pd.Series, pd.DataFrame, pd.Index, pd.RangeIndex, pd.DatetimeIndex
_PURE = """min max sum mean median std var count quantile nunique unique value_counts mode idxmax
    idxmin dropna tolist to_list to_dict keys set_index index columns values shape size empty
    loc at iloc iat""".split()  # noqa: SIM905
_MAX_ENTRIES = 2**20
_ABSENT, _REPEATED = -1, -2
_NO_DEFAULT = Value(NONE)


def _is_table(value: Value) -> bool:
    return isinstance(value.type, Const) and issubclass(value.type.python, _CLASSES + _INDEXERS)


def _is_data(value: Value) -> bool:
    if not isinstance(value.type, Const):
        return False
    items = known(value) if value.type.python is list else [known(value)]
    return all(map(folding.is_immutable, items))


def _call(target: Any, args: tuple[Any, ...], named: tuple[tuple[str, Any], ...] = ()) -> Any:
    is_attribute = not callable(target)
    return target.__get__(*args, None) if is_attribute else target(*args, **dict(named))


@by_constant
def _remembered(call: Const) -> Any:
    """One object for each call, since a constant is known by its identity."""
    return _call(*call.value)


def _once(target: Any, *args: Any, **named: Any) -> Any:
    """The result of a pure call on constants. Compiled code is stale once that is another."""
    call = target, args, tuple(named.items())
    result = _remembered(Const(call))
    if not isinstance(result, _INDEXERS):
        reads.watch(lambda: pickle.dumps(_call(*call)))
    return result


def _fold(target: Any, code: Any, /, *args: Value, **named: Value) -> Value | None:
    if not args or not _is_table(args[0]) or not all(map(_is_data, (*args[1:], *named.values()))):
        return None
    if "inplace" in named:
        return None
    try:
        result = _once(target, *map(known, args), **{k: known(v) for k, v in named.items()})
    except Exception:
        raise code.fail(status.DECLINED) from None
    return constant(result)


for _target in {
    *(member(name, cls) for cls in _CLASSES for name in _PURE if hasattr(cls, name)),
    *(operator.getitem, len),
}:
    special(_target, fold=False, keywords=True, first=True)(functools.partial(_fold, _target))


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
        places = _once(_places, index)
        wanted = str if isinstance(next(iter(places)), str) else int | float | np.integer
        if not issubclass(label.type.python, wanted) or label.type.python is bool:
            raise code.fail(status.DECLINED)
        place = code.invoke(dict.get, constant(places), label, constant(_ABSENT))
        code.decline_when(code.invoke(operator.eq, place, constant(_REPEATED)))
        is_there = code.invoke(operator.ne, place, constant(_ABSENT))
        return code.branch(is_there, lambda: found(place), absent or missing)

    return code.split(key, look_up)


def _at(code: Any, series: pd.Series, place: Value) -> Value:
    return code.invoke(operator.getitem, constant(_once(_values, series)), place)


def _index_of(table: Any) -> pd.Index:
    return _once(member("index", type(table)), table)


@dataclass(frozen=True, eq=False)
class _Rows:
    """A frame, as the table of the rows that `frame.loc[label]` gives. Each holds its place."""

    frame: pd.DataFrame
    labels: tuple[Hashable, ...]

    def want(self, code: Any, row: Value, label: Any) -> Value:
        if label is INDEX:
            raise Refusal("the name of a row that was looked up is read")
        place = row.fields[0]
        return code.invoke(operator.getitem, constant(_once(_as_in_rows, self.frame, label)), place)


def _as_in_rows(frame: pd.DataFrame, label: Hashable) -> list[Any]:
    dtype = frame.iloc[0].dtype
    return _values(frame[label] if dtype == np.dtype(object) else frame[label].astype(dtype))


@by_constant
def _rows_of(frame: Const) -> _Rows:
    return _Rows(frame.value, tuple(frame.value.columns))


def _row(frame: pd.DataFrame, place: Value) -> Value:
    dtype = _once(_row_dtype, frame)[0]
    step = step_like(frame.iloc[0].to_numpy())
    return keyed(pd.Series, {INDEX: place}, Keyed(False, _rows_of(Const(frame)), dtype, step))


def _row_dtype(frame: pd.DataFrame) -> tuple[Any, list[Hashable]]:
    return frame.iloc[0].dtype, list(frame.columns)


@special(operator.getitem, fold=False)
def _item(code: Any, owner: Value, key: Value) -> Value | None:
    if not _is_table(owner):
        return None
    table, is_by_place = known(owner), owner.type.python in _INDEXERS[2:]
    is_indexer = isinstance(table, _INDEXERS)
    table, found = table.obj if is_indexer else table, None
    if isinstance(table, pd.Series):
        found = functools.partial(_at, code, table)
    elif isinstance(table, pd.DataFrame) and is_indexer and not is_by_place:
        match unpack(key):
            case [key, column] if isinstance(column.type, Const) and column.type.python in (
                str,
                int,
            ):
                series = _fold(operator.getitem, code, constant(table), column)
                found = (
                    functools.partial(_at, code, known(series))
                    if series and series.type.python is pd.Series
                    else None
                )
            case None if owner.type.python is _INDEXERS[0]:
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
    if not _is_table(owner) or not isinstance(series := known(owner), pd.Series):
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
        table = _once(member("keys", type(table)), table)
    if isinstance(table, pd.Index):
        return _by_label(code, table, key, lambda _: constant(True), lambda: constant(False))
    if isinstance(table, np.ndarray | pd.api.extensions.ExtensionArray) and table.ndim == 1:
        texts = _once(_texts, table)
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
    if others or not _is_table(owner) or isinstance(known(owner), _INDEXERS):
        return None
    return constant(_once(tuple, known(owner)))
