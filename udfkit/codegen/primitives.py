"""The primitives through which a loop reads its block, and writes temporaries and outputs."""

from ctypes import c_uint8
from typing import Any, NamedTuple

from udfkit.codegen.job import STAGING, job
from udfkit.layouts.binary import Pen
from udfkit.layouts.bitmaps import append_bits, first_bits
from udfkit.layouts.blocks import ROOM
from udfkit.layouts.buffers import BUFFER_SIZE, writer
from udfkit.layouts.gathering import Kept, places_of
from udfkit.lower import (
    ADDRESS,
    BOOL,
    INT,
    PADDING,
    Address,
    Static,
    as_type,
    attempt,
    blank,
    brief,
    decline,
    general,
    outlined,
    status,
    type_of,
)
from udfkit.lowlevel import arena
from udfkit.lowlevel.integers import assume
from udfkit.lowlevel.intrinsics import (
    count_ones,
    least,
    shift_down,
    stream,
    trailing_zeros,
    unlikely,
)

__udfkit_unchecked__ = True

_SPARSE = 5
_LEAST_ROOM = 1024

# ---- The block, a word of 64 rows at a time.


def block_words() -> int:
    return job().rows + 63 >> 6


def rows_in(word: int) -> int:
    return least(job().rows - word * 64, 64)


def alive_rows(word: int) -> int:
    return job().alive[word]


def count_rows(rows: int) -> int:
    return general(count_ones(rows))


def lowest(rows: int) -> int:
    return general(trailing_zeros(rows))


def bit(word: int, i: int) -> bool:
    return shift_down(word, i) & 1 != 0


def as_bit(flag: bool, i: int) -> int:
    return flag << i


def as_lane_bit(flag: bool, i: int) -> int:
    """`as_bit` for a loop that vectorises, whose flags share the shift. Others might branch."""
    return general(1 << i if flag else 0)


def select(flag: bool, a: Any, b: Any) -> Any:
    return a if flag else b


def or_none(kind: Any, valid: bool, value: Any) -> Any:
    return as_type(value if valid else None, kind)


def together(*values: Any) -> Any:
    return values


def arena_mark() -> Any:
    return arena.mark()


def arena_reset(mark: Any) -> None:
    arena.reset(mark)


# ---- Inputs.


def slot(kind: Any, slots: Address, at: int) -> Any:
    return (slots + 8 * at).view(kind, "slots")[0]


def compiled_in(layout: Any, value: Any) -> Any:
    return blank(layout.stored) if value is None else as_type(value, layout.stored)


@brief
def open_column(layout: Static[Any], slots: Address, at: int) -> Any:
    this, number = job(), slot(INT, slots, at)
    array = this.batch.array.children[this.columns[number]]
    return layout.open_block(array, this.first, this.rows, this.rooms + number * ROOM)


class Prepared(NamedTuple):
    """A cursor for a stage's fast form, or else the finding that the general one must run."""

    cursor: Any
    declined: bool


def _kept() -> Kept:
    return Kept(job().alive, job().rows, job().kept, job().places)


def is_sparse() -> bool:
    """Whether so few rows are alive that nothing should pass over all of the block."""
    return job().kept * _SPARSE < job().rows


def vetted(layout: Any, column: Any) -> Prepared:
    """A cursor for a plain layout, unless the block is not plain."""
    code, cursor = attempt(_vet, layout, column)
    return Prepared(cursor, as_type(code != status.OK, BOOL))


def _vet(layout: Any, column: Any) -> Any:
    if is_sparse():
        decline()
    return layout.vet(column, 0, job().rows)


def gathered(layout: Any, column: Any) -> Prepared:
    """A cursor for only the rows that are alive."""
    code, cursor = attempt(_gather, layout, column)
    return Prepared(cursor, as_type(code != status.OK, BOOL))


def _gather(layout: Any, column: Any) -> Any:
    arena.begin_call()
    return column if job().kept == job().rows else layout.gather(column, _kept())


def gathered_words() -> int:
    return job().kept + 63 >> 6


def gathered_rows(word: int) -> int:
    return first_bits(least(job().kept - word * 64, 64))


def validity(layout: Any, column: Any, word: int) -> int:
    return general(layout.validity(column, word, rows_in(word)))


def bits(layout: Any, column: Any, word: int) -> int:
    return layout.bits(column, word)


def look_ahead(layout: Any, column: Any, row: int) -> int:
    return general(layout.look_ahead(column, row))


def look_past(layout: Any, output: Any, at: int) -> int:
    return general(layout.look_past(output[1], at))


@outlined
def look_at_alive(layout: Static[Any], column: Any) -> None:
    """Prefetch the values of a few scattered rows, so that their cache misses overlap."""
    if is_sparse():
        places = places_of(_kept())
        for look in (layout.look_at, layout.look_into):
            at = 0
            while at < job().kept:
                look(column, places[at])
                at += 1


