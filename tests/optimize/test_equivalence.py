"""No choice of passes changes a value, a null, a type or the failing row."""

import re
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optimize.optimizing import SCHEMA, after, bound_query, chain, outcome, select_of

import udfkit as uk
from udfkit.expr.interpreter import interpret
from udfkit.optimize import PASSES
from udfkit.registry.compiled import LoweredFunctions

COMPILER = LoweredFunctions()
INTEGERS = [None, 0, 1, 2, 3, -1, 9, 64, 2**63 - 1, -(2**63)]
VALUES = {
    "a": INTEGERS,
    "b": INTEGERS,
    "i": [None, 2, 3, -2, -3, 2**31 - 1, -(2**31)],
    "x": [None, 0.0, -0.0, 2.5, 3.0, 5e-324, 1.7e308, float("inf"), float("nan")],
    "m": [None, Decimal("2.50"), Decimal("2.49"), Decimal("-2.51"), Decimal("9999.99")],
    "p": [None, True, False],
    "s": [None, "", "1", "a3", "é"],
    "d": [None, "", "bad", "u", "é" * 20],
    "e": [None, -1, 1, 2, 9],
    "t": [None, 0, 2**57],
    "n": INTEGERS[1:],
}

GRAMMAR = {
    "I": [
        *["a", "b", "n", "e", "0", "1", "3", "NULL::BIGINT", "9223372036854775807"],
        *["(I + I)", "(I // I)", "twofold(I)", "halvings(I)", "TRY(I)", "coalesce(I, I, I)"],
        *["if(B, I, I)", "CASE WHEN B THEN I WHEN B THEN I END", "length(echoed(d))"],
    ],
    "B": [
        *["p", "true", "false", "NULL::BOOLEAN", "(i O K)", "(K O m)", "(a O K)"],
        *[
            "(I O I)",
            "(I IS NULL)",
            "(B AND B)",
            "(B OR B)",
            "(NOT B)",
            "TRY(B)",
            "(B AND B AND B)",
        ],
    ],
    "O": ["=", "<>", "<", "<=", ">", ">="],
    "K": ["2.5", "-2.5e0", "3.0", "2.499", "-2.505", "2147483647.5", "1e10", "2::HUGEINT"],
}
LEAVES = {"I": 9, "B": 7}


@st.composite
def expressions(draw, symbol, depth=3):
    choices = GRAMMAR[symbol][: None if depth else LEAVES.get(symbol)]
    words = re.split(r"\b([IBOK])\b", draw(st.sampled_from(choices[::-1])))
    words[1::2] = [draw(expressions(word, max(depth - 1, 0))) for word in words[1::2]]
    return "".join(words)


def table_of(rows):
    return pa.table([[row[at] for row in rows] for at in range(len(SCHEMA))], SCHEMA)


TABLES = st.lists(st.tuples(*map(st.sampled_from, VALUES.values())), max_size=8).map(table_of)
EVERY_VALUE = table_of([[each[k % len(each)] for each in VALUES.values()] for k in range(70)])


def check(query, passes, table):
    optimized = after(passes, query, COMPILER)
    for on_error in "raise", "null":
        expected = outcome(interpret, query, table, on_error)
        assert outcome(interpret, optimized, table, on_error) == expected


@settings(max_examples=120)
@given(
    expressions("I"),
    expressions("B"),
    st.none() | expressions("B", 2),
    st.just(PASSES) | st.sets(st.sampled_from(list(PASSES))),
    TABLES,
)
def test_any_choice_of_passes(number, truth, where, passes, table):
    check(bound_query([number, truth, f"if({truth}, {number}, 1)"], where), passes, table)


def test_cheaper_operations_change_no_bit():
    divisors = "2", "-0.25e0", "pow(2, 126)", "pow(2, -126)", "pow(2, 1023)", "pow(2, -1074)"
    outputs = [f"TRY(x::FLOAT) / ({k})::FLOAT" for k in divisors[:4]]
    outputs += [f"x / {k}" for k in divisors]
    outputs += [f"{c} {o} {k}" for c in "iam" for o in GRAMMAR["O"] for k in GRAMMAR["K"]]
    check(bound_query(outputs), PASSES, EVERY_VALUE)


TESTS = [
    "? = {0}",
    "{0} < ?",
    "? < {0}",
    "? <= {0}",
    "? >= {0}",
    "? BETWEEN {0} AND {1}",
    "? IN ({0}, {1})",
]
POINTS = st.integers(-3, 10) | st.just(64)
BRANCHES = st.builds(str.format, st.sampled_from(TESTS[:1] * 8 + TESTS), POINTS, POINTS)


@settings(max_examples=25)
@given(st.sampled_from(["a", "x", "m", "(a // b)"]), st.lists(BRANCHES, min_size=16, max_size=24))
def test_a_table_takes_the_first_branch_that_holds(subject, conditions):
    check(bound_query([chain(subject, conditions, "b")]), PASSES, EVERY_VALUE)


def simple_case(subject, results):
    return f"CASE {subject} {' '.join(f'WHEN {k} THEN {v}' for k, v in results.items())} END"


COMPILED = [
    (
        [
            chain("a", [f"? = {k}" for k in range(-3, 2000)], "b"),
            chain("x", [f"? < {k * 0.25}e0" for k in range(70)] + ["? > 1e300"]),
            chain("s", [f"? IN ('{k}', 'a{k}')" for k in range(20)]),
            chain("s", [f"? < '{k}'" for k in range(20)]),
            simple_case("m", {k / 2: f"nullif({k % 3}, 0)::TEXT" for k in range(70)}),
            simple_case("a", {k**9: k << 70 for k in range(70)}),
            "t > now() - INTERVAL 1 DAY",
            "if(a = 64, year(now()) // 0, x / 4)",
        ],
        None,
    ),
    (
        ["echoed(d)", "if(p, upper(echoed(d)), s)", "halvings(e) + a", "if(a > 2, halvings(9), 0)"],
        "d IS DISTINCT FROM 'bad' OR length(echoed(d)) > b",
    ),
    (["if(p, halvings(e), 0)", "TRY(halvings(e)) + 1", "if(a > 1, echoed(d), d)", "d"], None),
]


@pytest.mark.parametrize(
    ("number", "on_error"), [(0, "null"), (1, "raise"), (2, "null"), (2, "raise")]
)
def test_compiled(number, on_error):
    """One plan sees every table, so each run meets what the earlier ones remembered."""
    outputs, where = COMPILED[number]
    plan = uk.compile(SCHEMA, select_of(outputs), where, on_error=on_error)
    query = bound_query(outputs, where)
    for table in EVERY_VALUE, *(EVERY_VALUE.slice(k, 3) for k in range(0, 70, 3)):
        assert outcome(plan, table) == outcome(interpret, query, table, on_error)


def test_each_long_case_that_is_compiled_above_is_a_table():
    query = after(PASSES, bound_query(*COMPILED[0]), COMPILER)
    assert [len(node.args) for node in query.outputs.values()][:6] == [3] * 6
