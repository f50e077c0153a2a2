"""Writes batches as text: CSV and JSON Lines for programs, and a table for people."""

import shutil
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli import overlap
from udfkit.cli.cells import as_json, as_text, join
from udfkit.cli.matching import SPACES, may_hold, search
from udfkit.cli.terminal import count, note

TABLE_ROWS = 40
CELL_WIDTH = 40

# What a spreadsheet would work out, rather than show. A lone sign and a negative number are safe.
FORMULA, HARMLESS = r"^(?:\s*[-+=@]|[\t\r])", r"^\s*(?:\+|-[\d.,]*)?\s*$"


def write_csv(
    batches: Iterable[pa.RecordBatch],
    schema: pa.Schema,
    file: IO[bytes],
    delimiter: str = ",",
    for_spreadsheet: bool = False,
) -> None:
    """Arrow's own writer quotes every string, and refuses lists, structs and bytes."""
    warned = False

    def fields(column: pa.Array) -> pa.Array:
        nonlocal warned
        text = as_text(column)
        formulas = None if warned or _is_number(column.type) else _formulas(text)
        if formulas is not None and for_spreadsheet:
            text = pc.if_else(formulas, join("'", text), text)
        elif formulas is not None:
            warned = True
            note(
                f"a spreadsheet would run {text.filter(formulas)[0].as_py()[:60]!r} as a formula. "
                "--for-spreadsheet keeps such cells text."
            )
        return text if _is_number(column.type) else _quote(text, delimiter)

    def lines(columns: Sequence[pa.Array]) -> pa.Buffer:
        return _lines([*map(fields, columns)], delimiter)

    def parts() -> Iterator[Sequence[pa.Array]]:
        header = [[pa.array([name]) for name in schema.names]]
        for batch in filter(len, batches):
            # The header waits for a row, so that a run which fails at once prints nothing.
            yield from header
            header = []
            yield batch.columns
            del batch
        yield from header

    _write(overlap.mapped(lines, filter(None, parts())), file)


def write_json_lines(batches: Iterable[pa.RecordBatch], schema: pa.Schema, file: IO[bytes]) -> None:
    def lines(batch: pa.RecordBatch) -> pa.Buffer:
        return _lines([as_json(batch.to_struct_array())])

    _write(overlap.mapped(lines, filter(len, batches)), file)


def write_table(batches: Iterable[pa.RecordBatch], schema: pa.Schema, file: IO[bytes]) -> None:
    """The first rows, in as many columns as fit. The rest is never computed."""
    head: list[pa.RecordBatch] = []
    for batch in batches:
        head.append(batch[: TABLE_ROWS + 1])
        if sum(map(len, head)) > TABLE_ROWS:
            break
    rows = sum(map(len, head))
    columns: list[list[str]] = []
    room = shutil.get_terminal_size().columns
    for index, field in enumerate(schema):
        cells = [cell for batch in head for cell in as_text(batch[index]).to_pylist()]
        column = _align(field, cells[:TABLE_ROWS])
        room -= _width(column[0]) + 2
        if columns and room < -2:
            break
        columns.append(column)
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns)]
    summary = f"The first {TABLE_ROWS} rows" if rows > TABLE_ROWS else count(rows, "row")
    if len(columns) < len(schema):
        summary += f", in {len(columns)} of {len(schema)} columns"
    if rows > TABLE_ROWS or len(columns) < len(schema):
        summary += ". Use -o or a pipe for all."
    file.write("\n".join([*lines, summary, ""]).encode())


def _formulas(text: pa.Array) -> pa.Array | None:
    """Which cells a spreadsheet would run. None if there is none."""
    if not may_hold(text, first=b"-+=@" + SPACES) or (found := search(text, FORMULA)) is None:
        return None
    found = pc.and_not(found, pc.match_substring_regex(text, HARMLESS))
    return found if found.true_count else None


def _quote(text: pa.Array, delimiter: str) -> pa.Array:
    marks = [mark for mark in f'"\r\n{delimiter}' if may_hold(text, mark.encode())]
    holding = (pc.match_substring(text, mark) for mark in marks)
    needs_quotes = reduce(pc.or_, holding, pc.equal(pc.binary_length(text), 0))
    if not needs_quotes.true_count:
        return text
    escaped = pc.replace_substring(text, '"', '""') if '"' in marks else text
    return pc.if_else(needs_quotes, join('"', escaped, '"'), text)


def _lines(columns: list[pa.Array], delimiter: str = "") -> pa.Buffer:
    """Null is an empty field."""
    join_fields = partial(pc.binary_join_element_wise, null_handling="replace")
    lines = join_fields(*columns[:-1], join_fields(columns[-1], "\n", ""), delimiter)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _write(buffers: Iterable[pa.Buffer], file: IO[bytes]) -> None:
    deque(map(file.write, buffers), maxlen=0)


def _is_number(type: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type)
    )


def _align(field: pa.Field, values: Sequence[str | None]) -> list[str]:
    type = field.type
    cells = [_clip("NULL" if each is None else each) for each in (field.name, str(type), *values)]
    width = max(map(_width, cells))
    cells.insert(2, "─" * width)
    right = _is_number(type)
    gaps = (" " * (width - _width(cell)) for cell in cells)
    return [gap + cell if right else cell + gap for cell, gap in zip(cells, gaps)]


def _clip(text: str) -> str:
    """A short line of the text, with nothing in it that a terminal would obey."""
    start = text[: CELL_WIDTH + 1]
    text = "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in start)
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 1] + "…"


def _width(text: str) -> int:
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
