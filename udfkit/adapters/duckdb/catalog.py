"""What DuckDB's catalog holds: its own names and types, and the functions that are replaced."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from udfkit.errors import InputError

_taken: set[str] = set()
"""The names that were ever registered, in any database."""


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def sql_types(types: Sequence[pa.DataType]) -> list[Any]:
    schema = pa.schema((str(at), type) for at, type in enumerate(types))
    try:
        return list(_scratch().cursor().from_arrow(pa.Table.from_batches([], schema)).types)
    except duckdb.Error as error:
        raise InputError(f"DuckDB lacks one of the types {', '.join(map(str, types))}") from error


@contextlib.contextmanager
def replacing(connection: Any, name: str) -> Iterator[None]:
    """Free a name for the functions that the block makes. A notebook registers one many times."""
    if name.lower() in _builtins():
        raise InputError(
            f'DuckDB has a built-in "{name}", and keeps it. Choose another with name=.'
        )
    try:
        with connection.cursor() as cursor, _no_extension_loaded(cursor, name):
            _remove(connection, cursor, name)
            _taken.add(name.lower())
            yield
    except duckdb.Error as error:
        raise InputError(f'DuckDB refuses "{name}": {error}') from error


def _remove(connection: Any, cursor: Any, name: str) -> None:
    """Only a connection that has made an overload can drop a function, and it drops them all."""
    try:
        connection.remove_function(name)
    except duckdb.CatalogException:  # It has made one, which another has dropped.
        cursor.create_function(name, lambda: 0, [], duckdb.sqltype("INTEGER"))
        connection.remove_function(name)
    except duckdb.InvalidInputException:
        if name.lower() in _taken and not _lack_of(cursor, name):
            cursor.create_function(name, lambda: 0, [], duckdb.sqltype("INTEGER"))
            cursor.remove_function(name)


@contextlib.contextmanager
def _no_extension_loaded(cursor: Any, name: str) -> Iterator[None]:
    """At the mere mention of a name that an extension has, DuckDB would download the extension."""
    query = "SELECT current_setting('autoload_known_extensions')"
    is_needed = _is_in_an_extension(name.lower()) and cursor.execute(query).fetchall()[0][0]
    if is_needed:
        cursor.execute("SET autoload_known_extensions = false")
    try:
        yield
    finally:
        if is_needed:
            cursor.execute("SET autoload_known_extensions = true")


@functools.lru_cache(maxsize=1024)
def _is_in_an_extension(name: str) -> bool:
    return " extension" in _lack_of(_scratch().cursor(), name)


def _lack_of(cursor: Any, name: str) -> str:
    """DuckDB's message, if it has no function of this name."""
    try:
        cursor.sql(f"SELECT {quoted(name)}()")
    except duckdb.Error as error:
        return str(error) if isinstance(error, duckdb.CatalogException) else ""
    return ""


@functools.cache
def _scratch() -> Any:
    """A query on the user's own connection would discard a result that is being fetched."""
    return duckdb.connect(config={"threads": 1, "autoload_known_extensions": False})


@functools.cache
def _builtins() -> frozenset[str]:
    query = (
        "SELECT DISTINCT lower(function_name) FROM duckdb_functions() "
        "WHERE function_type IN ('scalar', 'aggregate', 'macro')"
    )
    return frozenset(name for (name,) in _scratch().cursor().execute(query).fetchall())
