"""The vector forms of sin, exp and their kin against the C library, bit for bit."""

import functools
import math

import numpy as np
import pyarrow as pa

import udfkit as uk
from udfkit import native
from udfkit.stdlib.libm import GLIBC_ERRORS

ARITIES = {name: 2 if name in ("atan2", "pow") else 1 for name in GLIBC_ERRORS}
SPECIAL = [0.0, 5e-324, 2.0**-1022, 0.5, 1.0, 2.0, 3.0, math.pi, 710.0, 1e308, math.inf, math.nan]


def _signed(rng, values):
    return values * rng.choice([-1.0, 1.0], len(values))


def _sizes(low, high):
    """Spread evenly over the powers of two between these."""
    return lambda rng, n: _signed(rng, np.ldexp(rng.uniform(1, 2, n), rng.integers(low, high, n)))


def _between(low, high):
    return lambda rng, n: rng.uniform(low, high, n)


def _whole(low, high, unit=1.0):
    return lambda rng, n: rng.integers(low, high + 1, n) * unit


def _among(*values):
    return lambda rng, n: _signed(rng, rng.choice(values, n))


def _near(centres):
    return lambda rng, n: centres(rng, n) * (1 + _sizes(-54, -4)(rng, n))


def _giving_powers_of_two(inverse, low, high):
    """Arguments whose results are where the size of an ULP changes."""
    return _near(lambda rng, n: inverse(_signed(rng, 2.0 ** rng.integers(low, high + 1, n))))


def _positive(values):
    return lambda rng, n: np.abs(values(rng, n))


def _any_bits(rng, n):
    return rng.integers(0, 2**64, n, np.uint64).view(np.float64)


_ANY = [_any_bits, _among(*SPECIAL), _sizes(-60, 0), _between(-1, 1)]
_ANGLES = [
    *_ANY,
    *(_between(-reach, reach) for reach in (0.26, 7, 1000)),
    _sizes(0, 40),
    _near(_whole(-1000, 1000, math.pi / 2)),
    _near(_whole(-256, 256, math.pi / 128)),
]
_SINES = [*_ANY, _between(0.45, 0.55), _between(0.95, 1), _near(_among(0.125, 0.5, 1.0))]
_SLOPES = [*_ANY, _between(-0.13, 0.13), _sizes(-8, 8), _sizes(0, 70), _near(_whole(0, 128, 2**-7))]
_POSITIVE = [
    *_ANY,
    *(_between(low, high) for low, high in ((0.98, 1.02), (0.85, 1.15), (0.5, 2), (0, 1e6))),
    _near(_whole(1, 1)),
    _near(_whole(256, 1024, 2**-9)),
]
_UNARY = {
    "sin": [*_ANGLES, _giving_powers_of_two(np.arcsin, -30, 0)],
    "cos": [*_ANGLES, _giving_powers_of_two(np.arccos, -30, 0)],
    "asin": [*_SINES, _giving_powers_of_two(np.sin, -30, 0)],
    "acos": [*_SINES, _giving_powers_of_two(np.cos, -20, 1)],
    "atan": [*_SLOPES, _giving_powers_of_two(np.tan, -30, 0)],
    "exp": [*_ANY, _between(-20, 20), _between(-750, 750), _near(_whole(-64, 64, math.log(2)))],
    "log": [*_POSITIVE, _giving_powers_of_two(np.exp, -30, 9)],
    "log2": [*_POSITIVE, _giving_powers_of_two(np.exp2, -30, 9)],
}
REGIONS = {name: [(region,) for region in regions] for name, regions in _UNARY.items()} | {
    "atan2": [
        *((region, region) for region in (*_ANY, _sizes(-400, 400), _whole(-99, 99))),
        *((region, _near(_among(1.0))) for region in _SLOPES[2:]),
        (_giving_powers_of_two(np.tan, -30, 0), _among(1.0)),
    ],
    "pow": [
        *((region, region) for region in _ANY),
        *((region, _whole(2, 2)) for region in (*_ANY, _sizes(-60, 60))),
        (_between(-100, 100), _whole(-12, 12)),
        (_whole(-999, 999), _whole(-16, 16, 0.5)),
        (_between(0, 10), _between(-30, 30)),
        (_between(0.98, 1.02), _between(-9000, 9000)),
        (_near(_among(1.0)), _sizes(0, 60)),
        (_positive(_sizes(-999, 999)), _between(-0.1, 0.1)),
        (_near(_among(0.5, 2.0, 4.0)), _whole(-40, 40)),
    ],
}
"""For each function, ways to draw its arguments."""


def arguments(name, rng, count):
    """A column for each argument, with so many rows from each region."""
    drawn = [[draw(rng, count) for draw in region] for region in REGIONS[name]]
    return [np.concatenate(column) for column in zip(*drawn)]


@functools.cache
def plan_of(name):
    def unary(x: float) -> float:
        return native.libm(name, x)

    def binary(x: float, y: float) -> float:
        return native.libm(name, x, y)

    columns = "xy"[: ARITIES[name]]
    call = uk.udf(unary if len(columns) == 1 else binary)(*map(uk.col, columns))
    return uk.compile(pa.schema(dict.fromkeys(columns, pa.float64())), {"result": call})


def differences(name, rng, count, null_share=0.0):
    """How many rows were tried, and a text for each that differs."""
    columns = arguments(name, rng, count)
    is_null = rng.random(len(columns[0])) < null_share
    table = pa.table({key: pa.array(column, mask=is_null) for key, column in zip("xy", columns)})
    found = []
    rows = zip(*(column.to_pylist() for column in table.columns))
    for row, result in zip(rows, plan_of(name)(table)["result"].to_pylist(), strict=True):
        expected = None if None in row else native.libm(name, *row)
        if repr(result) != repr(expected):
            found.append(f"{name}{row} is {expected}, not {result}")
    return len(table), found


def fuzz(seed):
    rng = np.random.default_rng(seed)
    name = sorted(REGIONS)[seed % len(REGIONS)]
    return differences(name, rng, 20_000, rng.choice([0.0, 0.0, 0.1, 0.8]))
