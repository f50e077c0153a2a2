"""DuckDB connections in which registered functions run as native code."""

from udfkit.adapters.duckdb.databases import connect

__all__ = ["connect"]
