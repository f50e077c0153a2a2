"""Padding text and bytes to a width."""

from typing import Any

from udfkit.lower import decline, implements, inside, outlined
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import most, remainder
from udfkit.lowlevel.strings import is_narrow, joined, like, require_alike, size_of
from udfkit.stdlib.text import buffer
from udfkit.stdlib.text.sequence import repeat

__udfkit_unchecked__ = True

_OMITTED: Any = ...


def _ascii(model: Any, text: str) -> Any:
    return text.encode() if isinstance(model, bytes) else text


def _margin(value: Any, width: int) -> int:
    return most(word(width), len(value)) - len(value)


@outlined
def _surround(value: Any, filler: Any, left: int, right: int) -> Any:
    require_alike(value, filler)
    if len(filler) != 1:
        raise TypeError
    if left + right == 0:
        return value
    after = repeat(filler, right)
    data, size = joined(repeat(filler, left), value, after)
    return like(value, data, size, is_narrow(value) & is_narrow(filler))


def _pad(value: Any, filler: Any, left: int, right: int) -> Any:
    return _surround(value, _ascii(value, " ") if filler is _OMITTED else filler, left, right)


@implements(str.ljust, bytes.ljust)
def ljust(value: Any, width: int, fillchar: str | bytes = _OMITTED, /) -> Any:
    return _pad(value, fillchar, 0, _margin(value, width))


@implements(str.rjust, bytes.rjust)
def rjust(value: Any, width: int, fillchar: str | bytes = _OMITTED, /) -> Any:
    return _pad(value, fillchar, _margin(value, width), 0)


@implements(str.center, bytes.center)
def center(value: Any, width: int, fillchar: str | bytes = _OMITTED, /) -> Any:
    margin = _margin(value, width)
    left = margin // 2 + (margin & word(width) & 1)
    return _pad(value, fillchar, left, margin - left)


@implements(str.zfill, bytes.zfill)
def zfill(value: Any, width: int, /) -> Any:
    margin = _margin(value, width)
    padded, first = _pad(value, _ascii(value, "0"), margin, 0), inside(value).data[0]
    if margin and value and (first == ord("-") or first == ord("+")):
        data = inside(padded).data
        data[0], data[margin] = first, ord("0")
    return padded


@implements(str.expandtabs, bytes.expandtabs)
@outlined
def expandtabs(value: Any, tabsize: int = 8) -> Any:
    if not -(2**31) <= tabsize < 2**31:
        decline()
    data, out, at, column = inside(value).data, buffer.new(size_of(value)), 0, 0
    while at < size_of(value):
        byte = data[at]
        if byte != ord("\t"):
            out = buffer.put_byte(out, byte)
            column += isinstance(value, bytes) or byte >> 6 != 2
            column *= byte != ord("\n") and byte != ord("\r")
        elif tabsize > 0:
            gap = word(tabsize) - remainder(column, tabsize)
            out, column = buffer.put_value(out, repeat(b" ", gap)), 0
        at += 1
    return buffer.finish(out, value, is_narrow(value))
