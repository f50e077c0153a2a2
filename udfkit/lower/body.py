"""A function as lowering sees it: its parameters, its statements, and the names around it."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import linecache
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from udfkit.frozen import frozen
from udfkit.lower import reads, source
from udfkit.lower.bytecode import class_around
from udfkit.lower.errors import Refusal
from udfkit.lower.types import Shape, Value, constant, pack, record

UNCHECKED = "__udfkit_unchecked__"
"""A module that sets this to True is low-level code: its integers wrap, its loops do not look for
Ctrl-C, and its closures capture values, never variables."""
COMPREHENSIONS = ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp
SCOPES = ast.FunctionDef, ast.Lambda, *COMPREHENSIONS


@frozen()
class Signature:
    """A function's parameters, by kind."""

    positional: tuple[str, ...]
    rest: str | None
    keywords: tuple[str, ...]
    positional_only: int = 0
    named_rest: str | None = None

    def bind(
        self, args: Sequence[Value], named: Mapping[str, Value], defaults: Mapping[str, Value]
    ) -> dict[str, Value] | None:
        """Each parameter's value, or None if the call does not fit."""
        given, extra = dict(zip(self.positional, args)), list(args[len(self.positional) :])
        nameable = (*self.positional[self.positional_only :], *self.keywords)
        if self.named_rest:
            others = {name: value for name, value in named.items() if name not in nameable}
            named = {name: value for name, value in named.items() if name in nameable}
        if (extra and not self.rest) or any(n in given or n not in nameable for n in named):
            return None
        found = {**defaults, **given, **named}
        try:
            bound = {name: found[name] for name in (*self.positional, *self.keywords)}
        except KeyError:
            return None
        if self.named_rest:
            bound[self.named_rest] = keywords(others)
        return bound | {self.rest: pack(extra)} if self.rest else bound


class Keywords:
    """The class of `**named` on its way to another call, when it need not become a dict."""


def keywords(named: Mapping[str, Value]) -> Value:
    return record(Shape(Keywords, tuple(named), opaque=True), list(named.values()))


def signature_of(function: FunctionType) -> tuple[Signature, dict[str, Value]]:
    """A function's parameters and their defaults."""
    reads.current().function(function)
    code = function.__code__
    count, total = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames
    rest = names[total] if code.co_flags & inspect.CO_VARARGS else None
    defaults = dict(zip(reversed(names[:count]), reversed(function.__defaults__ or ())))
    defaults.update(function.__kwdefaults__ or {})
    others = names[total + bool(rest)] if code.co_flags & inspect.CO_VARKEYWORDS else None
    signature = Signature(names[:count], rest, names[count:total], code.co_posonlyargcount, others)
    return signature, {name: constant(value) for name, value in defaults.items()}


