"""One module for each library that holds users' data, imported when one of its objects is met.

An adapter has whichever of these its library has a use for:

    COLUMNS, to_arrow(column), from_arrow(result, columns)   its columns, to Arrow and back
    objects(column, wanted)                                  a list, if a column has Python objects
    EXPRESSIONS, call(function, args, kwargs)                a call on its own lazy expressions
    frame(data)                                              a `frames.Frame`, or None
    DATASETS, schema(dataset), run(plan, dataset, threads)   data that stays on its cluster
    is_host(host), register(host, hosted)                    a `Hosted` function, under its name
    TAKES_OVERLOADS                                          if that may come with no types yet
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.registry.function import CALLERS, Caller, Function
from udfkit.runtime.adapter_table import ADAPTERS, adapter_of

if TYPE_CHECKING:
    from udfkit.runtime.options import OnError

_MODULES = {
    "pyarrow": "compute",
    "numpy": "numpy",
    "pandas": "pandas",
    "polars": "polars",
    "_duckdb": "duckdb",
    "duckdb": "duckdb",
    "datafusion": "datafusion",
    "pyspark": "spark",
    "ray": "ray",
}
ADAPTERS.update({package: f"{__name__}.{name}" for package, name in _MODULES.items()})


@functools.cache
def _calls() -> Any:
    """Imported on use: it brings the compiler with it."""
    return import_module(f"{__name__}.calls")


CALLERS.append(Caller(lambda x: _calls().is_expression(x), lambda *x: _calls().on_expressions(*x)))


def register(
    function: Function[..., Any],
    host: Any,
    *,
    name: str | None = None,
    types: Sequence[pa.DataType | str] | None = None,
    on_error: OnError = "raise",
) -> Any:
    """Compile a function, and make it callable by name in another engine.

    host: a DuckDB connection, a DataFusion context, a Spark session, or `pyarrow.compute`.
    name: by default, the function's own.
    types: the arguments' Arrow or SQL types; by default, those that the annotations stand for.
        Parameters past the last of them take their defaults.
    on_error: "null" gives null for a row that fails.

    The result builds a call in the host's own expressions, for use outside SQL.
    """
    from udfkit.adapters.hosted import Hosted

    if not isinstance(function, Function):
        kind = type(function).__name__
        raise InputError(f"register takes a function decorated with @uk.udf first, not a {kind}")
    if getattr(host, "__name__", None) == "pyarrow.compute":
        host = host.function_registry()
    adapter = adapter_of(host)
    if not hasattr(adapter, "is_host") or not adapter.is_host(host):
        raise InputError(
            "a host is a DuckDB connection, a DataFusion context, a Spark session or "
            f"pyarrow.compute, not a {type(host).__name__}. "
            "NumPy, pandas and Polars need no registration: call the function on their columns."
        )
    hosted = Hosted.of(function, name, types, on_error)
    return adapter.register(host, hosted if hasattr(adapter, "TAKES_OVERLOADS") else hosted.exact())
