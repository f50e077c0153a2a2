"""Properties of characters, in tables made by asking the running CPython about every one."""

import ctypes
import functools
import itertools
import marshal
import sys
from array import array
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from udfkit.jit import cache
from udfkit.lower import Address, compile_time, table
from udfkit.lowlevel.intrinsics import least, load_lanes, low_bits, range_lanes, splat
from udfkit.lowlevel.lists import slots
from udfkit.stdlib.text.utf8 import CODE_POINTS

__udfkit_unchecked__ = True

_SHIFT = 6
_BLOCK = 1 << _SHIFT
_CHUNK = 1024
_CODE_BITS = 21
_EDGES = 0, 0x34000, 0xE0000, 0xE0200, 0xF0000, 0xFFFFE, 0x100000, 0x10FFFE, CODE_POINTS
_STRETCHES = [(start, stop, start in (0, 0xE0000)) for start, stop in itertools.pairwise(_EDGES)]
"""Four fifths of all code points are unassigned or for private use, and need not be asked about."""


def kept(build: Callable[..., Any]) -> Callable[..., Any]:
    """Run a function of functions at compile time, once for each machine."""

    @compile_time
    @functools.cache
    @functools.wraps(build)
    def load(*functions: Any) -> Any:
        identity = "text table", sys.version, *map(_fingerprint, (build, *functions))
        return marshal.loads(cache.fetch(lambda: marshal.dumps(build(*functions)), *identity))

    return load


def _fingerprint(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return function.__qualname__ + (marshal.dumps(code, 2).hex() if code else "")


@functools.cache
def _characters(start: int, stop: int) -> str:
    return array("I", range(start, stop)).tobytes().decode("utf-32", "surrogatepass")


def varied_characters() -> str:
    """All but those of the stretches in which every character is like the first."""
    return "".join(_characters(start, stop) for start, stop, is_varied in _STRETCHES if is_varied)


def _for_each(ask: Callable[[str], int]) -> bytes:
    """A byte for each code point."""
    return b"".join(
        bytes(map(ask, _characters(start, stop)))
        if is_varied
        else bytes([ask(chr(start))]) * (stop - start)
        for start, stop, is_varied in _STRETCHES
    )


def _compress(values: bytes, item_size: int) -> tuple[bytes, bytes]:
    """An index of blocks, and each distinct block once. The index's last entry serves all after."""
    size, numbers = _BLOCK * item_size, dict[bytes, int]()
    blocks = (values[at : at + size] for at in range(0, len(values), size))
    index = [numbers.setdefault(block, len(numbers)) for block in blocks]
    while len(index) > 1 and index[-1] == index[-2]:
        index.pop()
    return array("H", index).tobytes(), b"".join(numbers)


def _look_up(index: bytes, blocks: bytes, item: Any, key: int) -> int:
    block = table(index, ctypes.c_uint16)[least(key >> _SHIFT, len(index) // 2 - 1)]
    return table(blocks, item)[block << _SHIFT | key & _BLOCK - 1]


@kept
def _bits(test: Callable[[str], bool]) -> tuple[bytes, bytes]:
    digits = _for_each(test).translate(b"01".ljust(256))
    return _compress(int(digits[::-1], 2).to_bytes(CODE_POINTS // 8, "little"), 1)


def passes(test: Any, code: int) -> bool:
    """`test(chr(code))`, for a constant function."""
    index, blocks = _bits(test)
    return _look_up(index, blocks, ctypes.c_uint8, code >> 3) >> (code & 7) & 1 != 0


@kept
def _answers(ask: Callable[[str], Any]) -> tuple[bytes, bytes, tuple[Any, ...]]:
    numbers: dict[Any, int] = {}
    values = _for_each(lambda character: numbers.setdefault(ask(character), len(numbers)))
    return *_compress(values, 1), tuple(numbers)


@compile_time
@functools.cache
def _listed(items: tuple[Any, ...]) -> list[Any]:
    return list(items)


def answer(ask: Any, code: int) -> Any:
    """`ask(chr(code))`, for a constant function that has at most 256 answers."""
    index, blocks, answers = _answers(ask)
    return slots(_listed(answers))[_look_up(index, blocks, ctypes.c_uint8, code)]


def pack_pairs(pairs: Mapping[int, int]) -> bytes:
    """A table for `paired`, from keys of 42 bits to code points."""
    return array("q", sorted(key << _CODE_BITS | code for key, code in pairs.items())).tobytes()


def paired(pairs: bytes, key: int) -> int:
    """The code point for a key, or -1."""
    entries, count = table(pairs, ctypes.c_int64), len(pairs) // 8
    while count > 1:
        half = count >> 1
        entries += half if entries[half] >> _CODE_BITS <= key else 0
        count -= half
    return entries[0] & low_bits(_CODE_BITS) if entries[0] >> _CODE_BITS == key else -1


def _changes(convert: Callable[[str], str]) -> Iterator[tuple[int, str]]:
    characters = varied_characters()
    for start in range(0, len(characters), _CHUNK):
        # The spaces keep one character from bearing on the next.
        chunk = characters[start : start + _CHUNK]
        if convert(spaced := " ".join(chunk)) != spaced:
            yield from ((ord(c), new) for c in chunk if (new := convert(c)) != c)


@kept
def _replacements(convert: Callable[[str], str]) -> tuple[bytes, bytes, bytes]:
    """For each character that changes, a place in a pool that holds a size and so many bytes."""
    changes, pool = dict(_changes(convert)), bytearray(1)
    places = array("H", bytes(2 * _BLOCK * (max(changes, default=0) // _BLOCK + 2)))
    for code, new in changes.items():
        places[code] = len(pool)
        pool += bytes([len(data := new.encode())]) + data
    return *_compress(places.tobytes(), 2), bytes(pool)


def converted(convert: Any, code: int, data: Address, size: int) -> tuple[Address, int]:
    """The bytes of `convert(chr(code))`, for a constant function, given the character's own."""
    index, blocks, pool = _replacements(convert)
    place = _look_up(index, blocks, ctypes.c_uint16, code)
    entry = table(pool).view(ctypes.c_uint8) + place
    return (entry + 1, entry[0]) if place else (data, size)


@compile_time
@functools.cache
def ascii_members(test: Any) -> bytes:
    """The ASCII characters for which a method of `str` or `bytes` is true."""
    is_text = test.__objclass__ is str
    return bytes(code for code in range(128) if test(chr(code) if is_text else bytes([code])))


@compile_time
def _runs(members: bytes) -> tuple[tuple[int, int], ...]:
    groups = itertools.groupby(enumerate(members), lambda pair: pair[1] - pair[0])
    return tuple((run[0][1], len(run)) for run in (list(group) for _, group in groups))


def member_lanes(data: Address, members: bytes) -> int:
    """A bit for each of 32 bytes that is among some constant ones, which are in order."""
    lanes, bits = load_lanes(data), 0
    for first, count in _runs(members):
        bits |= range_lanes(lanes, splat(first), splat(count))
    return bits


@compile_time
def _flags(members: bytes) -> bytes:
    return bytes(byte in members for byte in range(256))


def is_member(byte: int, members: bytes) -> bool:
    return table(_flags(members))[byte] != 0
