"""Lowers a whole function for given argument types, repeating until the types are stable."""

from __future__ import annotations

import contextlib
import decimal
import functools
import importlib
import operator
import re
import sys
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, NamedTuple

from udfkit.jit import llvm
from udfkit.jit.cache import digest
from udfkit.jit.routine import Routine
from udfkit.lower import folding, instance_cache, lists, protocol, status
from udfkit.lower.body import Body, signature_of
from udfkit.lower.calls import Instance
from udfkit.lower.classes import is_users
from udfkit.lower.convert import convert
from udfkit.lower.cuts import SKIPPED, Cuts
from udfkit.lower.errors import Refusal, Restart, Retry, Unreachable, Widen
from udfkit.lower.flow import OVERFLOWED, PENDING, RESULT, STATUS, Guesses, Label
from udfkit.lower.ir import Effect, typed
from udfkit.lower.keyed import payload_of
from udfkit.lower.lattice import forget_constants, join, widen
from udfkit.lower.overloads import hints_of, is_static
from udfkit.lower.reads import Reads, current, settings
from udfkit.lower.scopes import Scope
from udfkit.lower.source import is_fixed, is_ours
from udfkit.lower.statements import Statements
from udfkit.lower.tables import Tables
from udfkit.lower.types import FIXED, INT, NEVER, Const, List, Record, Type, Value, constant
from udfkit.system import collector_paused

Parameters = tuple[tuple[str, Type], ...]

_SELF = "udfkit.self"
_MAX_ATTEMPTS = 200
_MAX_DEPTH = 48
_STACK_FRAMES = 6000
"""Each level of calls, and each `elif`, takes a dozen or so frames to lower."""
_MAX_INLINED = 1200
"""Instructions past which a function is compiled on its own."""
_MAX_SHARED = 8192

_shared: OrderedDict[Hashable, Instance] = OrderedDict()
"""Instances of udfkit's own functions, which are the same for every plan."""


@dataclass(eq=False, repr=False)
class _Recursion:
    """What a function that calls itself is so far thought to do."""

    result: Type = NEVER
    faults: frozenset[status.Fault] = frozenset()
    is_used: bool = False
    context: Hashable = None


class Partial(NamedTuple):
    """A function that has been lowered as far as it can be."""

    instance: Instance | None
    """None if no row can get to a result without reaching a cut."""
    refusals: list[Refusal]
    """All that does not compile."""
    result: Type | None
    """What it returns on any path, unless a cut hides that."""


