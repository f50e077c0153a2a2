"""The ways that a plan spares itself work give the same answers, on rows enough to take them."""

import fnmatch
import random
import subprocess
import sys

import pyarrow as pa
import pytest
from support.samples import chunked

import udfkit as uk
from udfkit.runtime import scheduler

ROWS = 3000


def _like(pattern):
    return lambda s: fnmatch.fnmatchcase(s, pattern.replace("%", "*").replace("_", "?"))


WORDS = ["", "a", "ab", "ab\0", "abc", "abcdefg", "abcdefgh", "abcdefé", "ÿÿÿa", "b" * 63, "b" * 70]
SIFTED = {
    "s = 'ab'": lambda s: s == "ab",
    "s <> 'ab'": lambda s: s != "ab",
    "s <> 'abcdefgh' AND starts_with(s, 'a')": lambda s: s != "abcdefgh" and s.startswith("a"),
    "s = 'ÿÿÿa'": lambda s: s == "ÿÿÿa",
    "s = 'abcdefgh'": lambda s: s == "abcdefgh",
    f"s = '{'b' * 70}'": lambda s: s == "b" * 70,
    "s IN ('', 'a', 'abcdefg')": lambda s: s in ("", "a", "abcdefg"),
    "s IN ('a', 'abcdefé')": lambda s: s in ("a", "abcdefé"),
    "s NOT IN ('a', 'abc')": lambda s: s not in ("a", "abc"),
    "starts_with(s, 'abcdefg')": lambda s: s.startswith("abcdefg"),
    "s LIKE 'ab%'": _like("ab%"),
    "s LIKE '%gh'": _like("%gh"),
    "s NOT LIKE '%cde%'": lambda s: "cde" not in s,
    "s LIKE '%fgh%'": _like("%fgh%"),
    "s LIKE 'a%cde_%h'": _like("a%cde_%h"),
    "s LIKE '%gab%' OR s = 'a'": lambda s: "gab" in s or s == "a",
    f"contains(s, '{'b' * 65}')": lambda s: "b" * 65 in s,
    "CASE WHEN s = 'a' THEN 1 WHEN contains(s, 'efé') THEN 2 ELSE 0 END = 2": lambda s: "efé" in s,
}


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()], ids=str)
def test_sifted_text(kind):
    rng = random.Random(0)
    weights = [9] * 9 + [1, 1]
    values = ["".join(rng.choices(WORDS, weights, k=rng.choice([1, 1, 2]))) for _ in range(ROWS)]
    values = [None if rng.random() < 0.1 else value for value in values]
    table = pa.table({"s": chunked(values, kind, rng), "n": range(ROWS)})
    outputs = {str(at): test for at, test in enumerate(SIFTED)}
    plan = uk.compile(table.schema, outputs)
    assert "sift(" in plan.source
    for (test, holds), got in zip(SIFTED.items(), plan(table).columns):
        nothing = False if test.startswith("CASE") else None
        assert got.to_pylist() == [nothing if s is None else holds(s) for s in values], test


@pytest.mark.parametrize("every", [1, 5])
def test_a_sifted_condition_that_is_an_output_too(every):
    values = random.Random(0).choices(["a", "ab", "abcdefgh", None], k=ROWS)
    table = pa.table({"s": values, "n": range(ROWS)})
    where = f"n % {every} = 0 AND (s = 'a' OR s = 'abcdefgh')"
    got = uk.compile(table.schema, {"r": "s = 'a'", "n": "n"}, where)(table).to_pylist()
    rows = [(n, s) for n, s in enumerate(values) if n % every == 0 and s in ("a", "abcdefgh")]
    assert got == [{"r": s == "a", "n": n} for n, s in rows]


@pytest.mark.parametrize("test", ["s = 'a'", "s = 'abcdefgh'", "contains(s, 'abc')"])
def test_a_prefilter_does_not_hide_malformed_offsets(test):
    offsets = list(range(0, 2002, 2))
    offsets[100] = 10**6
    buffers = [None, pa.array(offsets, pa.int32()).buffers()[1], pa.py_buffer(bytes(2000))]
    table = pa.table({"s": pa.Array.from_buffers(pa.string(), 1000, buffers)})
    with pytest.raises(uk.InputError, match="malformed"):
        uk.evaluate(test, table)


def mixed(a: int, b: int) -> float:
    return a // 1000 + b % 7 + b // 2_147_483_647 + a % 3_000_000_019 + 0.5 * a


