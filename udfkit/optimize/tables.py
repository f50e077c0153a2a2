"""Turns a long run of CASE branches that compare one subject with literals into a table.

The literals, sorted, cut the subject's values into regions: region 2i + 1 is literal i, and region
2i lies just below it. A condition is some ranges of regions, and a region has one first branch.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.expr import bound
from udfkit.optimize.rewriting import comparison
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.resolved import Parameter, Resolved

_FEWEST_BRANCHES, _FEWEST_INDEXED, _FEWEST_SEARCHED = 16, 32, 64
"""For text, for integers that lie close, and for the rest. A shorter run costs less as
comparisons, which read their literals from slots and, of numbers, vectorise."""
_ALWAYS_DENSE = 4096
_MAX_SPARSENESS = 8
_NONE = -1
_BRANCH = pa.int32()

Bound = tuple[str, Any]
"""A comparison's symbol and its literal's value."""
_REGIONS: dict[str, Callable[[int, int], tuple[int, int]]] = {
    "=": lambda at, end: (at, at + 1),
    "<": lambda at, end: (0, at),
    "<=": lambda at, end: (0, at + 1),
    ">": lambda at, end: (at + 1, end),
    ">=": lambda at, end: (at, end),
}


class _Branch(NamedTuple):
    condition: bound.Node
    result: Any
    subject: bound.Node | None = None
    """None if the branch cannot go in a table."""
    ranges: Sequence[list[Bound]] = ()
    """The condition holds if all the bounds of one of these do."""


def tabulate(node: bound.Case, compiler: LoweredFunctions) -> bound.Node | None:
    if len(node.args) <= 2 * _FEWEST_BRANCHES or pa.types.is_nested(node.type):
        return None
    args: list[bound.Node] = []
    branches = map(_branch, node.args[:-1:2], node.args[1::2])
    for subject, group in itertools.groupby(branches, lambda branch: branch.subject):
        run = list(group)
        table = subject and len(run) >= _FEWEST_BRANCHES and _table(run, node.type, compiler)
        args += table or (part for branch in run for part in branch[:2])
    is_shorter = len(args) + 1 < len(node.args)
    return bound.Case(node.type, (*args, node.args[-1])) if is_shorter else None


def _branch(condition: bound.Node, result: bound.Node) -> _Branch:
    subjects, ranges = set[bound.Node | None](), []
    for choice in condition.args if isinstance(condition, bound.Or) else [condition]:
        if isinstance(choice, bound.Call) and bound.builtin_name(choice) == "in":
            subjects.add(choice.args[0])
            ranges += [[("=", value)] for value in choice.function.baked[0].value]
            continue
        tests = list(map(comparison, choice.args if isinstance(choice, bound.And) else [choice]))
        subjects.update(test and test.subject for test in tests)
        ranges.append([(test.symbol, test.literal.value) for test in tests if test])
    bounds = itertools.chain.from_iterable(ranges)
    is_ordered = all(symbol in _REGIONS and _is_ordered(value) for symbol, value in bounds)
    if is_ordered and len(subjects) == 1 and isinstance(result, bound.Literal):
        return _Branch(condition, result, subjects.pop(), ranges)
    return _Branch(condition, result)


def _is_ordered(value: Any) -> bool:
    """Whether Python orders it as SQL does."""
    return type(value) in (int, float, bytes) and value == value


def _table(run: list[_Branch], type: pa.DataType, compiler: LoweredFunctions) -> list[bound.Node]:
    """One condition and one result that stand for the run, or nothing if they do not compile."""
    subject, results = run[0].subject, [branch.result.value for branch in run]
    points = sorted({value for branch in run for bounds in branch.ranges for _, value in bounds})
    if not subject or not points:
        return []
    fewest = _FEWEST_INDEXED if _is_dense(points) else _FEWEST_SEARCHED
    if len(run) < fewest and not isinstance(points[0], bytes):
        return []

    def is_found(branch: int) -> bool:
        return branch != _NONE

    def result_of(branch: int) -> Any:
        return results[branch]

    branch = _call("find_branch", _finder(points, _owners(run, points)), subject, _BRANCH)
    found = _call("is_found", is_found, branch, pa.bool_())
    result = _call("result_of", result_of, branch, type, None in results)
    is_native = all(compiler(call.function).is_whole for call in (branch, result))
    return [found, result] if is_native else []


def _owners(run: list[_Branch], points: list[Any]) -> list[int]:
    """For each region, the first branch that holds there. Each region is visited once."""
    places, end = {point: 2 * at + 1 for at, point in enumerate(points)}, 2 * len(points) + 1
    owners, onward = [_NONE] * end, list(range(end + 1))

    def unowned(region: int, stop: int) -> Iterator[int]:
        while region < stop:
            if onward[region] == region:
                yield region
                onward[region] = region + 1
            onward[region] = region = onward[onward[region]]

    for number, branch in enumerate(run):
        for bounds in branch.ranges:
            starts, stops = zip(*(_REGIONS[symbol](places[value], end) for symbol, value in bounds))
            for region in unowned(max(starts), min(stops)):
                owners[region] = number
    return owners


def _is_dense(points: list[Any]) -> bool:
    room = max(_MAX_SPARSENESS * len(points), _ALWAYS_DENSE)
    return isinstance(points[0], int) and bool(points[-1] - points[0] <= room)


def _finder(points: list[Any], owners: list[int]) -> Callable[[Any], int]:
    count, low, high = len(points), points[0], points[-1]

    def search(value: Any) -> int:
        at, size = 0, count
        while size > 1:
            half = size >> 1
            at = at if value < points[at + half] else at + half  # So NaN goes past them all.
            size -= half
        point = points[at]
        return owners[2 * at + (0 if value < point else 1 if value == point else 2)]

    def index(value: int) -> int:
        return below if value < low else above if value > high else dense[value - low]

    def look_up(value: Any) -> int:
        return by_point.get(value, _NONE)

    if _is_dense(points):
        below, above, dense = owners[0], owners[-1], list(map(search, range(low, high + 1)))
        return index
    if not isinstance(low, float) and set(owners[::2]) == {_NONE}:
        by_point = dict(zip(points, owners[1::2]))
        return look_up
    return search


def _call(
    name: str, entry: Callable[[Any], Any], arg: bound.Node, type: pa.DataType, nulls: bool = False
) -> bound.Call:
    parameters = (Parameter("value", arg.type),)
    function = Resolved(name, parameters, type, entry, nulls, builtin=True, volatile=False)
    return bound.Call(type, (arg,), function)
