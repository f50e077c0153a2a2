"""`fromisoformat`. Odd spellings, which some versions of CPython take, are declined."""

from datetime import date, datetime, time

from udfkit.lower import Address, decline, implements, inside, outlined
from udfkit.lowlevel.task import pace
from udfkit.stdlib.numerals.scanning import is_digit
from udfkit.stdlib.times.moments import combine, from_iso_week, new_date, new_time
from udfkit.stdlib.times.values import HOUR, MINUTE, SECOND, Span, Time
from udfkit.stdlib.times.zones import new_timezone

__udfkit_unchecked__ = True

_ZERO, _DASH, _PLUS, _COLON, _POINT, _COMMA, _W, _Z = b"0-+:.,WZ"


def digits_at(at: Address, end: Address, count: int) -> int:
    """The number that a constant count of digits spell, or -1."""
    value, is_number = 0, end - at >= count
    for place in (0, 1, 2, 3)[:count]:
        value, is_number = value * 10 + at[place] - _ZERO, is_number & is_digit(at[place])
    return value if is_number else -1


def _date(data: Address, end: Address) -> tuple[date, Address]:
    year, dashes = digits_at(data, end, 4), int(data[4] == _DASH)
    if end - data < 7 or year < 0:
        raise ValueError
    at = data + 4 + dashes
    if at[0] == _W:
        week, day = digits_at(at + 1, end, 2), digits_at(at + 3 + dashes, end, 1)
        if not year or day < 0 or end != at + 4 + dashes or (dashes and at[3] != _DASH):
            decline()
        return from_iso_week(year, week, day), end
    if dashes and at[2] != _DASH:
        raise ValueError
    month, day = digits_at(at, end, 2), digits_at(at + 2 + dashes, end, 2)
    return new_date(year, month, day), at + 4 + dashes


def _fields(at: Address, end: Address) -> tuple[int, int, int, int, Address]:
    """HH, HH:MM or HH:MM:SS.fff, with colons or without."""
    hour, minute, second, micros = digits_at(at, end, 2), 0, 0, 0
    if hour < 0:
        raise ValueError
    at += 2
    colons = int(at < end and at[0] == _COLON)
    if (found := digits_at(at + colons, end, 2)) >= 0:
        minute, at = found, at + colons + 2
        if (not colons or at[0] == _COLON) and (found := digits_at(at + colons, end, 2)) >= 0:
            second, at = found, at + colons + 2
            if (at[0] == _POINT or at[0] == _COMMA) and digits_at(at + 1, end, 1) >= 0:
                at, size = at + 1, SECOND
                while at < end and is_digit(at[0]):
                    size //= 10
                    micros, at = micros + (at[0] - _ZERO) * size, at + 1
                    pace(end - at + 1)
    return hour, minute, second, micros, at


@outlined
def _time(at: Address, end: Address) -> time:
    hour, minute, second, micros, at = _fields(at, end)
    if at == end:
        return new_time(hour, minute, second, micros)
    offset = 0
    if at[0] == _PLUS or at[0] == _DASH:
        hours, minutes, seconds, part, stop = _fields(at + 1, end)
        if stop != end or part or minutes >= 60 or seconds >= 60:
            decline()
        size = hours * HOUR + minutes * MINUTE + seconds * SECOND
        offset = size if at[0] == _PLUS else -size
    elif at[0] != _Z or at + 1 != end:
        decline()
    return new_time(hour, minute, second, micros, new_timezone(Span(offset)))


@implements(date.fromisoformat)
def date_from_iso(text: str, /) -> date:
    data, size, _ = inside(text)
    if size != 10 and size != 8 and size != 7:
        raise ValueError
    day, at = _date(data, data + size)
    if at != data + size:
        decline()
    return day


@implements(time.fromisoformat)
def time_from_iso(text: str, /) -> time:
    data, size, _ = inside(text)
    return _time(data + (size > 0 and data[0] == ord("T")), data + size)


@implements(datetime.fromisoformat)
def datetime_from_iso(text: str, /) -> datetime:
    data, size, _ = inside(text)
    day, at = _date(data, data + size)
    if at == data + size:
        return combine(day, Time(0, None, False))
    if at[0] >= 0x80:
        decline()
    return combine(day, _time(at + 1, data + size))
