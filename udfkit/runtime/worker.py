"""One thread's side of a run: it sets up a job, calls the driver, and answers its calls back."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from udfkit.codegen.job import STAGING, Job, Output, Request, StageEntry
from udfkit.codegen.program import Code, Program
from udfkit.errors import InputError, LimitError
from udfkit.jit import loops, units
from udfkit.jit.routine import Routine
from udfkit.layouts import buffers as troubles
from udfkit.layouts.blocks import ROOM
from udfkit.lower import Session
from udfkit.lowlevel import cpython
from udfkit.runtime import inputs, parcels
from udfkit.runtime.driver import drive
from udfkit.runtime.memos import Memos
from udfkit.runtime.morsels import Morsel
from udfkit.runtime.ordering import FilterOrder
from udfkit.runtime.outputs import Outputs
from udfkit.runtime.replay import Replayer
from udfkit.runtime.stopping import Abandoned, Stopper

_CACHE_BYTES = 2**24
"""A run that moves more evicts its first outputs before anything reads them."""
_pack_request = struct.Struct(f"{len(Request._fields_)}q").pack_into
_REQUEST = Job.request.offset
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
import_batch = pa.RecordBatch._import_from_c

Repeater = tuple["Worker", int, pa.Schema, inputs.Placement | None, Any, int, int, int]
"""All that a small call needs: the worker, the most rows, the input's schema and any work to admit
it, the driver, and the addresses of the batch, the job and the parcel."""


class OffsetsOverflow(Exception):
    """An output has more text, or more items, than its 32-bit offsets can count."""


@functools.cache
def _routine(function: Callable[[], None]) -> Routine:
    return Session().lower(function).routine


@functools.cache
def compiled(function: Callable[[], None]) -> Any:
    """A function of the job, as C calls it."""
    unit = units.load_routine(_routine(function))
    code: Any = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(unit.address)
    code.unit = unit
    return code


def _load_general(program: Program, stages: Any, at: int, number: int) -> tuple[int]:
    stages[at].general, stages[at].general_slots = program.general(number).addresses
    return (0,)


def _refuse_replay(*_: Any) -> None:
    raise Abandoned


class Worker:
    """One thread's job, buffers and callbacks, which are used again from run to run."""

    def __init__(self, program: Program, order: FilterOrder) -> None:
        loops.prepare(_routine(drive), [x for code in program.code for x in code.primitives])
        self.program, self.order, self._drive = program, order, compiled(drive)
        self.job = job = Job(block_size=program.block_size, raises=program.raises)
        self._address = ctypes.addressof(job)
        self._batch_address = self._address + Job.batch.offset
        self._stream_address = self._address + Job.stream.offset
        self._parcel_address = self._address + Job.parcel.offset
        self._task = task = job.writer.task
        task.host = cpython.HOST
        task.stop = ctypes.cast(self._address + Job.stop_flag.offset, type(task.stop))
        job.is_timed = order.is_adaptive

        self._scratch = ctypes.create_string_buffer(sum(program.temporaries))
        job.scratch = ctypes.addressof(self._scratch)
        self._rooms = ctypes.create_string_buffer(ROOM * len(program.columns))
        job.rooms = ctypes.addressof(self._rooms)
        self._staging = ctypes.create_string_buffer(STAGING * program.buffer_count + 64)
        self._memos = Memos(program, job) if program.memos else None
        job.stages = self._stages = (StageEntry * len(program.stages))()
        job.stage_count = len(program.stages)
        job.filter_stages = sum(stage.group.is_filter for stage in program.stages)
        outputs = [Output(layout.row_bits, not layout.is_flat) for layout in program.outputs]
        job.output_count, job.outputs = len(outputs), (Output * len(outputs))(*outputs)
        self._arranged: Sequence[int] = ()
        self._code: Sequence[Code] = ()
        self._columns: Any = None

        self.outputs = Outputs(program, job)
        self.replayer = Replayer(program, self.outputs.buffers, job)
        self.stopper = Stopper(job)
        # The callbacks hold no reference to the worker, so that dropping a plan frees it at once.
        self._replay = self.stopper.stoppable(self.replayer.replay)
        self._callbacks = (
            self.outputs.grow,
            self._replay,
            self.stopper.stoppable(self.replayer.call_batch),
            functools.partial(_load_general, program, self._stages),
        )
        job.writer.grow, job.replay, job.call_batch, job.load_general = map(id, self._callbacks)

    def begin(self, rows: int) -> None:
        """Get ready for a call of so many rows."""
        job = self.job
        job.stop_flag, job.staging, job.replay = 0, None, id(self._replay)
        if rows and rows * self.program.row_bytes >= _CACHE_BYTES:
            job.staging = ctypes.addressof(self._staging) + 63 & -64

    def run(
        self, morsel: Morsel, columns: Any, started: int, written: int, is_parcel: bool = False
    ) -> bool:
        """Write the outputs from row `written` on. False if it was stopped, or a row failed."""
        job = self.job
        data, start, stop, _, selection = morsel
        if self._arranged is not self.order.stages or self._code is not self.program.code:
            self._arrange()
        if columns is not self._columns:
            job.columns = self._columns = columns
        if selection is not None:
            job.selection_width = width = selection.type.byte_width
            job.selection = selection.buffers()[1].address + selection.offset * width
            job.selection_left = len(selection)
        if self._memos:
            self._memos.prepare(data, stop - start, columns, started)
        if self.program.sites:
            self.replayer.begin(stop - start)
        gets_signals = threading.get_ident() == threading.main_thread().ident
        is_table = type(data) is pa.Table
        _pack_request(job, _REQUEST, start, stop, is_table, written, started, gets_signals)
        if is_parcel and not job.release_parcel:
            self._load_release()
        driver = compiled(parcels.drive_parcel) if is_parcel else self._drive
        try:
            if is_table:
                data.slice(start, stop - start).to_reader()._export_to_c(self._stream_address)
            else:
                data._export_to_c_device(self._batch_address)
            is_eventful = driver(self._address)
            if is_eventful and self._memos and job.failed_row >= 0:
                self._memos.forget()
            if self.order.is_adaptive:
                self.order.learn(self._stages)
            if is_eventful and job.stop_flag:
                self._explain_stop()
                self._clear()
        except BaseException:
            self._clear()
            raise
        return not is_eventful

    def parcel(self, schema: pa.Schema) -> pa.RecordBatch:
        return import_batch(self._parcel_address, schema)

    def repeater(self, placement: inputs.Placement, most_rows: int) -> Repeater:
        """For batches like the last, which was run for a parcel, with no memo and no side effect.

        Any thread may use it. A call that declines stops it, and the batch is then run as usual.
        """
        self.job.replay, self.job.request.gets_signals = id(_refuse_replay), True
        to_admit = placement if placement.narrow_to is not None or placement.not_null else None
        addresses = self._batch_address, self._address, self._parcel_address
        driver = compiled(parcels.drive_parcel)
        return self, most_rows, placement.schema, to_admit, driver, *addresses

    def abandon(self) -> None:
        """Drop what a repeater's run has left. Raises what stopped it, if that was an exception."""
        try:
            with contextlib.suppress(Abandoned):
                cpython.raise_kept(self._task.exception)
        finally:
            self._clear()

    def _load_release(self) -> None:
        self.job.release_parcel = ctypes.cast(compiled(parcels.release), ctypes.c_void_p)

    def _clear(self) -> None:
        """Drop what a stopped run leaves, even if Ctrl-C came just before the driver or after."""
        job = self.job
        job.writer.trouble, job.failed_row = 0, -1
        if self._memos:
            self._memos.forget()
        for held in job.stream, job.batch.array, job.parcel:
            if held.release:
                _Release(held.release)(ctypes.addressof(held))
        with contextlib.suppress(BaseException):
            cpython.raise_kept(self._task.exception)

    def _arrange(self) -> None:
        order, code = self.order.stages, self.program.code
        for at, number in enumerate(order):
            self._stages[at] = StageEntry(*code[number].addresses, number)
        self._arranged, self._code, self.job.uses_arena = order, code, self.program.uses_arena

    def _explain_stop(self) -> None:
        """Raise the reason, unless that is another thread's failure."""
        trouble = self.job.writer.trouble
        cpython.raise_kept(self._task.exception)
        if trouble == troubles.TOO_LONG:
            raise OffsetsOverflow
        if trouble == troubles.MALFORMED:
            raise InputError(
                "a column is malformed: an offset or an index points outside its data. "
                "validate(full=True) on the data says which."
            )
        if trouble == troubles.OFF_CPU:
            raise InputError("the data is not in main memory")
        if trouble == troubles.OUT_OF_MEMORY:
            raise LimitError("a value of the input is over 2 GiB, or there is no memory to read it")
