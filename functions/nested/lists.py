"""Making lists, and taking them apart. Positions count from 1."""

from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int64, Stored, T, Unchecked, wide, wrap
from udfkit_functions._calls import Convert, can_cast, caster
from udfkit_functions._sizes import checked_length
from udfkit_functions.nested._common import Items, tuple_type


@udf(
    aliases=["list_pack", "array_value"],
    returns=lambda items: pa.list_(items[0] if items else pa.null()),
)
def list_value(*items: T | None) -> Unchecked[Stored]:
    """A list of the arguments, written `[a, b]`.

    >>> sql("[1, NULL, 3]")
    [1, None, 3]
    """
    return list(items)


@udf(aliases=["len", "array_length"])
def length(items: Items) -> Unchecked[int]:
    """The number of items in a list.

    >>> sql("len([4, NULL])")
    2
    """
    return len(items)


def _first_dimension(dimension: int) -> bool:
    if dimension != 1:
        raise ValueError("only the first dimension of a list has one length")
    return True


@udf(name="array_length", prepare=_first_dimension)
def _length_along(items: Items, dimension: Constant[Int64], *, state: bool) -> Unchecked[int]:
    return len(items)


@udf(aliases=["array_extract", "list_element"])
def list_extract(items: Items, index: Int64) -> T | None:
    """The item at `index`, written `items[index]`; from the end if negative. Null past an end.

    >>> sql("[4, 5, 6][-1]")
    6
    """
    at = index - 1 if index > 0 else len(items) + index
    return items[at] if 0 <= at < len(items) else None


def _span(size: int, first: int, last: int) -> tuple[int, int]:
    """Python's bounds for SQL's, which include both ends."""
    start = first - 1 if first > 0 else max(size + first, 0) if first < 0 else 0
    return min(start, size), min(last, size) if last >= 0 else max(size + last + 1, 0)


@udf(aliases=["array_slice"])
def list_slice(items: Items, first: Int64, last: Int64, step: Int64 = 1) -> Unchecked[Items]:
    """The items from `first` to `last`, both included, written `items[first:last:step]`.

    >>> sql("[1, 2, 3, 4][2:]"), sql("[1, 2, 3, 4][4:1:-2]")
    ([2, 3, 4], [4, 2])
    """
    start, stop = _span(len(items), last, first) if step < 0 else _span(len(items), first, last)
    if start >= stop:
        return []
    return items[start:stop][::step] if step < 0 else items[start:stop:step]


@udf(aliases=["list_cat", "array_concat", "array_cat", "concat"])
def list_concat(first: Items | None, *others: Items | None) -> Unchecked[Items]:
    """The items of several lists in a row. A null list adds none.

    >>> sql("list_concat([1], NULL, [2, 3])")
    [1, 2, 3]
    """
    return [item for items in (first, *others) if items is not None for item in items]


@udf(name="||")
def join_lists(a: Items, b: Items) -> Unchecked[Items]:
    """The items of two lists in a row.

    >>> sql("[1] || [2]")
    [1, 2]
    """
    return a + b


@udf(aliases=["array_append", "array_push_back"])
def list_append(items: Items | None, item: T | None) -> Unchecked[Items]:
    """A list with one more item at its end.

    >>> list_append([1, 2], 3)
    [1, 2, 3]
    """
    return [item] if items is None else [*items, item]


@udf(aliases=["array_prepend"])
def list_prepend(item: T | None, items: Items | None) -> Unchecked[Items]:
    """A list with one more item at its start.

    >>> list_prepend(0, [1, 2])
    [0, 1, 2]
    """
    return [item] if items is None else [item, *items]


@udf
def array_push_front(items: Items | None, item: T | None) -> Unchecked[Items]:
    """A list with one more item at its start.

    >>> array_push_front([1, 2], 0)
    [0, 1, 2]
    """
    return [item] if items is None else [item, *items]


@udf
def array_pop_front(items: Items) -> Unchecked[Items]:
    """A list without its first item.

    >>> array_pop_front([1, 2, 3])
    [2, 3]
    """
    return items[1:]


@udf
def array_pop_back(items: Items) -> Unchecked[Items]:
    """A list without its last item.

    >>> array_pop_back([1, 2, 3])
    [1, 2]
    """
    return items[:-1]


@udf(aliases=["array_reverse"])
def list_reverse(items: Items) -> Unchecked[Items]:
    """The items, last first.

    >>> list_reverse([1, 2, 3])
    [3, 2, 1]
    """
    return items[::-1]


