"""A decorated function, called on the columns or the expressions of any library."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from udfkit.adapters import numpy
from udfkit.adapters.columns import column_adapter, is_column, like
from udfkit.errors import InputError
from udfkit.expr import bound, literals, nodes
from udfkit.expr.builder import Expression, call_on
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.function import Function
from udfkit.runtime import dead_tests, frames, originals
from udfkit.runtime.adapter_table import adapter_of
from udfkit.runtime.executable import Executable
from udfkit.runtime.objects import Objects, wanted_types
from udfkit.runtime.plan import query_of
from udfkit.stored import family

Operand: TypeAlias = pa.DataType | nodes.Expr
"""The type of a column, or a literal."""


def is_expression(value: Any) -> bool:
    return isinstance(value, getattr(adapter_of(value), "EXPRESSIONS", ()))


def on_expressions(function: Function[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    first = next(filter(is_expression, (*args, *kwargs.values())))
    values = _with_lists(function, (*args, *kwargs.values()), tuple(kwargs))
    named = dict(zip(kwargs, values[len(args) :]))
    return adapter_of(first).call(function, tuple(values[: len(args)]), named)


def on_columns(function: Function[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """The function's results, for arguments of which some are columns."""
    if not kwargs and (types := plain_types(args)):
        return run(_site(function, types, ()).current(), list(args))
    if kwargs:
        added = {getattr(adapter_of(value), "OWN_KEYWORD", None) for value in args}
        kwargs = {name: value for name, value in kwargs.items() if name not in added}
    keywords = tuple(kwargs)
    values = _with_lists(function, (*args, *kwargs.values()), keywords)
    arrays, objects = to_arrow(function, values, keywords)
    if not arrays:
        return function._on_values(args, kwargs)
    executable = _site(function, operands_of(values, arrays), keywords).current()
    warn_of_dead_tests(executable.written, values, arrays)
    if objects:
        table = pa.Table.from_arrays(list(arrays.values()), schema=executable.written.schema)
        result = originals.run(executable, table, objects).column(0)
    else:
        result = run(executable, list(arrays.values()))
    return like(result, [values[at] for at in arrays])


def plain_types(args: Sequence[Any]) -> tuple[pa.DataType, ...] | None:
    """The arguments' types, if they are all Arrow's own arrays of one length."""
    for arg in args:
        if (
            not isinstance(arg, pa.Array)
            or isinstance(arg, pa.ExtensionArray)
            or len(arg) != len(args[0])
        ):
            return None
    return tuple([arg.type for arg in args])


def _with_lists(
    function: Function[..., Any], values: Sequence[Any], keywords: tuple[str, ...]
) -> list[Any]:
    """The arguments, with the last axis of an array taken for the list that a parameter wants."""
    wanted = _wanted(function, len(values), keywords, *function.definitions)
    return [
        numpy.as_lists(value)
        if isinstance(value, numpy.COLUMNS) and type is not None and family(type) == "list"
        else value
        for value, type in zip(values, wanted)
    ]


def to_arrow(
    function: Function[..., Any], values: Sequence[Any], keywords: tuple[str, ...]
) -> tuple[dict[int, Any], originals.Originals]:
    """Of the arguments that are columns: their arrays by place, of one length; and any objects."""
    arrays, objects = {}, {}
    wanted = _wanted(function, len(values), keywords, *function.definitions)
    for at, value in enumerate(values):
        if is_column(value):
            arrays[at], given = admit(value, wanted[at])
            if given:
                objects[_field_name(at)] = given
    if len(set(map(len, arrays.values()))) > 1:
        lengths = " and ".join(str(len(array)) for array in arrays.values())
        raise InputError(f"the columns given to {function.name} differ in length: {lengths}")
    return arrays, objects


@functools.lru_cache(maxsize=128)
def _wanted(function: Function[..., Any], count: int, keywords: tuple[str, ...], *_: Any) -> Any:
    return wanted_types(function, count, keywords)


def admit(column: Any, wanted: pa.DataType | None = None) -> tuple[Any, Objects | None]:
    array, objects = frames.admit(column_adapter(column), column, wanted)
    # An extension type that is defined in Python is read as its storage, and may have no hash.
    is_python = isinstance(array.type, pa.ExtensionType)
    return array.cast(array.type.storage_type) if is_python else array, objects


def operands_of(values: Sequence[Any], arrays: dict[int, Any]) -> tuple[Operand, ...]:
    return tuple(arrays[at].type if at in arrays else literal(v) for at, v in enumerate(values))


def warn_of_dead_tests(query: bound.Query, values: Sequence[Any], arrays: dict[int, Any]) -> None:
    from_pandas = (at for at in arrays if hasattr(adapter_of(values[at]), "NAN_IS_NULL"))
    if names := [_field_name(at) for at in from_pandas if arrays[at].null_count]:
        dead_tests.warn(query, names)


def _field_name(at: int) -> str:
    return f"argument {at + 1}"


def literal(value: Any) -> nodes.Expr:
    return literals.literal(value[()] if getattr(value, "ndim", None) == 0 else value)


def fixed_result(function: Function[..., Any]) -> pa.DataType | None:
    """The result's type, unless it depends on the arguments."""
    result, *others = {
        d.signature.result.default({}) if d.returns is None else d.returns
        for d in function.definitions
    }
    return result if isinstance(result, pa.DataType) and not others else None


def call_of(
    function: Function[..., Any], operands: Sequence[Operand], keywords: tuple[str, ...] = ()
) -> tuple[pa.Schema, Expression]:
    """A schema with a field for each operand that is a column, and the call on those fields."""
    named = {_field_name(at): operand for at, operand in enumerate(operands)}
    fields = {name: type for name, type in named.items() if isinstance(type, pa.DataType)}
    args = tuple(nodes.Column((name,)) if name in fields else named[name] for name in named)
    return pa.schema(fields), call_on(function, args, keywords)


def compile_call(
    function: Function[..., Any],
    operands: Sequence[Operand],
    keywords: tuple[str, ...] = (),
    raises: bool = True,
    is_live: bool = False,
) -> Executable:
    schema, call = call_of(function, operands, keywords)
    return Executable(
        query_of(schema, {"value": call}, None), raises, (), LoweredFunctions(is_live)
    )


def run(executable: Executable, arrays: Sequence[Any]) -> Any:
    """An array for arrays, and a chunked array if any of them is one."""
    schema = executable.written.schema
    if pa.ChunkedArray in map(type, arrays):
        return executable.on_table(pa.Table.from_arrays(arrays, schema=schema), None).column(0)
    return executable.on_batch(pa.RecordBatch.from_arrays(arrays, schema=schema), None).column(0)


class _Site:
    """One way of calling a function, compiled again only when something that it reads changes."""

    def __init__(
        self, function: Function[..., Any], operands: Sequence[Operand], keywords: tuple[str, ...]
    ) -> None:
        self._call = function, operands, keywords
        self._latest = self._compile()

    def current(self) -> Executable:
        if not self._latest.compiler.session.reads.holds():
            self._latest = self._compile()
        return self._latest

    def _compile(self) -> Executable:
        # A replay may read what compiled code does not, so it must not run a frozen copy.
        executable = compile_call(*self._call, is_live=True)
        executable.compiler.session.reads.constant(self._call[0])  # It may gain overloads.
        return executable


_site = functools.lru_cache(maxsize=128)(_Site)
