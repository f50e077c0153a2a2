"""DuckDB's stable C API, which its Python module exports, and its types as Arrow's."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from ctypes import c_bool, c_uint8, c_uint32, c_void_p
from typing import Any, TypeVar

import _duckdb
import pyarrow as pa

from udfkit.errors import InputError

T = TypeVar("T")

LIBRARY = ctypes.CDLL(_duckdb.__file__)

PLAIN_TYPES = {
    1: pa.bool_(),
    2: pa.int8(),
    3: pa.int16(),
    4: pa.int32(),
    5: pa.int64(),
    6: pa.uint8(),
    7: pa.uint16(),
    8: pa.uint32(),
    9: pa.uint64(),
    10: pa.float32(),
    11: pa.float64(),
    12: pa.timestamp("us"),
    13: pa.date32(),
    14: pa.time64("us"),
    15: pa.month_day_nano_interval(),
    17: pa.string(),
    18: pa.binary(),
    20: pa.timestamp("s"),
    21: pa.timestamp("ms"),
    22: pa.timestamp("ns"),
    36: pa.null(),
    39: pa.time64("ns"),
}
"""By their numbers in the enumeration `duckdb_type`, as are the others."""
_DECIMAL, _LIST, _STRUCT, _MAP, _TIMESTAMP_TZ, _ARRAY, _ANY = 19, 24, 25, 26, 31, 33, 34


@functools.cache
def function(name: str, returns: Any = c_void_p) -> Any:
    return ctypes.CFUNCTYPE(returns)((f"duckdb_{name}", LIBRARY))


def call(name: str, *args: Any, returns: Any = c_void_p) -> Any:
    """Call `duckdb_<name>`, with the GIL released. An int is passed as a word."""
    return function(name, returns)(*[c_void_p(a) if isinstance(a, int) else a for a in args])


@contextlib.contextmanager
def owned(kind: str, handle: int) -> Iterator[int]:
    """Destroy the handle, of a `duckdb_<kind>`, afterwards."""
    try:
        yield handle
    finally:
        call(f"destroy_{kind}", ctypes.byref(c_void_p(handle)))


def immortal(value: T) -> T:
    """Keep `value` past Python's exit, since a database may be closed even later."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def callback(returns: Any, *parameters: Any) -> Callable[[Callable[..., Any]], int]:
    """Replace a function by the address at which C can call it."""

    def address(target: Callable[..., Any]) -> int:
        pointer = immortal(ctypes.CFUNCTYPE(returns, *parameters)(target))
        return ctypes.cast(pointer, c_void_p).value or 0

    return address


def any_type() -> Any:
    return owned("logical_type", call("create_logical_type", _ANY))


def parsed_type(connection: int, name: str) -> Any:
    """The logical type of a name that DuckDB itself has written."""
    statement = c_void_p()
    query = f"SELECT NULL::{name}".encode()
    failed = call("prepare", connection, query, ctypes.byref(statement), returns=c_uint32)
    with owned("prepare", statement.value or 0):
        if failed:
            raise InputError(call("prepare_error", statement, returns=ctypes.c_char_p).decode())
        return owned("logical_type", call("prepared_statement_column_logical_type", statement, 0))


def arrow_type(handle: int, zone: Callable[[], str]) -> pa.DataType:
    """The Arrow type for a logical type, which this destroys. KeyError if it is not read."""

    def inner(name: str, *args: int) -> pa.DataType:
        return arrow_type(call(name, handle, *args), zone)

    with owned("logical_type", handle):
        number = call("get_type_id", handle, returns=c_uint32)
        if number == _DECIMAL:
            parts = ("decimal_width", "decimal_scale")
            return pa.decimal128(*(call(part, handle, returns=c_uint8) for part in parts))
        if number == _TIMESTAMP_TZ:
            return pa.timestamp("us", zone())
        if number == _LIST:
            return pa.list_(inner("list_type_child_type"))
        if number == _ARRAY:
            return pa.list_(inner("array_type_child_type"), call("array_type_array_size", handle))
        if number == _MAP:
            return pa.map_(inner("map_type_key_type"), inner("map_type_value_type"))
        if number == _STRUCT:
            places = range(call("struct_type_child_count", handle) or 0)
            names = (_text(call("struct_type_child_name", handle, at)) for at in places)
            return pa.struct(zip(names, (inner("struct_type_child_type", at) for at in places)))
        return PLAIN_TYPES[number]


def arguments(bind_info: int) -> Iterator[tuple[pa.DataType | None, bool]]:
    """Each argument of a call that is being bound: its type, if that is read, and if constant."""

    def zone() -> str:
        context = c_void_p()
        call("scalar_function_get_client_context", bind_info, ctypes.byref(context))
        with owned("client_context", context.value or 0):
            setting = call("client_context_get_config_option", context, b"TimeZone", None)
        with owned("value", setting):
            return _text(call("get_varchar", setting)) if setting else "UTC"

    for at in range(call("scalar_function_bind_get_argument_count", bind_info)):
        with owned("expression", call("scalar_function_bind_get_argument", bind_info, at)) as arg:
            try:
                type = arrow_type(call("expression_return_type", arg), zone)
            except KeyError:
                type = None
            yield type, call("expression_is_foldable", arg, returns=c_bool)


def _text(address: int) -> str:
    text = ctypes.string_at(address).decode()
    call("free", address)
    return text
