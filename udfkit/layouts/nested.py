"""Lists, maps and structs. A list is read as a list of views and registers, in the arena."""

import ctypes
import itertools
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.binary import Offsets
from udfkit.layouts.bitmaps import append_bits, first_bits
from udfkit.layouts.buffers import MALFORMED, OUT_OF_MEMORY, give_up
from udfkit.layouts.fixed import Numbers
from udfkit.lower import (
    as_type,
    assemble,
    attempt,
    blank,
    decline,
    halt,
    list_at,
    status,
    table,
    type_of,
)
from udfkit.lower.lattice import without_sites
from udfkit.lower.overloads import compile_time
from udfkit.lower.types import FIXED, TUPLE, List, Record, Type
from udfkit.lowlevel.arena import begin_call
from udfkit.lowlevel.intrinsics import least, unlikely
from udfkit.lowlevel.lists import Header, Packed, header, make_room, new_header, slots
from udfkit.lowlevel.task import is_stopped

__udfkit_unchecked__ = True

_EMPTY_HEADER = bytes(ctypes.sizeof(Header))


@compile_time
def _is_laid_out_as(kind: Type, wanted: Type) -> bool:
    return without_sites(kind) == without_sites(wanted)


@compile_time
def _is_read_in_place(items: Layout) -> bool:
    """Whether Arrow's buffer holds these items just as a compiled list does."""
    return type(items) is Numbers and items.row_bits == 64 and not items.is_uint64


class Items:
    """What lists of every layout share."""

    items: Layout
    stored: Any

    def locate(self, values: Any, row: int) -> Any:
        """The cursor of the items, and the start and the count of a row's."""
        raise NotImplementedError

    def value(self, values: Any, row: int) -> Any:
        return self._copied(self.stored.element, *self.locate(values, row))

    def read_present(self, block: Any, row: int, may_pack: bool) -> Any:
        """A row's list, as one that cannot hold a null. It declines if the row's does."""
        cursor, start, count = self.locate(block[2], row)
        is_packed = may_pack and type(self.items) is Numbers
        if not (is_packed or _is_read_in_place(self.items)) or unlikely(bool(cursor[0])):
            for at in range(count):
                if not self.items.is_valid(cursor, start + at):
                    decline()
        if is_packed:
            return Packed(cursor[2] + start, count)
        if not _is_read_in_place(self.items):
            return self._copied(self.items.stored, cursor, start, count)
        view = list_at(new_header(), self.items.stored)
        header(view).items, header(view).length = cursor[2] + start, count
        return view

    def _copied(self, element: Any, cursor: Any, start: int, count: int) -> Any:
        begin_call()
        failure, made = attempt(_with_room, element, count)
        if failure:
            give_up(OUT_OF_MEMORY)
            return list_at(table(_EMPTY_HEADER), element)
        at = 0
        while at < count:
            if element == self.items.stored:
                slots(made)[at] = self.items.read(cursor, start + at)
            else:
                slots(made)[at] = self.items.read_or_none(cursor, start + at)
            at += 1
        # With no capacity, the list is copied before any change: other calls may read it too.
        header(made).length, header(made).capacity = count, 0
        return made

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
        if not 0 <= start <= end <= limit:
            give_up(MALFORMED)
            end = start
        return cursor, start, end - start

    def reserve(self, buffers: Any, rows: int) -> None:
        Offsets.reserve(self, buffers, rows)
        self.items.reserve(buffers + 2, 0)

    def write(self, target: Any, row: int, value: Any, valid: bool) -> None:
        count = len(value) if valid else 0
        start = self.extend(target, row, count)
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
