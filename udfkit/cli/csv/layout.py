"""Finds the table in the first lines of a CSV file: its delimiter, its header, its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.csv.spellings import MISSING, looks_like_date, looks_like_value
from udfkit.cli.terminal import count, note
from udfkit.errors import InputError

DELIMITERS = ",;\t|"
SAMPLE_LINES = 200
LONGEST_FIELD = 2**31 - 1


class Record(NamedTuple):
    """A row of the file, from its first line to its last. Lines count from 1."""

    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    @property
    def is_blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def is_wrapping(self) -> bool:
        """Whether it is a Markdown fence, or the mark with which DOS ends a file."""
        return len(self.cells) == 1 and bool(re.fullmatch(r"```\w*|\x1a", self.cells[0]))

    @property
    def has_values(self) -> bool:
        return any(map(looks_like_value, self.cells))


@dataclass(frozen=True)
class Layout:
    delimiter: str
    spaced: bool  # a space follows each delimiter
    header: list[str]  # as written: a name may be empty or repeated
    skipped_lines: int  # all that lie above the first row of data


def split(
    lines: Iterable[str], delimiter: str, spaced: bool, skip: int = 0, strict: bool = False
) -> Iterator[Record]:
    """The records below the first `skip` lines. Bad quoting is a csv.Error that holds its line."""
    csv.field_size_limit(LONGEST_FIELD)
    rest = islice(lines, skip, None)
    reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=spaced, strict=strict)
    done = skip
    try:
        for cells in reader:
            first, done = done + 1, skip + reader.line_num
            yield Record(first, done, cells)
    except csv.Error:
        raise csv.Error(done + 1) from None


def find_layout(text: Iterable[str], name: str, options: CsvOptions) -> Layout:
    skip, delimiter = options.skip_lines or 0, options.delimiter
    lines = list(islice(text, skip + SAMPLE_LINES))
    if lines and (hint := re.match(r'"?sep=(.)"?\W*$', lines[0], re.IGNORECASE)):
        skip, delimiter = max(skip, 1), delimiter or hint[1]
    delimiter = delimiter or _find_delimiter(lines[skip:], name)
    records = split(lines, delimiter, delimiter != " ", skip)
    rows = [row for row in records if not (row.is_blank or row.is_wrapping)]
    if not rows:
        below = f" below line {skip}" if skip else ""
        raise InputError(f"{name} is empty{below}: it has no header and no rows.")
    if options.skip_lines is None and options.header_rows != 0:
        rows = _drop_titles(rows, name)
    first = rows[0]
    spaced = _is_spaced(lines, rows[:2], delimiter)
    if options.header_rows == 0:
        return Layout(delimiter, spaced, [""] * len(first.cells), first.line - 1)
    if options.header_rows is None:
        _check_header(rows, name)
    last = rows[: options.header_rows or 1][-1]
    return Layout(delimiter, spaced, [cell.strip() for cell in first.cells], last.last_line)


def _find_delimiter(lines: Sequence[str], name: str) -> str:
    """The delimiter that cuts the most lines into the same number of fields."""
    lines = [line for line in lines if line.strip()]
    scores = {}
    for delimiter in DELIMITERS:
        widths = [len(row.cells) for row in split(lines, delimiter, True) if not row.is_wrapping]
        if tally := Counter(width for width in widths if width > 1):
            [(width, rows)] = tally.most_common(1)
            if 2 * rows >= len(widths) or widths[0] > 1:
                scores[delimiter] = rows / len(widths), width
    if not scores:
        return ","
    best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    if others and scores[others[0]][0] == scores[best][0]:
        if "\t" in (best, others[0]):
            return "\t"
        if scores[others[0]] == scores[best]:
            raise InputError(
                f"{name}: both {best!r} and {others[0]!r} could separate its fields.\n"
                f"Choose with --delimiter {best!r} or --delimiter {others[0]!r}."
            )
    return best


def _is_spaced(lines: Sequence[str], rows: Sequence[Record], delimiter: str) -> bool:
    for row in rows:
        bare = re.sub('"[^"]*"', '"', "".join(lines[row.line - 1 : row.last_line]))
        fields = [field for field in bare.split(delimiter)[1:] if field.strip() and field[0] != '"']
        if fields:
            return all(field[0] == " " for field in fields)
    return False


def _drop_titles(rows: list[Record], name: str) -> list[Record]:
    """The rows from the header on. If a line above it could be data, the user must choose."""
    width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    used = {index for row in rows if len(row.cells) == width for index in row.filled}
    # The first column may have no name: pandas and R write their index so.
    whole = (
        index
        for index, row in enumerate(rows)
        if used - {0} <= set(row.filled) and not _is_comment(row, width)
    )
    start = next(whole, 0)
    header, body = rows[start], rows[start + 1 :]
    titles = [row for row in rows[:start] if not _is_comment(row, width)]
    set_apart = bool(titles) and header.line > titles[-1].last_line + 1
    if titles and not _are_titles(titles, header, body, set_apart):
        first = titles[0]
        if set_apart or len(first.cells) != width or 2 * len(first.filled) <= len(used):
            raise InputError(
                f"{name}: line {first.line} has fewer fields than line {header.line}, and "
                "either could be the header.\n"
                f"Choose with --skip-lines {first.line - 1} or --skip-lines {header.line - 1}. "
                "If the file is one column, give a --delimiter that it doesn't hold."
            )
        start = rows.index(first)  # a header that leaves a column or two unnamed
    if start:
        note(
            f"{name}: the header is on line {rows[start].line}, below "
            f"{count(rows[start].line - 1, 'skipped line')}. --skip-lines sets another."
        )
    return rows[start:]


def _are_titles(
    lines: Sequence[Record], header: Record, body: Sequence[Record], set_apart: bool
) -> bool:
    """Whether the lines can be neither the table's header nor its rows."""
    if any(_is_like(line, body) for line in lines):
        return False
    phrases = all(len(line.filled) == 1 for line in lines)
    if _labels(header, body):
        return set_apart or phrases
    # Among words alone, only its shape tells a title from a row.
    return set_apart and phrases and all(len(line.cells) == 1 for line in lines[1:])


