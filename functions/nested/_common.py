"""What the functions of lists, structs and maps share."""

from collections.abc import Iterable
from typing import Annotated, Any

import pyarrow as pa

from udfkit.native import T, Variable

Items = list[T | None]
Struct = Annotated[Any, Variable("struct", where=pa.types.is_struct)]
Map = Annotated[Any, Variable("map", where=pa.types.is_map)]


def tuple_type(types: Iterable[pa.DataType]) -> pa.DataType:
    """A struct whose fields have no names of their own. Arrow's are those that DuckDB gives."""
    return pa.struct([(f"element{at}", type) for at, type in enumerate(types, 1)])


def is_tuple(type: pa.DataType) -> bool:
    return bool(pa.types.is_struct(type) and type == tuple_type(field.type for field in type))
