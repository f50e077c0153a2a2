"""Finds the constant texts that an expression may give, for a template or a pattern.

These are guesses. Compiled code compares the text with each, and declines if it is none of them.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from udfkit.lower.body import Body, assigned_names
from udfkit.lower.errors import Refusal

_MAX_CHOICES = 24


def texts(body: Body, node: ast.expr) -> list[str]:
    found = list(dict.fromkeys(_trace(body, node, frozenset())))
    return found if len(found) <= _MAX_CHOICES else []


def _trace(body: Body, node: ast.AST, seen: frozenset[str]) -> Iterator[str]:
    sources: list[Any] = []
    match node:
        case ast.Constant(value):
            yield from _within(value)
        case ast.Name(name) if name not in body.locals:
            try:
                yield from _within(body.outer(name))
            except Refusal:
                return
        case ast.Name(name) if name not in seen:
            assignments = (x for x in ast.walk(body.node) if isinstance(x, ast.Assign))
            sources = [x.value for x in assignments if name in assigned_names(x)]
            seen |= {name}
        case ast.IfExp(_, yes, no):
            sources = [yes, no]
        case ast.BoolOp(_, items) | ast.Dict(_, items) | ast.Tuple(items) | ast.List(items):
            sources = items
        case ast.Subscript(container, index) if not isinstance(index, ast.Slice):
            sources = [container]
        case ast.Call(ast.Attribute(container, "get"), [_, *default]):
            sources = [container, *default]
    for source in sources:
        yield from _trace(body, source, seen)


def _within(value: Any, depth: int = 3) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif depth and isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _within(item, depth - 1)
