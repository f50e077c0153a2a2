"""DuckDB: a function for the SQL of one connection, called on a vector of rows at a time."""

from __future__ import annotations

import contextlib
import functools
import inspect
import uuid
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from udfkit.adapters.hosted import Hosted
from udfkit.errors import InputError

_MAKERS: dict[str, weakref.WeakSet[Any]] = {}
"""The connections on which each name was registered."""
_CALLBACKS: list[Callable[..., Any]] = []
"""DuckDB lets go of one when its cursor closes, yet goes on calling it. Only its code is freed."""


def is_host(host: Any) -> bool:
    return isinstance(host, duckdb.DuckDBPyConnection)


def register(connection: Any, hosted: Hosted) -> Callable[..., Any]:
    name = hosted.name
    if name.lower() in _builtins():
        raise InputError(
            f'DuckDB has a built-in "{name}", and keeps it. Choose another with name=.'
        )
    # DuckDB's one type for a span of time is the interval.
    types = (pa.month_day_nano_interval() if pa.types.is_duration(t) else t for t in hosted.types)
    hosted = replace(hosted, types=tuple(types))
    *parameters, result = _sql_types([*hosted.types, hosted.result])

    def on_vector(*columns: Any) -> pa.Array:
        return hosted(*columns)

    # DuckDB reads the signature, and would take `*columns` to mean any number of any types.
    places = [
        inspect.Parameter(f"a{at}", inspect.Parameter.POSITIONAL_ONLY)
        for at in range(len(parameters))
    ]
    vars(on_vector)["__signature__"] = inspect.Signature(places)
    nulls = FunctionNullHandling.DEFAULT if hosted.is_null_if_null else FunctionNullHandling.SPECIAL
    # Registering again, as in a notebook, replaces the function. Only its maker can remove it.
    makers = _MAKERS.setdefault(name, weakref.WeakSet())
    maker = next((other for other in makers if _shares_database(other, connection)), connection)
    with contextlib.suppress(duckdb.InvalidInputException):
        maker.remove_function(name)
    try:
        maker.create_function(
            name,
            on_vector,
            parameters,
            result,
            type=PythonUDFType.ARROW,
            null_handling=nulls,
            side_effects=hosted.is_volatile,
        )
    except duckdb.Error as error:
        raise InputError(f'DuckDB refuses "{name}": {error}. Try another name=.') from error
    makers.add(maker)
    _CALLBACKS.append(on_vector)
    weakref.finalize(maker, vars(hosted).pop, "executable", None)
    return functools.partial(duckdb.FunctionExpression, name)


def _shares_database(one: Any, other: Any) -> bool:
    """As a cursor does with its connection: then a name that one takes is closed to the other."""
    if one is other:
        return True
    name, taken = f"udfkit_{uuid.uuid4().hex}", []
    try:
        for connection in one, other:
            taken.append(connection.create_function(name, lambda: 0, [], duckdb.sqltype("INT")))
    except duckdb.Error as error:
        return isinstance(error, duckdb.CatalogException)
    finally:
        for connection in taken:
            connection.remove_function(name)
    return False


@functools.cache
def _scratch() -> Any:
    """A query on the user's own connection would discard a result that is being fetched."""
    return duckdb.connect(config={"threads": 1})


@functools.cache
def _builtins() -> frozenset[str]:
    query = "FROM duckdb_functions() SELECT DISTINCT lower(function_name) WHERE function_type IN ?"
    rows = _scratch().cursor().execute(query, [["scalar", "aggregate", "macro"]]).fetchall()
    return frozenset(name for (name,) in rows)


def _sql_types(types: list[pa.DataType]) -> list[Any]:
    table = pa.table({str(at): pa.nulls(0, type) for at, type in enumerate(types)})
    try:
        return list(_scratch().cursor().from_arrow(table).types)
    except duckdb.Error as error:
        raise InputError(f"DuckDB lacks one of the types {', '.join(map(str, types))}") from error
