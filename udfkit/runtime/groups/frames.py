"""A window's frames: for each place, the range of places that its row's call sees."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import forms, nodes
from udfkit.expr.interpreter import Failure
from udfkit.expr.nodes import Expr
from udfkit.expr.render import render
from udfkit.runtime.groups import kernels
from udfkit.runtime.groups.aggregates import BEFORE_PEERS
from udfkit.runtime.groups.collect import Sort
from udfkit.runtime.groups.launch import PIECE, Array, call, empty
from udfkit.runtime.groups.lists import Groups, Spans
from udfkit.runtime.groups.steps import Inputs
from udfkit.runtime.groups.words import words
from udfkit.stored import family

_UNBOUNDED, _SLABS = 2**40, 8
_MEASURED = ("integer", "float", "decimal", "date", "time", "timestamp", "duration")


class _Search(NamedTuple):
    """An edge that is found by value: the names of the order's key, and of the value there."""

    key: str
    target: str


_Edge = int | _Search | None
"""A distance in rows, a value to search for, or None for the row's peers."""


class Frame:
    """The frame of one window."""

    def __init__(self, window: nodes.Over, order: tuple[Sort, ...], inputs: Inputs) -> None:
        self._order, self._has_peers = order, window.unit != BEFORE_PEERS
        self._start, self._end = (_edge(edge, window, inputs) for edge in window.args[1:3])
        is_first, is_last = self._start == -_UNBOUNDED, self._end == _UNBOUNDED
        self.is_growing = is_first or (self._start is None and not order)
        """Whether every frame starts where its partition does."""
        self.is_whole = self.is_growing and (is_last or (self._end is None and not order))
        self.is_whole &= self._has_peers
        self.ends_at_row = self._end == 0

    def slabs(self, groups: Groups) -> Iterator[tuple[int, Spans]]:
        """The frames in a few slabs, so that little is held, each with its first place."""
        rows, offsets = groups.plain.rows, groups.plain.offsets
        edges = self._start, self._end
        searched = self._measures(groups)
        if None in edges:
            searched[None] = (self._peers(groups),) * 2
        finders: list[tuple[Any, ...]] = [
            (kernels.step, x + is_end)
            if isinstance(x, int)
            else (kernels.search, *searched[x], is_end * self._has_peers)
            for is_end, x in enumerate(edges)
        ]
        start, end = edges
        is_in_order = isinstance(start, int) and isinstance(end, int) and start <= end
        for first in range(0, rows or 1, length := max(PIECE, -(-rows // _SLABS))):
            last, group = min(first + length, rows), offsets.searchsorted(np.int32(first), "right")
            spans = Spans(empty(last - first), empty(last - first))
            for (kernel, *args), found in zip(finders, spans):
                call(kernel, offsets[group - 1 :], first, last, found, *args)
            if not is_in_order:
                np.maximum(*spans, out=spans.ends)
            yield first, spans

    def _measures(self, groups: Groups) -> dict[_Edge, tuple[Array, ...]]:
        """For each edge that is searched for, the words of its keys and targets, by place."""
        found: dict[_Edge, tuple[Array, ...]] = {}
        for edge in (edge for edge in (self._start, self._end) if isinstance(edge, _Search)):
            keys, targets = (groups.rows.table[name] for name in edge)
            together = pa.chunked_array(
                keys.chunks + targets.chunks, keys.type
            )  # So as to compare.
            both = words(together, True, *self._order[0][1:])
            found[edge] = tuple(
                self._by_place(groups, x) for x in (both[: len(keys)], both[len(keys) :])
            )
        return found

    def _peers(self, groups: Groups) -> Array:
        """A word for each place, which rises where any key of the order changes."""
        changes = np.zeros(groups.plain.rows, bool)
        for sort in self._order:
            key = self._by_place(groups, groups.words(sort))
            changes[1:] |= key[1:] != key[:-1]
        return np.cumsum(changes, out=empty(len(changes)))

    def _by_place(self, groups: Groups, column: pa.ChunkedArray) -> Array:
        arranged: Array = groups.sorted(self._order).arrange(column).to_numpy()
        return arranged


def _edge(edge: Any, window: nodes.Over, inputs: Inputs) -> _Edge:
    if not edge.args:
        return None if edge.side == 0 and window.unit != "ROWS" else edge.side * _UNBOUNDED
    distance, type = _constant(edge.args[0], inputs)
    if window.unit == "ROWS":
        if family(type) != "integer":
            raise BindError(f"a number of rows is an integer, not {render(edge.args[0])}")
        return edge.side * min(distance, _UNBOUNDED)
    (sort,) = window.order
    key = _widened(sort.args[0], inputs)
    target = forms.operator("+" if (edge.side > 0) != sort.descending else "-", key, *edge.args)
    common = inputs.binder.unify([inputs.binder.bind(e) for e in (key, target)], "RANGE")[0].type
    return _Search(*(inputs.plain(nodes.Cast((e,), common)) for e in (key, target)))


def _constant(distance: Expr, inputs: Inputs) -> tuple[int, pa.DataType]:
    binder = inputs.binder
    node = binder.bind(distance)
    value = binder.value_of(node) if binder.argument(node).is_constant else None
    parts = value if isinstance(value, tuple) else (value,)
    if isinstance(value, Failure | bytes | list | None) or not all(part >= 0 for part in parts):
        raise BindError(f"{render(distance)} is no distance: that is a constant, and not negative")
    return value, node.type


def _widened(key: Expr, inputs: Inputs) -> Expr:
    """The key in a type where a step from it neither overflows nor wraps round midnight."""
    type = inputs.binder.bind(key).type
    if family(type) not in _MEASURED:
        raise BindError(f"a RANGE frame measures numbers and times, but {render(key)} is {type}")
    if family(type) == "time":
        return forms.operator("+", nodes.Literal(0, pa.date32()), key)
    if family(type) == "integer":
        return nodes.Cast((key,), pa.decimal128(20, 0) if type == pa.uint64() else pa.int64())
    return key
