"""Stops a worker from another thread, whether it is in compiled code or in a user's Python."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from udfkit.codegen.job import Job

_raise_in_thread = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_ulong, ctypes.py_object)(
    ("PyThreadState_SetAsyncExc", ctypes.pythonapi)
)


class Abandoned(BaseException):
    """Raised in a call whose result nobody waits for any more."""


class Stopper:
    """Stops one worker, by its flag or by an exception in its thread."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._thread = 0
        """The thread that is in a call from compiled code, or 0."""

    def stoppable(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any) -> Any:
            try:
                self._thread = threading.get_ident()
                if self._job.stop_flag:  # It was set while this thread waited for the GIL.
                    raise Abandoned
                return call(*args)
            finally:
                self._thread = 0

        return run

    def stop(self) -> None:
        self._job.stop_flag = 1
        # The GIL is held from reading the number to the end of the call, so it cannot go stale.
        _raise_in_thread(self._thread, Abandoned)
