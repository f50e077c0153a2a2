"""Cuts a CSV file into rows of text: with Arrow while it is regular, and with Python if not."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from udfkit.cli.csv.layout import Record, find_layout, split
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.encoding import open_bytes
from udfkit.cli.matching import may_hold
from udfkit.cli.overlap import while_wanted
from udfkit.cli.terminal import count
from udfkit.errors import InputError

# Arrow reads 32 blocks ahead, so a block's size sets the reader's memory.
BLOCK_BYTES = 1 << 18
BLOCK_ROWS = 4096


class Rows:
    """The rows below the header of a UTF-8 file. An empty cell is an empty string."""

    def __init__(self, path: Path, name: str, options: CsvOptions) -> None:
        self.path, self.name, self.options = path, name, options
        with self._open() as text:
            self.layout = find_layout(text, name, options)
        self._schema = pa.schema((str(i), pa.string()) for i in range(len(self.layout.header)))
        self._quotes_checked = False
        # An empty line is how a table of one column writes a null. In a wider one it is no row.
        keep = options.keep_blank_rows
        self._keeps_empty_lines = len(self._schema) == 1 if keep is None else keep

    def blocks(self) -> Iterator[pa.RecordBatch]:
        done = 0
        if not (self.layout.spaced or self.options.skip_footer):
            try:
                for block in self._arrow_blocks():
                    done += len(block)
                    yield block
                return
            except pa.ArrowInvalid:
                pass  # Python goes on from here, and either copes or can name the line.
        records = islice(self._records(), done, None)
        while rows := [self._fit(record) for record in islice(records, BLOCK_ROWS)]:
            yield pa.record_batch(list(zip(*rows)), schema=self._schema)

    def line_of(self, row: int) -> int:
        return next(islice(self._records(strict=False), row, None)).line

    def _arrow_blocks(self) -> Iterator[pa.RecordBatch]:
        skips_blanks = self.options.keep_blank_rows is False
        reader = pyarrow.csv.open_csv(
            open_bytes(self.path),
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                skip_rows=self.layout.skipped_lines,
                column_names=self._schema.names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.layout.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=not self._keeps_empty_lines,
            ),
            pyarrow.csv.ConvertOptions(column_types=self._schema, check_utf8=False),
        )
        with reader:
            for block in reader:
                self._check_quotes(block.columns[-1])
                if skips_blanks:
                    block = block.filter(pc.invert(blank_rows(block)))
                if len(block):
                    yield block

    def _check_quotes(self, last_column: pa.Array) -> None:
        """Arrow lets a quote left open in the last column swallow the rows below it."""
        if not self._quotes_checked and may_hold(last_column, b"\n"):
            deque(self._records(), maxlen=0)
            self._quotes_checked = True

    def _records(self, strict: bool = True) -> Iterator[Record]:
        layout, footer = self.layout, self.options.skip_footer or 0
        held: deque[Record] = deque()
        filled = 0  # of those held. Blank rows go with a footer, and do not count toward it.
        try:
            with self._open() as text:
                records = split(text, layout.delimiter, layout.spaced, layout.skipped_lines, strict)
                for record in filter(self._is_row, while_wanted(records)):
                    held.append(record)
                    filled += not record.is_blank
                    while held and (filled > footer or not footer):
                        filled -= not held[0].is_blank
                        yield held.popleft()
        except csv.Error as error:
            raise InputError(
                f"{self.name}, line {error}: a quoted field does not end with its quote.\n"
                'Close the quote, and write a quote inside a field as "".'
            ) from None

    def _is_row(self, record: Record) -> bool:
        if not record.is_blank:
            return len(self._schema) == 1 or not record.is_wrapping
        is_whole = len(record.cells) >= len(self._schema)
        return self._keeps_empty_lines or (is_whole and self.options.keep_blank_rows is None)

    def _fit(self, record: Record) -> list[str]:
        cells, width = record.cells, len(self._schema)
        if len(cells) == width:
            return cells
        if len(cells) > width:
            if record.filled[-1:] < [width]:
                return cells[:width]
            fix = f"Quote fields that hold {self.layout.delimiter!r}, or give another --delimiter."
        elif self.options.pad_rows or record.is_blank:
            return cells + [""] * (width - len(cells))
        else:
            fix = "Use --pad-rows to fill it with nulls, or --skip-footer N to drop the last rows."
        found = count(len(cells), "field")
        raise InputError(f"{self.name}, line {record.line}: {found}, not {width}.\n{fix}")

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(open_bytes(self.path), encoding="utf-8-sig", newline="")


def blank_rows(block: pa.RecordBatch) -> pa.Array:
    """For each row, whether all its cells are blank."""
    blank = pa.scalar(True)
    for column in block.columns:
        blank = pc.and_(blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not blank.true_count:
            break
    return blank
