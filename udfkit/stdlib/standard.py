"""Small functions of the standard library. Most go by name, so that no module is imported."""

import functools
import itertools
import typing
from collections.abc import Iterator
from typing import Any

from udfkit.lower import decline, implements, protocol, refuse
from udfkit.stdlib.containers.equality import has_own_comparisons
from udfkit.stdlib.containers.tuples import is_fixed
from udfkit.stdlib.cursors import check_unchanged, holds_a_list

__udfkit_unchecked__ = True


@implements(typing.cast, fold=False)
def cast(typ: Any, val: Any) -> Any:
    return val


@implements(functools.partial, fold=False)
def partial(function: Any, /, *first: Any, **named: Any) -> Any:
    return lambda *rest: function(*first, *rest, **named)


@implements(protocol.columns, fold=False)
def columns(rows: Any) -> Any:
    items = list(rows)
    if not items:
        raise ValueError
    if not is_fixed(items[0]):
        refuse("`zip(*rows)` is compiled only for tuples of one length")
    return tuple(_column(items, at) for at, _ in enumerate(items[0]))


def _column(rows: list[Any], at: int) -> Any:
    return tuple([row[at] for row in rows])


@implements(itertools.groupby, fold=False)
def group_by(iterable: str | list[Any] | tuple[Any, ...], key: Any = None) -> Iterator[Any]:
    """A group is a run of the sequence, which is emptied when the next is asked for."""
    check_unchanged(iterable)
    if holds_a_list(key):
        refuse("the key of `groupby` reads a list, a dict or a variable that may change")
    items, start = list(iterable), 0
    try:
        keys = items if key is None else [key(item) for item in items]
    except Exception:
        decline()
    while start < len(items):
        stop = start + 1
        while stop < len(items) and keys[stop] in (keys[start],):
            stop += 1
        run = items[start:stop]
        yield keys[start], protocol.resumable(iter(run))
        run.clear()
        start = stop


@implements("heapq.nlargest", fold=False)
def largest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return _first(n, iterable, key, True)


@implements("heapq.nsmallest", fold=False)
def smallest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return _first(n, iterable, key, False)


def _first(count: int, iterable: Any, key: Any, reverse: bool) -> list[Any]:
    if count < 1:
        decline()
    if key is None:
        return _plainly_ordered(sorted(iterable, reverse=reverse))[:count]
    return sorted(iterable, key=lambda item: _plainly_ordered(key(item)), reverse=reverse)[:count]


def _plainly_ordered(value: Any) -> Any:
    """A heap keeps ties in order, as sorting does, only if they are also equal."""
    if has_own_comparisons(value):
        refuse("`nlargest` or `nsmallest` is used on a class with comparisons of its own")
    return value


@implements("heapq.heappush", fold=False)
def heap_push(heap: list[Any], item: Any, /) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1)


@implements("heapq.heappop", fold=False)
def heap_pop(heap: list[Any], /) -> Any:
    last = heap.pop()
    if not heap:
        return last
    first, heap[0] = heap[0], last
    at = 0
    # As in CPython, down to a leaf and back up, so that equal items end in the same places.
    while (child := 2 * at + 1) < len(heap):
        child += child + 1 < len(heap) and not heap[child] < heap[child + 1]
        heap[at], heap[child], at = heap[child], heap[at], child
    _rise(heap, at)
    return first


def _rise(heap: list[Any], at: int) -> None:
    while at and heap[at] < heap[parent := at - 1 >> 1]:
        heap[at], heap[parent], at = heap[parent], heap[at], parent


@implements("copy.copy", fold=False)
def shallow_copy(x: list[Any] | dict[Any, Any] | set[Any]) -> Any:
    return x.copy() if type(x) in (list, dict, set) else refuse("`copy.copy` is given a subclass")


@implements("string.capwords", fold=False)
def capitalize_words(s: str, sep: str | None = None) -> str:
    return (sep or " ").join(word.capitalize() for word in s.split(sep))


@implements("genericpath.commonprefix", fold=False)
def common_prefix(m: list[Any]) -> str:
    if not m:
        return ""
    first, last = min(m), max(m)
    if not isinstance(first, str):
        decline()
    return "".join(a for a, _ in itertools.takewhile(lambda x: x[0] == x[1], zip(first, last)))
