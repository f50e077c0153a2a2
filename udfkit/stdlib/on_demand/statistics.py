"""`statistics`. Its means and spreads are exact values rounded once, and so are these."""

import math
import statistics
from statistics import NormalDist, StatisticsError
from types import FunctionType
from typing import Any

from udfkit.lower import Fields, decline, implements, inside, outlined, represents
from udfkit.lower.overloads import as_written
from udfkit.lower.source import nested
from udfkit.lowlevel.integers import word
from udfkit.native import libm, wide

_Pair = tuple[float, float]
"""A number as the sum of two floats, the second far the smaller."""
_ERROR = 2.0**-101
"""A bound on the relative error of one operation on pairs."""


@implements(statistics.median, fold=False)
def median(data: Any) -> Any:
    items = sorted(data)
    if not items:
        decline()
    half = len(items) // 2
    return items[half] if len(items) % 2 else (items[half - 1] + items[half]) / 2


@implements(statistics.fmean, fold=False)
def float_mean(data: Any) -> float:
    items = list(data)
    if not items:
        decline()
    return math.fsum(items) / len(items)


@implements(statistics.mean, fold=False)
def mean(data: Any) -> Any:
    """The exact mean, rounded once."""
    items = list(data)
    count = len(items)
    if count and all(type(item) is int for item in items):
        whole = sum([item for item in items if isinstance(item, int)])
        return whole / count if whole % count else whole // count
    if not count or not all(
        type(x) is float and (x == 0 or 1e-200 < abs(x) < 1e200) for x in items
    ):
        decline()
    reals = [float(item) for item in items]
    total = math.fsum(reals)
    if count & count - 1 == 0 or math.fsum([*reals, -total]) == 0:
        return total / count + 0.0
    guess = total / count
    guess += math.fsum(reals + [-guess] * count) / count
    error = abs(math.fsum(reals + [-guess] * count))
    if error >= math.ulp(math.nextafter(guess, 0.0)) * count * 0.499:
        decline()
    return guess


def _sum(a: float, b: float) -> _Pair:
    total = a + b
    return total, (a - (total - (total - a))) + (b - (total - a))


def _add(a: _Pair, b: _Pair) -> _Pair:
    high, low = _sum(a[0], b[0])
    return _sum(high, low + (a[1] + b[1]))


def _square(a: _Pair) -> _Pair:
    high = a[0] * a[0]
    return high, libm("fma", a[0], a[0], -high) + 2 * a[0] * a[1]


def _divide(a: _Pair, count: float) -> _Pair:
    high = a[0] / count
    return high, (libm("fma", -high, count, a[0]) + a[1]) / count


def _real(item: Any) -> float:
    """An item that a float holds exactly, and whose square neither overflows nor underflows."""
    if type(item) is int and abs(item) < 2**53:
        return float(item)
    if type(item) is float and (item == 0 or 1e-100 < abs(item) < 1e100):
        return item
    return decline()


@outlined
def _spread(items: list[Any], lost: int, is_root: bool) -> float:
    """The variance, or its root, in pairs of floats. A value too near a tie is declined."""
    count = len(items)
    if count <= lost:
        raise StatisticsError
    first, offset = _real(items[0]), 0.0
    for item in items:
        offset += _real(item) - first
    center, total, squares = first + offset / count, (0.0, 0.0), (0.0, 0.0)
    for item in items:
        deviation = _sum(_real(item), -center)
        total, squares = _add(total, deviation), _add(squares, _square(deviation))
    if not squares[0]:
        return 0.0
    excess = _divide(_square(total), count)  # Since the center is not quite the mean.
    high, low = _divide(_add(squares, (-excess[0], -excess[1])), count - lost)
    error = _ERROR * (4 * count + 8) * squares[0] / (count - lost)
    if not high > error * 2**55:
        decline()
    if is_root:
        root = math.sqrt(high)
        high, low, error = root, (libm("fma", -root, root, high) + low) / (2 * root), error / root
    if high + (low + error) != high + (low - error):
        decline()
    return high + low


def _variance(items: list[Any], lost: int) -> Any:
    """That of integers is an integer if it can be."""
    count = len(items)
    if count > lost and all(type(item) is int for item in items):
        total = squares = wide(0)
        for item in items:
            whole = wide(item if isinstance(item, int) else 0)
            total, squares = total + whole, squares + whole * whole
        result, rest = divmod(count * squares - total * total, count * (count - lost))
        if not rest:
            return word(result)
    return _spread(items, lost, False)


@implements(statistics.variance, fold=False)
def variance(data: Any) -> Any:
    return _variance(list(data), 1)


@implements(statistics.pvariance, fold=False)
def population_variance(data: Any) -> Any:
    return _variance(list(data), 0)


@implements(statistics.stdev, fold=False)
def standard_deviation(data: Any) -> float:
    return _spread(list(data), 1, True)


@implements(statistics.pstdev, fold=False)
def population_deviation(data: Any) -> float:
    return _spread(list(data), 0, True)


@represents(NormalDist, constant=lambda normal: (normal.mean, normal.stdev))
class _Normal(Fields):
    mu: float
    sigma: float


@implements(NormalDist, fold=False)
def new_normal(mu: float | int = 0.0, sigma: float | int = 1.0) -> NormalDist:
    if sigma < 0:
        raise StatisticsError
    return _Normal(float(mu), float(sigma))


implements(vars(NormalDist)["_mu"], fold=False)(lambda normal: inside(normal).mu)
implements(vars(NormalDist)["_sigma"], fold=False)(lambda normal: inside(normal).sigma)
as_written(NormalDist.pdf, NormalDist.cdf, NormalDist.inv_cdf, NormalDist.zscore)
as_written(NormalDist.mean, NormalDist.median, NormalDist.stdev, NormalDist.variance)
as_written(NormalDist.overlap)


def _define_quantile(name: str) -> None:
    """The module replaces this function with a twin in C, which a compiler may round otherwise."""
    module, in_c = vars(statistics), getattr(statistics, name)
    whole = module["__loader__"].get_code(statistics.__name__)
    written = FunctionType(next(code for code in nested(whole) if code.co_name == name), module)
    samples = [(0.9**power, 0.1, 1.7) for power in range(1, 400)]
    if all(written(*sample) == in_c(*sample) for sample in samples):
        implements(in_c, fold=False)(written)


_define_quantile("_normal_dist_inv_cdf")
as_written(statistics.mode, statistics.multimode, statistics.median_low, statistics.median_high)
as_written(statistics.quantiles, statistics.geometric_mean)
as_written(statistics.covariance, statistics.correlation, statistics.linear_regression)
if hasattr(statistics, "_sqrtprod"):
    as_written(statistics._sqrtprod)
