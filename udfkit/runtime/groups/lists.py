"""Makes the table of lists: each list is a view of a column whose groups lie side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.expr.interpreter import show
from udfkit.runtime.executable import Executable
from udfkit.runtime.groups.arrangement import Arrangement, Sorted
from udfkit.runtime.groups.collect import Selection, Sort, Source
from udfkit.runtime.groups.columns import bits_of, chained, flags_of, joined, take, take_ascending
from udfkit.runtime.groups.launch import Array, empty
from udfkit.runtime.groups.steps import Rows
from udfkit.runtime.groups.totals import Totals, over_frames
from udfkit.runtime.groups.words import words
from udfkit.stored import to_stored

_MANY = 2**17
"""So many lists are enough to share among threads, whatever their sizes."""


class Spans(NamedTuple):
    """Ranges of places: one for each group, or for each row's frame."""

    starts: Array
    ends: Array

    @property
    def sizes(self) -> Array:
        return np.subtract(self.ends, self.starts, out=empty(len(self.starts)))


class Kept(NamedTuple):
    """The places that a selection keeps. Both are None if it keeps all."""

    mask: pa.Array | None = None
    before: Array | None = None
    """For each place, and for the end, how many before it are kept."""

    def narrow(self, spans: Spans) -> Spans:
        """The same ranges, among the kept places alone."""
        before = self.before
        return spans if before is None else Spans(before[spans.starts], before[spans.ends])


