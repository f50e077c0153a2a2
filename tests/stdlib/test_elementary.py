import ctypes
import decimal
import math
import os
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from fuzz.elementary import ARITIES, arguments, differences, plan_of

import udfkit as uk
from udfkit import native
from udfkit.jit import units
from udfkit.jit.llvm import LANES_OF_MATH
from udfkit.lower import ADDRESS, Session
from udfkit.stdlib import libm
from udfkit.stdlib.elementary.rounding import ESTIMATES
from udfkit.stdlib.elementary.vectors import WIDTH, load, store, where

needs_vectors = pytest.mark.skipif(not libm.fast_path("exp", 1), reason="needs glibc and FMA")


def estimates(name, columns):
    """The high and the low parts. The high is NaN where the estimate does not claim to hold."""
    estimate, arity = ESTIMATES[name][0], len(columns)

    def run(first, last, highs, lows):
        high, low, holds = estimate(*(load(first), load(last))[:arity])
        store(highs, where(holds, high, math.nan))
        store(lows, low)

    unit = units.load_routine(Session().lower(run, *[ADDRESS] * 4).routine)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(unit.address)
    arrays = columns[0], columns[-1], np.empty_like(columns[0]), np.empty_like(columns[0])
    for at in range(0, len(columns[0]), WIDTH):
        call(None, *(array[at:].ctypes.data for array in arrays))
    return arrays[2:]


def sin_and_cos(x):
    """By halving the angle, and then doubling it."""
    small = x / 2**80
    sin, cos = small - small**3 / 6, 1 - small**2 / 2 + small**4 / 24
    for _ in range(80):
        sin, cos = 2 * sin * cos, cos * cos - sin * sin
    return sin, cos


def angle(y, x):
    """One step of Newton's method from the nearest float triples the digits."""
    guess = Decimal(math.atan2(y, x))
    sin, cos = sin_and_cos(guess)
    return guess + (y * cos - x * sin) / (x * cos + y * sin)


TRUE_VALUES = {
    "sin": lambda x: sin_and_cos(x)[0],
    "cos": lambda x: sin_and_cos(x)[1],
    "asin": lambda x: angle(x, (1 - x * x).sqrt()),
    "acos": lambda x: angle((1 - x * x).sqrt(), x),
    "atan": lambda x: angle(x, 1),
    "atan2": angle,
    "exp": Decimal.exp,
    "log": Decimal.ln,
    "log2": lambda x: x.ln() / Decimal(2).ln(),
    "pow": lambda x, y: (+x) ** y,
}


@needs_vectors
@pytest.mark.parametrize("name", ARITIES)
def test_an_estimate_and_the_library_are_within_their_bounds(name):
    columns = arguments(name, np.random.default_rng(1), 6 * WIDTH)
    rows = [row for row in zip(*estimates(name, columns), *columns) if math.isfinite(sum(row[:2]))]
    assert len(rows) > len(columns[0]) / 2
    with decimal.localcontext(decimal.Context(prec=70)):
        for high, low, *args in rows:
            true = TRUE_VALUES[name](*map(Decimal, args))
            ulp = Decimal(math.ulp(float(true * (1 - Decimal(2) ** -54))))
            assert abs(Decimal(high) + Decimal(low) - true) / ulp < ESTIMATES[name][1], args
            assert abs(Decimal(getattr(math, name)(*args)) - true) / ulp < libm.GLIBC_ERRORS[name]


@pytest.mark.parametrize("null_share", [0.0, 0.7])
@pytest.mark.parametrize("name", ARITIES)
def test_results_are_the_librarys(name, null_share):
    assert differences(name, np.random.default_rng(2), 1500, null_share)[1] == []


@needs_vectors
@pytest.mark.parametrize("name", ARITIES)
def test_most_lanes_need_no_call(name):
    class Returned(ctypes.Structure):
        _fields_ = ("status", ctypes.c_int64), ("left", ctypes.c_int64)

    unit = units.load_routine(libm.fast_path(name, ARITIES[name]))
    fast = ctypes.CFUNCTYPE(Returned, *[ctypes.c_void_p] * 4, ctypes.c_int64)(unit.address)
    blocks = np.random.default_rng(3).random((100, 3, LANES_OF_MATH))
    calls = (fast(None, *(x.ctypes.data for x in each), 2**LANES_OF_MATH - 1) for each in blocks)
    assert sum(call.left.bit_count() for call in calls) < 0.15 * len(blocks) * LANES_OF_MATH


@needs_vectors
def test_a_loop_calls_the_vector_form():
    calls = [line for line in plan_of("sin").llvm_ir.splitlines() if " call " in line]
    assert any(f"@kept.many.sin.{libm.fast_path('sin', 1).symbol}(" in line for line in calls)


def test_a_formula_with_branches_has_cpythons_bits():
    @uk.udf
    def formula(a: float, b: float) -> float:
        half = math.sin(a / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(b / 2) ** 2
        return math.asin(math.sqrt(half)) if 0 < half < 0.3 else math.log(abs(a)) * math.exp(b)

    a, b = np.random.default_rng(4).uniform(-2, 2, (2, 20_001)).tolist()
    table = pa.table({"a": a, "b": b})
    result = uk.compile(table.schema, {"r": formula(uk.col("a"), uk.col("b"))})(table)
    assert result["r"].to_pylist() == list(map(formula, a, b))


@pytest.mark.parametrize("exponent", [2, 0.5, 3, 4, 7, 12])
def test_constant_powers_have_the_librarys_bits(exponent):
    @uk.udf(strict=True)
    def in_a_loop(values: list[float]) -> list[float]:
        return [native.libm("pow", value, exponent) for value in values]

    random = np.random.default_rng(5)
    values = np.ldexp(random.uniform(-1, 2, 200_000), random.integers(-200, 200, 200_000)).tolist()
    values += [0.0, -0.0, 5e-324, 1e-160, 1e155, math.inf, -math.inf, math.nan, 2.0**27 - 1]
    expected = np.array(in_a_loop(values)).tobytes()
    assert in_a_loop(pa.array([values])).flatten().to_numpy().tobytes() == expected
    table = pa.table({"x": values, "y": np.zeros(len(values))})
    for factor in "", " * cos(y)":  # The second makes the loop 32 rows wide.
        result = uk.evaluate(f"pow(x, {exponent}){factor}", table)
        assert result.to_numpy().tobytes() == expected


@pytest.mark.parametrize("version", ["glibc 2.27", "glibc 2.9", "musl 9.0", "", None])
def test_another_library_is_always_called(version, monkeypatch):
    monkeypatch.setattr(os, "confstr", lambda name: version, raising=False)
    assert libm.fast_path.__wrapped__("sin", 1) is None
