"""A row used whole: loops over it, reductions of it, and what is done to each of its items."""

import importlib.util
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Refusal, decline, refuse
from udfkit.lower.keyed import Keyed, keyed, keys_of
from udfkit.lower.types import Const, Value, constant, known, members, pack
from udfkit.stdlib.containers.keyed import items_of
from udfkit.stdlib.on_demand.pandas.rows import dtype_of, for_rows, member, series

_OBJECT, _BOOL, _FLOAT = np.dtype(object), np.dtype(bool), np.dtype(float)
_NUMERIC = _BOOL, np.dtype(np.int64), _FLOAT
_HAS_BOTTLENECK = importlib.util.find_spec("bottleneck") is not None
"""pandas then leaves some reductions to that library."""


def tuple_of(code: Any, row: Value) -> Value:
    dtype = dtype_of(row)
    is_text = isinstance(dtype, pd.StringDtype) and dtype.na_value is not pd.NA
    if not is_text and dtype not in (_OBJECT, *_NUMERIC):
        raise Refusal(f"a row of {dtype} is used whole")
    return pack(items_of(code, row))


def holds_objects(row: Value) -> bool:
    return dtype_of(row) not in _NUMERIC


def _define(targets: list[Any], of_numbers: Any, of_objects: Any = None) -> None:
    """A method with no arguments, as a function of the tuple of items."""

    @for_rows(*targets)
    def method(code: Any, row: Value) -> Any:
        function = of_objects if holds_objects(row) else of_numbers
        return function and code.invoke(function, tuple_of(code, row))


def _same(value: Any) -> Any:
    return value


def _as_pythons(items: Any) -> Any:
    return tuple(item.item() for item in items)


def _present(items: Any) -> list[Any]:
    return [item for item in items if pd.notna(item)]


def _numbers(items: Any) -> list[Any]:
    """Those of a row of objects. What pandas makes of a gap among other things varies."""
    for item in items:
        if type(item) is not int and type(item) is not float and item is not None:
            decline()
    return [item for item in items if isinstance(item, int | float) and item == item]


def _extreme(choose: Any) -> list[Any]:
    def of_numbers(items: Any) -> Any:
        best = items[0]
        for item in items[1:]:
            if item == 0 and best == 0 and math.copysign(1, item) != math.copysign(1, best):
                decline()
            best = item if best != best or choose(item, best) else best
        return best

    def of_objects(items: Any) -> Any:
        if all(type(item) is type(items[0]) and pd.notna(item) for item in items):
            return max(items) if choose is operator.gt else min(items)
        numbers = _numbers(items)
        if not numbers or not all(math.isfinite(number) for number in numbers):
            decline()
        return max(numbers) if choose is operator.gt else min(numbers)

    return [of_numbers, of_objects]


def _sum(items: Any) -> Any:
    return np.sum(tuple(item if item == item else type(item)(0) for item in items))


def _sum_of_objects(items: Any) -> Any:
    numbers = _numbers(items)
    total = numbers[0] if numbers and pd.notna(items[0]) else 0
    for at, item in enumerate(items):
        if at and isinstance(item, int | float):
            total += item if item == item else 0
    return total


def _count(items: Any) -> Any:
    return np.int64(sum(pd.notna(item) for item in items))


def _mean(items: Any) -> Any:
    if not (count := _count(items)):
        return math.nan
    return _sum(tuple(np.float64(item) for item in items)) / np.float64(count)


def _mean_of_objects(items: Any) -> Any:
    if not (count := _count(items)):
        return math.nan
    return float(_sum_of_objects(items)) / np.float64(count)


def _variance(items: Any, ddof: int = 1) -> Any:
    if (count := _count(items)) < 2:
        decline()
    mean = _mean(items)
    squares = tuple((mean - np.float64(item)) ** 2 for item in items)
    if any(item == item and square != square for item, square in zip(items, squares)):
        decline()
    return _sum(squares) / np.float64(count - ddof)


def _median(items: Any) -> Any:
    present = [np.float64(item) for item in _present(items)]
    return np.median(present) if present else decline()


def _product(items: Any) -> Any:
    return np.prod([item if item == item else type(item)(1) for item in items])


def _any(items: Any) -> Any:
    return np.bool_(any(item == item and bool(item) for item in items))


def _all(items: Any) -> Any:
    return np.bool_(all(bool(item) for item in items))


def _distinct(items: Any) -> int:
    return len(set(_present(items)))


_define([iter], _as_pythons, _same)
_define([member("tolist"), member("to_list")], lambda items: list(_as_pythons(items)), list)
_define([member("max"), np.max, np.amax], *_extreme(operator.gt))
_define([member("min"), np.min, np.amin], *_extreme(operator.lt))
_define([member("sum"), np.sum], _sum, _sum_of_objects)
_define([member("mean"), np.mean], _mean, _mean_of_objects)
_define([member("count")], _count, _count)
_define([member("nunique")], _distinct, _distinct)
_define([member("any"), np.any], _any)
_define([member("all"), np.all], _all)
_define([member("prod"), np.prod], _product)
if not _HAS_BOTTLENECK:
    _define([member("var")], _variance)
    _define([member("std")], lambda items: np.sqrt(_variance(items)))
    _define([member("median")], _median)
    _define([np.var], lambda items: _variance(items, 0))
    _define([np.std], lambda items: np.sqrt(_variance(items, 0)))


