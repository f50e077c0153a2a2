"""Rounding times down to a unit, and counting or listing the steps between two of them."""

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Days,
    Int64,
    Interval,
    ShapesCode,
    Stored,
    Ticks,
    TimeOfDay,
    Unchecked,
    checked_subtract,
    iso_week_date,
    wide,
)
from udfkit_functions._division import left_over, toward_zero
from udfkit_functions._sizes import checked_length
from udfkit_functions.time._moments import (
    DAY,
    HOUR,
    SECOND,
    UNITS,
    Span,
    Unit,
    from_wall,
    in_micros,
    instant_in,
    iso_year_start,
    join,
    known_zone,
    micros_of,
    monday_of,
    month_number,
    month_start,
    part_named,
    to_wall,
)
from udfkit_functions.time.arithmetic import negated, on_calendar, shifted

_WEEK = 7 * DAY
_FIRST_MONTH, _FIRST_MONDAY = 10_957 * DAY, 10_959 * DAY
"""Where buckets start, unless the call says: in January 2000."""
_AS_UNITS = {
    **UNITS,
    **dict.fromkeys(["dayofweek", "isodow", "dayofyear", "julian"], UNITS["day"]),
    "yearweek": UNITS["week"],
    "epoch": UNITS["second"],
    "isoyear": Unit(months=12, is_iso=True),
}


def _unit(part: str) -> Unit:
    if part_named(part) not in _AS_UNITS:
        raise ValueError(f"{part!r} is not a unit of time, such as 'month' or 'hour'")
    return _AS_UNITS[part_named(part)]


