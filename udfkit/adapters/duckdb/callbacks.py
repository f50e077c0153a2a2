"""The compiled code that DuckDB calls for each vector, on any of its threads and with no GIL."""

import ctypes
from ctypes import POINTER, c_int64, c_void_p
from typing import Any

from udfkit.adapters.duckdb import vectors
from udfkit.adapters.duckdb.vectors import Column, c_function, up_to
from udfkit.codegen.job import job
from udfkit.layouts.buffers import OUT_OF_MEMORY, give_up
from udfkit.lower import (
    ADDRESS,
    INT,
    Address,
    Effect,
    attempt,
    external,
    instruction,
    table,
    task_address,
)
from udfkit.lowlevel import arena
from udfkit.lowlevel.intrinsics import address_at
from udfkit.lowlevel.task import nanoseconds_since_1970, task

__udfkit_unchecked__ = True

FAILED, NEEDS_ROOM, BLOATED = range(3)
"""Why a thread calls on Python."""
FOR_MAIN_THREAD = 1
"""Set in a call's bind data, which is its kernel's address, if the main thread runs the query."""
_MOST_KEPT = 2**24
"""Bytes of outputs that a thread keeps for its next vector."""
_INTERRUPTED = b"Interrupted!\0"

_bind_data = c_function("scalar_function_get_bind_data", [ADDRESS], INT)
_set_error = c_function("scalar_function_set_error", [ADDRESS, ADDRESS], None)
_chunk_size = c_function("data_chunk_get_size", [ADDRESS], INT)
_chunk_vector = c_function("data_chunk_get_vector", [ADDRESS, INT], ADDRESS)
_this_thread = external("PyThread_get_thread_ident", [], INT)
_call = instruction("call void $0(ptr $1, i64 $2)", [ADDRESS, ADDRESS, INT], None, Effect.COSTLY)
_call_compiled = instruction(
    "call i32 $0(ptr $1, ptr $2)\n sext i32 $a to i64", [ADDRESS] * 3, INT, Effect.COSTLY
)
_load_link = instruction(
    "load atomic ptr, ptr $0 acquire, align 8", [ADDRESS], ADDRESS, Effect.COSTLY
)


class Local(ctypes.Structure):
    """What one thread keeps to run one kernel."""

    _fields_ = (
        ("next", c_void_p),
        ("thread", c_int64),
        ("apart", c_int64 * 8),  # Other threads read the fields above, which never change.
        ("owner", c_void_p),  # The Python object.
        ("job", c_void_p),
        ("run", c_void_p),  # These two are compiled, and take the job as their task.
        ("drive", c_void_p),
        ("help", c_void_p),  # Python's: it takes the owner and a reason.
        ("buffer_count", c_int64),
        ("room", c_int64),  # The rows that the outputs are ready for.
        ("arguments", POINTER(Column)),  # A struct of them.
        ("result", POINTER(Column)),
        ("turns", c_int64),  # Counts as each vector begins and ends, so it is odd during one.
        ("for_main_thread", c_int64),
        # DuckDB's handles, for this vector.
        ("info", c_void_p),
        ("chunk", c_void_p),
        ("vector", c_void_p),
    )


class Kernel(ctypes.Structure):
    """A function compiled for some types, with a `Local` for each thread that has run it."""

    _fields_ = (("next", c_void_p), ("owner", c_void_p), ("add_local", c_void_p))


def execute(chunk: Address, vector: Address) -> None:
    """DuckDB's scalar function. Its `info` stands where compiled code is given its task."""
    info = task_address()
    bound = _bind_data(info)
    kernel = address_at(bound & ~FOR_MAIN_THREAD).view(Kernel)
    if kernel and not _idle_local(kernel):
        _call(kernel.add_local, kernel.owner, 0)
    if not kernel or not (local := _idle_local(kernel)):  # Ctrl-C has cut Python short.
        _set_error(info, table(_INTERRUPTED))
        return
    local.info, local.chunk, local.vector = info, chunk, vector
    local.for_main_thread = bound & FOR_MAIN_THREAD
    local.turns += 1
    if _chunk_size(chunk) > local.room:
        _call(local.help, local.owner, NEEDS_ROOM)
    if _chunk_size(chunk) > local.room or _call_compiled(local.run, local.job, local):
        _set_error(info, table(_INTERRUPTED))
    local.turns += 1


def _idle_local(kernel: Any) -> Any:
    """This thread's. It has several if a replay has run a query of its own."""
    thread, local = _this_thread(), _load_link(kernel).view(Local)
    while local and (local.thread != thread or local.turns & 1):
        local = local.next.view(Local)
    return local


def run(address: Address) -> None:
    """Take one vector of rows through the job."""
    local, this = address.view(Local), job()
    rows = _chunk_size(local.chunk)
    this.request.stop, this.request.started = rows, nanoseconds_since_1970() // 1000
    this.stop_flag = 0
    if attempt(_read_arguments, local, rows)[0]:
        give_up(OUT_OF_MEMORY)
    else:
        _call_compiled(local.drive, this, None)
    if not this.stop_flag and this.failed_row < 0:
        vectors.write(local.result, local.vector, rows)
        if _output_bytes(local) > _MOST_KEPT:
            _call(local.help, local.owner, BLOATED)
        return
    _set_error(local.info, table(_INTERRUPTED))  # Unless Python finds another reason.
    if not this.stop_flag:  # The driver has freed the arguments, which the error will quote.
        attempt(_read_arguments, local, rows)
    _call(local.help, local.owner, FAILED)
    arena.free_chunks(address_at(0))


def _read_arguments(local: Any, rows: int) -> None:
    arguments, batch = local.arguments, job().batch.array
    task().next_poll = -1  # Only the driver looks for signals.
    arena.begin_call()
    for number in up_to(arguments.array.n_children):
        vector, every_row = _chunk_vector(local.chunk, number), address_at(0).view(c_int64)
        vectors.read(vectors.child_of(arguments, number), vector, every_row, rows)
    batch.length, batch.release = rows, job().release_parcel


def _output_bytes(local: Any) -> int:
    size = 0
    for number in up_to(local.buffer_count):
        size += job().writer.buffers[number].capacity
    return size


def disown() -> None:
    """DuckDB's destructor of a function: it sets the flag that stands in the task's place."""
    task_address().view(c_int64)[0] = 1
