"""`unicodedata`: the properties of a character, and the normal forms."""

import unicodedata
from typing import Any

from udfkit.lower import INT, Static, empty_list, implements, inside, outlined
from udfkit.lowlevel.intrinsics import below
from udfkit.lowlevel.lists import header, slots
from udfkit.lowlevel.strings import Text, is_narrow, size_of
from udfkit.stdlib.text import buffer
from udfkit.stdlib.text.tables import (
    answer,
    converted,
    kept,
    pack_pairs,
    paired,
    varied_characters,
)

__udfkit_unchecked__ = True

# Hangul's syllables are made by arithmetic from a leading, a vowel and maybe a trailing letter.
_SYLLABLE, _LEADING, _VOWEL, _TRAILING = 0xAC00, 0x1100, 0x1161, 0x11A7
_LEADINGS, _VOWELS, _TRAILINGS = 19, 21, 28
_SYLLABLES = _LEADINGS * _VOWELS * _TRAILINGS
_PAST_ALL_RANKS = 256


def _property(ask: Any) -> None:
    @implements(ask)
    @outlined
    def of_character(character: str, /) -> Any:
        return answer(ask, ord(character))


for _ask in (
    *(unicodedata.bidirectional, unicodedata.category, unicodedata.combining),
    *(unicodedata.east_asian_width, unicodedata.mirrored),
):
    _property(_ask)


def _is_syllable(character: str) -> bool:
    return 0 <= ord(character) - _SYLLABLE < _SYLLABLES


def _canonical(character: str) -> str:
    is_syllable = len(character) == 1 and _is_syllable(character)
    return character if is_syllable else unicodedata.normalize("NFD", character)


def _compatible(character: str) -> str:
    is_syllable = len(character) == 1 and _is_syllable(character)
    return character if is_syllable else unicodedata.normalize("NFKD", character)


@kept
def _compositions() -> bytes:
    pairs = {}
    for character in filter(unicodedata.decomposition, varied_characters()):
        fields = unicodedata.decomposition(character).split()
        if fields[0][0] != "<" and unicodedata.is_normalized("NFC", character) and len(fields) == 2:
            pairs[int(fields[0], 16) << 21 | int(fields[1], 16)] = ord(character)
    return pack_pairs(pairs)


def _rank(code: int) -> int:
    return answer(unicodedata.combining, code)


def _sort_marks(codes: list[int], start: int, stop: int) -> None:
    """A stable sort in linear time: a pass for each rank that is there, of which there are few."""
    marks, items, rank = codes[start:stop], slots(codes), 0
    while start < stop:
        following = _PAST_ALL_RANKS
        for mark in marks:
            if (own := _rank(mark)) == rank:
                items[start], start = mark, start + 1
            elif rank < own < following:
                following = own
        rank = following


@outlined
def _reorder(codes: list[int]) -> None:
    """Put each run of combining marks in the order of their ranks."""
    start, previous, is_sorted = 0, 0, True
    for at in range(len(codes) + 1):
        rank = _rank(slots(codes)[at]) if at < len(codes) else 0
        if rank:
            is_sorted &= previous <= rank
        else:
            if not is_sorted:
                _sort_marks(codes, start, at)
            start, is_sorted = at + 1, True
        previous = rank


def _decompose(text: str, convert: Any) -> list[int]:
    codes = empty_list(INT)
    for character in text:
        if below(number := ord(character) - _SYLLABLE, _SYLLABLES):
            codes.append(_LEADING + number // (_VOWELS * _TRAILINGS))
            codes.append(_VOWEL + number // _TRAILINGS % _VOWELS)
            if number % _TRAILINGS:
                codes.append(_TRAILING + number % _TRAILINGS)
            continue
        data, size = converted(convert, ord(character), inside(character).data, size_of(character))
        for piece in Text(data, size, False):
            codes.append(ord(piece))
    _reorder(codes)
    return codes


def _composite(first: int, second: int) -> int:
    if below(first - _LEADING, _LEADINGS) and below(second - _VOWEL, _VOWELS):
        return _SYLLABLE + ((first - _LEADING) * _VOWELS + second - _VOWEL) * _TRAILINGS
    if below(first - _SYLLABLE, _SYLLABLES) and below(second - _TRAILING - 1, _TRAILINGS - 1):
        return -1 if (first - _SYLLABLE) % _TRAILINGS else first + second - _TRAILING
    return paired(_compositions(), first << 21 | second)


def _compose(codes: list[int]) -> None:
    items, count, starter = slots(codes), 0, -1
    for code in codes:
        is_near = count - 1 == starter or _rank(items[count - 1]) < _rank(code)
        if starter >= 0 and is_near and (both := _composite(items[starter], code)) >= 0:
            items[starter] = both
        else:
            items[count] = code
            starter, count = starter if _rank(code) else count, count + 1
    header(codes).length = count


@outlined
def _normalize(text: str, convert: Static[Any], composes: Static[bool]) -> str:
    codes = _decompose(text, convert)
    if composes:
        _compose(codes)
    out = buffer.new(size_of(text))
    for code in codes:
        out = buffer.put_code(out, code)
    return buffer.finish(out, text, False)


@implements(unicodedata.normalize)
def normalize(form: str, text: str, /) -> str:
    if not text:
        return text
    for name, convert in ("NF", _canonical), ("NFK", _compatible):
        for letter in "C", "D":
            if form == name + letter:
                return text if is_narrow(text) else _normalize(text, convert, letter == "C")
    raise ValueError


@implements(unicodedata.is_normalized)
def is_normalized(form: str, text: str, /) -> bool:
    return normalize(form, text) == text
