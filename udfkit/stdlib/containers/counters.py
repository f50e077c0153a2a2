"""`collections.Counter` and `defaultdict`, and lookups in a constant `OrderedDict`."""

import operator
from collections import Counter, OrderedDict, defaultdict
from functools import partial
from types import MappingProxyType
from typing import Any

from udfkit.lower import checked, decline, implements, inside, lists, represents
from udfkit.lower.lattice import by_constant
from udfkit.lower.overloads import special
from udfkit.lower.types import NONE, Const, Record, Value, constant
from udfkit.stdlib.containers import dicts
from udfkit.stdlib.containers.lookup import find
from udfkit.stdlib.containers.tables import ABSENT, Table, lay_out, new_table, value_at

__udfkit_unchecked__ = True


def _zero() -> int:
    return 0


_Counter = represents(Counter, constant=partial(lay_out, missing=_zero))(Table)
_DefaultDict = represents(defaultdict)(Table)


@implements(Counter, fold=False)
def counter(iterable: Any = None, /) -> Any:
    made = new_table(_Counter, [], _zero)
    made.update(iterable)
    return made


def _define_tally(method: Any, combine: Any) -> None:
    @implements(method, fold=False)
    @checked
    def tally(counts: Counter[Any], iterable: Any = None, /) -> None:
        if isinstance(iterable, dict | MappingProxyType):
            is_copied = combine is operator.add and not counts
            for key, count in iterable.items():
                counts[key] = count if is_copied else combine(counts[key], count)
        elif iterable is not None:
            for key in iterable:
                counts[key] = combine(counts[key], 1)


_define_tally(Counter.update, operator.add)
_define_tally(Counter.subtract, operator.sub)


@implements(Counter.most_common, fold=False)
def most_common(counts: Counter[Any], n: int | None = None) -> list[tuple[Any, int]]:
    ranked = sorted(counts.items(), key=lambda item: item[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]


@implements(Counter.total, fold=False)
def total(counts: Counter[Any]) -> int:
    return sum(counts.values())


@implements(Counter.elements, fold=False)
def elements(counts: Counter[Any]) -> Any:
    return (key for key, count in counts.items() for _ in range(count))


@implements(defaultdict, fold=False)
def default_dict(factory: Any = None, source: Any = (), /) -> Any:
    made = new_table(_DefaultDict, [], factory)
    dicts.update(made, source)
    return made


@special(operator.getitem)
def _subscript(code: Any, mapping: Value, key: Value) -> Value | None:
    """Emitted in the user's function, so that a list that the factory makes is typed there."""
    if not isinstance(mapping.type, Record) or mapping.type.python is not defaultdict:
        return None
    fields = inside.expand(code, mapping)
    factory, values = (code.attribute(fields, name) for name in ("missing", "values"))

    def add() -> None:
        made = lists.adopt(code, (values.type.sites, defaultdict), code.call(factory, [], {}))
        code.invoke(dicts.put, mapping, key, made)

    if factory.type != NONE:
        code.branch(code.invoke(dicts.has_key, mapping, key), lambda: None, add)
    return code.invoke(_present, mapping, key)


def _present(mapping: Any, key: Any) -> Any:
    if (entry := find(mapping, key)) == ABSENT:
        raise KeyError
    return value_at(mapping, entry)


@by_constant
def _as_dict(mapping: Const) -> dict[Any, Any]:
    return dict(mapping.value.items())


def _define_reading(cls: type, target: Any, read: Any) -> None:
    """`target` on a constant of this class is `read` on a dict of its items."""

    @special(target, fold=False, first=True)
    def handle(code: Any, *args: Value) -> Value | None:
        if not args or not isinstance(args[0].type, Const) or args[0].type.python is not cls:
            return None
        found: Value = code.invoke(read, constant(_as_dict(args[0].type)), *args[1:])
        return found


def _unless_added(mapping: Any, key: Any) -> Any:
    return mapping[key] if key in mapping else decline()


_define_reading(defaultdict, operator.getitem, _unless_added)
for _target in operator.getitem, operator.contains, dict.get, len, iter:
    _define_reading(OrderedDict, _target, _target)
for _name in "keys", "values", "items":
    _define_reading(OrderedDict, getattr(OrderedDict, _name), getattr(dict, _name))
