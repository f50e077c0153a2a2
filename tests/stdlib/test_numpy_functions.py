import itertools
import math
import random

import numpy as np
import pytest
from support.harness import Compiled
from support.numpy_cases import compare

import udfkit as uk
from udfkit.lower import Refusal

RNG = random.Random(1)
FLOATS = [
    0.0,
    1.0,
    -1.0,
    0.5,
    2.0,
    -2.5,
    0.125,
    2.675,
    1e300,
    5e-324,
    math.inf,
    -math.inf,
    math.nan,
]
FLOATS += [RNG.uniform(-1, 1) * 10 ** RNG.randrange(-2, 4) for _ in range(12)]
ROWS = [(x, y, RNG.randrange(-3, 6)) for x, y in itertools.product(FLOATS, repeat=2)]
PARAMETERS = "x: float, y: float, n: int"


def test_ufuncs_on_pythons_numbers():
    unary = "log exp tanh log1p cbrt arcsin sqrt floor rint sign abs isnan modf frexp radians"
    binary = "power hypot arctan2 logaddexp maximum fmin fmod floor_divide logical_and copysign"
    expressions = [f"np.{name}(x)" for name in unary.split()]
    expressions += [f"np.{name}(x, y)" for name in binary.split()]
    expressions += ["np.log(n)", "np.power(n, 3)", "np.gcd(n, 12)", "np.exp(np.float32(x))"]
    expressions += ["np.abs(x if n else n)"]
    compare(PARAMETERS, expressions, ROWS)


def test_scipys_special_functions():
    special = pytest.importorskip("scipy.special")
    calls = "expit(x) erf(x) gammaln(x) ndtri(x) xlogy(n,x) beta(x,y) sici(x) eval_legendre(n,x)"
    compare(PARAMETERS, [f"special.{call}" for call in calls.split()], ROWS, special=special)


def test_scipys_normal_distribution_and_cosine():
    norm = pytest.importorskip("scipy.stats").norm
    cosine = pytest.importorskip("scipy.spatial.distance").cosine
    expressions = [
        *("norm.cdf(x)", "norm.sf(x, n, 0.3)", "norm.pdf(x, loc=n, scale=3)", "norm.pdf(n)"),
        *("norm.ppf(x, n, 1.5)", "cosine([x, 1, n], (y, 2.5, 1))"),
    ]
    compare(PARAMETERS, expressions, ROWS[::3], declined=0.1, norm=norm, cosine=cosine)


def test_functions_of_scalars():
    expressions = [
        *("np.round(x)", "np.round(x, 2)", "np.round(x, n)", "np.round(n * 25, -1)"),
        *("round(np.float64(x), 1)", "np.clip(x, 0, 1)", "np.clip(n, y, None)", "np.clip(x, y, n)"),
        *("np.where(x > y, 2, np.nan)", "float(np.where(n, x, 0))", "np.where(x, n, y) * 2"),
        *("np.isclose(x, y)", "np.isclose(n, x, atol=1, equal_nan=True)", "np.nan_to_num(x)"),
        *("np.select([x > 1, y > 1], [n, 0.5], -1)", "np.digitize(x, [0, 1, 10], right=True)"),
        *("np.mean([x, y, n])", "np.max((x, n))", "np.nanmean([x, y])", "np.any([n, 0])"),
    ]
    compare(PARAMETERS, expressions, ROWS, declined=0.05)


def test_choosing_among_texts():
    expressions = [
        "str(np.where(x > 1, 'high', np.where(n, 'mid', str(n))))",
        "np.select([x > 1, n > 0], ['a', 'bcd'], 'other').item()",
        "np.where(x > y, 'a', '') == 'a'",
    ]
    compare(PARAMETERS, expressions, ROWS)


def test_an_error_state_that_only_silences():
    def ratio(x, y):
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.divide(x, y)

    def strict_ratio(x: float, y: float):
        with np.errstate(divide="raise"):
            return np.divide(x, y)

    compare(PARAMETERS, ["ratio(x, y)"], ROWS, ratio=ratio)
    with pytest.raises(Refusal, match="`with`"):
        Compiled(strict_ratio)


def test_an_error_state_that_raises_is_obeyed():
    @uk.udf
    def total(values: np.ndarray) -> float:
        return values.sum()

    rows = np.full((1, 2), 1e308)
    assert total(rows).tolist() == [math.inf]
    with (
        np.errstate(over="raise"),
        pytest.warns(match="over='raise'"),
        pytest.raises(uk.EvaluationError, match="FloatingPointError"),
    ):
        total(rows)
