"""SQL whose answer depends on how its parts combine, beside DuckDB's."""

import itertools
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

import udfkit as uk


def replays(select, table):
    """How many calls compiled code hands to CPython. It must give DuckDB's values."""
    plan = uk.compile(table.schema, {sql: sql for sql in select})
    theirs = duckdb.from_arrow(table).select(", ".join(select)).to_arrow_table()
    for sql, ours, expected in zip(select, plan(table).columns, theirs.columns):
        assert ours.to_pylist() == expected.to_pylist(), sql
    return sum(plan.replayed.values())


def test_a_decimal_becomes_the_nearest_float():
    rng, columns = random.Random(0), {}
    for precision, scale in (17, 16), (18, 3), (18, 18), (38, 0), (38, 10), (25, 25), (38, 37):
        sizes = [rng.randrange(10 ** rng.randint(1, precision)) for _ in range(2000)]
        midway = [(2**53 + n) * 10**scale for n in (1, 3)]
        sizes += [size + n for size in midway for n in (-1, 0, 1)] + [10**precision - 1]
        fitting = [size for size in sizes if size < 10**precision][-2000:]
        values = [Decimal(f"{rng.choice('+-')}{size}E-{scale}") for size in fitting]
        columns[f"d{precision}_{scale}"] = pa.array(values, pa.decimal128(precision, scale))
    assert replays([f"{name}::DOUBLE" for name in columns], pa.table(columns)) < 20

    @uk.udf(strict=True)
    def same(x: float) -> float:
        return x

    assert same(columns["d38_37"]).to_pylist() == list(map(float, columns["d38_37"].to_pylist()))


@pytest.mark.parametrize(
    "sql",
    [
        "list_reduce(items, lambda kept, n: kept || [n * 2], [0])",
        "list_reduce(items, lambda kept, n: IF(n > 4, list_append(kept, n + 1), items), items)",
        "list_reduce(lists, lambda a, b: a || [len(b)::INT])",
        "list_reduce(items, lambda s, n: {'seen': s.seen || [n]}, {'seen': [0]})",
        "list_transform(items, lambda n: CASE WHEN n > 4 THEN [n, -n] ELSE items END)",
        "list_transform(lists, lambda l: coalesce(l, [7]))",
        "list_transform(items, lambda n: list_append(lists, [n // 2]))",
    ],
)
def test_lists_from_different_places_meet_in_a_lambda(sql):
    items = pa.array([[4, 5], [None, 6], None], pa.list_(pa.int32()))
    lists = pa.array([[[1], [2, 3]], [[], None], None], pa.list_(items.type))
    assert not replays([sql], pa.table({"items": items, "lists": lists}))


def test_fields_of_a_date_in_any_order():
    fields = {"Y": "2021", "m": "5", "b": "Mar", "d": "9", "j": "40", "U": "20", "W": "12"}
    fields |= {"w": "3", "G": "2019", "V": "7", "u": "6"}
    orders = [order for count in (1, 2, 3) for order in itertools.product(fields, repeat=count)]
    texts = [" ".join(map(fields.get, order)) for order in orders]
    formats = ["%" + " %".join(order) for order in orders]
    calls = ", ".join(f"try_strptime('{text}', '{format}')" for text, format in zip(texts, formats))
    [(expected,)] = duckdb.sql(f"SELECT [{calls}]").fetchall()
    table = pa.table({"text": texts, "format": formats})
    assert uk.evaluate("try_strptime(text, format)", table).to_pylist() == expected
