"""Decimals as text: `str`, `repr`, and formats in fixed-point notation."""

import re
from decimal import Decimal
from typing import NamedTuple

from udfkit.lower import Refusal, Static, Wide, compile_time, decline, implements, inside, outlined
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.integers import wide
from udfkit.lowlevel.intrinsics import most
from udfkit.lowlevel.strings import Text
from udfkit.stdlib.decimals.context import rule_named, setting
from udfkit.stdlib.decimals.number import Number
from udfkit.stdlib.decimals.rounding import TOO_LONG, coefficient_at

__udfkit_unchecked__ = True

_ZERO, _POINT, _COMMA = b"0.,"
_SPEC = r"(?s)(?:(.)?([<>=^]))?([-+ ])?(z)?(0)?([1-9][0-9]{0,3})?(,)?(?:\.(0|[1-9][0-9]?))?([fF%])?"


class _Format(NamedTuple):
    fill: str
    align: str
    plus: str
    drops_zero_sign: bool
    width: int
    grouped: bool
    places: int | None
    kind: str


@compile_time
def _parse_format(spec: str) -> _Format:
    if found := re.fullmatch(_SPEC, spec):
        fill, align, sign, z, zero, width, comma, places, kind = found.groups("")
        if not (zero and (align or comma)) and (kind or not places) and fill != "\0":
            return _Format(
                zero or fill or " ",
                "=" if zero else align or ">",
                sign.strip("-"),
                bool(z),
                int(width or 0),
                bool(comma),
                int(places) if places else None,
                kind,
            )
    raise Refusal(f"a Decimal is formatted with {spec!r}")


@outlined
def _fixed(digits: str, exponent: int, grouped: bool) -> str:
    """A coefficient's digits, with the zeros and the point that the exponent calls for."""
    data, size, _ = inside(digits)
    point = size + exponent
    start = to = reserve(2 * (size + abs(exponent)) + 2)
    for at in range(point - most(point, 1), most(point, size)):
        if at == point:
            to[0], to = _POINT, to + 1
        elif grouped and 0 < at < point and (point - at) % 3 == 0:
            to[0], to = _COMMA, to + 1
        to[0], to = data[at] if 0 <= at < size else _ZERO, to + 1
    commit(to)
    return Text(start, to - start, True)


@outlined
def _digits(coefficient: Wide) -> str:
    return str(coefficient)


@outlined
def _general(value: Decimal, grouped: bool, letter: str) -> str:
    """Without its sign, and in scientific notation if it is very small or has been rounded."""
    digits, exponent = _digits(inside(value).coefficient), inside(value).exponent
    adjusted = exponent + inside(digits).size - 1
    if exponent <= 0 and adjusted >= -6:
        return _fixed(digits, exponent, grouped)
    power = _digits(wide(abs(adjusted)))
    return (
        f"{_fixed(digits, exponent - adjusted, False)}{letter}{'-' if adjusted < 0 else '+'}{power}"
    )


def _letter() -> str:
    return "E" if setting("capitals") else "e"


@implements(str)
def to_text(value: Decimal) -> str:
    body = _general(value, False, _letter())
    return "-" + body if inside(value).negative else body


@implements(repr)
def represent(value: Decimal) -> str:
    return f"Decimal('{to_text(value)}')"


@implements(format)
def format_decimal(value: Decimal, format_spec: Static[str] = "") -> str:
    spec = _parse_format(format_spec)
    coefficient, exponent, negative = inside(value)
    if spec.kind:
        exponent += 2 * (spec.kind == "%")
        if spec.places is not None:
            exact, exponent = Number(coefficient, exponent, negative), -spec.places
            coefficient = coefficient_at(exact, exponent, rule_named(None))
            if coefficient == TOO_LONG:
                decline()
        exponent = 0 if coefficient == 0 and exponent > 0 else exponent
        body = _fixed(_digits(coefficient), exponent, spec.grouped)
        body = body + "%" if spec.kind == "%" else body
    else:
        body = _general(value, spec.grouped, _letter())
    sign = "-" if negative and not (spec.drops_zero_sign and coefficient == 0) else spec.plus
    if not spec.width:
        return sign + body
    room = most(spec.width - len(sign) - len(body), 0)
    if spec.align == "=":
        return f"{sign}{spec.fill * room}{body}"
    left = room if spec.align == ">" else room // 2 if spec.align == "^" else 0
    return f"{spec.fill * left}{sign}{body}{spec.fill * (room - left)}"
