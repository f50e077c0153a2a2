"""`json.loads`, and the operations on what it gives that differ from those of any list or dict."""

import json
import operator
from collections.abc import Callable
from typing import Any

from udfkit.lower import as_type, decline, implements, inside, outlined, protocol
from udfkit.lower.classes import opener_of
from udfkit.lower.convert import holds, restrict
from udfkit.lower.overloads import special
from udfkit.lower.types import Type, Value, members
from udfkit.lowlevel.strings import Text, is_utf8
from udfkit.lowlevel.task import spend
from udfkit.stdlib.containers import tables
from udfkit.stdlib.containers.equality import ORDERINGS, by_member, same
from udfkit.stdlib.documents import read
from udfkit.stdlib.on_demand.json import values
from udfkit.stdlib.on_demand.json.values import VALUE, look_up, opened, stored, value_of

__udfkit_unchecked__ = True


@implements(json.loads, fold=False)
def loads(s: str) -> Any:
    try:
        root = read(inside(s).data, inside(s).size, False)
    except ValueError:
        raise json.JSONDecodeError from None  # type: ignore[call-arg]
    return value_of(root)


@implements(json.loads, fold=False)
def loads_bytes(s: bytes) -> Any:
    """CPython tells other encodings than UTF-8 by a mark, or by a zero in the first two bytes."""
    data, size, _ = inside(s)
    if s.startswith(b"\xef") or 0 in s[:2] or not is_utf8(data, size):
        decline()
    return loads(Text(data, size, False))


@implements(json.loads, fold=False)
def loads_no_text(s: int | float | list[Any] | dict[Any, Any] | None) -> Any:
    raise TypeError


def _is_loaded(value: Value, cls: type = object) -> bool:
    return opener_of(value.type) is opened and issubclass(value.type.python, cls)


def _shortcut(*targets: Any, classes: tuple[type, ...]) -> Callable[[Any], Any]:
    """Like `implements`, for a loaded container and then arguments of these classes."""

    def register(function: Any) -> Any:
        @special(*targets, fold=False)
        def handle(code: Any, *args: Value) -> Value | None:
            fits = len(args) >= len(classes) and _is_loaded(args[0], classes[0])
            fits &= all(arg.type.python is cls for arg, cls in zip(args[1:], classes[1:]))
            return code.invoke(function, *args) if fits else None

        return function

    return register


_shortcut(len, classes=(object,))(values.size)
_shortcut(bool, classes=(object,))(values.is_filled)


@_shortcut(operator.getitem, classes=(dict, str))
def _subscript(mapping: Any, key: str) -> Any:
    is_there, value = look_up(mapping, key)
    if not is_there:
        raise KeyError
    return value


@_shortcut(operator.getitem, classes=(dict, slice))
def _slice(mapping: Any, bounds: slice) -> Any:
    """The error differs among versions of Python."""
    decline()


@_shortcut(dict.get, classes=(dict, str))
def _get(mapping: Any, key: str, default: Any = None) -> Any:
    is_there, value = look_up(mapping, key)
    return value if is_there else default


@_shortcut(operator.contains, classes=(dict, str))
def _has(mapping: Any, key: str) -> bool:
    return look_up(mapping, key)[0]


@_shortcut(operator.setitem, classes=(object,))
def _put(container: Any, key: Any, value: Any) -> None:
    if isinstance(container, dict) and not isinstance(key, str):
        decline()
    opened(container)[key] = stored(value)


@_shortcut(dict.setdefault, classes=(dict,))
def _set_default(mapping: Any, key: Any, default: Any = None) -> Any:
    if not isinstance(key, str):
        decline()
    return opened(mapping).setdefault(key, stored(default))


@_shortcut(dict.update, classes=(dict, dict))
def _update(mapping: Any, source: Any) -> None:
    for key, value in source.items():
        _put(mapping, key, value)


@_shortcut(list.append, classes=(list,))
def _append(items: Any, item: Any) -> None:
    opened(items).append(stored(item))


@_shortcut(list.insert, classes=(list,))
def _insert(items: Any, index: Any, item: Any) -> None:
    opened(items).insert(index, stored(item))


# What would descend through a value of any depth cannot be left to the forms for lists and dicts,
# whose calls of one another would never end.


@_shortcut(str, repr, ascii, format, classes=(object,))
def _show(container: Any, *spec: Any) -> Any:
    decline()


@outlined
def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        pairs = list(zip(a, b))
    elif isinstance(a, dict) and isinstance(b, dict):
        pairs = [(item, b[key]) for key, item in a.items() if key in b]
    elif isinstance(a, list | dict) or isinstance(b, list | dict):
        return False
    else:
        return same(a, b)
    if not len(a) == len(b) == len(pairs):
        return False
    for x, y in pairs:  # noqa: SIM110  (Only a direct call can recurse.)
        if not _equal(x, y):
            return False
    return True


def _compare(compare: Any) -> None:
    @special(compare)
    def handle(code: Any, a: Value, b: Value) -> Value | None:
        if not (_is_loaded(a) and a.type == b.type):
            return None
        found: Value = code.invoke(_equal_values if compare is operator.eq else _show, a, b)
        return found


def _equal_values(a: Any, b: Any) -> bool:
    return _equal(stored(a), stored(b))


for _comparison in (operator.eq, *ORDERINGS):
    _compare(_comparison)


@outlined
def _listed(iterable: Any) -> list[Any]:
    return [as_type(item, VALUE) for item in iterable]


def _items(value: Any) -> Any:
    """`iter` of any loaded value."""
    if isinstance(value, list):
        items = opened(value)
    elif isinstance(value, dict | str):
        items = by_member(_listed, value)
    else:
        raise TypeError
    return _each(value, items, tables.changes_to(opened(value)) if isinstance(value, dict) else 0)


def _each(value: Any, items: list[Any], changes: int) -> Any:
    """It has one `yield`, so a loop's body is compiled once."""
    at = 0
    while at < len(items):
        spend(1)
        yield items[at]
        at += 1
        if isinstance(value, dict):
            tables.check_unchanged(opened(value), changes)


@special(protocol.iterable, fold=False)
def _as_one_loop(code: Any, items: Value) -> Value | None:
    def is_loaded(kind: Type) -> bool:
        return kind in members(VALUE)

    found: Value = code.branch(
        holds(code, items, is_loaded),
        lambda: code.invoke(_items, restrict(code, items, is_loaded)),
        lambda: restrict(code, items, lambda kind: not is_loaded(kind)),
    )
    return found
