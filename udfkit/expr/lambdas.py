"""Calls that take a lambda. Each becomes one function of a list and the columns that it reads."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import bound, forms
from udfkit.expr.bind_calls import Typer
from udfkit.expr.transcribe import transcribe
from udfkit.registry.coercion import Argument, common_type
from udfkit.registry.resolved import Parameter, Resolved
from udfkit.stored import family, logical

BindBody = Callable[..., tuple[list[bound.Column], bound.Node]]
"""From the types of all the parameters that a lambda may have, to those and its bound body."""


def _transform(typer: Typer, bind: BindBody, items: bound.Node) -> bound.Node:
    parameters, body = bind(logical(items.type).value_type, pa.int64())
    captured = _captured(body, parameters)
    result_for = transcribe(body, [*parameters, *captured])

    def entry(items: list[Any], *others: Any) -> list[Any]:
        return [result_for(item, at, *others) for at, item in enumerate(items, 1)]

    return _call("list_transform", entry, pa.list_(logical(body.type)), body, [items], captured)


def _filter(typer: Typer, bind: BindBody, items: bound.Node) -> bound.Node:
    parameters, body = bind(logical(items.type).value_type, pa.int64())
    captured = _captured(body, parameters)
    holds_for = transcribe(typer.condition(body), [*parameters, *captured])

    def entry(items: list[Any], *others: Any) -> list[Any]:
        return [item for at, item in enumerate(items, 1) if holds_for(item, at, *others)]

    return _call("list_filter", entry, logical(items.type), body, [items], captured)


def _reduce(typer: Typer, bind: BindBody, items: bound.Node, *initial: bound.Node) -> bound.Node:
    item_type = logical(items.type).value_type
    start = logical(initial[0].type) if initial else item_type
    _, trial = bind(item_type if family(start) == "null" else start, item_type, pa.int64())
    type = common_type([Argument(start), typer.argument(trial)])
    if type is None:
        raise BindError(f"list_reduce starts from {start}, but its lambda gives {trial.type}")
    parameters, body = bind(type, item_type, pa.int64())
    captured = _captured(body, parameters)
    step = transcribe(typer.cast(body, type), [*parameters, *captured])
    first = transcribe(parameters[0] if initial else typer.cast(parameters[1], type), parameters)

    def from_initial(items: list[Any], so_far: Any, *others: Any) -> Any:
        for at, item in enumerate(items, 1):
            so_far = step(so_far, item, at, *others)
        return so_far

    def from_first(items: list[Any], *others: Any) -> Any:
        if not items:
            raise ValueError("the list is empty, and there is no initial value")
        so_far = first(None, items[0], 1)
        for at in range(1, len(items)):
            so_far = step(so_far, items[at], at + 1, *others)
        return so_far

    args = [items, *(typer.cast(node, type) for node in initial)]
    entry = from_initial if initial else from_first
    return _call("list_reduce", entry, type, body, args, captured, may_return_null=True)


def _captured(body: bound.Node, parameters: Sequence[bound.Node]) -> list[bound.Column]:
    columns = (node for node in bound.walk([body]) if isinstance(node, bound.Column))
    return [column for column in columns if column not in parameters]


def _call(
    name: str,
    entry: Callable[..., Any],
    type: pa.DataType,
    body: bound.Node,
    args: list[bound.Node],
    captured: list[bound.Column],
    may_return_null: bool = False,
) -> bound.Node:
    called = [node.function for node in bound.walk([body]) if isinstance(node, bound.Call)]
    volatilities = {function.volatile for function in called}
    names = ["items", "initial"][: len(args)] + [column.name for column in captured]
    nodes = (*args, *captured)
    function = Resolved(
        name,
        tuple(Parameter(names[at], logical(node.type), at > 0) for at, node in enumerate(nodes)),
        type,
        entry,
        may_return_null,
        builtin=all(function.builtin for function in called),
        strict=all(f.strict or (f.builtin and not f.batch) for f in called),
        volatile=True if True in volatilities else None if None in volatilities else False,
    )
    return bound.Call(type, nodes, function)


Rule = Callable[..., bound.Node]
_RULES: dict[str, tuple[Rule, int]] = {
    "list_transform": (_transform, 2),
    "list_filter": (_filter, 2),
    "list_reduce": (_reduce, 3),
}
TAKERS = {alias: _RULES[name] for alias, name in forms.LAMBDA_TAKERS.items()}
"""The rule of each function that takes a lambda, and the most arguments that it takes."""
