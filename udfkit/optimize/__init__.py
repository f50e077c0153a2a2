"""The driver of the passes over bound trees."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.optimize.facts import Facts
from udfkit.optimize.fold import fold
from udfkit.optimize.hoist import hoist
from udfkit.optimize.memoize import memoize
from udfkit.optimize.prune import prune
from udfkit.optimize.rewriting import Rewritten
from udfkit.optimize.share import share
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.namespaces import did_you_mean
from udfkit.stored import family

_OPERATORS: dict[tuple[str | None, str], type[bound.Not | bound.Concatenation]] = {
    ("!", "bool"): bound.Not,
    ("||", "string"): bound.Concatenation,
    ("||", "binary"): bound.Concatenation,
}
PASSES: dict[str, Callable[[bound.Query, Facts], Rewritten]] = {
    "fold": fold,
    "prune": prune,
    "share": share,  # Before hoist, which knows the subject of a CASE by its identity.
    "hoist": hoist,
    "recycle": memoize,
}
NAMES = (*PASSES, "lifespans", "reorder")
"""What can be disabled. The last two work on stages, in the code generator and the runtime."""


class Report(NamedTuple):
    """What one pass did, and the query that it left."""

    name: str
    actions: int
    microseconds: int
    query: bound.Query


def optimize(
    query: bound.Query, compiler: LoweredFunctions, disabled: Collection[str] = ()
) -> tuple[bound.Query, list[Report]]:
    """A query with the same values, nulls, failures and output types, for less work."""
    _check(disabled)
    written, facts, reports = query, Facts(query.schema, compiler), []
    for name, run in PASSES.items():
        if name not in disabled:
            began = _clock(compiler)
            query, actions = run(query, facts)
            reports.append(Report(name, actions, (_clock(compiler) - began) // 1000, query))
    query = bound.rewrite(query, _as_operator)
    outputs = {name: _like(written.outputs[name], node) for name, node in query.outputs.items()}
    return replace(query, outputs=outputs), reports


def _clock(compiler: LoweredFunctions) -> int:
    """It stops while a function is compiled, which has to be done whichever pass asks first."""
    return time.perf_counter_ns() - compiler.nanoseconds


def _as_operator(node: bound.Node) -> bound.Node:
    """Give the calls that a loop can do without calling anything their own nodes."""
    if isinstance(node, bound.Call) and all(family(x.type) == family(node.type) for x in node.args):
        kind = _OPERATORS.get((bound.builtin_name(node), family(node.type)))
        if kind and type(node) is bound.Call:
            return kind(node.type, node.args, node.function)
    return node


def _like(written: bound.Node, node: bound.Node) -> bound.Node:
    """An output keeps its type, and only one that was written as a bare column passes through."""
    if isinstance(written, bound.Column):
        return written
    if isinstance(node, bound.Column) or node.type != written.type:
        return bound.Coalesce(written.type, (node,))
    return node


def _check(disabled: Collection[str]) -> None:
    if isinstance(disabled, str) or not isinstance(disabled, Collection):
        raise InputError(f'disable is a list of passes, as in ["fold"], not {disabled!r}')
    for name in disabled:
        if name not in NAMES:
            hint = did_you_mean(str(name), NAMES) or f" The passes are {', '.join(NAMES)}."
            raise InputError(f'there is no pass "{name}" to disable.{hint}')
