"""Reads a JSON Lines file twice: once to learn its keys and their types, then to convert.

Arrow's own inference rounds long integers, takes text for timestamps, and stops where a type
changes. So Python infers, and Arrow reads each block of lines that fits what is known already.
"""

import codecs
import io
import json
from collections.abc import Collection, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.json

from udfkit.cli.encoding import as_utf8, open_bytes
from udfkit.cli.jsonl.shape import SURROGATE, Shape
from udfkit.cli.sources import Source, regroup
from udfkit.cli.terminal import Progress, note
from udfkit.errors import InputError

BLOCK_BYTES = 1 << 20


class Block(NamedTuple):
    first_line: int
    lines: list[bytes]

    def numbered(self) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank."""
        return (pair for pair in enumerate(self.lines, self.first_line) if pair[1].strip())


class JsonLinesFile(Source):
    """The files of one run share a `shape`, so a key has one type in all of them."""

    def __init__(
        self, path: Path, name: str, encoding: str | None, scratch: Path, shape: Shape
    ) -> None:
        self.name, self._path = name, as_utf8(path, name, encoding or "utf-8", scratch)
        self._columns = shape.fields
        self._is_first = not self._columns
        self._line = 0  # the one that Python is parsing
        self._told: set[str] = set()
        self._decoder = json.JSONDecoder(parse_float=self._float, object_pairs_hook=self._object)
        with Progress("Checking") as progress:
            for block in self._blocks():
                rows = self._learn(block)
                self.rows += rows
                progress.advance(rows)

    @property
    def names(self) -> list[str]:  # type: ignore[override]
        return list(self._columns)

    def survey(self, wanted: Collection[str], progress: Progress) -> pa.Schema:
        names = [name for name in self._columns if name in wanted]
        leaves = (leaf for name in names for leaf in self._columns[name].leaves(name))
        if self._is_first and (mixed := [path for path, type in leaves if type == pa.json_()]):
            listed = ", ".join(map(repr, mixed[:5])) + (" and more" if mixed[5:] else "")
            note(f"no one type holds the values of {listed}, so they are kept as JSON.")
        return self._schema(names)

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        own = self._schema(schema.names)
        return regroup((self._convert(block, own) for block in self._blocks()), size=1 << 21)

    def locate(self, row: int) -> str:
        lines = (line for block in self._blocks() for line, _ in block.numbered())
        return f"{super().locate(row)} (line {next(islice(lines, row, None))})"

    def _blocks(self) -> Iterator[Block]:
        with io.BufferedReader(open_bytes(self._path), BLOCK_BYTES) as file:
            line = 1
            while lines := file.readlines(BLOCK_BYTES):
                if line == 1:
                    lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
                yield Block(line, lines)
                line += len(lines)

    def _schema(self, names: Collection[str]) -> pa.Schema:
        return pa.schema((name, self._columns[name].type()) for name in names)

    def _learn(self, block: Block) -> int:
        """Widens the columns to hold the block's rows, and counts those."""
        batch = self._with_arrow(block, self._schema(self._columns), other_keys="error")
        if batch is not None and all(map(Shape.covers, self._columns.values(), batch.columns)):
            return len(batch)
        rows = self._with_python(block)
        for row in rows:
            for key, value in row.items():
                self._columns[key].add(value)
        return len(rows)

    def _convert(self, block: Block, schema: pa.Schema) -> pa.RecordBatch:
        if (batch := self._with_arrow(block, schema, other_keys="ignore")) is not None:
            return batch
        rows = self._with_python(block)
        batch = pa.record_batch([pa.nulls(len(rows))], [""]).select([])
        for name in schema.names:
            values = self._columns[name].array([row.get(name) for row in rows])
            batch = batch.append_column(name, values)
        return batch

    def _with_arrow(
        self, block: Block, schema: pa.Schema, other_keys: str
    ) -> pa.RecordBatch | None:
        """The block's rows, if each line is one object, and Arrow can hold it to the schema."""
        types = {type for name in schema.names for _, type in self._columns[name].leaves(name)}
        text = b"".join(block.lines)
        # As a decimal, Arrow would take the text "12" too.
        if types & {pa.json_(), pa.decimal128(38, 0)} or not text.startswith(b"{"):
            return None
        if text.count(b"\n{") + 1 != len(block.lines):
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(text),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                pyarrow.json.ParseOptions(schema, unexpected_field_behavior=other_keys),
            )
            table.validate(full=True)
        except pa.ArrowInvalid:
            return None
        return table.to_batches()[0] if len(table) == len(block.lines) else None

    def _with_python(self, block: Block) -> list[dict[str, Any]]:
        rows = []
        for self._line, text in block.numbered():
            try:
                row = self._decoder.decode(text.decode().rstrip())
            except json.JSONDecodeError as error:
                problem = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
                raise self._bad_line(problem) from None
            except (ValueError, RecursionError):
                raise self._bad_line("a value is too long or too deeply nested") from None
            if not isinstance(row, dict):
                raise self._bad_line("this is not an object")
            if SURROGATE.search("".join(row)):
                raise self._bad_line("a key is not valid Unicode")
            rows.append(row)
        return rows

    def _bad_line(self, problem: str) -> InputError:
        return InputError(
            f"{self.name}, line {self._line}: {problem}.\n"
            "In JSON Lines, each line is one whole JSON object."
        )

    def _float(self, text: str) -> float:
        value = float(text)
        if not 1e-300 < abs(value) < 2**53 and Decimal(text) != Decimal(repr(value)):
            self._tell("rounded", f"{text} is read as {value}, the nearest float.")
        return value

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            self._tell("repeated", "an object repeats a key, and its last value is read.")
        return found

    def _tell(self, kind: str, message: str) -> None:
        """Notes the file's first loss of each kind."""
        if kind not in self._told:
            self._told.add(kind)
            note(f"{self.name}, line {self._line}: {message}")
