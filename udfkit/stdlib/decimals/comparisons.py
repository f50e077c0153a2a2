"""The order of decimals among themselves, integers and floats, and what can be asked of one."""

import operator
from collections.abc import Callable
from decimal import Decimal, FloatOperation
from typing import Any

from udfkit.lower import Wide, decline, implements, inside, outlined
from udfkit.lowlevel.intrinsics import least, most, unlikely
from udfkit.stdlib.decimals.arithmetic import aligned, are_near, binary
from udfkit.stdlib.decimals.context import traps
from udfkit.stdlib.decimals.conversions import from_float
from udfkit.stdlib.decimals.number import as_decimal, count_digits
from udfkit.stdlib.decimals.rounding import TOO_LONG, coefficient_at

__udfkit_unchecked__ = True


def _ranked(value: Decimal, exponent: int) -> Wide:
    size = coefficient_at(value, exponent, 0)
    size = 2**127 - 1 if size == TOO_LONG else size
    return -size if inside(value).negative else size


@outlined
def _order(a: Decimal, b: Decimal) -> int:
    exponent = least(inside(a).exponent, inside(b).exponent)
    x, y = _ranked(a, exponent), _ranked(b, exponent)
    return (x > y) - (x < y)


@outlined
def _order_with_float(a: Decimal, b: float) -> int:
    """Rounding keeps order, so only a tie needs the float's exact digits."""
    if b != b:
        decline()
    rounded = float(a)
    return _order(a, from_float(b)) if rounded == b else (rounded > b) - (rounded < b)


def _define(compare: Callable[[Any, Any], bool]) -> None:
    @binary(compare)
    def exact(a: Decimal, other: Decimal | int) -> bool:
        b = as_decimal(other)
        if unlikely(not are_near(a, b)):
            return compare(_order(a, b), 0)
        return compare(aligned(a, b), aligned(b, a))

    @implements(compare)
    def float_second(a: Decimal, b: float) -> bool:
        if traps(FloatOperation):
            decline()
        return compare(_order_with_float(a, b), 0)

    @implements(compare)
    def float_first(a: float, b: Decimal) -> bool:
        if traps(FloatOperation):
            decline()
        return compare(0, _order_with_float(b, a))


for _compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
    _define(_compare)


@implements(bool)
def truth(value: Decimal) -> bool:
    return inside(value).coefficient != 0


@implements(Decimal.is_zero)
def is_zero(self: Decimal) -> bool:
    return inside(self).coefficient == 0


@implements(Decimal.is_signed)
def is_signed(self: Decimal) -> bool:
    return inside(self).negative


@implements(Decimal.is_finite)
def is_finite(self: Decimal) -> bool:
    """Whatever would make any other decimal has declined."""
    return True


@implements(Decimal.is_nan, Decimal.is_qnan, Decimal.is_snan, Decimal.is_infinite)
def is_special(self: Decimal) -> bool:
    return False


@implements(Decimal.adjusted)
def adjusted(self: Decimal) -> int:
    return inside(self).exponent + most(count_digits(inside(self).coefficient), 1) - 1
