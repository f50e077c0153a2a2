"""Dicts and their views."""

import gc
import operator
from abc import ABC
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from types import MappingProxyType
from typing import Any, NamedTuple

from udfkit.lower import admit, implements, inside, is_constant, protocol, refuse, represents
from udfkit.lowlevel.intrinsics import most
from udfkit.lowlevel.lists import slots
from udfkit.stdlib.containers import tables
from udfkit.stdlib.containers.equality import same
from udfkit.stdlib.containers.lookup import find, has
from udfkit.stdlib.containers.tables import ABSENT, Table, key_at, lay_out, positions, value_at
from udfkit.stdlib.iterators import Omitted

__udfkit_unchecked__ = True


def _lay_out_proxy(proxy: Any) -> tuple[Any, ...] | None:
    """Any other mapping than a dict may have its own way to find a key."""
    (mapping,) = gc.get_referents(proxy)
    return lay_out(mapping) if type(mapping) is dict else None


Dict = represents(dict, constant=lay_out)(Table)
represents(MappingProxyType, constant=_lay_out_proxy)(Table)
AnyDict = dict[Any, Any]
Readable = AnyDict | MappingProxyType[Any, Any]
KeysView: Any = type({}.keys())
ValuesView: Any = type({}.values())
ItemsView: Any = type({}.items())


