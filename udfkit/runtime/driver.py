"""The compiled loop that takes a morsel through a plan's stages, block by block."""

from ctypes import c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

from udfkit.codegen.job import job
from udfkit.codegen.primitives import block_words, report, rows_in
from udfkit.layouts.bitmaps import first_bits
from udfkit.layouts.buffers import OFF_CPU, OUT_OF_MEMORY, give_up
from udfkit.lower import ADDRESS, INT, Effect, attempt, brief, halt, instruction, status
from udfkit.lowlevel import arena
from udfkit.lowlevel.cpython import call_python
from udfkit.lowlevel.intrinsics import address_at, count_ones, fence, fill, least
from udfkit.lowlevel.state_cache import forget
from udfkit.lowlevel.task import is_stopped, nanoseconds, spend, task

__udfkit_unchecked__ = True

_CPU = 1
_run_stage = instruction("call i64 $0(ptr $1, ptr $2)", [ADDRESS] * 3, INT, Effect.COSTLY)
_get_next = instruction(
    "call i32 $0(ptr $1, ptr $2)\n sext i32 $a to i64", [ADDRESS] * 3, INT, Effect.COSTLY
)
_release = instruction("call void $0(ptr $1)", [ADDRESS] * 2, None, Effect.COSTLY)


@brief
def drive() -> None:
    """Run the job's request through every stage.

    Its status is not zero if it was stopped, or if any row failed.
    """
    this, request = job(), job().request
    this.written, this.failed_row, this.failures = request.written, -1, 0
    task().started, task().next_poll = request.started, request.gets_signals - 1
    this.origin = request.start
    if not request.is_table and this.batch.device_type != _CPU:
        give_up(OFF_CPU)
    while not request.is_table or _next_batch():
        stop = this.batch.array.length if request.is_table else request.stop
        attempt(_blocks, 0 if request.is_table else request.start, stop)
        arena.free_chunks(address_at(0))
        _release(this.batch.array.release, this.batch)
        if not request.is_table:
            break
    else:
        _release(this.stream.release, this.stream)
    forget()
    if this.staging:
        fence()
    if is_stopped() or this.failed_row >= 0 or this.failures:
        halt(status.STOPPED)


def goes_on() -> bool:
    """Whether no row has ended the run, and nothing has stopped it."""
    return job().failed_row < 0 and not is_stopped()


def _next_batch() -> bool:
    stream, array = job().stream, job().batch.array
    if not goes_on():
        return False
    if _get_next(stream.get_next, stream, array) != 0:
        give_up(OUT_OF_MEMORY)
        return False
    return bool(array.release)


def _blocks(start: int, stop: int) -> None:
    """A block is whole words of 64 rows, or else less than one."""
    this = job()
    empty = arena.mark() if this.uses_arena else arena.point()
    while start < stop and goes_on():
        rows = least(stop - start, this.block_size)
        rows = rows if rows < 64 else rows & -64
        this.first, this.rows = start, rows
        _begin_block()
        _run_stages()
        this.failures += _count(this.failed)
        this.written += this.kept
        this.origin += rows
        start += rows
        arena.reset(empty)
        spend(rows)


def _begin_block() -> None:
    this, size = job(), 8 * block_words()
    fill(this.not_true.view(c_uint8), 0, size)
    fill(this.failed.view(c_uint8), 0, size)
    fill(this.alive.view(c_uint8), 0 if this.selection_width else 0xFF, size)
    this.alive[0] &= first_bits(rows_in(0))
    while this.selection_left and (row := _next_selected() - this.first) < this.rows:
        this.alive[row >> 6] |= 1 << (row & 63)
        this.selection += this.selection_width
        this.selection_left -= 1


def _next_selected() -> int:
    at, width = job().selection, job().selection_width
    if width == 8:
        return at.view(c_uint64)[0]
    return at.view(c_uint32)[0] if width == 4 else at.view(c_uint16)[0]


def _end_filter() -> int:
    """Decide which rows failed and which are kept, and count those."""
    this, word = job(), 0
    while this.filter_stages and word < block_words():
        this.failed[word] &= this.alive[word]
        report(word, this.failed[word])
        this.alive[word] &= ~this.not_true[word]
        word += 1
    return _count(this.alive)


def _run_stages() -> None:
    this, at = job(), 0
    while True:
        this.kept = _end_filter() if at == this.filter_stages else _count(this.alive)
        if at == this.stage_count:
            return
        if this.kept and not is_stopped():
            _run(at)
        at += 1


def _run(at: int) -> None:
    this, stage, rows = job(), job().stages + at, job().kept
    this.places[0] = 0
    began = nanoseconds() if this.is_timed and at < this.filter_stages else 0
    if _run_stage(stage.function, this, stage.slots) == status.DECLINED:
        if not stage.general:
            call_python(this.load_general, (at, stage.number), INT)
        _run_stage(stage.general, this, stage.general_slots)
    if began:
        stage.nanoseconds += nanoseconds() - began
        stage.rows_in += rows
        stage.rows_out += _count(this.alive)


def _count(mask: Any) -> int:
    count, word = 0, block_words()
    while word:
        word -= 1
        count += count_ones(mask[word])
    return count
