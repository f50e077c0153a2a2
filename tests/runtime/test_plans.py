"""Plans, filters and projectors, through the public interface."""

import math
import pprint
import re
import signal
import threading

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import udfkit as uk
from udfkit.runtime import scheduler

ROWS = 300_000
NUMBERS = pa.array(np.arange(ROWS), mask=np.arange(ROWS) % 11 == 0)
BIG = pa.record_batch({"n": NUMBERS})
SMALL = pa.record_batch({"n": [4, None, 0, 2]})
RATE = 2


@pytest.fixture(autouse=True)
def always_worth_a_thread(monkeypatch):
    monkeypatch.setattr(scheduler, "_WORTH_A_THREAD", 1)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("where", [None, "n % 3 = 0"])
def test_result_is_the_same_for_any_threads(threads, where):
    plan = uk.compile(BIG.schema, {"next": "n + 1", "big": "n > 1000"}, where)
    kept = NUMBERS if where is None else NUMBERS.filter(np.arange(ROWS) % 3 == 0).drop_null()
    expected = pa.table({"next": pc.add(kept, 1), "big": pc.greater(kept, 1000)})
    assert pa.table(plan(BIG, threads=threads)) == expected
    small_batches = pa.Table.from_batches(pa.table(BIG).to_batches(999))
    assert plan(small_batches, threads=threads) == expected


@pytest.mark.parametrize("threads", [1, 4])
def test_error_names_the_lowest_failing_row_before_any_filter(threads):
    @uk.udf
    def picky(n: int) -> int:
        if n % 70_001 == 70_000:
            raise ValueError(f"{n} is unlucky")
        return n

    table = pa.Table.from_batches(pa.table(BIG).to_batches(9_999))
    plan = uk.compile(BIG.schema, {"r": picky(uk.col("n"))}, "n > 100000")
    for run in (lambda: plan(table, threads=threads), plan.stream(table.to_reader()).read_all):
        with pytest.raises(uk.EvaluationError) as caught:
            run()
        assert str(caught.value).startswith(
            "row 140001: picky(n=140001) failed: ValueError: 140001"
        )
        assert caught.value.row == 140_001
        assert caught.value.__cause__.__traceback__


def test_on_error_null_counts_rows_and_replays_nothing():
    plan = uk.compile(SMALL.schema, {"q": "8 // n", "r": "n"}, on_error="null")
    assert plan(SMALL).to_pydict() == {"q": [2, None, None, 4], "r": [4, None, 0, 2]}
    assert (plan.failed_rows, plan.replayed) == (1, {})


def test_a_column_without_nulls_gets_no_bitmap():
    assert uk.evaluate("n + 1", pa.record_batch({"n": [1]})).buffers()[0] is None


def test_outputs_come_from_the_pool_and_go_back():
    plan = uk.compile(BIG.schema, {"r": "n + 1"})
    before = pa.total_allocated_bytes()
    result = plan(BIG)
    assert pa.total_allocated_bytes() - before >= 8 * ROWS
    del result
    assert pa.total_allocated_bytes() == before


def test_empty_inputs():
    plan = uk.compile(SMALL.schema, {"r": "CAST(n AS VARCHAR)", "n": "n"}, "n > 100")
    for data in (SMALL, SMALL.slice(0, 0), SMALL.schema.empty_table()):
        plan(data).validate(full=True)
        assert plan(data).to_pydict() == {"r": [], "n": []}


def test_a_plan_keeps_the_constants_it_was_compiled_with(monkeypatch):
    @uk.udf(strict=True)
    def scaled(n: int) -> int:
        return n * 2**62 * RATE // 2**62  # Declined, so that the replay is seen to agree.

    plan = uk.compile(SMALL.schema, {"r": scaled(uk.col("n"))})
    monkeypatch.setitem(globals(), "RATE", 3)
    assert plan(SMALL)["r"].to_pylist() == [8, None, 0, 4]
    assert plan.replayed == {"scaled": 2}
    assert uk.evaluate(scaled(uk.col("n")), SMALL).to_pylist() == [12, None, 0, 6]


def test_a_filter_keeps_its_constants_at_every_width(monkeypatch):
    @uk.udf(strict=True)
    def is_over_rate(n: int) -> bool:
        return n > RATE

    kept = uk.Filter(SMALL.schema, "is_over_rate(n)")
    monkeypatch.setitem(globals(), "RATE", -1)
    for bits in 16, 32, 64:
        assert kept.evaluate(SMALL, bits=bits).to_array().to_pylist() == [0]


