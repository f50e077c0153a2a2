"""Chooses a function's signatures in DuckDB, and the route for each."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import duckdb
import pyarrow as pa

from udfkit.adapters import calls
from udfkit.adapters.duckdb import aggregates, catalog, databases, hook
from udfkit.adapters.hosted import Hosted
from udfkit.errors import InputError
from udfkit.stored import logical


def register(connection: Any, hosted: Hosted) -> None:
    try:
        database = databases.database_of(connection)
    except duckdb.Error as error:
        raise InputError(f'DuckDB refuses "{hosted.name}": {error}') from error
    if database:
        from udfkit.adapters.duckdb import native  # Only DuckDB 2 has all that it calls.

    result = calls.fixed_result(hosted.function)
    is_open = database is not None and not hosted.has_exact_types
    is_generic = is_open and result is not None and native.takes([], result)
    # All is compiled first, so that a function that is refused leaves the old one in place.
    signatures = [] if is_generic else _signatures(hosted)
    with databases.LOCK, catalog.replacing(connection, hosted.name):
        aggregates.drop(connection, hosted.name)
        handle = database.handle if database else 0
        natives = [s for s in signatures if handle and native.takes(s[0].types, s[0].result)]
        hook.register(connection, [s for s in signatures if s not in natives])
        for signature in natives:
            native.register(handle, *signature)
        if is_generic:
            native.register_generic(handle, hosted, *catalog.sql_types([result]))
        elif len(signatures) == 1:
            aggregates.define(connection, *signatures[0])


def _signatures(hosted: Hosted) -> list[tuple[Hosted, list[Any]]]:
    """Each overload that DuckDB can tell from those before it, with its SQL types."""
    signatures: dict[str, tuple[Hosted, list[Any]]] = {}
    for overload in hosted.overloads():
        overload = replace(overload, types=tuple(map(_held, overload.types)))
        types = catalog.sql_types([*overload.types, overload.result])
        signatures.setdefault(str(types[:-1]), (overload, types))
    return list(signatures.values())


def _held(type: pa.DataType) -> pa.DataType:
    """DuckDB has one layout for each type, and its one type for a span of time is the interval."""
    return pa.month_day_nano_interval() if pa.types.is_duration(type) else logical(type)
