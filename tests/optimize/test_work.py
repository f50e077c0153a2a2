"""How much work a plan does: calls are counted, and nothing is timed."""

import collections
import time
from typing import Annotated

import optimize.optimizing  # noqa: F401  (It defines functions.)
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import udfkit as uk
from udfkit.runtime import memos

pytestmark = pytest.mark.filterwarnings("ignore::udfkit.FallbackWarning")
Integers = Annotated[pa.Array, pa.int64()]
Texts = Annotated[pa.Array, pa.string()]
CALLS = collections.Counter()


@uk.udf(volatile=False)
def tallied(text: str) -> str:
    CALLS.update([text])
    if text == "bad":
        raise ValueError("bad text")
    return text.upper()


@uk.udf(batch=True, volatile=False)
def tallied_at_once(texts: Texts) -> Texts:
    CALLS.update(texts.to_pylist())
    return pc.utf8_upper(texts)


@uk.udf(batch=True)
def successor(numbers: Integers) -> Integers:
    return pc.add(numbers, 1)


@pytest.fixture(autouse=True)
def _no_calls_yet():
    CALLS.clear()


def encoded(indices, entries, **others):
    column = pa.DictionaryArray.from_arrays(pa.array(indices, pa.int32()), entries)
    return pa.record_batch({"d": column, **others})


def values(plan, data):
    return plan(data, threads=1)["o"].to_pylist()


ENCODED = encoded([0], ["u"]).schema


# ---- share


@pytest.mark.parametrize(("disable", "calls"), [([], 1), (["share"], 6)])
def test_five_outputs_and_the_filter_share_one_call(disable, calls):
    table = pa.table({"s": ["u", "v", None]})
    select = {f"o{k}": f"tallied(s) = '{k}'" for k in range(5)}
    uk.compile(table.schema, select, "tallied(s) <> 'V'", disable=disable)(table)
    assert dict(CALLS) == {"u": calls, "v": 1}


def test_a_shared_call_stays_under_its_guards():
    table = pa.table({"s": ["bad", "u", "v", "w"], "k": [0, 1, 2, 3]})
    select = {"o": "if(k % 2 = 1, tallied(s), '')", "q": "if(k > 1, tallied(s), '')"}
    assert values(uk.compile(table.schema, select), table) == ["", "U", "", "W"]
    assert dict(CALLS) == {"u": 1, "v": 1, "w": 1}


# ---- recycle


@pytest.mark.parametrize("name", ["tallied", "tallied_at_once"])
def test_an_entry_is_computed_once_and_only_if_a_row_reaches_it(name):
    entries = ["u", "bad", "v", None, "unreached", "w"]
    first = encoded([0, 2, None, 3, 4] * 5000, entries, p=[True, True, True, True, False] * 5000)
    plan = uk.compile(first.schema, {"o": f"if(p, {name}(d), '-')"})
    assert values(plan, first) == ["U", "V", None, None, "-"] * 5000
    assert values(plan, encoded([5, 0], entries, p=[True, True])) == ["W", "U"]
    assert dict(CALLS) == {"u": 1, "v": 1, "w": 1}


@pytest.mark.parametrize("name", ["tallied", "tallied_at_once"])
def test_one_memo_serves_several_branches(name):
    batch = encoded([0, 1, 1, 0] * 5, ["u", "v"], p=[False, True] * 10)
    plan = uk.compile(batch.schema, {"o": f"if(p, {name}(d), '-') || if(p, '-', {name}(d))"})
    for _ in range(2):
        CALLS.clear()
        assert values(plan, batch) == ["-U", "V-", "-V", "U-"] * 5
    assert not CALLS


def test_a_failure_is_remembered():
    batch = encoded([0, 1, 0, 1], ["u", "bad"])
    plan = uk.compile(ENCODED, {"o": "tallied(d)"}, on_error="null")
    assert values(plan, batch) == values(plan, batch) == ["U", None, "U", None]
    assert (dict(CALLS), plan.failed_rows) == ({"u": 1, "bad": 1}, 4)


def test_a_failure_that_was_forgiven_once_is_raised_for_the_row_that_matters():
    batch = encoded([1, 0, 1], ["u", "bad"], p=[False, True, True])
    plan = uk.compile(batch.schema, {"o": "tallied(d) = 'U' AND p"})
    for _ in range(2):
        with pytest.raises(uk.EvaluationError, match=r"row 2: tallied\(text='bad'\)") as caught:
            plan(batch)
        assert isinstance(caught.value.__cause__, ValueError)
    assert values(plan, batch[:2]) == [False, True]


