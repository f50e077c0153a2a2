"""`udfkit run` and `udfkit explain`: a plan over files."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

import udfkit
from udfkit.cli import overlap, select
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.inputs import Inputs, Piece, find_files
from udfkit.cli.outputs import choose_writer, open_output
from udfkit.cli.sources import Source
from udfkit.cli.startup import keep_pandas_from_arrow
from udfkit.cli.terminal import Progress, count, note
from udfkit.cli.udfs import load_udfs, register_plain
from udfkit.errors import Error, EvaluationError
from udfkit.expr import nodes
from udfkit.expr.bind import mentioned
from udfkit.expr.sql import parse, parse_select_item
from udfkit.system import core_count

STAR = "*"


def run(arguments: Namespace) -> None:
    write = choose_writer(arguments.output, arguments.format, arguments.for_spreadsheet)
    with _inputs(arguments, arguments.output) as inputs:
        plan: udfkit.Plan | None
        if (
            arguments.where
            or arguments.group_by is not None
            or arguments.select not in ([], [STAR])
        ):
            plan, needed = _compile(arguments, inputs)
        else:
            plan, needed = None, inputs.survey(set(inputs.names))
        # Rows that go to the terminal would run into the line of progress.
        quiet = sys.stdout.isatty() and not arguments.output
        progress = Progress("Running", inputs.rows, shown=not quiet)

        schema = plan.schema if plan else needed
        if not arguments.select or any(text.lstrip()[:1] == STAR for text in arguments.select):
            # Columns that share a name in their file get it back.
            written = (each.with_name(inputs.renamed.get(each.name, each.name)) for each in schema)
            schema = pa.schema(written, schema.metadata)

        def results() -> Iterator[pa.RecordBatch]:
            room = sys.maxsize if arguments.limit is None else arguments.limit
            pieces = overlap.ahead(inputs.read(needed))
            if plan and plan._partition is not None:
                table = _evaluate_together(plan, pieces, progress, arguments.threads)
                yield from table[:room].rename_columns(schema.names).to_batches()
            while room and (piece := next(pieces, None)):
                if not arguments.where and (not plan or plan._recipe.is_row_by_row):
                    piece = piece.head(room)
                progress.advance(len(piece.batch))
                batch, to_come = piece.batch, min(max(inputs.rows - progress.rows, 0), room)
                if plan:
                    batch = _evaluate(plan, piece, room, arguments.threads, to_come)
                room -= len(batch)
                del piece
                yield batch.rename_columns(schema.names) if inputs.renamed else batch
                del batch

        with progress, open_output(arguments.output) as file:
            write(results(), schema, file)
    if plan and arguments.on_error == "null":
        if plan._recipe.is_row_by_row:
            note(f"{plan.failed_rows:,} of {count(progress.rows, 'row')} failed.")
        else:
            note(f"{plan.failed_rows:,} failed, of {count(progress.rows, 'row')} and their groups.")


def explain(arguments: Namespace) -> None:
    with _inputs(arguments) as inputs:
        plan, _ = _compile(arguments, inputs)
    code = {"source": "source", "llvm": "llvm_ir", "assembly": "assembly"}.get(arguments.show)
    print(getattr(plan, code) if code else plan.explain())


def _evaluate(
    plan: udfkit.Plan, piece: Piece, limit: int, threads: int | None, to_come: int = 0
) -> pa.RecordBatch:
    try:
        return plan._on_part(piece.batch, threads, to_come)[:limit]
    except EvaluationError as error:
        # A row is no failure if those before it fill the limit.
        if error.row >= limit:
            before = _evaluate(plan, piece.head(error.row), limit, threads)
            if len(before) == limit:
                return before
        raise _located(error, piece.source, piece.first_row + error.row) from error


def _evaluate_together(
    plan: udfkit.Plan, pieces: Iterator[Piece], progress: Progress, threads: int | None
) -> pa.Table:
    """For a plan of groups or windows, whose results wait for the last row."""
    starts: list[tuple[int, Source]] = []

    def batches() -> Iterator[pa.RecordBatch]:
        for piece in pieces:
            starts.append((progress.rows - piece.first_row, piece.source))
            progress.advance(len(piece.batch))
            yield piece.batch

    try:
        return plan.stream(batches(), threads=threads).read_all()
    except EvaluationError as error:
        earlier = [(start, source) for start, source in starts if start <= error.row]
        start, source = earlier[-1] if progress.rows else (0, None)
        raise _located(error, source, error.row - start) from error


def _located(error: EvaluationError, source: Source | None, row: int) -> Error:
    return Error(
        f"{source.locate(row) if source else 'with no rows'}: {error.call} failed: {error.reason}\n"
        "Use TRY(...) or --on-error null to get null for such rows."
    )


@contextmanager
def _inputs(arguments: Namespace, output: Path | None = None) -> Iterator[Inputs]:
    for module in load_udfs(arguments.udfs):
        register_plain(module)
    keep_pandas_from_arrow()
    given: dict[str, Any] = vars(arguments) | {"types": dict(arguments.types)}
    options = CsvOptions(**{field.name: given[field.name] for field in fields(CsvOptions)})
    threads = given.get("threads") or core_count()
    with TemporaryDirectory(prefix="udfkit-") as scratch, overlap.allowed(threads):
        yield Inputs(find_files(arguments.inputs, output), options, Path(scratch))


def _compile(arguments: Namespace, inputs: Inputs) -> tuple[udfkit.Plan, pa.Schema]:
    """The plan, and the columns that it reads."""
    keys, is_grouped = arguments.group_by or [], arguments.group_by is not None
    items = [select.parse_item(text) for text in arguments.select or [STAR] * (not is_grouped)]
    conditions = tuple(map(parse, arguments.where or ()))
    where = nodes.And(conditions) if conditions[1:] else next(iter(conditions), None)

    # A CSV column's type takes work to find, and may be ambiguous, so only these are surveyed.
    named = mentioned([*select.trees(items), *conditions])
    for key in keys:
        named |= {key.lower()} if key in inputs.names else mentioned([parse_select_item(key)[1]])
    starred = select.starred(items, inputs.names)
    wanted = {name for name in inputs.names if name in starred or name.lower() in named}
    known = inputs.survey(wanted)
    # The others are there so that a misspelt name gets its suggestion.
    others = [pa.field(name, pa.null()) for name in inputs.names if name not in wanted]

    schema = pa.schema([*known, *others])
    outputs = select.outputs(items, schema, starred & set(known.names)) if items else None
    plan = udfkit.compile(
        schema, outputs, where, group_by=arguments.group_by, on_error=arguments.on_error
    )
    return plan, pa.schema(map(known.field, plan.columns))
