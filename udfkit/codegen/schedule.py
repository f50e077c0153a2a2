"""Sorts a query's steps into groups, the filter's and the outputs', and cuts those into stages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from udfkit.codegen import primitives
from udfkit.codegen.decompose import Decomposer, Parts, Pieces
from udfkit.codegen.steps import ALIVE, AT, BATCH, FALSE, PEN, TRUE, WORD, WORD_AT, Step
from udfkit.expr import bound
from udfkit.layouts import Layout, layout_of
from udfkit.layouts.binary import Binary

_MAX_STEPS = 128
"""Of a stage, give or take. Numba's time, and LLVM's, grow faster than a function's size."""
_MOST_PIECES = 8
_REGIONS = 8
"""Outputs that LLVM is told lie apart. Few, so that stages of one shape are the same code."""


@dataclass(eq=False, repr=False)
class Group:
    """Conditions of the filter that are applied together, or outputs."""

    effects: list[Step]
    is_filter: bool
    after: set[Group] = field(default_factory=set)
    """The conditions that must have had their turn first."""
    stages: list[Stage] = field(default_factory=list)
    conditions: list[bound.Node] = field(default_factory=list)
    copied: tuple[bound.Node, int] | None = None
    """Its one output and that output's first buffer, if `copies` has a fast form for it."""


@dataclass(eq=False, repr=False)
class Stage:
    """Steps that share one loop over the block."""

    group: Group
    steps: list[Step] = field(default_factory=list)
    loads: dict[Step, Stage] = field(default_factory=dict)
    """What it takes from earlier stages."""
    stores: dict[Step, None] = field(default_factory=dict)

    @property
    def is_batch(self) -> bool:
        return self.steps[0].action is BATCH


def conjuncts(where: bound.Node | None) -> list[bound.Node]:
    found, pending = [], [where] if where else []
    while pending:
        node = pending.pop()
        if isinstance(node, bound.And):
            pending += reversed(node.args)
        else:
            found.append(node)
    return found


def schedule(
    steps: Decomposer, where: bound.Node | None, outputs: list[bound.Node], raises: bool
) -> list[Group]:
    groups = [
        *_filter_groups(steps, conjuncts(where)),
        *_output_groups(steps, outputs, raises, is_whole=where is None),
    ]
    pinned: dict[Step, Stage] = {}
    for group in groups:
        _cut(group, pinned)
    return groups


def _filter_groups(steps: Decomposer, conditions: list[bound.Node]) -> list[Group]:
    """The cheap conditions as one group, which goes first, and then each costly one as its own."""
    parts = {condition: steps.parts(condition) for condition in conditions}
    can_fail = any(part.failed != FALSE for part in parts.values())

    def apply(nodes: list[bound.Node]) -> Group:
        members = [parts[node] for node in nodes]
        flags = [steps.all(*map(steps.is_true, members))]
        if can_fail:
            flags += (
                steps.any(*map(steps.is_false, members)),
                steps.any(*(p.failed for p in members)),
            )
        primitive = primitives.apply_fallible_filter if can_fail else primitives.keep
        effect = steps.effect(primitive, WORD, *map(steps.for_word, flags))
        return Group([effect], True, conditions=nodes)

    cheap: list[bound.Node] = []
    costly: list[Group] = []
    keep_place: list[Group] = []
    for condition in parts:
        calls = [node.function for node in bound.walk([condition]) if isinstance(node, bound.Call)]
        is_volatile = any(steps.compiler(function).is_volatile for function in calls)
        must_wait = is_volatile or not all(function.builtin for function in calls)
        group = apply([condition])
        if any(step.is_costly for step in _needed(group.effects)) or (must_wait and costly):
            group.after.update(costly if must_wait else ())
            costly.append(group)
            keep_place += [group] * must_wait
        else:
            cheap.append(condition)
    first = [apply(cheap)] if cheap else []
    for group in keep_place:
        group.after.update(first)
    return first + costly


def _output_groups(
    steps: Decomposer, outputs: list[bound.Node], raises: bool, is_whole: bool
) -> list[Group]:
    """Those that vectorise are kept apart from those that do not."""
    groups = {is_costly: Group([], False) for is_costly in (False, True)}
    copies, buffers = [], 0
    for number, node in enumerate(outputs):
        layout, parts = layout_of(node.type), steps.parts(_in_pieces(node), is_fatal=raises)
        region = f"output{0 if steps.copied_column(node) else number % _REGIONS}"
        output = steps.call(
            "output", primitives.open_output, layout, region, slot=buffers, is_free=True
        )
        buffers += layout.buffer_count
        exits, steps.exits = steps.exits, []
        valid = parts.valid if raises else steps.is_present(parts)
        effects = exits + _writes(steps, layout, output, parts, is_whole)
        bits = steps.for_word(valid)
        effects.append(steps.effect(primitives.write_validity, output, WORD_AT, bits, ALIVE))
        if parts.failed != FALSE:
            effects.append(steps.effect(primitives.report, WORD, steps.for_word(parts.failed)))
        if steps.copied_column(node):
            copies.append(Group(effects, False, copied=(node, output.slot)))  # type: ignore[arg-type]
        else:
            groups[any(step.is_costly for step in _needed(effects))].effects += effects
    return [group for group in groups.values() if group.effects] + copies


