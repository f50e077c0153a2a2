"""A plan gives what the interpreter gives: values, nulls, and the failing row."""

import functools

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import udfs  # noqa: F401  (It defines functions.)

import udfkit as uk
from udfkit.expr.interpreter import interpret
from udfkit.runtime.plan import query_of


@uk.udf(strict=True)
def midpoint(a: int, b: int) -> int:
    return (a + b) // 2  # Vectorises, and declines past 64 bits.


@uk.udf(strict=True)
def or_zero(n: int | None) -> int:
    return n or 0


SCHEMA = pa.schema({"a": pa.int64(), "b": pa.int64(), "p": pa.bool_(), "q": pa.bool_()})
LONG_SUM = " + ".join(f"(a % {n} - b // {n})" for n in range(2, 40))
LONG_CASE = " ".join(f"WHEN a = {n} THEN b // (a - 3)" for n in range(-30, 30))
QUERIES = [
    (
        ["a + b", "a * b", "-a", "p", "NOT p", "a IS NULL", "a IS DISTINCT FROM b", "NULL", "7"],
        None,
    ),
    (
        ["p AND q", "p OR q", "a // b > 0 AND p", "q OR a // b > 0", "p = q", "a IN (1, b, NULL)"],
        None,
    ),
    (["CASE WHEN p THEN a // b WHEN b // a > 0 THEN a END", "coalesce(a, 1 // b, b)"], "q OR p"),
    (["TRY(a * b) + 1", "TRY(a // b IS NULL)", "CASE WHEN p THEN q ELSE a > b END"], None),
    (["midpoint(a, b)", "midpoint(a, a) > b", "or_zero(a) + or_zero(TRY(a * b))"], None),
    (["midpoint(a, b)", "a"], "midpoint(a, b) <> 1 AND p"),
    (["halvings(a)", "if(p, halvings(b), 0)"], "a // b <> 2 AND halvings(a) > 0 AND q"),
    (["if(p, negated(a), negated(negated(b)))", "TRY(negated(b))"], "q OR negated(a) < 0"),
    (["NOT (p OR NOT a // b > 0)"], "NOT q"),
    ([LONG_SUM, f"CASE {LONG_CASE} END"], None),
]
INTEGERS = st.sampled_from([None, 0, 1, 2, 3, -1, 9, 64, 2**62, 2**63 - 1, -(2**63)])
FLAGS = st.sampled_from([None, True, False])


@st.composite
def tables(draw):
    """A few odd rows among many plain ones, so that a failure can lie in any word or block."""
    odd = draw(st.lists(st.tuples(INTEGERS, INTEGERS, FLAGS, FLAGS), max_size=6))
    before, skipped = draw(st.sampled_from([0, 0, 0, 61, 1020])), draw(st.integers(0, 9))
    rows = [(5, 1, True, True)] * (before + skipped) + odd
    return pa.table([[row[at] for row in rows] for at in range(4)], SCHEMA).slice(skipped)


@functools.cache
def _compiled(number, on_error):
    outputs, where = QUERIES[number]
    select = {str(at): output for at, output in enumerate(outputs)}
    return uk.compile(SCHEMA, select, where, on_error=on_error), query_of(SCHEMA, select, where)


def _outcome(run):
    try:
        return run().to_pydict()
    except uk.EvaluationError as error:
        return str(error)


@pytest.mark.parametrize("on_error", ["raise", "null"])
@pytest.mark.parametrize("number", range(len(QUERIES)))
@settings(max_examples=20)
@given(tables())
def test_plan_equals_interpreter(number, on_error, table):
    plan, query = _compiled(number, on_error)
    assert _outcome(lambda: plan(table)) == _outcome(lambda: interpret(query, table, on_error))
