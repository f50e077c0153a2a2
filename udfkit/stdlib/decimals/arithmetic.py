"""Arithmetic on decimals. Coefficients that fit a word are inlined, and the rest is called."""

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal, DivisionByZero, InvalidOperation
from typing import Any

from udfkit.lower import (
    Wide,
    compile_time,
    decline,
    implements,
    inside,
    is_constant,
    outlined,
)
from udfkit.lowlevel.integers import unsigned, wide, word, wrap
from udfkit.lowlevel.intrinsics import (
    leading_zeros,
    least,
    most,
    quotient,
    remainder,
    unlikely,
)
from udfkit.stdlib.decimals.context import (
    TRAPPED,
    Context,
    bound,
    current,
    rule_of,
    setting,
    signal,
)
from udfkit.stdlib.decimals.number import (
    MAX_DIGITS,
    WORD_DIGITS,
    Number,
    as_decimal,
    count_digits,
    is_moderate,
    is_small,
    power_of_ten,
    product,
    split_product,
)
from udfkit.stdlib.decimals.rounding import (
    TOO_LONG,
    coefficient_at,
    finish,
    in_context,
    split,
    without_zeros,
)
from udfkit.stdlib.numerals.digits import ten_to

__udfkit_unchecked__ = True

_Binary = Callable[[Any, Any], Any]


def binary(*targets: Any) -> Callable[[_Binary], _Binary]:
    """Implement operators on two decimals, either of which may be given as an integer."""

    def register(function: _Binary) -> _Binary:
        @implements(*targets)
        def decimal_first(a: Decimal, b: Decimal | int) -> Any:
            return function(a, b)

        @implements(*targets)
        def integer_first(a: int, b: Decimal) -> Any:
            return function(as_decimal(a), b)

        return function

    return register


def _rounds_to_floor() -> bool:
    """In that mode alone, what cancels gives a negative zero."""
    return setting("rounding") == decimal.ROUND_FLOOR


def _with_sign(value: Decimal, negative: bool) -> Decimal:
    return Number(inside(value).coefficient, inside(value).exponent, negative)


@implements(Decimal.copy_negate)
def copy_negate(self: Decimal) -> Decimal:
    return _with_sign(self, not inside(self).negative)


@implements(Decimal.copy_abs)
def copy_abs(self: Decimal) -> Decimal:
    return _with_sign(self, False)


@implements(Decimal.copy_sign)
def copy_sign(self: Decimal, other: Decimal | int) -> Decimal:
    return _with_sign(self, inside(as_decimal(other)).negative)


@implements(operator.pos)
def positive(value: Decimal) -> Decimal:
    keeps_sign = (inside(value).coefficient != 0) | _rounds_to_floor()
    return in_context(_with_sign(value, inside(value).negative & keeps_sign))


@implements(operator.neg)
def negate(value: Decimal) -> Decimal:
    return positive(copy_negate(value))


@implements(abs)
def absolute(value: Decimal) -> Decimal:
    return in_context(copy_abs(value))


def are_near(a: Decimal, b: Decimal) -> bool:
    """Whether `aligned` takes them."""
    x, y = inside(a), inside(b)
    return is_small(x.coefficient | y.coefficient) & (abs(x.exponent - y.exponent) <= WORD_DIGITS)


def aligned(value: Decimal, other: Decimal) -> Wide:
    """`value` as a signed count of the finer of the two numbers' units."""
    coefficient, exponent, negative = inside(value)
    size = product(coefficient, ten_to(most(exponent - inside(other).exponent, 0)))
    return -size if negative else size


@outlined
def _add(a: Decimal, b: Decimal, context: Context, to_floor: bool) -> Decimal:
    if inside(a).exponent < inside(b).exponent:
        a, b = b, a
    coarse, fine = inside(a), inside(b)
    # The coarser is padded as far as it can be, and the finer gives up the digits beyond that.
    gap, x, y, sticky = coarse.exponent - fine.exponent, coarse.coefficient, fine.coefficient, False
    padding = least(gap, MAX_DIGITS - count_digits(x)) if x != 0 else gap
    x *= power_of_ten(least(padding, MAX_DIGITS))
    if padding < gap:
        y, rest = split(y, power_of_ten(least(gap - padding, MAX_DIGITS)))
        sticky = rest != 0
    total, negative = x + y, coarse.negative
    if coarse.negative != fine.negative:
        total = x - y - sticky
        negative = to_floor if total == 0 else coarse.negative != (total < 0)
        total = -total if total < 0 else total
    is_cut_short = padding < gap and count_digits(total) <= context.precision
    if total < 0 or is_cut_short:
        decline()
    return finish(Number(total, coarse.exponent - padding, negative), sticky, context)


