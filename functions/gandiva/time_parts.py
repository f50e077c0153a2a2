"""The parts of dates and times, and truncation to them.

A short name such as `year` does both: it extracts for an integer result, and else truncates.
"""

from collections.abc import Callable

from udfkit.native import Int64, Unchecked, iso_week_date
from udfkit_functions._division import quotient, remainder
from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._calendar import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Moment,
    Time,
    civil,
    days_since_sunday,
    midnight,
    shifted,
    start_of,
)
from udfkit_functions.time._moments import since_new_year

Rule = Callable[[int], int]

_SHORT_NAMES = {
    "Year": ["year"],
    "Quarter": ["quarter"],
    "Month": ["month"],
    "Week": ["weekofyear", "yearweek"],
    "Day": ["day", "dayofmonth"],
    "Hour": ["hour"],
    "Minute": ["minute"],
    "Second": ["second"],
}


def _year(moment: int) -> int:
    return civil(moment)[0]


def _era(years: int, first: int) -> Rule:
    """The number of a span of years, where the one that starts in year `first` has that number."""

    def era(moment: int) -> int:
        return quotient(_year(moment) - first, years) + first

    return era


def _quarter(moment: int) -> int:
    return (civil(moment)[1] + 2) // 3


def _month(moment: int) -> int:
    return civil(moment)[1]


def _week(moment: int) -> int:
    return iso_week_date(moment // DAY)[1]


def _day(moment: int) -> int:
    return civil(moment)[2]


def _day_of_year(moment: int) -> int:
    return since_new_year(moment // DAY) + 1


def _day_of_week(moment: int) -> int:
    return days_since_sunday(moment) + 1


def _epoch(moment: int) -> int:
    return quotient(moment, SECOND)


def _clock(unit: int, within: int) -> Rule:
    def clock(moment: int) -> int:
        return moment % within // unit

    return clock


def _time_clock(unit: int, within: int) -> Rule:
    def clock(time: int) -> int:
        return quotient(remainder(time, within), unit)

    return clock


def _hours(time: int) -> int:
    return quotient(time, HOUR)


def _start_of_years(years: int, first: int) -> Rule:
    def start(moment: int) -> int:
        return midnight(quotient(_year(moment) - first, years) * years + first, 1, 1)

    return start


def _start_of_months(months: int) -> Rule:
    def start(moment: int) -> int:
        year, month, _ = civil(moment)
        return midnight(year, month - (month - 1) % months, 1)

    return start


def _start_of_week(moment: int) -> int:
    return shifted(start_of(moment, DAY), -((days_since_sunday(moment) - 1) % 7), DAY)


def _start_of(unit: int) -> Rule:
    def start(moment: int) -> int:
        return start_of(moment, unit)

    return start


_PARTS: dict[str, tuple[Rule, Rule | None, Rule | None]] = {
    # How to extract it from a date, how to truncate to it, and how to extract it from a time.
    "Millennium": (_era(1000, 1), _start_of_years(1000, 1), None),
    "Century": (_era(100, 1), _start_of_years(100, 1), None),
    "Decade": (_era(10, 0), _start_of_years(10, 0), None),
    "Year": (_year, _start_of_months(12), None),
    "Quarter": (_quarter, _start_of_months(3), None),
    "Month": (_month, _start_of_months(1), None),
    "Week": (_week, _start_of_week, None),
    "Day": (_day, _start_of(DAY), None),
    "Hour": (_clock(HOUR, DAY), _start_of(HOUR), _hours),
    "Minute": (_clock(MINUTE, HOUR), _start_of(MINUTE), _time_clock(MINUTE, HOUR)),
    "Second": (_clock(SECOND, MINUTE), _start_of(SECOND), _time_clock(SECOND, MINUTE)),
    "Doy": (_day_of_year, None, None),
    "Dow": (_day_of_week, None, None),
    "Epoch": (_epoch, None, None),
}


def _define(part: str, of_date: Rule, start: Rule | None, of_time: Rule | None) -> None:
    aliases = _SHORT_NAMES.get(part, [])

    @udf(name=f"extract{part}", aliases=aliases)
    def extract(moment: Moment) -> Unchecked[Int64]:
        return of_date(moment)

    if of_time is not None:

        @extract.overload
        def _extract_from_time(time: Time) -> Unchecked[Int64]:
            return of_time(time)

    if start is not None:

        @udf(name=f"date_trunc_{part}", aliases=aliases)
        def truncate(moment: Moment) -> Unchecked[Moment]:
            return start(moment)


for _part, _rules in _PARTS.items():
    _define(_part, *_rules)
