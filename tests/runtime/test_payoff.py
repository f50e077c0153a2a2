"""Work starts in CPython and is compiled when that pays. Nothing but the time shows which."""

import itertools
import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pandas as pd
import pyarrow as pa
import pytest
from rowwise.same import assert_same, python_calls
from support.switching import switching_at

import udfkit as uk
from udfkit.runtime import payoff

TABLE = pa.table({"n": [4, None, 0, 7, 2, 9], "s": ["a", "b", None, "é", "", "f"]})
BATCH = TABLE.to_batches()[0]
ROWS = pytest.mark.parametrize("row", [0, 1, 3, 6])


def modules_after(script):
    script = textwrap.dedent(script) + "import sys; print(*sys.modules)"
    settings = os.environ | {"UDFKIT_COMPILE": "auto"}
    ran = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True)
    assert not ran.stderr
    return set(ran.stdout.decode().split())


def test_small_work_needs_no_compiler():
    assert not {"numba", "llvmlite", "udfkit.lower"} & modules_after("""
        import pandas as pd, pyarrow as pa, udfkit as uk
        frame = pd.DataFrame({"n": range(500)})
        assert uk.apply(frame, lambda row: row.n * 2).sum() == 249500
        assert uk.evaluate("n * 2", frame, where="n < 3").tolist() == [0, 2, 4]
        assert uk.Filter(pa.schema({"n": pa.int8()}), "n > 1")
    """)


def test_a_small_call_of_a_function_needs_only_the_front_end():
    assert "numba" not in modules_after("""
        import pyarrow as pa, udfkit as uk
        @uk.udf
        def twice(n: int) -> int:
            return 2 * n
        assert twice(pa.array([1])) == uk.apply(pa.array([1]), lambda n: n + 1)
        plan = uk.compile(pa.schema({"n": pa.int8()}), {"r": "twice(n)"})
        assert "interpreted, until compiling pays" in plan.explain()
    """)


@ROWS
@pytest.mark.parametrize("data", [TABLE, BATCH], ids=type)
def test_a_plan_gives_the_same_either_way(row, data):
    def run():
        select = {"s": "s", "r": "[8 // n]", "t": "upper(s)"}
        plan = uk.compile(TABLE.schema, select, "n <> 7 OR n IS NULL", on_error="null")
        return plan(data), plan.failed_rows, plan.explain().split()[1]

    with switching_at(row):
        got = run()
    assert got == (*run()[:2], "compiled" if row < 6 else "interpreted,")


@ROWS
def test_rows_keep_their_numbers(row):
    with switching_at(row):
        selection = uk.Filter(TABLE.schema, "n > 1").evaluate(BATCH)
        projector = uk.Projector(TABLE.schema, {"r": "n + 1", "s": "s"})
        chosen = projector.evaluate(BATCH, uk.SelectionVector([5, 0, 3, 0, 4]))
        with pytest.raises(uk.EvaluationError, match=r"row 3: CAST\('é' AS"):
            uk.compile(TABLE.schema, {"r": "IF(n = 7, s::INT, 0)"})(TABLE)
    assert selection.to_array().to_pylist() == [0, 3, 4, 5]
    assert chosen.to_pydict() == {"r": [10, 5, 8, 5, 3], "s": ["f", "a", "é", "a", ""]}


@ROWS
@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_volatile_call_runs_once_for_a_row(row):
    seen = []

    def noted(n):
        if n is None or n != 2:
            seen.append(n)
        return 1

    with switching_at(row):
        uk.compile(TABLE.schema, {"r": uk.udf(noted)(uk.col("n"))})(TABLE)
        uk.apply(TABLE["n"], noted)
        uk.apply(pd.Series(TABLE["n"].to_pylist(), dtype=object), noted)
    assert seen == [4, None, 0, 7, 9] * 3


