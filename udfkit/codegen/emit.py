"""Writes a stage as the Python source that Numba compiles."""

from __future__ import annotations

import collections
import struct
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from udfkit.codegen import calls, primitives
from udfkit.codegen.schedule import Stage
from udfkit.codegen.sifting import Sifted, sift
from udfkit.codegen.steps import (
    ALIVE,
    AT,
    EXIT,
    PACK,
    PEN,
    ROW,
    WORD,
    WORD_AT,
    I,
    Level,
    Step,
    argument_types,
)
from udfkit.frozen import frozen
from udfkit.jit.llvm import LANES_OF_MATH
from udfkit.jit.routine import Primitive, Registers
from udfkit.jit.vector_variants import LANES_OF_REGISTER
from udfkit.layouts.nested import Lending
from udfkit.lower import BOOL, INT, Session
from udfkit.lower.types import Const, Record, Type

_LOOP_VARIABLES = {WORD, ALIVE, WORD_AT, I, ROW, AT, PEN}
_WORD = "word", INT
_WITH_FIELDS = calls.Outcome, primitives.Prepared, Sifted


@frozen()
class Loop:
    """A stage's source, with the primitives and the slots that it needs."""

    source: str
    """Stages of one shape have the same source, whatever their columns and literals."""
    legend: str
    """Comments that say what those are here."""
    primitives: Mapping[str, Primitive]
    slots: bytes
    lanes: int


def is_packed(step: Step) -> bool:
    """Whether a step passes between stages once for each word. A boolean does so as its bit."""
    return step.level in (Level.WORD, Level.PACKED) or step.type is BOOL


def held_as(step: Step) -> Type:
    """The type in which a step passes between stages."""
    return INT if step.type is BOOL else step.type


