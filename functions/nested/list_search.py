"""Searching lists, sorting them, and taking them as sets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int32, T, UInt64, Unchecked
from udfkit_functions._calls import Convert
from udfkit_functions._ordering import Test, equality, itself, key_of, plain_equal
from udfkit_functions.nested._common import Items


def _item_equality(items_type: pa.DataType) -> Test:
    return equality(items_type.value_type)


def _item_key(items_type: pa.DataType) -> Convert:
    return key_of(items_type.value_type)


def _position(items: Any, wanted: Any, equal: Test) -> int | None:
    for at, item in enumerate(items, 1):
        if item is None if wanted is None else item is not None and equal(item, wanted):
            return at
    return None


@udf(aliases=["list_has", "array_contains", "array_has", "contains"], prepare=_item_equality)
def list_contains(items: Items, item: T, *, state: Test) -> bool:
    """Whether a list holds `item`.

    >>> list_contains([1, 2], 2)
    True
    """
    return item in items if state is plain_equal else _position(items, item, state) is not None


@udf(aliases=["list_indexof", "array_position", "array_indexof"], prepare=_item_equality)
def list_position(items: Items, item: T | None, *, state: Test) -> Unchecked[Int32] | None:
    """Where `item` first is in a list, or null.

    >>> list_position([5, 6, 6], 6)
    2
    """
    return _position(items, item, state)


def _keys(items: Any, key: Convert) -> set[Any]:
    return {key(item) for item in items if item is not None}


@udf(aliases=["array_has_any"], prepare=_item_key)
def list_has_any(items: Items, others: Items, *, state: Convert) -> bool:
    """Whether two lists share an item that is not null, written `items && others`.

    >>> list_has_any([1, 2], [2, 3])
    True
    """
    keys = _keys(others, state)
    return any(state(item) in keys for item in items if item is not None)


@udf(aliases=["array_has_all"], prepare=_item_key)
def list_has_all(items: Items, others: Items, *, state: Convert) -> bool:
    """Whether a list holds all of `others` but the nulls, written `items @> others`.

    >>> list_has_all([1, 2], [2, 3])
    False
    """
    keys = _keys(items, state)
    return all(state(other) in keys for other in others if other is not None)


def _distinct(items: Any, key: Convert) -> list[Any]:
    firsts: dict[Any, Any] = {}
    for item in items:
        if item is not None:
            firsts.setdefault(key(item), item)
    return list(firsts.values())


@udf(aliases=["array_distinct"], prepare=_item_key)
def list_distinct(items: Items, *, state: Convert) -> Unchecked[Items]:
    """The first of each item that is not null.

    >>> list_distinct([3, 1, None, 3])
    [3, 1]
    """
    return _distinct(items, state)


@udf(aliases=["array_unique"], prepare=_item_key)
def list_unique(items: Items, *, state: Convert) -> Unchecked[UInt64]:
    """How many different items a list has, besides null.

    >>> list_unique([3, 1, None, 3])
    2
    """
    return len(_keys(items, state))


@udf(aliases=["array_intersect"], prepare=_item_key)
def list_intersect(items: Items, others: Items | None, *, state: Convert) -> Unchecked[Items]:
    """The first of each item that is not null and is in `others` too.

    >>> list_intersect([3, 1, 2, 3], [2, 3])
    [3, 2]
    """
    if others is None:
        return []
    keys = _keys(others, state)
    return _distinct((item for item in items if item is not None and state(item) in keys), state)


class _Order(NamedTuple):
    key: Callable[[Any], Any]
    descending: bool
    nulls_first: bool


def _is_among(word: str, yes: tuple[str, ...], no: tuple[str, ...]) -> bool:
    if word.upper().replace("_", " ") not in (*yes, *no, "DEFAULT", "ORDER DEFAULT"):
        raise ValueError(f"expected '{no[0]}' or '{yes[0]}', not {word!r}")
    return word.upper().replace("_", " ") in yes


def _order(items_type: pa.DataType, order: str, nulls: str) -> _Order:
    return _Order(
        _item_key(items_type),
        _is_among(order, ("DESC", "DESCENDING"), ("ASC", "ASCENDING")),
        _is_among(nulls, ("NULLS FIRST",), ("NULLS LAST",)),
    )


@udf(aliases=["array_sort"], prepare=_order)
def list_sort(
    items: Items,
    order: Constant[str] = "ASC",
    nulls: Constant[str] = "NULLS LAST",
    *,
    state: _Order,
) -> Unchecked[Items]:
    """The items in order: 'ASC' or 'DESC', and 'NULLS LAST' or 'NULLS FIRST'.

    >>> list_sort([2, None, 1], "ASC", "NULLS LAST"), list_sort([1, None, 2], "DESC", "NULLS FIRST")
    ([1, 2, None], [None, 2, 1])
    """
    return _sorted(items, state)


def _are_ordered(reals: Any) -> bool:
    return all(real == real for real in reals)


def _sorted(items: Any, order: _Order) -> list[Any]:
    present = [item for item in items if item is not None]
    if order.key is itself or (present and isinstance(present[0], float) and _are_ordered(present)):
        present.sort(reverse=order.descending)
    else:
        present.sort(key=order.key, reverse=order.descending)
    nulls = [None] * (len(items) - len(present))
    return nulls + present if order.nulls_first else present + nulls


@udf(
    aliases=["array_reverse_sort"],
    prepare=lambda items_type, nulls: _order(items_type, "DESC", nulls),
)
def list_reverse_sort(
    items: Items, nulls: Constant[str] = "NULLS LAST", *, state: _Order
) -> Unchecked[Items]:
    """The items, greatest first.

    >>> list_reverse_sort([1, None, 2], "NULLS LAST")
    [2, 1, None]
    """
    return _sorted(items, state)


@udf(aliases=["array_grade_up", "grade_up"], prepare=_order)
def list_grade_up(
    items: Items,
    order: Constant[str] = "ASC",
    nulls: Constant[str] = "NULLS LAST",
    *,
    state: _Order,
) -> Unchecked[list[int]]:
    """The positions of the items, in the order in which `list_sort` puts them.

    >>> list_grade_up([30, 10, 20], "ASC", "NULLS FIRST")
    [2, 3, 1]
    """
    ranked = [(state.key(item), at) for at, item in enumerate(items, 1) if item is not None]
    ranked.sort(key=lambda pair: pair[0], reverse=state.descending)
    present = [at for _, at in ranked]
    absent = [at for at, item in enumerate(items, 1) if item is None]
    return absent + present if state.nulls_first else present + absent
