"""The exceptions that end lowering: for good, for one path, or to retry with wider types."""

from __future__ import annotations

import ast
from typing import Any


class Refusal(Exception):
    """The function uses something that compiled code cannot make equal to CPython."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.place: str | None = None
        """The innermost line of the user's own code."""
        self.node: ast.AST | None = None
        """The expression or statement there."""
        self.trail: list[str] = []
        """Every function on the way, innermost first."""

    def __str__(self) -> str:
        places = [self.place] if self.place else self.trail
        return "\n".join([self.reason, *places])


class Skipped(Exception):
    """In a survey, this statement is cut, or needs the value of one that is."""


class Unsupported(Refusal):
    """A function has compiled forms, but none for these arguments."""


class Unreachable(Exception):
    """Control never gets past what was just emitted."""


class Retry(Exception):
    """A guess about this function's types was too narrow, and has been corrected."""


class Restart(Exception):
    """Something has been learned that changes the functions already lowered, too."""


class Widen(Exception):
    """The lists made at `sites` must be able to hold `element`."""

    def __init__(self, sites: frozenset[Any], element: Any) -> None:
        self.sites, self.element = sites, element
