"""Lists, maps and structs. A list is read as a list of views and registers, in the arena."""

import copy
import enum
import functools
import itertools
from collections.abc import Sequence
from ctypes import c_uint8
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.binary import Binary, Offsets, PlainBinary, ascend
from udfkit.layouts.bitmaps import append_bits, are_set, first_bits
from udfkit.layouts.buffers import MALFORMED, OUT_OF_MEMORY, give_up
from udfkit.layouts.fixed import Nulls, Numbers
from udfkit.limits import VALUE_SIZE
from udfkit.lower import (
    as_type,
    assemble,
    attempt,
    blank,
    decline,
    general,
    halt,
    header_of,
    list_at,
    status,
    table,
    type_of,
)
from udfkit.lower.lattice import without_sites
from udfkit.lower.overloads import compile_time
from udfkit.lower.types import FIXED, TUPLE, List, Record, Type
from udfkit.lowlevel.arena import allocate, begin_call
from udfkit.lowlevel.intrinsics import AHEAD, address_at, below, least, prefetch, unlikely
from udfkit.lowlevel.lists import (
    HEADER_SIZE,
    Packed,
    Unshared,
    header,
    make_room,
    new_header,
    slots,
)
from udfkit.lowlevel.task import is_stopped

__udfkit_unchecked__ = True

LENT_ROOM = 1024
_MOST_READ = 2**18
"""Bytes for a block's items, which must stay in the cache."""
_EMPTY_HEADER = bytes(HEADER_SIZE)


class Lending(enum.Enum):
    """How a function takes a list. It declines one with a null, unless it takes that as it is.

    One that is COUNTED has no items to read. The last three are for the converters that copy it,
    decode it, and make an array of it.
    """

    AS_IT_IS, COUNTED, WITHOUT_NULLS, COPIED, DECODED, PACKED = range(6)


@compile_time
def _is_laid_out_as(kind: Type, wanted: Type) -> bool:
    return without_sites(kind) == without_sites(wanted)


@compile_time
def _is_read_in_place(items: Layout) -> bool:
    """Whether Arrow's buffer holds these items just as a compiled list does."""
    return type(items) is Numbers and items.row_bits == 64 and not items.is_uint64


@compile_time
def _is_read_ahead(items: Layout) -> bool:
    """Whether a block's texts are read in one loop, whose end is not mispredicted for each row."""
    return type(items) is PlainBinary


@compile_time
def _is_ascii(items: Layout) -> bool:
    return getattr(items, "is_ascii", False)


