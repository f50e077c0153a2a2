"""The time built-ins beyond the general sweep: zones, odd text, and Arrow's own types."""

import random
from datetime import UTC, date, datetime, time, timedelta

import duckdb
import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import interpret
from udfkit.stored import to_stored

ZONE = "America/New_York"
CHANGES = ["2020-03-08 07:00", "2020-11-01 06:00", "2020-01-31 00:00", "1969-10-26 06:00"]
IN_A_ZONE = [
    *(f"{part}(a)" for part in ("day", "hour", "week", "epoch", "timezone_hour", "last_day")),
    *(f"date_trunc('{unit}', a)" for unit in ("month", "week", "day", "hour", "minute")),
    *(
        f"date_{verb}('{unit}', a, b)"
        for verb in ("diff", "sub")
        for unit in ("month", "day", "hour")
    ),
    *("a + i", "a - i", "a - b", "age(a, b)", "a::DATE", "a::TIMESTAMP", "a::VARCHAR", "a < n"),
    *("a AT TIME ZONE 'Asia/Kolkata'", f"n AT TIME ZONE '{ZONE}'", "strftime(a, '%c %z %Z')"),
    f"time_bucket(INTERVAL 1 WEEK, a, '{ZONE}')",
]
READINGS = {
    "s::DATE": ["2024-02-29", " 1/2/3 ", "-0044-03-15", "0044-03-15 (BC)", "2020-01-02 10:00:00"],
    "s::TIME": ["23:59:59.1234567", "1:02", "24:00:00", "2020-01-02 10:11:12", "10:11:12+01"],
    "s::TIMESTAMP": ["2024-02-29 23:59:59.5", "1969-12-31T01:02:03Z", "2020-01-02 10:11:12+05:30"],
    "s::TIMESTAMPTZ": ["2020-11-01 01:30:00 America/New_York", "2020-01-02 10:11:12-0330"],
    "s::INTERVAL": ["1 year 2 mons -3 days 04:05:06.7", "1.5 weeks 2h ago", "-10:11:12", "90"],
    "strptime(s, '%d %b %Y %I:%M %p')": ["29 Feb 2024 12:05 AM", " 1 dec 1969 1:5 pm "],
    "strptime(s, '%Y%m%d %H%M%S.%f%z')": ["20240229 235959.25+0530"],
    "try_strptime(s, ['%Y %j', '%G-W%V-%u', '%Y %U %w'])": ["2024 366", "2020-W53-7", "2023 10 3"],
}


def differences(table, expressions, zone="UTC"):
    """Where the compiled plan or the interpreter differs from DuckDB. A failure counts as null."""
    connection = duckdb.connect(config={"threads": 1})
    connection.execute(f"SET TimeZone = '{zone}'")
    connection.register("given", table)
    select = {sql: sql for sql in expressions}
    compiled = uk.compile(table.schema, select=select, on_error="null")(table)
    query = bind(table.schema, {sql: tree_of(sql) for sql in expressions})
    interpreted = interpret(query, table, on_error="null")
    found = []
    for sql in expressions:
        theirs = connection.sql(f"SELECT TRY({sql}) FROM given").to_arrow_table()[0]
        assert theirs.null_count < len(theirs)
        rows = zip(*map(to_stored, (compiled[sql], interpreted[sql], theirs)))
        found += [(sql, at, *row) for at, row in enumerate(rows) if len(set(row)) > 1]
    return found


def test_a_timestamp_is_read_in_its_columns_zone():
    rng, count = random.Random(0), 300

    def near():
        change = datetime.fromisoformat(rng.choice(CHANGES)).replace(tzinfo=UTC)
        return change + timedelta(rng.choice([0, 0, 1, -1, 30]), minutes=30 * rng.randint(-4, 4))

    def interval():
        return rng.randint(-1, 1), rng.randint(-1, 1), rng.randint(-2, 2) * 3600 * 10**9

    columns = {
        "a": pa.array([near() for _ in range(count)], pa.timestamp("us", ZONE)),
        "b": pa.array([near() for _ in range(count)], pa.timestamp("us", ZONE)),
        "n": pa.array([near() - timedelta(hours=5) for _ in range(count)], pa.timestamp("us")),
        "i": pa.array([interval() for _ in range(count)], pa.month_day_nano_interval()),
    }
    found = differences(pa.table(columns), IN_A_ZONE, ZONE)
    assert not found, "\n".join(map(str, found))


