"""Dates, times and timestamps from their fields, from epochs, from zones, and from the clock."""

from typing import Annotated

import pyarrow as pa

from udfkit import native, udf
from udfkit.native import (
    Days,
    Float64,
    Int32,
    Int64,
    Micros,
    Stored,
    Ticks,
    TimeOfDay,
    Utf8,
    checked_add,
    checked_multiply,
    civil_from_days,
    libm,
    run_started,
)
from udfkit_functions.time._moments import (
    DAY,
    HOUR,
    MILLISECOND,
    MINUTE,
    SECOND,
    Zoned,
    day_of,
    from_wall,
    join,
    known_zone,
    month_start,
    rescale,
    since_sunday,
    to_wall,
    wall_of,
    whole,
)
from udfkit_functions.time._writing import MONTHS, WEEKDAYS

_FIELDS = pa.struct([(name, pa.int64()) for name in ("year", "month", "day")])


@udf
def make_date(year: Int64, month: Int64, day: Int64) -> Days:
    """The date with these fields, which may come as a struct; or that so many days after 1970.

    >>> make_date(2024, 2, 29)
    datetime.date(2024, 2, 29)
    >>> sql("make_date({'year': 2024, 'month': 2, 'day': 29})")
    datetime.date(2024, 2, 29)
    """
    return day_of(year, month, day)


@make_date.overload
def _date_of_days(days: Int32) -> Days:
    return days


@make_date.overload
def _date_of_struct(fields: Annotated[Stored, _FIELDS]) -> Days | None:
    year, month, day = fields
    return None if year is None or month is None or day is None else day_of(year, month, day)


def _time_of(hour: int, minute: int, seconds: float) -> int:
    if not (0 <= hour <= 24 and 0 <= minute < 60 and 0 <= seconds < 60.5):
        raise ValueError(f"there is no time {hour}:{minute}:{seconds}")
    part = int(libm("round", (seconds - int(seconds)) * 1e6))
    micros = hour * HOUR + minute * MINUTE + int(seconds) * SECOND + part
    if micros > DAY:
        raise ValueError("a time goes up to 24:00:00")
    return micros


@udf
def make_time(hour: Int64, minute: Int64, seconds: Float64) -> TimeOfDay:
    """The time of day with these fields.

    >>> make_time(18, 45, 7.25)
    datetime.time(18, 45, 7, 250000)
    """
    return _time_of(hour, minute, seconds)


@udf
def make_timestamp(
    year: Int64, month: Int64, day: Int64, hour: Int64, minute: Int64, seconds: Float64
) -> Micros:
    """The timestamp with these fields; or that so many microseconds after 1970 began.

    >>> make_timestamp(2024, 2, 29, 18, 45, 7.0)
    datetime.datetime(2024, 2, 29, 18, 45, 7)
    """
    return join(day_of(year, month, day), _time_of(hour, minute, seconds))


@make_timestamp.overload
def _timestamp_of_micros(micros: Int64) -> Micros:
    return micros


@udf
def make_timestamp_ms(millis: Int64) -> Micros:
    """The timestamp so many milliseconds after 1970 began.

    >>> make_timestamp_ms(1500)
    datetime.datetime(1970, 1, 1, 0, 0, 1, 500000)
    """
    return checked_multiply(millis, MILLISECOND)


@udf(name="epoch_ms")
def _timestamp_of_millis(millis: Int64) -> Micros:
    return checked_multiply(millis, MILLISECOND)


@udf
def make_timestamp_ns(nanos: Int64) -> Annotated[int, pa.timestamp("ns")]:
    """The timestamp so many nanoseconds after 1970 began.

    >>> sql("make_timestamp_ns(1)::VARCHAR")
    '1970-01-01 00:00:00.000000001'
    """
    return nanos


