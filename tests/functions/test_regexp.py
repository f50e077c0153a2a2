"""SQL's regular expressions on whole arrays, against DuckDB. UDFKIT_FUZZ multiplies the work."""

import os
import random

import duckdb
import pyarrow as pa
import pytest
from fuzz import sql_patterns
from support.interpreting import values

import udfkit as uk

ITEMS = [*"aab.é", "(a)", "(b*)", "(a|)", "(?P<n>.)", "(?:a|ab)", "[(a]", "[]b]", "[[:alpha:](]"]
ITEMS += [r"\(", r"\w", r"\pL", r"\s", r"\Q(.\E"]
BARE = ["^", "$", r"\b", "|", "(?i)", "(?m)"]
TEMPLATES = ["", "-", r"\0\0", r"\\é"]
CALLS = [
    ("regexp_matches", []),
    ("regexp_full_match", []),
    ("regexp_extract", [0]),
    ("regexp_extract", [1]),
    ("regexp_extract_all", [0]),
    ("regexp_extract_all", [1]),
    ("regexp_split_to_array", []),
]


def random_pattern(rng):
    items = (
        rng.choice(BARE)
        if rng.random() < 0.2
        else rng.choice(ITEMS) + rng.choice(["", "", "", "*", "+", "?", "*?"])
        for _ in range(rng.randint(1, 3))
    )
    return "".join(items) + rng.choice(["", "", "", r"\Q("])


def call(name, *args):
    """The built-in's body on whole arrays, which the interpreter would hand it a row at a time."""
    definition = uk.registry.functions()[name].definitions[0]
    given = dict(zip((slot.name for slot in definition.signature.slots), args))
    state = definition.prepare(*(given[name] for name in definition.signature.prepare_asks))
    return definition.body(*args, state=state).to_pylist()


@pytest.mark.parametrize("seed", range(4 * int(os.environ.get("UDFKIT_FUZZ", "1"))))
def test_random_patterns(seed):
    rng, connection = random.Random(seed), duckdb.connect(config={"threads": 1})
    texts = ["".join(rng.choices("aaabbA é(.\n", k=rng.randrange(6))) for _ in range(60)]
    table = pa.table({"text": texts, "template": rng.choices(TEMPLATES, k=len(texts))})
    text, templates = (column.chunk(0) for column in table.columns)
    connection.register("given", table)

    def theirs(name, pattern, *rest):
        query = f"SELECT {name}(text, '{pattern}', {', '.join(map(str, rest))}) FROM given"
        return [row[0] for row in connection.sql(query).fetchall()]

    for _ in range(20):
        pattern, options = random_pattern(rng), rng.choice(["", "", "i", "s", "icp", "l"])
        for name, rest in CALLS:
            try:
                want = theirs(name, pattern, *rest, repr(options))
            except duckdb.InvalidInputException:
                with pytest.raises(ValueError):
                    call(name, text, pattern, *rest, options)
            else:
                assert call(name, text, pattern, *rest, options) == want, (name, pattern, options)
        for scope in (options, options + "g"):
            one = rng.choice(TEMPLATES)
            for sql, ours in (("template", templates), (f"'{one}'", pa.repeat(one, len(texts)))):
                want = theirs("regexp_replace", pattern, sql, repr(scope))
                assert call("regexp_replace", text, pattern, ours, scope) == want, (pattern, scope)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("regexp_matches(s, '(')", r"missing \)"),
        ("s SIMILAR TO 'a(?=b)'", "invalid perl operator"),
        ("regexp_matches(s, 'a', 'g')", "only for regexp_replace"),
        ("regexp_replace(s, 'a', 'b', 'z')", "no option 'z'"),
        (r"regexp_replace(s, 'a', '\1')", "no group 1"),
        ("regexp_extract(s, 'a', 10)", "from 0 to 9"),
        ("regexp_extract(s, '(a)', ['x', 'y'])", "2 names for 1 groups"),
        ("regexp_extract(s, '(a)(b)', ['x', 'X'])", "all different"),
    ],
)
def test_a_bad_constant_is_an_error_with_no_row(sql, reason):
    with pytest.raises(uk.BindError, match=reason):
        values(sql, {"s": pa.array([], pa.string())})


def test_time_is_linear():
    columns = {"s": ["a" * 200_000]}
    assert values("regexp_matches(s, '(a|aa)+b')", columns) == [False]
    assert values("regexp_extract(s, '(a*)*b', 1)", columns) == [""]


def test_compiled_patterns_agree_with_re2():
    counts, faults = zip(*map(sql_patterns.fuzz, range(4)))
    assert sum(counts) >= 8 and not any(faults)


@pytest.mark.parametrize("pattern", ["(a+)+b", "(a|aa)*b", "a*a*a*a*a*b"])
def test_a_pattern_that_would_backtrack_for_ever_is_left_to_re2_for_that_row(pattern):
    table = pa.table({"s": ["aab", "a" * 50_000, "c"]})
    plan = uk.compile(table.schema, {"r": f"regexp_matches(s, '{pattern}')"})
    assert plan(table)["r"].to_pylist() == [True, False, False]
    assert "call_regexp_matches" in plan.source and sum(plan.replayed.values()) <= 1
