"""Dates, times and spans as text: ISO forms, `str` and `strftime`."""

import calendar
import functools
import re
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from udfkit import native
from udfkit.lower import (
    Address,
    Refusal,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
)
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.intrinsics import most, splat, store_lanes
from udfkit.lowlevel.strings import Text
from udfkit.native.calendars import civil_from_days, iso_week_date
from udfkit.stdlib.numerals.digits import (
    digit_count,
    finish,
    write_digits,
    write_magnitude,
    write_text,
)
from udfkit.stdlib.times.calendars import listed, require_plain_locale
from udfkit.stdlib.times.moments import day_of_year
from udfkit.stdlib.times.values import DAY, HOUR, MINUTE, SECOND, Time, clock_of, days_of
from udfkit.stdlib.times.zones import abbreviation, offset_in, zone_of

__udfkit_unchecked__ = True

_LONGEST = 64
"""Bytes in an ISO form, or in any one field but a zone's name."""
_YEAR_1900 = -25_567
_CLOCK_SIZES = (
    *(("hours", 2), ("minutes", 5), ("seconds", 8)),
    *(("milliseconds", 12), ("microseconds", 15)),
)


def _field(to: Address, before: str, value: int, digits: int) -> Address:
    if before:
        to[0], to = ord(before), to + 1
    return write_digits(to, value, digits)


def _write_date(to: Address, days: int) -> Address:
    year, month, day = civil_from_days(days)
    return _field(_field(write_digits(to, year, 4), "-", month, 2), "-", day, 2)


