"""The kinds that an Arrow type decides: those of parameters and results with no annotation."""

import dataclasses
import enum
from abc import ABC
from collections.abc import Callable, Collection, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

import pyarrow as pa

from udfkit.native import Variable
from udfkit.native.rows import Row, make_row
from udfkit.registry.checks import (
    instance_of,
    is_array,
    list_size,
    mismatch,
    of_length,
    or_none,
    plain,
    then,
)
from udfkit.registry.closures import Closure, Converter
from udfkit.registry.coercion import Argument
from udfkit.registry.kinds import GENERIC, Anything, Bindings, Kind, Match, Nullable
from udfkit.registry.python_kinds import SCALARS, List, Map, Record
from udfkit.stored import family, logical

_BY_FAMILY = {
    **{family(kind.plain): kind for kind in SCALARS.values() if kind.plain is not None},
    **{"decimal": SCALARS[Decimal], "null": Anything()},
}
_BY_FAMILY["interval"] = _BY_FAMILY["duration"]
_DECIMAL = Variable("a decimal argument", where=lambda _: True)
"""Bound if one of a call's arguments is a decimal, and not just a literal such as 0.2."""


class Inferred(Kind):
    """No annotation. It takes any type, as Python's own values; a struct is a `Row`."""

    name, is_keyed = "any", True

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        is_float = argument.is_fraction_literal and _DECIMAL not in bindings
        return Match(pa.float64() if is_float else argument.type, GENERIC)

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        if family(argument.type) == "decimal" and not argument.is_fraction_literal:
            yield _DECIMAL, Argument(pa.decimal128(38, 0))

    def holds(self, type: pa.DataType) -> bool:
        return True

    def restores(self, cls: type) -> bool:
        return cls in (list, dict)

    def enter(self, type: pa.DataType) -> Converter:
        return _enter(logical(type))

    def leave(self, type: pa.DataType) -> Converter:
        return _leave(type)


INFERRED = Nullable(Inferred())


def is_inferred(kind: Kind) -> bool:
    return isinstance(kind.inner if isinstance(kind, Nullable) else kind, Inferred)


@lru_cache(maxsize=1024)
def natural(type: pa.DataType) -> Converter:
    """From a stored form of a logical type to Python's value, and from None to None."""
    return or_none(_enter(type))


def _enter(type: pa.DataType) -> Converter:
    match family(type):
        case "list":
            return List(INFERRED).enter(type)
        case "map":
            return Map(Inferred(), INFERRED).enter(type)
        case "struct":
            fields = {f.name: (at, INFERRED.enter(f.type)) for at, f in enumerate(type)}
            return to_row(Row, fields)
    return _BY_FAMILY[family(type)].enter(type)


def to_row(cls: type, fields: dict[Any, tuple[int, Converter]], is_own: bool = True) -> Converter:
    """From a struct to a `Row` or a dict, given each key's place in the struct and converter."""
    closure = Closure()
    items = (closure.convert("enter", enter, f"stored[{at}]") for at, enter in fields.values())
    values = f"({''.join(item + ', ' for item in items)})"
    make, given = closure.cell("make_row", make_row), closure.cell("cls", cls)
    keys = closure.cell("keys", tuple(fields))
    return closure.build(
        "to_row", ["stored"], f"return {make}({given}, {keys}, {values}, {is_own})"
    )


class _Missing(ABC):  # noqa: B024
    """Recognises None, and pandas's NA and NaT without importing pandas."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return other.__name__ in ("NoneType", "NAType", "NaTType")


@lru_cache(maxsize=1024)
def _leave(type: pa.DataType) -> Callable[[Any], Any]:
    """From any of Python's values that `type` can hold exactly. What stands for none is null."""
    convert, holds_nan, name = _leave_present(type), family(type) == "float", str(type)

    def leave(value: Any) -> Any:
        if is_array(value):
            value = plain(value)
        if isinstance(value, _Missing):
            return None
        if not holds_nan and isinstance(value, float):
            if value != value:
                return None
            raise TypeError(mismatch(value, name))
        return convert(value.value if isinstance(value, enum.Enum) else value)

    return leave


