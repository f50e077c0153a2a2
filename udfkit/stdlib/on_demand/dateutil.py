"""`dateutil`: `relativedelta` with whole numbers of each unit, and parsing naive ISO times."""

import abc
import calendar
import operator
import re
from collections import namedtuple
from datetime import date, datetime, time, timedelta
from typing import Any

from dateutil.relativedelta import relativedelta, weekday, weekdays

from udfkit.lower import Static, compile_time, decline, implements, represents
from udfkit.lower.overloads import as_written

_Weekday: Any = weekday
_ISO = re.compile(
    r"[1-9]\d{3}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII
)
_ABSOLUTE = "year", "month", "day", "weekday", "hour", "minute", "second", "microsecond"
_RELATIVE = "years", "months", "days", "leapdays", "hours", "minutes", "seconds", "microseconds"


_Date: Any = abc.ABCMeta("_Date", (), {})
"""As an annotation it takes pandas's Timestamp too, which `date` does not."""
_Date.register(date)


def _constant(delta: relativedelta) -> Any:
    """Its attributes can be assigned anything, which its constructor would have put in order."""
    fields = {name: getattr(delta, name) for name in (*_RELATIVE, *_ABSOLUTE)}
    is_whole = all(type(fields[name]) is int for name in _RELATIVE)
    return fields.values() if is_whole and vars(relativedelta(**fields)) == vars(delta) else None


_Delta = represents(relativedelta, constant=_constant, is_public=True)(
    namedtuple("_Delta", (*_RELATIVE, *_ABSOLUTE))
)


def _define_nth(day: Any) -> None:
    """`FR(2)` is the second Friday."""
    nth = compile_time(lambda n: day(n))

    @implements(day, fold=False)
    def call(n: Static[int]) -> Any:
        return nth(n)


for _day in weekdays:
    _define_nth(_day)


def _carry(larger: int, smaller: int, ratio: int) -> tuple[int, int]:
    """Move whole larger units out of a count of smaller ones, which keeps its sign."""
    moved = smaller // ratio if smaller >= 0 else -(-smaller // ratio)
    return larger + moved, smaller - moved * ratio


@implements(relativedelta, fold=False)
def new_delta(
    *,
    years: int = 0,
    months: int = 0,
    days: int = 0,
    leapdays: int = 0,
    weeks: int = 0,
    hours: int = 0,
    minutes: int = 0,
    seconds: int = 0,
    microseconds: int = 0,
    year: int | None = None,
    month: int | None = None,
    day: int | None = None,
    weekday: _Weekday | int | None = None,
    hour: int | None = None,
    minute: int | None = None,
    second: int | None = None,
    microsecond: int | None = None,
) -> relativedelta:
    seconds, microseconds = _carry(seconds, microseconds, 10**6)
    minutes, seconds = _carry(minutes, seconds, 60)
    hours, minutes = _carry(hours, minutes, 60)
    days, hours = _carry(days + 7 * weeks, hours, 24)
    years, months = _carry(years, months, 12)
    relative = years, months, days, +leapdays, hours, minutes, seconds, microseconds
    wanted = weekdays[weekday] if isinstance(weekday, int) else weekday
    return _Delta(*relative, year, month, day, wanted, hour, minute, second, microsecond)


def _as_datetime(day: date) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, time())


@implements(relativedelta, fold=False)
def between(dt1: _Date, dt2: _Date) -> relativedelta:
    """The most whole months that lead from `dt2` toward `dt1` without passing it, and the rest."""
    if isinstance(dt1, datetime) != isinstance(dt2, datetime):
        return between(_as_datetime(dt1), _as_datetime(dt2))
    months = 12 * (dt1.year - dt2.year) + dt1.month - dt2.month
    step = -1 if dt1 < dt2 else 1
    while True:
        reached = add(dt2, new_delta(months=months))
        if not (reached < dt1 if step < 0 else reached > dt1):
            break
        months -= step
    rest = dt1 - reached
    if not isinstance(dt1, datetime):
        return new_delta(months=months, days=rest.days)
    seconds = 86_400 * rest.days + rest.seconds
    return new_delta(months=months, seconds=seconds, microseconds=rest.microseconds)


