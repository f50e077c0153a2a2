"""The step of OVER: each call that collects becomes one more column of the rows."""

import inspect
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.errors import BindError
from udfkit.expr import bound, forms, nodes
from udfkit.expr.nodes import Expr, Over
from udfkit.expr.render import render
from udfkit.registry.overloads import Choice
from udfkit.registry.resolved import Parameter, Resolved
from udfkit.runtime.groups import sliding, totals
from udfkit.runtime.groups.aggregates import builtin_name, call_in, spelled_out
from udfkit.runtime.groups.collect import Collecting, Collector, collects_nothing
from udfkit.runtime.groups.columns import chained, gather, take
from udfkit.runtime.groups.frames import Frame
from udfkit.runtime.groups.lists import Groups, Spans, views
from udfkit.runtime.groups.steps import Compile, Inputs, Outputs, Rows
from udfkit.stored import logical

_SHORTEST_RUN = 1024
_EDGES = pa.list_view(pa.field("item", pa.int32(), nullable=False))
_FRAMES = pa.schema({"frame starts": _EDGES, "frame ends": _EDGES, "frame base": pa.int32()})


class Windowing:
    """Computes the outputs' windows. `rest` is what remains of the outputs."""

    def __init__(self, schema: pa.Schema, outputs: Outputs, compile: Compile) -> None:
        self.inputs, self._compile = Inputs(schema), compile
        self._calls: dict[Expr, _Call] = {}
        self._passed: dict[str, None] = {}
        self.rest = {name: self._rewrite(tree, False) for name, tree in outputs.items()}
        passed = [pa.field(name, self.inputs.type(name)) for name in self._passed]
        self.schema = pa.schema(passed + [call.field for call in self._calls.values()])

    @property
    def shared_keys(self) -> list[Expr]:
        """Those by which every window is partitioned."""
        first, *others = [call.collector.keys for call in self._calls.values()] or [{}]
        return [key for key in first if all(key in other for other in others)]

    def __call__(self, rows: Rows, threads: int | None) -> Rows:
        columns = {name: rows.table[name] for name in self._passed}
        for keys in dict.fromkeys(call.keys for call in self._calls.values()):
            groups = Groups(rows, keys, threads)
            columns |= {c.field.name: c(groups) for c in self._calls.values() if c.keys == keys}
        return rows._replace(table=pa.table(columns, schema=self.schema)) if columns else rows

    def _rewrite(self, root: Expr, is_caught: bool) -> Expr:
        def rule(node: Expr) -> Expr | None:
            match node:
                case nodes.Column():
                    self._passed[name := self.inputs.add(node)] = None
                    return nodes.Column((name,))
                case nodes.Try() if not is_caught:
                    return self._rewrite(node, True)
                case Over():
                    value = nodes.substitute(node.args[0], partial(self._within, node, is_caught))
                    if value == node.args[0]:
                        raise collects_nothing(value, "OVER")
                    return value
            return None

        return nodes.substitute(root, rule)

    def _within(self, window: Over, is_caught: bool, node: Expr) -> Expr | None:
        """What stands for a part of the value that OVER follows."""
        collector = Collector(self.inputs, window.partition, window.order)
        if collector.key_name(node) is not None:
            return self._rewrite(node, is_caught)
        if (plainer := spelled_out(node, window)) is not None:
            return self._rewrite(plainer, is_caught)
        frame = Frame(window, collector.order, self.inputs)
        collector.is_sliding = not (frame.is_whole or (frame.is_growing and builtin_name(node)))
        if (found := collector.collecting(node)) is None:
            return None
        if not collector.fields:
            return found.value
        own = replace(window, args=(node, *window.args[1:]))
        if builtin_name(node) == "avg" and not frame.is_whole:
            parts = (replace(own, args=(_as(n, node), *own.args[1:])) for n in ("sum", "count"))
            total, count = (self._rewrite(part, is_caught) for part in parts)
            return forms.operator("/", nodes.Cast((total,), pa.float64()), count)
        key = nodes.Try((own,)) if is_caught else own
        if key not in self._calls:
            self._calls[key] = _kind(own, frame, found, collector)(collector, found, own, frame)
            self._calls[key].compile(self._compile, is_caught)
        return nodes.Column((self._calls[key].field.name,))