@udf(prepare=known_zone)
def make_timestamptz(
    year: Int64,
    month: Int64,
    day: Int64,
    hour: Int64,
    minute: Int64,
    seconds: Float64,
    zone: str = "UTC",
    *,
    state: str,
) -> Zoned:
    """The instant at which the clocks of `zone` show these fields. One that is too large carries.

    >>> sql("make_timestamptz(2024, 2, 29, 18, 45, 7, 'Asia/Tokyo')::VARCHAR")
    '2024-02-29 09:45:07+00'
    """
    fields = year, month, day, hour, minute
    if min(fields) < -(2**31) or max(fields) >= 2**31:
        raise OverflowError("a field is out of range")
    days = month_start((year + (year < 0)) * 12 + month - 1) + day - 1
    minutes = checked_multiply(hour * 60 + minute, MINUTE)
    time = checked_add(minutes, whole(libm("round", seconds * 1e6)))
    return from_wall(join(days, time), state)


@make_timestamptz.overload
def _instant_of_micros(micros: Int64) -> Zoned:
    return micros


@udf
def to_timestamp(seconds: Float64) -> Zoned:
    """The instant so many seconds after 1970 began.

    >>> sql("to_timestamp(86400.5)::VARCHAR")
    '1970-01-02 00:00:00.5+00'
    """
    return whole(libm("rint", seconds * 1e6))


def _other_side(value: pa.DataType) -> pa.DataType:
    return pa.timestamp("ns" if value.unit == "ns" else "us", None if value.tz else "UTC")


@udf(name="timezone", returns=_other_side, prepare=known_zone)
def _at_time_zone(zone: str, value: Ticks, *, state: str) -> Stored:
    per_second = max(value.per_second, SECOND)
    count = rescale(value.count, value.per_second, per_second)
    if value.zone is None:
        return from_wall(count, state, per_second)
    return to_wall(count, state, per_second)


@udf
def last_day(value: Days) -> Days:
    """The last day of the month.

    >>> last_day(date(2024, 2, 10))
    datetime.date(2024, 2, 29)
    """
    year, month, day = civil_from_days(value)
    return value - day + native.days_in_month(year, month)


@udf
def days_in_month(value: Days) -> Int64:
    """The length of the month.

    >>> days_in_month(date(2024, 2, 10))
    29
    """
    year, month, _ = civil_from_days(value)
    return native.days_in_month(year, month)


@udf
def dayname(value: Days) -> Utf8:
    """The weekday, in English.

    >>> dayname(date(2024, 2, 29))
    'Thursday'
    """
    return WEEKDAYS[since_sunday(value)]


@udf
def monthname(value: Days) -> Utf8:
    """The month, in English.

    >>> monthname(date(2024, 2, 29))
    'February'
    """
    return MONTHS[civil_from_days(value)[1] - 1]


@last_day.overload
def _last_day_of_timestamp(value: Ticks) -> Days:
    return last_day(wall_of(value) // DAY)


@days_in_month.overload
def _days_in_month_of_timestamp(value: Ticks) -> Int64:
    return days_in_month(wall_of(value) // DAY)


@dayname.overload
def _dayname_of_timestamp(value: Ticks) -> Utf8:
    return dayname(wall_of(value) // DAY)


@monthname.overload
def _monthname_of_timestamp(value: Ticks) -> Utf8:
    return monthname(wall_of(value) // DAY)


@udf(aliases=["get_current_timestamp", "transaction_timestamp"], volatile=True)
def now() -> Zoned:
    """When this call of the plan began, the same in every row. Also `current_timestamp`.

    >>> sql("now() > DATE '2020-01-01'")
    True
    """
    return run_started()


@udf(aliases=["today"], volatile=True)
def current_date() -> Days:
    """The date of `now()`, in UTC.

    >>> sql("current_date > DATE '2020-01-01'")
    True
    """
    return run_started() // DAY


@udf(volatile=True)
def current_localtimestamp() -> Micros:
    """`now()` with no zone, in UTC.

    >>> sql("current_localtimestamp() > DATE '2020-01-01'")
    True
    """
    return run_started()


@udf(volatile=True)
def current_localtime() -> TimeOfDay:
    """The time of day of `now()`, in UTC.

    >>> sql("hour(current_localtime()) < 24")
    True
    """
    return run_started() % DAY


@udf(name="isfinite")
def _is_finite_instant(value: Ticks) -> bool:
    return True  # Arrow has no infinite date or timestamp.


@udf(name="isinf")
def _is_infinite_instant(value: Ticks) -> bool:
    return False
