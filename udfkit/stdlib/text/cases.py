"""Upper and lower case, and the classes of characters."""

import unicodedata
from typing import Any

from udfkit import native
from udfkit.lower import PADDING, Address, Static, implements, inside, outlined
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import copy, lowered, raised, unlikely, xor_lanes
from udfkit.lowlevel.strings import first_lanes, is_ascii, is_narrow, like, size_of
from udfkit.lowlevel.task import pace, spend_on
from udfkit.stdlib.text import buffer, utf8
from udfkit.stdlib.text.tables import ascii_members, converted, is_member, member_lanes, passes

__udfkit_unchecked__ = True

_CAPITAL_SIGMA, _FINAL_SIGMA = 0x3A3, 0x3C2


def _swapped(lanes: Any) -> Any:
    return xor_lanes(xor_lanes(raised(lanes), lowered(lanes)), lanes)


def _change_ascii(value: Any, change: Any) -> Any:
    size = size_of(value)
    copy(start := allocate(size), inside(value).data, size, change)
    return like(value, start, size, True)


def _is_cased(code: int) -> bool:
    return passes(str.islower, code) or passes(str.istitle, code)


def _is_case_ignorable(character: str) -> bool:
    """Python does not tell this, but shows it: the rule for a final sigma looks past these."""
    may_be = unicodedata.category(character) in {"Mn", "Me", "Cf", "Lm", "Sk", "Po", "Pi", "Pf"}
    return may_be and ("AΣ" + character).lower()[1] != ("AΣ" + character + "A").lower()[1]


@outlined
def _is_final_sigma(data: Address, size: int, at: int) -> bool:
    earlier, later = at, at + 2
    while earlier > 0:
        earlier = utf8.before(data, earlier)
        code = utf8.read(data + earlier)[0]
        if not passes(_is_case_ignorable, code):
            break
    else:
        return False
    if not _is_cased(code):
        return False
    while later < size:
        code, count = utf8.read(data + later)
        if not passes(_is_case_ignorable, code):
            return not _is_cased(code)
        later += count
    return True


@outlined
def convert_each(text: str, convert: Static[Any]) -> str:
    """Apply a method, or any constant function of one character, to text that is not ASCII."""
    data, size, _ = inside(text)
    out, at, follows_cased = buffer.new(size), 0, False
    while at < size:
        code, count = utf8.read(data + at)
        is_inner = follows_cased if convert is str.title else convert is str.capitalize and at > 0
        lowers = is_inner or convert is str.lower or convert is str.swapcase
        if lowers and code == _CAPITAL_SIGMA and _is_final_sigma(data, size, at):
            out = buffer.put_code(out, _FINAL_SIGMA)
        elif is_inner:
            out = buffer.put(out, *converted(str.lower, code, data + at, count))
        else:
            single = str.title if convert is str.capitalize else convert
            out = buffer.put(out, *converted(single, code, data + at, count))
        follows_cased, at = convert is str.title and _is_cased(code), at + count
    return buffer.finish(out, text, False)


def change_case(value: Any, convert: Any, is_upper: bool) -> Any:
    if is_narrow(value):
        return _change_ascii(value, raised if is_upper else lowered)
    return convert_each(value, convert)


@implements(str.lower, bytes.lower)
def lower(value: Any) -> Any:
    return change_case(value, str.lower, False)


@implements(str.upper, bytes.upper)
def upper(value: Any) -> Any:
    return change_case(value, str.upper, True)


@implements(native.simple_lower)
def simple_lower(text: str) -> str:
    return change_case(text, native.simple_lower, False)


@implements(native.simple_upper)
def simple_upper(text: str) -> str:
    return change_case(text, native.simple_upper, True)


@implements(str.casefold)
def casefold(text: str) -> str:
    return change_case(text, str.casefold, False)


@implements(str.swapcase, bytes.swapcase)
def swapcase(value: Any) -> Any:
    return _change_ascii(value, _swapped) if is_narrow(value) else convert_each(value, str.swapcase)


