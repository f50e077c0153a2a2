"""A progress bar, on a terminal or in a notebook. Each pass over the rows fills it once."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

_bar: ContextVar[Any] = ContextVar("bar", default=None)


@contextlib.contextmanager
def shown(is_wanted: bool = True) -> Iterator[None]:
    if not is_wanted:
        yield
        return
    from tqdm.auto import tqdm

    with tqdm(unit=" rows", unit_scale=True) as bar:
        token = _bar.set(bar)
        try:
            yield
        finally:
            _bar.reset(token)


def is_shown() -> bool:
    return _bar.get() is not None


def begin(rows: int) -> Callable[[int], object] | None:
    """If a bar is shown, start it anew, and give the function that counts rows as done."""
    if (bar := _bar.get()) is None:
        return None
    bar.reset(rows)
    advance: Callable[[int], object] = bar.update
    return advance
