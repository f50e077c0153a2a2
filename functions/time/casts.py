"""Casts among dates, times, timestamps, durations and intervals, and between them and text."""

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Days,
    Instant,
    Interval,
    Requested,
    Ticks,
    Unchecked,
    Utf8,
    checked_add,
    checked_multiply,
)
from udfkit_functions.time._moments import (
    DAY,
    MILLIS_A_DAY,
    NANOS,
    SECOND,
    AnyTime,
    Clock,
    Date64,
    Duration,
    clock_of,
    from_wall,
    moment_of,
    rescale,
    result_clock,
    to_wall,
    value_clock,
    wall_of,
)
from udfkit_functions.time._reading import (
    read_date,
    read_interval,
    read_time,
    read_timestamp,
)
from udfkit_functions.time._writing import date_text, interval_text, offset_text, time_text

Clocks = tuple[Clock, Clock]


def _both_clocks(value_type: pa.DataType, result_type: pa.DataType) -> Clocks:
    return clock_of(value_type), clock_of(result_type)


@udf(name="cast")
def _date64_to_date(value: Date64) -> Days:
    return value // MILLIS_A_DAY


@udf(name="cast")
def _date_to_date64(value: Days) -> Date64:
    return value * MILLIS_A_DAY


@udf(name="cast", prepare=result_clock)
def _date_to_timestamp(value: Days, *, state: Clock) -> Requested[Instant]:
    per_second, zone = state
    return from_wall(checked_multiply(value, 86_400 * per_second), zone, per_second)


@udf(name="cast", prepare=result_clock)
def _date64_to_timestamp(value: Date64, *, state: Clock) -> Requested[Instant]:
    per_second, zone = state
    wall = checked_multiply(value // MILLIS_A_DAY, 86_400 * per_second)
    return from_wall(wall, zone, per_second)


@udf(name="cast")
def _timestamp_to_date(value: Ticks) -> Days:
    return wall_of(value) // DAY


@udf(name="cast")
def _timestamp_to_date64(value: Ticks) -> Date64:
    return wall_of(value) // DAY * MILLIS_A_DAY


@udf(name="cast", prepare=result_clock)
def _timestamp_to_time(value: Ticks, *, state: Clock) -> Requested[AnyTime]:
    per_second = min(value.per_second, state.per_second)
    wall = to_wall(rescale(value.count, value.per_second, per_second), value.zone, per_second)
    return wall % (86_400 * per_second) * (state.per_second // per_second)


@udf(name="cast", prepare=result_clock)
def _timestamp_to_timestamp(value: Ticks, *, state: Clock) -> Requested[Instant]:
    per_second, zone = state
    count = rescale(value.count, value.per_second, per_second)
    if value.zone is None:
        return from_wall(count, zone, per_second)
    return to_wall(count, value.zone, per_second) if zone is None else count


@udf(name="cast", prepare=_both_clocks)
def _time_to_time(value: AnyTime, *, state: Clocks) -> Requested[AnyTime]:
    return rescale(value, state[0].per_second, state[1].per_second)


@udf(name="cast", prepare=_both_clocks)
def _duration_to_duration(value: Duration, *, state: Clocks) -> Requested[Duration]:
    return rescale(value, state[0].per_second, state[1].per_second)


@udf(name="cast", prepare=value_clock)
def _duration_to_interval(value: Duration, *, state: Clock) -> Unchecked[Interval]:
    return 0, 0, rescale(value, state.per_second, NANOS)


@udf(name="cast", prepare=result_clock)
def _interval_to_duration(value: Interval, *, state: Clock) -> Requested[Duration]:
    months, days, nanos = value
    if months:
        raise ValueError("a duration cannot hold months")
    whole = checked_multiply(days, 86_400 * state.per_second)
    return checked_add(whole, rescale(nanos, NANOS, state.per_second))


@udf(name="cast")
def _text_to_date(value: Utf8) -> Days:
    return read_date(value)


@udf(name="cast")
def _text_to_date64(value: Utf8) -> Date64:
    return read_date(value) * MILLIS_A_DAY


def _from_nanos(days: int, nanos: int, per_second: int) -> int:
    """Digits below a microsecond are dropped, unless the unit has them; the rest round."""
    exact = max(per_second, SECOND)
    early = days < 0  # The least timestamp's midnight is itself out of range.
    rest = nanos // (NANOS // exact) - early * 86_400 * exact
    count = checked_add(checked_multiply(days + early, 86_400 * exact), rest)
    return rescale(count, exact, per_second)


@udf(name="cast", prepare=result_clock)
def _text_to_time(value: Utf8, *, state: Clock) -> Requested[AnyTime]:
    return _from_nanos(0, read_time(value), state.per_second)


@udf(name="cast", prepare=result_clock)
def _text_to_timestamp(value: Utf8, *, state: Clock) -> Requested[Instant]:
    per_second, zone = state
    days, nanos, offset, named = read_timestamp(value)
    wall = _from_nanos(days, nanos, per_second)
    if zone is None:
        return wall
    if offset is not None:
        return checked_add(wall, -offset * per_second)
    if named:
        return from_wall(wall, named.decode(), per_second)
    return from_wall(wall, zone, per_second)


@udf(name="cast")
def _text_to_interval(value: Utf8) -> Unchecked[Interval]:
    return read_interval(value)


@udf(name="cast", prepare=result_clock)
def _text_to_duration(value: Utf8, *, state: Clock) -> Requested[Duration]:
    return _interval_to_duration(read_interval(value), state=state)


@udf(name="cast")
def _date_to_text(value: Days) -> Utf8:
    return date_text(value)


@udf(name="cast")
def _date64_to_text(value: Date64) -> Utf8:
    return date_text(checked_add(value // MILLIS_A_DAY, 0, bits=32))


@udf(name="cast", prepare=value_clock)
def _time_to_text(value: AnyTime, *, state: Clock) -> Utf8:
    if not 0 <= value <= 86_400 * state.per_second:
        raise ValueError("the time lies outside the day")
    return time_text(b"", rescale(value, state.per_second, NANOS))


@udf(name="cast")
def _timestamp_to_text(value: Ticks) -> Utf8:
    moment = moment_of(value)
    text = time_text(date_text(moment.days) + b" ", moment.nanos)
    return text if value.zone is None else offset_text(text, moment.offset)


@udf(name="cast")
def _interval_to_text(value: Interval) -> Utf8:
    return interval_text(value)


@udf(name="cast", prepare=value_clock)
def _duration_to_text(value: Duration, *, state: Clock) -> Utf8:
    return interval_text((0, 0, rescale(value, state.per_second, NANOS)))