@pytest.mark.parametrize("share", [0, 0.05, 1])
def test_small_and_large_integers_in_one_vector(share):
    rng = random.Random(0)
    powers = [sign * 2**bits for sign in (1, -1) for bits in (31, 32, 34, 50, 51, 53)]
    edges = [power + step for power in powers for step in (-1, 0, 1)]
    edges += 2**63 - 1, -(2**63), 2**62 + 1
    a, b = (
        [rng.choice(edges) if rng.random() < share else rng.randint(-999, 999) for _ in range(ROWS)]
        for _ in "ab"
    )
    table = pa.table({"a": chunked(a, pa.int64(), rng), "b": b})
    select = {
        "product": "TRY(a * b)",
        "float": "CAST(a AS DOUBLE)",
        "mixed": uk.udf(mixed, strict=True)(uk.col("a"), uk.col("b")),
    }
    assert uk.compile(table.schema, select)(table).to_pydict() == {
        "product": [x * y if -(2**63) <= x * y < 2**63 else None for x, y in zip(a, b)],
        "float": list(map(float, a)),
        "mixed": list(map(mixed, a, b)),
    }


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint16(), pa.int32(), pa.uint32()], ids=str)
def test_narrow_integers_divided_by_constants(kind):
    def quotients(n: int) -> tuple[int, int, int, int]:
        return n // 3, n // 7, n % 127, n // 2_000_000_011

    high = 2 ** (kind.bit_width - pa.types.is_signed_integer(kind))
    low = -high if pa.types.is_signed_integer(kind) else 0
    values = [*range(low, low + 128), *range(high - 128, high), *range(low, high, high // 64 + 1)]
    got = uk.udf(quotients, strict=True)(pa.array(values, kind)).to_pylist()
    assert [tuple(row.values()) for row in got] == list(map(quotients, values))


@pytest.mark.parametrize("divisor", [3, 1000, 86_400 * 10**6, 2**49 + 1, 2**50 + 1])
def test_quotients_at_the_edges_of_their_steps(divisor):
    rng = random.Random(0)
    multiples = [
        rng.getrandbits(bits) // divisor * divisor for bits in range(28, 63) for _ in "a" * 32
    ]
    values = [sign * x + step for x in multiples for sign in (1, -1) for step in (-1, 0, 1)]
    got = uk.udf(lambda n: divmod(n, divisor), strict=True)(pa.array(values)).to_pylist()
    assert [tuple(row.values()) for row in got] == [divmod(n, divisor) for n in values]


def test_text_that_is_built_in_its_output():
    def shown(n: int) -> str:
        wide = "é" * (n % 7 * 500 * (n % 100 == 0))
        return (wide + str(n))[n % 3 :] if n % 5 else "constant"

    table = pa.table({"n": range(ROWS)})
    plan = uk.compile(table.schema, {"r": uk.udf(shown, strict=True)(uk.col("n"))})
    assert "arena_in_output" in plan.source
    for _ in "ab":  # The second run's buffer is large enough from the start.
        assert plan(table)["r"].to_pylist() == list(map(shown, range(ROWS)))


def test_floats_against_a_literal():
    values = [float("nan"), float("inf"), -0.0, 0.0, 1.0, -1.0]
    table = pa.table({"x": values})
    for symbol in "=", "<>", "<", "<=", ">", ">=":
        select = {"left": f"x {symbol} 0e0", "right": f"0e0 {symbol} x"}
        plain = uk.compile(table.schema, select, disable=["hoist"])
        assert uk.compile(table.schema, select)(table) == plain(table)


def test_text_written_in_pieces():
    values = ["a", None, "é" * 40, "", "7"] * 100
    table = pa.table({"s": values})
    select = {"few": "s || '-' || upper(s)", "many": " || ".join("s" * 12)}
    select["failing"] = "s || CAST(s AS INTEGER)"
    assert uk.compile(table.schema, select, on_error="null")(table).to_pydict() == {
        "few": [s if s is None else f"{s}-{s.upper()}" for s in values],
        "many": [s if s is None else s * 12 for s in values],
        "failing": ["77" if s == "7" else None for s in values],
    }


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "text_row, number_row", [(1500, 1501), (1501, 1500), (2999, 70), (5, 2500)]
)
def test_leaving_the_loop_keeps_the_lowest_failure(monkeypatch, threads, text_row, number_row):
    monkeypatch.setattr(scheduler, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(scheduler, "SMALL", 64)
    texts, numbers = ["1"] * ROWS, [1] * ROWS
    texts[text_row], numbers[number_row] = "x", 2**63 - 1
    table = pa.table({"s": chunked(texts, pa.string(), random.Random(0)), "n": numbers})
    with pytest.raises(uk.EvaluationError) as caught:
        uk.evaluate("(n + 1) + CAST(s AS BIGINT)", table, threads=threads)
    assert caught.value.row == min(text_row, number_row)


def test_a_small_batch_outlives_its_plan_and_its_other_columns():
    script = """if True:
        import gc, pyarrow as pa, udfkit as uk
        batch = pa.record_batch({"n": [1, None, 3]})
        plan = uk.compile(batch.schema, {"a": "n + 1", "b": "n > 1", "c": "2"})
        result = [plan(batch) for _ in range(20)][-1]
        assert plan._executable.schedulers[0].repeaters
        del plan
        result.validate(full=True)
        pa.kept = kept = result["b"]
        del result
        gc.collect()
        assert kept.to_pylist() == [False, None, True]
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_one_long_row_does_not_size_the_next_batch():
    plan = uk.compile(pa.schema({"s": pa.string()}), {"r": "upper(s)"})
    plan(pa.record_batch({"s": ["a" * 2**20]}))
    result = plan(pa.record_batch({"s": ["a"] * 10**6}), threads=1)
    assert result["r"].equals(pa.array(["A"] * 10**6))


def test_deep_logic_on_packed_flags():
    table = pa.table({"n": [1, 2, None], "p": [True] * 3, "q": [False] * 3})
    select = {"not": "NOT " * 2001 + "(n > 1)", "mixed": "p AND (q OR " * 600 + "n > 1" + ")" * 600}
    got = uk.compile(table.schema, select)(table).to_pydict()
    assert got == {"not": [True, False, None], "mixed": [False, True, None]}
