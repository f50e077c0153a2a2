"""`template.format(...)` and `template % args`, taken apart at compile time like f-strings."""

import _string
import functools
import itertools
import operator
import re
import string
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any

from udfkit.lower import Refusal, decline, protocol
from udfkit.lower.errors import Unsupported
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, Value, constant, known, members, unpack
from udfkit.lowlevel.integers import wide, word
from udfkit.stdlib.numerals.formats import integer_as, integer_in_base, text_as
from udfkit.stdlib.numerals.reals import float_as
from udfkit.stdlib.numerals.specs import (
    ABSENT,
    LEFT,
    MOST_PRECISE,
    PLUS,
    RIGHT,
    SPACE,
    WIDEST,
    Spec,
)

__udfkit_unchecked__ = True

_CONVERSIONS: dict[str, Callable[[Any], str]] = {"s": str, "r": repr, "a": ascii}
_DIRECTIVE = r"%(?:\(([^()]*)\))?([-+ #0]*)(\*|[0-9]{0,17})(?:\.(\*|[0-9]{0,9}))?[hlL]?(.?)"


def _template(value: Value) -> str | None:
    if value.type.python is not str:
        return None
    if not isinstance(value.type, Const):
        raise Unsupported("a format template is not a constant")
    return str(known(value))


def _join(code: Any, pieces: list[Value]) -> Value:
    if all(isinstance(piece.type, Const) for piece in pieces):
        return constant("".join(map(known, pieces)))
    pieces = [piece for piece in pieces if piece != constant("")]
    return pieces[0] if len(pieces) == 1 else code.invoke(protocol.concatenate, *pieces)


@special(str.format, keywords=True)
def _format(code: Any, template: Value, /, *args: Value, **named: Value) -> Value | None:
    if (text := _template(template)) is None:
        return None
    arguments: dict[int | str, Value] = dict(enumerate(args)) | named
    positions, numbering = itertools.count(), set()

    def look_up(field: str) -> Value:
        first, steps = _string.formatter_field_name_split(field)
        if first == "" or isinstance(first, int):
            numbering.add(first == "")
        key = next(positions) if first == "" else first
        if key not in arguments or len(numbering) > 1:
            raise ValueError(f"no argument fits {{{field}}}")
        value = arguments[key]
        for is_attribute, name in steps:
            value = code.invoke(
                getattr if is_attribute else operator.getitem, value, constant(name)
            )
        return value

    def fill(text: str, depth: int) -> Iterator[Value]:
        for literal, field, spec, conversion in string.Formatter().parse(text):
            yield constant(literal)
            if field is None:
                continue
            if depth > 1 or (conversion and conversion not in _CONVERSIONS):
                raise ValueError(f"{{{field}}} is malformed")
            value = look_up(field)
            value = code.invoke(_CONVERSIONS[conversion], value) if conversion else value
            yield code.invoke(format, value, _join(code, list(fill(spec or "", depth + 1))))

    try:
        return _join(code, list(fill(text, 0)))
    except ValueError as error:
        raise Refusal(f"the template {text!r} is wrong: {error}") from None


def _as_text(value: Any, spec: Spec, convert: Any) -> str:
    return text_as(convert(value), spec)


def _character(value: Any) -> str:
    if isinstance(value, Integral):
        if not 0 <= int(value) <= 0x10FFFF:
            raise OverflowError
        return chr(int(value))
    if not isinstance(value, str) or len(value) != 1:
        raise TypeError
    return value


def _as_integer(value: Any, spec: Spec, at_least: int) -> str:
    is_needed_exactly = spec.kind != ord("d") and not isinstance(value, Integral)
    if value is None or isinstance(value, str | bytes) or is_needed_exactly:
        raise TypeError
    if at_least > 1:
        return integer_in_base(wide(int(value)), spec, at_least)
    return integer_as(int(value), spec)


