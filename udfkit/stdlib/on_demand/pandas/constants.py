"""Pure calls on a Series, a DataFrame or an Index from outside the function.

What does not depend on the row, such as `frame["a"].mean()`, is computed once. What depends on it
only by a key with few values, such as `frame[frame.a == key].b.max()`, is computed once for each:
pandas gives the answers, and compiled code picks among these *cases*.
"""

import contextlib
import functools
import itertools
import math
import operator
import pickle
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from udfkit.lower import Refusal, decline, folding, protocol, reads, status
from udfkit.lower.lattice import by_constant
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, Record, Shape, Value, constant, known, record, unpack
from udfkit.stdlib.on_demand.pandas.rows import member

INDEXERS = tuple(type(getattr(pd.Series(), name)) for name in ("loc", "at", "iloc", "iat"))
_CLASSES = pd.Series, pd.DataFrame, pd.Index, pd.RangeIndex, pd.DatetimeIndex, pd.MultiIndex
_TABLES = *_CLASSES, *INDEXERS, pd.api.extensions.ExtensionArray
_METHODS = """min max sum mean median std var count quantile nunique unique value_counts mode idxmax
    idxmin dropna tolist to_list to_dict keys set_index index columns values shape size empty item
    any all isin head sort_values nlargest loc at iloc iat""".split()  # noqa: SIM905
_FUNCTIONS = (
    *(operator.getitem, operator.eq, operator.ne, operator.lt, operator.le, operator.gt),
    *(operator.ge, operator.and_, operator.or_, operator.invert, operator.truediv, operator.mul),
    *(len, list, set, sorted, sum, min, max, protocol.item_as_attribute),
    *(np.mean, np.median, np.std, np.sum, np.min, np.max, np.percentile),
)
_MAX_CASES, _MAX_CELLS = 1024, 2**26
_FAILED, _OTHER = object(), object()
"""In place of the result of a call that raised; and a key that is equal to no label."""


@dataclass(frozen=True, eq=False)
class _Cases:
    """The payload of a record that stands for one of these tables. Its field says which."""

    tables: tuple[Any, ...]


class _Operand(NamedTuple):
    """The values that an argument may have, and the number of the one that it has."""

    values: tuple[Any, ...]
    number: Value | None = None


def is_table(value: Value) -> bool:
    return isinstance(value.type, Const) and issubclass(value.type.python, _TABLES)


def _cases_of(value: Value) -> _Cases | None:
    payload = value.type.shape.payload if isinstance(value.type, Record) else None
    return payload if isinstance(payload, _Cases) else None


def _is_fixed(value: Value) -> bool:
    if not isinstance(value.type, Const):
        return False
    items = known(value) if value.type.python is list else [known(value)]
    return is_table(value) or all(map(folding.is_immutable, items))


def _call(target: Any, args: tuple[Any, ...], named: tuple[tuple[str, Any], ...] = ()) -> Any:
    if target is protocol.item_as_attribute:
        return getattr(*args)
    return target(*args, **dict(named)) if callable(target) else target.__get__(*args, None)


@by_constant
def _remembered(call: Const) -> Any:
    """One object for each call, since a constant is known by its identity."""
    return _call(*call.value)


def once(target: Any, *args: Any, **named: Any) -> Any:
    """The result of a pure call on constants. Compiled code is stale once that is another."""
    call = target, args, tuple(named.items())
    result = _remembered(Const(call))
    if not isinstance(result, INDEXERS):
        reads.watch(lambda: pickle.dumps(_call(*call)))
    return result


def fold(target: Any, code: Any, /, *args: Value, **named: Value) -> Value | None:
    if not args or not (is_table(args[0]) or _cases_of(args[0])) or "inplace" in named:
        return None
    if not all(map(_is_fixed, named.values())):
        return None
    options = {name: known(value) for name, value in named.items()}
    if not all(map(_is_fixed, args)):
        return _by_case(code, target, args, tuple(options.items()))
    try:
        return constant(once(target, *map(known, args), **options))
    except Exception:
        raise code.fail(status.DECLINED) from None


_OWNERS = *_CLASSES, np.ndarray
_MEMBERS = {member(name, cls) for cls in _OWNERS for name in _METHODS if hasattr(cls, name)}
for _target in (*_MEMBERS, *_FUNCTIONS):
    special(_target, fold=False, keywords=True, first=True)(functools.partial(fold, _target))


