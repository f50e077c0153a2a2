"""SQL text gives the tree that DuckDB reads in it, and the tree's text reads back."""

import contextlib
import itertools
import json
import random

import duckdb
import pyarrow as pa
import pytest

from udfkit.errors import ParseError
from udfkit.expr import nodes
from udfkit.expr.render import render
from udfkit.expr.sql import parse, parse_select_item, parse_type
from udfkit.expr.sql.types import simple_types, write_type

# Each is run by DuckDB as it stands, and as udfkit writes its tree.
FORMS = r"""
~1 + 1
-2 ** 2
2 ^ 3 ^ 2
7 // 2 * 3 % 4
1 << 2 + 1 | 1
'a' || 1 + 2
- -n
-n::VARCHAR::INT
@n - 10
3! + 1
1_000 + 5. + 0.50
.5e1 + 1E-2 + 1.e2
1e400
0.000000000000000000000000000000000000001
18446744073709551616
n == 3 AND n != 4 OR NOT n<-1
n IS NULL IS NOT NULL
n ISNULL OR n NOTNULL AND n NOT NULL
n IS TRUE AND NULL IS NOT FALSE AND NULL IS UNKNOWN
n IS NOT DISTINCT FROM 1 + 2
n NOT BETWEEN 1 AND 2 AND TRUE
n NOT IN (1, 2, NULL,)
n IN l
n NOT IN [1, 2]
CASE n WHEN 1 THEN 'a' WHEN 3 THEN 'b' END
if(n > 1, ifnull(NULL, 2), coalesce(3))
TRY(s::INT)
TRY_CAST(s AS DOUBLE PRECISION)
s LIKE 'H%' AND s NOT ILIKE 'h_' AND s ~~* 'h%' AND s !~~ 'x'
'5%' LIKE '5!%' ESCAPE '!'
s SIMILAR TO 'el'
s NOT SIMILAR TO '.el.*'
s ~ 'el'
s ~* 'EL'
s !~ 'el'
s GLOB 'H*' AND s ^@ 'He'
l && [1] AND l @> [1, 2] AND NOT l <@ [1]
'it''s \n'
e'it\'s ''\n\t\x41\101\q\\\xc3\xa9'
$$a'b$$ || $tag$ $$ $tag$
x'00ff'
1 /* a /* nested */ comment */ + 2 -- the rest
DATE '2020-02-29' + INTERVAL 1 YEAR
TIMESTAMP WITHOUT TIME ZONE '2020-01-01 10:00:00'
epoch(TIMESTAMP WITH TIME ZONE '2020-01-01 10:00:00+02')
DECIMAL(4, 1) '1.25'
TIME '10:00:01'
INTERVAL '1 year 2 days'
INTERVAL '3' HOURS + INTERVAL (n + 1) WEEK + INTERVAL '-2' MONTH
INTERVAL 1.5 SECOND + INTERVAL 1.9 DAY + INTERVAL 2 CENTURIES
INTERVAL 10000000000 MICROSECOND
EXTRACT(YEAR FROM DATE '2020-02-29') + EXTRACT('dow' FROM DATE '2020-02-29')
current_date - CURRENT_DATE
TRIM(BOTH 'H' FROM s) || TRIM(LEADING FROM ' a ') || TRIM(TRAILING 'o' FROM s) || trim(s, 'o')
TRIM('H' FROM s) || TRIM(FROM ' a')
SUBSTRING(s FROM 2 FOR 2) || SUBSTRING(s FOR 2) || SUBSTRING(s FROM 4) || substring(s, 2, 1)
POSITION('l' IN s)
OVERLAY(s PLACING 'xy' FROM 2 FOR 1)
left(s, 2) || RIGHT(s, 1)
s.upper().replace('L', 'x')
r.a.b + (r).a.b + r['a']['b'] + (r.a.b).abs()
{'k': 1, j: [2]}.j[1]
struct_pack(n, k := 2)
struct_pack(k => 2)
(1, 'a')
MAP {'a': 1, 'b': 2}['b']
ARRAY[1, 2,] || []
[l[2:], l[:2], l[:], l[::-1], l[2:-:-1], l[:2:-1], l[1:3:2], l[:-:1 - n]]
s[2] || s[2:3]
list_transform(l, lambda x, i: x * i + n)
[x + 1 FOR x IN l IF x > 1]
[x * i FOR x, i IN l IF x > 1]
system.main.abs(-n)
"n" + "R"."a".b
""".strip().splitlines()

