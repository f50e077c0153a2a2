"""The stage that calls a batch function on the rows of a block that reach it."""

from ctypes import c_int64, c_uint8
from typing import Any

from udfkit.codegen.calls import Outcome
from udfkit.codegen.job import job
from udfkit.codegen.primitives import slot
from udfkit.layouts.bitmaps import get_bit
from udfkit.layouts.buffers import ArrowArray, writer
from udfkit.lower import INT, Address, blank
from udfkit.lower.types import TUPLE, Record
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.cpython import call_python
from udfkit.lowlevel.intrinsics import address_at

__udfkit_unchecked__ = True

_REPLY = Record(TUPLE, (INT, INT))
"""The addresses of the result's ArrowArray, and of a byte for each row that says if it failed."""


def call_batch(
    slots: Address, layouts: Any, result: Any, given_type: Any, outcome_type: Any
) -> None:
    """Gather a block's arguments, call the function in Python, and scatter its results.

    The slots hold the site, its first buffer, and the offsets of the two temporaries.
    """
    this = job()
    given = (this.scratch + slot(INT, slots, 2)).view(given_type)
    outcomes = (this.scratch + slot(INT, slots, 3)).view(outcome_type)
    rows = allocate(8 * this.rows).view(c_int64)
    alive, count = this.alive.view(c_uint8), 0
    for row in range(this.rows):
        outcomes[row] = blank(outcome_type)
        if get_bit(alive, row) and given[row][0]:
            buffers = writer().buffers + slot(INT, slots, 1)
            for layout, value in zip(layouts, given[row][1:]):
                layout.reserve(buffers, count + 1)
                layout.write_or_null(buffers, count, value)
                buffers += layout.buffer_count
            rows[count] = this.origin + row
            count += 1
    if count == 0:
        return
    array, failures = call_python(this.call_batch, (slot(INT, slots, 0), count, int(rows)), _REPLY)
    cursor, failed, at = result.open(address_at(array).view(ArrowArray), 0), address_at(failures), 0
    for row in range(this.rows):
        if get_bit(alive, row) and given[row][0]:
            valid = result.is_valid(cursor, at)
            value = result.read(cursor, at) if valid else blank(result.stored)
            outcomes[row] = Outcome(value, valid, failed[at] != 0, False)
            at += 1
