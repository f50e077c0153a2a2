"""A bound tree as text like SQL, in which every cast and every optimization shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from udfkit.expr import bound
from udfkit.expr.literals import iso_text
from udfkit.expr.sql.types import quote, write_name
from udfkit.stored import family, logical, to_python

_LONGEST_LITERAL, _LONGEST_TEXT = 60, 600
_JOINERS = {bound.And: " AND ", bound.Or: " OR "}
_TEMPORAL = "date", "time", "timestamp", "duration", "interval"


def lines(query: bound.Query) -> list[str]:
    """A line for each node that several others read, then the filter's, then each output's."""
    readers = bound.readers(query)
    texts: dict[bound.Node, str] = {}
    names: dict[bound.Node, str] = {}
    shared = []
    for node in bound.walk(query.roots):
        texts[node] = _text(node, texts, names)
        if readers[node] > 1 and node.args:
            names[node] = name = f"${len(names) + 1}"
            shared.append(f"{name}: {node.type} = {texts[node]}")
            texts[node] = name
    where = [f"where {texts[query.where]}"] if query.where else []
    outputs = (f"{write_name(n)}: {node.type} = {texts[node]}" for n, node in query.outputs.items())
    return [*shared, *where, *outputs]


def texts_of(roots: Iterable[bound.Node]) -> dict[bound.Node, str]:
    """The text of every node, with shared ones written out."""
    texts: dict[bound.Node, str] = {}
    for node in bound.walk(roots):
        texts[node] = _text(node, texts, {})
    return texts


def _text(
    node: bound.Node, texts: Mapping[bound.Node, str], names: Mapping[bound.Node, str]
) -> str:
    """From the `texts` of its arguments. Those that go by `names` need no parentheses."""
    args = [texts[arg] for arg in node.args]
    operands = [
        f"({text})" if _is_infix(arg) and arg not in names else text
        for arg, text in zip(node.args, args)
    ]
    match node:
        case bound.Column():
            text = write_name(node.name)
        case bound.Literal():
            text = literal(node.value, node.type)
        case bound.Call():
            text = _call(node, operands if _is_operator(node) else args)
        case bound.Case():
            branches = (f"WHEN {test} THEN {then} " for test, then in zip(args[::2], args[1::2]))
            text = f"CASE {''.join(branches)}ELSE {args[-1]} END"
        case bound.And() | bound.Or():
            text = _JOINERS[type(node)].join(operands)
        case bound.IsNull():
            text = f"{operands[0]} IS NULL"
        case bound.Memoized():
            text = f"PER_ENTRY({args[0]})" if node.key else f"ONCE({args[0]})"
        case _:
            text = f"{type(node).__name__.upper()}({', '.join(args)})"
    return shorten(text, _LONGEST_TEXT)


def literal(stored: Any, type: pa.DataType) -> str:
    value = to_python(stored, type)
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, str):
        return quote(repr(shorten(value, _LONGEST_LITERAL))[1:-1].replace("\\'", "'"), "'")
    if pa.types.is_interval(type):
        counts = zip(stored, ("months", "days", "nanoseconds"))
        value = " ".join(f"{count} {unit}" for count, unit in counts if count) or "0 days"
    kind = family(logical(type))
    if isinstance(value, int) and kind in ("date", "time", "timestamp"):  # Python has none for it.
        value = iso_text(stored, logical(type))
    text = shorten(str(value), _LONGEST_LITERAL)
    return f"{kind.upper()} '{text}'" if kind in _TEMPORAL else text


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]} ... {text[-most // 4 :]}"


def _call(node: bound.Call, given: Sequence[str]) -> str:
    function, args = node.function, list(given)
    for baked in function.baked:
        args.insert(baked.position, literal(baked.value, baked.type))
    symbol = "NOT " if function.name == "!" else function.name.upper()
    if _is_operator(node):
        text = f" {symbol} ".join(args) if len(args) == 2 else symbol + args[0]
    elif function.builtin and function.name == "cast":
        text = f"CAST({args[0]} AS {node.type})"
    else:
        text = f"{function.name}({', '.join(args)})"
    return f"HOISTED({text})" if isinstance(node, bound.Invariant) else text


def _is_operator(node: bound.Call) -> bool:
    function = node.function
    is_symbol = not function.name.isidentifier() or function.name == "in"
    return function.builtin and is_symbol and len(node.args) + len(function.baked) in (1, 2)


def _is_infix(node: bound.Node) -> bool:
    if isinstance(node, bound.Call) and not isinstance(node, bound.Invariant):
        return _is_operator(node)
    return isinstance(node, bound.And | bound.Or | bound.IsNull)