ROW = "(SELECT 3 AS n, 'Hello' AS s, [1, 2, 3] AS l, {'a': {'b': 5}} AS r)"

SAME = [
    ("l.apply(x -> x + 1)", "apply(l, lambda x: x + 1)"),
    ("filter(l, (x, i) -> x AND i)", "filter(l, lambda x, i: x AND i)"),
    ("f(l, x -> y ->> z)", "f(l, system.main.json_extract_string((x -> y), z))"),
    ("'a'\n'b'", "'ab'"),
    ("1;", "1"),
    ("UPPER(a)", "upper(a)"),
    ("-(1)", "-1"),
    ("a + b AT TIME ZONE 'UTC'", "a + system.main.timezone('UTC', b)"),
    ("date + time + interval + map", '"date" + "time" + "interval" + "map"'),
    ("größe + a$1 + 名前", '"größe" + "a$1" + "名前"'),
]

REFUSED = [
    ("", "expected an expression, found the end"),
    ("a +", "expected an expression"),
    ("a b", "expected an operator"),
    ("(a", 'expected "\\)"'),
    ("'abc", "not closed"),
    ('a + "b', "not closed"),
    ("a /* b", "not closed"),
    ("1e", "not a number"),
    ("x'f'", "two hexadecimal digits"),
    (r"e'\xff'", "not UTF-8"),
    ("'\ud800'", "surrogate"),
    ("9" * 5000, "128 bits"),
    ("a < b < c", "do not chain"),
    ("order + 1", "needs double quotes"),
    ("CASE a END", "WHEN"),
    ("if(a, b)", "IF takes 3"),
    ("{a: 1, A: 2}", "given twice"),
    ("f(a := 1, 2)", "no name"),
    ("a::INTEGR", "Did you mean INTEGER"),
    ("a::BIGNUM", "BIGNUM is not supported"),
    ("a::DECIMAL(39, 1)", "from 1 to 38"),
    ("a::DECIMAL(3, 4)", "from 0 to 3"),
    ("sum(*)", "every column"),
    ("coalesce(DISTINCT a)", "only the call of an aggregate"),
    ("mode() WITHIN GROUP (ORDER BY a)", "put ORDER BY inside"),
    ("last(a IGNORE NULLS) OVER ()", "use FILTER"),
    ("sum(a) OVER w", 'expected "'),
    ("sum(a) OVER (ROWS 1 FOLLOWING)", "start after its end"),
    ("sum(a) OVER (ROWS 1)", "PRECEDING or FOLLOWING"),
    ("sum(a) OVER (RANGE 1 PRECEDING)", "exactly one key"),
    ("sum(a) OVER (ORDER BY b GROUPS 1 PRECEDING)", "GROUPS is not supported"),
    ("(SELECT 1)", "subquery"),
    ("a IN (SELECT 1)", "subquery"),
    ("EXISTS (SELECT 1)", "subquery"),
    ("a LIKE ANY (b)", "ANY"),
    ("*", "every column"),
    ("t.*", "every column"),
    ("1; DROP TABLE t", "more than one statement"),
    ("a + ?", "parameter"),
    ("a + $1", "parameter"),
    ("a COLLATE nocase", "COLLATE"),
]


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as connection:
        yield connection


@pytest.mark.parametrize("sql", FORMS)
def test_form_keeps_its_meaning(db, sql):
    tree = parse(sql)
    assert parse(render(tree)) == tree
    ours, theirs = (
        db.execute(
            f"SELECT typeof(v), v::VARCHAR FROM (SELECT {text}\n AS v FROM {ROW})"
        ).fetchall()
        for text in (render(tree), sql)
    )
    assert ours == theirs


