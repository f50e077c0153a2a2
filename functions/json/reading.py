"""Values of other types from JSON."""

import math
import re
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import pyarrow as pa

import udfkit as uk
from udfkit import udf
from udfkit.native import HUGEINT, Constant, JsonNode, Requested, Stored, Unchecked, Utf8, read_json
from udfkit_functions._calls import Convert, cast_between
from udfkit_functions._ordering import key_of
from udfkit_functions.json._nodes import JSON, Json, as_text, children, member, quoted, written
from udfkit_functions.json.writing import Document, reader
from udfkit_functions.nested.maps import checked_entries

FromNode = Callable[[JsonNode], Any]


class Rigor(IntEnum):
    LENIENT = 0
    """What does not fit is null."""
    STRICT = 1
    """It fails, and so does an object that lacks a field or repeats it."""
    CAST = 2
    """So does an object with other keys than the fields."""


_PLAIN_BOOLEAN = re.compile(rb"(?i)true|false|yes|no|t|f")
_PLAIN_INTEGER = re.compile(rb"(?i)\s*(?:(?:0|[1-9][0-9]*|-[0-9]+)\s*|0[xb]\w+)")
_PLAIN_REAL = re.compile(rb"\s*+(?!\+|0[0-9])[^_\s]+")
"""Unless it is lenient, a conversion takes only these of the strings that a cast of text would."""


def _expect(node: JsonNode, kind: int, name: str) -> None:
    if node.kind != kind:
        raise ValueError(f"expected {name}, but the JSON has {written(node).decode()[:40]}")


def _to_number(type: pa.DataType, rigor: Rigor) -> FromNode:
    """To a number or a boolean. A decimal keeps every digit, and an integer rounds as a double."""
    sources = pa.string(), pa.float64(), pa.bool_()
    from_text, from_real, from_bool = (cast_between(source, type) for source in sources)
    is_bool, is_real = type == pa.bool_(), pa.types.is_floating(type)
    is_exact = pa.types.is_decimal(type) and type != HUGEINT
    plain = _PLAIN_BOOLEAN if is_bool else _PLAIN_REAL if is_real else _PLAIN_INTEGER
    is_choosy = rigor != Rigor.LENIENT and not is_exact

    def convert(node: JsonNode) -> Any:
        text = node.text
        if node.kind == JsonNode.BOOLEAN:
            return from_bool(text == b"true")
        if node.kind == JsonNode.INTEGER:
            if is_bool or text == b"-0":
                return from_bool(text != b"0" and text != b"-0")
        elif node.kind == JsonNode.REAL:
            if not is_exact and math.isfinite(value := float(text)):
                return from_real(value)
        else:
            _expect(node, JsonNode.STRING, "a boolean, a number or a string")
            if is_choosy and not plain.fullmatch(text):
                raise ValueError(f"the string {text.decode()!r} is not a plain number or boolean")
        return from_text(text)

    return convert


def _to_list(type: pa.DataType, rigor: Rigor) -> FromNode:
    item, size = _converter(type.value_type, rigor), getattr(type, "list_size", None)

    def convert(node: JsonNode) -> list[Any]:
        _expect(node, JsonNode.ARRAY, "an array")
        if size is not None and node.size != size:
            raise ValueError(f"expected {size} items, but the array has {node.size}")
        return [item(child) for child in children(node)]

    return convert


def _to_map(type: pa.DataType, rigor: Rigor) -> FromNode:
    key = quoted if type.key_type == JSON else cast_between(pa.string(), type.key_type)
    item, identity = _converter(type.item_type, rigor), key_of(type.key_type)

    def convert(node: JsonNode) -> list[Any]:
        _expect(node, JsonNode.OBJECT, "an object")
        return checked_entries(
            ((key(child.key), item(child)) for child in children(node)), identity
        )

    return convert


def _check_keys(node: JsonNode, keys: list[bytes], takes_others: bool) -> None:
    _expect(node, JsonNode.OBJECT, "an object")
    for key in keys:
        if (count := sum(child.key == key for child in children(node))) != 1:
            raise ValueError(f"the object {'repeats' if count else 'lacks'} {key.decode()!r}")
    if not takes_others and node.size > len(keys):
        other = next(child.key for child in children(node) if child.key not in keys)
        raise ValueError(f"the struct has no field {other.decode()!r}")


def _to_struct(type: pa.DataType, rigor: Rigor) -> FromNode:
    keys = [field.name.encode() for field in type]
    fields = tuple((key, _converter(field.type, rigor)) for key, field in zip(keys, type))
    is_checked, takes_others = rigor != Rigor.LENIENT, rigor != Rigor.CAST

    def convert(node: JsonNode) -> tuple[Any, ...]:
        if is_checked:
            _check_keys(node, keys, takes_others)
        return tuple(field(member(node, key)) for key, field in fields)

    return convert


