"""Compiled `relativedelta`, and times in the machine's own zone, against CPython's."""

import itertools
import random
import sys
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil import easter, parser
from dateutil.relativedelta import FR, MO, relativedelta
from support.harness import DECLINED, Compiled, agrees, check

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


def test_sums_of_deltas_and_easter():
    def moved(year: int, n: int):
        first, second = relativedelta(months=n, day=31), relativedelta(days=n, months=7)
        return str(easter.easter(year) + (first + second)), (first - second).months

    check(moved, zip(range(1990, 2050), range(-30, 30)))


def test_parsing_with_dateutil():
    def parsed(text: str):
        return str(parser.parse(text)), str(parser.isoparse(text))

    check(
        parsed,
        [
            (x[:size].replace(" ", gap),)
            for x in moments(50, 4)
            for size in (10, 16, 26)
            for gap in " T"
        ],
    )
    compiled = Compiled(parsed)
    assert all(compiled(x) is DECLINED for x in ("2020-13-01", "2020-01-01T00:00Z", "1/2/2020"))


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="it refuses a day with no year")
def test_reading_a_time_tuple():
    def read(text: str):
        return time.strptime(text, "%m-%d %H:%M:%S")

    days = "02-28", "02-29", "02-30", "12-31"
    check(read, [(f"{day} 23:59:{second}",) for day in days for second in (0, 61)], declined=5)


@pytest.fixture
def set_zone(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("a process cannot change its zone on Windows")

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


def test_time_tuples_in_the_machines_zone(set_zone):
    def local(stamp: float):
        here, utc = time.localtime(stamp), time.gmtime(stamp)
        stamps = time.mktime(here), time.mktime(datetime(*utc[:6]).timetuple())
        shown = str(datetime(*utc[:6], 7).astimezone(PARIS))
        return shown, here, utc, time.strftime("%a %F %T %j %U", here), stamps

    compiled = Compiled(local)
    for zone, start in itertools.product(["UTC", "America/New_York"], [-9e4, 1.2999e9, 1.3205e9]):
        set_zone(zone)
        stamps = [start + 900.25 * step for step in range(250)]
        assert sum(agrees(compiled, local, (stamp,)) for stamp in stamps) > 230
