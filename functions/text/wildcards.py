"""LIKE, ILIKE and GLOB. A constant pattern becomes a few searches; any other is interpreted."""

from udfkit import udf
from udfkit.native import Constant, Utf8, simple_lower
from udfkit_functions.text._wildcards import GLOB, LIKE, Matcher, escaped_by, interpret, prepare


def _folded(text: str) -> bytes:
    return simple_lower(text).encode()


def _like(pattern: bytes, escape: bytes) -> Matcher:
    return prepare(pattern, escaped_by(escape))


def _ilike(pattern: str, escape: str) -> Matcher:
    return _like(_folded(pattern), _folded(escape))


@udf(name="~~")
def like(text: Utf8, pattern: Utf8) -> bool:
    """Whether all of `text` fits `pattern`, where `%` is any text and `_` any one character.

    >>> sql("'udfkit' LIKE 'u_f%'")
    True
    """
    return interpret(text, pattern, LIKE)


@like.overload(prepare=lambda pattern: prepare(pattern, LIKE))
def _like_constant(text: Utf8, pattern: Constant[Utf8], *, state: Matcher) -> bool:
    return state(text)


@udf(name="~~*")
def ilike(text: str, pattern: str) -> bool:
    """LIKE, with no regard to case.

    >>> sql("'École' ILIKE 'éc%'")
    True
    """
    return interpret(_folded(text), _folded(pattern), LIKE)


@ilike.overload(prepare=lambda pattern: prepare(_folded(pattern), LIKE))
def _ilike_constant(text: str, pattern: Constant[str], *, state: Matcher) -> bool:
    return state(_folded(text))


@udf(name="~~~")
def glob(text: Utf8, pattern: Utf8) -> bool:
    """Whether all of `text` fits a pattern of `*`, `?`, `[a-z]` and `[!a-z]`.

    >>> sql("'best.txt' GLOB '[a-c]*.t?t'")
    True
    """
    return interpret(text, pattern, GLOB)


@glob.overload(prepare=lambda pattern: prepare(pattern, GLOB))
def _glob_constant(text: Utf8, pattern: Constant[Utf8], *, state: Matcher) -> bool:
    return state(text)


@udf
def like_escape(text: Utf8, pattern: Utf8, escape: Utf8) -> bool:
    """LIKE, where the character after `escape` stands for itself.

    >>> like_escape("up 5%", "%5!%", "!")
    True
    """
    return interpret(text, pattern, escaped_by(escape))


@like_escape.overload(prepare=_like)
def _like_escape_constant(
    text: Utf8, pattern: Constant[Utf8], escape: Constant[Utf8], *, state: Matcher
) -> bool:
    return state(text)


@udf
def ilike_escape(text: str, pattern: str, escape: str) -> bool:
    """ILIKE, where the character after `escape` stands for itself.

    >>> ilike_escape("A_b", "a!_B", "!")
    True
    """
    return like_escape(_folded(text), _folded(pattern), _folded(escape))


@ilike_escape.overload(prepare=_ilike)
def _ilike_escape_constant(
    text: str, pattern: Constant[str], escape: Constant[str], *, state: Matcher
) -> bool:
    return state(_folded(text))


@udf
def not_like_escape(text: Utf8, pattern: Utf8, escape: Utf8) -> bool:
    """The opposite of `like_escape`.

    >>> not_like_escape("up 5", "%5!%", "!")
    True
    """
    return not like_escape(text, pattern, escape)


@udf
def not_ilike_escape(text: str, pattern: str, escape: str) -> bool:
    """The opposite of `ilike_escape`.

    >>> not_ilike_escape("Axb", "a!_B", "!")
    True
    """
    return not ilike_escape(text, pattern, escape)
