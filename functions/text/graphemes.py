"""Text by grapheme: what a reader takes for one character, accents and joined emoji included."""

from udfkit import udf
from udfkit.native import Int64
from udfkit_functions import _positions
from udfkit_functions.text._graphemes import graphemes


@udf
def reverse(text: str) -> str:
    """The graphemes of `text` in the opposite order.

    >>> reverse("größe")
    'eßörg'
    """
    return text[::-1] if text.isascii() else "".join(graphemes(text)[::-1])


@udf
def length_grapheme(text: str) -> Int64:
    r"""The number of graphemes in `text`.

    >>> length_grapheme("e\u0301🇫🇷")
    2
    """
    return len(text) if text.isascii() else len(graphemes(text))


@udf
def substring_grapheme(text: str, start: Int64, length: Int64) -> str:
    """`substring`, by graphemes.

    >>> substring_grapheme("a🇫🇷b", 2, 1)
    '🇫🇷'
    """
    return "".join(_positions.span(graphemes(text), start, length))


@substring_grapheme.overload
def _rest(text: str, start: Int64) -> str:
    return "".join(_positions.rest(graphemes(text), start))


@udf
def left_grapheme(text: str, count: Int64) -> str:
    """`left`, by graphemes.

    >>> left_grapheme("🇫🇷🇩🇪", 1)
    '🇫🇷'
    """
    return "".join(_positions.first(graphemes(text), count))


@udf
def right_grapheme(text: str, count: Int64) -> str:
    """`right`, by graphemes.

    >>> right_grapheme("🇫🇷🇩🇪", 1)
    '🇩🇪'
    """
    return "".join(_positions.last(graphemes(text), count))