class Items:
    """What lists of every layout share."""

    items: Layout
    stored: Any
    is_plain = False
    """Whether it reads only lists that are sound, and hold no null."""

    @functools.cache  # noqa: B019  (So are layouts themselves.)
    def plain(self, is_ascii: bool) -> Any:
        if (
            self.items.hides_nulls
            or type(self.items) is Nulls
            or not isinstance(self, Lists | FixedLists)
        ):
            return self
        made = copy.copy(self)
        made.is_plain = True
        if isinstance(self.items, Binary):
            made.items = self.items.plain(is_ascii)
        return made

    def locate(self, values: Any, row: int) -> Any:
        """The cursor of the items, and the start and the count of a row's."""
        raise NotImplementedError

    def read_already(self, values: Any) -> Any:
        """Where `vet` has put the items of all the rows, if it does."""
        return None

    def value(self, values: Any, row: int) -> Any:
        cursor, start, count = self.locate(values, row)
        return self._copied(self.stored.element, cursor, start, count, None)

    def lend(self, block: Any, row: int, how: Lending, room: Any) -> Any:
        """A row's list for one call, as one that cannot hold a null where that is known or asked.

        `room` is None, or places on the stack for a header and for LENT_ROOM bytes of items. LLVM
        keeps such a header in registers, and drops the items if the call does not read them.
        """
        cursor, start, count = self.locate(block[2], row)
        if how is Lending.COUNTED:
            return _borrowed(self.stored.element, room[0], room[1], count)
        if how is Lending.AS_IT_IS and not self.is_plain:
            return self._copied(self.stored.element, cursor, start, count, room)
        is_packed = how is Lending.PACKED and type(self.items) is Numbers
        if not self.is_plain and _may_have_nulls(self.items, cursor):
            for at in range(count):
                if not self.items.is_valid(cursor, start + at):
                    decline()
        if type(self.items) is Numbers:
            for line in (0, 64):
                prefetch((cursor[2] + start).view(c_uint8) + AHEAD + line)
        if is_packed:
            return Packed(cursor[2] + start, count)
        if (items := self.read_already(block[2])) is not None or _is_read_in_place(self.items):
            place = allocate(HEADER_SIZE) if room is None else room[0]
            first = (cursor[2] if items is None else items) + start
            made = _borrowed(self.items.stored, place, first, count)
        else:
            made = self._copied(self.items.stored, cursor, start, count, room)
        if room is None or how not in (Lending.COPIED, Lending.DECODED):
            return made
        if how is Lending.DECODED and _is_ascii(self.items):  # Such bytes are laid out as text is.
            return Unshared(list_at(header_of(made), type_of(general(""))))
        return Unshared(made)

    def _copied(self, element: Any, cursor: Any, start: int, count: int, room: Any) -> Any:
        if room is not None and not unlikely(count > LENT_ROOM // max(element.size, 1)):
            self._fill(room[1].view(element), cursor, start, count)
            return _borrowed(element, room[0], room[1], count)
        begin_call()
        size = HEADER_SIZE + count * element.size if below(count, VALUE_SIZE) else -1
        failure, place = attempt(allocate, size)
        if failure:
            give_up(OUT_OF_MEMORY)
            if room is None:
                return list_at(table(_EMPTY_HEADER), element)
            return _borrowed(element, room[0], room[1], 0)
        self._fill((place + HEADER_SIZE).view(element), cursor, start, count)
        return _borrowed(element, place if room is None else room[0], place + HEADER_SIZE, count)

    def _fill(self, items: Any, cursor: Any, start: int, count: int) -> None:
        at = 0
        while at < count:
            if type_of(items).element == self.items.stored:
                items[at] = self.items.read(cursor, start + at)
            else:
                items[at] = self.items.read_or_none(cursor, start + at)
            at += 1

    def as_stored(self, value: Any) -> Any:
        if _is_laid_out_as(type_of(value), self.stored):
            return as_type(value, self.stored)
        made, at = _with_room(self.stored.element, len(value)), 0
        for item in value:
            if self.stored.element == self.items.stored:
                slots(made)[at] = self.items.as_stored(item)
            else:
                slots(made)[at] = self.items.as_stored_or_none(item)
            at += 1
        header(made).length = at
        return made

    def write_items(self, buffers: Any, start: int, value: Any) -> None:
        if is_stopped():  # An earlier row may be half written.
            halt(status.STOPPED)
        at, count, items = 0, len(value), slots(value)
        if not self.items.is_streamed:
            while at < count:
                self.items.write_or_null(buffers, start + at, items[at])
                at += 1
            return
        # Numbers are so quick to write that their validity must go a word at a time.
        target = self.items.target(buffers, "")
        while at < count:
            first, end, valid = at, least(at + 64, count), 0
            while at < end:
                item = items[at]
                held = blank(self.items.stored) if item is None else item
                self.items.write(target, start + at, held, True)
                valid |= (item is not None) << at - first
                at += 1
            append_bits(buffers.data, start + first, valid, first_bits(end - first))
            buffers.has_nulls |= valid ^ first_bits(end - first)


def _may_have_nulls(items: Layout, cursor: Any) -> bool:
    return items.hides_nulls or type(items) is Nulls or unlikely(bool(cursor[0]))


def _vet_items(items: Layout, cursor: Any, start: int, stop: int) -> Any:
    if cursor[0] and not are_set(cursor[0], cursor[1] + start, stop - start):
        decline()
    return items.vet(cursor, start, stop)


def _borrowed(element: Any, place: Any, items: Any, count: int) -> Any:
    """With no capacity, the list is copied before any change: other calls may read it too."""
    made = list_at(place, element)
    header(made).items, header(made).length, header(made).capacity = items, count, 0
    return made


def _with_room(element: Any, count: int) -> Any:
    made = list_at(new_header(), element)
    make_room(made, count)
    return made


def list_of(type: pa.DataType, items: Layout) -> List:
    return List(items.stored if pa.types.is_map(type) else items.optional, frozenset([FIXED]))


class Lists(Items, Offsets):
    def __init__(self, type: pa.DataType, items: Layout) -> None:
        Offsets.__init__(self, type, list_of(type, items), pa.types.is_large_list(type))
        self.items, self.buffer_count = items, 2 + items.buffer_count

    def open_values(self, array: Any, at: int) -> Any:
        child = array.children[0]
        return self.open_offsets(array, at)[0], child.length, self.items.open(child, 0)

    def locate(self, values: Any, row: int) -> Any:
        offsets, limit, cursor = values
        start, end = offsets[row], offsets[row + 1]
        if not self.is_plain and unlikely(not 0 <= start <= end <= limit):
            give_up(MALFORMED)
            end = start
        return cursor, start, end - start

    def look_into(self, cursor: Any, row: int) -> None:
        self.items.look_at(cursor[2][2], cursor[2][0][row])

    def vet(self, cursor: Any, start: int, stop: int) -> Any:
        offsets, limit, items = cursor[2]
        if not ascend(offsets + start, stop - start, limit):
            decline()
        first, count = offsets[start], offsets[stop] - offsets[start]
        items, kind = _vet_items(self.items, items, first, first + count), self.items.stored
        if _is_read_ahead(self.items):
            if count * kind.size > _MOST_READ:
                decline()
            begin_call()
            self._fill(read := allocate(count * kind.size).view(kind), items, first, count)
            limit = int(read - first)
        return cursor[0], cursor[1], (offsets, limit, items)

    def read_already(self, values: Any) -> Any:
        """A vetted cursor has that in place of its limit."""
        is_read = self.is_plain and _is_read_ahead(self.items)
        return address_at(values[1]).view(self.items.stored) if is_read else None

    def reserve(self, buffers: Any, rows: int) -> None:
        Offsets.reserve(self, buffers, rows)
        self.items.reserve(buffers + 2, 0)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        count = len(value) if valid else 0
        start = self.end_of(target, row)
        self.extend(target, row, start, start + count)
        if count:
            self.items.reserve(target + 2, start + count)
            self.write_items(target + 2, start, value)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return [
            *super().sizes(rows),
            *self.items.sizes(self.item_count(written, rows), written[2:]),
        ]

    def assemble(self, buffers: Sequence[Any], rows: int) -> pa.Array:
        inner = list(buffers[2:])
        if pa.types.is_map(self.type):
            # Entries and keys are never null, and pyarrow 21 aborts if they have a bitmap at all.
            inner[0] = inner[2] = None
        child = self.items.assemble(inner, self.item_count(buffers, rows))
        return pa.Array.from_buffers(self.type, rows, buffers[:2], children=[child])


class FixedLists(Items, Layout):
    def __init__(self, type: pa.DataType, items: Layout) -> None:
        Layout.__init__(self, type, list_of(type, items))
        self.items, self.length, self.buffer_count = items, type.list_size, 2 + items.buffer_count
        self.is_nullable = type.value_field.nullable

    def open_values(self, array: Any, at: int) -> Any:
        return self.items.open(array.children[0], at * self.length)

    def locate(self, values: Any, row: int) -> Any:
        return values, row * self.length, self.length

    def vet(self, cursor: Any, start: int, stop: int) -> Any:
        items = _vet_items(self.items, cursor[2], start * self.length, stop * self.length)
        return cursor[0], cursor[1], items

    def reserve(self, buffers: Any, rows: int) -> None:
        Layout.reserve(self, buffers, rows)
        self.items.reserve(buffers + 2, rows * self.length)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        if valid:
            self.write_items(target + 2, row * self.length, value)
        elif not is_stopped():
            for at in range(self.length):
                self.items.write_filler(target + 2, row * self.length + at, self.is_nullable)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        return [*super().sizes(rows), *self.items.sizes(rows * self.length, written[2:])]

    def assemble(self, buffers: Sequence[Any], rows: int) -> pa.Array:
        child = self.items.assemble(buffers[2:], rows * self.length)
        return pa.Array.from_buffers(self.type, rows, buffers[:1], children=[child])


class Structs(Layout):
    def __init__(self, type: pa.DataType, fields: tuple[Layout, ...]) -> None:
        super().__init__(type, Record(TUPLE, tuple(field.optional for field in fields)))
        *starts, self.buffer_count = itertools.accumulate(
            (f.buffer_count for f in fields), initial=2
        )
        self.fields, self.starts = fields, tuple(starts)
        self.nullables = tuple(field.nullable for field in type)

    def open_values(self, array: Any, at: int) -> Any:
        return tuple(field.open(array.children[n], at) for n, field in enumerate(self.fields))

    def value(self, values: Any, row: int) -> Any:
        return tuple(field.read_or_none(cursor, row) for field, cursor in zip(self.fields, values))

    def as_stored(self, value: Any) -> Any:
        pairs = zip(self.fields, value)
        return assemble(self.stored, tuple(field.as_stored_or_none(item) for field, item in pairs))

    def reserve(self, buffers: Any, rows: int) -> None:
        Layout.reserve(self, buffers, rows)
        for field, start in zip(self.fields, self.starts):
            field.reserve(buffers + start, rows)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        if is_stopped():
            halt(status.STOPPED)
        for field, start, is_nullable, item in zip(self.fields, self.starts, self.nullables, value):
            if is_nullable or valid:
                field.write_or_null(target + start, row, item if valid else None)
            else:
                field.write_filler(target + start, row, False)

    def sizes(self, rows: int, written: Sequence[Any] = ()) -> list[int]:
        inner = (f.sizes(rows, written[start:]) for f, start in zip(self.fields, self.starts))
        return [*super().sizes(rows), *itertools.chain.from_iterable(inner)]

    def assemble(self, buffers: Sequence[Any], rows: int) -> pa.Array:
        children = [
            field.assemble(buffers[start : start + field.buffer_count], rows)
            for field, start in zip(self.fields, self.starts)
        ]
        return pa.Array.from_buffers(self.type, rows, buffers[:1], children=children)
