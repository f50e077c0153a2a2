"""Between text and bytes: UTF-8, UTF-16, UTF-32, the one-byte encodings, and hexadecimal."""

import codecs
import ctypes
import functools
import sys
from typing import NamedTuple

from udfkit.lower import Refusal, Static, compile_time, decline, implements, inside, outlined, table
from udfkit.lowlevel import strings
from udfkit.lowlevel.arena import commit, reserve
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import remainder
from udfkit.lowlevel.strings import Bytes, Text, first_invalid, part
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.text import buffer, utf8
from udfkit.stdlib.text.buffer import Buffer
from udfkit.stdlib.text.cases import isascii
from udfkit.stdlib.text.tables import ascii_members, is_member, pack_pairs, paired

__udfkit_unchecked__ = True

_DIGITS = b"0123456789abcdef"
_UNDEFINED = "\ufffe"
_MARK = "\ufeff"


class Units(NamedTuple):
    """A form of Unicode."""

    size: int
    is_big_endian: bool = sys.byteorder == "big"
    has_mark: bool = False


class Page(NamedTuple):
    """An encoding of one byte a character."""

    codes: bytes
    """Each byte's code point, in 32 bits."""
    pairs: bytes
    keeps_ascii: bool


_UNICODE = {
    "utf-8": Units(1),
    "utf-8-sig": Units(1, has_mark=True),
    "utf-16": Units(2, has_mark=True),
    "utf-16-le": Units(2, False),
    "utf-16-be": Units(2, True),
    "utf-32": Units(4, has_mark=True),
    "utf-32-le": Units(4, False),
    "utf-32-be": Units(4, True),
}
_FIRST_CHARACTERS = {"ascii": 128, "iso8859-1": 256}


@compile_time
@functools.cache
def _codec(encoding: str) -> Units | Page:
    try:
        info = codecs.lookup(encoding)
    except (LookupError, ValueError):
        raise Refusal(f"there is no encoding {encoding!r}") from None
    if info.name in _UNICODE:
        return _UNICODE[info.name]
    if info.name in _FIRST_CHARACTERS:
        page = "".join(map(chr, range(_FIRST_CHARACTERS[info.name]))).ljust(256, _UNDEFINED)
    else:
        page = getattr(sys.modules.get(info.incrementaldecoder.__module__), "decoding_table", "")
    if len(page) != 256:
        raise Refusal(f"the encoding {encoding!r} is not compiled")
    pairs = {ord(c): c.encode(encoding)[0] for c in page if c != _UNDEFINED}
    keeps_ascii = all(pairs.get(code) == code for code in range(128))
    return Page(page.encode(f"utf-32-{sys.byteorder[0]}e"), pack_pairs(pairs), keeps_ascii)


def _escape(out: Buffer, code: int) -> Buffer:
    letter, digits = ("x", 2) if code < 0x100 else ("u", 4) if code < 0x10000 else ("U", 8)
    out = buffer.put_value(buffer.put_byte(out, ord("\\")), letter)
    while digits > 0:
        digits -= 1
        out = buffer.put_byte(out, table(_DIGITS)[code >> 4 * digits & 15])
    return out


@outlined
def _undecodable(out: Buffer, bad: bytes, errors: str) -> Buffer:
    if errors == "strict":
        raise UnicodeDecodeError  # type: ignore[call-arg]
    if errors == "replace":
        return buffer.put_value(out, "\ufffd")
    if errors == "backslashreplace":
        for byte in bad:
            out = _escape(out, byte)
    elif errors != "ignore":
        decline()
    return out


@outlined
def _unencodable(out: Buffer, code: int, errors: str, keeps_ascii: bool) -> Buffer:
    if errors == "strict":
        raise UnicodeEncodeError  # type: ignore[call-arg]
    if errors == "ignore":
        return out
    if keeps_ascii and errors == "replace":
        return buffer.put_value(out, "?")
    if keeps_ascii and errors == "backslashreplace":
        return _escape(out, code)
    if not (keeps_ascii and errors == "xmlcharrefreplace"):
        decline()
    out, power = buffer.put_value(out, "&#"), 1
    while power * 10 <= code:
        power *= 10
    while power > 0:
        out, power = buffer.put_byte(out, ord("0") + code // power % 10), power // 10
    return buffer.put_value(out, ";")


@outlined
def _decode_utf8(value: bytes, errors: str) -> str:
    out = buffer.new(len(value))
    while value:
        start, stop = first_invalid(inside(value).data, len(value))
        out = buffer.put_value(out, part(value, 0, start))
        if start < stop:
            out = _undecodable(out, part(value, start, stop), errors)
        value = part(value, stop, len(value))
    return buffer.finish(out, "", False)


@outlined
def _decode_page(value: bytes, codes: bytes, errors: str) -> str:
    spend_on(len(value))
    out, at = buffer.new(len(value)), 0
    while at < len(value):
        code = inside(codes).data.view(ctypes.c_uint32)[value[at]]
        if code == ord(_UNDEFINED):
            out = _undecodable(out, part(value, at, at + 1), errors)
        else:
            out = buffer.put_code(out, code)
        at += 1
    return buffer.finish(out, "", False)


@outlined
def _encode_page(text: str, pairs: Static[bytes], errors: str, keeps_ascii: bool) -> bytes:
    out = buffer.new(inside(text).size)
    for character in text:
        code = ord(character)
        byte = code if keeps_ascii and code < 0x80 else paired(pairs, code)
        out = (
            _unencodable(out, code, errors, keeps_ascii) if byte < 0 else buffer.put_byte(out, byte)
        )
    return buffer.finish(out, b"", False)


def _unit(value: bytes, at: int, size: int, is_big_endian: bool) -> int:
    """The unit at an offset, or -1 if it is cut short."""
    if at + size > len(value):
        return -1
    unit = 0
    for place in range(size):
        unit = unit << 8 | value[at + (place if is_big_endian else size - 1 - place)]
    return unit


@outlined
def _decode_units(value: bytes, form: Static[Units], errors: str) -> str:
    size, is_big_endian, has_mark = form
    spend_on(len(value))
    out, at = buffer.new(len(value)), 0
    for order in (False, True):
        if has_mark and _unit(value, 0, size, order) == ord(_MARK):
            is_big_endian, at = order, size
    while at < len(value):
        code = _unit(value, at, size, is_big_endian)
        at += size
        if size == 2 and code >> 10 == 0xD800 >> 10:
            low = _unit(value, at, size, is_big_endian)
            if low >> 10 == 0xDC00 >> 10:
                code, at = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF), at + size
        if not 0 <= code < utf8.CODE_POINTS or utf8.is_surrogate(code):
            if errors == "strict":
                raise UnicodeDecodeError  # type: ignore[call-arg]
            decline()
        out = buffer.put_code(out, code)
    return buffer.finish(out, "", False)


