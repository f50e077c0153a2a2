"""Dropping a decimal's digits: to the context's precision, or to an exponent."""

import decimal
import math
from decimal import Decimal, InvalidOperation
from typing import Any

from udfkit.lower import Wide, decline, implements, inside, outlined
from udfkit.lowlevel.integers import divide_unsigned, unsigned, wide, word, wrap
from udfkit.lowlevel.intrinsics import below, quotient, remainder, unlikely
from udfkit.stdlib.decimals.context import (
    TRAPPED,
    Context,
    bound,
    current,
    rule_named,
    rule_of,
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
from udfkit.stdlib.numerals.digits import ten_to

__udfkit_unchecked__ = True

TOO_LONG = -1
"""In place of a coefficient that would have more than MAX_DIGITS."""


def split(a: Wide, b: Wide) -> tuple[Wide, Wide]:
    """The quotient and remainder of two coefficients."""
    whole = unsigned(quotient(a, b)) if is_small(a | b) else divide_unsigned(a, b)
    return wide(whole), a - whole * b


def _increment(rule: int, negative: bool, kept: int, rest: int, power: int) -> int:
    """1 if `kept` goes up when `rest / power` is dropped, else 0. See `rule_of`."""
    if rule == TRAPPED:
        decline()
    dropped = (rest != 0) + (rest >= power >> 1) + (rest > power >> 1)
    index = dropped << 3 | negative << 2 | (wrap(kept, 64) & 1) << 1
    if (rule ^ rule >> 1) & 0x55555555:  # Only one mode looks at fives.
        index |= kept % 5 == 0
    return rule >> index & 1


@outlined
def _shifted(coefficient: Wide, negative: bool, drop: int, rule: int, sticky: bool) -> Wide:
    if drop <= 0:
        if coefficient == 0:
            return coefficient
        fits = count_digits(coefficient) - drop <= MAX_DIGITS
        return coefficient * power_of_ten(-drop) if fits else wide(TOO_LONG)
    if drop > MAX_DIGITS:
        coefficient, drop = wide(coefficient != 0), 1
    power = power_of_ten(drop)
    kept, rest = split_product(coefficient, 1, drop)
    # More digits matter only where they turn nothing into something, or a half into more.
    if sticky and (rest == 0 or rest == power >> 1):
        rest += 1
    return kept + _increment(rule, negative, kept, rest, power)


def coefficient_at(value: Decimal, exponent: int, rule: int) -> Wide:
    """The coefficient that `value` has when it is rounded or padded to `exponent`, or TOO_LONG."""
    coefficient, own, negative = inside(value)
    drop = exponent - own
    if unlikely(not (is_small(coefficient) & below(drop + WORD_DIGITS, 2 * WORD_DIGITS + 1))):
        return _shifted(coefficient, negative, drop, rule, False)
    small = wrap(coefficient, 64)
    if drop <= 0:
        return product(small, ten_to(-drop))
    power = ten_to(drop)
    kept = quotient(small, power)
    return unsigned(kept + _increment(rule, negative, kept, small - kept * power, power))


@outlined
def finish(value: Decimal, sticky: bool, context: Context) -> Decimal:
    """Round to the context's precision. `sticky` says that digits which are not all 0 follow."""
    coefficient, exponent, negative = inside(value)
    drop = count_digits(coefficient) - context.precision
    if drop > 0:
        coefficient = _shifted(coefficient, negative, drop, context.rule, sticky)
        exponent += drop
        if coefficient == power_of_ten(context.precision):
            coefficient, exponent = power_of_ten(context.precision - 1), exponent + 1
    if (sticky and drop <= 0) or coefficient >= 10**MAX_DIGITS or not is_moderate(exponent):
        decline()
    return Number(coefficient, exponent, negative)


def in_context(value: Decimal) -> Decimal:
    if unlikely(inside(value).coefficient >= bound()):
        return finish(value, False, current())
    return value


@outlined
def without_zeros(value: Decimal, limit: int) -> Decimal:
    """Drop trailing zeros while the exponent is below `limit`."""
    coefficient, exponent, negative = inside(value)
    while not is_small(coefficient) and exponent < limit:
        kept, rest = split(coefficient, wide(10))
        if rest != 0:
            return Number(coefficient, exponent, negative)
        coefficient, exponent = kept, exponent + 1
    if is_small(coefficient):
        small = wrap(coefficient, 64)
        for count in (16, 8, 4, 2, 1):
            if (exponent + count <= limit) & (remainder(small, 10**count) == 0):
                small, exponent = quotient(small, 10**count), exponent + count
        coefficient = wide(small)
    return Number(coefficient, exponent, negative)


def _quantized(value: Decimal, exponent: int, mode: str | None) -> Decimal:
    rule = rule_named(mode)
    coefficient = coefficient_at(value, exponent, TRAPPED if current().rule == TRAPPED else rule)
    if unlikely((coefficient < 0) | (coefficient >= bound())):
        if current().precision > MAX_DIGITS:
            decline()
        signal(InvalidOperation)
    return Number(coefficient, exponent, inside(value).negative)


@implements(Decimal.quantize)
def quantize(self: Decimal, exp: Decimal | int, rounding: str | None = None) -> Decimal:
    return _quantized(self, inside(as_decimal(exp)).exponent, rounding)


@implements(round)
def round_to_places(number: Decimal, ndigits: int) -> Decimal:
    if not is_moderate(word(ndigits)):
        decline()
    return _quantized(number, -word(ndigits), None)


@implements(Decimal.to_integral_value, Decimal.to_integral)
def to_integral_value(self: Decimal, rounding: str | None = None) -> Decimal:
    rule = rule_named(rounding)
    if inside(self).exponent >= 0:
        return self
    return Number(coefficient_at(self, 0, rule), 0, inside(self).negative)


def _to_integer(value: Decimal, mode: str) -> int:
    size = coefficient_at(value, 0, rule_of(mode))
    if size == TOO_LONG:
        decline()
    return word(-size if inside(value).negative else size)


def _define_integer(target: Any, mode: str) -> None:
    @implements(target)
    def to_integer(number: Decimal) -> int:
        return _to_integer(number, mode)


_define_integer(int, decimal.ROUND_DOWN)
_define_integer(math.trunc, decimal.ROUND_DOWN)
_define_integer(math.floor, decimal.ROUND_FLOOR)
_define_integer(math.ceil, decimal.ROUND_CEILING)
_define_integer(round, decimal.ROUND_HALF_EVEN)


@implements(Decimal.normalize)
def normalize(self: Decimal) -> Decimal:
    if inside(self).coefficient == 0:
        return Number(0, 0, inside(self).negative)
    return finish(without_zeros(in_context(self), 2**62), False, current())


@implements(Decimal.scaleb)
def scaleb(self: Decimal, other: int) -> Decimal:
    coefficient, exponent, negative = inside(self)
    if not (is_moderate(word(other)) and is_moderate(exponent + word(other))):
        decline()
    return in_context(Number(coefficient, exponent + word(other), negative))
