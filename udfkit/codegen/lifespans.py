"""Reuses a temporary's buffer after its last reader."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple


class Lifespan(NamedTuple):
    """A temporary's size, and the stages during which it is live."""

    size: int
    first: float
    """The stage that writes it..."""
    last: float
    """...and the last that reads it."""


def place(
    temporaries: Mapping[Hashable, Lifespan], reuse: bool
) -> tuple[dict[Hashable, int], list[int]]:
    """Each temporary's offset in the scratch memory, and the size of each buffer there."""
    offsets: dict[Hashable, int] = {}
    sizes: list[int] = []
    busy: list[tuple[Lifespan, int]] = []
    idle: dict[int, list[int]] = {}
    end, now = 0, None
    for name, span in sorted(temporaries.items(), key=lambda item: item[1].first):
        if reuse and span.first != now:
            now = span.first
            for ended, offset in busy:
                if ended.last < now:
                    idle.setdefault(ended.size, []).append(offset)
            busy = [entry for entry in busy if entry[0].last >= now]
        if idle.get(span.size):
            offsets[name] = idle[span.size].pop()
        else:
            offsets[name], end = end, end + span.size
            sizes.append(span.size)
        busy.append((span, offsets[name]))
    return offsets, sizes
