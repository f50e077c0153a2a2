"""DuckDB's operators: how tightly each binds, and the tree that it gives."""

from collections.abc import Callable, Generator
from enum import IntEnum, auto
from functools import partial
from typing import TypeVar

import pyarrow as pa

from udfkit.expr import forms, literals, nodes
from udfkit.expr.nodes import Expr, Literal
from udfkit.expr.sql.tokens import Tokens
from udfkit.expr.sql.types import read_type


class Level(IntEnum):
    """Precedence, loosest first."""

    OR = auto()
    AND = auto()
    NOT = auto()
    IS = auto()
    COMPARE = auto()
    MATCH = auto()
    CONCAT = auto()
    BITS = auto()
    ADD = auto()
    MULTIPLY = auto()
    POWER = auto()
    ZONE = auto()
    SIGN = auto()
    POSTFIX = auto()


T = TypeVar("T")

Rule = Generator[int, Expr, T]
"""A rule of the grammar. It yields a level, and is sent the expression that comes next, read up to
the first looser operator. So no rule calls another for an operand, and nesting needs no stack."""

Method = Callable[[Tokens, str, list[Expr]], Rule[Expr]]
"""The rule for the rest of `x.name(`, given the name and `[x]`."""

# The operators whose call has the symbol for its name.
SYMBOLS = {
    **dict.fromkeys(["=", "<>", "<", "<=", ">", ">="], Level.COMPARE),
    **dict.fromkeys(["~~", "~~*", "~~~"], Level.MATCH),
    "||": Level.CONCAT,
    **dict.fromkeys(["&", "|", "<<", ">>"], Level.BITS),
    **dict.fromkeys(["+", "-"], Level.ADD),
    **dict.fromkeys(["*", "/", "//", "%"], Level.MULTIPLY),
    "**": Level.POWER,
}

_BINARY: dict[str, tuple[Level, Callable[[Expr, Expr], Expr]]] = {
    **{symbol: (level, partial(forms.operator, symbol)) for symbol, level in SYMBOLS.items()},
    "~": (Level.MATCH, partial(forms.builtin, "regexp_matches")),
    "~*": (Level.MATCH, lambda a, b: forms.builtin("regexp_matches", a, b, Literal("i"))),
    "^@": (Level.CONCAT, partial(forms.builtin, "starts_with")),
    "->>": (Level.CONCAT, partial(forms.builtin, "json_extract_string")),
    "&&": (Level.CONCAT, partial(forms.builtin, "list_has_any")),
    "@>": (Level.CONCAT, partial(forms.builtin, "list_has_all")),
    "<@": (Level.CONCAT, lambda a, b: forms.builtin("list_has_all", b, a)),
    "<->": (Level.CONCAT, partial(forms.builtin, "list_distance")),
    "<=>": (Level.CONCAT, partial(forms.builtin, "list_cosine_distance")),
}
_SYNONYMS = {"==": "=", "!=": "<>", "^": "**", "GLOB": "~~~"}
_NEGATED = {"!~": "~", "!~*": "~*", "!~~": "~~", "!~~*": "~~*", "NOTNULL": "ISNULL"}
_QUANTIFIERS = {"ANY", "SOME", "ALL"}
_AFTER_NOT = {"LIKE", "ILIKE", "GLOB", "SIMILAR", "BETWEEN", "IN", "NULL"}

# The level of the operand, and the tree.
PREFIXES: dict[str, tuple[Level, Callable[[Expr], Expr]]] = {
    "NOT": (Level.NOT, forms.invert),
    "~": (Level.ADD, partial(forms.operator, "~")),
    "@": (Level.ADD, partial(forms.builtin, "abs")),
    "-": (Level.SIGN, forms.negate),
    "+": (Level.SIGN, partial(forms.operator, "+")),
}


def operators(tokens: Tokens, left: Expr, floor: int, method: Method) -> Rule[Expr]:
    """Apply to `left` the operators that follow it, while they bind at `floor` or tighter."""
    compared = False
    while True:
        worded = tokens.key == "NOT" and tokens.peek() in _AFTER_NOT
        written = tokens.peek() if worded else tokens.key
        key = "ISNULL" if worded and written == "NULL" else _ALIASES.get(written, written)
        level = _LEVELS.get(key, 0)
        if level < floor:
            return left
        if compared and level == Level.COMPARE:
            tokens.fail("comparisons do not chain: join them with AND")
        compared = level == Level.COMPARE
        if worded:
            tokens.take()
        tokens.take()
        if level == Level.COMPARE and tokens.key in _QUANTIFIERS:
            every = tokens.take().upper() == "ALL"
            tokens.expect("(")
            left = forms.quantified(key, left, (yield Level.OR), every)
            tokens.expect(")")
        elif key in _BINARY:
            # DuckDB reads `a + ~b & c` as `a + (~b & c)`.
            right = yield Level.BITS if tokens.key == "~" and level > Level.BITS else level + 1
            left = _BINARY[key][1](left, right)
        elif key in _POSTFIXES:
            left = _POSTFIXES[key][1](tokens, left)
        elif key == ".":
            left = yield from _member(tokens, left, method)
        else:
            left = yield from _PHRASES[key][1](tokens, left)
        if worded or written in _NEGATED:
            left = forms.invert(left)


