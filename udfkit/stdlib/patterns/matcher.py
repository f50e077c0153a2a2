"""Writes the source of a pattern's matcher.

The matcher is one loop around numbered blocks. A round runs them in order from `label`, and
`continue` is a failure: the next round resumes the newest choice on the stack, or else tries the
next start. A choice is pushed only where the next character cannot decide it.

However long it backtracks, a search is never left to CPython's `re`: that is no quicker, and off
the main thread nothing can interrupt it.
"""

import enum
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from udfkit.lower import INT, PADDING, Refusal, compile_time, from_source, stack
from udfkit.lower.types import TUPLE, Record
from udfkit.lowlevel.task import spend
from udfkit.stdlib.patterns import steps
from udfkit.stdlib.patterns.characters import EVERYTHING, lead_bytes, span
from udfkit.stdlib.patterns.syntax import (
    NO_NEED,
    UNBOUNDED,
    Anchor,
    Atomic,
    Backreference,
    Branch,
    Conditional,
    Group,
    Look,
    Need,
    Node,
    Repeat,
    Run,
    Sequence,
    need_of,
    tree_of,
)

__udfkit_unchecked__ = True

_MAX_SIZE = 6000
"""Lines, and words pushed, past which compiling would take longer than it saves."""
_SPARE_FRAMES = 16
_MOST_ROUNDS = 1024

_ANCHORS = {
    "AT_BEGINNING": "at == 0",
    "AT_BEGINNING_STRING": "at == 0",
    "AT_BEGINNING_LINE": "at == 0 or data[at - 1] == 10",
    "AT_END": "at == end or (at + 1 == end and data[at] == 10)",
    "AT_END_STRING": "at == end",
    "AT_END_LINE": "at == end or data[at] == 10",
    "AT_BOUNDARY": "is_boundary({word}, data, at, end)",
    "AT_NON_BOUNDARY": "(end > 0 or {empty}) and not is_boundary({word}, data, at, end)",
}

_MATCHER = """\
def matcher(data, resume, end, forbidden, marks):
    frames, room, depth = stack({room} * FRAME.size).view(FRAME), {room}, 0
    last_start = {last_start}
    {variables} = 0
    while True:
        spend(1 + (end >> 12))
        if {is_bounded} and unlikely((rounds := rounds + 1) > {most_rounds}):
            decline()
        if {loops} and again:
            label, again = again, 0
        elif {pushes} and depth:
            depth -= 1
            label, at, floor, SAVED = frames[depth]
        else:
            if resume > last_start:
                return False
            if (starts := starts + 1) == 2 and (resume := {second_start}) < 0:
                return False
            start = at = {start}
            label, resume = 0, start + 1
            {marks} = -1
        if {pushes} and unlikely(depth + {pushes} > room):
            room *= 2
            frames = enlarged(frames, depth * FRAME.size, room * FRAME.size).view(FRAME)
        if label == 0:
{blocks}
"""


class Mode(enum.Enum):
    """A bounded search declines after _MOST_ROUNDS, each of which is linear in the text."""

    SEARCH, MATCH, FULLMATCH, BOUNDED_SEARCH = range(4)


@compile_time
@functools.lru_cache(maxsize=256)
def matcher_for(pattern: re.Pattern[Any], mode: Mode) -> Any:
    """`matcher(data, start, end, forbidden, marks)`, which tells whether there is a match.

    No match may end at `forbidden`. `marks` gets the last group closed, and then each one's span.
    """
    writer = _Writer(pattern, mode)
    return from_source(writer.source(), writer.namespace)


def _ungrouped(nodes: Sequence) -> Iterator[Node]:
    for node in nodes:
        yield from _ungrouped(node.body) if isinstance(node, Group) else [node]


