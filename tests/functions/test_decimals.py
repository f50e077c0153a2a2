"""Decimal expressions and texts that the registry's samples do not reach, against DuckDB."""

import itertools
from decimal import Decimal

import pyarrow as pa
import pytest
from support.interpreting import run
from support.oracle import ask_duckdb

import udfkit as uk
from udfkit.stored import to_stored

MONEY = pa.array(
    map(Decimal, ["0", "-0.05", "0.5", "104949.5", "9999999999999.99"]), pa.decimal128(15, 2)
)
MANTISSAS = [
    "",
    ".",
    "0",
    "5",
    ".5",
    "1.",
    "9.95",
    "0.044",
    "1_0.0_5",
    "1__0",
    "1_",
    "1._5",
    "0" * 40,
]
TEXTS = [
    "".join(parts)
    for parts in itertools.product(
        ["", "-", " +"], MANTISSAS, ["", "e", "e0", "E+2", "e-1", "e-30", "e40", " ", " x"]
    )
]


def assert_same(sql, columns):
    type, theirs, _ = ask_duckdb(sql, pa.table(columns))
    ours = run(sql, columns, on_error="null")
    assert ours.type == type
    rows = zip(*columns.values(), to_stored(ours), theirs)
    assert [row for row in rows if row[-2] != row[-1]] == []


@pytest.mark.parametrize(
    "sql",
    ["a * (1 - a) * (1 + a)", "a * a", "2 * a + 0.125", "a % 0.3", "a / 4", "a // 2", "a < 0.051"],
)
def test_expressions(sql):
    assert_same(sql, {"a": MONEY})


@pytest.mark.parametrize("type", ["DECIMAL(4, 1)", "DECIMAL(18, 0)", "DECIMAL(38, 30)"])
def test_notations(type):
    assert_same(f"CAST(text AS {type})", {"text": TEXTS})


def test_a_product_with_too_many_places():
    with pytest.raises(uk.BindError, match="40 decimal places"):
        run("a * a", {"a": pa.array([None], pa.decimal128(30, 20))})
