"""Finds the lists, sets and dicts that a function writes out only to look things up in.

Such a table is made once, at compile time, and not for each row. This is a guess: a change to a
constant is refused, and the function is then lowered again without tables.
"""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass

DISPLAYS = ast.List, ast.Set, ast.Dict
_READERS = "get", "keys", "values", "items", "index", "count", "intersection", "isdisjoint"


@dataclass(eq=False, repr=False)
class Tables:
    """Whether a session makes tables, and whether it has."""

    are_allowed: bool = True
    are_made: bool = False


@functools.lru_cache(maxsize=1024)
def tables_in(function: ast.AST) -> frozenset[ast.AST]:
    """The displays that are assigned to a variable which seems only to be read."""
    nodes, reads, displays = list(ast.walk(function)), set[ast.AST](), {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name() as name], value) | ast.AnnAssign(
                ast.Name() as name, _, value
            ) if isinstance(value, DISPLAYS):
                reads.add(name)
                displays[value] = name.id
            case ast.Subscript(owner, _, ast.Load()) | ast.For(_, owner):
                reads.add(owner)
            case ast.comprehension(_, owner):
                reads.add(owner)
            case ast.Attribute(owner, attribute) if attribute in _READERS:
                reads.add(owner)
            case ast.Compare(_, _, operands) | ast.Call(_, operands):
                reads.update(operands)
    others = {node.id for node in nodes if isinstance(node, ast.Name) and node not in reads}
    return frozenset(node for node, name in displays.items() if name not in others)
