"""A named zone's changes of offset, as a table that is searched in constant time.

The rule that holds after the last listed change is written out for 400 years, and then repeats.
"""

import ctypes
import functools
import importlib
import struct
from array import array
from bisect import bisect_right
from contextlib import suppress
from ctypes import c_int32, c_int64, c_uint16
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from udfkit.lower import Address, Refusal, outlined
from udfkit.lowlevel.intrinsics import least, most, unlikely
from udfkit.native.calendars import civil_from_days, days_from_civil
from udfkit.native.clocks import SECONDS_AN_ERA

__udfkit_unchecked__ = True

_NEVER = 2**62
_BUCKET_BITS = 23
"""97 days, in which few zones change twice."""
_EPOCH, _SECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(seconds=1)
_FIRST_CHECKED, _LAST_CHECKED = -(2**33), 2**31 + 2**27
"""From 1697 to 2042, which is some years into the rule of a zone that lists changes up to 2037."""

BY_UTC, BY_WALL = 0, 1
"""Which of a period's starts to search by. `BY_WALL + fold` is that for a time with a fold."""


class _Header(ctypes.Structure):
    """After it come the buckets: for each, a period that has begun by its start."""

    _fields_ = (
        ("first", c_int64),
        ("repeats", c_int64),
        ("last_bucket", c_int64),
        ("periods", c_int64),
    )


class Period(ctypes.Structure):
    _fields_ = (
        ("starts", c_int64 * 3),
        ("repeated_until", c_int64),  # In UTC: while clocks show times for the second time.
        ("offset", c_int32),
        ("saving", c_int32),
        ("name", c_int64),  # Up to seven characters, and their number in the last byte.
    )


_HEADER, _PERIOD = ctypes.sizeof(_Header), ctypes.sizeof(Period)


@outlined
def period_at(table: Address, seconds: int, by: int) -> tuple[Any, int]:
    """The period that holds a time, and that time within the years that the table covers."""
    header = table.view(_Header)
    seconds = least(most(seconds, -_NEVER), _NEVER - 1)
    if unlikely(seconds >= header.repeats):
        seconds = header.repeats - SECONDS_AN_ERA + (seconds - header.repeats) % SECONDS_AN_ERA
    bucket = least(most(seconds - header.first >> _BUCKET_BITS, 0), header.last_bucket)
    at = table + header.periods + (table + _HEADER).view(c_uint16)[bucket] * _PERIOD
    at += _PERIOD * (seconds >= (at + _PERIOD).view(Period).starts[by])
    while unlikely(seconds >= (at + _PERIOD).view(Period).starts[by]):
        at += _PERIOD
    return at.view(Period), seconds


class _Row(NamedTuple):
    starts: tuple[int, ...]
    repeated_until: int
    offset: int
    saving: int
    name: str


_END = _Row((_NEVER,) * 3, 0, 0, 0, "")


def _change(at: int, before: Any, after: Any) -> _Row:
    old, new = before.utcoff // _SECOND, after.utcoff // _SECOND
    starts = at, at + max(old, new), at + min(old, new)
    return _Row(starts, at + old - new, new, after.dstoff // _SECOND, after.tzname)


def _by_rule(rule: Any, years: range) -> list[_Row]:
    rows = []
    for start, end in map(rule.transitions, years):
        rows.append(_change(start - rule.std.utcoff // _SECOND, rule.std, rule.dst))
        rows.append(_change(end - rule.dst.utcoff // _SECOND, rule.dst, rule.std))
    return sorted(rows)


def _rows(key: str) -> tuple[list[_Row], int]:
    """A zone's periods, and when they start to repeat. Only `ZoneInfo`'s Python twin shows them."""
    zone = importlib.import_module("zoneinfo._zoneinfo").ZoneInfo.no_cache(key)
    rule, kinds = zone._tz_after, [zone._tti_before, *zone._ttinfos]
    if not zone._trans_utc:
        return [_change(-_NEVER, rule, rule)], _NEVER
    rows = [_change(-_NEVER, kinds[0], kinds[0]), *map(_change, zone._trans_utc, kinds, kinds[1:])]
    last = rows[-1]
    afterwards = tuple(start + 1 for start in last.starts)
    if not hasattr(rule, "transitions"):
        fixed = _change(0, rule, rule)._replace(repeated_until=last.repeated_until)
        return [*rows, fixed._replace(starts=afterwards)], _NEVER
    year = civil_from_days(last.starts[BY_UTC] // 86_400)[0]
    ruled = _by_rule(rule, range(year - 1, year + 403))
    begun = sum(row.starts[BY_UTC] <= afterwards[BY_UTC] for row in ruled)
    current = ruled[begun - 1]
    repeated_until = max(current.repeated_until, last.repeated_until)
    rows += [current._replace(starts=afterwards, repeated_until=repeated_until), *ruled[begun:]]
    return rows, days_from_civil(year + 402, 1, 1) * 86_400


def _agrees(zone: ZoneInfo, row: _Row, following: _Row) -> bool:
    """Whether a zone shows what a period's row says, in the period's first and last seconds."""
    first = max(row.starts[BY_UTC], _FIRST_CHECKED)
    last = min(following.starts[BY_UTC] - 1, _LAST_CHECKED)
    for at in (first, last) if first <= last else ():
        shown = (_EPOCH + at * _SECOND).astimezone(zone)
        said = row.offset * _SECOND, row.saving * _SECOND, row.name, at < row.repeated_until
        if (shown.utcoffset(), shown.dst(), shown.tzname(), shown.fold) != said:
            return False
    return True


def _checked_rows(zone: ZoneInfo) -> tuple[list[_Row], int]:
    """`_rows` reads private attributes, and the zone's file anew. So the zone has the last word."""
    with suppress(Exception):  # Nothing is promised of what is private, not even how it fails.
        rows, repeats = _rows(zone.key)
        if all(_agrees(zone, *pair) for pair in pairwise([*rows, _END])):
            return rows, repeats
    raise Refusal(f"the changes of offset in {zone.key} cannot be read from `zoneinfo`")


@functools.lru_cache(maxsize=1024)
def table_of(zone: timezone | ZoneInfo) -> bytes:
    if isinstance(zone, timezone):
        rows, repeats = [_Row((-_NEVER,) * 3, 0, zone.utcoffset(None) // _SECOND, 0, "")], _NEVER
    else:
        rows, repeats = _checked_rows(zone)
    begun = [max(row.starts) for row in rows[1:]]
    first = -SECONDS_AN_ERA // 2
    edges = range(first + 2**_BUCKET_BITS, max(begun, default=first), 2**_BUCKET_BITS)
    buckets = array("H", [0, *(bisect_right(begun, edge) for edge in edges)])
    periods = -(-(_HEADER + 2 * len(buckets)) // 8) * 8
    pieces = [bytes(_Header(first, repeats, len(buckets) - 1, periods)), buckets.tobytes()]
    pieces.append(bytes(periods - _HEADER - 2 * len(buckets)))
    for starts, *numbers, name in [*rows, _END]:
        pieces.append(struct.pack("4q2i7sB", *starts, *numbers, name.encode(), len(name)))
    return b"".join(pieces)
