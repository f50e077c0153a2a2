"""Sets and frozensets. Where 1 meets 1.0, the one that stays is the one that CPython keeps."""

import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

from udfkit.lower import admit, decline, implements, inside, protocol, represents, type_of
from udfkit.stdlib.containers import tables
from udfkit.stdlib.containers.dicts import KeysView
from udfkit.stdlib.containers.lookup import find, has
from udfkit.stdlib.containers.tables import ABSENT, Table, keys_of, lay_out
from udfkit.stdlib.containers.unordered import has_no_twins, in_any_order, is_unordered, sealed

__udfkit_unchecked__ = True

_Set = represents(set, constant=lay_out)(Table)
_FrozenSet = represents(frozenset, constant=lay_out)(Table)
AnySet = set[Any] | frozenset[Any]
SetLike: TypeAlias = AnySet | KeysView


def _members(iterable: Any) -> Any:
    return keys_of(iterable) if isinstance(iterable, set | frozenset) else in_any_order(iterable)


def _add_all(target: Any, iterable: Any) -> Any:
    is_mapped = is_unordered(iterable) and not isinstance(iterable, set | frozenset)
    for item in _members(iterable):
        if is_mapped and not has_no_twins(type_of(item)) and item in target:
            decline()
        tables.enter(target, item)
    return target


def _like(model: Any, iterable: Any) -> Any:
    form = _FrozenSet if isinstance(model, frozenset) else _Set
    return _add_all(tables.new_table(form, None), iterable)


@implements(set)
def make(iterable: Any = (), /) -> Any:
    return _add_all(tables.new_table(_Set, None), iterable)


@implements(frozenset)
def make_frozen(iterable: Any = (), /) -> Any:
    return _add_all(tables.new_table(_FrozenSet, None), iterable)


def _as_set(iterable: Any) -> Any:
    return iterable if isinstance(iterable, set | frozenset) else set(iterable)


@implements(set.copy, frozenset.copy)
def copy(members: AnySet, /) -> Any:
    return _like(members, members)


@implements(len)
def length(members: AnySet) -> int:
    return tables.size(members)


@implements(bool)
def truth(members: AnySet) -> bool:
    return len(members) != 0


@implements(iter)
def iterate(members: AnySet) -> Iterator[Any]:
    return sealed(keys_of(members))


@implements(operator.contains)
def contains(members: AnySet, item: Any) -> bool:
    return has(members, item)


@implements(set.add, fold=False)
def add(members: set[Any], item: Any, /) -> None:
    tables.enter(members, item)


def _drop(members: Any, item: Any) -> bool:
    admit(inside(members).keys)
    if (entry := find(members, item)) != ABSENT:
        tables.remove(members, entry)
    return entry != ABSENT


@implements(set.discard, fold=False)
def discard(members: set[Any], item: Any, /) -> None:
    _drop(members, item)


@implements(set.remove, fold=False)
def remove(members: set[Any], item: Any, /) -> None:
    if not _drop(members, item):
        raise KeyError


@implements(set.pop, fold=False)
def pop(members: set[Any], /) -> Any:
    if len(members) > 1:
        decline()
    for item in keys_of(members):
        _drop(members, item)
        return item
    raise KeyError


@implements(set.update, fold=False)
def update(members: AnySet, /, *others: Any) -> None:
    for other in others:
        _add_all(members, other)


@implements(set.difference_update, fold=False)
def subtract(members: AnySet, /, *others: Any) -> None:
    for other in others:
        for item in _members(other):
            _drop(members, item)


@implements(set.symmetric_difference_update, fold=False)
def toggle(members: AnySet, other: Any, /) -> None:
    for item in keys_of(_as_set(other)):
        if not _drop(members, item):
            tables.enter(members, item)


@implements(set.intersection_update, fold=False)
def keep_common(members: set[Any], /, *others: Any) -> None:
    common = intersection(members, *others)
    tables.clear(members)
    _add_all(members, common)


@implements(set.union, frozenset.union)
def union(members: SetLike, /, *others: Any) -> Any:
    made = _like(members, members)
    update(made, *others)
    return made


@implements(set.difference, frozenset.difference)
def difference(members: SetLike, /, *others: Any) -> Any:
    excluded = tuple(_as_set(other) for other in others)
    return _like(members, (x for x in _members(members) if not any(x in s for s in excluded)))


@implements(set.symmetric_difference, frozenset.symmetric_difference)
def symmetric_difference(members: SetLike, other: Any, /) -> Any:
    made = _like(members, members)
    toggle(made, other)
    return made


def _common(members: Any, other: Any) -> Any:
    made = _like(members, ())
    if isinstance(other, set | frozenset) and len(other) > len(members):
        return _add_all(made, (item for item in keys_of(members) if item in other))
    return _add_all(made, (item for item in _members(other) if item in members))


@implements(set.intersection, frozenset.intersection)
def intersection(members: SetLike, /, *others: Any) -> Any:
    for other in others:
        is_view = isinstance(members, KeysView) or isinstance(other, KeysView)
        members = _common(members if not isinstance(members, KeysView) else set(members), other)
        if is_view and not has_no_twins(type_of(inside(members).keys).element) and members:
            decline()
    return members if others else _like(members, members)


@implements(set.isdisjoint, frozenset.isdisjoint)
def is_disjoint(members: AnySet, other: Any, /) -> bool:
    if isinstance(other, set | frozenset) and len(other) > len(members):
        return not any(item in other for item in keys_of(members))
    return not any(item in members for item in _members(other))


@implements(set.issuperset, frozenset.issuperset)
def is_superset(members: SetLike, other: Any, /) -> bool:
    return all(item in members for item in _members(other))


@implements(set.issubset, frozenset.issubset)
def is_subset(members: AnySet, other: Any, /) -> bool:
    return is_superset(_as_set(other), members)


def _define_comparison(compare: Any, is_smaller_first: bool) -> None:
    @implements(compare)
    def comparison(a: SetLike, b: SetLike) -> bool:
        if not compare(len(a), len(b)):
            return False
        return is_superset(b, a) if is_smaller_first else is_superset(a, b)


def _define_algebra(binary: Any, in_place: Any, make: Any, change: Any) -> None:
    @implements(binary)
    def made(a: SetLike, b: SetLike) -> Any:
        # With a view, it is the view's operator that answers, and never with a frozenset.
        return make(set(a) if isinstance(a, frozenset) and isinstance(b, KeysView) else a, b)

    @implements(in_place, fold=False)
    def changed(a: set[Any], b: AnySet) -> Any:
        change(a, b)
        return a


for _compare in (operator.eq, operator.lt, operator.le, operator.gt, operator.ge):
    _define_comparison(_compare, _compare in (operator.lt, operator.le))
_define_algebra(operator.or_, operator.ior, union, update)
_define_algebra(operator.and_, operator.iand, intersection, keep_common)
_define_algebra(operator.sub, operator.isub, difference, subtract)
_define_algebra(operator.xor, operator.ixor, symmetric_difference, toggle)


@implements(protocol.members, fold=False)
def listed_members(items: AnySet) -> list[Any]:
    return list(keys_of(items))
