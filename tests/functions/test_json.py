"""JSON in SQL beside real DuckDB: chosen corners, and random documents and paths."""

# ruff: noqa: SIM905

import json
import pickle
import random
from contextlib import suppress

import duckdb
import pyarrow as pa
import pytest
from support import oracle, samples
from support.differences import IN_JSON
from support.docstrings import value_of
from support.documents import damaged, document
from support.interpreting import run

import udfkit as uk
from udfkit.stored import from_stored, to_stored

VALUES = r"""
    null true false 0 -0 7 -7 300 2.5 3.5 -0.4 1.005 1e2 1e19 1e300 1e400 nan -Inf 1e21 1e20 1e-6
    1.5e-7 1.2345678901234567890123 18446744073709551615 18446744073709551616 -9223372036854775808
    -9223372036854775809 "" "a" "7" "+7" "07" "-07" "1.5" "1e2" "0x10" "1_0" "yes" "y" "1" "é"
    "\u001f\\" "2024-02-29" "2024-02-29T01:02:03" [] [1,] [1,"2",null,"x"] [[1],{}] {} {"a":1}
    {"a":1,"b":["x"]} {"b":null,"a":"2"} {"a":1,"b":[],"c":3} {"a":1,"a":2,"b":[]} {"A":1} {"1":2}
    [{"a":1,"b":[2]},null,3] [1 [,] tru "\ud800" 01
""".split()
PATHS = r"""
    $ $.a $.a.b $."a" $.b[0] $[0] $[1].a $[#-1] $[-2] $[#-0] $[#] $[0][0] a b 0 * /a /0 /1/a /01 /-
    / /a~0 /a~ $."\"" $."\\" $.é
""".split()
WILD_PATHS = "$.* $[*] $[*].a $.*[0] $.*.* $..a $..* $.** $..[0] $..[*] $[*]..b $.**.a".split()
AT_PATH = ["extract", "extract_string", "value", "exists", "type", "keys", "array_length"]


def compare(select, table, may_replay=0):
    """Compiled code and the interpreter give DuckDB's values, and fail on the rows that it does."""
    outputs = {f"r{at}": sql for at, sql in enumerate(select)}
    plan = uk.compile(table.schema, outputs, on_error="null")
    for sql, compiled in zip(select, plan(table).columns):
        interpreted = run(sql, table, on_error="null")
        theirs = oracle.ask_duckdb(sql, table)[1]
        for at, answers in enumerate(zip(theirs, to_stored(compiled), to_stored(interpreted))):
            agree = all(oracle.same(answers[0], ours) for ours in answers[1:])
            assert agree, f"{sql} of {table[at : at + 1].to_pylist()}: {answers}"
    assert sum(plan.replayed.values()) <= may_replay, plan.replayed


@pytest.fixture(scope="module")
def documents():
    rng = random.Random(0)
    texts = [document(rng) for _ in range(400)]
    texts += [damaged(rng, text) for text in texts[:200]] + VALUES + [None]
    return pa.table({"j": texts, "p": rng.choices([*PATHS, "", None], k=len(texts))})


def test_whole_documents(documents):
    calls = ["json", "json_valid", "json_type", "json_keys", "json_array_length"]
    compare(
        [*(f"{name}(j)" for name in calls), "j::JSON[]", "j::JSON", "j -> -1", "j ->> 1"], documents
    )


def test_paths_from_a_column(documents):
    compare([f"json_{name}(j, p)" for name in AT_PATH], documents)


def test_constant_paths(documents):
    select = [f"j -> {PATHS[:12]}", "j ->> '$.a.b'", "j -> 'a' ->> '$[#-1]'", "(j::JSON).a[0]"]
    compare(select + ["json_keys(j, '$..*')", "json_exists(j, ['a', '/0'])"], documents)


def test_wildcards(documents):
    compare([f"j -> '{path}'" for path in WILD_PATHS], documents)


def test_random_paths_are_taken_and_refused_as_by_duckdb():
    rng, text = random.Random(1), '{"a": [{"a": 1, "*": [2, 3]}, [4]], "b": {"a": {"b": 5}}}'
    pieces = [*'.[]*#-"\\ab01', ".a", ".a", ".b", "[0]", "[*]", "..", ".*", '."*"', "[#-1]"]
    for path in {"$" + "".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(500)}:
        agree(f"'{text}' -> '{path}'")


