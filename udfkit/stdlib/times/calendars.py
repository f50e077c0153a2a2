"""The `calendar` module, and the names of months and weekdays."""

import calendar
import locale
import operator
from collections.abc import Iterator
from datetime import date
from typing import Any, TypeAlias

from udfkit.lower import Refusal, Static, checked, compile_time, implements, protocol, watch
from udfkit.lowlevel.integers import word
from udfkit.native.calendars import days_in_month, is_leap
from udfkit.stdlib.times.values import days_of

__udfkit_unchecked__ = True

_Names: Any = type(calendar.month_name) | type(calendar.day_name)
Names: TypeAlias = Static[_Names]
_DAY = type(calendar.MONDAY)
"""An enum from Python 3.12 on."""


@implements(calendar.isleap)
def isleap(year: int) -> bool:
    return is_leap(year)


@implements(calendar.leapdays)
@checked
def leapdays(y1: int, y2: int) -> int:
    a, b = y1 - 1, y2 - 1
    return (b // 4 - a // 4) - (b // 100 - a // 100) + (b // 400 - a // 400)


def _weekday(year: int, month: int, day: int) -> int:
    return date(year if 1 <= year <= 9999 else 2000 + year % 400, month, day).weekday()


@implements(calendar.weekday)
def weekday(year: int, month: int, day: int) -> int:
    number = _weekday(year, month, day)
    return number if _DAY is int else protocol.construct(_DAY, number)


@implements(calendar.monthrange)
def monthrange(year: int, month: int) -> tuple[int, int]:
    if not 1 <= month <= 12:
        raise calendar.IllegalMonthError  # type: ignore[call-arg]
    return weekday(year, month, 1), days_in_month(year, word(month))


@implements(calendar.monthcalendar, fold=False)
def monthcalendar(year: int, month: int) -> list[list[int]]:
    days, first = monthrange(year, month)[1], _weekday(year, month, 1)
    starts = range(1 - (first - _first_weekday()) % 7, days + 1, 7)
    return [[day if 1 <= day <= days else 0 for day in range(at, at + 7)] for at in starts]


@compile_time
def _first_weekday() -> int:
    return int(watch(calendar.firstweekday))


@implements(calendar.timegm)
@checked
def timegm(tuple: tuple[int, ...]) -> int:
    if len(tuple) < 6:
        raise ValueError
    days = days_of(date(tuple[0], tuple[1], 1)) + tuple[2] - 1
    return ((days * 24 + tuple[3]) * 60 + tuple[4]) * 60 + tuple[5]


def require_plain_locale() -> None:
    name = locale.setlocale(locale.LC_TIME)
    if name.partition(".")[0] not in ("C", "POSIX"):
        raise Refusal(f"times are spelled in the locale {name}")


@compile_time
def listed(names: Any) -> list[str]:
    return list(names)


@implements(operator.getitem)
def name_at(names: Names, index: int) -> str:
    return listed(names)[index]


@implements(len)
def count_names(names: Names, /) -> int:
    return len(listed(names))


@implements(iter)
def each_name(names: Names, /) -> Iterator[str]:
    yield from listed(names)


@implements(operator.contains)
def has_name(names: Names, name: str) -> bool:
    return name in listed(names)
