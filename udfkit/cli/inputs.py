"""Turns files, folders and globs into one table, read a batch at a time."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from udfkit.cli.csv.file import CsvFile
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.encoding import open_bytes
from udfkit.cli.jsonl.file import JsonLinesFile
from udfkit.cli.jsonl.shape import Shape
from udfkit.cli.sources import ArrowFile, ArrowStream, ParquetFile, Source
from udfkit.cli.terminal import Progress, note
from udfkit.errors import InputError

COMPRESSED = r"(\.(gz|bz2|zst|lz4))?"
JSON_LINES_FILE = re.compile(rf"(?i).*\.(jsonl|ndjson){COMPRESSED}")
DATA_FILE = re.compile(
    rf"(?i)[^._].*\.(parquet|pq|arrows?|feather|ipc|([ct]sv|jsonl|ndjson){COMPRESSED})"
)
READERS: dict[bytes, Callable[[Path, str], Source]] = {
    rb"PAR1": ParquetFile,
    rb"ARROW1": ArrowFile,
    rb"\xff\xff\xff\xff": ArrowStream,
    # Before Arrow 0.15, a stream began with its schema's length, then a small offset into that.
    rb"(?s)...\0[\x04\x08\x0c\x10\x14]\0\0\0": ArrowStream,
}
OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive or an Excel workbook",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"SQLite format": "a SQLite database",
    rb'\s*\[\s*\{\s*"': "one JSON array",
    rb"(?i)\s*<(\?xml|!doctype|html)": "XML or HTML",
}


class Piece(NamedTuple):
    """A batch, and where it came from."""

    batch: pa.RecordBatch
    source: Source
    first_row: int

    def head(self, rows: int) -> "Piece":
        return self._replace(batch=self.batch[:rows])


class Inputs:
    """The files' columns, matched by name whatever its case. A file that lacks one gives nulls."""

    def __init__(self, paths: Sequence[str], options: CsvOptions, scratch: Path) -> None:
        json_shape = Shape()
        self.sources = [_open(path, options, scratch, json_shape) for path in paths]
        self._partitions = _partitions(paths)
        self._own: dict[Source, dict[str, str]] = {}  # from the table's names to the file's
        names: dict[str, None] = {}
        folded: dict[str, str] = {}
        for source in self.sources:
            own = self._own[source] = {}
            written = set(source.names)
            for name in source.names:
                known = folded.setdefault(name.casefold(), name)
                own[name if known in written else known] = name
            names |= dict.fromkeys(own)
        self._partitions = {
            key: values for key, values in self._partitions.items() if key.casefold() not in folded
        }
        self.names = [*names, *self._partitions]
        self.renamed = {new: old for each in self.sources for new, old in each.renamed.items()}
        if unknown := options.types.keys() - folded.keys():
            raise InputError(f"--type names {min(unknown)!r}, which is not a column.")

    @property
    def rows(self) -> int:
        """How many there are, after `survey`; 0 if a file doesn't say."""
        counts = [source.rows for source in self.sources]
        return sum(counts) if all(counts) else 0

    def survey(self, wanted: Collection[str]) -> pa.Schema:
        """The types that hold every file's values of the wanted columns."""
        found: dict[str, dict[Source, pa.DataType]] = {name: {} for name in self.names}
        with Progress("Checking") as progress:
            for source in self.sources:
                own = {own: name for name, own in self._own[source].items() if name in wanted}
                with _reading(source.name):
                    for field in source.survey(own, progress):
                        found[own[field.name]][source] = field.type
        fields = [(name, self._unify(name, types)) for name, types in found.items() if types]
        fields += [(key, values.type) for key, values in self._partitions.items() if key in wanted]
        return pa.schema(fields)

    def read(self, schema: pa.Schema) -> Iterator[Piece]:
        for index, source in enumerate(self.sources):
            own, row = self._own[source], 0
            present = pa.schema(f.with_name(own[f.name]) for f in schema if f.name in own)
            with _reading(source.name):
                for batch in source.batches(present):
                    yield Piece(self._conformed(batch, index, schema), source, row)
                    row += len(batch)
                    del batch

    def _conformed(self, batch: pa.RecordBatch, index: int, schema: pa.Schema) -> pa.RecordBatch:
        """A batch of the file at `index`, with the table's columns and types."""
        columns = [self._column(batch, index, field) for field in schema]
        return pa.record_batch(columns, schema=schema) if columns else batch.select([])

    def _column(self, batch: pa.RecordBatch, index: int, field: pa.Field) -> pa.Array:
        if field.name in self._partitions:
            return pa.repeat(self._partitions[field.name][index], len(batch))
        own = self._own[self.sources[index]].get(field.name)
        if own is None or batch[own].type == pa.null():
            return pa.nulls(len(batch), field.type)
        return batch[own] if batch[own].type == field.type else batch[own].cast(field.type)

    def _unify(self, name: str, types: dict[Source, pa.DataType]) -> pa.DataType:
        if lacking := [source for source in self.sources if source not in types]:
            more = f" and {len(lacking) - 1} more" if lacking[1:] else ""
            note(f"column {name!r} is not in {lacking[0].name}{more}, and is null there.")
        # Any CSV column can be read as text, so those are weighed last.
        first, *others = sorted(types, key=_is_csv)
        common = types[first]
        for source in others:
            if (wider := _wider(common, types[source])) is None:
                texts = {common, types[source]} & {pa.string(), pa.large_string()}
                if not (texts and _is_csv(source) and (_is_csv(first) or common in texts)):
                    raise InputError(
                        f"column {name!r} is {common} in {first.name}, but {types[source]} in "
                        f"{source.name}.\nRun them apart, or leave the column out with --select."
                    )
                wider = texts.pop()
                note(f"column {name!r} is text in only some files, and is read as text in all.")
            first, common = (first if wider == common else source), wider
        if pa.types.is_floating(common) and any(map(pa.types.is_decimal, types.values())):
            note(f"column {name!r} is float in some files, so its decimals are rounded to floats.")
        return common