def sequence(tokens: Tokens, close: str) -> Rule[list[Expr]]:
    """Expressions between commas, and then `close`."""
    items = []
    while tokens.key != close:
        items.append((yield Level.OR))
        if not tokens.accept(","):
            break
    tokens.expect(close)
    return items


def _member(tokens: Tokens, left: Expr, method: Method) -> Rule[Expr]:
    if tokens.key == "*":
        tokens.refuse("* (every column)")
    name = tokens.name()
    if tokens.accept("("):
        return (yield from method(tokens, name, [left]))
    return forms.field(left, name)


def _chain(kind: type[Expr], level: Level, tokens: Tokens, left: Expr) -> Rule[Expr]:
    arms = [left, (yield level + 1)]
    while tokens.accept(level.name):
        arms.append((yield level + 1))
    return kind(tuple(arms))


def _is(tokens: Tokens, left: Expr) -> Rule[Expr]:
    negated = tokens.accept("NOT")
    test: Expr
    if tokens.accept("NULL") or tokens.accept("UNKNOWN"):
        test = nodes.IsNull((left,))
    elif tokens.accept("DISTINCT", "FROM"):
        test = forms.operator("is distinct from", left, (yield Level.COMPARE))
    elif tokens.key in ("TRUE", "FALSE"):
        truth = Literal(tokens.take().upper() == "TRUE")
        test = forms.operator("is distinct from", nodes.Cast((left,), pa.bool_()), truth)
        negated = not negated
    else:
        tokens.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
    return forms.invert(test) if negated else test


def _like(name: str, tokens: Tokens, left: Expr) -> Rule[Expr]:
    pattern = yield Level.CONCAT
    escape = (yield Level.CONCAT) if tokens.accept("ESCAPE") else None
    return forms.like(name, left, pattern, escape)


def _similar(tokens: Tokens, left: Expr) -> Rule[Expr]:
    tokens.expect("TO")
    return forms.builtin("regexp_full_match", left, (yield Level.CONCAT))


def _between(tokens: Tokens, left: Expr) -> Rule[Expr]:
    low = yield Level.CONCAT
    tokens.expect("AND")
    return nodes.Between((left, low, (yield Level.CONCAT)))


def _in(tokens: Tokens, left: Expr) -> Rule[Expr]:
    if tokens.accept("("):
        return nodes.In((left, *(yield from sequence(tokens, ")"))))
    return forms.builtin("contains", (yield Level.CONCAT), left)


def _arrow(tokens: Tokens, left: Expr) -> Rule[Expr]:
    """As in DuckDB, `a -> b || c` is `a -> (b || c)`, though `a ->> b || c` is not."""
    path = yield Level.BITS
    while tokens.accept("||"):
        path = forms.operator("||", path, (yield Level.BITS))
    return forms.builtin("json_extract", left, path)


def _at_time_zone(tokens: Tokens, left: Expr) -> Rule[Expr]:
    tokens.expect("TIME")
    tokens.expect("ZONE")
    return forms.builtin("timezone", (yield Level.SIGN), left)


def _subscript(tokens: Tokens, left: Expr) -> Rule[Expr]:
    begin = None if tokens.key in (":", "::") else (yield Level.OR)
    if begin is not None and tokens.accept("]"):
        return forms.builtin("array_extract", left, begin)
    end = step = None
    if tokens.accept("::"):
        step = yield Level.OR
    else:
        if not tokens.accept(":"):
            tokens.unexpected('"]" or ":"')
        if tokens.key == "-" and tokens.peek() in (":", "]"):
            tokens.take()
        elif tokens.key not in (":", "]"):
            end = yield Level.OR
        if tokens.accept(":") and tokens.key != "]":
            step = yield Level.OR
    tokens.expect("]")
    return forms.sliced(left, begin, end, step)


_POSTFIXES: dict[str, tuple[Level, Callable[[Tokens, Expr], Expr]]] = {
    "ISNULL": (Level.IS, lambda _, left: nodes.IsNull((left,))),
    "!": (Level.POSTFIX, lambda _, left: forms.builtin("factorial", left)),
    "::": (Level.POSTFIX, lambda tokens, left: literals.cast(left, read_type(tokens))),
}

_PHRASES: dict[str, tuple[Level, Callable[[Tokens, Expr], Rule[Expr]]]] = {
    "OR": (Level.OR, partial(_chain, nodes.Or, Level.OR)),
    "AND": (Level.AND, partial(_chain, nodes.And, Level.AND)),
    "IS": (Level.IS, _is),
    "LIKE": (Level.MATCH, partial(_like, "like")),
    "ILIKE": (Level.MATCH, partial(_like, "ilike")),
    "SIMILAR": (Level.MATCH, _similar),
    "BETWEEN": (Level.MATCH, _between),
    "IN": (Level.MATCH, _in),
    "->": (Level.CONCAT, _arrow),
    "AT": (Level.ZONE, _at_time_zone),
    "[": (Level.POSTFIX, _subscript),
}

_ALIASES = _SYNONYMS | _NEGATED
_LEVELS: dict[str, int] = {
    ".": Level.POSTFIX,
    **{key: row[0] for table in (_BINARY, _POSTFIXES, _PHRASES) for key, row in table.items()},
}
