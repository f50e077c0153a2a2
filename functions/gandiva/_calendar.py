"""What the time families share. Gandiva's dates, times and timestamps all count milliseconds."""

from typing import Annotated

import pyarrow as pa

from udfkit.native import Variable, civil_from_days, days_from_civil, wide, wrap
from udfkit_functions.time._moments import since_sunday

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

Date = Annotated[int, pa.date64()]
Time = Annotated[int, pa.time32("ms")]
Timestamp = Annotated[int, pa.timestamp("ms")]
Moment = Annotated[int, Variable("date or timestamp", (pa.date64(), pa.timestamp("ms")))]


def civil(moment: int) -> tuple[int, int, int]:
    """The year, month and day."""
    return civil_from_days(moment // DAY)


def midnight(year: int, month: int, day: int) -> int:
    return shifted(0, days_from_civil(year, month, day), DAY)


def shifted(moment: int, count: int, unit: int) -> int:
    """So many units later. Past the range of 64 bits it wraps, as Gandiva's integers do."""
    return wrap(wide(wrap(count, 64)) * unit + moment, 64)


def start_of(moment: int, unit: int) -> int:
    return shifted(0, moment // unit, unit)


def days_since_sunday(moment: int) -> int:
    return since_sunday(moment // DAY)
