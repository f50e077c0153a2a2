"""What the front end makes of each function of one plan."""

from __future__ import annotations

import decimal
import time
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from udfkit.registry.resolved import Resolved

if TYPE_CHECKING:
    from udfkit.lower import Session
    from udfkit.registry.lowered import Compiled


class LoweredFunctions:
    """Sees each function as it is when first asked, and keeps that view.

    With `is_live` no function is frozen, and the caller checks `session.reads` before each run.
    """

    def __init__(self, is_live: bool = False) -> None:
        self.is_live = is_live
        self.context = decimal.getcontext().copy()
        self.functions: dict[Resolved, Compiled] = {}
        self.nanoseconds = 0
        """Spent so far in the front end."""
        self._frozen: dict[Resolved, Resolved] = {}

    @cached_property
    def session(self) -> Session:
        from udfkit.lower import Session  # Plain SQL in the interpreter needs no front end.

        return Session()

    def __call__(self, function: Resolved) -> Compiled:
        if function not in self.functions:
            from udfkit.registry.lowered import lower

            began = time.perf_counter_ns()
            self.functions[function] = lower(self.session, function, self.is_live)
            self.nanoseconds += time.perf_counter_ns() - began
        return self.functions[function]

    def holds(self) -> bool:
        """Whether all that users' functions were lowered from is still as it was."""
        if any(not (code.is_whole or code.is_volatile) for code in self.functions.values()):
            return False  # What it reads is not known, and a call of it may have been folded.
        return "session" not in vars(self) or self.session.reads.holds()

    def frozen(self, function: Resolved) -> Resolved:
        """`function`, with the entry that is compiled for it, for whoever interprets it."""
        compiled = self(function)
        if compiled.entry is function.entry:
            return function
        if function not in self._frozen:
            self._frozen[function] = twin = replace(function, entry=compiled.entry)
            self.functions[twin] = compiled
        return self._frozen[function]
