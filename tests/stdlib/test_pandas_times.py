"""pandas's scalars in compiled code, against pandas itself."""

import functools
import math
import os
import random
import sys
import warnings
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from support.harness import DECLINED, Compiled

import udfkit as uk
from udfkit.lower import from_source, libraries, protocol

pd = pytest.importorskip("pandas")

ROWS = int(os.environ.get("UDFKIT_PANDAS_ROWS", "150"))
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SCOPE = {
    **{"pd": pd, "np": np, "math": math, "Decimal": Decimal, "UTC": UTC},
    **{"date": date, "datetime": datetime, "timedelta": timedelta},
    "CUTOFF": pd.Timestamp("2024-07-01"),
    "HOLIDAYS": {pd.Timestamp("2024-01-01"), datetime(2024, 3, 31), pd.Timestamp("2024-12-25")},
}


@functools.cache
def real_timestamp(ticks, unit, zone):
    column = pd.Series(np.array([ticks], f"M8[{unit}]"))
    return (column.dt.tz_localize(UTC).dt.tz_convert(zone) if zone else column).astype(object)[0]


def real_timedelta(ticks, unit):
    return pd.Timedelta(np.timedelta64(ticks, unit))


def shown(value):
    """A result in terms that the harness can return, with its class and its unit."""
    if value is pd.NaT or value is pd.NA:
        return str(value)
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return f"{type(value).__name__} {value.unit} {value}"
    if isinstance(value, np.generic):
        return f"NumPy's {value}"
    if isinstance(value, int | float | str | None):
        return value
    return f"{type(value).__name__} {value}"


def compare(parameters, setup, expressions, rows, least=0.5, **constants):
    """Each expression gives pandas's value or error, and is compiled for `least` of the rows."""
    cases = "".join(f"    if case == {at}: return shown({x})\n" for at, x in enumerate(expressions))
    text = f"def f(case: int, {parameters}):\n    {setup}\n{cases}"
    scope = {**SCOPE, **constants, "shown": shown, "__name__": __name__}
    makers = {"stamp": protocol.pandas_timestamp, "span": protocol.pandas_timedelta}
    libraries.meet(pd)
    compiled = Compiled(from_source(text, scope | makers))
    real = from_source(text, scope | {"stamp": real_timestamp, "span": real_timedelta})
    wrong = {}
    for case, expression in enumerate(expressions):
        answers = [(row, got) for row in rows if (got := compiled(case, *row)) is not DECLINED]
        if len(answers) < least * len(rows):
            wrong[expression] = f"only {len(answers)} of {len(rows)} rows are compiled"
        for row, got in answers:
            try:
                with warnings.catch_warnings(action="ignore"):
                    want = real(case, *row)
            except Exception as error:
                want = type(error)
            if repr(got) != repr(want):
                wrong[expression] = f"{row}: {got!r}, but pandas {want!r}"
    assert not wrong, "\n".join(f"{expression}: {fault}" for expression, fault in wrong.items())


