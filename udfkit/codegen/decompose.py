"""Pulls each node apart into a value, a validity and a failure, each computed by its own steps."""

from __future__ import annotations

import struct
from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.codegen import calls, memos, primitives, sifting
from udfkit.codegen.copies import CHANGES
from udfkit.codegen.prefilters import prefilter_of
from udfkit.codegen.steps import BATCH, EXIT, FALSE, ROW, TRUE, WORD, Flag, Level, Step, Steps
from udfkit.expr import bound
from udfkit.layouts import Layout, layout_of
from udfkit.layouts.binary import Binary
from udfkit.layouts.nested import Items, Lending
from udfkit.lower import BOOL, FLOAT, INT, PADDING, Int, Refusal
from udfkit.native.lists import decoded, without_nulls
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.resolved import Parameter

_BEFORE_THE_BLOCK = -1
"""The row that an invariant call is replayed for, so that no row's error is laid to it."""
_LENDINGS: dict[Any, Lending] = {without_nulls: Lending.COPIED, decoded: Lending.DECODED}


class Pieces(bound.Node):
    """Texts that are written one after another, with no copy that joins them first."""


class Parts(NamedTuple):
    """A node's value, validity and failure.

    A node's validity means nothing where it has failed, nor its value where it is null.
    """

    value: Any
    """A `Flag` for a boolean, and otherwise a `Step`."""
    valid: Flag
    failed: Flag = FALSE
    true: Flag | None = None
    """A shorter way to know that a boolean is true, where there is one."""


class Reach(NamedTuple):
    """The rows that get to a node: some of those that got to `outer`."""

    flag: Flag = TRUE
    outer: Reach | None = None
    is_caught: bool = False
    """Whether it lies under a TRY."""
    is_fatal: bool = False
    """Whether a failure here is sure to end the run, so that nothing need carry it upward."""

    def lies_within(self, other: Reach) -> bool:
        reach: Reach | None = self
        while reach is not None and reach.flag != other.flag:
            reach = reach.outer
        return reach is not None


Rule = Generator[tuple[bound.Node, Reach], Parts, Parts]
"""Yields each argument with the rows that reach it, and is sent its parts."""


