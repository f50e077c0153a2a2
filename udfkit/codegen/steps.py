"""The flat form of a plan: steps that each compute one variable, and the logic of flags on them."""

from __future__ import annotations

import enum
import functools
import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from udfkit.codegen import primitives
from udfkit.layouts.binary import PEN_TYPE
from udfkit.lower import ADDRESS, BOOL, INT, Session
from udfkit.lower.types import Const, Record, Type


class Level(enum.IntEnum):
    """Where in a stage's loops a step is computed."""

    STAGE = 0
    WORD = 1
    ROW = 2
    PACKED = 3
    """After a word's rows, from flags that they set."""


@dataclass(eq=False, repr=False)
class Step:
    """One computation of a plan, which becomes one variable of a loop."""

    stem: str
    """What its variable is named after."""
    action: str | Callable[..., Any]
    """An expression with a `{}` for each operand, or a primitive to call on them."""
    operands: tuple[Step | Const, ...]
    type: Type
    level: Level
    slot: int | bytes | None = None
    """Data for the stage's table of slots, whose place there is the primitive's last arguments."""
    note: str = ""
    is_free: bool = False
    """Whether a stage that needs it computes it again, as it does a column's value."""
    is_costly: bool = False
    """Whether it may run only on rows that reach it."""
    is_math: bool = False
    """Whether it is costly only for calling the math library, which a vectorised loop can do."""
    is_pinned: bool = False
    """Whether it runs at most once for a row, however many stages need it."""
    number: int = field(default_factory=itertools.count().__next__)

    @property
    def inputs(self) -> list[Step]:
        return [operand for operand in self.operands if isinstance(operand, Step)]


def _variable(name: str, level: Level, kind: Type = INT) -> Step:
    return Step(name, name, (), kind, level, is_free=True)


# The variables of the loops themselves.
WORD, ALIVE, WORD_AT = (_variable(name, Level.WORD) for name in ("word", "alive", "word_at"))
I, ROW, AT = (_variable(x, Level.ROW) for x in ("i", "row", "at"))  # noqa: E741
PEN = _variable("pen", Level.ROW, PEN_TYPE)
PACK = "pack"
BATCH = "batch"
EXIT = "exit"


class Flag(NamedTuple):
    """A truth for each row: the AND of a word's bit and of a row's own flag, each optional.

    Keeping them apart is what lets bitmaps be intersected 64 rows at a time.
    """

    word: Step | None = None
    row: Step | None = None
    is_false: bool = False


TRUE, FALSE = Flag(), Flag(is_false=True)
_MAX_TERMS = _MAX_DEPTH = 3
"""How much of a flag's logic is done on packed words. Each term costs a packing of its own."""


