"""`date`, `time` and `datetime`: making them, their fields, their arithmetic and their order."""

import math
import operator
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo
from time import struct_time
from typing import Any
from zoneinfo import ZoneInfo

from udfkit.lower import decline, implements, inside, macro, refuse
from udfkit.lower.types import Shape, Value, known, record, unpack
from udfkit.lowlevel.integers import word, wrap
from udfkit.lowlevel.intrinsics import truncate
from udfkit.native import conversions, libm
from udfkit.native.calendars import civil_from_days, days_from_civil, days_in_month, iso_week_date
from udfkit.stdlib.times import local
from udfkit.stdlib.times.spans import total_seconds
from udfkit.stdlib.times.values import (
    DAY,
    EPOCH_ORDINAL,
    FIRST_DAY,
    HOUR,
    LAST_DAY,
    MINUTE,
    SECOND,
    Date,
    DateTime,
    Span,
    Time,
    check_ints,
    clock_of,
    date_at,
    datetime_at,
    days_of,
    is_in_range,
)
from udfkit.stdlib.times.zones import from_utc, in_utc, is_one_zone, offset_in, stated, zone_of

__udfkit_unchecked__ = True

Zone = tzinfo | None
_KEPT: Any = ...
"""The default of an argument that, left out, changes nothing."""


def _days(year: int, month: int, day: int) -> int:
    year, month, day = wrap(year, 32), wrap(month, 32), wrap(day, 32)
    if not (1 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= days_in_month(year, month)):
        raise ValueError
    return days_from_civil(year, month, day)


def _clock(hour: int, minute: int, second: int, microsecond: int, fold: int) -> int:
    is_time = 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60
    if not (is_time and 0 <= microsecond < SECOND and 0 <= fold <= 1):
        raise ValueError
    return wrap(hour * HOUR + minute * MINUTE + second * SECOND + microsecond, 64)


@implements(date)
def new_date(year: int, month: int, day: int) -> date:
    check_ints(year, month, day)
    return Date(_days(year, month, day))


@implements(time)
def new_time(
    hour: int = 0,
    minute: int = 0,
    second: int = 0,
    microsecond: int = 0,
    tzinfo: Zone = None,
    *,
    fold: int = 0,
) -> time:
    check_ints(hour, minute, second, microsecond, fold)
    return Time(_clock(hour, minute, second, microsecond, fold), tzinfo, fold != 0)


@implements(datetime)
def new_datetime(
    year: int,
    month: int,
    day: int,
    hour: int = 0,
    minute: int = 0,
    second: int = 0,
    microsecond: int = 0,
    tzinfo: Zone = None,
    *,
    fold: int = 0,
) -> datetime:
    check_ints(year, month, day, hour, minute, second, microsecond, fold)
    micros = _days(year, month, day) * DAY + _clock(hour, minute, second, microsecond, fold)
    return DateTime(micros, tzinfo, fold != 0)


def _valid(days: int) -> date:
    if not FIRST_DAY <= days <= LAST_DAY:
        raise ValueError
    return Date(days)


@implements(date.fromordinal)
def from_ordinal(ordinal: int, /) -> date:
    check_ints(ordinal)
    return _valid(ordinal - EPOCH_ORDINAL)


@implements(date.fromisocalendar)
def from_iso_week(year: int, week: int, day: int) -> date:
    if not (1 <= year <= 9999 and 1 <= week <= 53 and 1 <= day <= 7):
        if any(wrap(x, 32) != x for x in (year, week, day)):
            decline()  # Versions differ on which error this is.
        raise ValueError
    fourth = days_from_civil(year, 1, 4)
    monday = fourth - (fourth + 3) % 7 + 7 * (word(week) - 1)
    if iso_week_date(monday)[0] != year:
        raise ValueError
    return _valid(monday + word(day) - 1)


def midnight(day: date) -> datetime:
    return DateTime(days_of(day) * DAY, None, False)


@implements(datetime.fromordinal)
def datetime_from_ordinal(ordinal: int, /) -> datetime:
    return midnight(from_ordinal(ordinal))


@implements(datetime.fromisocalendar)
def datetime_from_iso_week(year: int, week: int, day: int) -> datetime:
    return midnight(from_iso_week(year, week, day))


def _or(given: Any, kept: Any) -> Any:
    return kept if given is _KEPT else given


@implements(datetime.combine)
def combine(date: date, time: time, tzinfo: Zone = _KEPT) -> datetime:
    micros, zone, fold = inside(time)
    return DateTime(days_of(date) * DAY + micros, _or(tzinfo, zone), fold)


@implements(date.replace)
def replace_date(self: date, /, year: int = _KEPT, month: int = _KEPT, day: int = _KEPT) -> date:
    if isinstance(self, datetime):
        refuse("`date.replace` is called on a datetime")
    if year is _KEPT and month is _KEPT and day is _KEPT:
        return Date(days_of(self))
    return new_date(_or(year, self.year), _or(month, self.month), _or(day, self.day))


