"""Stable sorting. Under a total order all stable sorts agree, so any other order is declined."""

import bisect
import operator
from typing import Any

from udfkit.lower import Static, decline, implements, outlined, refuse, type_of
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import least, move
from udfkit.lowlevel.lists import own, slots
from udfkit.lowlevel.numeric_lists import is_number
from udfkit.lowlevel.task import spend
from udfkit.stdlib.containers.equality import (
    by_member,
    compared,
    has_own_comparisons,
    is_nan,
    is_stand_in,
)
from udfkit.stdlib.containers.unordered import has_no_twins, in_any_order, is_unordered
from udfkit.stdlib.cursors import holds_a_list

__udfkit_unchecked__ = True

_RUN = 12
_MAX_VERIFIED = 64


def _check_member(key: Any) -> None:
    if isinstance(key, set | frozenset):
        refuse("sets are put in order")
    elif is_stand_in(key) or is_nan(key):
        decline()
    elif isinstance(key, tuple | list):
        for item in key:
            check_ordered(item)
    elif hasattr(type(key), "__dataclass_fields__"):
        check_ordered(compared(key))


def check_ordered(key: Any) -> None:
    """Decline a key with a NaN in it."""
    by_member(_check_member, key)


def _before(a: Any, b: Any, is_keyed: bool) -> bool:
    try:
        return bool(a[0] < b[0] if is_keyed else a < b)
    except Exception:
        return decline()


def _insertion_sort(items: Any, start: int, end: int, is_keyed: bool) -> None:
    for at in range(start + 1, end):
        item, hole = items[at], at
        while is_number(type_of(items).element) and hole > start:
            # Going all the way costs less than a mispredicted stop.
            other = items[hole - 1]
            items[hole], item = other if item < other else item, item if item < other else other
            hole -= 1
        while hole > start and _before(item, items[hole - 1], is_keyed):
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


def _merge(items: Any, spare: Any, middle: int, end: int, is_keyed: bool) -> None:
    move(spare, items, (items + middle) - items)
    left, right = 0, middle
    while left < middle:
        from_right = right < end and _before(items[right], spare[left], is_keyed)
        items[left + right - middle] = (items + right if from_right else spare + left)[0]
        left, right = left + (not from_right), right + from_right


@outlined
def _merge_sort(items: Any, count: int, is_keyed: Static[bool]) -> None:
    for start in range(0, count, _RUN):
        _insertion_sort(items, start, least(start + _RUN, count), is_keyed)
    if count <= _RUN:
        return
    spare, run = allocate((items + count) - items).view(type_of(items).element), _RUN
    while run < count:
        spend(count)
        for start in range(0, count - run, 2 * run):
            _merge(items + start, spare, run, least(2 * run, count - start), is_keyed)
        run *= 2


def _verify(items: Any, is_keyed: bool) -> None:
    """Decline unless every pair of sorted items compares as it would under a total order."""
    if len(items) > _MAX_VERIFIED:
        decline()
    for at, low in enumerate(items):
        is_above = False
        for later in range(at + 1, len(items)):
            high = items[later]
            is_above = is_above or _before(items[later - 1], high, is_keyed)
            if _before(high, low, is_keyed) or _before(low, high, is_keyed) != is_above:
                decline()


def _sort(items: Any, is_keyed: bool, reverse: Any) -> None:
    own(items)
    if len(items) < 2:
        return
    for item in items:
        check_ordered(item[0] if is_keyed else item)
    # Reversing before and after keeps equal items in their order.
    if reverse:
        items.reverse()
    _merge_sort(slots(items), len(items), is_keyed)
    if has_own_comparisons(items[0][0] if is_keyed else items):
        _verify(items, is_keyed)
    if reverse:
        items.reverse()


def _decline_ties(ranks: Any) -> None:
    for at in range(1, len(ranks)):
        if has_own_comparisons(ranks) or ranks[at - 1] == ranks[at]:
            decline()


def _sort_by(items: Any, key: Any, reverse: Any, has_order: bool) -> None:
    if key is None:
        _sort(items, False, reverse)
        if not has_order and not has_no_twins(type_of(items).element):
            _decline_ties(items)
        return
    own(items)
    pairs = [(key(item), item) for item in items]
    _sort(pairs, True, reverse)
    if not has_order:
        _decline_ties([rank for rank, _ in pairs])
    for at, (_, item) in enumerate(pairs):
        slots(items)[at] = item


@implements(list.sort, fold=False)
def sort(items: list[Any], /, *, key: Any = None, reverse: int = False) -> None:
    if not holds_a_list(key):
        _sort_by(items, key, reverse, True)
        return
    # The key may look at this list, which CPython empties for as long as it sorts.
    taken = items.copy()
    items.clear()
    try:
        _sort_by(taken, key, reverse, True)
    except Exception:
        decline()
    if items:
        decline()
    items.extend(taken)


@implements(sorted)
def in_order(iterable: Any, /, *, key: Any = None, reverse: int = False) -> list[Any]:
    items = [item for item in in_any_order(iterable)]
    _sort_by(items, key, reverse, not is_unordered(iterable))
    return items


def _define_bisection(search: Any, insert: Any, goes_after: Any) -> None:
    @implements(search)
    def bisection(a: Any, x: Any, lo: int = 0, hi: int | None = None, *, key: Any = None) -> int:
        low, high = word(lo), len(a) if hi is None or hi == -1 else word(hi)
        if low < 0:
            raise ValueError
        while low < high:
            middle = low + (high - low >> 1)
            if goes_after(a[middle] if key is None else key(a[middle]), x):
                low = middle + 1
            else:
                high = middle
        return low

    @implements(insert, fold=False)
    def insertion(a: list[Any], x: Any, lo: int = 0, hi: Any = None, *, key: Any = None) -> None:
        a.insert(bisection(a, x if key is None else key(x), lo, hi, key=key), x)


def _is_not_above(item: Any, x: Any) -> bool:
    return not x < item


_define_bisection(bisect.bisect_left, bisect.insort_left, operator.lt)
_define_bisection(bisect.bisect_right, bisect.insort_right, _is_not_above)
