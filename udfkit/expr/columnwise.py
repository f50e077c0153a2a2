"""Evaluates a bound tree a column at a time, several times as fast as the interpreter does.

It makes the interpreter's calls in another order, and raises at the first that fails. The
interpreter then runs the same rows again, so the functions must be pure.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any

from udfkit.expr import bound

Values = Sequence[Any]


def _mapped(entry: Callable[..., Any], args: Sequence[Iterable[Any]], count: int) -> Values:
    results = [*map(entry, *args)] if args else [entry() for _ in range(count)]
    if len(results) < count:
        raise StopIteration  # A call raised it, and `map` took that for its end.
    return results


class Rows:
    """Some rows, with the stored forms of each node that has been evaluated for them."""

    def __init__(self, numbers: Sequence[int], read: Callable[[bound.Column], Values]) -> None:
        self.numbers, self._read = numbers, read
        self._known: dict[bound.Node, Values] = {}

    def where(self, is_kept: Values) -> Rows:
        kept = [*compress(self.numbers, is_kept)]
        return Rows(kept, lambda column: [*compress(self.values(column), is_kept)])

    def values(self, node: bound.Node) -> Values:
        if node not in self._known:
            self._known[node] = self._evaluate(node) if self.numbers else []
        return self._known[node]

    def _evaluate(self, node: bound.Node) -> Values:
        match node:
            case bound.Literal():
                return [node.value] * len(self.numbers)
            case bound.Column():
                return self._read(node)
            case bound.RowNumber():
                return self.numbers
            case bound.Call():
                return self._call(node)
            case bound.Case():
                return self._case(node.args)
            case bound.Coalesce():
                return self._chain(node.args, lambda value: value is None, lambda _, new: new)
            case bound.And() | bound.Or():
                return self._connective(node.args, isinstance(node, bound.Or))
            case bound.IsNull():
                return [value is None for value in self.values(node.args[0])]
        return self.values(node.args[0])  # TRY, under which nothing has failed.

    def _call(self, node: bound.Call) -> Values:
        args, count = [*map(self.values, node.args)], len(self.numbers)
        plain = (values for values, p in zip(args, node.function.parameters) if not p.optional)
        masks = [[x is not None for x in values] for values in plain if None in values]
        if not masks:
            return _mapped(node.function.entry, args, count)
        is_called = [*map(all, zip(*masks))] if masks[1:] else masks[0]
        called = [compress(values, is_called) for values in args]
        results = iter(_mapped(node.function.entry, called, sum(is_called)))
        return [next(results) if each else None for each in is_called]

    def _case(self, args: Sequence[bound.Node]) -> Values:
        if len(args) == 1 or not self.numbers:
            return self.values(args[-1])
        holds = self.values(args[0])
        taken = iter(self.where(holds).values(args[1]))
        others = iter(self.where([not each for each in holds])._case(args[2:]))
        return [next(taken if each else others) for each in holds]

    def _connective(self, args: Sequence[bound.Node], decisive: bool) -> Values:
        def join(old: bool | None, new: bool | None) -> bool | None:
            return new if new is decisive or new is None else old

        return self._chain(args, lambda value: value is not decisive, join)

    def _chain(
        self,
        args: Sequence[bound.Node],
        goes_on: Callable[[Any], bool],
        join: Callable[[Any, Any], Any],
    ) -> Values:
        """Each argument is evaluated only for the rows that those before it have left open."""
        values = self.values(args[0])
        for arg in args[1:]:
            is_open = [*map(goes_on, values)]
            more = iter(self.where(is_open).values(arg))
            values = [
                join(old, next(more)) if is_so else old for old, is_so in zip(values, is_open)
            ]
        return values