class _Writer:
    def __init__(self, pattern: re.Pattern[Any], mode: Mode) -> None:
        self.tree, self.mode, self.groups = tree_of(pattern), mode, pattern.groups
        self.namespace = {**vars(steps), "spend": spend, "stack": stack, "__name__": __name__}
        self.namespace["__udfkit_unchecked__"] = True
        self.lines: list[str] = []
        self.numbers = itertools.count(1)
        self.variables = ["again", "label", "start", "at", "floor", "rounds", "starts"]
        self.saved = [f"{side}{n}" for n in sorted(self.tree.optional) for side in ("from", "to")]
        """The variables that going back to a choice restores."""
        self.saved += ["closed"] if self.saved else []
        self.pushes, self.loops, self.is_at_start = 0, False, True

    def source(self) -> str:
        nodes, is_full = self.tree.nodes, self.mode is Mode.FULLMATCH
        last = Need(allows_end=True) if is_full else NO_NEED
        marks = [f"{side}{n + 1}" for n in range(self.groups) for side in ("from", "to")]
        self.sequence(nodes, last)
        if is_full or not self.tree.shortest:
            self.require("at == end" if is_full else "at != forbidden")
        for at, mark in enumerate(["closed", "start", "at", *marks]):
            self.write(f"marks[{at}] = {mark}")
        self.write("return True")
        if self.loops and self.pushes and self.tree.shortest > 1:
            # CPython does not begin on too short a text either, where this might never end.
            self.lines[:0] = f"    if end - at < {self.tree.shortest}:", "        continue"
        if len(self.lines) + self.pushes * len(self.saved) > _MAX_SIZE:
            raise Refusal("the pattern is too large")

        head = nodes[0] if nodes else None
        is_anchored = isinstance(head, Anchor) and _ANCHORS[head.name] == "at == 0"
        is_search = self.mode in (Mode.SEARCH, Mode.BOUNDED_SEARCH) and not is_anchored
        others = self.constant(steps.byte_set(~self.first_bytes(need_of(nodes, last))))
        skip = f"skip_bytes({others}, data, resume, end)"
        if len(prefix := self.prefix(nodes)[:PADDING]) > 1:
            skip = f"skip_to({self.constant(prefix)}, data, resume, end)"
        self.namespace["FRAME"] = Record(TUPLE, (INT,) * (3 + len(self.saved)))
        return _MATCHER.format(
            room=self.pushes and self.pushes + _SPARE_FRAMES,
            last_start="end" if is_search else "resume",
            second_start=self.second_start(nodes) if is_search and not prefix else "resume",
            variables=" = ".join([*self.variables, "closed", *marks]),
            is_bounded=self.mode is Mode.BOUNDED_SEARCH,
            most_rounds=_MOST_ROUNDS,
            loops=self.loops,
            pushes=self.pushes,
            start=skip if is_search else "resume",
            marks=" = ".join(["closed", *marks]),
            blocks="\n".join(" " * 8 + line for line in self.lines),
        ).replace("SAVED", ", ".join(self.saved))

    def write(self, *lines: str) -> None:
        self.lines += ["    " + line for line in lines]

    def require(self, test: str) -> None:
        self.write(f"if not ({test}):", "    continue")

    def advance(self, call: str) -> None:
        self.write(f"at = {call}")
        self.require("at >= 0")

    def block(self, label: int) -> None:
        self.lines.append(f"if label == {label}:")

    def fall_into(self, label: int) -> None:
        self.write(f"label = {label}")
        self.block(label)

    def push(self, label: int, at: str = "at", when: str = "True") -> None:
        self.pushes += 1
        frame = f"frames[depth], depth = ({label}, {at}, floor, SAVED), depth + 1"
        self.write(*([frame] if when == "True" else [f"if {when}:", f"    {frame}"]))

    def variable(self, name: str, is_saved: bool = False) -> str:
        self.variables.append(name := f"{name}{next(self.numbers)}")
        self.saved += [name] if is_saved else []
        return name

    def constant(self, value: Any) -> str:
        self.namespace[name := f"CONSTANT_{next(self.numbers)}"] = value
        return name

    def characters(self, chars: int) -> str:
        return self.constant(steps.character_set(chars, self.tree.is_text))

    def first_bytes(self, need: Need) -> int:
        return lead_bytes(need.chars) if self.tree.is_text else need.chars & span(0, 0xFF)

    def is_met(self, need: Need) -> str:
        """A test that fails only where `need` is not met, or within a character."""
        test = f"has({self.constant(steps.byte_set(self.first_bytes(need)))}, data[at])"
        return f"((at == end) | {test})" if need.allows_end else f"((at < end) & {test})"

    def choose(self, need: Need, label: int, other_need: Need, other: int) -> None:
        """End a block by going to `label` and, should that fail, to `other`."""
        self.write(f"label = {label} if {self.is_met(need)} else {other}")
        both_end = need.allows_end and other_need.allows_end
        if both_end or self.first_bytes(need) & self.first_bytes(other_need):
            self.push(other, when=f"(label == {label}) & {self.is_met(other_need)}")

    def sequence(self, nodes: Sequence, after: Need) -> None:
        needs = [after]
        for node in nodes[:0:-1]:
            needs.append(node.need(needs[-1]))
        pairs = zip(nodes, reversed(needs))
        for is_literal, part in itertools.groupby(pairs, lambda pair: bool(self.spelling(pair[0]))):
            if is_literal:
                literal = self.constant(b"".join(self.spelling(node) for node, _ in part))
                self.advance(f"take_literal({literal}, data, at, end)")
                self.is_at_start = False
                continue
            for node, need in part:
                self.is_at_start &= isinstance(node, Run | Group)
                getattr(self, type(node).__name__.lower())(node, need)

    def prefix(self, nodes: Sequence) -> bytes:
        """Bytes that every match starts with."""
        if nodes and isinstance(nodes[0], Group):
            return self.prefix(nodes[0].body)
        return b"".join(itertools.takewhile(bool, map(self.spelling, nodes)))

    def second_start(self, nodes: Sequence) -> str:
        """After one false start, where to go on by the first literal of all matches, or else -1."""
        flat, before = list(_ungrouped(nodes)), 0
        for at, node in enumerate(flat):
            if literal := self.prefix(tuple(flat[at:]))[:PADDING]:
                narrow = before | span(0x80, 0xFF) if self.tree.is_text else before
                members = self.constant(steps.byte_set(narrow))
                return f"back_from({self.constant(literal)}, {members}, data, resume, end)"
            if not isinstance(node, Anchor):
                before |= node.chars if isinstance(node, Run) else EVERYTHING
        return "resume"

    def spelling(self, node: Node) -> bytes:
        """The bytes of a node that is one particular character. Other nodes have none."""
        match node:
            case Run(chars, 1, 1) if chars > 0 and chars.bit_count() == 1:
                encoding = "utf-8" if self.tree.is_text else "latin-1"
                return chr(chars.bit_length() - 1).encode(encoding, "surrogatepass")
        return b""

    def run(self, node: Run, after: Need) -> None:
        members, is_first, self.is_at_start = self.characters(node.chars), self.is_at_start, False
        is_unbounded = node.high == UNBOUNDED
        is_plus = node.low == 1 and is_unbounded and not node.is_lazy
        if node.low and not is_plus:
            self.advance(f"take({members}, data, at, end, {node.low})")
        if node.low == node.high:
            return
        if node.is_lazy:
            self.fall_into(retry := next(self.numbers))
            self.write(
                f"at = skip({self.characters(node.chars & ~after.chars)}, data, at, end)",
                f"floor = take({members}, data, at, end, 1)",
            )
            self.push(retry, at="floor", when="floor >= 0")
            return
        most = None if is_unbounded else node.high - node.low
        self.write(f"floor, at = at + {is_plus:d}, skip({members}, data, at, end, {most})")
        if is_first and is_unbounded and not self.tree.has_references:
            # A later start within this run could only try the same ends again.
            self.write("resume = at if at > resume else resume")
        if after.is_sure or not node.chars & after.chars:
            self.require("at >= floor")
            return
        self.fall_into(retry := next(self.numbers))
        self.write(f"while at >= floor and not {self.is_met(after)}:", "    at -= 1")
        self.require("at >= floor")
        self.push(retry, at="at - 1", when="at > floor")

    def repeat(self, node: Repeat, after: Need) -> None:
        if (node.low, node.high) == (0, 1):
            return self.branch(Branch(((), node.body) if node.is_lazy else (node.body, ())), after)
        head, choice, extra, body, tail = itertools.islice(self.numbers, 5)
        count = self.variable("count", is_saved=bool(node.low) or node.high != UNBOUNDED)
        # An optional round that matched nothing is the last.
        previous = self.variable("previous", is_saved=node.may_be_empty)
        is_over = [f"{count} >= {node.high}"] if node.high != UNBOUNDED else []
        is_over += [f"at == {previous}"] if node.may_be_empty else []
        once = need_of(node.body, after._replace(is_sure=False))

        self.write(f"{count}, {previous} = 0, -1")
        self.fall_into(head)
        self.write(f"label = {tail} if {' or '.join(is_over) or False} else {choice}")
        if node.low:
            self.write(f"label = {body} if {count} < {node.low} else label")
        self.block(choice)
        if node.is_lazy:
            self.choose(after, tail, once, extra)
        else:
            self.choose(once, extra, after, tail)
        self.block(extra)
        self.write(f"{previous} = at")
        self.fall_into(body)
        self.write(f"{count} += 1")
        is_sure = after.is_sure and node.low <= 1
        self.sequence(node.body, once.either(after)._replace(is_sure=is_sure))
        self.write(f"again = {head}", "continue")
        self.block(tail)
        self.loops = True

    def branch(self, node: Branch, after: Need) -> None:
        needs, done = [need_of(choice, after) for choice in node.choices], next(self.numbers)
        later = list(itertools.accumulate(needs[:0:-1], Need.either))[::-1]
        for choice, need, other_need in zip(node.choices, needs, later):
            this, other = itertools.islice(self.numbers, 2)
            self.choose(need, this, other_need, other)
            self.block(this)
            self.sequence(choice, after)
            self.write(f"label = {done}")
            self.block(other)
        self.sequence(node.choices[-1], after)
        self.fall_into(done)

    def conditional(self, node: Conditional, after: Need) -> None:
        yes, no, done = itertools.islice(self.numbers, 3)
        self.write(f"label = {yes} if from{node.number} >= 0 else {no}")
        for label, choice in ((yes, node.yes), (no, node.no)):
            self.block(label)
            self.sequence(choice, after)
            self.write(f"label = {done}")
        self.block(done)

    def group(self, node: Group, after: Need) -> None:
        self.write(f"from{node.number} = at")
        self.sequence(node.body, after)
        self.write(f"to{node.number}, closed = at, {node.number}")

    def atomic(self, node: Atomic, after: Need) -> None:
        self.write(f"{(depth := self.variable('depth'))} = depth")
        self.sequence(node.body, NO_NEED)
        self.write(f"depth = {depth}")

    def look(self, node: Look, after: Need) -> None:
        depth, place, otherwise = self.variable("depth"), self.variable("at"), next(self.numbers)
        self.write(f"{depth}, {place} = depth, at")
        if node.is_negated:
            self.push(otherwise)
        if node.behind:
            self.advance(f"back(data, at, {node.behind}, {self.tree.is_text})")
        self.sequence(node.body, NO_NEED)
        self.write(f"depth, at = {depth}, {place}")
        if node.is_negated:
            self.write("continue")
            self.block(otherwise)

    def anchor(self, node: Anchor, after: Need) -> None:
        word, empty = self.characters(node.word), bool(re.match(r"\B", ""))
        self.require(_ANCHORS[node.name].format(word=word, empty=empty))

    def backreference(self, node: Backreference, after: Need) -> None:
        group = f"from{node.number}, to{node.number}"
        self.advance(f"take_again(data, at, end, {group}, {node.ignores_case})")