def _put_unit(out: Buffer, unit: int, form: Units) -> Buffer:
    for place in range(form.size):
        out = buffer.put_byte(
            out, unit >> 8 * (form.size - 1 - place if form.is_big_endian else place)
        )
    return out


@outlined
def _encode_units(text: str, form: Static[Units]) -> bytes:
    out = buffer.new(inside(text).size)
    for character in text:
        code = ord(character)
        if form.size == 2 and code >= 0x10000:
            out, code = _put_unit(out, 0xD800 + (code - 0x10000 >> 10), form), 0xDC00 | code & 0x3FF
        out = _put_unit(out, code, form)
    return buffer.finish(out, b"", False)


@implements(bytes.decode, str)
def decode(value: bytes, /, encoding: Static[str], errors: str = "strict") -> str:
    codec = _codec(encoding)
    if isinstance(codec, Units) and codec.size > 1:
        return _decode_units(value, codec, errors)
    if isinstance(codec, Units) and codec.has_mark:
        value = value.removeprefix(_MARK.encode())
    if isinstance(codec, Units) and errors == "strict":
        return strings.decode(value)
    if (isinstance(codec, Units) or codec.keeps_ascii) and isascii(value):
        return Text(inside(value).data, len(value), True)
    if isinstance(codec, Units):
        return _decode_utf8(value, errors)
    return _decode_page(value, codec.codes, errors)


@implements(bytes.decode, str)
def decode_utf8(value: bytes, /, *, errors: str) -> str:
    return decode(value, "utf-8", errors)


@implements(str.encode, bytes)
def encode(text: str, /, encoding: Static[str], errors: str = "strict") -> bytes:
    codec = _codec(encoding)
    if isinstance(codec, Units):
        marked = _MARK + text if codec.has_mark else text
        return strings.encode(marked) if codec.size == 1 else _encode_units(marked, codec)
    if codec.keeps_ascii and isascii(text):
        return strings.encode(text)
    return _encode_page(text, codec.pairs, errors, codec.keeps_ascii)


@implements(str.encode)
def encode_utf8(text: str, /, *, errors: str) -> bytes:
    return strings.encode(text)


@compile_time
def _digit_pairs() -> bytes:
    return bytes(range(256)).hex().encode()


@implements(bytes.hex)
@outlined
def to_grouped_hex(value: bytes, /, sep: str | bytes, bytes_per_sep: int = 1) -> str:
    if len(sep) != 1 or not isascii(sep) or not -(2**31) < bytes_per_sep < 2**31:
        decline()
    out, group = buffer.new(3 * len(value)), word(abs(bytes_per_sep))
    for at, byte in enumerate(value):
        if at and group and remainder(at if bytes_per_sep < 0 else len(value) - at, group) == 0:
            out = buffer.put_value(out, sep)
        out = buffer.put(out, inside(_digit_pairs()).data + 2 * byte, 2)
    return buffer.finish(out, "", True)


@compile_time
def _digit_values() -> bytes:
    return bytes(_DIGITS.find(bytes([byte]).lower()) & 0xFF for byte in range(256))


@implements(bytes.fromhex)
@outlined
def from_hex(text: str, /) -> bytes:
    data, size, _ = inside(text)
    spend_on(size)
    to = start = reserve(size >> 1)
    at, values = 0, table(_digit_values())
    while at < size:
        high, low = values[data[at]], values[data[at + 1]]
        if high | low < 16 and at + 1 < size:
            to[0] = high << 4 | low
            to, at = to + 1, at + 2
        elif is_member(data[at], ascii_members(bytes.isspace)):
            at += 1
        else:
            raise ValueError
    commit(to)
    return Bytes(start, to - start)
