"""A decorated function inside each host, beside that host's own row-wise Python UDF.

    pytest bench/test_hosts.py -s

DataFusion and pyarrow.compute have no row-wise form, so theirs is the loop that a user would write.
"""

import itertools
import random
import time

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import udfkit as uk
import udfkit.duckdb

ROWS = 500_000
_names = (f"benched_{n}" for n in itertools.count())


def domain(email: str) -> str | None:
    _, at, host = email.rpartition("@")
    return host.lower() if at else None


def luhn(card: str) -> bool:
    total = 0
    for place, character in enumerate(reversed(card)):
        digit = int(character) * (1 + place % 2)
        total += digit - 9 if digit > 9 else digit
    return total % 10 == 0


def email(rng):
    host = rng.choice(["Example.org", "mail.example.com", "UNI.example.edu", "shop.example.net"])
    return f"user{rng.randrange(10**6)}{'@' if rng.random() < 0.98 else '.'}{host}"


def card(rng):
    return str(rng.randrange(10**15, 10**16))


# The function, a maker of its rows, its result's type, and how many times as fast it must be.
WORKLOADS = {"domain": (domain, email, pa.string(), 3), "luhn": (luhn, card, pa.bool_(), 10)}


def looped(body, result):
    return lambda array: pa.array(map(body, array.to_pylist()), result, size=len(array))


# Each host gives two queries: with udfkit, and with its own UDF.
def in_pandas(table, body, result):
    series, function = table["x"].to_pandas(), uk.udf(body)
    return lambda: function(series), lambda: series.map(body)


def in_polars(table, body, result):
    lazy, x = pl.DataFrame(table).lazy(), pl.col("x")
    own = x.map_elements(body, pl.Series(pa.nulls(0, result)).dtype)
    queries = lazy.select(uk.udf(body)(x)), lazy.select(own)
    return [lambda query=query: query.collect().to_series() for query in queries]


def in_duckdb(table, body, result, connect=duckdb.connect):
    connection = connect()
    connection.from_arrow(table).create("t")
    uk.register(uk.udf(body), connection, name="ours")
    returns = "BOOLEAN" if result == pa.bool_() else "VARCHAR"
    connection.create_function("own", body, ["VARCHAR"], returns, null_handling="special")
    queries = "SELECT ours(x) FROM t", "SELECT own(x) FROM t"
    return [lambda query=query: connection.sql(query).to_arrow_table()[0] for query in queries]


def in_duckdb_natively(table, body, result):
    return in_duckdb(table, body, result, udfkit.duckdb.connect)


def in_datafusion(table, body, result, rows=8192):
    config = datafusion.SessionConfig().with_target_partitions(1).with_batch_size(rows)
    context = datafusion.SessionContext(config)
    context.register_record_batches("t", [table.to_batches(rows)])
    uk.register(uk.udf(body), context, name="ours")
    own = datafusion.udf(looped(body, result), [pa.string()], result, "immutable", "own")
    context.register_udf(own)
    queries = "SELECT ours(x) FROM t", "SELECT own(x) FROM t"
    return [lambda query=query: context.sql(query).to_arrow_table()[0] for query in queries]


def in_datafusion_by_65536(table, body, result):
    return in_datafusion(table, body, result, 65536)


def in_pyarrow(table, body, result):
    ours, own, loop = (
        uk.register(uk.udf(body), pc, name=next(_names)),
        next(_names),
        looped(body, result),
    )
    doc = {"summary": own, "description": ""}
    pc.register_scalar_function(lambda _, x: loop(x), own, doc, {"x": pa.string()}, result)
    calls = ours(pc.field("x")), pc.Expression._call(own, [pc.field("x")])
    return [lambda call=call: ds.dataset(table).to_table({"r": call})[0] for call in calls]


HOSTS = [
    in_pandas,
    in_polars,
    in_duckdb,
    in_duckdb_natively,
    in_datafusion,
    in_datafusion_by_65536,
    in_pyarrow,
]


@pytest.fixture(scope="module", params=WORKLOADS)
def workload(request):
    body, make, result, target = WORKLOADS[request.param]
    rng = random.Random(0)
    rows = [make(rng) for _ in range(ROWS)]
    return pa.table({"x": rows}), body, result, target, pa.chunked_array([map(body, rows)], result)


def seconds(query):
    began = time.perf_counter()
    query()
    return time.perf_counter() - began


@pytest.mark.parametrize("host", HOSTS)
def test_inside(benchmark, host, workload):
    table, body, result, target, expected = workload
    ours, own = host(table, body, result)
    for query in ours, own:
        assert pa.chunked_array(query()).cast(result).equals(expected)
    benchmark.group = body.__name__
    benchmark.pedantic(ours, rounds=7)
    if not benchmark.disabled:
        theirs = min(seconds(own) for _ in range(3))
        speedup = theirs / benchmark.stats["min"]
        benchmark.extra_info.update(own_udf_seconds=theirs, speedup=speedup, target=target)
        print(f"\n{body.__name__} {host.__name__}: {speedup:.1f} times its own UDF")
        assert speedup >= target
