"""The parts of dates, times, timestamps and intervals. A timestamp is read in its column's zone."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Constant,
    Interval,
    Stored,
    Ticks,
    TimeOfDay,
    Unchecked,
    Variable,
    checked_add,
    checked_multiply,
    civil_from_days,
    iso_week_date,
)
from udfkit_functions._division import left_over, toward_zero
from udfkit_functions.time._moments import (
    DAY,
    MILLISECOND,
    NANOS,
    PER_SECOND,
    SECOND,
    Moment,
    Span,
    moment_at,
    moment_of,
    moment_reader,
    part_named,
    rescale,
    since_monday,
    since_new_year,
    since_sunday,
)

_JULIAN_EPOCH = 2_440_588


def _year(at: Moment) -> int:
    return civil_from_days(at.days)[0]


def _ordinal(year: int, years: int) -> int:
    """Which century or millennium. There is none numbered 0."""
    return (year - 1) // years + (year > 0)


def _year_and_week(at: Moment) -> int:
    year, week, _ = iso_week_date(at.days)
    return year * 100 + (week if year > 0 else -week)


def _ticks(at: Moment, per_second: int) -> int:
    """Since 1970 began, in UTC."""
    seconds = at.days * 86_400 - at.offset + at.seconds
    part = at.nanos % NANOS // (NANOS // per_second)
    early = seconds < 0  # The least timestamp's second is itself out of range.
    return checked_add(checked_multiply(seconds + early, per_second), part - early * per_second)


def _length(of: Span, per_second: int) -> int:
    """A month has 30 days."""
    whole = checked_multiply(of[0] * 30 + of[1], 86_400 * per_second)
    return checked_add(whole, toward_zero(of[2], NANOS // per_second))


def _seconds(of: Span) -> float:
    """A year has 365.25 days."""
    years = toward_zero(of[0], 12)
    days = years * 365 + left_over(of[0], 12) * 30 + of[1]
    return float(days * 86_400 + years * 21_600) + float(toward_zero(of[2], 1000)) / 1e6


def _millis(at: Moment) -> int:
    return rescale(_ticks(at, SECOND), SECOND, MILLISECOND)


class Part(NamedTuple):
    summary: str
    example: Any
    """Its value for `_EXAMPLE`."""
    of_moment: Callable[[Moment], Any]
    of_interval: Callable[[Span], Any] | None = None
    of_time: bool = False
    aliases: tuple[str, ...] = ()


def _in_minute(summary: str, example: int, nanos: int) -> Part:
    return Part(
        summary,
        example,
        lambda at: at.nanos % (60 * NANOS) // nanos,
        lambda of: toward_zero(left_over(of[2], 60 * NANOS), nanos),
        of_time=True,
    )


_EXAMPLE = "datetime(2024, 2, 29, 18, 45, 7, 250000)"
PARTS = {
    "year": Part("The year. That before 1 is 0.", 2024, _year, lambda of: toward_zero(of[0], 12)),
    "month": Part(
        "The month, from 1 to 12.",
        2,
        lambda at: civil_from_days(at.days)[1],
        lambda of: left_over(of[0], 12),
    ),
    "day": Part(
        "The day of the month.",
        29,
        lambda at: civil_from_days(at.days)[2],
        lambda of: of[1],
        aliases=("dayofmonth",),
    ),
    "quarter": Part(
        "The quarter of the year, from 1 to 4.",
        1,
        lambda at: (civil_from_days(at.days)[1] + 2) // 3,
        lambda of: toward_zero(left_over(of[0], 12), 3) + 1,
    ),
    "decade": Part(
        "The year without its last digit.",
        202,
        lambda at: toward_zero(_year(at), 10),
        lambda of: toward_zero(of[0], 120),
    ),
    "century": Part(
        "The century. The 21st began in 2001.",
        21,
        lambda at: _ordinal(_year(at), 100),
        lambda of: toward_zero(of[0], 1200),
    ),
    "millennium": Part(
        "The millennium. The third began in 2001.",
        3,
        lambda at: _ordinal(_year(at), 1000),
        lambda of: toward_zero(of[0], 12_000),
    ),
    "era": Part("1 from the year 1 on, and 0 before it.", 1, lambda at: int(_year(at) > 0)),
    "dayofweek": Part(
        "The weekday, from Sunday's 0 to Saturday's 6.",
        4,
        lambda at: since_sunday(at.days),
        aliases=("weekday",),
    ),
    "isodow": Part(
        "The weekday, from Monday's 1 to Sunday's 7.", 4, lambda at: since_monday(at.days) + 1
    ),
    "dayofyear": Part(
        "The day of the year, from 1 to 366.",
        60,
        lambda at: since_new_year(at.days) + 1,
    ),
    "week": Part(
        "The ISO week, from 1 to 53.",
        9,
        lambda at: iso_week_date(at.days)[1],
        aliases=("weekofyear",),
    ),
    "isoyear": Part(
        "The year to which the ISO week belongs.", 2024, lambda at: iso_week_date(at.days)[0]
    ),
    "yearweek": Part("The ISO year and week as one number.", 202409, _year_and_week),
    "julian": Part(
        "The Julian day, counted from midnight, with its fraction.",
        2460370.781333912,
        lambda at: float(at.days + _JULIAN_EPOCH) + float(at.nanos // 1000) / float(DAY),
    ),
    "hour": Part(
        "The hour of the day, or an interval's whole hours.",
        18,
        lambda at: at.seconds // 3600,
        lambda of: toward_zero(of[2], 3600 * NANOS),
        of_time=True,
    ),
    "minute": Part(
        "The minute of the hour.",
        45,
        lambda at: at.seconds // 60 % 60,
        lambda of: toward_zero(left_over(of[2], 3600 * NANOS), 60 * NANOS),
        of_time=True,
    ),
    "second": _in_minute("The whole seconds of the minute.", 7, NANOS),
    "millisecond": _in_minute("The milliseconds since the minute began.", 7250, 10**6),
    "microsecond": _in_minute("The microseconds since the minute began.", 7250000, 1000),
    "nanosecond": _in_minute("The nanoseconds since the minute began.", 7250000000, 1),
    "epoch": Part(
        "The seconds since 1970 began, or since midnight, or in an interval.",
        1709232307.25,
        lambda at: float(_ticks(at, SECOND)) / 1e6,
        _seconds,
        of_time=True,
    ),
    "epoch_ms": Part(
        "Like `epoch`, in milliseconds. Of an integer, the timestamp that it counts to.",
        1709232307250,
        _millis,
        lambda of: _length(of, MILLISECOND),
        of_time=True,
    ),
    "epoch_us": Part(
        "Like `epoch`, in microseconds.",
        1709232307250000,
        lambda at: _ticks(at, SECOND),
        lambda of: _length(of, SECOND),
        of_time=True,
    ),
    "epoch_ns": Part(
        "Like `epoch`, in nanoseconds.",
        1709232307250000000,
        lambda at: _ticks(at, NANOS),
        lambda of: _length(of, NANOS),
        of_time=True,
    ),
    "timezone": Part(
        "The zone's seconds ahead of UTC. `timezone(zone, t)` is `t AT TIME ZONE zone`.",
        0,
        lambda at: at.offset,
        of_time=True,
    ),
    "timezone_hour": Part(
        "The hours of the zone's offset from UTC.",
        0,
        lambda at: toward_zero(at.offset, 3600),
        of_time=True,
    ),
    "timezone_minute": Part(
        "The minutes of the zone's offset from UTC, beyond its hours.",
        0,
        lambda at: toward_zero(left_over(at.offset, 3600), 60),
        of_time=True,
    ),
}
_IN_ORDER = tuple(PARTS.values())


def _is_span(type: pa.DataType) -> bool:
    return bool(pa.types.is_interval(type) or pa.types.is_duration(type))


def _has(name: str, type: pa.DataType) -> bool:
    if _is_span(type):
        return PARTS[name].of_interval is not None
    if pa.types.is_time(type):
        return PARTS[name].of_time
    return bool(pa.types.is_temporal(type) or pa.types.is_null(type))


def _type_of(name: str) -> pa.DataType:
    return pa.float64() if isinstance(PARTS[name].example, float) else pa.int64()


def _reader(name: str, type: pa.DataType, exact: bool = False) -> Callable[[Any], Any]:
    """From a stored form of `type` to the part."""
    if not _has(name, type):
        raise ValueError(f"a {type} has no {name}")
    part: Any = PARTS[name]
    if pa.types.is_interval(type):
        return part.of_interval
    if pa.types.is_duration(type):
        of_interval, nanos = part.of_interval, NANOS // PER_SECOND[type.unit]
        return lambda stored: of_interval((0, 0, checked_multiply(stored, nanos)))
    of_moment, read = part.of_moment, moment_reader(type, exact or part.of_time)
    if name == "epoch_ms" and pa.types.is_time(type):
        return lambda stored: read(stored).nanos // 10**6
    return lambda stored: of_moment(read(stored))


def _define(name: str, part: Part) -> None:
    temporal = Variable("temporal", where=lambda type: _has(name, type))

    def read(value: Annotated[Any, temporal], *, state: Any) -> Unchecked[Stored]:
        return state(value)

    read.__name__ = read.__qualname__ = name
    read.__doc__ = f"{part.summary}\n\n>>> {name}({_EXAMPLE})\n{part.example}\n"
    udf(
        aliases=part.aliases,
        returns=_type_of(name),
        prepare=lambda value_type: _reader(name, value_type),
    )(read)


for _name, _part in PARTS.items():
    _define(_name, _part)

Temporal = Annotated[Any, Variable("temporal", where=pa.types.is_temporal)]


_BY_NAME: dict[str, Any] = {
    "returns": lambda part: _type_of(part_named(part)),
    "prepare": lambda part, value_type: _reader(part_named(part), value_type, exact=True),
}


@udf(aliases=["datepart"], **_BY_NAME)
def date_part(part: Constant[str], value: Temporal, *, state: Any) -> Unchecked[Stored]:
    """A part by its name, also written `EXTRACT(part FROM value)`.

    A list of names gives a struct. Where the name comes from a column, the result is a float.

    >>> date_part("year", date(2024, 2, 29)), date_part("epoch", time(0, 1))
    (2024, 60.0)
    >>> date_part(["month", "dow"], date(2024, 2, 29))
    {'month': 2, 'dow': 4}
    """
    return state(value)


# Each overload for a name from a column has its like for a constant, or else it would fit better.
@date_part.overload(**_BY_NAME)
def _of_timestamp(part: Constant[str], value: Ticks, *, state: Any) -> Unchecked[Stored]:
    return state(value.count)


@date_part.overload(**_BY_NAME)
def _of_time(part: Constant[str], value: TimeOfDay, *, state: Any) -> Unchecked[Stored]:
    return state(value)


@date_part.overload(**_BY_NAME)
def _of_interval(part: Constant[str], value: Interval, *, state: Any) -> Unchecked[Stored]:
    return state(value)


def _struct_of(parts: list[str]) -> pa.DataType:
    if not parts or len({part.lower() for part in parts}) < len(parts):
        raise ValueError("the list must name some parts, each once")
    return pa.struct([(part, _type_of(part_named(part))) for part in parts])


@date_part.overload(
    returns=_struct_of,
    prepare=lambda parts, value_type: tuple(
        _reader(part_named(p), value_type, exact=True) for p in parts
    ),
)
def _several_parts(parts: Constant[list[str]], value: Temporal, *, state: Any) -> Unchecked[Stored]:
    return tuple(read(value) for read in state)


def _position(part: str) -> int:
    return list(PARTS).index(part_named(part))


@date_part.overload(prepare=_position)
def _part_of_timestamp(part: str, value: Ticks, *, state: int) -> float:
    moment, result = moment_of(value), 0.0
    for position, known in enumerate(_IN_ORDER):
        if position == state:
            result = float(known.of_moment(moment))
    return result


@date_part.overload(prepare=_position)
def _part_of_time(part: str, value: TimeOfDay, *, state: int) -> float:
    for position, known in enumerate(_IN_ORDER):
        if known.of_time and position == state:
            return float(known.of_moment(moment_at(checked_multiply(value, 1000))))
    raise ValueError(f"a time has no {part}")


@date_part.overload(prepare=_position)
def _part_of_interval(part: str, value: Interval, *, state: int) -> float:
    for position, known in enumerate(_IN_ORDER):
        if known.of_interval is not None and position == state:
            return float(known.of_interval(value))
    raise ValueError(f"an interval has no {part}")
