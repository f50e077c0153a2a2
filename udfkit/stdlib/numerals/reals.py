"""Floats as text."""

from ctypes import c_int64

from udfkit import native
from udfkit.lower import PADDING, Address, Static, decline, implements, inside, outlined
from udfkit.lowlevel.arena import reserve
from udfkit.lowlevel.intrinsics import (
    copy,
    float_bits,
    least,
    most,
    quotient,
    splat,
    store_lanes,
    truncate,
    unlikely,
)
from udfkit.lowlevel.strings import Text
from udfkit.stdlib.floats import is_finite
from udfkit.stdlib.numerals.decimals import (
    DOUBLE,
    SINGLE,
    Binary,
    Digits,
    shortest,
    shortest_units,
    to_places,
    to_significant,
)
from udfkit.stdlib.numerals.digits import (
    ZERO,
    ZEROS,
    finish,
    ten_to,
    write_magnitude,
    write_seventeen,
    write_sign,
)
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


def _is_below(size: float, bound: float, binary: Binary) -> bool:
    """Whether a number's shortest digits are less than a power of ten."""
    return size < (bound if binary is DOUBLE else native.to_float32(bound))


@outlined
def _represent(value: float, binary: Static[Binary]) -> str:
    size, is_negative = abs(value), float_bits(value) < 0
    if unlikely(_is_below(size, 1e-4, binary) | (not _is_below(size, 1e16, binary))):
        if not is_finite(value):
            return "nan" if value != value else "inf" if value > 0 else "-inf"
        if size == 0:
            return "-0.0" if is_negative else "0.0"
        digits = shortest(size, binary)
        return _spell(digits, is_negative, digits.size - 1, False, ord("e"))
    # No text is read back and no branch is taken: either would cost more than the digits do.
    units, exponent = shortest_units(size, binary)
    zeros = sum(_is_below(size, bound, binary) for bound in (0.1, 0.01, 0.001))
    places = most(-exponent, 0) - zeros
    whole = truncate(size) if binary is DOUBLE else quotient(units, ten_to(places))
    start, scale = reserve(64), 1 if binary is DOUBLE else ten_to(most(exponent, 0))
    to = write_magnitude(write_sign(start, is_negative), whole * scale)
    to.view(c_int64)[0] = ZEROS << 8 | POINT
    fraction = (units - whole * ten_to(places)) * ten_to(17 - places)
    return finish(start, to + 1 + zeros + most(write_seventeen(to + 1 + zeros, fraction), 1))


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
