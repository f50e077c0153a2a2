"""`uk.apply` on pandas's groups and windows gives what pandas gives."""

import numpy as np
import pandas as pd
import pytest
from rowwise.same import assert_same, python_calls

import udfkit as uk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "shop": _rng.choice(np.array([*"kabcdefghij", None], object), 400),
        "till": _rng.integers(0, 4, 400),
        "x": np.where(_rng.random(400) < 0.2, np.nan, _rng.normal(0, 100, 400)),
        "n": _rng.integers(-5, 9, 400),
        "won": _rng.random(400) < 0.6,
        "word": _rng.choice(["ab", "c", "é"], 400),
        "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(_rng.integers(0, 10**6, 400), "s"),
    },
    index=_rng.integers(0, 50, 400),
)


def streak(flags):
    best = run = 0
    for flag in flags:
        run = run + 1 if flag else 0
        best = max(best, run)
    return best


def reductions(s):
    return s.sum(), s.mean(), s.max() - s.min(), s.std(), s.var(ddof=0), s.count(), s.nunique()


def selections(s):
    high = s[(s > s.mean()) & ~s.isna()]
    ends = s.iloc[0], s.iat[-1], s.values[len(s) // 2], s.iloc[1:].prod(), s.tail(2).any()
    return ends, len(high), high.max(), high.mean(), (high - high.min()).sum(), s[:2].tolist()


def computations(s):
    steps = s.diff().abs()
    return steps.sum(), s.cumsum().iloc[-1], np.log(1 + s**2).median(), np.dot(s, s), np.std(s)


NATIVE = [
    *((column, f) for column in "xn" for f in (reductions, selections, computations)),
    ("won", streak),
    ("won", lambda s: (s.sum(), s.mean(), s.all(), s.max())),
    ("x", lambda s: 0 if s.size < 8 else sum(v for v in s if v > 0)),
    ("word", lambda s: f"{'-'.join(s.head(3))} {s.nunique()} {s.max()}"),
    ("at", lambda s: s.max() - s.iloc[0]),
    ("n", lambda s: {"low": s.min(), "high": s.max()}),
]


@pytest.mark.parametrize(("column", "function"), NATIVE)
def test_a_function_of_a_group_is_native(column, function):
    grouped = FRAME.groupby(["shop", "till"])[column]
    assert_same(uk.apply(grouped, function, strict=True), grouped.apply(function))
    assert python_calls(function, lambda: uk.apply(grouped, function)) * 4 < grouped.ngroups


@pytest.mark.parametrize("keys", ["shop", ["till", "shop"]])
@pytest.mark.parametrize("option", ["sort", "dropna", "as_index"])
def test_the_options_of_groupby(keys, option):
    grouped = FRAME.groupby(keys, **{option: False})["won"]
    assert_same(uk.apply(grouped, streak, strict=True), grouped.apply(streak))


def slope(window):
    return (window.iloc[-1] - window.iloc[0]) / len(window) + window.max()


@pytest.mark.parametrize(
    "windows",
    [
        FRAME["x"].rolling(3),
        FRAME["n"].rolling(5, min_periods=2, center=True, step=3),
        FRAME["x"].mask(FRAME["won"], np.inf).expanding(4),
        FRAME.set_index("at").sort_index()["x"].rolling("2h", closed="both"),
        FRAME["x"][:2].rolling(3),
    ],
)
def test_a_function_of_a_window_is_native(windows):
    assert_same(uk.apply(windows, slope, strict=True), windows.apply(slope))
    assert not python_calls(slope, lambda: uk.apply(windows, slope))


@pytest.mark.parametrize(
    ("parts", "function"),
    [
        (FRAME.groupby("till")["n"], lambda s: s - s.mean()),
        (FRAME.groupby("till")["n"], lambda s: f"{s.name}: {s.index[0]}"),
        (FRAME.groupby("till")["n"], lambda s: s.idxmax() if len(s) > 100 else 0.5),
        (FRAME.groupby("till")[["n", "x"]], lambda group: group["n"].sum()),
        (
            FRAME.groupby(pd.Categorical(FRAME["till"], range(6)), observed=False)["n"],
            lambda s: len(s),
        ),
        (FRAME["n"].rolling(3), lambda s: s.index[0]),
        (FRAME[["n", "x"]].rolling(3), lambda s: s.sum()),
    ],
)
def test_the_rest_runs_in_pandas(parts, function):
    with pytest.warns(uk.FallbackWarning):
        assert_same(uk.apply(parts, function), parts.apply(function))


def test_series_that_pandas_would_align_are_left_to_it():
    def aligned(s):
        return (s.iloc[1:] - s.iloc[:-1]).sum()

    grouped = FRAME.reset_index().groupby("till")["n"]
    assert_same(uk.apply(grouped, aligned), grouped.apply(aligned))


def test_a_failure_names_its_group():
    def inverse(s):
        return 1 / sum(s)

    series = pd.Series([1, 2, -2, 4])
    with pytest.raises(uk.EvaluationError, match=r"in the group of 'b' failed: ZeroDivision"):
        uk.apply(series.groupby([*"abbc"]), inverse)
    with pytest.raises(uk.EvaluationError, match=r"row 2: "):
        uk.apply(series.rolling(2), inverse)
    assert uk.apply(series.groupby([*"abbc"]), inverse, on_error="null").count() == 2
    assert uk.apply(series.rolling(2), inverse, on_error="null").isna().tolist() == [1, 0, 1, 0]
