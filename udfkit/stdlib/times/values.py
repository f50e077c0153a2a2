"""The registers of dates, times and spans: each is one count, from 1970 or from midnight."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from udfkit.lower import Fields, Int, inside, represents
from udfkit.lowlevel.integers import wrap
from udfkit.native.conversions import datetime_to_micros, time_to_micros, timedelta_to_micros

__udfkit_unchecked__ = True

# In microseconds.
SECOND, MINUTE, HOUR, DAY = 10**6, 60 * 10**6, 3600 * 10**6, 86_400 * 10**6

EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
FIRST_DAY, LAST_DAY = 1 - EPOCH_ORDINAL, date.max.toordinal() - EPOCH_ORDINAL


@represents(date, constant=lambda value: (value.toordinal() - EPOCH_ORDINAL,))
class Date(Fields):
    days: Annotated[int, Int(23)]


@represents(time, constant=lambda value: (time_to_micros(value), value.tzinfo, bool(value.fold)))
class Time(Fields):
    micros: Annotated[int, Int(38)]
    zone: Any
    fold: bool


def _constant_datetime(value: datetime) -> tuple[int, Any, bool]:
    return datetime_to_micros(value.replace(tzinfo=None)), value.tzinfo, bool(value.fold)


@represents(datetime, constant=_constant_datetime)
class DateTime(Fields):
    micros: Annotated[int, Int(59)]
    """By the wall clock."""
    zone: Any
    fold: bool


def _constant_span(value: timedelta) -> tuple[int] | None:
    micros = timedelta_to_micros(value)
    return (micros,) if abs(micros) < 2**63 else None


@represents(timedelta, constant=_constant_span)
class Span(Fields):
    """One of over 292,000 years is left to CPython."""

    micros: int


def days_of(value: date) -> int:
    return inside(value).micros // DAY if isinstance(value, datetime) else inside(value).days


def clock_of(value: Any) -> int:
    """Microseconds since midnight."""
    if isinstance(value, datetime):
        return inside(value).micros % DAY
    return inside(value).micros if isinstance(value, time) else 0


def date_at(days: int) -> date:
    """Where arithmetic has led."""
    if not FIRST_DAY <= days <= LAST_DAY:
        raise OverflowError
    return Date(days)


def is_in_range(micros: int) -> bool:
    return FIRST_DAY * DAY <= micros < (LAST_DAY + 1) * DAY


def datetime_at(micros: int, zone: Any, fold: bool = False) -> datetime:
    """Where arithmetic has led."""
    if not is_in_range(micros):
        raise OverflowError
    return DateTime(micros, zone, fold)


def check_ints(*values: int) -> None:
    """CPython reads each field as a C int before it looks at any."""
    for value in values:
        if wrap(value, 32) != value:
            raise OverflowError
