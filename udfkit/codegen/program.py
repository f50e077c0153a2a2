"""A query as machine code: its stages, and all that a thread needs to know to run them."""

from __future__ import annotations

import contextlib
import decimal
import itertools
import math
import struct
import time
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import pyarrow as pa

from udfkit.codegen import lifespans
from udfkit.codegen.batches import call_batch
from udfkit.codegen.copies import CHANGES, copy_texts
from udfkit.codegen.decompose import Decomposer
from udfkit.codegen.emit import Emitter, held_as, is_packed
from udfkit.codegen.job import BATCH_BLOCK, BLOCK
from udfkit.codegen.schedule import Group, Stage, schedule
from udfkit.expr import bound
from udfkit.frozen import frozen
from udfkit.jit import loops, units
from udfkit.jit.routine import Primitive
from udfkit.layouts import Layout, layout_of
from udfkit.lower import ADDRESS, Refusal
from udfkit.lower.types import Const
from udfkit.registry.compiled import LoweredFunctions


@frozen()
class Code:
    """A stage's machine code, with its slots and its source."""

    load: Callable[[], units.Unit]
    slots: bytes
    source: str
    may_decline: bool = False
    """Whether a stage's first form may leave a block to another, to have a call replayed."""
    primitives: Sequence[Primitive] = ()
    """What its loop calls, if Numba is to compile one."""

    @property
    def addresses(self) -> tuple[int, int]:
        """Of the function and of its slots."""
        return self.unit.address, pa.py_buffer(self.slots).address

    @cached_property
    def unit(self) -> units.Unit:
        return self.load()


