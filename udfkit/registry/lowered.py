"""What the front end makes of one function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from udfkit.frozen import frozen
from udfkit.lower import Effect, Instance, Refusal, Session, freeze, status
from udfkit.lower.types import NONE, members
from udfkit.registry.inference import parameter_types
from udfkit.registry.resolved import Resolved


@frozen()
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


def lower(session: Session, function: Resolved, is_live: bool) -> Compiled:
    """With `is_live` the function is not frozen."""
    if function.batch:
        return Compiled(function.entry, None, (), function.volatile is not False)
    kinds = parameter_types(function.parameters)
    entry = function.entry if is_live or function.builtin else freeze(function.entry)
    try:
        if not (whole := session.lower(entry, *kinds)).cuts:
            return Compiled(entry, whole, (), bool(function.volatile))
    except Refusal as error:
        if function.builtin:
            return Compiled(entry, None, [error.with_traceback(None)], bool(function.volatile))
    # Its side effects must land on the real globals, not on a copy.
    instance, refusals, _ = session.lower_partly(function.entry, *kinds)
    return Compiled(function.entry, instance, refusals, function.volatile is not False)
