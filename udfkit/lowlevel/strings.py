"""Text and bytes as views: an address and a size, after which PADDING bytes can be read."""

import operator
from collections.abc import Iterator
from ctypes import c_int64
from typing import Any

from udfkit.lower import (
    PADDING,
    Address,
    Fields,
    compile_time,
    implements,
    inside,
    is_constant,
    outlined,
    protocol,
    represents,
)
from udfkit.lowlevel.arena import allocate, extend
from udfkit.lowlevel.integers import LENGTH, assume
from udfkit.lowlevel.intrinsics import (
    copy,
    count_ones,
    equal_lanes,
    high_lanes,
    keep_bits,
    lead_lanes,
    least,
    load_lanes,
    low_bits,
    most,
    or_lanes,
    shift_down,
    trailing_zeros,
    unlikely,
)
from udfkit.lowlevel.notes import LONG, head_start, with_room
from udfkit.lowlevel.task import pace, spend_on, stretch

__udfkit_unchecked__ = True

WINDOW = 2 * PADDING


def _constant_text(text: str) -> tuple[bytes, int, bool] | None:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    return data, len(data), text.isascii()


@represents(str, constant=_constant_text)
class Text(Fields):
    """The compiled form of a `str`. It is always valid UTF-8."""

    data: Address
    size: int
    ascii: bool
    """True only if it is known to be."""


@represents(bytes, constant=lambda data: (data, len(data), data.isascii()))
class Bytes(Fields):
    """The compiled form of a `bytes`."""

    data: Address
    size: int
    ascii: bool = False
    """True only if it is known to be, so that text which passes between calls is tested once."""


def is_narrow(value: Any) -> bool:
    """Whether each item is known to be one byte."""
    return True if isinstance(value, bytes) else inside(value).ascii


def like(model: Any, data: Address, size: int, ascii: bool) -> Any:
    """Text or bytes, whichever `model` is."""
    return Bytes(data, size) if isinstance(model, bytes) else Text(data, size, ascii)


def part(value: Any, start: int, stop: int) -> Any:
    """A view of the bytes between two offsets."""
    return like(value, inside(value).data + start, stop - start, is_narrow(value))


def size_of(value: Any) -> int:
    return assume(inside(value).size, LENGTH)


def require_alike(value: Any, other: Any) -> None:
    if not isinstance(other, bytes if isinstance(value, bytes) else str):
        raise TypeError


def first_lanes(count: int) -> int:
    """A bit for each of the next 32 bytes, of `count` in all."""
    return low_bits(least(count, PADDING))


def window(test: Any, data: Address, left: int, *args: Any) -> int:
    """`test(address, *args)`'s bits for the next `left` bytes, from none to WINDOW.

    Most values fit one window, and so need no branch that depends on their sizes.
    """
    second = data + (PADDING if left > PADDING else 0)
    return keep_bits(test(data, *args) | test(second, *args) << PADDING, left)


def _high(data: Address) -> int:
    return high_lanes(load_lanes(data))


def is_ascii(data: Address, size: int) -> bool:
    """Whether all the bytes are ASCII.

    Most often what follows a value is ASCII too, and need not be masked off.
    """
    last = most(size - PADDING, 0)
    lanes = or_lanes(
        load_lanes(data), or_lanes(load_lanes(data + (last >> 1)), load_lanes(data + last))
    )
    at = PADDING
    while unlikely(last > 2 * PADDING) and at < last:
        lanes, at = or_lanes(lanes, load_lanes(data + at)), at + PADDING
        pace(at)
    return not unlikely(high_lanes(lanes) != 0) or (
        size < PADDING and _high(data) & low_bits(size) == 0
    )


def same_bytes(a: Address, b: Address, size: int) -> bool:
    at = 0
    while ~equal_lanes(load_lanes(a + at), load_lanes(b + at)) & first_lanes(size - at) == 0:
        at += PADDING
        if at >= size:
            return True
        pace(at)
    return False


def same_if(fits: bool, a: Address, b: Address, size: int) -> bool:
    """`fits and same_bytes(...)`, with no branch on a short value: rows are hard to predict.

    PADDING bytes are read at both addresses even if it does not fit.
    """
    is_same = fits & (~equal_lanes(load_lanes(a), load_lanes(b)) & first_lanes(size) == 0)
    if unlikely(size > PADDING):
        return is_same and same_bytes(a, b, size)
    return is_same


def character_size(lead: int) -> int:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


def _well_formed(data: Address, left: int) -> int:
    """How many bytes, from one that is not ASCII, could begin a character."""
    lead, count = data[0], least(character_size(data[0]), left)
    # The second byte's range rules out overlong forms, surrogates, and what is past Unicode.
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    if not (0xC2 <= lead <= 0xF4 and count > 1 and low <= data[1] <= high):
        return 1
    return 2 if count == 2 or data[2] >> 6 != 2 else 3 if count == 3 or data[3] >> 6 != 2 else 4


