"""Reading and writing on other threads, beside the query. Arrow's functions give up the GIL."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar
from typing import Any, TypeVar

from udfkit.cli.terminal import HELD_NOTES, note

T = TypeVar("T")
R = TypeVar("R")

_SWITCH_SECONDS = 0.0002
"""How long a thread waits for the GIL after each of Arrow's functions, if another runs Python."""
_helpers: ContextVar[ThreadPoolExecutor | None] = ContextVar("helpers", default=None)
_is_over = threading.Event()


@contextmanager
def allowed(threads: int) -> Iterator[None]:
    """Outside this block, or with one thread, the functions below do their work in turn."""
    interval = sys.getswitchinterval()
    pool = ThreadPoolExecutor(2)
    outer = _helpers.set(pool if threads > 1 else None)
    sys.setswitchinterval(_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        _helpers.reset(outer)
        _is_over.set()
        try:
            pool.shutdown()
        finally:
            _is_over.clear()


def while_wanted(items: Iterable[T]) -> Iterator[T]:
    """For a long loop on a helper, which Ctrl-C does not reach."""
    for item in items:
        if _is_over.is_set():
            raise CancelledError
        yield item


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of them None. Each is made while the one before is in use."""
    if not (pool := _helpers.get()):
        yield from items
        return
    coming = _start(pool, next, items, None)
    while (item := coming()) is not None:
        coming = _start(pool, next, items, None)
        yield item
        del item


def mapped(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, but each result is made while the next item is."""
    if not (pool := _helpers.get()):
        yield from map(work, items)
        return
    started: list[Callable[[], R]] = []
    try:
        for item in items:
            earlier = [started.pop()()] if started else []
            started.append(_start(pool, work, item))
            del item
            while earlier:
                yield earlier.pop()
    except Exception:
        yield from (result() for result in started)  # What came before a failure is kept.
        raise
    yield from (result() for result in started)


def _start(pool: ThreadPoolExecutor, work: Callable[..., R], *args: Any) -> Callable[[], R]:
    """What waits for the work's result. Its notes are shown only then."""
    notes: list[str] = []
    (context := Context()).run(HELD_NOTES.set, notes)
    future = pool.submit(context.run, work, *args)

    def result() -> R:
        try:
            return future.result()
        finally:
            for each in notes:
                note(each)

    return result