class _HasKeys(ABC):  # noqa: B024
    """What `dict` takes for a mapping."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return hasattr(other, "keys")


class _View(NamedTuple):
    mapping: Any


def _define_view(cls: type, methods: tuple[Any, ...], item_at: Any) -> None:
    form = represents(cls, constant=lambda view: (dict(view.mapping),))(_View)

    @implements(*methods)
    def view_of(mapping: Readable, /) -> Any:
        return form(mapping)

    def items(view: Any, backwards: bool) -> Iterator[Any]:
        mapping = inside(view).mapping
        return (item_at(mapping, entry) for entry in positions(mapping, backwards))

    operations = {
        iter: lambda view: items(view, False),
        reversed: lambda view: items(view, True),
        len: lambda view: len(inside(view).mapping),
        bool: lambda view: len(view) != 0,
    }
    for target, operation in operations.items():
        operation.__annotations__ = {"view": cls}
        implements(target)(operation)


def _pair_at(mapping: Any, entry: int) -> tuple[Any, Any]:
    return key_at(mapping, entry), value_at(mapping, entry)


_define_view(KeysView, (dict.keys, MappingProxyType.keys), key_at)
_define_view(ValuesView, (dict.values, MappingProxyType.values), value_at)
_define_view(ItemsView, (dict.items, MappingProxyType.items), _pair_at)


@implements(operator.contains)
def has_key(mapping: Readable, key: Any) -> bool:
    return has(mapping, key)


@implements(operator.contains)
def view_has_key(view: KeysView, key: Any) -> bool:
    return has(inside(view).mapping, key)


@implements(operator.contains)
def view_has_value(view: ValuesView, value: Any) -> bool:
    return value in (inside(inside(view).mapping).values if is_constant(view) else iter(view))


@implements(operator.contains)
def view_has_item(view: ItemsView, item: tuple[Any, ...]) -> bool:
    mapping = inside(view).mapping
    entry = find(mapping, item[0]) if len(item) == 2 else ABSENT
    return entry != ABSENT and same(value_at(mapping, entry), item[1])


@implements(dict)
def empty() -> AnyDict:
    return tables.new_table(Dict, [])


@implements(dict)
def collect(source: Any, /) -> AnyDict:
    made = empty()
    update(made, source)
    return made


@implements(dict.fromkeys)
def from_keys(keys: Any, value: Any = None, /) -> AnyDict:
    return {key: value for key in keys}


@implements(dict.copy)
def copy(mapping: AnyDict, /) -> AnyDict:
    return collect(mapping)


@implements(dict.update, fold=False)
def update(mapping: AnyDict, source: Any, /) -> None:
    if isinstance(source, _HasKeys) and not isinstance(source, dict | MappingProxyType):
        other: Any = source
        source = [(key, other[key]) for key in other.keys()]  # noqa: SIM118
    for key, value in source.items() if isinstance(source, dict | MappingProxyType) else source:
        mapping[key] = value


@implements(protocol.spread, fold=False)
def spread(target: AnyDict, mapping: Any) -> None:
    if isinstance(mapping, Sequence | Set | int | float | None):
        raise TypeError
    target.update(mapping)


@implements(operator.or_)
def merge(a: AnyDict, b: AnyDict) -> AnyDict:
    return merge_in_place(collect(a) if type(a) is dict else a, b)


@implements(operator.ior, fold=False)
def merge_in_place(a: AnyDict, b: AnyDict) -> AnyDict:
    if type(a) is not dict or type(b) is not dict:
        refuse("`|` is used on a subclass of dict")
    update(a, b)
    return a


@implements(len)
def length(mapping: Readable) -> int:
    return tables.size(mapping)


@implements(bool)
def truth(mapping: Readable) -> bool:
    return len(mapping) != 0


@implements(iter)
def iterate(mapping: Readable) -> Iterator[Any]:
    return tables.keys_of(mapping)


@implements(reversed)
def backwards(mapping: Readable) -> Iterator[Any]:
    return (key_at(mapping, entry) for entry in positions(mapping, True))


@implements(dict.get, MappingProxyType.get)
def get(mapping: Readable, key: Any, default: Any = None, /) -> Any:
    entry = find(mapping, key)
    if is_constant(mapping) and len(mapping) > 0:  # A load that is always safe needs no branch.
        value = value_at(mapping, most(entry, 0))
        return default if entry == ABSENT else value
    return default if entry == ABSENT else value_at(mapping, entry)


@implements(operator.getitem)
def subscript(mapping: Readable, key: Any) -> Any:
    if (entry := find(mapping, key)) != ABSENT:
        return value_at(mapping, entry)
    if inside(mapping).missing is None:
        raise KeyError
    return inside(mapping).missing()


@implements(operator.setitem, fold=False)
def put(mapping: AnyDict, key: Any, value: Any) -> None:
    values = inside(mapping).values
    admit(values, value)
    if (entry := tables.enter(mapping, key)) == len(values):
        values.append(value)
    else:
        slots(values)[entry] = value


@implements(dict.setdefault, fold=False)
def set_default(mapping: AnyDict, key: Any, default: Any = None, /) -> Any:
    values = inside(mapping).values
    admit(values, default)
    if (entry := tables.enter(mapping, key)) == len(values):
        values.append(default)
    return value_at(mapping, entry)


@implements(dict.pop, fold=False)
def pop(mapping: AnyDict, key: Any, default: Any = Omitted, /) -> Any:
    admit(inside(mapping).keys)
    # CPython does not hash the key, which may be unhashable, if the dict is empty.
    if mapping and (entry := find(mapping, key)) != ABSENT:
        tables.remove(mapping, entry)
        return value_at(mapping, entry)
    if default is Omitted:
        raise KeyError
    return default


@implements(operator.delitem, fold=False)
def delete(mapping: AnyDict, key: Any) -> None:
    admit(inside(mapping).keys)
    if (entry := find(mapping, key)) != ABSENT:
        tables.remove(mapping, entry)
    elif not isinstance(mapping, Counter):
        raise KeyError


@implements(dict.popitem, fold=False)
def pop_item(mapping: AnyDict, /) -> tuple[Any, Any]:
    for entry in positions(mapping, True):
        tables.remove(mapping, entry)
        return _pair_at(mapping, entry)
    raise KeyError


implements(dict.clear, set.clear, fold=False)(tables.clear)


@implements(operator.eq)
def equal(a: AnyDict, b: AnyDict) -> bool:
    if isinstance(a, Counter) and isinstance(b, Counter):
        return all(a[key] == b[key] for key in a) and all(a[key] == b[key] for key in b)
    return len(a) == len(b) and all(item in b.items() for item in a.items())
