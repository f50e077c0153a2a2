"""Runs a call on all of the data: in compiled code, then in CPython for the rows that are left."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from udfkit.rowwise.job import Job, in_python
from udfkit.rowwise.kernel import Kernel, Leave, Source, kernel_for
from udfkit.runtime import fallback


class Outcome(NamedTuple):
    """Each row's result: in `values` if it is one of `rows`, and otherwise in `native`."""

    native: Any
    rows: Any
    values: list[Any]


def compiled(job: Job, data: Source, leave: Leave) -> Kernel:
    """The job's kernel. What does not compile is warned of or, if the job is strict, raised."""
    kernel = kernel_for(job.call, data, leave)
    is_partial = kernel.executable is not None
    fallback.report(job.name, job.call.function, kernel.refusals, is_partial, job.strict)
    return kernel


def run(job: Job, data: Source, kernel: Kernel, head: Sequence[Any] = ()) -> Outcome:
    """`head` has the results of the first rows, if CPython has run some already."""
    done, count = len(head), len(data)
    if kernel.executable is None or done == count > 0 or (done and not kernel.reads.holds()):
        return Outcome(
            None, np.arange(count), [*head, *in_python(job, data, np.arange(done, count))]
        )
    if not kernel.executable.is_compiled:
        kernel.executable.compile()
        if account := job.account:
            account.close()
    native = kernel.run(data, job.threads)
    if not native.null_count:
        return Outcome(native, np.arange(done), [*head])
    rows = done + np.flatnonzero(native[done:].is_null().to_numpy())
    # A row in CPython may change what compiled code read. From there on, all rows are CPython's.
    is_affordable = len(rows) <= kernel.reads.checks_for(count)
    values = in_python(job, data, rows, kernel.reads.holds) if is_affordable else []
    if len(rows) and not (values and kernel.reads.holds()):
        rest = np.arange(rows[len(values) - 1] + 1 if values else rows[0], count)
        rows = np.concatenate([rows[: len(values)], rest])
        values += in_python(job, data, rest)
    return Outcome(native, np.concatenate([np.arange(done), rows]), [*head, *values])
