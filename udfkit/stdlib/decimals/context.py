"""The decimal context that is in force at compile time."""

import decimal
import functools
import itertools
from decimal import Decimal
from typing import Any, NamedTuple

from udfkit.lower import Refusal, compile_time, decline, is_constant
from udfkit.stdlib.decimals.number import MAX_DIGITS, MAX_EXPONENT

__udfkit_unchecked__ = True

TRAPPED = -1
"""The rounding rule of a context in which dropping digits may raise."""
_MODES = (
    decimal.ROUND_HALF_EVEN,
    decimal.ROUND_HALF_UP,
    decimal.ROUND_HALF_DOWN,
    decimal.ROUND_UP,
    decimal.ROUND_DOWN,
    decimal.ROUND_CEILING,
    decimal.ROUND_FLOOR,
    decimal.ROUND_05UP,
)


class Context(NamedTuple):
    precision: int
    rule: int


@compile_time
@functools.cache
def rule_of(mode: str) -> int:
    """A rounding mode as a truth table, filled in by CPython: whether the kept digits go up by one.

    From its top, an index is made of what is dropped (nothing, under a half, a half, more), whether
    the number is negative, whether what is kept is odd, and whether that is a multiple of five.
    """
    cases = itertools.product("0259", "+-", (2, 0, 1, 5))
    plain, rule = decimal.Context(), 0
    for index, (dropped, sign, kept) in enumerate(cases):
        rounded = Decimal(f"{sign}{kept}.{dropped}").to_integral_value(mode, plain)
        rule |= (rounded.copy_abs() != kept) << index
    return rule


@compile_time
def traps(signal: Any) -> bool:
    return bool(decimal.getcontext().traps[signal])


@compile_time
def setting(name: str) -> Any:
    return getattr(decimal.getcontext(), name)


@compile_time
def current() -> Context:
    context = decimal.getcontext()
    if min(context.Emax - context.prec, -context.Emin) < 2 * MAX_EXPONENT:
        raise Refusal("the decimal context has a narrow range of exponents")
    is_trapped = traps(decimal.Inexact) or traps(decimal.Rounded)
    return Context(context.prec, TRAPPED if is_trapped else rule_of(context.rounding))


@compile_time
def bound() -> int:
    """Coefficients below this need no rounding."""
    return 10 ** min(current().precision, MAX_DIGITS)


def rule_named(mode: str | None) -> int:
    """The rule for a `rounding=` argument, whatever the traps."""
    if mode is None:
        return rule_of(setting("rounding"))
    if is_constant(mode) and _is_mode(mode):
        return rule_of(mode)
    for known in _MODES:
        if mode == known:
            return rule_of(known)
    raise TypeError


@compile_time
def _is_mode(name: str) -> bool:
    return name in _MODES


def signal(condition: Any) -> Any:
    """Raise a condition. Where it is not trapped, the result is NaN or infinite."""
    if traps(condition):
        raise condition
    decline()