@dataclass(frozen=True)
class Body:
    """A function's syntax tree, with the function whose globals and closure it reads."""

    function: FunctionType
    """The function itself or, for a nested one, the outermost around it."""
    node: source.Definition
    is_nested: bool = True
    outermost: source.Definition | None = None
    """The function whose result goes straight to the engine, if this is it or lies inside it."""

    @staticmethod
    def of(function: FunctionType) -> Body:
        return Body(function, source.definition(function), is_nested=False)

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "lambda")

    @property
    def statements(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [_return_of(self.node)]
        return self.node.body

    @functools.cached_property
    def is_trusted(self) -> bool:
        """Whether the function's module is marked as `UNCHECKED`."""
        return self.function.__globals__.get(UNCHECKED) is True

    @property
    def wraps(self) -> bool:
        """Whether integer arithmetic wraps around, unchecked."""
        return self.is_trusted and not getattr(self.function, "is_checked", False)

    @property
    def is_outlined(self) -> bool:
        return not self.is_nested and getattr(self.function, "is_outlined", False)

    @property
    def is_generator(self) -> bool:
        if not self.is_nested:
            return bool(self.function.__code__.co_flags & inspect.CO_GENERATOR)
        return yields(self.node)

    @functools.cached_property
    def locals(self) -> Sequence[str]:
        code = self.function.__code__
        if not self.is_nested and self.is_trusted:
            # Quicker, but it counts comprehensions' names too.
            return code.co_varnames + code.co_cellvars
        return local_names(self.node)

    def outer(self, name: str) -> Any:
        """The value of a name that the function does not define."""
        function, name = self.function, self.mangled(name)
        reads.current().variable(function, name)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        try:
            if name in cells:
                return cells[name].cell_contents
            scope = function.__globals__
            return scope[name] if name in scope else getattr(builtins, name)
        except (ValueError, AttributeError):
            raise Refusal(f"the name {name!r} is not defined") from None

    def mangled(self, attribute: str) -> str:
        """`self.__rate`, in the class `Tax`, is `self._Tax__rate`."""
        if not attribute.startswith("__") or attribute.endswith("__"):
            return attribute
        stem = (class_around(self.function.__code__) or "").lstrip("_")
        return f"_{stem}{attribute}" if stem else attribute

    def place(self, line: int) -> str:
        filename = self.function.__code__.co_filename
        text = linecache.getline(filename, line).strip()
        return f'  File "{filename}", line {line}, in {self.name}\n    {text}'.rstrip()


@functools.lru_cache(maxsize=8192)
def _return_of(node: ast.Lambda) -> ast.Return:
    return ast.copy_location(ast.Return(node.body), node)


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope. A nested scope is given, but not entered."""
    pending = list(roots)[::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, SCOPES):
            pending += list(ast.iter_child_nodes(node))[::-1]


def _inside(node: ast.AST) -> Iterable[ast.AST]:
    if isinstance(node, ast.FunctionDef):
        return node.body
    return [node.body] if isinstance(node, ast.Lambda) else [node]


@functools.lru_cache(maxsize=8192)
def assigned_names(node: ast.AST) -> tuple[str, ...]:
    """The names that a statement, or the body of a function, binds."""
    return tuple(dict.fromkeys(filter(None, map(bound_by, own_nodes(_inside(node))))))


def bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return name
        case ast.FunctionDef() | ast.MatchAs() | ast.MatchStar() | ast.ExceptHandler():
            return node.name
        case ast.MatchMapping():
            return node.rest
        case ast.alias(name, other):
            return other or name.partition(".")[0]
    return None


@functools.lru_cache(maxsize=8192)
def local_names(node: source.Definition) -> tuple[str, ...]:
    parameters = (inner.arg for inner in own_nodes([node.args]) if isinstance(inner, ast.arg))
    return (*parameters, *(x for x in assigned_names(node) if x not in declared_names(node)))


@functools.lru_cache(maxsize=8192)
def declared_names(node: source.Definition) -> frozenset[str]:
    """The names that a function declares `global` or `nonlocal`."""
    declared = (x for x in own_nodes(_inside(node)) if isinstance(x, ast.Nonlocal | ast.Global))
    return frozenset(name for statement in declared for name in statement.names)


@functools.lru_cache(maxsize=8192)
def yields(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in own_nodes(_inside(node)))


@functools.lru_cache(maxsize=1024)
def sole_test(function: source.Definition, loop: ast.For) -> tuple[str, ast.expr] | None:
    """The variable of a loop whose body is one `if`, and that test, if an item that fails it can be
    passed over: the variable is the loop's alone, and the test reads no other that the loop sets.
    """
    match loop:
        case ast.For(ast.Name(name), _, [ast.If(test, _, []) as only]):
            uses = {x for x in ast.walk(function) if isinstance(x, ast.Name) and x.id == name}
            read = {x.id for x in ast.walk(test) if isinstance(x, ast.Name)}
            is_own = uses <= {loop.target, *ast.walk(only)}
            if is_own and name in read and read.isdisjoint(assigned_names(only)):
                return name, test
    return None
