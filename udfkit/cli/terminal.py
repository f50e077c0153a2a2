"""What a person sees on standard error: notes, and a line of progress."""

import sys
import time
from contextvars import ContextVar
from typing import Self

ERASE_LINE = "\r\x1b[K"
HELD_NOTES: ContextVar[list[str] | None] = ContextVar("held notes", default=None)
"""Where notes wait, on a thread whose work may never be used."""


def note(message: str) -> None:
    if (held := HELD_NOTES.get()) is not None:
        held.append(message)
    else:
        print(f"{ERASE_LINE if sys.stderr.isatty() else ''}udfkit: {message}", file=sys.stderr)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Progress:
    """A count of rows that redraws itself on a terminal, and leaves nothing behind."""

    INTERVAL = 0.1  # seconds

    def __init__(self, verb: str, total: int = 0, shown: bool = True) -> None:
        self._verb, self._total, self._shown = verb, total, shown and sys.stderr.isatty()
        self.rows, self._drawn_at = 0, 0.0

    def advance(self, rows: int) -> None:
        self.rows += rows
        if not self._shown or time.monotonic() < self._drawn_at + self.INTERVAL:
            return
        self._drawn_at = time.monotonic()
        line = f"{self._verb}: {count(self.rows, 'row')}"
        if self._total:
            share = self.rows / self._total
            line += f" of {self._total:,} [{'#' * int(20 * share):<20}] {share:.0%}"
        print(ERASE_LINE + line, end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn_at:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)
