"""`csv.reader`, for records of one line each."""

import csv
from collections.abc import Iterator
from io import StringIO
from typing import Any

from udfkit.lower import Static, compile_time, decline, implements, refuse, watch


@compile_time
def _longest_field() -> int:
    return watch(csv.field_size_limit)


def _fields(line: str, delimiter: str, quote: str) -> list[str]:
    if quote not in line:
        return line.split(delimiter) if line else []
    fields = []
    while True:
        field = ""
        while line.startswith(quote):
            quoted, is_closed, line = line.removeprefix(quote).partition(quote)
            if not is_closed:
                decline()
            field += quoted + quote if line.startswith(quote) else quoted
        plain, has_more, line = line.partition(delimiter)
        fields.append(field + plain)
        if not has_more:
            return fields


def _records(lines: Any, delimiter: str, quote: str) -> Iterator[list[str]]:
    for whole in lines:
        line = whole.rstrip("\r\n") if isinstance(whole, str) else decline()
        if "\n" in line or "\r" in line or len(line) > _longest_field():
            decline()
        yield _fields(line, delimiter, quote)


@implements(csv.reader, fold=False)
def reader(
    lines: list[Any] | tuple[Any, ...] | StringIO,
    /,
    *,
    delimiter: Static[str] = ",",
    quotechar: Static[str] = '"',
) -> Any:
    if len(delimiter) != 1 or len(quotechar) != 1 or delimiter == quotechar:
        refuse("the delimiter and the quote of `csv.reader` are not two different characters")
    if delimiter in "\r\n" or quotechar in "\r\n":
        refuse("the delimiter or the quote of `csv.reader` ends a line")
    return _records(lines, delimiter, quotechar)
