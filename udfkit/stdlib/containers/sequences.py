"""The methods and operators of lists, and searching any sequence."""

import operator
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

from udfkit.limits import VALUE_SIZE
from udfkit.lower import Refusal, admit, blank, compile_time, implements, macro, type_of
from udfkit.lower.lattice import by_constant
from udfkit.lower.types import Const, List, Type, Union, Value, constant, members
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import least, most, move
from udfkit.lowlevel.lists import header, make_room, own, position, slots
from udfkit.lowlevel.numeric_lists import holds_numbers
from udfkit.lowlevel.ranges import slice_bounds
from udfkit.lowlevel.task import spend
from udfkit.stdlib.containers.equality import compares_plainly, same
from udfkit.stdlib.containers.hashing import constant_hash
from udfkit.stdlib.containers.lookup import has
from udfkit.stdlib.containers.tuples import as_list

__udfkit_unchecked__ = True

_MAX_SCANNED = 8


@by_constant
def _set_of(items: Const) -> frozenset[Any] | None:
    if not all(map(compares_plainly, set(map(type, items.value)))):
        return None
    try:
        for item in items.value:
            constant_hash(item)
        return frozenset(items.value)
    except (Refusal, TypeError):
        return None


@macro
def _as_set(code: Any, items: Value, item: Value) -> Value:
    """A constant sequence as a set, where that finds such an item sooner. Otherwise None."""
    if not isinstance(items.type, Const) or items.type.python not in (list, tuple):
        return constant(None)
    classes = {member.python for member in members(item.type)}
    is_long_tuple = classes == {tuple} and len(items.type.value) > _MAX_SCANNED
    is_scalar = classes <= {type(None), bool, int, float, str, bytes}
    is_hashable = is_scalar or (is_long_tuple and not item.type.has_list)
    is_dated = all(cls.__module__ == "datetime" for cls in classes)
    return constant(_set_of(items.type) if is_hashable or is_dated else None)


@compile_time
def _is_scanned_blindly(items: Type, item: Type) -> bool:
    """Whether to compare one more item costs little, and can do nothing else."""
    if not isinstance(items, List) or isinstance(items.element, Union):
        return False
    return items.element.python is item.python and item.python in (int, str, bytes)


def _is_among(items: Any, item: Any) -> bool:
    """Four at a time: where a loop over a short list ends is mispredicted on nearly every row."""
    at, is_found = 0, False
    while at < len(items):
        spend(4)
        for step in (0, 1, 2, 3):
            is_found |= slots(items)[least(at + step, len(items) - 1)] == item
        at = len(items) if is_found else at + 4
    return is_found


@implements(operator.contains)
def contains(items: list[Any] | tuple[Any, ...] | GeneratorType, item: Any) -> bool:
    if (keys := _as_set(items, item)) is not None:
        return has(keys, item)
    if item is None and holds_numbers(type_of(items)):
        return False
    if _is_scanned_blindly(type_of(items), type_of(item)):
        return _is_among(items, item)
    for other in items:  # noqa: SIM110
        if same(other, item):
            return True
    return False


@implements(list.count, tuple.count)
def count(items: list[Any] | tuple[Any, ...], item: Any, /) -> int:
    if item is None and holds_numbers(type_of(items)):
        return 0
    found = 0
    for other in items:
        found += same(other, item)
    return found


@implements(list.index, tuple.index)
def index(
    items: list[Any] | tuple[Any, ...], item: Any, start: int = 0, stop: int = VALUE_SIZE, /
) -> int:
    listed = as_list(items)
    for at in range(_clamped(start, len(items)), _clamped(stop, len(items))):
        if same(slots(listed)[at], item):
            return at
    raise ValueError


def _clamped(index: int, length: int) -> int:
    at = word(index)
    return most(at + length, 0) if at < 0 else least(at, length)