class Emitter:
    """Writes one stage's loop.

    With `every_row`, the loop visits rows that are not alive too, and so may vectorise. With
    `decoded`, which is the decomposer's, it is the stage's fast form: it takes a block's lists
    and text as plain, or else takes the rows that a filter kept, gathered side by side.
    """

    def __init__(
        self,
        stage: Stage,
        session: Session,
        offsets: Mapping[Hashable, int],
        every_row: bool,
        decoded: Collection[Step] | None = None,
    ) -> None:
        self.stage, self.session, self.offsets = stage, session, offsets
        costly = [step for step in stage.steps if step.is_costly and not step.is_math]
        self.is_costly = any(step.level is Level.ROW for step in costly)
        is_fast = decoded is not None
        self.gathers = is_fast and not (every_row or costly) and _stands_alone(stage)
        self.every_row = every_row or self.gathers
        self.plain = _plain_layouts(stage, decoded or ()) if is_fast else {}
        self.types: dict[Step, Type] = {}
        """Of the steps whose types differ in this form."""
        self.lines: dict[Level, list[str]] = {level: [] for level in Level}
        self.primitives: dict[str, Primitive] = {}
        self.slots, self.legend = b"", ""
        self.texts: dict[Step, str] = {step: step.stem for step in _LOOP_VARIABLES}
        self.levels: dict[Step, Level] = {step: step.level for step in _LOOP_VARIABLES}
        self.counts: collections.Counter[str] = collections.Counter()
        self.pens: dict[Step, str] = {}
        """For each write of text, the variable that holds its output's pen."""
        self.retries: list[str] = []
        """Words of the rows where a call needs CPython, and so the stage's general form."""

    @property
    def is_fast(self) -> bool:
        return self.gathers or bool(self.plain)

    def emit(self) -> Loop:
        stage = self.stage
        uses = collections.Counter(operand for step in stage.steps for operand in step.inputs)
        uses.update(list(stage.stores))
        for step in stage.loads:
            self._load(step)
        for step in stage.steps:
            if step not in _LOOP_VARIABLES:
                self._compute(step, uses[step])
        for step in stage.stores:
            self._store(step)
        source = "\n".join(self._frame(uses)) + "\n"
        return Loop(source, self.legend, self.primitives, self.slots, self._lanes)

    def _frame(self, uses: Mapping[Step, int]) -> list[str]:
        """The loops around the lines of the steps."""
        before, each_word, each_row, packed = self.lines.values()
        has_rows = bool(each_row)
        if self.is_costly and not any("ptr" in step.type.parts for step in self.stage.stores):
            self._reset_arena()
        if AT in uses or WORD_AT in uses:
            before.append(f"at = {self._call(primitives.rows_written)}")
            each_word.insert(0, "word_at = at")
        if AT in uses:
            each_row.append("at += 1")
        elif WORD_AT in uses:
            packed.append(f"at += {self._call(primitives.count_rows, ('alive', INT))}")
        if self.retries:
            packed[:0] = f"if ({' | '.join(self.retries)}) & alive:", *_indent(["return 1"])
        result = self._prefetch()
        rows = self._row_loop(["row = word * 64 + i", *each_row]) if has_rows else []
        alive = primitives.gathered_rows if self.gathers else primitives.alive_rows
        count = primitives.gathered_words if self.gathers else primitives.block_words
        body = [f"alive = {self._call(alive, _WORD)}", *each_word, *rows, *packed]
        words = ["word = 0", f"while word < {self._call(count)}:"]
        lines = [*before, *words, *_indent([*body, "word += 1"]), f"return {result}"]
        return ["def stage(task, slots):", *_indent(lines)]

    def _reset_arena(self) -> None:
        """Before each row, so that its first allocation is at a known place, and after the last."""
        self.lines[Level.STAGE].append(f"mark = {self._call(primitives.arena_mark)}")
        mark = "mark", self.session.lower(primitives.arena_mark).result
        first = reset = self._call(primitives.arena_reset, mark)
        # What lies in an output's free room is lost when a value is written there.
        costly = [step for step in self.stage.steps if step.is_costly and step.level is Level.ROW]
        if len(self.pens) == 1 and (pen := self.pens.get(costly[-1])):
            value = costly[-1].inputs[2]
            if value.action is not primitives.together and any(x.is_pinned for x in costly):
                first = self._call(primitives.arena_in_output, mark, (pen, PEN.type))
        if any(step not in self.pens for step in costly):
            self.lines[Level.ROW].insert(0, first)
        self.lines[Level.PACKED].insert(0, reset)

    def _row_loop(self, body: list[str]) -> list[str]:
        """Over all 64 rows, over those that the block has, or over those that are alive."""
        if self._speculates:
            return ["i = 0", "while i < 64:", *_indent([*body, "i += 1"])]
        if self.every_row:
            start = f"i, count = 0, {self._call(primitives.rows_in, _WORD)}"
            return [start, "while i < count:", *_indent([*body, "i += 1"])]
        step = f"i = {self._call(primitives.lowest, ('left', INT))}", "left &= left - 1"
        return ["left = alive", "while left:", *_indent([*step, *body])]

    def _prefetch(self) -> str:
        """Ask early for the loop's cache lines. Gives the zero that the stage must then return."""
        before, looks = self.lines[Level.STAGE], []
        if self.gathers:
            writes = (step for step in self.stage.steps if step.action is primitives.write)
            outputs = (self._on_cursor(step.inputs[0]) for step in writes)
            looks = [self._call(primitives.look_past, *each, ("at", INT)) for each in outputs]
        elif self._speculates:
            columns = self._columns(primitives.read)
            looks = [self._call(primitives.look_ahead, *each, ("row", INT)) for each in columns]
        if looks:
            # Spread through the loop, since a word's worth at once would fill the queue of misses.
            before.append("zero = 0")
            self.lines[Level.ROW][:0] = (f"zero |= {look}" for look in looks)
            return "zero"
        if not (self.every_row or self.plain):
            columns = self._columns(primitives.read, primitives.read_if, calls.lend, sift)
            before += (self._call(primitives.look_at_alive, *each) for each in columns)
        return "0"

    def _columns(self, *readers: Any) -> list[list[tuple[str, Type]]]:
        """The layout and the cursor of each column that one of these primitives reads."""
        reads = (step for step in self.stage.steps if step.action in readers)
        cursors = (x for step in reads for x in step.inputs if x.action is primitives.open_column)
        return list(map(self._on_cursor, dict.fromkeys(cursors)))

    def _on_cursor(self, opened: Step) -> list[tuple[str, Type]]:
        """The first arguments of a primitive on a column or an output: its layout, and itself."""
        return [("", argument_types(opened)[0]), (self.texts[opened], opened.type)]

    def _compute(self, step: Step, uses: int) -> None:
        levels = [self.levels[operand] for operand in step.inputs]
        level = max(levels, default=Level.STAGE)
        if step.action is EXIT:
            report = self._call(primitives.report_row, _WORD, ("i", INT))
            failed = self.texts[step.inputs[0]]
            self.lines[Level.ROW] += f"if {failed}:", *_indent([report, "break"])
            return
        if step.action is primitives.write_text:
            output = self._on_cursor(step.inputs[0])
            pen = self._assign("pen", self._call(primitives.open_pen, *output), Level.STAGE)
            self.pens[step], self.texts[PEN] = pen, pen
            self.lines[Level.ROW].append(f"{pen} = {self._call_step(step)}")
            return
        if isinstance(step.action, str):
            if step.action is PACK:
                self._define(step, self._pack(self.texts[step.inputs[0]]), Level.PACKED)
                return
            text = step.action.format(*(self.texts[operand] for operand in step.inputs))
            is_atom = " " not in text and "~" not in text
            # Short logic that is used once reads best where it is used.
            if is_atom or (uses == 1 and len(text) < 60 and level in (Level.ROW, Level.PACKED)):
                self._define(step, text if is_atom else f"({text})", level)
                return
        else:
            level = max(level, step.level)
            text = self._call_step(step)
        if not step.stem:
            self.lines[level].append(text)
            return
        self._define(step, name := self._assign(step.stem, text, level), level)
        if step.note:
            self.legend += f"# {name}: {step.note!a}\n"
        if step.action is calls.call and self._speculates:
            self.retries.append(self._pack(f"{name}.declined"))
        if step.action is primitives.open_column and (self.gathers or step in self.plain):
            self._prepare(step, name)

    def _prepare(self, cursor: Step, name: str) -> None:
        """Make a column's cursor one for the fast form, or leave the block to the general one."""
        prepare = primitives.gathered if self.gathers else primitives.vetted
        layout = self.plain.get(cursor) or cursor.operands[0]
        call = self._call(prepare, ("", layout), (name, cursor.type))  # type: ignore[arg-type]
        made = self._assign(prepare.__name__, call, Level.STAGE)
        self.lines[Level.STAGE] += f"if {made}.declined:", *_indent(["return 1"])
        self.texts[cursor] = self._assign("column", f"{made}.cursor", Level.STAGE)

    @property
    def _lanes(self) -> int:
        if not (self._speculates and self.lines[Level.ROW]):
            return 0
        is_math = any(step.is_math for step in self.stage.steps)
        return LANES_OF_MATH if is_math else LANES_OF_REGISTER

    @property
    def _speculates(self) -> bool:
        """Whether the loop runs on all 64 rows of a word, padding included."""
        return self.every_row and not self.is_costly

    def _call_step(self, step: Step) -> str:
        action = step.action
        if action is calls.call and self._speculates:
            action = calls.reach_or_retry if step.is_math else calls.speculate_or_retry
        texts = [self.texts[x] if isinstance(x, Step) else "" for x in step.operands]
        if step.slot is not None:
            texts += "slots", str(len(self.slots) // 8)
            self.slots += struct.pack("q", step.slot) if isinstance(step.slot, int) else step.slot
        is_function = step.action in (calls.call, calls.call_while_current, calls.speculate)
        kinds = argument_types(step)
        for at, operand in enumerate(step.operands):
            if isinstance(operand, Step):
                kinds[at] = self.types.get(operand, operand.type)
                if operand in self.plain and action in (calls.lend, primitives.read_if):
                    kinds[0] = self.plain[operand]
        if action is calls.lend:
            self.types[step] = self.session.lower(action, *kinds).result
        if action is primitives.report and self.gathers:
            action = primitives.report_gathered
        return self._call(action, *zip(texts, kinds), name=is_function and step.stem)

    def _call(self, primitive: Any, *args: tuple[str, Type], name: Any = None) -> str:
        instance = self.session.lower(primitive, *(kind for _, kind in args))
        passed = [(text, kind) for text, kind in args if not isinstance(kind, Const)]
        parameters = tuple(_registers(kind) for _, kind in passed)
        made = Primitive(instance.routine, parameters, _registers(instance.result))
        stem = name = f"call_{name}" if name else primitive.__name__
        variant = 1
        while (held := self.primitives.setdefault(name, made)).routine.symbol != (
            made.routine.symbol
        ) or (held.parameters, held.result) != (made.parameters, made.result):
            variant += 1
            name = f"{stem}_{variant}"
        return f"{name}({', '.join(_bare(text) for text, _ in passed)})"

    def _assign(self, stem: str, text: str, level: Level) -> str:
        self.counts[stem] += 1
        name = f"{stem}{self.counts[stem]}"
        self.lines[level].append(f"{name} = {text}")
        return name

    def _define(self, step: Step, text: str, level: Level) -> None:
        self.texts[step], self.levels[step] = text, level

    def _pack(self, flag: str) -> str:
        name = self._assign("packed", "0", Level.WORD)
        as_bit = primitives.as_lane_bit if self._speculates else primitives.as_bit
        self.lines[Level.ROW].append(f"{name} |= {self._call(as_bit, (flag, BOOL), ('i', INT))}")
        return name

    def _open(self, step: Step, region: str) -> tuple[str, Type]:
        kind = Const(held_as(step))
        opening = Step("", primitives.open_temporary, (kind, Const(region)), INT, Level.STAGE)
        opening.slot = self.offsets[step, self.stage.loads.get(step, self.stage)]
        pointer = self.session.lower(primitives.open_temporary, *argument_types(opening)).result
        return self._assign("temporary", self._call_step(opening), Level.STAGE), pointer

    def _load(self, step: Step) -> None:
        index, level = ("word", Level.WORD) if is_packed(step) else ("row", Level.ROW)
        name = self._assign(
            "earlier", self._call(primitives.load, self._open(step, "input"), (index, INT)), level
        )
        if step.type is BOOL:
            level = Level.ROW
            name = self._assign("flag", self._call(primitives.bit, (name, INT), ("i", INT)), level)
        self._define(step, name, level)

    def _store(self, step: Step) -> None:
        temporary = self._open(step, f"temporary{self.counts['temporary']}")
        text = self._pack(self.texts[step]) if step.type is BOOL else self.texts[step]
        index, level = ("word", Level.PACKED) if is_packed(step) else ("row", Level.ROW)
        value = text, held_as(step)
        self.lines[level].append(self._call(primitives.store, temporary, (index, INT), value))


def _stands_alone(stage: Stage) -> bool:
    """Whether a stage writes outputs, and nothing that it does hangs on a row's place."""
    is_placed = any(step.action is primitives.row_number for step in stage.steps)
    return not (stage.group.is_filter or stage.loads or stage.stores or is_placed)


def _plain_layouts(stage: Stage, decoded: Collection[Step]) -> dict[Step, Const]:
    """For each cursor whose lists a stage lends, or whose text it decodes: its plain layout."""
    found = {}
    for step in stage.steps:
        cursor = next((x for x in step.inputs if x.action is primitives.open_column), None)
        is_text = step.action is primitives.read_if and cursor in decoded
        is_lent = step.action is calls.lend and step.operands[3] != Const(Lending.COUNTED)
        if cursor and (is_text or is_lent):
            layout = step.operands[0].value  # type: ignore[union-attr]
            if (plain := layout.plain(cursor in decoded)) is not layout:
                found[cursor] = Const(plain)
    return found


def _registers(kind: Type) -> Registers:
    if isinstance(kind, Record) and kind.python in _WITH_FIELDS:
        return Registers(kind.parts, tuple(zip(kind.shape.names, map(_registers, kind.items))))
    return Registers(kind.parts)


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


def _indent(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]