def test_groups_and_windows_change_over_too():
    values = pd.Series(range(600), dtype=float)

    def spread(part):
        return part.max() - part.min()

    for parts in values.groupby(values // 3), values.rolling(3):
        with switching_at(0):
            assert python_calls(spread, lambda parts=parts: uk.apply(parts, spread)) in (0, 64)
        with switching_at(0):
            assert_same(uk.apply(parts, lambda part: part.sum()), parts.apply(sum))


def test_many_small_calls_add_up():
    account = payoff.Account("many small calls", 1)
    account.charge(10, 0.001)
    assert not account.pays(10)
    for _ in range(2000):
        account.charge(10, 0.001)
    assert account.pays(10)


@pytest.mark.parametrize(
    ("held_up", "done"), [*(({step}, 10**6) for step in range(4)), (range(9), 64), ({1, 2}, 288)]
)
def test_one_slow_step_is_no_reason_to_compile(monkeypatch, held_up, done):
    clock, steps = [0.0], itertools.count()
    monkeypatch.setattr(payoff, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(payoff, "_SECONDS", dict.fromkeys(payoff._SECONDS, 1))

    def step(start, stop):
        clock[0] += 5e-4 + (stop - start) * 1e-7 + 0.06 * (next(steps) in held_up)

    assert payoff.Account("one slow step", 1).start(10**6, step) == done


def test_evaluate_finds_its_plan_again_unless_its_meaning_has_changed():
    factor = 2

    @uk.udf
    def payoff_scaled(n: int) -> int:
        return n * factor

    def first():
        return uk.evaluate("payoff_scaled(n)", TABLE)[0].as_py()

    assert first() == 8
    assert python_calls(uk.Plan.__init__.__globals__["Recipe"].bind, first) == 0
    factor = 3
    assert first() == 12
    uk.udf(lambda n: -n, name="payoff_scaled", skip_nulls=True)
    assert first() == -4


@pytest.mark.parametrize("row", [0, 3, 6])
def test_progress(row, capsys):
    with switching_at(row):
        assert uk.compile(TABLE.schema, {"n": "n + 0"})(BATCH, progress=True) == BATCH.select([0])
        assert "100%" in capsys.readouterr().err
        uk.apply(pd.Series(range(6)), lambda n: n - row, progress=True)
        assert "100%" in capsys.readouterr().err


def test_a_mode_that_is_neither(monkeypatch):
    monkeypatch.setenv("UDFKIT_COMPILE", "lazy")
    with pytest.raises(uk.InputError, match='"auto" or "eager"'):
        uk.compile(TABLE.schema, {"n": "n"})


def test_rows_that_are_known_to_follow_count(monkeypatch):
    monkeypatch.setenv("UDFKIT_COMPILE", "auto")
    monkeypatch.setattr(payoff, "account_of", payoff.Account)
    batch = pa.record_batch({"n": pa.arange(0, 20_000)})
    for to_come, way in (0, "interpreted,"), (10**12, "compiled"):
        monkeypatch.setattr(payoff, "_SECONDS", dict.fromkeys(payoff._SECONDS, 100))
        plan = uk.compile(batch.schema, {"r": "n + 1"})
        assert plan._on_part(batch, None, to_come)["r"] == pa.arange(1, 20_001)
        assert plan.explain().split()[1] == way


@ROWS
def test_a_stop_iteration_fails_its_row_and_ends_no_loop(row):
    @uk.udf
    def first_vowel(s: str) -> str:
        return next(c for c in s if c in "aé")

    with switching_at(row):
        assert uk.evaluate(first_vowel(uk.col("s")), TABLE, on_error="null").to_pylist() == [
            *("a", None, None, "é", None, None)
        ]


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_a_lone_call_that_does_not_compile_stays_in_cpython():
    seen = []

    @uk.udf
    def noted(n: int, s: str | None) -> int:
        seen.append(eval("n"))
        return 28 // n

    select = {"r": noted(uk.col("n"), uk.col("s")), "s": "s"}
    plan = uk.compile(TABLE.schema, select, on_error="null")
    assert plan(TABLE)["r"].to_pylist() == [7, None, None, 4, 14, 3] and plan.failed_rows == 1
    assert "since nothing compiles" in plan.explain()
    with pytest.raises(uk.EvaluationError, match=r"row 2: noted\(n=0, s=None\) failed"):
        uk.compile(TABLE.schema, select)(TABLE)
    assert seen == [4, 0, 7, 2, 9, 4, 0]