def read(layout: Any, column: Any, row: int) -> Any:
    return layout.read(column, row)


def read_if(layout: Any, valid: bool, column: Any, row: int) -> Any:
    layout.look_on(column, row)
    return layout.read(column, row) if valid else blank(layout.stored)


def row_number(kind: Any, row: int) -> int:
    return assume(job().origin + row, kind)


# ---- Between stages.


def open_temporary(kind: Any, region: str, slots: Address, at: int) -> Any:
    return (job().scratch + slot(INT, slots, at)).view(kind, region)


def load(temporary: Any, at: int) -> Any:
    return temporary[at]


def store(temporary: Any, at: int, value: Any) -> None:
    temporary[at] = value


# ---- Outputs.


def open_output(layout: Any, region: str, slots: Address, at: int) -> Any:
    buffers = writer().buffers + slot(INT, slots, at)
    _make_room(layout, buffers)
    return buffers, layout.target(buffers, region)


@brief
def _make_room(layout: Static[Any], buffers: Any) -> None:
    if attempt(_reserve, layout, buffers, job().written + job().kept)[0]:
        job().rows = 0


def _reserve(layout: Any, buffers: Any, rows: int) -> None:
    layout.reserve(buffers, rows)


def rows_written() -> int:
    return job().written


def write(layout: Any, output: Any, at: int, value: Any, valid: bool) -> None:
    layout.write(output[1], at, value, valid)


def open_pen(layout: Any, output: Any) -> Pen:
    return layout.pen(output[0], layout.end_of(output[0], job().written) if job().rows else 0)


def write_text(layout: Any, output: Any, at: int, value: Any, valid: bool, pen: Pen) -> Pen:
    code, later = attempt(_write_text, layout, output, at, value, valid, pen)
    return pen if unlikely(code != status.OK) else later


def _write_text(layout: Any, output: Any, at: int, value: Any, valid: bool, pen: Pen) -> Pen:
    return layout.write_with(pen, output[0], at, value, valid)


def arena_in_output(mark: Any, pen: Pen) -> None:
    """Reset the arena to the free room of a text output, so that a result needs no copy."""
    arena.reset((mark[0], pen.data + pen.end, pen.data + pen.limit))
    if unlikely(pen.end > pen.limit - _LEAST_ROOM):
        _reset_aside(mark)


@outlined
def _reset_aside(mark: Any) -> None:
    """A call, so that LLVM leaves the test before it a branch."""
    arena.reset(mark)


def open_staging(layout: Any, output: Any) -> Address:
    """In a large run, a few lines that stay in the cache, where a word's values go first."""
    buffers, target = output
    start = (target + job().written * layout.words).view(c_uint8)
    if not job().staging or int(start) % PADDING:
        return blank(ADDRESS)
    return job().staging + (buffers - writer().buffers) // BUFFER_SIZE * STAGING


def staged_target(layout: Any, output: Any, staging: Address, at: int) -> Any:
    buffers, target = output
    staged = as_type(staging - at * (layout.row_bits // 8), type_of(target))
    return buffers, staged if staging else target


def flush(layout: Any, output: Any, staging: Address, at: int) -> None:
    """Write staged values past the cache, which spares reading the lines that they replace."""
    if staging:
        to = output[1] + at * layout.words
        stream(to.view(c_uint8), staging.view(c_uint8), 8 * layout.row_bits)


def write_validity(output: Any, at: int, valid: int, rows: int) -> None:
    append_bits(output[0].data, at, valid, rows)
    output[0].has_nulls |= rows & ~valid


def write_bits(output: Any, at: int, values: int, rows: int) -> None:
    append_bits(output[0][1].data, at, values, rows)


def keep(word: int, true: int) -> None:
    """Apply a condition of a filter that cannot fail."""
    job().alive[word] &= true


def apply_fallible_filter(word: int, true: int, false: int, failed: int) -> None:
    """Apply a condition, of which a failure counts only if no other is false."""
    job().alive[word] &= ~false
    job().not_true[word] |= ~true
    job().failed[word] |= failed


def report_row(word: int, i: int) -> None:
    report(word, 1 << i)


def report_gathered(word: int, failed: int) -> None:
    failed &= gathered_rows(word)
    while unlikely(failed != 0):
        row = places_of(_kept())[word * 64 + trailing_zeros(failed)]
        report_row(row >> 6, row & 63)
        failed &= failed - 1


def report(word: int, failed: int) -> None:
    """Note the rows that failed. If that ends the run, drop them and all that follow."""
    if unlikely(failed & job().alive[word] != 0):
        _note_failures(word, failed & job().alive[word])


@brief
def _note_failures(word: int, failed: int) -> None:
    this = job()
    this.failed[word] |= failed
    if this.raises:
        row = trailing_zeros(failed)
        this.alive[word] &= first_bits(row)
        this.rows = word * 64 + row
        this.failed_row = this.origin + this.rows
