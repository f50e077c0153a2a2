"""Moving dates and timestamps, the spans between them, and changes of zone."""

from collections.abc import Callable
from functools import cache

from udfkit.native import (
    Float64,
    Int32,
    Int64,
    Unchecked,
    Utf8,
    days_in_month,
    wide,
    wrap,
    zone_offset,
)
from udfkit_functions._division import quotient
from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._calendar import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    WEEK,
    Date,
    Moment,
    Timestamp,
    civil,
    days_since_sunday,
    midnight,
    shifted,
    start_of,
)
from udfkit_functions.gandiva._numbers import Word
from udfkit_functions.time._writing import WEEKDAYS

Move = Callable[[int, int, int], int]
Span = Callable[[int, int, int], int]


def _months_later(moment: int, count: int, months: int) -> int:
    """A day that the new month lacks becomes its last."""
    year, month, day = civil(moment)
    years, since_january = divmod(month - 1 + wrap(count, 32) * months, 12)
    year, month = year + years, since_january + 1
    return shifted(midnight(year, month, min(day, days_in_month(year, month))), moment % DAY, 1)


def _units_between(start: int, end: int, unit: int) -> int:
    return quotient(wrap(wide(end) - start, 64), unit)


def _whole_months_between(start: int, end: int, months: int) -> int:
    """Gandiva takes a shorter month's last day as late enough, and does not see milliseconds."""
    early, late = min(start, end), max(start, end)
    early_year, early_month, early_day = civil(early)
    year, month, day = civil(late)
    if day == early_day:
        is_short = late % DAY // SECOND < early % DAY // SECOND
    else:
        is_short = day < early_day and day != days_in_month(year, month)
    count = (12 * (year - early_year) + month - early_month - is_short) // months
    return count if end > start else -count


def _define_unit(unit: str, size: int, move: Move, span: Span, *aliases: str) -> None:
    @udf(name=f"timestampadd{unit}", aliases=aliases)
    def add(moment: Moment, count: Word) -> Unchecked[Moment]:
        return move(moment, count, size)

    @add.overload
    def _add_count_first(count: Word, moment: Moment) -> Unchecked[Moment]:
        return move(moment, count, size)

    @udf(name=f"timestampdiff{unit}")
    def difference(start: Timestamp, end: Timestamp) -> Unchecked[Int32]:
        return wrap(span(start, end, size), 32)


_define_unit("Second", SECOND, shifted, _units_between)
_define_unit("Minute", MINUTE, shifted, _units_between)
_define_unit("Hour", HOUR, shifted, _units_between)
_define_unit("Day", DAY, shifted, _units_between, "add", "date_add")
_define_unit("Week", WEEK, shifted, _units_between)
_define_unit("Month", 1, _months_later, _whole_months_between, "add_months")
_define_unit("Quarter", 3, _months_later, _whole_months_between)
_define_unit("Year", 12, _months_later, _whole_months_between)


@udf(name="add")
def _add_to_timestamp(date: Date, days: Int64) -> Unchecked[Timestamp]:
    return shifted(date, days, DAY)


@udf(aliases=["subtract", "date_diff"])
def date_sub(moment: Moment, days: Word) -> Unchecked[Moment]:
    """So many days earlier."""
    return shifted(moment, days, -DAY)


@udf
def datediff(end: Timestamp, start: Timestamp) -> Unchecked[Int32]:
    """The whole days from the second to the first."""
    return wrap(_units_between(start, end, DAY), 32)


@udf
def months_between(end: Moment, start: Moment) -> Float64:
    """As in Oracle: whole between equal days or months' ends, and else in months of 31 days."""
    year, month, day = civil(end)
    start_year, start_month, start_day = civil(start)
    months = float(12 * (year - start_year) + month - start_month)
    are_ends = day == days_in_month(year, month)
    are_ends &= start_day == days_in_month(start_year, start_month)
    if day == start_day or are_ends:
        return months
    hours = (end % DAY // SECOND - start % DAY // SECOND) / 3600
    return months + (day - start_day) / 31 + hours / (24 * 31)


@udf
def last_day(moment: Moment) -> Unchecked[Date]:
    """The last day of the month."""
    year, month, _ = civil(moment)
    return midnight(year, month, days_in_month(year, month))


_WEEKDAYS = [name.upper() for name in WEEKDAYS]


def _weekday(weekday: bytes) -> int:
    return next((at for at, name in enumerate(_WEEKDAYS) if weekday in name), -1)


@udf(prepare=_weekday)
def next_day(moment: Moment, weekday: Utf8, *, state: int) -> Unchecked[Date]:
    """The first later day of a weekday, which is named in capitals by any part of its name."""
    if state < 0:
        raise ValueError("The weekday in this entry is invalid")
    return shifted(start_of(moment, DAY), (state - days_since_sunday(moment) - 1) % 7 + 1, DAY)


_END_OF_2037 = 2_145_916_799
"""Gandiva reads a zone's listed transitions, which end in 2037, and not its later rule."""


@cache
def _zone_names() -> set[bytes]:
    from zoneinfo import available_timezones

    return {name.encode() for name in available_timezones()}


def _is_zone(zone: bytes) -> bool:
    return zone in _zone_names()


def _offset(moment: int, zone: bytes, is_zone: bool) -> int:
    if not is_zone:
        raise ValueError(f"{zone.decode(errors='replace')} is an invalid time zone name.")
    return zone_offset(zone.decode(), min(moment // SECOND, _END_OF_2037))


@udf(prepare=_is_zone)
def from_utc_timestamp(moment: Timestamp, zone: Utf8, *, state: bool) -> Unchecked[Timestamp]:
    """What the clocks of a zone show at a time in UTC."""
    return shifted(moment, _offset(moment, zone, state), SECOND)


@udf(prepare=_is_zone)
def to_utc_timestamp(moment: Timestamp, zone: Utf8, *, state: bool) -> Unchecked[Timestamp]:
    """The time in UTC. The offset taken is the zone's when UTC's own clocks show `moment`."""
    return shifted(moment, _offset(moment, zone, state), -SECOND)