@outlined
def first_invalid(data: Address, size: int) -> tuple[int, int]:
    """Where the first bytes that are not UTF-8 start and end, or the size twice."""
    spend_on(size)
    at = 0
    while at < size:
        if data[at] < 0x80:
            at += trailing_zeros(_high(data + at) | 1 << PADDING)
            continue
        count = _well_formed(data + at, size - at)
        if count == 1 or count != character_size(data[at]):
            return at, at + count
        at += count
    return size, size


def is_utf8(data: Address, size: int) -> bool:
    return first_invalid(data, size)[0] == size


@implements(bytes.decode)
def decode(value: bytes) -> str:
    data, size, ascii = inside(value)
    ascii = ascii or is_ascii(data, size)
    if unlikely(not ascii) and not is_utf8(data, size):
        raise UnicodeDecodeError  # type: ignore[call-arg]
    return Text(data, size, ascii)


@implements(str.encode)
def encode(text: str) -> bytes:
    return Bytes(*inside(text))


@implements(len)
def count_bytes(value: bytes) -> int:
    return inside(value).size


@outlined
def count_leads(data: Address, size: int) -> int:
    """The characters that begin in so many bytes."""
    at, count = head_start(data, size, size)
    spend_on(size - at)
    while at < size:
        count += count_ones(lead_lanes(load_lanes(data + at)) & first_lanes(size - at))
        at += PADDING
    return assume(count, LENGTH)


@implements(len)
def count_characters(text: str) -> int:
    data, size, ascii = inside(text)
    return size if ascii else count_leads(data, size)


@implements(bool)
def truth(value: str | bytes) -> bool:
    return inside(value).size != 0


@compile_time
def _as_word(value: str | bytes) -> tuple[int, int] | None:
    """A short constant's bytes, and the mask of them."""
    data = value if isinstance(value, bytes) else value.encode(errors="surrogatepass")
    return (int.from_bytes(data, "little"), 256 ** len(data) - 1) if len(data) <= HEAD else None


def _same(a: Any, b: Any) -> bool:
    x, y = inside(a), inside(b)
    if is_constant(b) and (short := _as_word(b)):
        return (x.size == y.size) & (x.data.view(c_int64)[0] & short[1] == short[0])
    return same_if(x.size == y.size, x.data, y.data, y.size)


@implements(operator.eq)
def text_equals(a: str, b: str) -> bool:
    return _same(a, b)


@implements(operator.ne)
def text_differs(a: str, b: str) -> bool:
    return not _same(a, b)


@implements(operator.ne)
def bytes_differ(a: bytes, b: bytes) -> bool:
    return not _same(a, b)


@implements(operator.eq)
def bytes_equal(a: bytes, b: bytes) -> bool:
    return _same(a, b)


def joined(first: Any, *others: Any) -> tuple[Address, int]:
    """The bytes of several views in a row. The newest in the arena grows where it is."""
    start, size, more = inside(first).data, inside(first).size, 0
    if len(others) == 1 and (size == 0 or inside(others[0]).data == start + size):
        return inside(others[0]).data - size, size + inside(others[0]).size
    for other in others:
        more += inside(other).size
    if not extend(start + size, more):
        if unlikely(size > LONG):
            start = with_room(start, size, more)
        else:
            start = allocate(size + more)
            copy(start, inside(first).data, size)
    to = start + size
    for other in others:
        to = copy(to, inside(other).data, inside(other).size)
    return start, size + more


@implements(operator.add)
@implements(protocol.concatenate, fold=False)
def concatenate(*pieces: str) -> str:
    ascii = True
    for piece in pieces:
        ascii &= inside(piece).ascii
    return Text(*joined(*pieces), ascii)


@implements(operator.add)
def concatenate_bytes(a: bytes, b: bytes) -> bytes:
    return Bytes(*joined(a, b), inside(a).ascii & inside(b).ascii)


@implements(iter)
def characters(text: str) -> Iterator[str]:
    """Iterate over the characters of a text.

    The loop is written twice, so that for ASCII each character is known to be one byte.
    """
    data, size, ascii = inside(text)
    at = 0
    while at < size:
        stop = at + stretch(size - at)
        if ascii:
            while at < stop:
                yield Text(data + at, 1, True)
                at += 1
        else:
            while at < stop:
                count = character_size(data[at])
                yield Text(data + at, count, count == 1)
                at += count


@implements(iter)
def each_byte(value: bytes) -> Iterator[int]:
    data, size, _ = inside(value)
    at = 0
    while at < size:
        stop = at + stretch(size - at)
        while at < stop:
            yield data[at]
            at += 1


HEAD = 7
"""The bytes of a text that fit one word beside its size."""


def head(word: int, size: int) -> int:
    """A text's size and first bytes in one word, given the word that it starts with.

    No longer text has the head of one of at most HEAD bytes.
    """
    size = least(size, HEAD + 1)
    return word << 8 & shift_down(-1, 8 * (HEAD - least(size, HEAD))) | size


def head_of(value: bytes) -> int:
    """The `head` of a constant of at most HEAD bytes."""
    return int.from_bytes(bytes([len(value)]) + value, "little", signed=len(value) == HEAD)
