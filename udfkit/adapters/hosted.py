"""A function as another engine holds it: one name, one signature, compiled once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from udfkit.adapters import calls
from udfkit.errors import InputError
from udfkit.expr import sql
from udfkit.registry.definition import EMPTY, Nulls
from udfkit.registry.function import Function
from udfkit.runtime.casting import cast
from udfkit.runtime.executable import Executable
from udfkit.runtime.plan import OnError, raises


@dataclass(frozen=True, eq=False)
class Hosted:
    """From Arrow arrays to an Arrow array. Like a plan, it keeps the constants it first saw."""

    function: Function[..., Any]
    name: str
    types: tuple[pa.DataType, ...]
    on_error: OnError

    @classmethod
    def of(
        cls,
        function: Function[..., Any],
        name: str | None = None,
        types: Sequence[pa.DataType | str] | None = None,
        on_error: OnError = "raise",
    ) -> Hosted:
        raises(on_error)
        name = function.name if name is None else name
        if not isinstance(name, str) or not name:
            raise InputError(f"name is the function's name in the host, not {name!r}")
        chosen = _annotated_types(function) if types is None else _given_types(types)
        if not chosen:
            raise InputError(f"{name} needs an argument: a host gives no other count of the rows")
        return cls(function, name, chosen, on_error)

    @cached_property
    def executable(self) -> Executable:
        return calls.compile_call(self.function, self.types, raises=raises(self.on_error))

    @property
    def result(self) -> pa.DataType:
        return self.executable.schema.field(0).type

    @property
    def is_volatile(self) -> bool:
        return any(code.is_volatile for code in self.executable.compiler.functions.values())

    @property
    def is_null_if_null(self) -> bool:
        """Whether the result is null exactly where an argument is."""
        definitions = self.function.definitions
        is_plain = all(d.nulls is Nulls.NULL_IF_NULL and not d.batch for d in definitions)
        return is_plain and self.on_error == "raise"

    def __call__(self, *columns: Any) -> pa.Array:
        # A host may hand over another layout of the same values, or its own time zone.
        arrays = [_whole(cast(column, type)) for column, type in zip(columns, self.types)]
        return calls.run(self.executable, arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        from udfkit.registry import pickling

        return pickling.reduce(Hosted, self.function, self.name, self.types, self.on_error)


def _whole(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def _given_types(types: Any) -> tuple[pa.DataType, ...]:
    if not isinstance(types, list | tuple) or not all(
        isinstance(type, pa.DataType | str) for type in types
    ):
        raise InputError(f"types is a list of Arrow types or SQL types' names, not {types!r}")
    return tuple(sql.parse_type(type) if isinstance(type, str) else type for type in types)


def _annotated_types(function: Function[..., Any]) -> tuple[pa.DataType, ...]:
    def ambiguous(why: str) -> InputError:
        return InputError(
            f"a host takes one exact signature, but {function.name} {why}. "
            "Give its arguments' types, as in types=[pa.decimal128(18, 2), pa.string()]."
        )

    if len(function.definitions) > 1:
        raise ambiguous(f"has {len(function.definitions)} overloads")
    types = []
    for slot in function.definitions[0].signature.slots:
        if slot.default is not EMPTY and (slot.constant or slot.keyword_only):
            break
        if slot.variadic:
            raise ambiguous(f"takes any number of {slot.name}")
        if (type := slot.kind.default({})) is None:
            raise ambiguous(f"takes many types for `{slot}`")
        types.append(type)
    return tuple(types)
