"""Tells a column from a table, whatever its library, and gives results back in its kind."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from udfkit.adapters import arrow
from udfkit.runtime.adapter_table import adapter_of


def is_column(value: Any) -> bool:
    """A table is one too: a column of structs."""
    if isinstance(value, getattr(adapter_of(value), "COLUMNS", ())):
        return getattr(value, "ndim", 1) > 0
    return hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")


def is_table(value: Any) -> bool:
    adapter = adapter_of(value)
    if hasattr(adapter, "frame") and not isinstance(value, adapter.COLUMNS):
        return adapter.frame(value) is not None
    return isinstance(value, pa.Table | pa.RecordBatch | pa.RecordBatchReader)


def column_adapter(column: Any) -> Any:
    adapter = adapter_of(column)
    return adapter if isinstance(column, getattr(adapter, "COLUMNS", ())) else arrow


def like(result: Any, columns: Sequence[Any]) -> Any:
    """A result, of the kind of the first column. NumPy's, the barest, give way to others."""
    adapter = min(map(column_adapter, columns), key=lambda a: hasattr(a, "GIVES_WAY"))
    if isinstance(result, pa.ChunkedArray) and all(isinstance(x, pa.Array) for x in columns):
        result = result.chunk(0) if result.num_chunks == 1 else result.combine_chunks()
    return adapter.from_arrow(result, [x for x in columns if column_adapter(x) is adapter])