def _periods(days: int, unit: Unit) -> int:
    """Which month, year, century... a date is in. Several years count toward the year 0."""
    if unit.is_iso:
        return iso_week_date(days)[0]
    if unit.months > 12:
        return toward_zero(month_number(days) // 12, unit.months // 12)
    return month_number(days) // unit.months


def _truncated(wall: int, unit: Unit) -> int:
    days = wall // DAY
    if unit.is_iso:
        return join(iso_year_start(_periods(days, unit)), 0)
    if unit.months:
        return join(month_start(_periods(days, unit) * unit.months), 0)
    if unit.micros == _WEEK:
        return join(monday_of(days), 0)
    return checked_subtract(wall, wall % unit.micros)


def _start_of(instant: int, zone: str | None, unit: Unit) -> int:
    wall = to_wall(instant, zone)
    if 0 < unit.micros < HOUR:
        return checked_subtract(instant, wall % unit.micros)
    return from_wall(_truncated(wall, unit), zone)


@udf(aliases=["datetrunc"], returns=in_micros, prepare=_unit)
def date_trunc(part: str, value: Ticks, *, state: Unit) -> Stored:
    """The start of the year, month, week, hour... that holds `value`. Weeks start on Monday.

    >>> date_trunc("month", date(2024, 2, 29))
    datetime.datetime(2024, 2, 1, 0, 0)
    """
    return _start_of(micros_of(value), value.zone, state)


@date_trunc.overload(prepare=_unit)
def _truncate_interval(part: str, value: Interval, *, state: Unit) -> Unchecked[Interval]:
    months, days, nanos = value
    if state.months:
        return months - left_over(months, state.months), 0, 0
    if state.micros >= DAY:
        return months, days - left_over(days, state.micros // DAY), 0
    return months, days, nanos - left_over(nanos, state.micros * 1000)


def _dates_apart(start: int, end: int, unit: Unit) -> int:
    if unit.months:
        return _periods(end, unit) - _periods(start, unit)
    return toward_zero(end - start, unit.micros // DAY)


def _within_a_day(unit: Unit) -> int:
    if not 0 < unit.micros < DAY:
        raise ValueError("a time has no unit longer than an hour")
    return unit.micros


@udf(aliases=["datediff"], prepare=_unit)
def date_diff(part: str, start: Ticks, end: Ticks, *, state: Unit) -> Int64:
    """How many times a new year, month, day, hour... begins after `start`, up to `end`.

    Weeks are the days, divided by 7.

    >>> date_diff("month", date(2024, 1, 31), date(2024, 2, 1))
    1
    """
    zone = end.zone if start.zone is None else start.zone
    first, last = instant_in(start, zone), instant_in(end, zone)
    if state.months or state.micros >= DAY:
        return _dates_apart(to_wall(first, zone) // DAY, to_wall(last, zone) // DAY, state)
    if zone is None:
        return checked_subtract(last // state.micros, first // state.micros)
    apart = checked_subtract(_start_of(last, zone, state), _start_of(first, zone, state))
    return toward_zero(apart, state.micros)


@date_diff.overload(prepare=_unit)
def _diff_of_dates(part: str, start: Days, end: Days, *, state: Unit) -> Int64:
    if state.months or state.micros >= DAY:
        return _dates_apart(start, end, state)
    return join(end - start, 0) // state.micros


@date_diff.overload(prepare=_unit)
def _diff_of_times(part: str, start: TimeOfDay, end: TimeOfDay, *, state: Unit) -> Int64:
    return checked_subtract(end // _within_a_day(state), start // state.micros)


@udf(aliases=["datesub"], prepare=_unit)
def date_sub(part: str, start: Ticks, end: Ticks, *, state: Unit) -> Int64:
    """How many whole years, months, days, hours... fit between `start` and `end`.

    >>> date_sub("month", date(2024, 1, 31), date(2024, 2, 1))
    0
    """
    zone = end.zone if start.zone is None else start.zone
    first, last = instant_in(start, zone), instant_in(end, zone)
    if not state.months and (zone is None or state.micros < DAY):
        return toward_zero(checked_subtract(last, first), state.micros)
    if zone is None and last < first:
        return -(_whole_steps(last, first, zone, True) // state.months)
    steps = _whole_steps(first, last, zone, state.months > 0)
    return toward_zero(steps, state.months or state.micros // DAY)


def _whole_steps(start: int, end: int, zone: str | None, by_month: bool) -> int:
    """How many months, or days, can be added to `start` without passing `end`."""
    first, last = to_wall(start, zone) // DAY, to_wall(end, zone) // DAY
    steps = month_number(last) - month_number(first) if by_month else last - first
    reached = on_calendar(start, SECOND, zone, steps * by_month, steps * (not by_month))
    return steps - (steps > 0 and reached > end) + (steps < 0 and reached < end)


@date_sub.overload(prepare=_unit)
def _sub_of_times(part: str, start: TimeOfDay, end: TimeOfDay, *, state: Unit) -> Int64:
    return toward_zero(checked_subtract(end, start), _within_a_day(state))


def _default_origin(width: Span) -> int:
    return _FIRST_MONTH if width[0] else _FIRST_MONDAY


def _bucket(width: Span, value: int, origin: int) -> int:
    months, micros = width[0], join(width[1], toward_zero(width[2], 1000))
    if months and (width[1] or width[2]):
        raise ValueError("a bucket's width is either months, or days and time")
    if months <= 0 and micros <= 0:
        raise ValueError("a bucket's width must be positive")
    if months:
        number = month_number(value // DAY)
        return join(month_start(number - (number - month_number(origin // DAY)) % months), 0)
    return checked_subtract(value, checked_subtract(value, origin % micros) % micros)


def _offset_bucket(width: Span, value: int, offset: Span, zone: str | None = None) -> int:
    moved = shifted(Ticks(value, SECOND, zone), negated(offset))
    return shifted(Ticks(_bucket(width, moved, _default_origin(width)), SECOND, zone), offset)


@udf(returns=in_micros)
def time_bucket(width: ShapesCode[Interval], value: Ticks) -> Stored:
    """The start of the bucket that holds `value`, when time is cut into buckets of one `width`.

    One starts on Monday 3 January 2000 in UTC, or on the 1st if the width is months. A third
    argument gives another origin, an interval by which to move that one, or a zone for it.

    >>> sql("time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-02-29 18:50:00')")
    datetime.datetime(2024, 2, 29, 18, 45)
    """
    return _bucket(width, micros_of(value), _default_origin(width))


@time_bucket.overload(returns=lambda value, origin: pa.timestamp("us", value.tz or origin.tz))
def _bucket_from(width: ShapesCode[Interval], value: Ticks, origin: Ticks) -> Stored:
    zone = origin.zone if value.zone is None else value.zone
    return _bucket(width, instant_in(value, zone), instant_in(origin, zone))


@time_bucket.overload(returns=in_micros)
def _bucket_moved(width: ShapesCode[Interval], value: Ticks, offset: Interval) -> Stored:
    return _offset_bucket(width, micros_of(value), offset, None if value.zone is None else "UTC")


@time_bucket.overload(
    returns=lambda value: in_micros(value) if value.tz else None, prepare=known_zone
)
def _bucket_in_zone(width: ShapesCode[Interval], value: Ticks, zone: str, *, state: str) -> Stored:
    if width[2]:
        return _bucket(width, micros_of(value), from_wall(_FIRST_MONDAY, state))
    wall = to_wall(micros_of(value), state)
    return from_wall(_bucket(width, wall, _default_origin(width)), state)


@time_bucket.overload
def _date_bucket(width: ShapesCode[Interval], value: Days) -> Days:
    return _bucket(width, join(value, 0), _default_origin(width)) // DAY


@time_bucket.overload
def _date_bucket_from(width: ShapesCode[Interval], value: Days, origin: Days) -> Days:
    return _bucket(width, join(value, 0), join(origin, 0)) // DAY


@time_bucket.overload
def _date_bucket_moved(width: ShapesCode[Interval], value: Days, offset: Interval) -> Days:
    return _offset_bucket(width, join(value, 0), offset) // DAY


@time_bucket.overload
def _time_bucket(width: ShapesCode[Interval], value: TimeOfDay) -> TimeOfDay:
    return _bucket(width, value, _default_origin(width)) % DAY


@time_bucket.overload
def _time_bucket_from(
    width: ShapesCode[Interval], value: TimeOfDay, origin: TimeOfDay
) -> TimeOfDay:
    return _bucket(width, value, origin) % DAY


@time_bucket.overload
def _time_bucket_moved(
    width: ShapesCode[Interval], value: TimeOfDay, offset: Interval
) -> TimeOfDay:
    return _offset_bucket(width, value, offset) % DAY


def _series(start: Ticks, stop: Ticks, step: Span, has_stop: bool) -> list[int]:
    """Each item is the one before it plus `step`, so a day that a short month cuts stays cut."""
    if min(step) < 0 < max(step):
        raise ValueError("the step has parts of both signs")
    zone = stop.zone if start.zone is None else start.zone
    at, end = instant_in(start, zone), instant_in(stop, zone)
    shortest = (wide(step[0]) * 28 + step[1]) * DAY + toward_zero(step[2], 1000)
    if not shortest:
        return []
    checked_length((wide(end) - at) // shortest + has_stop)
    found = []
    while (at < end if shortest > 0 else at > end) or (has_stop and at == end):
        found.append(at)
        at = shifted(Ticks(at, SECOND, zone), step)
    return found


def _series_type(start: pa.DataType, stop: pa.DataType) -> pa.DataType:
    return pa.list_(pa.timestamp("us", start.tz or stop.tz))


@udf(name="range", returns=_series_type)
def _times_before(start: Ticks, stop: Ticks, step: Interval) -> Unchecked[Stored]:
    return _series(start, stop, step, False)


@udf(name="generate_series", returns=_series_type)
def _times_through(start: Ticks, stop: Ticks, step: Interval) -> Unchecked[Stored]:
    return _series(start, stop, step, True)


# The same two, for calls that name their arguments otherwise.
@udf(name="range", returns=lambda first, last: _series_type(first, last))
def _from_first_before(first: Ticks, last: Ticks, every: Interval) -> Unchecked[Stored]:
    return _series(first, last, every, False)


@udf(name="generate_series", returns=lambda first, last: _series_type(first, last))
def _from_first_through(first: Ticks, last: Ticks, every: Interval) -> Unchecked[Stored]:
    return _series(first, last, every, True)