def find_files(patterns: Sequence[str], output: Path | None = None) -> list[str]:
    """The files that the arguments name. The output may be one only if it is named outright."""
    paths = []
    for pattern in patterns:
        if pattern == "-" or (os.path.exists(pattern) and not os.path.isdir(pattern)):
            paths.append(pattern)
            continue
        matches = [pattern] if os.path.isdir(pattern) else glob.glob(pattern, recursive=True)
        found = {path for match in matches for path in _walk(match)}
        if output and output.exists() and any(map(output.samefile, found)):
            raise InputError(
                f"{output} is one of the files of {pattern}, and would be overwritten.\n"
                "Write elsewhere, or remove it first if it is an earlier result."
            )
        if not found:
            problem = (
                "holds no Parquet, Arrow, CSV or JSON Lines file" if matches else "matches no file"
            )
            raise InputError(f"{pattern} {problem}.")
        paths += sorted(found, key=_natural_order)
    return paths


def _walk(path: str) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
        return
    for entry in os.scandir(path):
        if entry.name[0] not in "._" and (entry.is_dir() or DATA_FILE.fullmatch(entry.name)):
            yield from _walk(entry.path)


def _natural_order(path: str) -> list[str | int]:
    """Puts part-2 before part-10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", path))]


def _partitions(paths: Sequence[str]) -> dict[str, pa.Array]:
    """The columns that Hive-style folders (year=2024/) hold, with a value for each file."""
    folders = [
        dict(part.split("=", 1) for part in Path(path).parent.parts if re.match(r"\w+=", part))
        for path in paths
    ]
    columns = {}
    for key in (key for key in folders[0] if all(key in folder for folder in folders)):
        texts = [unquote(folder[key]) for folder in folders]
        values = [None if text == "__HIVE_DEFAULT_PARTITION__" else text for text in texts]
        whole = all(text is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in values)
        columns[key] = pa.array(values, pa.string()).cast(pa.int64() if whole else pa.string())
    return columns


def _open(name: str, options: CsvOptions, scratch: Path, json_shape: Shape) -> Source:
    """The reader that the file's first bytes call for."""
    path = Path(name)
    if name == "-" or not path.is_file():
        # A pipe can be read only once, and no format here can do with that.
        with (
            nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as pipe,
            NamedTemporaryFile(dir=scratch, delete=False) as copy,
        ):
            shutil.copyfileobj(pipe, copy)
        path, name = Path(copy.name), "standard input" if name == "-" else name
    with path.open("rb") as file:
        start = file.read(64)
    with _reading(name):
        for magic, reader in READERS.items():
            if re.match(magic, start):
                return reader(path, name)
        for pattern, kind in OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise InputError(
                    f"{name} is {kind}. udfkit reads Parquet, Arrow IPC, CSV and JSON Lines."
                )
        if path.suffix.lower() in (".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"):
            raise InputError(f"{name} is damaged, or is not the format that its name says.")
        with open_bytes(path) as file:
            holds_object = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', file.read(64))
        if holds_object or JSON_LINES_FILE.fullmatch(path.name):
            return JsonLinesFile(path, name, options.encoding, scratch, json_shape)
        return CsvFile(path, name, options, scratch)


def _is_csv(source: Source) -> bool:
    return isinstance(source, CsvFile)


def _wider(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    if left == right:
        return left
    types = [_plain(left), _plain(right)]
    if any(map(pa.types.is_timestamp, types)):
        types = [pa.timestamp("s") if pa.types.is_date(each) else each for each in types]
    try:
        schemas = [pa.schema([("column", each)]) for each in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowTypeError, pa.ArrowInvalid):
        return None


def _plain(type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type):
        return _plain(type.value_type)
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(type, type)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Puts the file's name on Arrow's errors."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot read {name}: {str(error).strip()}") from None
