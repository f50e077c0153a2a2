"""The ufuncs that have one right answer and are a few instructions, so that a loop vectorises.

A kernel takes Python's numbers, already cast. Its result is then wrapped or rounded to its class.
For a float32 that rounds twice, which for these operations gives what rounding once does.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from udfkit.lower import decline, is_constant
from udfkit.lowlevel.integers import wrap
from udfkit.lowlevel.intrinsics import float_bits
from udfkit.stdlib.floats import divide, libm
from udfkit.stdlib.on_demand.numpy.values import IS_NUMPY_1

__udfkit_unchecked__ = True

KERNELS: dict[tuple[np.ufunc, str], Callable[..., Any]] = {}
"""By the ufunc, and the character code of the dtype that its first operand is cast to."""

INTEGERS = np.typecodes["AllInteger"]
_FLOATS = "fd"
_WHOLE = "?" + INTEGERS
_ALL = _WHOLE + _FLOATS
CLIP = (np.core if IS_NUMPY_1 else np._core).umath.clip
"""The ufunc behind `np.clip`."""
COMPARISONS = {
    operator.eq: np.equal, operator.ne: np.not_equal,
    operator.lt: np.less, operator.le: np.less_equal,
    operator.gt: np.greater, operator.ge: np.greater_equal,
}  # fmt: skip


def kernel(codes: str, *ufuncs: np.ufunc) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        KERNELS.update({(ufunc, code): function for ufunc in ufuncs for code in codes})
        return function

    return register


def _define_binary(codes: str, ufunc: np.ufunc, operate: Any) -> None:
    @kernel(codes, ufunc)
    def binary(a: Any, b: Any) -> Any:
        return operate(a, b)


def _define_unary(codes: str, ufunc: np.ufunc, operate: Any) -> None:
    @kernel(codes, ufunc)
    def unary(value: Any) -> Any:
        return operate(value)


def _define_intrinsic(ufunc: np.ufunc, name: str) -> None:
    @kernel(_FLOATS, ufunc)
    def intrinsic(*args: float) -> float:
        return libm(name, *args)


for _operate, _ufunc in COMPARISONS.items():
    _define_binary(_ALL, _ufunc, _operate)
_define_binary(_ALL, np.add, operator.add)
_define_binary(_ALL, np.subtract, operator.sub)
_define_binary(_ALL, np.multiply, operator.mul)
_define_binary(_FLOATS, np.divide, divide)
_define_binary(_WHOLE, np.bitwise_and, operator.and_)
_define_binary(_WHOLE, np.bitwise_or, operator.or_)
_define_binary(_WHOLE, np.bitwise_xor, operator.xor)
_define_unary(_ALL, np.negative, operator.neg)
_define_unary(_ALL, np.positive, operator.pos)
_define_unary(_ALL, np.logical_not, operator.not_)
_define_unary(INTEGERS, np.invert, operator.invert)
_define_unary("?", np.invert, operator.not_)
_define_unary(_ALL, np.isnan, math.isnan)
_define_unary(_ALL, np.isinf, math.isinf)
_define_unary(_ALL, np.isfinite, math.isfinite)
for _name in ("ceil", "copysign", "fabs", "floor", "rint", "sqrt", "trunc"):
    _define_intrinsic(getattr(np, _name), _name)
_define_intrinsic(np.absolute, "fabs")
for _ufunc in (np.ceil, np.floor, np.trunc):
    _define_unary(_WHOLE, _ufunc, operator.pos)


@kernel(_ALL, np.logical_and)
def _both(a: Any, b: Any) -> bool:
    return bool(a) & bool(b)


@kernel(_ALL, np.logical_or)
def _either(a: Any, b: Any) -> bool:
    return bool(a) | bool(b)


@kernel(_ALL, np.logical_xor)
def _just_one(a: Any, b: Any) -> bool:
    return bool(a) ^ bool(b)


@kernel(_WHOLE, np.absolute)
def _magnitude(value: int) -> int:
    return -value if value < 0 else +value


@kernel(_ALL, np.square)
def _square(value: Any) -> Any:
    return value * value


@kernel(INTEGERS + _FLOATS, np.sign)
def _sign(value: Any) -> Any:
    if isinstance(value, int):
        return (value > 0) - (value < 0)
    return 1.0 if value > 0 else -1.0 if value < 0 else 0.0 if value == 0 else value


@kernel("d", np.radians, np.deg2rad)
def _radians(value: float) -> float:
    return math.radians(value)


@kernel("d", np.degrees, np.rad2deg)
def _degrees(value: float) -> float:
    return math.degrees(value)


def _decline_zeros(a: Any, b: Any) -> None:
    """Which of 0.0 and -0.0 is the greater depends on the processor."""
    if isinstance(a, float) and (a == b) & (float_bits(a) != float_bits(b)):
        decline()


def _define_extreme(spreading_nan: np.ufunc, ignoring_nan: np.ufunc, beats: Any) -> None:
    @kernel(_ALL, spreading_nan)
    def spreading(a: Any, b: Any) -> Any:
        _decline_zeros(a, b)
        return a if beats(a, b) | (a != a) else b

    @kernel(_ALL, ignoring_nan)
    def ignoring(a: Any, b: Any) -> Any:
        _decline_zeros(a, b)
        return a if beats(a, b) | (b != b) else b


_define_extreme(np.maximum, np.fmax, operator.gt)
_define_extreme(np.minimum, np.fmin, operator.lt)
_greater, _lesser = KERNELS[np.maximum, "d"], KERNELS[np.minimum, "d"]


@kernel(_ALL, CLIP)
def _clip(value: Any, low: Any, high: Any) -> Any:
    return _lesser(_greater(value, low), high)


@kernel(INTEGERS + "d", np.floor_divide)
def _floor_divide(a: Any, b: Any) -> Any:
    if b == 0:
        return 0 if isinstance(a, int) else divide(a, b)
    return a // b


@kernel(INTEGERS + "d", np.remainder)
def _remainder(a: Any, b: Any) -> Any:
    if b == 0:
        return 0 if isinstance(a, int) else math.nan
    return a % b


@kernel(INTEGERS + "d", np.divmod)
def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return _floor_divide(a, b), _remainder(a, b)


@kernel(INTEGERS, np.left_shift)
def _shift_left(value: int, count: int) -> int:
    return wrap(value, 64) << wrap(count, 64) if (count >= 0) & (count < 64) else 0


@kernel(INTEGERS, np.right_shift)
def _shift_right(value: int, count: int) -> int:
    return value >> wrap(count, 64) if (count >= 0) & (count < 64) else -(value < 0)


@kernel(INTEGERS, np.power)
def integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError
    base, result = wrap(base, 64), 1
    if is_constant(exponent) and exponent <= 4:
        for _ in (None,) * exponent:
            result *= base
        return result
    while exponent:
        result = result * base if exponent & 1 else result
        base, exponent = base * base, exponent >> 1
    return result