def test_contains():
    rng = random.Random(2)

    def value(depth):
        count = range(rng.randrange(3))
        match rng.randrange(3 if depth else 1):
            case 0:
                return rng.choice([1, 1.0, "1", None])
            case 1:
                return [value(depth - 1) for _ in count]
        return {rng.choice("ab"): value(depth - 1) for _ in count}

    pairs = [(json.dumps(value(4)), json.dumps(value(2))) for _ in range(600)]
    pairs += [("[0]", "-0"), ("[0.0]", "-0.0"), ("[1.0]", "1e0"), ("[nan]", "NaN"), ("[", "1")]
    compare(["json_contains(a, b)"], pa.table(list(zip(*pairs)), names=["a", "b"]))


TYPES = ["BOOLEAN", "TINYINT", "UBIGINT", "FLOAT", "DOUBLE", "DECIMAL(4, 2)", "DECIMAL(30, 22)"]
TYPES += [
    "BLOB",
    "DATE",
    "TIMESTAMP",
    "JSON[]",
    "INT[]",
    "MAP(INT, INT)",
    "STRUCT(a INT, b TEXT[])",
]


def test_casts_from_json():
    past_64_bits = "18446744073709551616", "-9223372036854775809"  # No booleans, to DuckDB.
    table = pa.table({"j": [text for text in VALUES if text not in past_64_bits]})
    compare([f"j::JSON::{type}" for type in TYPES], table, may_replay=20)


def test_transforms():
    structures = ['"INT"', '"VARCHAR"', '"NULL"', '["DOUBLE"]', '"MAP(TEXT, INT)"', '"INT[1]"']
    structures += ['[{"a": "DECIMAL(3, 1)", "b": ["JSON"]}]']
    select = [f"from_json(j, '{structure}')" for structure in structures]
    select += ["""from_json_strict(j, '{"a": "INT", "b": ["VARCHAR"]}')"""]
    select += ["TRY_CAST(j::JSON AS STRUCT(a INT, c INT[]))"]
    compare(select, pa.table({"j": VALUES}), may_replay=10)


def test_every_type_as_json():
    rng, columns = random.Random(3), {}
    for at, type in enumerate(samples.TYPES):
        columns[f"c{at}"] = from_stored([*(samples.values(type, rng) * 40)[:40], None], type)
    groups = (", ".join(list(columns)[at : at + 9]) for at in range(0, len(columns), 9))
    text = f"c{samples.TYPES.index(pa.string())}"
    select = [f"json_array({group})" for group in groups]
    compare([*select, f"json_object({text}, c0, 'b', (c1, c2))", "c0::JSON"], pa.table(columns), 20)


def agree(sql):
    both = f"[typeof({sql}), ({sql})::VARCHAR]"
    try:
        [(expected,)] = duckdb.sql(f"SELECT {both}").fetchall()
    except duckdb.Error:
        with pytest.raises((uk.BindError, uk.EvaluationError)):
            value_of(both)
    else:
        assert value_of(both) == expected, sql


