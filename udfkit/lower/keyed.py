"""Keyed records: dicts and rows whose keys are known at compile time, with a type for each value.

One is read-only, and so may stand for any dict that is not changed. A dict that a function only
builds and returns is made as one, so that the result can be a struct.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from udfkit.frozen import frozen
from udfkit.lower.body import own_nodes
from udfkit.lower.source import Definition
from udfkit.lower.types import Record, Shape, Type, Value, record

INDEX = object()
"""The key under which a row holds its label in the frame's index."""
_VIEWS = frozenset(["values", "array", "loc", "iloc", "at", "iat", "keys", "items", "index"])
"""Attributes of a dict or a pandas row that see its later changes."""


class Table(Protocol):
    """What a row is a row of. The row's record holds only the columns that are read."""

    @property
    def labels(self) -> Sequence[Hashable]: ...

    def want(self, code: Any, row: Value, label: Any) -> Value:
        """The value of a column that `row` does not hold. It may be good only for its type."""


@frozen()
class Keyed:
    """The payload of a keyed record's shape."""

    is_own: bool = False
    """Whether it was made for this call, so that no one else could see a change to it."""
    table: Table | None = None
    dtype: Any = None
    """That of a pandas Series, if it is known."""
    step: int = 1
    """How the items of a Series's array lie: see `native.arrays.step_like`."""


def keyed(cls: type, items: Mapping[Any, Value], payload: Keyed) -> Value:
    return record(Shape(cls, tuple(items), True, payload), list(items.values()))


def payload_of(kind: Type) -> Keyed | None:
    payload = kind.shape.payload if isinstance(kind, Record) else None
    return payload if isinstance(payload, Keyed) else None


def keys_of(kind: Any) -> tuple[Any, ...]:
    """A keyed record's keys, in order."""
    table = kind.shape.payload.table
    return tuple(
        dict.fromkeys(
            [*(table.labels if table else ()), *(x for x in kind.shape.names if x is not INDEX)]
        )
    )


def item_of(code: Any, value: Value, key: Any) -> Value:
    """The value of one of `keys_of(value.type)`."""
    kind: Any = value.type
    if key in kind.shape.names:
        return value.fields[kind.shape.names.index(key)]
    found: Value = kind.shape.payload.table.want(code, value, key)
    return found


def with_item(value: Value, key: Any, item: Value) -> Value:
    kind: Any = value.type
    items = {**dict(zip(kind.shape.names, value.fields)), key: item}
    return keyed(kind.python, items, kind.shape.payload)


@functools.lru_cache(maxsize=1024)
def result_nodes(function: Definition) -> Mapping[ast.AST, str | None]:
    """The expressions whose values go only into the result, each with its variable, if any."""
    if isinstance(function, ast.Lambda):
        return dict.fromkeys(_parts(function.body))
    nodes = list(own_nodes(function.body))
    returned = (x.value for x in nodes if isinstance(x, ast.Return) and x.value)
    found: dict[ast.AST, str | None] = dict.fromkeys(x for root in returned for x in _parts(root))
    given = [*found, *(x for node in found if isinstance(node, ast.Call) for x in node.args)]
    names = unaliased_names(function) & {x.id for x in given if isinstance(x, ast.Name)}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value and name in names:
                    found |= dict.fromkeys(_parts(value, is_deep=False), name)
    return found


def _parts(node: ast.expr, is_deep: bool = True) -> Iterator[ast.expr]:
    yield node
    inner: list[Any] = []
    match node:
        case ast.IfExp(_, yes, no):
            inner = [yes, no]
        case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items) if is_deep:
            inner = items
        case ast.ListComp(item) if is_deep:
            inner = [item]
    for part in inner:
        yield from _parts(part, is_deep)


@functools.lru_cache(maxsize=1024)
def unaliased_names(function: Definition) -> frozenset[str]:
    """The variables whose objects get no other name before the function returns them."""
    if isinstance(function, ast.Lambda):
        return frozenset()
    own = list(own_nodes(function.body))
    has_finally = any(isinstance(node, ast.Try) and node.finalbody for node in own)
    returned = {x for node in own if isinstance(node, ast.Return) for x in ast.walk(node)}
    harmless: set[ast.AST] = set() if has_finally else set(returned)
    called = {node.func for node in own if isinstance(node, ast.Call)}
    for node in own:
        match node:
            case ast.Subscript(owner, _, ast.Load() | ast.Store()):
                harmless.add(owner)
            case ast.Attribute(owner, name, ast.Load()):
                if name == "get" or (node not in called and name not in _VIEWS):
                    harmless.add(owner)
            case ast.Compare(_, [ast.In() | ast.NotIn()], [owner]):
                harmless.add(owner)
            case ast.Assign([target]) | ast.AnnAssign(target):
                harmless.add(target)
    uses = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    return frozenset(
        {x.id for x in uses if x in returned} - {x.id for x in uses if x not in harmless}
    )
