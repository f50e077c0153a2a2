"""`to_date`: SQL's date formats, read as the GNU C library's `strptime` reads its own."""

import re
from typing import NamedTuple

from udfkit.native import Constant, Int32, Unchecked, Utf8, civil_from_days, days_from_civil
from udfkit_functions._scanning import is_digit, peek, skip_spaces
from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._calendar import DAY, Date
from udfkit_functions.time._writing import MONTHS, WEEKDAYS

_YEAR, _SHORT_YEAR, _CENTURY, _MONTH, _DAY, _DAY_OF_YEAR, _WEEK, _WEEKDAY, _UNUSED = range(9)
_ABSENT = -1


class _Number(NamedTuple):
    field: int
    low: int
    high: int
    digits: int = 2


class _Name(NamedTuple):
    """One of `names` or its first three letters, in any case. The first stands for 1."""

    field: int
    names: list[bytes]


Step = _Number | _Name | bytes

_MONTH_NAME = _Name(_MONTH, [name.lower() for name in MONTHS])
_DAY_NAME = _Name(_WEEKDAY, [name.lower() for name in WEEKDAYS[1:] + WEEKDAYS[:1]])
_STEPS: dict[bytes, Step] = {
    b"yyyy": _Number(_YEAR, 0, 9999, 4),
    b"yy": _Number(_SHORT_YEAR, 0, 99),
    **dict.fromkeys([b"cc", b"ad", b"bc"], _Number(_CENTURY, 0, 99)),
    b"mm": _Number(_MONTH, 1, 12),
    **dict.fromkeys([b"mon", b"month"], _MONTH_NAME),
    b"ww": _Number(_WEEK, 0, 53),
    b"ddd": _Number(_DAY_OF_YEAR, 1, 366, 3),
    b"dd": _Number(_DAY, 1, 31),
    b"d": _Number(_WEEKDAY, 1, 7, 1),
    **dict.fromkeys([b"dy", b"day"], _DAY_NAME),
    b"hh24": _Number(_UNUSED, 0, 23),
    **dict.fromkeys([b"hh", b"hh12"], _Number(_UNUSED, 1, 12)),
    **dict.fromkeys([b"am", b"pm"], _Name(_UNUSED, [b"am", b"pm"])),
    b"mi": _Number(_UNUSED, 0, 59),
    b"ss": _Number(_UNUSED, 0, 61),
    # Gandiva hands `strptime` Java's letter for a fraction, which then stands for itself.
    b"f": b"S",
    **{bytes([mark]): bytes([mark]) for mark in b"*-/,.;: "},
}


def _steps(pattern: bytes) -> tuple[Step, ...]:
    codes = b"|".join(map(re.escape, sorted(_STEPS, key=len, reverse=True)))
    steps: list[Step] = []
    for token in re.finditer(rb'(?is)(%b)|"([^"]*)"|.' % codes, pattern):
        if token[1]:
            steps.append(_STEPS[token[1].lower()])
        elif token[2] is not None:
            # Java's quoting again: the text must have the single quotes too.
            steps.extend(bytes([byte]) for byte in b"'%b'" % token[2])
        else:
            raise ValueError(f"the date format is not valid at position {token.start()}")
    return tuple(steps)


def _number(text: bytes, at: int, step: _Number) -> tuple[int, int]:
    """It stops early where another digit would surely be too many."""
    start = at = skip_spaces(text, at)
    value = 0
    while at - start < step.digits and value * 10 <= step.high and is_digit(peek(text, at)):
        value, at = value * 10 + text[at] - ord("0"), at + 1
    if at == start or not step.low <= value <= step.high:
        raise ValueError(f"a number from {step.low} to {step.high} should be at position {start}")
    return value, at


def _name(text: bytes, at: int, names: list[bytes]) -> tuple[int, int]:
    word = text[at : at + len("september")].lower()
    for number, name in enumerate(names, 1):
        if word.startswith(name[:3]):
            return number, at + (len(name) if word.startswith(name) else 3)
    raise ValueError(f"a name such as {names[0].decode()!r} should be at position {at}")


def _year(fields: list[int]) -> int:
    short, century = fields[_SHORT_YEAR], fields[_CENTURY]
    if century != _ABSENT:
        return century * 100 + max(short, 0)
    if short != _ABSENT:
        return short + (2000 if short < 69 else 1900)
    return 1900 if fields[_YEAR] == _ABSENT else fields[_YEAR]


def _days(fields: list[int]) -> int:
    """A day past the end of its month or year runs on into the next."""
    year = _year(fields)
    days = days_from_civil(year, 1, 1)
    if fields[_DAY_OF_YEAR] != _ABSENT:
        days += fields[_DAY_OF_YEAR] - 1
    elif fields[_WEEK] != _ABSENT != fields[_WEEKDAY]:
        first_monday = days + (4 - days) % 7
        days = first_monday + (fields[_WEEK] - 1) * 7 + fields[_WEEKDAY] - 1
    year, month, day = civil_from_days(days)
    return days_from_civil(
        year,
        month if fields[_MONTH] == _ABSENT else fields[_MONTH],
        day if fields[_DAY] == _ABSENT else fields[_DAY],
    )


def _read(text: bytes, steps: tuple[Step, ...]) -> int:
    fields, at = [_ABSENT] * (_UNUSED + 1), 0
    for step in steps:
        if isinstance(step, _Number):
            fields[step.field], at = _number(text, at, step)
        elif isinstance(step, _Name):
            fields[step.field], at = _name(text, at, step.names)
        elif step == b" ":
            at = skip_spaces(text, at)
        elif peek(text, at) == step[0]:
            at += 1
        else:
            raise ValueError(f"{step.decode()!r} should be at position {at}")
    return _days(fields) * DAY


@udf(prepare=_steps)
def to_date(
    text: Utf8, pattern: Constant[Utf8], suppress: Constant[Int32] = 0, *, state: tuple[Step, ...]
) -> Unchecked[Date | None]:
    """The date at the start of `text`, by a format such as `YYYY-MM-DD`.

    With a `suppress` of 1, text that does not fit gives null.
    """
    try:
        return _read(text, state)
    except ValueError:
        if suppress == 1:
            return None
        raise
