"""Learns in which order a filter's conditions reject the most rows for the least time."""

from collections.abc import Iterable, Sequence

from udfkit.codegen.job import StageEntry
from udfkit.codegen.program import Program
from udfkit.codegen.schedule import Group

_MEMORY = 0.75
"""How much of what was seen before a morsel still counts after it."""


class FilterOrder:
    """The current order of a program's stages, and the measurements behind it."""

    def __init__(self, program: Program, is_adaptive: bool) -> None:
        self._program = program
        self._numbers = {stage: number for number, stage in enumerate(program.stages)}
        self.groups = [group for group in program.groups if group.is_filter]
        self.is_adaptive = is_adaptive and len(self.groups) > 1
        self.stages: Sequence[int] = range(len(program.stages))
        """Their numbers, in the order to run them. Replaced, never changed: workers compare it."""
        self._seen = dict.fromkeys(self.groups, (0.0, 0.0))

    def learn(self, entries: Iterable[StageEntry]) -> None:
        """Take in, and clear, what a worker has measured."""
        seen = {group: [each * _MEMORY for each in self._seen[group]] for group in self._seen}
        for entry in entries:
            if (group := self._program.stages[entry.number].group).is_filter:
                seen[group][0] += entry.nanoseconds
                seen[group][1] += entry.rows_in - entry.rows_out
                entry.nanoseconds = entry.rows_in = entry.rows_out = 0
        self._seen = {group: (time, rejected) for group, (time, rejected) in seen.items()}
        groups = self._ranked()
        if groups != self.groups:
            rest = [group for group in self._program.groups if not group.is_filter]
            self.stages = [
                self._numbers[stage] for group in groups + rest for stage in group.stages
            ]
            self.groups = groups

    def _ranked(self) -> list[Group]:
        def time_per_rejection(group: Group) -> float:
            time, rejected = self._seen[group]
            return time / (rejected + 1) if time else float("inf")

        waiting, ranked = sorted(self.groups, key=time_per_rejection), []
        while waiting:
            ranked.append(next(group for group in waiting if group.after.isdisjoint(waiting)))
            waiting.remove(ranked[-1])
        return ranked
