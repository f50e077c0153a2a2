"""Spells a column of any type as text, or as JSON. Null stays null."""

import contextlib
import json
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from functools import partial
from itertools import accumulate
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli.sources import unrepeated
from udfkit.errors import InputError

Spell = Callable[[pa.Array], pa.Array]

BINARIES = pa.binary(), pa.large_binary(), pa.binary_view()
TICKS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
"""The nanoseconds in each unit."""
DAY = 86_400 * 10**9
CYCLE = 146_097 * DAY
"""The calendar repeats itself after these 400 years."""


def as_text(column: pa.Array) -> pa.Array:
    type = column.type
    if isinstance(type, pa.UuidType):
        return _each(lambda raw: str(UUID(bytes=raw)), column.storage)
    if (spelled := _through_encoding(column, as_text)) is not None:
        return spelled
    if pa.types.is_nested(type):
        return as_json(column, in_cell=True)
    if type in BINARIES or pa.types.is_fixed_size_binary(type):
        return _each(_bytes, column)
    if pa.types.is_duration(type):
        return _each(lambda ticks: _duration(ticks * TICKS[type.unit]), column.cast(pa.int64()))
    if pa.types.is_interval(type):
        return _each(_interval, column)
    if pa.types.is_timestamp(type) and type.unit != "s":
        # Most have no fraction, to strip from each cell.
        with contextlib.suppress(pa.ArrowInvalid):
            return _dated(column.cast(pa.timestamp("s", type.tz)))
    is_dated = pa.types.is_timestamp(type) or pa.types.is_date(type)
    text = _dated(column) if is_dated else column.cast(pa.string())
    if pa.types.is_timestamp(type) or pa.types.is_time(type):
        return pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
    return text


def as_json(column: pa.Array, in_cell: bool = False) -> pa.Array:
    """Each value as one line of JSON. In a cell of CSV, a map is pairs and a decimal is quoted."""
    type, spell = column.type, partial(as_json, in_cell=in_cell)
    if isinstance(type, pa.JsonType):
        return _each(_one_line, column.storage)
    if isinstance(type, pa.UuidType):
        return _quoted(as_text(column))
    if (spelled := _through_encoding(column, spell)) is not None:
        return spelled
    if pa.types.is_nested(type):
        return pc.if_else(column.is_valid(), _nested(column, in_cell), None)
    text = as_text(column)
    if pa.types.is_floating(type):
        for old, new in (r"^-?\d+$", r"\0.0"), ("-?nan", "NaN"), ("inf", "Infinity"):
            text = pc.replace_substring_regex(text, old, new)
        return text
    is_bare = pa.types.is_integer(type) or pa.types.is_boolean(type)
    return text if is_bare or (pa.types.is_decimal(type) and not in_cell) else _quoted(text)


def join(*pieces: pa.Array | str) -> pa.Array:
    """The pieces end to end, row by row."""
    return pc.binary_join_element_wise(*pieces, "")


def _through_encoding(column: pa.Array, spell: Spell) -> pa.Array | None:
    """Spells a column whose values are held by other arrays. None for any other."""
    type = column.type
    if isinstance(type, pa.BaseExtensionType):
        is_truth = isinstance(type, pa.Bool8Type)
        return spell(column.storage.cast(pa.bool_()) if is_truth else column.storage)
    if pa.types.is_dictionary(type):
        return spell(column.dictionary).take(column.indices)
    if pa.types.is_run_end_encoded(type):
        runs = pa.RunEndEncodedArray.from_arrays(column.run_ends, spell(column.values))
        return pc.run_end_decode(runs.slice(column.offset, len(column)))
    if pa.types.is_union(type):
        column = pa.concat_arrays([column])  # `type_codes` and `offsets` ignore a slice's start.
        members = [spell(column.field(index)) for index in range(type.num_fields)]
        starts = pa.array(accumulate(map(len, members), initial=0), pa.int64())
        chosen = pc.index_in(column.type_codes, pa.array(type.type_codes, pa.int8()))
        rows = column.offsets if type.mode == "dense" else pa.arange(0, len(column))
        return pa.concat_arrays(members).take(pc.add(starts.take(chosen), rows))
    return None


