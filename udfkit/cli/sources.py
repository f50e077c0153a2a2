"""One input file as a stream of batches, and the readers of the formats that hold a schema.

Each loop between a reader and a writer lets go of its batch before it asks for the next. A loop's
variable would keep it alive meanwhile, and double the memory of that step.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from udfkit.cli.terminal import Progress

MOST_ROWS, FEWEST_ROWS, CELLS = 1 << 16, 1 << 13, 1 << 19
"""Of a batch. With fewer rows, the cost of each column of each batch would start to show."""
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class Source(ABC):
    name: str  # as the user knows it
    names: list[str]  # of its columns, all different
    renamed: Mapping[str, str] = {}  # what the file calls those that share a name there
    rows: int = 0  # known after `survey`; 0 if the format doesn't say

    @abstractmethod
    def survey(self, wanted: Collection[str], progress: Progress) -> pa.Schema:
        """The types of the wanted columns."""

    @abstractmethod
    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        """The columns that `schema` names, in any order. Their types may still need a cast."""

    def locate(self, row: int) -> str:
        """Where the row with this index is, for a person, who counts from 1."""
        return f"{self.name}, row {row + 1}"


class TypedFile(Source):
    """A file that holds its schema."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self._path = name, path
        with pa.OSFile(bytes(path)) as file:
            self._schema = self._read_schema(file)
        self.names = unrepeated(written := self._schema.names)
        self.renamed = {new: old for new, old in zip(self.names, written) if new != old}

    def survey(self, wanted: Collection[str], progress: Progress) -> pa.Schema:
        fields = zip(self._schema, self.names)
        return pa.schema(field.with_name(name) for field, name in fields if name in wanted)

    def batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        # Parquet's reader picks columns by name, so a file that repeats one is read whole.
        wanted = set(self.names if self.renamed else schema.names)
        fields = {index: name for index, name in enumerate(self.names) if name in wanted}
        # Not memory-mapped: pages that have been read would count as the process's memory.
        with pa.OSFile(bytes(self._path)) as file:
            for batch in self._read(file, fields, batch_rows(schema)):
                yield batch.rename_columns(self.names) if self.renamed else batch
                del batch

    @abstractmethod
    def _read_schema(self, file: pa.NativeFile) -> pa.Schema: ...

    @abstractmethod
    def _read(
        self, file: pa.NativeFile, fields: Mapping[int, str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        """These fields, which are given by index and name, at most `rows` at a time."""


class ParquetFile(TypedFile):
    def _read_schema(self, file: pa.NativeFile) -> pa.Schema:
        reader = self._open(file)
        self.rows = reader.metadata.num_rows
        return reader.schema_arrow

    def _read(
        self, file: pa.NativeFile, fields: Mapping[int, str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        reader, names = self._open(file), None if self.renamed else list(fields.values())
        # Nested dictionaries cannot be read across row groups.
        for group in range(reader.num_row_groups):
            yield from reader.iter_batches(rows, [group], names, use_threads=False)

    def _open(self, file: pa.NativeFile) -> Any:
        import pyarrow.parquet

        # Left to itself, the reader holds whole column chunks, and keeps those it is done with.
        return pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 18)


class ArrowStream(TypedFile):
    def _read_schema(self, file: pa.NativeFile) -> pa.Schema:
        return pa.ipc.open_stream(file).schema

    def _read(
        self, file: pa.NativeFile, fields: Mapping[int, str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        # To Arrow, no fields means all of them.
        options = pa.ipc.IpcReadOptions(included_fields=list(fields) or [0])
        for batch in self._stored_batches(file, options):
            batch.validate(full=True)  # The format lets a damaged file hold wild offsets.
            for start in range(0, len(batch), rows):
                yield batch.slice(start, rows)
            del batch

    def _stored_batches(self, file: pa.NativeFile, options: object) -> Iterable[pa.RecordBatch]:
        return pa.ipc.open_stream(file, options=options)


class ArrowFile(ArrowStream):
    def _read_schema(self, file: pa.NativeFile) -> pa.Schema:
        return pa.ipc.open_file(file).schema

    def _stored_batches(self, file: pa.NativeFile, options: object) -> Iterable[pa.RecordBatch]:
        reader = pa.ipc.open_file(file, options=options)
        return map(reader.get_batch, range(reader.num_record_batches))


def distinct(header: Sequence[str]) -> list[str]:
    """Names for all the columns, as DuckDB gives them: a, a_1, column2."""
    written = {name.casefold() for name in header}
    names: dict[str, str] = {}
    for index, given in enumerate(header):
        name = stem = given or f"column{index}"
        copies = 0
        while name.casefold() in names or (name != given and name.casefold() in written):
            copies += 1
            name = f"{stem}_{copies}"
        names[name.casefold()] = name
    return list(names.values())


def unrepeated(names: list[str]) -> list[str]:
    """The names as they are, unless two are the very same."""
    return names if len(set(names)) == len(names) else distinct(names)


def batch_rows(schema: pa.Schema) -> int:
    """How many rows to work on at a time: the more columns, the fewer."""
    rows = max(min(CELLS // max(len(schema), 1), MOST_ROWS), FEWEST_ROWS)
    return rows - rows % 1024  # Whole blocks, and whole words of a bitmap.


def regroup(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """The same rows, with small batches joined until they reach `size` bytes."""
    return map(pa.concat_batches, gather(batches, size))


def gather(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[list[pa.RecordBatch]]:
    """Runs of batches that hold about `size` bytes."""
    group, held = [], 0
    for batch in filter(len, batches):
        group.append(batch)
        # A small batch can keep large buffers alive, and has a cost of its own.
        held += batch.get_total_buffer_size() + 1024 * batch.num_columns
        del batch
        if held >= size:
            yield group
            group, held = [], 0
    if group:
        yield group
