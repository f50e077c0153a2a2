"""Reading and writing on other threads, beside the query. Arrow's functions give up the GIL."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SWITCH_SECONDS = 0.0002
"""How long a thread waits for the GIL after each of Arrow's functions, if another runs Python."""
_helpers: ContextVar[ThreadPoolExecutor | None] = ContextVar("helpers", default=None)


@contextmanager
def allowed(threads: int) -> Iterator[None]:
    """Outside this block, or with one thread, the functions below do their work in turn."""
    interval = sys.getswitchinterval()
    with ThreadPoolExecutor(2) as pool:
        outer = _helpers.set(pool if threads > 1 else None)
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            yield
        finally:
            sys.setswitchinterval(interval)
            _helpers.reset(outer)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None. Each is made while the one before is in use."""
    if not (pool := _helpers.get()):
        yield from items
        return
    coming = pool.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = pool.submit(next, items, None)
        yield item
        del item


def mapped(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, but each result is made while the next item is."""
    if not (pool := _helpers.get()):
        yield from map(work, items)
        return
    started: list[Future[R]] = []
    try:
        for item in items:
            earlier = [started.pop().result()] if started else []
            started.append(pool.submit(work, item))
            del item
            while earlier:
                yield earlier.pop()
    except Exception:
        yield from (each.result() for each in started)  # What came before a failure is kept.
        raise
    yield from (each.result() for each in started)
