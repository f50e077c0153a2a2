"""The built-in aggregates and window functions, as functions of lists and as other windows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import forms, nodes
from udfkit.expr.nodes import Call, Edge, Expr, Literal, Over
from udfkit.expr.sql import AGGREGATES
from udfkit.registry import DEFAULT, Function

BEFORE_PEERS = "EARLIER ROWS"
"""The unit of a frame that is like RANGE, but ends before the row's peers."""

_OF_LISTS = """avg bit_and bit_or bit_xor bool_and bool_or max median min mode product stddev_pop
    stddev_samp string_agg sum var_pop var_samp"""
_FUNCTIONS = {
    **{name: f"list_{name}" for name in _OF_LISTS.split()},
    **dict.fromkeys(["any_value", "count", "first", "last", "list"]),
}
_SYNONYMS = {
    **{"mean": "avg", "stddev": "stddev_samp", "variance": "var_samp", "array_agg": "list"},
    **{"first_value": "first", "arbitrary": "first", "last_value": "last"},
    **{"group_concat": "string_agg", "listagg": "string_agg", "count_star": "count"},
}


def call_in(node: Expr) -> Expr:
    """A call, without any clauses that it has."""
    return node.args[0] if isinstance(node, nodes.Aggregate) else node


def function_of(call: Call) -> Function[..., Any] | None:
    function: Function[..., Any] | None = call.function or DEFAULT.get(call.name, call.builtin)
    return function


def builtin_name(node: Expr) -> str | None:
    """The aggregate or window function that a node calls, unless a user's function has the name."""
    call = call_in(node)
    if not isinstance(call, Call) or call.name not in AGGREGATES or function_of(call):
        return None
    return _SYNONYMS.get(call.name, call.name)


def function_for(name: str, call: Call) -> str | None:
    """The function of lists that a built-in aggregate is, if it needs one. BindError if misused."""
    if name in _WINDOW_FUNCTIONS:
        raise BindError(f"{call.name}(...) is a window function, and needs OVER (...)")
    if name not in _FUNCTIONS:
        known = ", ".join(sorted([*_FUNCTIONS, *_WINDOW_FUNCTIONS]))
        raise BindError(
            f"{name}(...) is not built in: write it as a function of lists. These are: {known}"
        )
    _check_arity(call, *{"count": (0, 1), "string_agg": (1, 2)}.get(name, (1, 1)))
    return "array_to_string" if len(call.args) == 2 else _FUNCTIONS[name]


def spelled_out(node: Expr, window: Over) -> Expr | None:
    """A window function over a window, written with aggregates. None for any other node."""
    if (name := builtin_name(node)) not in _WINDOW_FUNCTIONS:
        return None
    if not isinstance(node, Call):
        raise BindError(f"{name}(...) takes no DISTINCT, ORDER BY or FILTER of its own")
    _check_arity(node, *((1, 3) if name in ("lag", "lead") else (0, 0)))
    return _WINDOW_FUNCTIONS[name](window, *node.args)


def _check_arity(call: Call, least: int, most: int) -> None:
    if call.names or not least <= len(call.args) <= most:
        count = least if least == most else f"{least} to {most}"
        across = {"max": "greatest", "min": "least"}.get(call.name)
        hint = f' Did you mean "{across}"?' if across else ""
        raise BindError(f"{call.name} takes {count} unnamed argument(s).{hint}")


_COUNT = forms.builtin("count")


def _over(window: Over, value: Expr, unit: str, start: Edge, end: Edge = forms.CURRENT_ROW) -> Expr:
    return replace(window, args=(value, start, end, *window.args[3:]), unit=unit)


def _row_number(window: Over) -> Expr:
    return _over(window, _COUNT, "ROWS", forms.FIRST_ROW)


def _rank(window: Over) -> Expr:
    return forms.operator("+", _over(window, _COUNT, BEFORE_PEERS, forms.FIRST_ROW), Literal(1))


def _dense_rank(window: Over) -> Expr:
    keys = [key.args[0] for key in window.order] or [forms.TRUE]
    distinct = forms.aggregate(forms.builtin("count", forms.builtin("row", *keys)), distinct=True)
    return _over(window, distinct, "ROWS", forms.FIRST_ROW)


def _shifted(side: int) -> Callable[..., Expr]:
    def shifted(window: Over, value: Expr, count: Expr = Literal(1), default: Any = None) -> Expr:  # noqa: B008
        match count:
            case Literal(value=int(rows)) if rows < 0:
                edge = Edge((Literal(-rows),), -side)
            case _:
                edge = Edge((count,), side)
        found = _over(window, forms.builtin("first", value), "ROWS", edge, edge)
        if default is None:
            return found
        is_inside = nodes.Cast((_over(window, _COUNT, "ROWS", edge, edge),), pa.bool_())
        return nodes.Case((is_inside, found, default))

    return shifted


_WINDOW_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "row_number": _row_number,
    "rank": _rank,
    "dense_rank": _dense_rank,
    "lag": _shifted(-1),
    "lead": _shifted(1),
}
