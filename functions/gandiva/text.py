"""Text: lengths, positions, pieces, trimming, padding and joining."""

from udfkit.native import Int32, Int64, ShapesCode, Unchecked, Utf8, wrap
from udfkit_functions._sizes import repeated
from udfkit_functions.gandiva import NAMESPACE, udf
from udfkit_functions.gandiva._text import Octets
from udfkit_functions.text import similarity
from udfkit_functions.text import strings as builtins

_WIDEST = 65_536
"""Where `space`, `lpad` and `rpad` stop."""

for _function, _names in (
    (builtins.lower, ("lower", "lcase")),
    (builtins.upper, ("upper", "ucase")),
    (builtins.starts_with, ("starts_with",)),
    (builtins.ends_with, ("ends_with",)),
    (builtins.contains, ("is_substr",)),
    (builtins.replace, ("replace",)),
    (builtins.translate, ("translate",)),
):
    NAMESPACE.add(_function.definitions[0], *_names)


@udf(aliases=["char_length", "character_length"])
def length(text: str) -> Int32:
    """The number of characters."""
    return len(text)


@udf(name="lengthUtf8")
def length_of_encoded(value: bytes) -> Int32:
    """The number of characters that UTF-8 bytes stand for."""
    return len(value.decode())


@udf
def octet_length(value: Octets) -> Unchecked[Int32]:
    """The number of bytes."""
    return wrap(len(value), 32)


@udf
def bit_length(value: Octets) -> Unchecked[Int32]:
    """The number of bits."""
    return wrap(len(value) * 8, 32)


@udf(name="ascii")
def first_byte(text: Utf8) -> Unchecked[Int32]:
    """The first byte, as a signed number, or 0 if there is none."""
    return wrap(text[0], 8) if text else 0


@udf
def instr(text: Utf8, needle: ShapesCode[Utf8]) -> Int32:
    """The position in bytes of the first `needle`, from 1, or 0 if there is none."""
    return text.find(needle) + 1


@udf(aliases=["position"])
def locate(needle: ShapesCode[str], text: str, start: ShapesCode[Int32] = 1) -> Int32:
    """The position of the first `needle` from character `start` on. An empty one is never found."""
    if start < 1:
        raise ValueError("the start position must be greater than 0")
    return text.find(needle, start - 1) + 1 if needle else 0


@udf
def strpos(text: str, needle: ShapesCode[str]) -> Int32:
    """`locate`, with the text first."""
    return locate(needle, text)


@udf
def levenshtein(a: Utf8, b: Utf8) -> Int32:
    """The fewest insertions, deletions and substitutions of bytes that turn `a` into `b`."""
    return similarity.levenshtein(a.decode("latin-1"), b.decode("latin-1"))


def _rest(text: str, start: int) -> str:
    if start >= 0:
        return text[max(start - 1, 0) :]
    return text[start:] if len(text) + start >= 0 else ""


@udf(aliases=["substring"])
def substr(text: str, start: ShapesCode[Int64], length: ShapesCode[Int64]) -> str:
    """`length` characters, or the rest, from `start`: from 1 or back from -1, with 0 taken as 1."""
    return _rest(text, start)[: max(length, 0)]


@substr.overload
def _substr_to_end(text: str, start: ShapesCode[Int64]) -> str:
    return _rest(text, start)


@udf(aliases=["bytesubstring"])
def byte_substr(value: bytes, start: Int32, length: Int32) -> bytes:
    """`length` bytes from `start`, which counts from 1 or back from -1. From 0 there are none."""
    return value[start - (start > 0) :][: max(length, 0)] if start else b""


@udf
def left(text: str, count: ShapesCode[Int32]) -> str:
    """The first `count` characters, or if it is negative, all but the last `-count`."""
    return text[:count]


@udf
def right(text: str, count: ShapesCode[Int32]) -> str:
    """The last `count` characters, or if it is negative, all but the first `-count`."""
    return text[-count:] if count else ""