def _is_like(row: Record, below: Sequence[Record]) -> bool:
    """Whether the row has a number above numbers, or a date above dates."""
    return any(
        looks_like_value(other) and looks_like_date(other) == looks_like_date(cell)
        for index, cell in enumerate(row.cells)
        if looks_like_value(cell)
        for other in _column(below, index)
    )


def _is_comment(row: Record, width: int) -> bool:
    """Whether the row is `# a remark`, rather than a header such as `#,name` or `# id,name`."""
    return row.cells[0].startswith("#") and len(row.cells) != width


def _check_header(rows: Sequence[Record], name: str) -> None:
    """Refuses a header that looks like data, and data that looks like more of the header."""
    header, *body = rows
    values = [cell for cell in header.cells if looks_like_value(cell)]
    years = len(values) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in values)
    if values and not years and not _labels(header, body):
        raise InputError(
            f"{name}, line {header.line}: {values[0]!r} looks like data, not a column's name.\n"
            "Use --header-rows 0 if the file has no header, or --header-rows 1 if this is it."
        )
    if len(body) > 2 and not body[0].has_values and (units := _labels(body[0], body[1:])):
        raise InputError(
            f"{name}, line {body[0].line}: {units[0]!r} stands above numbers or dates, like a "
            "unit or a second header.\n"
            "Use --header-rows 2 to skip the line, --header-rows 1 to read it as data, or "
            f"--skip-lines {body[0].line - 1} to make it the header."
        )


def _labels(row: Record, below: Sequence[Record]) -> list[str]:
    """The row's words that have only numbers or dates below them."""
    labels = []
    for index, cell in enumerate(map(str.strip, row.cells)):
        column = _column(below, index)
        is_word = cell not in MISSING and not looks_like_value(cell)
        if is_word and column and all(map(looks_like_value, column)):
            labels.append(cell)
    return labels


def _column(rows: Sequence[Record], index: int) -> set[str]:
    return {row.cells[index].strip() for row in rows if index < len(row.cells)} - MISSING
