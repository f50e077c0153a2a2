"""Matching UTF-8 against wildcards.

What lies between two "any text" marks is matched at its first place and never again, since a later
place could only leave less text for the rest. So nothing backtracks further than the last mark.
"""

from collections.abc import Callable
from typing import NamedTuple

from udfkit_functions._scanning import next_character, previous_character

Matcher = Callable[[bytes], bool]
Segment = tuple[bytes | None, ...]
"""Literal runs, with None for any one character."""

_ABSENT = -1
_MOST_UNROLLED = 24


class Syntax(NamedTuple):
    """The bytes that have a meaning in a pattern."""

    many: int
    one: int
    escape: int = _ABSENT
    bracket: int = _ABSENT


LIKE = Syntax(ord("%"), ord("_"))
GLOB = Syntax(ord("*"), ord("?"), ord("\\"), ord("["))


def escaped_by(escape: bytes) -> Syntax:
    if len(escape) > 1:
        raise ValueError("an escape must be empty or one ASCII character")
    return Syntax(LIKE.many, LIKE.one, escape[0] if escape else _ABSENT)


def _dangling_escape(syntax: Syntax) -> None:
    """In LIKE this is an error. In GLOB it only never matches."""
    if syntax.bracket == _ABSENT:
        raise ValueError("the pattern ends with its escape character")


def _past_bracket(character: bytes, pattern: bytes, place: int) -> int:
    """The end of the class whose members start at `place`, or -1 if `character` does not fit it."""
    is_negated, is_member = pattern.startswith(b"!", place), False
    first = place = place + is_negated
    while place < len(pattern):
        if pattern[place] == ord("]") and place > first:
            return place + 1 if is_member != is_negated else -1
        low = high = pattern[place : (place := next_character(pattern, place))]
        if pattern.startswith(b"-", place) and not pattern.startswith(b"]", place + 1):
            high = pattern[place + 1 : (place := next_character(pattern, place + 1))]
        is_member |= low <= character <= high
    return -1


def _step(text: bytes, at: int, pattern: bytes, place: int, syntax: Syntax) -> tuple[int, int]:
    """Match one item of a pattern: where both go on, with a place of -1 if it does not fit."""
    mark = pattern[place]
    if mark == syntax.escape:
        place += 1
        if place == len(pattern):
            _dangling_escape(syntax)
            return at, -1
    elif at < len(text) and mark == syntax.one:
        return next_character(text, at), place + 1
    elif at < len(text) and mark == syntax.bracket:
        end = next_character(text, at)
        return end, _past_bracket(text[at:end], pattern, place + 1)
    return at + 1, place + 1 if at < len(text) and text[at] == pattern[place] else -1


def _literal_at(pattern: bytes, place: int, syntax: Syntax) -> bytes:
    end = place
    while end < len(pattern) and pattern[end] not in syntax:
        end += 1
    return pattern[place:end]


def interpret(text: bytes, pattern: bytes, syntax: Syntax) -> bool:
    at, place = 0, 0
    resume, retry, literal = -1, 0, b""
    while place < len(pattern) or at < len(text):
        if place < len(pattern) and syntax.escape != pattern[place] == syntax.many:
            resume, retry, literal = place + 1, at, _literal_at(pattern, place + 1, syntax)
            if resume + len(literal) == len(pattern):
                return text.endswith(literal, at)
        else:
            if place < len(pattern):
                at, place = _step(text, at, pattern, place, syntax)
                if place >= 0:
                    continue
            if resume < 0:
                return False
            retry = next_character(text, retry)
        if (retry := text.find(literal, retry)) < 0:
            return False
        at, place = retry + len(literal), resume + len(literal)
    return True


def _parse(pattern: bytes, syntax: Syntax) -> list[Segment] | None:
    """The segments between the "any text" marks, or None if the pattern holds anything else."""
    segments: list[list[bytearray | None]] = [[]]
    marks = iter(pattern)
    for mark in marks:
        steps = segments[-1]
        if is_escaped := mark == syntax.escape:
            mark = next(marks, _ABSENT)
            if mark == _ABSENT:
                _dangling_escape(syntax)
                return None
        if is_escaped or mark not in syntax:
            if steps and (run := steps[-1]):
                run.append(mark)
            else:
                steps.append(bytearray([mark]))
        elif mark == syntax.many:
            segments.append([])
        elif mark == syntax.one:
            steps.append(None)
        else:
            return None
    return [tuple(None if run is None else bytes(run) for run in steps) for steps in segments]


def _forward(text: bytes, at: int, segment: Segment) -> int:
    """The end of a segment that starts at `at`, or -1."""
    for run in segment:
        if not (at < len(text) if run is None else text.startswith(run, at)):
            return -1
        at = next_character(text, at) if run is None else at + len(run)
    return at


def _backward(text: bytes, segment: Segment) -> int:
    """The start of a segment that ends the text, or -1."""
    at = len(text)
    for run in segment[::-1]:
        if not (at > 0 if run is None else text.endswith(run, 0, at)):
            return -1
        at = previous_character(text, at) if run is None else at - len(run)
    return at


def _search(text: bytes, at: int, segment: Segment) -> int:
    """The end of the first match of a segment from `at` on, or -1."""
    if not segment:
        return at
    if (run := segment[0]) is None:
        return _search(text, next_character(text, at), segment[1:]) if at < len(text) else -1
    while (at := text.find(run, at)) >= 0:
        end = _forward(text, at + len(run), segment[1:])
        if len(segment) == 1 or end >= 0:
            return end
        at += 1
    return -1


def prepare(pattern: bytes, syntax: Syntax) -> Matcher:
    """A function in which each run of the pattern is a constant, and so has a search of its own."""
    segments = _parse(pattern, syntax)
    if segments is None or sum(map(len, segments)) > _MOST_UNROLLED:
        return lambda text: interpret(text, pattern, syntax)
    head, middle, tail = segments[0], tuple(filter(None, segments[1:-1])), segments[-1]
    if len(segments) == 1:
        return lambda text: _forward(text, 0, head) == len(text)
    if not head and not middle and len(tail) == 1 and (suffix := tail[0]):
        return lambda text: text.endswith(suffix)  # Which needs no branch.

    def matches(text: bytes) -> bool:
        at, end = _forward(text, 0, head), _backward(text, tail)
        if at < 0 or end < 0:
            return False
        for segment in middle:
            if (at := _search(text, at, segment)) < 0:
                return False
        return at <= end

    return matches
