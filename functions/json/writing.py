"""JSON from values of other types."""

from collections.abc import Callable
from typing import Annotated, Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import JsonNode, Stored, Utf8, Variable, read_json
from udfkit_functions._calls import Convert, caster
from udfkit_functions.json._nodes import JSON, Json, quoted, real_text, written
from udfkit_functions.nested._common import is_tuple

Types = tuple[pa.DataType, ...]
Reader = Callable[[Any], JsonNode]
_DOUBLE_DIGITS = 15
"""A decimal with no more is written as the double that it is nearest to."""


def _is_document(type: pa.DataType) -> bool:
    return type in (pa.string(), JSON, pa.null()) or pa.types.is_nested(type)


Document = Annotated[Any, Variable("document", where=_is_document)]
"""JSON, text that holds it, or a nested value, which stands for its `to_json`."""
OtherDocument = Annotated[Any, Variable("document", where=_is_document)]
List = Annotated[Any, Variable("list", where=lambda t: pa.types.is_list(t) or t == pa.null())]
Struct = Annotated[Any, Variable("struct", where=lambda t: pa.types.is_struct(t) or t == pa.null())]


def reader(document_type: pa.DataType) -> Reader:
    """From a `Document` to its root."""
    if not pa.types.is_nested(document_type):
        return read_json
    write = writer(document_type)
    return lambda value: read_json(write(value))


def writer(value_type: pa.DataType) -> Convert:
    """From a stored form or None to its JSON."""
    write = _writer_of_present(value_type)
    return lambda value: b"null" if value is None else write(value)


def _writer_of_present(type: pa.DataType) -> Convert:
    if type == JSON:
        return lambda text: written(read_json(text))
    if pa.types.is_list(type):
        item = writer(type.value_type)
        return lambda items: b"[" + b",".join([item(each) for each in items]) + b"]"
    if pa.types.is_map(type):
        key, item = caster(type.key_type, pa.string()), writer(type.item_type)
        return lambda map: _object([quoted(key(k)) + b":" + item(v) for k, v in map])
    if pa.types.is_struct(type):
        return _struct_writer(type)
    is_decimal = pa.types.is_decimal(type)
    if pa.types.is_floating(type) or (is_decimal and type.precision <= _DOUBLE_DIGITS):
        real = caster(type, pa.float64())
        return lambda number: real_text(real(number))
    text = caster(type, pa.string())
    if is_decimal and type.precision == type.scale:  # Its text starts at the point.
        return lambda number: text(number).replace(b".", b"0.")
    if is_decimal or pa.types.is_integer(type) or type == pa.bool_():
        return text
    return lambda value: quoted(text(value))


def _struct_writer(type: pa.DataType) -> Convert:
    writers = _writers(tuple(field.type for field in type))
    if len(type) and is_tuple(type):
        return lambda record: _array(record, writers)
    labels = tuple(quoted(field.name.encode()) + b":" for field in type)
    return lambda record: _object([k + write(v) for k, write, v in zip(labels, writers, record)])


def _writers(values_type: Types) -> tuple[Convert, ...]:
    return tuple(map(writer, values_type))


def _array(values: tuple[Any, ...], writers: tuple[Convert, ...]) -> bytes:
    return b"[" + b",".join([write(value) for write, value in zip(writers, values)]) + b"]"


def _object(members: list[bytes]) -> bytes:
    return b"{" + b",".join(members) + b"}"


@udf(aliases=["json_quote"], prepare=writer)
def to_json(value: Stored, *, state: Convert) -> Json:
    """A value as JSON. Text becomes a string, whatever it holds.

    >>> sql("to_json({'a': [1, NULL], 'b': 'x'})")
    '{"a":[1,null],"b":"x"}'
    """
    return state(value)


@udf(prepare=writer)
def row_to_json(value: Struct, *, state: Convert) -> Json:
    """`to_json` of a struct.

    >>> sql("row_to_json({'a': 1})")
    '{"a":1}'
    """
    return state(value)


@udf(prepare=writer)
def array_to_json(value: List, *, state: Convert) -> Json:
    """`to_json` of a list.

    >>> array_to_json([1, 2])
    '[1,2]'
    """
    return state(value)


@udf(prepare=_writers)
def json_array(*values: Stored | None, state: tuple[Convert, ...]) -> Json:
    """An array of the arguments.

    >>> json_array(1, None, "a")
    '[1,null,"a"]'
    """
    return _array(values, state)


def _value_writers(pairs_type: Types) -> tuple[tuple[int, Convert], ...]:
    """For each pair, the place of its key and the writer of its value."""
    if len(pairs_type) % 2:
        raise ValueError("it takes keys and values in turn, and the last key has no value")
    if odd := [type for type in pairs_type[::2] if type != pa.string()]:
        raise ValueError(f"a key must be text, not {odd[0]}")
    return tuple((at, writer(pairs_type[at + 1])) for at in range(0, len(pairs_type), 2))


def _label(key: bytes | None) -> bytes:
    if key is None:
        raise ValueError("a key cannot be null")
    return quoted(key) + b":"


@udf(prepare=_value_writers)
def json_object(*pairs: Stored | None, state: tuple[tuple[int, Convert], ...]) -> Json:
    """An object, from keys and values in turn.

    >>> json_object("a", 1, "b", [True])
    '{"a":1,"b":[true]}'
    """
    return _object([_label(pairs[at]) + write(pairs[at + 1]) for at, write in state])


@udf(name="cast")
def _text_to_json(value: Utf8) -> Json:
    read_json(value)
    return value


@udf(name="cast", prepare=writer)
def _value_to_json(value: Stored, *, state: Convert) -> Json:
    return state(value)
