"""Reads a CSV file twice: once to learn its columns' types from every row, then to convert."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli import overlap
from udfkit.cli.cells import as_text
from udfkit.cli.csv.column import Column
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.csv.rows import Rows, blank_rows
from udfkit.cli.csv.spellings import POINT, RIVALS, looks_like_value
from udfkit.cli.encoding import as_utf8
from udfkit.cli.sources import Source, distinct, regroup
from udfkit.cli.terminal import Progress, count, note
from udfkit.errors import InputError

TOTAL = re.compile(
    r"(grand |sub-?)?total[se]?( général| general)?:?|sum(me|a)?:?|gesamt(summe)?:?|totaal:?"
    r"|итого:?|合计|合計|총계|합계",
    re.IGNORECASE,
)


class CsvFile(Source):
    def __init__(self, path: Path, name: str, options: CsvOptions, scratch: Path) -> None:
        self.name, self._options = name, options
        self._rows = Rows(as_utf8(path, name, options.encoding, scratch), name, options)
        self._header = self._rows.layout.header
        self._columns = [Column(each, options) for each in distinct(self._header)]
        self.names = [column.name for column in self._columns]

    def survey(self, wanted: Collection[str], progress: Progress) -> pa.Schema:
        columns = [column for column in self._columns if column.name in wanted]
        last, blanks, self.rows = None, 0, 0
        for block in overlap.ahead(self._blocks()):
            for column, cells in zip(self._columns, block.columns):
                # The others' first rows can show how this file writes its numbers and dates.
                if column.name in wanted or not self.rows:
                    column.see(cells, self.rows)
            filled = pc.indices_nonzero(pc.invert(blank_rows(block)))
            if len(filled):
                at = filled[-1].as_py()
                last = self.rows + at, [cells[at].as_py().strip() for cells in block.columns]
            blanks += len(block) - len(filled)
            self.rows += len(block)
            progress.advance(len(block))
        if last and self._options.skip_footer is None:
            self._check_last_row(*last)
        if blanks and self._options.keep_blank_rows is None:
            note(f"{self.name} has {count(blanks, 'blank row')}. --skip-blank-rows drops them.")
        for column in columns:
            self._settle_convention(column)
            self._report_doubts(column)
        if untidy := next(filter(None, (column.untidy for column in columns)), None):
            note(
                f"{self.name}, row {untidy.row + 1}: {untidy.text[:60]!a} is kept with its outer "
                "or no-break spaces, or separate accents. --clean-text normalizes them."
            )
        # A delimiter at the end of each line makes a column with no name and no values.
        spare = {c.name for c, name in zip(self._columns, self._header) if not name and c.is_blank}
        return pa.schema((each.name, each.type) for each in columns if each.name not in spare)

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        # Where another file makes a column text, this one's cells are kept as they are written.
        texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}
        wanted, done = set(schema.names), 0
        for block in self._blocks():
            batch = block.select([])
            for column, cells in zip(self._columns, block.columns):
                if column.name in wanted:
                    values = column.read(cells, as_text=column.name in texts)
                    self._report_changes(column, cells, values, done)
                    batch = batch.append_column(column.name, values)
            done += len(block)
            yield batch

    def locate(self, row: int) -> str:
        return f"{super().locate(row)} (line {self._rows.line_of(row)})"

    def _blocks(self) -> Iterator[pa.RecordBatch]:
        return regroup(self._rows.blocks(), size=1 << 21)

    def _check_last_row(self, row: int, cells: Sequence[str]) -> None:
        label, *sums = [cell for cell in cells if cell]
        if TOTAL.fullmatch(label) and sums and all(map(looks_like_value, sums)):
            raise InputError(
                f"{self.locate(row)}: {label!r} looks like a row of totals.\n"
                "Use --skip-footer 1 to drop it, or --skip-footer 0 to read it as data."
            )

    def _settle_convention(self, column: Column) -> None:
        """Chooses between 1.234 and 1234, or 1 February and 2 January, as the other columns do."""
        allowed, cell = column.conventions, column.telling
        delimiter = self._rows.layout.delimiter
        if not cell or len(allowed) < 2:
            return
        shown = {
            c for each in self._columns if len(each.conventions) == 1 for c in each.conventions
        }
        choices = allowed & shown
        # Where the comma is the decimal mark, spreadsheets separate fields with semicolons.
        if len(choices) != 1 and POINT in allowed and "." in cell.text and delimiter != ";":
            choices = {POINT}
            if delimiter != ",":
                note(
                    f"{self.name}: {cell.text!r} in column {column.name!r} is read as a fraction. "
                    "With --decimal ',' the point marks thousands."
                )
        if len(choices) == 1:
            column.follow(*choices)
            return
        readings = {}
        for spelling in reversed(column.spellings):
            readings[spelling.convention] = spelling.read(pa.array([cell.text]))[0]
        flags = [f"{flag} (for {readings[flag]})" for flag in RIVALS if flag in allowed]
        raise InputError(
            f"{self.locate(cell.row)}: {cell.text!r} in column {column.name!r} is ambiguous.\n"
            f"Choose with {' or '.join(flags)}."
        )

    def _report_changes(self, column: Column, cells: pa.Array, values: pa.Array, done: int) -> None:
        for row in column.changes(cells, values, self._rows.layout.delimiter):
            note(
                f"{self.name}, row {done + row + 1}: {cells[row].as_py()!r} is read as "
                f"{as_text(values[row : row + 1])[0].as_py() or 'null'}. "
                f"--type '{column.name}=text' keeps the column as written."
            )

    def _report_doubts(self, column: Column) -> None:
        if column.may_be_serial_dates:
            note(
                f"{self.name}: column {column.name!r} is read as numbers. If {column.sample[0]} "
                f"is a spreadsheet's date, use --type '{column.name}=date' or =timestamp."
            )
        if not (cell := column.misfit):
            return
        if column.declared:
            raise InputError(
                f"{self.locate(cell.row)}: {cell.text!r} does not fit column {column.name!r}, "
                f"which is read as {column.declared}.\n"
                f"Use --null {cell.text!r} to read it as null, or another --type."
            )
        if column.is_nearly_typed:
            note(
                f"{self.name}, row {cell.row + 1}: {cell.text!r} makes column {column.name!r} "
                f"text. --null {cell.text!r} or --type '{column.name}=TYPE' settles it."
            )
