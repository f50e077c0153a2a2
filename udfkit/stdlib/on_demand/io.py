"""`io.StringIO`, as lines to read or as a buffer to write, but not both."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

from udfkit.lower import Fields, decline, implements, inside, represents


@represents(StringIO)
class _Stream(Fields):
    pieces: Any
    """The text that it was made with, then those written."""
    unread: Any
    """Lines, the next one last."""


@implements(StringIO, fold=False)
def new_stream(initial_value: str = "") -> StringIO:
    lines = initial_value.split("\n")
    last = lines.pop()
    unread = [last] if last else []
    unread.extend(line + "\n" for line in reversed(lines))
    return _Stream([initial_value], unread)


@implements(iter, fold=False)
def each_line(stream: StringIO, /) -> Iterator[str]:
    while inside(stream).unread:
        yield inside(stream).unread.pop()


@implements(StringIO.readline, fold=False)
def read_line(stream: StringIO, /) -> str:
    return inside(stream).unread.pop() if inside(stream).unread else ""


@implements(StringIO.write, fold=False)
def write(stream: StringIO, text: str, /) -> int:
    if inside(stream).unread:
        decline()  # It would write over them.
    inside(stream).pieces.append(text)
    return len(text)


@implements(StringIO.getvalue, fold=False)
def whole_text(stream: StringIO, /) -> str:
    return "".join(inside(stream).pieces)
