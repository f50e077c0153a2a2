"""A Series of any length, such as a group or a window: loops over it, its items, and reductions.

Its labels are not held. Each selection of rows gets a new mark in their place, and two Series that
would have to be aligned are left to pandas.
"""

import datetime as dt
import importlib.util
import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Fields, decline, inside, refuse, represents
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, List, Record, Value
from udfkit.lowlevel.arena import allocate
from udfkit.stdlib.on_demand.numpy.values import Array, Own, class_of, has_form, tabulate
from udfkit.stdlib.on_demand.pandas.row_arrays import TAKE_ARRAYS
from udfkit.stdlib.on_demand.pandas.rows import member


@represents(pd.Series)
class Numbers(Fields):
    """A Series of float64, int64 or bool."""

    values: Any
    mark: int


@represents(pd.Series)
class Things(Fields):
    """A Series of texts or times, as a list."""

    values: Any


class Positions:
    """The class of `iloc` and `iat`."""


@represents(Positions)
class ByPosition(Fields):
    series: Any
    takes_slices: Any


def _is(value: Value, *forms: Any) -> bool:
    return isinstance(value.type, Record) and any(value.type.shape == x.shape for x in forms)


def _define(targets: str | list[Any], function: Callable[..., Any], *forms: Any) -> None:
    """Compile `function` for the calls of these targets, or members, on a Series of these forms."""

    def handler(code: Any, /, *args: Value, **named: Value) -> Any:
        if not args or not _is(args[0], *forms or [Numbers]):
            return None
        try:
            inspect.signature(function).bind(*args, **named)
        except TypeError:
            return None
        return code.call(Value(Const(function)), list(args), named)

    found = map(member, targets.split()) if isinstance(targets, str) else targets
    special(*found, fold=False, keywords=True, first=True)(handler)


def _method(names: str, *others: Any, forms: tuple[Any, ...] = ()) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        _define([*map(member, names.split()), *others], function, *forms)
        return function

    return register


def _values(series: Any) -> Any:
    return inside(series).values


def _like(series: Any, array: Any) -> Any:
    """With the labels of `series`."""
    if not has_form(array, Array) or class_of(array) not in (np.float64, np.int64, np.bool_):
        refuse("a Series is compiled only for float64, int64 and bool")
    data, size, step, cls, _ = inside(array)
    return Numbers(Array(data, size, step, cls, None), inside(series).mark)


def _selected(array: Any) -> Any:
    return _like(Numbers(array, int(allocate(1))), array)


def _shared(array: Any) -> Any:
    if inside(array).owner is Own:
        refuse("a Series is made of an array that may change")
    return _selected(array)


@special(pd.Series, fold=False, keywords=True, first=True)
def _make(code: Any, /, *args: Value, **named: Value) -> Any:
    if len(args) == 1 and not named and _is(args[0], Array):
        return code.invoke(_shared, args[0])
    is_objects = [*named.items()] == [("dtype", Value(Const(object)))]
    is_list = len(args) == 1 and isinstance(args[0].type, List)
    return code.invoke(lambda items: Things(items[:]), args[0]) if is_objects and is_list else None


_BOTH = Numbers, Things
_define([len, member("size")], lambda s: len(_values(s)), *_BOTH)
_define("shape", lambda s: (len(s),), *_BOTH)
_define("empty", lambda s: len(s) == 0, *_BOTH)
_define("iloc", lambda s: ByPosition(s, True), *_BOTH)
_define("iat", lambda s: ByPosition(s, False), *_BOTH)
_define("tolist to_list", lambda s: list(s), *_BOTH)
_define([iter], lambda s: iter(_values(s)), Things)
_define([iter], lambda s: (item.item() for item in _values(s)))
_define("values to_numpy", _values)


def _by_position(indexer: Any, key: Any) -> Any:
    series, takes_slices = inside(indexer)
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return _values(series)[key]
    if not isinstance(key, slice) or not takes_slices:
        refuse("a Series is indexed by something other than a position or a slice")
    return (_selected if has_form(series, Numbers) else Things)(_values(series)[key])


_define([operator.getitem], _by_position, ByPosition)


@_method("", operator.getitem, forms=_BOTH)
def _item(series: Any, key: Any) -> Any:
    if isinstance(key, slice):
        return series.iloc[key]
    if not has_form(key, Numbers) or class_of(_values(key)) is not np.bool_:
        refuse("a Series is indexed by a label. Use .iloc to index it by position")
    return _selected(_values(series)[_operand(series, key)])


@_method("head", forms=_BOTH)
def _head(series: Any, n: int = 5) -> Any:
    return series.iloc[:n]


@_method("tail", forms=_BOTH)
def _tail(series: Any, n: int = 5) -> Any:
    return series.iloc[-n:] if n else series.iloc[:0]


def _is_real(series: Any) -> bool:
    return class_of(_values(series)) is np.float64


@_method("count")
def _count(series: Any) -> Any:
    return np.int64(sum(item == item for item in series))


def _filled(series: Any, value: float) -> Any:
    """Its array, with `value` for each NaN."""
    array = _values(series)
    if _is_real(series):
        return array if _count(series) == len(array) else _or_else(array, value)
    return array


def _or_else(array: Any, value: float) -> Any:
    filled = np.where(array == array, array, value)
    return Array(inside(filled).data, len(array), 1, np.float64, None)


@_method("mean", np.mean)
def _mean(series: Any) -> Any:
    count = _count(series)
    return _filled(series, 0.0).astype(float).sum() / count if count else np.nan


def _variance(series: Any, ddof: int = 1) -> Any:
    if (count := _count(series)) <= max(ddof, 0):
        return np.float64(np.nan) if len(series) else np.nan
    array = _values(series).astype(float)
    return np.where(array == array, np.square(_mean(series) - array), 0.0).sum() / (count - ddof)


