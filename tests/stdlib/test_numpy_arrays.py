import math
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.typing import NDArray
from support.harness import Compiled
from support.numpy_cases import compare

import udfkit as uk
from udfkit.lower import Refusal

RNG = random.Random(2)
SIZES = [0, 1, 2, 3, 7, 8, 9, 33, 129, 384]
LISTS = [[RNG.gauss(0, 10) for _ in range(size)] for size in SIZES * 2]
LISTS += [[1.5, math.nan, -2.0, 1.5], [math.inf, 0.0], [math.nan]]
ROWS = [(items, RNG.randrange(-4, 5)) for items in LISTS]
PARAMETERS = "items: list[float], n: int"
WEIGHTS = np.array([0.2, 0.3, 0.5])

ARRAYS = {
    "float64": "np.array(items)",
    "float32": "np.array(items, np.float32)[::-2]",
    "int64": "np.array([len(str(x)) - n for x in items], int)",
}
REDUCTIONS = "sum prod mean std var min max argmin argmax cumsum diff median any linalg.norm"


@pytest.mark.parametrize("dtype", ARRAYS)
def test_reductions(dtype):
    if dtype == "float32" and np.__version__ < "2":
        pytest.skip("NumPy 1 promotes by value")
    array = ARRAYS[dtype]
    expressions = [f"np.{name}({array})" for name in REDUCTIONS.split()]
    expressions += [f"np.dot(a := {array}, a[::-1])", f"(a := {array}) @ a", f"{array}.std(ddof=1)"]
    compare(PARAMETERS, expressions, ROWS)


def test_reductions_of_lists():
    names = "nansum nanmean nanstd nanmax nanmedian ptp count_nonzero sort average"
    expressions = [f"np.{name}(items)" for name in names.split()]
    expressions += [
        "np.average(items, weights=np.arange(1, len(items) + 1))",
        "np.sum([n] * (n + 4))",
    ]
    compare(PARAMETERS, expressions, ROWS, declined=0.3)


def test_elementwise():
    forms = [
        *("a * 2 + 1", "a / a[::-1]", "np.log(a)", "a**2", "a**0.5", "n - a", "a * WEIGHTS"),
        *("(a > 0) & (a < 5)", "np.where(a > 0, a, n)", "a.clip(0, 5)", "a.round(1)", "a + [1]"),
        *("a[n]", "a[n:]", "a[::n]", "a[a > 0]", "a[[0, -1]]", "a.shape", "max(a)", "1.5 in a"),
        *("WEIGHTS[n]", "np.searchsorted(WEIGHTS, n / 10)", "np.arange(3) ** n", "not a"),
    ]
    expressions = [f"(lambda a: {form})(np.array(items))" for form in forms]
    compare(PARAMETERS, expressions, ROWS, declined=0.1, WEIGHTS=WEIGHTS)


def test_order():
    expressions = [
        *(f"np.{name}(items)" for name in ("unique", "argsort", "nanargmin", "flip")),
        *("np.percentile(items, 90)", "np.percentile([n, 3, 8], [0, 25, n * 30])"),
        *(
            "np.quantile(items, 1.0)",
            "np.nanpercentile(items, 40)",
            "np.digitize(items, [0, 1, 9])",
        ),
        *("np.interp(items, [0, 1, 5], [3, 0.1, 7])", "np.interp(n, (0, 3), (0, 1), left=-1)"),
    ]
    expressions += ["np.unique([n, 0, 1, 1], return_counts=True)"]
    compare(PARAMETERS, expressions, ROWS, declined=0.1)


def test_making_arrays():
    expressions = [
        *("np.concatenate([items, [n], np.ones(2, int)])", "np.append(n, n)", "np.roll(items, n)"),
        *("np.linspace(0.1, n, 7)", "np.where(np.array(items) > 0)", "np.isin([1, 2], [n])"),
        *("np.polyval([1, 2.5, 3], items)", "np.array_equal(items, items)", "np.size(items)"),
        *("np.max(items, axis=0)", "np.mean(n)", "np.minimum.reduce([n, 0.5])"),
    ]
    compare(PARAMETERS, expressions, ROWS)


def test_a_constant_of_two_dimensions():
    expressions = [
        *(
            "TABLE[n, 1]",
            "TABLE[n][n]",
            "TABLE[:, n]",
            "TABLE[1, :n]",
            "[x.sum() for x in TABLE][n]",
        ),
        *("TABLE @ np.arange(n, n + 4)", "np.dot(LAYER, items)", "np.array(items) @ LAYER"),
    ]
    names = {"TABLE": np.arange(12).reshape(3, 4), "LAYER": np.array(LISTS[7] * 9).reshape(9, 33)}
    compare(PARAMETERS, expressions, ROWS, **names)


