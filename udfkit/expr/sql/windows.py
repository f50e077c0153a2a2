"""The clauses of aggregates and windows: ORDER BY, FILTER and OVER."""

from udfkit.errors import BindError
from udfkit.expr import forms
from udfkit.expr.nodes import Edge, Expr, SortKey
from udfkit.expr.sql.operators import Level, Rule
from udfkit.expr.sql.tokens import Tokens


def order_by(tokens: Tokens) -> Rule[list[SortKey]]:
    """The keys of an ORDER BY, if one comes next."""
    keys: list[SortKey] = []
    while tokens.accept(",") if keys else tokens.accept("ORDER", "BY"):
        value = yield Level.OR
        descending = not tokens.accept("ASC") and tokens.accept("DESC")
        nulls_first = not tokens.accept("NULLS", "LAST") and tokens.accept("NULLS", "FIRST")
        keys.append(SortKey((value,), descending, nulls_first))
    return keys


def condition(tokens: Tokens) -> Rule[Expr]:
    """That of a FILTER, if one comes next, and otherwise TRUE."""
    if not tokens.accept("FILTER", "("):
        return forms.TRUE
    tokens.accept("WHERE")
    test = yield Level.OR
    tokens.expect(")")
    return test


def over(tokens: Tokens, value: Expr) -> Rule[Expr]:
    """`value`, with the window that comes next, if one does."""
    start = tokens.position
    if not tokens.accept("OVER"):
        return value
    tokens.expect("(")
    partition: list[Expr] = []
    while tokens.accept(",") if partition else tokens.accept("PARTITION", "BY"):
        partition.append((yield Level.OR))
    order = yield from order_by(tokens)
    frame = (yield from _frame(tokens)) if tokens.key in ("ROWS", "RANGE") else ()
    if tokens.key in ("GROUPS", "EXCLUDE"):
        tokens.fail(f"{tokens.key} is not supported in a frame")
    tokens.expect(")")
    try:
        return forms.over(value, partition, order, *frame)
    except BindError as error:
        tokens.fail(str(error), start)


def _frame(tokens: Tokens) -> Rule[tuple[str, Edge, Edge]]:
    unit = tokens.take().upper()
    if not tokens.accept("BETWEEN"):
        return unit, (yield from _edge(tokens)), forms.CURRENT_ROW
    start = yield from _edge(tokens)
    tokens.expect("AND")
    return unit, start, (yield from _edge(tokens))


def _edge(tokens: Tokens) -> Rule[Edge]:
    if tokens.accept("CURRENT", "ROW"):
        return forms.CURRENT_ROW
    distance = () if tokens.accept("UNBOUNDED") else ((yield Level.CONCAT),)
    if tokens.key not in ("PRECEDING", "FOLLOWING"):
        tokens.unexpected("PRECEDING or FOLLOWING")
    return Edge(distance, -1 if tokens.take().upper() == "PRECEDING" else 1)
