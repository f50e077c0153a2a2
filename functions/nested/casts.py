"""Casts among lists, structs and maps, and from them to text."""

from typing import Annotated, Any

import pyarrow as pa

from udfkit.native import Requested, Stored, Unchecked, Utf8, Variable
from udfkit_functions._calls import Convert, caster
from udfkit_functions._ordering import key_of
from udfkit_functions.nested._common import is_tuple
from udfkit_functions.nested.maps import checked_entries
from udfkit_functions.numbers.casts import cast

Nested = Annotated[Any, Variable("nested", where=pa.types.is_nested)]
_NEEDS_QUOTES = frozenset(b"\"'(),:=[\\]{}")


def _between_lists(source: pa.DataType, target: pa.DataType) -> Convert:
    convert = caster(source.value_type, target.value_type)

    def each_item(items: list[Any]) -> list[Any]:
        return [convert(item) for item in items]

    return each_item


def _between_maps(source: pa.DataType, target: pa.DataType) -> Convert:
    convert, key = caster(source.field(0).type, target.field(0).type), key_of(target.key_type)

    def each_entry(entries: list[Any]) -> list[Any]:
        return checked_entries((convert(entry) for entry in entries), key)

    return each_entry


def _between_structs(source: pa.DataType, target: pa.DataType) -> Convert:
    """Fields pair up by name, and one that the source lacks is null; a tuple's, by place."""
    by_name = {field.name.lower(): at for at, field in enumerate(source)}
    places = [by_name.get(field.name.lower()) for field in target]
    if is_tuple(source) or is_tuple(target):
        places = list(range(len(source))) if len(source) == len(target) else []
    if all(at is None for at in places):
        raise ValueError(f"cannot cast {source} to {target}: their fields do not pair up")
    steps: Any = tuple(
        (at, None if at is None else caster(source[at].type, field.type))
        for at, field in zip(places, target)
    )

    def each_field(record: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(None if convert is None else convert(record[at]) for at, convert in steps)

    return each_field


_CONVERSIONS = {
    pa.ListType: _between_lists,
    pa.MapType: _between_maps,
    pa.StructType: _between_structs,
}


def _conversion(value_type: pa.DataType, result_type: pa.DataType) -> Convert:
    if type(value_type) is not type(result_type):
        raise ValueError(f"cannot cast {value_type} to {result_type}")
    return _CONVERSIONS[type(value_type)](value_type, result_type)


def _if_convertible(value: pa.DataType, result_type: pa.DataType) -> pa.DataType | None:
    try:
        _conversion(value, result_type)
    except ValueError:
        return None
    return result_type


@cast.overload(returns=_if_convertible, prepare=_conversion)
def _nested_to_nested(value: Nested, *, state: Convert) -> Unchecked[Requested[Stored]]:
    return state(value)


def _quoted(text: bytes) -> bytes:
    return b"'" + text.replace(b"\\", b"\\\\").replace(b"'", b"\\'") + b"'"


def _quoted_if_needed(text: bytes) -> bytes:
    is_bare = text and text.strip() == text and (len(text) != 4 or text.lower() != b"null")
    return text if is_bare and not any(byte in _NEEDS_QUOTES for byte in text) else _quoted(text)


def _part_writer(type: pa.DataType, is_item: bool) -> Convert:
    convert = caster(type, pa.string())
    is_bare = pa.types.is_nested(type) or (is_item and type == pa.json_())

    def write(value: Any) -> Any:
        text = convert(value)
        return b"NULL" if text is None else text if is_bare else _quoted_if_needed(text)

    return write


def _writer(value_type: pa.DataType) -> Convert:
    parts = value_type.field(0).type if pa.types.is_map(value_type) else value_type
    is_list = pa.types.is_list(value_type)
    writers = tuple(_part_writer(parts.field(at).type, is_list) for at in range(parts.num_fields))
    if is_list:
        return lambda items: b"[" + b", ".join([writers[0](item) for item in items]) + b"]"
    if pa.types.is_map(value_type):
        key, value = writers
        return lambda map: b"{" + b", ".join([key(k) + b"=" + value(v) for k, v in map]) + b"}"
    labels = tuple(_quoted(field.name.encode()) + b": " for field in value_type)
    start, end = b"{", b"}"
    if is_tuple(value_type):
        labels, start, end = (b"",) * len(labels), b"(", b",)" if len(labels) == 1 else b")"

    def write(record: tuple[Any, ...]) -> bytes:
        fields = [label + write(field) for label, write, field in zip(labels, writers, record)]
        return start + b", ".join(fields) + end

    return write


@cast.overload(prepare=_writer)
def _nested_to_text(value: Nested, *, state: Convert) -> Utf8:
    return state(value)
