"""Structs, and tuples, which are structs whose fields go by place."""

from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int32, Int64, Stored, Unchecked, Utf8
from udfkit_functions._calls import caster, resolve
from udfkit_functions.nested._common import Struct, is_tuple, tuple_type
from udfkit_functions.operators import field_index

Types = tuple[pa.DataType, ...]


def _named(fields: Types, argument_names: tuple[str, ...]) -> list[pa.Field]:
    if not fields or len(argument_names) != len(fields):
        raise ValueError("it takes one or more fields, each written `name := value`")
    return [pa.field(name, type) for name, type in zip(argument_names, fields)]


def _struct_of(fields: list[pa.Field]) -> pa.DataType:
    names = [field.name.lower() for field in fields]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'the field "{repeated[0]}" is given twice')
    return pa.struct(fields)


@udf(returns=lambda fields, argument_names: _struct_of(_named(fields, argument_names)))
def struct_pack(*fields: Stored | None) -> Unchecked[Stored]:
    """A struct of named arguments, written `{'name': value}`.

    >>> sql("struct_pack(a := 1, b := 'x')")
    {'a': 1, 'b': 'x'}
    """
    return fields


@udf(returns=lambda first, others: tuple_type([first, *others]))
def row(first: Stored | None, *others: Stored | None) -> Unchecked[Stored]:
    """A tuple of the arguments, written `(a, b)`.

    >>> sql("(1, 'a') < (1, 'b')")
    True
    """
    return (first, *others)


@udf(
    aliases=["array_extract"],
    prepare=field_index,
    returns=lambda record, name: record[field_index(record, name)].type,
)
def struct_extract(record: Struct, name: Constant[str], *, state: int) -> Unchecked[Stored] | None:
    """A struct's field, written `record['name']`; or a tuple's, written `record[position]`.

    >>> sql("struct_extract({'a': 1}, 'a')")
    1
    """
    return record[state]


def _type_at(record: pa.DataType, position: int) -> pa.DataType:
    if not 0 < position <= len(record):
        raise ValueError(f"the position must be from 1 to {len(record)}, not {position}")
    return record[position - 1].type


@udf(aliases=["struct_extract", "array_extract"], returns=_type_at)
def struct_extract_at(record: Struct, position: Constant[Int64]) -> Unchecked[Stored] | None:
    """The field at `position`, which counts from 1.

    >>> sql("struct_extract_at({'a': 5, 'b': 6}, 2)")
    6
    """
    return record[position - 1]


def _picked(record: Any, places: tuple[int, ...]) -> Any:
    """The fields at `places`, which are all null in a null struct."""
    return tuple(None if record is None else record[at] for at in places)


def _places(record_type: pa.DataType) -> tuple[int, ...]:
    return tuple(range(len(record_type)))


@udf(
    returns=lambda record, fields, argument_names: _struct_of(
        [*record, *_named(fields, argument_names)]
    ),
    prepare=_places,
)
def struct_insert(
    record: Struct | None, *fields: Stored | None, state: tuple[int, ...]
) -> Unchecked[Stored]:
    """A struct with more fields.

    >>> sql("struct_insert({'a': 1}, b := 2)")
    {'a': 1, 'b': 2}
    """
    return _picked(record, state) + fields


def _updated(record: pa.DataType, fields: Types, argument_names: tuple[str, ...]) -> Any:
    """Each field of the result, with its place among the old fields and the new together."""
    every = [*record, *_named(fields, argument_names)]
    return {field.name.lower(): (field, at) for at, field in enumerate(every)}.values()


def _sources(record_type: pa.DataType, fields_type: Types, argument_names: tuple[str, ...]) -> Any:
    places = tuple(at for _, at in _updated(record_type, fields_type, argument_names))
    return _places(record_type), places


@udf(
    returns=lambda record, fields, argument_names: pa.struct(
        [field for field, _ in _updated(record, fields, argument_names)]
    ),
    prepare=_sources,
)
def struct_update(record: Struct | None, *fields: Stored | None, state: Any) -> Unchecked[Stored]:
    """A struct with some fields replaced or added.

    >>> sql("struct_update({'a': 1, 'b': 2}, a := 'x')")
    {'a': 'x', 'b': 2}
    """
    return _picked(_picked(record, state[0]) + fields, state[1])


def _concatenated(first: pa.DataType, others: Types) -> pa.DataType | None:
    if not all(map(pa.types.is_struct, others)):
        return None
    fields = [field for record in (first, *others) for field in record]
    if all(map(is_tuple, (first, *others))):
        return tuple_type(field.type for field in fields)
    return _struct_of(fields)


@udf(
    returns=_concatenated,
    prepare=lambda first_type, others_type: tuple(map(_places, (first_type, *others_type))),
)
def struct_concat(first: Struct | None, *others: Stored | None, state: Any) -> Unchecked[Stored]:
    """A struct with the fields of all the arguments.

    >>> sql("struct_concat({'a': 1}, {'b': 2})")
    {'a': 1, 'b': 2}
    """
    records = zip((first, *others), state)
    return tuple(field for record, places in records for field in _picked(record, places))


@udf(prepare=lambda record_type: tuple(field.name.encode() for field in record_type))
def struct_keys(record: Struct, *, state: tuple[bytes, ...]) -> Unchecked[list[Utf8]]:
    """The names of a struct's fields.

    >>> sql("struct_keys({'a': 1, 'b': 2})")
    ['a', 'b']
    """
    return list(state)


@udf(returns=lambda record: tuple_type(field.type for field in record))
def struct_values(record: Struct) -> Unchecked[Stored]:
    """A struct's fields, as a tuple.

    >>> sql("struct_values({'a': 1, 'b': 2}) = (1, 2)")
    True
    """
    return record


def _finder(record_type: pa.DataType, item_type: pa.DataType) -> tuple[Any, ...]:
    """For each field, whether it is distinct from the item, as `IS DISTINCT FROM` has it."""

    def test(type: pa.DataType) -> Any:
        found = resolve("is distinct from", type, item_type)
        common, differ = found.parameters[0].type, found.entry
        first, second = caster(type, common), caster(item_type, common)
        return lambda field, item: differ(first(field), second(item))

    return tuple(test(field.type) for field in record_type)


def _position(record: Any, item: Any, tests: Any) -> int | None:
    for at, (field, differs) in enumerate(zip(record, tests), 1):
        if not differs(field, item):
            return at
    return None


@udf(aliases=["struct_has"], prepare=_finder)
def struct_contains(record: Struct, item: Stored, *, state: Any) -> bool:
    """Whether any field of a tuple equals `item`.

    >>> sql("struct_contains((1, 2), 2)")
    True
    """
    return _position(record, item, state) is not None


@udf(aliases=["struct_indexof"], prepare=_finder)
def struct_position(record: Struct, item: Stored | None, *, state: Any) -> Int32 | None:
    """The position of a tuple's first field that equals `item`, or null.

    >>> sql("struct_position((1, 2), 2)")
    2
    """
    return _position(record, item, state)
