"""Compiled `statistics` against CPython's, to the last bit."""

import itertools
import math
import random
import statistics
from statistics import NormalDist

import pytest
from support.harness import check

DRAWS = {
    "prices": lambda rng: round(rng.uniform(0, 500), 2),
    "far_from_zero": lambda rng: 1e9 + rng.random(),
    "last_bits": lambda rng: 1 + rng.randrange(3) * 2.0**-52,
    "all_sizes": lambda rng: rng.gauss(0, 1) * 10.0 ** rng.randint(-60, 60),
    "halves": lambda rng: rng.randrange(9) / 2,
    "near_ties": lambda rng: float(rng.getrandbits(28)),
    "counts": lambda rng: rng.randrange(-3, 9),
    "large_counts": lambda rng: rng.getrandbits(30) + 2**50,
    "mixed": lambda rng: rng.choice([1, 2, 3, 0.1]),
}
SCORES = NormalDist(100, 15)


def spreads(pairs: list[tuple[float, bool]]):
    data = [int(x) if is_int else x for x, is_int in pairs]
    if len(data) == 1:
        return statistics.pvariance(data), statistics.pstdev(data), statistics.stdev(data * 2)
    return statistics.variance(data), statistics.pvariance(data), statistics.stdev(data)


@pytest.mark.parametrize("name", DRAWS)
def test_spreads(name):
    rng = random.Random(name)
    samples = ([DRAWS[name](rng) for _ in range(size % 20)] for size in range(400))
    rows = [([(float(x), type(x) is int) for x in sample],) for sample in samples]
    check(spreads, rows, declined=40 if name in ("near_ties", "prices", "far_from_zero") else 2)


def test_normal_distributions():
    def normal(x: float, sigma: float):
        own = NormalDist(1, sigma=sigma)
        moments = own.mean, own.variance, own.overlap(SCORES)
        return NormalDist().cdf(x), own.pdf(x), own.cdf(x), SCORES.zscore(x), moments

    def quantile(p: float):
        return NormalDist().inv_cdf(p), SCORES.inv_cdf(p)

    rng = random.Random(0)
    points = [0.0, math.inf, math.nan, *(rng.gauss(0, 3) for _ in range(200))]
    check(normal, itertools.product(points, [-1.0, 0.0, 0.3, 15.0]))
    check(
        quantile,
        [(p,) for p in (0.0, 1.0, math.nan, *(rng.random() ** (n % 40) for n in range(2000)))],
    )
