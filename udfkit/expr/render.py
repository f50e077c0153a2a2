"""A tree as readable SQL that parses back to it."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

import pyarrow as pa

from udfkit.expr import forms, literals, nodes
from udfkit.expr.nodes import Call, Cast, Column, Expr, Literal
from udfkit.expr.sql.operands import NOT_FUNCTIONS, WORDS
from udfkit.expr.sql.operators import SYMBOLS, Level
from udfkit.expr.sql.types import INTERVAL_UNITS, quote, write_name, write_type

# Text, or a child and the loosest level that it may have without parentheses.
_Piece = str | tuple[Expr, int]
_Layout = tuple[int, list[_Piece]]

_ATOM = Level.POSTFIX
_MATCHES = {"~~": "LIKE", "~~*": "ILIKE", "~~~": "GLOB"}
_UNITS = {name: unit for unit, name in reversed(INTERVAL_UNITS.items())}


def render(root: Expr) -> str:
    text: list[str] = []
    pending: list[_Piece] = [(root, Level.OR)]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            text.append(piece)
        else:
            level, pieces = _layout(piece[0])
            pending.extend(reversed(pieces if level >= piece[1] else ["(", *pieces, ")"]))
    return "".join(text)


def _layout(node: Expr) -> _Layout:
    args = node.args
    if test := _test(node, ""):
        return test
    match node:
        case Column(path=(first, *rest)):
            head = quote(first, '"') if first.upper() in WORDS else write_name(first)
            return _ATOM, [".".join([head, *map(write_name, rest)])]
        case Literal():
            return _literal(node)
        case Call():
            return (_syntax(node) if node.builtin else _operator(node)) or _call(node)
        case Cast(args=(Literal(value=str(text)),), lenient=False) if _has_literal(node.type):
            return _ATOM, [write_type(node.type), " ", quote(text, "'")]
        case Cast():
            word = "TRY_CAST(" if node.lenient else "CAST("
            return _ATOM, [word, (args[0], Level.OR), f" AS {write_type(node.type)})"]
        case nodes.Case():
            pieces: list[_Piece] = ["CASE"]
            for condition, result in zip(args[:-1:2], args[1::2], strict=True):
                pieces += " WHEN ", (condition, Level.OR), " THEN ", (result, Level.OR)
            if args[-1] != forms.NULL:
                pieces += " ELSE ", (args[-1], Level.OR)
            return _ATOM, [*pieces, " END"]
        case nodes.And() | nodes.Or():
            level = Level[type(node).__name__.upper()]
            return level, _joined(args, f" {level.name} ", level + 1)
        case nodes.Lambda():
            parameters = ", ".join(map(write_name, node.parameters))
            return Level.OR, [f"lambda {parameters}: ", (args[0], Level.OR)]
        case nodes.SortKey():
            words = " DESC" * node.descending + " NULLS FIRST" * node.nulls_first
            return _ATOM, [(args[0], Level.OR), words]
        case nodes.Aggregate(args=(Call() as call, condition, *order)):
            clauses = [" ORDER BY ", *_joined(order)] if order else []
            pieces = _call(call, "DISTINCT " * node.distinct, clauses)[1]
            where: list[_Piece] = [" FILTER (WHERE ", (condition, Level.OR), ")"]
            return _ATOM, pieces if condition == forms.TRUE else pieces + where
        case nodes.Edge():
            side = ("CURRENT ROW", " FOLLOWING", " PRECEDING")[node.side]
            return _ATOM, [(args[0], Level.CONCAT) if args else "UNBOUNDED" * abs(node.side), side]
        case nodes.Over():
            return _over(node)
    return _ATOM, [f"{type(node).__name__.upper()}(", *_joined(args), ")"]


def _over(node: nodes.Over) -> _Layout:
    value = node.args[0]
    is_call = isinstance(value, Call) and value.name.isidentifier() and not value.builtin
    is_bare = is_call or isinstance(value, nodes.Aggregate)
    clauses = {
        " PARTITION BY ": _joined(node.partition),
        " ORDER BY ": _joined(node.order),
        f" {node.unit} BETWEEN ": _joined(node.args[1:3] if node.unit else (), " AND "),
    }
    window = [piece for word, pieces in clauses.items() if pieces for piece in (word, *pieces)]
    opening = str(window.pop(0)).lstrip() if window else ""
    return _ATOM, [(value, Level.OR if is_bare else _ATOM + 1), " OVER (", opening, *window, ")"]


def _test(node: Expr, no: str) -> _Layout | None:
    """The forms that take their NOT, which is `no`, in the middle."""
    tight = Level.CONCAT
    match node:
        case nodes.IsNull(args=(value,)):
            return Level.IS, [(value, tight), f" IS {no}NULL"]
        case Call(name="is distinct from", args=(_, _), names=(), builtin=False):
            return Level.IS, _joined(node.args, f" IS {no}DISTINCT FROM ", tight)
        case nodes.Between(args=(value, *bounds)):
            return Level.MATCH, [(value, tight), f" {no}BETWEEN ", *_joined(bounds, " AND ", tight)]
        case nodes.In(args=(value, *candidates)):
            return Level.MATCH, [(value, tight), f" {no}IN (", *_joined(candidates), ")"]
        case Call(args=(_, _), names=(), builtin=False) if node.name in _MATCHES:
            return Level.MATCH, _joined(node.args, f" {no}{_MATCHES[node.name]} ", tight)
        case Call(name="like_escape" | "ilike_escape", args=(*pair, mark), names=(), builtin=True):
            if len(pair) == 2:
                like = _joined(pair, f" {no}{node.name.removesuffix('_escape').upper()} ", tight)
                return Level.MATCH, [*like, " ESCAPE ", (mark, tight)]
    return None


def _operator(node: Call) -> _Layout | None:
    match node.name, node.args, node.names:
        case "!", (condition,), ():
            return _test(condition, "NOT ") or (Level.NOT, ["NOT ", (condition, Level.NOT)])
        case (("-" | "+" | "~") as sign, (value,), ()):
            return Level.BITS if sign == "~" else Level.SIGN, [sign, (value, _ATOM)]
        case symbol, (left, right), () if symbol in SYMBOLS:
            level = SYMBOLS[symbol]
            first = level + 1 if level == Level.COMPARE else level
            return level, [(left, first), f" {symbol} ", (right, level + 1)]
    return None


def _syntax(node: Call) -> _Layout | None:
    """The syntax that stands for a built-in, where it has one."""
    if node.name == "struct_pack" and len(node.names) == len(node.args):
        return _ATOM, ["{", *_labelled(node.args, (quote(n, "'") + ": " for n in node.names)), "}"]
    match (None if node.names else node.name), node.args:
        case "list_value", items:
            return _ATOM, ["[", *_joined(items), "]"]
        case "row", (_, _, *_):
            return _ATOM, ["(", *_joined(node.args), ")"]
        case ("array_extract", (value, _)) | ("array_slice", (value, _, _) | (value, _, _, _)):
            return _ATOM, [(value, _ATOM), "[", *_joined(node.args[1:], ":"), "]"]
        case "struct_extract", (value, Literal(value=str(name))) if not isinstance(value, Column):
            return _ATOM, ["(", (value, Level.OR), ").", write_name(name)]
        case "timezone", (zone, value):
            return Level.ZONE, [(value, Level.ZONE), " AT TIME ZONE ", (zone, Level.SIGN)]
        case "date_part", (Literal(value=str(part)), value) if part.islower():
            return _ATOM, [f"EXTRACT({write_name(part)} FROM ", (value, Level.OR), ")"]
        case str(name), (Literal(value=int(count), type=None),) if name in _UNITS:
            if 0 <= count < 10**9:
                return _ATOM, [f"INTERVAL {count:d} {_UNITS[name]}"]
        case "current_date" | "now", ():
            return _ATOM, ["current_timestamp" if node.name == "now" else node.name]
    return None


def _call(node: Call, before: str = "", after: Sequence[_Piece] = ()) -> _Layout:
    special = node.name.upper() in NOT_FUNCTIONS | {"TRY_CAST", "INTERVAL"}
    name = quote(node.name, '"') if special else write_name(node.name)
    labels = [""] * (len(node.args) - len(node.names)) + [
        f"{write_name(n)} := " for n in node.names
    ]
    arguments = _labelled(node.args, labels) or ["*" * (node.name == "count" and not after)]
    return _ATOM, ["system.main." * node.builtin, name, "(", before, *arguments, *after, ")"]


def _literal(node: Literal) -> _Layout:
    value = node.value
    if node.type == pa.binary() and value is not None:
        return _ATOM, [f"x'{value.hex()}'"]
    if node.type is not None:
        duration = pa.types.is_duration(node.type)
        return _layout(
            Cast((Literal(value),), node.type) if duration else literals.spell(value, node.type)
        )
    match value:
        case None | bool():
            text = "NULL" if value is None else str(value).upper()
        case str():
            text = quote(value, "'")
        case Decimal():
            text = f"{value:f}" if "." in f"{value:f}" else f"{value:f}."
        case float() if not math.isfinite(value):
            return _layout(literals.literal(value))
        case float():
            text = repr(value) if "e" in repr(value) else f"{value!r}e0"
        case _:
            text = str(value)
    return Level.SIGN if text.startswith("-") else _ATOM, [text]


def _has_literal(type: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(type)) and not write_type(type).startswith('"')


def _joined(args: Sequence[Expr], between: str = ", ", level: int = Level.OR) -> list[_Piece]:
    return [piece for arg in args for piece in (between, (arg, level))][1:]


def _labelled(args: Sequence[Expr], labels: Iterable[str]) -> list[_Piece]:
    pieces: list[_Piece] = []
    for label, arg in zip(labels, args, strict=True):
        pieces += ", ", label, (arg, Level.OR)
    return pieces[1:]
