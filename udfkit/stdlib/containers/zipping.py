"""`zip` and `zip_longest`. Iterables are read by position, but for one that may drive the loop."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from udfkit.lower import compile_time, decline, implements, inside
from udfkit.lowlevel.strings import Text, character_size
from udfkit.stdlib.cursors import SPENT, check_repeatable, check_unchanged
from udfkit.stdlib.iterators import copyable

__udfkit_unchecked__ = True

_INDEXED = list, tuple, range, str, bytes
_FIRST_RUN = 32


@implements(zip)
def zip_tuples(first: tuple[Any, ...], *others: tuple[Any, ...], strict: bool = False) -> Any:
    for at, item in enumerate(first):
        row = (item,)
        for other in others:
            if at >= len(other):
                if strict:
                    raise ValueError
                return
            row += (other[at],)  # type: ignore[assignment]
        yield row
    for other in others:
        if strict and len(other) > len(first):
            raise ValueError


@compile_time
def _driver(classes: tuple[type, ...]) -> int:
    return next((at for at, cls in enumerate(classes) if not issubclass(cls, _INDEXED)), 0)


class _Ahead(NamedTuple):
    """An iterator that is read by position, for which it has to be run ahead."""

    source: Any
    items: Any


def _run_ahead(ahead: _Ahead, count: int) -> None:
    """It may never end, so it is run from its start for twice as many items each time."""
    ahead.items.clear()
    try:
        for item in ahead.source:
            ahead.items.append(item)
            if len(ahead.items) == count:
                return
    except Exception:
        decline()


def _has_more(items: Any, at: int) -> bool:
    if isinstance(items, _Ahead):
        if at == len(items.items) and (at == 0 or (at >= _FIRST_RUN and at & at - 1 == 0)):
            _run_ahead(items, max(2 * at, _FIRST_RUN))
        return at < len(items.items)
    return at < (inside(items).size if isinstance(items, str) else len(items))


def _take(items: Any, at: int) -> tuple[Any, int]:
    """The item at a position, and the next position."""
    if isinstance(items, _Ahead):
        return items.items[at], at + 1
    if not isinstance(items, str):
        return items[at], at + 1
    data, _, ascii = inside(items)
    size = 1 if ascii else character_size(data[at])
    return Text(data + at, size, size == 1), at + size


def _count_unfinished(sequences: Any, positions: Any) -> int:
    count = 0
    for items, at in zip(sequences, positions):
        count += _has_more(items, at)
    return count


def _zip_around(before: Any, driver: Any, after: Any, strict: bool) -> Iterator[Any]:
    """One loop can run one generator, the driver. It is not asked for more than CPython asks."""
    sequences, split = before + after, len(before)
    positions = tuple(0 for _ in sequences)
    if not strict and _count_unfinished(before, positions[:split]) < split:
        return
    for item in driver:
        if _count_unfinished(sequences, positions) < len(sequences):
            if strict:
                raise ValueError
            return
        taken = tuple(_take(items, at) for items, at in zip(sequences, positions))
        positions, row = tuple(at for _, at in taken), tuple(value for value, _ in taken)
        yield (*row[:split], item, *row[split:])
        if not strict and _count_unfinished(before, positions[:split]) < split:
            return
    if strict and _count_unfinished(sequences, positions):
        raise ValueError


@implements(zip)
def zip_any(first: Any, *others: Any, strict: bool = False) -> Iterator[Any]:
    every = (first, *others)
    at = _driver(tuple(type(iterable) for iterable in every))
    check_unchanged(tuple(x for x in every[at + 1 :] if not isinstance(x, _INDEXED)))
    if any(not isinstance(x, _INDEXED) for x in every[at + 1 :]):
        check_repeatable(every)
    after = tuple(x if isinstance(x, _INDEXED) else _Ahead(x, []) for x in every[at + 1 :])
    yield from _zip_around(every[:at], every[at], after, strict)


@implements(itertools.zip_longest, fold=False)
def zip_longest(*sequences: list[Any] | str | tuple[Any, ...], fillvalue: Any = None) -> Any:
    positions = tuple(0 for _ in sequences)
    while _count_unfinished(sequences, positions):
        taken = tuple(
            _take(items, at) if _has_more(items, at) else (copyable(fillvalue), SPENT)
            for items, at in zip(sequences, positions)
        )
        positions = tuple(at for _, at in taken)
        yield tuple(value for value, _ in taken)
