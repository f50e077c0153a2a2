"""Shares a run's morsels among threads, and stops them all for the first failure."""

from __future__ import annotations

import contextvars
import functools
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from udfkit.runtime import threads
from udfkit.runtime.morsels import Morsel
from udfkit.runtime.stopping import Abandoned
from udfkit.runtime.worker import Worker

Result = TypeVar("Result")


class Lender(Protocol):
    """What a shared run borrows its workers from."""

    def borrow(self, rows: int) -> Worker: ...
    def give_back(self, worker: Worker) -> None: ...


class SharedRun(Generic[Result]):
    """One run's morsels, shared among threads.

    Morsels are taken in order, so the first to fail holds the lowest failing row.
    """

    def __init__(
        self,
        workers: Lender,
        morsels: list[Morsel],
        work: Callable[[Worker, Morsel], list[Result]],
    ) -> None:
        self._workers, self._work = workers, work
        self._pending = iter(list(enumerate(morsels)))
        self._results: list[list[Result]] = [[] for _ in morsels]
        self._rows = morsels[-1].before + morsels[-1].stop
        self._errors: dict[int, BaseException] = {}
        self._busy: dict[Worker, int] = {}
        self._limit = len(morsels)
        self._lock = threading.Lock()

    def finish(self, count: int) -> list[Result]:
        helpers = []
        try:
            for _ in range(count - 1):
                take_part = functools.partial(contextvars.copy_context().run, self._take_part)
                helpers.append(threads.start(take_part))
            self._take_part()
            for done in helpers:
                done.wait()
        except BaseException as interrupt:
            self._fail(-1, interrupt)
        if self._errors:
            for done in helpers:
                done.wait()
            error = self._errors[min(self._errors)]
            self._errors.clear()
            raise error
        return [result for results in self._results for result in results]

    def _take_part(self) -> None:
        number, worker = -1, None
        try:
            worker = self._workers.borrow(self._rows)
            while True:
                with self._lock:  # With no GIL, a shared iterator may give an item twice.
                    number, morsel = next(self._pending, (len(self._results), None))
                    if morsel is None or number >= self._limit:
                        break
                    self._busy[worker] = number
                self._results[number] = self._work(worker, morsel)
        except Abandoned:
            pass
        except BaseException as error:
            self._fail(number if isinstance(error, Exception) else -1, error)
        if worker:
            with self._lock:
                self._busy.pop(worker, None)
            self._workers.give_back(worker)

    def _fail(self, number: int, error: BaseException) -> None:
        with self._lock:
            self._errors.setdefault(number, error)
            self._limit = min(self._limit, number)
            for worker, working_on in list(self._busy.items()):
                if working_on > number:
                    worker.stopper.stop()