@implements(str.capitalize, bytes.capitalize)
def capitalize(value: Any) -> Any:
    if not is_narrow(value):
        return convert_each(value, str.capitalize)
    result = _change_ascii(value, lowered)
    data = inside(result).data
    data[0] -= 32 * is_member(data[0], ascii_members(bytes.islower))
    return result


@implements(str.title, bytes.title)
@outlined
def title(value: Any) -> Any:
    if not is_narrow(value):
        return convert_each(value, str.title)
    result = _change_ascii(value, lowered)
    data, at, follows_letter = inside(result).data, 0, False
    while at < size_of(result):
        is_letter = is_member(data[at], ascii_members(bytes.islower))
        data[at] -= 32 * (is_letter > follows_letter)
        at, follows_letter = at + 1, is_letter
    return result


def _has_byte(value: Any, test: Any, passing: bool) -> bool:
    """Whether any byte passes a test of ASCII, or any fails it."""
    data, size, at = inside(value).data, size_of(value), 0
    while True:
        bits = member_lanes(data + at, ascii_members(test))
        if (bits if passing else ~bits) & first_lanes(size - at):
            return True
        at += PADDING
        if not unlikely(at < size):
            return False
        pace(at)


@outlined
def _has_character(text: str, test: Static[Any], passing: bool) -> bool:
    data, size, at = inside(text).data, size_of(text), 0
    spend_on(size)
    while at < size:
        code, count = utf8.read(data + at)
        if passes(test, code) == passing:
            return True
        at += count
    return False


def _has(value: Any, test: Any, passing: bool) -> bool:
    if is_narrow(value):
        return _has_byte(value, test, passing)
    return _has_character(value, test, passing)


def _true_of_each(test: Any) -> None:
    @implements(test)
    def every(value: Any) -> bool:
        return (bool(value) or test is str.isprintable) and not _has(value, test, False)


for _test in (
    *(str.isalnum, str.isalpha, str.isdecimal, str.isdigit, str.isnumeric),
    *(str.isprintable, str.isspace),
    *(bytes.isalnum, bytes.isalpha, bytes.isdigit, bytes.isspace),
):
    _true_of_each(_test)


def _spoils_upper(character: str) -> bool:
    return not ("A" + character).isupper()


@implements(str.islower, bytes.islower)
def islower(value: Any) -> bool:
    # One character is a title if it is in upper case or in title case.
    return _has(value, str.islower, True) and not _has(value, str.istitle, True)


@implements(str.isupper, bytes.isupper)
def isupper(value: Any) -> bool:
    if is_narrow(value):
        return _has_byte(value, str.isupper, True) and not _has_byte(value, str.islower, True)
    return _has(value, str.isupper, True) and not _has_character(value, _spoils_upper, True)


@implements(str.istitle, bytes.istitle)
@outlined
def istitle(value: Any) -> bool:
    data, at, follows_cased, has_cased = inside(value).data, 0, False, False
    spend_on(size_of(value))
    while at < size_of(value):
        code, count = (
            (data[at] * (data[at] < 0x80), 1) if is_narrow(value) else utf8.read(data + at)
        )
        is_capital, is_small = passes(str.istitle, code), passes(str.islower, code)
        if is_capital if follows_cased else is_small:
            return False
        follows_cased = is_capital or is_small
        at, has_cased = at + count, has_cased or follows_cased
    return has_cased


def _continues_name(character: str) -> bool:
    return ("a" + character).isidentifier()


@implements(str.isidentifier)
def isidentifier(text: str) -> bool:
    if not text or _has_character(text[:1], str.isidentifier, False):
        return False
    return not _has_character(text[1:], _continues_name, False)


@implements(str.isascii, bytes.isascii)
def isascii(value: Any) -> bool:
    is_known = isinstance(value, str) and inside(value).ascii
    return is_known or is_ascii(inside(value).data, size_of(value))
