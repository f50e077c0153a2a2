"""Casts from text to lists, structs and maps: `[1, 2]`, `{'a': 1}`, `(1, 2)` and `{a=1}`."""

from typing import Any

import pyarrow as pa

from udfkit.native import Requested, Stored, Unchecked, Utf8
from udfkit_functions._calls import Convert, can_cast, caster
from udfkit_functions._ordering import key_of
from udfkit_functions.nested.maps import checked_entries
from udfkit_functions.numbers.casts import cast

_BACKSLASH, _COMMA, _COLON, _EQUALS = b"\\,:="
_QUOTES, _OPENERS, _CLOSERS = frozenset(b"'\""), frozenset(b"[{("), frozenset(b"]})")


def _split(text: bytes, separator: int) -> list[bytes]:
    """At each separator that is outside quotes and brackets."""
    parts, start, depth, quote, is_escaped = [], 0, 0, 0, False
    for at, byte in enumerate(text):
        if is_escaped:
            is_escaped = False
        elif byte == _BACKSLASH:
            is_escaped = quote != 0 or text[at + 1 : at + 2] in (b"'", b'"')
        elif quote:
            quote = 0 if byte == quote else quote
        elif byte in _QUOTES:
            quote = byte
        elif byte in _OPENERS:
            depth += 1
        elif byte in _CLOSERS and depth:
            depth -= 1
        elif byte == separator and not depth:
            parts.append(text[start:at])
            start = at + 1
    if quote or depth:
        raise ValueError("a quote or a bracket is not closed")
    parts.append(text[start:])
    return parts


def _parts(text: bytes, opener: bytes, closer: bytes) -> list[bytes]:
    text = text.strip()
    if len(text) < 2 or text[:1] != opener or text[-1:] != closer:
        raise ValueError(f"the text is not between {opener!r} and {closer!r}")
    return _split(text[1:-1], _COMMA) if text[1:-1].strip() else []


def _pair(text: bytes, separator: int) -> tuple[bytes, bytes]:
    key = _split(text, separator)[0]
    if len(key) == len(text):
        raise ValueError("a key has no value")
    return key, text[len(key) + 1 :]


def _unquoted(text: bytes) -> bytes:
    """What is inside brackets stays as it is, for the cast that reads it next."""
    pieces, start, depth, quote, is_escaped = [], 0, 0, 0, False
    for at, byte in enumerate(text):
        is_syntax = False
        if is_escaped:
            is_escaped = False
        elif byte == _BACKSLASH:
            is_syntax = is_escaped = quote != 0 or text[at + 1 : at + 2] in (b"'", b'"')
        elif byte == quote or (not quote and byte in _QUOTES):
            is_syntax, quote = True, 0 if quote else byte
        elif not quote:
            depth += (byte in _OPENERS) - (depth > 0 and byte in _CLOSERS)
        if is_syntax and not depth:
            pieces.append(text[start:at])
            start = at + 1
    pieces.append(text[start:])
    return b"".join(pieces)


def _part_reader(type: pa.DataType) -> Convert:
    convert = caster(pa.string(), type)

    def read(part: bytes) -> Any:
        text = part.strip()
        return None if len(text) == 4 and text.lower() == b"null" else convert(_unquoted(text))

    return read


def _struct_reader(type: pa.DataType) -> Convert:
    readers = tuple(_part_reader(field.type) for field in type)
    places, count = {field.name.encode(): at for at, field in enumerate(type)}, len(type)

    def read(text: bytes) -> tuple[Any, ...]:
        fields = [b"null"] * count
        if text.lstrip()[:1] == b"(":
            for at, part in enumerate(_parts(text, b"(", b")")):
                if at == count:
                    raise ValueError("the text has more values than the struct has fields")
                fields[at] = part
        else:
            for part in _parts(text, b"{", b"}"):
                label, value = _pair(part, _COLON)
                if (name := _unquoted(label.strip())) not in places:
                    raise ValueError(f"the struct has no field {name.decode()!r}")
                fields[places[name]] = value
        return tuple(reader(fields[at]) for at, reader in enumerate(readers))

    return read


def _reader(result_type: pa.DataType) -> Convert:
    if pa.types.is_struct(result_type):
        return _struct_reader(result_type)
    if pa.types.is_list(result_type):
        item = _part_reader(result_type.value_type)
        return lambda text: [item(part) for part in _parts(text, b"[", b"]")]
    key, value = _part_reader(result_type.key_type), _part_reader(result_type.item_type)
    identity = key_of(result_type.key_type)

    def read(text: bytes) -> list[Any]:
        pairs = (_pair(part, _EQUALS) for part in _parts(text, b"{", b"}"))
        return checked_entries(((key(k), value(v)) for k, v in pairs), identity)

    return read


def _if_readable(result_type: pa.DataType) -> pa.DataType | None:
    parts = (result_type.field(at).type for at in range(result_type.num_fields))
    is_readable = pa.types.is_nested(result_type) and all(can_cast(pa.string(), t) for t in parts)
    return result_type if is_readable else None


@cast.overload(returns=_if_readable, prepare=_reader)
def _text_to_nested(value: Utf8, *, state: Convert) -> Unchecked[Requested[Stored]]:
    return state(value)
