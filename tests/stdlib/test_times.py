"""`datetime`, `zoneinfo` and `calendar`, compiled, against CPython."""

import calendar
import io
import random
import struct
import sys
import warnings
import zoneinfo
from datetime import UTC, date, datetime, time, timedelta, timezone
from time import struct_time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.harness import DECLINED, Compiled, agrees, check

from udfkit import native
from udfkit.lower import Refusal
from udfkit.native import conversions
from udfkit.native.conversions import datetime_from_micros
from udfkit.system import IS_WINDOWS

DAY = 86_400 * 10**6
FIRST, END = -719_162 * DAY, 2_932_897 * DAY
NEW_YORK, DUBLIN = ZoneInfo("America/New_York"), ZoneInfo("Europe/Dublin")
HOLIDAYS = {date(2024, 1, 1), date(1970, 1, 1)}
KEYS = ["America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Asia/Kathmandu", "UTC"]
KEYS += ["Africa/Casablanca", "Pacific/Apia", "America/Nuuk", "America/Ciudad_Juarez", "Etc/GMT+5"]

MICROS = st.integers(FIRST, END - 1) | st.integers(-4 * 10**15, 4 * 10**15)
SMALL = st.integers(-2, 62) | st.sampled_from([1900, 2000, 2024, 9999, 10_000, 2**31, -(2**40)])
REALS = st.floats(-1e6, 1e6).filter(lambda x: not 0 < abs(x) < 1e-3) | st.sampled_from([0.5, 2.5])
SPANS = st.integers(-(10**12), 10**12) | st.integers(-5, 5)


def fields(micros: int):
    at = datetime_from_micros(micros, None)
    day, clock = at.date(), at.time()
    return (
        (at.year, at.month, at.day, at.hour, at.minute, at.second, at.microsecond, at.fold),
        (day.weekday(), day.isoweekday(), day.toordinal(), day.isocalendar(), day in HOLIDAYS),
        (clock.hour, clock.microsecond, at.timetuple().tm_yday, calendar.timegm(at.timetuple())),
        (str(at), str(day), str(clock), at.isoformat(timespec="milliseconds"), f"{day:%d.%m.}"),
        (datetime.combine(day, clock) == at, day == at, at.replace(tzinfo=UTC).timestamp()),
        (calendar.month_name[at.month], calendar.day_abbr[at.weekday()], at.utcoffset()),
        (at.ctime(), calendar.monthcalendar(at.year, at.month)),
    )


