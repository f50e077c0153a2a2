"""pandas and Polars: their columns, their frames, and Polars's expressions."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal
from polars import testing as plt

import udfkit as uk
from udfkit.adapters import versions

BIG = 2**60 + 1
DAY = dt.datetime(2024, 2, 28)


@uk.udf
def less(x: int, by: int = 1) -> int | None:
    return x - by if x else None


@uk.udf
def is_missing(x: float | None) -> bool:
    return x is None


@uk.udf
def after_at(email: str) -> str:
    return email[email.index("@") + 1 :]


@uk.udf
def later(moment: dt.datetime) -> dt.datetime:
    return moment + dt.timedelta(days=1)


@uk.udf
def pair(x: int) -> list[int | None]:
    return [x, None]


@uk.udf(returns=lambda x: x)
def inverse(x: Decimal) -> Decimal:
    return 1 / x


ARROW_INTS = pd.ArrowDtype(pa.int64())
# The function, the values and their dtype, then the result's.
SERIES = [
    (less, [BIG, 2], "int64", [BIG - 1, 1], "int64"),
    (less, [BIG + 1, 0], "int64", [BIG, None], "Int64"),
    (less, [BIG + 1, None], "Int64", [BIG, None], "Int64"),
    (less, [3, 2], "Int64", [2, 1], "Int64"),
    (less, [BIG + 1, pd.NA], object, [BIG, None], "Int64"),
    (less, [3, None], ARROW_INTS, [2, None], ARROW_INTS),
    (less, [3, 2], pd.SparseDtype("int64"), [2, 1], "int64"),
    (is_missing, [1.5, np.nan], "float64", [False, True], "bool"),
    (is_missing, [1.5, pd.NA], "Float64", [False, True], "boolean"),
    (is_missing, [None, None], object, [True, True], "bool"),
    (after_at, ["a@b", np.nan], object, ["b", None], "str"),
    (after_at, ["a@b", None], "str", ["b", None], "str"),
    (after_at, ["a@b", pd.NA], "string", ["b", None], "string"),
    (after_at, ["a@b", None], "category", ["b", None], "str"),
    (later, [DAY, pd.NaT], "M8[ns]", ["2024-02-29", pd.NaT], "M8[us]"),
    (pair, [BIG, 2], "int64", [[BIG, None], [2, None]], pd.ArrowDtype(pa.list_(pa.int64()))),
]


@pytest.mark.parametrize(("function", "values", "dtype", "expected", "result_dtype"), SERIES)
def test_pandas_series(function, values, dtype, expected, result_dtype):
    labels = {"index": pd.Index(["k", "k"], name="key"), "name": "n"}
    result = function(pd.Series(values, dtype=dtype, **labels))
    assert_series_equal(result, pd.Series(expected, dtype=result_dtype, **labels), check_exact=True)
    result.iloc[0] = None if function is pair else result.iloc[1]


def test_pandas_columns_together():
    a, b = pd.Series([5, 6], [1, 0], name="a"), pd.Series([1, 2], [1, 0], name="b")
    assert_series_equal(less(a, by=b), a - b)
    assert_series_equal(less(a.to_numpy(), b), (a - b).rename("b"))
    assert_index_equal(less(pd.Index(a)), pd.Index(a - 1))
    assert less(pd.array([2, None])).tolist() == [1, pd.NA]
    with pytest.raises(uk.InputError, match="different indexes"):
        less(a, b.sort_index())


@pytest.fixture
def people():
    columns = {
        "email": ["a@x", "bad", "c@z"],
        "age": pd.array([30, None, 40]),
        "odd": [object(), 1, "two"],
        7: pd.period_range("2024-01", periods=3, freq="M"),
    }
    return pd.DataFrame(columns, pd.MultiIndex.from_tuples([(1, "p"), (1, "p"), (0, "q")]))


def test_pandas_frames(people):
    adults = people.iloc[[0, 2]]
    assert_frame_equal(uk.compile(people, where="age > 18")(people), adults)
    plan = uk.compile(people, {"host": "after_at(email)", "kept": "odd"}, "age > 18")
    expected = pd.DataFrame({"host": ["x", "z"], "kept": adults["odd"].array}, adults.index)
    assert_frame_equal(plan(people), expected)
    assert_frame_equal(plan(people.astype({"email": object})), expected)
    assert plan(people.iloc[:0].astype({"email": object})).shape == (0, 2)
    assert_series_equal(uk.evaluate("AGE + 1", people), (people["age"] + 1).rename(None))
    assert_series_equal(uk.evaluate("odd", people, "age > 18"), adults["odd"].rename(None))
    assert uk.evaluate("7", people).tolist() == [7, 7, 7]


def test_frames_count_and_report_failures(people):
    plan = uk.compile(people, {"host": "after_at(email)", "age": "age"}, on_error="null")
    assert plan(people)["host"].isna().tolist() == [False, True, False]
    assert plan.failed_rows == 1
    with pytest.raises(uk.EvaluationError, match="row 1: after_at"):
        uk.evaluate("after_at(email)", people)
    with pytest.raises(uk.Error, match=r"odd.*object values"):
        uk.evaluate("odd + 1", people)
    with pytest.raises(uk.InputError, match='no column "age"'):
        plan(people[["email"]])
    with pytest.raises(uk.InputError, match='"email" is int64'):
        plan(people.assign(email=1))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_evaluate_finds_a_dotted_name(kind):
    assert list(uk.evaluate("A.b + 1", kind({"a.b": [1]}))) == [2]
    with pytest.raises(uk.InputError, match="expected SQL text"):
        uk.evaluate(None, kind({"a": [1]}), "a > 0")


@pytest.mark.parametrize("sql", ["DATE '10000-01-01'", "TIME_NS '01:00:00.000000001'"])
def test_what_python_cannot_hold_stays_in_arrow(sql):
    result = uk.evaluate(sql, pd.DataFrame({"a": [1]}))
    assert pa.array(result) == uk.evaluate(sql, pa.record_batch({"a": [1]}))


def test_a_plan_keeps_its_constants_for_frames():
    step = 1

    @uk.udf
    def stepped(x: int) -> int:
        return x + step

    plan = uk.compile(pa.schema({"x": pa.int64()}), {"x": "x", "y": "stepped(x)"})
    step = 2
    assert plan(pl.DataFrame({"x": [1]})).rows() == [(1, 2)]


def test_one_plan_takes_every_library_s_layout():
    plan = uk.compile(pa.schema({"email": pa.string()}), {"host": "after_at(email)"})
    parts = [kind({"email": ["a@b"]}) for kind in (pd.DataFrame, pl.DataFrame, pa.table)]
    assert [type(plan(part)) for part in parts] == list(map(type, parts))
    assert plan.stream(parts).read_all().to_pydict() == {"host": ["b"] * 3}
    assert plan.stream(parts[0]).read_all().to_pydict() == {"host": ["b"]}
    with pytest.raises(uk.EvaluationError, match="row 3"):
        plan.stream([*parts, pd.DataFrame({"email": ["bad"]})]).read_all()


def test_polars_series_and_frames():
    frame = pl.DataFrame(
        {
            "email": ["a@x", "bad", None],
            "x": [3, 0, 5],
            "size": pl.Series(["s", "m", "s"], dtype=pl.Enum(["s", "m"])),
            "odd": pl.Series([object()] * 3, dtype=pl.Object),
            "wide": pl.Series([1, 2, 3], dtype=pl.Int128),
        }
    )
    plt.assert_series_equal(less(frame["x"]), pl.Series("x", [2, None, 4]))
    assert is_missing(pl.Series([float("nan"), None])).to_list() == [False, True]
    for source in frame, frame.schema:
        plan = uk.compile(source, {"host": "after_at(email)", "size": "size", "w": "wide"}, "x > 0")
        expected = frame[[0, 2]].select(host=pl.Series(["x", None]), size="size", w="wide")
        plt.assert_frame_equal(plan(frame), expected)
    assert uk.evaluate("size || '!'", frame).to_list() == ["s!", "m!", "s!"]
    with pytest.raises(uk.InputError, match="no dtype for a result of month_day_nano"):
        uk.evaluate("to_days(x::INT)", frame)
    with pytest.raises(uk.InputError, match="Object"):
        less(frame["odd"])
    with pytest.raises(uk.InputError, match="collect_batches"):
        plan(frame.lazy())
    lazy = frame.lazy().select("email", "x")
    plan = uk.compile(lazy.collect_schema(), {"host": "after_at(email)"}, "x > 0")
    batches = lazy.collect_batches() if hasattr(lazy, "collect_batches") else [lazy.collect()]
    assert plan.stream(batches).read_all().to_pydict() == {"host": ["x", None]}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_polars_expressions(engine):
    lazy = pl.LazyFrame({"x": [3, 0, None], "y": [1, 2, 3], "email": ["a@b", "c@d", "bad"]})
    x, y, email = pl.col("x"), pl.col("y"), pl.col("email")

    def run(query):
        return query.collect(engine=engine).to_dict(as_series=False)

    query = lazy.select(a=less(x), b=less(x, by=y), c=less(10, y), d=less(y, pl.lit(2, pl.Int64)))
    assert query.collect_schema() == dict.fromkeys("abcd", pl.Int64)
    assert run(query) == {
        "a": [2, None, None],
        "b": [2, None, None],
        "c": [9, 8, 7],
        "d": [-1, 0, 1],
    }
    assert run(lazy.select(less(pl.col("x", "y")))) == {"x": [2, None, None], "y": [0, 1, 2]}
    assert run(lazy.filter(y < 3).select(after_at(email))) == {"email": ["b", "d"]}
    assert run(lazy.select(after_at(pl.when(y < 3).then(email)))) == {"email": ["b", "d", None]}
    grouped = lazy.group_by(y > 1, maintain_order=True).agg(total=less(y).sum())
    assert run(grouped)["total"] == [0, 3]
    if versions.is_at_least(pl, "1.33"):
        money = pl.LazyFrame({"m": [Decimal("4.00")]}).select(inverse(pl.col("m")))
        assert run(money) == {"m": [Decimal("0.25")]}
    else:
        with pytest.raises(uk.InputError, match="Annotate the result"):
            inverse(pl.col("m"))
    with pytest.raises(uk.EvaluationError, match=r"after_at\(email='bad'\) failed: Val") as caught:
        run(lazy.select(after_at(email)))
    assert caught.value.reason == "ValueError: substring not found"
