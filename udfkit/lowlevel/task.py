"""What one thread's compiled code keeps as it runs, and how it notices an interrupt.

Code spends fuel as it works, and polls when that runs out. A round of a user's loop costs one unit,
which pays for scanning short values too. Whatever passes over a long value pays by its size: the
arena for a new chunk, and a scan that allocates nothing by `pace`, `spend_on` or `stretch`.
"""

import ctypes
import sys
from ctypes import POINTER, c_int, c_int64, c_void_p
from typing import Any

from udfkit import native
from udfkit.lower import (
    ADDRESS,
    INT,
    Effect,
    aloof,
    brief,
    decline,
    external,
    halt,
    implements,
    instruction,
    protocol,
    stack,
    status,
    task_address,
)
from udfkit.lowlevel.intrinsics import least, unlikely

__udfkit_unchecked__ = True

_FUEL = 4096
_STRETCH = 4096
"""Bytes, from which a value is long."""
_UNIT_BITS = 4
"""A unit of fuel pays for scanning 16 bytes."""
_POLL_NANOSECONDS = 20_000_000
_MAX_RECURSION = 200
"""Deeper calls are left to CPython, which has a limit of its own and a way to report it."""


class Task(ctypes.Structure):
    """One thread's state: its arena, its fuel and its stop flag.

    Starts as zeros, but for `host` and `stop`.
    """

    _fields_ = (
        ("fuel", c_int64),
        ("depth", c_int64),
        ("top", c_void_p),  # The arena's free room...
        ("end", c_void_p),
        ("chunk", c_void_p),  # ...and its newest chunk.
        ("allocated", c_int64),  # Bytes of new chunks in this call...
        ("largest", c_int64),  # ...and the largest request so far.
        ("stop", POINTER(c_int64)),  # Any thread may set it.
        ("next_poll", c_int64),  # Negative on a thread that signals never reach.
        ("host", c_void_p),  # The Python callable that compiled code calls back.
        ("exception", c_void_p * 3),  # What stopped the run, as PyErr_Fetch gives it.
        ("remembered", c_void_p),
        ("random", c_int64),
        ("started", c_int64),  # What `native.run_started` gives.
        ("noted", c_int64),  # These are for `lowlevel.notes`.
        ("note_uses", c_int64),
        ("notes", c_int64 * 128),
    )


take_gil = external("PyGILState_Ensure", [], c_int)
release_gil = external("PyGILState_Release", [c_int], None)
_check_signals = external("PyErr_CheckSignals", [], c_int)
_fetch_exception = external("PyErr_Fetch", [ADDRESS] * 3, None)
_clear_exception = external("PyErr_Clear", [], None)
# LLVM would hoist a plain load out of the loop that waits for it.
_load_flag = instruction(
    "load atomic i64, ptr $0 monotonic, align 8", [ADDRESS], INT, Effect.COSTLY
)
_set_flag = instruction(
    "store atomic i64 1, ptr $0 monotonic, align 8", [ADDRESS], None, Effect.COSTLY
)


def task() -> Any:
    return task_address().view(Task)


@implements(native.run_started, fold=False)
def run_started() -> int:
    return task().started


def is_stopped() -> bool:
    return _load_flag(task().stop) != 0


def _clock(name: str, name_before_3_13: str) -> Any:
    """One of CPython's clocks, in nanoseconds. None of them needs the GIL."""
    if sys.version_info < (3, 13):
        return external(name_before_3_13, [], INT)
    read_into = external(name, [ADDRESS], c_int)

    def read() -> int:
        now = stack(8).view(c_int64)
        read_into(now)
        return now[0]

    return read


nanoseconds = _clock("PyTime_PerfCounterRaw", "_PyTime_GetPerfCounter")
nanoseconds_since_1970 = _clock("PyTime_TimeRaw", "_PyTime_GetSystemClock")


def stop_for_exception() -> None:
    """Keep Python's pending exception for whoever started the run, and stop. Needs the GIL."""
    kept = task().exception
    if kept[0]:
        _clear_exception()
    else:
        _fetch_exception(kept, kept + 1, kept + 2)
    stop()


def stop() -> None:
    _set_flag(task().stop)


@aloof
@brief
def _poll() -> bool:
    """Look for signals if it is time to. Whether the run is stopped.

    No loop reads the fields that this changes, so one keeps its fuel and its lists in registers.
    The caller halts, so that LLVM sees which status it gives and drops the code for the others.
    """
    this = task()
    if this.next_poll >= 0 and not is_stopped():
        now = nanoseconds()
        if now >= this.next_poll:
            is_first, this.next_poll = this.next_poll == 0, now + _POLL_NANOSECONDS
            if not is_first:
                _run_signal_handlers()
    return is_stopped()


def _run_signal_handlers() -> None:
    state = take_gil()
    if _check_signals() < 0:
        stop_for_exception()
    release_gil(state)


@implements(protocol.spend, fold=False)
def spend(fuel: int) -> None:
    task().fuel -= fuel
    if unlikely(task().fuel < 0):
        if _poll():
            halt(status.STOPPED)
        task().fuel = _FUEL


def pace(at: int) -> None:
    """Spend fuel in a scan that may end early, as it goes on to offset `at` by a power of two."""
    if unlikely(at & _STRETCH - 1 == 0):
        spend(_STRETCH >> _UNIT_BITS)


def spend_on(size: int) -> None:
    """Spend the fuel for a whole pass over `size` bytes."""
    if unlikely(size > _STRETCH):
        spend(size >> _UNIT_BITS)


def stretch(left: int) -> int:
    """Pay for the next rounds of a user's loop over so many bytes, and say for how many."""
    rounds = least(left, _STRETCH)
    spend(rounds)
    return rounds


@implements(protocol.descend, fold=False)
def descend(levels: int) -> None:
    if levels > 0:
        spend(1)
        if task().depth >= _MAX_RECURSION:
            decline()
    task().depth += levels
