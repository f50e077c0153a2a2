"""The format-spec mini-language: reading a spec, and padding and grouping as it says."""

from ctypes import c_int32
from typing import Any, NamedTuple

from udfkit.limits import VALUE_SIZE
from udfkit.lower import (
    Address,
    Refusal,
    compile_time,
    decline,
    foldable,
    halt,
    inside,
    is_constant,
    outlined,
    status,
)
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.intrinsics import most, quotient, remainder
from udfkit.lowlevel.strings import Text, character_size
from udfkit.stdlib.numerals.digits import ZERO, write_text

__udfkit_unchecked__ = True

LEFT, RIGHT, CENTER, AFTER_SIGN = b"<>^="
SPACE, PLUS, MINUS, COMMA, UNDERSCORE, POINT = b" +-,_."
LOWER_CASE = 0x20
"""The bit that makes an ASCII letter small."""
ABSENT = -1
MOST_PRECISE = 2**31 - 4
"""Around here CPython begins to raise, and which error depends on the kind of format."""
WIDEST = 10**17
"""Sizes are worked out without overflow up to about here. CPython refuses more at once."""

foldable(ord)


class Spec(NamedTuple):
    """Characters are their codes, or 0 if they are not given."""

    fill: int = SPACE
    """Its bytes in UTF-8, the first one lowest."""
    align: int = 0
    sign: int = 0
    drops_negative_zero: bool = False
    is_alternate: bool = False
    has_zero: bool = False
    """Whether the width starts with the 0 that aligns a number after its sign."""
    width: int = 0
    grouping: int = 0
    precision: int = ABSENT
    kind: int = 0
    is_valid: bool = True


def _is_alignment(code: int) -> bool:
    return (code == LEFT) | (code == RIGHT) | (code == CENTER) | (code == AFTER_SIGN)


def _flag(data: Any, size: int, at: int, code: int) -> tuple[bool, int]:
    is_there = at < size and data[at] == code
    return is_there, at + is_there


def _number(data: Any, size: int, at: int) -> tuple[int, int]:
    value = 0
    while at < size and 0 <= data[at] - ZERO <= 9 and value < WIDEST:
        value, at = value * 10 + data[at] - ZERO, at + 1
    return value, at


def _parse(data: Any, size: int) -> Spec:
    """This runs in CPython for a constant spec, and is compiled for any other."""
    fill, align, sign, grouping, precision, kind, at = 0, 0, 0, 0, ABSENT, 0, 0
    first = character_size(data[0]) if size else 0
    has_fill = first < size and _is_alignment(data[first])
    while has_fill and at < first:
        fill, at = fill | data[at] << 8 * at, at + 1
    if at < size and _is_alignment(data[at]):
        align, at = data[at], at + 1
    if at < size and (data[at] == PLUS or data[at] == MINUS or data[at] == SPACE):
        sign, at = data[at], at + 1
    drops, at = _flag(data, size, at, ord("z"))
    is_alternate, at = _flag(data, size, at, ord("#"))
    has_zero = not has_fill and _flag(data, size, at, ZERO)[0]
    if not has_fill:
        fill = ZERO if has_zero else SPACE
    width, at = _number(data, size, at)
    if at < size and (data[at] == COMMA or data[at] == UNDERSCORE):
        grouping, at = data[at], at + 1
    if at + 1 < size and data[at] == POINT and 0 <= data[at + 1] - ZERO <= 9:
        precision, at = _number(data, size, at + 1)
    if at < size and (data[at] > ord("9") or data[at] == ord("%")):
        kind, at = data[at], at + 1
    is_valid = at == size and kind != ord("n")
    return Spec(
        fill, align, sign, drops, is_alternate, has_zero, width, grouping, precision, kind, is_valid
    )


@compile_time
def _parse_constant(text: str) -> Spec:
    spec = _parse(text.encode(), len(text.encode()))
    if not spec.is_valid:
        raise Refusal(f"the format spec {text!r} is not compiled")
    return spec


@outlined
def _parse_variable(text: str) -> Spec:
    spec = _parse(inside(text).data, inside(text).size)
    if not spec.is_valid:
        if spec.kind == ord("n") and spec.width > VALUE_SIZE:
            halt(status.TOO_LARGE)
        decline()
    return spec


def read_spec(text: str) -> Spec:
    """A constant, if the text is one."""
    return _parse_constant(text) if is_constant(text) else _parse_variable(text)


def _size_of(fill: int) -> int:
    return character_size(fill & 0xFF)


def _repeat(to: Address, fill: int, count: int) -> Address:
    size = _size_of(fill)
    end = to + count * size
    while to < end:
        to.view(c_int32)[0], to = fill, to + size
    return end


def _share_before(align: int, room: int) -> int:
    return room if align == RIGHT else room >> 1 if align == CENTER else 0


@outlined
def pad(text: str, fill: int, align: int, width: int) -> str:
    room = width - len(text)
    if room <= 0:
        return text
    start, before = reserve(inside(text).size + room * _size_of(fill)), _share_before(align, room)
    end = _repeat(write_text(_repeat(start, fill, before), text), fill, room - before)
    commit(end)
    return Text(start, end - start, inside(text).ascii and fill < 0x80)


def _write_grouped(to: Address, digits: str, count: int, separator: int, group: int) -> Address:
    """`count` digits, with zeros in front of those given."""
    data, size, _ = inside(digits)
    in_group = remainder(count - 1, group) + 1
    while count > 0:
        if in_group == 0:
            to[0], to, in_group = separator, to + 1, group
        to[0] = data[size - count] if count <= size else ZERO
        to, count, in_group = to + 1, count - 1, in_group - 1
    return to


@outlined
def lay_out(
    spec: Spec, is_negative: bool, prefix: str, digits: str, rest: str, group: int = 3
) -> str:
    """A number from its ASCII parts: sign, `prefix`, `digits` in groups, and `rest`, all padded."""
    sign = MINUS if is_negative else 0 if spec.sign == MINUS else spec.sign
    align = spec.align or (AFTER_SIGN if spec.has_zero else RIGHT)
    room = spec.width - (sign != 0) - inside(prefix).size - inside(rest).size
    count = size = inside(digits).size
    is_grouped = spec.grouping != 0 and count > 0
    if is_grouped:
        if spec.fill == ZERO and align == AFTER_SIGN and room > 0:
            count = most(count, room - quotient(room - 1, group + 1))
        size = count + quotient(count - 1, group)
    room = most(room - size, 0)
    start = reserve(1 + inside(prefix).size + size + inside(rest).size + room * _size_of(spec.fill))
    before, inner = _share_before(align, room), room if align == AFTER_SIGN else 0
    to = _repeat(start, spec.fill, before)
    to[0] = sign
    to = _repeat(write_text(to + (sign != 0), prefix), spec.fill, inner)
    if is_grouped:
        to = _write_grouped(to, digits, count, spec.grouping, group)
    else:
        to = write_text(to, digits)
    end = _repeat(write_text(to, rest), spec.fill, room - before - inner)
    commit(end)
    return Text(start, end - start, spec.fill < 0x80)
