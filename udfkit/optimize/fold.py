"""Evaluates constant subtrees, as far as that is sure to be quick."""

from dataclasses import replace
from operator import is_

import numpy as np
import pyarrow as pa

from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, Outcome, evaluate_constant
from udfkit.optimize.facts import Facts
from udfkit.optimize.rewriting import Rewritten, apply
from udfkit.registry.resolved import Resolved
from udfkit.stored import family

_SMALL = 1024
"""The most bytes, items or repeats that a built-in is given at compile time."""


def fold(query: bound.Query, facts: Facts) -> Rewritten:
    known: dict[bound.Node, Outcome] = {}

    def rule(node: bound.Node) -> bound.Node | None:
        if isinstance(node, bound.Literal):
            known[node] = node.value
            return None
        if not all(arg in known for arg in node.args):
            return _with_packed_arrays(node, known) if isinstance(node, bound.Call) else None
        if isinstance(node, bound.Call):
            if not _is_quick(node.function, [known[arg] for arg in node.args], facts):
                return None
        elif not node.args:
            return None
        outcome = evaluate_constant(node, known)
        # A failure must wait for a row to reach it. A list stays a call, whose items are slots.
        if isinstance(outcome, Failure) or pa.types.is_nested(node.type):
            return None
        known[literal := bound.Literal(node.type, (), outcome)] = outcome
        return literal

    return apply(query, rule)


def _with_packed_arrays(call: bound.Call, known: dict[bound.Node, Outcome]) -> bound.Call:
    """The call, given each constant array as its bytes: one slot, which no row has to rebuild."""
    args, parameters = list(call.args), list(call.function.parameters)
    for at, parameter in enumerate(parameters):
        items = known.get(args[at])
        if parameter.is_array and isinstance(items, list) and None not in items:
            packed = np.array(items, parameter.type.value_type.to_pandas_dtype()).tobytes()
            args[at] = bound.Literal(pa.binary(), (), packed)
            parameters[at] = replace(parameter, type=pa.binary())
    if all(map(is_, args, call.args)):
        return call
    function = replace(call.function, parameters=tuple(parameters))
    return replace(call, args=tuple(args), function=function)


def _is_quick(function: Resolved, args: list[Outcome], facts: Facts) -> bool:
    """Whether a call is pure, and sure to end soon. `memoize` runs the others once, if reached."""
    if function.volatile or function.batch:
        return False
    if not function.builtin or not function.body:
        return facts.compiler(function).is_speculable
    baked = [constant.value for constant in function.baked]
    if _has_text(baked) and _has_text(args):  # A pattern and its subject: matching may backtrack.
        return False
    makes_room = pa.types.is_nested(function.result) or _is_sized(function.result)
    types = [p.type for p in function.parameters] + [b.type for b in function.baked]
    if pa.types.is_list(function.result) and any(map(pa.types.is_interval, types)):
        return False  # A series of timestamps, whose length no one argument shows.
    return all(_size(*given, makes_room) <= _SMALL for given in zip(args + baked, types))


def _is_sized(type: pa.DataType) -> bool:
    return family(type) in ("string", "binary", "dictionary")


def _has_text(values: list[Outcome]) -> bool:
    return any(isinstance(value, bytes) for value in values)


def _size(value: Outcome, type: pa.DataType, is_count: bool) -> int:
    if isinstance(value, bytes | list):
        return len(value)
    return abs(value) if is_count and isinstance(value, int) and pa.types.is_integer(type) else 0
