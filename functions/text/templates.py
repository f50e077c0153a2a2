"""`format` and `printf`, whose templates become Python's format specs when a plan is bound."""

import itertools
import re
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit import udf
from udfkit.native import HUGEINT, Constant, Stored, wrap
from udfkit_functions._calls import cast_between

_SPEC = r"(?s)((?:.?[<>^=])?)([-+ ]?)(#?)(0?)(\d*)([,_]?)((?:\.\d+)?)([a-zA-Z]?)"
_DIRECTIVE = r"(?s)%(?:(\d+)\$)?([-+ #0]*)(\d*)([,_]?)((?:\.\d+)?)(?:ll?|[jztL])?(.?)"
_KINDS = {"integer": "dxXob", "float": "eEfFgG", "text": "s"}
_WIDEST = 10_000

Writer = Callable[[Any], str]


class Field(NamedTuple):
    """Some text, and then an argument."""

    before: str
    position: int
    write: Writer


Filling = tuple[tuple[Field, ...], str]
"""The fields, and the text after the last."""


def _reader(type: pa.DataType, kind: str) -> tuple[str, Callable[[Any], Any]]:
    """What an argument is formatted as, and how it becomes that."""
    if pa.types.is_integer(type) or type == HUGEINT or (type == pa.bool_() and kind not in "s"):
        return "integer", lambda value: int(value)
    if pa.types.is_floating(type) or pa.types.is_decimal(type):
        return "float", cast_between(type, pa.float64())
    to_text = cast_between(type, pa.string())
    return "text", lambda value: to_text(value).decode()


def _reader_at(types: Sequence[pa.DataType], position: int, kind: str) -> tuple[str, Any]:
    if not 0 <= position < len(types):
        raise ValueError("the template has more fields than there are arguments")
    family, read = _reader(types[position], kind)
    if kind not in _KINDS[family] and types[position] != pa.null():
        raise ValueError(f"the type {kind!r} in the template does not fit {types[position]}")
    return family, read


def _check(family: str, spec: str) -> None:
    if any(int(number) > _WIDEST for number in re.findall(r"\d+", spec)):
        raise ValueError(f"a width or precision in the template is over {_WIDEST}")
    if "#" in spec and spec.endswith("o"):
        raise ValueError("the # flag is not supported for octal. Write the 0 in the template")
    format({"integer": 0, "float": 0.0, "text": ""}[family], spec)


def _brace_writer(types: Sequence[pa.DataType], position: int, spec: str) -> Writer:
    if not (found := re.fullmatch(_SPEC, spec)):
        raise ValueError(f"{spec!r} in the template is not a format spec that udfkit knows")
    family, read = _reader_at(types, position, found[8])
    _check(family, spec)
    return lambda value: format(read(value), spec)


def _read_braces(template: str, args_type: Sequence[pa.DataType]) -> Filling:
    fields, before, positions = [], "", itertools.count()
    for literal, name, spec, conversion in string.Formatter().parse(template):
        before += literal
        if name is None:
            continue
        if conversion or not re.fullmatch("[0-9]*", name):
            raise ValueError("a field of the template must be {} or {position}, with any spec")
        position = int(name) if name else next(positions)
        fields.append(Field(before, position, _brace_writer(args_type, position, spec or "")))
        before = ""
    return tuple(fields), before


def _percent_writer(types: Sequence[pa.DataType], position: int, found: re.Match[str]) -> Writer:
    _, flags, width, grouping, precision, letter = found.groups()
    kind = {"i": "d", "u": "d", "c": "d", "": "%"}.get(letter, letter)
    family, read = _reader_at(types, position, kind)
    align = "<" if "-" in flags else ">"
    if family == "text" or letter == "c":
        spec, spell = f"{align}{width}{precision}", chr if letter == "c" else str
        _check("text", spec)
        return lambda value: format(spell(read(value)), spec)
    sign, alternate = "+" if "+" in flags else " " * (" " in flags), "#" * ("#" in flags)
    if family == "integer" and precision:
        digits = int(precision[1:])
        size = digits + 2 * bool(alternate and kind != "d")
        specs = [f"{sign}{alternate}0{size + extra}{kind}" for extra in (bool(sign), 1)]
        outer = f"{align}{width}"
    else:
        padding = "0=" if "0" in flags and align == ">" else align
        specs, outer = [f"{padding}{sign}{alternate}{width}{grouping}{precision}{kind}"] * 2, ""
    (spec, if_negative), is_unsigned = specs, letter in "uxXob" and types[position] != HUGEINT
    _check(family, spec)
    _check("text", outer)

    def write(value: Any) -> str:
        number = wrap(read(value), 64, False) if is_unsigned else read(value)
        if spec != if_negative and number < 0:
            return format(format(number, if_negative), outer)
        return format(format(number, spec), outer)

    return write


def _read_percents(template: str, args_type: Sequence[pa.DataType]) -> Filling:
    fields, before, at, positions = [], "", 0, itertools.count()
    for found in re.finditer(_DIRECTIVE, template):
        before, at = before + template[at : found.start()], found.end()
        if found[0] == "%%":
            before += "%"
            continue
        position = int(found[1]) - 1 if found[1] else next(positions)
        fields.append(Field(before, position, _percent_writer(args_type, position, found)))
        before = ""
    return tuple(fields), before + template[at:]


def _fill(filling: Filling, args: tuple[Any, ...]) -> str:
    text = ""
    for before, position, write in filling[0]:
        text = f"{text}{before}{write(args[position])}"
    return text + filling[1]


@udf(name="format", prepare=_read_braces)
def format_(template: Constant[str], *args: Stored, state: Filling) -> str:
    """The template with each `{}` replaced by an argument. A field may have a format spec.

    >>> format("{} of {:,.1f}", "mean", 1234.56)
    'mean of 1,234.6'
    """
    return _fill(state, args)


@udf(prepare=_read_percents)
def printf(template: Constant[str], *args: Stored, state: Filling) -> str:
    """The template with each of `%s`, `%d`, `%f` and their kin replaced by an argument.

    >>> printf("%s: %05d", "id", 42)
    'id: 00042'
    """
    return _fill(state, args)
