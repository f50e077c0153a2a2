"""What the passes have in common: rules that are counted, and the operators that they rewrite."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from udfkit.expr import bound
from udfkit.registry import DEFAULT
from udfkit.registry.coercion import Argument
from udfkit.registry.entries import specialize
from udfkit.registry.resolved import Resolved

MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""Each comparison, and the one that says the same of its operands swapped."""


class Rewritten(NamedTuple):
    query: bound.Query
    actions: int


class Comparison(NamedTuple):
    """`subject symbol literal`, whichever way round it was written."""

    subject: bound.Node
    symbol: str
    literal: bound.Literal


def apply(query: bound.Query, rule: Callable[[bound.Node], bound.Node | None]) -> Rewritten:
    """Rewrite from the leaves up. A rule gives None, or the node itself, to leave it."""
    actions = 0

    def counted(node: bound.Node) -> bound.Node:
        nonlocal actions
        result = rule(node) or node
        actions += result is not node
        return result

    query = bound.rewrite(query, counted)
    return Rewritten(query, actions)


def operator(symbol: str, type: pa.DataType) -> Resolved:
    """A binary operator on two operands of one type."""
    return specialize(DEFAULT.function(symbol, builtin=True).choose((Argument(type),) * 2), {})


def comparison(node: bound.Node) -> Comparison | None:
    """A node as a comparison with a literal that is not null, if it is one."""
    if (symbol := bound.builtin_name(node)) in MIRRORED and len(node.args) == 2:
        left, right = node.args
        if isinstance(right, bound.Literal) and right.value is not None:
            return Comparison(left, symbol, right)
        if isinstance(left, bound.Literal) and left.value is not None:
            return Comparison(right, MIRRORED[symbol], left)
    return None
