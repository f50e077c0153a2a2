"""RE2's plainer patterns, respelled for `re`, so that they compile into the loop.

On the patterns that are taken, the two find the same match and the same groups. RE2 itself says
which characters each item matches, and searches any row that takes too many steps.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from udfkit.native import bounded_search
from udfkit_functions.text._re2 import Regex, Template

_TOKEN = r"""(?sx)
    (?P<opening> \( (?: \?: | \?P?<\w+> | (?!\?) ) )
  | (?P<repeat> (?: [*+?] | \{ (?:0|[1-9][0-9]{0,2}) (?:, (?:0|[1-9][0-9]{0,2})? )? \} ) \?? )
  | (?P<anchor> [$^] | \\[Azb] )
  | (?P<item> \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\[^pPx0-9] | [^\]\\] )* \]
            | \\[dDsSwWafnrtv] | \\[^0-9A-Za-z] | [^\\\[(){|] )
  | .
"""
_ANCHORS = {"^": r"\A", "$": r"\Z", r"\A": r"\A", r"\z": r"\Z", r"\b": r"\b"}
_FOLDED = "\u017f\u212a"
"""The only characters past ASCII that are another case of one within it."""
_PROBES = "".join(map(chr, range(128))) + _FOLDED
_ANY_OTHER = "é"
_LONGEST = 400


class Pattern(NamedTuple):
    """The last two arguments of `bounded_search`, and what a call does with a match."""

    python: re.Pattern[str]
    search: Callable[[bytes, int], Any]
    template: tuple[bytes | int, ...] = ()
    is_repeated: bool = False


def first_match(pattern: Pattern, text: bytes, start: int = 0) -> Any:
    return bounded_search(pattern.python, text, start, pattern.search)


def matches(pattern: Pattern, text: bytes) -> Iterator[Any]:
    """Of a pattern that is never empty, if it `is_repeated`."""
    at = 0
    while (found := first_match(pattern, text, at)) is not None:
        yield found
        if not pattern.is_repeated:
            return
        at = found.end()


def pattern_of(
    regex: Regex, template: Template | None = None, is_repeated: bool = False
) -> Pattern | None:
    """None for one that is left to RE2."""
    python = _respelled(regex.source, regex.flags)
    pieces = tuple(piece for piece in template or () if piece != b"")
    is_long = sum(1 if isinstance(piece, int) else len(piece) for piece in pieces) > _LONGEST
    if python is None or is_long or (is_repeated and regex.may_be_empty):
        return None
    return Pattern(python, regex.search, pieces, is_repeated)


@functools.lru_cache(maxsize=256)
def _respelled(source: str, flags: str) -> re.Pattern[str] | None:
    if source.startswith("(?i)"):
        source, flags = source[4:], flags + "i"
    pieces, openings, latest = [], [], ""
    for token in re.finditer(_TOKEN, source):
        text, kind = token[0], token.lastgroup
        if kind == "opening":
            openings.append(token.start())
            text = text if text == "(?:" else "("
        elif kind == "repeat":
            # The two differ on a round that matches nothing.
            if not latest or (text[0] != "?" and Regex(latest, flags).may_be_empty):
                return None
        elif kind == "anchor":
            text = _ANCHORS[text]
        elif kind == "item":
            text = _members(text, flags)
        if not text or (not kind and text not in ")|"):
            return None
        latest = token[0] if kind == "item" else ""
        if not kind and text == ")":
            latest = source[openings.pop() : token.end()]
        pieces.append(text)
    return re.compile("".join(pieces), re.ASCII) if len(source) <= _LONGEST else None


@functools.lru_cache(maxsize=1024)
def _members(item: str, flags: str) -> str:
    """An item of one character as a class of `re`'s, or nothing if that is not known."""
    if not item.isascii():
        return re.escape(item) if len(item) == 1 and "i" not in flags else ""
    search = Regex(item, flags).search
    is_negated = search(_ANY_OTHER.encode(), 0) is not None
    listed = [c for c in _PROBES if (search(c.encode(), 0) is None) == is_negated]
    if not listed:
        return r"[\s\S]" if is_negated else ""
    return f"[{'^' * is_negated}{''.join(map(re.escape, listed))}]"
