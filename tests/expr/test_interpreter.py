"""The specification: only a row that matters can fail, and an error names the lowest one."""

import itertools

import pyarrow as pa
import pytest
from support.interpreting import run, values

import udfkit as uk
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import evaluate_row

ARMS = {True: "n = 0", False: "n = 1", None: "n = NULL", "error": "1 // n = 1"}


def outcome(sql, **options):
    try:
        return values(sql, {"n": [0]}, **options)[0]
    except uk.EvaluationError:
        return "error"


@pytest.mark.parametrize(
    "word, ranks", [("AND", [False, "error", None, True]), ("OR", [True, "error", None, False])]
)
def test_ranks_hold_in_any_order(word, ranks):
    for arms in itertools.product(ARMS, repeat=3):
        assert outcome(f" {word} ".join(ARMS[arm] for arm in arms)) == min(arms, key=ranks.index)


@pytest.mark.parametrize(
    "sql, expected",
    [
        ("CASE WHEN n = 0 THEN 7 ELSE 1 // n END", 7),
        ("CASE WHEN n = 0 THEN 7 WHEN 1 // 0 = 1 THEN CAST(300 AS TINYINT) END", 7),
        ("CASE WHEN 1 // n = 1 THEN 7 ELSE 8 END", "error"),
        ("coalesce(n, 1 // n)", 0),
        ("coalesce(1 // n, n)", "error"),
        ("nullif(n, 0) // n", None),
        ("nullif(n, 0) + 1 // n", "error"),
        ("1 // n IS NULL", "error"),
        ("coalesce(TRY(1 + 1 // n), 3)", 3),
        ("TRY_CAST(1 // n AS TINYINT)", "error"),
    ],
)
def test_what_a_row_reaches(sql, expected):
    assert outcome(sql) == expected


@pytest.mark.parametrize(
    "body, calls",
    [
        ("ticked(x) BETWEEN 0 AND 9", [1, 2]),
        ("ticked(x) IN (7, 8, NULL)", [1, 2]),
        ("nullif(ticked(x), 9)", [1, 2]),
        ("TRY_CAST(ticked(x) AS TINYINT)", [1, 2]),
        ("TRY(ticked(1 // (x - 1)) BETWEEN 0 AND 9)", [1]),
        ("if(x > 1, ticked(), 0)", [0]),
        ("x = 1 OR ticked() BETWEEN 0 AND 9", [0]),
    ],
)
def test_a_call_in_a_lambda_runs_once_for_each_item_that_reaches_it(body, calls):
    seen = []

    @uk.udf(volatile=True)
    def ticked(n: int = 0) -> int:
        seen.append(n)
        return n

    values(f"list_transform(items, lambda x: {body})", {"items": [[1, 2]]})
    assert seen == calls


def test_filters():
    columns = {"n": [0, None, 2]}
    assert values("4 // n", columns, where="n > 0") == [2]
    assert values("n", columns, where="4 // n > 0", on_error="null") == [2]


def test_the_error_names_the_row_the_call_and_the_cause():
    @uk.udf
    def short_only(text: str) -> int:
        if len(text) > 1:
            raise ValueError("too long")
        return 1

    with pytest.raises(uk.EvaluationError) as caught:
        run("short_only(s)", {"s": ["skip", "a", "x" * 999, "yy"]}, where="s <> 'skip'")
    call = f"short_only(text='{'x' * 56}...)"
    assert str(caught.value).startswith(f"row 2: {call} failed: ValueError: too long\nUse TRY")
    assert caught.value.__cause__.__traceback__ is not None


def test_a_caller_sees_each_node_that_was_reached():
    query = bind(pa.schema({"n": pa.int64()}), {"result": tree_of("coalesce(n + 1, 9)")})
    outcomes = {}
    assert evaluate_row(query.roots, lambda column: 4, outcomes) == [5]
    assert list(outcomes.values()) == [4, 1, 5, 5]