@dataclass(eq=False, repr=False)
class Session:
    """One compilation's view of the user's functions and of the process's settings."""

    assigned_classes: set[type] = field(default_factory=set)
    """The dataclasses whose fields some function assigns."""
    cuts: Cuts = field(default_factory=Cuts)
    tables: Tables = field(default_factory=Tables)
    reads: Reads = field(default_factory=Reads)
    """All that the code which `lower` has given was made from."""
    _instances: dict[Hashable, Instance] = field(default_factory=dict)
    _active: dict[tuple[Body, Parameters], _Recursion] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._context = self.reads.watch(settings)

    def lower(self, function: Any, *kinds: Type) -> Instance:
        """`function`, for positional arguments of these types. Raises Refusal."""
        key = function, kinds, self._context
        if not (found := self._recall(key)):  # What is known waits for no other thread.
            with llvm.LOCK, collector_paused():
                lower = functools.partial(self._recorded, function, kinds)
                is_lasting = _is_lasting_call(function, kinds)
                found = instance_cache.fetch(*key, lower) if is_lasting else lower()
                self._keep(key, found, function, kinds)
        self.reads.include(found.reads)
        return found

    def lower_partly(self, function: Any, *kinds: Type) -> Partial:
        """`function`, with what does not compile cut from it."""
        instance, refusals = self._lower_with_cuts(function, kinds)
        whole = instance
        if refusals:
            cuts = Cuts(dict(self.cuts.refusals), is_survey=True)
            whole, others = Session(cuts=cuts)._lower_with_cuts(function, kinds)
            distinct = {(each.place, each.reason): each for each in refusals + others}
            refusals = sorted(distinct.values(), key=lambda each: getattr(each.node, "lineno", 0))
        is_known = whole and SKIPPED not in whole.result.walk()
        return Partial(instance, refusals, whole.result if whole and is_known else None)

    def _lower_with_cuts(
        self, function: Any, kinds: tuple[Type, ...]
    ) -> tuple[Instance | None, list[Refusal]]:
        known = len(self.cuts.refusals)
        while True:
            try:
                instance = self.lower(function, *kinds)
            except Refusal as refusal:
                if not self.cuts.add(refusal):
                    return None, [
                        *list(self.cuts.refusals.values())[known:],
                        refusal.with_traceback(None),
                    ]
            else:
                reached = [x for node, x in self.cuts.refusals.items() if node in instance.cuts]
                return None if reached and instance.result is NEVER else instance, reached

    def _recorded(self, function: FunctionType, kinds: tuple[Type, ...]) -> Instance:
        with self.reads.recording() as reads:
            return replace(self._lower(function, kinds), reads=reads)

    def _lower(self, function: FunctionType, kinds: tuple[Type, ...]) -> Instance:
        importlib.import_module("udfkit.stdlib").load()
        if not self._instances:
            forget_constants()
        signature, defaults = signature_of(function)
        bound = signature.bind([Value(kind) for kind in kinds], {}, defaults)
        if bound is None:
            raise Refusal(f"the arguments do not fit {function.__name__}()")
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _STACK_FRAMES)
        try:
            parameters = tuple((name, value.type) for name, value in bound.items())
            while True:
                try:
                    return self.instance(Body.of(function), parameters)
                except Restart:
                    pass
                except Refusal:
                    if not self.tables.are_made:
                        raise
                    self.tables = Tables(are_allowed=False)
                self._instances.clear()
        except RecursionError:
            raise Refusal("the code is nested too deeply") from None
        finally:
            sys.setrecursionlimit(limit)
            self.tables.are_allowed = True

    def instance(self, body: Body, parameters: Parameters) -> Instance:
        """Lower `body` for these parameters, or find that it has been."""
        key = body, parameters, self._context
        if not (found := self._recall(key)):
            kinds = [kind for _, kind in parameters]
            lower = functools.partial(self._new_instance, body, parameters)
            if self._is_library_call(body) and _is_lasting_call(body.function, kinds):
                found = instance_cache.fetch(body.function, kinds, self._context, lower, True)
            else:
                found = lower()
            self._keep(key, found, body.function, kinds)
        current().include(found.reads)
        return found

    def _is_library_call(self, body: Body) -> bool:
        """Whether `body` is a whole function that a user's calls. What that calls goes with it."""
        caller = next(reversed(self._active), None)
        return bool(caller and not body.is_nested and not is_ours(caller[0].function))

    def _new_instance(self, body: Body, parameters: Parameters) -> Instance:
        if len(self._active) > _MAX_DEPTH:
            raise Refusal(f"calls of {body.name}() are nested too deeply")
        self._active[body, parameters] = recursion = _Recursion(context=self._context)
        try:
            return self._lower_until_stable(body, parameters, recursion)
        finally:
            del self._active[body, parameters]

    def _recall(self, key: Hashable) -> Instance | None:
        if found := self._instances.get(key):
            return found
        return found if (found := _shared.get(key)) and found.reads.holds() else None

    def _keep(
        self, key: Hashable, found: Instance, function: object, kinds: Iterable[Type]
    ) -> None:
        self._instances[key] = found
        if not found.reads.functions and _is_lasting_call(function, kinds):
            _shared[key] = found
            if len(_shared) > _MAX_SHARED:
                _shared.popitem(last=False)

    @contextlib.contextmanager
    def in_decimal_context(self) -> Iterator[None]:
        """Lower for the context that is now in force."""
        outer, self._context = self._context, settings()
        try:
            yield
        finally:
            self._context = outer

    def is_active(self, body: Body) -> bool:
        return any(body == active for active, _ in self._active)

    def recursion(self, body: Body, parameters: Parameters) -> _Recursion | None:
        found = self._active.get((body, parameters))
        if found and found is not next(reversed(self._active.values())):
            raise Refusal(f"{body.name}() calls itself by way of another function")
        if found and found.context != self._context:
            raise Refusal(f"{body.name}() calls itself in another decimal context")
        return found

    def _lower_until_stable(
        self, body: Body, parameters: Parameters, recursion: _Recursion
    ) -> Instance:
        guesses = Guesses()
        for _ in range(_MAX_ATTEMPTS):
            try:
                with self.reads.recording() as reads:  # What a failed attempt read is dropped.
                    made = FunctionEmitter(self, body, guesses).build(parameters, recursion)
                return replace(made, reads=reads)
            except Widen as request:
                lists.learn(guesses, request)
            except Retry:
                pass
        raise Refusal(f"the types in {body.name}() keep changing")


