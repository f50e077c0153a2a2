"""Gives a user's function the user's own objects, where an Arrow column would change them."""

from __future__ import annotations

import copy
import decimal
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from types import CellType, FunctionType
from typing import Any

import pyarrow as pa

from udfkit.errors import InputError
from udfkit.expr import bound
from udfkit.expr.interpreter import interpret
from udfkit.registry.kinds import Kind
from udfkit.runtime.executable import Executable
from udfkit.runtime.objects import Objects

Originals = Mapping[str, Objects]
"""By the name of a column, the objects that it was made from."""


def run(
    executable: Executable, table: pa.Table, originals: Originals, threads: int | None = None
) -> pa.Table:
    """Compiled, unless a function must be given an object. InputError if SQL would be misled."""
    if any(objects.change or objects.lost for objects in originals.values()):
        query, given = on_originals(executable.written, table.column_names, originals)
        if given:
            with decimal.localcontext(executable.compiler.context):
                return interpret(query, table, "raise" if executable.raises else "null", given)
    return executable.on_table(table, threads)


def on_originals(
    query: bound.Query, names: list[str], originals: Originals, always: bool = False
) -> tuple[bound.Query, dict[int, list[Any]]]:
    """The query for the interpreter, on columns of these `names`; and the objects that it reads.

    A function takes the objects of a column if they are all what its annotation says, and either
    `always` or Arrow would change them.
    """
    given: dict[int, list[Any]] = {}

    def is_taken(kind: Kind | None, objects: Objects) -> bool:
        if kind is None or not (always or objects.difference(kind)):
            return False
        return all(map(kind.describes, objects.values))

    def own(arg: bound.Node, takes: Callable[[Objects], bool]) -> bound.Node:
        objects = originals.get(arg.name) if isinstance(arg, bound.Column) else None
        if not isinstance(arg, bound.Column) or objects is None or not takes(objects):
            return arg
        given[~arg.index] = objects.values
        return replace(arg, index=~arg.index)

    def rule(node: bound.Node) -> bound.Node:
        if isinstance(node, bound.Column):
            return replace(node, index=names.index(node.name))
        if isinstance(node, bound.IsNull):  # A conversion that failed has lost even the nulls.
            return replace(node, args=(own(node.args[0], lambda objects: not objects.is_equal),))
        if not isinstance(node, bound.Call) or node.function.builtin or node.function.batch:
            return node
        takers = (partial(is_taken, parameter.kind) for parameter in node.function.parameters)
        args = tuple(map(own, node.args, takers))
        places = [at for at, arg in enumerate(args) if arg is not node.args[at]]
        return replace(node, args=args, function=_taking_objects(node.function, places))

    query = bound.rewrite(query, rule)
    columns = (node for node in bound.walk(query.roots) if isinstance(node, bound.Column))
    for name in (column.name for column in columns if column.index >= 0):
        if name in originals and not originals[name].is_equal:
            raise InputError(f"{name}: {originals[name].change}")
    return query, given


def _taking_objects(function: Any, places: list[int]) -> Any:
    """The function, with no conversion of these arguments. Its body may still change its lists."""
    entry, code = function.entry, function.entry.__code__
    skipped = {code.co_varnames[at].replace("a", "enter"): at for at in places}
    parameters, cells = list(function.parameters), dict(zip(code.co_freevars, entry.__closure__))
    for name, at in skipped.items():
        if name in cells:
            is_nested = pa.types.is_nested(parameters[at].type)
            cells[name] = CellType(copy.deepcopy if is_nested else lambda value: value)
        parameters[at] = replace(parameters[at], type=pa.null())  # An error shows it as it is.
    bare = FunctionType(code, entry.__globals__, closure=tuple(cells.values()))
    return replace(function, entry=bare, parameters=tuple(parameters))
