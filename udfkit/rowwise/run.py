"""Runs a call on all of the data: in compiled code, then in CPython for the rows that are left."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from udfkit.errors import EvaluationError, as_users
from udfkit.rowwise.kernel import Call, Column, Kernel, Leave, kernel_for
from udfkit.runtime import fallback

_LONGEST_SHOWN = 80


class Data(Protocol):
    """The user's data, as compiled code and as CPython each need it."""

    def __len__(self) -> int: ...

    def column(self, key: Hashable) -> Column: ...

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        """Call `action` with what the function is to get, for each of these rows in turn."""

    def locate(self, row: int) -> tuple[int, str]:
        """A row's number in the user's data, and what else to say of where it is."""


@dataclass(frozen=True)
class Job:
    """A call, and the options of `apply` that all kinds of data share."""

    call: Call
    python: Callable[..., Any]
    """The call in CPython, on what `Data.visit` gives."""
    name: str
    on_error: str = "raise"
    """Also "own", to raise the function's exception itself."""
    strict: bool = False
    threads: int | None = None
    advice: str = 'Pass on_error="null" to get null for such rows.'

    def failure(self, error: Exception, row: int, place: str, given: tuple[Any, ...]) -> Exception:
        """What to raise for a row whose call raised `error`."""
        if self.on_error == "own":
            error.add_note(f"It was raised for row {row}{place}.")
            return as_users(error)
        call = f"{self.name}({', '.join(map(_shown, given))}){place}"
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
        failure = EvaluationError(row, call, reason)
        failure.__cause__ = error
        return failure.advising(self.advice)


def _shown(value: Any) -> str:
    text = repr(value.to_dict() if hasattr(value, "to_dict") else value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."


class Outcome(NamedTuple):
    """Each row's result: in `values` if it is one of `rows`, and otherwise in `native`."""

    native: Any
    rows: Any
    values: list[Any]


def compiled(job: Job, data: Data, leave: Leave) -> Kernel:
    """The job's kernel. What does not compile is warned of or, if the job is strict, raised."""
    kernel = kernel_for(job.call, data, leave)
    is_partial = kernel.executable is not None
    fallback.report(job.name, job.call.function, kernel.refusals, is_partial, job.strict)
    return kernel


def run(job: Job, data: Data, kernel: Kernel) -> Outcome:
    if kernel.executable is None:
        return Outcome(None, np.arange(len(data)), in_python(job, data, np.arange(len(data))))
    native = kernel.run(data, job.threads)
    if not native.null_count:
        return Outcome(native, np.empty(0, np.intp), [])
    rows = np.flatnonzero(native.is_null().to_numpy())
    # A row in CPython may change what compiled code read. From there on, all rows are CPython's.
    is_affordable = len(rows) <= kernel.reads.checks_for(len(data))
    values = in_python(job, data, rows, kernel.reads.holds) if is_affordable else []
    if not values or (not kernel.reads.holds()):
        rest = np.arange(rows[len(values) - 1] + 1 if values else rows[0], len(data))
        rows = np.concatenate([rows[: len(values)], rest])
        values += in_python(job, data, rest)
    return Outcome(native, rows, values)


class _Stop(BaseException):
    pass


def in_python(
    job: Job, data: Data, rows: Any, goes_on: Callable[[], bool] | None = None
) -> list[Any]:
    """The results of these rows, in order, up to one after which it is not to go on."""
    values: list[Any] = []
    function, keep = job.python, values.append

    def action(*given: Any) -> None:
        try:
            keep(function(*given))
        except Exception as error:
            if job.on_error != "null":
                raise job.failure(error, *data.locate(int(rows[len(values)])), given)  # noqa: B904
            keep(None)
        if goes_on and not goes_on():
            raise _Stop

    with contextlib.suppress(_Stop):
        data.visit(rows, action)
    return values


def counted(job: Job, data: Data, first: int = 0) -> Callable[[Any], Any]:
    """The call in CPython, for a loop of another's that gives it each row from `first` on."""
    function, row = job.python, first - 1

    def call(value: Any) -> Any:
        nonlocal row
        row += 1
        try:
            return function(value)
        except Exception as error:
            if job.on_error != "null":
                raise job.failure(error, *data.locate(row), (value,))  # noqa: B904
        return None

    return call
