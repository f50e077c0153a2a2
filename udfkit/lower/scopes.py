"""Variables, what tests say about their types, and the functions that capture them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType
from typing import NamedTuple

from udfkit.lower import lists, protocol, status
from udfkit.lower.body import Body, Keywords, Signature, assigned_names, declared_names
from udfkit.lower.calls import METHOD, Calls, Closure, Named
from udfkit.lower.captures import assumed_name, names_in, shared_names
from udfkit.lower.classes import CELL
from udfkit.lower.convert import restrict
from udfkit.lower.errors import Refusal, Retry
from udfkit.lower.flow import UNBOUND, Label
from udfkit.lower.source import is_fixed
from udfkit.lower.types import (
    NEVER,
    NONE,
    Const,
    Record,
    Shape,
    Type,
    Union,
    Value,
    constant,
    has_iterator,
    members,
    pack,
    record,
)

_FRESH, _REUSED = "the loop in which its iterator was made", "holds an iterator that is used again"
_NAMESAKE = "calls something that only has the name of one of the library's callables"


class Caught(NamedTuple):
    """The exception that is being handled."""

    code: Value
    faults: set[status.Fault]
    name: str | None


@dataclass(eq=False, repr=False)
class Scope:
    """A function's activation. A generator's is inlined into the loop that consumes it."""

    body: Body
    path: Hashable = ()
    """Tells this copy of the code from the others that inlining and unrolling make."""
    captured: Sequence[str] = ()
    returns: Label = field(default_factory=Label)
    loops: list[tuple[Label, Label]] = field(default_factory=list)
    """Where `continue` and `break` lead."""
    copy: Hashable = ()
    consume: Callable[[Value, Hashable], None] | None = None
    consumer_assigns: Sequence[Hashable] = ()
    caught: list[Caught] = field(default_factory=list)
    cells: Sequence[str] = ()


class Scopes(Calls):
    """The layer of the emitter that reads, writes, narrows and captures variables."""

    scope: Scope

    @property
    def body(self) -> Body:  # type: ignore[override]
        return self.scope.body

    def evaluate(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def key(self, node: ast.AST) -> Hashable:
        """Names this emission of a node, the same in each attempt at the function."""
        return self.scope.path, self.scope.copy, node

    def variable(self, name: str) -> Hashable:
        return self.scope.path, name

    def is_local(self, name: str) -> bool:
        scope = self.scope
        return (
            name in self.body.locals
            or name in scope.captured
            or name in scope.cells
            or name[0] == "."
        )

    def begin(self, arguments: dict[str, Value]) -> None:
        """Bind the parameters of the scope that has just been entered."""
        scope, node = self.scope, self.body.node
        scope.captured = list(arguments)
        trusts_names = (self.body.function, _NAMESAKE) not in self.guesses.flags
        scope.cells = () if self.body.is_trusted else shared_names(node, trusts_names)
        for name in arguments:
            self.variables.pop(self.variable(name), None)
        for name in scope.cells:
            self.variables[self.variable(name)] = self.new_cell((scope.path, name))
        for name, value in arguments.items():
            kind = value.type
            if isinstance(kind, Record) and kind.python is Keywords and _is_read(node, name):
                made = self.new_dict(dict(zip(kind.shape.names, value.fields)))
                value = self.adopt((scope.path, name, dict), made)
            self.write(name, value)

    def check_callee(self, call: ast.Call, callee: Value) -> None:
        """Start again if closures were captured early for a callee that may keep them."""
        if self.body.is_trusted or not (name := assumed_name(call)):
            return
        flag = self.body.function, _NAMESAKE
        is_library = all(_is_called(name, member) for member in members(callee.type))
        if not is_library and flag not in self.guesses.flags:
            self.guesses.flags.add(flag)
            raise Retry

    def new_dict(self, named: Named) -> Value:
        pairs = [pack([constant(name), value]) for name, value in named.items()]
        return self.invoke(dict, record(Shape(tuple), pairs))

    def adopt(self, key: Hashable, value: Value) -> Value:
        return lists.adopt(self, key, value)

    def new_cell(self, key: Hashable) -> Value:
        return record(CELL, [lists.new_list(self, (key, CELL), NEVER)])

    def store(self, cell: Value, value: Value) -> None:
        if value.type == UNBOUND:
            self.invoke(list.clear, *cell.fields)
        else:
            self.invoke(protocol.store, *cell.fields, self.resumable((cell.type, CELL), value))

    def resumable(self, key: Hashable, value: Value) -> Value:
        """A value that may be used twice, as a generator's record may not: it would start again."""
        if not has_iterator(value.type):
            return value
        return self.adopt(key, self.invoke(protocol.resumable, value))

    def cell_of(self, name: str) -> Value | None:
        held = self.variables.get(self.variable(name))
        return held if held and held.type.python is CELL.python else None

    def read(self, name: str) -> Value:
        if not self.is_local(name):
            return constant(self.body.outer(name))
        if cell := self.cell_of(name):
            return self.load(cell)
        variable = self.variable(name)
        if variable not in self.variables and variable not in self.guesses.flags:
            self.guesses.flags.add(variable)
            raise Retry
        value = self.variables.get(variable, Value(UNBOUND))
        if UNBOUND in members(value.type):
            value = self.variables[variable] = self.split(value, self._bound)
        is_spent = not self.body.is_trusted and has_iterator(value.type)
        if is_spent and self.variables.pop((variable, _FRESH), 0) != constant(self.innermost_loop):
            self._reuse(name)
        return value

    def write(self, name: str, value: Value) -> None:
        variable = self.variable(name)
        if cell := self.cell_of(name):
            return self.store(cell, value)
        if not self.body.is_trusted:
            if not self.is_local(name) and name in declared_names(self.body.node):
                raise Refusal(f"{name!r} is assigned, and outlives the call")
            if (variable, _REUSED) in self.guesses.flags:
                value = self.resumable((variable, self.scope.copy, value.type), value)
            self.variables[variable, _FRESH] = constant(self.innermost_loop)
            if not has_iterator(value.type):
                del self.variables[variable, _FRESH]
        self.variables[variable] = value

    def _reuse(self, name: str) -> None:
        flag = self.variable(name), _REUSED
        if flag in self.guesses.flags:
            raise Refusal(f"the iterator {name!r} may be used more than once")
        self.guesses.flags.add(flag)
        raise Retry

    def _capture(self, name: str) -> Value:
        value = self.cell_of(name) or self.read(name)
        if not self.body.is_trusted and has_iterator(value.type):
            self._reuse(name)
        return value

    def narrow(self, test: ast.expr, outcome: bool, stale: Sequence[str] = ()) -> None:
        """Drop the members of unions that a test has ruled out."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.narrow(operand, not outcome, stale)
            case ast.BoolOp(op, operands) if isinstance(op, ast.And) == outcome:
                for at, operand in enumerate(operands):
                    later = (name for rest in operands[at + 1 :] for name in assigned_names(rest))
                    self.narrow(operand, outcome, (*stale, *later))
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                is_none = isinstance(op, ast.Is) == outcome
                self._keep(subject, stale, lambda kind: (kind == NONE) == is_none)
            case ast.Compare(subject, [ast.Is() | ast.IsNot() as op], [ast.Name(name)]) if (
                not self.is_local(name) and type(sentinel := self.body.outer(name)) is object
            ):
                is_it = isinstance(op, ast.Is) == outcome
                self._keep(subject, stale, lambda kind: (kind == Const(sentinel)) == is_it)
            case ast.Call(function, [subject, classes]) if self._refers_to(function, isinstance):
                if isinstance(wanted := self.evaluate(classes).type, Const):
                    cls = wanted.value
                    self._keep(subject, stale, lambda kind: issubclass(kind.python, cls) == outcome)
            case ast.Compare(
                ast.Call(function, [subject]),
                [ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as op],
                [ast.Name() | ast.Attribute(ast.Name()) as other],
            ) if self._refers_to(function, type):
                is_it = isinstance(op, ast.Eq | ast.Is) == outcome
                if isinstance(wanted := self.evaluate(other).type, Const):
                    cls = wanted.value
                    self._keep(subject, stale, lambda kind: (kind.python is cls) == is_it)
            case _ if outcome:
                self._keep(test, stale, lambda kind: kind != NONE)

    def closure(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        """A nested function, with the present values, or the cells, of the variables it uses."""
        body, spec = Body(self.body.function, node, True, self.body.outermost), node.args
        captured = [n for n in names_in(node) if n not in body.locals and self.is_local(n)]
        is_recursive = body.name in captured and not self.cell_of(body.name)
        if is_recursive:
            captured.remove(body.name)
        positional = tuple(arg.arg for arg in (*spec.posonlyargs, *spec.args))
        keywords = tuple(arg.arg for arg in spec.kwonlyargs)
        defaults = dict(zip(positional[len(positional) - len(spec.defaults) :], spec.defaults))
        defaults |= {name: value for name, value in zip(keywords, spec.kw_defaults) if value}
        rest = spec.vararg.arg if spec.vararg else None
        others = spec.kwarg.arg if spec.kwarg else None
        signature = Signature(positional, rest, keywords, len(spec.posonlyargs), others)
        payload = Closure(body, signature, len(captured), is_recursive)
        values = [*map(self._capture, captured), *map(self.evaluate, defaults.values())]
        return record(Shape(FunctionType, (*captured, *defaults), True, payload), values)

    def inherited(self, name: str) -> Value:
        """`super().name`, in a method of an instance."""
        spec = self.body.node.args
        parameters = [*spec.posonlyargs, *spec.args]
        if not self.body.is_nested and parameters:
            owner, cls = self.read(parameters[0].arg), self.body.outer("__class__")
            order = owner.type.python.__mro__
            later = order[order.index(cls) + 1 :] if cls in order else ()
            member = next((vars(base)[name] for base in later if name in vars(base)), None)
            if isinstance(member, property):
                return self.invoke(member.fget, owner)
            if isinstance(member, FunctionType) or member is object.__init__:
                return record(METHOD, [constant(member), owner])
        raise Refusal(f"`super().{name}` is not compiled")

    def _bound(self, member: Value) -> Value:
        if member.type == UNBOUND:
            raise self.fail(status.DECLINED)
        return member

    def _refers_to(self, node: ast.expr, function: object) -> bool:
        if isinstance(node, ast.Name) and not self.is_local(node.id):
            return self.body.outer(node.id) is function
        return isinstance(node, ast.Constant) and node.value is function

    def _keep(self, subject: ast.expr, stale: Sequence[str], keep: Callable[[Type], bool]) -> None:
        subject = subject.target if isinstance(subject, ast.NamedExpr) else subject
        if isinstance(subject, ast.Name) and subject.id not in stale:
            value = self.variables.get(self.variable(subject.id))
            if value and isinstance(value.type, Union):
                narrowed = restrict(self, value, keep)
                if narrowed.type is not NEVER:
                    self.variables[self.variable(subject.id)] = narrowed


def _is_called(name: str, kind: Type) -> bool:
    """Whether a callee is a library's function or method of this name."""
    kind = kind.items[0] if isinstance(kind, Record) and kind.shape == METHOD else kind
    if not isinstance(kind, Const) or getattr(kind.value, "__name__", None) != name:
        return False
    function = getattr(kind.value, "__func__", kind.value)
    if isinstance(function, FunctionType | type):
        return is_fixed(function if isinstance(function, FunctionType) else function.__module__)
    return isinstance(function, BuiltinFunctionType | MethodDescriptorType)


def _is_read(function: ast.AST, name: str) -> bool:
    """Whether `**name` is more than passed on."""
    nodes = list(ast.walk(function))
    spread = {node.value for node in nodes if isinstance(node, ast.keyword) and not node.arg}
    return any(x not in spread for x in nodes if isinstance(x, ast.Name) and x.id == name)