def listed(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


def some_ticks(rng, unit):
    """Mostly near the edges of days, months and summer time; now and then anywhere at all."""
    if rng.random() < 0.1:
        return rng.choice([1, -1]) * min(rng.getrandbits(rng.randrange(64)), 2**63 - 2)
    edges = ["2024-03-31 01:00", "2024-10-27 01:00", "2024-01-01", "2024-03-01", "2024-07-01"]
    seconds = pd.Timestamp(rng.choice(edges)).value // 10**9
    seconds += rng.choice([0, 1, 1800, 86_400, 86_400 * 97, 10**6 + 1]) * rng.randint(-3, 3)
    seconds += rng.choice([0, 0, rng.randint(-(2**31), 2**29), rng.randint(-(2**28), 2**28)])
    part = rng.choice([0, 0, 5 * 10**8, 1000 * rng.randrange(10**6), rng.randrange(10**9)])
    return (seconds * 10**9 + part) * PER_SECOND[unit] // 10**9


def some_length(rng, unit):
    if rng.random() < 0.1:
        return some_ticks(rng, unit)
    size = rng.choice([1, PER_SECOND[unit], 1800 * PER_SECOND[unit], 86_400 * PER_SECOND[unit]])
    return rng.randint(-50, 50) * size + rng.choice([0, rng.randrange(size)])


FIELDS = """
    t; t.year; t.month; t.day; t.hour; t.minute; t.second; t.microsecond; t.nanosecond; t.value
    t.dayofweek; t.day_of_week; t.weekday(); t.isoweekday(); t.dayofyear; t.quarter; t.week
    t.weekofyear; t.days_in_month; t.daysinmonth; t.is_leap_year; t.is_month_start; t.is_month_end
    t.is_quarter_start; t.is_quarter_end; t.is_year_start; t.is_year_end; t.day_name(); t.unit
    t.month_name(); t.date(); t.time(); t.toordinal(); t.isocalendar()[0]; t.timestamp(); bool(t)
    t.strftime("%y %j %H:%M:%S.%f %z %Z"); datetime.strftime(t, "%b"); f"{t:%d/%m}"; t.isoformat()
    t.isoformat(timespec="seconds"); t.utcoffset(); t.timetuple().tm_yday; t.normalize()
    t.floor("h"); t.ceil("15min"); t.round("s"); t.round(freq="h"); t.replace(day=31, hour=2)
    t.replace(minute=0, second=0, microsecond=0); t.replace(tzinfo=None); t.tz_localize(None)
    t.tz_localize("Europe/Oslo"); t.tz_convert("America/New_York"); t.tz_convert(None)
    isinstance(t, datetime); pd.isna(t); t.as_unit("ms")
"""


@pytest.mark.parametrize(
    ("unit", "zone"),
    [
        ("ns", None),
        ("us", "Europe/Oslo"),
        ("s", timezone(timedelta(hours=-3.5))),
        *([("ns", "Europe/Oslo"), ("us", None), ("ms", "UTC"), ("s", None)] if ROWS > 150 else []),
    ],
)
def test_a_timestamps_attributes_and_methods(unit, zone):
    rng, zone = random.Random(1), zone and pd.DatetimeTZDtype(unit, zone).tz
    rows = [(some_ticks(rng, unit),) for _ in range(ROWS)]
    if zone:  # pandas 2.2 crashes on a column in a zone before 1677.
        rows = [row for row in rows if -9 * 10**9 < row[0] // PER_SECOND[unit] < 6 * 10**10]
    compare("n: int", f"t = stamp(n, {unit!r}, ZONE)", listed(FIELDS), rows, ZONE=zone)


ARITHMETIC = """
    a - b; a < b; a == b; a != b; a >= CUTOFF; max(a, b); a + d; d + a; b - e; (a - b).days
    a - datetime(2024, 1, 1); datetime(2024, 1, 1) - a; a > datetime(2024, 3, 1); a in HOLIDAYS
    a == date(2024, 1, 1); date(2024, 1, 1) == a; a < date(2024, 1, 1); a == "2024-01-01"
    a == datetime(2024, 1, 1, tzinfo=UTC); a - datetime(2024, 1, 1, tzinfo=UTC); a > 0
    a + timedelta(days=k); a - pd.Timedelta(days=3); a + np.timedelta64(2, "h"); a.to_pydatetime()
    a < pd.Timestamp("2024-03-01"); a + pd.DateOffset(months=1); a - pd.DateOffset(years=1, days=2)
    a + pd.DateOffset(day=31); a + 2 * pd.DateOffset(hours=5); a + pd.offsets.MonthEnd(0)
    a + pd.offsets.MonthEnd(); a - pd.offsets.MonthEnd(2); a - pd.offsets.MonthBegin()
    a + pd.offsets.MonthBegin(0); a + pd.offsets.Day(2); d; d.days; d.seconds; d.microseconds
    d.nanoseconds; d.total_seconds(); e.total_seconds(); d + e; e - d; -d; abs(d); bool(d); d < e
    d == timedelta(0); timedelta(1) - d; d == 0; d > np.timedelta64(1, "D"); d * k; k * d; d * x
    d / k; d / x; d // k; d / e; d // e; d % e; divmod(d, e)[1]; d / np.timedelta64(1, "D")
    d // timedelta(hours=1); timedelta(1) / d; d.floor("D"); d.round("h"); d.ceil("min"); f"{d}"
    datetime(2024, 1, 1) + d; date(2024, 1, 1) - d; d.as_unit("ms"); d in {timedelta(0)}
    a + pd.DateOffset(months=k); b - pd.DateOffset(years=k, weeks=1, days=-k, hours=k)
    (a if k > 0 else b).hour; sorted([a, b, CUTOFF])[1]; sum([d, e], pd.Timedelta(0))
"""


@pytest.mark.parametrize(
    ("first", "second"), [("ns", "s"), *([("us", "us"), ("us", "ns")] if ROWS > 150 else [])]
)
def test_arithmetic_and_order(first, second):
    rng = random.Random(2)
    rows = [
        (
            *(some_ticks(rng, first), some_ticks(rng, second)),
            *(some_length(rng, first), some_length(rng, second), rng.randint(-9, 9)),
            rng.choice([0.0, 0.5, math.nan, *(rng.uniform(-9, 9) for _ in range(9))]),
        )
        for _ in range(ROWS)
    ]
    setup = f"a, b = stamp(p, {first!r}, None), stamp(q, {second!r}, None)"
    setup += f"; d, e = span(r, {first!r}), span(s, {second!r})"
    compare("p: int, q: int, r: int, s: int, k: int, x: float", setup, listed(ARITHMETIC), rows)


MISSING = """
    pd.isna(n); pd.notna(t); pd.isnull(x); pd.notnull(s); pd.isna(k or None); pd.isna((k, x))
    pd.isna(Decimal(k)); pd.isna(date(2024, 1, 1)); n is pd.NA; t is not pd.NaT; n + 1; x * n
    n == 3; n < x; n == "a"; n == None; -n; abs(n); bool(n); str(n); f"{n:>6}"; float(n); round(n)
    (n > 0) & (k > 0); (k > 0) | (n > 0); n ** 0; n in [1, 2]; n in {1, 2}; k in {1, pd.NA}
    k in (1, pd.NA); {1: "a", pd.NA: "b"}.get(k); isinstance(n, int); t - CUTOFF; (t - t).days
    t.year; t.is_month_end; t.day_name(); t.date(); t.strftime("%Y"); t.floor("D"); str(t); bool(t)
    t < CUTOFF; t != CUTOFF; t == t; t + pd.DateOffset(months=1); t + timedelta(k); t > 0
    (t - CUTOFF) / np.timedelta64(1, "D"); (t - CUTOFF) > pd.Timedelta(k); (t - CUTOFF) * x
    (t - CUTOFF).total_seconds(); isinstance(t, pd.Timestamp); isinstance(t, datetime); f"{t}"
    t in HOLIDAYS; min(t, CUTOFF); t.isoformat(); t == n; datetime(2024, 1, 1) - t
"""


def test_missing_values_beside_real_ones():
    rows = [(k, x, gap) for k in (0, 1, 3) for x in (1.5, math.nan) for gap in (False, True)]
    setup = "n = pd.NA if gap else k; s = math.nan if gap else str(k)"
    setup += "; t = pd.NaT if gap else stamp(k * 10**15, 'us', None)"
    compare("k: int, x: float, gap: bool", setup, listed(MISSING), rows, least=0.75)


def test_a_container_finds_a_missing_value_by_its_identity():
    setup = "t = pd.NaT if gap else CUTOFF; n = pd.NA if gap else 1"
    cases = ["t in [pd.NaT]", "n in (pd.NA, None)", "(t, 1) == (t, 1)", "n in {pd.NA}", "2 ** n"]
    compare("gap: bool", setup, cases, [(False,), (True,)])


def some_text(rng, formats):
    moment = datetime(2024, 1, 1) + timedelta(rng.choice([9, 999, 99_999]) * rng.uniform(-1, 1))
    format = rng.choice(formats).replace("%y", f"{moment.year % 100:02}")  # Windows may refuse.
    text = moment.strftime(format.replace("%-m/%-d", f"{moment.month}/{moment.day}"))
    if rng.random() < 0.3:
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", "", *"0169-/:., TWZ+"]) + text[at + rng.randrange(2) :]
    return text if rng.random() < 0.97 else rng.choice(["", "NaT", "n/a"])


def test_text_in_the_usual_forms():
    rng = random.Random(3)
    formats = ["%Y%m%d", "%F", "%F %R", "%F %T", "%FT%T.%f", "%m/%d/%Y", "%-m/%-d/%Y"]
    formats += ["%FT%TZ", "%F %T.5-03:30", "%F %T.%f1"]
    cases = """
        pd.to_datetime(s); pd.Timestamp(s); pd.to_datetime(s, errors="coerce", utc=True)
        pd.to_datetime(s, format="ISO8601"); pd.to_datetime(s, format="mixed")
        pd.Timestamp(s, tz="Europe/Oslo")
    """
    compare("s: str", "pass", listed(cases), [(some_text(rng, formats),) for _ in range(ROWS)], 0.2)


def test_text_in_a_stated_format():
    rng = random.Random(4)
    formats = ["%Y%m%d", "%Y-%m-%d %H:%M:%S.%f", "%d/%m/%y %H:%M", "%b %d, %Y %I%p", "%H:%M:%S"]
    cases = [f"pd.to_datetime(s, format={format!r})" for format in formats]
    rows = [(some_text(rng, formats),) for _ in range(2 * ROWS)]
    compare("s: str", "pass", [*cases, "pd.to_timedelta(s)", "pd.Timedelta(s)"], rows, 0.07)


CONVERSIONS = """
    pd.Timestamp(n); pd.Timestamp(n, unit="s"); pd.Timestamp(x, unit="ms", tz="Asia/Tokyo")
    pd.to_datetime(n, unit="s"); pd.to_datetime(n, unit="ms", utc=True); pd.to_datetime(n)
    pd.to_datetime(x, unit="s", errors="coerce"); pd.to_datetime(k, unit="D"); pd.Timestamp(at)
    pd.to_datetime(at); pd.to_datetime(at.date()); pd.Timestamp(at.date()); pd.to_datetime(t)
    pd.Timestamp(t); pd.to_datetime(t, utc=True); pd.Timestamp(at.replace(tzinfo=UTC))
    pd.to_datetime(at.replace(tzinfo=UTC)); pd.to_datetime(at if k > 0 else None)
    pd.Timestamp(2024, k % 14, 30); pd.Timestamp(year=2000 + k, month=2, day=1, hour=3, tz="UTC")
    pd.Timedelta(n); pd.Timedelta(k, "D"); pd.Timedelta(x, unit="s"); pd.to_timedelta(n, unit="s")
    pd.to_timedelta(x, "ms"); pd.Timedelta(timedelta(k)); pd.to_timedelta(timedelta(k))
    pd.Timedelta(days=k); pd.Timedelta(hours=k / 4, seconds=n); pd.Timedelta(minutes=k / 10)
    pd.Timedelta("1 day"); pd.Timestamp("5 March 2024"); pd.to_datetime("2024-03-05 10:00+01:00")
"""


def test_numbers_and_pythons_own_times():
    rng = random.Random(5)
    counts = [some_ticks(rng, "s") for _ in range(ROWS)]
    rows = [
        (n, rng.choice([*[n + 0.0] * 5, n / 7, math.nan]), rng.randint(-99, 99)) for n in counts
    ]
    setup = "at = datetime(2024, 1, 1) + timedelta(k, 0, n % 999); t = stamp(k, 's', None)"
    compare("n: int, x: float, k: int", setup, listed(CONVERSIONS), rows)


@pytest.mark.parametrize("text", ["now", "today", "10:30"])
def test_the_present_is_not_a_constant(text):
    function = from_source(f"def f(n: int): return pd.Timestamp({text!r}).second", SCOPE)
    assert Compiled(function)(0) is DECLINED


def test_to_numeric():
    rng = random.Random(6)
    numbers = (rng.uniform(-9, 9) * 10 ** rng.randrange(9) for _ in range(ROWS))
    texts = [f"{number:.{rng.randrange(8)}f}" for number in numbers]
    texts += ["", "-0", "-0.0", "007", "1e3", " 1", "inf", "-Infinity", "nan", "n/a", "1,200", "$5"]
    texts += ["1_000", "0x1f", "1d3", "\u0661", "1\0x", "True", "1\xa0", None]
    cases = ["pd.to_numeric(s)", "pd.to_numeric(s, errors='coerce')", "pd.to_numeric(len(s or ''))"]
    compare("s: str | None", "pass", cases, [(text,) for text in texts])


NANOSECONDS = [1_930_400_000_000_000_250, -1, 86_400 * 10**9]


@pytest.mark.parametrize("type", [pa.timestamp("ns"), pa.timestamp("ns", "Asia/Tokyo")])
def test_a_datetime_parameter_keeps_its_nanoseconds(type):
    @uk.udf(strict=True)
    def text(at: datetime) -> str:
        return at.isoformat()

    @uk.udf(strict=True, returns=type)
    def later(at: datetime) -> datetime:
        return at + timedelta(seconds=1)

    column = pa.array(NANOSECONDS, type)
    assert text(column).to_pylist() == [at.isoformat() for at in column.to_pandas()]
    assert later(column).cast(pa.int64()).to_pylist() == [n + 10**9 for n in NANOSECONDS]


def test_nanoseconds_that_cannot_be_kept_fail_the_row(monkeypatch):
    @uk.udf(strict=True)
    def negated(length: timedelta) -> timedelta:
        return -length

    column = pa.array(NANOSECONDS, pa.duration("ns"))
    with pytest.raises(uk.EvaluationError, match="needs returns= with the unit 'ns'"):
        negated(column)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(uk.EvaluationError, match="below a microsecond"):
        negated(column)


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_pandas_classes_as_annotations(unit):
    @uk.udf(strict=True, returns=pa.timestamp(unit, "UTC"))
    def due(at: pd.Timestamp, wait: pd.Timedelta) -> pd.Timestamp:
        return at.normalize() + wait * at.quarter

    at = pa.array([1_720_000_001, -5], pa.timestamp(unit, "UTC"))
    wait = pa.array([7, -86_401], pa.duration(unit))
    pairs = zip(at.to_pandas(), wait.to_pandas())
    assert due(at, wait).to_pandas().tolist() == [a.normalize() + w * a.quarter for a, w in pairs]


def test_nat_is_not_a_datetime_for_a_column():
    @uk.udf(strict=True)
    def parsed(text: str) -> datetime:
        return pd.to_datetime(text, errors="coerce")

    assert parsed(pa.array(["2024-03-05"])).to_pylist() == [datetime(2024, 3, 5)]
    with pytest.raises(uk.EvaluationError, match="NaT is not a time"):
        parsed(pa.array([""]))
