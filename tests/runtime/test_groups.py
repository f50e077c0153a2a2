"""Aggregates, scans, windows and table functions: what the fuzzer's oracles cannot say."""

import datetime as dt
import pickle
import signal
import threading
import uuid
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import udfkit as uk
from udfkit.runtime import threads
from udfkit.runtime.groups import kernels, numbering

SALES = pa.table(
    {
        "shop": ["b", "a", "b", None, "a", "b"],
        "day": [3, 2, 1, 5, 1, 2],
        "net": [1.0, 2.0, None, 4.0, 8.0, 16.0],
        "tags": [["x"], [], None, ["y", "z"], ["x"], ["w"]],
    }
)


@uk.udf(strict=True)
def inverse_rest(values: list[float]) -> float:
    return 1 / (sum(values) - 10)


@uk.udf(strict=True)
def so_far(values: Sequence[float], start: float = 0.0) -> Iterator[float]:
    for value in values:
        start += value
        yield start


@uk.udf(strict=True)
def small_ones(values: list[float]) -> Iterator[float]:
    return (value for value in values if value < 10)


@uk.udf(strict=True)
def holes(values: list[float | None]) -> int:
    return sum(value is None for value in values)


@uk.udf(strict=True)
def count_down(start: int) -> Iterator[int]:
    yield from range(start - 1, 0, -2)


@uk.udf(strict=True)
def tag_count(tags: list[str]) -> int:
    return len(tags)


@uk.udf(strict=True)
def with_tax(net, rate):
    return net * (1 + rate)


@uk.udf(strict=True)
def span_of(values):
    return max(values) - min(values)


def run(select, data=SALES, **options):
    plan = uk.compile(data, select, **options)
    result = plan(data)
    result.validate(full=True)
    assert result.schema == plan.schema
    assert not plan.replayed
    return result.to_pydict()


def test_what_each_call_collects():
    select = {
        "taxed": "with_tax(sum(net), 0.5)",
        "span": "span_of(day)",
        "holes": "holes(net)",
        "tags": "sum(tag_count(tags))",
        "steps": "so_far(net, count(*) ORDER BY day DESC)",
        "label": "upper(shop) || count(*) FILTER (WHERE day > 1)",
        "none": "inverse_rest(net) FILTER (WHERE day > 4)",
    }
    assert run(select, group_by="shop") == {
        "shop": ["b", "a", None],
        "taxed": [25.5, 15.0, 6.0],
        "span": [2, 1, 0],
        "holes": [1, 0, 0],
        "tags": [2, 1, 2],
        "steps": [[4.0, 20.0], [4.0, 12.0], [5.0]],
        "label": ["B2", "A1", None],
        "none": [None, None, -1 / 6],
    }


def test_the_forms_of_keys():
    table = pa.table({"a b": [1, 2, 3], "n": [1, 1, 2]})
    count = {"rows": "count(*)"}
    assert run(count, table, group_by=["a b"]) == {"a b": [1, 2, 3], "rows": [1, 1, 1]}
    odd = {"odd": [1, 0], "rows": [2, 1]}
    assert run(count, table, group_by="n % 2 AS odd") == odd
    assert run(count, table, group_by={"odd": uk.col("n") % 2}) == odd
    assert run({"odd": "n % 2", **count}, table, group_by="odd") == odd
    assert run(None, table, group_by=uk.col("n") + 1) == {"n + 1": [2, 3]}
    assert run(count, table, where="n > 5", group_by=[]) == {"rows": [0]}
    assert uk.evaluate("count(*)", table, group_by="n").to_pylist() == [2, 1]


KEYS = [
    *(pa.array([7, 0], type) for type in (pa.int8(), pa.uint32(), pa.float16(), pa.float32())),
    *(pa.array(["b" * 20, ""], t) for t in (pa.string(), pa.large_string(), pa.string_view())),
    *(pa.array([Decimal(2), Decimal(-1)], t) for t in (pa.decimal32(5, 1), pa.decimal256(50, 1))),
    pa.array([2**64 - 1, 1], pa.uint64()),
    pa.array([2**63 - 1, -(2**63)]),
    pa.array([b"zz", b"\0a"], pa.binary(2)),
    pa.array([uuid.UUID(int=2**127).bytes, uuid.UUID(int=1).bytes], pa.uuid()),
    pa.array([dt.time(2), dt.time(1)], pa.time32("s")),
    pa.array([1, -1], pa.timestamp("ns", "Asia/Tokyo")),
    pa.array([pa.MonthDayNano([1, 1, 0]), pa.MonthDayNano([0, 30, 1])]),
    pa.array(["y", "x"]).dictionary_encode(),
]


@pytest.mark.parametrize("pair", KEYS, ids=lambda pair: str(pair.type))
def test_a_key_of_any_flat_type(pair):
    high, low, null = pair[:1], pair[1:], pa.nulls(1, pair.type)
    table = pa.table({"key": pa.chunked_array([high, null, low, high, null])})
    grouped = uk.compile(table, {"rows": "count(*)"}, group_by="key")(table)
    assert grouped["key"].equals(table["key"][:3])
    assert grouped["rows"].to_pylist() == [2, 2, 1]
    assert uk.evaluate("row_number() OVER (ORDER BY key)", table).to_pylist() == [2, 4, 1, 3, 5]


