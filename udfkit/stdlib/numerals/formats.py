"""`str`, `repr` and `format` of None, booleans, numbers and text."""

from enum import IntEnum
from typing import Any

from udfkit.lower import (
    Static,
    Wide,
    decline,
    implements,
    is_constant,
    outlined,
    refuse,
)
from udfkit.lowlevel.arena import reserve
from udfkit.lowlevel.integers import wide
from udfkit.stdlib.numerals.digits import (
    MAX_DIGITS,
    binary_digits,
    finish,
    integer_text,
    write_magnitude,
)
from udfkit.stdlib.numerals.reals import float_as, is_real_kind
from udfkit.stdlib.numerals.specs import (
    ABSENT,
    AFTER_SIGN,
    COMMA,
    LEFT,
    RIGHT,
    Spec,
    lay_out,
    pad,
    read_spec,
)

__udfkit_unchecked__ = True


@implements(str, repr, ascii)
def integer_to_text(value: int) -> str:
    if isinstance(value, bool):
        return "True" if value else "False"
    return integer_text(value)


@implements(str)
def text_to_text(value: str) -> str:
    return value


@implements(hex)
def to_hex(value: int) -> str:
    return format_integer(+value, "#x")


@implements(oct)
def to_octal(value: int) -> str:
    return format_integer(+value, "#o")


@implements(bin)
def to_binary(value: int) -> str:
    return format_integer(+value, "#b")


@implements(format)
def format_other(value: Any, spec: Static[str] = "") -> str:
    if spec and value is None:
        raise TypeError
    if spec:
        refuse("a format spec is given for a value that is not a number, text or a time")
    return str(value)


@implements(format)
def format_member(value: IntEnum, spec: str = "") -> str:
    return format_integer(value.value, spec) if spec else str(value)


@implements(format)
def format_integer(value: int, spec: str = "") -> str:
    if isinstance(value, bool) and not spec:
        return str(value)
    return integer_as(value, read_spec(spec))


def integer_as(value: int, spec: Spec) -> str:
    if is_real_kind(spec.kind):
        return float_as(float(value), spec)
    if spec.precision != ABSENT or spec.drops_negative_zero:
        raise ValueError
    if spec.kind == ord("c"):
        if spec.sign or spec.grouping or spec.is_alternate or not 0 <= value <= 0x10FFFF:
            decline()
        align = RIGHT if spec.align == 0 or spec.align == AFTER_SIGN else spec.align
        return pad(chr(value), spec.fill, align, spec.width)
    if is_constant(spec) and _is_plain(spec):
        return integer_text(+value, spec.width)
    return integer_in_base(wide(value), spec, 1)


def _is_plain(spec: Spec) -> bool:
    is_decimal = spec.kind == 0 or spec.kind == ord("d")
    is_adorned = spec.align or spec.sign or spec.grouping or (spec.width and not spec.has_zero)
    return is_decimal and not is_adorned


@outlined
def integer_in_base(value: Wide, spec: Spec, at_least: int) -> str:
    kind = spec.kind
    if kind == 0 or kind == ord("d"):
        start = reserve(MAX_DIGITS + at_least)
        digits = finish(start, write_magnitude(start, value, at_least))
        return lay_out(spec, value < 0, "", digits, "")
    if kind == ord("x") or kind == ord("X"):
        bits, prefix = 4, "0x" if kind == ord("x") else "0X"
    else:
        bits, prefix = (3, "0o") if kind == ord("o") else (1, "0b")
    if spec.grouping == COMMA or (bits == 1 and kind != ord("b")):
        decline()
    digits = binary_digits(value, bits, kind == ord("X"), at_least)
    return lay_out(spec, value < 0, prefix if spec.is_alternate else "", digits, "", 4)


@implements(format)
def format_float(value: float, spec: str = "") -> str:
    return str(value) if is_constant(spec) and not spec else float_as(value, read_spec(spec))


@implements(format)
def format_text(value: str, spec: str = "") -> str:
    return text_as(value, read_spec(spec))


def text_as(text: str, spec: Spec) -> str:
    is_numeric = spec.sign or spec.grouping or spec.is_alternate or spec.drops_negative_zero
    if is_numeric or spec.align == AFTER_SIGN or (spec.kind and spec.kind != ord("s")):
        raise ValueError
    if spec.precision != ABSENT:
        text = text[: spec.precision]
    return pad(text, spec.fill, spec.align or LEFT, spec.width) if spec.width else text
