"""Lambdas, IN, and what else the registry cannot compare with DuckDB unaided."""

import math
import random

import pyarrow as pa
import pytest
from support import oracle, samples
from support.interpreting import run, values

import udfkit as uk
from udfkit.stored import from_stored, logical, to_stored

TABLE = pa.table(
    {
        "a": pa.array([[1, 2, 3], [], None, [4, None, 0], [-7], [0, 0]], pa.list_(pa.int32())),
        "w": [["b", "a,b"], [""], ["é"], None, [None, "null"], []],
        "nested": [[[1], [2, 3]], [None, []], [], None, [[None]], [[5, 5]]],
        "n": pa.array([2, 5, 1, 0, None, 63], pa.int32()),
        "s": ["MAIL", "REG AIR", "REG AIRS", None, "", "a rather long piece of text"],
        "l": [" [1, NULL ,'3'] ", "[]", "[1,]", "[1", r"['a\'b', \"c, [d, 'e'], 'null']", "[[1]]"],
        "r": ["{a: 1, 'b': x y}", "{}", "(2, 'q,')", "{c: 1}", "{b: NULL}", "{a=1, 'b c' = 2}"],
        "x": [0.0, -0.0, math.nan, 1.5, None, 9.0],
    }
)
EXPRESSIONS = """
list_transform(a, lambda v: v * 2 + n)
list_transform(a, lambda v, i: (i, v IS NULL))
list_transform(a, lambda n: CASE WHEN n = 0 THEN 0 WHEN n > 2 THEN 12 // n ELSE -n END)
list_transform(a, lambda v: coalesce(v, n, 9))
list_transform(a, lambda v: try((v * 100)::TINYINT))
list_transform(a, lambda v: (v * 100)::TINYINT)
list_transform(a, lambda v: v BETWEEN 1 AND n OR v IN (0, 4))
list_transform(nested, lambda l: list_transform(l, lambda v: v + len(l) + n))
list_transform(w, lambda t: {'text': t, 'size': len(t)})
list_filter(a, lambda v: v < 4 AND 6 // (v + 1) > n)
list_filter(w, lambda t, i: i = 1 OR t > s)
[v + 1 FOR v IN a IF v > 1]
list_reduce(a, lambda t, v: t + v)
list_reduce(a, lambda t, v, i: t * 10 + i, n)
list_reduce(w, lambda t, v: t + len(v), 0)
TRY_CAST(a AS UTINYINT[])
TRY_CAST([w] AS INTEGER[][])
TRY_CAST({'k': s, 'n': n} AS STRUCT(k INTEGER, n VARCHAR))
typeof([{'k': 1.5}]) || typeof(NULL)
cast_to_type(n, x)
date(TIMESTAMP '1969-12-31 23:00' + INTERVAL (n) HOUR)
list_sort(nested, 'DESC')
list_unique(nested)
list_zip(a, w, true)
list_aggregate(a, 'sum')
a[2:][-1]
a::DOUBLE[]
w::VARCHAR
l::INTEGER[]
l::VARCHAR[]
r::STRUCT(a INTEGER, b VARCHAR)
r::MAP(VARCHAR, INTEGER)
{'a': n, 'b': s}::STRUCT(B VARCHAR, c INTEGER)
(n, s)::STRUCT(p BIGINT, q VARCHAR)
(n, s)[2]
{'p': n, 'q': s} = (2, 'MAIL')
struct_position((n, 5, x), 5)
struct_contains((n, 1.5), x)
map(a, a)
map(w, w)['b']
MAP {'k': n}::MAP(VARCHAR, DOUBLE)
MAP {'k,': [n]}::VARCHAR
n IN a
n IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 63)
n IN (1, 20, 300, 4000, 50000, 600000, 7000000, 80000000, -9, NULL)
s IN ('MAIL', 'SHIP', 'REG AIR')
s IN ('', 'REG AIRS', 'a rather long piece of text')
x IN (0, 1, 2, 3, 4, 5, 6, 7, 1.5, 'NaN'::DOUBLE)
""".strip().splitlines()


@pytest.mark.parametrize("sql", EXPRESSIONS)
def test_interpreter_agrees_with_duckdb(sql):
    type, theirs, _ = oracle.ask_duckdb(sql, TABLE)
    ours = run(sql, TABLE, on_error="null")
    assert (logical(ours.type), to_stored(ours)) == (type, theirs)


def test_compiled_agrees_with_interpreter():
    plan = uk.compile(TABLE.schema, select={sql: sql for sql in EXPRESSIONS}, on_error="null")
    result = plan(TABLE)
    for sql in EXPRESSIONS:
        assert result[sql].to_pylist() == values(sql, TABLE, on_error="null"), sql
    assert not any(plan.replayed.values())


def test_in_is_native_for_every_kind_of_scalar():
    types = pa.uint64(), pa.decimal128(30, 10), pa.float32(), pa.binary(), pa.date32()
    types += pa.month_day_nano_interval(), pa.timestamp("ns")
    columns, select = {}, {}
    for name, type in zip("abcdefg", types):
        pool = samples.values(type, random.Random(0))
        columns[name] = from_stored((pool * 8)[:40], type)
        chosen = [uk.lit(scalar) for scalar in columns[name][::2]]
        select[name] = uk.col(name).is_in(chosen)
    table = pa.table(columns)
    plan = uk.compile(table.schema, select=select)
    assert plan(table).to_pydict() == {name: values(test, table) for name, test in select.items()}
    assert not any(plan.replayed.values())


def test_a_function_that_changes_its_list_changes_no_other_call():
    @uk.udf(strict=True)
    def grown(items: list[int | None]) -> int:
        items.append(1)
        return len(items)

    @uk.udf(strict=True)
    def emptied(items: uk.native.Stored) -> int:
        items.clear()
        return 0

    sql = "list_transform(a, lambda v: grown(a) + emptied(a) + len(a))"
    table = pa.table({"a": [[7, 8]]})
    assert uk.evaluate(sql, table).to_pylist() == values(sql, table) == [[5, 5]]


def test_false_outranks_a_failure_inside_a_lambda():
    sql = "list_transform(a, lambda v: 6 // v > 2 AND v <> 0)"
    assert values(sql, {"a": [[0, 1]]}) == [[False, True]]
    with pytest.raises(uk.EvaluationError, match=r"row 1: list_transform.*by zero"):
        values("list_transform(a, lambda v: 6 // v > 2 AND v = 0)", {"a": [[1], [0]]})


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("list_transform(a, 1)", "then a lambda"),
        ("list_transform(n, lambda v: v)", "takes a list, not int32"),
        ("list_reduce(a, lambda v: v)", "2 or 3 parameters"),
        ("abs(lambda v: v)", "takes no lambda"),
        ("list_sort(a, 'up')", "'ASC' or 'DESC'"),
        ("list_aggregate(a, 'sort')", 'no aggregate "sort"'),
        ("a::STRUCT(b INTEGER)", "cannot cast"),
    ],
)
def test_bad_calls(sql, message):
    with pytest.raises(uk.BindError, match=message):
        run(sql, TABLE)


@pytest.mark.parametrize(
    ("text", "message"), [("(1, 2)", "more values than"), ("{c: 1}", "has no field 'c'")]
)
def test_text_that_does_not_fit_a_struct(text, message):
    with pytest.raises(uk.EvaluationError, match=message):
        values("s::STRUCT(a INTEGER)", {"s": [text]})


def test_a_dot_reads_a_map():
    column = pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int8()))
    assert values("m.k", {"m": column}) == [1, None, None]
