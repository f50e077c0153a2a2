"""Cuts: the parts of users' code that do not compile. A row that reaches one is declined."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from udfkit.lower.errors import Refusal
from udfkit.lower.types import Const

SKIPPED = Const(object())
"""In a survey, the type of a value that a cut would have given."""
_MOST = 64


@dataclass(eq=False, repr=False)
class Cuts:
    """The cuts that one compilation has found so far."""

    refusals: dict[ast.AST, Refusal] = field(default_factory=dict)
    is_survey: bool = False
    """Whether lowering goes on past a cut, to find the others. Its code is then of no use."""

    def add(self, refusal: Refusal) -> bool:
        """Cut what was refused. False if that is no one place of a user's, or one too many."""
        if refusal.node is None or refusal.node in self.refusals or len(self.refusals) >= _MOST:
            return False
        self.refusals[refusal.node] = refusal.with_traceback(None)
        return True
