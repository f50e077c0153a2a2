"""JSON as SQL reads it: a tree that keeps repeated keys, and numbers as they are written."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import ClassVar


@dataclass(eq=False, repr=False, slots=True)
class JsonNode:
    """One value in a JSON document."""

    NULL: ClassVar = 0
    BOOLEAN: ClassVar = 1
    INTEGER: ClassVar = 2
    REAL: ClassVar = 3
    STRING: ClassVar = 4
    ARRAY: ClassVar = 5
    OBJECT: ClassVar = 6

    kind: int
    """One of the constants above. A number is REAL unless it is only digits and a sign."""
    text: bytes
    """A string's contents, unescaped; any other scalar as it is written; or nothing."""
    key: bytes
    """The name that the value has in an object, or nothing."""
    size: int = 0
    """The number of values in an array or an object, or 0."""
    first: JsonNode | None = None
    """The first of those."""
    next: JsonNode | None = None
    """The value after this one, in the same array or object."""


_STRING = rb'"(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_VALUES = (
    *(rb"null", rb"true|false", rb"-?(?:0|[1-9][0-9]*+)(?![.eE])"),
    rb"-?(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?|(?i:nan|infinity|inf))",
    *(_STRING, rb"\[", rb"\{"),
)
"""By kind."""
_SPACE = rb"[ \t\n\r]*+"
_VALUE = _SPACE + rb"(?:(" + rb")|(".join(_VALUES) + rb"))" + _SPACE
_KEY = _SPACE + rb"(" + _STRING + rb")" + _SPACE + rb":"


def read_json(text: bytes) -> JsonNode:
    """The root of a document. ValueError if it is malformed.

    As in DuckDB, a comma may follow the last item, and `nan` and `inf` are numbers in any case.
    """
    at, top = 0, JsonNode(JsonNode.ARRAY, b"", b"")
    around, last = [top], None

    def take(pattern: bytes) -> re.Match[bytes]:
        nonlocal at
        if not (found := re.compile(pattern).match(text, at)):
            raise ValueError(f"malformed JSON at byte {at}")
        at = found.end()
        return found

    while True:
        parent = around[-1]
        key = _unescaped(take(_KEY)[1]) if parent.kind == JsonNode.OBJECT else b""
        token = take(_VALUE)
        kind = (token.lastindex or 0) - 1
        written = token[kind + 1] if kind < JsonNode.ARRAY else b""
        node = JsonNode(kind, _unescaped(written) if kind == JsonNode.STRING else written, key)
        if last:
            last.next = node
        else:
            parent.first = node
        parent.size += 1
        last, may_go_on = node, kind >= JsonNode.ARRAY
        if may_go_on:
            around.append(node)
            last = None
        while around[-1] is not top:
            may_go_on = may_go_on or bool(take(rb",?" + _SPACE)[0])
            closer = b"]" if around[-1].kind == JsonNode.ARRAY else b"}"
            if may_go_on and not text.startswith(closer, at):
                break
            take(re.escape(closer) + _SPACE)
            last, may_go_on = around.pop(), False
        else:
            take(rb"\Z")
            assert last
            return last


def _unescaped(quoted: bytes) -> bytes:
    import json

    try:
        return bytes(json.loads(quoted.decode()).encode())
    except UnicodeError:
        raise ValueError("malformed JSON: a string is not Unicode") from None