class FunctionEmitter(Statements):
    """Emits one function's LLVM IR, in one attempt at its types."""

    def __init__(self, session: Session, body: Body, guesses: Guesses) -> None:
        super().__init__(guesses)
        self.session, self.scope = session, Scope(body)
        self.assigned_classes, self.tables = session.assigned_classes, session.tables
        self.cuts, self.reached_cuts = session.cuts, set()

    def in_decimal_context(self) -> contextlib.AbstractContextManager[None]:
        return self.session.in_decimal_context()

    def build(self, parameters: Parameters, recursion: _Recursion) -> Instance:
        body, declared = self.body, ["ptr %task"]
        arguments = {n: Value(t, tuple(self.name() for _ in t.parts)) for n, t in parameters}
        declared += (
            x for value in arguments.values() for x in typed(value.type.parts, value.parts)
        )

        def run() -> None:
            self.begin(arguments)
            self.execute(body.statements)

        self.attempt(self.scope.returns, run)
        result = self._return(recursion)
        faults = frozenset(self.failures.faults)
        if recursion.is_used and (result, faults) != (recursion.result, recursion.faults):
            recursion.result, recursion.faults = result, faults
            raise Retry
        size = sum(block.size for block in self.blocks)
        effect = max(block.effect for block in self.blocks)
        is_outlined = body.is_outlined or recursion.is_used or size > _MAX_INLINED
        head = f"{{{', '.join(['i64', *result.parts])}}} @{_SELF}({', '.join(declared)}) nounwind"
        text = (
            f"define {head} {'noinline' if is_outlined else 'alwaysinline'} {{\n{self.text()}\n}}"
        )
        symbol = f"{re.sub('[^A-Za-z0-9_]', '_', body.name)}.{digest(text)}"
        declaration, text = (part.replace(_SELF, symbol) for part in (f"declare {head}", text))
        callees = tuple(self.callees.values())
        is_brief = body.is_outlined and getattr(body.function, "is_brief", False)
        return Instance(
            Routine(symbol, declaration, text, self.globals, callees, is_outlined, is_brief),
            tuple(kind for _, kind in parameters),
            lists.disown_result(self.guesses, result, (kind for _, kind in parameters)),
            faults,
            Effect.COSTLY if is_outlined else Effect.PURE if effect is Effect.GUARDED else effect,
            8 if is_outlined else size,
            frozenset(self.reached_cuts),
            getattr(body.function, "is_aloof", False),
        )

    def run(self, body: Body, arguments: dict[str, Value]) -> Value:
        instance = self.instantiate(body, arguments)
        is_recursive = not instance.routine.definition
        if is_recursive:
            self.invoke(protocol.descend, constant(1))
        code, result = self.emit_call(instance, list(arguments.values()))
        if is_recursive:
            self.invoke(protocol.descend, constant(-1))
        if StopIteration in instance.faults and self.scope.consume:
            # What it does to a generator, to `map` and to a comprehension differs.
            stops = constant(status.code(StopIteration))
            self.decline_when(self.invoke(operator.eq, Value(INT, (code,)), stops))
        self.check(instance, code)
        return result

    def instantiate(self, body: Body, arguments: dict[str, Value]) -> Instance:
        kinds = {name: value.type for name, value in arguments.items()}
        if body.is_outlined:
            hints = hints_of(body.function)
            kinds = {n: t if is_static(hints.get(n)) else widen(t) for n, t in kinds.items()}
        elif self.session.is_active(body) and not body.is_trusted and not is_ours(body.function):
            kinds = {name: widen(kind) for name, kind in kinds.items()}
        parameters = tuple(kinds.items())
        if recursion := self.session.recursion(body, parameters):
            recursion.is_used = True
            routine = Routine(_SELF, "", "", {}, (), True)
            faults = recursion.faults | {status.DECLINED}
            return Instance(
                routine, tuple(kinds.values()), recursion.result, faults, Effect.COSTLY, 8
            )
        return self.session.instance(body, parameters)

    def _return(self, recursion: _Recursion) -> Type:
        """Emit the function's exits, and give the type of its result."""
        edges = [
            (b, {k: v[k] for k in (RESULT, OVERFLOWED, PENDING)})
            for b, v in self.scope.returns.edges
        ]
        try:
            value = self.resume(Label(edges))  # type: ignore[arg-type]
        except Unreachable:
            value = Value(NEVER)
        if recursion.is_used:
            value = convert(self, value, join(recursion.result, widen(value.type)))
        exits = Label()
        if edges:
            code = self.take_status() or "0"
            exits.edges.append((self.block, {STATUS: Value(INT, (code,)), RESULT: value}))
        failed = self._result_of_failure(value)
        exits.edges += [(block, {**held, RESULT: failed}) for block, held in self.failures.edges]
        if exits.edges:
            # One exit, with a phi for each part: LLVM cannot vectorise a choice between structs.
            parts = self.resume(exits).parts
            kind, packed = f"{{{', '.join(['i64', *value.type.parts])}}}", "zeroinitializer"
            for at, part in enumerate(
                typed(("i64", *value.type.parts), (self.variables[STATUS].operand, *parts))
            ):
                packed = self.emit(f"insertvalue {kind} {packed}, {part}, {at}", size=0)
            self.do(f"ret {kind} {packed}")
        return value.type

    def _result_of_failure(self, result: Value) -> Value:
        """Zeros or, in pure code, the numbers that were computed before any test.

        Nothing may rely on either, and the second spares a loop from choosing between the two.
        """
        is_pure = all(block.effect < Effect.COSTLY for block in self.blocks)
        later = {line.partition(" ")[0] for block in self.blocks[1:] for line in block.lines}
        parts = (
            operand if is_pure and part != "ptr" and operand not in later else "zeroinitializer"
            for part, operand in zip(result.type.parts, result.parts)
        )
        return Value(result.type, tuple(parts))


