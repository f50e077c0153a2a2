"""A small batch's fixed-width outputs, allocated and described by compiled code as one block.

Arrow then imports the batch in one call. Making it from Python, a buffer and an array at a time,
takes longer than computing a thousand rows.
"""

import ctypes
from ctypes import POINTER, c_void_p
from typing import Any

from udfkit.codegen.job import job
from udfkit.layouts.buffers import OUT_OF_MEMORY, ArrowArray, flat_size, give_up, writer
from udfkit.lower import task_address
from udfkit.lowlevel.intrinsics import fill, free, malloc

__udfkit_unchecked__ = True

LARGEST = 2**17
"""Bytes of values. Any one column of a parcel keeps all of it in memory."""
_LINE = 64


class _Column(ctypes.Structure):
    """One output's ArrowArray, with its buffer pointers."""

    _fields_ = (("array", ArrowArray), ("buffers", c_void_p * 2))


_COLUMN_SIZE = ctypes.sizeof(_Column)
_CHILDREN = POINTER(ArrowArray)


def _size(rows: int, bits: int) -> int:
    """The bytes of one buffer, in whole cache lines."""
    return flat_size(rows, bits) + _LINE - 1 & -_LINE


def open_parcel(rows: int) -> None:
    """Allocate the block for `rows` rows, and point the outputs into it.

    The block holds the columns' structures, a pointer to each, a null, and the buffers.
    """
    this, count = job(), job().output_count
    size = header = count * (_COLUMN_SIZE + 8) + 8
    for number in range(count):
        size += _size(rows, 1) + _size(rows, this.output_bits[number])
    this.parcel.private_data = block = malloc(size + _LINE)
    if not block:
        give_up(OUT_OF_MEMORY)
        return
    fill(block, 0, header)
    at = block + header + (-int(block + header) & _LINE - 1)
    for number in range(2 * count):
        buffer, bits = writer().buffers + number, this.output_bits[number >> 1]
        buffer.data, buffer.has_nulls = at, 0
        buffer.capacity = _size(rows, bits if number & 1 else 1)
        at += buffer.capacity


def close_parcel(rows: int, is_wanted: bool) -> None:
    """Describe what was written, in the job's `parcel`, or else free it."""
    parcel, count = job().parcel, job().output_count
    block = parcel.private_data
    if not is_wanted:
        free(block)
        return
    children = (block + count * _COLUMN_SIZE).view(_CHILDREN)
    for number in range(count):
        column, validity = block.view(_Column) + number, writer().buffers + 2 * number
        children[number] = _described(column.array, rows, column.buffers, 2)
        column.buffers[1] = validity[1].data
        if validity.has_nulls:
            column.buffers[0], column.array.null_count = validity.data, -1
    _described(parcel, rows, (children + count).view(c_void_p), 1)
    parcel.children, parcel.n_children = children, count


def _described(array: Any, rows: int, buffers: Any, count: int) -> Any:
    array.length, array.buffers, array.n_buffers = rows, buffers, count
    array.release = job().release_parcel
    return array


def release() -> None:
    """Free a parcel: the release callback of its ArrowArray.

    Arrow calls this with the array, which stands where compiled code is given its task.

    A column owns nothing: Arrow releases only the batch, once it has dropped all of its columns.
    """
    array = task_address().view(ArrowArray)
    free(array.private_data)
    array.release = None
