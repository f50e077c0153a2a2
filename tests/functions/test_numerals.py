"""Casts between text and numbers, and templates: compiled, interpreted, and in DuckDB."""

import math

import pyarrow as pa
import pytest
from support import oracle

import udfkit as uk
from udfkit.stored import to_stored

WRITTEN = """
0 -0 42 +7 -128 255 256 00012 1.5 2.5 -2.5 1.49 .5 . 1. - + 1e2 1E+2 1e 15e-1 1.25e1 .e1 1e1.5 0x1F
-0x1 0x 0x_1 0x1_f 0xFFFFFFFFFFFFFFFF 0b101 0o7 1_000 1__0 _1 1_ 1.5_5 -+1 127.5 -128.4 0e999
1e-999 1e999 49e-2 1.99999999999999999999999999 9223372036854775807.4 9223372036854775808 1,5 inf
-Infinity infinit nan 1f 1e39 1e-46 16777217.0000000001 ٤٢ t Y yes NO FALSE on tr
"""
TEXTS = [*WRITTEN.split(), "", " ", "\t1\n", "1 1", " 0x1f", "0x1f ", " t", None]
TARGETS = "BOOLEAN TINYINT UTINYINT INTEGER BIGINT UBIGINT FLOAT DOUBLE"
VALUES = pa.table(
    {
        "n": [0, -5, 65, 1234567, -(2**63), None],
        "x": [-0.0, 2.675, 1e-5, 1234567.5, 1e16, 123456789.0],
        "s": ["", "é", "größe", "a", "{}", "%"],
        "b": [True, False] * 3,
    }
)
TEMPLATES = [
    "format('{} {} {} {}', n, x, s, b)",
    "format('{1}{{}}{0}{1}', n, s)",
    "format('{:5}|{:5}|{:6}|{:d}|{:*^7.2}', n, s, b, b, s)",
    "format('{:,} {:+} {:08} {:#x} {:b}', n, n, n, n, n)",
    "format('{:.2f} {:,.1f} {:e} {:g} {:10}', x, x, x, x, x)",
    "format('{} {}', 1.50, DATE '2020-01-02')",
    "format('{}{}', s, NULL)",
    "printf('%d|%5d|%-5d|%05d|% d|%+d|%,d|%lld', n, n, n, n, n, n, n, n)",
    "printf('%.3d|%8.3d|%x|%X|%o|%u|%%', n, n, n, n, n, n)",
    "printf('%f|%08.2f|%e|%g|%,.2f', x, x, x, x, x)",
    "printf('%2$5s|%2$-5s|%2$.2s|%1$s|%1$d', b, s)",
    "printf('%c', 65 + b::INT)",
    "x::VARCHAR || x::FLOAT::VARCHAR || n::VARCHAR || b::VARCHAR",
    "to_base(abs(n % 1000), 36) || to_base(abs(n % 1000), 2, 12)",
]


def assert_like_duckdb(table, expressions):
    select = {f"r{at}": f"TRY({sql})" for at, sql in enumerate(expressions)}
    for sql, ours in zip(expressions, uk.compile(table.schema, select=select)(table).columns):
        theirs = oracle.ask_duckdb(sql, table)[1]
        for row, got, want in zip(table.to_pylist(), to_stored(ours), theirs):
            assert oracle.same(got, want), f"{sql} on {row}: {got!r}, not {want!r}"


def test_text_to_numbers():
    assert_like_duckdb(pa.table({"s": TEXTS}), [f"s::{target}" for target in TARGETS.split()])


def test_templates():
    assert_like_duckdb(VALUES, TEMPLATES)


def test_names_of_floats():
    table = pa.table({"x": [math.inf, -math.inf, math.nan, -math.nan]})
    assert_like_duckdb(table, ["x::VARCHAR", "x::FLOAT::VARCHAR"])


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("format('{} {}', n)", "more fields than there are arguments"),
        ("format('{:d}', x)", "does not fit double"),
        ("format('{name}', x)", "a field of the template"),
        ("format('{:99999999}', n)", "width or precision"),
        ("format('{', n)", "Single '{'"),
        ("printf('%s', n)", "does not fit int64"),
        ("printf('100%', n)", "does not fit"),
    ],
)
def test_a_bad_template_is_refused_when_bound(sql, cause):
    with pytest.raises(uk.BindError, match=cause):
        uk.compile(VALUES.schema, select={"result": sql})


def test_the_logarithm_of_a_negative_number_is_a_nan_with_no_sign():
    texts = "[CAST(ln(x) AS VARCHAR), CAST(log2(x) AS VARCHAR)]"
    assert uk.evaluate(texts, pa.table({"x": [-2.0]})).to_pylist() == [["nan", "nan"]]