def test_what_cannot_be_compiled_runs_once_for_each_row_that_reaches_it():
    seen = []

    def logged(n: int) -> int:
        seen.append(pprint.pformat(n))
        return 8 // n

    with pytest.raises(uk.CompileError, match=r"(?s)pprint.pformat\(\).*line \d+"):
        uk.compile(SMALL.schema, {"r": uk.udf(logged, strict=True)(uk.col("n"))})
    with pytest.warns(uk.FallbackWarning, match="pprint.pformat") as warned:
        plan = uk.compile(SMALL.schema, {"r": uk.udf(logged)(uk.col("n"))}, "n <> 2")
    with pytest.raises(uk.EvaluationError, match=r"row 2: logged\(n=0\)"):
        plan(SMALL)
    assert (seen, len(warned)) == (["4", "0"], 1)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_kernel_and_the_plan_lives_on(threads):
    @uk.udf(strict=True)
    def spin(n: int) -> int:
        while n > 100_000:
            pass
        return n

    plan = uk.compile(BIG.schema, {"r": spin(uk.col("n"))})
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        plan(BIG, threads=threads)
    assert plan(SMALL)["r"] == SMALL["n"]


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_filter_then_project(bits):
    kept = uk.Filter(SMALL.schema, "n > 0").evaluate(SMALL, bits=bits)
    assert (kept.bits, kept.to_array().to_pylist()) == (bits, [0, 3])
    projector = uk.Projector(SMALL.schema, {"q": "8 // n", "n": "n"})
    assert projector.evaluate(SMALL, selection=kept).to_pydict() == {"q": [2, 4], "n": [4, 2]}
    shuffled = uk.SelectionVector([3, 1, 3, 0], bits)
    assert projector.evaluate(SMALL, shuffled)["q"].to_pylist() == [4, None, 4, 2]
    assert len(projector.evaluate(SMALL, uk.SelectionVector([], bits))) == 0


PLAN = {"r": "n + 1"}
BAD_INPUT = {
    'no column "n".*Did you mean "N"': lambda p: p(pa.table({"N": [1]})),
    '"n" is double, but the plan was compiled for int64': lambda p: p(pa.table({"n": [1.0]})),
    "threads is a positive integer": lambda p: p(SMALL, threads=0),
    "not int": lambda p: p(5),
    "on_error is": lambda p: uk.compile(SMALL.schema, PLAN, on_error="skip"),
    "too narrow for 300,000": lambda p: uk.Filter(BIG.schema, "n > 0").evaluate(BIG, bits=16),
    "out of range": lambda p: uk.Projector(SMALL.schema, PLAN).evaluate(SMALL, [4]),
    "16, 32 or 64 bits": lambda p: uk.SelectionVector([1], bits=[16]),
    "positive integer, not 0": lambda p: p.stream([SMALL], threads=0),
    "a list of passes": lambda p: uk.compile(SMALL.schema, PLAN, disable=None),
    "row number -1": lambda p: uk.SelectionVector([-1]),
    "has nulls": lambda p: uk.compile(pa.schema([("n", pa.int64(), False)]), PLAN)(SMALL),
}


@pytest.mark.parametrize("message", BAD_INPUT)
def test_bad_input_names_its_cause(message):
    with pytest.raises(uk.InputError, match=message):
        BAD_INPUT[message](uk.compile(SMALL.schema, PLAN))


@pytest.mark.parametrize("expression", ["a + b", "x * x + 1e0", "a < b AND x > 0e0"])
def test_arithmetic_and_comparisons_vectorise(expression):
    schema = pa.schema({"a": pa.int64(), "b": pa.int64(), "x": pa.float64()})
    assert "vector.body" in uk.compile(schema, {"r": expression}).llvm_ir


def test_can_fail_is_what_the_compiler_finds():
    @uk.udf
    def halved(n: int) -> int:
        return n // 2

    assert not uk.registry.lookup("halved", [pa.int64()]).can_fail
    assert uk.registry.lookup("+", [pa.int64()] * 2).can_fail
    assert not uk.registry.lookup("+", [pa.float64()] * 2).can_fail


def test_streamed_outputs_equal_plain_ones():
    rows = 2**20 + 77  # With 33 bytes to a row, enough to be streamed.
    n = pa.array(np.arange(rows), mask=np.arange(rows) % 5 == 0)
    select = {"wide": "CAST(n AS DECIMAL(20, 0))", "byte": "CAST(n % 100 AS TINYINT)", "n": "n + 0"}
    plan = uk.compile(BIG.schema, select)
    columns = [
        n.cast(pa.decimal128(20, 0)),
        pa.array(np.arange(rows) % 100, mask=np.arange(rows) % 5 == 0),
        n,
    ]
    expected = pa.table(columns, names=list(select)).cast(plan.schema)
    assert plan(pa.table({"n": n})) == pa.table(plan(pa.record_batch({"n": n}))) == expected


def test_grouped_math_calls_are_cpythons_and_skip_unreached_rows():
    @uk.udf(strict=True)
    def curve(x: float) -> float:
        return math.sin(x) ** 2 + (math.log(x) if x > -0.5 else math.exp(x))

    values = [None if k % 7 == 0 else k / 50 - 2 for k in range(300)]
    table = pa.table({"x": values})
    plan = uk.compile(table.schema, {"r": curve(uk.col("x"))}, on_error="null")
    expected = [None if x is None or -0.5 < x <= 0 else curve(x) for x in values]
    assert plan(table)["r"].to_pylist() == expected
    assert re.search(r"call .*@kept.many.sin", plan.llvm_ir)
