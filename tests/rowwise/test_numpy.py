"""`uk.apply` on functions that use NumPy and Numba, and on NumPy's own data."""

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rowwise.same import assert_same, by_pandas, python_calls

import udfkit as uk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

rng = np.random.default_rng(0)
MATRIX = rng.normal(size=(40, 6))
WEIGHTS, QUARTERS = rng.normal(size=6), ["a", "b", "c", "d"]
MIXED = ["age", "a", "b", "c"]
scores = pd.DataFrame(dict(zip("abcdef", MATRIX.T.copy(), strict=True)))
scores.loc[::9, "b"] = np.nan
pupils = scores.assign(name="x", age=range(40))
vectors = pd.Series([*MATRIX.astype(np.float32)])
readings = pd.Series([row[: 1 + at % 6] for at, row in enumerate(MATRIX.tolist())])


def length(vector):
    return np.sqrt(np.dot(vector, vector))


def distance(row):
    lat1, lon1, lat2, lon2 = map(np.radians, [row.a, row.b, row.c, row.d])
    h = (
        np.sin((lat2 - lat1) / 2) ** 2
        + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    )
    return np.round(2 * 6371 * np.arcsin(np.sqrt(h)), 2)


def reductions_of_objects(row):
    some = row[MIXED]
    weighted = np.dot(some, WEIGHTS[:4]), np.average(some, weights=[1, 2, 0.5, 3])
    plain = some.values.sum(), some.values.mean(), some.values.max(), some.median()
    return *weighted, *plain, np.nanmin(some), np.nanmean(some), np.nansum(some), np.nanmedian(some)


@numba.njit
def peak(values):
    return values.max() - values[0]


@numba.njit
def shrunk(x):
    return x / (1 + abs(x))


@numba.vectorize(["f8(f8)"])
def squared(x):
    return x * x


NATIVE = {
    "haversine": (distance, pupils),
    "of values": (lambda r: np.nanmean([r.a, r.b, r.age]) + np.median([r.c, r.d]), pupils),
    "select": (lambda r: np.select([r.a > 0, r.age > 9], ["high", "middle"], "low"), pupils),
    "where, in a frame": (lambda r: np.where(r.a > 0, r.age, 0), pupils),
    "where, in a series": (lambda x: np.where(x > 0, 1, 0), scores["a"]),
    "where, of texts": (lambda x: np.where(x > 0, "up", "down"), scores["a"]),
    "methods of a row": (lambda r: np.mean(r[QUARTERS]) + np.std(r) + np.max(r), scores),
    "array of a row": (lambda r: np.nanpercentile(r, 75) + np.nanmedian(r[QUARTERS]), scores),
    "strided row": (lambda r: np.dot(r, WEIGHTS) + r["c":].values @ WEIGHTS[2:], scores),
    "contiguous row": (lambda r: np.dot(r, WEIGHTS), pd.DataFrame(MATRIX, copy=False)),
    "arithmetic on a row": (lambda r: (np.abs(r) * WEIGHTS - r / 2).sum(), scores),
    "row of objects": (lambda r: np.linalg.norm(r[QUARTERS].astype(float)), pupils),
    "reductions of objects": (reductions_of_objects, pupils),
    "arithmetic on objects": (lambda r: (r[MIXED] * WEIGHTS[:4] - 1).sum(), pupils),
    "median of a row": (lambda r: (r.median(), np.argmax(r)), scores),
    "array as a result": (lambda r: np.array([r.a, r.age]) * 2, pupils),
    "arrays": (length, vectors),
    "arrays, and gaps": (lambda v: 0 if v is None else v[1:] / v.sum(), vectors.shift(3)),
    "strided arrays": (length, pd.Series([*scores.to_numpy()])),
    "lists": (lambda x: np.std(x) + np.percentile(x, 90) + np.argmax(x), readings),
    "njit on arrays": (peak, vectors),
    "njit": (shrunk, scores["b"]),
    "vectorize": (squared, scores["b"]),
}


@pytest.mark.parametrize("name", NATIVE)
def test_pandas(name):
    function, data = NATIVE[name]
    with np.printoptions(floatmode="unique"):
        assert_same(uk.apply(data, function, strict=True), by_pandas(data, function))
    assert python_calls(function, lambda: uk.apply(data, function)) * 4 < len(data)


@pytest.mark.parametrize("matrix", [MATRIX, np.asfortranarray(MATRIX), MATRIX[::2, ::-1]])
def test_a_matrix_gives_its_rows(matrix):
    assert uk.apply(matrix, length, strict=True).tolist() == list(map(length, matrix))
    assert python_calls(length, lambda: uk.apply(matrix, length)) == 0


def test_arrays_of_one_length_make_a_matrix():
    assert np.array_equal(uk.apply(MATRIX, np.diff, strict=True), np.diff(MATRIX))
    ragged = uk.apply(np.eye(2, dtype=int) * [[1], [0]], np.flatnonzero, strict=True)
    assert ragged.tolist() == [[0], []]


def test_rows_that_are_not_numbers_are_left_to_cpython():
    with pytest.warns(match="rows of <U1"):
        assert uk.apply(np.array([["a", "b"]]), lambda row: "".join(row)).tolist() == ["ab"]
    with pytest.raises(uk.InputError, match="3 dimensions"):
        uk.apply(np.zeros((2, 2, 2)), length)


def test_an_exception_in_numbas_code_fails_the_row():
    column = np.array([[1.0], [2.0]])[:, :0]
    with pytest.raises(uk.EvaluationError, match=r"row 0.*ValueError"):
        uk.apply(column, peak, strict=True)


def test_a_vectorized_function_takes_a_tables_columns():
    gap = numba.vectorize(["f8(f8, f8)"])(lambda a, b: a - b)
    assert uk.apply(pa.table({"b": [1.0], "a": [3.0]}), gap, strict=True).to_pylist() == [2.0]
