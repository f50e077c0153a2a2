"""Floats as text."""

from udfkit import native
from udfkit.lower import PADDING, Address, Static, decline, implements, inside, outlined
from udfkit.lowlevel.arena import reserve
from udfkit.lowlevel.intrinsics import copy, float_bits, least, most, splat, store_lanes
from udfkit.lowlevel.strings import Text
from udfkit.stdlib.floats import is_finite
from udfkit.stdlib.numerals.decimals import (
    DOUBLE,
    SINGLE,
    Binary,
    Digits,
    shortest,
    to_places,
    to_significant,
)
from udfkit.stdlib.numerals.digits import ZERO, finish, write_magnitude, write_sign
from udfkit.stdlib.numerals.specs import (
    ABSENT,
    LOWER_CASE,
    MINUS,
    MOST_PRECISE,
    PLUS,
    POINT,
    Spec,
    lay_out,
)

__udfkit_unchecked__ = True

_MAX_WHOLE_DIGITS = 309
_LONGEST_POSITIONAL = 16
"""`repr` writes an exponent if there would be more digits before the point."""


def _write_zeros(to: Address, count: int) -> Address:
    end = to + count
    store_lanes(to, splat(ZERO))
    while (to := to + PADDING) < end:
        store_lanes(to, splat(ZERO))
    return end


def _write_span(to: Address, digits: Digits, first: int, count: int) -> Address:
    """`count` digits from the one at index `first`. Before and after those given come zeros."""
    before, first = least(most(-first, 0), count), least(most(first, 0), digits.size)
    given = least(digits.size - first, count - before)
    to = copy(_write_zeros(to, before), digits.data + first, given)
    return _write_zeros(to, count - before - given)


@outlined
def _spell(digits: Digits, is_negative: bool, places: int, has_point: bool, marker: int) -> str:
    """With `places` digits after the point, and with an exponent if `marker` is its letter."""
    start, point = reserve(_MAX_WHOLE_DIGITS + 8 + places), 1 if marker else digits.point
    to = _write_span(write_sign(start, is_negative), digits, least(point - 1, 0), most(point, 1))
    to[0] = POINT
    to = _write_span(to + (has_point | (places > 0)), digits, point, places)
    if marker:
        to[0], to[1] = marker, MINUS if digits.point < 1 else PLUS
        to = write_magnitude(to + 2, digits.point - 1, 2)
    return finish(start, to)


@outlined
def _represent(value: float, binary: Static[Binary]) -> str:
    if not is_finite(value):
        return "nan" if value != value else "inf" if value > 0 else "-inf"
    digits, is_negative = shortest(abs(value), binary), float_bits(value) < 0
    if -4 < digits.point <= _LONGEST_POSITIONAL:
        return _spell(digits, is_negative, most(digits.size - digits.point, 1), False, 0)
    return _spell(digits, is_negative, digits.size - 1, False, ord("e"))


@implements(str, repr, ascii)
def float_to_text(value: float) -> str:
    return _represent(value, DOUBLE)


@implements(native.float32_text)
def float32_to_text(value: float) -> str:
    return _represent(native.to_float32(value), SINGLE)


def is_real_kind(kind: int) -> bool:
    return kind == ord("%") or ord("e") <= kind | LOWER_CASE <= ord("g")


def _choose_digits(size: float, spec: Spec) -> tuple[Digits, int, bool]:
    """The digits, how many to write after the point, and whether to write an exponent."""
    kind, precision = spec.kind | LOWER_CASE, 6 if spec.precision == ABSENT else spec.precision
    if kind == ord("f") or kind == ord("%"):
        return to_places(size, precision), precision, False
    if kind == ord("e"):
        return to_significant(size, precision + 1), precision, True
    is_bare = spec.kind == 0
    if is_bare and spec.precision == ABSENT:
        digits, longest = shortest(size, DOUBLE), _LONGEST_POSITIONAL
        shown = digits.size
    else:
        precision = most(precision, 1)
        digits, longest = to_significant(size, precision), precision - is_bare
        shown = precision if spec.is_alternate else digits.size
    if -4 < digits.point <= longest:
        return digits, most(shown - digits.point, is_bare), False
    return digits, most(shown - 1, 0), True


def float_as(value: float, spec: Spec) -> str:
    """For a constant spec, only the steps that it asks for are compiled."""
    if (spec.kind and not is_real_kind(spec.kind)) or spec.precision > MOST_PRECISE:
        decline()
    is_upper, suffix = ord("E") <= spec.kind <= ord("G"), "%" if spec.kind == ord("%") else ""
    value = value * 100 if spec.kind == ord("%") else value
    if not is_finite(value):
        name = ("NAN" if is_upper else "nan") if value != value else "INF" if is_upper else "inf"
        return lay_out(spec, value < 0, "", "", name + suffix)
    digits, places, has_exponent = _choose_digits(abs(value), spec)
    is_negative = float_bits(value) < 0 and not (spec.drops_negative_zero and digits.size == 0)
    marker = 0 if not has_exponent else ord("E") if is_upper else ord("e")
    if not (spec.width or spec.sign or spec.grouping or suffix):
        return _spell(digits, is_negative, places, spec.is_alternate, marker)
    data, size, _ = inside(_spell(digits, False, places, spec.is_alternate, marker) + suffix)
    whole = 1 if has_exponent else most(digits.point, 1)
    rest = Text(data + whole, size - whole, True)
    return lay_out(spec, is_negative, "", Text(data, whole, True), rest)