def _by_case(code: Any, target: Any, args: tuple[Value, ...], named: Any) -> Value | None:
    parts = unpack(args[-1]) if target is operator.getitem and not _is_fixed(args[-1]) else None
    flat = [*args[:-1], *parts] if parts else args
    operands = [_operand(value) for value in flat]
    owners = [x for x in operands[0].values if x is not _FAILED] if operands[0] else []
    if not (any(map(_cases_of, flat)) or _needs_cases(target, owners[0])):
        return None
    for at, value in enumerate(flat):
        if not operands[at] and (labels := _labels(target, owners, at - 1)):
            operands[at] = _Operand(labels, code.invoke(_number, *_key(labels, target, value)))
    if not all(found := [operand for operand in operands if operand]) or len(found) < len(flat):
        return None
    # Operands with one number go together. Others are combined in every way.
    sizes = {number: len(values) for values, number in found if number}
    if math.prod(sizes.values()) > _MAX_CASES:
        raise Refusal("a lookup in a Series or a DataFrame has too many cases")
    for value in filter(is_table, flat):
        once(_whole, known(value))
    axes = tuple(number and list(sizes).index(number) for _, number in found)
    choices = tuple(values for values, _ in found)
    call = target, choices, axes, (*sizes.values(),), bool(parts), named
    number = constant(0)
    for each, size in sizes.items():
        number = code.invoke(operator.add, code.invoke(operator.mul, number, constant(size)), each)
    return _picked(code, _results(Const(call)), number)


def _operand(value: Value) -> _Operand | None:
    if cases := _cases_of(value):
        return _Operand(cases.tables, value.fields[0])
    return _Operand((known(value),)) if _is_fixed(value) else None


def _whole(table: Any) -> Any:
    return table.obj if isinstance(table, INDEXERS) else table


def _needs_cases(target: Any, table: Any) -> bool:
    """Plainer lookups have a way of their own, with no limit of size."""
    if target is not operator.getitem:
        return target is operator.eq
    is_row = isinstance(table, INDEXERS[2]) and table.obj.ndim == 2
    return is_row or isinstance(getattr(_whole(table), "index", None), pd.MultiIndex)


def _labels(target: Any, tables: list[Any], level: int) -> tuple[Any, ...] | None:
    """The values of a key that may match something, if they are all text or all integers."""
    labels: dict[Any, None] = {}
    for table in tables:
        if target is operator.eq and getattr(table, "ndim", 0) == 1:
            found = pd.Series(table).dropna().unique()
        elif target is not operator.getitem or not isinstance(_whole(table), _CLASSES[:2]):
            return None
        elif isinstance(table, INDEXERS[2:]):
            found = np.arange(_whole(table).shape[level % _whole(table).ndim])
        elif isinstance(table, pd.DataFrame) or level >= _whole(table).index.nlevels:
            return None
        else:
            found = _whole(table).index.unique(level)
        if len(found) * len(_whole(table)) > _MAX_CELLS:
            return None
        labels |= dict.fromkeys(found.tolist())
    is_plain = {*map(type, labels)} in ({str}, {int})
    return (*labels, *[_OTHER] * (target is operator.eq)) if is_plain else None


@by_constant
def _numbered(labels: Const) -> dict[Any, int]:
    return {label: at for at, label in enumerate(labels.value) if label is not _OTHER}


def _key(labels: tuple[Any, ...], target: Any, key: Value) -> tuple[Value, ...]:
    other = len(labels) - 1 if target is operator.eq else None
    return constant(_numbered(Const(labels))), key, constant(other)


def _number(numbers: dict[Any, int], key: Any, other: int | None) -> int:
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
        decline()
    found = numbers.get(key, other)
    return decline() if found is None else found


@by_constant
def _results(call: Const) -> tuple[_Cases, list[bool], list[Any]]:
    """A call's result in each case, whether it has one, and a list with a stand-in where not."""
    target, operands, axes, sizes, is_tuple, named = call.value
    results = []
    for case in itertools.product(*map(range, sizes)):
        args = [values[0 if axis is None else case[axis]] for values, axis in zip(operands, axes)]
        given = (args[0], tuple(args[1:])) if is_tuple else tuple(args)
        results.append(_FAILED)
        if not any(arg is _FAILED for arg in args):
            with contextlib.suppress(Exception):
                results[-1] = _call(target, given, named)
    model = next((result for result in results if result is not _FAILED), _FAILED)
    filled = [model if result is _FAILED else result for result in results]
    return _Cases(tuple(results)), [result is not _FAILED for result in results], filled


def _picked(code: Any, results: tuple[_Cases, list[bool], list[Any]], number: Value) -> Value:
    cases, flags, filled = results
    if not any(flags):
        raise code.fail(status.DECLINED)
    is_fine = code.invoke(operator.getitem, constant(flags), number)
    code.decline_when(code.invoke(operator.not_, is_fine))
    classes = {*map(type, filled)}
    if not any(issubclass(cls, (*_TABLES, np.ndarray)) for cls in classes):
        found: Value = code.invoke(operator.getitem, constant(filled), number)
        return found
    if len(classes) > 1:
        raise Refusal("a lookup in a Series or a DataFrame gives objects of several classes")
    return record(Shape(classes.pop(), ("case",), True, cases), [number])
