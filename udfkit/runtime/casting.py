"""Casts a column that a host or a frame hands over to the type that was compiled for."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.expr import bound, nodes
from udfkit.expr.bind import bind
from udfkit.runtime.executable import Executable
from udfkit.stored import is_supported, logical


def cast(column: Any, type: pa.DataType) -> Any:
    """By pyarrow, but for list views, which it garbles, and extension types, which it lacks."""
    if column.type == type:
        return column
    if not is_supported(column.type) or "extension<" in str(type):
        caster = _caster(pa.struct({"x": column.type}), logical(type))
        column = caster.on_table(pa.table({"x": column}), 1).column(0)
    return column.cast(type)


@functools.lru_cache(maxsize=64)
def _caster(fields: pa.StructType, type: pa.DataType) -> Executable:
    query = bind(pa.schema(list(fields)), {"x": nodes.Cast((nodes.Column(("x",)),), type)})
    # A bare column would pass through, in the layout that it has.
    return Executable(replace(query, outputs={"x": bound.Coalesce(type, (*query.roots,))}), True)
