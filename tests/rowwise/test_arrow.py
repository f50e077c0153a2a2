"""`uk.apply`, and bare functions, on the data of Arrow, Polars and NumPy."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import udfkit as uk

TABLE = pa.table({"net": [10.0, None, 4.0], "units": [1, 2, 0], "name": ["a", "é", None]})


def test_a_column_gives_a_column_of_its_kind():
    def half(n):
        return None if n is None else n / 2

    assert uk.apply(pa.array([1, None]), half, strict=True) == pa.array([0.5, None])
    assert uk.apply(pa.chunked_array([[1], [2]]), half) == pa.chunked_array([[0.5, 1.0]])
    assert uk.apply(pl.Series("n", [1, None]), half).equals(
        pl.Series("n", [0.5, None]), check_names=True
    )
    assert uk.apply(np.arange(3), half).tolist() == [0, 0.5, 1]
    assert uk.apply(np.array([1, "a", None], object), repr, strict=True).tolist() == [
        "1",
        "'a'",
        "None",
    ]


@pytest.mark.parametrize("data", [TABLE, TABLE.to_batches()[0], pl.from_arrow(TABLE)], ids=type)
def test_a_table_gives_rows_or_columns_by_name(data):
    def gross(units, net, rate=0.5):
        return net and net * units * (1 + rate)

    assert pa.array(uk.apply(data, gross, strict=True)).to_pylist() == [15.0, None, 0.0]
    assert pa.array(uk.apply(data, gross, kwargs={"rate": 0})).to_pylist() == [10.0, None, 0.0]
    got = uk.apply(
        data, lambda row, end: f"{row.name}{row['units']}{end}", args=("!",), strict=True
    )
    assert pa.array(got).to_pylist() == ["a1!", "é2!", "None0!"]
    got = uk.apply(data, lambda row: {"n": row.units + 1, "k": len(row)}, result_type="expand")
    assert (type(got), pa.table(got).to_pydict()) == (type(data), {"n": [2, 3, 1], "k": [3] * 3})


def test_a_parameter_with_no_column():
    with pytest.raises(uk.InputError, match=r'no column "unit". Did you mean "units"'):
        uk.apply(TABLE, lambda net, unit: net * unit)


def test_the_type_comes_from_the_body_and_not_the_data():
    assert uk.apply(TABLE["units"], lambda n: n if n >= 0 else 0.5).type == pa.float64()
    assert uk.apply(TABLE["units"][:0], lambda n: [str(n)]).type == pa.list_(pa.string())
    assert uk.apply(TABLE["units"], lambda n: n, returns=pa.int8()).type == pa.int8()


def test_or_else_from_the_values():
    texts = pa.array(['{"a": 1}', '{"a": null}'])
    assert uk.apply(texts, lambda text: json.loads(text)["a"], strict=True) == pa.array([1, None])
    assert uk.apply(pa.array([1]), lambda n: Decimal(n) / 4).to_pylist() == [Decimal("0.25")]
    with pytest.warns(uk.FallbackWarning):
        assert uk.apply(pa.array([1]), eval("lambda n: n * 'x'")) == pa.array(["x"])
    with pytest.raises(uk.InputError, match=r"fit no one column.*returns="):
        uk.apply(TABLE["units"], lambda n: n or "none")


def test_rows_that_are_left_to_cpython_keep_their_places():
    got = uk.apply(
        pa.array([1, 70, None, 2]),
        lambda n: n and [str(2**n)],
        skip_nulls=True,
        returns=pa.list_(pa.string()),
    )
    assert got.to_pylist() == [["2"], [str(2**70)], None, ["4"]]


def test_nulls_and_errors():
    with pytest.raises(uk.EvaluationError, match=r'(?s)row 2: lambda\(None\).*on_error="null"'):
        uk.apply(TABLE["name"], lambda name: name.upper())
    for option in {"skip_nulls": True}, {"on_error": "null"}:
        assert uk.apply(TABLE["name"], lambda name: name.upper(), **option).to_pylist() == [
            "A",
            "É",
            None,
        ]


def test_a_bare_function_on_columns_takes_any_constant():
    @uk.udf(strict=True)
    def later(day, steps, *, by):
        return day + by * steps.get(day.day, 0)

    days = pa.array([dt.date(2020, 1, 1), dt.date(2020, 1, 2)])
    got = later(days, {2: 3}, by=dt.timedelta(1))
    assert got.to_pylist() == [dt.date(2020, 1, 1), dt.date(2020, 1, 5)]


def test_a_function_on_a_frame_keeps_the_index():
    frame = TABLE.to_pandas().set_axis(list("xyz"))
    got = uk.udf(lambda row: (row.net or 0) * row.units)(frame)
    pd.testing.assert_series_equal(got, pd.Series([10.0, 0.0, 0.0], frame.index))


def test_the_advice_of_a_call_on_columns_can_be_followed():
    def inverse(n: int) -> float:
        return 1 / n

    for function in uk.udf(inverse), uk.udf(lambda n: 1 / n):
        with pytest.raises(uk.EvaluationError, match=r'on_error="null" to uk.apply'):
            function(TABLE["units"])
        assert uk.apply(TABLE["units"], function, on_error="null").to_pylist() == [1, 0.5, None]


def test_a_generator_gives_lists():
    def upto(n):
        yield from range(n)

    got = uk.apply(pa.array([2, None, 0]), upto, skip_nulls=True, strict=True)
    assert got.to_pylist() == [[0, 1], None, []]


def test_a_type_that_is_refused_gets_its_remedy():
    @uk.udf
    def twice(n: int) -> int:
        return 2 * n

    with pytest.raises(uk.BindError, match="n is annotated int, and is given double"):
        twice(TABLE["net"])
