"""The tree that each piece of syntax stands for, shared so that SQL and the builder agree."""

from collections.abc import Sequence
from decimal import Decimal

from udfkit import limits
from udfkit.errors import BindError
from udfkit.expr.nodes import (
    Aggregate,
    And,
    Call,
    Case,
    Coalesce,
    Column,
    Edge,
    Expr,
    IsNull,
    Lambda,
    Literal,
    Or,
    Over,
    SortKey,
    Try,
)

NULL, TRUE = Literal(None), Literal(True)
FIRST_ROW, CURRENT_ROW, LAST_ROW = Edge((), -1), Edge((), 0), Edge((), 1)


def operator(symbol: str, *args: Expr) -> Call:
    return Call(args, symbol)


def builtin(name: str, *args: Expr) -> Call:
    return Call(args, name, builtin=True)


def invert(condition: Expr) -> Expr:
    return operator("!", condition)


def negate(number: Expr) -> Expr:
    """A sign before a number is part of it, so that -128 fits a TINYINT."""
    match number:
        case Literal(value=bool()):
            pass
        case Literal(value=int() | float() as value, type=None):
            return Literal(-value)
        case Literal(value=Decimal() as exact, type=None):
            return Literal(exact.copy_negate() if exact else exact)
    return operator("-", number)


def field(struct: Expr, name: str) -> Expr:
    if isinstance(struct, Column):
        limits.check(len(struct.path), limits.TYPE_DEPTH, "the number of fields in a path")
        return Column((*struct.path, name))
    return builtin("struct_extract", struct, Literal(name))


def struct(names: Sequence[str], values: Sequence[Expr]) -> Expr:
    _check_distinct(names)
    return Call(tuple(values), "struct_pack", tuple(names), builtin=True)


def mapping(keys: Sequence[Expr], values: Sequence[Expr]) -> Expr:
    return builtin("map", builtin("list_value", *keys), builtin("list_value", *values))


def sliced(value: Expr, begin: Expr | None, end: Expr | None, step: Expr | None) -> Expr:
    """A missing bound is the end of `value` that the step starts from, or runs to."""
    first: Expr = Literal(1)
    last: Expr = Literal(-1)
    match step:
        case None:
            return builtin("array_slice", value, begin or first, end or last)
        case Literal(value=int(stride)):
            first, last = (last, first) if stride < 0 else (first, last)
        case _:
            backward = operator("<", step, Literal(0))
            first, last = Case((backward, last, first)), Case((backward, first, last))
    return builtin("array_slice", value, begin or first, end or last, step)


def like(name: str, text: Expr, pattern: Expr, escape: Expr | None) -> Expr:
    """`name` is "like" or "ilike"."""
    if escape is None:
        return operator("~~" if name == "like" else "~~*", text, pattern)
    return builtin(f"{name}_escape", text, pattern, escape)


def quantified(symbol: str, value: Expr, items: Expr, every: bool) -> Expr:
    """`value = ANY(items)`, the OR of a test of each item; or with `every`, ALL, their AND."""
    test: Expr = operator(symbol, value, Column(("each item",)))
    tests = builtin(
        "list_transform", items, Lambda((invert(test) if every else test,), ("each item",))
    )
    so_far, next_test = Column(("so_far",)), Column(("test",))
    either = Lambda((Or((so_far, next_test)),), ("so_far", "test"))
    found = Case(
        (IsNull((items,)), Literal(False), builtin("list_reduce", tests, either, Literal(False)))
    )
    return invert(found) if every else found


def aggregate(
    call: Expr, condition: Expr = TRUE, order: Sequence[Expr] = (), distinct: bool = False
) -> Expr:
    """`call(DISTINCT ... ORDER BY order) FILTER (WHERE condition)`, beside the clauses it has."""
    if isinstance(call, Aggregate):
        distinct, (call, earlier, *keys) = distinct or call.distinct, call.args
        tests = [test for test in (earlier, condition) if test != TRUE] or [TRUE]
        condition, order = And(tuple(tests)) if tests[1:] else tests[0], [*keys, *order]
    if condition == TRUE and not order and not distinct:
        return call
    if not isinstance(call, Call) or not call.name.isidentifier():
        raise BindError("only the call of an aggregate takes DISTINCT, ORDER BY or FILTER")
    return Aggregate((call, condition, *order), distinct)


def over(
    value: Expr,
    partition: Sequence[Expr],
    order: Sequence[SortKey],
    unit: str = "",
    start: Edge = FIRST_ROW,
    end: Edge = CURRENT_ROW,
) -> Over:
    if start == LAST_ROW or end == FIRST_ROW or start.side > end.side:
        raise BindError("a frame cannot start after its end")
    if unit == "RANGE" and (start.args or end.args) and len(order) != 1:
        raise BindError("a RANGE frame with a distance needs exactly one key in ORDER BY")
    return Over((value, start, end, *partition, *order), unit)


# Written as calls, but they choose which arguments are reached: the node, and its arity.
SPECIAL_FORMS: dict[str, tuple[type[Expr], int | None]] = {
    "coalesce": (Coalesce, None),
    "ifnull": (Coalesce, 2),
    "if": (Case, 3),
    "try": (Try, 1),
}

LAMBDA_TAKERS = {
    **dict.fromkeys(["list_transform", "array_transform"], "list_transform"),
    **dict.fromkeys(["list_apply", "array_apply", "apply"], "list_transform"),
    **dict.fromkeys(["list_filter", "array_filter", "filter"], "list_filter"),
    **dict.fromkeys(["list_reduce", "array_reduce", "reduce"], "list_reduce"),
}
"""Each name of a function whose second argument is a lambda, with that function's first name."""


def call(name: str, args: Sequence[Expr], names: Sequence[str] = ()) -> Expr:
    """`name(args)`, the last of which have `names`."""
    name = name.lower()
    if name in SPECIAL_FORMS:
        kind, arity = SPECIAL_FORMS[name]
        if names or not args or arity not in (None, len(args)):
            raise BindError(f"{name.upper()} takes {arity or 'one or more'} unnamed argument(s)")
        return kind(tuple(args))
    if name == "struct_pack":
        unnamed = args[: len(args) - len(names)]
        columns = [arg.path[-1] for arg in unnamed if isinstance(arg, Column)]
        if len(columns) == len(unnamed):
            names = [*columns, *names]
    _check_distinct(names)
    return Call(tuple(args), name, tuple(names))


def _check_distinct(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise BindError(f'the name "{name}" is given twice')
        seen.add(name.lower())
