"""Lowers statements: one method `_X` for each `ast.X`.

A loop over a generator becomes the generator's code, with the loop's body at each yield.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import takewhile
from types import GeneratorType

from udfkit.lower import desugar, folding, lists, protocol, status
from udfkit.lower.body import assigned_names, own_nodes, sole_test, yields
from udfkit.lower.captures import leaked_names
from udfkit.lower.classes import own_method
from udfkit.lower.cuts import SKIPPED
from udfkit.lower.errors import Refusal, Retry, Skipped, Unreachable
from udfkit.lower.expressions import OPERATORS, Consumer
from udfkit.lower.flow import UNBOUND, Label
from udfkit.lower.handlers import Handlers
from udfkit.lower.keyed import Keyed, payload_of, result_nodes, unaliased_names
from udfkit.lower.scopes import Scope, has_iterator
from udfkit.lower.source import is_library, is_ours
from udfkit.lower.types import (
    NONE,
    Const,
    Record,
    Value,
    constant,
    members,
    unpack,
)

_MAX_UNROLLED = 16
"""The longest constant container that a user's loop is written out for."""
_MAX_FORCED = 2048
"""Likewise, for a loop that compiles in no other way, as one over patterns does not."""
_MAX_SHAPES = 8
"""The most sets of keys that a variable's keyed record may have, by the branches taken."""


