"""What stands between SQL's operators: literals, names, calls and the keyword forms."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import forms, literals, nodes
from udfkit.expr.nodes import Cast, Column, Expr, Lambda, Literal
from udfkit.expr.sql import windows
from udfkit.expr.sql.operators import PREFIXES, Level, Rule, sequence
from udfkit.expr.sql.tokens import BYTES, NUMBER, RESERVED, STRING, Tokens
from udfkit.expr.sql.types import INTERVAL_UNITS, read_type, simple_types

# The words that are a value by themselves.
WORDS: dict[str, Expr] = {
    "NULL": forms.NULL,
    "TRUE": Literal(True),
    "FALSE": Literal(False),
    "CURRENT_DATE": forms.builtin("current_date"),
    "CURRENT_TIMESTAMP": forms.builtin("now"),
    "LOCALTIMESTAMP": Cast((forms.builtin("now"),), pa.timestamp("us")),
    "LOCALTIME": Cast((Cast((forms.builtin("now"),), pa.timestamp("us")),), pa.time64("us")),
}

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"(?:{_DIGITS})?(\.(?:{_DIGITS})?)?([eE][-+]?{_DIGITS})?"


def plain_literal(tokens: Tokens) -> Expr | None:
    """A number or a string that a comma follows: most of a long list, read with no rule."""
    if tokens.key not in (NUMBER, STRING) or tokens.peek() != ",":
        return None
    return _number(tokens) if tokens.key == NUMBER else Literal(tokens.take())


def operand(tokens: Tokens) -> Rule[Expr]:
    key = tokens.key
    if key == NUMBER:
        return _number(tokens)
    if key == STRING:
        return Literal(tokens.take())
    if key == BYTES:
        if not re.fullmatch("(?:[0-9a-fA-F]{2})*", tokens.text):
            tokens.fail("a blob needs two hexadecimal digits for each byte")
        return Literal(bytes.fromhex(tokens.take()), pa.binary())
    if key in PREFIXES:
        tokens.take()
        level, build = PREFIXES[key]
        return build((yield level))
    for opening in (key, tokens.peek()), (key,):
        if opening in _OPENINGS:
            tokens.accept(*opening)
            return (yield from _OPENINGS[opening](tokens))
    if key == "INTERVAL" and tokens.peek() in (STRING, NUMBER, "("):
        return (yield from _interval(tokens))
    if key in simple_types() and _is_typed_literal(tokens):
        type = read_type(tokens)
        return Cast((Literal(tokens.expect(STRING)),), type)
    if tokens.is_name() and tokens.peek() == "(" and key not in NOT_FUNCTIONS:
        name = tokens.take()
        tokens.take()
        return (yield from _KEYWORD_CALLS.get(key, call)(tokens, name, []))
    if tokens.peek(5) == "(" and tokens.accept("SYSTEM", ".", "MAIN", "."):
        name = tokens.name()
        tokens.take()
        return (yield from call(tokens, name, [], builtin=True))
    return _word(tokens)


NOT_FUNCTIONS = RESERVED | {"EXISTS", "VALUES", "COLUMNS"}


def _word(tokens: Tokens) -> Expr:
    key = tokens.key
    if key in WORDS:
        tokens.take()
        return WORDS[key]
    if key == "*" or (key, tokens.peek()) == ("COLUMNS", "("):
        tokens.refuse("* (every column)" if key == "*" else "COLUMNS(...)")
    if not tokens.is_name() or tokens.peek() == "(":
        tokens.unexpected("an expression")
    if key in RESERVED:
        tokens.unexpected("an expression (a name that is a keyword needs double quotes)")
    return Column((tokens.take(),))


def _number(tokens: Tokens) -> Expr:
    text = tokens.text
    if len(text) <= literals.MAX_DIGITS and text.isdigit():
        return Literal(int(tokens.take()))
    if not (match := re.fullmatch(_NUMBER, text)):
        tokens.fail("this is not a number")
    fraction, exponent = match.groups()
    if not (fraction or exponent) and Decimal(text) >= literals.INTEGERS.stop:
        tokens.fail("an integer must fit 128 bits; add e0 to make it a DOUBLE")
    tokens.take()
    if exponent or (fraction and sum(map(str.isdigit, text)) > literals.MAX_DIGITS):
        return literals.literal(float(text))
    return Literal(Decimal(text) if fraction else int(Decimal(text)))


def _is_typed_literal(tokens: Tokens) -> bool:
    """Whether a type's name begins `DECIMAL(4, 1) '1.5'` or the like, and not a call."""
    ahead = 1
    if tokens.peek() == "(":
        ahead = 6 if tokens.peek(3) == "," else 4
        if tokens.peek(2) != NUMBER or tokens.peek(ahead - 1) != ")":
            return False
    return tokens.peek(ahead) in (STRING, "WITH", "WITHOUT", "PRECISION", "VARYING")