def _define_label(name: str, choose: Any) -> None:
    """`idxmax` and `argmax`, or their opposites."""

    def label(items: Any, labels: Any) -> Any:
        found, best = labels[0], items[0]
        for each, item in zip(labels, items):
            if best != best or choose(item, best):
                found, best = each, item
        if not math.isfinite(best):
            decline()
        return found

    @for_rows(member(f"arg{name}"), getattr(np, f"arg{name}"))
    def place(code: Any, row: Value) -> Any:
        if holds_objects(row):
            return None
        places = constant(tuple(range(len(keys_of(row.type)))))
        return code.invoke(np.int64, code.invoke(label, tuple_of(code, row), places))

    @for_rows(member(f"idx{name}"))
    def method(code: Any, row: Value) -> Any:
        kinds = {x.python for item in items_of(code, row) for x in members(item.type)}
        if not holds_objects(row) or kinds <= {int, float}:
            return code.invoke(label, tuple_of(code, row), constant(keys_of(row.type)))
        return None


_define_label("max", operator.gt)
_define_label("min", operator.lt)


@for_rows(member("items"))
def _pairs(code: Any, row: Value) -> Any:
    return code.invoke(zip, constant(keys_of(row.type)), code.invoke(iter, row))


@for_rows(member("first_valid_index"))
def _first_label(code: Any, row: Value) -> Any:
    return code.invoke(_first_present, tuple_of(code, row), constant(keys_of(row.type)))


def _first_present(items: Any, labels: Any) -> Any:
    return next((label for label, item in zip(labels, items) if pd.notna(item)), None)


@for_rows(member("to_dict"))
def _to_dict(code: Any, row: Value) -> Value:
    tuple_of(code, row)
    items = (code.invoke(_unboxed, item) for item in items_of(code, row))
    return keyed(dict, dict(zip(keys_of(row.type), items)), Keyed(is_own=True))


def _unboxed(item: Any) -> Any:
    if item is pd.NA:
        decline()
    return item.item() if isinstance(item, np.number | np.bool_) else item


def _each(code: Any, row: Value, function: Any, dtype: Any, *args: Value) -> Value:
    tuple_of(code, row)
    items = (code.invoke(function, item, *args) for item in items_of(code, row))
    return series(dict(zip(keys_of(row.type), items)), dtype)


def _define_test(targets: list[Any], test: Callable[[Any], Any]) -> None:
    def flag(item: Any) -> Any:
        return np.bool_(test(item))

    for_rows(*targets)(lambda code, row: _each(code, row, flag, _BOOL))


_define_test([pd.isna, member("isna"), member("isnull")], pd.isna)
_define_test([pd.notna, member("notna"), member("notnull")], pd.notna)


def _define_comparison(compare: Any) -> None:
    def flag(item: Any, other: Any) -> Any:
        if item is pd.NA:
            decline()
        if pd.isna(item) or pd.isna(other):
            return np.bool_(compare is operator.ne)
        return np.bool_(compare(item, other))

    @for_rows(compare)
    def method(code: Any, row: Value, other: Value) -> Value:
        is_text = other.type.python is str and holds_objects(row)
        if not is_text and other.type.python not in (int, float, np.int64, np.float64):
            raise Refusal(f"a row is compared with a {other.type}")
        if isinstance(dtype_of(row), pd.StringDtype) and not is_text:
            raise Refusal("a row of text is compared with a number")
        return _each(code, row, flag, _BOOL, other)


for _compare in operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge:
    _define_comparison(_compare)


@for_rows(member("fillna"))
def _filled(code: Any, row: Value, value: Value) -> Value | None:
    if dtype_of(row) == _FLOAT and value.type.python in (int, float):
        return _each(code, row, _or_else, _FLOAT, code.invoke(np.float64, value))
    return None


def _or_else(item: Any, value: Any) -> Any:
    return item if item == item else value


@for_rows(member("isin"))
def _among(code: Any, row: Value, values: Value) -> Value:
    return _each(code, row, _is_among, _BOOL, values)


def _is_among(item: Any, values: Any) -> Any:
    """pandas compares missing values, and numbers past a float's digits, in ways of its own."""
    if not isinstance(values, list | tuple | set):
        refuse("isin is given something other than a list, a tuple or a set")
    if not all(type(x) is str or (type(x) is int and abs(x) < 2**53) for x in values):
        decline()
    return np.bool_(pd.notna(item) and _unboxed(item) in values)


def as_text(item: Any) -> str:
    if pd.isna(item) or isinstance(item, bytes):  # pandas 3 keeps a gap, and decodes bytes.
        decline()
    return str(item)


def as_float(item: Any) -> Any:
    if item is None:
        return np.float64(math.nan)
    return np.float64(item) if isinstance(item, int | float | np.generic) else decline()


def is_float(dtype: Value) -> bool:
    return isinstance(dtype.type, Const) and known(dtype) in (float, np.float64, "float", "float64")


@for_rows(member("astype"))
def _as_type(code: Any, row: Value, dtype: Value) -> Value | None:
    if is_float(dtype):
        return row if dtype_of(row) == _FLOAT else _each(code, row, as_float, _FLOAT)
    is_text = isinstance(dtype.type, Const) and known(dtype) in (str, "str")
    return _each(code, row, as_text, pd.Series([""]).astype(str).dtype) if is_text else None
