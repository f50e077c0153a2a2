"""Control flow in SSA form: branches, merges, loops and failures, with the variables' types."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

from udfkit.lower import status
from udfkit.lower.convert import convert
from udfkit.lower.errors import Retry, Unreachable
from udfkit.lower.ir import Block, Builder, Effect
from udfkit.lower.lattice import join, join_all, widen
from udfkit.lower.types import BOOL, INT, NONE, Const, Type, Union, Value, constant

Variables = dict[Hashable, Value]

RESULT, STATUS = "result", "status"
OVERFLOWED = "overflowed"
"""Whether the call is to be declined. Pure code runs on regardless, and so needs no branch."""
PENDING = "pending"
"""Likewise, the status of the first pure call that failed where no `except` is waiting."""

UNBOUND = Const(object())
FALSE, FINE = constant(False), constant(status.OK)
_MAX_SPECULATED = 48
"""The most instructions that run on the untaken side of a branch in order to remove it."""


@dataclass(eq=False, repr=False)
class Guesses:
    """What earlier attempts at lowering a function have learned about it."""

    types: dict[Hashable, Type] = field(default_factory=dict)
    flags: set[Hashable] = field(default_factory=set)
    """Among them the variables that are read where they may not have been assigned."""
    number: int = field(default_factory=itertools.count().__next__)
    """Tells this function's list sites from all others."""


@dataclass(eq=False, repr=False)
class Label:
    """A place that several paths lead to. Their blocks stay open until all are known."""

    edges: list[tuple[Block, Variables]] = field(default_factory=list)
    faults: set[status.Fault] = field(default_factory=set)


