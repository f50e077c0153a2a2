"""Writes batches as text: CSV and JSON Lines for programs, and a table for people."""

import shutil
import unicodedata
from collections.abc import Iterable, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli.cells import as_json, as_text, join
from udfkit.cli.matching import search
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

    def write(columns: Sequence[pa.Array]) -> None:
        rows = pc.binary_join_element_wise(
            *map(fields, columns), delimiter, null_handling="replace"
        )
        file.write(_lines(rows))

    header = [pa.array([name]) for name in schema.names]
    for batch in filter(len, batches):
        # The header waits for a row, so that a run which fails at once prints nothing.
        if header:
            write(header)
            header = []
        if batch.num_columns:
            write(batch.columns)
        del batch
    if header:
        write(header)


def write_json_lines(batches: Iterable[pa.RecordBatch], schema: pa.Schema, file: IO[bytes]) -> None:
    for batch in filter(len, batches):
        file.write(_lines(as_json(batch.to_struct_array())))
        del batch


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
    if (found := search(text, FORMULA)) is None:
        return None
    found = pc.and_not(found, pc.match_substring_regex(text, HARMLESS))
    return found if found.true_count else None


def _quote(text: pa.Array, delimiter: str) -> pa.Array:
    if (needs_quotes := search(text, f'^$|["\r\n{delimiter}]')) is None:
        return text
    return pc.if_else(needs_quotes, join('"', pc.replace_substring(text, '"', '""'), '"'), text)


def _lines(rows: pa.Array) -> pa.Buffer:
    lines = join(rows, "\n")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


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