@implements(operator.add, fold=False)
def add(start: _Date, delta: relativedelta) -> date:
    if not isinstance(start, datetime) and _has_time(delta):
        return _moved(_as_datetime(start), delta)
    return _moved(start, delta)


def _has_time(delta: relativedelta) -> bool:
    is_set = (delta.hour, delta.minute, delta.second, delta.microsecond) != (None,) * 4
    return is_set or bool(delta.hours or delta.minutes or delta.seconds or delta.microseconds)


def _or(given: int | None, kept: int) -> int:
    return kept if given is None else given


def _moved(start: Any, delta: Any) -> date:
    month = delta.month or start.month
    years, month = divmod(month - 1 + delta.months, 12) if 1 <= month <= 12 else decline()
    year, month = (delta.year or start.year) + delta.years + years, month + 1
    if not 1 <= year <= 9999:
        decline()
    day = min(delta.day or start.day, calendar.monthrange(year, month)[1])
    moved = start.replace(year=year, month=month, day=day)
    if isinstance(start, datetime) and _has_time(delta):
        moved = moved.replace(
            hour=_or(delta.hour, start.hour),
            minute=_or(delta.minute, start.minute),
            second=_or(delta.second, start.second),
            microsecond=_or(delta.microsecond, start.microsecond),
        )
    days = delta.days + delta.leapdays * (month > 2 and calendar.isleap(year))
    moved += timedelta(days, delta.seconds, delta.microseconds, 0, delta.minutes, delta.hours)
    if delta.weekday is None:
        return moved
    # The nth such day, counting from this one, onward or back.
    count, ahead = delta.weekday.n or 1, delta.weekday.weekday - moved.weekday()
    days = ahead % 7 + 7 * (count - 1) if count > 0 else -(-ahead % 7) + 7 * (count + 1)
    return moved + timedelta(days)


@implements(operator.add, fold=False)
def add_reflected(delta: relativedelta, start: _Date) -> date:
    return add(start, delta)


@implements(operator.sub, fold=False)
def subtract(start: _Date, delta: relativedelta) -> date:
    return add(start, -delta)


@implements(operator.add, fold=False)
def add_deltas(a: relativedelta, b: relativedelta) -> relativedelta:
    return a.__add__(b)


@implements(operator.sub, fold=False)
def subtract_deltas(a: relativedelta, b: relativedelta) -> relativedelta:
    return a.__sub__(b)


@implements(operator.neg, fold=False)
def negate(delta: relativedelta) -> relativedelta:
    return delta.__neg__()


@implements(operator.mul, fold=False)
def multiply(delta: relativedelta, factor: int | float) -> relativedelta:
    return delta.__mul__(factor)


@implements(operator.mul, fold=False)
def multiply_reflected(factor: int | float, delta: relativedelta) -> relativedelta:
    return delta.__mul__(factor)


@implements(bool, fold=False)
def truth(delta: relativedelta) -> bool:
    return delta.__bool__()


as_written(
    relativedelta.__neg__, relativedelta.__mul__, relativedelta.__bool__, relativedelta.weeks
)
as_written(relativedelta.__add__, relativedelta.__sub__)


@implements("dateutil.parser._parser.parse", fold=False)
def parse(timestr: str) -> datetime:
    """Any other text is declined: the library guesses at it, and has zones of its own."""
    try:
        return datetime.fromisoformat(timestr) if _ISO.fullmatch(timestr) else decline()
    except ValueError:
        return decline()


@implements("dateutil.parser.isoparser.isoparser.isoparse", fold=False)
def parse_iso(parser: Static[Any], text: str, /) -> datetime:
    return parse(text) if parser._sep is None else decline()
