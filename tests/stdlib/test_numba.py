import math

import numba
import numpy as np
import pyarrow as pa
import pytest
from support.harness import Compiled
from support.numpy_cases import compare

import udfkit as uk
from udfkit.lower import Refusal

ROWS = [(x, n) for x in (0.0, 1.5, -2.25, 1e300, math.nan) for n in (1, -3, 7, 2**62)]


@numba.njit
def scaled(n, factor=8):
    return n * factor


@numba.njit("Tuple((b1, f4, i2))(f4, i8)")
def narrow(x, n):
    return x > 0, x / 3, n


@numba.njit
def root(x):
    return None if x < 0 else math.sqrt(x)


@numba.njit
def shifted(values, by):
    made = np.empty(len(values))
    for at in range(len(values)):
        made[at] = values[at] + by[0] * by[1]
    return made


@numba.vectorize(["f8(f8, f8)"])
def gap(a, b):
    return abs(a - b)


@numba.vectorize
def halved(n):
    return n // 2


@numba.njit
def ratio(a: int, b: int) -> float:
    return a / b


def test_answers_are_numbas_own():
    expressions = [
        *("scaled(n)", "scaled(factor=x, n=np.int64(n))", "narrow(x, n)", "root(x)"),
        *("shifted(np.array([x, 1.0, 2.0])[:: n % 3 + 1], (n, 0.5))", "gap(x, n)", "halved(n)"),
        "gap(np.array([x, 1.0]), 2)",
    ]
    functions = {f.__name__: f for f in (scaled, narrow, root, shifted, gap, halved)}
    compare("x: float, n: int", expressions, ROWS, **functions)


def test_an_exception_fails_the_row():
    function = uk.udf(ratio, strict=True)
    assert function(pa.array([1, 3]), pa.array([2, 4])).to_pylist() == [0.5, 0.75]
    with pytest.raises(uk.EvaluationError, match=r"row 1.*ZeroDivisionError"):
        function(pa.array([1, 3]), pa.array([2, 0]))


def test_a_function_with_no_annotations():
    assert uk.udf(scaled, strict=True)(pa.array([2**62, 1])).to_pylist() == [0, 8]


@numba.njit
def noise():
    return np.random.random()


@numba.njit
def jittered(x):
    return x + noise()


def test_a_random_function_is_refused():
    def calls(x: float):
        return jittered(x)

    with pytest.raises(Refusal, match=r"noise\(\) is random"):
        Compiled(calls)