def _nested(column: pa.Array, in_cell: bool) -> pa.Array:
    """Structs, maps and lists as JSON. What a null row gives is unspecified."""

    def inner(values: pa.Array) -> pa.Array:
        return as_json(values, in_cell).fill_null("null")

    if pa.types.is_struct(column.type):
        keys = _quoted(pa.array(unrepeated(column.type.names), pa.string()))
        pieces = [pa.repeat("{", len(column))]
        for index, (key, values) in enumerate(zip(keys, column.flatten())):
            pieces += [f"{', ' if index else ''}{key}: ", inner(values)]
        return join(*pieces, "}")
    if not pa.types.is_map(column.type):
        return _enclosed("[]", column, inner(column.flatten()))
    lists = pa.ListArray.from_arrays(column.offsets, column.values)
    keys, values = lists.flatten().flatten()
    if in_cell:
        return _enclosed("[]", lists, join("[", inner(keys), ", ", inner(values), "]"))
    return _enclosed("{}", lists, join(_quoted(as_text(keys)), ": ", inner(values)))


def _enclosed(brackets: str, lists: pa.Array, items: pa.Array) -> pa.Array:
    ends = pc.cumulative_sum(pc.list_value_length(lists).fill_null(0).cast(pa.int32()))
    offsets = pa.concat_arrays([pa.array([0], pa.int32()), ends])
    joined = pc.binary_join(pa.ListArray.from_arrays(offsets, items), ", ")
    return join(brackets[0], joined, brackets[1])


def _quoted(text: pa.Array) -> pa.Array:
    has_controls = pc.match_substring_regex(text, r"[\x00-\x1f]").true_count
    for char in ["\\", '"', *map(chr, range(32) if has_controls else ())]:
        text = pc.replace_substring(text, char, json.dumps(char)[1:-1])
    return join('"', text, '"')


def _each(spell: Callable[..., str], column: pa.Array) -> pa.Array:
    values = column.to_pylist()
    return pa.array([None if each is None else spell(each) for each in values], pa.string())


def _one_line(text: str) -> str:
    """Arrow does not check a JSON column's text, and a bad one would spoil the line around it."""
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"a JSON column holds {text[:60]!r}, which is not JSON: {error}") from None
    return text.replace("\r", "").replace("\n", "")


def _bytes(value: bytes) -> str:
    return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02X}" for b in value)


def _dated(column: pa.Array) -> pa.Array:
    """Dates or timestamps. Arrow's own years end at 32,767, and with a zone they wrap around."""
    type = column.type
    if getattr(type, "tz", None) == "UTC":  # On Windows, Arrow may have no database of zones.
        return pc.binary_join_element_wise(_dated(column.view(pa.timestamp(type.unit))), "Z", "")
    ticks = column.view(pa.int32() if type == pa.date32() else pa.int64())
    cycle = CYCLE // (DAY if type == pa.date32() else TICKS[getattr(type, "unit", "ms")])
    far = 50 * cycle
    if all(abs(end or 0) < far for end in pc.min_max(ticks).as_py().values()):
        return column.cast(pa.string())

    def spell(tick: int) -> str:
        cycles, near = divmod(tick, cycle) if abs(tick) >= far else (0, tick)
        text = pa.array([near], type).cast(pa.string())[0].as_py()
        return f"{int(text[:4]) + 400 * cycles}{text[4:]}" if cycles else text

    return _each(spell, ticks)


def _duration(nanoseconds: int) -> str:
    """As Python writes a timedelta, but to the nanosecond, and for any number of days."""
    seconds, fraction = divmod(nanoseconds, 10**9)
    days, seconds = divmod(seconds, 86_400)
    start = f"{days} day{'' if abs(days) == 1 else 's'}, " if days else ""
    end = f".{fraction:09}".removesuffix("000") if fraction else ""
    return f"{start}{timedelta(seconds=seconds)}{end}"


def _interval(value: object) -> str:
    """Any of Arrow's three kinds, each of which has only some of the parts."""
    months, days, milliseconds, nanoseconds = (
        getattr(value, part, 0) for part in ("months", "days", "milliseconds", "nanoseconds")
    )
    seconds = format(Decimal(f"{milliseconds * 10**6 + nanoseconds}e-9"), "f")
    return f"{months} months {days} days {seconds.rstrip('0').rstrip('.')} seconds"
