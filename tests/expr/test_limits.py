"""Big expressions work, and those past a limit are refused."""

import copy
import operator
import pickle
from functools import reduce

import pytest

from udfkit import col, limits, lit, when
from udfkit.errors import LimitError
from udfkit.expr.render import render
from udfkit.expr.sql import parse

DEEP = 5000

NESTED = {
    "calls": ("f(", ")"),
    "right operands": ("a - (", ")"),
    "sum": ("", " + a"),
    "not": ("NOT ", ""),
    "case": ("CASE WHEN a THEN 1 ELSE ", " END"),
    "lists": ("[", "]"),
    "casts": ("", "::INT"),
}


@pytest.mark.parametrize(("before", "after"), NESTED.values(), ids=NESTED)
def test_depth_needs_no_stack(before, after):
    tree = parse(before * DEEP + "a" + after * DEEP)
    assert tree.depth == DEEP + 1
    assert {tree: 1}[parse(render(tree))] == 1
    assert pickle.loads(pickle.dumps(tree)) == tree


def test_long_chains_are_flat():
    x = col("x")
    case = reduce(lambda c, i: c.when(x == i).then(i), range(1, 2000), when(x == 0).then(0))
    either = reduce(operator.or_, (x == i for i in range(20_000)))
    for built, width in (case, 4001), (either, 20_000), (x.is_in(range(100_000)), 100_001):
        assert len(built.tree.args) == width
        assert built.equals(repr(built))
    assert copy.deepcopy(case).equals(case)


def _cycle():
    items = []
    items.append(items)
    return items


PAST = {
    "length": lambda: parse(" " * limits.SQL_LENGTH + "1"),
    "tokens": lambda: parse("a IN (" + "1," * limits.SQL_TOKENS + ")"),
    "parentheses": lambda: parse("(" * 3 * limits.TREE_DEPTH),
    "sum": lambda: parse("a" + "+a" * limits.TREE_DEPTH),
    "doubling": lambda: reduce(lambda e, _: e + e, range(100), col("a")),
    "doubling case": lambda: parse("CASE " * 50 + "a" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 50),
    "type": lambda: parse("a::" + "STRUCT(a " * 1000),
    "list type": lambda: parse("a::INT" + "[]" * 1000),
    "path": lambda: parse("a" + ".a" * 1000),
    "literal": lambda: lit(_cycle()),
}


@pytest.mark.parametrize("build", PAST.values(), ids=PAST)
def test_past_a_limit(build):
    with pytest.raises(LimitError, match="over the limit"):
        build()
