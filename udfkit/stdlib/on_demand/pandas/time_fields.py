"""The attributes and methods of `pd.Timestamp` and `pd.Timedelta`."""

import inspect
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from udfkit.lower import Refusal, Static, compile_time, decline, implements, inside, refuse
from udfkit.lowlevel.integers import wrap
from udfkit.native.calendars import days_in_month, is_leap
from udfkit.stdlib.containers.hashing import STAND_INS
from udfkit.stdlib.on_demand.pandas.time_values import (
    Stamp,
    Unit,
    as_datetime,
    check_year,
    delta,
    localized,
    nanosecond_of,
    rescaled,
    stamp,
    ticks_in,
    unit_named,
    wall_ticks,
    zone_named,
)
from udfkit.stdlib.times.moments import day_of_year
from udfkit.stdlib.times.values import FIRST_DAY, LAST_DAY, Date, DateTime, Time

_DAY = 86_400
_DAY_NAMES = [pd.Timestamp(2001, 1, day).day_name() for day in range(1, 8)]
_MONTH_NAMES = ["", *(pd.Timestamp(2001, month, 1).month_name() for month in range(1, 13))]
_COUNTS_NANOSECONDS = pd.Timedelta(1).total_seconds() > 0
_KEPT: Any = None


def _members(cls: type, names: str) -> list[Any]:
    """What the front end calls for these attributes, of which a version may lack some."""
    found = (inspect.getattr_static(cls, name, None) for name in names.split())
    return [getattr(member, "fget", member) for member in found if member]


def _method(names: str, cls: type = pd.Timestamp) -> Any:
    return implements(*_members(cls, names), fold=False)


def _define_readers(cls: type, readers: dict[str, Callable[[Any], Any]]) -> None:
    def define(names: str, read: Callable[[Any], Any]) -> None:
        def reader(self: Any, /) -> Any:
            return read(self)

        reader.__annotations__["self"] = cls
        _method(names, cls)(reader)

    for names, read in readers.items():
        define(names, read)


def _days(value: Any) -> int:
    unit = inside(value).unit
    days = wall_ticks(value) // (_DAY * unit.per_second)
    if unit is not Unit.ns and not FIRST_DAY <= days <= LAST_DAY:
        decline()
    return wrap(days, 23)


def date_of(value: Any) -> date:
    return Date(_days(value))


def _seconds(value: Any) -> int:
    """Since midnight."""
    return wall_ticks(value) // inside(value).unit.per_second % _DAY


def _micros(ticks: int, unit: Unit) -> int:
    return rescaled(ticks % unit.per_second, unit, Unit.us)


def _last_day(value: Any) -> int:
    return days_in_month(value.year, value.month)


def _standard_zone(value: Any) -> Any:
    zone = inside(value).zone
    if not isinstance(zone, timezone | ZoneInfo | None):
        refuse("a time zone that is not the standard library's is read from a Timestamp")
    return zone


def _unfolded(value: Any) -> datetime:
    """In a repeated hour, pandas's `fold` depends on how the Timestamp was made."""
    micros, zone, fold = inside(as_datetime(value))
    if fold:
        decline()
    return DateTime(micros, zone, False)


def _clock(value: Any) -> time:
    return Time(inside(_unfolded(value).time()).micros, None, False)


