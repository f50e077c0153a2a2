"""A row as NumPy sees it: its array, the functions that take that, and elementwise arithmetic."""

import operator
from functools import partial
from typing import Any

import numpy as np

from udfkit.lower import Refusal, decline, inside
from udfkit.lower.keyed import keys_of
from udfkit.lower.overloads import special
from udfkit.lower.types import Value, constant, known, members
from udfkit.native.arrays import read_only_array
from udfkit.stdlib.on_demand.numpy.values import class_of, has_form, strong
from udfkit.stdlib.on_demand.pandas.row_methods import holds_objects, is_float, tuple_of
from udfkit.stdlib.on_demand.pandas.row_objects import number
from udfkit.stdlib.on_demand.pandas.row_parts import Objects
from udfkit.stdlib.on_demand.pandas.rows import dtype_of, for_rows, member, series, step_of

TAKE_ARRAYS = (
    *(np.array, np.asarray, np.average, np.count_nonzero, np.diff, np.dot, np.inner, np.interp),
    *(np.linalg.norm, np.median, np.percentile, np.quantile, np.sort, np.unique),
    *(np.nanmax, np.nanmean, np.nanmedian, np.nanmin, np.nanpercentile, np.nanstd, np.nansum),
)
"""These begin by taking a Series's array. Others call its methods, which skip NaN."""
_OPERATORS = operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.neg


@for_rows(member("values"), member("to_numpy"))
def _array_of(code: Any, row: Value) -> Any:
    items = tuple_of(code, row)
    if holds_objects(row):
        return code.invoke(Objects, items)
    options = constant(dtype_of(row).type), constant(step_of(row))
    return code.invoke(read_only_array, code.invoke(list, items), *options)


def _median(values: Any) -> Any:
    numbers = values.astype(float)
    return np.nanmedian(numbers) if np.any(numbers == numbers) else decline()


@for_rows(member("median"))
def _median_of(code: Any, row: Value) -> Any:
    return code.invoke(_median, _array_of(code, row))


def _define_position(name: str) -> None:
    @for_rows(member(name), getattr(np, name))
    def position(code: Any, row: Value) -> Any:
        return code.invoke(getattr(np, f"nan{name}"), _array_of(code, row))


_define_position("argmax")
_define_position("argmin")


def _as_operand(code: Any, value: Value) -> Any:
    return value if dtype_of(value) is None else code.invoke(member("values"), value)


def _on_arrays(target: Any, code: Any, /, *args: Value, **named: Value) -> Any:
    if all(dtype_of(value) is None for value in (*args, *named.values())):
        return None
    if target in (np.array, np.asarray) and is_float((*args, *named.values())[-1]):
        args = code.invoke(member("astype"), args[0], constant(float)), *args[1:]
    arrays = {name: _as_operand(code, value) for name, value in named.items()}
    return code.call(constant(target), [_as_operand(code, value) for value in args], arrays)


def _of_size(array: Any, size: int) -> Any:
    return array if len(array) == size else decline()


def _number_at(operand: Any, at: int) -> Any:
    if has_form(operand, Objects):
        return number(inside(operand).kept[at])
    item = strong(operand)[at] if isinstance(operand, list | tuple | np.ndarray) else operand
    return item.item() if isinstance(item, np.generic) else item


def _on_objects(code: Any, target: Any, operands: list[Value], labels: Any) -> Value:
    if isinstance(target, np.ufunc):
        raise Refusal(f"{target.__name__}() is called on a row of objects. Use astype(float)")
    items = {
        label: code.invoke(target, *(code.invoke(_number_at, x, constant(at)) for x in operands))
        for at, label in enumerate(labels)
    }
    return series(items, np.dtype(object))


def _elementwise(target: Any, code: Any, /, *args: Value) -> Value | None:
    """A Series with the labels of the rows among the operands."""
    rows = [value for value in args if dtype_of(value) is not None]
    if not rows:
        return None
    labels = keys_of(rows[0].type)
    if any(dtype_of(row) == np.dtype(bool) or keys_of(row.type) != labels for row in rows):
        raise Refusal("arithmetic is done on a row of booleans, or on rows whose labels differ")
    operands = [_as_operand(code, value) for value in args]
    for at, value in enumerate(operands):
        if value.type.python in (list, tuple, np.ndarray):  # pandas does not broadcast these.
            operands[at] = code.invoke(_of_size, value, constant(len(labels)))
        elif not all(issubclass(x.python, int | float | np.number) for x in members(value.type)):
            raise Refusal(f"{target.__name__}() of a row and a {value.type} is not compiled")
    if any(map(holds_objects, rows)):
        return _on_objects(code, target, operands, labels)
    array = code.invoke(target, *operands)
    if array.type.python is not np.ndarray:
        raise Refusal(f"{target.__name__}() of a row is not compiled")
    items = {x: code.invoke(operator.getitem, array, constant(at)) for at, x in enumerate(labels)}
    return series(items, np.dtype(known(code.invoke(class_of, array))))


for _target in TAKE_ARRAYS:
    special(_target, fold=False, keywords=True, first=True)(partial(_on_arrays, _target))
for _target in (*_OPERATORS, abs):
    special(_target, first=True)(partial(_elementwise, _target))
special(member("abs"), fold=False)(partial(_elementwise, abs))


@special(np.ufunc.__call__, fold=False, first=True)
def _ufunc(code: Any, callee: Value, /, *args: Value, **named: Value) -> Value | None:
    return None if named else _elementwise(known(callee), code, *args)
