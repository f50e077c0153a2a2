"""Raising and handling: `raise`, `assert`, `try` and `with`."""

from __future__ import annotations

import ast
import contextlib
import decimal
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from udfkit.lower import status
from udfkit.lower.arguments import Arguments
from udfkit.lower.body import Body, assigned_names, signature_of, yields
from udfkit.lower.classes import own_method
from udfkit.lower.errors import Refusal, Retry, Unreachable
from udfkit.lower.flow import STATUS, UNBOUND, Label
from udfkit.lower.scopes import Caught, Scope
from udfkit.lower.source import is_ours
from udfkit.lower.types import Const, Value, constant, known, pack

INERT: dict[Any, Callable[[dict[Any, Any]], bool]] = {}
"""Context managers that change nothing for compiled code, each with a test of its keywords."""


class Handlers(Arguments):
    """The layer of the emitter that turns exceptions into statuses and branches."""

    def execute(self, statements: Sequence[ast.stmt]) -> None:
        raise NotImplementedError

    @contextlib.contextmanager
    def _within(self, scope: Scope, handler: Label | None, copy: Hashable) -> Iterator[None]:
        before = self.scope, self.handler, scope.copy
        self.scope, self.handler, scope.copy = scope, handler, copy
        try:
            yield
        finally:
            self.scope, self.handler, scope.copy = before

    def _finish(self, ended: Label, otherwise: list[ast.stmt], done: Label) -> None:
        """Run the `else` of a loop or a `try`, and go on from its end."""

        def run_else() -> None:
            self.resume(ended)
            self.execute(otherwise)

        self.attempt(done, run_else)
        self.resume(done)

    def _Assert(self, node: ast.Assert) -> None:
        def fail() -> None:
            raise self.fail(AssertionError if _cannot_fail(node.msg) else status.UNKNOWN)

        if __debug__:
            self.choose(node.test, lambda: None, fail)

    def _Raise(self, node: ast.Raise) -> None:
        """The exception is never built: whoever needs to see it replays the call."""
        caught = self.scope.caught[-1] if self.scope.caught else None
        if caught and (node.exc is None or getattr(node.exc, "id", "") == caught.name):
            raise self._pass_on(caught.code, caught.faults)
        call = node.exc if isinstance(node.exc, ast.Call) else ast.Call(node.exc, [], [])  # type: ignore[arg-type]
        is_name = isinstance(call.func, ast.Name | ast.Attribute)
        cls = getattr(self.evaluate(call.func).type, "value", None) if is_name else None
        if not (isinstance(cls, type) and issubclass(cls, Exception)):
            raise self.fail(status.DECLINED)
        if issubclass(cls, StopIteration) and self.scope.consume:
            raise self.fail(status.DECLINED)
        is_certain = is_ours(self.body.function) or (
            _is_made_safely(cls, call) and _cannot_fail(node.cause) and self._runs(call.args)
        )
        raise self.fail(cls if is_certain else status.UNKNOWN)

    def _runs(self, args: list[ast.expr]) -> bool:
        """Evaluate an exception's arguments, if they may fail and an `except` must know."""
        if all(map(_cannot_fail, args)):
            return True
        if not self.handler or (args[0], "refused") in self.guesses.flags:
            return False
        try:
            self._spread(args)
        except Refusal:
            self.guesses.flags.add((args[0], "refused"))
            raise Retry from None
        return True

    def _Try(self, node: ast.Try) -> None:
        if not node.finalbody:
            self._try(partial(self.execute, node.body), node.handlers, node.orelse)
        elif yields(node):
            raise Refusal("a generator yields inside `try` with `finally`")
        else:
            self._try_finally(node)

    def _try(
        self, body: Callable[[], None], clauses: list[ast.ExceptHandler], otherwise: list[ast.stmt]
    ) -> None:
        caught, finished, done = Label(), Label(), Label()
        self.check_status()
        with self._within(self.scope, caught, self.scope.copy):
            self.attempt(finished, body)

        def handle() -> None:
            self.resume(caught)
            self._handle(clauses, self.variables.pop(STATUS), caught.faults)

        self.attempt(done, handle)
        self._finish(finished, otherwise, done)

    def _try_finally(self, node: ast.Try) -> None:
        """Each way out gets a copy of the final block."""
        scope, ended, done = self.scope, Label(), Label()
        outer = scope.returns, scope.loops
        exits = [done, scope.returns, *(scope.loops[-1] if scope.loops else ())]
        detours = [ended, *(Label() for _ in exits[1:])]

        def protected() -> None:
            scope.returns, scope.loops = detours[1], [tuple(detours[2:])] if scope.loops else []  # type: ignore[list-item]
            try:
                self._try(partial(self.execute, node.body), node.handlers, node.orelse)
            finally:
                scope.returns, scope.loops = outer

        def clean_up(detour: Label) -> Value:
            result = self.resume(detour)
            with self._within(scope, self.handler, (scope.copy, node, detours.index(detour))):
                self.execute(node.finalbody)
            return result

        again = ast.copy_location(ast.Raise(), node)
        reraise = ast.ExceptHandler(None, None, [*node.finalbody, again])
        self.attempt(ended, lambda: self._try(protected, [reraise], []))
        for detour, label in zip(detours, exits):
            self.attempt(label, partial(clean_up, detour))
        self.resume(done)

    def _handle(
        self, clauses: list[ast.ExceptHandler], code: Value, faults: set[status.Fault]
    ) -> None:
        if not clauses:
            raise self._pass_on(code, faults)
        if status.UNKNOWN in faults:
            self.decline_when(self.invoke(operator.eq, code, constant(status.UNKNOWN)))
            faults = faults - {status.UNKNOWN}
        clause = clauses[0]
        classes = self._constant(clause.type) if clause.type else BaseException
        if not all(map(_is_exception, classes if isinstance(classes, tuple) else [classes])):
            raise Refusal(f"{classes!r:.60} is caught, but is not a class of exceptions")
        matching: set[status.Fault]
        matching = {f for f in faults if isinstance(f, type) and issubclass(f, classes)}
        test = constant(matching == faults and bool(faults))
        for number in sorted(map(status.code, matching)) if matching != faults else ():
            test = self.invoke(operator.or_, test, self.invoke(operator.eq, code, constant(number)))

        def run_clause() -> None:
            name = clause.name
            if name:  # There is no exception object, so a path that looks at it declines.
                self.write(name, Value(UNBOUND))
            is_kept = not any(name in assigned_names(x) for x in clause.body)
            self.scope.caught.append(Caught(code, matching, name if is_kept else None))
            try:
                self.execute(clause.body)
            finally:
                self.scope.caught.pop()
            if not is_kept:
                raise self.fail(status.DECLINED)

        self.branch(test, run_clause, lambda: self._handle(clauses[1:], code, faults - matching))

    def _pass_on(self, code: Value, faults: set[status.Fault]) -> Unreachable:
        self.check_status()
        self.propagate(code, faults)
        return Unreachable()

    def _constant(self, node: ast.expr) -> Any:
        if not isinstance((value := self.evaluate(node)).type, Const):
            raise Refusal(f"`{ast.unparse(node)}` is not a constant")
        return known(value)

    def _With(self, node: ast.With) -> None:
        match node.items:
            case [ast.withitem(ast.Call(maker, args, keywords), name)]:
                manager = self._constant(maker)
                if manager is contextlib.suppress and not name:
                    classes = ast.Constant(known(pack([constant(self._constant(x)) for x in args])))
                    clause = ast.ExceptHandler(classes, None, [])
                    return self._try(partial(self.execute, node.body), [clause], [])
                is_listed = manager in list(INERT) and not name and not args
                if is_listed and INERT[manager]({x.arg: self._constant(x.value) for x in keywords}):
                    return self.execute(node.body)
                if manager is decimal.localcontext and not yields(node):
                    named = {str(x.arg): self._constant(x.value) for x in keywords}
                    context = _set_up(manager, *map(self._constant, args), **named)
                    return self._in_context(context, getattr(name, "id", None), node.body)
        raise Refusal("`with` is compiled only for contextlib.suppress and decimal.localcontext")

    def _in_context(self, manager: Any, name: str | None, statements: list[ast.stmt]) -> None:
        """The library reads the decimal context while lowering, so it is entered now."""
        with manager as context:
            while statements:
                match statements[0]:
                    case ast.Assign([ast.Attribute(ast.Name(owner), key)], value) if owner == name:
                        _set_up(setattr, context, key, self._constant(value))
                        statements = statements[1:]
                    case _:
                        break
            if name:
                self.write(name, Value(UNBOUND))
            with self.in_decimal_context():
                self.execute(statements)

    def in_decimal_context(self) -> contextlib.AbstractContextManager[None]:
        raise NotImplementedError