_define_readers(
    pd.Timestamp,
    {
        "date": date_of,
        "year": lambda self: date_of(self).year,
        "month": lambda self: date_of(self).month,
        "day": lambda self: date_of(self).day,
        "hour": lambda self: _seconds(self) // 3600,
        "minute": lambda self: _seconds(self) // 60 % 60,
        "second": lambda self: _seconds(self) % 60,
        "microsecond": lambda self: _micros(wall_ticks(self), inside(self).unit),
        "nanosecond": nanosecond_of,
        "weekday day_of_week dayofweek": lambda self: date_of(self).weekday(),
        "isoweekday": lambda self: date_of(self).isoweekday(),
        "isocalendar": lambda self: date_of(self).isocalendar(),
        "toordinal": lambda self: date_of(self).toordinal(),
        "week weekofyear": lambda self: date_of(self).isocalendar().week,
        "day_of_year dayofyear": lambda self: day_of_year(_days(self)),
        "quarter": lambda self: (self.month + 2) // 3,
        "days_in_month daysinmonth": _last_day,
        "is_leap_year": lambda self: is_leap(self.year),
        "is_month_start": lambda self: self.day == 1,
        "is_month_end": lambda self: self.day == _last_day(self),
        "is_quarter_start": lambda self: self.is_month_start & (self.month % 3 == 1),
        "is_quarter_end": lambda self: self.is_month_end & (self.month % 3 == 0),
        "is_year_start": lambda self: self.is_month_start & (self.month == 1),
        "is_year_end": lambda self: self.is_month_end & (self.month == 12),
        "day_name": lambda self: _DAY_NAMES[self.weekday()],
        "month_name": lambda self: _MONTH_NAMES[self.month],
        "time": _clock,
        "timetuple": lambda self: _unfolded(self).timetuple(),
        "utcoffset": lambda self: as_datetime(self).utcoffset(),
        "tz tzinfo": _standard_zone,
        "timestamp": lambda self: round(inside(self).ticks / inside(self).unit.per_second, 6),
        "normalize": lambda self: self.floor("D"),
    },
)
_define_readers(
    pd.Timedelta,
    {
        "days": lambda self: ticks_in(self, Unit.s) // _DAY,
        "seconds": lambda self: ticks_in(self, Unit.s) % _DAY,
        "microseconds": lambda self: _micros(inside(self).ticks, inside(self).unit),
        "nanoseconds": nanosecond_of,
    },
)
for _cls in pd.Timestamp, pd.Timedelta:
    _define_readers(
        _cls,
        {
            "value": lambda self: ticks_in(self, Unit.ns),
            "unit": lambda self: inside(self).unit.value,
        },
    )


@_method("total_seconds", pd.Timedelta)
def total_seconds(self: pd.Timedelta, /) -> float:
    seconds, micros = ticks_in(self, Unit.s), self.microseconds
    if inside(self).unit.per_second < 10**6 and abs(seconds) >= 2**44:
        decline()  # Versions round it differently.
    return seconds + (micros * 1000 + _COUNTS_NANOSECONDS * self.nanoseconds) / 1e9


@_method("to_pydatetime")
def to_datetime(self: pd.Timestamp, /, warn: bool = True) -> datetime:
    _standard_zone(self)
    if warn and self.nanosecond:
        decline()
    return _unfolded(self)


@_method("strftime")
@implements(date.strftime, fold=False)
def strftime(self: pd.Timestamp, /, format: str) -> str:
    return as_datetime(self).strftime(format)


@_method("isoformat")
def to_iso(self: pd.Timestamp, /, sep: str = "T", timespec: str = "auto") -> str:
    is_long = timespec == "nanoseconds" or (timespec == "auto" and self.nanosecond != 0)
    text = as_datetime(self).isoformat(sep, "microseconds" if is_long else timespec)
    if not is_long:
        return text
    if len(text) > 32:
        decline()  # pandas takes every offset for six characters.
    return f"{text[:26]}{self.nanosecond:03d}{text[26:]}"


@implements(str)
def to_text(value: pd.Timestamp, /) -> str:
    return to_iso(value, " ")


@implements(format)
def format_timestamp(value: pd.Timestamp, spec: str = "", /) -> str:
    return strftime(value, spec) if spec else to_text(value)


@implements(str)
def span_to_text(value: pd.Timedelta, /) -> str:
    days, seconds, micros, nanos = value.days, value.seconds, value.microseconds, value.nanoseconds
    clock = f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}"
    fraction = f".{micros:06d}{nanos:03d}" if nanos else f".{micros:06d}" if micros else ""
    return f"{days} days {'+' if days < 0 else ''}{clock}{fraction}"