class Statements(Handlers):
    """The layer of the emitter that executes statements and loops."""

    def execute(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.cuts.is_survey:
                self._survey(statement)
            else:
                self.visit(statement)

    def _survey(self, statement: ast.stmt) -> None:
        """Lower a statement or, if it is skipped, as much of what is inside it as can be."""
        before = dict(self.variables)
        with contextlib.suppress(Skipped):
            self.visit(statement)
            return
        self.block, self.variables = self.new_block(), before
        self.variables |= dict.fromkeys(
            map(self.variable, assigned_names(statement)), Value(SKIPPED)
        )
        if isinstance(statement, ast.If | ast.For | ast.While | ast.With):
            before, end = dict(self.variables), Label()
            for block in statement.body, getattr(statement, "orelse", []):
                self.block, self.variables = self.new_block(), dict(before)
                jumps = (end, end) if isinstance(statement, ast.For | ast.While) else None
                run = (
                    partial(self._loop_body, block, *jumps)
                    if jumps
                    else partial(self.execute, block)
                )
                self.attempt(end, run)
            self.resume(end)
        elif any(isinstance(node, ast.Return) for node in own_nodes([statement])):
            raise self.leave(self.scope.returns, result=Value(SKIPPED))

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.write(name, value)
            case ast.Tuple() | ast.List():
                self.split(value, partial(self._destructure, target))
            case _:
                self._place(target)[1](value)

    def iterate(
        self, key: Hashable, items: Value, assigns: Sequence[Hashable], consume: Consumer
    ) -> Label:
        """Run `consume(item, where_continue_leads)` for each item. The end, for whoever breaks."""
        scope, handler, end = self.scope, self.handler, Label()

        def step(item: Value, copy: Hashable) -> None:
            with self._within(scope, handler, (key, copy)):
                self.attempt(after := Label(), lambda: consume(item, after))
            self.resume(after)

        def run(source: Value) -> None:
            kind = source.type
            if (unrolled := self._unrolled(key, source)) is not None:
                for at, item in enumerate(unrolled):
                    step(item, (kind.python, at))
            elif isinstance(kind, Record) and kind.python is GeneratorType:
                inner = Scope(kind.shape.payload, (key, kind.shape), kind.shape.names)
                inner.consume, inner.consumer_assigns = step, assigns
                with self._within(inner, handler, ()):
                    self.begin(dict(zip(inner.captured, source.fields)))
                    self.attempt(inner.returns, lambda: self.execute(inner.body.statements))
                self.resume(inner.returns)
                for name in (*inner.captured, *inner.cells, *inner.body.locals):
                    self.variables.pop((inner.path, name), None)
            elif own_method(kind.python, "__next__"):
                raise Refusal(f"a {kind} has its own `__next__`; a generator would compile")
            elif self.has_overload(protocol.advance, source):
                run(self.invoke(protocol.advance, source))
            else:
                listed = folding.as_items(kind.value) if isinstance(kind, Const) else None
                source = source if listed is None else constant(listed)
                try:
                    self.split(lists.adopt(self, key, self.invoke(iter, source)), run)
                except Refusal:
                    if listed is None or len(listed) > _MAX_FORCED:
                        raise
                    self.guesses.flags.add((key, _MAX_FORCED))
                    raise Retry from None

        items = self.as_one_loop(items)
        self.attempt(end, lambda: self.split(items, run))
        return end

    def _unrolled(self, key: Hashable, source: Value) -> list[Value] | None:
        if not isinstance(source.type, Const):
            return unpack(source)
        items = folding.as_items(source.type.value)
        is_own_tuple = isinstance(source.type.value, tuple) and is_ours(self.body.function)
        is_forced = is_own_tuple or (key, _MAX_FORCED) in self.guesses.flags
        if items is None or len(items) > (_MAX_FORCED if is_forced else _MAX_UNROLLED):
            return None
        return [constant(item) for item in items]

    def _assigned_in(self, loop: ast.AST) -> list[Hashable]:
        consumer = self.scope.consumer_assigns if yields(loop) else ()
        return [*map(self.variable, assigned_names(loop)), *consumer]

    def _loop_body(self, statements: list[ast.stmt], again: Label, done: Label) -> None:
        loops = self.scope.loops
        loops.append((again, done))
        try:
            self.execute(statements)
        finally:
            loops.pop()

    def _For(self, node: ast.For) -> None:
        done = Label()

        def consume(item: Value, again: Label) -> None:
            self.assign(node.target, item)
            is_wanted = members is not None and item.parts[2] in (
                "true",
                "1",
            )  # It is known to be ASCII.
            self._loop_body(node.body[0].body if is_wanted else node.body, again, done)  # type: ignore[attr-defined]

        items = self.iterable(node.iter)
        if (members := self._characters_wanted(node, items)) is not None:
            items = self.invoke(protocol.characters_among, items, constant(members))
        exhausted = self.iterate(self.key(node), items, self._assigned_in(node), consume)
        self._finish(exhausted, node.orelse, done)

    def _characters_wanted(self, loop: ast.For, items: Value) -> bytes | None:
        """Of a loop over text that is one `if` on the character alone: the ASCII ones that pass."""
        is_text = isinstance(items.type, Record) and items.type.python is str
        if not is_text or self.cuts.refusals or not (found := sole_test(self.body.node, loop)):
            return None
        name, test = found
        if self.cell_of(name):
            return None

        def passes(code: int) -> bool | None:
            self.write(name, constant(chr(code)))
            outcome = self.test(test).type
            return outcome.value if isinstance(outcome, Const) and not self.block.lines else None

        before = self.block, self.variables, list(self.blocks), self.failures, self.handler
        self.block, self.variables = self.new_block(), dict(self.variables)
        self.failures, self.handler, scratch = Label(), None, self.block
        try:
            outcomes = list(takewhile(lambda x: x is not None, map(passes, range(128))))
            is_folded = len(outcomes) == 128 and self.block is scratch
        except (Unreachable, Refusal):
            is_folded = False
        finally:
            self.block, self.variables, self.blocks, self.failures, self.handler = before
        return bytes(code for code, x in enumerate(outcomes) if x) if is_folded else None

    def _While(self, node: ast.While) -> None:
        exhausted, done = Label(), Label()

        def stop() -> None:
            raise self.leave(exhausted)

        def one_round() -> None:
            self.choose(node.test, lambda: None, stop)
            if not self.body.is_trusted:
                self.invoke(protocol.spend, constant(1))
            self.attempt(again := Label(), lambda: self._loop_body(node.body, again, done))
            self.resume(again)

        self.loop(self.key(node), self._assigned_in(node), one_round)
        self._finish(exhausted, node.orelse, done)

    def _Break(self, node: ast.Break) -> None:
        raise self.leave(self.scope.loops[-1][1])

    def _Continue(self, node: ast.Continue) -> None:
        raise self.leave(self.scope.loops[-1][0])

    def _Return(self, node: ast.Return) -> None:
        result = self.evaluate(node.value) if node.value else Value(NONE)
        raise self.leave(self.scope.returns, result=result)

    def _If(self, node: ast.If) -> None:
        self.choose(node.test, lambda: self.execute(node.body), lambda: self.execute(node.orelse))

    def _Match(self, node: ast.Match) -> None:
        self.write(desugar.SUBJECT, self.evaluate(node.subject))
        self.execute(desugar.if_chain(node))

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Nonlocal(self, node: ast.Nonlocal | ast.Global) -> None:
        """A name from outside the call can be read. It is an assignment that is refused."""
        for name in node.names:
            is_shared = isinstance(node, ast.Nonlocal) and self.cell_of(name)
            if not is_shared and (self.is_local(name) or name in leaked_names(self.body.node)):
                raise Refusal(f"{name!r} is assigned, and outlives the call")

    _Global = _Nonlocal

    def _Expr(self, node: ast.Expr) -> None:
        consume, key = self.scope.consume, self.key(node)
        match node.value:
            case ast.Yield(value) if consume:
                consume(self.evaluate(value) if value else Value(NONE), key)
            case ast.YieldFrom(value) if consume:
                items, assigns = self.evaluate(value), self.scope.consumer_assigns
                self.resume(
                    self.iterate(key, items, assigns, lambda x, _: consume(x, self.key(node)))
                )
            case value:
                self.evaluate(value)

    def _Assign(self, node: ast.Assign) -> None:
        match node.targets, node.value:
            case [ast.Tuple() | ast.List()], ast.Call(maker, [ast.Starred(rows)], []) if (
                self._refers_to(maker, zip)
            ):
                value = self.invoke(protocol.columns, self.evaluate(rows))
                value = self.adopt(self.key(node), value)
            case [ast.Name(name)], ast.Call(maker, [_, _] as args, []) if self._refers_to(
                maker, int
            ) and self.is_only_reduced(name):
                value = self.numeral(self._spread(args))
            case _:
                value = self.evaluate(node.value)
        if len(node.targets) > 1 and has_iterator(value.type):
            value = self.resumable(self.key(node), value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        read, write = self._place(node.target)
        a, b = read(), self.evaluate(node.value)
        in_place = getattr(operator, "i" + OPERATORS[type(node.op)].__name__.strip("_"))

        def apply(left: Value) -> Value:
            if method := own_method(left.type.python, f"__{in_place.__name__}__"):
                result = self.invoke(method, left, b)
                if Const(NotImplemented) in members(result.type):
                    raise Refusal(f"{method.__qualname__} may return NotImplemented")
                return result
            is_changed = issubclass(left.type.python, list | set | dict | bytearray)
            is_changed &= hasattr(left.type.python, f"__{in_place.__name__}__")
            if is_changed or self.has_overload(in_place, left, b):
                return self.invoke(in_place, left, b)
            return self.binary(node.op, left, b)

        write(lists.adopt(self, self.key(node), self.split_loosely(a, apply)))

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            match target:
                case ast.Name(name):
                    self.read(name)
                    self.write(name, Value(UNBOUND))
                case ast.Subscript(value, index):
                    self.invoke(operator.delitem, self.evaluate(value), self.evaluate(index))
                case _:
                    raise Refusal(f"`del {ast.unparse(target)}` is not compiled")

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Refusal(f"the nested function {node.name}() has a decorator")
        self.write(node.name, self.closure(node))

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            origin = node.module if isinstance(node, ast.ImportFrom) else alias.name
            if not origin or not is_library(origin) or getattr(node, "level", False):
                raise Refusal(f"{origin} is imported inside the function")
            try:
                if isinstance(node, ast.ImportFrom):
                    found = getattr(__import__(origin, fromlist=[alias.name]), alias.name)
                else:
                    found = (importlib.import_module if alias.asname else __import__)(origin)
            except (ImportError, AttributeError):
                raise self.fail(status.DECLINED) from None
            self.write(alias.asname or alias.name.partition(".")[0], constant(found))

    _ImportFrom = _Import

    def _place(self, target: ast.expr) -> tuple[Callable[[], Value], Callable[[Value], object]]:
        """How to read and to write a target, whose own operands are evaluated once."""
        match target:
            case ast.Name(name):
                return partial(self.read, name), partial(self.write, name)
            case ast.Subscript(value, index):
                args = self.evaluate(value), self.evaluate(index)
                if isinstance(value, ast.Name) and self._is_updated(value.id, *args):
                    get = partial(self.invoke, operator.getitem, *args)
                    return get, partial(self._update, value.id, *args)
                get = partial(self.invoke, operator.getitem, *args)
                return get, partial(self.invoke, operator.setitem, *args)
            case ast.Attribute(value, name):
                owner, name = self.evaluate(value), self.body.mangled(name)
                setter = setattr if self.body.is_trusted else protocol.set_attribute
                put = partial(self.invoke, setter, owner, constant(name))
                return partial(self.attribute, owner, name), put
        raise Refusal(f"`{ast.unparse(target)}` is assigned")

    def _is_updated(self, name: str, owner: Value, key: Value) -> bool:
        """Whether `name[key] = ...` can give the variable a new keyed record."""
        payloads = list(map(payload_of, members(owner.type)))
        if not any(payloads) or self.body.outermost is not self.body.node:
            return False
        is_own = all(payload and payload.is_own for payload in payloads)
        is_simple = (
            isinstance(key.type, Const) and not self.open_loops and len(payloads) <= _MAX_SHAPES
        )
        if is_own and is_simple and name in unaliased_names(self.body.node):
            return True
        if (
            name in result_nodes(self.body.node).values()
            and (name, Keyed) not in self.guesses.flags
        ):
            self.guesses.flags.add((name, Keyed))  # It will be an ordinary dict.
            raise Retry
        return False

    def _update(self, name: str, owner: Value, key: Value, item: Value) -> None:
        self.write(name, self.split(owner, lambda x: self.invoke(protocol.with_item, x, key, item)))

    def _destructure(self, node: ast.Tuple | ast.List, value: Value) -> None:
        targets, key = node.elts, self.key(node)
        count = len(targets)
        star = next((n for n, x in enumerate(targets) if isinstance(x, ast.Starred)), count)
        needed, after = count - (star < count), star + 1 - count
        if (items := unpack(value)) is None:
            found = self.invoke(protocol.exactly, value, constant(needed), constant(star < count))
            value = lists.adopt(self, key, found)
        elif len(items) < needed or (star == count and len(items) > count):
            raise self.fail(ValueError)
        values = []
        for at in range(count):
            index = slice(star, after or None) if at == star else at if at < star else at - count
            item = self.invoke(operator.getitem, value, constant(index))
            values.append(
                lists.adopt(self, (key, at), self.invoke(list, item)) if at == star else item
            )
        for target, item in zip(targets, values):
            self.assign(target.value if isinstance(target, ast.Starred) else target, item)