def making(a: int, b: int, c: int, which: int):
    match which % 8:
        case 0:
            return str(date(a, b, c))
        case 1:
            return str(time(a, b, c, fold=which // 8))
        case 2:
            return str(datetime(2024, 2, 29, 1, 2).replace(year=a, day=b, minute=c))
        case 3:
            return str(date.fromisocalendar(a, b, c))
        case 4:
            return str(date.fromordinal(a))
        case 5:
            first, days = calendar.monthrange(a, b)
            return f"{first:d} {days} {calendar.isleap(a)} {calendar.leapdays(a, c)}"
        case 6:
            return str(timezone(timedelta(hours=a % 50 - 25, seconds=b % 99)))
    return calendar.month_abbr[a]


def arithmetic(micros: int, span: int):
    at, by = datetime_from_micros(micros, None), timedelta(microseconds=span)
    day = at.date()
    return str(at + by), str(day - by), str(by + day - day), at - by < at, day + by >= day


def spans(a: int, b: int, x: float):
    first, second = timedelta(microseconds=a), timedelta(milliseconds=b)
    made = timedelta(days=x, seconds=x, microseconds=x / 4, hours=a % 7)
    return (
        (str(made), made.days, made.seconds, made.microseconds, made.total_seconds(), bool(first)),
        (str(first * x), str(3 * first - second), str(abs(-first)), first <= second),
        (str(first / b), str(first // b), first / second, first // second, str(first % second)),
        str(first / x),
    )


def from_epoch(x: float, seconds: int):
    return str(datetime.fromtimestamp(x * 1e5, UTC)), str(datetime.fromtimestamp(seconds, DUBLIN))


def formatting(micros: int):
    at = datetime_from_micros(micros, None)
    return (
        at.strftime("%a %A %b %B %c %C %d %D %e %F %g %G %H %I %j %m %M %p é%%"),
        at.replace(tzinfo=NEW_YORK).strftime("%r %R %S %u %U %V %w %W %y %Y %z %Z %f"),
        at.time().strftime("%Y %X%z%Z"),
    )


PROPERTIES = [
    (fields, MICROS),
    (making, SMALL, SMALL, SMALL, st.integers(0, 23)),
    (arithmetic, MICROS, SPANS | st.integers(-(2**63), 2**63 - 1)),
    (spans, SPANS, SPANS, REALS),
    (from_epoch, REALS, SPANS),
    (formatting, MICROS),
]


@pytest.mark.parametrize("case", PROPERTIES, ids=lambda case: case[0].__name__)
def test_agrees_with_cpython(case):
    function, *strategies = case
    compiled = Compiled(function)

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(st.tuples(*strategies))
    def run(args):
        # Windows's CPython refuses many early moments, so those are left to it.
        is_excused = IS_WINDOWS and function in (from_epoch, formatting)
        is_huge_week_date = function is making and args[3] % 8 == 3 and max(map(abs, args)) >= 2**31
        assert agrees(compiled, function, args) or is_excused or is_huge_week_date

    run()


@pytest.mark.parametrize("format", ["%k %l", "%P", "%-d %-j", "%_m", "%y"])
def test_a_directive_that_c_libraries_differ_on_is_this_one_s_or_is_not_compiled(format):
    def spelled(micros: int):
        return datetime_from_micros(micros, None).strftime(format)

    try:
        compiled = Compiled(spelled)
    except Refusal:
        assert sys.platform != "linux"
    else:
        is_kept = [agrees(compiled, spelled, (at,)) for at in range(FIRST, END, 10**15 + 7)]
        assert all(is_kept[-250:] if IS_WINDOWS else is_kept)


def test_timestamps_that_windows_refuses():
    def local(seconds: int):
        return str(datetime.fromtimestamp(seconds)), str(datetime.fromtimestamp(seconds, UTC))

    rows = [(n,) for n in (-(10**9), -50_000, -1, 0, 10**6, 10**9, 2 * 10**10, 4 * 10**10)]
    check(local, rows, declined=5 * IS_WINDOWS)


def test_a_day_with_no_year_is_read_only_where_cpython_reads_it():
    def read(text: str):
        return str(datetime.strptime(text, "%m-%d"))

    refused = pytest.raises(Refusal, match="a day and no year")
    with refused if sys.version_info >= (3, 15) else warnings.catch_warnings(action="ignore"):
        check(read, [("02-28",), ("02-30",)])


def in_zone(seconds: int, key: str):
    naive = datetime_from_micros(seconds * 10**6, None)
    local = naive.replace(tzinfo=UTC).astimezone(ZoneInfo(key))
    early, late = naive.replace(tzinfo=ZoneInfo(key)), naive.replace(tzinfo=ZoneInfo(key), fold=1)
    return (
        (local.isoformat(), local.fold, local.tzname(), str(local.dst()), str(local.tzinfo)),
        (str(early), str(late), str(late.dst()), early == late, str(late - local)),
        (local == local.astimezone(UTC), early < local.astimezone(NEW_YORK)),
        (conversions.datetime_to_micros(late), str(early.astimezone(NEW_YORK))),
        (native.zone_offset(key.lower(), seconds), native.wall_offset(key, seconds, True)),
        native.zone_offset("Europe/Dublin", seconds * 1000),
    )


def changes(zone, year):
    """The hours of a year in which a zone's offset changes."""
    start = int(datetime(year, 1, 1, tzinfo=UTC).timestamp())
    for day in range(start, start + 366 * 86_400, 86_400):
        if native.zone_offset(zone, day) != native.zone_offset(zone, day + 86_400):
            yield from range(day - 43_200, day + 129_600, 1800)


def test_zones_around_their_changes():
    years = 1883, 1969, 2011, 2022, 2023, 2037, 2038, 2439, 9000
    rows = [
        (s - n % 2, key) for key in KEYS for y in years for s in changes(key, y) for n in (0, 1)
    ]
    rows += [(seconds, key) for key in [*KEYS, "Nowhere/Land"] for seconds in (0, -(10**10))]
    check(in_zone, rows)


def mutations(samples, count):
    rng = random.Random(0)
    for _ in range(count):
        text = list(rng.choice(samples))
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randrange(2)] = rng.choice(["", *"0112369 -:+.TZWa"])
        yield "".join(text)


FORMATS = ["%Y%m%d", "%d %b %Y", "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M:%S.%f%z", "%H%M%S%d", "%c"]
FORMATS += ["%Y %j", "%A, %B %d", "%Y %U %w", "%y%W%u", "%G-W%V-%u", "%m1%d", "%Y年%m月", "%d%m%Y"]
CLOCK = "%H%M%S%d"
if sys.version_info >= (3, 15):  # A day needs a year.
    FORMATS = [f"{x} %Y" if "%d" in x and "%y" not in x.lower() else x for x in FORMATS]
    CLOCK += " %Y"


def parse(text: str, format: str):
    at = datetime.strptime(text, format)
    return str(at), at.strftime(format)


def parse_constant(text: str):
    found = []
    for format in ("%Y%m%d", "%d %b %Y", CLOCK, "%Y-%m-%dT%H:%M:%S.%f%z"):
        try:
            found.append(str(datetime.strptime(text, format)))
        except ValueError:
            found.append("no")
    return found


def test_strptime():
    moments = [datetime(2024, 2, 29, 0, 1, 59, 1200, UTC), datetime(1969, 11, 1, 12, 10, 1, 0, UTC)]
    rows = [(t, f) for f in FORMATS for t in mutations([at.strftime(f) for at in moments], 400)]
    check(parse, rows, declined=len(rows) // 12)
    check(parse_constant, [(text,) for text, format in rows if format.isascii()], declined=40)


def from_iso(text: str, which: int):
    if which == 0:
        return str(date.fromisoformat(text))
    return str(time.fromisoformat(text)) if which == 1 else str(datetime.fromisoformat(text))


def test_fromisoformat():
    dates = ["2024-02-29", "20241231", "2020-W53-7"]
    times = ["23:59:59.1234567", "T0102", "12:30Z", "01:02:03,5-05:30", "101112+01"]
    both = [f"{day}T{clock.lstrip('T')}" for day in dates[:2] for clock in times] + dates
    kinds = list(enumerate([dates, times, both]))
    check(from_iso, [(text, which) for which, texts in kinds for text in texts])
    rows = [(text, which) for which, texts in kinds for text in mutations(texts, 2000)]
    check(from_iso, rows, declined=len(rows) // 3)


def civil(days: int):
    year, month, day = native.civil_from_days(days)
    return year, month, day, native.days_from_civil(year, month, day), native.iso_week_date(days)


def test_the_calendar_covers_date32():
    rng = random.Random(0)
    some = [-(2**31), 2**31 - 1, *range(-800, 800), *rng.sample(range(-(2**31), 2**31), 3000)]
    compiled = Compiled(civil)
    for days in some:
        eras, rest = divmod(days, 146_097)
        same = date(1970, 1, 1) + timedelta(rest)
        year, week, weekday = same.isocalendar()
        iso = year + 400 * eras, week, weekday
        want = same.year + 400 * eras, same.month, same.day, days, iso
        assert compiled(days) == civil(days) == want


def today():
    return date.today().year


def now():
    return datetime.now(UTC).year


def local_zone():
    return datetime(2020, 1, 1, tzinfo=UTC).astimezone().hour


def epoch_format():
    return date(2020, 1, 1).strftime("%s")


@pytest.mark.parametrize("function", [today, now, local_zone, epoch_format])
def test_the_clock_and_the_machines_zone_are_refused(function):
    with pytest.raises(Refusal):
        Compiled(function)


def test_results_have_cpythons_classes():
    def classes(month: int):
        first, day = calendar.monthrange(2024, month)[0], date(2024, month, 1)
        counts = [0] * 7
        counts[first] += 1
        return (
            (
                str(calendar.monthrange(2024, month)),
                f"{first:02}",
                calendar.day_name[first],
                counts,
            ),
            ((calendar.FRIDAY - first) % 7, day.weekday() == calendar.MONDAY),
            (isinstance(day.timetuple(), struct_time), day.timetuple()[:3], day.isocalendar().week),
        )

    check(classes, [(month,) for month in range(1, 13)])


def test_strptime_takes_the_spaces_and_letters_that_cpython_does():
    def read(text: str, format: str):
        return str(datetime.strptime(text, format))

    rows = [("2024-1- 5", f"%Y-%u-%{letter}") for letter in "mdHIMSjUW"]
    check(read, [*rows, ("2024-1- 5", "%G-%u-%V"), ("k5", "\u212a%H")], declined=1)
    check(read, [(f"2064-W{week}-4", "%G-W%V-%u") for week in ("0", "00", "1")], declined=2)


def zone_file(changes, offsets, rule):
    """TZif data, in which change number n starts the offset after number n."""
    types = b"".join(struct.pack(">ibb", offset, 0, 0) for offset in offsets)
    header = b"TZif2" + bytes(15)
    first = header + struct.pack(">6i", 0, 0, 0, 0, 1, 4) + bytes(6) + b"STD\0"
    second = header + struct.pack(
        f">6i{len(changes)}q", 0, 0, 0, len(changes), len(offsets), 4, *changes
    )
    return first + second + bytes(range(1, len(offsets))) + types + b"STD\0\n%s\n" % rule


LAST_CHANGE = 1_669_788_000
WESTWARD = zone_file([0, LAST_CHANGE], [0, -6 * 3600, -7 * 3600], b"STD7DST,M3.2.0,M11.1.0")


@pytest.fixture
def zone(tmp_path):
    """One that moved west out of season, as Ciudad Juarez did, and lists no later change."""
    (tmp_path / tmp_path.name).write_bytes(WESTWARD)
    before = zoneinfo.TZPATH
    zoneinfo.reset_tzpath([tmp_path])
    yield ZoneInfo(tmp_path.name)
    zoneinfo.reset_tzpath(before)


def clock_in(zone):
    def clock(seconds: int):
        at = datetime.fromtimestamp(seconds, zone)
        return str(at), at.fold

    return clock


def test_the_hour_after_the_last_listed_change_is_repeated(zone):
    check(clock_in(zone), [(LAST_CHANGE + n,) for n in (-1, 0, 1, 3599, 3600)])


def test_a_zone_whose_file_has_changed_is_refused(zone, tmp_path):
    (tmp_path / zone.key).write_bytes(zone_file([0], [0, 3600], b"STD-1"))
    with pytest.raises(Refusal, match="cannot be read"):
        Compiled(clock_in(zone))


def test_a_zone_from_a_file_is_refused():
    with pytest.raises(Refusal, match="no compiled form"):
        Compiled(clock_in(ZoneInfo.from_file(io.BytesIO(WESTWARD), key="mine")))


def test_without_zoneinfos_private_parts_zones_are_left_to_cpython(zone, monkeypatch):
    def hour(key: str):
        return datetime.fromtimestamp(0, ZoneInfo(key)).hour

    monkeypatch.setitem(sys.modules, "zoneinfo._zoneinfo", None)
    with pytest.raises(Refusal, match="cannot be read"):
        Compiled(clock_in(zone))
    assert Compiled(hour)(zone.key) is DECLINED