def test_another_dictionary_at_the_same_address():
    memory, plan = bytearray(b"uv"), uk.compile(ENCODED, {"o": "tallied(d)"})
    offsets = pa.array([0, 1, 2], pa.int32()).buffers()[1]
    entries = pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(memory)])
    assert values(plan, encoded([0, 1], entries)) == ["U", "V"]
    memory[:] = b"xy"
    assert values(plan, encoded([0, 1], entries)) == ["X", "Y"]
    assert values(plan, encoded([0], entries[1:])) == ["Y"]


def test_chunks_with_their_own_dictionaries():
    chunks = [encoded([0, 1, 0], entries) for entries in (["u", "v"], ["v", "u"], ["w", None])]
    plan = uk.compile(ENCODED, {"o": "tallied(d)"})
    assert values(plan, pa.Table.from_batches(chunks)) == [*"UVUVUV", "W", None, "W"]


@pytest.mark.parametrize(("width", "count"), [(1, 2000), (1000, 100)])
def test_past_its_budget_a_memo_still_gives_right_answers(monkeypatch, width, count):
    monkeypatch.setattr(memos, "BUDGET", 2**15)
    entries = [f"{k}u" * width for k in range(count)]
    plan, batch = uk.compile(ENCODED, {"o": "tallied(d)"}), encoded([*range(count)] * 2, entries)
    assert values(plan, batch) == [entry.upper() for entry in entries] * 2
    assert (CALLS[entries[0]], CALLS[entries[-1]]) == (1, 2)


def test_threads_agree_with_the_decoded_column():
    batch = encoded([k * k % 1000 for k in range(200_000)], [f"é{k}" for k in range(1000)])
    result = uk.compile(ENCODED, {"o": "echoed(d)"})(batch, threads=2)["o"]
    decoded = batch["d"].dictionary_decode()
    assert result == pc.binary_join_element_wise(decoded, decoded, "")


def test_a_costly_constant_runs_once_and_only_when_it_is_reached():
    schema = pa.schema({"k": pa.int64()})
    plan = uk.compile(
        schema, {"o": "CASE k WHEN 1 THEN tallied('u') WHEN 2 THEN forever(1)::TEXT END"}
    )
    assert values(plan, pa.table({"k": [0]})) == [None]
    assert not CALLS
    assert values(plan, pa.table({"k": [1, 0, 1]})) == ["U", None, "U"]
    assert dict(CALLS) == {"u": 1}


def test_what_comes_from_the_clock_lasts_one_run():
    table = pa.table({"k": [1, 2, 3]})
    plan = uk.compile(table.schema, {"o": "tallied(epoch_us(now())::TEXT)"})
    [first] = set(values(plan, table))
    time.sleep(0.002)
    [second] = set(values(plan, table))
    assert int(first) < int(second)
    assert list(CALLS.values()) == [1, 1]


# ---- lifespans


def test_a_chain_of_50_stages_needs_no_more_buffers_than_one_of_5():
    table = pa.table({"a": [1, None]})

    def buffers(length, disable=()):
        plan = uk.compile(
            table.schema, {"o": "successor(" * length + "a" + ")" * length}, disable=disable
        )
        assert values(plan, table) == [1 + length, None]
        program = plan._executable.schedulers[0].program
        assert len(program.stages) > length
        return len(program.temporaries)

    assert buffers(50) == buffers(5) < buffers(5, ["lifespans"])


# ---- reorder


def order_after(where, batch, disable=()):
    plan = uk.compile(batch.schema, {"o": "s"}, where, disable=disable)
    for _ in range(5):
        CALLS.clear()
        plan(batch, threads=1)
    return [line.partition(": ")[2] for line in plan.explain().split("order\n")[-1].splitlines()]


WORDS = pa.record_batch({"s": ["u" * 200] * 999 + ["v"], "k": range(1000)})


@pytest.mark.parametrize(("disable", "first"), [([], "s = 'v'"), (["reorder"], "reverse(s) <> ''")])
def test_a_filter_learns_to_run_its_selective_condition_first(disable, first):
    assert order_after("reverse(s) <> '' AND s = 'v'", WORDS, disable)[0] == first


def test_a_costly_condition_sees_only_the_rows_that_cheap_ones_leave():
    order_after("tallied(s) = 'V' AND k > 997", WORDS)
    assert CALLS.total() == 2


@pytest.mark.parametrize("condition", ["halvings(k) = 1", "twofold(k) = 2"])
def test_a_users_function_never_moves_ahead_of_an_earlier_condition(condition):
    assert order_after(f"reverse(s) <> '' AND {condition}", WORDS) == [
        "reverse(s) <> ''",
        condition,
    ]
