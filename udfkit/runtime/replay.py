"""The calls that compiled code hands to CPython, and the error that explains a failed row."""

from __future__ import annotations

import ctypes
import decimal
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from udfkit.codegen.job import Job
from udfkit.codegen.program import Program
from udfkit.errors import EvaluationError
from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, error_of, evaluate_row
from udfkit.limits import VALUE_SIZE
from udfkit.lower import status
from udfkit.stored import from_stored, to_stored

_TOO_LARGE = f"a value would be larger than {VALUE_SIZE:,} bytes, or than the memory that is free"


class Replayer:
    """Makes one worker's calls in CPython, and keeps their failures for the error."""

    def __init__(self, program: Program, buffers: list[Any], job: Job) -> None:
        self.program, self._buffers, self._job = program, buffers, job
        self._functions = [program.compiler(site.function) for site in program.sites]
        self._has_split = any(function.is_split for function in self._functions)
        self._checks_left, self._is_watching = 0, False
        self.replayed = [0] * len(program.sites)
        """How many calls each site has sent here."""
        self._failures: dict[int, list[Failure]] = {}
        """Those of the latest rows, if one of them may be needed for an error."""
        self._batch_results: dict[int, Any] = {}

    def begin(self, rows: int) -> None:
        """Get ready for a morsel. Each numbers its rows afresh."""
        self.forget()
        if self._has_split:
            self._checks_left = 1 + self.program.compiler.session.reads.checks_for(rows)
            self._check()

    def _check(self) -> None:
        """Any call in CPython may change what the code of a split function was made from."""
        self._checks_left -= 1
        is_current = self._checks_left >= 0 and self.program.compiler.session.reads.holds()
        self._job.is_current = self._is_watching = is_current

    def replay(self, site: int, row: int, code: int, args: tuple[Any, ...]) -> tuple[Any]:
        """Make a call in CPython, and give its result and whether it failed."""
        compiled = self._functions[site]
        try:
            if code == status.TOO_LARGE:
                raise MemoryError(_TOO_LARGE)
            self.replayed[site] += 1
            if compiled.refusals:
                return ((compiled.entry(*args), False),)
            with decimal.localcontext(self.program.compiler.context):
                return ((compiled.entry(*args), False),)
        except Exception as exception:
            self._note(row, Failure(self.program.sites[site], args, exception))
            return ((None, True),)
        finally:
            if self._is_watching:
                self._check()

    def call_batch(self, site: int, count: int, rows_address: int) -> tuple[Any]:
        """Call a batch function on the arguments that have been written for it."""
        node, (start, layouts) = self.program.sites[site], self.program.batch_arguments[site]
        arrays = []
        for layout in layouts:
            # Copies: the function may keep its arguments, and the next block overwrites these.
            written = self._buffers[start : start + layout.buffer_count]
            sizes = layout.sizes(count, written)
            copies = [
                pa.py_buffer(b[: min(n, b.size)].to_pybytes()) for b, n in zip(written, sizes)
            ]
            arrays.append(layout.assemble(copies, count))
            start += layout.buffer_count
        rows, failed = (ctypes.c_int64 * count).from_address(rows_address), bytearray(count)

        def call(first: int, size: int) -> list[pa.Array]:
            """If the function raises, halve the rows until those that fail stand alone."""
            part = [array.slice(first, size) for array in arrays]
            try:
                return [node.function.entry(*part)]
            except Exception as exception:
                if size == 1:
                    failed[first] = True
                    args = tuple(to_stored(array)[0] for array in part)
                    self._note(rows[first], Failure(node, args, exception))
                    return [from_stored([None], node.type)]
            return call(first, size // 2) + call(first + size // 2, size - size // 2)

        parts = call(0, count)
        if self._is_watching:
            self._check()
        capsule = (parts[0] if len(parts) == 1 else pa.concat_arrays(parts)).__arrow_c_array__()[1]
        self._batch_results[site] = capsule, (flags := pa.py_buffer(failed))
        return ((_capsule_pointer(capsule, b"arrow_array"), flags.address),)

    def forget(self) -> None:
        self._failures.clear()
        self._batch_results.clear()

    def error(self, row: int, number: int, read: Callable[[bound.Column], Any]) -> EvaluationError:
        """Why `row` of a morsel's data, which is row `number` of the input, failed."""
        noted, query = self._failures.get(row, []), self.program.query
        if noted and self.program.is_volatile:
            return error_of(noted[0], number)
        with decimal.localcontext(self.program.compiler.context):
            known: dict[bound.Node, Any] = {failure.call: failure for failure in noted}
            for root in (root for root in query.roots if not isinstance(root, bound.RowNumber)):
                if isinstance(outcome := evaluate_row([root], read, known)[0], Failure):
                    return error_of(outcome, number)
        return EvaluationError(number, "a function", f"MemoryError: {_TOO_LARGE}")

    def _note(self, row: int, failure: Failure) -> None:
        if self.program.raises:
            if self._failures and abs(row - next(iter(self._failures))) > self.program.block_size:
                size = self.program.block_size
                self._failures = {r: f for r, f in self._failures.items() if abs(row - r) < size}
            self._failures.setdefault(row, []).append(failure)


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
