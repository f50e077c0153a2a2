"""`strptime`, which takes what the regular expression that CPython builds for a format takes.

That expression reads two digits where it can, and goes back for one if the rest then fails. So does
this: after a failure, it starts again with the last such field held to one digit.
"""

import calendar
import contextlib
import functools
import re
import warnings
from ctypes import c_int64
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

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
    stack,
)
from udfkit.lowlevel.intrinsics import fill, leading_zeros, low_bits, unlikely
from udfkit.lowlevel.strings import is_ascii
from udfkit.lowlevel.task import pace
from udfkit.stdlib.numerals.digits import ten_to
from udfkit.stdlib.numerals.scanning import is_digit, is_unicode_space
from udfkit.stdlib.times.calendars import require_plain_locale
from udfkit.stdlib.times.iso import digits_at
from udfkit.stdlib.times.moments import from_iso_week, from_ordinal, new_date, new_time
from udfkit.stdlib.times.values import DAY, SECOND, DateTime, Span, days_of
from udfkit.stdlib.times.zones import new_timezone

__udfkit_unchecked__ = True

_BYTE, _SPACES, _EXACT, _NUMBER, _FRACTION, _NAME, _ZONE = range(7)
_NUMERIC = _EXACT, _NUMBER, _FRACTION
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _MICROS, _OFFSET = range(8)
_HALF, _WEEKDAY, _YEARDAY, _WEEK, _PLACES = range(8, 13)


class Step(NamedTuple):
    kind: int
    place: int = 0
    """Where what is read goes."""
    width: int = 0
    low: int = 0
    """The least number, the number of the first name, or the byte."""
    high: int = 0
    names: str = ""
    """In lower case, each with a space after it."""
    choice: int = 0
    """A bit of its own, if a digit that this number leaves could serve the next step."""
    takes_space: bool = False


class Format(NamedTuple):
    steps: Any
    letters: int
    """A bit for each directive in it."""
    is_certain: bool
    """Whether every way of matching it is tried here."""


class _VaryingFormat(NamedTuple):
    steps: list[Step]
    letters: int
    is_certain: bool


def _names(place: int, first: int, names: Any) -> Step:
    return Step(_NAME, place, low=first, names="".join(f"{n.lower()} " for n in names if n))


def _directives() -> dict[str, Step]:
    return {
        **dict.fromkeys("YG", Step(_EXACT, _YEAR, 4, 0, 9999)),
        "y": Step(_EXACT, _YEAR, 2, 0, 99),
        "m": Step(_NUMBER, _MONTH, 2, 1, 12),
        "d": Step(_NUMBER, _DAY, 2, 1, 31),
        "H": Step(_NUMBER, _HOUR, 2, 0, 23),
        "I": Step(_NUMBER, _HOUR, 2, 1, 12),
        "M": Step(_NUMBER, _MINUTE, 2, 0, 59),
        "S": Step(_NUMBER, _SECOND, 2, 0, 61),
        "j": Step(_NUMBER, _YEARDAY, 3, 1, 366),
        **dict.fromkeys("UW", Step(_NUMBER, _WEEK, 2, 0, 53)),
        "V": Step(_NUMBER, _WEEK, 2, 0, 53),
        "w": Step(_EXACT, _WEEKDAY, 1, 0, 6),
        "u": Step(_EXACT, _WEEKDAY, 1, 1, 7),
        "f": Step(_FRACTION, _MICROS),
        "z": Step(_ZONE, _OFFSET),
        "a": _names(_WEEKDAY, 1, calendar.day_abbr),
        "A": _names(_WEEKDAY, 1, calendar.day_name),
        "b": _names(_MONTH, 1, calendar.month_abbr),
        "B": _names(_MONTH, 1, calendar.month_name),
        "p": _names(_HALF, 0, ["AM", "PM"]),
    }


_SHORTHANDS = {"%c": "%a %b %d %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S"}
_LIKE_ASCII = "[\u0130\u0131\u017f\u212a]"
"""The letters that match an ASCII one when case is ignored."""


@compile_time
def _bits(letters: str) -> int:
    return sum(1 << ord(letter) - ord("A") for letter in letters)


def _may_start_with_digit(step: Step) -> bool:
    return chr(step.low) in "0123456789" if step.kind == _BYTE else step.kind in _NUMERIC


