"""Arrow's columns, and those of any library that has the PyCapsule interface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

COLUMNS = (pa.Array, pa.ChunkedArray)


def to_arrow(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, COLUMNS):
        return column
    return pa.array(column) if hasattr(column, "__arrow_c_array__") else pa.chunked_array(column)


def from_arrow(result: Any, columns: Sequence[Any]) -> Any:
    return result
