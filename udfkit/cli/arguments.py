"""The commands and their flags."""

import codecs
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from udfkit.version import VERSION


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="udfkit",
        description="Run Python functions and SQL over Parquet, Arrow, CSV and JSON Lines.",
    )
    parser.add_argument("--version", action="version", version=f"udfkit {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.add_argument("--traceback", action="store_true", help="show where an error arose")
        # By name, so that a command imports only what it uses.
        sub.set_defaults(command=f"udfkit.cli.{module}:{name}")
        return sub

    run = command("run", "query", "Compute columns and filter rows.")
    _add_query(run)
    run.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    run.add_argument(
        "--format",
        choices=["parquet", "arrow", "arrows", "csv", "tsv", "jsonl", "table"],
        help="of the output (default: by its name; a table on a terminal, CSV into a pipe)",
    )
    run.add_argument(
        "--for-spreadsheet",
        action="store_true",
        help="in CSV output, put ' before text that a spreadsheet would run as a formula",
    )
    run.add_argument("--limit", type=_whole, metavar="N", help="stop after N rows of output")
    run.add_argument("--threads", type=_positive, metavar="N", help="default: all cores")

    explain = command("explain", "query", "Show the plan that `run` would use.")
    _add_query(explain)
    explain.add_argument(
        "--show",
        choices=["plan", "source", "llvm", "assembly"],
        default="plan",
        help="what to show",
    )

    functions = command("functions", "functions", "List the functions, or describe one.")
    functions.add_argument("name", nargs="?", metavar="NAME", help="a name, or a part of one")
    _add_udfs(functions)

    cache = command("cache", "cache", "Show or clear the cache of compiled code.")
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")

    command("check", "check", "Test compiled code against CPython on this machine.")
    return parser


def _add_udfs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--udfs",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="a file of @udfkit.udf functions (repeatable)",
    )


def _add_query(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... [--udfs FILE.py] [--select ITEM...] [--where EXPR] [flags]"
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a file, folder or glob; - is standard input")
    _add_udfs(parser)
    add(
        "-s",
        "--select",
        action="extend",
        nargs="+",
        default=[],
        metavar="'EXPR AS name'",
        help="an output column, *, '* EXCLUDE (a, b)' or struct.* (repeatable; default: *)",
    )
    add("-w", "--where", action="append", metavar="EXPR", help="keep the rows where this is true")
    add(
        "-g",
        "--group-by",
        action="extend",
        nargs="*",
        metavar="KEY",
        help="give a row for each group of these columns or expressions; with none, just one row",
    )
    add(
        "--on-error",
        choices=["raise", "null"],
        default="raise",
        help="stop at a failing row (the default), or give null and go on",
    )

    add = parser.add_argument_group(
        "CSV input", "Needed only where a file is ambiguous."
    ).add_argument
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1251 or shift_jis")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="one character, or 'tab'")
    add("--skip-lines", type=_whole, metavar="N", help="lines above the header")
    add("--header-rows", type=_whole, metavar="N", help="0 for none; the first has the names")
    add("--skip-footer", type=_whole, metavar="N", help="rows below the data")
    add("--pad-rows", action="store_true", help="fill short rows with nulls")
    add(
        "--keep-blank-rows",
        action="store_true",
        default=None,
        help="read even an empty line as a row of nulls",
    )
    add(
        "--skip-blank-rows",
        action="store_false",
        default=None,
        dest="keep_blank_rows",
        help="drop each row whose cells are all blank",
    )
    add("--clean-text", action="store_true", help="trim text, and normalize its spaces and accents")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--date-order", choices=["dmy", "mdy"], help="how to read 01/02/2024")
    add(
        "--null",
        action="append",
        default=[],
        dest="nulls",
        metavar="TEXT",
        help="a cell that means null (repeatable)",
    )
    add(
        "--type",
        action="append",
        default=[],
        dest="types",
        type=_column_type,
        metavar="COLUMN=TYPE",
        help="text, boolean, integer, float, decimal(P,S), date, time, timestamp or timestamptz",
    )


def _whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
    return int(text)


def _positive(text: str) -> int:
    return _whole(text, least=1)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"no text encoding is named {name!r}") from None
    return codecs.lookup(name).name


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or not text.isascii() or text in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is not one ASCII character that can separate fields")
    return text


def _column_type(text: str) -> tuple[str, str]:
    column, equals, type = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not COLUMN=TYPE")
    return column.strip().casefold(), type.strip()