def _as(name: str, node: Expr) -> Expr:
    """Another aggregate, with the same arguments and clauses."""
    call = forms.builtin(name, *call_in(node).args)
    return replace(node, args=(call, *node.args[1:])) if isinstance(node, nodes.Aggregate) else call


def _kind(window: Over, frame: Frame, found: Collecting, collector: Collector) -> type["_Call"]:
    node, name = window.args[0], builtin_name(window.args[0])
    if found.choice and _is_scan(found.choice):
        if window.unit:
            raise BindError(
                f"a scan sees its whole partition, and takes no frame: {render(window)}"
            )
        return _Scan
    if frame.is_whole:
        return _Whole
    if isinstance(node, nodes.Aggregate) and node.args[2:]:
        raise BindError(f"{render(node)} has its own ORDER BY, so its frame must be the partition")
    if found.selection.distinct and not frame.is_growing:
        raise BindError(
            f"{render(node)} needs a frame that starts at UNBOUNDED PRECEDING. "
            "Over any other, use list_distinct(list(...) OVER (...))."
        )
    if {source.form for source in collector.fields} <= totals.NAMES:
        is_counted = name == "count" and (found.selection.order or not frame.ends_at_row)
        return _Running if frame.is_growing and not is_counted else _Framed
    return _Sliding if name in sliding.NAMES else _Framed


def _is_scan(choice: Choice) -> bool:
    definition = choice.definition
    is_declared = definition.signature.result.python in (Iterator, Iterable, Generator)
    return is_declared or inspect.isgeneratorfunction(definition.body)


class _Call:
    """One call over a window. Given the groups, it makes a column in the order of the input."""

    title: str

    def __init__(self, collector: Collector, found: Collecting, window: Over, frame: Frame) -> None:
        self.collector, self.found, self.window, self.frame = collector, found, window, frame
        self.keys, self.order = tuple(collector.keys.values()), found.selection.order

    def compile(self, compile: Compile, is_caught: bool) -> None:
        name = self.collector.inputs.reserve(render(self.window))
        schema, value = self.bind()
        value = bound.Try(value.type, (value,)) if is_caught else value
        self.executable = compile(f"{self.title}: {name}", bound.Query(schema, {name: value}))
        self.field = pa.field(name, self.type_of(value))

    def bind(self) -> tuple[pa.Schema, bound.Node]:
        query = self.collector.query({"": self.found.value})
        return query.schema, query.outputs[""]

    def type_of(self, value: bound.Node) -> pa.DataType:
        return value.type

    def run(self, groups: Groups, *spans: Any) -> pa.ChunkedArray:
        return groups.run(self.executable, self.collector.fields, *spans).table.column(0)

    def __call__(self, groups: Groups) -> pa.ChunkedArray:
        raise NotImplementedError


class _Whole(_Call):
    title = "Each partition"

    def __call__(self, groups: Groups) -> pa.ChunkedArray:
        return gather(self.run(groups), groups.plain.ids, groups.plain.threads)


class _Framed(_Call):
    title = "Each frame"

    def __call__(self, groups: Groups) -> pa.ChunkedArray:
        slabs = (self.slab(groups, *slab) for slab in self.frame.slabs(groups))
        return groups.restore(self.order, slabs)

    def slab(self, groups: Groups, first: int, frames: Spans) -> pa.ChunkedArray:
        """The values of the places from `first` on, which have these frames."""
        places = slice(first, first + len(frames.starts))
        return self.run(groups, frames, lambda: groups.sorted(self.order).order[places])


