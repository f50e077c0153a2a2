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