class Groups:
    """One run's rows, grouped by some keys. What is sorted or selected is so only once."""

    def __init__(self, rows: Rows, keys: Sequence[str], threads: int | None) -> None:
        self.rows, self.keys, self.threads = rows, keys, threads
        self.plain = Arrangement([rows.table[key] for key in keys], rows.table.num_rows, threads)
        self._sorted: dict[tuple[Sort, ...], Arrangement | Sorted] = {(): self.plain}
        self._kept: dict[Selection, Kept] = {}
        self._totals: dict[tuple[Selection, bool], Totals] = {}
        self._arranged: dict[tuple[str, Selection], pa.Array] = {}

    @property
    def spans(self) -> Spans:
        return Spans(self.plain.offsets[:-1], self.plain.offsets[1:])

    def sorted(self, order: tuple[Sort, ...]) -> Arrangement | Sorted:
        if order not in self._sorted:
            self._sorted[order] = Sorted(self.plain, map(self.words, reversed(order)))
        return self._sorted[order]

    def words(self, sort: Sort) -> pa.ChunkedArray:
        return words(self.rows.table[sort.name], True, sort.descending, sort.nulls_first)

    def kept(self, selection: Selection) -> Kept:
        if selection not in self._kept:
            mask, before = self._mask(selection, self.sorted(selection.order).arrange), None
            if mask is not None:
                before = empty(len(mask) + 1)
                before[0] = 0
                np.cumsum(flags_of(mask), out=before[1:])
            self._kept[selection] = Kept(mask, before)
        return self._kept[selection]

    def run(
        self,
        executable: Executable,
        fields: Mapping[Source, pa.Field],
        spans: Spans | None = None,
        picks: Callable[[], Array] | None = None,
        more: Mapping[str, pa.Array] | None = None,
    ) -> Rows:
        """Run a query on a row for each group; or on one for each of some other `spans`.

        For those, `picks` gives the row of the input that each stands for.
        """
        needed = {executable.written.schema.field(at).name for at in executable.needed}
        columns, picks = dict(more or {}), picks or (lambda: self.plain.firsts)
        has_lists = any(source.form == "list" for source in fields if source.selection)
        for source, field in fields.items():
            if field.name in needed and source.selection:
                own = spans or (self.spans if has_lists and source.form == "count" else None)
                columns[field.name] = self._column(source, source.selection, field.type, own)
            elif field.name in needed:
                pick = take if spans else take_ascending
                columns[field.name] = pick(self.rows.table[source.name], picks())
        count = len(spans.starts) if spans else self.plain.count
        table = pa.table(columns or {"": pa.nulls(count)})
        lists = [column for column in columns.values() if pa.types.is_list_view(column.type)]
        items = sum(pc.sum(each.sizes).as_py() for each in lists[:1]) if 0 < count < _MANY else 0
        query = partial(executable.on_table, weight=max(items // max(count, 1), 1))
        rows = self.rows.picked(table, picks, lambda row: self._name(picks()[row]))
        return rows._replace(table=rows.run(query, self.threads))

    def restore(self, order: tuple[Sort, ...], parts: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
        """Values by place, in the order of the input. What they were made from is freed first."""
        made = [chained(parts)]
        self._arranged.clear()
        return self.sorted(order).restore(made.pop())

    def total(self, source: Source, selection: Selection, is_running: bool = False) -> pa.Array:
        """One for each group. If running, for each row, or for each place if there is an order."""
        if (selection, is_running) not in self._totals:
            ids, arrange = self.plain.ids, joined
            if selection.order:
                arrange = self.sorted(selection.order).arrange
            if selection.order and self.plain.count > 1:
                ids = np.repeat(np.arange(self.plain.count, dtype=np.int32), self.spans.sizes)
            mask = self._mask(selection, arrange)
            self._totals[selection, is_running] = Totals(ids, self.plain.count, mask, is_running)
        totals = self._totals[selection, is_running]
        if source.form == "count":
            return totals.count()
        if selection.order:
            return totals(
                source.form,
                pa.chunked_array(
                    [self.sorted(selection.order).arrange(self.rows.table[source.name])]
                ),
            )
        return totals(source.form, self.rows.table[source.name])

    def _column(
        self, source: Source, selection: Selection, type: pa.DataType, spans: Spans | None
    ) -> pa.Array | pa.ChunkedArray:
        if source.form not in ("list", "first", "last") and not spans:
            return self.total(source, selection)
        kept = self.kept(selection)
        spans = kept.narrow(spans or self.spans)
        if source.form == "count":
            return pa.array(spans.sizes).cast(type)
        items = self._items(
            source.name, Selection(selection.order) if kept.mask is None else selection
        )
        if source.form == "list":
            return views(type, items, spans)
        if source.form not in ("first", "last"):
            return over_frames(source.form, items, *spans, self.plain.threads)
        ends = spans.starts if source.form == "first" else spans.ends - 1
        return take(pa.chunked_array([items]), ends, spans.starts == spans.ends, type)

    def _items(self, name: str, selection: Selection) -> pa.Array:
        """A column's values at the places that are kept."""
        if (name, selection) not in self._arranged:
            items = self.sorted(selection.order).arrange(self.rows.table[name])
            mask = self.kept(selection).mask
            self._arranged[name, selection] = items if mask is None else items.filter(mask)
        return self._arranged[name, selection]

    def _mask(
        self, selection: Selection, arrange: Callable[[pa.ChunkedArray], pa.Array]
    ) -> pa.Array | None:
        """Whether each row is kept, in the order that `arrange` puts them in."""
        table = self.rows.table
        tests = [table[name].is_valid() for name in selection.required if table[name].null_count]
        if selection.condition is not None:
            tests.append(table[selection.condition])
        mask = arrange(reduce(pc.and_, tests)) if tests else None
        if not selection.distinct:
            return mask
        values = (words(table[name], ordered=False) for name in selection.distinct)
        keys = [*map(arrange, (pa.chunked_array([self.plain.ids]), *values)), mask]
        distinct = [pa.chunked_array([key]) for key in keys if key is not None]
        is_first = np.zeros(self.plain.rows, bool)
        is_first[Arrangement(distinct, self.plain.rows, 1).firsts] = True
        return pa.array(is_first) if mask is None else pc.and_(mask, pa.array(is_first))

    def _name(self, row: int) -> str:
        """What an error says of a row's group."""
        values = ((key, self.rows.table[key].slice(row, 1)) for key in self.keys)
        shown = (f"{key}={show(to_stored(value)[0], value.type)}" for key, value in values)
        return f" in the group of {', '.join(shown)}" if self.keys else ""


def views(type: pa.DataType, items: pa.Array, spans: Spans) -> pa.Array:
    """Lists that share their items. One with none is null."""
    sizes = spans.sizes
    validity = None if sizes.min(initial=1) else bits_of(sizes > 0)
    buffers = [validity, pa.py_buffer(spans.starts), pa.py_buffer(sizes)]
    return pa.Array.from_buffers(type, len(sizes), buffers, children=[items])