def test_a_plan_keeps_a_global_array_as_it_was():
    rates = np.array([1.0, 2.0])

    @uk.udf(strict=True)
    def rate(n: int) -> float:
        return rates[n * n * n % 2]

    table = pa.table({"n": [1, 2**62 + 1]})
    plan = uk.compile(table.schema, {"r": rate(uk.col("n"))})
    rates[1] = 5
    assert plan(table)["r"].to_pylist() == [2.0, 2.0]
    assert plan.replayed == {"rate": 1}


def test_an_array_that_the_row_made_can_change():
    def smoothed(items, n):
        out = np.zeros(len(items) + 1)
        tail = out[1:]
        for at, item in enumerate(items):
            out[at + 1] = item + out[at] / 2
        tail += n
        out[1:] = out[:-1]
        out[out < 0] = 0
        return out

    compare(PARAMETERS, ["smoothed(items, n)"], ROWS, smoothed=smoothed)


def test_a_global_array_cannot_change():
    def count(n: int):
        WEIGHTS[n] += 1

    with pytest.raises(Refusal, match="the row has not made it"):
        Compiled(count)


@uk.udf(strict=True)
def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_list_column_is_an_array(dtype):
    a, b = np.random.default_rng(0).normal(size=(2, 50, 384)).astype(dtype)
    fixed = pa.FixedSizeListArray.from_arrays(a.ravel(), 384)
    batch = pa.record_batch({"a": fixed, "b": pa.array(list(b))}).slice(3)
    plan = uk.compile(batch.schema, {"r": cosine(uk.col("a"), uk.col("b"))})
    assert plan(batch)["r"].to_pylist() == list(map(cosine.__wrapped__, a, b))[3:]
    assert not plan.replayed


def test_a_matrix_is_rows_and_a_vector_is_a_constant():
    rows = np.random.default_rng(0).normal(size=(9, 40)).astype(np.float32)
    wanted = [cosine.__wrapped__(row, rows[0]) for row in rows]
    assert cosine(rows, rows[0]).tolist() == wanted
    assert cosine(rows[1], b=rows[0]) == wanted[1]
    assert cosine(pd.Series(list(rows)), rows[0]).tolist() == wanted
    tensors = pa.table({"v": pa.FixedShapeTensorArray.from_numpy_ndarray(rows)})
    plans = [uk.compile(tensors.schema, {"r": cosine(uk.col("v"), row)}) for row in rows[:2]]
    assert plans[0](tensors)["r"].to_pylist() == wanted
    assert plans[0].llvm_ir == plans[1].llvm_ir
    assert "list_value" not in plans[0].source
    with pytest.raises(uk.EvaluationError, match=r"b=array\(...\).*not aligned"):
        cosine(rows, rows[0, :2])
    with pytest.raises(uk.InputError, match="masked items"):
        cosine(np.ma.masked_less(rows, 0), rows[0])


def test_a_vector_is_a_constant_in_polars():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame({"v": np.eye(2)})
    assert frame.select(cosine(pl.col("v"), np.array([3.0, 4.0])))["v"].to_list() == [0.6, 0.8]


def test_an_array_is_a_result():
    @uk.udf(strict=True)
    def steps(values: NDArray[np.int64]) -> np.ndarray:
        return np.diff(values)

    @uk.udf(strict=True, returns=pa.list_(pa.float32(), 2))
    def unit(values: NDArray[np.float64] | None) -> np.ndarray:
        return np.zeros(2) if values is None else values / values.sum()

    column = pa.array([[1, 3], None], pa.list_(pa.int8()))
    assert steps(column) == pa.array([[2], None], pa.list_(pa.int64()))
    assert unit(column).to_pylist() == [[0.25, 0.75], [0.0, 0.0]]
    with pytest.raises(uk.EvaluationError, match="holds a null"):
        steps(pa.array([[1, None]]))


def test_the_type_of_an_array_is_inferred():
    table = pa.table({"x": [1, 3]})

    def column(function):
        return uk.evaluate(uk.udf(function, strict=True)(uk.col("x")), table).combine_chunks()

    assert column(lambda x: np.full(x, 2, np.int8)) == pa.array([[2], [2] * 3], pa.list_(pa.int8()))
    assert column(lambda x: np.sum([x, 1])) == pa.array([2, 4])
    assert column(lambda x: np.where(x > 2, 0.5, x)) == pa.array([1.0, 0.5])
    assert column(lambda x: np.where(x > 2, "high", "low")) == pa.array(["low", "high"])


def test_a_columns_array_is_read_only():
    @uk.udf
    def doubled(values: np.ndarray) -> float:
        values *= 2
        return values.sum()

    with (
        pytest.warns(match="has not made it"),
        pytest.raises(uk.EvaluationError, match="read-only"),
    ):
        doubled(pa.array([[1.0]]))
