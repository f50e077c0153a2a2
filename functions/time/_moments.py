"""What the time functions share: units, and the way between stored values and wall clocks."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import pyarrow as pa

from udfkit.native import (
    Ticks,
    Variable,
    checked_add,
    checked_multiply,
    civil_from_days,
    days_from_civil,
    days_in_month,
    wall_offset,
    wrap,
    zone_offset,
)

# In microseconds.
MILLISECOND, SECOND, MINUTE, HOUR, DAY = 1000, 10**6, 60 * 10**6, 3600 * 10**6, 86_400 * 10**6
NANOS = 10**9
"""In a second."""
NANOS_A_DAY, MILLIS_A_DAY = DAY * 1000, DAY // MILLISECOND
PER_SECOND = {"s": 1, "ms": 1000, "us": SECOND, "ns": NANOS}
UTC_TIMESTAMP = pa.timestamp("us", "UTC")

Span = tuple[int, int, int]
"""An interval: months, days and nanoseconds."""
Zoned = Annotated[int, UTC_TIMESTAMP]
Date64 = Annotated[int, pa.date64()]
AnyTime = Annotated[int, Variable("time", where=pa.types.is_time)]
Duration = Annotated[int, Variable("duration", where=pa.types.is_duration)]

_SPELLINGS = {
    "year": "years y yr yrs",
    "month": "months mon mons",
    "day": "days d dayofmonth",
    "decade": "decades dec decs",
    "century": "centuries cent c",
    "millennium": "millennia millenniums millenium mil mils",
    "quarter": "quarters",
    "week": "weeks w weekofyear",
    "hour": "hours h hr hrs",
    "minute": "minutes m min mins",
    "second": "seconds s sec secs",
    "millisecond": "milliseconds ms msec msecs msecond mseconds",
    "microsecond": "microseconds us usec usecs usecond useconds",
    "dayofweek": "dow weekday",
    "dayofyear": "doy",
    "julian": "jd",
    **dict.fromkeys(["isodow", "isoyear", "yearweek", "era", "epoch"], ""),
    **dict.fromkeys(["timezone", "timezone_hour", "timezone_minute"], ""),
}
PART_NAMES = {word: name for name, more in _SPELLINGS.items() for word in (name, *more.split())}


def part_named(spelling: str) -> str:
    if spelling.lower() not in PART_NAMES:
        raise ValueError(f"{spelling!r} is not a part of a date, such as 'year', 'week' or 'hour'")
    return PART_NAMES[spelling.lower()]


class Unit(NamedTuple):
    """So many months, or so many microseconds."""

    months: int = 0
    micros: int = 0
    is_iso: bool = False


UNITS = {
    "millennium": Unit(months=12_000),
    "century": Unit(months=1200),
    "decade": Unit(months=120),
    "year": Unit(months=12),
    "quarter": Unit(months=3),
    "month": Unit(months=1),
    "week": Unit(micros=7 * DAY),
    "day": Unit(micros=DAY),
    "hour": Unit(micros=HOUR),
    "minute": Unit(micros=MINUTE),
    "second": Unit(micros=SECOND),
    "millisecond": Unit(micros=MILLISECOND),
    "microsecond": Unit(micros=1),
}


class Clock(NamedTuple):
    """What a type with a unit says of its counts."""

    per_second: int
    zone: str | None


def clock_of(type: pa.DataType) -> Clock:
    return Clock(PER_SECOND[type.unit], getattr(type, "tz", None))


def result_clock(result_type: pa.DataType) -> Clock:
    return clock_of(result_type)


def value_clock(value_type: pa.DataType) -> Clock:
    return clock_of(value_type)


def in_micros(value: pa.DataType) -> pa.DataType:
    """A timestamp type in microseconds, with the zone of `value`."""
    return pa.timestamp("us", value.tz)


def rescale(count: int, per_second: int, to: int) -> int:
    """A count in another unit. A half rounds away from zero."""
    if to >= per_second:
        return count if to == per_second else checked_multiply(count, to // per_second)
    size = per_second // to
    return count // size + (count % size >= size // 2 + (count < 0))


def micros_of(value: Ticks) -> int:
    return rescale(value.count, value.per_second, SECOND)


def offset_at(count: int, per_second: int, zone: str | None) -> int:
    """The seconds by which a zone's clocks are ahead of UTC at an instant."""
    return 0 if zone is None or zone == "UTC" else zone_offset(zone, count // per_second)


def known_zone(zone: str) -> str:
    """For `prepare=`, so that a constant that names no zone is refused before any row."""
    zone_offset(zone, 0)
    return zone


def to_wall(count: int, zone: str | None, per_second: int = SECOND) -> int:
    """What a zone's clocks show at an instant."""
    return checked_add(count, offset_at(count, per_second, zone) * per_second)


def from_wall(count: int, zone: str | None, per_second: int = SECOND) -> int:
    """The instant at which a zone's clocks show a time. Of two, it is the later."""
    if zone is None or zone == "UTC":
        return count
    seconds = count // per_second
    offset = min(wall_offset(zone, seconds, False), wall_offset(zone, seconds, True))
    return checked_add(count, -offset * per_second)


def wall_of(value: Ticks) -> int:
    return to_wall(micros_of(value), value.zone)


def join(days: int, micros: int) -> int:
    """The timestamp that is `micros` into a day."""
    return checked_add(checked_multiply(days, DAY), micros)


def day_of(year: int, month: int, day: int) -> int:
    """Like `days_from_civil`, for fields that may be anything."""
    if not (-(2**23) < year < 2**23 and 1 <= month <= 12):
        raise ValueError(f"there is no month {month} of the year {year}")
    if not 1 <= day <= days_in_month(year, month):
        raise ValueError(f"month {month} of the year {year} has no day {day}")
    return days_from_civil(year, month, day)


def since_sunday(days: int) -> int:
    """The weekday, from Sunday's 0. 1970 began on a Thursday."""
    return (days + 4) % 7


def since_monday(days: int) -> int:
    return (days + 3) % 7


def monday_of(days: int) -> int:
    return days - since_monday(days)


def iso_year_start(year: int) -> int:
    """The first week is the one that has 4 January."""
    return monday_of(days_from_civil(year, 1, 4))


def since_new_year(days: int) -> int:
    return days - days_from_civil(civil_from_days(days)[0], 1, 1)


def month_number(days: int) -> int:
    """The months from the start of the year 0."""
    year, month, _ = civil_from_days(days)
    return year * 12 + month - 1


def month_start(number: int) -> int:
    return days_from_civil(number // 12, number % 12 + 1, 1)


def add_months(days: int, months: int) -> int:
    """The same day of another month, or its last."""
    number = month_number(days) + wrap(months, 34)
    last = days_in_month(number // 12, number % 12 + 1)
    return month_start(number) + min(civil_from_days(days)[2], last) - 1


def span(months: int, days: int, micros: int) -> Span:
    return fitted(months, days, checked_multiply(micros, 1000))


def fitted(months: int, days: int, nanos: int) -> Span:
    if months != wrap(months, 32) or days != wrap(days, 32):
        raise OverflowError("the interval is out of range")
    return wrap(months, 32), wrap(days, 32), nanos


class Moment(NamedTuple):
    """A date, a time or a timestamp as a wall clock shows it."""

    days: int
    nanos: int = 0
    """Since midnight."""
    seconds: int = 0
    """Likewise. They are quicker to come by apart than from the nanoseconds."""
    offset: int = 0
    """Seconds ahead of UTC."""


def moment_of(value: Ticks) -> Moment:
    count, per_second, zone = value
    if per_second < SECOND:  # This refuses what lies past any date.
        count, per_second = micros_of(value), SECOND
    offset, per_day = offset_at(count, per_second, zone), 86_400 * per_second
    wall = checked_add(count, offset * per_second)
    nanos = wall % per_day * (NANOS // per_second)
    return Moment(wall // per_day, nanos, wall // per_second % 86_400, offset)


def moment_at(nanos: int) -> Moment:
    """A time of day."""
    return Moment(0, nanos, nanos // NANOS)


def rounded(value: Ticks) -> Ticks:
    """To the microsecond, which is how most functions see a timestamp."""
    return Ticks(micros_of(value), SECOND, value.zone)


def moment_reader(type: pa.DataType, exact: bool = False) -> Callable[[Any], Moment]:
    """For a date, time or timestamp type. Unless `exact`, it rounds nanoseconds."""
    if not (pa.types.is_time(type) or pa.types.is_timestamp(type)):
        per_day = MILLIS_A_DAY if type == pa.date64() else 1

        def of_date(stored: int) -> Moment:
            return Moment(checked_add(stored // per_day, 0, bits=32))

        return of_date
    per_second, zone = clock_of(type)

    def of_time(stored: int) -> Moment:
        return moment_at(checked_multiply(stored, NANOS // per_second))

    def of_timestamp(stored: int) -> Moment:
        value = Ticks(stored, per_second, zone)
        return moment_of(value if exact else rounded(value))

    return of_time if pa.types.is_time(type) else of_timestamp


def instant_in(value: Ticks, zone: str | None) -> int:
    """In microseconds. A timestamp with no zone of its own is read in this one."""
    return from_wall(micros_of(value), zone) if value.zone is None else micros_of(value)


def whole(value: float) -> int:
    """The integer part of a float, which must fit 64 bits."""
    if not abs(value) < 2.0**63:
        raise OverflowError(f"{value} is out of range")
    return int(value)
