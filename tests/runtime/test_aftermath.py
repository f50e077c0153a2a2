"""What one batch or one interrupted run leaves in a worker does not reach the next."""

from functools import partial
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import udfkit as uk
from udfkit.runtime import parcels, worker


@pytest.fixture
def interrupt(monkeypatch):
    """Set its "before" or "after" for one Ctrl-C on that side of the compiled driver."""
    compiled, moments = worker.compiled, set()

    def strike(moment):
        if moment in moments:
            moments.remove(moment)
            raise KeyboardInterrupt

    def interrupted(drive, address):
        strike("before")
        status = drive(address)
        strike("after")
        return status

    def with_strikes(function):
        code = compiled(function)
        return code if function is parcels.release else partial(interrupted, code)

    monkeypatch.setattr(worker, "compiled", with_strikes)
    return moments


@pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
def test_an_error_does_not_blame_a_caught_failure_of_an_earlier_batch():
    @uk.udf(volatile=False)
    def twelfth(n: int) -> int:
        return eval("12 // n")

    rows = (0, "1"), (1, "x")
    table = pa.Table.from_batches(
        pa.record_batch({"n": [n], "s": [s], "passed": [[n]]}) for n, s in rows
    )
    select = {"passed": "passed", "r": "CASE WHEN n > 0 THEN twelfth(n) + CAST(s AS INT) END"}
    plan = uk.compile(table.schema, select | {"caught": "TRY(twelfth(n))"}, "n >= 0")
    with pytest.raises(uk.EvaluationError, match="row 1: CAST"):
        plan(table)


@pytest.mark.parametrize("make", [pa.table, pa.record_batch])
def test_ctrl_c_before_the_driver_lets_go_of_the_input(interrupt, make):
    plan = uk.compile(pa.schema({"n": pa.int64()}), {"r": "n + 1"})
    before = pa.total_allocated_bytes()
    data = make({"n": range(10**5)})
    interrupt.add("before")
    with pytest.raises(KeyboardInterrupt):
        plan(data, threads=1)
    del data
    assert pa.total_allocated_bytes() < before + 10**5


def test_ctrl_c_after_a_failure_leaves_no_entry_half_computed(interrupt):
    @uk.udf(batch=True, volatile=False)
    def shouted(text: Annotated[pa.Array, pa.string()]) -> Annotated[pa.Array, pa.string()]:
        return pc.utf8_upper(text)

    words = pa.array(["a", "b", "c"]).dictionary_encode()
    bad, good = (pa.record_batch({"d": words, "s": [first, "1", "1"]}) for first in "x1")
    plan = uk.compile(bad.schema, {"r": "length(shouted(d)) + CAST(s AS INT)"})
    interrupt.add("after")
    with pytest.raises(KeyboardInterrupt):
        plan(bad)
    assert plan(good)["r"].to_pylist() == [2, 2, 2]


def _repeating(select, batch):
    """A plan that has been called often enough to take the shortest way, and its scheduler."""
    plan = uk.compile(batch.schema, {"r": select})
    for _ in range(12):
        plan(batch)
    (scheduler,) = plan._executable.schedulers
    return plan, scheduler


@uk.udf(strict=True)
def aftermath_power(n: int) -> int:
    return n**9 % 1000 // n


def test_a_repeated_call_that_declines_is_replayed_and_counted_once():
    small, large, bad = (pa.record_batch({"n": [3, n]}) for n in (4, 999, 0))
    plan, scheduler = _repeating("aftermath_power(n)", small)
    for turn in range(1, 4):
        assert scheduler.repeaters
        assert plan(large)["r"].to_pylist() == [227, aftermath_power(999)]
        assert scheduler.replayed == {"aftermath_power": turn} and not scheduler.repeaters
        with pytest.raises(uk.EvaluationError, match="row 1: aftermath_power"):
            plan(bad)
        assert plan(small)["r"].to_pylist() == [227, 36]


def test_a_volatile_call_is_never_made_twice_for_a_row():
    seen = []

    @uk.udf
    def noted(n: int) -> int:
        seen.append(n)
        return n

    with pytest.warns(uk.FallbackWarning):
        _, scheduler = _repeating(noted(uk.col("n")) + 1, pa.record_batch({"n": [7]}))
    assert seen == [7] * 12 and not scheduler.repeaters
    assert not _repeating("n + random()", pa.record_batch({"n": [7]}))[1].repeaters


def test_repeated_calls_come_to_the_fast_form():
    one, many = (pa.record_batch({"s": ["aé"] * rows}) for rows in (1, 1024))
    plan, scheduler = _repeating("upper(s)", one)
    first = scheduler.program.code
    assert scheduler.repeaters
    for _ in range(130):
        assert plan(many)["r"].unique().to_pylist() == ["AÉ"]
    (repeater,) = scheduler.repeaters
    assert repeater[0]._code is scheduler.program.code is not first