def _resize_gap(items: Any, start: int, old: int, new: int) -> None:
    """Make the `old` slots from `start` into `new` ones, by moving what follows."""
    length = len(items)
    make_room(items, most(length - old + new, 1))
    gap, following = slots(items) + start, length - start - old
    spend(following >> 4)
    move(gap + new, gap + old, following * type_of(items).element.size)
    header(items).length = length - old + new


@implements(list.insert, fold=False)
def insert(items: list[Any], index: int, item: Any, /) -> None:
    admit(items, item)
    at = _clamped(index, len(items))
    _resize_gap(items, at, 0, 1)
    slots(items)[at] = item


@implements(list.pop, fold=False)
def pop_last(items: list[Any], /) -> Any:
    admit(items)
    item = items[-1]
    header(items).length -= 1
    return item


@implements(list.pop, fold=False)
def pop(items: list[Any], index: int, /) -> Any:
    item = items[index]
    del items[index]
    return item


@implements(operator.delitem, fold=False)
def delete(items: list[Any], index: int) -> None:
    admit(items)
    _resize_gap(items, position(index, len(items)), 1, 0)


@implements(operator.delitem, fold=False)
def delete_slice(items: list[Any], bounds: slice) -> None:
    own(items)
    start, step, count = slice_bounds(bounds, len(items))
    step = step if count > 1 else 1  # A vast one would wrap.
    dropped, kept = range(start, start + step * count, step), 0
    for at in range(len(items)):
        if at not in dropped:
            slots(items)[kept] = slots(items)[at]
            kept += 1
    header(items).length = kept


@implements(operator.setitem, fold=False)
def put_slice(items: list[Any], bounds: slice, iterable: Any) -> None:
    new = list(iterable)
    admit(items, blank(type_of(new).element))
    own(items)
    start, step, count = slice_bounds(bounds, len(items))
    if step == 1:
        _resize_gap(items, start, count, len(new))
    elif count != len(new):
        raise ValueError
    for at, item in enumerate(new):
        slots(items)[start + at * step] = item


@implements(list.remove, fold=False)
def remove(items: list[Any], item: Any, /) -> None:
    del items[items.index(item)]


@implements(list.clear, fold=False)
def clear(items: list[Any], /) -> None:
    admit(items)
    header(items).length = 0


@implements(list.reverse, fold=False)
def reverse(items: list[Any], /) -> None:
    own(items)
    low, high = slots(items), slots(items) + (len(items) - 1)
    for at in range(len(items) >> 1):
        low[at], high[-at] = high[-at], low[at]


@implements(list.extend, fold=False)
def extend(items: list[Any], iterable: Any, /) -> None:
    admit(items)
    for item in _as_it_stands(iterable) if isinstance(iterable, list) else iterable:
        items.append(item)


def _as_it_stands(items: list[Any]) -> Iterator[Any]:
    """A list may be extended by itself."""
    for at in range(len(items)):
        yield items[at]


@implements(operator.iadd, fold=False)
def extend_in_place(items: list[Any], iterable: Any) -> list[Any]:
    items.extend(iterable)
    return items


@implements(list.copy)
def copy(items: list[Any], /) -> list[Any]:
    return [*items]


@implements(operator.add)
def concatenate(a: list[Any], b: list[Any]) -> list[Any]:
    return [*a, *b]


@implements(operator.mul)
def repeat(items: list[Any], times: int) -> list[Any]:
    size = len(items)
    rounds = least(most(word(times), 0), VALUE_SIZE + 1) if items else 0
    made = items[:0]
    make_room(made, rounds * size)
    for done in range(rounds):
        for at in range(size):
            slots(made)[done * size + at] = slots(items)[at]
    header(made).length = rounds * size
    return made


@implements(operator.mul)
def repeat_reflected(times: int, items: list[Any]) -> list[Any]:
    return items * times


@implements(operator.imul, fold=False)
def repeat_in_place(items: list[Any], times: int) -> list[Any]:
    items[:] = items * times
    return items
