"""Copies between DuckDB's vectors and Arrow's arrays. `read` and `write` are compiled.

Numbers and bitmaps are the same in both, and are read in place. All else goes to the arena.
"""

import ctypes
from collections.abc import Iterator
from ctypes import POINTER, c_int16, c_int32, c_int64, c_uint32, c_void_p
from typing import Any

import pyarrow as pa

from udfkit.adapters.duckdb import capi
from udfkit.jit import symbols
from udfkit.layouts import layout_of
from udfkit.layouts.bitmaps import get_bit, set_bit
from udfkit.layouts.buffers import ArrowArray, size_in_words, writer
from udfkit.lower import ADDRESS, INT, PADDING, Address, external, halt, outlined, status
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.intrinsics import (
    address_at,
    fill,
    keep_bits,
    least,
    load_lanes,
    most,
    move,
    store_lanes,
    unlikely,
)
from udfkit.stored import family

__udfkit_unchecked__ = True

_FIXED, _BOOLEAN, _DECIMAL, _INTERVAL, _DURATION, _TEXT, _LIST, _ARRAY, _STRUCT = range(9)
_INLINE = 12
"""Bytes of text that lie in a vector's cell, after their size. Longer text is pointed to."""
_PAGE = 4096
_DAY = 86_400_000_000
_MOST_MICROSECONDS = 2**63 // 1000


def c_function(name: str, parameters: list[Any], result: Any) -> Any:
    """One of DuckDB's functions, for compiled code to call."""
    address = ctypes.cast(capi.function(name), c_void_p).value or 0
    return external(symbols.provide(f"duckdb_{name}", address, capi.LIBRARY), parameters, result)


_data = c_function("vector_get_data", [ADDRESS], ADDRESS)
_validity = c_function("vector_get_validity", [ADDRESS], ADDRESS)
_make_validity = c_function("vector_ensure_validity_writable", [ADDRESS], None)
_assign_text = c_function(
    "unsafe_vector_assign_string_element_len", [ADDRESS, INT, ADDRESS, INT], None
)
_list_child = c_function("list_vector_get_child", [ADDRESS], ADDRESS)
_array_child = c_function("array_vector_get_child", [ADDRESS], ADDRESS)
_struct_child = c_function("struct_vector_get_child", [ADDRESS, INT], ADDRESS)
_reserve_items = c_function("list_vector_reserve", [ADDRESS, INT], None)
_count_items = c_function("list_vector_set_size", [ADDRESS, INT], None)


class Column(ctypes.Structure):
    """How to copy the vectors of one type. It starts with an array, so its children are columns."""

    _fields_ = (
        ("array", ArrowArray),
        ("buffers", c_void_p * 3),
        ("kind", c_int64),
        ("width", c_int64),  # The bytes of DuckDB's value, or the items of an array.
        ("place", c_int64),  # Its first buffer, among those of an output.
    )


def column_of(type: pa.DataType, is_result: bool = False, place: int = 0) -> Column:
    """The column for an argument or a result. KeyError if its values cannot be copied."""
    kind, width, buffer_count = _form(type)
    if (kind == _DURATION and not is_result) or (pa.types.is_null(type) and is_result):
        raise KeyError(type)
    column = Column(kind=kind, width=width, place=place)
    children, place = [], place + 2
    for field in map(type.field, range(type.num_fields)):
        children.append(column_of(field.type, is_result, place))
        place += layout_of(field.type).buffer_count
    array, pointers = column.array, [ctypes.pointer(child.array) for child in children]
    array.n_buffers, array.buffers = buffer_count, column.buffers
    array.n_children, array.children = (
        len(children),
        (POINTER(ArrowArray) * len(children))(*pointers),
    )
    array.release = 1  # Any address marks a child as alive: only a root is ever released.
    return column


def _form(type: pa.DataType) -> tuple[int, int, int]:
    """A column's kind and width, and how many buffers its array has."""
    match type:
        case pa.Decimal128Type():
            widths = ((4, 2), (9, 4), (18, 8), (38, 16))
            return _DECIMAL, next(size for digits, size in widths if type.precision <= digits), 2
        case pa.FixedSizeListType():
            return _ARRAY, type.list_size, 1
        case pa.ListType() | pa.MapType():
            return _LIST, 0, 2
        case pa.StructType():
            return _STRUCT, 0, 1
        case pa.DurationType(unit="us"):
            return _DURATION, 0, 2
        case pa.TimestampType(unit="us"):
            return _FIXED, 8, 2
    if type not in (*capi.PLAIN_TYPES.values(), pa.json_()):
        raise KeyError(type)
    special = {
        "null": (_STRUCT, 0, 0),
        "bool": (_BOOLEAN, 0, 2),
        "interval": (_INTERVAL, 0, 2),
        **dict.fromkeys(["string", "binary"], (_TEXT, 0, 3)),
    }
    return special.get(family(type)) or (_FIXED, type.byte_width, 2)


