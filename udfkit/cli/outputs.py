"""Writes a stream of batches to standard output, or to a file that appears whole or not at all."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

import pyarrow as pa

from udfkit.cli.sources import CODECS, gather
from udfkit.cli.text import write_csv, write_json_lines, write_table
from udfkit.errors import InputError
from udfkit.system import is_closed_pipe

Batches = Iterable[pa.RecordBatch]
Writer = Callable[..., None]
"""Takes batches, their schema and a binary file."""

ROW_GROUP_BYTES = 1 << 23
DICTIONARY_BYTES = 1 << 18
"""Past this a column is written plain. The writer's hash table takes up to 30 times as much."""


def write_parquet(batches: Batches, schema: pa.Schema, file: IO[bytes]) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(
        file, schema, compression="zstd", dictionary_pagesize_limit=DICTIONARY_BYTES
    ) as writer:
        for group in gather(batches, ROW_GROUP_BYTES):
            writer.write_table(pa.Table.from_batches(group, schema))
            del group


def write_arrow_stream(batches: Batches, schema: pa.Schema, file: IO[bytes]) -> None:
    with pa.ipc.new_stream(file, schema) as writer:
        for batch in filter(len, batches):
            writer.write_batch(batch)
            del batch


def write_arrow_file(batches: Batches, schema: pa.Schema, file: IO[bytes]) -> None:
    # The format allows a column one dictionary, and each batch may bring its own.
    plain = pa.schema(map(_decoded, schema))
    with pa.ipc.new_file(file, plain) as writer:
        for batch in filter(len, batches):
            writer.write_batch(batch if plain == schema else batch.cast(plain))
            del batch


WRITERS: dict[str, Writer] = {
    "parquet": write_parquet,
    "arrow": write_arrow_file,
    "arrows": write_arrow_stream,
    "csv": write_csv,
    "tsv": partial(write_csv, delimiter="\t"),
    "jsonl": write_json_lines,
    "table": write_table,
}
SYNONYMS = {"pq": "parquet", "feather": "arrow", "ipc": "arrow", "ndjson": "jsonl"}


def choose_writer(path: Path | None, format: str | None, for_spreadsheet: bool = False) -> Writer:
    codec = CODECS.get(path.suffix.lower()) if path else None
    if path is None:
        if sys.stdout.isatty() and format in ("parquet", "arrow", "arrows"):
            raise InputError(f"{format} is not for a terminal. Use -o or a pipe.")
        format = format or ("table" if sys.stdout.isatty() and not for_spreadsheet else "csv")
    elif path.is_dir():
        raise InputError(f"{path} is a folder. -o takes the name of a file.")
    elif not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}.")
    elif not format:
        suffix = (path.with_suffix("") if codec else path).suffix.lower().removeprefix(".")
        format = SYNONYMS.get(suffix, suffix)
    if format not in WRITERS:
        raise InputError(
            f"the name {path} does not say what format to write.\n"
            "End it with .parquet, .arrow, .arrows, .csv, .tsv or .jsonl, or use --format."
        )
    writer = WRITERS[format]
    if for_spreadsheet:
        if format not in ("csv", "tsv"):
            raise InputError(f"--for-spreadsheet is for CSV and TSV, not {format}.")
        writer = partial(writer, for_spreadsheet=True)
    return partial(_write_compressed, writer, codec) if codec else writer


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        # Under `python -u`, sys.stdout.buffer is raw, and may take only a part of what it is given.
        sys.stdout.flush()
        try:
            with open(sys.stdout.fileno(), "wb", closefd=False) as file:
                yield file
        except OSError as error:
            if is_closed_pipe(error):
                raise BrokenPipeError from error
            raise
    elif path.exists() and not path.is_file():
        with path.open("wb") as file:  # A pipe or a device must not be replaced.
            yield file
    else:
        target = path.resolve()
        draft = target.with_name(f".udfkit-{secrets.token_hex(6)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from None
        finally:
            draft.unlink(missing_ok=True)


def _write_compressed(
    writer: Writer, codec: str, batches: Batches, schema: pa.Schema, file: IO[bytes]
) -> None:
    # The stream closes what it wraps, and the caller has yet to sync the file.
    stream = pa.CompressedOutputStream(os.fdopen(os.dup(file.fileno()), "wb"), codec)
    try:
        writer(batches, schema, stream)
    except BaseException:
        with suppress(pa.ArrowException):  # bz2 cannot end after a write that was cut short.
            stream.close()
        raise
    stream.close()


def _decoded(field: pa.Field) -> pa.Field:
    type = field.type
    if pa.types.is_dictionary(type):
        return _decoded(field.with_type(type.value_type))
    if pa.types.is_struct(type):
        type = pa.struct(map(_decoded, type))
    elif pa.types.is_map(type):
        type = pa.map_(_decoded(type.key_field), _decoded(type.item_field), type.keys_sorted)
    elif pa.types.is_large_list(type):
        type = pa.large_list(_decoded(type.value_field))
    elif pa.types.is_list(type) or pa.types.is_fixed_size_list(type):
        type = pa.list_(_decoded(type.value_field), getattr(type, "list_size", -1))
    return field.with_type(type)
