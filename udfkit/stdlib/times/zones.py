"""`timezone` and `ZoneInfo`, and the offsets that they give to times."""

import operator
from ctypes import c_uint8
from datetime import datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from udfkit import native
from udfkit.lower import (
    Address,
    Fields,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    refuse,
    represents,
)
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.strings import Text
from udfkit.native.clocks import find_zone
from udfkit.stdlib.times.transitions import BY_UTC, BY_WALL, Period, period_at, table_of
from udfkit.stdlib.times.values import DAY, SECOND, Span, datetime_at

__udfkit_unchecked__ = True

_NAME = Period.name.offset
_NO_NAME: Any = None
"""The default of a name, which may not be passed."""


def _constant_offset(zone: Any) -> tuple[int, str | None]:
    offset, *name = zone.__getinitargs__()
    return offset // timedelta.resolution, name[0] if name else None


@represents(timezone, constant=_constant_offset)
class Fixed(Fields):
    offset: int
    name: Any


def _constant_zone(zone: ZoneInfo) -> tuple[bytes, str] | None:
    """Zones of one key count as one object, which those made past the cache are not."""
    try:
        is_cached = zone.key and ZoneInfo(zone.key) is zone
    except (ZoneInfoNotFoundError, ValueError, OSError):  # `from_file` takes any key.
        return None
    return (table_of(zone), zone.key) if is_cached else None


@represents(ZoneInfo, constant=_constant_zone)
class Named(Fields):
    table: Address
    key: Any


@implements(timezone)
def new_timezone(offset: timedelta, name: str = _NO_NAME) -> timezone:
    if not -DAY < inside(offset).micros < DAY:
        raise ValueError
    return Fixed(inside(offset).micros, name)


def _table_for_key(key: str) -> bytes:
    try:
        return table_of(ZoneInfo(key))
    except ZoneInfoNotFoundError:
        return b""


@implements(ZoneInfo)
def new_zone(key: str) -> ZoneInfo:
    table = native.remembered(_table_for_key, bytes, key)
    if not table:
        raise ZoneInfoNotFoundError
    return Named(inside(table).data, key)


@implements(str, ZoneInfo.key)
def key_of(zone: ZoneInfo, /) -> str:
    return inside(zone).key


def is_one_zone(a: Any, b: Any) -> bool:
    """Whether the times of two zones meet by their wall clocks: if they are one, or as good as."""
    if isinstance(a, ZoneInfo) and isinstance(b, ZoneInfo):
        return a.key == b.key
    return a is None and b is None


@implements(operator.eq)
def zones_equal(a: timezone | ZoneInfo, b: timezone | ZoneInfo) -> bool:
    if isinstance(a, timezone) and isinstance(b, timezone):
        return inside(a).offset == inside(b).offset
    return is_one_zone(a, b)


def _period(zone: ZoneInfo, wall: int, fold: bool) -> Any:
    return period_at(inside(zone).table, wall // SECOND, BY_WALL + fold)[0]


def offset_in(zone: Any, wall: int, fold: bool) -> int:
    """In microseconds."""
    if isinstance(zone, ZoneInfo):
        return _period(zone, wall, fold).offset * SECOND
    return inside(zone).offset


def in_utc(value: datetime) -> int:
    """Microseconds since 1970 began, taking a naive time as it stands."""
    wall, zone, fold = inside(value)
    return wall if zone is None else wall - offset_in(zone, wall, fold)


def from_utc(micros: int, zone: Any) -> datetime:
    utc = inside(datetime_at(micros, None)).micros
    if isinstance(zone, ZoneInfo):
        period, seconds = period_at(inside(zone).table, utc // SECOND, BY_UTC)
        return datetime_at(utc + period.offset * SECOND, zone, seconds < period.repeated_until)
    return datetime_at(utc + inside(zone).offset, zone)


def stated(zone: Any) -> Any:
    """A zone that is not None, which would mean the machine's."""
    if is_constant(zone) and zone is None:
        refuse("a time with no zone is read in the machine's own")
    if zone is None:
        decline()
    return zone


def zone_of(value: Any) -> Any:
    """The zone of a datetime or a time, or None."""
    if not isinstance(value, datetime | time):
        return None
    zone = inside(value).zone
    if isinstance(value, time) and isinstance(zone, ZoneInfo):
        decline()  # Whether it has an offset depends on the zone's whole history.
    return zone


@implements(datetime.utcoffset, time.utcoffset)
def utcoffset(self: datetime | time, /) -> timedelta | None:
    zone = zone_of(self)
    return None if zone is None else Span(offset_in(zone, inside(self).micros, inside(self).fold))


@implements(datetime.dst, time.dst)
def saving(self: datetime | time, /) -> timedelta | None:
    zone = zone_of(self)
    if isinstance(zone, ZoneInfo):
        return Span(_period(zone, inside(self).micros, inside(self).fold).saving * SECOND)
    return None


def abbreviation(zone: ZoneInfo, wall: int, fold: bool) -> str:
    name = _period(zone, wall, fold).view(c_uint8) + _NAME
    if name[7] > 7:
        decline()
    return Text(name, name[7], True)


@implements(timezone.utcoffset)
def fixed_offset(self: timezone, dt: datetime | None, /) -> timedelta:
    return Span(inside(self).offset)


@implements(ZoneInfo.utcoffset)
def named_offset(self: ZoneInfo, dt: datetime, /) -> timedelta | None:
    return dt.replace(tzinfo=self).utcoffset()


@implements(ZoneInfo.dst)
def named_saving(self: ZoneInfo, dt: datetime, /) -> timedelta | None:
    return dt.replace(tzinfo=self).dst()


def _table_for_name(name: str) -> bytes:
    try:
        return table_of(find_zone(name))
    except ValueError:
        return b""


@compile_time
def _constant_table(name: str) -> bytes:
    return _table_for_name(name)


def _offset_by_name(name: str, seconds: int, by: int) -> int:
    if is_constant(name):
        table = _constant_table(name)
    else:
        table = native.remembered(_table_for_name, bytes, name)
    if not table:
        raise ValueError
    return period_at(inside(table).data, word(seconds), by)[0].offset


@implements(native.zone_offset)
def zone_offset(zone: str, seconds: int) -> int:
    return _offset_by_name(zone, seconds, BY_UTC)


@implements(native.wall_offset)
def wall_offset(zone: str, seconds: int, fold: bool) -> int:
    return _offset_by_name(zone, seconds, BY_WALL + fold)
