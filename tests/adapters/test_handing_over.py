"""The less usual ways in which pandas, Polars and DuckDB hand data to a function."""

import gc
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import udfkit as uk


@uk.udf(strict=True)
def plus(a: int, b: int = 1) -> int:
    return a % 1000 + b


@uk.udf(strict=True)
def total(rows: list[list[int]]) -> int:
    return sum(sum(row) for row in rows)


@pytest.mark.skipif(not hasattr(pd, "col"), reason="pandas 3 has it")
def test_pandas_expressions():
    a = pd.col("a")
    frame = pd.DataFrame({"a": [1, 2]}).assign(b=plus(a) * 2, c=plus(a.max(), b=plus(a, 10)))
    assert frame.loc[plus(a) > 2].to_numpy().tolist() == [[2, 6, 14]]


def test_polars_map_batches():
    mapped = pl.col("n").map_batches(plus, return_dtype=pl.Int64)
    assert pl.DataFrame({"n": [3, None]}).select(mapped)["n"].to_list() == [4, None]


@uk.udf(strict=True)
def spread(values: list[int]) -> int:
    return max(values) - min(values)


@uk.udf(strict=True)
def halved(n) -> float:
    return n / 2


def test_polars_groups_and_windows():
    frame, n = pl.DataFrame({"k": [1, 2, 1], "n": [3, 5, 9]}), pl.col("n")
    calls = {
        "of_rows": plus(n).sum(),
        "of_totals": plus(n.sum(), n.max()),
        "of_both": plus(n, n.min()).max(),
        "of_lists": spread(n.implode()),
        "inferred": halved(n).sum(),
        "mapped": n.map_batches(plus, return_dtype=pl.Int64).sum(),
    }
    one, two = (14, 21, 12, 6, 6.0, 14), (6, 10, 10, 0, 2.5, 6)
    grouped = frame.group_by("k", maintain_order=True).agg(**calls)
    assert grouped.drop("k").rows() == [one, two]
    assert frame.select(**{name: c.over("k") for name, c in calls.items()}).rows() == [
        one,
        two,
        one,
    ]
    assert frame.select(plus(n, n.min()).over("k"))["n"].to_list() == [6, 10, 12]


@pytest.mark.parametrize("kind", [np.array, pa.array, pd.Series])
def test_any_column_beside_a_polars_expression(kind):
    rows = np.arange(300_000)
    query = pl.LazyFrame({"a": rows}).select(plus(pl.col("a"), kind(rows)))
    assert query.collect(engine="streaming").to_series().to_list() == list(rows % 1000 + rows)


def test_polars_integers_of_128_bits():
    for n in 10**37 + 41, 2**127 - 1:
        assert plus(pl.Series([n, None], dtype=pl.Int128)).to_list() == [plus(n), None]
    nested = pl.Series([[[1, 2]]], dtype=pl.List(pl.Array(pl.Int128, 2)))
    assert total(nested).to_list() == [3]
    assert uk.evaluate("n + 1", pl.DataFrame({"n": [2**100]})).to_list() == [2**100 + 1]
    widest = pl.DataFrame({"n": pl.Series([2**127 - 1], dtype=pl.Int128)})
    assert uk.evaluate("n % 10", widest).to_list() == [7]
    for too_long in "n + 1", "[n]":
        with pytest.raises(uk.InputError, match="Polars has no dtype"):
            uk.evaluate(too_long, widest)


def test_duckdb_list_views_and_uuids():
    @uk.udf(returns=pa.uuid(), strict=True)
    def flipped(key: bytes) -> uk.native.Stored:
        return key[::-1]

    connection = duckdb.connect()
    connection.execute("SET arrow_output_version = '1.5'; SET arrow_output_list_view = true")
    uk.register(total, connection)
    uk.register(flipped, connection, types=["UUID"])
    query = f"SELECT total([[i, 10], [i]]), flipped('{uuid.UUID(int=1)}'::UUID) FROM range(3) t(i)"
    assert connection.sql(query).fetchall() == [(n, uuid.UUID(int=1 << 120)) for n in (10, 12, 14)]


def test_registering_on_duckdb_cursors():
    connection, other = duckdb.connect(), duckdb.connect()
    uk.register(plus, other, name="f")
    uk.register(plus, connection, name="f")
    uk.register(total, connection.cursor(), name="f")
    uk.register(plus, connection.cursor(), name="g")
    gc.collect()
    assert connection.sql("SELECT f([[1, 2]]), g(1, 1)").fetchall() == [(3, 2)]
    assert other.sql("SELECT f(1, 2)").fetchall() == [(3,)]
