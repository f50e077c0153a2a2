"""The memory that one thread's stages share as they work through a range of rows."""

import ctypes
from ctypes import POINTER, c_int64, c_uint16, c_void_p
from typing import Any

from udfkit.layouts.blocks import BITMAP
from udfkit.layouts.buffers import ArrowArray, ArrowArrayStream, ArrowDeviceArray, Writer
from udfkit.lowlevel.task import task

__udfkit_unchecked__ = True

BLOCK = 1024
"""Rows that pass through all the stages together, so that what lies between them stays in L1."""
BATCH_BLOCK = 8 * BITMAP
"""The same for a plan that calls a batch function, whose every call has a fixed cost."""
STAGING = 512
"""Bytes for each buffer of an output: together, room for 64 of its widest values."""

Mask = c_int64 * (BATCH_BLOCK // 64)


class StageEntry(ctypes.Structure):
    """A stage as the driver sees it: its code, its slots and its counters."""

    _fields_ = (
        ("function", c_void_p),
        ("slots", c_void_p),
        ("number", c_int64),
        ("general", c_void_p),  # Its general form: null until it first asks for that.
        ("general_slots", c_void_p),
        ("nanoseconds", c_int64),  # These three are summed for the stages of a filter.
        ("rows_in", c_int64),
        ("rows_out", c_int64),
    )


class Output(ctypes.Structure):
    """What a parcel needs to know of an output."""

    _fields_ = (("bits", c_int64), ("is_text", c_int64))


class Request(ctypes.Structure):
    """What changes from one call of the driver to the next."""

    _fields_ = (
        ("start", c_int64),
        ("stop", c_int64),  # A parcel is of all its batch's rows, whatever this says.
        ("is_table", c_int64),  # Whether those rows are in `stream`, and not in `batch`.
        ("written", c_int64),  # Rows of the outputs that are another thread's.
        ("started", c_int64),
        ("gets_signals", c_int64),
    )


class Job(ctypes.Structure):
    """The state of one thread's run, shared by Python, the driver and the stages."""

    _fields_ = (
        ("writer", Writer),
        ("stop_flag", c_int64),
        ("is_current", c_int64),  # Whether the code of split functions is sure to be right.
        # The plan.
        ("stages", POINTER(StageEntry)),
        ("stage_count", c_int64),
        ("filter_stages", c_int64),
        ("block_size", c_int64),
        ("raises", c_int64),
        ("is_timed", c_int64),
        ("uses_arena", c_int64),
        ("scratch", c_void_p),
        ("rooms", c_void_p),  # For each column, where a block that needs padding is copied.
        ("staging", c_void_p),  # Null unless the outputs are too large to stay in the cache.
        ("memos", c_void_p),
        ("output_count", c_int64),  # These three are for parcels.
        ("outputs", POINTER(Output)),
        ("release_parcel", c_void_p),
        # Python callables.
        ("replay", c_void_p),
        ("load_general", c_void_p),
        ("call_batch", c_void_p),
        # The input.
        ("request", Request),
        ("stream", ArrowArrayStream),
        ("batch", ArrowDeviceArray),
        ("columns", POINTER(c_int64)),  # Where the batch has each column that the plan reads.
        ("selection", c_void_p),
        ("selection_left", c_int64),
        ("selection_width", c_int64),
        # The outcome.
        ("written", c_int64),
        ("failed_row", c_int64),
        ("failures", c_int64),
        ("parcel", ArrowArray),
        # The block.
        ("first", c_int64),  # Its first row's number in the batch...
        ("origin", c_int64),  # ...and in the table, or the batch, that the request counts in.
        ("rows", c_int64),
        ("kept", c_int64),  # The rows that are alive as a stage begins.
        ("alive", Mask),  # Rows that no condition has yet found false.
        ("not_true", Mask),  # Rows that some condition has found null, or failed on.
        ("failed", Mask),
        ("places", c_uint16 * (BATCH_BLOCK + 8)),  # See `layouts.gathering.Kept`.
    )


def job() -> Any:
    return task().view(Job)
