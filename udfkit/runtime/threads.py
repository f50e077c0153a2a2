"""Threads that wait between runs, so that handing work to one costs only its waking."""

import queue
import threading
from collections.abc import Callable

from udfkit import system


class _Helper:
    """A thread that sleeps until it is given work."""

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._cores: set[int] = set()
        self._thread = threading.Thread(target=self._serve, name="udfkit", daemon=True)
        self._thread.start()

    def keep_off_this_core(self) -> None:
        """Keep the helper off the calling thread's core.

        When no core is idle, Linux wakes a thread on its waker's, where the two take turns.

        A library whose own threads spin between calls, as OpenBLAS's do, leaves none idle.
        """
        if (others := system.other_cores()) != self._cores and (thread := self._thread.native_id):
            self._cores = others
            system.confine(thread, others)

    def _serve(self) -> None:
        while True:
            self.inbox.get()()


_idle: list[_Helper] = []
system.after_fork(_idle.clear)
available = system.core_count


def start(work: Callable[[], None]) -> threading.Event:
    """Run `work`, which must not raise, on another thread. The event is set when it is done."""
    done = threading.Event()
    try:
        helper = _idle.pop()
    except IndexError:
        helper = _Helper()

    def job() -> None:
        try:
            work()
        finally:
            _idle.append(helper)
            done.set()

    helper.keep_off_this_core()
    helper.inbox.put(job)
    return done
