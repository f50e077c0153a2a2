"""A long row costs memory in step with its length, and a result too large is never begun."""

import random
import unicodedata

import pyarrow as pa
import pytest
from support.interpreting import values

import udfkit as uk
from udfkit_functions import _sizes
from udfkit_functions.gandiva import NAMESPACE
from udfkit_functions.text import _re2

# A call that copied its result for each piece would run out of arena, and be replayed.
REPEATS = 100_000
LETTERS = "".join(map(chr, range(0x4E00, 0x4E00 + 1000)))
MARKS = "".join(random.Random(0).choices("\u0301\u0323\u0327\u0334\u0308", k=2000))
LONG = {
    "decode(b, 'replace')": "?é" * REPEATS,
    "translate(letters, letters || letters, 'ab')": "ab",
    "nfc_normalize(marks)": unicodedata.normalize("NFC", f"a{MARKS}e{MARKS}"),
    "strip_accents(marks)": "ae",
}


def test_long_rows_stay_native():
    columns = {"b": b"\xff\xc3\xa9" * REPEATS, "letters": LETTERS, "marks": f"a{MARKS}e{MARKS}"}
    table = pa.Table.from_pylist([columns])
    plan = uk.compile(table.schema, {sql: sql for sql in LONG})
    assert plan(table).to_pylist() == [LONG]
    assert not any(plan.replayed.values())


def test_gandivas_long_rows_stay_native():
    table = pa.table({"s": [r"aB é\x41" * REPEATS], "b": [b"a\xff" * REPEATS]})
    named, s, b = NAMESPACE.function, uk.col("s"), uk.col("b")
    calls = {
        "Ab É\\X41" + "ab É\\X41" * (REPEATS - 1): named("initcap")(s),
        "aB éA".encode() * REPEATS: named("binary_string")(s),
        "a?" * REPEATS: named("convert_replaceUTF8")(b, "?"),
    }
    plan = uk.compile(table.schema, dict(zip("xyz", calls.values())))
    assert [column[0].as_py() for column in plan(table).columns] == list(calls)
    assert not any(plan.replayed.values())


CENTURY = "TIMESTAMP '2000-01-01', TIMESTAMP '2100-01-01'"


@pytest.mark.parametrize(
    "sql",
    [
        "range(n)",
        "generate_series(0, -n, -1)",
        "repeat([1, 2], n)",
        "list_resize([1], n)",
        f"range({CENTURY}, INTERVAL 1 SECOND)",
        f"generate_series({CENTURY}, INTERVAL 1 MICROSECOND)",
        "repeat('ab', n)",
        "regexp_replace(repeat('a', 70000), 'a', repeat('b', 70000), 'g')",
    ],
)
def test_a_result_past_the_limit_fails_its_row(sql):
    with pytest.raises(uk.EvaluationError, match=r"is the most|larger than 2 GiB"):
        values(sql, {"n": [2**40]})


def test_a_long_series_that_no_row_reaches_is_not_made():
    sql = f"CASE WHEN n < 0 THEN len(range({CENTURY}, INTERVAL 30 SECOND)) ELSE n END"
    assert uk.evaluate(sql, pa.table({"n": [1]})).to_pylist() == [1]


@pytest.mark.parametrize("templates", [[r"<\2\1\0>"] * 2, [r"<\2\1\0>", "-"]], ids=str)
@pytest.mark.parametrize("options", ["", "g"])
def test_a_replacement_is_measured_to_the_byte(monkeypatch, templates, options):
    regex = _re2.Regex("(a)(b*)", options, allowed="g")
    given = pa.array(["abb éa", "xab"]), pa.array(templates)
    replaced = regex.replace(*given)
    size = len("".join(replaced.to_pylist()).encode())
    monkeypatch.setattr(_re2, "MOST_BYTES", 0)
    monkeypatch.setattr(_sizes, "MOST_BYTES", size)
    assert regex.replace(*given) == replaced
    monkeypatch.setattr(_sizes, "MOST_BYTES", size - 1)
    with pytest.raises(ValueError, match="larger than"):
        regex.replace(*given)
