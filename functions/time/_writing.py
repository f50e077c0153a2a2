"""Dates, times and intervals as text.

Each piece is written at the end of the text so far, which grows where it is.
"""

from udfkit.native import civil_from_days
from udfkit_functions._division import left_over, toward_zero
from udfkit_functions.time._moments import NANOS, Span

_MONTHS = "January February March April May June July August September October November December"
MONTHS = _MONTHS.encode().split()
WEEKDAYS = b"Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split()


def _pair(number: int) -> bytes:
    return f"{number % 100:02}".encode()


def padded(text: bytes, number: int, width: int) -> bytes:
    """`text`, then a number from 0 up, with zeros before it if it has less than `width` digits."""
    return text + f"{number:0{width}}".encode()


def date_text(days: int) -> bytes:
    year, month, day = civil_from_days(days)
    text = padded(b"", year if year > 0 else 1 - year, 4) + b"-" + _pair(month) + b"-" + _pair(day)
    return text if year > 0 else text + b" (BC)"


def time_text(text: bytes, nanos: int) -> bytes:
    """`text`, then hours, minutes, seconds, and the digits that their fraction needs."""
    seconds, part = nanos // NANOS, nanos % NANOS
    text = padded(text, seconds // 3600, 2) + b":" + _pair(seconds // 60 % 60)
    text = text + b":" + _pair(seconds % 60)
    if not part:
        return text
    text += b"."
    for power in (10**8, 10**6, 10**4, 100, 1):
        text += _pair(part * 10 // power)
    return text.rstrip(b"0")


def offset_text(text: bytes, offset: int) -> bytes:
    """`text`, then the hours of an offset from UTC, and its minutes and seconds if it has any."""
    size = abs(offset)
    text = text + (b"-" if offset < 0 else b"+") + _pair(size // 3600)
    if size % 3600:
        text = text + b":" + _pair(size // 60 % 60)
    return text + b":" + _pair(size % 60) if size % 60 else text


def interval_text(value: Span) -> bytes:
    months, days, nanos = value
    text = b""
    years = toward_zero(months, 12)
    for count, unit in (years, b" year"), (left_over(months, 12), b" month"), (days, b" day"):
        if count:
            text += str(count).encode() + unit + (b" " if abs(count) == 1 else b"s ")
    if text and not nanos:
        return text[:-1]
    return time_text(text + b"-" if nanos < 0 else text, abs(nanos))
