"""The primitives through which a loop reads its block, and writes temporaries and outputs."""

from ctypes import c_int64, c_uint8
from typing import Any, NamedTuple

from udfkit.codegen.job import STAGING, job
from udfkit.layouts.bitmaps import append_bits, first_bits
from udfkit.layouts.blocks import ROOM
from udfkit.layouts.buffers import BUFFER_SIZE, writer
from udfkit.layouts.prefilters import OPEN
from udfkit.lower import (
    ADDRESS,
    INT,
    PADDING,
    Address,
    as_type,
    attempt,
    blank,
    general,
    outlined,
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

_FEWEST_SIFTED = 16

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


def open_column(layout: Any, slots: Address, at: int) -> Any:
    this, number = job(), slot(INT, slots, at)
    array = this.batch.array.children[this.columns[number]]
    return layout.open_block(array, this.first, this.rows, this.rooms + number * ROOM)


def validity(layout: Any, column: Any, word: int) -> int:
    return general(layout.validity(column, word, rows_in(word)))


def bits(layout: Any, column: Any, word: int) -> int:
    return layout.bits(column, word)


class Sifted(NamedTuple):
    """A prefilter's verdict on a word: the rows that may match, and those that do."""

    open: int
    sure: int


def sift(layout: Any, prefilter: Any, column: Any, word: int, slots: Address, at: int) -> Sifted:
    """Run a prefilter on a word of rows.

    It is not worth sifting the last few rows, or a few that are alive.
    """
    rows = OPEN
    if rows_in(word) == 64 and count_ones(job().alive[word]) >= _FEWEST_SIFTED:
        given = (slots + 8 * at).view(c_int64, "slots")
        rows = layout.sift(column, word, prefilter[0], given, *prefilter[1])
    return Sifted(as_type(rows[0], INT), as_type(rows[1], INT))


def look_ahead(layout: Any, column: Any, row: int) -> int:
    return general(layout.look_ahead(column, row))


def look_at_alive(layout: Any, column: Any) -> None:
    """Prefetch the values of a few scattered rows, so that their cache misses overlap."""
    word = 0
    while job().kept * 8 < job().rows and word < block_words():
        left = job().alive[word]
        while left:
            layout.look_at(column, word * 64 + trailing_zeros(left))
            left &= left - 1
        word += 1


def read(layout: Any, column: Any, row: int) -> Any:
    return layout.read(column, row)


def read_if(layout: Any, valid: bool, column: Any, row: int) -> Any:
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
    if attempt(_reserve, layout, buffers, job().written + job().kept)[0]:
        job().rows = 0
    return buffers, layout.target(buffers, region)


def _reserve(layout: Any, buffers: Any, rows: int) -> None:
    layout.reserve(buffers, rows)


def rows_written() -> int:
    return job().written


def write(layout: Any, output: Any, at: int, value: Any, valid: bool) -> None:
    layout.write(output[1], at, value, valid)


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
        stream(output[1] + at * layout.words, staging, 8 * layout.row_bits)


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


@outlined
def report_row(word: int, i: int) -> None:
    report(word, 1 << i)


def report(word: int, failed: int) -> None:
    """Note the rows that failed. If that ends the run, drop them and all that follow."""
    this = job()
    failed &= this.alive[word]
    if unlikely(failed != 0):
        this.failed[word] |= failed
        if this.raises:
            row = trailing_zeros(failed)
            this.alive[word] &= first_bits(row)
            this.rows = word * 64 + row
            this.failed_row = this.origin + this.rows