def test_texts_that_share_a_hash_stay_apart(monkeypatch):
    def launch(kernel, calls, threads):
        calls = list(calls)
        real(kernel, calls, threads)
        for *_, rows, hashes in calls if kernel is kernels.hash_texts else ():
            hashes[:rows] = 0

    real = numbering.launch
    monkeypatch.setattr(numbering, "launch", launch)
    table = pa.table({"key": ["the same start", "the same stars", "the same start"]})
    assert uk.evaluate("count(*)", table, group_by="key").to_pylist() == [2, 1]


def test_a_malformed_key_is_refused():
    offsets = pa.py_buffer(np.array([0, 2**30, 1], np.int32))
    table = pa.table(
        {"key": pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"a")])}
    )
    with pytest.raises(uk.InputError, match="malformed"):
        uk.evaluate("count(*)", table, group_by="key")


def test_windows_of_users_functions():
    select = {
        "left": "so_far(net, 100) OVER (PARTITION BY shop ORDER BY day)",
        "near": "span_of(day) OVER (ORDER BY day RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
        "share": "net / sum(net) OVER (PARTITION BY shop)",
        "peers": "holes(net) OVER (ORDER BY day)",
    }
    assert run(select, where="day < 5") == {
        "left": [117.0, 110.0, None, 108.0, 116.0],
        "near": [1, 2, 1, 1, 2],
        "share": [1 / 17, 0.2, None, 0.8, 16 / 17],
        "peers": [1, 1, 1, 1, 1],
    }


def test_groups_then_windows_then_unnest():
    select = {"rank": "rank() OVER (ORDER BY sum(net))", "day": "unnest(list(day ORDER BY day))"}
    assert run(select, group_by="shop") == {
        "shop": ["b", "b", "b", "a", "a", None],
        "rank": [3, 3, 3, 2, 2, 1],
        "day": [1, 2, 3, 1, 2, 5],
    }


def test_unnest_pads_and_repeats():
    select = {"day": "day", "tag": "upper(unnest(tags))", "n": "unnest(count_down(day)) + day"}
    assert run(select, where="day <> 2") == {
        "day": [3, 5, 5, 1],
        "tag": ["X", "Y", "Z", "X"],
        "n": [5, 9, 7, None],
    }
    assert run({"n": "unnest(unnest([[day], [], [0, 1]]))"}, SALES[:1]) == {"n": [3, 0, 1]}


def test_unnest_streams_and_groups_wait():
    def batches():
        for batch in SALES.to_batches(2):
            read.append(batch)
            yield batch

    for select, held in ("unnest(tags)", 1), ("sum(day) OVER (PARTITION BY shop)", 3):
        read, plan = [], uk.compile(SALES, {"r": select})
        reader = plan.stream(batches())
        first = reader.read_next_batch()
        assert len(read) == held
        assert pa.Table.from_batches([first, *reader]).equals(plan(SALES))
    counter = uk.compile(SALES, {"n": "count(*)"}, group_by=[])
    assert counter.stream([]).read_all().to_pydict() == {"n": [0]}
    assert counter.stream([SALES.to_pandas()] * 2).read_all().to_pydict() == {"n": [12]}


@pytest.mark.parametrize(
    ("select", "group_by", "row", "words"),
    [
        ("inverse_rest(net)", "shop", 1, r"\(values=\[2.0, 8.0\]\) in the group of shop='a' fail"),
        ("1 // (sum(net) > 12)::INT", "shop", 1, "shop='a'.*by zero"),
        ("inverse_rest(net) OVER (PARTITION BY shop ROWS 1 PRECEDING)", None, 4, "shop='a'"),
        (
            "small_ones(net) OVER (PARTITION BY shop)",
            None,
            2,
            "shop='b'.*each row, and not 0 for 1",
        ),
        ("sum(10 // (day - 5))", [], 3, "by zero"),
    ],
)
def test_a_failure_names_its_group_and_row(select, group_by, row, words):
    options = {"where": "day <> 3", "group_by": group_by}
    with pytest.raises(uk.EvaluationError, match=words) as caught:
        uk.evaluate(select, SALES, **options)
    assert caught.value.row == row


def test_a_failing_group_may_be_null():
    plan = uk.compile(SALES, {"r": "inverse_rest(net)"}, group_by="shop", on_error="null")
    assert plan(SALES)["r"].to_pylist() == [1 / 7, None, -1 / 6]
    assert plan.failed_rows == 1
    tried = run({"r": "TRY(small_ones(net) OVER (PARTITION BY shop))"})
    assert tried == {"r": [None, 2.0, None, 4.0, 8.0, None]}