class _Running(_Call):
    """One of `totals`, over frames that start where their partition does."""

    title = "A running total"

    def __call__(self, groups: Groups) -> pa.ChunkedArray:
        [source], arrangement = self.collector.fields, groups.sorted(self.order)
        values = pa.chunked_array([groups.total(source, self.found.selection, is_running=True)])
        if not self.frame.ends_at_row:
            values = values if self.order else pa.chunked_array([arrangement.arrange(values)])
            slabs = self.frame.slabs(groups)
            values = chained(take(values, ends - 1, starts == ends) for _, (starts, ends) in slabs)
        return arrangement.restore(values) if self.order or not self.frame.ends_at_row else values


class _Scan(_Call):
    """A call for each partition, whose list has a value for each of the rows that are kept."""

    title = "A scan of each partition"

    def bind(self) -> tuple[pa.Schema, bound.Node]:
        count = self.collector.count(self.found.selection)
        query = self.collector.query({"values": self.found.value, "rows": count})
        name, type = call_in(self.window.args[0]).name, query.outputs["values"].type  # type: ignore[attr-defined]
        return query.schema, _call_of(name, _one_for_each, type, query.outputs)

    def type_of(self, value: bound.Node) -> pa.DataType:
        return value.type.value_type

    def __call__(self, groups: Groups) -> pa.ChunkedArray:
        return groups.restore(self.order, map(self.by_place, [groups]))

    def by_place(self, groups: Groups) -> pa.ChunkedArray:
        kept = groups.kept(self.found.selection)
        values, before = _flattened(self.run(groups), kept.narrow(groups.spans)), kept.before
        return values if before is None else take(values, before[:-1], before[:-1] == before[1:])


class _Sliding(_Framed):
    """A built-in aggregate over any frames. A call does a run of them, no shorter than any one."""

    title = "A sliding total"

    def bind(self) -> tuple[pa.Schema, bound.Node]:
        schema, whole = _Call.bind(self)
        name, (items,) = str(builtin_name(self.window.args[0])), whole.args
        args: dict[str, bound.Node] = {"items": items}
        for field in _FRAMES:
            args[field.name] = bound.Column(logical(field.type), (), field.name, len(schema), True)
            schema = schema.append(field)
        entry = sliding.sliding(name, items.type.value_type, whole.type)
        return schema, _call_of(name, entry, pa.list_(whole.type), args)

    def type_of(self, value: bound.Node) -> pa.DataType:
        return value.type.value_type

    def slab(self, groups: Groups, first: int, frames: Spans) -> pa.ChunkedArray:
        rows, length = len(frames.starts), max(int(frames.sizes.max(initial=0)), _SHORTEST_RUN)
        firsts = np.arange(0, rows, length, dtype=np.int32)
        runs = Spans(firsts, np.append(firsts, np.int32(rows))[1:])
        read = Spans(np.minimum.reduceat(frames[0], firsts), np.maximum.reduceat(frames[1], firsts))
        kept = groups.kept(self.found.selection)
        edges = [views(_EDGES, pa.array(edge), runs) for edge in kept.narrow(frames)]
        more = dict(zip(_FRAMES.names, [*edges, pa.array(kept.narrow(read).starts)]))
        lists = self.run(
            groups, read, lambda: groups.sorted(self.order).order[first + firsts], more
        )
        return _flattened(lists, runs)


def _call_of(name: str, entry: Any, type: pa.DataType, args: dict[str, bound.Node]) -> bound.Node:
    parameters = tuple(Parameter(label, arg.type) for label, arg in args.items())
    function = Resolved(name, parameters, type, entry, builtin=True, strict=True, volatile=False)
    return bound.Call(type, tuple(args.values()), function)


def _one_for_each(values: Sequence[Any], rows: int) -> Sequence[Any]:
    if len(values) != rows:
        raise ValueError(f"a scan yields a value for each row, and not {len(values)} for {rows}")
    return values


def _flattened(lists: pa.ChunkedArray, spans: Spans) -> pa.ChunkedArray:
    """The items of a list for each span. A null list gives a null for each of its span's places."""
    items = pc.list_flatten(lists)
    sizes = spans.sizes
    if len(items) == sizes.sum():
        return items
    is_null = np.repeat(lists.is_null().to_numpy(), sizes)
    return take(items, np.cumsum(~is_null) - 1, is_null)
