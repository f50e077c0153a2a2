"""Text built-ins on dense generated input, which the general sweep's samples cannot be."""

import random
import unicodedata

import pyarrow as pa
import pytest
from support import oracle

import udfkit as uk
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import Failure, evaluate_row
from udfkit.stored import to_stored

GRAPHEMES = "a\r\n\u0301\u200d👩🇫🇷한하한\u0600\u0903क\u094d\U0001f3fb"

# An expression, then the alphabets of s and of t. The integers are i and j.
CASES = [
    ("s LIKE t", "abé", "aé%%_"),
    ("s ILIKE t", "aAéÉ", "aÉ%_"),
    ("like_escape(s, t || 'a', '!')", "a%!", "a%_!"),
    ("s GLOB t", "abé-]", "ab*?"),
    ("left(s, 1) GLOB '[' || t || ']'", "abcé-]!\\", "acé-]!\\"),
    ("s GLOB t", "a[\\", "a[]*\\"),
    *((f"s LIKE '{p}'", "aabé", "") for p in ["%ab%a%", "a%a", "_%_b", "%a_b%", "%_é%a_", "a_"]),
    ("substring(s, i, j)", "abé🙂", ""),
    ("substring(s, i)", "abc", ""),
    ("array_slice(s, i, j)", "abé", ""),
    ("overlay(s, t, i, j)", "abé", "xö"),
    ("split_part(s, left(t, 2), i)", "aé,", "a,"),
    ("translate(s, t, reverse(s))", "abcé", "abé"),
    ("lpad(s, CAST(i + 6 AS INT), t)", "aé", "xö"),
    ("trim(s)", "a \t\xa0\u3000", ""),
    ("levenshtein(s, t)", "abé", "abé"),
    ("damerau_levenshtein(s, t)", "abcé", "abcé"),
    ("jaro_similarity(s, t)", "abcé", "abcé"),
    ("round(jaro_winkler_similarity(s, t), 12)", "ab", "ab"),
    ("reverse(s)", GRAPHEMES, ""),
    ("substring_grapheme(s, i, j)", "a\u0301🇫", ""),
    ("right_grapheme(s, i)", "a\u0301🇫", ""),
    ("strip_accents(s)", "aéệ\u0301한하", ""),
    ("parse_path(s)", "a/\\", ""),
    ("parse_dirname(s) || parse_dirpath(s, 'backslash')", "a/\\", ""),
    ("parse_filename(s, true)", "a./\\", ""),
    (
        r"decode(CAST(replace(s, 'a', '\xE2') || replace(t, 'a', '\x82') AS BLOB), 'replace')",
        "aab",
        "aab",
    ),
    ("url_decode(s)", "%%%41C3a9g", ""),
    ("CAST(CAST(replace(s, '!', '\\x') AS BLOB) AS VARCHAR)", "!45C\\'", ""),
]


def generated(first, second, count=400):
    rng = random.Random(first + second)

    def texts(alphabet):
        return ["".join(rng.choices(alphabet or "a", k=rng.randrange(8))) for _ in range(count)]

    def integers():
        return [rng.randint(-8, 8) for _ in range(count)]

    return pa.table({"s": texts(first), "t": texts(second), "i": integers(), "j": integers()})


def interpreted(sql, table):
    [root] = bind(table.schema, {"result": tree_of(sql)}).roots
    columns = {name: to_stored(table[name]) for name in table.column_names}
    outcomes = (
        evaluate_row([root], lambda column, at=at: columns[column.name][at])[0]
        for at in range(len(table))
    )
    return [None if isinstance(outcome, Failure) else outcome for outcome in outcomes]


def assert_same(table, ours, theirs):
    wrong = [
        (table[at : at + 1].to_pylist(), a, b)
        for at, (a, b) in enumerate(zip(ours, theirs))
        if a != b
    ]
    assert not wrong, f"{len(wrong)} rows differ: {wrong[:4]}"


@pytest.mark.parametrize(("sql", "first", "second"), CASES, ids=[case[0] for case in CASES])
def test_interpreter_agrees_with_duckdb(sql, first, second):
    table = generated(first, second)
    assert_same(table, interpreted(sql, table), oracle.ask_duckdb(sql, table)[1])


def test_compiled_patterns_are_right_and_linear():
    patterns = ["%a%a%a%a%b", "%ab%a%", "_%_b", "%a_b%", "%_é%a_", "a%a"]
    select = {pattern: f"s LIKE '{pattern}'" for pattern in patterns} | {"column": "s LIKE t"}
    table = generated("aabé", "aé%%_").select(["s", "t"])
    plan = uk.compile(table.schema, select=select)
    for sql, column in zip(select.values(), plan(table).columns):
        assert_same(table, column.to_pylist(), oracle.ask_duckdb(sql, table)[1])
    hostile = plan(pa.table({"s": ["a" * 5_000_000], "t": [patterns[0]]})).to_pylist()[0]
    assert [name for name, is_match in hostile.items() if is_match] == ["a%a"]


@pytest.mark.parametrize(
    "sql", ["upper(s)", "lower(s)", "strip_accents(s)", "length_grapheme('a' || s || 'a')"]
)
def test_every_old_character_agrees_with_duckdb(sql):
    """Later versions of Unicode are not the same in every CPython and DuckDB."""
    category, dull = unicodedata.ucd_3_2_0.category, ("Cn", "Cs", "Co", "Lo")
    table = pa.table({"s": [c for c in map(chr, range(0x10000)) if category(c) not in dull]})
    assert_same(table, interpreted(sql, table), oracle.ask_duckdb(sql, table)[1])