def _interval(tokens: Tokens) -> Rule[Expr]:
    tokens.take()
    amount = yield from operand(tokens)
    if tokens.key not in INTERVAL_UNITS:
        return Cast((amount,), pa.month_day_nano_interval())
    name = INTERVAL_UNITS[tokens.take().upper()]
    if tokens.key == "TO":
        tokens.fail("an interval from one unit TO another is not supported")
    match amount:
        case Literal(value=int() | str() as count) if re.fullmatch("-?[0-9]{1,9}", str(count)):
            return forms.builtin(name, Literal(int(count)))
    amount = Cast((amount,), pa.float64())
    if name not in ("to_seconds", "to_milliseconds"):
        wide = name in ("to_hours", "to_minutes", "to_microseconds")
        amount = Cast((forms.builtin("trunc", amount),), pa.int64() if wide else pa.int32())
    return forms.builtin(name, amount)


def call(tokens: Tokens, name: str, args: list[Expr], builtin: bool = False) -> Rule[Expr]:
    """The rest of a call, after its "(" and any `args` that are known."""
    start = tokens.position - 2
    names: list[str] = []
    distinct = tokens.accept("DISTINCT")
    if name.lower() == "count" and (tokens.key, tokens.peek()) == ("*", ")") and not distinct:
        tokens.take()
    while tokens.key not in (")", "ORDER"):
        if tokens.peek() in (":=", "=>"):
            names.append(tokens.name())
            tokens.take()
        elif names:
            tokens.fail("an argument with no name cannot follow a named one")
        takes_lambda = len(args) == 1 and name.lower() in forms.LAMBDA_TAKERS
        args.append((yield from _argument(tokens, takes_lambda)))
        if not tokens.accept(","):
            break
    order = yield from windows.order_by(tokens)
    if tokens.key == "IGNORE":
        tokens.fail("IGNORE NULLS is not supported: use FILTER (WHERE ... IS NOT NULL)")
    tokens.expect(")")
    if tokens.key == "WITHIN":
        tokens.fail("WITHIN GROUP is not supported: put ORDER BY inside the call")
    node = _checked(tokens, start, partial(forms.call, name, args, names))
    if builtin and isinstance(node, nodes.Call):
        node = replace(node, builtin=True)
    condition = yield from windows.condition(tokens)
    node = _checked(tokens, start, partial(forms.aggregate, node, condition, order, distinct))
    return (yield from windows.over(tokens, node))


def _checked(tokens: Tokens, start: int, build: Callable[[], Expr]) -> Expr:
    """Give a place to a fault that `forms` finds."""
    try:
        return build()
    except BindError as error:
        tokens.fail(str(error), start)


def _argument(tokens: Tokens, takes_lambda: bool) -> Rule[Expr]:
    """An expression, or the older spelling of a lambda: `x -> body` or `(x, i) -> body`.

    Where the callee takes no lambda, `x -> path` reads JSON.
    """
    ahead = 0
    if tokens.key == "(":
        ahead = 2
        while tokens.is_name(ahead - 1) and tokens.peek(ahead) == ",":
            ahead += 2
    has_arrow = tokens.peek(ahead + 1) == "->" and (not ahead or tokens.peek(ahead) == ")")
    if not (has_arrow and takes_lambda):
        return (yield Level.OR)
    enclosed = tokens.accept("(")
    parameters = _parameters(tokens)
    if enclosed:
        tokens.expect(")")
    tokens.expect("->")
    return Lambda(((yield Level.OR),), parameters)


def _parameters(tokens: Tokens) -> tuple[str, ...]:
    names = [tokens.name()]
    while tokens.accept(","):
        names.append(tokens.name())
    return tuple(names)


def _lambda(tokens: Tokens) -> Rule[Expr]:
    parameters = _parameters(tokens)
    tokens.expect(":")
    return Lambda(((yield Level.OR),), parameters)


def _parentheses(tokens: Tokens) -> Rule[Expr]:
    first = yield Level.OR
    if tokens.accept(","):
        return forms.builtin("row", first, *(yield from sequence(tokens, ")")))
    tokens.expect(")")
    return (yield from windows.over(tokens, first))


def _list(tokens: Tokens) -> Rule[Expr]:
    if tokens.accept("]"):
        return forms.builtin("list_value")
    first = yield Level.OR
    if tokens.accept("FOR"):
        return (yield from _comprehension(tokens, first))
    if tokens.accept(","):
        return forms.builtin("list_value", first, *(yield from sequence(tokens, "]")))
    tokens.expect("]")
    return forms.builtin("list_value", first)