class Steps:
    """Makes steps. Asked twice for the same pure one, it gives the same."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._made: dict[Hashable, Step] = {}
        self._terms: dict[Flag, list[Flag]] = {}
        """What a flag is the OR of, where packing each spares unpacking their bitmaps."""
        self._opposites: dict[Step | None, Flag] = {}
        """What a row's flag is the negation of, which can be done once it is packed."""

    def expression(self, stem: str, text: str, kind: Type, *operands: Step, **traits: Any) -> Step:
        key = text, operands
        if key not in self._made:
            level = max((operand.level for operand in operands), default=Level.STAGE)
            traits.setdefault("is_free", not operands)
            self._made[key] = Step(stem, text, operands, kind, traits.pop("level", level), **traits)
        return self._made[key]

    def call(self, stem: str, primitive: Any, *operands: Any, **traits: Any) -> Step:
        """Make the step that calls a primitive.

        An operand that is not a step is a constant, which is compiled in.
        """
        held = tuple(x if isinstance(x, Step) else Const(x) for x in operands)
        level = max((x.level for x in held if isinstance(x, Step)), default=Level.STAGE)
        step = Step(stem, primitive, held, INT, level, **traits)
        step.type = self.session.lower(primitive, *argument_types(step)).result
        return step

    def effect(self, primitive: Any, *operands: Any) -> Step:
        """A call that is made once a word's rows are done, and gives nothing."""
        step = self.call("", primitive, *operands)
        step.level = Level.PACKED
        return step

    def shared(self, stem: str, primitive: Any, *operands: Any, **traits: Any) -> Step:
        key = primitive, operands, traits.get("slot")
        if key not in self._made:
            self._made[key] = self.call(stem, primitive, *operands, **traits)
        return self._made[key]

    def field(self, record: Step, name: str) -> Step:
        assert isinstance(record.type, Record)
        kind = record.type.items[record.type.shape.names.index(name)]
        return self.expression(name, f"{{}}.{name}", kind, record, is_pinned=record.is_pinned)

    def all(self, *flags: Flag) -> Flag:
        word = row = None
        for flag in flags:
            if flag.is_false:
                return FALSE
            word, row = self._and(word, flag.word), self._and(row, flag.row)
        return Flag(word, row)

    def any(self, *flags: Flag) -> Flag:
        result = FALSE
        for flag in flags:
            if TRUE in (result, flag):
                return TRUE
            if result.is_false or flag in (FALSE, result):
                result = flag if result.is_false else result
            elif result.word and flag.word and not (result.row or flag.row):
                result = Flag(self.expression("either", "{} | {}", INT, result.word, flag.word))
            elif result.word and result.word is flag.word:
                rows = self.any(Flag(row=result.row), Flag(row=flag.row))
                result = Flag(flag.word, rows.row)
            else:
                either = self.for_row(result), self.for_row(flag)
                step = self.expression("either", "{} | {}", BOOL, *either)
                terms = [*self._terms.get(result, [result]), *self._terms.get(flag, [flag])]
                result = Flag(row=step)
                if len(terms) <= _MAX_TERMS and any(term.word for term in terms):
                    self._terms[result] = terms
        return result

    def negate(self, flag: Flag) -> Flag:
        if flag in (TRUE, FALSE):
            return FALSE if flag == TRUE else TRUE
        if flag.word and not flag.row:
            return Flag(self.expression("unset", "~{}", INT, flag.word))
        step = self.expression("unset", "not {}", BOOL, self.for_row(flag))
        self._opposites[step] = flag
        return Flag(row=step)

    def choose(self, test: Flag, yes: Any, no: Any) -> Any:
        """Select between two flags, or between two values."""
        if yes == no or test in (TRUE, FALSE):
            return no if test == FALSE else yes
        if isinstance(yes, Step):
            return self.shared("chosen", primitives.select, self.for_row(test), yes, no)
        if yes == TRUE:
            return self.any(test, no)
        if FALSE in (yes, no):
            return self.all(test, yes) if no == FALSE else self.all(self.negate(test), no)
        return Flag(row=self.choose(test, self.for_row(yes), self.for_row(no)))

    def for_row(self, flag: Flag) -> Step:
        """A flag as a row's boolean."""
        bit = flag.word and self.shared("flag", primitives.bit, flag.word, I, is_free=True)
        return self._and(bit, flag.row) or self.expression("flag", str(not flag.is_false), BOOL)

    def for_word(self, flag: Flag, depth: int = _MAX_DEPTH) -> Step:
        """A flag as the bits of a word. Those of rows that are not alive mean nothing."""
        packed = None
        if depth and (terms := self._terms.get(Flag(row=flag.row))):
            either = functools.partial(self.expression, "either", "{} | {}", INT)
            packed = functools.reduce(either, (self.for_word(term, depth - 1) for term in terms))
        elif depth and (opposite := self._opposites.get(flag.row)):
            packed = self.expression("unset", "~{}", INT, self.for_word(opposite, depth - 1))
        elif flag.row:
            packed = self.expression("packed", PACK, INT, flag.row, level=Level.PACKED)
        return self._and(flag.word, packed) or self.expression("bits", str(flag.is_false - 1), INT)

    def _and(self, a: Step | None, b: Step | None) -> Step | None:
        if a is None or b is None or a is b:
            return a or b
        return self.expression("both", "{} & {}", a.type, a, b)


def argument_types(step: Step) -> list[Type]:
    """The argument types of the primitive that a step calls."""
    kinds = [x.type if isinstance(x, Step) else x for x in step.operands]
    return kinds if step.slot is None else [*kinds, ADDRESS, INT]
