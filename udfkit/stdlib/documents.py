"""The JSON reader, which `json.loads` and SQL share: it checks a text and links a node per value.

It reads a copy that ends in a zero byte, which no rule accepts, so nothing tests for the end.
Strings are unescaped where they lie. Numbers stay text until someone wants them.
"""

import ctypes
from ctypes import c_int32, c_int64, c_void_p
from typing import Any, NamedTuple

from udfkit import native
from udfkit.lower import (
    PADDING,
    Address,
    Fields,
    Static,
    compile_time,
    decline,
    implements,
    inside,
    outlined,
    represents,
    table,
)
from udfkit.lowlevel import strings
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import (
    below,
    copy,
    equal_lanes,
    least,
    load_lanes,
    low_bits,
    move,
    range_lanes,
    shift_down,
    splat,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.strings import WINDOW, Bytes
from udfkit.lowlevel.task import spend_on
from udfkit.native import JsonNode
from udfkit.stdlib.numerals.digits import ZERO
from udfkit.stdlib.numerals.scanning import digit_lanes, is_digit
from udfkit.stdlib.numerals.specs import LOWER_CASE, MINUS, PLUS, POINT, SPACE
from udfkit.stdlib.text import utf8

__udfkit_unchecked__ = True

QUOTE, BACKSLASH = b'"\\'
ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'))
"""The byte that each letter stands for after a backslash."""
_UNESCAPED = bytes(ESCAPES.get(byte, 0) for byte in range(256))
_MAX_DEPTH = 200
"""CPython's limit depends on its stack, so deeper documents are for it to judge."""
_MAX_DIGITS = 640
"""Likewise for longer numbers: this is the least that `sys.set_int_max_str_digits` accepts."""


class Node(ctypes.Structure):
    """One value. `data` and `size` are a scalar's text, or a container's first node and count."""

    _fields_ = (
        ("kind", c_int32),
        ("searches", c_int32),  # For whoever reads the tree.
        ("data", c_void_p),
        ("size", c_int64),
        ("key", c_void_p),
        ("key_size", c_int64),
        ("next", c_void_p),  # While a container is being read, the container around it.
    )


NODE_SIZE = ctypes.sizeof(Node)
_BATCH = 32
"""Nodes are allocated so many at a time."""
_FIRST, _NEXT = Node.data.offset, Node.next.offset


def needs_escape(data: Address) -> int:
    """A bit for each of 32 bytes that cannot stand for itself in a string."""
    lanes = load_lanes(data)
    marks = equal_lanes(lanes, splat(QUOTE)) | equal_lanes(lanes, splat(BACKSLASH))
    return marks | range_lanes(lanes, splat(0), splat(SPACE))


class _Window(NamedTuple):
    """What `needs_escape` found in 64 bytes. The strings there need not wait for a load."""

    start: Address
    marks: int


def _window(start: Address) -> _Window:
    return _Window(start, needs_escape(start) | needs_escape(start + PADDING) << PADDING)


def _next_mark(at: Address, window: _Window) -> tuple[Address, _Window]:
    """The first byte from `at` on that needs an escape."""
    marks = shift_down(window.marks, at - window.start)
    if unlikely(marks == 0 or at - window.start >= WINDOW):
        while unlikely((window := _window(at)).marks == 0):
            at += WINDOW
        marks = window.marks
    return at + trailing_zeros(marks), window


def _skip_space(at: Address) -> Address:
    while at[0] == SPACE:
        at += 1
    if unlikely(at[0] < SPACE):
        while at[0] == SPACE or at[0] == 10 or at[0] == 9 or at[0] == 13:
            at += 1
    return at


def _more_digits(at: Address, is_sql: bool) -> Address:
    if not is_digit(at[0]):
        return at
    start = at
    while unlikely((others := ~digit_lanes(at) & low_bits(PADDING)) == 0):
        at += PADDING
        if not is_sql and at - start > _MAX_DIGITS - 2 * PADDING:
            decline()
    return at + trailing_zeros(others)


def _digits(at: Address, is_sql: bool) -> Address:
    if unlikely(not is_digit(at[0])):
        raise ValueError
    return _more_digits(at + 1, is_sql)


def _code_unit(at: Address) -> int:
    """Of the four hexadecimal digits after `\\u`."""
    unit = 0
    for byte in (at[2], at[3], at[4], at[5]):
        if not (is_digit(byte) or ord("a") <= byte | LOWER_CASE <= ord("f")):
            raise ValueError
        unit = unit << 4 | (byte & 15) + 9 * (byte >> 6)
    return unit


@outlined
def _unescape(at: Address, is_sql: Static[bool]) -> tuple[Address, Address]:
    """From a string's first escape: where its contents end now, and its closing quote."""
    to, window = at, _Window(at, 0)
    while at[0] != QUOTE:
        if at[0] != BACKSLASH:
            raise ValueError
        if byte := table(_UNESCAPED)[at[1]]:
            to[0], to, at = byte, to + 1, at + 2
        elif at[1] == ord("u"):
            code, at = _code_unit(at), at + 6
            if code >> 10 == 0xD800 >> 10 and _starts(at, b"\\u") and _code_unit(at) >> 10 == 55:
                code, at = 0x10000 + ((code & 1023) << 10 | _code_unit(at) & 1023), at + 6
            if utf8.is_surrogate(code):
                if is_sql:
                    raise ValueError
                decline()
            to = utf8.write(to, code)
        else:
            raise ValueError
        mark, window = _next_mark(at, window)
        move(to, at, mark - at)
        to, at = to + (mark - at), mark
    return to, at


def _string(start: Address, window: _Window, is_sql: bool) -> tuple[int, Address, _Window]:
    """From after a string's opening quote: the size of its contents, and what follows it."""
    end, window = _next_mark(start, window)
    quote = end
    if unlikely(quote[0] != QUOTE):
        end, quote = _unescape(quote, is_sql)
    return end - start, quote + 1, window


@compile_time
def _as_word(text: bytes) -> tuple[int, int]:
    mask = b"\xff" * len(text)
    word, ones = (int.from_bytes(x.ljust(8, b"\0"), "little", signed=True) for x in (text, mask))
    return word, ones


def _starts(at: Address, text: bytes, in_any_case: bool = False) -> bool:
    word, mask = _as_word(text)
    return (at.view(c_int64)[0] | (0x2020202020202020 if in_any_case else 0)) & mask == word


def _not_finite(at: Address, is_signed: bool, is_sql: bool) -> Address:
    if is_sql:
        if _starts(at, b"infinity", True):
            return at + 8
        if _starts(at, b"inf", True) or _starts(at, b"nan", True):
            return at + 3
    elif _starts(at, b"Infinity"):
        return at + 8
    elif _starts(at, b"NaN") and not is_signed:
        return at + 3
    raise ValueError


def _bare_value(start: Address, is_sql: bool) -> tuple[int, Address]:
    """The kind and the end of a number or a word."""
    if not unlikely(not below(start[0] - ord("1"), 9)):
        at = _more_digits(start + 1, is_sql)
    elif _starts(start, b"true"):
        return JsonNode.BOOLEAN, start + 4
    elif _starts(start, b"false"):
        return JsonNode.BOOLEAN, start + 5
    elif _starts(start, b"null"):
        return JsonNode.NULL, start + 4
    elif is_digit((at := start + (start[0] == MINUS))[0]):
        at = at + 1 if at[0] == ZERO else _more_digits(at + 1, is_sql)
    else:
        return JsonNode.REAL, _not_finite(at, at != start, is_sql)
    kind = JsonNode.INTEGER
    if at[0] == POINT:
        kind, at = JsonNode.REAL, _digits(at + 1, is_sql)
    if unlikely(at[0] | LOWER_CASE == ord("e")):
        kind, at = JsonNode.REAL, _digits(at + 1 + (at[1] == MINUS or at[1] == PLUS), is_sql)
    return kind, at


@outlined
def read(data: Address, size: int, is_sql: Static[bool]) -> Any:
    """The root node of valid UTF-8, by CPython's rules or by SQL's. ValueError if malformed."""
    spend_on(size)
    at = allocate(size + WINDOW)
    end = copy(at, data, size)
    end[0] = 0
    top = parent = node = allocate(_BATCH * NODE_SIZE).view(Node)
    # From the text itself: loads from the copy would wait for its stores.
    marks = strings.window(needs_escape, data, least(size, WINDOW))
    top.kind, last, window = JsonNode.NULL, top + (_BATCH - 1), _Window(at, marks)
    link, closer, depth = _link(top, _FIRST), 0, 0
    while True:
        if unlikely(node == last):
            node = allocate(_BATCH * NODE_SIZE).view(Node)
            last = node + (_BATCH - 1)
        else:
            node += 1
        link[0], link = node, _link(node, _NEXT)
        parent.size += 1
        at = _skip_space(at)
        if closer == ord("}"):
            if unlikely(at[0] != QUOTE):
                raise ValueError
            node.key = at + 1
            node.key_size, at, window = _string(at + 1, window, is_sql)
            if unlikely(at[0] != ord(":")) and (at := _skip_space(at))[0] != ord(":"):
                raise ValueError
            at = _skip_space(at + 1)
        else:
            node.key, node.key_size = at, 0
        if at[0] == QUOTE:
            node.kind, node.data = JsonNode.STRING, at + 1
            node.size, at, window = _string(at + 1, window, is_sql)
        elif at[0] | LOWER_CASE == ord("{"):
            depth += 1
            if not is_sql and unlikely(depth > _MAX_DEPTH):
                decline()
            node.kind = JsonNode.OBJECT if at[0] == ord("{") else JsonNode.ARRAY
            node.searches, node.size, node.next = 0, 0, parent
            parent, link, closer = node, _link(node, _FIRST), _closer(node)
            if (at := _skip_space(at + 1))[0] != closer:
                continue
        else:
            node.data = start = at
            node.kind, at = _bare_value(start, is_sql)
            node.size = at - start
        while True:
            if not unlikely(at[0] != ord(",") or not closer):
                at += 1
                if not is_sql or (at := _skip_space(at))[0] != closer:
                    break
            elif at[0] == closer:
                link[0] = None
                if not closer:
                    if at != end:
                        raise ValueError
                    return top.data.view(Node)
                link, parent = _link(parent, _NEXT), parent.next.view(Node)
                at, closer, depth = at + 1, _closer(parent), depth - 1
            elif (later := _skip_space(at)) != at:
                at = later
            else:
                raise ValueError


def _link(node: Any, offset: int) -> Any:
    """The field of a node that is to point at the next one read."""
    return (node.view(ctypes.c_uint8) + offset).view(c_void_p)


def _closer(node: Any) -> int:
    return ord("}") if node.kind == JsonNode.OBJECT else ord("]") if node.kind else 0


@represents(JsonNode)
class _Reference(Fields):
    """The compiled form of a `native.JsonNode`."""

    node: Address


def _referred(node: Address) -> Any:
    return _Reference(node) if node else None


@implements(native.read_json, fold=False)
def read_json(text: bytes) -> JsonNode:
    data, size, _ = inside(text.decode())
    return _Reference(read(data, size, True))


def _is_container(node: Any) -> bool:
    return node.kind >= JsonNode.ARRAY


def _define_field(name: str, get: Any) -> None:
    @implements(getattr(JsonNode, name), fold=False)
    def field(value: JsonNode) -> Any:
        return get(inside(value).node.view(Node))


_define_field("kind", lambda node: node.kind)
_define_field("text", lambda node: b"" if _is_container(node) else Bytes(node.data, node.size))
_define_field("key", lambda node: Bytes(node.key, node.key_size))
_define_field("size", lambda node: node.size if _is_container(node) else 0)
_define_field("first", lambda node: _referred(node.data) if _is_container(node) else None)
_define_field("next", lambda node: _referred(node.next))
