"""In a plan, a branch that does not compile costs only its rows, and acts as it does in CPython."""

import pyarrow as pa
import pytest

import udfkit as uk

pytestmark = pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
NUMBERS = pa.table({"n": range(200_000)})
FACTOR = 2


def plan_of(function):
    return uk.compile(NUMBERS.schema, {"r": uk.udf(function)(uk.col("n"))})


def test_its_effects_happen_once_in_order_and_not_past_a_failure():
    seen = []

    def noted(n: int) -> int:
        if n % 50_000 == 7:
            seen.append(n)
        return 1 // (n - 120_000)

    with pytest.warns(uk.FallbackWarning, match="part of noted"):
        plan = plan_of(noted)
    with pytest.raises(uk.EvaluationError, match="row 120000"):
        plan(NUMBERS)
    assert seen == [7, 50_007, 100_007]
    assert plan.replayed["noted"] <= 4
    assert "partly native" in plan.explain()


def test_it_may_write_what_the_other_rows_read():
    state = {"last": 0}

    def carried(n: int) -> int:
        if n % 3 == 2:
            state["last"] = n
        return state["last"]

    assert plan_of(carried)(NUMBERS[:7])["r"].to_pylist() == [0, 0, 2, 2, 2, 5, 5]


def test_each_call_sees_the_globals_of_the_day(monkeypatch):
    def scaled(n: int) -> int:
        if n < 0:
            print(n)
        return n * FACTOR

    plan = plan_of(scaled)
    assert (plan(NUMBERS[:2])["r"].to_pylist(), plan.replayed) == ([0, 2], {})
    monkeypatch.setitem(globals(), "FACTOR", 5)
    assert plan(NUMBERS[:2])["r"].to_pylist() == [0, 5]
