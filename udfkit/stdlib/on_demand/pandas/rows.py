"""The Series that is a DataFrame's row, and one that a function makes for its result.

Each is a keyed record. A row's items are NumPy's scalars if its dtype is numeric, and else objects.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Fields, Refusal, compile_time, decline, protocol, represents, status
from udfkit.lower.arguments import TAKE_DISPLAYS
from udfkit.lower.keyed import INDEX, Keyed, item_of, keyed, keys_of, payload_of, with_item
from udfkit.lower.overloads import special
from udfkit.lower.types import (
    NONE,
    Const,
    List,
    Record,
    Shape,
    Union,
    Value,
    constant,
    known,
    members,
    record,
    unpack,
)
from udfkit.stdlib.containers.keyed import fails, items_of, look_up

_HAS_POSITIONS = pd.__version__.startswith("2.")
"""Whether `row[0]` is the first item of a row whose labels are text."""
_NO_DEFAULT = Value(NONE)
_HELD: dict[type, set[type]] = {np.int64: {int, np.int64}, np.float64: {int, float, np.float64}}
"""The classes that a row of numbers can be given without a change of its dtype."""

TAKE_DISPLAYS.append(pd.Series)


class Indexer:
    """The class of `row.loc` and its kin. Its shape's payload is which of them it is."""


@represents(pd.Series)
class Made(Fields):
    """`pd.Series(items)`, which can only be returned."""

    items: Any


def member(name: str, cls: type = pd.Series) -> Any:
    """What the front end calls for a method or an attribute."""
    found = inspect.getattr_static(cls, name)
    return found.fget if isinstance(found, property) else found


def dtype_of(value: Value) -> Any:
    """That of a row, or None for any other value."""
    payload = payload_of(value.type)
    return payload.dtype if payload and value.type.python is pd.Series else None


def series(items: dict[Any, Value], dtype: Any, step: int = 1) -> Value:
    return keyed(pd.Series, items, Keyed(True, None, dtype, step))


def step_of(row: Value) -> int:
    return payload_of(row.type).step  # type: ignore[union-attr]


def for_rows(*targets: Any) -> Callable[[Any], Any]:
    """Register a handler for the calls whose first argument is a row with plain labels."""

    def register(handler: Any) -> Any:
        def checked(code: Any, /, *args: Value, **named: Value) -> Any:
            if not args or dtype_of(args[0]) is None:
                return None
            labels = keys_of(args[0].type)
            table = payload_of(args[0].type).table  # type: ignore[union-attr]
            is_unique = not table or len(set(table.labels)) == len(table.labels)
            if not is_unique or not {*map(type, labels)} <= {str, int}:
                raise Refusal("a row is read whose labels repeat, or are not text or integers")
            try:
                inspect.signature(handler).bind(code, *args, **named)
            except TypeError:
                return None
            return handler(code, *args, **named)

        special(*targets, fold=False, keywords=True, first=True)(checked)
        return handler

    return register


def _select(code: Any, row: Value, labels: Any, stride: int = 0) -> Value:
    """A slice, which has a `stride`, is a view. Other selections are copies."""
    if len(set(labels)) < len(labels) or not set(labels) <= set(keys_of(row.type)):
        raise code.fail(status.DECLINED)
    items = {label: item_of(code, row, label) for label in labels}
    return series(items, dtype_of(row), max(-2, min(stride * step_of(row), 2)) or 1)


def _is_by_place(row: Value, key: Value) -> bool:
    return key.type.python is not str and not all(type(x) is int for x in keys_of(row.type))


def _by_label(code: Any, row: Value, key: Value) -> Value | None:
    labels = keys_of(row.type)
    match getattr(key.type, "value", None):
        case list(wanted) if all(type(label) in (str, int) for label in wanted):
            return _select(code, row, wanted)
        case slice(start=str() | None as first, stop=str() | None as last, step=None):
            if not {first, last} <= {None, *labels}:
                raise code.fail(status.DECLINED)
            start, stop = (None if x is None else labels.index(x) for x in (first, last))
            return _select(code, row, labels[start : None if stop is None else stop + 1], 1)
    return look_up(code, row, key, fails(code, KeyError))


def _by_place(code: Any, row: Value, key: Value) -> Value | None:
    labels = keys_of(row.type)
    if isinstance(key.type, Const) and key.type.python is slice:
        return _select(code, row, labels[known(key)], known(key).step or 1)
    if key.type.python is not int:
        return None
    if isinstance(key.type, Const) and -len(labels) <= known(key) < len(labels):
        return item_of(code, row, labels[known(key)])
    options = list(enumerate(labels))
    found: Value = code.among(
        key, options, lambda x: item_of(code, row, x), fails(code, status.DECLINED)
    )
    return found


