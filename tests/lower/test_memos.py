"""A helper's cache is left out only where nobody could tell."""

import pyarrow as pa
import pytest
from support.harness import check

import udfkit as uk
from udfkit.lower import INT, Refusal, Session, from_source

HELPERS = """
from functools import cache, lru_cache
RATE = 2

@cache
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
@cache
def rated(n): return n * RATE
@cache
def listed(n): return [n]
@cache
def settings(): return {"rate": RATE}
@lru_cache
def product(m, n): return m * n
@lru_cache(typed=True)
def typed(m, n): return m * n

rated(1), settings()
RATE = 3
"""


def written(expression):
    return from_source(f"{HELPERS}def f(n: int) -> int: return {expression}", {"__name__": "user"})


def test_what_a_cache_cannot_change_compiles():
    check(written("product(n, 3), typed(n, 2), typed(n, 2.0), settings()['rate']"), [(1,), (-4,)])


@pytest.mark.parametrize(
    "expression, reason",
    [
        ("fibonacci(n + 80)", "calls itself"),
        ("rated(n)", "from before `RATE` changed"),
        ("listed(n).append(0) or len(listed(n))", "gives the same list"),
        ("product(n, 2) + len(str(product(n, 2.0)))", "equal numbers of two classes"),
        ("product((n,), 2)[0]", "is given a tuple"),
    ],
)
def test_what_it_can_change_runs_with_the_cache(expression, reason):
    with pytest.raises(Refusal, match=reason):
        Session().lower(written(expression), INT)
    with pytest.warns(uk.FallbackWarning):
        got = uk.udf(written(expression))(pa.array([1, 2, 1]))
    assert got.to_pylist() == list(map(written(expression), [1, 2, 1]))
