"""A pattern as a tree with its flags applied, and what each part needs to see next."""

from __future__ import annotations

import functools
import re
import sys
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from udfkit.lower import Refusal
from udfkit.stdlib.patterns.characters import EVERYTHING, NEWLINE, category, members, parser, span

__udfkit_unchecked__ = True

UNBOUNDED = int(parser.MAXREPEAT)


class Need(NamedTuple):
    """What must come next for the rest of a pattern to have a chance."""

    chars: int = 0
    allows_end: bool = False
    is_sure: bool = False
    """Whether the rest matches, whatever comes next."""

    def either(self, other: Need) -> Need:
        allows_end, is_sure = self.allows_end or other.allows_end, self.is_sure or other.is_sure
        return Need(self.chars | other.chars, allows_end, is_sure)


NO_NEED, UNKNOWN_NEED = Need(EVERYTHING, True, True), Need(EVERYTHING, True)


class Node:
    def need(self, after: Need) -> Need:
        """What this node needs, when what follows it needs `after`."""
        return UNKNOWN_NEED


Sequence = tuple[Node, ...]


def need_of(nodes: Sequence, after: Need) -> Need:
    for node in reversed(nodes):
        after = node.need(after)
    return after


@dataclass(eq=False, repr=False)
class Run(Node):
    """From `low` to `high` characters of one set. A lazy run has no upper bound."""

    chars: int
    low: int = 1
    high: int = 1
    is_lazy: bool = False

    def need(self, after: Need) -> Need:
        return Need(self.chars) if self.low else after.either(Need(self.chars))


@dataclass(eq=False, repr=False)
class Repeat(Node):
    body: Sequence
    low: int
    high: int
    is_lazy: bool
    may_be_empty: bool

    def need(self, after: Need) -> Need:
        once = need_of(self.body, after._replace(is_sure=False))
        return once if self.low else once.either(after)


@dataclass(eq=False, repr=False)
class Group(Node):
    number: int
    body: Sequence

    def need(self, after: Need) -> Need:
        return need_of(self.body, after)


@dataclass(eq=False, repr=False)
class Branch(Node):
    choices: tuple[Sequence, ...]

    def need(self, after: Need) -> Need:
        return functools.reduce(Need.either, (need_of(choice, after) for choice in self.choices))


@dataclass(eq=False, repr=False)
class Atomic(Node):
    body: Sequence

    def need(self, after: Need) -> Need:
        return need_of(self.body, after._replace(is_sure=False))


@dataclass(eq=False, repr=False)
class Look(Node):
    body: Sequence
    behind: int
    is_negated: bool

    def need(self, after: Need) -> Need:
        return after._replace(is_sure=False)


@dataclass(eq=False, repr=False)
class Anchor(Node):
    name: str
    """The parser's, such as AT_END_LINE."""
    word: int

    def need(self, after: Need) -> Need:
        chars = {"AT_END": NEWLINE, "AT_END_LINE": NEWLINE, "AT_END_STRING": 0}
        return Need(after.chars & chars.get(self.name, EVERYTHING), after.allows_end)


@dataclass(eq=False, repr=False)
class Backreference(Node):
    number: int
    ignores_case: bool


@dataclass(eq=False, repr=False)
class Conditional(Node):
    number: int
    yes: Sequence
    no: Sequence


class Tree:
    def __init__(self, pattern: re.Pattern[Any]) -> None:
        if pattern.flags & re.LOCALE:
            raise Refusal("the pattern depends on the locale")
        self.is_text = isinstance(pattern.pattern, str)
        self.optional: set[int] = set()
        """The groups that a match may pass by, or pass through more than once."""
        self.has_references = False
        self._closed: set[int] = set()
        with warnings.catch_warnings(action="ignore"):
            parsed = parser.parse(pattern.pattern, pattern.flags & ~re.DEBUG)
        self.shortest: int = parsed.getwidth()[0]
        """The fewest characters in a match."""
        self.nodes = self._sequence(parsed, parsed.state.flags)

    def _sequence(self, items: Any, flags: int) -> Sequence:
        return tuple(node for op, argument in items for node in self._item(op, argument, flags))

    def _uncertain(self, items: Any, flags: int) -> Sequence:
        before = set(self._closed)
        nodes = self._sequence(items or (), flags)
        self.optional |= self._closed - before
        return nodes

    def _item(self, op: Any, argument: Any, flags: int) -> Sequence:
        match op.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                chars = members(op, argument, flags)
                return (Run(chars if self.is_text else chars & span(0, 0xFF)),)
            case "FAILURE":
                return (Run(0),)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return (self._repeat(op.name, flags, *argument),)
            case "SUBPATTERN":
                return self._group(flags, *argument)
            case "BRANCH":
                return (Branch(tuple(self._uncertain(items, flags) for items in argument[1])),)
            case "ATOMIC_GROUP":
                return (Atomic(self._sequence(argument, flags)),)
            case "ASSERT" | "ASSERT_NOT":
                direction, items = argument
                behind = items.getwidth()[0] if direction < 0 else 0
                return (Look(self._uncertain(items, flags), behind, op.name == "ASSERT_NOT"),)
            case "AT":
                is_of_line = flags & re.MULTILINE and argument.name in ("AT_BEGINNING", "AT_END")
                word = category("WORD", bool(flags & re.UNICODE)) if "BOUND" in argument.name else 0
                return (Anchor(argument.name + ("_LINE" if is_of_line else ""), word),)
            case "GROUPREF":
                self.has_references = True
                return (Backreference(argument, bool(flags & re.IGNORECASE)),)
            case "GROUPREF_EXISTS" if argument[0] in self._closed:
                yes, no = (self._uncertain(items, flags) for items in argument[1:])
                return (Conditional(argument[0], yes, no),)
        raise Refusal(f"this use of {op.name} in a pattern is not compiled")

    def _group(self, flags: int, number: int, added: int, removed: int, items: Any) -> Sequence:
        if added & parser.TYPE_FLAGS & ~flags:
            # CPython looks for a match's start by the outer flag, and so misses some matches.
            raise Refusal("a part of the pattern has an ASCII or Unicode flag of its own")
        body = self._sequence(items, (flags | added) & ~removed)
        if not number:
            return body
        self._closed.add(number)
        return (Group(number, body),)

    def _repeat(self, name: str, flags: int, low: int, high: int, items: Any) -> Node:
        groups, is_lazy = len(self._closed), name == "MIN_REPEAT" and low != high
        body, high = self._uncertain(items, flags), int(high)
        match body:
            case (Run(chars, 1, 1),) if high == UNBOUNDED or not is_lazy:
                run = Run(chars, low, high, is_lazy)
                return Atomic((run,)) if name == "POSSESSIVE_REPEAT" else run
        may_be_empty = items.getwidth()[0] == 0
        if name != "POSSESSIVE_REPEAT":
            return Repeat(body, low, high, is_lazy, may_be_empty)
        if len(self._closed) > groups or sys.version_info < (3, 11, 5):
            raise Refusal("releases of CPython differ on this possessive repeat of a group")
        return Atomic((Repeat((Atomic(body),), low, high, False, may_be_empty),))


@functools.lru_cache(maxsize=256)
def tree_of(pattern: re.Pattern[Any]) -> Tree:
    return Tree(pattern)
