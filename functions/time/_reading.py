"""Dates, times and intervals from text. A reader takes a position and gives the next one, last."""

from udfkit.native import checked_add, checked_multiply, libm, wrap
from udfkit_functions._scanning import is_digit, peek, skip_spaces
from udfkit_functions.time._moments import (
    DAY,
    NANOS,
    NANOS_A_DAY,
    PART_NAMES,
    UNITS,
    Span,
    day_of,
    span,
)

_SPACE, _PLUS, _MINUS, _DOT, _SLASH, _ZERO, _COLON, _AT = b" +-./0:@"
_BACKSLASH, _OPEN, _A, _T, _Z = b"\\(ATZ"
_UNITS = {word.encode(): UNITS[name] for word, name in PART_NAMES.items() if name in UNITS}
_SCALES = [10 ** (9 - digits) for digits in range(10)]


def _is_letter(byte: int) -> bool:
    return _A <= byte & ~_SPACE <= _Z


def number(text: bytes, at: int, most: int) -> tuple[int, int]:
    """From one digit to `most`, which is below 19."""
    at, value = wrap(at, 48), 0
    if not is_digit(peek(text, at)):
        raise ValueError(f"a digit should be at position {at + 1}")
    for size in 0, 1, 2, 3, 4:  # Unrolled, for the fields that most text has.
        if size == most or not is_digit(byte := peek(text, at + size)):
            return value, at + size
        value = value * 10 + (byte - _ZERO)
    size = 5
    while size < most and is_digit(byte := peek(text, at + size)):
        value, size = wrap(value, 59) * 10 + (byte - _ZERO), size + 1
    return value, at + size


def fraction(text: bytes, at: int, most: int = 9) -> tuple[int, int]:
    """The digits after a point, in billionths."""
    value, end = number(text, at, most)
    return wrap(value, 32) * wrap(_SCALES[end - at], 32), end


def _optional_fraction(text: bytes, at: int) -> tuple[int, int]:
    if peek(text, at) != _DOT:
        return 0, at
    if not is_digit(peek(text, at + 1)):
        return 0, at + 1
    nanos, at = fraction(text, at + 1)
    while is_digit(peek(text, at)):
        at += 1
    return nanos, at


def _date(text: bytes) -> tuple[int, int]:
    at = skip_spaces(text, 0)
    is_negative = peek(text, at) == _MINUS
    if not is_digit(peek(text, at + is_negative)):
        if text.strip().lower() == b"epoch":
            return 0, len(text)
        raise ValueError("a date is written YYYY-MM-DD")
    year, at = number(text, at + is_negative, 9)
    separator = peek(text, at)
    month, at = number(text, at + 1, 2)
    if separator not in (_MINUS, _SLASH, _BACKSLASH, _SPACE) or peek(text, at) != separator:
        raise ValueError("a date is written YYYY-MM-DD")
    day, at = number(text, at + 1, 2)
    if is_digit(peek(text, at)):
        raise ValueError("a day has one or two digits")
    if (
        peek(text, at) == _SPACE
        and peek(text, at + 1) == _OPEN
        and text[at : at + 5].upper() == b" (BC)"
    ):
        if is_negative or not year:
            raise ValueError("a year BC is counted from 1")
        year, at = 1 - year, at + 5
    return day_of(-year if is_negative else year, month, day), at


def _clock(text: bytes, at: int) -> tuple[int, int]:
    """Hours, however many, then minutes and seconds; as nanoseconds."""
    hours, at = number(text, at, 9)
    if peek(text, at) != _COLON:
        raise ValueError("a time is written HH:MM:SS")
    minutes = seconds = nanos = 0
    at += 1
    if at < len(text):
        minutes, at = number(text, at, 2)
    if peek(text, at) == _COLON:
        at += 1
        if at < len(text):
            seconds, at = number(text, at, 2)
            nanos, at = _optional_fraction(text, at)
    if minutes >= 60 or seconds >= 60:
        raise ValueError("minutes and seconds go up to 59")
    return checked_add(checked_multiply((hours * 60 + minutes) * 60 + seconds, NANOS), nanos), at


def read_offset(text: bytes, at: int) -> tuple[int, int]:
    """+HH, +HHMM, +HH:MM or +HH:MM:SS, in seconds."""
    sign = peek(text, at)
    hours, end = number(text, at + 1, 2)
    if sign not in (_PLUS, _MINUS) or end != at + 3:
        raise ValueError("an offset from UTC is written +HH:MM")
    seconds = hours * 3600
    for size in 60, 1:
        start = end + (peek(text, end) == _COLON)
        has_colons = start > end and peek(text, at + 3) == _COLON
        if (size == 60 or has_colons) and is_digit(peek(text, start)):
            count, end = number(text, start, 2)
            if end != start + 2:
                raise ValueError("an offset from UTC is written +HH:MM")
            seconds += count * size
    return -seconds if sign == _MINUS else seconds, end


