"""Stored forms: the one Python value that stands for each Arrow value, whatever its layout.

null: None. Integers, dates, times, timestamps, durations and unscaled decimals: int. Text and
binary: bytes. An interval: (months, days, nanoseconds). A list: a list. A struct: a tuple. A map:
a list of (key, value). JSON is text, and a UUID is its 16 bytes. A decimal of over 38 digits,
a *long* one, is what `split_units` makes of its unscaled integer.
"""

from array import array as typed_array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa

from udfkit.errors import LimitError
from udfkit.native import conversions
from udfkit.native.annotations import HUGEINT
from udfkit.native.reals import to_float32

PER_SECOND = {"s": 1, "ms": 1_000, "us": 1_000_000, "ns": 1_000_000_000}
EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
MILLIS_A_DAY = 86_400_000
JSON, UUID = pa.json_(), pa.uuid()

_FAMILIES = {
    getattr(pa.lib, f"Type_{id}"): family
    for family, ids in {
        "null": "NA",
        "bool": "BOOL",
        "integer": "INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64",
        "float": "FLOAT DOUBLE",
        "decimal": "DECIMAL32 DECIMAL64 DECIMAL128",
        "string": "STRING LARGE_STRING STRING_VIEW",
        "binary": "BINARY LARGE_BINARY BINARY_VIEW FIXED_SIZE_BINARY",
        "date": "DATE32 DATE64",
        "time": "TIME32 TIME64",
        "timestamp": "TIMESTAMP",
        "duration": "DURATION",
        "interval": "INTERVAL_MONTH_DAY_NANO",
        "list": "LIST LARGE_LIST FIXED_SIZE_LIST",
        "struct": "STRUCT",
        "map": "MAP",
        "dictionary": "DICTIONARY",
    }.items()
    for id in ids.split()
}
_EXTENSIONS = {JSON.extension_name: "string", UUID.extension_name: "uuid"}
"""The families of the extension types that SQL has names for. Others are read as their storage."""
_COUNTED = ("date", "time", "timestamp", "duration")
AS_BINARY = {
    pa.string(): pa.binary(),
    pa.large_string(): pa.large_binary(),
    pa.string_view(): pa.binary_view(),
}


def family(type: pa.DataType) -> str:
    """A word for `type` that ignores its width, unit and layout, or "other"."""
    if type.id == pa.lib.Type_DECIMAL256 and type.precision > HUGEINT.precision:
        return "long decimal"
    return _FAMILIES.get(type.id) or _EXTENSIONS.get(getattr(type, "extension_name", ""), "other")


def storage(type: pa.DataType) -> pa.DataType:
    """What an extension type is laid out as. Any other type is its own."""
    return storage(type.storage_type) if isinstance(type, pa.BaseExtensionType) else type


def logical(type: pa.DataType) -> pa.DataType:
    """The plain type with the same stored forms. Types that differ only by layout need no cast."""
    match family(type):
        case "string":
            return JSON if isinstance(type, pa.JsonType) else pa.string()
        case "binary":
            return pa.binary()
        case "decimal":
            return pa.decimal128(type.precision, type.scale)
        case "dictionary":
            return logical(type.value_type)
        case "list":
            return pa.list_(logical(type.value_type))
        case "struct":
            return pa.struct([(field.name, logical(field.type)) for field in type])
        case "map":
            return pa.map_(logical(type.key_type), logical(type.item_type))
        case "other":
            return _read_as(type)
    return type


def _read_as(type: pa.DataType) -> pa.DataType:
    """The logical type of one that is read but never written. If it is not read, itself."""
    match type:
        case pa.Bool8Type():
            return pa.bool_()
        case pa.OpaqueType() if type.storage_type in (pa.null(), pa.struct([])):  # No values.
            return type
        case pa.BaseExtensionType():
            return logical(type.storage_type)
        case pa.RunEndEncodedType():
            return logical(type.value_type)
        case pa.ListViewType() | pa.LargeListViewType():
            return pa.list_(logical(type.value_type))
        case pa.Decimal256Type():
            return pa.decimal128(type.precision, type.scale)
    return pa.float32() if pa.types.is_float16(type) else type


def is_supported(type: pa.DataType) -> bool:
    """Whether a result can have `type`. A column can be read if its `logical` type is such."""
    match family(type):
        case "decimal" | "long decimal":
            return bool(0 <= type.scale <= type.precision)
        case "dictionary":
            return is_supported(type.value_type)
        case "other":
            return False
    return all(is_supported(type.field(i).type) for i in range(type.num_fields))


