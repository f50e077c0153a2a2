"""DuckDB: functions for the SQL of one database, called on a vector of rows at a time.

`databases` opens the way to DuckDB's C API, and `native` takes it. Elsewhere, `hook` serves.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import duckdb

from udfkit.adapters import versions

if TYPE_CHECKING:
    from udfkit.adapters.hosted import Hosted

versions.require(duckdb)

TAKES_OVERLOADS = True


def is_host(host: Any) -> bool:
    return isinstance(host, duckdb.DuckDBPyConnection)


def register(connection: Any, hosted: Hosted) -> Callable[..., Any]:
    # Imported on use: it brings the compiler with it, which a mere connection does not need.
    from udfkit.adapters.duckdb import registration

    registration.register(connection, hosted)
    return functools.partial(duckdb.FunctionExpression, hosted.name)
