"""State that outlasts an expression: shared variables, and iterators that keep their place."""

import ast
import builtins
from collections.abc import Iterator
from types import GeneratorType
from typing import Any, NamedTuple

from udfkit.lower import Refusal, decline, implements, inside, macro, protocol, refuse, represents
from udfkit.lower.classes import BOXED, may_change
from udfkit.lower.source import is_ours
from udfkit.lower.types import Const, List, Record, Type, Value, constant
from udfkit.lowlevel import lists
from udfkit.lowlevel.task import spend
from udfkit.stdlib.containers.unordered import MUTATORS
from udfkit.stdlib.iterators import Omitted, first_of

__udfkit_unchecked__ = True

_MAX_AHEAD = 2**16
SPENT = 2**62
"""The position of an iterator that has ended, and stays so even if its list grows."""


@implements(protocol.load, fold=False)
def load(cell: list[Any]) -> Any:
    if not cell:
        decline()
    return cell[0]


@implements(protocol.store, fold=False)
def store(cell: list[Any], value: Any) -> None:
    if cell:
        cell[0] = value
    else:
        cell.append(value)


class _Place(NamedTuple):
    items: Any
    at: Any


class Resumable:
    """Stands for the class of whichever iterator a cursor replaces."""


Cursor = represents(Resumable)(_Place)


def _may_change(kind: Type) -> bool:
    """Whether running the user's code that a value holds may change a list or a cell."""
    for inner in kind.walk() if may_change(kind) else ():
        payload = inner.shape.payload if isinstance(inner, Record) else None
        if inner.python is Resumable or payload is BOXED:
            return True
        if isinstance(inner, Const) and getattr(inner.value, "__name__", "") in MUTATORS:
            return True
        body: Any = getattr(payload, "body", payload)
        is_users = hasattr(body, "node") and not is_ours(body.function)
        if is_users and any(map(_changes, ast.walk(body.node))):
            return True
    return False


def _changes(node: ast.AST) -> bool:
    match node:
        case ast.Nonlocal([_, *_]) | ast.AugAssign() | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return True
        case ast.Attribute(_, name):
            return name in MUTATORS
        case ast.Call(ast.Name(name), args):
            return not hasattr(builtins, name) and any(isinstance(x, ast.Name) for x in args)
    return False


@macro
def check_repeatable(code: Any, iterables: Value) -> None:
    """Refuse to run ahead through iterators if anyone could tell."""
    if _may_change(iterables.type):
        raise Refusal("several iterators are zipped, and one keeps its place or changes a list")


@macro
def check_unchanged(code: Any, source: Value) -> None:
    """Refuse to run ahead through a list that the consuming loop changes."""
    sites = _sites(source)
    for name in _changed_names(code.scope.path):
        if (held := code.variables.get(((), name))) and _sites(held) & sites:
            raise Refusal(f"{name!r} is changed in a loop that reads it ahead of its turn")


def _changed_names(path: Any) -> Iterator[str]:
    """The variables whose objects are changed by the loops that a scope's path names."""
    if isinstance(path, tuple):
        for part in path:
            yield from _changed_names(part)
    for node in ast.walk(path) if isinstance(path, ast.AST) else ():
        match node:
            case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()):
                yield name
            case ast.AugAssign(ast.Name(name)):
                yield name
            case ast.Attribute(ast.Name(name), method) if method in MUTATORS:
                yield name


def _sites(value: Value) -> set[Any]:
    return {site for kind in value.type.walk() if isinstance(kind, List) for site in kind.sites}


@macro
def _list_under(code: Any, items: Value) -> Value:
    """The list that `iter` was given, or None for any other iterator."""
    assert isinstance(items.type, Record)
    body = items.type.shape.payload
    return items.fields[0] if body.function is lists.iterate else constant(None)


@macro
def holds_a_list(code: Any, value: Value) -> Value:
    """Whether an iterator or a function can reach anything that may change."""
    return constant(may_change(value.type))


@implements(protocol.resumable, fold=False)
def resumable(items: Any) -> Any:
    if items is None:
        return None
    if not isinstance(items, GeneratorType):
        refuse("an iterator inside another value is used more than once")
    if (found := _list_under(items)) is not None:
        return Cursor(found, [0])
    if holds_a_list(items):
        refuse("an iterator that is made from a list is used more than once: make a list of it")
    # It can reach nothing that changes, so nobody can tell that it is run to its end now.
    ahead = []
    try:
        for item in items:
            ahead.append(item)
            if len(ahead) > _MAX_AHEAD:
                decline()
    except Exception:
        decline()
    return Cursor(ahead, [0])


@implements(iter, fold=False)
def same_cursor(cursor: Resumable) -> Any:
    return cursor


@implements(protocol.advance, fold=False)
def advance(cursor: Resumable) -> Any:
    items, at = inside(cursor)
    while at[0] < len(items):
        spend(1)
        at[0] += 1
        yield items[at[0] - 1]
    at[0] = SPENT


@implements(next, fold=False)
def next_of(cursor: Resumable, default: Any = Omitted, /) -> Any:
    return first_of(advance(cursor), default)
