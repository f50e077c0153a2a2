"""`collections.deque`, as a list whose start moves up as items are taken from the left."""

import operator
from collections import deque
from typing import Any, NamedTuple

from udfkit.lower import decline, implements, inside, represents
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.lists import header, own, slots

__udfkit_unchecked__ = True

_MAX_MOVED = 4096
"""Adding on the left moves every item, so a longer deque is left to CPython."""


class _Deque(NamedTuple):
    items: Any
    limit: Any
    changes: Any
    """A list of one count, for CPython refuses to go on through a deque that has changed."""


Deque = represents(deque)(_Deque)
AnyDeque = deque[Any]


@implements(deque, fold=False)
def make(iterable: Any = (), maxlen: int | None = None) -> Any:
    if maxlen is not None and word(maxlen) < 0:
        raise ValueError
    items = list(iterable)
    return Deque(items if maxlen is None else items[max(len(items) - maxlen, 0) :], maxlen, [0])


def _changing(queue: Any) -> Any:
    inside(queue).changes[0] += 1
    return inside(queue).items


def _is_overfull(queue: Any) -> bool:
    items, limit, _ = inside(queue)
    return limit is not None and len(items) > limit


@implements(deque.append, fold=False)
def append(queue: AnyDeque, item: Any, /) -> None:
    _changing(queue).append(item)
    if _is_overfull(queue):
        pop_left(queue)


@implements(deque.appendleft, fold=False)
def append_left(queue: AnyDeque, item: Any, /) -> None:
    if len(queue) > _MAX_MOVED:
        decline()
    _changing(queue).insert(0, item)
    if _is_overfull(queue):
        pop(queue)


@implements(deque.pop, fold=False)
def pop(queue: AnyDeque, /) -> Any:
    return _changing(queue).pop()


@implements(deque.popleft, fold=False)
def pop_left(queue: AnyDeque, /) -> Any:
    items = _changing(queue)
    own(items)
    first, this = items[0], header(items)
    this.items, this.length, this.capacity = slots(items) + 1, this.length - 1, this.capacity - 1
    return first


@implements(len)
def length(queue: AnyDeque) -> int:
    return len(inside(queue).items)


@implements(bool)
def truth(queue: AnyDeque) -> bool:
    return len(queue) != 0


@implements(operator.getitem)
def get(queue: AnyDeque, index: int) -> Any:
    return inside(queue).items[index]


@implements(iter)
def iterate(queue: AnyDeque) -> Any:
    return _while_unchanged(queue, inside(queue).changes[0])


def _while_unchanged(queue: Any, before: int) -> Any:
    items, _, changes = inside(queue)
    for item in items:
        if changes[0] != before:
            break
        yield item
    if changes[0] != before:
        decline()
