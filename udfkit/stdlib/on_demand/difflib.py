"""`difflib.SequenceMatcher(None, a, b).ratio()`, for two texts."""

from difflib import SequenceMatcher
from typing import Any

from udfkit.lower import Fields, decline, implements, inside, outlined, represents

_POPULAR_FROM = 200
"""In a `b` this long, the library leaves the commonest characters out of its search."""


@represents(SequenceMatcher, is_public=True)
class _Matcher(Fields):
    a: Any
    b: Any


@implements(SequenceMatcher, fold=False)
def new_matcher(isjunk: None = None, a: str = "", b: str = "", autojunk: bool = True) -> Any:
    return _Matcher(a, b)


def _longest(a: list[int], b: list[int], bounds: tuple[int, int, int, int]) -> tuple[int, int, int]:
    """Where the longest common run starts in each, and its size. Of several, it is the earliest."""
    a_start, a_stop, b_start, b_stop = bounds
    best_i = best_j = best = 0
    for i in range(a_start, a_stop):
        first, j = a[i], b_start
        while i + best < a_stop and j + best < b_stop:
            if b[j] == first and a[i + best] == b[j + best]:
                size, room = 1, min(a_stop - i, b_stop - j)
                while size < room and a[i + size] == b[j + size]:
                    size += 1
                if size > best:
                    best_i, best_j, best = i, j, size
            j += 1
    return best_i, best_j, best


@outlined
def _count_matches(first: str, second: str) -> int:
    """The longest common run's characters, and likewise those on either side of it."""
    if len(second) >= _POPULAR_FROM:
        decline()
    a, b = [ord(x) for x in first], [ord(x) for x in second]
    count, pending = 0, [(0, len(a), 0, len(b))]
    while pending:
        a_start, a_stop, b_start, b_stop = bounds = pending.pop()
        i, j, size = _longest(a, b, bounds)
        if size:
            count += size
            pending.append((a_start, i, b_start, j))
            pending.append((i + size, a_stop, j + size, b_stop))
    return count


@implements(SequenceMatcher.ratio, fold=False)
def ratio(matcher: Any) -> float:
    a, b = inside(matcher)
    return 2.0 * _count_matches(a, b) / (len(a) + len(b)) if a or b else 1.0