class Flow(Builder):
    """The layer of the emitter that tracks variables through branches, loops and failures."""

    def __init__(self, guesses: Guesses) -> None:
        super().__init__()
        self.guesses = guesses
        self.variables: Variables = {OVERFLOWED: FALSE, PENDING: FINE}
        self.failures = Label()
        self.handler: Label | None = None
        self.open_loops = 0
        self.innermost_loop = ""

    def do(self, instruction: str, effect: Effect = Effect.PURE, size: int = 1) -> None:
        if effect is Effect.COSTLY:
            self.check_status()
        super().do(instruction, effect, size)

    def operand(self, value: Value, kind: Type) -> str:
        return convert(self, value, kind).operand

    def arrive(self, label: Label, **carried: Value) -> None:
        """End this path at `label`."""
        label.edges.append((self.block, {**self.variables, **carried}))  # type: ignore[dict-item]

    def leave(self, label: Label, **carried: Value) -> Unreachable:
        self.arrive(label, **carried)
        return Unreachable()

    def attempt(self, label: Label, action: Callable[[], Value | None]) -> None:
        """Go to `label` with the result of `action`, if it has an end."""
        try:
            result = action()
        except Unreachable:
            return
        self.arrive(label, result=result or Value(NONE))

    def resume(self, label: Label) -> Value:
        """Go on from `label`, with the result that its paths brought."""
        if not label.edges:
            raise Unreachable
        if len(label.edges) == 1:
            self.block, self.variables = label.edges[0]
        else:
            edges, merged = self._align(label), self.new_block()
            for self.block, _ in edges:
                self.jump(merged)
            self.block = merged

            def phi(part: str, operands: tuple[str, ...]) -> str:
                pairs = (f"[{x}, %{block.label}]" for x, (block, _) in zip(operands, edges))
                return self.emit(f"phi {part} {', '.join(pairs)}")

            self._merge(edges, phi)
        return self.variables.pop(RESULT, Value(NONE))

    def branch(
        self, test: Value, yes: Callable[[], Value | None], no: Callable[[], Value | None]
    ) -> Value:
        """`yes() if test else no()`. Short pure arms both run, leaving no branch to mispredict."""
        if isinstance(test.type, Const):
            return (yes() if test.type.value else no()) or Value(NONE)
        head, before, end = self.block, self.variables, Label()
        arms = self.new_block(), self.new_block()
        for self.block, action in zip(arms, (yes, no)):
            self.variables = dict(before)
            self.attempt(end, action)
        is_short = sum(arm.size for arm in arms) <= _MAX_SPECULATED
        is_pure = all(arm.effect is Effect.PURE for arm in arms)
        if not (is_short and is_pure and tuple(block for block, _ in end.edges) == arms):
            self.block = head
            Builder.fork(self, test.operand, *arms)
            return self.resume(end)
        edges = self._align(end)
        for arm in arms:
            head.lines += arm.lines
            head.size += arm.size
            self.blocks.remove(arm)
        self.block = head
        self._merge(edges, lambda part, operands: self.select(test.operand, part, *operands))
        return self.variables.pop(RESULT)

    def split(self, value: Value, action: Callable[[Value], Value | None]) -> Value:
        """Apply `action` to whichever member a union holds."""
        if not isinstance(value.type, Union):
            return action(value) or Value(NONE)
        if len(fields := value.fields) == 2:
            return self.branch(
                Value(BOOL, value.parts[:1]), lambda: action(fields[1]), lambda: action(fields[0])
            )

        def among(start: int, stop: int) -> Value:
            """By halves: a chain would tag all its results again for each member."""
            if stop - start == 1:
                return action(fields[start]) or Value(NONE)
            middle = (start + stop + 1) // 2
            test = Value(BOOL, (self.emit(f"icmp uge i8 {value.operand}, {middle}"),))
            return self.branch(test, lambda: among(middle, stop), lambda: among(start, middle))

        return among(0, len(fields))

    def loop(self, key: Hashable, assigned: Iterable[Hashable], body: Callable[[], None]) -> None:
        """Repeat `body` until it leaves. It may change only the `assigned` variables."""
        self.check_status()
        start = {}
        for name in assigned:
            if value := self._lookup(self.variables, name):
                guess = self.guesses.types.get((key, name), widen(value.type))
                start[name] = convert(self, value, join(guess, widen(value.type)))
        before, header = self.block, self.new_block()
        self.jump(header)
        carried = {n: Value(v.type, tuple(self.name() for _ in v.parts)) for n, v in start.items()}
        self.block, header.effect = header, Effect.COSTLY
        self.variables = self.variables | carried
        self.open_loops += 1
        outer, self.innermost_loop = self.innermost_loop, header.label
        edges = [(before, start)]
        try:
            body()
            self.check_status()
        except Unreachable:
            pass
        else:
            edges.append((self.block, self._next_round(key, carried)))
            self.jump(header)
        self.open_loops, self.innermost_loop = self.open_loops - 1, outer
        for name, value in carried.items():
            for at, (part, operand) in enumerate(zip(value.type.parts, value.parts)):
                pairs = (f"[{values[name].parts[at]}, %{block.label}]" for block, values in edges)
                header.lines.insert(0, f"{operand} = phi {part} {', '.join(pairs)}")

    def fail(self, fault: status.Fault) -> Unreachable:
        if fault != status.DECLINED:
            self.check_status()
        self.propagate(constant(status.code(fault)), {fault})
        return Unreachable()

    def propagate(self, code: Value, faults: Iterable[status.Fault]) -> None:
        """End this path with a status, which is that of one of `faults`."""
        catchable = any(isinstance(fault, type) or fault == status.UNKNOWN for fault in faults)
        if catchable and self.handler:
            self.handler.faults.update(faults)
            self.arrive(self.handler, status=code)
        else:
            self.failures.faults.update(faults)
            self.failures.edges.append((self.block, {STATUS: convert(self, code, INT)}))

    def propagate_if(self, test: str, code: Value, faults: Iterable[status.Fault]) -> None:
        failed, fine = self.new_block(), self.new_block()
        self.fork(test, failed, fine, unlikely=True)
        self.block = failed
        self.propagate(code, faults)
        self.block = fine

    def decline_when(self, test: Value) -> None:
        """At once, unlike `decline_if`."""

        def decline() -> None:
            raise self.fail(status.DECLINED)

        self.branch(test, decline, lambda: None)

    def decline_if(self, test: str) -> None:
        earlier = self.variables[OVERFLOWED]
        if earlier != FALSE:
            test = self.emit(f"or i1 {self.operand(earlier, BOOL)}, {test}")
        self.variables[OVERFLOWED] = Value(BOOL, (test,))

    def defer(self, code: str, faults: Iterable[status.Fault]) -> None:
        self.failures.faults.update(faults)
        if (earlier := self.variables[PENDING]) != FINE:
            first = self.operand(earlier, INT)
            code = self.select(self.emit(f"icmp ne i64 {first}, 0"), "i64", first, code)
        self.variables[PENDING] = Value(INT, (code,))

    def take_status(self) -> str | None:
        """The status that has been put off so far, unless it is sure to be fine."""
        overflowed, pending = (
            self.variables.get(OVERFLOWED, FALSE),
            self.variables.get(PENDING, FINE),
        )
        if (overflowed, pending) == (FALSE, FINE):
            return None
        self.variables |= {OVERFLOWED: FALSE, PENDING: FINE}
        code = self.operand(pending, INT)
        if overflowed == FALSE:
            return code
        self.failures.faults.add(status.DECLINED)
        return self.select(self.operand(overflowed, BOOL), "i64", str(status.DECLINED), code)

    def check_status(self) -> None:
        """Act on any failure so far: what comes next must not see a meaningless value."""
        if code := self.take_status():
            self.propagate_if(self.emit(f"icmp ne i64 {code}, 0"), Value(INT, (code,)), ())

    def _lookup(self, variables: Variables, name: Hashable) -> Value | None:
        return variables.get(name) or (Value(UNBOUND) if name in self.guesses.flags else None)

    def _align(self, label: Label) -> list[tuple[Block, Variables]]:
        """The edges, with just the variables that all have, each of one type."""
        aligned = [(block, dict(variables)) for block, variables in label.edges]
        for name in _differing(aligned):
            found = [self._lookup(variables, name) for _, variables in aligned]
            if len(values := [value for value in found if value]) < len(found):
                for _, variables in aligned:
                    variables.pop(name, None)
                continue
            kind = join_all(value.type for value in values)
            for (self.block, variables), value in zip(aligned, values):
                variables[name] = convert(self, value, kind)
        return aligned

    def _merge(
        self, edges: list[tuple[Block, Variables]], choose: Callable[[str, tuple[str, ...]], str]
    ) -> None:
        self.variables = merged = dict(edges[0][1])
        for name in _differing(edges):
            kind = merged[name].type
            columns = zip(kind.parts, zip(*(variables[name].parts for _, variables in edges)))
            parts = (xs[0] if len(set(xs)) == 1 else choose(part, xs) for part, xs in columns)
            merged[name] = Value(kind, tuple(parts))

    def _next_round(self, key: Hashable, carried: Variables) -> Variables:
        values = {name: self.variables.get(name, Value(UNBOUND)) for name in carried}
        wider: dict[Hashable, Type] = {
            (key, name): kind
            for name, value in carried.items()
            if (kind := join(value.type, widen(values[name].type))) != value.type
        }
        if wider:
            self.guesses.types.update(wider)
            raise Retry
        return {name: convert(self, values[name], carried[name].type) for name in carried}


def _differing(edges: list[tuple[Block, Variables]]) -> list[Hashable]:
    """The variables that some path has changed. In a long function they are few of the many."""
    (_, first), *others = edges
    changed: list[Hashable] = []
    for _, other in others:
        changed += [name for name in first if first[name] is not other.get(name)]
        changed += [name for name in other if name not in first]
    return list(dict.fromkeys(changed))
