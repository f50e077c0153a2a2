"""The kinds of Python's own types. Every closure here is compilable Python."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa

from udfkit.native import Variable, conversions, join_units, split_units
from udfkit.native.annotations import HUGEINT
from udfkit.native.conversions import (
    datetime_from_micros,
    datetime_to_micros,
    decimal_from_units,
    decimal_to_float,
    decimal_to_units,
    time_to_micros,
)
from udfkit.native.lists import decoded, without_nulls
from udfkit.native.nanoseconds import in_pandas, spare_nanoseconds
from udfkit.registry.checks import (
    checker,
    each_field,
    each_item,
    instance_of,
    list_size,
    mismatch,
    then,
)
from udfkit.registry.closures import Closure, Converter
from udfkit.registry.coercion import Argument
from udfkit.registry.kinds import GENERIC, AnyDecimal, Bindings, Kind, Match, Nullable, by_cast
from udfkit.stored import (
    EPOCH_ORDINAL,
    MILLIS_A_DAY,
    PER_SECOND,
    family,
    micros_from_ticks,
    ticks_from_micros,
)

_LAST_RESORT = 160


class Bool(Kind):
    name, python, plain = "bool", bool, pa.bool_()


class Int(Kind):
    name, python, plain = "int", int, pa.int64()

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if self.plain in argument.fits:
            return Match(self.plain, 1)
        return super().accept(argument, bindings)

    def holds(self, type: pa.DataType) -> bool:
        return family(type) == "integer" or type == HUGEINT


class Float(Kind):
    name, python, plain = "float", (float, int), pa.float64()

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        match = by_cast(argument, self.plain)
        is_number = family(argument.type) in ("integer", "float", "decimal")
        if match and is_number and not argument.is_constant:
            # Converted on entry instead of by a cast, so that it works inside lists too.
            return Match(argument.type, match.cost)
        return match

    def enter(self, type: pa.DataType) -> Converter:
        if family(type) != "decimal":
            return None if family(type) == "float" else _to_float
        scale = type.scale

        def from_decimal(units: int) -> float:
            return decimal_to_float(units, scale)

        return from_decimal


def _to_float(value: int) -> float:
    return float(value)


class Str(Kind):
    name, python, plain = "str", str, pa.string()

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        """JSON is text, but fits an overload that is meant for it better."""
        is_json = argument.type == pa.json_()
        return Match(argument.type, GENERIC - 1) if is_json else super().accept(argument, bindings)

    def enter(self, type: pa.DataType) -> Converter:
        return _decode

    def leave(self, type: pa.DataType) -> Converter:
        return _encode


def _decode(stored: bytes) -> str:
    return stored.decode()


def _encode(value: Any) -> bytes:
    if not isinstance(value, str):
        raise TypeError(mismatch(value, "str"))
    return value.encode()


class Bytes(Kind):
    name, python, plain = "bytes", bytes, pa.binary()

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if family(argument.type) in ("string", "uuid"):
            return Match(argument.type, _LAST_RESORT)
        return super().accept(argument, bindings)


class Date(Kind):
    name, python, plain = "date", date, pa.date32()

    def enter(self, type: pa.DataType) -> Converter:
        per_day = MILLIS_A_DAY if type == pa.date64() else 1

        def to_date(stored: int) -> date:
            return date.fromordinal(stored // per_day + EPOCH_ORDINAL)

        return to_date

    def leave(self, type: pa.DataType) -> Converter:
        per_day = MILLIS_A_DAY if type == pa.date64() else 1

        def from_date(value: Any) -> int:
            if not isinstance(value, date) or isinstance(value, datetime):
                raise TypeError(mismatch(value, "date"))
            return (value.toordinal() - EPOCH_ORDINAL) * per_day

        return from_date


def _to_micros(type: pa.DataType) -> Converter:
    per_second = PER_SECOND[type.unit]

    def to_micros(ticks: int) -> int:
        return micros_from_ticks(ticks, per_second)

    return None if type.unit == "us" else to_micros


def _from_micros(type: pa.DataType) -> Converter:
    per_second = PER_SECOND[type.unit]

    def from_micros(micros: int) -> int:
        return ticks_from_micros(micros, per_second)

    return then(None if type.unit == "us" else from_micros, checker(type))


def _from_ticks(type: pa.DataType, class_name: str, from_micros: Any) -> Converter:
    """To a datetime or a timedelta: of pandas's subclass, if it has digits below a microsecond."""
    zone = _zone_of(type)

    def from_nanoseconds(ticks: int) -> Any:
        if not ticks % 1000:
            return from_micros(ticks // 1000)
        return in_pandas(class_name, ticks, tz=zone) if zone else in_pandas(class_name, ticks)

    return from_nanoseconds if type.unit == "ns" else then(_to_micros(type), from_micros)


def _to_ticks(type: pa.DataType, to_micros: Any) -> Converter:
    """From a datetime or a timedelta, which may be of pandas's subclass."""
    per_second = PER_SECOND[type.unit]

    def to_ticks(value: Any) -> int:
        micros, spare = to_micros(value), spare_nanoseconds(value)
        if per_second == 10**9:
            return micros * 1000 + spare
        if spare:
            raise ValueError("the result has nanoseconds, and needs returns= with the unit 'ns'")
        return micros if per_second == 10**6 else ticks_from_micros(micros, per_second)

    return then(to_ticks, checker(type))


def _zone_of(type: pa.DataType) -> Any:
    return conversions.zone_named(type.tz) if getattr(type, "tz", None) else None


class Datetime(Kind):
    name, python, plain = "datetime", datetime, pa.timestamp("us")

    def enter(self, type: pa.DataType) -> Converter:
        zone = _zone_of(type)

        def to_datetime(micros: int) -> datetime:
            return datetime_from_micros(micros, zone)

        return _from_ticks(type, "Timestamp", to_datetime)

    def leave(self, type: pa.DataType) -> Converter:
        zoned = bool(type.tz)

        def from_datetime(value: Any) -> int:
            if not isinstance(value, datetime):
                raise TypeError(mismatch(value, "datetime"))
            if zoned and value.tzinfo is None:
                raise TypeError("the result should be an aware datetime, since its type has a zone")
            if not zoned and value.tzinfo is not None:
                raise TypeError('an aware datetime needs returns=pa.timestamp("us", zone)')
            return datetime_to_micros(value)

        return _to_ticks(type, from_datetime)


class Time(Kind):
    name, python, plain = "time", time, pa.time64("us")

    def enter(self, type: pa.DataType) -> Converter:
        return then(_to_micros(type), conversions.time_from_micros)

    def leave(self, type: pa.DataType) -> Converter:
        return then(_from_time, _from_micros(type))


def _from_time(value: Any) -> int:
    if not isinstance(value, time):
        raise TypeError(mismatch(value, "time"))
    if value.tzinfo is not None:
        raise TypeError("Arrow has no time of day with a zone")
    return time_to_micros(value)


class Timedelta(Kind):
    name, python, plain = "timedelta", timedelta, pa.duration("us")

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if family(argument.type) == "interval":
            return Match(argument.type, 2)
        return super().accept(argument, bindings)

    def enter(self, type: pa.DataType) -> Converter:
        if family(type) == "interval":
            return then(_interval_to_micros, conversions.timedelta_from_micros)
        return _from_ticks(type, "Timedelta", conversions.timedelta_from_micros)

    def leave(self, type: pa.DataType) -> Converter:
        return then(instance_of(timedelta), _to_ticks(type, conversions.timedelta_to_micros))


def _interval_to_micros(interval: tuple[int, int, int]) -> int:
    months, days, nanoseconds = interval
    if months:
        raise ValueError("a timedelta cannot hold months")
    return days * 86_400_000_000 + micros_from_ticks(nanoseconds, 1_000_000_000)


class PandasTime(Kind):
    """`pd.Timestamp` or `pd.Timedelta`, in the column's unit."""

    def __init__(self, cls: type) -> None:
        self.name, self.python = cls.__name__, cls
        self._base = SCALARS[datetime if issubclass(cls, datetime) else timedelta]
        self.plain = self._base.plain

    def enter(self, type: pa.DataType) -> Converter:
        cls, unit, zone = self.python, type.unit, _zone_of(type)

        def to_pandas(ticks: int) -> Any:
            return (cls(ticks, unit=unit, tz=zone) if zone else cls(ticks, unit=unit)).as_unit(unit)

        return to_pandas

    def leave(self, type: pa.DataType) -> Converter:
        return self._base.leave(type)


class DecimalKind(AnyDecimal):
    name, python = "Decimal", Decimal

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        is_long = family(argument.type) == "long decimal"
        return Match(argument.type, 0) if is_long else super().accept(argument, bindings)

    def holds(self, type: pa.DataType) -> bool:
        return family(type) in ("decimal", "long decimal")

    def describes(self, value: Any) -> bool:
        """An int may stand among decimals, as `fillna(0)` leaves one."""
        return isinstance(value, int) or super().describes(value)

    def enter(self, type: pa.DataType) -> Converter:
        scale = type.scale

        def to_decimal(units: int) -> Decimal:
            return decimal_from_units(units, scale)

        return then(join_units if family(type) == "long decimal" else None, to_decimal)

    def leave(self, type: pa.DataType) -> Converter:
        scale = type.scale

        def from_decimal(value: Any) -> int:
            if not isinstance(value, Decimal):
                raise TypeError(mismatch(value, "Decimal"))
            return decimal_to_units(value, scale)

        split = split_units if family(type) == "long decimal" else None
        return then(from_decimal, split, checker(type))


class Uuid(Kind):
    name, python, plain = "UUID", UUID, pa.uuid()

    def enter(self, type: pa.DataType) -> Converter:
        return _to_uuid

    def leave(self, type: pa.DataType) -> Converter:
        return then(instance_of(UUID), _from_uuid)


def _to_uuid(stored: bytes) -> UUID:
    return UUID(bytes=stored)


def _from_uuid(value: UUID) -> bytes:
    return value.bytes


SCALARS: dict[Any, Kind] = {
    bool: Bool(),
    int: Int(),
    float: Float(),
    str: Str(),
    bytes: Bytes(),
    date: Date(),
    datetime: Datetime(),
    time: Time(),
    timedelta: Timedelta(),
    Decimal: DecimalKind(),
    UUID: Uuid(),
}


class List(Kind):
    """`list[X]`."""

    python: Any = list

    def __init__(self, item: Kind) -> None:
        self.name, self._item, self.is_stored = f"list[{item.name}]", item, item.is_stored

    @property
    def refuses_null_items(self) -> bool:  # type: ignore[override]
        return not isinstance(self._item, Nullable)

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if family(argument.type) not in ("list", "null"):
            return None
        item = self._item.accept(_item_of(argument), bindings)
        extra = _LAST_RESORT if family(argument.type) == "null" else 0
        return item and Match(pa.list_(item.type), item.cost + extra)

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        return self._item.uses(_item_of(argument))

    def default(self, bindings: Bindings) -> pa.DataType | None:
        item = self._item.default(bindings)
        return None if item is None else pa.list_(item)

    def holds(self, type: pa.DataType) -> bool:
        return family(type) == "list" and self._item.holds(type.value_type)

    def describes_parts(self, value: Any) -> bool:
        return all(map(self._item.describes, value.items() if isinstance(value, dict) else value))

    def restores(self, cls: type) -> bool:
        return cls in (list, self.python) or self._item.restores(cls)

    def enter(self, type: pa.DataType) -> Converter:
        # A body may change its list, which other calls read too, and a replay reads again.
        if self.refuses_null_items and self._item.enter(type.value_type) is None:
            return without_nulls
        if self.refuses_null_items and self._item.enter(type.value_type) is _decode:
            return decoded
        copy = None if self.is_stored else list
        return each_item(self._item.enter_nested(type.value_type)) or copy

    def leave(self, type: pa.DataType) -> Converter:
        items = each_item(self._item.leave(type.value_type))
        return then(instance_of(list), items, list_size(type))


class Items(List):
    """`Sequence[X]`, `Iterable[X]` or `Iterator[X]`: a list, which a result need not be yet."""

    def __init__(self, origin: type, item: Kind) -> None:
        super().__init__(item)
        self.name, self.python = f"{origin.__name__}[{item.name}]", origin
        self.is_stored = False

    def enter(self, type: pa.DataType) -> Converter:
        return then(super().enter(type), None if self.python in (Sequence, Iterable) else iter)

    def leave(self, type: pa.DataType) -> Converter:
        return then(each_item(self._item.leave(type.value_type)) or list, list_size(type))


def _item_of(argument: Argument) -> Argument:
    return Argument(argument.type.value_type if family(argument.type) == "list" else pa.null())


class Record(Kind):
    """A NamedTuple or a dataclass, whose fields meet a struct's by name; or a tuple, by place."""

    def __init__(self, cls: type, fields: dict[str, Kind]) -> None:
        self.python, self._fields = cls, fields
        listed = ", ".join(kind.name for kind in fields.values())
        self.name = f"tuple[{listed}]" if cls is tuple else cls.__name__

    def describes_parts(self, value: Any) -> bool:
        parts = value if self.python is tuple else [getattr(value, name) for name in self._fields]
        kinds = self._fields.values()
        return len(parts) == len(kinds) and all(k.describes(p) for k, p in zip(kinds, parts))

    def restores(self, cls: type) -> bool:
        if cls is self.python:
            return not hasattr(cls, "__post_init__")  # It has run on the user's object already.
        return any(kind.restores(cls) for kind in self._fields.values())

    def _places(self, type: pa.DataType) -> list[int] | None:
        """Where each field is in `type`, which may have others too."""
        if family(type) != "struct":
            return None
        if self.python is tuple:
            return list(range(len(type))) if len(type) == len(self._fields) else None
        folded = {field.name.lower(): place for place, field in enumerate(type)}
        exact = {field.name: place for place, field in enumerate(type)}
        places = [exact.get(name, folded.get(name.lower(), -1)) for name in self._fields]
        return None if -1 in places else places

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if family(argument.type) == "null" and (plain := self.default(bindings)) is not None:
            return Match(plain, _LAST_RESORT)
        if (places := self._places(argument.type)) is None:
            return None
        fields, cost = list(argument.type), 0
        for place, kind in zip(places, self._fields.values()):
            if not (match := kind.accept(Argument(fields[place].type), bindings)):
                return None
            fields[place], cost = fields[place].with_type(match.type), max(cost, match.cost)
        return Match(pa.struct(fields), cost)

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        for place, kind in zip(self._places(argument.type) or (), self._fields.values()):
            yield from kind.uses(Argument(argument.type[place].type))

    def default(self, bindings: Bindings) -> pa.DataType | None:
        types = {name: kind.default(bindings) for name, kind in self._fields.items()}
        return None if any(t is None for t in types.values()) else pa.struct(types.items())

    def holds(self, type: pa.DataType) -> bool:
        places = self._places(type)
        return (
            places is not None
            and len(type) == len(places)
            and all(kind.holds(type[at].type) for at, kind in zip(places, self._fields.values()))
        )

    def enter(self, type: pa.DataType) -> Converter:
        closure = Closure()
        items = {
            name: closure.convert("enter", kind.enter_nested(type[at].type), f"stored[{at}]")
            for at, (name, kind) in zip(self._places(type) or (), self._fields.items())
        }
        if self.python is tuple:
            source = f"({''.join(item + ', ' for item in items.values())})"
        else:
            keywords = ", ".join(f"{name}={item}" for name, item in items.items())
            source = f"{closure.cell('record', self.python)}({keywords})"
        return closure.build("to_record", ["stored"], f"return {source}")

    def leave(self, type: pa.DataType) -> Converter:
        if self.python is tuple:
            return each_field([k.leave(f.type) for k, f in zip(self._fields.values(), type)])
        closure = Closure()
        items = [
            closure.convert("leave", self._fields[name].leave(type[at].type), f"value.{name}")
            for at, name in sorted(zip(self._places(type) or (), self._fields))
        ]
        source = f"return ({''.join(item + ', ' for item in items)})"
        return then(instance_of(self.python), closure.build("from_record", ["value"], source))


class Map(List):
    """`dict[K, V]`."""

    python: Any = dict

    def __init__(self, key: Kind, value: Kind) -> None:
        super().__init__(Record(tuple, {"key": key, "value": value}))
        self.name = f"dict[{key.name}, {value.name}]"

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        pairs = family(argument.type) == "map" and super().accept(_pairs(argument), bindings)
        return Match(_map_of(pairs.type), pairs.cost) if pairs else None

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        return super().uses(_pairs(argument)) if family(argument.type) == "map" else iter(())

    def default(self, bindings: Bindings) -> pa.DataType | None:
        pairs = super().default(bindings)
        return None if pairs is None else _map_of(pairs)

    def holds(self, type: pa.DataType) -> bool:
        return family(type) == "map" and self._item.holds(type.field(0).type)

    def enter(self, type: pa.DataType) -> Converter:
        return then(super().enter(pa.list_(type.field(0).type)), _to_dict)

    def leave(self, type: pa.DataType) -> Converter:
        return then(instance_of(dict), _from_dict, super().leave(pa.list_(type.field(0).type)))


class StoredMap(Map):
    """`native.Entries`, which takes what a `dict` does and converts nothing."""

    python = list
    enter, leave = Kind.enter, Kind.leave


def _pairs(argument: Argument) -> Argument:
    return Argument(pa.list_(argument.type.field(0).type))


def _map_of(pairs: pa.DataType) -> pa.DataType:
    return pa.map_(*(field.type for field in pairs.value_type))


def _to_dict(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    return {key: value for key, value in pairs}


def _from_dict(value: dict[Any, Any]) -> list[tuple[Any, Any]]:
    return [(key, item) for key, item in value.items()]