def _comprehension(tokens: Tokens, result: Expr) -> Rule[Expr]:
    parameters = _parameters(tokens)
    tokens.expect("IN")
    items = yield Level.OR
    condition = (yield Level.OR) if tokens.accept("IF") else None
    tokens.expect("]")
    if condition is not None and len(parameters) > 1:
        # The index counts the items before the filter, so each result is computed beside its test.
        pair = forms.struct(["keep", "result"], [condition, result])
        items = forms.builtin("list_transform", items, Lambda((pair,), parameters))
        parameters = ("pair",)
        condition, result = Column(("pair", "keep")), Column(("pair", "result"))
    if condition is not None:
        items = forms.builtin("list_filter", items, Lambda((condition,), parameters))
    return forms.builtin("list_transform", items, Lambda((result,), parameters))


def _struct(tokens: Tokens) -> Rule[Expr]:
    start = tokens.position - 1
    names, values = [], []
    while tokens.key != "}":
        names.append(tokens.take() if tokens.key == STRING else tokens.name())
        tokens.expect(":")
        values.append((yield Level.OR))
        if not tokens.accept(","):
            break
    tokens.expect("}")
    return _checked(tokens, start, partial(forms.struct, names, values))


def _map(tokens: Tokens) -> Rule[Expr]:
    keys, values = [], []
    while tokens.key != "}":
        keys.append((yield Level.OR))
        tokens.expect(":")
        values.append((yield Level.OR))
        if not tokens.accept(","):
            break
    tokens.expect("}")
    return forms.mapping(keys, values)


def _case(tokens: Tokens) -> Rule[Expr]:
    subject = None if tokens.key == "WHEN" else (yield Level.OR)
    args: list[Expr] = []
    while not args or tokens.key == "WHEN":
        tokens.expect("WHEN")
        test = yield Level.OR
        tokens.expect("THEN")
        args += test if subject is None else forms.operator("=", subject, test), (yield Level.OR)
    otherwise = (yield Level.OR) if tokens.accept("ELSE") else forms.NULL
    tokens.expect("END")
    return nodes.Case((*args, otherwise))


def _cast(tokens: Tokens, lenient: bool) -> Rule[Expr]:
    value = yield Level.OR
    tokens.expect("AS")
    type = read_type(tokens)
    tokens.expect(")")
    return literals.cast(value, type, lenient)


_OPENINGS: dict[tuple[str, ...], Callable[[Tokens], Rule[Expr]]] = {
    ("(",): _parentheses,
    ("[",): _list,
    ("{",): _struct,
    ("CASE",): _case,
    ("LAMBDA",): _lambda,
    ("ARRAY", "["): _list,
    ("MAP", "{"): _map,
    ("CAST", "("): partial(_cast, lenient=False),
    ("TRY_CAST", "("): partial(_cast, lenient=True),
}


def _plain_call(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    """The rest of a call that could have had keywords after its first argument, and does not."""
    if tokens.key != ")":
        tokens.expect(",")
    return (yield from call(tokens, name, args))


def _extract(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    if tokens.peek() != "FROM":
        return (yield from call(tokens, name, args))
    part = tokens.take() if tokens.key == STRING else tokens.name()
    tokens.take()
    value = yield Level.OR
    tokens.expect(")")
    return forms.builtin("date_part", Literal(part.lower()), value)


def _position(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    needle = yield Level.CONCAT
    if not tokens.accept("IN"):
        return (yield from _plain_call(tokens, name, [needle]))
    text = yield Level.OR
    tokens.expect(")")
    return forms.builtin("instr", text, needle)


def _substring(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    text = yield Level.OR
    if tokens.key not in ("FROM", "FOR"):
        return (yield from _plain_call(tokens, name, [text]))
    start = (yield Level.OR) if tokens.accept("FROM") else Literal(1)
    return (yield from _with_length(tokens, "substring", text, start))


def _overlay(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    text = yield Level.OR
    if not tokens.accept("PLACING"):
        return (yield from _plain_call(tokens, name, [text]))
    replacement = yield Level.OR
    tokens.expect("FROM")
    return (yield from _with_length(tokens, "overlay", text, replacement, (yield Level.OR)))


def _with_length(tokens: Tokens, name: str, *args: Expr) -> Rule[Expr]:
    """The end of a call that may have `FOR length`."""
    length = [(yield Level.OR)] if tokens.accept("FOR") else []
    tokens.expect(")")
    return forms.builtin(name, *args, *length)


_TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}


def _trim(tokens: Tokens, name: str, args: list[Expr]) -> Rule[Expr]:
    side = tokens.take().upper() if tokens.key in _TRIMS else None
    first = [] if tokens.key == "FROM" else [(yield Level.OR)]
    if tokens.accept("FROM"):
        first.insert(0, (yield Level.OR))
    elif side is None:
        return (yield from _plain_call(tokens, name, first))
    if tokens.accept(","):
        first.append((yield Level.OR))
    tokens.expect(")")
    return forms.builtin(_TRIMS[side or "BOTH"], *first)


_KEYWORD_CALLS = {
    "EXTRACT": _extract,
    "OVERLAY": _overlay,
    "POSITION": _position,
    "SUBSTRING": _substring,
    "TRIM": _trim,
}
