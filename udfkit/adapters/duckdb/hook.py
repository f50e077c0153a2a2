"""Functions that DuckDB calls through Python, with each vector of rows as Arrow arrays."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from udfkit.adapters.hosted import Hosted

_callbacks: list[Callable[..., Any]] = []
"""DuckDB lets go of one when its cursor closes, yet goes on calling it. Only its code is freed."""


def register(connection: Any, signatures: Sequence[tuple[Hosted, Sequence[Any]]]) -> None:
    """Add signatures, each with the SQL types of its parameters and then of its result."""
    for number, (hosted, (*parameters, result)) in enumerate(signatures):
        on_vector = _callback(hosted)
        # DuckDB 1.4 leaves nulls out of such a call, then garbles an array as it puts them back.
        is_default = hosted.is_null_if_null and not pa.types.is_nested(hosted.result)
        # A connection makes one function of a name, but another's is added to it as an overload.
        (connection.cursor() if number < len(signatures) - 1 else connection).create_function(
            hosted.name,
            on_vector,
            parameters,
            result,
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.DEFAULT
            if is_default
            else FunctionNullHandling.SPECIAL,
            side_effects=hosted.is_volatile,
        )
        _callbacks.append(on_vector)
        weakref.finalize(connection, vars(hosted).pop, "executable", None)


def _callback(hosted: Hosted) -> Callable[..., pa.Array]:
    def on_vector(*columns: Any) -> pa.Array:
        return hosted(*columns)

    # DuckDB reads the signature, and would take `*columns` to mean any number of any types.
    kind = inspect.Parameter.POSITIONAL_ONLY
    places = [inspect.Parameter(f"a{at}", kind) for at in range(len(hosted.types))]
    vars(on_vector)["__signature__"] = inspect.Signature(places)
    return on_vector