def test_operators_group_as_in_duckdb(db):
    infixes = "OR,AND,IS DISTINCT FROM,=,<,LIKE,NOT ILIKE,GLOB,||,^@,&,|,<<,+,-,*,//,%,**,^"
    infixes = [*infixes.split(","), "AT TIME ZONE", "BETWEEN x AND"]
    prefixes = ["NOT", "-", "~", "@"]
    postfixes = ["IS NULL", "IS NOT TRUE", "::INT", "IN (x)", "[x]", "!"]
    texts = [f"a {x} b {y} c" for x, y in itertools.product(infixes, infixes)]
    for x in infixes:
        texts += [f"{p} a {x} b" for p in prefixes] + [f"a {x} b {p}" for p in postfixes]
        texts += [f"a {x} {p} b {y} c" for p in prefixes for y in ("+", "&", "=", "**")]
    texts += [f"{p} a {q}" for p in prefixes for q in postfixes]
    grouped = db.execute(
        "SELECT t, json_serialize_sql('SELECT ' || t) FROM unnest(?) AS _(t)", [texts]
    ).fetchall()
    compared, wrong = 0, []
    for text, tree in grouped:
        if not json.loads(tree)["error"]:
            [(full,)] = db.execute("SELECT json_deserialize_sql(?)", [tree]).fetchall()
            for name in ("timezone", "factorial"):
                full = full.replace(name, f"system.main.{name}")
            ours = parse(text)
            compared += 1
            if not ours == parse(full.removeprefix("SELECT ")) == parse(render(ours)):
                wrong.append((text, full))
    assert compared > 800
    assert wrong == []


@pytest.mark.parametrize(("one", "other"), SAME)
def test_spellings_agree(one, other):
    assert parse(one) == parse(other)


@pytest.mark.parametrize("name", ["log2", "decode", "parse_time", "date", "extract", "sum", "trim"])
def test_calls_are_not_rewritten(name):
    assert parse(f"{name}(a, b)") == nodes.Call((parse("a"), parse("b")), name)


def test_type_names_are_duckdbs(db):
    names = """DECIMAL(5);NUMERIC(9, 2);FLOAT(10);FLOAT(30);VARCHAR(3);CHARACTER VARYING;INT[][3]
        ;INT ARRAY;TIMESTAMP(0);TIMESTAMP(2);TIMESTAMP(7);TIMESTAMP WITH TIME ZONE;INTERVAL DAY
        ;STRUCT(a INT, "b c" TEXT[]);ROW(a INT);MAP(TEXT, DATE[])"""
    db.execute("SET TimeZone = 'UTC'").fetchall()
    for name in [*simple_types(), *names.split(";")]:
        type = parse_type(name)
        db.execute(f"SET arrow_lossless_conversion = {isinstance(type, pa.BaseExtensionType)}")
        assert type == db.sql(f"SELECT NULL::{name}").to_arrow_table().schema[0].type, name
        assert parse_type(write_type(type)) == type


@pytest.mark.parametrize(
    "type", [pa.large_string(), pa.duration("ms"), pa.timestamp("s", "Asia/Tokyo"), pa.null()]
)
def test_arrow_names_types_that_duckdb_lacks(type):
    assert parse_type(write_type(type)) == type


@pytest.mark.parametrize(("sql", "message"), REFUSED, ids=range(len(REFUSED)))
def test_refused(sql, message):
    with pytest.raises(ParseError, match=message):
        parse(sql)


def test_error_points_at_the_place():
    with pytest.raises(ParseError) as caught:
        parse("a +\n  f(b c)")
    assert str(caught.value).splitlines() == [
        'expected ")", found "c" (line 2, column 7)',
        "    f(b c)",
        "        ^",
    ]


@pytest.mark.parametrize(
    ("item", "name", "sql"),
    [
        ("a + 1 AS Total", "Total", "a + 1"),
        ('CAST(a AS INT) as "x ""y"""', 'x "y"', "a::INT"),
        ("total: a + 1", "total", "a + 1"),
        (" a + 1 ", "a + 1", "a + 1"),
        ('r."b c"', "b c", 'r."b c"'),
    ],
)
def test_select_item(item, name, sql):
    assert parse_select_item(item) == (name, parse(sql))


def test_damaged_text_parses_or_is_a_parse_error():
    rng = random.Random(0)
    for _ in range(5000):
        one, other = rng.choices(FORMS, k=2)
        cut, start = rng.randrange(len(one) + 1), rng.randrange(len(other))
        text = one[:cut] + other[start : start + rng.randrange(6)] + one[cut + rng.randrange(3) :]
        tree = None
        with contextlib.suppress(ParseError):
            tree = parse(text)
        assert tree is None or parse(render(tree)) == tree, text