@pytest.mark.parametrize("sql", READINGS)
def test_text_is_read_as_duckdb_reads_it(sql):
    rng, texts = random.Random(0), list(READINGS[sql])
    for _ in range(300):
        text = list(rng.choice(READINGS[sql]))
        at = rng.randrange(len(text) + 1)
        text[at : at + rng.choice([0, 1, 1, 99])] = rng.choice(["", *"0169 -:.x"])
        texts.append("".join(text))
    found = differences(pa.table({"s": texts}), [sql])
    # Each engine lets a few malformed texts pass that the other does not.
    for _, at, compiled, interpreted, theirs in found:
        assert at >= len(READINGS[sql]) and compiled == interpreted, texts[at]
        assert compiled is None or theirs is None, texts[at]
    assert len(found) <= 20, [texts[at] for _, at, *_ in found]


CASTS = [
    (date(1969, 12, 31), pa.date64(), [pa.date32(), pa.timestamp("ms"), pa.string()]),
    (date(2024, 2, 29), pa.date32(), [pa.date64()]),
    (datetime(1969, 12, 31, 23), pa.timestamp("s"), [pa.date64(), pa.time32("s")]),
    (time(23, 59, 58), pa.time32("s"), [pa.time32("ms"), pa.time64("ns"), pa.string()]),
    (timedelta(seconds=-90), pa.duration("ms"), [pa.duration("s"), pa.duration("ns")]),
    ("2024-02-29", pa.string(), [pa.date64()]),
]


@pytest.mark.parametrize(("value", "source", "targets"), CASTS, ids=str)
def test_casts_of_arrows_own_types(value, source, targets):
    table = pa.table({"x": pa.array([value, None], source)})
    select = {str(target): uk.col("x").cast(target) for target in targets}
    result = uk.compile(table.schema, select=select)(table)
    assert result.columns == [table["x"].cast(target) for target in targets]


def test_a_duration_is_an_interval():
    table = pa.table({"x": pa.array([timedelta(hours=-25, seconds=1)], pa.duration("s"))})
    select = {
        "text": "x::VARCHAR",
        "hours": "hour(x)",
        "sum": "DATE '2024-03-01' + x",
        "back": (uk.col("x") * 2).cast(pa.duration("ms")),
        "read": uk.col("x").cast(pa.string()).cast(pa.duration("s")),
    }
    assert uk.compile(table.schema, select=select)(table).to_pylist() == [
        {
            "text": "-24:59:59",
            "hours": -24,
            "sum": datetime(2024, 2, 28, 23, 0, 1),
            "back": timedelta(hours=-50, seconds=2),
            "read": timedelta(hours=-25, seconds=1),
        }
    ]


def test_now_is_one_value_for_a_call_and_another_for_the_next():
    table = pa.table({"x": pa.chunked_array([range(100_000)] * 3)})
    plan = uk.compile(table.schema, select={"a": "now()", "b": "current_timestamp"})
    for _ in range(2):
        before = datetime.now(UTC)
        result = plan(table, threads=2)
        [value] = {*result["a"].unique().to_pylist(), *result["b"].unique().to_pylist()}
        assert before <= value <= datetime.now(UTC)


@pytest.mark.parametrize("names", [("start", "stop", "step"), ("first", "last", "every")])
def test_a_series_takes_its_arguments_by_name(names):
    values = "TIMESTAMP '2020-01-01'", "TIMESTAMP '2020-01-03'", "INTERVAL 1 DAY"
    arguments = ", ".join(f"{name} := {value}" for name, value in zip(names, values))
    sizes = f"[len(range({arguments})), len(generate_series({arguments}))]"
    assert uk.evaluate(sizes, pa.table({"n": [0]})).to_pylist() == [[2, 3]]