def _in_pieces(output: bound.Node) -> bound.Node:
    """A load from the bytes that several stores have just joined would wait for them all."""
    pieces: list[bound.Node] = []
    pending = [output]
    while pending and len(pieces) + len(pending) <= _MOST_PIECES:
        node = pending.pop()
        if isinstance(node, bound.Concatenation) and isinstance(layout_of(node.type), Binary):
            pending += reversed(node.args)
        else:
            pieces.append(node)
    pieces += reversed(pending)
    return Pieces(output.type, tuple(pieces)) if len(pieces) > 1 else output


def _writes(
    steps: Decomposer, layout: Layout, output: Step, parts: Parts, is_whole: bool
) -> list[Step]:
    """With `is_whole`, no filter drops rows, so a word's values can be streamed together."""
    if pa.types.is_boolean(layout.type):
        bits = steps.for_word(parts.value)
        return [steps.effect(primitives.write_bits, output, WORD_AT, bits, ALIVE)]
    value = steps.as_step(parts.value)
    present = steps.for_row(TRUE if layout.is_flat else steps.is_present(parts))
    if isinstance(layout, Binary):
        operands = layout, output, AT, value, present, PEN
        return [steps.call("", primitives.write_text, *operands, is_costly=True)]
    if not (layout.is_streamed and is_whole):
        arguments = layout, output, AT, value, present
        return [steps.call("", primitives.write, *arguments, is_costly=not layout.is_flat)]
    staging = steps.call("staging", primitives.open_staging, layout, output, is_free=True)
    target = steps.call(
        "target", primitives.staged_target, layout, output, staging, WORD_AT, is_free=True
    )
    return [
        steps.call("", primitives.write, layout, target, AT, value, present),
        steps.effect(primitives.flush, layout, output, staging, WORD_AT),
    ]


def _needed(roots: Iterable[Step], known: Iterable[Step] = ()) -> list[Step]:
    """The steps that `roots` depend on, short of those `known`, in the order they were made."""
    found, pending = set(), list(roots)
    while pending:
        if (step := pending.pop()) not in found and step not in known:
            found.add(step)
            pending += step.inputs
    return sorted(found, key=lambda step: step.number)


def _cut(group: Group, pinned: dict[Step, Stage]) -> None:
    """Cheap steps are computed afresh in each group; costly ones are handed on in `pinned`."""
    homes: dict[Step, Stage] = {}
    steps = [step for step in _needed(group.effects, pinned) if not step.is_free]
    for run in _runs(steps):
        group.stages.append(stage := Stage(group))
        for step in run:
            _add(stage, step, homes, pinned)
    for stage in group.stages:
        group.after.update(home.group for home in stage.loads.values() if home.group is not group)


def _runs(steps: list[Step]) -> Iterator[list[Step]]:
    """A full stage ends where a step like its first comes round again.

    A long expression that repeats itself then makes stages that are the same code.
    """
    run: list[Step] = []
    for at, step in enumerate(steps):
        is_full = len(run) >= _MAX_STEPS and len(steps) - at > _MAX_STEPS // 2
        is_alike = is_full and step.stem == run[0].stem and callable(step.action)
        is_overfull = len(run) >= (2 if callable(step.action) else 3) * _MAX_STEPS
        # What `write` has staged for a word is flushed by the same loop.
        if step.action is primitives.flush:
            is_alike = is_overfull = False
        if run and (is_alike or is_overfull or BATCH in (step.action, run[0].action)):
            yield run
            run = []
        run.append(step)
    yield run


def _add(stage: Stage, step: Step, homes: dict[Step, Stage], pinned: dict[Step, Stage]) -> None:
    for operand in step.inputs:
        home = homes.get(operand) or pinned.get(operand)
        if home is not stage and operand.is_free:
            _add(stage, operand, homes, pinned)
        elif home and home is not stage:
            stage.loads[operand], home.stores[operand] = home, None
    stage.steps.append(step)
    homes[step] = stage
    if step.is_pinned:
        pinned[step] = stage
