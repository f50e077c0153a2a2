"""A small batch's outputs of numbers and text, allocated and described by compiled code.

Arrow then imports the batch in one call. Making it from Python, a buffer and an array at a time,
takes longer than computing a thousand rows.
"""

import ctypes
import itertools
from ctypes import POINTER, c_int64, c_void_p
from typing import Any

from udfkit.codegen.job import job
from udfkit.layouts.buffers import OUT_OF_MEMORY, ArrowArray, flat_size, give_up, writer
from udfkit.lower import attempt, brief, halt, status, task_address
from udfkit.lowlevel.intrinsics import address_at, fill, free, malloc
from udfkit.runtime.driver import drive, goes_on

__udfkit_unchecked__ = True

LARGEST = 2**17
"""Bytes of values. Any one column of a parcel keeps all of it in memory."""
_LINE = 64
_FEW_CALLS, _small_calls = 8, itertools.count()


class _Column(ctypes.Structure):
    """One output's ArrowArray, with its buffer pointers. The third is text's, and a block apart."""

    _fields_ = (("array", ArrowArray), ("buffers", c_void_p * 3))


_COLUMN_SIZE = ctypes.sizeof(_Column)
_CHILDREN = POINTER(ArrowArray)


def _size(rows: int, bits: int) -> int:
    """The bytes of one buffer, in whole cache lines."""
    return flat_size(rows + 1, bits) + _LINE - 1 & -_LINE


def are_worthwhile() -> bool:
    """Count a small call. A process that makes only a few need not compile this module."""
    return next(_small_calls) >= _FEW_CALLS


@brief
def drive_parcel() -> None:
    """`drive`, for all of a batch, whose outputs it leaves in the job's `parcel`."""
    this = job()
    this.request.stop, this.writer.allocates = this.batch.array.length, True
    _open(this.request.stop)
    is_eventful = attempt(drive)[0] != status.OK
    _close(goes_on())
    this.writer.allocates = False
    if is_eventful:
        halt(status.STOPPED)


def _open(rows: int) -> None:
    """Allocate the block for up to `rows` rows, and point the outputs into it.

    The block holds the columns' structures, a pointer to each, a null, and the buffers.
    """
    this, count, number = job(), job().output_count, 0
    size = header = count * (_COLUMN_SIZE + 8) + 8
    while number < count:
        size += _size(rows, 1) + _size(rows, this.outputs[number].bits)
        number += 1
    this.parcel.private_data = block = malloc(size + _LINE)
    if not block:
        give_up(OUT_OF_MEMORY)
        return
    fill(block, 0, header)
    at, buffer, number = block + header + (-int(block + header) & _LINE - 1), writer().buffers, 0
    while number < count:
        output = this.outputs + number
        buffer.data, buffer.capacity, buffer.has_nulls = at, _size(rows, 1), 0
        buffer[1].data, buffer[1].capacity = at + buffer.capacity, _size(rows, output.bits)
        buffer[1].data.view(c_int64)[0] = 0  # No stage writes a first offset if no row is kept.
        if output.is_text:
            buffer[2].data, buffer[2].capacity = None, 0
        at, buffer = buffer[1].data + buffer[1].capacity, buffer + 2 + output.is_text
        number += 1


def _close(is_wanted: bool) -> None:
    """Describe what was written, in the job's `parcel`, or else free it."""
    this, parcel, count = job(), job().parcel, job().output_count
    if not (block := parcel.private_data):
        return
    children, buffer, number = (block + count * _COLUMN_SIZE).view(_CHILDREN), writer().buffers, 0
    while number < count:
        column, buffers = block.view(_Column) + number, 2 + this.outputs[number].is_text
        children[number] = _described(column.array, column.buffers, buffers)
        column.buffers[1] = buffer[1].data
        column.buffers[2] = buffer[2].data if buffers == 3 else address_at(0)
        if buffer.has_nulls:
            column.buffers[0], column.array.null_count = buffer.data, -1
        buffer, number = buffer + buffers, number + 1
    _described(parcel, (children + count).view(c_void_p), 1)
    parcel.children, parcel.n_children = children, count
    if not is_wanted:
        _free(parcel)


def _described(array: Any, buffers: Any, count: int) -> Any:
    array.length, array.buffers, array.n_buffers = job().written, buffers, count
    array.release = job().release_parcel
    return array


def _free(array: Any) -> None:
    number = 0
    while array.private_data and number < array.n_children:
        free(array.private_data.view(_Column)[number].buffers[2])
        number += 1
    free(array.private_data)
    array.release = None


@brief
def release() -> None:
    """Free a parcel: the release callback of its ArrowArray.

    Arrow calls this with the array, which stands where compiled code is given its task.

    A column owns nothing: Arrow releases only the batch, once it has dropped all of its columns.
    """
    _free(task_address().view(ArrowArray))
