"""strftime and strptime.

A format becomes steps. Those of a constant are a tuple, which the compiler unrolls; those of a
column are a list, which the same code loops over.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Constant,
    Days,
    Micros,
    Stored,
    Ticks,
    Utf8,
    checked_add,
    checked_multiply,
    civil_from_days,
    days_from_civil,
    iso_week_date,
)
from udfkit_functions._scanning import is_space, peek, skip_spaces, word_end
from udfkit_functions.time._moments import (
    NANOS,
    SECOND,
    Moment,
    day_of,
    from_wall,
    iso_year_start,
    moment_of,
    monday_of,
    since_monday,
    since_new_year,
    since_sunday,
)
from udfkit_functions.time._reading import fraction, number, read_offset
from udfkit_functions.time._writing import MONTHS, WEEKDAYS, offset_text, padded

_DATE, _TIME = "%Y-%m-%d", "%H:%M:%S"
_SHORTHANDS = {"c": f"{_DATE} {_TIME}", "x": _DATE, "X": _TIME, "T": _TIME, "h": "%b"}
_UNPADDED = "dmyHIMSj"
_LITERAL, _NAMES = "", "aAbBpzZ"

# What strptime has read so far, by position.
_YEAR, _MONTH, _DAY, _HOUR, _MINUTE, _SECOND, _NANOS, _OFFSET = range(8)
_HALF, _YEARDAY, _WEEKDAY, _SUNDAYS, _MONDAYS, _ISO_YEAR, _ISO_WEEK, _ISO_DAY = range(8, 16)
_ABSENT = -1


class Field(NamedTuple):
    """A number in a format: its digits, its place in what is read, and its range there."""

    width: int = 0
    place: int = _ABSENT
    low: int = 0
    high: int = 0


class Step(NamedTuple):
    """Some text, or the field of a letter."""

    letter: str
    text: bytes
    field: Field


def _week(days: int, into_week: int) -> int:
    """The days before the year's first whole week are in week 0."""
    return (since_new_year(days) + 7 - into_week) // 7


def _seconds(at: Moment) -> int:
    return at.seconds


