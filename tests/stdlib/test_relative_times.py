"""Compiled `relativedelta`, and times in the machine's own zone, against CPython's."""

import itertools
import random
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil.relativedelta import FR, MO, relativedelta
from support.harness import Compiled, agrees, check

QUARTER_END = relativedelta(months=3, day=31)
PARIS = ZoneInfo("Europe/Paris")


def moments(count, seed):
    """Many are near the end of a month."""
    rng = random.Random(seed)
    for _ in range(count):
        start = datetime(rng.choice([1900, 2019, 2020]), rng.randint(1, 12), 1)
        yield str(start + timedelta(rng.randint(-3, 1), rng.choice([0, 9000]), rng.randrange(2)))


def test_adding_a_relative_delta():
    def moved(text: str, n: int):
        at = datetime.fromisoformat(text)
        day = at.date()
        days = (
            day + relativedelta(months=n),
            day - relativedelta(years=1, weeks=n),
            QUARTER_END + day,
        )
        named = day + relativedelta(weekday=FR(-2)), day + relativedelta(days=n, weekday=MO)
        clocks = day + relativedelta(hours=n), at + 2 * relativedelta(minutes=9 * n, hour=n % 25)
        rare = at + relativedelta(year=2024, month=n % 12 + 1, leapdays=1, weekday=n % 7)
        return [str(x) for x in (*days, *named, *clocks, rare)]

    check(moved, zip(moments(900, 1), itertools.cycle(range(-30, 31))))


def test_the_delta_between_two_times():
    def fields(d):
        return d.years, d.months, d.weeks, d.days, d.hours, d.minutes, d.seconds, d.microseconds

    def between(first: str, second: str):
        a, b = datetime.fromisoformat(first), datetime.fromisoformat(second)
        days, mixed = relativedelta(a.date(), b.date()), relativedelta(a, b.date())
        zoned = relativedelta(a.replace(tzinfo=PARIS), b.replace(tzinfo=PARIS))
        return fields(relativedelta(a, b)), fields(days), fields(mixed), fields(zoned), bool(days)

    check(between, zip(moments(900, 2), moments(900, 3)))


@pytest.fixture
def set_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def test_the_machines_zone_is_that_at_each_call(set_zone):
    def local(stamp: float):
        shown, wall = datetime.fromtimestamp(stamp), datetime(1970, 1, 1) + timedelta(0, stamp)
        stamps = wall.timestamp(), wall.replace(fold=1).timestamp()
        return str(shown), shown.fold, str(date.fromtimestamp(stamp)), stamps

    compiled, shown = Compiled(local), set()
    changes = [(1969, 12, 31), (2011, 3, 12), (2011, 4, 2), (2011, 11, 5), (2011, 12, 29)]
    starts = [(date(*day) - date(1970, 1, 1)).total_seconds() for day in changes]
    for zone in "UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "EST5EDT4":
        set_zone(zone)
        shown.add(compiled(0.0)[0])
        for start, step in itertools.product(starts, range(250)):
            assert agrees(compiled, local, (start + 900 * step + [0, -3e-7, 0.1][step % 3],))
    assert len(shown) > 1
