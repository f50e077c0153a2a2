"""Runs a program over a table or a batch, on as many threads as the work is worth."""

from __future__ import annotations

import collections
import contextvars
import functools
import threading
import time
from typing import Any

import pyarrow as pa

from udfkit.codegen.job import BLOCK
from udfkit.codegen.program import Program
from udfkit.expr import bound
from udfkit.layouts.binary import Binary
from udfkit.native.clocks import STARTED, run_started
from udfkit.runtime import morsels, parcels, progress
from udfkit.runtime import threads as pool
from udfkit.runtime.inputs import Placement
from udfkit.runtime.morsels import Morsel
from udfkit.runtime.ordering import FilterOrder
from udfkit.runtime.parallel import SharedRun
from udfkit.runtime.worker import OffsetsOverflow, Repeater, Worker
from udfkit.stored import to_stored

SMALL = 2**12
"""Fewer rows than this are never worth sharing among threads."""
WORTH_FAST_FORMS = 2**17
"""Rows, over all calls. Most plans that see fewer would compile two forms and gain nothing."""
_STEPS_OF_A_BAR = 100
_FEW_ROWS = 64
_WORTH_A_THREAD = 150_000
"""Nanoseconds of work, below which waking another thread costs more than it saves."""
_WORTH_A_MORSEL = 1_000_000
"""The same for a thread's next morsel, for which it needs the GIL and so may have to sleep."""
_MOST_TURNS = 32
_MORSEL_BYTES = 2**24
"""Of a morsel's fixed-width outputs. The memory pool uses buffers of this size again."""
_BETWEEN_LESSONS = 2**17
"""Rows after which a filter looks again at the order of its conditions."""

Piece = tuple[Morsel, list[pa.Array]]
"""A morsel and its outputs."""