_NUMBERS = (
    ("Y", Field(4, _YEAR, 0, 9999), lambda at: civil_from_days(at.days)[0]),
    ("m", Field(2, _MONTH, 1, 12), lambda at: civil_from_days(at.days)[1]),
    ("d", Field(2, _DAY, 1, 31), lambda at: civil_from_days(at.days)[2]),
    ("y", Field(2, _YEAR, 0, 99), lambda at: abs(civil_from_days(at.days)[0]) % 100),
    ("H", Field(2, _HOUR, 0, 23), lambda at: _seconds(at) // 3600),
    ("I", Field(2, _HOUR, 1, 12), lambda at: (_seconds(at) // 3600 + 11) % 12 + 1),
    ("M", Field(2, _MINUTE, 0, 59), lambda at: _seconds(at) // 60 % 60),
    ("S", Field(2, _SECOND, 0, 59), lambda at: _seconds(at) % 60),
    ("g", Field(3, _NANOS), lambda at: at.nanos % NANOS // 10**6),
    ("f", Field(6, _NANOS), lambda at: at.nanos % NANOS // 1000),
    ("n", Field(9, _NANOS), lambda at: at.nanos % NANOS),
    ("j", Field(3, _YEARDAY, 1, 366), lambda at: since_new_year(at.days) + 1),
    ("w", Field(1, _WEEKDAY, 0, 6), lambda at: since_sunday(at.days)),
    ("u", Field(1, _ISO_DAY, 1, 7), lambda at: since_monday(at.days) + 1),
    ("U", Field(2, _SUNDAYS, 0, 53), lambda at: _week(at.days, since_sunday(at.days))),
    ("W", Field(2, _MONDAYS, 0, 53), lambda at: _week(at.days, since_monday(at.days))),
    ("G", Field(4, _ISO_YEAR, 0, 9999), lambda at: iso_week_date(at.days)[0]),
    ("V", Field(2, _ISO_WEEK, 1, 53), lambda at: iso_week_date(at.days)[1]),
)
_FIELDS = {letter: field for letter, field, _ in _NUMBERS} | dict.fromkeys(_NAMES, Field())


def _steps(format: str, reading: bool = False) -> list[Step]:
    """In reading, a run of spaces is a step of its own, since it fits any other."""
    steps, pieces = [], r"%-?.?|\s+|[^%\s]+" if reading else "%-?.?|[^%]+"
    for piece in re.findall(pieces, format, re.A | re.S):
        letter = piece[-1]
        if piece == "%%" or piece[0] != "%":
            steps.append(Step(_LITERAL, piece.replace("%%", "%").encode(), Field()))
        elif piece[1:] in _SHORTHANDS:
            steps += _steps(_SHORTHANDS[letter], reading)
        elif piece[1:] in _FIELDS or (piece[1:-1] == "-" and letter in _UNPADDED):
            is_bare = len(piece) == 3 and not reading
            field = _FIELDS[letter]._replace(width=1) if is_bare else _FIELDS[letter]
            steps.append(Step(letter, b"", field))
        else:
            raise ValueError(f"{piece!r} means nothing in the format {format!r}")
    return steps


def _write_name(text: bytes, letter: str, at: Moment, zone: str | None) -> bytes:
    if letter == "z":
        return offset_text(text, at.offset)
    if letter == "Z":
        return text if zone is None else text + zone.encode()
    if letter == "p":
        return text + (b"AM" if _seconds(at) < 12 * 3600 else b"PM")
    is_day = letter == "a" or letter == "A"
    name = WEEKDAYS[since_sunday(at.days)] if is_day else MONTHS[civil_from_days(at.days)[1] - 1]
    return text + (name[:3] if letter == "a" or letter == "b" else name)


def _write(steps: Sequence[Step], at: Moment, zone: str | None) -> bytes:
    text = b""
    for step in steps:
        if step.letter == _LITERAL:
            text += step.text
        elif not step.field.width:
            text = _write_name(text, step.letter, at, zone)
        else:
            value = 0
            for letter, _, read in _NUMBERS:
                if letter == step.letter:
                    value = read(at)
            text = (
                text + str(value).encode() if value < 0 else padded(text, value, step.field.width)
            )
    return text


def _unrolled(format: str) -> tuple[Step, ...]:
    return tuple(_steps(format))


@udf(prepare=_unrolled)
def strftime(value: Ticks, format: Constant[str], *, state: Any) -> Utf8:
    """`value` as text, by a format of C's kind. The format may come first, or from a column.

    >>> strftime(datetime(2024, 2, 29, 18, 45), "%a %-d %B %Y, %I:%M %p")
    'Thu 29 February 2024, 06:45 PM'
    """
    return _write(state, moment_of(value), value.zone)


@strftime.overload(prepare=_unrolled)
def _format_first(format: Constant[str], value: Ticks, *, state: Any) -> Utf8:
    return _write(state, moment_of(value), value.zone)


@strftime.overload(prepare=_unrolled)
def _format_date(value: Days, format: Constant[str], *, state: Any) -> Utf8:
    return _write(state, Moment(value), None)


@strftime.overload(prepare=lambda format: _steps(format))
def _format_by_column(value: Ticks, format: str, *, state: list[Step]) -> Utf8:
    return _write(state, moment_of(value), value.zone)


def _read_text(text: bytes, at: int, wanted: bytes) -> int:
    if is_space(wanted[0]) and is_space(peek(text, at)):
        return skip_spaces(text, at)
    if text[at : at + len(wanted)] != wanted:
        raise ValueError(f"{wanted.decode()!r} should be at position {at + 1}")
    return at + len(wanted)


def _read_name(text: bytes, at: int, names: list[bytes], short: bool) -> tuple[int, int]:
    """Which of `names`, or of their first three letters, comes next in any case."""
    for index, name in enumerate(names):
        size, matched = 3 if short else len(name), 0
        while matched < size and peek(text, at + matched) | 32 == name[matched] | 32:
            matched += 1
        if matched == size:
            return index, at + size
    raise ValueError(f"a name such as {names[0].decode()!r} should be at position {at + 1}")


_HALVES = [b"AM", b"PM"]


def _read_field(text: bytes, at: int, step: Step, found: list[int]) -> int:
    letter, (width, place, low, high) = step.letter, step.field
    if place == _NANOS:
        found[place], at = fraction(text, at, width)
    elif width:
        value, at = number(text, at, width)
        if not low <= value <= high:
            raise ValueError(f"%{letter} goes from {low} to {high}, not to {value}")
        found[place] = value + (1900 if value >= 69 else 2000) if letter == "y" else value
    elif letter == "z":
        found[_OFFSET], at = read_offset(text, at)
    elif letter == "p":
        found[_HALF], at = _read_name(text, at, _HALVES, False)
    elif letter == "a" or letter == "A":
        at = _read_name(text, at, WEEKDAYS, letter == "a")[1]
    else:
        month, at = _read_name(text, at, MONTHS, letter == "b")
        found[_MONTH] = month + 1
    return at


def _decider(so_far: int, letter: str) -> int:
    """What fixes the date, once a field is read. A day or a month in digits settles any clash."""
    if letter == "d" or letter == "m":
        return _DAY
    if letter == "Y" or letter == "y":
        return _YEAR if so_far in (_ABSENT, _ISO_WEEK) else so_far
    if so_far == _DAY or (letter == "G" and so_far == _YEAR):
        return so_far
    if letter == "G" or letter == "V":
        if so_far != _ABSENT and so_far != _ISO_WEEK:
            raise ValueError(f"%{letter} does not go with the year, week or day before it")
        return _ISO_WEEK
    if letter == "j" or letter == "U" or letter == "W":
        if so_far != _ABSENT and so_far != _YEAR:
            raise ValueError(f"%{letter} does not go with the week or day before it")
        return _YEARDAY if letter == "j" else _SUNDAYS if letter == "U" else _MONDAYS
    return so_far


def _date_from(found: list[int], decider: int) -> int:
    """`abs` turns an absent month, week or day into the first."""
    year, weekday = found[_YEAR], found[_WEEKDAY]
    first = days_from_civil(year, 1, 1)
    if decider == _YEARDAY:
        if first + found[_YEARDAY] > days_from_civil(year + 1, 1, 1):
            raise ValueError(f"the year {year} has 365 days")
        return first + found[_YEARDAY] - 1
    if decider == _ISO_WEEK:
        start = iso_year_start(1900 if found[_ISO_YEAR] == _ABSENT else found[_ISO_YEAR])
        return start + 7 * (abs(found[_ISO_WEEK]) - 1) + abs(found[_ISO_DAY]) - 1
    if decider == _MONDAYS:
        into_week = 0 if weekday == _ABSENT else (weekday + 6) % 7
        return monday_of(first - 1) + 7 * found[_MONDAYS] + into_week
    if decider == _SUNDAYS:
        return monday_of(first) - 1 + 7 * found[_SUNDAYS] + max(weekday, 0)
    return day_of(year, abs(found[_MONTH]), abs(found[_DAY]))


def _read(steps: Sequence[Step], text: bytes, per_second: int) -> int:
    no = decider = _ABSENT
    found = [1900, no, no, 0, 0, 0, 0, 0, no, no, no, no, no, no, no, no]
    at, zone = skip_spaces(text, 0), None
    for step in steps:
        if step.letter == _LITERAL:
            at = _read_text(text, at, step.text)
        elif step.letter == "Z":
            start = skip_spaces(text, at)
            at = word_end(text, start)
            zone = text[start:at].decode()
        else:
            decider, place = _decider(decider, step.letter), step.field.place
            is_iso = place == _ISO_DAY or (place >= _ISO_YEAR and decider == _ISO_WEEK)
            if is_iso and found[place] != _ABSENT:
                raise ValueError(f"%{step.letter} is read twice")
            at = _read_field(text, at, step, found)
    if skip_spaces(text, at) < len(text):
        raise ValueError(f"the format ends at position {at}, and more follows")
    hour = found[_HOUR]
    if found[_HALF] != _ABSENT:
        if hour > 12:
            raise ValueError(f"the hour {hour} cannot have AM or PM")
        hour = hour % 12 + 12 * found[_HALF]
    minutes = (_date_from(found, decider) * 24 + hour) * 60 + found[_MINUTE]
    seconds = minutes * 60 + found[_SECOND] - found[_OFFSET]
    wall = checked_add(
        checked_multiply(seconds, per_second), found[_NANOS] // (NANOS // per_second)
    )
    return from_wall(wall, zone, per_second)


class Formats(NamedTuple):
    each: tuple[tuple[Step, ...], ...]
    per_second: int


def _formats(format: str | list[str]) -> Formats:
    if format == []:
        raise ValueError("the list of formats is empty")
    each = tuple(tuple(_steps(f, True)) for f in ([format] if isinstance(format, str) else format))
    has_nanos = any(step.letter == "n" for steps in each for step in steps)
    return Formats(each, NANOS if has_nanos else SECOND)


def _type_read(format: str | list[str]) -> pa.DataType:
    each, per_second = _formats(format)
    is_zoned = any(step.letter in ("z", "Z") for steps in each for step in steps)
    return pa.timestamp("ns" if per_second == NANOS else "us", "UTC" if is_zoned else None)


def _first_fit(formats: Formats, text: bytes) -> int | None:
    for steps in formats.each:
        try:
            return _read(steps, text, formats.per_second)
        except (ValueError, OverflowError):
            continue
    return None


@udf(returns=_type_read, prepare=_formats)
def strptime(text: Utf8, format: Constant[str], *, state: Formats) -> Stored:
    """The timestamp that `text` spells in a format of C's kind, or in one of a list of them.

    With `%z` or `%Z` it is in UTC. The format may come from a column.

    >>> strptime("29/2/2024 18:45", "%d/%m/%Y %H:%M")
    datetime.datetime(2024, 2, 29, 18, 45)
    >>> strptime("29 Feb 24", ["%Y-%m-%d", "%d %b %y"])
    datetime.datetime(2024, 2, 29, 0, 0)
    """
    return _read(state.each[0], text, state.per_second)


@strptime.overload(returns=_type_read, prepare=_formats)
def _parse_any(text: Utf8, format: Constant[list[str]], *, state: Formats) -> Stored:
    found = _first_fit(state, text)
    if found is None:
        raise ValueError("it fits none of the formats")
    return found


@strptime.overload(prepare=lambda format: _steps(format, reading=True))
def _parse_by_column(text: Utf8, format: str, *, state: list[Step]) -> Micros:
    return _read(state, text, SECOND)


@udf(returns=_type_read, prepare=_formats)
def try_strptime(text: Utf8, format: Constant[str], *, state: Formats) -> Stored | None:
    """Like `strptime`, but null for text that does not fit.

    >>> try_strptime("30/2/2024", "%d/%m/%Y"), try_strptime("2024", ["%d/%m", "%Y"])
    (None, datetime.datetime(2024, 1, 1, 0, 0))
    """
    return _first_fit(state, text)


@try_strptime.overload(returns=_type_read, prepare=_formats)
def _try_any(text: Utf8, format: Constant[list[str]], *, state: Formats) -> Stored | None:
    return _first_fit(state, text)


@try_strptime.overload(prepare=lambda format: _steps(format, reading=True))
def _try_by_column(text: Utf8, format: str, *, state: list[Step]) -> Micros | None:
    try:
        return _read(state, text, SECOND)
    except ValueError:
        return None
