"""The registers of `pd.Timestamp` and `pd.Timedelta`: a count of ticks, in a unit.

A value that leaves 64 bits, or Python's years, is declined: pandas has several errors for those.
"""

import enum
import functools
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from udfkit.lower import (
    Fields,
    Refusal,
    Static,
    compile_time,
    decline,
    folding,
    implements,
    inside,
    is_constant,
    protocol,
    represents,
)
from udfkit.lowlevel.integers import word
from udfkit.native import conversions
from udfkit.native.nanoseconds import spare_nanoseconds
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.times.values import SECOND, DateTime, Span, is_in_range
from udfkit.stdlib.times.zones import from_utc, in_utc, offset_in

_NAT = -(2**63)
_PYTZ_END = 2**31 * SECOND


class Unit(enum.StrEnum):
    """Unlike plain text, a member stays a constant in a loop or a list."""

    s, ms, us, ns = "s", "ms", "us", "ns"

    def __init__(self, name: str) -> None:
        self.per_second: int = 1000 ** ["s", "ms", "us", "ns"].index(name)


@compile_time
def unit_named(name: str) -> Unit:
    return Unit(name)


@compile_time
@functools.cache
def zone_named(zone: Any) -> Any:
    """The zone that a column has for `tz=zone`. pytz has an object for each offset of a zone."""
    try:
        return None if zone is None else pd.DatetimeTZDtype("ns", zone).tz
    except (KeyError, TypeError, ValueError):
        raise Refusal(f"pandas has no time zone {zone!r}") from None


def _constant_timestamp(value: Any) -> tuple[int, Unit, Any] | None:
    """None for one whose fields do not follow from its count, as in an hour that clocks skip."""
    twin = value.tz_convert(UTC).tz_convert(value.tz) if value.tz else value.replace(fold=0)
    if (twin.hour, twin.minute, twin.fold) != (value.hour, value.minute, value.fold):
        return None
    zone = zone_named(value.tz) if _is_pytz(type(value.tz)) else value.tz
    return int(value.asm8.view("i8")), Unit(value.unit), zone


@represents(pd.Timestamp, constant=_constant_timestamp)
class Stamp(Fields):
    ticks: Any
    """Since 1970 began: in UTC, if there is a zone."""
    unit: Any
    zone: Any


@represents(pd.Timedelta, constant=lambda value: (int(value.asm8.view("i8")), Unit(value.unit)))
class Delta(Fields):
    ticks: Any
    unit: Any


folding.IMMUTABLE_CLASSES += pd.Timestamp, pd.Timedelta


@implements(protocol.pandas_timestamp, fold=False)
def _from_column(ticks: int, unit: Static[str], zone: Any) -> Any:
    return Stamp(ticks, unit_named(unit), zone)


@implements(protocol.pandas_timedelta, fold=False)
def _span_from_column(ticks: int, unit: Static[str]) -> Any:
    return Delta(ticks, unit_named(unit))


def _counted(ticks: int) -> int:
    if ticks == _NAT:
        decline()
    return word(ticks)


def stamp(ticks: int, unit: Unit, zone: Any) -> Any:
    """Where arithmetic has led."""
    return Stamp(_counted(ticks), unit, zone)


def delta(ticks: int, unit: Unit) -> Any:
    """Where arithmetic has led."""
    return Delta(_counted(ticks), unit)


def rescaled(ticks: int, old: Unit, new: Unit) -> int:
    """A count in another unit, rounded down."""
    if old.per_second == new.per_second:
        return ticks
    if old.per_second < new.per_second:
        return word(ticks * (new.per_second // old.per_second))
    return ticks // (old.per_second // new.per_second)


def ticks_in(value: Any, unit: Unit) -> int:
    return rescaled(inside(value).ticks, inside(value).unit, unit)


@implements(spare_nanoseconds)
def nanosecond_of(value: pd.Timestamp | pd.Timedelta) -> int:
    return inside(value).ticks % 1000 if inside(value).unit is Unit.ns else 0


@compile_time
def _is_pytz(cls: type) -> bool:
    return cls.__module__.partition(".")[0] == "pytz"


@compile_time
def _standard_twin(zone: Any) -> Any:
    """The standard library's zone that has the offsets of one of pytz's, from 1970 to 2037."""
    if (offset := zone.utcoffset(None)) is not None:
        return timezone(offset, zone.tzname(None) or "")
    twin, second = ZoneInfo(zone.zone), timedelta(seconds=1)
    changes = [at.replace(tzinfo=UTC) for at in zone._utc_transition_times if at.year >= 1970]
    months = [
        datetime(year, month, 1, tzinfo=UTC) for year in range(1970, 2038) for month in (1, 7)
    ]
    for at in (*months, *changes, *(at - second for at in changes)):
        if f"{at.astimezone(zone):%z%Z}" != f"{at.astimezone(twin):%z%Z}":
            raise Refusal(f"pytz and zoneinfo differ on {zone.zone}")
    return twin


def _standard_zone(zone: Any, micros: int) -> Any:
    if isinstance(zone, timezone | ZoneInfo):
        return zone
    if not (is_constant(zone) and _is_pytz(type(zone))):
        return _unknown_zone(type(zone))
    if not 0 <= micros < _PYTZ_END - 30 * 86_400 * SECOND:
        decline()
    return _standard_twin(zone)


@compile_time
def _unknown_zone(cls: type) -> None:
    raise Refusal(f"a time zone of the class {cls.__name__} is not compiled")


def check_year(value: Any) -> Any:
    """The same Timestamp, unless its year is one that Python lacks."""
    if inside(value).unit is not Unit.ns and not is_in_range(ticks_in(value, Unit.us)):
        decline()
    return value


def as_datetime(value: Any) -> datetime:
    """A Timestamp without its nanoseconds, and in a zone of the standard library's."""
    micros, zone = ticks_in(check_year(value), Unit.us), inside(value).zone
    if zone is None:
        return DateTime(micros, None, False)
    try:
        return from_utc(micros, by_member(_standard_zone, zone, micros))
    except OverflowError:
        return decline()


def wall_ticks(value: Any) -> int:
    """A Timestamp's count by the clocks of its zone."""
    ticks, unit, zone = inside(value)
    if zone is None:
        return ticks
    offset = inside(as_datetime(value)).micros - ticks_in(value, Unit.us)
    return ticks + rescaled(offset, Unit.us, unit)


def localized(wall: int, unit: Unit, zone: Any) -> Any:
    """The Timestamp at a time by the clocks of a zone. One that they skip or repeat is declined."""
    if zone is None:
        return stamp(wall, unit, None)
    micros = inside(as_datetime(Stamp(wall, unit, None))).micros
    standard = by_member(_standard_zone, zone, micros)
    offset = offset_in(standard, micros, False)
    if offset != offset_in(standard, micros, True) or offset % SECOND:
        decline()
    return stamp(wall - rescaled(offset, Unit.us, unit), unit, zone)


def as_pandas(value: Any) -> Any:
    """A datetime as a Timestamp, or a timedelta as a Timedelta."""
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return value
    if isinstance(value, datetime):
        return Stamp(in_utc(value), Unit.us, inside(value).zone)
    return delta(inside(value).micros, Unit.us)


def as_timedelta(value: Any) -> timedelta:
    """A Timedelta without its nanoseconds."""
    return Span(ticks_in(value, Unit.us))


@implements(conversions.datetime_to_micros, conversions.timedelta_to_micros, fold=False)
def _micros_in(value: pd.Timestamp | pd.Timedelta) -> int:
    return ticks_in(value, Unit.us)