def up_to(stop: int) -> Iterator[int]:
    """A `range` that spends no fuel. A copy is short, and its loops are hot."""
    at = 0
    while at < stop:
        yield at
        at += 1


def child_of(column: Any, number: int) -> Any:
    return column.array.children[number].view(Column)


# ---- From a vector. With `picks`, row n is the vector's row `picks[n]`, or null if that is -1.


@outlined
def read(column: Any, vector: Address, picks: Any, rows: int) -> None:
    """Make the column's array hold the rows of a flat vector."""
    column.buffers[0] = valid = _read_validity(_validity(vector), picks, rows)
    column.array.length, column.array.null_count = rows, -1 if valid else 0
    kind, width = column.kind, column.width
    if kind == _STRUCT:
        picks = _spread(valid, picks, rows, 1)
        for number in up_to(column.array.n_children):
            read(child_of(column, number), _struct_child(vector, number), picks, rows)
    elif kind == _ARRAY:
        picks = _spread(valid, picks, rows, width)
        read(child_of(column, 0), _array_child(vector), picks, rows * width)
    elif kind == _LIST:
        picks, count = _read_lists(column, _data(vector).view(c_int64), picks, rows)
        read(child_of(column, 0), _list_child(vector), picks, count)
    elif kind == _TEXT:
        _read_text(column, _data(vector), picks, rows)
    elif not picks and (kind == _FIXED or width == 16):
        column.buffers[1] = _data(vector)
    else:
        _read_values(column, _data(vector), picks, rows)


def _room(size: int) -> Address:
    return allocate(size + 7 & -8)


def _source(valid: Address, picks: Any, row: int) -> int:
    """Where the vector has a row, or -1 for a null, under which it may hold anything."""
    if valid and not get_bit(valid, row):
        return -1
    return picks[row] if picks else row


def _read_validity(valid: Address, picks: Any, rows: int) -> Address:
    if not picks:
        return valid
    picked = _room(size_in_words(rows, 1))
    for row in up_to(rows):
        set_bit(picked, row, picks[row] >= 0 and (not valid or get_bit(valid, picks[row])))
    return picked


def _spread(valid: Address, picks: Any, rows: int, each: int) -> Any:
    """The picks of a child that has `each` rows for one of its parent's."""
    if not valid:
        return picks
    spread = _room(8 * rows * each).view(c_int64)
    for row in up_to(rows):
        source = _source(valid, picks, row)
        for item in up_to(each):
            spread[row * each + item] = -1 if source < 0 else source * each + item
    return spread


def _count_offsets(column: Any, sizes: Any, step: int, picks: Any, rows: int) -> Any:
    """Give the column its offsets, from the size that each of the vector's cells holds."""
    valid, offsets, end = column.buffers[0], _room(4 * rows + 4).view(c_int32), 0
    offsets[0] = 0
    for row in up_to(rows):
        source = _source(valid, picks, row)
        end += 0 if source < 0 else sizes[source * step]
        offsets[row + 1] = end
    if end >= 2**31:
        halt(status.TOO_LARGE)
    column.buffers[1] = offsets
    return offsets


def _read_lists(column: Any, cells: Any, picks: Any, rows: int) -> tuple[Any, int]:
    """The picks of the items, and their count. A cell is a start and a size, in any order."""
    offsets = _count_offsets(column, cells + 1, 2, picks, rows)
    is_in_order = not picks
    for row in up_to(rows if is_in_order else 0):
        is_in_order &= cells[2 * row] == offsets[row] or offsets[row + 1] == offsets[row]
    if is_in_order:
        return picks, offsets[rows]
    items = _room(8 * offsets[rows] + 8).view(c_int64)
    for row in up_to(rows):
        for item in up_to(offsets[row + 1] - offsets[row]):
            items[offsets[row] + item] = cells[2 * (picks[row] if picks else row)] + item
    return items, offsets[rows]


def _read_text(column: Any, cells: Address, picks: Any, rows: int) -> None:
    offsets = _count_offsets(column, cells.view(c_uint32), 4, picks, rows)
    column.buffers[2] = to = _room(offsets[rows])
    for row in up_to(rows):
        start = offsets[row]
        if size := offsets[row + 1] - start:
            cell = cells + 16 * (picks[row] if picks else row)
            # With no branch: sizes on both sides of the limit are common in one column.
            is_far = _INLINE - size >> 63
            text = address_at(int(cell + 4) & ~is_far | cell.view(c_int64)[1] & is_far)
            # DuckDB pads no text, but a load that stays within its page cannot fault.
            if unlikely(size > PADDING or int(text) & _PAGE - 1 > _PAGE - PADDING):
                move(to + start, text, size)
            else:
                store_lanes(to + start, load_lanes(text))


