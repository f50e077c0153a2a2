"""SciPy's normal distribution, and its cosine distance. Its ufuncs need nothing here.

Targets are named, so that no part of SciPy is imported that the user's function has not.
"""

import math
import sys
from typing import Any

import numpy as np

from udfkit.lower import Refusal, Static, compile_time, decline
from udfkit.stdlib.on_demand.numpy.values import Items, Number, overload, strong

__udfkit_unchecked__ = True

_CONTINUOUS = "scipy.stats._distn_infrastructure.rv_continuous"
_ROOT_OF_TAU = math.sqrt(math.tau)


@compile_time
def _special(distribution: Any) -> Any:
    """`scipy.special`, if it is the normal distribution."""
    if distribution is not sys.modules["scipy.stats"].norm:
        raise Refusal(f"SciPy's distribution {distribution.name} is not compiled")
    return sys.modules["scipy.special"]


def _define(name: str, function: Any) -> None:
    @overload(f"{_CONTINUOUS}.{name}")
    def method(self: Static[Any], x: Number, /, loc: Number = 0, scale: Number = 1) -> Any:
        if not 0 < scale < math.inf or not math.isfinite(loc):
            decline()
        return function(_special(self), strong(x), strong(loc), strong(scale))


def _standard(x: Any, loc: Any, scale: Any) -> Any:
    return np.float64((x - loc) / scale)


def _density(_: Any, x: Any, loc: Any, scale: Any) -> Any:
    return np.exp(-np.square(_standard(x, loc, scale)) / 2) / _ROOT_OF_TAU / scale


def _quantile(special: Any, q: Any, loc: Any, scale: Any) -> Any:
    return np.float64(special.ndtri(q) * scale + loc) if q == q else decline()


_define("cdf", lambda special, *given: special.ndtr(_standard(*given)))
_define("sf", lambda special, *given: special.ndtr(-_standard(*given)))
_define("pdf", _density)
_define("ppf", _quantile)


@compile_time
def _check_cosine() -> None:
    """Older releases average where newer ones sum."""
    pairs = np.random.default_rng(0).normal(size=(8, 2, 7))
    if any(sys.modules["scipy.spatial.distance"].cosine(*x) != _cosine(*x) for x in pairs):
        raise Refusal("this release of SciPy computes the cosine distance in another way")


def _cosine(u: Any, v: Any) -> Any:
    return np.clip(1.0 - np.dot(u, v) / math.sqrt(np.dot(u, u) * np.dot(v, v)), 0.0, 2.0)


@overload("scipy.spatial.distance.cosine")
def cosine(u: Items, v: Items) -> Any:
    _check_cosine()
    return _cosine(np.ascontiguousarray(u), np.ascontiguousarray(v))
