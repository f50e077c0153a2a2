"""A function of lists as an aggregate: a macro of its name, which collects a group into lists."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from udfkit.adapters.duckdb.catalog import quoted
from udfkit.adapters.hosted import Hosted
from udfkit.registry.coercion import Argument

_macros: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()
"""Those of each connection. They are temporary, so that none is stored in a database's file."""


def define(connection: Any, hosted: Hosted, sql_types: Sequence[Any]) -> None:
    """Define the macro, if the function takes a list. Given lists, it is the plain function."""
    names = [f"argument{at + 1}" for at in range(len(hosted.types))]
    slots = hosted.function.choose(tuple(map(Argument, hosted.types))).slots
    lists = {
        name: (sql_type, getattr(slot.kind, "inner", slot.kind).refuses_null_items)
        for name, type, sql_type, slot in zip(names, hosted.types, sql_types, slots)
        if pa.types.is_list(type)
    }
    if not lists:
        return
    present = " AND ".join(f"{name} IS NOT NULL" for name in lists if lists[name][1]) or "true"
    typed = ", ".join(f"{name} {lists[name][0]}" if name in lists else name for name in names)
    collected = ", ".join(f"list({n}) FILTER ({present})" if n in lists else n for n in names)
    macro, function, plain = (
        quoted(hosted.name),
        f"system.main.{quoted(hosted.name)}",
        ", ".join(names),
    )
    connection.execute(
        f"CREATE TEMPORARY MACRO {macro}({typed}) AS {function}({plain}), "
        f"({plain}) AS {function}({collected})"
    )
    _macros.setdefault(connection, set()).add(hosted.name.lower())


def drop(connection: Any, name: str) -> None:
    if name.lower() in _macros.get(connection, ()):
        connection.execute(f"DROP MACRO IF EXISTS temp.main.{quoted(name)}")
        _macros[connection].remove(name.lower())