@implements(time.replace)
def replace_time(
    self: time,
    /,
    hour: int = _KEPT,
    minute: int = _KEPT,
    second: int = _KEPT,
    microsecond: int = _KEPT,
    tzinfo: Zone = _KEPT,
    *,
    fold: int = _KEPT,
) -> time:
    zone = _or(tzinfo, self.tzinfo)
    if hour is _KEPT and minute is _KEPT and second is _KEPT:  # noqa: SIM102
        if microsecond is _KEPT and fold is _KEPT:
            return Time(inside(self).micros, zone, inside(self).fold)
    clock = _or(hour, self.hour), _or(minute, self.minute), _or(second, self.second)
    return new_time(*clock, _or(microsecond, self.microsecond), zone, fold=_or(fold, self.fold))


@implements(datetime.replace)
def replace_datetime(
    self: datetime,
    /,
    year: int = _KEPT,
    month: int = _KEPT,
    day: int = _KEPT,
    hour: int = _KEPT,
    minute: int = _KEPT,
    second: int = _KEPT,
    microsecond: int = _KEPT,
    tzinfo: Zone = _KEPT,
    *,
    fold: int = _KEPT,
) -> datetime:
    for given in year, month, day, hour, minute, second, microsecond, fold:
        check_ints(_or(given, 0))
    clock = replace_time(self.timetz(), hour, minute, second, microsecond, tzinfo, fold=fold)
    return combine(replace_date(self.date(), year, month, day), clock)


@macro
def _struct_sequence(code: Any, cls: Value, names: Value, items: Value) -> Value:
    """An instance of one of CPython's own named tuples, which have no `_fields`."""
    return record(Shape(known(cls), known(names)), unpack(items) or [])


_ISO_DATE = type(date.min.isocalendar()), ("year", "week", "weekday")
_TIME_TUPLE = struct_time, struct_time.__match_args__


def _iso_week(value: date) -> Any:
    return _struct_sequence(*_ISO_DATE, iso_week_date(days_of(value)))


def day_of_year(days: int) -> int:
    return days - days_from_civil(civil_from_days(days)[0], 1, 1) + 1


def time_tuple(at: datetime, is_dst: int) -> Any:
    fields = at.year, at.month, at.day, at.hour, at.minute, at.second, at.weekday()
    return _struct_sequence(*_TIME_TUPLE, (*fields, day_of_year(days_of(at)), is_dst))


def _time_tuple(value: date) -> Any:
    at = value if isinstance(value, datetime) else midnight(value)
    saving = at.dst()
    return time_tuple(at, -1 if saving is None else int(bool(saving)))


def _define_reader(targets: tuple[Any, ...], read: Callable[[Any], Any]) -> None:
    @implements(*targets)
    def reader(self: date | time, /) -> Any:
        return read(self)


for _targets, _read in {
    (date.year,): lambda self: wrap(civil_from_days(days_of(self))[0], 15),
    (date.month,): lambda self: civil_from_days(days_of(self))[1],
    (date.day,): lambda self: civil_from_days(days_of(self))[2],
    (date.weekday,): lambda self: (days_of(self) + 3) % 7,
    (date.isoweekday,): lambda self: (days_of(self) + 3) % 7 + 1,
    (date.toordinal,): lambda self: days_of(self) + EPOCH_ORDINAL,
    (date.isocalendar,): _iso_week,
    (date.timetuple, datetime.timetuple): _time_tuple,
    (datetime.hour, time.hour): lambda self: clock_of(self) // HOUR,
    (datetime.minute, time.minute): lambda self: clock_of(self) // MINUTE % 60,
    (datetime.second, time.second): lambda self: clock_of(self) // SECOND % 60,
    (datetime.microsecond, time.microsecond): lambda self: inside(self).micros % SECOND,
    (datetime.tzinfo, time.tzinfo): lambda self: inside(self).zone,
    (datetime.fold, time.fold): lambda self: int(inside(self).fold),
    (datetime.date,): lambda self: Date(days_of(self)),
    (datetime.time,): lambda self: Time(clock_of(self), None, inside(self).fold),
    (datetime.timetz,): lambda self: Time(clock_of(self), inside(self).zone, inside(self).fold),
}.items():
    _define_reader(_targets, _read)


def _moved(value: date, by: timedelta, sign: int) -> date:
    """A sum that wraps lands far out of range, as it should."""
    if isinstance(value, datetime):
        return datetime_at(inside(value).micros + sign * inside(by).micros, inside(value).zone)
    return date_at(inside(value).days + sign * by.days)


@implements(operator.add)
def add(a: date, b: timedelta) -> date:
    return _moved(a, b, 1)


@implements(operator.add)
def add_reflected(a: timedelta, b: date) -> date:
    return _moved(b, a, 1)


@implements(operator.sub)
def subtract(a: date, b: timedelta) -> date:
    return _moved(a, b, -1)


