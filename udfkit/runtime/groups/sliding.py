"""The built-in aggregates over many frames at once, without reading each anew.

Every closure here is compilable Python. Its items are never null.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.native import checked_add, libm, wide
from udfkit.registry import DEFAULT
from udfkit.registry.checks import checker
from udfkit.registry.coercion import Argument
from udfkit.registry.entries import specialize

Entry = Callable[..., list[Any]]


def _itself(value: Any) -> Any:
    return value


class _Fold(NamedTuple):
    """An aggregate as an associative operation, on states that `start` makes of items."""

    combine: Callable[[Any, Any], Any]
    start: Callable[[Any], Any] = _itself
    finish: Any = _itself


def _sum(item: pa.DataType, result: pa.DataType) -> _Fold:
    if pa.types.is_floating(result):
        return _Fold(operator.add, lambda value: value + 0.0)
    return _Fold(lambda a, b: checked_add(a, b, 128), lambda value: wide(+value), checker(result))


def _extreme(symbol: str) -> Callable[[pa.DataType, pa.DataType], _Fold]:
    def fold(item: pa.DataType, result: pa.DataType) -> _Fold:
        choice = DEFAULT.function(symbol, builtin=True).choose((Argument(item),) * 2)
        beats = specialize(choice, {}).entry
        return _Fold(lambda a, b: b if beats(b, a) else a)

    return fold


def _merged(a: tuple[int, float, float], b: tuple[int, float, float]) -> tuple[int, float, float]:
    """Chan's update of a count, a mean and a sum of squared deviations."""
    count, distance = a[0] + b[0], b[1] - a[1]
    shift = distance * b[0] / count
    return count, a[1] + shift, a[2] + b[2] + distance * shift * a[0]


def _spread(lost: int, is_root: bool) -> Callable[..., _Fold]:
    def finish(state: tuple[int, float, float]) -> float | None:
        count, _, squares = state
        if count <= lost:
            return None
        return libm("sqrt", squares / (count - lost)) if is_root else squares / (count - lost)

    return lambda *_: _Fold(_merged, lambda value: (1, value, 0.0), finish)


_FOLDS: dict[str, Callable[[pa.DataType, pa.DataType], _Fold]] = {
    "sum": _sum,
    "min": _extreme("<"),
    "max": _extreme(">"),
    "product": lambda *_: _Fold(operator.mul),
    **dict.fromkeys(["bool_and", "bit_and"], lambda *_: _Fold(operator.and_)),
    **dict.fromkeys(["bool_or", "bit_or"], lambda *_: _Fold(operator.or_)),
    "bit_xor": lambda *_: _Fold(operator.xor),
    **{"var_pop": _spread(0, False), "var_samp": _spread(1, False)},
    **{"stddev_pop": _spread(0, True), "stddev_samp": _spread(1, True)},
}
NAMES = {*_FOLDS, "median"}


def sliding(name: str, item: pa.DataType, result: pa.DataType) -> Entry:
    """From a list and its frames, whose edges count from `base`, to the aggregate of each frame.

    A frame is a front, with a total from each of its items on, and a back with one total. When the
    front is used up, the frame becomes the front. Nothing is ever subtracted, so nothing drifts.
    """
    if name == "median":
        return _medians
    combine, start, finish = _FOLDS[name](item, result)

    def entry(items: list[Any], starts: list[int], ends: list[int], base: int) -> list[Any]:
        results = [None] * len(starts)
        front: list[Any] = []
        back, middle, reached = None, 0, 0
        for row in range(len(starts)):
            first, end = starts[row] - base, ends[row] - base
            if first == end:
                continue
            if end < reached or not 0 < middle - first <= len(front):
                front.clear()
                front.append(start(items[end - 1]))
                for at in range(end - 2, first - 1, -1):
                    front.append(combine(start(items[at]), front[-1]))
                back, middle, reached = None, end, end
            for at in range(reached, end):
                back = start(items[at]) if back is None else combine(back, start(items[at]))
            total, reached = front[middle - first - 1], end
            results[row] = finish(total if back is None else combine(total, back))
        return results

    return entry


def _medians(items: list[float], starts: list[int], ends: list[int], base: int) -> list[Any]:
    """A Fenwick tree counts the frame's items by their rank. NaN is the greatest."""
    order = sorted(
        [at for at in range(len(items)) if items[at] == items[at]], key=lambda at: items[at]
    )
    order.extend([at for at in range(len(items)) if math.isnan(items[at])])
    ranks, tree = [0] * len(items), [0] * (len(items) + 1)
    for rank, at in enumerate(order):
        ranks[at] = rank
    results: list[Any] = [None] * len(starts)
    left = right = 0
    for row in range(len(starts)):
        first, end = starts[row] - base, ends[row] - base
        _recount(tree, ranks, right, end)
        _recount(tree, ranks, first, left)
        left, right, count = first, end, end - first
        if count:
            high = items[order[_select(tree, count // 2)]]
            low = high if count % 2 else items[order[_select(tree, count // 2 - 1)]]
            results[row] = high if count % 2 else low * 0.5 + high * 0.5
    return results


def _recount(tree: list[int], ranks: list[int], start: int, stop: int) -> None:
    """Count in the items from `start` to `stop`, or count them out if `stop` comes first."""
    for at in range(min(start, stop), max(start, stop)):
        node = ranks[at] + 1
        while node < len(tree):
            tree[node] += 1 if start < stop else -1
            node += node & -node


def _select(tree: list[int], before: int) -> int:
    """The rank of the counted item that has so many before it."""
    rank, step = 0, 1 << len(tree).bit_length() - 1
    while step:
        if rank + step < len(tree) and tree[rank + step] <= before:
            rank += step
            before -= tree[rank]
        step >>= 1
    return rank
