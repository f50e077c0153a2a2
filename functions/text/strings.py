"""Text: case, lengths, positions, trimming, padding, searching and splitting."""

import unicodedata

from udfkit import udf
from udfkit.native import Int32, Int64, ShapesCode, Unchecked, Utf8, simple_lower, simple_upper
from udfkit_functions import _positions

SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode's space separators. A tab or a line break is not one."""

_FEW_CHARACTERS = 256
"""If either of two texts has no more, searching costs less than making a table for the row."""


@udf(aliases=["lcase"])
def lower(text: str) -> str:
    """`text` in lower case, one character for one.

    >>> lower("ÉCOLE")
    'école'
    """
    return simple_lower(text)


@udf(aliases=["ucase"])
def upper(text: str) -> str:
    """`text` in upper case, one character for one.

    >>> upper("größe")
    'GRÖẞE'
    """
    return simple_upper(text)


@udf
def nfc_normalize(text: str) -> str:
    r"""`text` in Unicode's composed normal form.

    >>> nfc_normalize("e\u0301")
    'é'
    """
    return unicodedata.normalize("NFC", text)


@udf
def strip_accents(text: str) -> str:
    """`text` without its combining marks.

    >>> strip_accents("Mühleisen")
    'Muhleisen'
    """
    if text.isascii():
        return text
    bare = (c for c in unicodedata.normalize("NFD", text) if unicodedata.category(c)[0] != "M")
    return unicodedata.normalize("NFC", "".join(bare))


@udf(aliases=["len", "char_length", "character_length"])
def length(text: str) -> Int64:
    """The number of code points in `text`.

    >>> length("größe")
    5
    """
    return len(text)


@udf
def strlen(text: Utf8) -> Int64:
    """The number of bytes in `text`.

    >>> strlen("größe")
    7
    """
    return len(text)


@udf
def bit_length(text: Utf8) -> Unchecked[Int64]:
    """The number of bits in `text`.

    >>> bit_length("é")
    16
    """
    return len(text) * 8


@udf(name="ascii")
def first_code_or_zero(text: str) -> Unchecked[Int32]:
    """The first code point of `text`, or 0 if it is empty.

    >>> ascii("Ω")
    937
    """
    return ord(text[0]) if text else 0


@udf(aliases=["ord"])
def unicode(text: str) -> Unchecked[Int32]:
    """The first code point of `text`, or -1 if it is empty.

    >>> unicode("âbc")
    226
    """
    return ord(text[0]) if text else -1


@udf(name="chr")
def character(code: Int32) -> str:
    """The character with a code point.

    >>> chr(937)
    'Ω'
    """
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"{code} is not the code point of a character")
    return chr(code)


@udf(aliases=["substr"])
def substring(text: str, start: ShapesCode[Int64], length: ShapesCode[Int64]) -> str:
    """`length` characters from position `start`, or all the rest.

    Positions count from 1, or back from -1. A negative `length` takes those before `start`.

    >>> substring("Hello", 2, 3)
    'ell'
    >>> substring("Hello", -2)
    'lo'
    """
    return _positions.span(text, start, length)


@substring.overload
def _rest(text: str, start: ShapesCode[Int64]) -> str:
    return _positions.rest(text, start)


@udf
def left(text: str, count: ShapesCode[Int64]) -> str:
    """The first `count` characters, or if it is negative, all but the last `-count`.

    >>> left("Hello", 2)
    'He'
    """
    return _positions.first(text, count)


@udf
def right(text: str, count: ShapesCode[Int64]) -> str:
    """The last `count` characters, or if it is negative, all but the first `-count`.

    >>> right("Hello", 2)
    'lo'
    """
    return _positions.last(text, count)


@udf(aliases=["list_extract", "list_element"])
def array_extract(text: str, position: ShapesCode[Int64]) -> str:
    """The character at a position, as in `text[2]`; empty if there is none.

    >>> array_extract("Hello", -1)
    'o'
    """
    return _positions.span(text, position, 1)


@udf(aliases=["list_slice"])
def array_slice(text: str, begin: ShapesCode[Int64], end: ShapesCode[Int64]) -> str:
    """The characters from `begin` to `end`, both included, as in `text[2:4]`.

    >>> array_slice("Hello", 2, -2)
    'ell'
    """
    return _positions.between(text, begin, end)


@array_slice.overload
def _slice_of_blob(blob: bytes, begin: ShapesCode[Int64], end: ShapesCode[Int64]) -> bytes:
    return _positions.between(blob, begin, end)


@udf
def overlay(text: str, new: str, start: Int64, length: Int64) -> str:
    """`text` with `new` in place of `length` characters from `start`, or of as many as it has.

    >>> overlay("abcdef", "XY", 2, 3)
    'aXYef'
    """
    kept = min(max(start, -(2**62)), 2**62) - 1
    dropped = len(new) if length < 0 else min(length, 2**62)
    return text[: max(kept, 0)] + new + text[max(kept + dropped, 0) :]