@compile_time
def _step(freq: Any, unit: Unit) -> int:
    """The ticks in a fixed frequency."""
    try:
        nanos = pd.Timestamp(1).ceil(freq).value
    except (TypeError, ValueError):
        raise Refusal(f"{freq!r} is not a fixed frequency") from None
    step, rest = divmod(nanos * unit.per_second, 10**9)
    if rest or step < 1:
        raise Refusal(f"{freq!r} is not a whole number of the unit {unit}")
    return step


def _nearest(ticks: int, step: int) -> int:
    whole, rest = divmod(ticks, step)
    return (whole + (rest + (whole & 1) > step - rest)) * step


def _define_rounding(name: str, rounded: Callable[[int, int], int]) -> None:
    @_method(name)
    def of_timestamp(self: pd.Timestamp, /, freq: Static[Any]) -> Any:
        _, unit, zone = inside(self)
        return localized(rounded(wall_ticks(self), _step(freq, unit)), unit, zone)

    @_method(name, pd.Timedelta)
    def of_timedelta(self: pd.Timedelta, /, freq: Static[Any]) -> Any:
        ticks, unit = inside(self)
        return delta(rounded(ticks, _step(freq, unit)), unit)


_define_rounding("floor", lambda ticks, step: ticks - ticks % step)
_define_rounding("ceil", lambda ticks, step: ticks + -ticks % step)
_define_rounding("round", _nearest)


@_method("replace")
def replace(
    self: pd.Timestamp,
    /,
    year: int = _KEPT,
    month: int = _KEPT,
    day: int = _KEPT,
    hour: int = _KEPT,
    minute: int = _KEPT,
    second: int = _KEPT,
    microsecond: int = _KEPT,
    nanosecond: int = _KEPT,
    tzinfo: Static[None] = ...,  # type: ignore[assignment]
) -> Any:
    zone = inside(self).zone
    unit = _unit_after(inside(self).unit, microsecond is not None, nanosecond is not None)
    nanos = _or(nanosecond, self.nanosecond)
    try:
        at = datetime(
            *(_or(year, self.year), _or(month, self.month), _or(day, self.day)),
            *(_or(hour, self.hour), _or(minute, self.minute), _or(second, self.second)),
            _or(microsecond, self.microsecond),
        )
    except OverflowError:
        decline()
    wall = rescaled(inside(at).micros, Unit.us, unit)
    if rescaled(wall, unit, Unit.us) != inside(at).micros or (nanos and unit is not Unit.ns):
        decline()  # Versions differ on digits that the unit lacks.
    if not 0 <= nanos < 1000:
        decline()
    if tzinfo is None:
        _unfolded(self)
    return localized(wall + nanos, unit, None if tzinfo is None else zone)


@compile_time
def _unit_after(unit: Unit, has_micros: bool, has_nanos: bool) -> Unit:
    given = {"microsecond": 0 if has_micros else None, "nanosecond": 0 if has_nanos else None}
    return Unit(pd.Timestamp(0).as_unit(unit.value).replace(**given).unit)


def _or(given: int | None, kept: int) -> int:
    return kept if given is None else given


@_method("as_unit")
def as_unit(self: pd.Timestamp, /, unit: Static[str]) -> Any:
    return stamp(ticks_in(self, unit_named(unit)), unit_named(unit), inside(self).zone)


@_method("as_unit", pd.Timedelta)
def span_as_unit(self: pd.Timedelta, /, unit: Static[str]) -> Any:
    return delta(ticks_in(self, unit_named(unit)), unit_named(unit))


@_method("tz_localize")
def localize(self: pd.Timestamp, /, tz: Static[Any]) -> Any:
    _, unit, zone = inside(self)
    if zone is not None and tz is not None:
        raise TypeError
    return localized(wall_ticks(self), unit, zone_named(tz))


@_method("tz_convert astimezone")
def convert(self: pd.Timestamp, /, tz: Static[Any]) -> Any:
    ticks, unit, zone = inside(self)
    if zone is None:
        raise TypeError
    return check_year(Stamp(ticks, unit, zone_named(tz)))


STAND_INS[pd.Timedelta] = STAND_INS[timedelta]
_hashed = STAND_INS[datetime]
STAND_INS[pd.Timestamp] = lambda value: _hashed(value.to_pydatetime(warn=False))
