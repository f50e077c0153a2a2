"""Closure analysis: which variables are captured by value, and which are shared in a cell."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator, Sequence

from udfkit.lower import desugar
from udfkit.lower.body import COMPREHENSIONS, assigned_names, bound_by, local_names, own_nodes

_EAGER: dict[str, tuple[int | str, ...]] = {
    **dict.fromkeys(["all", "any", "dict", "frozenset", "list", "next", "set", "sum"], (0,)),
    **dict.fromkeys(["tuple", "Counter", "extend", "fsum", "join", "prod", "update"], (0,)),
    **dict.fromkeys(["max", "min", "sort", "sorted"], (0, "key")),
    **dict.fromkeys(["reduce", "sub"], (0, 1, "repl")),
}
"""The library's callables, by name, with the arguments that they are done with when they return."""
_LAZY = frozenset(["enumerate", "filter", "islice", "map", "zip"])


@functools.lru_cache(maxsize=4096)
def names_in(node: ast.AST) -> tuple[str, ...]:
    """The names that a function mentions and that no scope inside it binds."""
    parts = node.body if isinstance(node, ast.FunctionDef) else ast.iter_child_nodes(node)
    names: list[str] = []
    for inner in own_nodes(parts):
        if isinstance(inner, ast.Name):
            names.append(inner.id)
        elif isinstance(inner, ast.Nonlocal):
            names += inner.names
        elif isinstance(inner, COMPREHENSIONS):
            bound = {n for clause in inner.generators for n in assigned_names(clause.target)}
            names += names_in(ast.Expr(inner.generators[0].iter))
            names += [name for name in names_in(inner) if name not in bound]
        elif isinstance(inner, ast.FunctionDef | ast.Lambda):
            names += names_in(inner.args)
            names += [name for name in names_in(inner) if name not in local_names(inner)]
    return tuple(dict.fromkeys(names))


def leaked_names(comprehension: ast.AST) -> list[str]:
    """What `:=` binds in a comprehension, which belongs to the function around it."""
    nodes = ast.walk(comprehension)
    return [node.target.id for node in nodes if isinstance(node, ast.NamedExpr)]


@functools.lru_cache(maxsize=4096)
def shared_names(function: ast.FunctionDef | ast.Lambda, trusts_names: bool) -> tuple[str, ...]:
    """The function's variables that may change while a nested scope holds them.

    With `trusts_names`, a callee with the name of one of the library's is taken to be that one.
    The caller must check that of each call, by `assumed_name`.
    """
    own = list(own_nodes(ast.iter_child_nodes(function)))
    if not any(isinstance(node, (*COMPREHENSIONS, ast.FunctionDef, ast.Lambda)) for node in own):
        return ()
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    comprehensions = [node for node in own if isinstance(node, COMPREHENSIONS)]
    leaked = {name for node in comprehensions for name in leaked_names(node)}
    shared = {name for name in leaked if _is_seen_outside(name, function, comprehensions)}
    for inner in parents:
        if isinstance(inner, ast.Nonlocal):
            shared.update(inner.names)
        elif isinstance(inner, ast.FunctionDef | ast.Lambda | ast.GeneratorExp):
            held = desugar.generator_of(inner) if isinstance(inner, ast.GeneratorExp) else inner
            free = set(names_in(held)) - set(local_names(held))
            call = _consumer(inner, parents) if trusts_names else None
            changing = assigned_names(call) if call else _changing(inner, own, parents)
            shared |= free.intersection(changing)
    foreign = {name for node in own if isinstance(node, ast.Nonlocal) for name in node.names}
    return tuple(sorted(shared & {*local_names(function), *leaked} - foreign))


def _is_seen_outside(name: str, function: ast.AST, comprehensions: Sequence[ast.AST]) -> bool:
    if name in local_names(function):
        return True
    inside = {x for node in comprehensions if name in leaked_names(node) for x in ast.walk(node)}
    uses = (node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name)
    return any(node not in inside for node in uses)


def _changing(inner: ast.AST, own: list[ast.AST], parents: dict[ast.AST, ast.AST]) -> Iterator[str]:
    """The variables that may be assigned between the making of `inner` and its last use."""
    # Only text before the outermost loop around it, or else before its statement, has run for good.
    around = [inner]
    while around[-1] in parents:
        around.append(parents[around[-1]])
    loops = [node for node in around if isinstance(node, ast.For | ast.While)]
    start = loops[-1] if loops else next((n for n in around if isinstance(n, ast.stmt)), around[-1])
    for node in own:
        if node is not inner and (name := bound_by(node)) and _position(node) >= _position(start):
            yield name


def assumed_name(call: ast.Call) -> str | None:
    """The name by which `shared_names` may have taken a callee for one of the library's."""
    name = getattr(call.func, "id", getattr(call.func, "attr", None))
    return name if name in _EAGER or name in _LAZY else None


def _consumer(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> ast.Call | None:
    """The call that uses up a function or a generator where it is written."""
    parent = parents[node]
    call = parents[parent] if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call) or node is call.func or not (name := assumed_name(call)):
        return None
    around = parents[call]
    while around in parents:
        if isinstance(around, ast.FunctionDef | ast.Lambda):
            return None  # The callee is checked in another function, which cannot tell this one.
        around = parents[around]
    if name in _LAZY:
        return _consumer(call, parents)
    place = parent.arg if isinstance(parent, ast.keyword) else call.args.index(node)  # type: ignore[arg-type]
    is_chosen = name in ("max", "min") and place == 0 and len(call.args) > 1
    return call if place in _EAGER[name] and not is_chosen else None


def _position(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)