@overlay.overload
def _overlay_of_own_length(text: str, new: str, start: Int64) -> str:
    return overlay(text, new, start, -1)


@udf
def trim(text: str, characters: ShapesCode[str] = SPACES) -> str:
    """`text` without any of `characters` at its ends: by default, spaces.

    >>> trim("  a b ")
    'a b'
    >>> trim(">>a<<", "<>")
    'a'
    """
    return text.strip(characters)


@udf
def ltrim(text: str, characters: ShapesCode[str] = SPACES) -> str:
    """`text` without any of `characters` at its start: by default, spaces.

    >>> ltrim("0070", "0")
    '70'
    """
    return text.lstrip(characters)


@udf
def rtrim(text: str, characters: ShapesCode[str] = SPACES) -> str:
    """`text` without any of `characters` at its end: by default, spaces.

    >>> rtrim("0070", "0")
    '007'
    """
    return text.rstrip(characters)


def _padding(filler: str, count: int) -> str:
    if len(filler) == 1:
        return filler * count
    if not filler:
        raise ValueError("there is nothing to pad with")
    return (filler * ((count - 1) // len(filler) + 1))[:count]


@udf
def lpad(text: str, width: Int32, filler: str) -> str:
    """`text` with `filler` repeated before it up to `width` characters, or cut to that many.

    >>> lpad("7", 3, "0")
    '007'
    """
    missing = width - len(text)
    return _padding(filler, missing) + text if missing > 0 else text[: max(width, 0)]


@udf
def rpad(text: str, width: Int32, filler: str) -> str:
    """`text` with `filler` repeated after it up to `width` characters, or cut to that many.

    >>> rpad("a", 4, "-=")
    'a-=-'
    """
    missing = width - len(text)
    return text + _padding(filler, missing) if missing > 0 else text[: max(width, 0)]


@udf
def contains(text: Utf8, needle: ShapesCode[Utf8]) -> bool:
    """Whether `needle` occurs in `text`.

    >>> contains("udfkit", "fk")
    True
    """
    return needle in text


@udf(aliases=["prefix"])
def starts_with(text: Utf8, prefix: ShapesCode[Utf8]) -> bool:
    """Whether `text` begins with `prefix`.

    >>> starts_with("udfkit", "udf")
    True
    """
    return text.startswith(prefix)


@udf(aliases=["suffix"])
def ends_with(text: Utf8, suffix: ShapesCode[Utf8]) -> bool:
    """Whether `text` ends with `suffix`.

    >>> ends_with("udfkit", "kit")
    True
    """
    return text.endswith(suffix)


@udf(aliases=["strpos", "position"])
def instr(text: str, needle: ShapesCode[str]) -> Int64:
    """The position of the first `needle` in `text`, from 1, or 0 if there is none.

    >>> instr("größe", "e")
    5
    """
    return text.find(needle) + 1


@udf
def replace(text: Utf8, old: ShapesCode[Utf8], new: Utf8) -> Utf8:
    """`text` with `new` in place of each `old`.

    >>> replace("a-b-c", "-", ", ")
    'a, b, c'
    """
    return text.replace(old, new) if old else text


@udf
def translate(text: str, old: ShapesCode[str], new: ShapesCode[str]) -> str:
    """`text` with each character of `old` replaced by that at its place in `new`, or dropped.

    >>> translate("12345", "143", "ax")
    'a2x5'
    """
    if len(old) > _FEW_CHARACTERS and len(text) > _FEW_CHARACTERS:
        table: dict[str, str] = {}
        for before, after in zip(old, new):
            table.setdefault(before, after)
        for dropped in old:
            table.setdefault(dropped, "")
        return "".join(table.get(c, c) for c in text)
    return "".join(c if (at := old.find(c)) < 0 else new[at : at + 1] for c in text)


@udf(aliases=["split", "str_split", "string_to_array"])
def string_split(text: Utf8, separator: ShapesCode[Utf8 | None]) -> Unchecked[list[Utf8]]:
    """The pieces of `text` between separators. An empty one splits it into characters.

    >>> string_split("a,b,,c", ",")
    ['a', 'b', '', 'c']
    """
    if separator is None:
        return [text]
    return text.split(separator) if separator else [c.encode() for c in text.decode()]


@udf
def split_part(text: Utf8, separator: ShapesCode[Utf8], position: ShapesCode[Int64]) -> Utf8:
    """One of the pieces of `string_split`, from 1 or back from -1; empty if there is none.

    >>> split_part("ann@example.org", "@", 2)
    'example.org'
    """
    if not separator:
        return _positions.between(text.decode(), position, position).encode()
    index = position - 1 if position > 0 else position
    try:
        return text.split(separator)[index] if position else b""
    except IndexError:
        return b""