def _write_clock(to: Address, micros: int, colon: str = ":") -> Address:
    """Down to the microseconds, of which the caller may keep less."""
    to = _field(write_digits(to, micros // HOUR, 2), colon, micros // MINUTE % 60, 2)
    return _field(_field(to, colon, micros // SECOND % 60, 2), ".", micros % SECOND, 6)


@outlined
def _write_offset(to: Address, offset: int, has_colons: bool) -> Address:
    to[0], size = ord("-") if offset < 0 else ord("+"), -offset if offset < 0 else offset
    end = _write_clock(to + 1, size) if has_colons else _write_clock(to + 1, size, "")
    return end if size % SECOND else end - 7 if size % MINUTE else end - 9 - has_colons


def _offset_of(value: Any) -> int | None:
    zone = zone_of(value)
    return None if zone is None else offset_in(zone, inside(value).micros, inside(value).fold)


def _clock_size(micros: int, timespec: str) -> int:
    if timespec == "auto":
        return 15 if micros % SECOND else 8
    for name, size in _CLOCK_SIZES:
        if name == timespec:
            return size
    raise ValueError


def _write_time(to: Address, value: Any, timespec: str) -> Address:
    _write_clock(to, clock_of(value))
    to, offset = to + _clock_size(clock_of(value), timespec), _offset_of(value)
    return to if offset is None else _write_offset(to, offset, True)


@implements(date.isoformat)
def date_to_iso(self: date, /) -> str:
    start = reserve(_LONGEST)
    return finish(start, _write_date(start, days_of(self)))


@implements(time.isoformat)
def time_to_iso(self: time, /, timespec: str = "auto") -> str:
    start = reserve(_LONGEST)
    return finish(start, _write_time(start, self, timespec))


@implements(datetime.isoformat)
def datetime_to_iso(self: datetime, /, sep: str = "T", timespec: str = "auto") -> str:
    if len(sep) != 1:
        raise TypeError
    start = reserve(_LONGEST)
    end = _write_time(write_text(_write_date(start, days_of(self)), sep), self, timespec)
    commit(end)
    return Text(start, end - start, inside(sep).ascii)


@implements(str)
def to_text(value: date | time, /) -> str:
    return value.isoformat(" ") if isinstance(value, datetime) else value.isoformat()


@implements(str)
@outlined
def span_to_text(value: timedelta, /) -> str:
    days = value.days
    text = "" if not days else f"{days} day, " if abs(days) == 1 else f"{days} days, "
    clock = time_to_iso(Time(inside(value).micros % DAY, None, False))
    return text + (clock if value.seconds >= 36_000 else clock[1:])


@implements(str)
def zone_to_text(zone: timezone, /) -> str:
    offset, name = inside(zone)
    if name is not None:
        return name
    start = reserve(_LONGEST)
    end = write_text(start, "UTC")
    return finish(start, _write_offset(end, offset, True) if offset else end)


@implements(datetime.tzname, time.tzname)
def zone_name(self: date | time, /) -> str | None:
    zone = zone_of(self)
    if isinstance(zone, ZoneInfo):
        return abbreviation(zone, inside(self).micros, inside(self).fold)
    return None if zone is None else zone_to_text(zone)


class Step(NamedTuple):
    """Some text, then the field of a letter, if there is one."""

    text: str
    letter: int = 0
    width: int = 0
    pad: int = ord("0")


_STEPS = list[Step]


def _week(days: int, first: int) -> int:
    return (day_of_year(days) + 6 - (days + first) % 7) // 7


_NUMBERS = (
    ("Y", 4, lambda days, _: civil_from_days(days)[0]),
    ("m", 2, lambda days, _: civil_from_days(days)[1]),
    ("d", 2, lambda days, _: civil_from_days(days)[2]),
    ("y", 2, lambda days, _: civil_from_days(days)[0] % 100),
    ("C", 2, lambda days, _: civil_from_days(days)[0] // 100),
    ("H", 2, lambda _, clock: clock // HOUR),
    ("I", 2, lambda _, clock: (clock // HOUR + 11) % 12 + 1),
    ("M", 2, lambda _, clock: clock // MINUTE % 60),
    ("S", 2, lambda _, clock: clock // SECOND % 60),
    ("f", 6, lambda _, clock: clock % SECOND),
    ("j", 3, lambda days, _: day_of_year(days)),
    ("w", 1, lambda days, _: (days + 4) % 7),
    ("u", 1, lambda days, _: (days + 3) % 7 + 1),
    ("U", 2, lambda days, _: _week(days, 4)),
    ("W", 2, lambda days, _: _week(days, 3)),
    ("G", 4, lambda days, _: iso_week_date(days)[0]),
    ("g", 2, lambda days, _: iso_week_date(days)[0] % 100),
    ("V", 2, lambda days, _: iso_week_date(days)[1]),
)
_WIDTHS = {letter: width for letter, width, _ in _NUMBERS}
_WORDS = (
    ("a", lambda days, _: listed(calendar.day_abbr)[(days + 3) % 7]),
    ("A", lambda days, _: listed(calendar.day_name)[(days + 3) % 7]),
    ("b", lambda days, _: listed(calendar.month_abbr)[civil_from_days(days)[1]]),
    ("B", lambda days, _: listed(calendar.month_name)[civil_from_days(days)[1]]),
    ("p", lambda _, clock: "AM" if clock < 12 * HOUR else "PM"),
    ("P", lambda _, clock: "am" if clock < 12 * HOUR else "pm"),
)
_MEANINGS = {
    **{"%D": "%m/%d/%y", "%x": "%m/%d/%y", "%h": "%b", "%n": "\n", "%t": "\t", "%R": "%H:%M"},
    **{"%T": "%H:%M:%S", "%X": "%H:%M:%S", "%r": "%I:%M:%S %p", "%e": "%_d", "%k": "%_H"},
    **{"%l": "%_I", "%-e": "%-d", "%-l": "%-I", "%Y": "%Y|%-Y", "%G": "%G|%-G", "%C": "%C|%-C"},
    **{"%F": "%Y-%m-%d|%-Y-%m-%d", "%c": "%a %b %_d %H:%M:%S %-Y|%a %b %_d %H:%M:%S %Y"},
}
"""What a directive may stand for. C libraries and releases of CPython differ on early years."""
_EARLY = datetime(5, 2, 3, 4, 5, 6, 7), datetime(876, 1, 1)
_RECENT = datetime(2001, 2, 3, 4, 5, 6, 7), datetime(1999, 12, 26, 23, 59, 58), datetime(2021, 1, 1)
_NOT_EARLY = ord("!")
"""The letter of a step that declines a date before 1900."""


def _pieces(format: str) -> list[str]:
    return re.findall(r"%[-_]?.?|[^%]+", format, re.S)


def _step(piece: str) -> Step:
    flag, letter = piece[1:-1], piece[-1]
    if piece == "%%" or (piece[0] != "%" and "\0" not in piece):
        return Step(piece.replace("%%", "%"))
    if piece[0] == "%" and letter in _WIDTHS and not (flag and letter == "f"):
        width = 1 if flag == "-" else _WIDTHS[letter]
        return Step("", ord(letter), width, ord(" " if flag == "_" else "0"))
    if piece[:-1] == "%" and letter in "aAbBpPzZ":
        return Step("", ord(letter))
    raise Refusal(f"strftime's {piece!r} is not compiled")


def _spelled(step: Step, at: datetime) -> str:
    """What `_write` gives for a moment with no zone."""
    days, clock = divmod((at - datetime(1970, 1, 1)) // timedelta(microseconds=1), DAY)
    fields = (read(days, clock) for x, *_, read in (*_NUMBERS, *_WORDS) if ord(x) == step.letter)
    return str(next(fields, step.text)).rjust(step.width, chr(step.pad))


def _agrees(piece: str, steps: list[Step], probes: tuple[datetime, ...]) -> bool:
    try:
        return all(at.strftime(piece) == "".join(_spelled(x, at) for x in steps) for at in probes)
    except ValueError:
        return False


@functools.lru_cache(maxsize=256)
def _steps_of_piece(piece: str) -> list[Step]:
    """CPython hands a format to the C library, which therefore has the last word on each piece."""
    meanings = _MEANINGS[piece].split("|") if piece in _MEANINGS else [piece]
    for guard, probes in ([], _RECENT + _EARLY), ([Step("", _NOT_EARLY)], _RECENT):
        for meaning in meanings:
            if _agrees(piece, steps := list(map(_step, _pieces(meaning))), probes):
                return guard + steps
    raise Refusal(f"this system's strftime refuses {piece!r}, or gives it a meaning of its own")


def _steps(format: str) -> list[Step]:
    require_plain_locale()
    return [step for piece in _pieces(format) for step in _steps_of_piece(piece)]


@compile_time
def _constant_steps(format: str) -> tuple[Step, ...]:
    return tuple(_steps(format))


def _write_number(to: Address, step: Step, days: int, clock: int) -> Address:
    value, is_full = 0, False
    for letter, width, read in _NUMBERS:
        if ord(letter) == step.letter:
            value, is_full = read(days, clock), width == step.width
    if is_full and step.pad == ord("0"):
        return write_digits(to, value, step.width)
    store_lanes(to, splat(step.pad))
    return write_magnitude(to + most(step.width - digit_count(value), 0), value)


def _write(steps: Any, size: int, value: Any) -> str:
    days = _YEAR_1900 if isinstance(value, time) else days_of(value)
    name, is_ascii = "", True
    for step in steps:
        if step.letter == ord("Z"):
            name = zone_name(value) or ""
        elif step.letter == _NOT_EARLY and days < _YEAR_1900:
            decline()
    to = start = reserve(size + len(steps) * (_LONGEST + inside(name).size))
    for step in steps:
        if not step.letter:
            to, is_ascii = write_text(to, step.text), is_ascii & inside(step.text).ascii
        elif step.width:
            to = _write_number(to, step, days, clock_of(value))
        elif step.letter == ord("Z"):
            to, is_ascii = write_text(to, name), is_ascii & inside(name).ascii
        elif step.letter == ord("z"):
            offset = _offset_of(value)
            to = to if offset is None else _write_offset(to, offset, False)
        else:
            for letter, spell in _WORDS:
                if ord(letter) == step.letter:
                    to = write_text(to, spell(days, clock_of(value)))
    commit(to)
    return Text(start, to - start, is_ascii)


@implements(date.strftime, time.strftime, fold=False)
def strftime(self: date | time, /, format: str) -> str:
    if is_constant(format):
        return _write(_constant_steps(format), inside(format).size, self)
    return _write(native.remembered(_steps, _STEPS, format), inside(format).size, self)


@implements(format)
def format_time(value: date | time, spec: str = "", /) -> str:
    return strftime(value, spec) if spec else to_text(value)


@implements(date.ctime, datetime.ctime)
def ctime(self: date, /) -> str:
    return f"{self:%a %b %e %H:%M:%S} {self.year:04d}"