@functools.cache
def _takes_space(directive: str) -> bool:
    """Whether a space may stand for a number's leading zero, on which releases differ."""
    try:
        datetime.strptime("2001-1- 1", f"{'%G' if directive == '%V' else '%Y'}-%u-{directive}")
    except ValueError:
        return False
    return True


@functools.cache
def _takes_day_without_year() -> bool:
    """Python 3.15 does not."""
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
        return bool(datetime.strptime("1", "%d"))
    return False


def _read_format(format: str) -> _VaryingFormat:
    require_plain_locale()
    directives, steps, letters = _directives(), [], ""
    expanded = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), format)
    for piece in re.findall(r"%.?|\s+|.", expanded, re.S):
        if piece.isspace():
            steps.append(Step(_SPACES))
        elif piece == "%%" or piece[0] != "%":
            steps += [Step(_BYTE, low=byte) for byte in piece[-1].encode().lower()]
        elif piece[1:] not in directives:
            raise Refusal(f"strptime's {piece!r} is not compiled")
        elif any(directives[seen].place == directives[piece[1]].place for seen in letters):
            raise Refusal(f"the format {format!r} gives one field twice")
        else:
            letters += piece[1]
            step = directives[piece[1]]
            steps.append(step._replace(takes_space=step.kind == _NUMBER and _takes_space(piece)))
    if "d" in letters and not set(letters) & set("YyG") and not _takes_day_without_year():
        raise Refusal(f"the format {format!r} has a day and no year, which this Python refuses")
    is_iso = {"G", "V"} <= set(letters) and set(letters) & set("aAwu") and "j" not in letters
    if set(letters) & set("GV") and not is_iso:
        raise Refusal(f"the format {format!r} has part of an ISO week date")
    is_certain, choice = not re.search(_LIKE_ASCII, format), 1
    for at, (step, following) in enumerate(pairwise(steps)):
        if step.kind == _ZONE:
            is_certain &= following.kind == _SPACES
        elif step.kind in (_NUMBER, _FRACTION) and _may_start_with_digit(following):
            is_certain &= step.width == 2
            steps[at], choice = step._replace(choice=choice if step.width == 2 else 0), 2 * choice
    return _VaryingFormat(steps, _bits(letters), is_certain)


@compile_time
def _constant_format(format: str) -> Format:
    steps, letters, is_certain = _read_format(format)
    return Format(tuple(steps), letters, is_certain)


def _number(step: Step, at: Address, end: Address, may_be_long: bool) -> tuple[int, int]:
    """A value and its length, which is 0 if there is none."""
    if step.width == 3 and step.low <= (value := digits_at(at, end, 3)) <= step.high:
        return value, 3
    if may_be_long and step.low <= (value := digits_at(at, end, 2)) <= step.high:
        return value, 2
    spaces = int(step.takes_space and at[0] == 32)
    value = digits_at(at + spaces, end, 1)
    return value, 1 + spaces if value >= step.low else 0


def _exact(step: Step, at: Address, end: Address) -> tuple[int, int]:
    width = step.width
    if width == 4:
        value = digits_at(at, end, 4)
    else:
        value = digits_at(at, end, 2) if width == 2 else digits_at(at, end, 1)
    return value, width if step.low <= value <= step.high else 0


def _fraction(at: Address, end: Address) -> tuple[int, int]:
    value = size = 0
    while size < 6 and at + size < end and is_digit(at[size]):
        value, size = value * 10 + at[size] - 48, size + 1
    return value * ten_to(6 - size), size


@outlined
def _name(names: Address, count: int, at: Address, end: Address) -> tuple[int, int]:
    """Which of the names, in `count` bytes, comes next."""
    index, last = 0, names + count
    while names < last:
        size = 0
        while names[size] != 32 and at[size] | 32 == names[size]:
            size += 1
        if names[size] == 32 and at + size <= end:
            return index, size
        while names[size] != 32:
            size += 1
        index, names = index + 1, names + size + 1
    return 0, 0


@outlined
def _offset(at: Address, end: Address) -> tuple[int, int]:
    if at < end and at[0] == ord("Z"):
        return 0, 1
    colons = int(at[3] == ord(":"))
    hours, minutes = digits_at(at + 1, end, 2), digits_at(at + 3 + colons, end, 2)
    if (at[0] != ord("+") and at[0] != ord("-")) or hours < 0 or not 0 <= minutes < 60:
        return 0, 0
    size = 5 + colons
    if at + size < end and (is_digit(at[size]) or at[size] == ord(":")):
        decline()  # Seconds may follow.
    return (hours * 60 + minutes) * (60 if at[0] == ord("+") else -60), size