@binary(operator.add)
def add(a: Decimal, other: Decimal | int) -> Decimal:
    b = as_decimal(other)
    x, y = inside(a), inside(b)
    if unlikely(not are_near(a, b)):
        return _add(a, b, current(), _rounds_to_floor())
    total = aligned(a, b) + aligned(b, a)
    zero_is_negative = x.negative | y.negative if _rounds_to_floor() else x.negative & y.negative
    negative = (total < 0) | (total == 0) & zero_is_negative
    size = -total if total < 0 else total
    return in_context(Number(size, least(x.exponent, y.exponent), negative))


@binary(operator.sub)
def subtract(a: Decimal, b: Decimal | int) -> Decimal:
    return add(a, copy_negate(as_decimal(b)))


@outlined
def _multiply(a: Decimal, b: Decimal, context: Context) -> Decimal:
    x, y = inside(a), inside(b)
    drop = most(count_digits(x.coefficient) + count_digits(y.coefficient) - MAX_DIGITS, 0)
    coefficient, rest = x.coefficient * y.coefficient, wide(0)
    if drop:
        coefficient, rest = split_product(x.coefficient, y.coefficient, drop)
    if drop and count_digits(coefficient) <= context.precision:
        decline()
    exponent = x.exponent + y.exponent + drop
    return finish(Number(coefficient, exponent, x.negative != y.negative), rest != 0, context)


@binary(operator.mul)
def multiply(a: Decimal, other: Decimal | int) -> Decimal:
    b = as_decimal(other)
    x, y = inside(a), inside(b)
    size, exponent = product(x.coefficient, y.coefficient), x.exponent + y.exponent
    is_plain = is_small(x.coefficient | y.coefficient) & (size < bound()) & is_moderate(exponent)
    if unlikely(not is_plain):
        return _multiply(a, b, current())
    return Number(size, exponent, x.negative != y.negative)


@outlined
def _divide(a: Decimal, b: Decimal, context: Context) -> Decimal:
    """Long division, by as many digits at a time as fit. `b` is not zero."""
    x, y = inside(a), inside(b)
    ideal, divisor_digits = x.exponent - y.exponent, count_digits(y.coefficient)
    whole, rest = split(x.coefficient, y.coefficient)
    exponent, wanted = ideal, least(context.precision + 1, MAX_DIGITS)
    # The first step keeps within a word if it can, since most exact quotients end there.
    room = WORD_DIGITS if divisor_digits < WORD_DIGITS else MAX_DIGITS
    while rest != 0 and (digits := count_digits(whole)) < wanted:
        step = least(room - divisor_digits, wanted - digits)
        if step == 0:
            decline()
        more, rest = split(rest * power_of_ten(step), y.coefficient)
        whole, exponent, room = whole * power_of_ten(step) + more, exponent - step, MAX_DIGITS
    result: Decimal = Number(whole, exponent, x.negative != y.negative)
    if rest == 0 and exponent < ideal:
        result = without_zeros(result, ideal)
    return finish(result, rest != 0, context)


