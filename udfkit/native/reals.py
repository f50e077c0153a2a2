"""Floating point as IEEE 754 and C have it: infinities and NaN where `math` raises."""

import ctypes
import math
import os
from collections.abc import Callable
from functools import cache

from udfkit import system


def to_float32(value: float) -> float:
    """The nearest single-precision number; an infinity past its range."""
    return ctypes.c_float(value).value


def divide(a: float, b: float) -> float:
    """`a / b`, where dividing by zero gives an infinity or NaN."""
    return a / b if b != 0 else a * math.copysign(math.inf, b)


def random() -> float:
    """A random number, at least 0 and below 1. It has no seed, and is no use for secrets."""
    return (int.from_bytes(os.urandom(7)) >> 3) * 2.0**-53


def libm(name: str, *args: float) -> float:
    """The C library's function `name`, a constant, from one or two doubles to a double."""
    return _c_function(name, len(args))(*args)


_ARITIES = {
    1: "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor lgamma "
    "log log10 log1p log2 rint round sin sinh sqrt tan tanh tgamma trunc",
    2: "atan2 fmod hypot nextafter pow remainder",
}


@cache
def _c_function(name: str, arity: int) -> Callable[..., float]:
    if name not in _ARITIES.get(arity, "").split():
        raise ValueError(f"libm has no {name!r} of {arity} arguments")
    signature = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
    return signature(system.c_symbol(name))