@lru_cache(maxsize=1024)
def limits(type: pa.DataType) -> tuple[int, int]:
    """The least and the greatest stored form of a type that is stored as an int."""
    if family(type) == "decimal":
        return 1 - 10**type.precision, 10**type.precision - 1
    if pa.types.is_unsigned_integer(type):
        return 0, 2**type.bit_width - 1
    return -(2 ** (type.bit_width - 1)), 2 ** (type.bit_width - 1) - 1


def _count_type(type: pa.DataType) -> pa.DataType:
    return pa.int32() if type.bit_width == 32 else pa.int64()


def to_stored(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The stored form of each value."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in to_stored(chunk)]
    if not len(array):
        return []
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        is_bool = isinstance(type, pa.Bool8Type)
        return to_stored(array.storage.cast(pa.bool_()) if is_bool else array.storage)
    values: list[Any]
    match "decimal" if pa.types.is_decimal(type) else family(type):
        case "string":
            values = array.view(AS_BINARY[type]).to_pylist()
        case "decimal":
            data, width = memoryview(array.buffers()[1]), type.byte_width
            starts = range(array.offset * width, (array.offset + len(array)) * width, width)
            values = [int.from_bytes(data[at : at + width], "little", signed=True) for at in starts]
            is_long = family(type) == "long decimal"
            return _masked(list(map(conversions.split_units, values)) if is_long else values, array)
        case "interval":
            values = [value and tuple(value) for value in array.to_pylist()]
        case "dictionary":
            entries = to_stored(array.dictionary)
            values = [None if at is None else entries[at] for at in array.indices.to_pylist()]
        case "list" | "map":
            offsets = _offsets(array)
            first = offsets[0]
            items = to_stored(array.values[first : offsets[-1]])
            return _masked([items[a - first : b - first] for a, b in pairwise(offsets)], array)
        case "struct":
            fields = [to_stored(array.field(at)) for at in range(type.num_fields)]
            return _masked(list(zip(*fields)) if fields else [()] * len(array), array)
        case _ if pa.types.is_list_view(type) or pa.types.is_large_list_view(type):
            spans = list(zip(array.offsets.to_pylist(), array.sizes.to_pylist()))
            first = min(spans)[0]
            items = to_stored(array.values[first : max(map(sum, spans))])
            return _masked([items[at - first : at - first + size] for at, size in spans], array)
        case _ if pa.types.is_run_end_encoded(type):
            first, ends = array.find_physical_offset(), array.run_ends.to_pylist()
            runs = to_stored(array.values.slice(first, array.find_physical_length()))
            rows = range(array.offset, array.offset + len(array))
            values = [runs[bisect_right(ends, row) - first] for row in rows]
        case _ if pa.types.is_float16(type):
            values = array.cast(pa.float32()).to_pylist()
        case name:
            values = (array.view(_count_type(type)) if name in _COUNTED else array).to_pylist()
    return values


def _offsets(array: pa.Array) -> list[int]:
    if pa.types.is_fixed_size_list(array.type):
        return [(array.offset + row) * array.type.list_size for row in range(len(array) + 1)]
    return list(array.offsets.to_pylist())


def _masked(values: list[Any], array: pa.Array) -> list[Any]:
    if not array.null_count:
        return values
    bits = memoryview(array.buffers()[0])
    rows = enumerate(values, array.offset)
    return [value if bits[row >> 3] >> (row & 7) & 1 else None for row, value in rows]


def from_stored(values: Sequence[Any], type: pa.DataType) -> pa.Array:
    """An array of `type` that holds these stored forms."""
    if isinstance(type, pa.BaseExtensionType):
        return type.wrap_array(from_stored(values, type.storage_type))
    match family(type):
        case "string" if type == pa.string_view():
            return pa.array(values, pa.binary_view()).view(type)
        case "string":
            data = b"".join(filter(None, values))
            return _assemble(values, type, [_ends(values, type), pa.py_buffer(data)])
        case "bool":
            return _assemble(values, type, [_bits(values)])
        case "integer" | "float":
            return _assemble(values, type, [_packed(values, type)])
        case "decimal" | "long decimal":
            width = type.byte_width
            if family(type) == "long decimal":
                values = [value and conversions.join_units(value) for value in values]
            data = b"".join((v or 0).to_bytes(width, "little", signed=True) for v in values)
            return _assemble(values, type, [pa.py_buffer(data)])
        case "dictionary":
            return encoded(from_stored(values, type.value_type), type)
        case "list" if pa.types.is_fixed_size_list(type):
            blank = [None] * type.list_size
            items = [item for value in values for item in value or blank]
            return _assemble(values, type, [], [from_stored(items, type.value_type)])
        case "list" | "map":
            child = from_stored([item for v in values for item in v or ()], type.field(0).type)
            return _assemble(values, type, [_ends(values, type)], [child])
        case "struct":
            children = [
                from_stored([value and value[i] for value in values], field.type)
                for i, field in enumerate(type)
            ]
            return _assemble(values, type, [], children)
        case name if name in _COUNTED:
            return _assemble(values, type, [_packed(values, _count_type(type))])
    return pa.array(values, type)


def _packed(values: Sequence[Any], type: pa.DataType) -> pa.Buffer:
    """Numbers as a buffer. `pa.array` would import pandas, which takes longer than small work."""
    code = "bhiq"[type.byte_width.bit_length() - 1]
    if not pa.types.is_signed_integer(type):
        code = code.upper() if pa.types.is_integer(type) else "fd"[type.byte_width == 8]
    try:
        return pa.py_buffer(typed_array(code, values))
    except TypeError:
        return pa.py_buffer(typed_array(code, [0 if x is None else x for x in values]))


def _ends(values: Sequence[Any], type: pa.DataType) -> pa.Buffer:
    """The offsets of texts or lists."""
    ends = list(accumulate([len(value) if value else 0 for value in values], initial=0))
    is_large = pa.types.is_large_list(type) or pa.types.is_large_string(type)
    if not is_large and ends[-1] >= 2**31:
        raise LimitError(f"a result is too large for one array of {type}")
    return _packed(ends, pa.int64() if is_large else pa.int32())


def _bits(flags: Sequence[Any]) -> pa.Buffer:
    digits = "".join("1" if flag else "0" for flag in reversed(flags))
    return pa.py_buffer(int(digits or "0", 2).to_bytes(len(flags) // 8 + 1, "little"))


def encoded(values: pa.Array, type: pa.DataType) -> pa.Array:
    """`values` as a dictionary type. Where pyarrow cannot hash them, each has an entry."""
    try:
        found = values.dictionary_encode()
        indices, entries = found.indices, found.dictionary
    except pa.ArrowNotImplementedError:
        indices, entries = pa.array(range(len(values)), pa.int64()), values
    if len(entries) > limits(type.index_type)[1] + 1:
        raise LimitError(f"a result has {len(entries):,} entries, too many for {type}")
    return pa.DictionaryArray.from_arrays(
        indices.cast(type.index_type), entries, ordered=type.ordered
    )


def _assemble(
    values: Sequence[Any],
    type: pa.DataType,
    buffers: list[pa.Buffer],
    children: list[pa.Array] | None = None,
) -> pa.Array:
    valid = [value is not None for value in values]
    validity = None if all(valid) else _bits(valid)
    return pa.Array.from_buffers(type, len(values), [validity, *buffers], children=children)


def micros_from_ticks(ticks: int, per_second: int) -> int:
    """A count of another unit, in microseconds."""
    if per_second <= 1_000_000:
        return ticks * (1_000_000 // per_second)
    if ticks % 1_000:
        raise ValueError("Python cannot hold digits below a microsecond")
    return ticks // 1_000


def ticks_from_micros(micros: int, per_second: int) -> int:
    """Microseconds, as a count of another unit."""
    if per_second >= 1_000_000:
        return micros * (per_second // 1_000_000)
    if micros % (1_000_000 // per_second):
        raise ValueError("the value has more digits than its type's unit holds")
    return micros // (1_000_000 // per_second)


def to_python(value: Any, type: pa.DataType) -> Any:
    """The Python value of a stored form, for people to read. Where Python has none, `value`."""
    if value is None:
        return None
    try:
        return _to_python(value, logical(type))
    except (ValueError, OverflowError, LookupError):
        return value


def _to_python(value: Any, type: pa.DataType) -> Any:
    match family(type):
        case "string":
            return value.decode()
        case "uuid":
            return pa.scalar(value, type).as_py()
        case "decimal":
            return conversions.decimal_from_units(value, type.scale)
        case "long decimal":
            return conversions.decimal_from_units(conversions.join_units(value), type.scale)
        case "date":
            days = value // MILLIS_A_DAY if type == pa.date64() else value
            return date.fromordinal(days + EPOCH_ORDINAL)
        case "time":
            return conversions.time_from_micros(micros_from_ticks(value, PER_SECOND[type.unit]))
        case "duration":
            return timedelta(microseconds=micros_from_ticks(value, PER_SECOND[type.unit]))
        case "timestamp":
            zone = conversions.zone_named(type.tz) if type.tz else None
            micros = micros_from_ticks(value, PER_SECOND[type.unit])
            return conversions.datetime_from_micros(micros, zone)
        case "list":
            return [to_python(item, type.value_type) for item in value]
        case "struct":
            return {field.name: to_python(item, field.type) for field, item in zip(type, value)}
        case "map":
            return [(to_python(k, type.key_type), to_python(v, type.item_type)) for k, v in value]
    return value


def from_python(value: Any, type: pa.DataType) -> Any:
    """The stored form of a Python value of `type`. TypeError or ValueError if it is not one."""
    if value is None:
        return None
    for cls, convert in _FROM_PYTHON.get(family(type), ()):
        if isinstance(value, cls):
            stored = convert(value, type)
            if stored.__class__ is int and not limits(type)[0] <= stored <= limits(type)[1]:
                raise ValueError(f"{value!r} is out of range for {type}")
            return stored
    raise TypeError(f"{value!r} is not a value of type {type}")


def _days(value: date, type: pa.DataType) -> int:
    return (value.toordinal() - EPOCH_ORDINAL) * (MILLIS_A_DAY if type == pa.date64() else 1)


def _ticks(to_micros: Callable[[Any], int]) -> Callable[[Any, pa.DataType], int]:
    return lambda value, type: ticks_from_micros(to_micros(value), PER_SECOND[type.unit])


def _interval(value: timedelta, _: pa.DataType) -> tuple[int, int, int]:
    sign, size = (-1, -value) if value.days < 0 else (1, value)
    return 0, sign * size.days, sign * (size.seconds * 10**9 + size.microseconds * 1_000)


def _fields(values: Sequence[Any], type: pa.DataType) -> tuple[Any, ...]:
    return tuple(from_python(v, field.type) for v, field in zip(values, type, strict=True))


def _pairs(value: Any, type: pa.DataType) -> list[Any]:
    return [_fields(pair, type.field(0).type) for pair in value]


_COUNT = (int, lambda value, _: int(value))
_FROM_PYTHON: dict[str, list[tuple[Any, Callable[[Any, pa.DataType], Any]]]] = {
    "bool": [(bool, lambda value, _: value)],
    "integer": [_COUNT],
    "float": [
        (int | float | Decimal, lambda v, t: (to_float32, float)[t.bit_width > 32](float(v)))
    ],
    "decimal": [(int | Decimal, lambda v, t: conversions.decimal_to_units(Decimal(v), t.scale))],
    "string": [(str, lambda value, _: value.encode()), (bytes, lambda value, _: value)],
    "binary": [(bytes | bytearray, lambda v, _: bytes(v)), (str, lambda v, _: v.encode())],
    "uuid": [(object, lambda value, type: pa.scalar(value, type).value.as_py())],
    "date": [(date, _days), _COUNT],
    "time": [(time, _ticks(conversions.time_to_micros)), _COUNT],
    "timestamp": [(datetime, _ticks(conversions.datetime_to_micros)), _COUNT],
    "duration": [(timedelta, _ticks(conversions.timedelta_to_micros)), _COUNT],
    "interval": [(tuple, lambda value, _: tuple(value)), (timedelta, _interval)],
    "list": [(list | tuple, lambda v, t: [from_python(item, t.value_type) for item in v])],
    "struct": [(dict, lambda v, t: _fields([v.get(f.name) for f in t], t)), (tuple, _fields)],
    "map": [(dict, lambda value, type: _pairs(value.items(), type)), (list, _pairs)],
    "dictionary": [(object, lambda value, type: from_python(value, type.value_type))],
}


def integer_type(value: int) -> pa.DataType:
    """The type of an integer literal: the narrowest of INTEGER, BIGINT and HUGEINT, or DOUBLE."""
    if -(2**31) <= value < 2**31:
        return pa.int32()
    if -(2**63) <= value < 2**63:
        return pa.int64()
    return HUGEINT if abs(value) < 10**38 else pa.float64()