def _to_other(type: pa.DataType, rigor: Rigor) -> FromNode:
    if type == JSON:
        return written
    if type == pa.null():
        return lambda _: None
    from_text, takes_any = cast_between(pa.string(), type), type in (pa.string(), pa.binary())

    def convert(node: JsonNode) -> Any:
        if not takes_any:
            _expect(node, JsonNode.STRING, "a string")
            return from_text(node.text)
        if node.kind == JsonNode.REAL and math.isfinite(value := float(node.text)):
            return from_text(repr(value).encode())
        return from_text(as_text(node))

    return convert


_FAMILIES = {
    _to_number: (
        pa.types.is_integer,
        pa.types.is_floating,
        pa.types.is_decimal,
        pa.types.is_boolean,
    ),
    _to_list: (pa.types.is_list, pa.types.is_fixed_size_list),
    _to_map: (pa.types.is_map,),
    _to_struct: (pa.types.is_struct,),
}


def _converter(type: pa.DataType, rigor: Rigor) -> Callable[[JsonNode | None], Any]:
    """From a value, if there is one, to a stored form of `type` or None."""
    fitting = (make for make, tests in _FAMILIES.items() if any(test(type) for test in tests))
    convert = next(fitting, _to_other)(type, rigor)

    def strictly(node: JsonNode | None) -> Any:
        return None if node is None or node.kind == JsonNode.NULL else convert(node)

    def leniently(node: JsonNode | None) -> Any:
        try:
            return strictly(node)
        except (ValueError, ArithmeticError):
            return None

    return leniently if rigor == Rigor.LENIENT else strictly


def _described(node: JsonNode) -> pa.DataType:
    if node.kind == JsonNode.STRING:
        return uk.parse_type(node.text.decode())
    if node.kind == JsonNode.ARRAY and node.size == 1 and node.first:
        return pa.list_(_described(node.first))
    if node.kind != JsonNode.OBJECT or not node.size:
        raise ValueError(
            "a structure is the name of a type in a string, an array of one structure, "
            f"or an object of one or more, not {written(node).decode()[:40]}"
        )
    fields = [(child.key.decode(), _described(child)) for child in children(node)]
    if len({name.lower() for name, _ in fields}) < len(fields):
        raise ValueError("an object in the structure has a key twice")
    return pa.struct(fields)


def _type_of(structure: bytes) -> pa.DataType:
    return _described(read_json(structure))


def _transformer(document_type: pa.DataType, result_type: pa.DataType, rigor: Rigor) -> Convert:
    read, convert = reader(document_type), _converter(result_type, rigor)
    return lambda document: convert(read(document))


@udf(
    aliases=["from_json"],
    returns=_type_of,
    prepare=lambda document_type, result_type: _transformer(
        document_type, result_type, Rigor.LENIENT
    ),
)
def json_transform(
    document: Document, structure: Constant[Utf8], *, state: Convert
) -> Unchecked[Stored] | None:
    """A document as the type that `structure` describes. A part that does not fit is null.

    >>> json_transform('{"a": ["1", "x"], "c": 3}', '{"a": ["INTEGER"], "b": "DATE"}')
    {'a': [1, None], 'b': None}
    """
    return state(document)


@udf(
    aliases=["from_json_strict"],
    returns=_type_of,
    prepare=lambda document_type, result_type: _transformer(
        document_type, result_type, Rigor.STRICT
    ),
)
def json_transform_strict(
    document: Document, structure: Constant[Utf8], *, state: Convert
) -> Unchecked[Stored] | None:
    """Like `json_transform`, but it fails if a part does not fit, or a key is missing or repeated.

    >>> json_transform_strict('{"a": 1, "c": 3}', '{"a": "DOUBLE"}')
    {'a': 1.0}
    """
    return state(document)


@udf(name="cast")
def _json_to_text(value: Json) -> Utf8:
    return value


@udf(name="cast")
def _text_to_json_list(value: Utf8) -> list[Json]:
    """Text that is cast to `JSON[]` is a JSON array."""
    array = read_json(value)
    _expect(array, JsonNode.ARRAY, "an array")
    return [written(child) for child in children(array)]


@udf(name="cast", prepare=lambda result_type: _transformer(JSON, result_type, Rigor.CAST))
def _json_to_value(value: Json, *, state: Convert) -> Unchecked[Requested[Stored]] | None:
    return state(value)
