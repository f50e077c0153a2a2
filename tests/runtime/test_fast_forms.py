"""A stage's fast form gives what its general form does, and leaves it the blocks that it must."""

import functools
import itertools
import math
import operator
import random
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.samples import chunked

import udfkit as uk
from udfkit.runtime import scheduler

ROWS = 5000
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def from_the_first_row(monkeypatch):
    monkeypatch.setattr(scheduler, "WORTH_FAST_FORMS", 0)


def shares(rng):
    """Whether each row is kept: runs of none, few, half, most and all."""
    runs = (rng.choice([0, 0.02, 0.3, 0.9, 1]) for _ in range(ROWS // 1000))
    return [rng.random() < share for share in [1, *runs] for _ in range(1000)][:ROWS]


FLAT = {
    pa.int8(): lambda n: n % 100,
    pa.uint16(): lambda n: n,
    pa.float32(): float,
    pa.int64(): lambda n: n << 40,
    pa.bool_(): lambda n: n % 3 == 0,
    pa.decimal128(30, 2): lambda n: Decimal(n << 70) / 100,
    pa.month_day_nano_interval(): lambda n: pa.MonthDayNano((n, -n, n << 33)),
    pa.null(): lambda n: None,
}


@pytest.mark.parametrize("seed", range(3))
def test_kept_rows_are_gathered(seed):
    rng = random.Random(seed)
    columns = {
        f"c{at}": [None if rng.random() < 0.1 * seed else make(n) for n in range(ROWS)]
        for at, make in enumerate(FLAT.values())
    }
    arrays = {name: chunked(columns[name], kind, rng) for name, kind in zip(columns, FLAT)}
    table = pa.table({**arrays, "keep": (keep := shares(rng))})
    plan = uk.compile(table.schema, {name: name for name in columns}, "keep")
    assert plan(table) == table.drop_columns("keep").filter(keep)
    assert "gathered(" in plan.source


def test_a_gathered_row_that_fails_is_named_by_its_place_in_the_input():
    numbers = [2**62 if n in (1400, 1407, 3500) else n for n in range(ROWS)]
    table = pa.table({"n": numbers, "at": range(ROWS)})
    with pytest.raises(uk.EvaluationError) as caught:
        uk.compile(table.schema, {"r": "n * 2"}, '"at" % 7 = 0 AND "at" <> 1400')(table)
    assert caught.value.row == 1407
    plan = uk.compile(table.schema, {"r": "n * 2"}, '"at" % 7 = 0', on_error="null")
    assert plan(table)["r"].to_pylist() == [None if n == 2**62 else 2 * n for n in numbers[::7]]
    assert plan.failed_rows == 3 and "report_gathered" in plan.source


def test_a_gathered_row_that_declines_is_replayed():
    @uk.udf(strict=True)
    def third(n: int) -> int:
        return n * n // 2**70

    table = pa.table({"n": [2**40 if n == 2001 else n for n in range(ROWS)], "at": range(ROWS)})
    plan = uk.compile(table.schema, {"r": third(uk.col("n"))}, '"at" % 3 = 0')
    assert plan(table)["r"].to_pylist() == [1024 * (n == 2001) for n in range(0, ROWS, 3)]
    assert plan.replayed == {"third": 1}


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
@pytest.mark.parametrize("where", [None, "keep"])
def test_text_is_copied_in_runs(kind, where):
    rng = random.Random(0)
    words = [None, "", "Az@[`{", "b" * 32, "C" * 33, "dE" * 32, "f" * 65, "G" * 200]
    texts = rng.choices(words, k=ROWS)
    texts[2500] = "École"
    table = pa.table({"s": chunked(texts, kind, rng), "keep": shares(rng)})
    plan = uk.compile(table.schema, {"s": "s", "low": "lower(s)", "up": "upper(s)"}, where)
    got, kept = plan(table), table.filter(table["keep"]) if where else table
    got.validate(full=True)
    wanted = [kept["s"], pc.utf8_lower(kept["s"]), pc.utf8_upper(kept["s"])]
    assert [x.to_pylist() for x in got.columns] == [x.to_pylist() for x in wanted]
    assert plan.source.count("copied in runs") == 2 + bool(where)


def longest(words):
    return max((word for word in words or () if word is not None), key=len, default="")


def padded(numbers):
    if numbers is not None and len(numbers) < 3:
        numbers.append(None)
    return None if numbers is None else len(numbers)


def test_plain_lists():
    rng = random.Random(0)
    sizes = [rng.choice([0, 1, 2, 5, 59, 60, 61, 300]) for _ in range(ROWS)]
    numbers = [None if n % 11 == 0 else list(range(n, n + size)) for n, size in enumerate(sizes)]
    words = [row and ["x" * (n % 40) for n in row] for row in numbers]
    numbers[2500], words[2500], words[3700] = [1, None], ["a", None], ["éé", "abc"]
    columns = {"n": numbers, "narrow": numbers, "w": words}
    kinds = pa.list_(pa.int64()), pa.large_list(pa.int32()), pa.list_(pa.string())
    table = pa.table(
        {name: chunked(columns[name], kind, rng) for name, kind in zip(columns, kinds)}
    )
    select = {"n": "list_max(n)", "narrow": "list_count(narrow)", "size": "len(w)"}
    select["w"] = uk.udf(longest, strict=True, returns=pa.string())(uk.col("w"))
    plan = uk.compile(table.schema, select)
    present = [row and [n for n in row if n is not None] for row in numbers]
    assert plan(table).to_pydict() == {
        "n": [max(row) if row else None for row in present],
        "narrow": [None if row is None else len(row) for row in present],
        "size": [None if row is None else len(row) for row in words],
        "w": [longest(row) for row in words],
    }
    assert "vetted(" in plan.source and not plan.replayed


def test_a_function_that_puts_none_in_its_list():
    table = pa.table({"n": [[1], None, [1, 2, 3]] * 100})
    plan = uk.compile(
        table.schema, {"r": uk.udf(padded, strict=True, returns=pa.int64())(uk.col("n"))}
    )
    assert plan(table)["r"].to_pylist() == [2, None, 3] * 100


@pytest.mark.parametrize("expression", ["lower(s)", "list_count(words)"])
@pytest.mark.parametrize("offset", [-5, 7, 10**6])
def test_malformed_offsets_are_not_plain(expression, offset):
    offsets = list(range(0, 2002, 2))
    offsets[100] = offset
    buffers = [None, pa.array(offsets, pa.int32()).buffers()[1]]
    texts = pa.Array.from_buffers(pa.string(), 1000, [*buffers, pa.py_buffer(bytes(2000))])
    items = pa.array(["a"] * 2000)
    words = pa.Array.from_buffers(pa.list_(pa.string()), 1000, buffers, children=[items])
    with pytest.raises(uk.InputError, match="malformed"):
        uk.evaluate(expression, pa.table({"s": texts, "words": words}))


def totals(xs: list[float], ns: list[int]) -> tuple[float, float, str, str]:
    mixed = (x if at % 3 else n for at, (x, n) in enumerate(zip(xs, ns), len(xs)))
    return sum(xs), sum(xs, -0.0), repr(sum(x * 2 for x in xs)), repr(sum(mixed))


def test_floats_are_summed_in_order():
    rng = random.Random(0)
    pool = [-0.0, -0.0, 0.1, 1e16, -1e16, 3.3, 1e308]
    lists = [rng.choices(pool[: rng.choice([2, 7])], k=n % 26) for n in range(ROWS)]
    table = pa.table({"xs": lists, "ns": [list(range(len(row))) for row in lists]})
    assert uk.verify(uk.udf(totals, strict=True), table)
    wanted = [functools.reduce(operator.add, row, 0.0) if row else None for row in lists]
    assert repr(uk.evaluate("list_sum(xs)", table).to_pylist()) == repr(wanted)


def test_a_sum_of_integers_is_known_to_be_one():
    assert uk.udf(lambda ns: sum(n for n in ns))(pa.array([[1, 2]])) == pa.array([3])


def amended(words: list[str]) -> str:
    if len(words) == 2:
        words[0] += "!"
    return "/".join(word[::-1] + word[:1] * len(word) for word in words)


def test_a_list_of_ascii_is_shared_until_it_is_changed():
    rng = random.Random(0)
    words = ["", "a", "abcdefgh" * 4, "abcdefgh" * 4 + "i", "xyz"]
    lists = [rng.choices(words, k=n % 4) for n in range(ROWS)]
    lists[2500] = ["éa", "b"]
    call = uk.udf(amended, strict=True)(uk.col("w"))
    plan = uk.compile(table := pa.table({"w": lists}), {"r": call, "after": "w[1]"})
    firsts = [row[0] if row else None for row in lists]
    assert plan(table).to_pydict() == {"r": [amended([*row]) for row in lists], "after": firsts}
    assert not plan.replayed


def from_the_end(text: str) -> str:
    return text.split("/")[-3] + text.split("/")[-2]


def days_apart(a: date, b: date, hours: int) -> tuple[int, int]:
    return (b - a).days, (b - a + timedelta(hours=hours)).days


def test_what_is_not_built_in_full():
    texts = ["", "a/b", "//", "a/b/c", "é/ü/" + "x" * 70, "a/" * 50]
    assert uk.verify(uk.udf(from_the_end, strict=True), pa.array(texts))
    days = [date.min, date(1969, 12, 31), date(2024, 2, 29), date.max]
    columns = zip(*itertools.product(days, days, [-1, 0, 25]))
    assert uk.verify(uk.udf(days_apart, strict=True), *map(pa.array, columns))


def grown(tags: list[str]) -> str:
    tags.append("é")
    tags[0] = tags[0].upper()
    return "|".join(tags)


def widened(numbers: list[int]) -> str:
    numbers.append(0.5)
    numbers.reverse()
    return str(numbers)


def searched(tags: list[str], numbers: list[int]) -> str:
    found = "b" in tags, "a long one, of over thirty-two bytes" in tags, len(tags) in numbers
    return f"{found} {tags[1:]} {numbers}"


@pytest.mark.parametrize("item", [pa.int64(), pa.int16()])
@pytest.mark.parametrize("rare", ["z", "ü"])
def test_a_call_that_changes_its_list_changes_no_other(item, rare):
    rng = random.Random(0)
    words = ["a", "b", "", "bb", "a long one, of over thirty-two bytes"]
    tags = [rng.choices(words, k=rng.randrange(10)) + [rare] * (n == 3000) for n in range(ROWS)]
    numbers = [rng.choices(range(9), k=rng.randrange(10)) for _ in range(ROWS)]
    table = pa.table({"t": tags, "n": pa.array(numbers, pa.list_(item))})
    calls = {grown: "t", widened: "n", searched: "tn"}
    select = {f.__name__: uk.udf(f, strict=True)(*map(uk.col, on)) for f, on in calls.items()}
    select |= {"has": "list_contains(t, 'bb')", "size": "len(t)"}
    plan = uk.compile(table.schema, select)
    assert plan(table).to_pydict() == {
        "grown": [grown(list(each)) for each in tags],
        "widened": [widened(list(each)) for each in numbers],
        "searched": list(map(searched, tags, numbers)),
        "has": ["bb" in each for each in tags],
        "size": list(map(len, tags)),
    }
    assert "vetted(" in plan.source


def test_extremes_keep_their_order_among_nans_and_zeros():
    def ends(values: list[float]) -> str:
        return f"{min(values)} {max(values)}"

    rng = random.Random(0)
    pools = [0.0, -0.0], [0.0, -0.0, 1.0], [1.0, -2.0, math.inf, -math.inf], [*range(30), math.nan]
    rows = [rng.choices(rng.choice(pools), k=rng.randint(1, 40)) for _ in range(ROWS)]
    table = pa.table({"v": pa.array(rows, pa.list_(pa.float64()))})
    rows = table["v"].to_pylist()
    select = {"ends": uk.udf(ends, strict=True)(uk.col("v")), "low": "list_min(v)"}
    got = uk.compile(table.schema, select | {"high": "list_max(v)"})(table).to_pydict()
    assert got["ends"] == list(map(ends, rows))
    for name, extreme in ("low", min), ("high", max):
        wanted = [extreme(row, key=lambda x: (x != x, x)) for row in rows]
        assert list(map(repr, got[name])) == list(map(repr, wanted))


@pytest.mark.parametrize("where", [None, "n % 3 > 0", "n % 50 = 0", "length(s) > 4"])
def test_text_is_vetted_by_the_block(where):
    def shown(s: str) -> str:
        return f"{len(s)} {s[::-1]} {sum(c in 'aé' for c in s)}"

    texts = [None if n % 11 == 0 else "abc" * (n % 17) + "é" * (n == 2500) for n in range(ROWS)]
    table = pa.table({"s": chunked(texts, pa.string(), random.Random(0)), "n": range(ROWS)})
    plan = uk.compile(
        table.schema,
        {"r": uk.udf(shown, strict=True)(uk.col("s")), "n": "n", "has": "contains(s, 'cabcabca')"},
        where,
    )
    got = plan(table).to_pydict()
    assert got["n"] and got["r"] == [
        None if texts[n] is None else shown(texts[n]) for n in got["n"]
    ]
    assert got["has"] == [None if texts[n] is None else "cabcabca" in texts[n] for n in got["n"]]
    assert "vetted(" in plan.source