@udf
def split_part(text: Utf8, separator: ShapesCode[Utf8], position: ShapesCode[Int32]) -> Utf8:
    """The piece between separators at `position`, from 1. With no separator, all of `text`."""
    if position < 1:
        raise ValueError(f"the index must be positive, not {position}")
    return builtins.split_part(text, separator, position) if separator else text


@udf
def substring_index(text: Utf8, separator: ShapesCode[Utf8], count: ShapesCode[Int32]) -> Utf8:
    """What comes before separator number `count`, or after it if that counts back from -1.

    Separators may overlap. If there are too few, the result is all of `text`.
    """
    if not separator or count == 0:
        return b""
    at = -1 if count > 0 else len(text)
    for _ in range(abs(count)):
        if count > 0:
            at = text.find(separator, at + 1)
        else:
            at = text.rfind(separator, 0, at + len(separator) - 1)
        if at < 0:
            return text
    return text[:at] if count > 0 else text[at + len(separator) :]


@udf
def btrim(text: Utf8) -> Utf8:
    """`text` without spaces, or without any of `characters`, at its ends."""
    return text.strip(b" ")


@udf
def ltrim(text: Utf8) -> Utf8:
    """`text` without spaces, or without any of `characters`, at its start."""
    return text.lstrip(b" ")


@udf
def rtrim(text: Utf8) -> Utf8:
    """`text` without spaces, or without any of `characters`, at its end."""
    return text.rstrip(b" ")


# Second, so that they serve only the calls that name their characters.
NAMESPACE.add(builtins.trim.definitions[0], "btrim")
NAMESPACE.add(builtins.ltrim.definitions[0])
NAMESPACE.add(builtins.rtrim.definitions[0])


@udf
def lpad(text: str, width: Int32, filler: str = " ") -> str:
    """`text` filled on the left to `width` characters, or cut to that many. Empty stays empty."""
    width = min(max(width, 0), _WIDEST)
    return builtins.lpad(text, width, filler) if text and filler else text[:width]


@udf
def rpad(text: str, width: Int32, filler: str = " ") -> str:
    """`text` filled on the right to `width` characters, or cut to that many. Empty stays empty."""
    width = min(max(width, 0), _WIDEST)
    return builtins.rpad(text, width, filler) if text and filler else text[:width]


@udf
def space(count: Int64) -> Utf8:
    """So many spaces, up to 65,536."""
    return b" " * min(count, _WIDEST)


@space.overload
def _space_of_int32(count: Int32) -> Utf8:
    return b" " * min(count, _WIDEST)


@udf
def repeat(text: Utf8, count: Int32) -> Utf8:
    """`text`, `count` times."""
    if text and count < 0:
        raise ValueError("the count cannot be negative")
    return repeated(text, count)


@udf
def reverse(text: str) -> str:
    """The code points in the opposite order."""
    return text[::-1]


@udf
def quote(text: Utf8) -> Utf8:
    """`text` in single quotes, with a backslash before each of its own. Empty stays empty."""
    return b"'" + text.replace(b"'", b"\\'") + b"'" if text else text


@udf
def concat(first: Utf8 | None, second: Utf8 | None, *others: Utf8 | None) -> Utf8:
    """The texts, one after another. Nulls are left out."""
    text = b""
    for piece in (first, second, *others):
        if piece is not None:
            text += piece
    return text


@udf(name="concatOperator")
def concatenate(first: Utf8, second: Utf8, *others: Utf8) -> Utf8:
    """The texts, one after another, or null if any is."""
    for piece in (second, *others):
        first += piece
    return first


@udf
def concat_ws(
    separator: Utf8, first: Utf8 | None, second: Utf8 | None, *others: Utf8 | None
) -> Utf8:
    """The texts, with `separator` between them. Nulls are left out."""
    text, gap = b"", b""
    for piece in (first, second, *others):
        if piece is not None:
            text, gap = text + gap + piece, separator
    return text


@udf
def elt(
    position: Int32, first: Utf8 | None, second: Utf8 | None, *others: Utf8 | None
) -> Utf8 | None:
    """The text at `position`, from 1, or null if there is none."""
    for at, text in enumerate((first, second, *others)):
        if position == at + 1:
            return text
    return None