class Decomposer(Steps):
    """Turns bound nodes into steps.

    A node of class `X` has the method `_leaf_X`, or else the rule `_X`.
    """

    def __init__(self, query: bound.Query, compiler: LoweredFunctions, raises: bool) -> None:
        super().__init__(compiler.session)
        self.compiler, self._schema = compiler, query.schema
        self.columns: dict[int, int] = {}
        """For each field of the schema that is read, its place among them."""
        self.sites: list[bound.Call] = []
        """The calls that may go to CPython, which compiled code names by their place here."""
        self.memory: list[bytes] = []
        """What slots point to."""
        self.exits: list[Step] = []
        """Steps that leave the loop at a fatal failure, for whoever asked for parts to take."""
        self.decoded: set[Step] = set()
        """The cursors of the columns whose text some function would test for being ASCII."""
        self.memos: dict[bound.Memoized, int] = {}
        self._claim = memos.FIRST_CLAIM
        self._done: dict[bound.Node, list[tuple[Reach, Parts]]] = {}
        self._ran: dict[bound.Node, tuple[Flag, Parts]] = {}
        """For each costly call, the rows that it has run on so far, and what it gave there."""
        nodes = list(bound.walk(query.roots))
        functions = [compiler(node.function) for node in nodes if isinstance(node, bound.Call)]
        self.is_volatile = any(function.is_volatile for function in functions)
        self._explains = raises and self.is_volatile
        """Whether a failure must be explained as it happens, since its row cannot run again."""
        self._guarded: set[bound.Node] = set()
        """The nodes whose steps depend on which rows reach them."""
        for node in nodes:
            if self._needs_guard(node) or not self._guarded.isdisjoint(node.args):
                self._guarded.add(node)

    def parts(self, root: bound.Node, is_fatal: bool = False) -> Parts:
        """Decompose a tree, and give its root's parts.

        The rules are driven from a stack, since a tree may be deeper than Python can recurse.
        """
        stack: list[tuple[bound.Node, Reach, Rule]] = []
        node, reach = root, Reach(is_fatal=is_fatal)
        while True:
            found = self._recall(node, reach)
            if found is None and (leaf := getattr(self, f"_leaf_{type(node).__name__}", None)):
                self._done[node] = [(Reach(), found := leaf(node))]
            elif found is None:
                stack.append((node, reach, getattr(self, f"_{type(node).__name__}")(node, reach)))
            while stack:
                try:
                    node, reach = stack[-1][2].send(found)  # type: ignore[arg-type]
                    break
                except StopIteration as finished:
                    node, reach, _ = stack.pop()
                    self._done.setdefault(node, []).append((reach, found := finished.value))
            else:
                assert found is not None
                return found

    def is_true(self, parts: Parts) -> Flag:
        return parts.true or self.all(parts.value, self.is_present(parts))

    def is_false(self, parts: Parts) -> Flag:
        return self.all(self.negate(parts.value), self.is_present(parts))

    def is_present(self, parts: Parts) -> Flag:
        return self.all(parts.valid, self.negate(parts.failed))

    def as_step(self, value: Flag | Step) -> Step:
        return self.for_row(value) if isinstance(value, Flag) else value

    def copied_column(self, node: bound.Node) -> bound.Column | None:
        """The text column that an output is, as it is or through one of `copies.CHANGES`."""
        name = bound.builtin_name(node)
        is_retyped = isinstance(node, bound.Coalesce) and len(node.args) == 1
        column = node.args[0] if is_retyped or (name and name in CHANGES) else node
        if type(column) is not bound.Column:
            return None
        types = node.type, self._schema.field(column.index).type
        return column if all(type(layout_of(each)) is Binary for each in types) else None

    def _recall(self, node: bound.Node, reach: Reach) -> Parts | None:
        for earlier, parts in self._done.get(node, ()):
            if node not in self._guarded or reach.lies_within(earlier):
                return parts
        return None

    def _needs_guard(self, node: bound.Node) -> bool:
        if not isinstance(node, bound.Call):
            return isinstance(node, bound.DictionaryValue | bound.Memoized)
        compiled = self.compiler(node.function)
        is_replayed = compiled.can_decline or (compiled.can_fail and self._explains)
        return is_replayed or not compiled.is_speculable

    def _narrowed(self, reach: Reach, flag: Flag) -> Reach:
        return reach._replace(flag=self.all(reach.flag, flag), outer=reach)

    def _open(self, node: bound.Column) -> tuple[Layout, Step, Flag]:
        """A column's layout, its cursor and its validity."""
        layout = layout_of(self._schema.field(node.index).type)
        place = self.columns.setdefault(node.index, len(self.columns))
        free = {"is_free": True}
        cursor = self.shared(
            "column", primitives.open_column, layout, slot=place, note=node.name, **free
        )
        valid = TRUE
        if node.nullable or not layout.is_flat:
            valid = Flag(self.shared("valid", primitives.validity, layout, cursor, WORD, **free))
        return layout, cursor, valid

    def _leaf_Column(self, node: bound.Column) -> Parts:
        layout, cursor, valid = self._open(node)
        free = {"is_free": True}
        if pa.types.is_boolean(layout.type):
            return Parts(
                Flag(self.shared("bits", primitives.bits, layout, cursor, WORD, **free)), valid
            )
        if layout.is_flat:
            return Parts(self.shared("value", primitives.read, layout, cursor, ROW, **free), valid)
        arguments = layout, self.for_row(valid), cursor, ROW
        value = self.shared("value", primitives.read_if, *arguments, is_costly=True, **free)
        return Parts(as_part(value), valid)

    def _leaf_RowNumber(self, node: bound.RowNumber) -> Parts:
        return Parts(
            self.call("number", primitives.row_number, layout_of(node.type).stored, ROW), TRUE
        )

    def _leaf_Literal(self, node: bound.Literal) -> Parts:
        """It is read from a slot, so that another value needs no other code."""
        layout, value = layout_of(node.type), node.value
        kind, valid = layout.stored, FALSE if value is None else TRUE
        if kind is BOOL:
            return Parts(TRUE if value else FALSE, valid)
        if isinstance(value, bytes):
            self.memory.append(padded := value + bytes(PADDING))
            data = struct.pack("qqq", pa.py_buffer(padded).address, len(value), value.isascii())
        elif value is not None and isinstance(kind, Int):
            data = value.to_bytes(kind.size, "little", signed=True)
        elif value is not None and kind is FLOAT:
            data = struct.pack("d", value)
        else:
            return Parts(
                self.call("literal", primitives.compiled_in, layout, value, is_free=True), valid
            )
        note = repr(value)[:60]
        return Parts(
            self.call("literal", primitives.slot, kind, slot=data, note=note, is_free=True), TRUE
        )

    def _Not(self, node: bound.Not, reach: Reach) -> Rule:
        value, valid, failed, _ = yield node.args[0], reach
        return Parts(self.negate(value), valid, failed)

    def _Call(self, node: bound.Call, reach: Reach) -> Rule:
        valid, failed = TRUE, FALSE
        args: list[Any] = []
        for arg, parameter in zip(node.args, node.function.parameters):
            is_compiled_in = parameter.shapes_code and not node.function.batch
            if is_compiled_in and isinstance(arg, bound.Literal) and arg.value is not None:
                args.append(arg.value)
                continue
            parts = yield (
                arg,
                self._narrowed(reach, self.negate(failed)) if arg in self._guarded else reach,
            )
            failed, value = self.any(failed, parts.failed), self.as_step(parts.value)
            if type(arg) is bound.Column and parameter.kind:
                self.decoded.add(self._open(arg)[1])
            if parameter.optional:
                kind = layout_of(parameter.type).optional
                value = self.shared(
                    "optional", primitives.or_none, kind, self.for_row(parts.valid), value
                )
            else:
                valid = self.all(valid, parts.valid)
            args.append(value)
        if self._needs_guard(node):
            guard = self.all(reach.flag, valid, self.negate(failed))
            own = self._guarded_call(node, reach, guard, args)
        else:
            entry, layout = self.compiler(node.function).entry, layout_of(node.type)
            own = self._outcome(
                node, self.call(stem_of(node), calls.speculate, entry, layout, *args)
            )
        failed = self.any(failed, self.all(own.failed, valid))
        return Parts(own.value, self.all(valid, own.valid), failed)

    _Concatenation = _Call

    def _Pieces(self, node: Pieces, reach: Reach) -> Rule:
        valid, failed, values = TRUE, FALSE, []
        for arg in node.args:
            parts = yield arg, self._narrowed(reach, self.negate(failed))
            valid, failed = self.all(valid, parts.valid), self.any(failed, parts.failed)
            values.append(parts.value)
        return Parts(self.call("pieces", primitives.together, *values), valid, failed)

    def _guarded_call(self, node: bound.Call, reach: Reach, guard: Flag, args: list[Any]) -> Parts:
        """A call that is reached from several places runs where it has not run yet."""
        if isinstance(node, bound.Invariant):
            return self._invariant_call(node, guard, args)
        if sifted := self._sifted_call(node, guard, args):
            return sifted
        compiled, layout = self.compiler(node.function), layout_of(node.type)
        covered, earlier = self._ran.get(node, (FALSE, None))
        reached = self.for_row(self.all(guard, self.negate(covered)))
        self.sites.append(node)
        site, is_costly = len(self.sites) - 1, not compiled.is_speculable
        if node.function.batch:
            given = self.call("arguments", primitives.together, reached, *args, is_pinned=True)
            given.level = Level.ROW
            kind = self.call("", calls.call, None, layout, False, 0, reached, ROW).type
            step = Step(stem_of(node), BATCH, (given,), kind, Level.ROW, site, is_costly=True)
        else:
            function = compiled.entry if compiled.instance else None
            explains = self._explains and not reach.is_caught
            number = self.call("site", primitives.slot, INT, slot=site, is_free=True)
            action = calls.call_while_current if compiled.is_split else calls.call
            operands = action, function, layout, explains, number, reached, ROW
            call = partial(self.call, stem_of(node), *operands, is_costly=is_costly)
            try:
                step = call(
                    *map(partial(self._lent, node), node.args, node.function.parameters, args)
                )
            except Refusal:  # The body needs its list to have room for None.
                step = call(*args)
            step.is_math = compiled.is_math
        step.is_pinned = is_costly
        parts = self._outcome(node, step)
        if is_costly:
            is_scalar = not (node.function.batch or compiled.is_math)
            if reach.is_fatal and is_scalar and parts.failed.row:
                self.exits.append(self.expression("", EXIT, INT, parts.failed.row, is_costly=True))
                parts = parts._replace(failed=FALSE)
            if earlier:
                parts = Parts(
                    *(self.choose(covered, *pair) for pair in zip(earlier[:3], parts[:3]))
                )
            self._ran[node] = self.any(covered, guard), parts
        return parts

    def _lent(self, call: bound.Call, arg: bound.Node, parameter: Parameter, value: Any) -> Any:
        """A column's list is handed over unread, which most often spares a copy."""
        if type(arg) is not bound.Column or pa.types.is_map(arg.type):
            return value
        layout, cursor, valid = self._open(arg)
        if not isinstance(layout, Items):
            return value
        how = Lending.AS_IT_IS
        has_no_null = parameter.refuses_null_items or not layout.type.value_field.nullable
        if bound.builtin_name(call) == "length":
            how = Lending.COUNTED
        elif has_no_null and not parameter.optional:
            converter = parameter.kind and parameter.kind.enter(parameter.type)
            how = _LENDINGS.get(converter, Lending.WITHOUT_NULLS)
            how = Lending.PACKED if parameter.is_array else how
        operands = layout, cursor, ROW, how, self.for_row(valid) if parameter.optional else None
        return self.shared("list", calls.lend, *operands, is_free=True)

    def _sifted_call(self, node: bound.Call, guard: Flag, args: list[Any]) -> Parts | None:
        """A test of a text column that has a prefilter is made for a word's rows together."""
        column = node.args[0] if node.args else None
        if type(column) is not bound.Column or self._explains or guard.is_false:
            return None
        layout, cursor, _ = self._open(column)
        if type(layout) is not Binary or (prefilter := prefilter_of(node)) is None:
            return None
        compiled, wanted = self.compiler(node.function), self.for_word(Flag(guard.word))
        site = self.call("site", primitives.slot, INT, slot=len(self.sites), is_free=True)
        self.sites.append(node)
        others = self.call("others", primitives.together, *args[1:], is_free=True)
        callee = compiled.entry, layout_of(node.type)
        operands = layout, prefilter._replace(given=b""), callee, cursor, WORD, wanted, site, others
        traits = {"slot": prefilter.given, "is_pinned": True, "is_costly": True}
        sifted = self.call("sifted", sifting.sift, *operands, **traits)
        failed = Flag(self.field(sifted, "failed")) if compiled.can_fail else FALSE
        return Parts(Flag(self.field(sifted, "value")), TRUE, failed)

    def _outcome(self, node: bound.Call, step: Step) -> Parts:
        compiled = self.compiler(node.function)
        can_be_null = node.function.may_return_null and compiled.can_be_null
        return Parts(
            as_part(self.field(step, "value")),
            Flag(row=self.field(step, "valid")) if can_be_null else TRUE,
            Flag(row=self.field(step, "failed")) if compiled.can_fail else FALSE,
        )

    def _Case(self, node: bound.Case, reach: Reach) -> Rule:
        *branches, otherwise = node.args
        pairs = list(zip(branches[::2], branches[1::2]))
        reaches = [(reach, reach)] * len(pairs)
        if node in self._guarded:
            for at, (condition, result) in enumerate(pairs):
                test = yield condition, reach
                reaches[at] = reach, self._narrowed(reach, self.is_true(test))
                yield result, reaches[at][1]
                reach = self._narrowed(
                    reach, self.negate(self.any(self.is_true(test), test.failed))
                )
        # From the last branch back, so that only one value at a time waits to be chosen.
        rest = fallback = yield otherwise, reach
        bitmap = None  # While every condition is null on the same rows, that is applied once.
        for (condition, result), (tested, taken) in zip(reversed(pairs), reversed(reaches)):
            test = yield condition, tested
            true = self.is_true(test)
            is_plain = true.word and true.row and test.failed == FALSE
            if bitmap and not (is_plain and true.word is bitmap):
                rest, bitmap = self._either(Flag(bitmap), rest, fallback), None
            if is_plain and not bitmap and len(pairs) > 1:
                fallback, bitmap = rest, true.word
            rest = self._either(Flag(row=true.row) if bitmap else true, (yield result, taken), rest)
            rest = rest._replace(failed=self.any(test.failed, rest.failed))
        return self._either(Flag(bitmap), rest, fallback) if bitmap else rest

    def _Coalesce(self, node: bound.Coalesce, reach: Reach) -> Rule:
        result = yield node.args[0], reach
        for arg in node.args[1:]:
            is_decided = self.any(result.valid, result.failed)
            later = yield arg, self._narrowed(reach, self.negate(is_decided))
            valid = self.any(result.valid, later.valid)
            result = self._either(is_decided, result, later)._replace(valid=valid)
        return result

    def _either(self, test: Flag, yes: Parts, no: Parts) -> Parts:
        # A null has no value to choose.
        values = (no, no) if yes.valid == FALSE else (yes, yes) if no.valid == FALSE else (yes, no)
        return Parts(
            self.choose(test, values[0].value, values[1].value),
            self.choose(test, yes.valid, no.valid),
            self.choose(test, yes.failed, no.failed),
        )

    def _And(self, node: bound.And | bound.Or, reach: Reach) -> Rule:
        is_and = isinstance(node, bound.And)
        reach = reach._replace(is_fatal=False)
        decided, valid, failed, true = FALSE, TRUE, FALSE, TRUE
        for arg in node.args:
            parts = yield arg, self._narrowed(reach, self.negate(decided))
            decided = self.any(decided, self.is_false(parts) if is_and else self.is_true(parts))
            valid, failed = self.all(valid, parts.valid), self.any(failed, parts.failed)
            true = self.all(true, self.is_true(parts)) if is_and else decided
        return Parts(true, self.any(decided, valid), self.all(failed, self.negate(decided)), true)

    _Or = _And

    def _IsNull(self, node: bound.IsNull, reach: Reach) -> Rule:
        parts = yield node.args[0], reach
        return Parts(self.negate(parts.valid), TRUE, parts.failed)

    def _Try(self, node: bound.Try, reach: Reach) -> Rule:
        parts = yield node.args[0], reach._replace(is_caught=True, is_fatal=False)
        return Parts(parts.value, self.is_present(parts), FALSE, parts.true)

    def _Invariant(self, node: bound.Invariant, _: Reach) -> Rule:
        """No operand of its step varies by row, so that is emitted ahead of the loops."""
        return self._Call(node, Reach())

    def _invariant_call(self, node: bound.Call, guard: Flag, args: list[Any]) -> Parts:
        site = self.call("site", primitives.slot, INT, slot=len(self.sites), is_free=True)
        self.sites.append(node)
        entry, layout = self.compiler(node.function).entry, layout_of(node.type)
        operands = entry, layout, False, site, self.for_row(guard), _BEFORE_THE_BLOCK, *args
        return self._outcome(node, self.call(stem_of(node), calls.call, *operands))

    def _DictionaryValue(self, node: bound.DictionaryValue, reach: Reach) -> Rule:
        yield from ()
        layout, cursor, valid = self._open(node)
        operands = layout, self.for_row(self.all(reach.flag, valid)), cursor, ROW
        value = self.shared("value", primitives.read_if, *operands, is_costly=True, is_free=True)
        return Parts(as_part(value), valid)

    def _Memoized(self, node: bound.Memoized, reach: Reach) -> Rule:
        layout, number = layout_of(node.type), self.memos.setdefault(node, len(self.memos))
        memo = self.shared("memo", memos.open_memo, layout.stored, slot=number, is_free=True)
        entry: Any = 0
        if node.key:
            encoded, cursor, valid = self._open(node.key)
            operands = encoded, self.for_row(valid), cursor, ROW
            entry = self.shared("entry", memos.entry_of, *operands, is_free=True)
        claim = self.call("claim", primitives.slot, INT, slot=self._claim, is_free=True)
        self._claim += 1
        asking = memo, claim, entry, self.for_row(reach.flag)
        traits = {"is_costly": True, "is_pinned": True}
        is_new = self.call("new", memos.is_new, *asking, ROW, **traits)
        # Nothing outside may lean on a call in here, or a claim could be cut off from its `recall`.
        outside, self._ran = self._ran, {}
        own = yield node.args[0], Reach(Flag(row=is_new), reach, reach.is_caught)
        self._ran = outside
        computed = self.as_step(own.value), self.for_row(own.valid), self.for_row(own.failed)
        known = self.call("known", memos.recall, layout, *asking, is_new, *computed, **traits)
        return Parts(
            as_part(self.field(known, "value")),
            TRUE if own.valid == TRUE else Flag(row=self.field(known, "valid")),
            FALSE if own.failed == FALSE else Flag(row=self.field(known, "failed")),
        )


def as_part(value: Step) -> Flag | Step:
    return Flag(row=value) if value.type is BOOL else value


def stem_of(node: bound.Call) -> str:
    """A name from the function's, with nothing left in it that could be code."""
    function = node.function
    name = function.name if function.name.isidentifier() else getattr(function.body, "__name__", "")
    return (
        "".join(c for c in name if c.isascii() and (c.isalpha() or c == "_")).strip("_") or "call"
    )