def _leave_present(type: pa.DataType) -> Any:
    match family(type):
        case "dictionary":
            return _leave(type.value_type)
        case "list":
            return then(_items(_leave(type.value_type)), list_size(type))
        case "map":
            return Map(Inferred(), INFERRED).leave(type)
        case "struct":
            return _fields(type)
        case "float":
            return then(_exact_float, _BY_FAMILY["float"].leave(type))
    return _BY_FAMILY[family(type)].leave(type)


def _exact_float(value: Any) -> Any:
    if isinstance(value, int) and float(value) != value:
        raise OverflowError("the result's type is a float, which cannot hold this integer exactly")
    return value


def _items(leave: Callable[[Any], Any]) -> Converter:
    def items(values: Any) -> list[Any]:
        if isinstance(values, str | bytes | dict | set) or not isinstance(values, Collection):
            raise TypeError(mismatch(values, "a list"))
        return [leave(value) for value in values]

    return items


def _fields(type: pa.DataType) -> Converter:
    """From a dict, by key; from a tuple, by place; and from a dataclass, by name."""
    names = tuple(field.name for field in type)
    leaves = [_leave(field.type) for field in type]
    by_key = _gather(leaves, "value.get({name})", names)
    by_place: Any = then(of_length(len(names)), _gather(leaves, "value[{at}]", names))
    by_name = _gather(leaves, "getattr(value, {name})", names)

    def fields(value: Any) -> Any:
        if isinstance(value, dict):
            for key in value:
                if key not in names:
                    raise KeyError(f"the result has the key {key!r}, which its type lacks")
            return by_key(value)
        if isinstance(value, tuple):
            return by_place(value)
        if not isinstance(value, _Dataclass):
            raise TypeError(mismatch(value, "a dict or a tuple"))
        return by_name(value)

    return fields


class _Dataclass(ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return dataclasses.is_dataclass(other)


def _gather(leaves: list[Any], source: str, names: tuple[str, ...]) -> Any:
    """A tuple of each field's `source`, converted."""
    closure = Closure()
    items = [
        closure.convert("leave", leave, source.format(at=at, name=closure.cell("name", name)))
        for at, (name, leave) in enumerate(zip(names, leaves))
    ]
    return closure.build("gather", ["value"], f"return ({''.join(x + ', ' for x in items)})")


class Keys(Record):
    """A TypedDict, whose keys meet a struct's fields by name. One that is left out is null."""

    is_keyed = True

    def __init__(self, cls: type, fields: dict[str, Kind]) -> None:
        super().__init__(cls, fields)
        self.python = dict

    def describes_parts(self, value: Any) -> bool:
        return all(kind.describes(value.get(name)) for name, kind in self._fields.items())

    def enter(self, type: pa.DataType) -> Converter:
        placed = zip(self._places(type) or (), self._fields.items())
        return to_row(dict, {n: (at, kind.enter_nested(type[at].type)) for at, (n, kind) in placed})

    def leave(self, type: pa.DataType) -> Converter:
        placed = sorted(zip(self._places(type) or (), self._fields))
        leaves = [self._fields[name].leave(type[at].type) for at, name in placed]
        names = tuple(name for _, name in placed)
        return then(instance_of(dict), _gather(leaves, "value.get({name})", names))


class Members(Kind):
    """An enum. A column holds its members' values."""

    def __init__(self, cls: type[enum.Enum], values: Kind) -> None:
        self.name, self.python, self.plain, self._values = cls.__name__, cls, values.plain, values

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        return self._values.accept(argument, bindings)

    def enter(self, type: pa.DataType) -> Converter:
        return then(self._values.enter(type), self.python)

    def leave(self, type: pa.DataType) -> Converter:
        return then(instance_of(self.python), _value_of, self._values.leave(type))


def _value_of(member: enum.Enum) -> Any:
    return member.value
