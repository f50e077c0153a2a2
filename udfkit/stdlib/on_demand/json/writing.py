"""`json.dumps`."""

import json
import math
from operator import itemgetter
from typing import Any, NamedTuple

from udfkit.lower import (
    PADDING,
    Static,
    compile_time,
    implements,
    inside,
    outlined,
    table,
)
from udfkit.lowlevel.intrinsics import (
    equal_lanes,
    high_lanes,
    least,
    load_lanes,
    splat,
    trailing_zeros,
)
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.documents import BACKSLASH, ESCAPES, QUOTE, needs_escape
from udfkit.stdlib.text import buffer, utf8
from udfkit.stdlib.text.buffer import Buffer, put_byte, put_value

__udfkit_unchecked__ = True

_LETTERS = {byte: letter for letter, byte in ESCAPES.items() if letter != ord("/")}
_LETTER_OF = bytes(_LETTERS.get(byte, 0) for byte in range(256))
_DELETE = 0x7F


class _Style(NamedTuple):
    """The options of one call."""

    indent: str | None
    comma: str
    colon: str
    sort_keys: bool
    ensure_ascii: bool
    allow_nan: bool
    is_ascii: bool


@compile_time
def _style(indent: Any, separators: Any, sort_keys: Any, ascii: Any, allow_nan: Any) -> _Style:
    comma, colon = (", " if indent is None else ",", ": ") if separators is None else separators
    indent = " " * indent if isinstance(indent, int) else indent
    is_ascii = bool(ascii) and (comma + colon + (indent or "")).isascii()
    return _Style(indent, comma, colon, bool(sort_keys), bool(ascii), bool(allow_nan), is_ascii)


@implements(json.dumps, fold=False)
def dumps(
    obj: Any,
    *,
    ensure_ascii: Static[int] = True,
    allow_nan: Static[int] = True,
    indent: Static[int | str | None] = None,
    separators: Static[tuple[str, str] | None] = None,
    default: Any = None,
    sort_keys: Static[int] = False,
) -> str:
    style = _style(indent, separators, sort_keys, ensure_ascii, allow_nan)
    return buffer.finish(_write(buffer.new(), obj, style, default, 0), "", style.is_ascii)


def _put_unit(out: Buffer, unit: int) -> Buffer:
    out = put_value(out, "\\u")
    for shift in (12, 8, 4, 0):
        out = put_byte(out, table(b"0123456789abcdef")[unit >> shift & 15])
    return out


@outlined
def _put_string(out: Buffer, text: str, ensure_ascii: Static[bool]) -> Buffer:
    at, size, _ = inside(text)
    spend_on(size)
    out, end = put_byte(out, QUOTE), at + size
    while at < end:
        stops = needs_escape(at) | 1 << least(end - at, PADDING)
        if ensure_ascii:
            stops |= high_lanes(load_lanes(at)) | equal_lanes(load_lanes(at), splat(_DELETE))
        plain = trailing_zeros(stops)
        out, at = buffer.put(out, at, plain), at + plain
        if plain == PADDING or at == end:
            continue
        code, step = utf8.read(at)
        if letter := table(_LETTER_OF)[at[0]]:
            out = put_byte(put_byte(out, BACKSLASH), letter)
        elif code < 0x10000:
            out = _put_unit(out, code)
        else:
            out = _put_unit(_put_unit(out, 0xD800 + (code - 0x10000 >> 10)), 0xDC00 | code & 1023)
        at += step
    return put_byte(out, QUOTE)


def _spelled(value: Any, style: _Style) -> str:
    """A scalar as text. Only a key can be of any other class."""
    if type(value) is str:
        return value
    if value is None:
        return "null"
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is float and not math.isfinite(value):
        if not style.allow_nan:
            raise ValueError
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    if type(value) in (int, float):
        return repr(value)
    if isinstance(value, int | float | str):
        return _spelled(_plain(value), style)
    raise TypeError


def _plain(value: Any) -> Any:
    """What an instance of a subclass is written as."""
    return float(value) if isinstance(value, float) else value.value


def _put_scalar(value: Any, out: Buffer, style: _Style) -> Buffer:
    text = _spelled(value, style)
    return (
        _put_string(out, text, style.ensure_ascii)
        if isinstance(value, str)
        else put_value(out, text)
    )


def _new_line(out: Buffer, style: _Style, depth: int) -> Buffer:
    if style.indent is not None:
        out = put_byte(out, ord("\n"))
        for _ in range(depth):
            out = put_value(out, style.indent)
    return out


def _begin_item(out: Buffer, is_first: bool, style: _Style, depth: int) -> Buffer:
    return _new_line(out if is_first else put_value(out, style.comma), style, depth + 1)


@outlined
def _write(out: Buffer, value: Any, style: Static[_Style], default: Any, depth: int) -> Buffer:
    """One function for every class, since only a function that calls itself can recurse."""
    is_first = True
    if isinstance(value, dict):
        out = put_byte(out, ord("{"))
        for key, item in (
            sorted(value.items(), key=itemgetter(0)) if style.sort_keys else value.items()
        ):
            out, is_first = _begin_item(out, is_first, style, depth), False
            out = _put_string(out, by_member(_spelled, key, style), style.ensure_ascii)
            out = _write(put_value(out, style.colon), item, style, default, depth + 1)
    elif isinstance(value, list | tuple):
        out = put_byte(out, ord("["))
        for item in value:
            out, is_first = _begin_item(out, is_first, style, depth), False
            out = _write(out, item, style, default, depth + 1)
    elif isinstance(value, int | float | str | None):
        return by_member(_put_scalar, value, out, style)
    elif default is None:
        raise TypeError
    else:
        return _write(out, default(value), style, default, depth)
    out = out if is_first else _new_line(out, style, depth)
    return put_byte(out, ord("}") if isinstance(value, dict) else ord("]"))