def _set_up(step: Callable[..., Any], *args: Any, **named: Any) -> Any:
    try:
        return step(*args, **named)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise Refusal(f"the decimal context is not valid: {error}") from None


def _is_exception(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, BaseException)


def _is_made_safely(cls: type, call: ast.Call) -> bool:
    """Whether making an exception only keeps its arguments."""
    if issubclass(cls, OSError | UnicodeError | ExceptionGroup) or own_method(cls, "__new__"):
        return False
    if call.keywords or any(isinstance(arg, ast.Starred) for arg in call.args):
        return False
    if not (init := own_method(cls, "__init__")):
        return isinstance(cls.__init__, type(Exception.__init__))
    signature, defaults = signature_of(init)
    fits = signature.bind([Value(UNBOUND)] * (1 + len(call.args)), {}, defaults) is not None
    is_first = not any(own_method(base, "__init__") for base in cls.__mro__[1:])
    return fits and is_first and all(map(_only_keeps, Body.of(init).statements))


def _only_keeps(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Attribute(ast.Name("self"))], value):
            return _cannot_fail(value)
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), args, [])):
            return all(map(_cannot_fail, args))
    return False


def _cannot_fail(node: ast.expr | None) -> bool:
    """Whether an exception's argument is sure not to raise another exception."""
    match node:
        case ast.JoinedStr(values):
            return all(map(_cannot_fail, values))
        case ast.FormattedValue(value, _, None):
            return _cannot_fail(value)
    return node is None or isinstance(node, ast.Constant | ast.Name)
