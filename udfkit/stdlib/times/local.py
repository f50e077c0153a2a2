"""The machine's own zone. The C library is asked for each row, so a change of `TZ` is seen."""

import ctypes
from ctypes import c_int, c_int64

from udfkit.lower import ADDRESS, decline, external, outlined, stack
from udfkit.native.calendars import days_from_civil
from udfkit.system import FIRST_TIMESTAMP, LAST_TIMESTAMP, LOCAL_TIME

__udfkit_unchecked__ = True

_DAY = 86_400
"""In seconds. CPython looks this far for a change of offset."""
_NAMES = "second", "minute", "hour", "day", "month", "year", "weekday", "day_of_year", "is_dst"
_localtime = external(LOCAL_TIME, [ADDRESS, ADDRESS], ADDRESS)


class _Fields(ctypes.Structure):
    """The start of C's `struct tm`."""

    _fields_ = tuple((name, c_int) for name in _NAMES)


def check_timestamp(seconds: int | float) -> None:
    """Decline what this C library may refuse."""
    if not FIRST_TIMESTAMP < seconds < LAST_TIMESTAMP:
        decline()


@outlined
def _look_up(instant: int) -> tuple[int, int]:
    """The offset in seconds, and `tm_isdst`."""
    check_timestamp(instant)
    given = stack(8).view(c_int64)
    given[0] = instant
    fields = _localtime(given, stack(128)).view(_Fields)
    if not fields or not 1 < fields.year + 1900 < 9999 or fields.second > 59:
        decline()
    days = days_from_civil(fields.year + 1900, fields.month + 1, fields.day)
    wall = days * _DAY + fields.hour * 3600 + fields.minute * 60 + fields.second
    return wall - instant, fields.is_dst


def _offset(instant: int) -> int:
    return _look_up(instant)[0]


def saving_flag(instant: int) -> int:
    return _look_up(instant)[1]


def reading_at(instant: int) -> tuple[int, bool]:
    """What the clock shows, in seconds, and whether it has shown that before."""
    offset = _offset(instant)
    set_back = _offset(instant - _DAY) - offset
    return instant + offset, set_back > 0 and _offset(instant - set_back) == offset + set_back


def instant_of(wall: int, fold: bool) -> int:
    """When the clock shows a reading. `fold` settles one that it skips or repeats, by PEP 495."""
    offset = _offset(wall)
    other = _offset(wall - offset)
    fits = other == offset
    if fits:
        other = _offset(wall - offset + (_DAY if fold else -_DAY))
    if other == offset or _offset(wall - other) == other:
        return wall - other
    if fits:
        return wall - offset
    return wall - (max(offset, other) if fold else min(offset, other))
