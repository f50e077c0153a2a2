"""Reading keyed records. What needs no more than a constant key takes no table."""

import operator
from typing import Any

from udfkit.lower import inside, protocol, read_only, status
from udfkit.lower.keyed import Keyed, item_of, keyed, keys_of, payload_of, with_item
from udfkit.lower.overloads import special
from udfkit.lower.types import NONE, Const, Value, constant, known, pack, unpack
from udfkit.native import rows
from udfkit.stdlib.containers.dicts import Dict

_NO_DEFAULT = Value(NONE)


def _is_dict(value: Value) -> bool:
    return bool(payload_of(value.type)) and issubclass(value.type.python, dict)


def look_up(code: Any, row: Value, key: Value, absent: Any) -> Value | None:
    """The item for a key of text or a constant one, or else `absent()`."""
    keys = keys_of(row.type)
    if isinstance(key.type, Const) and key.type.python in (str, int):
        return item_of(code, row, known(key)) if known(key) in keys else absent()
    if key.type.python is not str:
        return None
    options = [(x, x) for x in keys if isinstance(x, str)]
    found: Value = code.among(key, options, lambda x: item_of(code, row, x), absent)
    return found


def fails(code: Any, fault: status.Fault) -> Any:
    """An `absent` for `look_up`."""

    def fail() -> None:
        raise code.fail(fault)

    return fail


@special(rows.make_row, fold=False)
def _make(code: Any, cls: Value, keys: Value, values: Value, *is_own: Value) -> Value:
    items = dict(zip(known(keys), unpack(values) or []))
    return keyed(known(cls), items, Keyed(all(map(known, is_own))))


@special(rows.for_result, fold=False, keywords=True)
def _for_result(code: Any, function: Value, /, *args: Value, **named: Value) -> Value:
    result: Value = code.call_for_result(function, args, named)
    return result


@special(operator.getitem, fold=False)
def _item(code: Any, row: Value, key: Value) -> Value | None:
    return look_up(code, row, key, fails(code, KeyError)) if _is_dict(row) else None


@special(dict.get, fold=False)
def _get(code: Any, row: Value, key: Value, default: Value = _NO_DEFAULT) -> Value | None:
    return look_up(code, row, key, lambda: default) if _is_dict(row) else None


@special(protocol.item_as_attribute, fold=False)
def _attribute(code: Any, row: Value, name: Value) -> Value | None:
    if row.type.python is dict:
        raise code.fail(AttributeError)
    return look_up(code, row, name, fails(code, AttributeError))


@special(operator.contains, fold=False)
def _contains(code: Any, row: Value, key: Value) -> Value | None:
    if not payload_of(row.type):
        return None
    found: Value = code.invoke(operator.contains, constant(keys_of(row.type)), key)
    return found


@special(len, fold=False)
def _length(code: Any, row: Value) -> Value | None:
    return constant(len(keys_of(row.type))) if payload_of(row.type) else None


@special(iter, fold=False)
def _iterate(code: Any, row: Value, *others: Value) -> Value | None:
    return constant(keys_of(row.type)) if _is_dict(row) and not others else None


@special(protocol.with_item, fold=False)
def _with_item(code: Any, row: Value, key: Value, item: Value) -> Value | None:
    return with_item(row, known(key), item) if _is_dict(row) else None


def items_of(code: Any, row: Value) -> list[Value]:
    return [item_of(code, row, key) for key in keys_of(row.type)]


@special(protocol.as_dict, fold=False)
def _as_dict(code: Any, row: Value) -> Value | None:
    if not _is_dict(row):
        return None
    keys = constant(dict.fromkeys(keys_of(row.type)))
    made: Value = code.invoke(_table, keys, pack(items_of(code, row)))
    return made


def _table(keys: dict[Any, None], values: tuple[Any, ...]) -> Any:
    table = inside(keys)
    return Dict(table.keys, read_only(list(values)), table.hashes, table.slots, table.counts, None)