def _take(step: Step, at: Address, end: Address, may_be_long: bool) -> tuple[int, int]:
    if step.kind == _BYTE:
        case = 32 if ord("a") <= step.low <= ord("z") else 0
        return 0, int((at < end) & (at[0] | case == step.low))
    if step.kind == _SPACES:
        size = 0
        while at + size < end and is_unicode_space(at[size]):
            size += 1
            pace(size)
        return 0, size
    if step.kind == _NAME:
        index, size = _name(inside(step.names).data, inside(step.names).size, at, end)
        return index + step.low, size
    if step.kind == _NUMBER:
        return _number(step, at, end, may_be_long)
    if step.kind == _EXACT:
        return _exact(step, at, end)
    return _fraction(at, end) if step.kind == _FRACTION else _offset(at, end)


def _match(steps: Any, at: Address, end: Address, found: Any, short: int) -> tuple[int, int]:
    """The bytes left over, or -1 after a failure; and the choices that were made for two digits."""
    long = 0
    for step in steps:
        value, size = _take(step, at, end, not short & step.choice)
        if not size:
            return -1, long
        if step.kind > _SPACES:
            found[step.place] = value
        if step.choice and size == 2:
            long |= step.choice & ~short
        at += size
    return end - at, 0


def _day(letters: int, found: Any) -> int:
    year = found[_YEAR] if letters & _bits("YyG") else 1900
    if letters & _bits("y"):
        year += 1900 if year > 68 else 2000
    month = found[_MONTH] if letters & _bits("mbB") else 1
    day = found[_DAY] if letters & _bits("d") else 1
    by_week = letters & _bits("UWV") and letters & _bits("aAwu")
    if not by_week and not letters & _bits("j"):
        return days_of(new_date(year, month, day))
    if month == 2 and day == 29:
        decline()  # With no year, CPython counts in a leap year, and then leaves it.
    if letters & _bits("j"):
        return days_of(from_ordinal(new_date(year, 1, 1).toordinal() + found[_YEARDAY] - 1))
    weekday = (found[_WEEKDAY] + 6) % 7
    if letters & _bits("V"):
        if not 0 < found[_WEEK] < 53 or not 1 < year < 9999:
            decline()  # Versions differ on a week that the year lacks.
        return days_of(from_iso_week(year, found[_WEEK], weekday + 1))
    new_year = new_date(year, 1, 1)
    sunday_first = int(letters & _bits("U") != 0)
    first, weekday = (new_year.weekday() + sunday_first) % 7, (weekday + sunday_first) % 7
    start = -first if found[_WEEK] == 0 else (7 - first) % 7 + 7 * (found[_WEEK] - 1)
    return days_of(from_ordinal(new_year.toordinal() + start + weekday))


def _parse(text: str, format: Any) -> datetime:
    data, size, _ = inside(text)
    letters, found, short = format.letters, stack(8 * _PLACES).view(c_int64), 0
    fill(found, 0, 8 * _PLACES)
    while True:
        left, long = _match(format.steps, data, data + size, found, short)
        if not long:
            break
        last = 63 - leading_zeros(long)
        short = short & low_bits(last) | 1 << last
    if unlikely(left != 0 or short != 0):
        # Digits, spaces and cases are Unicode's.
        if not (format.is_certain and (inside(text).ascii or is_ascii(data, size))):
            decline()
        if left:
            raise ValueError
    hour = found[_HOUR] % 12 + 12 * found[_HALF] if letters & _bits("I") else found[_HOUR]
    zone = new_timezone(Span(found[_OFFSET] * SECOND)) if letters & _bits("z") else None
    clock = inside(new_time(hour, found[_MINUTE], found[_SECOND], found[_MICROS])).micros
    return DateTime(_day(letters, found) * DAY + clock, zone, False)


@implements(datetime.strptime)
def strptime(text: str, format: str, /) -> datetime:
    if is_constant(format):
        return _parse(text, _constant_format(format))
    return _parse(text, native.remembered(_read_format, _VaryingFormat, format))