CORNERS = r"""
    upper('{"a": "x"}' -> 'a')
    '{"ab": 1}' -> 'a' || 'b'
    '{"a": "x"}' ->> 'a' || 'b'
    '{"a": [1]}' -> 'a' ->> 0 = '1' AND '[2]' ->> 1 - 1 = '2'
    ('{"a": {"b": [1, 2]}}'::JSON).a['b'][-1]
    ('[1, 2]'::JSON)['0']
    ('{"A": 1}'::JSON).a
    ('[10]' -> 0) > 9
    '1.50'::JSON = 1.5
    '[1, 2]'::JSON = [1, 2]
    ('["x"]' -> 0) = '"x"'
    ('["x"]' -> 0) = 'x'
    coalesce('[]' -> 0, 2)
    ['[1, 2]'::JSON, NULL]
    {'a': '[1, 2]'::JSON}
    ['boom']::JSON[]
    TRY_CAST('{' AS JSON)
    TRY_CAST('{"1": "x"}'::JSON AS MAP(INT, INT))
    '{"1": 2}'::JSON::MAP(JSON, INT)
    json_extract({'a': [1, 2]}, '$.a[1]')
    json_contains([1, 2], [2])
    json_extract_path_text('[1]', [])
    '[1]' -> ['$[0]', NULL]
    '[1]' -> ['$[*]']
    '[1]' -> 0.0
    json_valid(1)
    json_array()
    json_object()
    json_object('a')
    json_object(1, 2)
    json_object(NULL::VARCHAR, 2)
    json_array(' [1.50] '::JSON, '[1]', NULL, 0.5::DECIMAL(18, 18), -0.5::DECIMAL(18, 18))
    to_json(MAP {[1]: 2})
    to_json(NULL)
    json_quote('00000000-0000-0000-0000-000000000001'::UUID)
    row_to_json([1])
    row_to_json(NULL)
    array_to_json(NULL)
    '["a,b", null, [1, 2]]'::JSON[]
    '1'::JSON[]
    array_to_json({'a': 1})
    from_json('1', '1')
    from_json('1', '[]')
    from_json('1', '{}')
    from_json('1', '"DECIMAL(39)"')
    from_json('1', '"INT) + (1"')
    from_json('1', '{"a": "INT", "A": "INT"}')
    from_json('"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"', '"UUID"')
"""


@pytest.mark.parametrize("sql", [line.strip() for line in CORNERS.strip().splitlines()])
def test_corners(sql):
    agree(sql)


@pytest.mark.parametrize(("sql", "ours"), [case for cases in IN_JSON.values() for case in cases])
def test_deliberate_differences(sql, ours):
    try:
        assert value_of(sql) == ours
    except uk.BindError as error:
        assert type(error) is ours
    with suppress(duckdb.Error):
        assert duckdb.sql(f"SELECT {sql}").fetchall() != [(ours,)]


def test_an_arrow_is_a_lambda_only_where_one_is_taken():
    table = pa.table({"j": pa.array(['{"a": [{"b": "x"}], "n": 1}'], pa.json_())})
    select = {
        "upper(j -> 'n')": "1",
        "list_transform(j -> '$.a[*]', j -> j ->> 'b')": ["x"],
        "(j -> '$.a[*]').filter(x -> json_exists(x -> 'b', '$'))": ['{"b":"x"}'],
        "list_reduce([j], (a, b) -> b.a[0].b, j -> 'n')": '"x"',
    }
    plan = uk.compile(table.schema, {sql: sql for sql in select})
    assert pickle.loads(pickle.dumps(plan))(table).to_pylist() == [select]


def test_depth_costs_no_stack_and_width_only_its_size():
    deep, wide = "[" * 10**5 + "]" * 10**5, json.dumps(list(range(10**5)), separators=(",", ":"))
    table = pa.table({"j": [deep, wide]})
    plan = uk.compile(
        table.schema, {"same": "json(j) = j::JSON", "all": "len(json_type(j, '$..*'))"}
    )
    assert plan(table).to_pydict() == {"same": [True] * 2, "all": [10**5 - 1, 10**5]}
    assert not plan.replayed
    with pytest.raises(uk.EvaluationError, match=r"row 0: .*RecursionError"):
        uk.evaluate("json_contains(j, j)", table)


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        ("j ->> 'a'", uk.EvaluationError, "row 1: .*malformed JSON at byte 7"),
        ("j -> '$.a[x]'", uk.BindError, r"malformed JSON path '\$.a\[x\]', from '\[x\]'"),
        ("j -> p", uk.EvaluationError, "wildcard must be a constant"),
        ("j::JSON::STRUCT(b INT)", uk.EvaluationError, "row 0: .*lacks 'b'"),
        ("""from_json(j, '"INTGER"')""", uk.BindError, "Did you mean INTEGER"),
    ],
)
def test_errors_name_their_cause(sql, error, message):
    with pytest.raises(error, match=message):
        run(sql, {"j": ['{"a": 1}', '{"a": 1'], "p": ["$.*", "a"]})
