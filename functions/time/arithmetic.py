"""Intervals, and arithmetic on them and on dates, times and timestamps."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Days,
    Float64,
    Int32,
    Int64,
    Interval,
    Micros,
    Stored,
    Ticks,
    TimeOfDay,
    Unchecked,
    checked_add,
    checked_multiply,
    checked_subtract,
    civil_from_days,
    days_in_month,
    libm,
    run_started,
)
from udfkit_functions._division import left_over, toward_zero
from udfkit_functions.time._moments import (
    DAY,
    NANOS,
    NANOS_A_DAY,
    SECOND,
    UNITS,
    Span,
    Zoned,
    add_months,
    fitted,
    from_wall,
    instant_in,
    join,
    offset_at,
    rescale,
    span,
    to_wall,
    wall_of,
    whole,
)


def _define_maker(unit: str, plural: str, shown: str) -> None:
    months, micros, _ = UNITS[unit]
    days, micros = micros // DAY, micros % DAY

    def of_count(count: Int64) -> Unchecked[Interval]:
        return span(
            checked_multiply(count, months),
            checked_multiply(count, days),
            checked_multiply(count, micros),
        )

    def of_amount(count: Float64) -> Unchecked[Interval]:
        return span(0, 0, whole(libm("rint", count * micros)))

    make: Any = of_amount if unit in ("second", "millisecond") else of_count
    make.__name__ = make.__qualname__ = f"to_{plural}"
    make.__doc__ = (
        f"An interval of so many {plural}, also written `INTERVAL (count) {unit.upper()}`.\n\n"
        f'>>> sql("to_{plural}(2)::VARCHAR")\n{shown!r}\n'
    )
    udf(make)


for _maker in [
    ("millennium", "millennia", "2000 years"),
    ("century", "centuries", "200 years"),
    ("decade", "decades", "20 years"),
    ("year", "years", "2 years"),
    ("quarter", "quarters", "6 months"),
    ("month", "months", "2 months"),
    ("week", "weeks", "14 days"),
    ("day", "days", "2 days"),
    ("hour", "hours", "02:00:00"),
    ("minute", "minutes", "00:02:00"),
    ("second", "seconds", "00:00:02"),
    ("millisecond", "milliseconds", "00:00:00.002"),
    ("microsecond", "microseconds", "00:00:00.000002"),
]:
    _define_maker(*_maker)


@udf
def normalized_interval(value: Interval) -> Unchecked[Interval]:
    """An equal interval, with less than 30 days and less than 24 hours, neither negative.

    >>> sql("normalized_interval(INTERVAL '45 days 25 hours')::VARCHAR")
    '1 month 16 days 01:00:00'
    """
    days = value[1] + value[2] // NANOS_A_DAY
    return fitted(value[0] + days // 30, days % 30, value[2] % NANOS_A_DAY)


@udf(name="+")
def _add_intervals(a: Interval, b: Interval) -> Unchecked[Interval]:
    return fitted(a[0] + b[0], a[1] + b[1], checked_add(a[2], b[2]))


@udf(name="-")
def _subtract_intervals(a: Interval, b: Interval) -> Unchecked[Interval]:
    return fitted(a[0] - b[0], a[1] - b[1], checked_subtract(a[2], b[2]))


def negated(value: Span) -> Span:
    return fitted(-value[0], -value[1], checked_subtract(0, value[2]))


@udf(name="-")
def _negate_interval(a: Interval) -> Unchecked[Interval]:
    return negated(a)


@udf(name="*")
def _interval_times_count(a: Interval, b: Int64) -> Unchecked[Interval]:
    return fitted(checked_multiply(a[0], b), checked_multiply(a[1], b), checked_multiply(a[2], b))


@udf(name="*")
def _count_times_interval(a: Int64, b: Interval) -> Unchecked[Interval]:
    return _interval_times_count(b, a)


def _to_six_places(value: float) -> float:
    return libm("rint", value * 1e6) / 1e6


def _scaled(value: Span, scale: Callable[[float], float]) -> Span:
    """A fraction of a month becomes days, and one of a day becomes time."""
    months, days = scale(float(value[0])), scale(float(value[1]))
    whole_months, whole_days, _ = fitted(whole(months), whole(days), 0)
    spare_days = _to_six_places((months - whole_months) * 30)
    seconds = _to_six_places((days - whole_days + spare_days - int(spare_days)) * 86_400)
    carried = int(seconds / 86_400)
    micros = scale(float(toward_zero(value[2], 1000))) + (seconds - carried * 86_400) * 1e6
    return span(whole_months, whole_days + carried + int(spare_days), whole(libm("rint", micros)))


@udf(name="*")
def _interval_times_real(a: Interval, b: Float64) -> Unchecked[Interval]:
    return _scaled(a, lambda amount: amount * b)


@udf(name="*")
def _real_times_interval(a: Float64, b: Interval) -> Unchecked[Interval]:
    return _scaled(b, lambda amount: amount * a)


@udf(name="/")
def _divide_interval(a: Interval, b: Float64) -> Unchecked[Interval]:
    return _scaled(a, lambda amount: amount / b)


@udf(name="+")
def _date_plus_days(a: Days, b: Int32) -> Days:
    return a + b


@udf(name="+")
def _days_plus_date(a: Int32, b: Days) -> Days:
    return a + b


@udf(name="-")
def _date_minus_days(a: Days, b: Int32) -> Days:
    return a - b


@udf(name="-")
def _days_between(a: Days, b: Days) -> Int64:
    return a - b


@udf(name="+")
def _date_plus_time(a: Days, b: TimeOfDay) -> Micros:
    return join(a, b)


@udf(name="+")
def _time_plus_date(a: TimeOfDay, b: Days) -> Micros:
    return join(b, a)


def _turned(time: int, micros: int) -> int:
    return (time % DAY + micros) % DAY


@udf(name="+")
def _time_plus_interval(a: TimeOfDay, b: Interval) -> TimeOfDay:
    return _turned(a, toward_zero(b[2], 1000))


@udf(name="+")
def _interval_plus_time(a: Interval, b: TimeOfDay) -> TimeOfDay:
    return _turned(b, toward_zero(a[2], 1000))


@udf(name="-")
def _time_minus_interval(a: TimeOfDay, b: Interval) -> TimeOfDay:
    return _turned(a, -toward_zero(b[2], 1000))


def on_calendar(count: int, per_second: int, zone: str | None, months: int, days: int) -> int:
    """The same time of day on another date. Where clocks repeat it, the offset stays if it can."""
    if not months and not days:
        return count
    per_day, offset = 86_400 * per_second, offset_at(count, per_second, zone)
    wall = checked_add(count, offset * per_second)
    if months:
        days += add_months(wall // per_day, months) - wall // per_day
    wall = checked_add(wall, checked_multiply(days, per_day))
    kept = checked_subtract(wall, offset * per_second)
    return (
        kept if offset_at(kept, per_second, zone) == offset else from_wall(wall, zone, per_second)
    )


def shifted(value: Ticks, by: Span) -> int:
    """In microseconds, or in nanoseconds if `value` is."""
    per_second = max(value.per_second, SECOND)
    count = rescale(value.count, value.per_second, per_second)
    months, days, time = by[0], by[1], toward_zero(by[2], NANOS // per_second)
    if value.zone is not None:
        # As in ICU, the time comes first when going back, and its last digits always do.
        first = time if months < 0 or days < 0 or time < 0 else time % (per_second // 1000)
        count, time = checked_add(count, first), time - first
    return checked_add(on_calendar(count, per_second, value.zone, months, days), time)


def _shifted_type(type: pa.DataType) -> pa.DataType:
    return pa.timestamp("ns" if type.unit == "ns" else "us", type.tz)


@udf(name="+", returns=lambda a: _shifted_type(a))
def _timestamp_plus_interval(a: Ticks, b: Interval) -> Stored:
    return shifted(a, b)


@udf(name="+", returns=lambda b: _shifted_type(b))
def _interval_plus_timestamp(a: Interval, b: Ticks) -> Stored:
    return shifted(b, a)


@udf(name="-", returns=lambda a: _shifted_type(a))
def _timestamp_minus_interval(a: Ticks, b: Interval) -> Stored:
    return shifted(a, negated(b))


@udf(returns=lambda value: _shifted_type(value))
def date_add(value: Ticks, interval: Interval) -> Stored:
    """`value + interval`: months first, to the month's last day at most, then days, then time.

    >>> sql("date_add(DATE '2024-01-31', INTERVAL 1 MONTH)")
    datetime.datetime(2024, 2, 29, 0, 0)
    """
    return shifted(value, interval)


@date_add.overload
def _add_days(value: Days, days: Int32) -> Days:
    return value + days


@date_add.overload
def _add_to_time(value: TimeOfDay, interval: Interval) -> TimeOfDay:
    return _turned(value, toward_zero(interval[2], 1000))


def _whole_days(start: int, end: int, zone: str | None) -> int:
    """How many days of a zone's calendar fit between two instants, the earlier first."""
    days = checked_subtract(to_wall(end, zone), to_wall(start, zone)) // DAY
    return max(days - (on_calendar(start, SECOND, zone, 0, days) > end), 0)


