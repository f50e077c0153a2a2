"""How compiled code reads and writes each Arrow layout."""

import copy
import functools
from typing import Any

import pyarrow as pa

from udfkit.layouts.base import Layout
from udfkit.layouts.binary import Binary, FixedBinary, Views
from udfkit.layouts.dictionary import Dictionary
from udfkit.layouts.fixed import Booleans, Decimals, Intervals, LongDecimals, Nulls, Numbers
from udfkit.layouts.nested import FixedLists, Lists, Structs
from udfkit.layouts.read_only import ByteBooleans, Halves, ListViews, RunEnds, Unions, Unread
from udfkit.lower import Static, compile_time, implements
from udfkit.native.conversions import as_stored
from udfkit.stored import family, storage

__all__ = ["Layout", "layout_of"]


@compile_time
def layout_of(type: pa.DataType) -> Layout:
    """One object for each type, so that the code that is compiled for it is found again."""
    is_defined_in_python = isinstance(type, pa.ExtensionType)  # Such a type may have no hash.
    return _layout_of(storage(type) if is_defined_in_python else type)


@functools.lru_cache(maxsize=4096)
def _layout_of(type: pa.DataType) -> Layout:
    children = [layout_of(type.field(at).type) for at in range(type.num_fields)]
    match family(type):
        case _ if isinstance(type, pa.BaseExtensionType):
            return ByteBooleans(type) if isinstance(type, pa.Bool8Type) else _extension(type)
        case "other":
            return _read_only(type, children)
        case "string" | "binary" if type in (pa.string_view(), pa.binary_view()):
            return Views(type)
        case "string" | "binary":
            return FixedBinary(type) if pa.types.is_fixed_size_binary(type) else Binary(type)
        case "list" | "map":
            return (FixedLists if pa.types.is_fixed_size_list(type) else Lists)(type, *children)
        case "long decimal":
            return LongDecimals(type)
        case "struct":
            return Structs(type, tuple(children))
        case "dictionary":
            return Dictionary(type, layout_of(type.index_type), layout_of(type.value_type))
        case name:
            special = {"null": Nulls, "bool": Booleans, "decimal": Decimals, "interval": Intervals}
            return special.get(name, Numbers)(type)


@implements(as_stored, fold=False)
def _as_stored(value: Any, type: Static[pa.DataType]) -> Any:
    return None if value is None else layout_of(type).as_stored(value)


def _extension(type: pa.DataType) -> Layout:
    """The layout of its storage, whose arrays are given the type."""
    plain = layout_of(type.storage_type)
    layout = copy.copy(plain)
    vars(layout)["assemble"] = lambda *written: type.wrap_array(plain.assemble(*written))
    return layout


def _read_only(type: pa.DataType, children: list[Layout]) -> Layout:
    match type:
        case pa.ListViewType() | pa.LargeListViewType():
            return ListViews(type, *children)
        case pa.RunEndEncodedType():
            return RunEnds(type, *children)
        case pa.UnionType():
            return Unions(type, tuple(children))
        case pa.Decimal256Type():
            return Decimals(pa.decimal128(type.precision, type.scale), words=4)
    return Halves(type) if pa.types.is_float16(type) else Unread(type)
