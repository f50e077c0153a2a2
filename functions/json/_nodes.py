"""Moving through a document that has been read, and writing any part of it as text."""

import math
import re
from collections.abc import Iterator
from typing import Annotated

import pyarrow as pa

from udfkit.native import JsonNode

JSON = pa.json_()
Json = Annotated[bytes, JSON]

_NEEDS_ESCAPE = re.compile(rb'["\\\0-\x1f]')
_SHORT_ESCAPES = dict(zip(b'"\\\b\f\n\r\t', b'"\\bfnrt'))
_ESCAPED = tuple(
    b"\\%c" % _SHORT_ESCAPES[byte]
    if byte in _SHORT_ESCAPES
    else (b"\\u%04X" if byte < 0x20 else b"%c") % byte
    for byte in range(256)
)


def children(node: JsonNode) -> Iterator[JsonNode]:
    child = node.first
    while child is not None:
        yield child
        child = child.next


def descendants(node: JsonNode) -> list[JsonNode]:
    """`node` and all that is inside it, level by level."""
    found, at = [node], 0
    while at < len(found):
        found.extend(children(found[at]))
        at += 1
    return found


def member(node: JsonNode, key: bytes) -> JsonNode | None:
    """The first value that has `key`, if `node` is an object."""
    child = node.first if node.kind == JsonNode.OBJECT else None
    while child is not None and child.key != key:
        child = child.next
    return child


def item(node: JsonNode, index: int) -> JsonNode | None:
    """The value at `index`, from the end if negative, if `node` is an array."""
    if node.kind != JsonNode.ARRAY or not -node.size <= index < node.size:
        return None
    child = node.first
    for _ in range(index + node.size if index < 0 else index):
        assert child is not None
        child = child.next
    return child


def quoted(text: bytes) -> bytes:
    if _NEEDS_ESCAPE.search(text):
        text = b"".join([_ESCAPED[byte] for byte in text])
    return b'"' + text + b'"'


def real_text(value: float) -> bytes:
    """The shortest digits, with an exponent only below 1e-6 and from 1e21."""
    if not math.isfinite(value):
        return b"NaN" if value != value else b"Infinity" if value > 0 else b"-Infinity"
    text = repr(value).encode()
    if b"e" not in text:
        return text
    mantissa, _, power = text.partition(b"e")
    exponent = int(power)
    if not -7 < exponent < 21:
        return mantissa + b"e" + str(exponent).encode()
    sign, digits = b"-" if value < 0 else b"", mantissa.lstrip(b"-").replace(b".", b"")
    if exponent < 0:
        return sign + b"0." + b"0" * (-exponent - 1) + digits
    return sign + digits.ljust(exponent + 1, b"0") + b".0"


def scalar_text(node: JsonNode) -> bytes:
    """A number that no double can hold stays as it was written."""
    if node.kind == JsonNode.STRING:
        return quoted(node.text)
    if node.kind == JsonNode.REAL and math.isfinite(value := float(node.text)):
        return real_text(value)
    return b"0" if node.text == b"-0" else node.text


def written(root: JsonNode) -> bytes:
    """A value as JSON, with no spaces."""
    pieces: list[bytes] = []
    around: list[JsonNode] = []
    node = root
    while True:
        if around and around[-1].kind == JsonNode.OBJECT:
            pieces.append(quoted(node.key))
            pieces.append(b":")
        if (first := node.first) is not None:
            pieces.append(b"[" if node.kind == JsonNode.ARRAY else b"{")
            around.append(node)
            node = first
            continue
        if node.kind < JsonNode.ARRAY:
            pieces.append(scalar_text(node))
        else:
            pieces.append(b"[]" if node.kind == JsonNode.ARRAY else b"{}")
        while around and node.next is None:
            node = around.pop()
            pieces.append(b"]" if node.kind == JsonNode.ARRAY else b"}")
        if not around or (following := node.next) is None:
            return b"".join(pieces)
        pieces.append(b",")
        node = following


def as_text(node: JsonNode) -> bytes:
    """A string's contents, or any other value as JSON."""
    return node.text if node.kind == JsonNode.STRING else written(node)