@for_rows(operator.getitem)
def _item(code: Any, row: Value, key: Value) -> Value | None:
    bounds = getattr(key.type, "value", None)
    if isinstance(bounds, slice) and int in map(type, (bounds.start, bounds.stop, bounds.step)):
        return _by_place(code, row, key)
    if key.type.python is int and _HAS_POSITIONS and _is_by_place(row, key):
        is_text = all(type(label) is str for label in keys_of(row.type))
        return _by_place(code, row, key) if is_text else None
    return _by_label(code, row, key)


@for_rows(member("get"))
def _get(code: Any, row: Value, key: Value, default: Value = _NO_DEFAULT) -> Value | None:
    return None if _is_by_place(row, key) else look_up(code, row, key, lambda: default)


@for_rows(protocol.item_as_attribute)
def _attribute(code: Any, row: Value, name: Value) -> Value | None:
    is_private = known(name).startswith("_")
    return None if is_private else look_up(code, row, name, fails(code, AttributeError))


def _define_indexer(name: str) -> None:
    for_rows(member(name))(lambda code, row: record(Shape(Indexer, (), True, name), [row]))


for _name in "loc", "at", "iloc", "iat":
    _define_indexer(_name)


@special(operator.getitem, fold=False)
def _through_indexer(code: Any, indexer: Value, key: Value) -> Value | None:
    if not isinstance(kind := indexer.type, Record) or kind.python is not Indexer:
        return None
    if kind.shape.payload.endswith("at") and key.type.python not in (int, str):
        return None
    return (_by_place if kind.shape.payload[0] == "i" else _by_label)(code, indexer.fields[0], key)


@for_rows(member("name"))
def _name_of(code: Any, row: Value) -> Value | None:
    return item_of(code, row, INDEX) if payload_of(row.type).table else None  # type: ignore[union-attr]


@for_rows(member("size"))
def _size(code: Any, row: Value) -> Value:
    return constant(len(keys_of(row.type)))


@for_rows(member("index"), member("keys"))
def _labels(code: Any, row: Value) -> Value:
    return code.invoke(_index_of, constant(keys_of(row.type)))


@compile_time
@functools.lru_cache(maxsize=256)
def _index_of(labels: tuple[Any, ...]) -> pd.Index:
    return pd.Index(labels)


@for_rows(protocol.with_item)
def _with_item(code: Any, row: Value, key: Value, item: Value) -> Value | None:
    """Only an item that the row's dtype takes as it is. Under an old label, pandas 2 may let the
    change through to the frame."""
    dtype, classes = dtype_of(row), {x.python for x in members(item.type)}
    table = payload_of(row.type).table  # type: ignore[union-attr]
    is_shared = _HAS_POSITIONS and table and known(key) in table.labels
    if key.type.python is str and not is_shared:
        numpys = {np.float64, np.int64} if known(key) in keys_of(row.type) else set()
        if dtype == np.dtype(object) and classes <= {type(None), bool, int, float, str, *numpys}:
            return with_item(row, known(key), item)
        if isinstance(dtype, np.dtype) and classes <= _HELD.get(dtype.type, set()):
            return with_item(row, known(key), code.invoke(_as_item, item, constant(dtype.type)))
    raise Refusal(f"a value of {item.type} is stored in a row of {dtype}")


def _as_item(value: Any, cls: Any) -> Any:
    if isinstance(value, int) and not -(2**53) < value < 2**53:
        decline()
    return cls(value)


@special(pd.Series, fold=False, keywords=True)
def _make(code: Any, /, *args: Value, **named: Value) -> Value | None:
    given = dict(zip(("data", "index"), args)) | named
    if len(args) > 2 or "data" not in given or not given.keys() <= {"data", "index"}:
        return None
    data, index = given["data"], given.get("index", _NO_DEFAULT)
    if isinstance(data.type, Union):
        return code.split(data, lambda x: code.call(constant(pd.Series), [x], {"index": index}))
    if data.type.python is dict and payload_of(data.type) and index.type == NONE:
        return series(dict(zip(keys_of(data.type), items_of(code, data))), None)
    if (items := unpack(data)) is None:
        is_list = isinstance(data.type, List) and index.type == NONE
        return code.invoke(Made, data) if is_list else None
    labels = range(len(items)) if index.type == NONE else getattr(index.type, "value", None)
    if (
        not isinstance(labels, range | tuple | list)
        or not len(set(labels)) == len(labels) == len(items) > 0
    ):
        return None
    return series(dict(zip(labels, items, strict=True)), None)
