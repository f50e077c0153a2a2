"""What the front end makes of each function of one plan."""

from __future__ import annotations

import decimal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from udfkit.lower import Effect, Instance, Refusal, Session, freeze, status
from udfkit.lower.types import NONE, members
from udfkit.registry.inference import parameter_types
from udfkit.registry.resolved import Resolved


@dataclass(frozen=True)
class Compiled:
    entry: Callable[..., Any]
    """What is compiled, and what a replay runs: a frozen copy, if all of it compiles."""
    instance: Instance | None
    """None for a function that runs in CPython, or on whole arrays."""
    refusals: Sequence[Refusal]
    is_volatile: bool

    @property
    def is_whole(self) -> bool:
        """Whether all of it is compiled."""
        return bool(self.instance and not self.refusals)

    @property
    def is_split(self) -> bool:
        """Whether it is compiled but for its cuts, whose rows run the user's live function."""
        return bool(self.instance and self.refusals)

    @property
    def is_speculable(self) -> bool:
        """Whether it may run on rows that do not reach it, and on what lies under a null."""
        if not self.instance or self.refusals or self.instance.result.has_list:
            return False  # A list may be copied, by its pointer.
        return self.instance.speculable and not self.is_volatile

    @property
    def is_math(self) -> bool:
        """Whether it would be speculable, but for its calls of the math library."""
        is_slow = self.instance is not None and self.instance.effect is Effect.SLOW
        return is_slow and self.is_whole and not self.is_volatile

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
        if function.batch:
            return Compiled(function.entry, None, (), function.volatile is not False)
        kinds = parameter_types(function.parameters)
        entry = function.entry if self.is_live or function.builtin else freeze(function.entry)
        try:
            if not (whole := self.session.lower(entry, *kinds)).cuts:
                return Compiled(entry, whole, (), bool(function.volatile))
        except Refusal as error:
            if function.builtin:
                return Compiled(entry, None, [error.with_traceback(None)], bool(function.volatile))
        # Its side effects must land on the real globals, not on a copy.
        instance, refusals, _ = self.session.lower_partly(function.entry, *kinds)
        return Compiled(function.entry, instance, refusals, function.volatile is not False)