def _can_meet(a: Any, b: Any) -> bool:
    is_alike = isinstance(a, datetime) == isinstance(b, datetime)
    return is_alike and (zone_of(a) is None) == (zone_of(b) is None)


def _apart(a: Any, b: Any) -> int:
    """In days for two dates, and otherwise in microseconds."""
    if not _can_meet(a, b):
        raise TypeError
    has_clock = isinstance(a, datetime | time)
    if not has_clock:
        return inside(a).days - inside(b).days
    if is_one_zone(inside(a).zone, inside(b).zone):
        return inside(a).micros - inside(b).micros
    return in_utc(a) - in_utc(b)


def _as_days(count: int) -> int:
    """Any two dates are within 2**23 days. Seeing that, LLVM can undo a product by a quotient."""
    return count << 40 >> 40


@implements(operator.sub)
def between(a: date, b: date) -> timedelta:
    apart = _apart(a, b)
    return Span(apart if isinstance(a, datetime) else _as_days(apart) * DAY)


def _is_unsure(value: Any) -> bool:
    """Whether clocks skip or repeat a time, which then equals none of another zone."""
    zone = zone_of(value)
    if isinstance(zone, ZoneInfo):
        wall = inside(value).micros
        return offset_in(zone, wall, False) != offset_in(zone, wall, True)
    return False


def _equal(a: Any, b: Any) -> bool:
    if not _can_meet(a, b) or _apart(a, b):
        return False
    return is_one_zone(zone_of(a), zone_of(b)) or not (_is_unsure(a) or _is_unsure(b))


def _define_comparison(target: Any) -> None:
    def compare(a: Any, b: Any) -> bool:
        return _equal(a, b) if target is operator.eq else target(_apart(a, b), 0)

    @implements(target)
    def of_dates(a: date, b: date) -> bool:
        return compare(a, b)

    @implements(target)
    def of_times(a: time, b: time) -> bool:
        for zone in zone_of(a), zone_of(b):
            if zone is not None and inside(zone).offset % SECOND:
                decline()  # CPython compares the fractions of two offsets apart from the rest.
        return compare(a, b)


for _target in operator.eq, operator.lt, operator.le, operator.gt, operator.ge:
    _define_comparison(_target)


@implements(datetime.astimezone, fold=False)
def to_zone(self: datetime, /, tz: Zone = None) -> datetime:
    wall, zone, fold = inside(self)
    if zone is None:
        instant = local.instant_of(wall // SECOND, False)
        if instant != local.instant_of(wall // SECOND, True):
            decline()  # Versions of CPython differ on a time that clocks skip.
        return from_utc(instant * SECOND + wall % SECOND, stated(tz))
    if is_one_zone(zone, stated(tz)):
        return DateTime(wall, tz, fold)
    if fold and not isinstance(tz, ZoneInfo) and zone == tz:
        decline()  # The fold stays only if the two are one object.
    utc = in_utc(self)
    if not is_in_range(utc):
        decline()  # Likewise.
    return from_utc(utc, stated(tz))


@implements(datetime.timestamp, fold=False)
def timestamp(self: datetime, /) -> float:
    wall, zone, fold = inside(self)
    if zone is None:
        return float(local.instant_of(wall // SECOND, fold)) + wall % SECOND / 1e6
    return total_seconds(Span(in_utc(self)))


@implements(datetime.utcfromtimestamp)
def from_utc_timestamp(timestamp: int | float, /) -> datetime:
    local.check_timestamp(timestamp)
    seconds = truncate(timestamp) if isinstance(timestamp, float) else word(timestamp)
    part = (
        truncate(libm("rint", (timestamp - seconds) * 1e6)) if isinstance(timestamp, float) else 0
    )
    if not (abs(seconds) < 2**40 and is_in_range(seconds * SECOND + part)):
        raise ValueError
    return DateTime(seconds * SECOND + part, None, False)


@implements(datetime.fromtimestamp, fold=False)
def from_timestamp(timestamp: int | float, tz: Zone = None) -> datetime:
    utc = inside(from_utc_timestamp(timestamp)).micros
    if tz is not None:
        return from_utc(utc, tz)
    wall, fold = local.reading_at(utc // SECOND)
    return DateTime(wall * SECOND + utc % SECOND, None, fold)


@implements(date.fromtimestamp, fold=False)
def date_from_timestamp(timestamp: int | float, /) -> date:
    return from_timestamp(math.floor(timestamp)).date()


@implements(conversions.datetime_from_micros)
def datetime_from_micros(micros: int, tz: Zone) -> datetime:
    return datetime_at(micros, None) if tz is None else from_utc(micros, tz)


@implements(conversions.datetime_to_micros)
def datetime_to_micros(value: datetime) -> int:
    return in_utc(value)


@implements(conversions.time_from_micros)
def time_from_micros(micros: int) -> time:
    if not 0 <= micros < DAY:
        check_ints(micros // HOUR)
        raise ValueError
    return Time(micros, None, False)


@implements(conversions.time_to_micros)
def time_to_micros(value: time) -> int:
    return inside(value).micros
