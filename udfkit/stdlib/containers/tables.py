"""The hash table behind dicts and sets, whether made by a row or laid out at compile time.

Entries stay in the order of their insertion. A few are searched in turn, and more through slots.
"""

import ctypes
from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from udfkit.lower import INT, Address, Refusal, admit, decline, empty_list, inside, outlined
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import fill, leading_zeros
from udfkit.lowlevel.lists import header, make_room, slots
from udfkit.lowlevel.task import spend
from udfkit.stdlib.containers.equality import same
from udfkit.stdlib.containers.hashing import constant_hash, hash_of

__udfkit_unchecked__ = True

ABSENT = -1
_REMOVED = -1
_FEW = 8
_MAX_SKIPPED = 256
"""Removed entries stay in place, so a loop that kept passing them would take quadratic time."""


class Table(NamedTuple):
    keys: Any
    values: Any
    """None for a set."""
    hashes: Any
    slots: Any
    """Each is an entry's position plus one, or zero. At most half are taken."""
    counts: Address
    missing: Any
    """What makes the value for a key that is not there, or None."""


class _Counts(ctypes.Structure):
    _fields_ = (("entries", ctypes.c_int64), ("changes", ctypes.c_int64))


_COUNTS_SIZE = ctypes.sizeof(_Counts)


def listed(container: Any) -> list[Any]:
    """A constant's keys, in an order that is the same in every process, as its code then is."""
    is_set = isinstance(container, set | frozenset)
    return sorted(container, key=constant_hash) if is_set else list(container)


def lay_out(container: Any, missing: Any = None) -> tuple[Any, ...] | None:
    """The fields of a constant's table."""
    try:
        pairs = [(constant_hash(key), key) for key in container]
    except Refusal:
        return None
    if isinstance(container, set | frozenset):
        pairs.sort(key=itemgetter(0))  # As `listed` has them, with each key hashed only once.
    keys, hashes = [key for _, key in pairs], [code for code, _ in pairs]
    places = [0] * (2 << len(hashes).bit_length() if len(hashes) > _FEW else 0)
    for entry, at in enumerate(hashes if places else (), 1):
        while places[at := at % len(places)]:
            at += 1
        places[at] = entry
    values = list(container.values()) if hasattr(container, "values") else None
    return keys, values, hashes, places, bytes(_Counts(len(hashes))), missing


def new_table(form: Any, values: Any, missing: Any = None) -> Any:
    made = allocate(_COUNTS_SIZE).view(_Counts)
    made.entries, made.changes = 0, 0
    return form([], values, empty_list(INT), empty_list(INT), made, missing)


def _counts(table: Any) -> Any:
    return inside(table).counts.view(_Counts)


def size(table: Any) -> int:
    return _counts(table).entries


def key_at(table: Any, entry: int) -> Any:
    return slots(inside(table).keys)[entry]


def value_at(table: Any, entry: int) -> Any:
    return slots(inside(table).values)[entry]


def search(table: Any, key: Any, code: int) -> int:
    """The position of the entry for a key with this hash, or ABSENT."""
    hashes, places = inside(table).hashes, inside(table).slots
    mask = len(places) - 1
    at = code if mask > 0 else 0
    while True:
        entry = slots(places)[at & mask] - 1 if mask > 0 else at if at < len(hashes) else ABSENT
        if entry == ABSENT or (slots(hashes)[entry] == code and same(key_at(table, entry), key)):
            return entry
        at += 1


def _place(places: Any, mask: int, hashes: Any, entry: int) -> None:
    """In the first slot that is free, or whose entry has been removed."""
    at = hashes[entry]
    while places[at & mask] and hashes[places[at & mask] - 1] != _REMOVED:
        at += 1
    places[at & mask] = entry + 1
    spend(at - hashes[entry])


@outlined
def _index_newest(hashes: Any, count: int, places: Any) -> None:
    first = count - 1
    if 2 * count > places.length:
        first, places.length = 0, 1 << 66 - leading_zeros(count)
        places.items = allocate(8 * places.length)
        fill(places.items, 0, 8 * places.length)
    for entry in range(first, count):
        if hashes[entry] != _REMOVED:
            _place(places.items.view(INT), places.length - 1, hashes, entry)


def enter(table: Any, key: Any) -> int:
    """The position of a key's entry, which is added if need be. A new one has no value yet."""
    keys, hashes = inside(table).keys, inside(table).hashes
    admit(keys, key)
    code = hash_of(key)
    if (entry := search(table, key, code)) != ABSENT:
        return entry
    keys.append(key)
    hashes.append(code)
    _count_change(table, 1)
    if len(hashes) > _FEW:
        _index_newest(slots(hashes), len(hashes), header(inside(table).slots))
    return len(hashes) - 1


def _count_change(table: Any, entries: int) -> None:
    _counts(table).entries += entries
    _counts(table).changes += 1


def remove(table: Any, entry: int) -> None:
    admit(inside(table).hashes)
    make_room(inside(table).hashes, 1)
    slots(inside(table).hashes)[entry] = _REMOVED
    _count_change(table, -1)


def clear(table: Any) -> None:
    for column in inside(table)[:4]:
        if column is not None:
            column.clear()
    _count_change(table, -size(table))


def changes_to(table: Any) -> int:
    """How often its keys have changed."""
    return _counts(table).changes


def positions(table: Any, backwards: bool = False) -> Iterator[int]:
    """Of the entries. What follows a change of keys from now on is for CPython to say."""
    return _positions(table, changes_to(table), backwards)


def _positions(table: Any, changes: int, backwards: bool) -> Iterator[int]:
    hashes, skipped = inside(table).hashes, 0
    count = len(hashes)
    check_unchanged(table, changes)
    for at in range(count):
        entry = count - 1 - at if backwards else at
        skipped = skipped + 1 if slots(hashes)[entry] == _REMOVED else 0
        if not skipped:
            yield entry
            check_unchanged(table, changes)
        elif skipped > _MAX_SKIPPED:
            decline()


def check_unchanged(table: Any, changes: int) -> None:
    if changes_to(table) != changes:
        decline()


def keys_of(table: Any) -> Iterator[Any]:
    return (key_at(table, entry) for entry in positions(table))