def _read_values(column: Any, values: Address, picks: Any, rows: int) -> None:
    kind, width, valid = column.kind, column.width, column.buffers[0]
    size = size_in_words(rows, 1 if kind == _BOOLEAN else 8 * width if kind == _FIXED else 128)
    column.buffers[1] = to = _room(size)
    fill(to, 0, size)
    for row in up_to(rows):
        source, words = _source(valid, picks, row), to.view(c_int64) + 2 * row
        if source < 0:
            continue
        if kind == _BOOLEAN:
            to[row >> 3] |= (values[source] != 0) << (row & 7)
        elif kind == _INTERVAL:
            cell = values.view(c_int64) + 2 * source
            # Arrow counts nanoseconds, and so has room for only 292 years of them.
            days = 0 if abs(cell[1]) <= _MOST_MICROSECONDS else cell[1] // _DAY
            words[0], words[1] = cell[0] + (days << 32), (cell[1] - days * _DAY) * 1000
        elif width == 16:
            move(words, values + 16 * source, 16)
        elif kind == _DECIMAL:
            words[0] = low = _load(values, source, width)
            words[1] = low >> 63
        else:
            _store(to, row, width, _load(values, source, width))


def _load(values: Address, row: int, width: int) -> int:
    if width >= 4:
        return values.view(c_int64)[row] if width == 8 else values.view(c_int32)[row]
    return values.view(c_int16)[row] if width == 2 else values[row]


def _store(values: Address, row: int, width: int, value: int) -> None:
    if width == 8:
        values.view(c_int64)[row] = value
    elif width == 4:
        values.view(c_int32)[row] = value
    elif width == 2:
        values.view(c_int16)[row] = value
    else:
        values[row] = value


# ---- To a vector.


@outlined
def write(column: Any, vector: Address, rows: int) -> None:
    """Copy the rows that the job has written for the column into a new vector."""
    buffers, kind = writer().buffers + column.place, column.kind
    if rows == 0:
        return
    if buffers.has_nulls:
        _make_validity(vector)
        move(_validity(vector), buffers.data, size_in_words(rows, 1))
    if kind == _STRUCT:
        for number in up_to(column.array.n_children):
            child = child_of(column, number)
            if buffers.has_nulls:
                _inherit_nulls(writer().buffers + child.place, buffers, rows)
            write(child, _struct_child(vector, number), rows)
    elif kind == _ARRAY:
        write(child_of(column, 0), _array_child(vector), rows * column.width)
    elif kind == _LIST:
        offsets, cells = buffers[1].data.view(c_int32), _data(vector).view(c_int64)
        for row in up_to(rows):
            cells[2 * row], cells[2 * row + 1] = offsets[row], offsets[row + 1] - offsets[row]
        _reserve_items(vector, offsets[rows])
        _count_items(vector, offsets[rows])
        write(child_of(column, 0), _list_child(vector), offsets[rows])
    elif kind == _TEXT:
        _write_text(vector, buffers[1].data.view(c_int32), buffers[2].data, rows)
    elif kind == _FIXED or column.width == 16:
        move(_data(vector), buffers[1].data, rows * column.width)
    else:
        _write_values(kind, column.width, _data(vector), buffers[1].data, rows)
    buffers.has_nulls = 0


def _inherit_nulls(field: Any, struct: Any, rows: int) -> None:
    """DuckDB reads a field without looking at its struct."""
    field.has_nulls = 1
    for word in up_to(rows + 63 >> 6):
        field.data.view(c_int64)[word] &= struct.data.view(c_int64)[word]


def _write_text(vector: Address, offsets: Any, text: Address, rows: int) -> None:
    cells, longest, heap = _data(vector).view(c_int64), 0, 0
    for row in up_to(rows):
        longest = most(longest, offsets[row + 1] - offsets[row])
    if longest > _INLINE:  # One allocation of the vector's own holds the text of all its cells.
        _assign_text(vector, 0, text, offsets[rows])
        heap = cells[1]
    for row in up_to(rows):
        start, size = offsets[row], offsets[row + 1] - offsets[row]
        head = keep_bits((text + start).view(c_int64)[0], 8 * least(size, 4))
        tail = keep_bits((text + start + 4).view(c_int64)[0], 8 * least(most(size - 4, 0), 8))
        is_far = _INLINE - size >> 63
        cells[2 * row], cells[2 * row + 1] = (
            head << 32 | size,
            tail & ~is_far | heap + start & is_far,
        )


def _write_values(kind: int, width: int, to: Address, values: Address, rows: int) -> None:
    words, cells = values.view(c_int64), to.view(c_int64)
    if kind == _BOOLEAN:
        for row in up_to(rows):
            to[row] = get_bit(values, row)
    elif kind == _DECIMAL:
        for row in up_to(rows):
            _store(to, row, width, words[2 * row])
    elif kind == _DURATION:
        for row in up_to(rows):
            cells[2 * row], cells[2 * row + 1] = 0, words[row]
    else:
        for row in up_to(rows):
            nanoseconds = words[2 * row + 1]
            toward_zero = (nanoseconds + (999 if nanoseconds < 0 else 0)) // 1000
            cells[2 * row], cells[2 * row + 1] = words[2 * row], toward_zero