@udf(name="-")
def _time_between(a: Ticks, b: Ticks) -> Unchecked[Interval]:
    zone = b.zone if a.zone is None else a.zone
    end, start = instant_in(a, zone), instant_in(b, zone)
    if zone is None or zone == "UTC":
        micros = checked_subtract(end, start)
        return span(0, toward_zero(micros, DAY), left_over(micros, DAY))
    first, last, sign = min(start, end), max(start, end), -1 if end < start else 1
    days = _whole_days(first, last, zone)
    return span(0, sign * days, sign * (last - on_calendar(first, SECOND, zone, 0, days)))


@udf
def age(end: Ticks, start: Ticks) -> Unchecked[Interval]:
    """The years, months, days and time from `start` to `end`; of one argument, up to today.

    >>> sql("age(DATE '2024-03-10', DATE '1990-06-15')::VARCHAR")
    '33 years 8 months 25 days'
    """
    zone = start.zone if end.zone is None else end.zone
    return _age(to_wall(instant_in(end, zone), zone), to_wall(instant_in(start, zone), zone))


def _age(end: int, start: int) -> Span:
    first, last, sign = min(start, end), max(start, end), -1 if end < start else 1
    year, month, day = civil_from_days(first // DAY)
    last_year, last_month, last_day = civil_from_days(last // DAY)
    micros = last % DAY - first % DAY
    days = last_day - day - (micros < 0)
    months = (last_year - year) * 12 + last_month - month - (days < 0)
    if days < 0:
        days += days_in_month(year, month)
    return span(sign * months, sign * days, sign * (micros % DAY))


@udf(name="age", volatile=True)
def _age_today(start: Ticks) -> Unchecked[Interval]:
    return _age(to_wall(run_started(), start.zone) // DAY * DAY, wall_of(start))


@udf(volatile=True)
def ago(interval: Interval) -> Zoned:
    """`now() - interval`.

    >>> sql("ago(INTERVAL 1 HOUR) < now()")
    True
    """
    return shifted(Ticks(run_started(), SECOND, "UTC"), negated(interval))
