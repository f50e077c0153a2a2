"""Functions registered in DuckDB, DataFusion and pyarrow.compute."""

import datetime as dt
import itertools
from decimal import Decimal
from typing import NamedTuple

import datafusion
import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import udfkit as uk
from udfkit.adapters import calls

_names = (f"hosted_{n}" for n in itertools.count())


@uk.udf
def tail(email: str) -> str:
    return email[email.index("@") + 1 :]


@uk.udf
def or_else(x: int | None, other: int = 7) -> int:
    return other if x is None else x


@uk.udf
def gross(net, rate):
    return None if rate is None else net * (1 + rate)


@uk.udf
def positive(x: int) -> int | None:
    return x if x > 0 else None


@uk.udf(returns=pa.decimal128(12, 2))
def doubled(price: Decimal) -> Decimal:
    return price * 2


@uk.udf
def shifted(day: dt.date, by: dt.timedelta) -> dt.date:
    return day + by


@uk.udf
def span(days: int) -> dt.timedelta:
    return dt.timedelta(days=days)


@uk.udf
def hour_of(moment: dt.datetime) -> int:
    return moment.hour


TOKYO = pa.timestamp("us", "Asia/Tokyo")


class Ends(NamedTuple):
    first: int
    rest: list[int]


@uk.udf
def ends(xs: list[int]) -> Ends:
    return Ends(xs[0], xs[1:])


def in_duckdb(function, table, **options):
    connection, name = duckdb.connect(config={"threads": 1}), next(_names)
    uk.register(function, connection, name=name, **options)
    query = f"SELECT {name}({', '.join(table.column_names)}) FROM t"
    return [value for (value,) in connection.register("t", table).sql(query).fetchall()]


def in_datafusion(function, table, **options):
    context, name = datafusion.SessionContext(), next(_names)
    uk.register(function, context, name=name, **options)
    context.from_arrow(table, "t")
    query = f"SELECT {name}({', '.join(table.column_names)}) AS r FROM t"
    return context.sql(query).to_pydict()["r"]


def in_pyarrow(function, table, **options):
    call = uk.register(function, pc, name=next(_names), **options)
    columns = {"r": call(*map(pc.field, table.column_names))}
    return ds.dataset(table).to_table(columns=columns)["r"].to_pylist()


HOSTS = [in_duckdb, in_datafusion, in_pyarrow]
# The function, its arguments, the options, and the result.
CASES = [
    (tail, [["a@é", None]], {}, ["é", None]),
    (tail, [pa.array(["a@b"], pa.large_string())], {}, ["b"]),
    (tail, [["a@b", "bad"]], {"on_error": "null"}, ["b", None]),
    (or_else, [[1, None, None], [2, 3, None]], {}, [1, 3, None]),
    (or_else, [[1, None]], {"types": ["BIGINT"]}, [1, 7]),
    (positive, [pa.array([1, -1, None], pa.int32())], {}, [1, None, None]),
    (doubled, [[Decimal("1.25")]], {"types": [pa.decimal128(3, 2)]}, [Decimal("2.50")]),
    (shifted, [[dt.date(2024, 2, 28)], [dt.timedelta(1)]], {}, [dt.date(2024, 2, 29)]),
    (hour_of, [pa.array([0], TOKYO)], {"types": [TOKYO]}, [9]),
    (gross, [[2, 3], [0.5, None]], {"types": ["BIGINT", "DOUBLE"]}, [3.0, None]),
    (span, [[2]], {}, [dt.timedelta(2)]),
    (ends, [[[1, 2], None]], {}, [{"first": 1, "rest": [2]}, None]),
]


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(("function", "columns", "options", "expected"), CASES)
def test_results(host, function, columns, options, expected):
    assert host(function, pa.table(dict(zip("ab", columns))), **options) == expected


@pytest.mark.parametrize("host", HOSTS)
def test_a_failure_keeps_its_message(host):
    with pytest.raises(Exception, match=r"tail\(email='bad'\) failed: ValueError: substring not"):
        host(tail, pa.table({"a": ["a@b", "bad"]}))


@pytest.mark.parametrize("host", HOSTS)
def test_many_batches_compile_once(host, monkeypatch):
    compiled, compile_call = [], calls.compile_call
    monkeypatch.setattr(
        calls, "compile_call", lambda *a, **k: compiled.append(a) or compile_call(*a, **k)
    )
    table = pa.Table.from_batches(pa.table({"a": range(1, 9001)}).to_batches(3000))
    assert sorted(host(positive, table)) == list(range(1, 9001))
    assert len(compiled) == 1


def test_duckdb_idioms():
    connection = duckdb.connect()
    uk.register(positive, connection, name="f")
    call = uk.register(or_else, connection, name="f")
    assert connection.sql("SELECT f(NULL, 3)").fetchall() == [(3,)]
    relation = connection.sql("SELECT NULL::INT AS x")
    expression = call(duckdb.ColumnExpression("x"), duckdb.ConstantExpression(4))
    assert relation.select(expression).fetchall() == [(4,)]
    with pytest.raises(duckdb.BinderException):
        connection.sql("SELECT f(1, 2, 3)")


def test_datafusion_idioms():
    context = datafusion.SessionContext()
    call = uk.register(or_else, context, name="OrElse")
    frame = context.from_pydict({"x": [1, None]}, "t")
    assert frame.select(call(datafusion.col("x"), datafusion.lit(4)).alias("r")).to_pydict() == {
        "r": [1, 4]
    }
    assert context.sql("SELECT OrElse(x, 5) AS r FROM t").to_pydict() == {"r": [1, 5]}


def test_pyarrow_idioms():
    call = uk.register(or_else, pc, name=(name := next(_names)))
    column = pa.chunked_array([[1], [None]])
    assert pc.call_function(name, [column, 4]).to_pylist() == [1, 4]
    assert pc.call_function(name, [pa.scalar(None, pa.int64()), 4]).as_py() == 4
    assert pa.table({"x": column}).filter(call(pc.field("x"), 4) > 2).num_rows == 1
    with pytest.raises(uk.InputError, match="once in a process"):
        uk.register(or_else, pc, name=name)


@uk.udf
def constant() -> int:
    return 1


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (tail, {"name": "Upper"}, 'DuckDB has a built-in "Upper".*name='),
        (doubled, {}, "many types for `price: Decimal`.*types="),
        (gross, {}, "no annotation for `net`.*types="),
        (tail, {"types": "VARCHAR"}, "types is a list"),
        (tail, {"types": [pa.int64()]}, r'no "tail" takes \(int64\)'),
        (tail, {"on_error": "skip"}, "on_error is"),
        (constant, {}, "needs an argument"),
        (len, {}, "decorated with @uk.udf"),
    ],
)
def test_limits(function, options, message):
    with pytest.raises(uk.Error, match=message):
        uk.register(function, duckdb.connect(), **options)


@pytest.mark.parametrize("host", [None, pa, pa.array([1]), "duckdb"])
def test_not_a_host(host):
    with pytest.raises(uk.InputError, match="a host is a DuckDB connection"):
        uk.register(tail, host)
