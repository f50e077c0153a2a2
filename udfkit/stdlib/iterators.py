"""The built-in iterators and `itertools`, as generators, which fuse with the consuming loop."""

import itertools
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

from udfkit.lower import Refusal, Static, checked, compile_time, implements, is_constant, macro
from udfkit.lower.types import Value, has_iterator
from udfkit.lowlevel.integers import LENGTH, assume, word
from udfkit.lowlevel.task import spend

__udfkit_unchecked__ = True

_MAX_NESTED = 8


class Omitted:
    """The default of a parameter for which None is a value like any other."""


@macro
def copyable(code: Any, value: Value) -> Value:
    """A value that is to be given out several times."""
    if has_iterator(value.type):
        raise Refusal("an iterator is given out more than once")
    return value


@implements(iter)
def identity(items: GeneratorType) -> Any:
    return items


@implements(next, fold=False)
def first_of(items: GeneratorType, default: Any = Omitted, /) -> Any:
    for item in items:
        return item
    if default is Omitted:
        raise StopIteration
    return default


@implements(enumerate)
@checked
def numbered(iterable: Any, start: int = 0) -> Iterator[tuple[int, Any]]:
    count = 0
    for item in iterable:
        count = count if is_constant(count) else assume(count, LENGTH)  # Spares two checks.
        yield start + count, item
        count += 1


@implements(map)
def mapped(function: Any, iterable: Any, /, *others: Any) -> Iterator[Any]:
    for args in zip(iterable, *others) if others else iterable:
        yield function(*args) if others else function(args)


@implements(filter)
def filtered(function: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if function is None:
            if item:  # Apart from the other test, so that the item is known not to be None.
                yield item
        elif function(item):
            yield item


@implements(reversed)
def backwards(items: list[Any] | range | bytes, /) -> Iterator[Any]:
    return _backwards_from(items, len(items) - 1)


def _backwards_from(items: Any, at: int) -> Iterator[Any]:
    while 0 <= at < len(items):
        spend(1)
        yield items[at]
        at -= 1


@implements(reversed)
def tuple_backwards(items: tuple[Any, ...], /) -> Iterator[Any]:
    yield from items[::-1]


@implements(itertools.chain, fold=False)
def chain(*iterables: Any) -> Iterator[Any]:
    return flattened(iterables)


@implements(itertools.chain.from_iterable, fold=False)
def flattened(iterables: Any, /) -> Iterator[Any]:
    for iterable in iterables:
        yield from iterable


@implements(itertools.count, fold=False)
@checked
def count_up(start: int | float = 0, step: int | float = 1) -> Iterator[Any]:
    value = +start if isinstance(step, int) and step == 1 else start  # Only then is True made 1.
    while True:
        spend(1)
        yield value
        value += step


@implements(itertools.repeat, fold=False)
def repeat(object: Any, times: Any = Omitted) -> Iterator[Any]:
    for _ in count_up() if times is Omitted else range(times):
        yield copyable(object)


@implements(itertools.cycle, fold=False)
def cycle(iterable: Any, /) -> Iterator[Any]:
    seen = []
    for item in iterable:
        seen.append(item)
        yield item
    while seen:
        yield from seen


@implements(itertools.islice, fold=False)
def first_few(iterable: Any, stop: int | None, /) -> Iterator[Any]:
    return some(iterable, 0, stop)


@implements(itertools.islice, fold=False)
def some(iterable: Any, start: int | None, stop: int | None, step: int | None = 1, /) -> Any:
    first, stride = 0 if start is None else word(start), 1 if step is None else word(step)
    if first < 0 or stride < 1 or (stop is not None and word(stop) < 0):
        raise ValueError
    return _some(iterable, first, None if stop is None else max(word(stop), first), stride)


def _some(iterable: Any, start: int, stop: int | None, step: int) -> Iterator[Any]:
    if stop == 0:
        return
    for at, item in enumerate(iterable):
        if at >= start and (at - start) % step == 0:
            yield item
        if at + 1 == stop:
            return


@implements(itertools.accumulate, fold=False)
@checked
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    so_far = None if initial is None else (initial,)
    if initial is not None:
        yield initial
    for item in iterable:
        if so_far is None:
            so_far = (item,)
        else:
            so_far = (so_far[0] + item if func is None else func(so_far[0], item),)
        yield so_far[0]


@implements(itertools.pairwise, fold=False)
def pairwise(iterable: Any, /) -> Iterator[Any]:
    last = None
    for item in iterable:
        if last is not None:
            yield last[0], item
        last = (copyable(item),)


@implements(itertools.takewhile, fold=False)
def take_while(predicate: Any, iterable: Any, /) -> Iterator[Any]:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@implements(itertools.dropwhile, fold=False)
def drop_while(predicate: Any, iterable: Any, /) -> Iterator[Any]:
    has_begun = False
    for item in iterable:
        has_begun = has_begun or not predicate(item)
        if has_begun:
            yield item


@implements(itertools.starmap, fold=False)
def star_map(function: Any, iterable: Any, /) -> Iterator[Any]:
    return (function(*args) for args in iterable)


@implements(itertools.product, fold=False)
def product(*iterables: Any) -> Iterator[Any]:
    rows: Any = ((),)
    for iterable in iterables:
        rows = _each_with(rows, list(iterable))
    return iter(rows)


def _each_with(rows: Any, items: list[Any]) -> Iterator[Any]:
    return ((*row, item) for row in rows for item in items)


@implements(itertools.combinations, fold=False)
def combinations(iterable: Any, r: Static[int]) -> Iterator[Any]:
    if r < 0:
        raise ValueError
    items = list(iterable)
    chosen: Any = (((), 0),)
    for _ in _rounds(r):
        chosen = _each_with_a_later(chosen, items)
    return (row for row, _ in chosen)


@compile_time
def _rounds(count: int) -> tuple[None, ...]:
    if count > _MAX_NESTED:
        raise Refusal(f"combinations of more than {_MAX_NESTED} items are not compiled")
    return (None,) * count


def _each_with_a_later(chosen: Any, items: list[Any]) -> Iterator[Any]:
    return (((*row, items[at]), at + 1) for row, start in chosen for at in range(start, len(items)))