@pytest.mark.parametrize(
    ("select", "group_by", "words"),
    [
        ("day", "shop", "day has a value for each row, but it is not a key"),
        ("tag_count(tags)", "shop", "tags has a value for each row"),
        ("sum(sum(net))", "shop", "needs a group of rows"),
        ("sum(net)", None, "needs a group of rows"),
        ("sum(nett)", "shop", 'Did you mean "net"'),
        ("sum(shop)", [], 'no "sum" takes'),
        ("max(net, day)", [], 'Did you mean "greatest"'),
        ("corr(net, day)", [], "not built in"),
        ("rank()", "shop", "needs OVER"),
        ("count(*)", "tags", "cannot group or order by tags"),
        ("count(*)", "day AS r", 'both named "r"'),
        ("abs(net) OVER ()", None, "has a value for each row"),
        ("inverse_rest(day) OVER (PARTITION BY day)", None, "collects nothing"),
        ("so_far(net) OVER (ROWS 1 PRECEDING)", None, "takes no frame"),
        ("sum(net) OVER (ROWS day PRECEDING)", None, "is no distance"),
        ("sum(net) OVER (ORDER BY shop RANGE 1 PRECEDING)", None, "measures numbers and times"),
        ("unnest(day)", None, "unnest takes a list or a generator"),
        ("sum(unnest([day]))", [], "outside any aggregate"),
    ],
)
def test_mistakes(select, group_by, words):
    with pytest.raises(uk.BindError, match=words):
        uk.compile(SALES, {"r": select}, group_by=group_by)


def test_a_users_function_keeps_a_built_ins_name(monkeypatch):
    monkeypatch.setattr(uk.registry.DEFAULT, "_users", {})
    uk.udf(lambda day: day * 10, name="rank")
    uk.udf(lambda day: day + 1, name="unnest")
    assert run({"r": "sum(rank(unnest(day)))"}, group_by=[]) == {"r": [200]}


def test_a_pickle_and_an_explanation():
    select = {"r": so_far(uk.fn.sum(uk.col("net"))).over(order_by=uk.col("shop").desc())}
    plan = uk.compile(SALES, select, where="day < 5", group_by="shop")
    assert pickle.loads(pickle.dumps(plan))(SALES).to_pydict() == {
        "shop": ["b", "a"],
        "r": [17, 27],
    }
    assert plan.columns == ["shop", "day", "net"]
    assert "Groups by shop" in plan.explain()
    assert "so_far(list<item: double>) -> list<item: double>: native" in plan.explain()
    assert "call_so_far" in plan.source


def test_frames():
    frame = SALES.to_pandas().set_axis(list("uvwxyz"))
    window = uk.evaluate("sum(net) OVER (PARTITION BY shop ROWS UNBOUNDED PRECEDING)", frame)
    assert window.to_dict() == {"u": 1, "v": 2, "w": 1, "x": 4, "y": 10, "z": 17}
    expected = frame.groupby("shop", sort=False, dropna=False)["net"].sum()
    totals = uk.evaluate("sum(net)", frame, group_by="shop")
    pd.testing.assert_series_equal(totals, expected.rename(None))
    plan = uk.compile(frame, {"net": "sum(net)"}, group_by="shop")
    pd.testing.assert_frame_equal(plan(frame), expected.reset_index())
    assert uk.evaluate("unnest(tags)", frame).index.tolist() == list("uxxyz")
    assert uk.evaluate("count(*)", frame[:0], group_by=[]).tolist() == [0]
    pl = pytest.importorskip("polars")
    assert plan(pl.from_arrow(SALES)).rows() == [("b", 17), ("a", 10), (None, 4)]


@pytest.mark.parametrize("groups", [1, 7, 400_000])
def test_many_rows_on_several_threads(groups, monkeypatch):
    rng, rows, started = np.random.default_rng(0), 600_000, []
    frame = pd.DataFrame({"key": rng.integers(0, groups, rows) * 2**33, "t": rng.permutation(rows)})
    frame["x"] = rng.integers(0, 100, rows).astype(float)
    ordered = frame.sort_values(["key", "t"]).groupby("key")["x"]
    monkeypatch.setattr(threads, "start", lambda x, f=threads.start: started.append(x) or f(x))
    window = "OVER (PARTITION BY key ORDER BY t"
    select = {"scan": f"so_far(x) {window})", "slide": f"sum(x) {window} ROWS 2000 PRECEDING)"}
    result = uk.compile(frame, select | {"run": f"sum(x) {window})"})(frame, threads=3)
    totals = ordered.cumsum()
    slid = totals - totals.shift(2001).where(ordered.cumcount() > 2000, 0)
    np.testing.assert_array_equal(result, pd.concat([totals, slid, totals], axis=1).sort_index())
    assert started


def test_ctrl_c_stops_a_huge_group():
    @uk.udf(strict=True)
    def all_pairs(values: list[int]) -> int:
        return sum(a * b % 7 == 3 for a in values for b in values)

    table = pa.table({"n": np.arange(2**21)})
    plan = uk.compile(table, {"r": "all_pairs(n)"}, group_by="n % 2")
    plan(table[:2])
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        plan(table, threads=2)
    assert plan(table[:4])["r"].to_pylist() == [0, 2]
