"""Lists in the arena: making, growing, indexing and slicing them."""

import ctypes
import operator
from collections.abc import Iterator
from ctypes import c_int64, c_void_p
from typing import Any, NamedTuple

from udfkit.limits import VALUE_SIZE
from udfkit.lower import (
    Address,
    admit,
    as_new,
    blank,
    compile_time,
    empty_list,
    general,
    header_of,
    implements,
    outlined,
    protocol,
    type_of,
)
from udfkit.lower.lattice import widen, without_sites
from udfkit.lower.types import NONE, Type, members
from udfkit.lowlevel.arena import allocate, extend
from udfkit.lowlevel.integers import LENGTH, assume, word
from udfkit.lowlevel.intrinsics import below, least, most, move, unlikely
from udfkit.lowlevel.ranges import slice_bounds
from udfkit.lowlevel.task import spend
from udfkit.native.lists import decoded, not_none, without_nulls

__udfkit_unchecked__ = True


class Header(ctypes.Structure):
    """A list's items, length and capacity.

    A capacity of zero marks items that are another's, to be copied before any change.
    """

    _fields_ = (("items", c_void_p), ("length", c_int64), ("capacity", c_int64))


class Packed(NamedTuple):
    """A column's list where it lies: numbers of any width, none of them null."""

    data: Any
    size: int


class Unshared(NamedTuple):
    """A column's list with no null, whose header was made for one call. That may keep it."""

    items: Any


HEADER_SIZE = ctypes.sizeof(Header)
_FIRST_CAPACITY = 16


def header(items: Any) -> Any:
    return header_of(items).view(Header)


def slots(items: Any) -> Any:
    """A pointer to a list's items, good until it grows."""
    return header(items).items.view(type_of(items).element)


@implements(protocol.new_header, fold=False)
def new_header() -> Address:
    made = allocate(HEADER_SIZE).view(Header)
    made.items, made.length, made.capacity = None, 0, 0
    return made


@outlined
def _grow(this: Any, needed: int, item_size: int) -> None:
    # A count past the limit stays past it when multiplied, and cannot wrap.
    capacity = least(most(most(needed, this.capacity * 2), _FIRST_CAPACITY), VALUE_SIZE + 1)
    owned = this.capacity * item_size
    if not (owned and extend(this.items + owned, capacity * item_size - owned)):
        moved = allocate(capacity * most(item_size, 1))
        move(moved, this.items, this.length * item_size)
        this.items = moved
    this.capacity = capacity


def make_room(items: Any, count: int) -> None:
    """Make a list own room for `count` items. `admit` comes first."""
    this, size = header(items), type_of(items).element.size
    if count > this.capacity:
        if unlikely(this.length != 0 or count > _FIRST_CAPACITY):
            _grow(this, most(count, len(items)), size)
        else:
            this.items, this.capacity = allocate(_FIRST_CAPACITY * max(size, 1)), _FIRST_CAPACITY


def own(items: Any) -> None:
    """Make a list own its items, before a change that stores no new one."""
    admit(items)
    make_room(items, 1)


def position(index: int, length: int) -> int:
    """Where a subscript points, counting a negative one from the end."""
    at = word(index + length if index < 0 else +index)
    if not below(at, length):
        raise IndexError
    return at


@implements(len)
def length(items: list[Any]) -> int:
    return assume(header(items).length, LENGTH)


@implements(bool)
def truth(items: list[Any]) -> bool:
    return len(items) != 0


@implements(iter)
def iterate(items: list[Any]) -> Iterator[Any]:
    at = 0
    while at < len(items):
        spend(1)
        yield slots(items)[at]
        at += 1


@implements(list.append, fold=False)
def append(items: list[Any], item: Any) -> None:
    admit(items, item)
    count = len(items)
    make_room(items, count + 1)
    slots(items)[count] = item
    header(items).length = count + 1


@implements(protocol.copy_into, fold=False)
def copy_into(target: list[Any], items: Any) -> None:
    for item in items:
        append(target, item)


@implements(list)
def make() -> list[Any]:
    return []


@implements(list)
def collect(items: Any) -> list[Any]:
    collected = []
    for item in items:
        collected.append(item)
    return collected


@implements(protocol.exactly, fold=False)
def exactly(items: Any, count: int, starred: bool) -> list[Any]:
    found = items if isinstance(items, list) else list(items)
    if len(found) < count or (len(found) > count and not starred):
        raise ValueError
    return found


@implements(operator.getitem)
def get(items: list[Any], index: int) -> Any:
    return slots(items)[position(index, len(items))]


@implements(operator.setitem, fold=False)
def put(items: list[Any], index: int, item: Any) -> None:
    admit(items, item)
    at = position(index, len(items))
    make_room(items, 1)
    slots(items)[at] = item


@implements(operator.getitem)
def get_slice(items: list[Any], bounds: slice) -> list[Any]:
    return _part(items, *slice_bounds(bounds, len(items)))


@implements(without_nulls, fold=False)
def taken_over(lent: Unshared) -> list[Any]:
    kind = type_of(lent.items).element
    is_alike = _are_alike(kind, type_of(general(blank(kind))))
    return as_new(lent.items) if is_alike else present_items(lent.items)


@implements(decoded, fold=False)
def taken_over_as_texts(lent: Unshared) -> list[Any]:
    """A column's list that is known for ASCII is lent as text already."""
    is_text = isinstance(blank(type_of(lent.items).element), str)
    return taken_over(lent) if is_text else texts(lent.items)


@implements(without_nulls, fold=False)
def present_items(items: list[Any]) -> list[Any]:
    if _may_be_none(type_of(items).element):
        return [not_none(item) for item in items]
    return _part(items, 0, 1, len(items))


@implements(decoded, fold=False)
def texts(items: list[Any]) -> list[Any]:
    made = empty_list(type_of(general("")))
    for item in items:
        append(made, not_none(item).decode())
    return made


def _part(items: Any, start: int, step: int, count: int) -> Any:
    """A new list of some items. Those that are another's never change, so it can share them."""
    part = empty_list(type_of(items).element)
    admit(part, blank(type_of(items).element))
    is_alike = _are_alike(type_of(items).element, type_of(part).element)
    if is_alike and step == 1 and header(items).capacity == 0:
        header(part).items = slots(items) + start
    else:
        make_room(part, count)
        at = 0
        while at < count:
            slots(part)[at] = slots(items)[start + at * step]
            at += 1
    header(part).length = count
    return part


@compile_time
def _may_be_none(kind: Type) -> bool:
    return NONE in members(kind)


@compile_time
def _are_alike(kind: Type, wider: Type) -> bool:
    """Whether the bytes of a value of one type mean the same in the other."""
    return kind.parts == wider.parts and without_sites(widen(kind)) == without_sites(wider)
