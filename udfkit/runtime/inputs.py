"""Checks that data has the columns that a plan was compiled for, and finds them."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.registry.namespaces import did_you_mean

_MAX_IDLE_COLUMNS = 4
"""Past this many columns that a plan ignores, dropping them costs less than exporting them."""


class Placement(NamedTuple):
    """Where data of one schema has a plan's columns."""

    schema: pa.Schema
    narrow_to: list[int] | None
    """The columns to select first, if any."""
    places: dict[int, int]
    """From a field of the plan's schema to a column of the data, once narrowed."""
    computed: Any
    """The places of those that compiled code reads, as it wants them."""
    not_null: list[int]


def needed_by(query: bound.Query) -> list[int]:
    """The fields of its schema that a query uses."""
    return sorted({n.index for n in bound.walk(query.roots) if isinstance(n, bound.Column)})


def operands_of(query: bound.Query) -> set[int]:
    """The fields that it computes on, and does not just hand on."""
    operands = [query.where, *(arg for node in bound.walk(query.roots) for arg in node.args)]
    return {arg.index for arg in operands if isinstance(arg, bound.Column)}


def place(
    own: pa.Schema,
    needed: Sequence[int],
    read: Sequence[int],
    given: pa.Schema,
    trusted: Collection[int] = (),
) -> Placement:
    """Find a plan's columns in data of the schema `given`, or raise InputError.

    `needed` are the fields of `own` that the plan uses, and `read` those that it computes on.

    `trusted` are those that the optimizer may have taken at their word, and dropped.
    """
    is_same = given.equals(own)
    found = [index if is_same else _find(own, index, given) for index in needed]
    narrow_to = found if len(given) > len(needed) + _MAX_IDLE_COLUMNS else None
    places = dict(zip(needed, found if narrow_to is None else range(len(found))))
    computed = (ctypes.c_int64 * len(read))(*(places[index] for index in read))
    not_null = [places[index] for index in {*read, *trusted} if not own.field(index).nullable]
    return Placement(given, narrow_to, places, computed, not_null)


def check_nulls(data: pa.Table | pa.RecordBatch, placement: Placement) -> None:
    for at in placement.not_null:
        if data.column(at).null_count:
            name = data.schema.field(at).name
            raise InputError(
                f'column "{name}" has nulls, but the plan\'s schema says that it cannot'
            )


def not_one_column(name: str, names: Sequence[str]) -> InputError:
    """The error for data whose `names` have this one too often, too seldom or not at all."""
    if count := names.count(name):
        return InputError(f'the data has {count} columns named "{name}"')
    hint = did_you_mean(name, names)
    return InputError(f'the data has no column "{name}", which the plan reads.{hint}')


def _find(own: pa.Schema, index: int, given: pa.Schema) -> int:
    """Columns that share a name are matched in order."""
    field = own.field(index)
    namesakes, places = (schema.get_all_field_indices(field.name) for schema in (own, given))
    if len(places) != len(namesakes):
        raise not_one_column(field.name, given.names)
    place = places[namesakes.index(index)]
    if (actual := given.field(place).type) != field.type:
        raise InputError(
            f'column "{field.name}" is {actual}, but the plan was compiled for {field.type}'
        )
    return int(place)


def admit(data: Any, placement: Placement) -> Any:
    """Data of a placement's schema, as compiled code is given it."""
    if placement.narrow_to is not None:
        data = data.select(placement.narrow_to)
    if placement.not_null:
        check_nulls(data, placement)
    return data
