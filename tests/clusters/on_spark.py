"""A real local Spark with two workers. `tox -e spark` runs this file; it needs Java."""

import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
import pytest
from pyspark.errors import PythonException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

import udfkit as uk

# strict=True fails on any worker where a function is not native.
LIMIT = 60
EMAILS = [f"u{n}@Host{n % 7}.org" if n % 5 else None if n % 2 else "none" for n in range(200)]


def after(text, mark):
    at = text.rfind(mark)
    return None if at < 0 else text[at + 1 :]


@uk.udf(strict=True)
def domain(email: str, mark: str = "@") -> str | None:
    host = after(email, mark)
    return None if host is None else host.lower()


@uk.udf(strict=True)
def share(n: int) -> int:
    return LIMIT // n


class Price(NamedTuple):
    cents: uk.native.UInt32
    year: int


@uk.udf(strict=True)
def price(amount: Decimal, at: datetime) -> Price:
    return Price(int(amount * 100), at.year)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.chdir(tmp_path_factory.mktemp("spark"))
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "3",
            "spark.sql.session.timeZone": "Asia/Tokyo",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "32",
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def users(spark):
    frame = spark.createDataFrame(list(enumerate(EMAILS)), "n int, email string")
    frame.createOrReplaceTempView("users")
    return frame


@pytest.fixture(scope="module")
def sales(spark):
    row = Decimal("1.25"), datetime(2020, 6, 1, tzinfo=UTC)
    return spark.createDataFrame([row], "amount decimal(9, 2), at timestamp")


def values(frame):
    return [row[0] for row in frame.collect()]


def test_a_column_function(users):
    assert values(users.select(domain(F.col("email")))) == [e and domain(e) for e in EMAILS]
    dotted = users.select(domain(mark=".", email=users.email))
    assert values(dotted) == [e and domain(e, ".") for e in EMAILS]


def test_decimals_times_and_records(sales):
    assert values(sales.select(price(sales.amount, sales.at))) == [(125, 2020)]
    plan = uk.compile(sales, {"p": 'price(amount, "at")', "at": uk.col("at")})
    assert plan(sales).collect() == [((125, 2020), sales.first().at)]


def test_a_time_with_no_zone_stays_one(spark):
    @uk.udf(strict=True)
    def noon(at: datetime) -> datetime:
        return at.replace(hour=12)

    frame = spark.createDataFrame([(datetime(2020, 6, 1),)], "moment timestamp_ntz")
    for result in frame.select(noon(frame.moment)), uk.compile(frame, {"n": "noon(moment)"})(frame):
        assert result.dtypes[0][1] == "timestamp_ntz"
        assert values(result) == [datetime(2020, 6, 1, 12)]


def test_a_function_with_no_annotations(spark, users):
    gross = uk.udf(lambda net, rate: net * (1 + rate), name="gross", strict=True)
    uk.register(gross, spark, types=["INTEGER", "DOUBLE"])
    assert values(spark.sql("SELECT gross(n, 0.5) FROM users")) == [n * 1.5 for n in range(200)]


def test_spark_sql(spark, users):
    lenient = uk.register(share, spark, name="share_or_null", on_error="null")
    expected = [LIMIT // n if n else None for n in range(200)]
    assert values(spark.sql("SELECT share_or_null(n) FROM users")) == expected
    assert values(users.select(lenient("n"))) == expected


def test_a_failing_row_keeps_its_message(users):
    for failing in users.select(share(users.n)), uk.compile(users, {"s": "share(n)"})(users):
        with pytest.raises(PythonException, match=r"share\(n=0\) failed: ZeroDivisionError"):
            failing.collect()


def test_a_result_whose_type_is_not_declared(users):
    @uk.udf
    def itself(value: uk.native.T) -> uk.native.T:
        return value

    with pytest.raises(uk.InputError, match="types="):
        itself(users.n)


def test_a_plan_through_map_in_arrow(users):
    plan = uk.compile(to_arrow_schema(users.schema), {"host": "domain(email)"}, "n % 3 = 0")
    expected = [e and domain(e) for e in EMAILS[::3]]
    assert values(users.mapInArrow(plan.stream, from_arrow_schema(plan.schema))) == expected
    assert values(plan(users)) == expected


def test_each_of_two_workers_compiles_a_plan_once(spark):
    plan = uk.compile(pa.schema({"id": pa.int64()}), {"s": "share(id + 1)"})

    def mark(batches):
        rows = sum(map(len, plan.stream(batches)))
        token = vars(plan).setdefault("token", os.urandom(8))
        row = {"pid": os.getpid(), "token": token, "rows": rows, "replays": len(plan.replayed)}
        yield pa.RecordBatch.from_pylist([row])

    tasks = spark.range(1200, numPartitions=12)
    seen = tasks.mapInArrow(mark, "pid long, token binary, rows long, replays long").collect()
    assert {(task.rows, task.replays) for task in seen} == {(100, 0)}
    assert 2 <= len({task.pid for task in seen}) == len({bytes(task.token) for task in seen}) < 12


@uk.udf(strict=True)
def zigzag(numbers: list[int]) -> Iterator[int]:
    total = 0
    for number in numbers:
        yield (total := number - total)


@pytest.mark.parametrize(
    ("select", "group_by"),
    [
        ({"steps": "zigzag(n ORDER BY n)", "rows": "count(*)"}, ["email", "zero"]),
        ({"total": "sum(n)", "last": "max(moment)"}, "domain(email) AS host"),
        ({"total": "sum(n)"}, []),
        ({"n": "n", "step": "zigzag(n) OVER (PARTITION BY n % 7 ORDER BY moment)"}, None),
        ({"n": "n", "step": "zigzag(n) OVER (PARTITION BY zero ORDER BY n)"}, None),
        ({"place": "rank() OVER (ORDER BY sum(n))"}, "n % 5"),
        ({"n": "n", "part": "unnest(string_split(email, '@'))"}, None),
    ],
)
def test_groups_and_windows_span_partitions(spark, users, select, group_by):
    zero = F.when(users.n % 2 == 0, 0.0).otherwise(-0.0)
    frame = users.withColumns({"zero": zero, "moment": F.timestamp_seconds(users.n)})
    frame = frame.repartition(5)
    plan = uk.compile(frame, select, "n > 3", group_by=group_by)
    table = frame.toArrow()
    expected, result = plan(table), plan(frame).toArrow()
    order = [(f.name, "ascending") for f in plan.schema if not pa.types.is_list(f.type)]
    assert len(expected)
    assert result.sort_by(order).to_pylist() == expected.sort_by(order).to_pylist()


def test_the_manual(spark, run_manual):
    run_manual("Spark", spark=spark)
