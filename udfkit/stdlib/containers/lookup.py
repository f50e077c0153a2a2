"""Finding a key. Among constants that are few or close together, it takes no hash and no branch."""

from array import array
from ctypes import c_int32, c_int64
from types import MappingProxyType
from typing import Any

from udfkit.lower import PADDING, compile_time, inside, is_constant, table
from udfkit.lowlevel.integers import width
from udfkit.lowlevel.intrinsics import below, shift_down
from udfkit.lowlevel.strings import HEAD, head, head_of, size_of
from udfkit.stdlib.containers.equality import by_member, compares_plainly, same
from udfkit.stdlib.containers.hashing import hash_of
from udfkit.stdlib.containers.tables import ABSENT, listed, search

__udfkit_unchecked__ = True

_MAX_COMPARED = 8
_MAX_PACKED = 16
_MAX_SPAN = 4096


@compile_time
def _method(container: Any, cls: type, bits: int) -> tuple[str, Any]:
    """How to look for a key of a class in a constant, and with what data."""
    if type(container) not in (dict, MappingProxyType, set, frozenset):
        return "hash", None
    keys = tuple(listed(container) if len(container) <= _MAX_PACKED else container)
    is_uniform = bool(keys) and all(type(key) is cls for key in keys)
    if is_uniform and cls is int and bits <= 64 and max(map(abs, keys)) < 2**62:
        low, span = min(keys), max(keys) - min(keys) + 1
        if len(keys) > 3 and span <= max(_MAX_SPAN, 4 * len(keys)):
            entries = array("i", [ABSENT]) * (span + 1)
            for entry, key in enumerate(keys):
                entries[key - low] = entry
            mask = sum(1 << key - low for key in keys) if span < 64 else 0
            return "span", (low, span, entries.tobytes(), mask)
    if is_uniform and cls in (str, bytes) and len(keys) <= _MAX_PACKED:
        views = [key.encode(errors="surrogatepass") if cls is str else key for key in keys]
        if max(map(len, views)) <= HEAD:
            return "packed", tuple(map(head_of, views))
        if max(map(len, views)) <= PADDING and len(keys) <= _MAX_COMPARED:
            return "words", tuple((len(view), _words(view)) for view in views)
    is_scalar = cls in (bool, int, float, type(None))
    is_scalar = is_scalar and all(compares_plainly(type(key)) for key in keys[:_MAX_COMPARED])
    is_scalar &= cls is not float or all(abs(key) < 2**63 for key in keys if type(key) is int)
    return ("each", keys) if is_scalar and len(keys) <= _MAX_COMPARED else ("hash", None)


def _word(data: bytes) -> int:
    return int.from_bytes(data.ljust(8, b"\0"), "little", signed=True)


def _words(data: bytes) -> tuple[tuple[int, int], ...]:
    """Each word of the data, with the mask of its bytes."""
    parts = (data[at : at + 8] for at in range(0, len(data), 8))
    return tuple((_word(part), _word(b"\xff" * len(part))) for part in parts)


def _method_for(container: Any, key: Any) -> Any:
    if not is_constant(container):
        return "hash", None
    return _method(container, type(key), width(key) if isinstance(key, int) else 0)


def _has_words(key: Any, size: int, words: Any) -> bool:
    found = inside(key).size == size
    for at, (word, mask) in enumerate(words):
        found &= inside(key).data.view(c_int64)[at] & mask == word
    return found


def _matches(key: Any, method: str, candidates: Any) -> Any:
    if method == "packed":
        packed = head(inside(key).data.view(c_int64)[0], size_of(key))
        return tuple(packed == candidate for candidate in candidates)
    if method == "words":
        return tuple(_has_words(key, size, words) for size, words in candidates)
    return tuple(same(key, candidate) for candidate in candidates)


def _find_member(key: Any, container: Any) -> int:
    method, data = _method_for(container, key)
    if method == "hash":
        return search(container, key, hash_of(key))
    if method == "span":
        low, span, entries, _ = data
        return table(entries, c_int32)[key - low if below(key - low, span) else span]
    found = ABSENT
    for entry, is_match in enumerate(_matches(key, method, data)):
        found = entry if is_match else found
    return found


def _has_member(key: Any, container: Any) -> bool:
    method, data = _method_for(container, key)
    if method == "span" and data[3]:
        low, span, _, mask = data
        return below(key - low, span) & (shift_down(mask, key - low) & 1 != 0)
    if method == "span" or method == "hash":
        return _find_member(key, container) != ABSENT
    found = False
    for is_match in _matches(key, method, data):
        found |= is_match
    return found


def find(container: Any, key: Any) -> int:
    """The position of a key's entry in a dict or a set, or ABSENT."""
    return by_member(_find_member, key, container)


def has(container: Any, key: Any) -> bool:
    return by_member(_has_member, key, container)