class Program:
    """A query's compiled stages, and the sizes of what they write.

    With `is_selected`, it runs on the rows of a selection vector.
    """

    def __init__(
        self,
        query: bound.Query,
        compiler: LoweredFunctions,
        *,
        raises: bool,
        is_selected: bool = False,
        reuses_buffers: bool = True,
    ) -> None:
        self.query, self.compiler, self.raises = query, compiler, raises
        where, outputs = query.where, list(query.outputs.values())
        self.is_filtered = is_selected or where is not None
        self._steps = steps = Decomposer(query, compiler, raises)
        self.groups: list[Group] = schedule(steps, where, outputs, raises)
        self.stages = [stage for group in self.groups for stage in group.stages]
        self.columns, self.sites = list(steps.columns), steps.sites
        self.memos = list(steps.memos)
        self.is_volatile = steps.is_volatile
        self.uses_arena = any(step.is_costly for stage in self.stages for step in stage.steps)
        self.block_size = BATCH_BLOCK if any(stage.is_batch for stage in self.stages) else BLOCK
        self.outputs = [layout_of(node.type) for node in outputs]
        inputs = [layout_of(query.schema.field(index).type) for index in self.columns]
        self.row_bytes = sum(layout.row_bits for layout in (*inputs, *self.outputs)) // 8
        """What a row takes of the fixed-width buffers, read and written."""
        counts = (layout.buffer_count for layout in self.outputs)
        *self.buffer_starts, self.buffer_count = itertools.accumulate(counts, initial=0)
        self.batch_arguments: dict[int, tuple[int, list[Layout]]] = {}
        """For the site of each batch call: its first buffer, and its arguments' layouts."""
        began = time.perf_counter_ns()
        self._offsets, self.temporaries = lifespans.place(self._lifespans(), reuses_buffers)
        self.placing_microseconds = (time.perf_counter_ns() - began) // 1000
        self.temporary_count = len(self._offsets)
        self.code = [self._compile(stage) for stage in self.stages]
        """Each stage's form for now. It is replaced, never changed: workers compare it."""
        self._first, self._general = self.code, dict[int, Code]()
        is_flat = all(layout.is_flat for layout in self.outputs) and not self.batch_arguments
        self.has_exact_sizes = is_flat and not self.is_filtered
        """Whether the number of input rows fixes the size of every buffer."""

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        """As `Layout.sizes`, for all the buffers."""
        sizes = []
        for layout, start in zip(self.outputs, self.buffer_starts):
            sizes += layout.sizes(rows, written[start : start + layout.buffer_count])
        return sizes + [0] * (self.buffer_count - len(sizes))

    def assemble(self, buffers: list[Any], rows: int, nulls: list[bool]) -> list[pa.Array]:
        arrays = []
        for layout, start, has_nulls in zip(self.outputs, self.buffer_starts, nulls):
            own = buffers[start : start + layout.buffer_count]
            if not has_nulls:
                own[0] = None
            arrays.append(layout.assemble(own, rows))
        return arrays

    def general(self, number: int) -> Code:
        """The form of a stage that takes any block, and can replay a call."""
        if number not in self._general:
            first = self._first[number]
            made = (
                self._loop(self._emitter(self.stages[number], False))
                if first.may_decline
                else first
            )
            self._general.setdefault(number, made)
        return self._general[number]

    def speed_up(self) -> None:
        """From now on, try each block on the stages' fast forms, where they have one."""
        if self.code is self._first:
            self.uses_arena |= self.is_filtered
            with decimal.localcontext(self.compiler.context):
                self.code = [self._fast(*pair) for pair in zip(self.stages, self._first)]

    @property
    def source(self) -> str:
        return "\n\n".join(
            f"# Stage {number}: {'filter' if stage.group.is_filter else 'outputs'}\n{code.source}"
            for number, (stage, code) in enumerate(zip(self.stages, self.code), 1)
        )

    def _lifespans(self) -> dict[Hashable, lifespans.Lifespan]:
        """A filter's groups may change their order, so what one hands on lasts the whole block."""
        numbers = {stage: number for number, stage in enumerate(self.stages)}
        spans: dict[Hashable, lifespans.Lifespan] = {}
        for stage in self.stages:
            for step, home in stage.loads.items():
                size = self.block_size // (64 if is_packed(step) else 1) * held_as(step).size
                is_shared = home.group is not stage.group
                span = (-math.inf, math.inf) if is_shared else (numbers[home], numbers[stage])
                spans[step, home] = lifespans.Lifespan(size, *span)
        return spans

    def _compile(self, stage: Stage) -> Code:
        if stage.is_batch:
            return self._batch(stage)
        return self._loop(self._emitter(stage, self._visits_every_row(stage)))

    def _visits_every_row(self, stage: Stage) -> bool:
        is_cheap = not any(step.is_costly for step in stage.steps)
        return not self.is_filtered or (stage.group.is_filter and is_cheap)

    def _fast(self, stage: Stage, first: Code) -> Code:
        if stage.is_batch:
            return first
        if stage.group.copied and not (stage.loads or stage.stores):
            return self._copy(*stage.group.copied)
        emitter = self._emitter(stage, self._visits_every_row(stage), self._steps.decoded)
        with contextlib.suppress(Refusal):  # A body needs its list to have room for None.
            return self._loop(emitter) if emitter.is_fast else first
        return first

    def _emitter(self, stage: Stage, every_row: bool, decoded: Any = None) -> Emitter:
        return Emitter(stage, self.compiler.session, self._offsets, every_row, decoded)

    def _loop(self, emitter: Emitter) -> Code:
        loop = emitter.emit()
        load = partial(loops.load, loop.source, loop.primitives, loop.lanes)
        primitives = tuple(loop.primitives.values())
        return Code(load, loop.slots, loop.legend + loop.source, bool(emitter.retries), primitives)

    def _copy(self, output: bound.Node, buffers: int) -> Code:
        column, name = self._steps.copied_column(output), bound.builtin_name(output)
        assert column
        source = layout_of(self.query.schema.field(column.index).type).plain(name is not None)
        constants = source, layout_of(output.type), CHANGES[name]
        instance = self.compiler.session.lower(copy_texts, ADDRESS, *map(Const, constants))
        slots = struct.pack("2q", self._steps.columns[column.index], buffers)
        text = f"# {column.name!a} is copied in runs{f', through {name}' * bool(name)}.\n"
        return Code(partial(units.load_routine, instance.routine), slots, text)

    def _batch(self, stage: Stage) -> Code:
        (step,), ((given, home),) = stage.steps, stage.loads.items()
        assert isinstance(step.slot, int)
        function = self.sites[step.slot].function
        layouts = [layout_of(parameter.type) for parameter in function.parameters]
        self.batch_arguments[step.slot] = self.buffer_count, layouts
        offsets = self._offsets[given, home], self._offsets[step, stage]
        slots = struct.pack("4q", step.slot, self.buffer_count, *offsets)
        self.buffer_count += sum(layout.buffer_count for layout in layouts)
        constants = tuple(layouts), layout_of(function.result), given.type, step.type
        instance = self.compiler.session.lower(call_batch, ADDRESS, *map(Const, constants))
        source = f"# {function.name!a} is called once for the rows of the block that reach it.\n"
        return Code(partial(units.load_routine, instance.routine), slots, source)
