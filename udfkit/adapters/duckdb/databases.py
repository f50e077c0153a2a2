"""Opens databases with a connection of the C API beside Python's, and closes the two together."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import threading
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_uint32, c_void_p
from typing import Any

import duckdb
import pyarrow as pa

from udfkit.adapters.duckdb import capi

LOCK = threading.RLock()
"""Held to use or to close a connection of the C API."""

_MARKER = "udfkit_database"
_open: dict[int, Database] = {}
_numbers = itertools.count()
_opening = threading.local()


def connect(*args: Any, **kwargs: Any) -> duckdb.DuckDBPyConnection:
    """`duckdb.connect`, for a connection whose registered functions run as native code.

    That needs DuckDB 2, and a database that `duckdb.connect` has not opened already. Otherwise
    they are called through DuckDB's Python hook.
    """
    _install()
    handles = _opening.handles = []
    try:
        connection = duckdb.connect(*args, **kwargs)
        database = Database(connection, handles.pop()) if handles else database_of(connection)
    finally:
        del _opening.handles
        for handle in handles:
            _disconnect(handle)
    if database:
        database.close_with(connection)
    return connection


def database_of(connection: Any) -> Database | None:
    """The database of a connection or a cursor, if the C API is connected to it."""
    if not _open:
        return None
    # A query on the connection itself would discard a result that is being fetched.
    with connection.cursor() as cursor, contextlib.suppress(duckdb.CatalogException):
        return _open.get(cursor.execute(f"SELECT {_MARKER}()").fetchone()[0])
    return None


class Database:
    """A connection of the C API. It would hold a file's lock, so it lasts only as Python's do."""

    def __init__(self, connection: Any, handle: int) -> None:
        self.handle, self._users = handle, 0
        self._number = number = next(_numbers)
        # DuckDB lets go of a function when its cursor closes, yet goes on calling it.
        marker = capi.immortal(lambda: number)
        connection.cursor().create_function(_MARKER, marker, [], duckdb.sqltype("BIGINT"))
        _open[number] = self

    def close_with(self, connection: Any) -> None:
        """Stay open until this connection is closed or dropped.

        DuckDB tells nobody of either. But it closes a connection's cursors with it, and a cursor
        then drops the tables that were registered with it.
        """
        cursor, table = connection.cursor(), pa.Table.from_batches([], pa.schema({"": pa.int8()}))
        cursor.register("closing", table)
        with LOCK:
            self._users += 1
        weakref.finalize(table, self._leave)
        weakref.finalize(connection, cursor.close)

    def _leave(self) -> None:
        with LOCK:
            self._users -= 1
            if not self._users and self.handle:
                del _open[self._number]
                handle, self.handle = self.handle, 0
                _disconnect(handle)


def _disconnect(handle: int) -> None:
    capi.call("disconnect", ctypes.byref(c_void_p(handle)))


class _Descriptor(ctypes.Structure):
    """`duckdb_extension_descriptor`, in its first layout."""

    _fields_ = (
        ("version", c_uint32),
        ("set_error", c_void_p),
        ("internal", c_void_p),
        ("name", c_char_p),
        ("extension_version", c_char_p),
        ("api_version", c_char_p),
        ("entry_cpp", c_void_p),
        ("entry_capi_v1", c_void_p),
        ("entry_capi_v2", c_void_p),
    )


class _Access(ctypes.Structure):
    """The start of `duckdb_extension_access`."""

    _fields_ = (
        ("set_error", c_void_p),
        ("get_database", ctypes.CFUNCTYPE(POINTER(c_void_p), c_void_p)),
    )


@capi.callback(c_bool, c_void_p, POINTER(_Access))
def _load(info: int, access: Any) -> bool:
    """The extension's entry point, which every new database calls. It ignores all but ours."""
    if hasattr(_opening, "handles"):
        handle = c_void_p()
        capi.call("connect", access[0].get_database(info)[0], ctypes.byref(handle))
        _opening.handles.append(handle.value)
    return True


@capi.callback(c_int32, POINTER(_Descriptor))
def _describe(descriptor: Any) -> int:
    this = descriptor[0]
    this.version, this.name, this.api_version, this.entry_capi_v1 = 1, b"udfkit", b"v1.5.6", _load
    return 0


@functools.cache
def _install() -> None:
    """Become an extension, which is the one public way to a connection of the C API."""
    if hasattr(capi.LIBRARY, "duckdb_register_static_extension"):
        capi.call("register_static_extension", _describe)
