"""The buffers that a job writes. They come from Arrow's memory pool, and grow on request."""

import ctypes
from typing import Any

import pyarrow as pa

from udfkit.codegen.job import Job
from udfkit.codegen.program import Program
from udfkit.errors import LimitError
from udfkit.layouts.buffers import Buffer

_HEADROOM = 1.1
_BOLDEST_FACTOR, _BOLDEST_STEP = 64, 2**28
_WORDS = len(Buffer._fields_)
_CAPACITY, _HAS_NULLS = Buffer.capacity.offset // 8, Buffer.has_nulls.offset // 8


def _modest(guess: int, seen: int) -> int:
    """A guess at a buffer's size, kept near what was seen: a few rows may be unlike the rest."""
    return min(guess, _BOLDEST_FACTOR * seen, seen + _BOLDEST_STEP)


class Outputs:
    """One worker's output buffers."""

    def __init__(self, program: Program, job: Job) -> None:
        self._program, self._job = program, job
        self.buffers: list[Any] = []
        table = (Buffer * (program.buffer_count + 1))()
        job.writer.buffers = table
        self._words = memoryview(table).cast("B").cast("q")
        self._columns = [
            (layout.assemble, start, start + layout.buffer_count, start * _WORDS + _HAS_NULLS)
            for layout, start in zip(program.outputs, program.buffer_starts)
        ]
        self._rows, self._sizes = -1, [0]
        self._last_rows, self._last_sizes = 1, [0] * program.buffer_count
        """The latest rows of input, and what they took of buffers whose size is not known."""

    def prepare(self, rows: int, into: list[Any] | None = None) -> None:
        program, words, buffers, at = self._program, self._words, self.buffers, 0
        if not program.has_exact_sizes:
            least = program.sizes(0 if program.is_filtered else rows)
            factor = rows / self._last_rows * _HEADROOM
            guesses = (_modest(int(size * factor), size) + 64 for size in self._last_sizes)
            self._sizes = list(map(max, least, guesses))
        elif rows != self._rows:
            self._sizes = program.sizes(rows)
        self._rows = rows
        buffers.clear()
        for size in self._sizes:
            if into:
                size = (buffer := into[len(buffers)]).size
            else:
                buffer = pa.allocate_buffer(size, None, not program.has_exact_sizes)
            buffers.append(buffer)
            words[at] = buffer.address
            words[at + _CAPACITY] = size
            words[at + _HAS_NULLS] = 0
            at += _WORDS

    def grow(self, number: int, size: int) -> tuple[int]:
        """Make room for the rest of the rows, as far as the rows so far foretell it."""
        job, buffer, at = self._job, self.buffers[number], number * _WORDS
        done = job.origin - job.request.start
        foretold = int(size * self._rows / (done + job.rows) * _HEADROOM) if done else 2 * size
        try:
            buffer.resize(max(size + size // 4, _modest(foretold, size)), shrink_to_fit=False)
        except MemoryError:
            raise LimitError(f"there is no memory for an output of {size:,} bytes") from None
        self._words[at], self._words[at + _CAPACITY] = buffer.address, buffer.size
        return (0,)

    def nulls(self) -> list[bool]:
        """Whether each output has any."""
        return [self._words[flag] != 0 for *_, flag in self._columns]

    def take(self) -> list[pa.Array]:
        """The arrays that were written. One with no null has no bitmap."""
        rows, buffers, arrays = self._rows, self.buffers, []
        if not self._program.has_exact_sizes:
            self._trim(rows := self._job.written)
        for assemble, start, stop, flag in self._columns:
            if not self._words[flag]:
                buffers[start] = None
            arrays.append(assemble(buffers[start:stop], rows))
        buffers.clear()
        return arrays

    def _trim(self, rows: int) -> None:
        self._last_rows, self._last_sizes = self._rows or 1, self._program.sizes(rows, self.buffers)
        for buffer, size in zip(self.buffers, self._last_sizes):
            if not rows:  # No stage has run, not even to write a first offset.
                ctypes.memset(buffer.address, 0, min(size, buffer.size))
            buffer.resize(size, shrink_to_fit=size * 1.5 + 1024 < buffer.size)