def _as_float(value: Any, spec: Spec) -> str:
    if value is None or isinstance(value, str | bytes):
        raise TypeError
    return float_as(float(value), spec)


def _spec(flags: str, width: int, kind: str) -> Spec:
    if kind in _CONVERSIONS or kind == "c":
        return Spec(align=LEFT if "-" in flags else RIGHT, width=width)
    has_zero = "0" in flags and "-" not in flags
    return Spec(
        fill=ord("0") if has_zero else SPACE,
        align=LEFT if "-" in flags else 0,
        sign=PLUS if "+" in flags else SPACE if " " in flags else 0,
        is_alternate="#" in flags,
        has_zero=has_zero,
        width=width,
        kind=ord("d" if kind in "iu" else kind),
    )


def _stars(directive: re.Match[str]) -> int:
    return directive.group(3, 4).count("*")


def _starred(number: Any, limit: int) -> int:
    """The argument that a `*` takes."""
    if not isinstance(number, int):
        raise TypeError
    if not -limit <= number <= limit:
        decline()
    return word(number)


def _with_width(spec: Spec, if_negative: Spec, given: Any) -> Spec:
    width = _starred(given, WIDEST)
    return if_negative._replace(width=-width) if width < 0 else spec._replace(width=width)


def _precision(given: Any) -> int:
    return max(_starred(given, MOST_PRECISE), 0)


def _with_precision(spec: Spec, precision: int) -> Spec:
    return spec._replace(precision=precision)


def _directive(code: Any, found: re.Match[str], take: Callable[[], Value]) -> Value:
    """One formatted value. `take` gives the next argument."""
    _, flags, width, places, kind = found.groups()
    if width == "*":
        specs = (constant(_spec(either, 0, kind)) for either in (flags, flags + "-"))
        spec = code.invoke(_with_width, *specs, take())
    else:
        spec = constant(_spec(flags, int(width or 0), kind))
    if places == "*":
        precision = code.invoke(_precision, take())
    else:
        precision = constant(ABSENT if places is None else int(places or 0))
    if kind == "c":
        return code.invoke(_as_text, take(), spec, constant(_character))
    if kind in "diuoxX":
        return code.invoke(_as_integer, take(), spec, precision)
    if _stars(found):
        spec = code.invoke(_with_precision, spec, precision)
    else:
        spec = constant(_with_precision(known(spec), known(precision)))
    if kind in _CONVERSIONS:
        return code.invoke(_as_text, take(), spec, constant(_CONVERSIONS[kind]))
    return code.invoke(_as_float, take(), spec)


@special(operator.mod)
def _interpolate(code: Any, template: Value, given: Value) -> Value | None:
    if (text := _template(template)) is None:
        return None
    args = unpack(given)
    if args is None and any(issubclass(kind.python, tuple) for kind in members(given.type)):
        return None
    args, pieces, at = [given] if args is None else list(args), [], 0
    directives = list(re.finditer(_DIRECTIVE, text))
    keyed = {found[1] is not None for found in directives if found[0] != "%%"}
    count = sum(1 + _stars(found) for found in directives if found[0] != "%%")
    if not (issubclass(given.type.python, dict) if keyed == {True} else count == len(args)):
        raise Refusal(f"the arguments do not fit the template {text!r}")
    for found in directives:
        pieces.append(constant(text[at : found.start()] + "%" * (found[0] == "%%")))
        key, kind, at = found[1], found[5], found.end()
        if found[0] == "%%":
            continue
        is_known = kind and kind in "sracdiuoxXeEfFgG"
        if not is_known or len(keyed) > 1 or (key is not None and _stars(found)):
            raise Refusal(f"{found[0]!r} in a template is not compiled")
        if key is not None:
            args = [code.invoke(operator.getitem, given, constant(key))]
        pieces.append(_directive(code, found, functools.partial(args.pop, 0)))
    return _join(code, [*pieces, constant(text[at:])])