_IN_ZONE_NAMES = frozenset(b"0123456789_/+-:")


def _time_and_zone(text: bytes, at: int) -> tuple[int, int | None, bytes]:
    """The rest of the text: nanoseconds since midnight, then an offset or the name of a zone."""
    nanos, at = _clock(text, skip_spaces(text, at))
    if nanos > NANOS_A_DAY:
        raise ValueError("a time goes up to 24:00:00")
    offset, name, mark = None, b"", peek(text, at)
    if mark == _Z:
        offset, at = 0, at + 1
    elif mark in (_PLUS, _MINUS):
        offset, at = read_offset(text, at)
    elif mark == _SPACE and peek(text, at + 1) in (_PLUS, _MINUS):
        offset, at = read_offset(text, at + 1)
    elif mark == _SPACE:
        end = at + 1
        while _is_letter(peek(text, end)) or peek(text, end) in _IN_ZONE_NAMES:
            end += 1
        name, at = text[at + 1 : end], end
    if skip_spaces(text, at) < len(text):
        raise ValueError(f"the time ends at position {at}, and more follows")
    return nanos, offset, name


def _after_date(text: bytes, at: int) -> tuple[int, int | None, bytes]:
    if at == len(text):
        return 0, None, b""
    return _time_and_zone(text, at + (peek(text, at) == _T))


def read_timestamp(text: bytes) -> tuple[int, int, int | None, bytes]:
    """Days, nanoseconds, the offset from UTC if there is one, and the zone's name or nothing."""
    days, at = _date(text)
    nanos, offset, name = _after_date(text, at)
    return days, nanos, offset, name


def read_date(text: bytes) -> int:
    days, at = _date(text)
    if skip_spaces(text, at) < len(text):
        _after_date(text, at)
    return days


def read_time(text: bytes) -> int:
    """Nanoseconds since midnight, of a time or of a timestamp."""
    at = end = skip_spaces(text, 0)
    while is_digit(peek(text, end)):
        end += 1
    is_time = peek(text, end) == _COLON
    if not is_time:
        at = _date(text)[1]
    nanos, _, name = _after_date(text, at)
    if is_time and name:
        raise ValueError("a time is written HH:MM:SS")
    return nanos if is_time else nanos % NANOS_A_DAY


def _nearest(value: float) -> int:
    return int(libm("round", value))


def _amount(count: int, part: float, word: bytes) -> tuple[int, int, int]:
    """The months, days and microseconds in `count + part` of a unit."""
    unit = _UNITS.get(word.lower())
    if unit is None:
        raise ValueError(f"{word!r} is not a unit of time, such as 'days' or 'hours'")
    if unit.months >= 12:
        return checked_multiply(count, unit.months) + _nearest(part * unit.months), 0, 0
    if unit.months:
        months = int(part * unit.months)
        days = (part * unit.months - months) * 30
        whole = _nearest(days) if unit.months > 1 else int(days)
        micros = 0 if unit.months > 1 else _nearest((days - whole) * DAY)
        return checked_multiply(count, unit.months) + months, whole, micros
    if unit.micros >= DAY:
        days = part * (unit.micros // DAY)
        whole = checked_multiply(count, unit.micros // DAY) + int(days)
        return 0, whole, _nearest((days - int(days)) * DAY)
    rest = _nearest(part * unit.micros) if unit.micros > 1 else 0
    return 0, 0, checked_add(checked_multiply(count, unit.micros), rest)


def read_interval(text: bytes) -> Span:
    """Amounts with their units, then perhaps HH:MM:SS, then perhaps "ago"."""
    months = days = micros = 0
    first = at = skip_spaces(text, int(peek(text, 0) == _AT))
    while at == first or is_digit(peek(text, at)) or peek(text, at) == _MINUS:
        sign = -1 if peek(text, at) == _MINUS else 1
        count, end = number(text, at + (sign < 0), 17)
        if peek(text, end) == _COLON:
            nanos, end = _clock(text, at + (sign < 0))
            more = 0, 0, sign * (nanos // 1000)
        else:
            billionths, end = _optional_fraction(text, end)
            start = end = skip_spaces(text, end)
            while _is_letter(peek(text, end)):
                end += 1
            word = b"s" if at == first and start == len(text) else text[start:end]
            more = _amount(sign * count, sign * billionths / 1e9, word)
        months, days = checked_add(months, more[0]), checked_add(days, more[1])
        micros, at = checked_add(micros, more[2]), skip_spaces(text, end)
    if text[at:].rstrip().lower() == b"ago":
        return span(-months, -days, -micros)
    if at < len(text):
        raise ValueError(f"a number should be at position {at + 1}")
    return span(months, days, micros)