@udf
def flatten(lists: list[Items | None]) -> Unchecked[Items]:
    """The items of a list's lists in a row.

    >>> sql("flatten([[1, 2], NULL, [3]])")
    [1, 2, 3]
    """
    return [item for items in lists if items is not None for item in items]


@udf
def repeat(items: Items, count: Int64) -> Unchecked[Items]:
    """A list's items, `count` times over.

    >>> sql("repeat([1, 2], 2)")
    [1, 2, 1, 2]
    """
    checked_length(wide(count) * len(items))
    return items * count


@udf(
    aliases=["array_resize"],
    returns=lambda items, filler: (
        items if can_cast(filler or pa.null(), items.value_type) else None
    ),
    prepare=lambda items_type, filler_type: caster(filler_type or pa.null(), items_type.value_type),
)
def list_resize(
    items: Items, size: Int64 | None, filler: Stored | None = None, *, state: Convert
) -> Unchecked[Items]:
    """A list cut to `size` items, or filled up to that many.

    >>> list_resize([1, 2], 4, 0)
    [1, 2, 0, 0]
    """
    if size is not None and size < 0:
        raise ValueError("the size is negative")
    filler = state(filler)
    return [items[at] if at < len(items) else filler for at in range(checked_length(size or 0))]


@udf(aliases=["array_select"])
def list_select(items: Items, positions: list[Int64]) -> Unchecked[Items]:
    """The items at `positions`, and null for one that is not in the list.

    >>> list_select([10, 20, 30], [3, 1, 9])
    [30, 10, None]
    """
    return [items[at - 1] if 0 < at <= len(items) else None for at in positions]


@udf(aliases=["array_where"])
def list_where(items: Items, mask: list[bool]) -> Unchecked[Items]:
    """The items in whose place `mask` is true.

    >>> list_where([10, 20, 30], [True, False, True])
    [10, 30]
    """
    return [items[at] if at < len(items) else None for at, kept in enumerate(mask) if kept]


def _zipped_type(first: pa.DataType, others: tuple[pa.DataType, ...]) -> pa.DataType | None:
    lists = [first, *others]
    if len(lists) > 1 and pa.types.is_boolean(lists[-1]):
        lists.pop()
    if not all(pa.types.is_list(type) or pa.types.is_null(type) for type in lists):
        return None
    return pa.list_(tuple_type(getattr(type, "value_type", type) for type in lists))


@udf(
    aliases=["array_zip"],
    returns=_zipped_type,
    prepare=lambda result_type: len(result_type.value_type),
)
def list_zip(first: Stored | None, *others: Stored | None, state: int) -> Unchecked[Stored]:
    """A tuple of the lists' items for each position. Short lists are filled up with nulls.

    A last argument of `true` cuts the long ones instead.

    >>> sql("list_zip([1, 2], ['a'])[2][1]"), sql("len(list_zip([1, 2], ['a'], true))")
    (2, 1)
    """
    lists: Any = (first, *others)[:state]
    sizes = tuple(0 if items is None else len(items) for items in lists)
    size = min(sizes) if len(others) == state and others[-1] else max(sizes)
    return [
        tuple(items[at] if items is not None and at < len(items) else None for items in lists)
        for at in range(size)
    ]


def _series(start: int, stop: int, step: int, extra: int) -> list[int]:
    """`extra` is 1 if `stop` itself may be an item."""
    distance = wide(stop) - start if step > 0 else wide(start) - stop
    if step == 0 or distance + extra <= 0:
        return []
    count = checked_length((distance + extra - 1) // abs(wide(step)) + 1)
    return [wrap(start + wide(at) * step, 64) for at in range(count)]


@udf(name="range")
def integer_range(start: Int64, stop: Int64, step: Int64 = 1) -> Unchecked[list[int]]:
    """The integers from `start`, or from 0, up to but not including `stop`.

    Likewise the timestamps, with an interval as the step.

    >>> sql("range(3)"), sql("range(5, 0, -2)")
    ([0, 1, 2], [5, 3, 1])
    """
    return _series(start, stop, step, 0)


@integer_range.overload
def _range_from_zero(stop: Int64) -> Unchecked[list[int]]:
    return _series(0, stop, 1, 0)


@udf
def generate_series(start: Int64, stop: Int64, step: Int64 = 1) -> Unchecked[list[int]]:
    """The integers from `start`, or from 0, up to and including `stop`.

    Likewise the timestamps, with an interval as the step.

    >>> generate_series(2, 6, 2)
    [2, 4, 6]
    """
    return _series(start, stop, step, 1)


@generate_series.overload
def _series_from_zero(stop: Int64) -> Unchecked[list[int]]:
    return _series(0, stop, 1, 1)
