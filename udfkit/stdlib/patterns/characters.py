"""Sets of characters, as the running CPython's `re` defines them.

A set is an int with a bit for each code point, so `~`, `&` and `|` are its algebra.
"""

import _sre
import functools
import importlib
import re
import sys
from array import array
from collections.abc import Callable, Iterator
from typing import Any

from udfkit.jit import cache

__udfkit_unchecked__ = True

parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

EVERYTHING, NEWLINE = -1, 1 << 10
_CODE_POINTS = sys.maxunicode + 1
_ESCAPES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


def span(first: int, last: int) -> int:
    return (2 << last) - (1 << first)


def edges(chars: int, limit: int = _CODE_POINTS) -> list[int]:
    """Where each range of members starts and stops, in turn."""
    chars &= span(0, limit - 1)
    changes = (chars ^ chars << 1).to_bytes(limit // 8 + 1, "little")
    places = (found.start() for found in re.finditer(rb"[^\0]", changes))
    return [8 * at + bit for at in places for bit in range(8) if changes[at] >> bit & 1]


def lead_bytes(chars: int) -> int:
    """The set of bytes that may start a member in UTF-8."""
    return chars & span(0, 0x7F) | (span(0xC0, 0xFF) if chars >> 0x80 else 0)


def category(name: str, is_unicode: bool) -> int:
    """`name` is one such as CATEGORY_NOT_WORD."""
    chars = _escape(_ESCAPES[name.rpartition("_")[2]], is_unicode)
    return ~chars if "_NOT_" in name else chars


def members(op: Any, argument: Any, flags: int) -> int:
    """What an item of the parser's that takes one character matches."""
    chars = _exact_members(op, argument, flags)
    if not flags & re.IGNORECASE:
        return chars
    # The rules for case have many corners, so `re` itself is asked about each letter.
    state = parser.State()
    state.flags = flags
    item = _compiler.compile(parser.SubPattern(state, [(op, argument)]))
    letters, cased = _cased()
    return chars & ~cased | _set_of(item.findall(letters))


def _exact_members(op: Any, argument: Any, flags: int) -> int:
    match op.name:
        case "ANY":
            return EVERYTHING if flags & re.DOTALL else ~NEWLINE
        case "LITERAL":
            return 1 << argument
        case "NOT_LITERAL":
            return ~(1 << argument)
        case "RANGE":
            return span(*argument)
        case "CATEGORY":
            return category(argument.name, bool(flags & re.UNICODE))
    chars, is_negated = 0, argument[0][0] is parser.NEGATE
    for item in argument[is_negated:]:
        chars |= _exact_members(item[0], item[1], flags)
    return ~chars if is_negated else chars


def _set_of(characters: list[str] | str) -> int:
    bits = bytearray(ord(max(characters, default="\0")) // 8 + 1)
    for code in map(ord, characters):
        bits[code >> 3] |= 1 << (code & 7)
    return int.from_bytes(bits, "little")


def _kept(name: str, build: Callable[[], bytes]) -> bytes:
    return cache.fetch(build, __name__, name, sys.version)


@functools.cache
def _escape(escape: str, is_unicode: bool) -> int:
    if not is_unicode:
        return _set_of(re.findall(escape, bytes(range(128)).decode(), re.ASCII))

    def build() -> bytes:
        everything = array("I", range(_CODE_POINTS)).tobytes().decode("utf-32", "surrogatepass")
        runs = re.finditer(escape + "+", everything)
        chars = sum(span(run.start(), run.end() - 1) for run in runs)
        return chars.to_bytes(chars.bit_length() // 8 + 1)

    return int.from_bytes(_kept(escape, build))


@functools.cache
def _cased() -> tuple[str, int]:
    """The characters for which ignoring case can matter, as a text and as a set."""

    def codes() -> Iterator[int]:
        for code in filter(_sre.unicode_iscased, range(_CODE_POINTS)):
            yield from (code, _sre.unicode_tolower(code))

    letters = _kept("cased", lambda: "".join(map(chr, sorted(set(codes())))).encode()).decode()
    return letters, _set_of(letters)
