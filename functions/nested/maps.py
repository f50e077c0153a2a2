"""Maps. A map's keys are distinct, and none is null."""

from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Entries, Stored, T, U, UInt64, Unchecked
from udfkit_functions._calls import Convert
from udfkit_functions._ordering import Test, comparison, equality, key_of
from udfkit_functions.nested._common import Items, Map, Struct


def checked_entries(entries: Any, key: Convert) -> list[tuple[Any, Any]]:
    """The entries of a map, or an error if they cannot be."""
    checked, seen = [], set()
    for entry in entries:
        if entry is None or (name := entry[0]) is None:
            raise ValueError("a map's key cannot be null")
        checked.append((name, entry[1]))
        seen.add(key(name))
    if len(seen) < len(checked):
        raise ValueError("a map's keys must be distinct")
    return checked


def _result_key(result_type: pa.DataType) -> Convert:
    return key_of(result_type.key_type)


def _map_type(key: pa.DataType, value: pa.DataType) -> pa.DataType:
    # Arrow has no map whose keys are of the null type.
    return pa.map_(pa.int32() if pa.types.is_null(key) else key, value)


@udf(
    name="map",
    returns=lambda keys, values: _map_type(keys.value_type, values.value_type),
    prepare=_result_key,
)
def make_map(keys: Items, values: list[U | None], *, state: Convert) -> Unchecked[Stored]:
    """A map from each of `keys` to the value in the same place, written `MAP {key: value}`.

    >>> sql("map(['a', 'b'], [1, 2])['b']")
    2
    """
    if len(keys) != len(values):
        raise ValueError(f"there are {len(keys)} keys and {len(values)} values")
    return checked_entries(zip(keys, values), state)


@make_map.overload(returns=_map_type(pa.null(), pa.null()))
def _empty_map() -> Unchecked[Stored]:
    return []


def _map_of_entries(entries: pa.DataType) -> pa.DataType | None:
    pair = entries.value_type
    return _map_type(pair[0].type, pair[1].type) if len(pair) == 2 else None


@udf(returns=_map_of_entries, prepare=_result_key)
def map_from_entries(entries: list[Struct | None], *, state: Convert) -> Unchecked[Stored]:
    """A map from a list of structs, each a key and a value.

    >>> sql("map_from_entries([('a', 1)])['a']")
    1
    """
    return checked_entries(entries, state)


@udf(returns=lambda map: pa.list_(pa.struct([("key", map.key_type), ("value", map.item_type)])))
def map_entries(map: Map) -> Unchecked[Stored]:
    """A struct of the key and the value for each entry.

    >>> sql("map_entries(MAP {'a': 1})")
    [{'key': 'a', 'value': 1}]
    """
    return map


@udf
def cardinality(map: Map) -> Unchecked[UInt64]:
    """The number of entries.

    >>> sql("cardinality(MAP {'a': 1})")
    1
    """
    return len(map)


@udf
def map_keys(map: Entries) -> Unchecked[Items]:
    """The keys, in the order of the entries.

    >>> sql("map_keys(MAP {'a': 1, 'b': 2})")
    ['a', 'b']
    """
    return [key for key, _ in map]


@udf
def map_values(map: Entries) -> Unchecked[list[U | None]]:
    """The values, in the order of the entries.

    >>> sql("map_values(MAP {'a': 1, 'b': 2})")
    [1, 2]
    """
    return [value for _, value in map]


def _key_equality(map_type: pa.DataType) -> Test:
    return equality(map_type.key_type)


def _values_for(map: Any, key: Any, equal: Test) -> Any:
    return (value for other, value in map if other is not None and equal(other, key))


@udf(aliases=["array_extract"], prepare=_key_equality)
def map_extract_value(map: Entries, key: T, *, state: Test) -> U | None:
    """The value for `key`, or null, written `map[key]`.

    >>> sql("MAP {'a': 1}['a']")
    1
    """
    return next(_values_for(map, key, state), None)


@udf(aliases=["element_at"], prepare=_key_equality)
def map_extract(map: Entries, key: T | None, *, state: Test) -> Unchecked[list[U | None]]:
    """A list of the value for `key`, which is empty if there is none.

    >>> sql("map_extract(MAP {'a': 1}, 'a')")
    [1]
    """
    return [] if key is None else list(_values_for(map, key, state))[:1]


@udf(aliases=["contains"], prepare=_key_equality)
def map_contains(map: Entries, key: T, *, state: Test) -> bool:
    """Whether a map has `key`.

    >>> sql("map_contains(MAP {'a': 1}, 'b')")
    False
    """
    return any(True for _ in _values_for(map, key, state))


@udf(prepare=lambda map_type: equality(map_type.item_type))
def map_contains_value(map: Entries, value: U, *, state: Test) -> bool:
    """Whether any key has `value`.

    >>> sql("map_contains_value(MAP {'a': 1}, 1)")
    True
    """
    return any(other is not None and state(other, value) for _, other in map)


@udf(prepare=lambda map_type: comparison(map_type.field(0).type))
def map_contains_entry(map: Entries, key: T | None, value: U | None, *, state: Any) -> bool:
    """Whether `key` has `value`.

    >>> sql("map_contains_entry(MAP {'a': 1}, 'a', 2)")
    False
    """
    return any(state(entry, (key, value)) == 0 for entry in map)


@udf(prepare=_result_key)
def map_concat(
    first: Map | None, second: Map | None, *others: Map | None, state: Convert
) -> Unchecked[Map] | None:
    """The entries of all the maps. A key that is in several has the last of its values.

    >>> sql("map_concat(MAP {'a': 1}, MAP {'a': 2})['a']")
    2
    """
    merged, is_null = {}, True
    for entries in (first, second, *others):
        if entries is not None:
            is_null = False
            for key, value in entries:
                merged[state(key)] = key, value
    return None if is_null else list(merged.values())
