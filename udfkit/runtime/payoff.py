"""When compiling pays: work starts in CPython, and is compiled once its rows outweigh the wait."""

from __future__ import annotations

import functools
import os
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar

from udfkit.errors import InputError
from udfkit.jit import cache

_SECONDS = {(False, False): 1.1, (False, True): 0.2, (True, False): 0.12, (True, True): 0.01}
"""What a small compile takes, by whether the compiler has started and the code is cached."""
_FIRST_ROWS, _FEW_ROWS = 32, 1000
_TELLING, _LONGEST_STEP = 0.002, 0.1
"""In seconds. A step that is shorter than the first is mostly fixed cost."""
ROWS_TO_COME = ContextVar("rows to come", default=0)
"""Those of later calls, where the caller knows of them."""


def is_eager() -> bool:
    """Whether UDFKIT_COMPILE says to compile always."""
    mode = os.environ.get("UDFKIT_COMPILE") or "auto"
    if mode not in ("auto", "eager"):
        raise InputError(f'UDFKIT_COMPILE is "auto" or "eager", not {mode!r}')
    return mode == "eager"


class Account:
    """What one piece of work has cost in CPython since it was last compiled, over all its calls."""

    def __init__(self, name: str, size: int) -> None:
        self._name, self._scale = name, 1 + size / 50
        self._spent = self._row_time = 0.0
        self._is_cached: bool | None = None
        self.was_compiled = False

    def start(
        self, rows: int, step: Callable[[int, int], object], only_to_see: bool = False
    ) -> int:
        """Have `step` run ranges of rows while compiling would not pay, and say how many it did.

        With `only_to_see`, it also stops once it knows that compiling will not pay.
        """
        done, size, is_in_doubt = 0, _FIRST_ROWS, False
        while done < rows and not self.pays(rows - done):
            if only_to_see and (self._row_time or rows <= _FEW_ROWS):
                break
            count, began = min(size, rows - done), time.perf_counter()
            step(done, done + count)
            seconds = time.perf_counter() - began
            self.charge(count, seconds)
            done, is_short = done + count, seconds < _LONGEST_STEP
            # An import, the collector or another thread can hold up one step, so it takes two.
            if is_in_doubt := is_short and not is_in_doubt and self.pays(rows - done):
                self._row_time = 0.0
            elif is_short:
                size *= 4
        return done

    def charge(self, rows: int, seconds: float, is_telling: bool = False) -> None:
        self._spent += seconds
        if rows and (is_telling or seconds > _TELLING or rows >= 2 * _FEW_ROWS):
            self._row_time = seconds / rows

    def pays(self, rows: int) -> bool:
        """Whether to compile before so many more rows."""
        cost = (self._spent + (rows + ROWS_TO_COME.get()) * self._row_time) / self._scale
        has_started = "udfkit.jit.loops" in sys.modules
        if cost < _SECONDS[has_started or self.was_compiled, True]:
            return False
        if self._is_cached is None:
            self._is_cached = cache.load(self._key) is not None
        return cost >= _SECONDS[has_started, self._is_cached]

    def close(self) -> None:
        """Note that the work has been compiled. Other processes take that as a hint."""
        if not (self._is_cached or self.was_compiled):
            cache.store(self._key, b"")
        # Work that is compiled a second time may differ each time, in a constant.
        self._spent, self._is_cached, self.was_compiled = 0.0, not self.was_compiled, True

    @property
    def _key(self) -> str:
        return cache.digest("compiled", self._name)


account_of = functools.lru_cache(maxsize=1024)(Account)
"""Takes a text that tells the work from most others, and its size in calls."""
