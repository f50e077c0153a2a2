"""What the front end makes of each function of one plan."""

from __future__ import annotations

import decimal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from udfkit.lower import Effect, Instance, Refusal, Session, freeze, status
from udfkit.lower.types import NONE, members
from udfkit.registry.inference import parameter_types
from udfkit.registry.resolved import Resolved


@dataclass(frozen=True)
class Compiled:
    entry: Callable[..., Any]
    """What is compiled, and what a replay runs: for a user's function, a frozen copy."""
    instance: Instance | None
    """None for a function that runs in CPython, or on whole arrays."""
    refusal: Refusal | None
    is_volatile: bool

    @property
    def refusals(self) -> list[Refusal]:
        return [self.refusal] if self.refusal else []

    @property
    def is_speculable(self) -> bool:
        """Whether it may run on rows that do not reach it, and on what lies under a null."""
        if not self.instance or self.instance.result.has_list:  # It may be copied, by its pointer.
            return False
        return self.instance.speculable and not self.is_volatile

    @property
    def is_math(self) -> bool:
        """Whether it would be speculable, but for its calls of the math library."""
        return bool(self.instance and self.instance.effect is Effect.SLOW and not self.is_volatile)

    @property
    def can_decline(self) -> bool:
        return not self.instance or status.DECLINED in self.instance.faults

    @property
    def can_fail(self) -> bool:
        if not self.instance:
            return True
        # A stopped call gives a blank, which the dying run may read. A list might be changed too.
        harmless = set() if self.instance.result.has_list else {status.STOPPED}
        return bool(self.instance.faults - harmless)

    @property
    def can_be_null(self) -> bool:
        return not self.instance or self.can_decline or NONE in members(self.instance.result)


class LoweredFunctions:
    """Sees each function as it is when first asked, and keeps that view.

    With `is_live` no function is frozen, and the caller checks `session.reads` before each run.
    """

    def __init__(self, is_live: bool = False) -> None:
        self.is_live = is_live
        self.session = Session()
        self.context = decimal.getcontext().copy()
        self.functions: dict[Resolved, Compiled] = {}
        self.nanoseconds = 0
        """Spent so far in the front end."""
        self._frozen: dict[Resolved, Resolved] = {}

    def __call__(self, function: Resolved) -> Compiled:
        if function not in self.functions:
            began = time.perf_counter_ns()
            self.functions[function] = self._compile(function)
            self.nanoseconds += time.perf_counter_ns() - began
        return self.functions[function]

    def frozen(self, function: Resolved) -> Resolved:
        """`function`, with the entry that is compiled for it, for whoever interprets it."""
        compiled = self(function)
        if compiled.entry is function.entry:
            return function
        if function not in self._frozen:
            self._frozen[function] = twin = replace(function, entry=compiled.entry)
            self.functions[twin] = compiled
        return self._frozen[function]

    def _compile(self, function: Resolved) -> Compiled:
        instance = refusal = None
        is_kept = self.is_live or function.builtin or function.batch
        entry = function.entry if is_kept else freeze(function.entry)
        if not function.batch:
            try:
                instance = self.session.lower(entry, *parameter_types(function.parameters))
            except Refusal as error:
                # Its side effects must land on the real globals, not on a copy.
                entry, refusal = function.entry, error.with_traceback(None)
        is_volatile = function.volatile if function.volatile is not None else not instance
        return Compiled(entry, instance, refusal, is_volatile)
