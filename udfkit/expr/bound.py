"""The bound tree: an expression whose names are resolved and whose every node has a type.

Nodes compare by identity. A node that is reached twice has one value for a row.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.frozen import frozen
from udfkit.registry.resolved import Resolved


@frozen(eq=False, repr=False)
class Node:
    type: pa.DataType
    args: tuple[Node, ...]


@frozen(eq=False, repr=False)
class Column(Node):
    """Field `index` of the schema."""

    name: str
    index: int
    nullable: bool


@frozen(eq=False, repr=False)
class Literal(Node):
    """A value in its stored form, or None."""

    value: Any


@frozen(eq=False, repr=False)
class Call(Node):
    """A function of `args`, one for each of `function.parameters`."""

    function: Resolved


class Case(Node):
    """`args` is condition, result, condition, result, ..., and last the ELSE result."""


class Coalesce(Node):
    """The first of `args` that is not null. Those after it are not reached."""


class And(Node):
    """FALSE > error > NULL > TRUE, over two or more `args`."""


class Or(Node):
    """TRUE > error > NULL > FALSE, over two or more `args`."""


class IsNull(Node):
    """Whether its one argument is null."""


class Try(Node):
    """Its one argument, or null where that fails."""


class RowNumber(Node):
    """A row's place in the data of its morsel."""


# Only the optimizer makes the rest. They change how work is done, never its outcome.


class Not(Call):
    """A call of NOT, which a loop does to 64 rows' flags at once."""


class Concatenation(Call):
    """A call of `||` on text or bytes, which an output can take a piece at a time."""


class Invariant(Call):
    """A quick call that is the same for every row of a run, and so is made outside the loop."""


class DictionaryValue(Column):
    """A dictionary column whose entry is read only for the rows that reach it."""


@frozen(eq=False, repr=False)
class Memoized(Node):
    """Its one argument, computed once for each entry of `key`, or once in all if there is none."""

    key: DictionaryValue | None


@frozen()
class Query:
    """What a plan computes: named outputs, for the rows where the condition is true."""

    schema: pa.Schema
    outputs: dict[str, Node]
    where: Node | None = None

    @property
    def roots(self) -> list[Node]:
        return [*([self.where] if self.where else []), *self.outputs.values()]


def builtin_name(node: Node) -> str | None:
    """The name of the built-in that a node calls, if it does."""
    return node.function.name if isinstance(node, Call) and node.function.builtin else None


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Each node once, after its arguments."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))


def readers(query: Query) -> Counter[Node]:
    """How many times each node is an argument or a root."""
    return Counter([*query.roots, *(arg for node in walk(query.roots) for arg in node.args)])


def rewrite(query: Query, rule: Callable[[Node], Node]) -> Query:
    """Apply `rule` to each node, once its arguments are rewritten."""
    done: dict[Node, Node] = {}
    for node in walk(query.roots):
        args = tuple(done[arg] for arg in node.args)
        done[node] = rule(node if args == node.args else replace(node, args=args))
    outputs = {name: done[node] for name, node in query.outputs.items()}
    return replace(query, outputs=outputs, where=query.where and done[query.where])
