"""Arrow's C structures for an input, and the growing buffers of an output."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_void_p
from typing import Any

from udfkit.lower import INT, brief, halt, status
from udfkit.lowlevel.cpython import call_python
from udfkit.lowlevel.intrinsics import below, free, malloc, move, unlikely
from udfkit.lowlevel.task import Task, stop, task

__udfkit_unchecked__ = True

MALFORMED, OFF_CPU, TOO_LONG, OUT_OF_MEMORY = 1, 2, 3, 4
"""Why a run gave up: an input cannot be read, or an output outgrows its offsets or memory."""


class ArrowArray(ctypes.Structure):
    """As the Arrow C data interface defines it."""


ArrowArray._fields_ = (
    ("length", c_int64),
    ("null_count", c_int64),
    ("offset", c_int64),
    ("n_buffers", c_int64),
    ("n_children", c_int64),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(ArrowArray))),
    ("dictionary", POINTER(ArrowArray)),
    ("release", c_void_p),
    ("private_data", c_void_p),
)


class ArrowDeviceArray(ctypes.Structure):
    """As the Arrow C device data interface defines it."""

    _fields_ = (
        ("array", ArrowArray),
        ("device_id", c_int64),
        ("device_type", c_int32),
        ("sync_event", c_void_p),
        ("reserved", c_int64 * 3),
    )


class ArrowArrayStream(ctypes.Structure):
    """As the Arrow C stream interface defines it."""

    _fields_ = (
        ("get_schema", c_void_p),
        ("get_next", c_void_p),
        ("get_last_error", c_void_p),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


class Buffer(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("capacity", c_int64),
        ("has_nulls", c_int64),  # Of a column's validity bitmap.
    )


class Writer(ctypes.Structure):
    """A task that writes arrays."""

    _fields_ = (
        ("task", Task),
        ("buffers", POINTER(Buffer)),
        ("grow", c_void_p),  # A Python callable: (buffer number, bytes), which updates the Buffer.
        ("trouble", c_int64),
        ("allocates", c_int64),  # Whether a buffer that grows is `malloc`'s, and not Python's.
    )


BUFFER_SIZE = ctypes.sizeof(Buffer)
_SPARE = 128


def writer() -> Any:
    return task().view(Writer)


def give_up(trouble: int) -> None:
    writer().trouble = trouble
    stop()


@brief
def _grow(buffer: Any, size: int) -> None:
    if not writer().allocates:
        call_python(writer().grow, ((buffer - writer().buffers) // BUFFER_SIZE, size), INT)
    elif moved := malloc(size := 2 * size + _SPARE):
        move(moved, buffer.data, buffer.capacity)
        free(buffer.data)
        buffer.data, buffer.capacity = moved, size
    else:
        give_up(OUT_OF_MEMORY)
        halt(status.STOPPED)


def ensure(buffer: Any, size: int) -> None:
    """Make a buffer hold `size` bytes. It may move."""
    if unlikely(below(buffer.capacity, size)):
        _grow(buffer, size)


def too_long() -> None:
    give_up(TOO_LONG)
    halt(status.STOPPED)


def size_in_words(rows: int, bits: int) -> int:
    """The bytes that `rows` values of `bits` take, rounded up to whole words."""
    return (rows * bits + 63 >> 6) * 8


def flat_size(rows: int, bits: int) -> int:
    """The bytes of a flat output. A loop that vectorises writes to the end of its 64 rows."""
    return size_in_words(rows + 63, bits)
