"""The builder gives the tree that SQL gives."""

import dataclasses
import datetime as dt
import pickle
import subprocess
import sys
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from udfkit import col, evaluate, fn, lit, udf, when
from udfkit.errors import Error
from udfkit.expr.builder import tree_of

a, b, c = col("a"), col("b"), col("c")


class Pair(NamedTuple):
    x: int
    y: str


@dataclasses.dataclass
class Box:
    x: int


SAME = [
    (a + b * 2 - 1, "a + b * 2 - 1"),
    (1 - (2 / a) // 3 % b, "1 - 2 / a // 3 % b"),
    (2**-a, "2 ** -a"),
    (-lit(1) + +a + abs(b), "-1 + +a + (@b)"),
    ((1 << a >> 2).bitwise_and(b).bitwise_or(c.bitwise_not()), "1 << a >> 2 & b | ~c"),
    ((a == 1) & (b != "x") & ~(c <= 2), "a = 1 AND b <> 'x' AND NOT c <= 2"),
    (a | b & c | None, "a OR b AND c OR NULL"),
    (fn.count().filter(a).filter(b), "count(*) FILTER (WHERE a AND b)"),
    (fn.list(a).distinct().order_by("b", c.desc()), "list(DISTINCT a ORDER BY b ASC, c DESC)"),
    (fn.rank().over("a", b.asc(True)), "rank() OVER (PARTITION BY a ORDER BY b NULLS FIRST)"),
    ((fn.sum(a) / 2).over([b, c]) + 1, "(sum(a) / 2) OVER (PARTITION BY b, c) + 1"),
    (fn.sum(a).filter(b).over(rows=(-2, 0)), "sum(a) FILTER (b) OVER (ROWS 2 PRECEDING)"),
    (fn.f(a).over(rows=(1, None)), "f(a) OVER (ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)"),
    (fn.f(a).over((), b, range=(None, 0)), "f(a) OVER (ORDER BY b RANGE UNBOUNDED PRECEDING)"),
    (True & (a & b), "TRUE AND (a AND b)"),
    (np.int8(1) + a, "1::TINYINT + a"),
    (a.is_null() | b.is_not_null(), "a IS NULL OR b IS NOT NULL"),
    (a.is_not_distinct_from(b), "a IS NOT DISTINCT FROM b"),
    (~a.is_in([1, b, None]), "a NOT IN (1, b, NULL)"),
    (a.is_in([]), "a IN ()"),
    (a.is_in(b), "a IN b"),
    (a.between(1, b), "a BETWEEN 1 AND b"),
    (a.concat("x").like("%x"), "a || 'x' LIKE '%x'"),
    (a.ilike("!%", escape="!"), "a ILIKE '!%' ESCAPE '!'"),
    (a.cast(pa.int8()).try_cast("text[]").try_(), "TRY(TRY_CAST(a::TINYINT AS TEXT[]))"),
    (a.field("b").field("c") + col("a", "b") + col("a.b"), 'a.b.c + a.b + "a.b"'),
    (a[1].field("x")[2:][::-1], "a[1].x[2:][::-1]"),
    (when(a).then(1), "CASE WHEN a THEN 1 END"),
    (when(a).then(1).when(b).then(2).otherwise(3), "CASE WHEN a THEN 1 WHEN b THEN 2 ELSE 3 END"),
    (fn.coalesce(a, fn["if"](b, 1, 2)), "coalesce(a, CASE WHEN b THEN 1 ELSE 2 END)"),
    (fn.struct_pack(x=a, y=[b, 1]), "struct_pack(x := a, y := [b, 1])"),
    (fn.list_filter(a, lambda x: x > b), "list_filter(a, lambda x: x > b)"),
    (fn.list_filter(a, lambda b: b > col("B")), "list_filter(a, lambda b_: b_ > B)"),
    (lit(1.5) + Decimal("1.50") + Decimal("1e2"), "1.5e0 + 1.50 + 100."),
    (lit(float("nan")), "'nan'::DOUBLE"),
    (lit(b"\0\xff"), "x'00ff'"),
    (lit(None, "DATE"), "NULL::DATE"),
    (lit(5, pa.uint8()), "5::UTINYINT"),
    (lit(1, pa.decimal128(5, 2)), "1.00::DECIMAL(5, 2)"),
    (lit(dt.date(2020, 2, 29)), "DATE '2020-02-29'"),
    (lit(dt.time(1, 2, 3, 500)), "TIME '01:02:03.0005'"),
    (lit(dt.datetime(1, 1, 1)), "TIMESTAMP '0001-01-01 00:00:00'"),
    (
        lit(dt.datetime(2020, 1, 1, tzinfo=dt.UTC)),
        "TIMESTAMPTZ '2020-01-01 00:00:00+00'",
    ),
    (lit(pd.Timestamp(1)), "TIMESTAMP_NS '1970-01-01 00:00:00.000000001'"),
    (lit(pd.NaT), "NULL"),
    (lit(pa.scalar(-(2**63), pa.timestamp("ns"))), "TIMESTAMP_NS '1677-09-21 00:12:43.145224192'"),
    (lit(pa.scalar(86_400 * 10**6, pa.time64("us"))), "TIME '24:00:00'"),
    (lit(dt.timedelta(seconds=-1)), 'CAST(-1000000 AS "duration[us]")'),
    (lit([Pair(1, "a"), None]), "[{x: 1, y: 'a'}, NULL]"),
    (lit((Box(1), {"k": 2}, {3: 4})), "({x: 1}, {k: 2}, MAP {3: 4})"),
    (lit(pa.array(["x"]).dictionary_encode()[0]), "'x'::VARCHAR"),
]

SCALARS = [
    (2**64 - 1, pa.uint64()),
    (0.1, pa.float32()),
    (float("-inf"), pa.float64()),
    (Decimal("-0." + "9" * 38), pa.decimal128(38, 38)),
    ("it's", pa.string()),
    (b"", pa.binary()),
    (-800_000, pa.date32()),
    (3_000_000, pa.date32()),
    (-1, pa.timestamp("ns")),
    (10, pa.timestamp("s")),
    (86_399_999_999_999, pa.time64("ns")),
    ((1, -2, 3000), pa.month_day_nano_interval()),
    ([[1, None], []], pa.list_(pa.list_(pa.int8()))),
    ({"x": None, "y z": True}, pa.struct({"x": pa.date32(), "y z": pa.bool_()})),
    ([("k", 1)], pa.map_(pa.string(), pa.int16())),
]

MISUSES = [
    (lambda: bool(a == 1), "no truth value"),
    (lambda: 1 < a < 2, "between"),
    (lambda: 1 in a, "is_in"),
    (lambda: a.is_in("abc"), "collection"),
    (lambda: a + when(b), "needs a .then"),
    (lambda: a + object(), "no type for this object"),
    (lambda: a.cast(int), "Arrow type"),
    (lambda: col(1), "must be a str"),
    (lambda: fn.coalesce(), "one or more"),
    (lambda: lit(300, pa.int8()), "does not fit int8"),
    (lambda: lit(1.5, pa.int8()), "does not fit int8"),
    (lambda: lit(10**5000), "128 bits"),
    (lambda: lit(Decimal("1e999999")), "38 digits"),
    (lambda: lit("\ud800"), "surrogate"),
    (lambda: col("\ud800"), "surrogate"),
    (lambda: lit(np.array([2**70], object)), "not a literal"),
    (lambda: tree_of(5), "SQL text or an expression"),
]


@pytest.mark.parametrize(("built", "sql"), SAME, ids=[sql for _, sql in SAME])
def test_builder_and_sql_agree(built, sql):
    assert built.tree == tree_of(sql)
    assert built.equals(repr(built))
    assert built.equals(pickle.loads(pickle.dumps(built)))


@pytest.mark.parametrize(("value", "type"), SCALARS, ids=str)
def test_duckdb_reads_a_scalar_back(value, type):
    scalar = pa.scalar(value, type)
    assert duckdb.sql(f"SELECT {lit(scalar)!r}").to_arrow_table()[0][0].equals(scalar)


def test_literals_that_python_finds_equal_are_distinct():
    values = [0, False, 0.0, -0.0, Decimal("0"), Decimal("0.0"), "0", None]
    assert len({lit(value).tree for value in values}) == len(values)


def test_branching_leaves_the_stem_alone():
    both, case = a & b, when(a).then(1)
    assert (both & c).equals("a AND b AND c") and both.equals("a AND b")
    assert case.when(b).then(2).tree.size == 6 and case.equals("if(a, 1, NULL)")


@pytest.mark.parametrize(
    "text", ["", '"', "');--", "a\nb", "\\", "\0", "select", "current_date", "é", "{# #}", "$$"]
)
def test_names_and_text_are_data(text):
    built = fn[text](col(text, text), text, {text: 1}, a.cast(pa.struct({text: pa.int8()})))
    assert built.equals(repr(built))


@pytest.mark.parametrize(("misuse", "message"), MISUSES)
def test_misuse(misuse, message):
    with pytest.raises(Error, match=message):
        misuse()


def test_building_imports_neither_numba_nor_pandas():
    script = """
import sys, datetime, pyarrow, udfkit as uk
repr(uk.col("a") + uk.lit(1, pyarrow.int8()) > datetime.datetime.now())
assert not {"numba", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_aware_literal_keeps_its_zone():
    @udf
    def hour_of(moment: dt.datetime) -> int:
        return moment.hour

    tokyo = lit(dt.datetime(2020, 1, 1, 5, tzinfo=ZoneInfo("Asia/Tokyo")))
    assert evaluate(hour_of(tokyo), pa.table({"n": [1]})).to_pylist() == [5]