class Scheduler:
    """Cuts the input into morsels, and runs a program on them with a pool of workers.

    `columns`, throughout, says where the data has each column that the program reads.

    A row's `weight` is how many rows' work it is: the size of a group, if it stands for one.

    Without `joins_batches`, each morsel of a table lies within one of its batches.
    """

    def __init__(self, program: Program, is_adaptive: bool, joins_batches: bool) -> None:
        self.program, self.order = program, FilterOrder(program, is_adaptive)
        self.failed_rows = 0
        self.replayed: collections.Counter[str] = collections.Counter()
        # Each batch may bring a dictionary of its own.
        self._joins_batches = joins_batches and not any(memo.key for memo in program.memos)
        widths = [layout.row_bits for layout in program.outputs]
        row_bytes = max(sum(widths) // 8, 8)
        is_parcelled = all(x.row_bits and (x.is_flat or type(x) is Binary) for x in program.outputs)
        is_parcelled &= not program.batch_arguments
        self.parcel_rows = min(parcels.LARGEST // row_bytes, SMALL) if is_parcelled else 0
        self.repeaters: list[Repeater] = []
        """Whoever takes one puts it back, or gives back its worker."""
        self._largest = max(_MORSEL_BYTES // row_bytes // BLOCK, 64) * BLOCK
        if self.order.is_adaptive:
            self._largest = min(self._largest, _BETWEEN_LESSONS)
        functions = [program.compiler(site.function) for site in program.sites]
        # Python holds the GIL anyway, and side effects should come in the order of the rows.
        self._is_serial = any(function.refusals for function in functions)
        has_state = program.memos or self.order.is_adaptive
        self._is_pure = not (has_state or program.is_volatile or self._is_serial)
        self._row_time, self._rows_so_far = 10.0, 0
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    def load(self) -> None:
        """Compile or load the machine code now, which the first run would otherwise do."""
        self.give_back(self.borrow(0))
        for code in self.program.code:
            assert code.unit

    def run_table(
        self, table: pa.Table, columns: Any, threads: int | None, weight: int = 1
    ) -> list[Piece]:
        parts = [table] if self._joins_batches else table.to_batches()
        count = self._thread_count(table.num_rows, threads, weight)
        advance = progress.begin(table.num_rows)
        cut = self._cut(parts, table.num_rows, count, weight, advance is not None)
        return self._run(cut, table.num_rows, count, columns, None, weight, advance)

    def run_batch(
        self, batch: pa.RecordBatch, columns: Any, threads: int | None, selection: Any = None
    ) -> list[Piece]:
        """The outputs in one piece, unless threads had to make several."""
        rows = batch.num_rows
        whole = Morsel(batch, 0, rows, 0, selection)
        if selection is not None:  # Its rows are neither streamed nor timed.
            return self._run([whole], 0, 1, columns)
        if (count := self._thread_count(rows, threads)) == 1:
            return self._run([whole], rows, 1, columns)
        cut = self._cut([batch], rows, count)
        if not self.program.has_exact_sizes:
            return self._run(cut, rows, count, columns)
        # Morsels start at whole words of the bitmaps, so that threads can share the buffers.
        into = [pa.allocate_buffer(size) for size in self.program.sizes(rows)]
        pieces = self._run(cut, rows, count, columns, into)
        nulls = [any(flags) for flags in zip(*(flags for _, flags in pieces))]
        return [(whole, self.program.assemble(into, rows, nulls))]

    def run_parcel(self, batch: pa.RecordBatch, placement: Placement, schema: pa.Schema) -> Any:
        """The outputs for a batch of under `parcel_rows` rows. It may add to `repeaters`."""
        worker, started = self.borrow(batch.num_rows), run_started()
        whole, columns = Morsel(batch, 0, batch.num_rows), placement.computed
        try:
            if not worker.run(whole, columns, started, 0, True):
                self._account(worker, whole, columns, started)
            result = worker.parcel(schema)
        except BaseException:
            self.give_back(worker)
            raise
        if self._is_pure and not any(worker.replayer.replayed):
            # A repeater counts no rows, so it takes many only once the fast forms have come.
            most = self.parcel_rows if self._rows_so_far >= WORTH_FAST_FORMS else _FEW_ROWS
            self.repeaters.append(worker.repeater(placement, most))
        else:
            self.give_back(worker)
        return result

    def borrow(self, rows: int) -> Worker:
        """A worker for a call of so many rows, of which it may get only some."""
        self._rows_so_far += rows
        if self._rows_so_far >= WORTH_FAST_FORMS:
            self.program.speed_up()
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker(self.program, self.order)
        worker.begin(rows)
        return worker

    def give_back(self, worker: Worker) -> None:
        worker.outputs.buffers.clear()
        if self.program.sites:
            worker.replayer.forget()
            with self._lock:
                for site, count in enumerate(worker.replayer.replayed):
                    if count:
                        self.replayed[self.program.sites[site].function.name] += count
                        worker.replayer.replayed[site] = 0
        self._idle.append(worker)

    def _run(
        self,
        cut: list[Morsel],
        rows: int,
        count: int,
        columns: Any,
        into: Any = None,
        weight: int = 1,
        advance: Any = None,
    ) -> list[Piece]:
        began = time.perf_counter_ns()
        work = functools.partial(self._work, columns, run_started(), into)
        if advance:
            work = functools.partial(_counted, work, advance)
        if count > 1:
            pieces = SharedRun(self, cut, work).finish(count)
        else:
            worker = self.borrow(rows)
            try:
                pieces = [piece for morsel in cut for piece in work(worker, morsel)]
            finally:
                self.give_back(worker)
        if rows * weight >= SMALL:
            self._row_time = (time.perf_counter_ns() - began) * count / (rows * weight)
        return pieces

    def _work(
        self, columns: Any, started: int, into: Any, worker: Worker, morsel: Morsel
    ) -> list[Piece]:
        """A morsel's outputs, or nothing if the worker was told to stop.

        If they go `into` buffers that threads share, whether each has nulls stands for it.
        """
        outputs = worker.outputs
        outputs.prepare(morsel.rows, into)
        try:
            is_plain = worker.run(morsel, columns, started, morsel.start if into else 0)
        except OffsetsOverflow:
            worker.job.stop_flag = 0
            work = functools.partial(self._work, columns, started, into, worker)
            return [piece for half in morsel.halves() for piece in work(half)]
        if not is_plain:
            if worker.job.stop_flag:
                return []
            self._account(worker, morsel, columns, started)
        return [(morsel, outputs.nulls() if into else outputs.take())]

    def _account(self, worker: Worker, morsel: Morsel, columns: Any, started: int) -> None:
        """Raise for a morsel's failures, or count them."""
        if worker.job.failed_row >= 0:
            raise self._error(worker, morsel, columns, started)
        with self._lock:
            self.failed_rows += worker.job.failures

    def _cut(
        self, parts: list[Any], rows: int, count: int, weight: int = 1, is_shown: bool = False
    ) -> list[Morsel]:
        """Every thread gets as many of the smallest morsels, and at least one."""
        turns = int(rows * weight * self._row_time / (count * _WORTH_A_MORSEL))
        least = -(-rows // (count * min(max(turns, 1), _MOST_TURNS)))
        unit = max(BLOCK // weight, 1)
        largest = (rows // _STEPS_OF_A_BAR // unit + 1) * unit if is_shown else self._largest
        return morsels.cut(parts, rows, count, min(largest, self._largest), least, unit)

    def _thread_count(self, rows: int, threads: int | None, weight: int = 1) -> int:
        worth = int(rows * weight * self._row_time / _WORTH_A_THREAD)
        if self._is_serial or threads == 1 or worth < 2:
            return 1
        return max(min(threads or pool.available(), worth, rows, rows * weight // SMALL), 1)

    def _error(self, worker: Worker, morsel: Morsel, columns: Any, started: int) -> Exception:
        row, places = worker.job.failed_row, dict(zip(self.program.columns, columns))
        failed = morsel.data.slice(row, 1)
        if isinstance(failed, pa.Table):
            failed = next(batch for batch in failed.to_batches() if batch.num_rows)

        def read(column: bound.Column) -> Any:
            return to_stored(failed.column(places[column.index]))[0]

        context = contextvars.copy_context()
        context.run(STARTED.set, started)
        return context.run(worker.replayer.error, row, morsel.before + row, read)


def _counted(work: Any, advance: Any, worker: Worker, morsel: Morsel) -> list[Piece]:
    pieces: list[Piece] = work(worker, morsel)
    advance(morsel.rows)
    return pieces