@compile_time
def _reciprocal(divisor: Decimal | int) -> tuple[int, int]:
    """A factor and a count of places that divide by a coefficient such as 4 or 100; else zeros."""
    digits = Decimal(divisor).as_tuple().digits
    size = int("".join(map(str, digits))) if 0 < len(digits) < 10 else 0
    exact = (places for places in range(7) if size and 10**places % size == 0)
    return next(((10**places // size, places) for places in exact), (0, 0))


@compile_time
def _up_to(count: int) -> tuple[int, ...]:
    return tuple(range(count))


def _check_divisor(a: Decimal, b: Decimal) -> None:
    if unlikely(inside(b).coefficient == 0):
        if inside(a).coefficient == 0:
            signal(InvalidOperation)
        signal(DivisionByZero)


@binary(operator.truediv)
def divide(a: Decimal, other: Decimal | int) -> Decimal:
    b = as_decimal(other)
    x, y = inside(a), inside(b)
    if is_constant(other) and _reciprocal(other)[0]:
        factor, places = _reciprocal(other)
        exponent = x.exponent - y.exponent - places
        if (
            (x.coefficient < 2**63 // factor)
            & is_moderate(exponent)
            & is_moderate(exponent + places)
        ):
            size = wrap(x.coefficient, 64) * factor
            for _ in _up_to(places):
                is_round = remainder(size, 10) == 0
                size, exponent = quotient(size, 10) if is_round else size, exponent + is_round
            return in_context(Number(unsigned(size), exponent, x.negative != y.negative))
    _check_divisor(a, b)
    return _divide(a, b, current())


@outlined
def _divide_whole(a: Decimal, b: Decimal) -> tuple[Decimal, Decimal]:
    x, y = inside(a), inside(b)
    exponent = least(x.exponent, y.exponent)
    dividend, divisor = coefficient_at(a, exponent, 0), coefficient_at(b, exponent, 0)
    if dividend == TOO_LONG or divisor == TOO_LONG:
        decline()
    whole, rest = split(dividend, divisor)
    return Number(whole, 0, x.negative != y.negative), Number(rest, exponent, x.negative)


def _whole_and_rest(a: Decimal, b: Decimal) -> tuple[Decimal, Decimal]:
    whole, rest = _divide_whole(a, b)
    if inside(whole).coefficient >= bound():
        signal(InvalidOperation)
    return whole, rest


@binary(operator.floordiv)
def floor_divide(a: Decimal, b: Decimal | int) -> Decimal:
    _check_divisor(a, as_decimal(b))
    return _whole_and_rest(a, as_decimal(b))[0]


@binary(divmod)
def divide_with_rest(a: Decimal, b: Decimal | int) -> tuple[Decimal, Decimal]:
    if not b:
        signal(InvalidOperation)
    whole, rest = _whole_and_rest(a, as_decimal(b))
    return whole, in_context(rest)


@binary(operator.mod)
def modulo(a: Decimal, b: Decimal | int) -> Decimal:
    return divide_with_rest(a, b)[1]


def _times(a: Decimal, b: Decimal, working: Context) -> Decimal:
    """Multiply, rounding half to even. Most steps of a power have factors of the full precision."""
    x, y, drop = inside(a), inside(b), working.precision
    smallest = power_of_ten(least(drop, MAX_DIGITS) - 1)
    limit = 10 * smallest
    are_full = (smallest <= x.coefficient < limit) & (smallest <= y.coefficient < limit)
    if unlikely((drop > MAX_DIGITS) | (not are_full)):
        return _multiply(a, b, working)
    kept, rest = split_product(x.coefficient, y.coefficient, drop)
    if kept < smallest:
        drop -= 1
        kept, rest = split_product(x.coefficient, y.coefficient, drop)
    kept += rest + (kept & 1) > power_of_ten(drop) >> 1
    if unlikely(kept == limit):
        kept, drop = smallest, drop + 1
    return Number(kept, x.exponent + y.exponent + drop, x.negative != y.negative)


@outlined
def _power(base: Decimal, count: int, context: Context) -> Decimal:
    """As libmpdec does it, whose last digit depends on the working precision and on the order."""
    if context.rule == TRAPPED or inside(base).coefficient == 0 or not is_moderate(count):
        decline()
    if count == 0:
        return Number(1, 0, False)
    size = abs(count)
    extra = count_digits(wide(size)) + 2 + (count < 0)
    working = Context(context.precision + extra, rule_of(decimal.ROUND_HALF_EVEN))
    if count < 0:
        base = _divide(Number(1, 0, False), base, working)
    result = base
    for bit in range(62 - leading_zeros(size), -1, -1):
        result = _times(result, result, working)
        if size >> bit & 1:
            result = _times(result, base, working)
    return finish(result, False, context)


@implements(operator.pow, pow)
def power(base: Decimal, exp: Decimal | int) -> Decimal:
    if isinstance(exp, Decimal) and int(exp) != exp:
        decline()
    return _power(base, word(int(exp)), current())
