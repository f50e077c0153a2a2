"""`timedelta`, with CPython's rounding to the microsecond."""

import operator
from datetime import timedelta
from typing import Any

from udfkit.lower import INT, Int, checked, decline, implements, inside, instruction, outlined
from udfkit.lowlevel.integers import wide, word
from udfkit.lowlevel.intrinsics import truncate
from udfkit.native import conversions, libm
from udfkit.stdlib.numerals.decimals import split
from udfkit.stdlib.times.values import DAY, HOUR, MINUTE, SECOND, Span

__udfkit_unchecked__ = True

Real = int | float
_SIZES = 1, 1000, SECOND, MINUTE, HOUR, DAY, 7 * DAY
_undo_product = instruction(
    f"""
    srem i64 $0, {DAY}
    call i1 @llvm.is.constant.i64(i64 $a)
    sdiv i64 $0, {DAY}
    icmp eq i64 $a, 0
    and i1 $b, $d
    select i1 $e, i64 $c, i64 $1
    """,
    [INT, INT],
    Int(28),
)
"""The days in some microseconds, which are also given. That spares dividing what was multiplied."""


@implements(conversions.timedelta_to_micros)
def micros_in(value: timedelta) -> int:
    return inside(value).micros


@implements(conversions.timedelta_from_micros)
def span_of(micros: int) -> timedelta:
    return Span(word(micros))


@checked
def _split(amount: float, size: int) -> tuple[int, float]:
    """Whole microseconds, and the fraction of one."""
    if not abs(amount) < 2.0**62:
        decline()
    rest = (amount - float(truncate(amount))) * float(size)
    return truncate(amount) * size + truncate(rest), rest - float(truncate(rest))


@implements(timedelta)
@checked
def new_timedelta(
    days: Real = 0,
    seconds: Real = 0,
    microseconds: Real = 0,
    milliseconds: Real = 0,
    minutes: Real = 0,
    hours: Real = 0,
    weeks: Real = 0,
) -> timedelta:
    total, spare = 0, 0.0
    amounts = microseconds, milliseconds, seconds, minutes, hours, days, weeks
    for amount, size in zip(amounts, _SIZES):
        if isinstance(amount, float):
            whole, part = _split(amount, size)
            total, spare = total + whole, spare + part
        else:
            total += word(amount) * size
    if spare:
        nearest = libm("round", spare)
        if abs(nearest - spare) == 0.5:
            nearest = 2.0 * libm("round", (spare + (total & 1)) * 0.5) - (total & 1)
        total += truncate(nearest)
    return Span(total)


@implements(timedelta.days)
def days(self: timedelta) -> int:
    return _undo_product(micros_in(self), micros_in(self) // DAY)


@implements(timedelta.seconds)
def seconds(self: timedelta) -> int:
    return micros_in(self) % DAY // SECOND


@implements(timedelta.microseconds)
def microseconds(self: timedelta) -> int:
    return micros_in(self) % SECOND


@implements(timedelta.total_seconds)
def total_seconds(self: timedelta, /) -> float:
    micros = micros_in(self)
    if -(2**53) < micros < 2**53:
        return float(micros) / 1e6
    # The whole seconds are so many that no millionth lies near enough to a tie to round twice.
    return float(micros // SECOND) + float(micros % SECOND) / 1e6


@implements(bool)
def truth(value: timedelta, /) -> bool:
    return micros_in(value) != 0


def _define(target: Any, gives_span: bool) -> None:
    """An operator on two spans, which is that on their microseconds."""

    @implements(target)
    @checked
    def of_spans(a: timedelta, b: timedelta, /) -> Any:
        result = target(micros_in(a), micros_in(b))
        return Span(result) if gives_span else result


def _define_unary(target: Any) -> None:
    @implements(target)
    @checked
    def of_span(a: timedelta, /) -> timedelta:
        return Span(target(micros_in(a)))


for _name in "eq", "lt", "le", "gt", "ge", "floordiv", "truediv", "add", "sub", "mod":
    _define(getattr(operator, _name), gives_span=_name in ("add", "sub", "mod"))
for _target in operator.neg, operator.pos, abs:
    _define_unary(_target)


@implements(divmod)
def divide_spans(a: timedelta, b: timedelta, /) -> tuple[int, timedelta]:
    whole, rest = divmod(micros_in(a), micros_in(b))
    return whole, Span(rest)


@implements(operator.floordiv)
def floor_divide(a: timedelta, b: int) -> timedelta:
    return span_of(micros_in(a) // b)


@outlined
@checked
def _nearest(numerator: int, denominator: int) -> timedelta:
    """The quotient, rounded to even."""
    whole, rest = divmod(numerator, denominator)
    excess = abs(rest) - (abs(denominator) - abs(rest))
    return span_of(whole + (excess > 0 or (excess == 0 and whole & 1 == 1)))


@outlined
def _ratio(value: float) -> tuple[int, int]:
    if value == 0:
        return wide(0), wide(1)
    if not 2.0**-60 < abs(value) < 2.0**52:
        decline()
    mantissa, exponent = split(value)
    return wide(-mantissa if value < 0 else mantissa), wide(1) << -exponent


@implements(operator.mul)
@checked
def multiply(a: timedelta, b: Real) -> timedelta:
    if isinstance(b, float):
        numerator, denominator = _ratio(b)
        return _nearest(micros_in(a) * numerator, denominator)
    return span_of(micros_in(a) * b)


@implements(operator.mul)
def multiply_reflected(a: Real, b: timedelta) -> timedelta:
    return multiply(b, a)


@implements(operator.truediv)
@checked
def divide(a: timedelta, b: Real) -> timedelta:
    if isinstance(b, float):
        numerator, denominator = _ratio(b)
        return _nearest(micros_in(a) * denominator, numerator)
    return _nearest(micros_in(a), +b)
