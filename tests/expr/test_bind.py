"""Binding: names, DuckDB's types and values for the special forms, and big trees."""

import itertools
import math
from decimal import Decimal

import pyarrow as pa
import pytest
from support import oracle
from support.interpreting import run, values

import udfkit as uk
from udfkit.expr import bound
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.stored import to_stored

NUMBERS = {
    **{f"i{bits}": pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{"h": pa.decimal128(38, 0), "f32": pa.float32(), "f64": pa.float64()},
}
TABLE = pa.table(
    {
        **{name: pa.array([5, 0, None, 100], type) for name, type in NUMBERS.items()},
        "d": pa.array([Decimal("1.50"), 0, 5, None], pa.decimal128(10, 2)),
        "x": [math.nan, -0.0, 2.5, None],
        "b": [True, False, True, None],
        "s": ["a", "", None, "z"],
        "r": [{"p": {"Q": 1}}, None, {"p": None}, {"p": {"Q": 4}}],
    }
)
LONG = "1, 2, 3, 4, 5, 6, 7, 8, 9"
CASES = f"""
i8 + 1; i8 + 1000; u8 + -1; u64 + 1; u64 + -1; u32 + 5000000000; i8 + (1 + 1); i8 + 1::INT; i8 + i8
f32 + 1.5; f32 + 1e0; f32 / 2; i8 / i8; d / 2; i32 // i8; NULL + i8; abs(NULL); sqrt(d)
b = 1; b < i32; d = 1.5; d < i64; u64 > -1; f32 = 5; x = x; x > 1e308; NOT i32; f64 AND b
coalesce(i8, 1, 2); coalesce(1, 2, i8); coalesce(d, 1); coalesce(b, i8); ifnull(s, 'none')
CASE WHEN b THEN 1 ELSE i8 END; CASE WHEN i32 THEN 1 END; CASE i8 WHEN 5 THEN 1.5 ELSE d END
if(b, u8, i8); nullif(i8, 5.0); nullif(i8, 1000); b IS TRUE; i8 IS NOT FALSE
s IS DISTINCT FROM NULL; x IS NOT DISTINCT FROM x
i8 BETWEEN 1 AND 5.5; i8 NOT BETWEEN NULL AND 3; greatest(i8, NULL, 7); least(x, d)
i8 IN (5, NULL); i8 NOT IN (i64, 0); i8 IN ({LONG}); u64 NOT IN ({LONG}, NULL); d IN ({LONG}, 1.5)
x IN ({LONG}, 0); x IN ({LONG}, 0 / 0); i32 IN ({LONG}, i8 // 5 + 80); s IN ('a', 'b')
typeof({{'null': d, 'TIMESTAMPTZ': [d]}})
r.p.q; R.P; TRY_CAST(i32 * 2 AS TINYINT); TRY_CAST(i8 + i8 AS UTINYINT); TRY(i8 + i8) IS NULL
"""


def check(sql):
    type, expected, failed = oracle.ask_duckdb(sql, TABLE)
    column = run(sql, TABLE, on_error="null")
    assert column.type == type, sql
    assert oracle.same(to_stored(column), expected), sql
    assert values(f"TRY(({sql}) IS NULL) IS NULL", TABLE) == failed, sql


@pytest.mark.parametrize("sql", [s.strip() for s in CASES.strip().replace("\n", ";").split(";")])
def test_agrees_with_duckdb(sql):
    check(sql)


@pytest.mark.parametrize("form", ["{} + {}", "{} / {}", "{} < {}", "coalesce({}, {}, d)"])
def test_every_pair_of_numbers_meets_as_in_duckdb(form):
    for pair in itertools.combinations(NUMBERS, 2):
        check(form.format(*pair))


@pytest.mark.parametrize(
    "sql, message",
    [
        ("dep_dealy", 'no column "dep_dealy". Did you mean "dep_delay"?'),
        ("zzz", 'The columns are "dep_delay", '),
        ("aB", 'ambiguous: the schema has "ab" and "AB"'),
        ("either + 1", 'the column "either" has type sparse_union'),
        ("sqr(ab)", 'no function "sqr". Did you mean "sqrt"'),
        ("sqrt(s)", "sqrt(x: float) -> float"),
        ("s < ab", '"<" cannot mix string and int64'),
        ("coalesce(s, ab)", "cannot mix string and int64"),
        ("r.b", 'no field "b" among a'),
        ("ab.c", "not a struct"),
        ("NOT r", "a condition must be boolean"),
        ("CAST(r AS INTEGER)", "cannot cast struct<a: int64> to int32"),
        ("nullif(ab)", "takes 2"),
    ],
)
def test_errors_name_the_cause(sql, message):
    types = dict.fromkeys(["dep_delay", "ab", "AB"], pa.int64())
    types |= {"either": pa.sparse_union([]), "s": pa.string(), "r": pa.struct({"a": pa.int64()})}
    with pytest.raises(uk.BindError) as caught:
        bind(pa.schema(types), {"result": tree_of(sql)})
    assert message in str(caught.value)


def test_any_column_passes_through_with_its_layout():
    columns = {"u": pa.array([b"a" * 16, None], pa.uuid()), "n": [1, 2]}
    assert run("U", columns, where="n = 1") == pa.chunked_array([columns["u"][:1]])


def test_layouts_need_no_cast():
    schema = pa.schema({"a": pa.string_view(), "b": pa.dictionary(pa.int8(), pa.large_string())})
    [root] = bind(schema, {"result": tree_of("a = b")}).roots
    assert [type(arg) for arg in root.args] == [bound.Column, bound.Column]


def test_a_volatile_call_runs_where_it_is_written():
    draw = uk.fn.random()
    assert values(draw == draw, {"n": [1]}) == [False]
    [root] = bind(pa.schema([]), {"result": tree_of(draw.between(0.0, 1.0))}).roots
    assert root.args[0].args[0] is root.args[1].args[0]


def test_big_trees():
    deep = n = uk.col("n")
    case = uk.when(n == 0).then(0)
    for step in range(1, 5_000):
        deep = deep + 1
        case = case.when(n == step).then(-step) if step < 2_000 else case
    columns = {"n": [1_999, 200_000]}
    assert values(deep, columns) == [6_998, 204_999]
    assert values(case, columns) == [-1_999, None]
    assert values(n.is_in(range(100_000)), columns) == [True, False]