def _is_lasting_call(function: object, kinds: Iterable[Type]) -> bool:
    return _is_lasting_constant(function) and all(map(_is_lasting, kinds))


def _is_lasting(kind: Type) -> bool:
    """Whether a type means the same in every compilation."""
    for inner in kind.walk():
        if isinstance(inner, List) and inner.sites - {FIXED}:
            return False
        if isinstance(inner, Const) and not _is_lasting_constant(inner.value):
            return False
        if (payload := payload_of(inner)) and payload.table:
            return False
        if isinstance(inner, Record) and inner.shape.opaque:
            body = getattr(inner.shape.payload, "body", inner.shape.payload)
            if isinstance(body, Body) and not _is_lasting_constant(body.function):
                return False
        if isinstance(inner, Record) and not _is_lasting_constant(inner.python):
            return False
    return True


def _is_lasting_constant(value: object) -> bool:
    if isinstance(value, FunctionType):
        return is_ours(value) and not getattr(value, "is_frozen", False)
    if isinstance(value, tuple):
        return all(map(_is_lasting_constant, value))
    if isinstance(value, decimal.Context):
        return False
    cls = value if isinstance(value, type) else type(value)
    is_foreign = is_users(cls) and not is_fixed(cls.__module__)
    return folding.is_immutable(value) and not is_foreign