def _deviation(series: Any, *, ddof: int = 1) -> Any:
    return np.sqrt(_variance(series, ddof)) if len(series) else np.nan


def _define_extreme(name: str, of_array: Any, of_list: Any, blank: float) -> None:
    def of_numbers(series: Any) -> Any:
        if not _count(series):
            if not _is_real(series):
                decline()  # NaN would leave the dtype of `s - s.min()` in doubt.
            return np.float64(np.nan) if len(series) else np.nan
        return of_array(_filled(series, blank))

    def of_things(series: Any) -> Any:
        return of_list(_present(series) or decline())

    _define([member(name), of_array, getattr(np, f"a{name}")], of_numbers)
    _define(name, of_things, Things)
    position = getattr(np, f"nanarg{name}")
    _define([member(f"arg{name}"), getattr(np, f"arg{name}")], lambda s: position(_values(s)))


def _present(series: Any) -> list[Any]:
    """Texts or times. What pandas makes of a gap among them depends on the dtype."""
    for item in series:
        if pd.isna(item) or not isinstance(item, str | dt.datetime | dt.timedelta):
            decline()
    return [item for item in series if isinstance(item, str | dt.datetime | dt.timedelta)]


@_method("dropna")
def _without_gaps(series: Any) -> Any:
    return series[series.notna()]


@_method("median")
def _median(series: Any) -> Any:
    return np.median(_values(series.dropna()).astype(float)) if _count(series) else decline()


@_method("diff")
def _differences(series: Any) -> Any:
    array = _values(_not_flags(series))
    return _like(series, tabulate(np.float64, len(array), partial(_difference, array)))


def _difference(array: Any, at: int) -> float:
    return float(array[at] - array[at - 1]) if at else np.nan


@_method("cumsum", np.cumsum)
def _running_sum(series: Any) -> Any:
    array, totals = _values(series), _filled(series, 0.0).cumsum()
    return _like(series, np.where(array == array, totals, np.nan) if _is_real(series) else totals)


_define([member("sum"), np.sum], lambda s: _filled(s, 0.0).sum())
_define([member("prod"), np.prod], lambda s: _filled(s, 1.0).prod())
_define([member("any"), np.any], lambda s: _filled(s, 0.0).any())
_define([member("all"), np.all], lambda s: _values(s).all())
_define([member("notna"), member("notnull"), pd.notna], lambda s: s == s)
_define([member("isna"), member("isnull"), pd.isna], lambda s: s != s)
_define("nunique", lambda s: len({item for item in s if item == item}))
_define("nunique", lambda s: len(set(_present(s))), Things)
_define_extreme("max", np.max, max, -np.inf)
_define_extreme("min", np.min, min, np.inf)
if importlib.util.find_spec("bottleneck") is None:  # pandas leaves these to that library.
    _define("var", lambda s, *, ddof=1: _variance(s, ddof))
    _define("std", _deviation)
    _define([np.var], lambda s, *, ddof=0: _variance(s, ddof))
    _define([np.std], lambda s, *, ddof=0: _deviation(s, ddof=ddof))


def _not_flags(series: Any) -> Any:
    if class_of(_values(series)) is np.bool_:
        refuse("arithmetic is done on a Series of booleans")
    return series


def _operand(series: Any, value: Any) -> Any:
    """What NumPy is given for a value that meets `series`. pandas does not broadcast."""
    if has_form(value, Numbers):
        return _values(value) if inside(value).mark == inside(series).mark else decline()
    if isinstance(value, np.ndarray):
        return value if len(value) == len(series) else decline()
    if not isinstance(value, int | float | np.generic):
        refuse("a Series meets something other than a number, an array or another Series")
    return value


def _computed(target: Any, series: Any, *args: Any) -> Any:
    return _like(series, target(*tuple(_operand(series, arg) for arg in args)))


def _elementwise(target: Any, code: Any, /, *args: Value) -> Any:
    given = [arg for arg in args if _is(arg, Numbers)]
    for series in given if target in _ARITHMETIC else ():
        code.invoke(_not_flags, series)
    for series in given if target in _LOGIC else ():
        code.invoke(_only_flags, series)
    return code.invoke(_computed, Value(Const(target)), given[0], *args) if given else None


def _only_flags(series: Any) -> None:
    if class_of(_values(series)) is not np.bool_:
        refuse("`&`, `|` and `~` are compiled for a Series of booleans")


def _on_arrays(target: Any, code: Any, /, *args: Value, **named: Value) -> Any:
    if not any(_is(value, Numbers) for value in (*args, *named.values())):
        return None

    def array(value: Value) -> Any:
        return code.invoke(_values, value) if _is(value, Numbers) else value

    arrays = {name: array(value) for name, value in named.items()}
    return code.call(Value(Const(target)), list(map(array, args)), arrays)


_ARITHMETIC = operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.neg
_LOGIC = operator.and_, operator.or_, operator.invert
_COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
_UNLIKE_NUMPYS = np.floor_divide, np.remainder, np.divmod, np.matmul
"""pandas has rules of its own for these."""

for _target in (*_ARITHMETIC, *_LOGIC, *_COMPARISONS, abs):
    special(_target, first=True)(partial(_elementwise, _target))
special(member("abs"), fold=False)(partial(_elementwise, abs))
for _target in TAKE_ARRAYS:
    special(_target, fold=False, keywords=True, first=True)(partial(_on_arrays, _target))


@special(np.ufunc.__call__, fold=False, first=True)
def _ufunc(code: Any, callee: Value, /, *args: Value, **named: Value) -> Any:
    ufunc = getattr(callee.type, "value", None)
    return None if named or ufunc in _UNLIKE_NUMPYS else _elementwise(ufunc, code, *args)
