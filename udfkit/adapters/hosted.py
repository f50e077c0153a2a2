"""A function as another engine holds it: one name, one signature, compiled once."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from udfkit.adapters import calls
from udfkit.errors import InputError
from udfkit.expr import nodes, sql
from udfkit.expr.builder import Expression
from udfkit.registry.coercion import Argument
from udfkit.registry.definition import EMPTY, Definition, Nulls, Slot
from udfkit.registry.function import Function
from udfkit.registry.inferred import is_inferred
from udfkit.runtime.casting import cast
from udfkit.runtime.executable import Executable
from udfkit.runtime.options import OnError, raises
from udfkit.runtime.plan import query_of


@dataclass(frozen=True, eq=False)
class Hosted:
    """From Arrow arrays to an Arrow array. Like a plan, it keeps the constants it first saw.

    With no `types` it is yet to be given them, by `exact`, `overloads` or `specialized`.
    """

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
        hosted = cls(function, name, (), on_error)
        return hosted if types is None else hosted._taking(_given_types(types))

    @property
    def has_exact_types(self) -> bool:
        """Whether they were given, or each annotation stands for one."""
        slots = (slot for d in self.function.definitions for slot in _passed(d))
        return bool(self.types) or not any(map(_inexactness, slots))

    def exact(self) -> Hosted:
        """For a host that holds one signature for a name."""
        if not self.types and (count := len(self.function.definitions)) > 1:
            raise self._needs_types(f"has {count} overloads")
        return self.overloads()[0]

    def overloads(self) -> list[Hosted]:
        if self.types:
            return [self]
        signatures = [_passed(definition) for definition in self.function.definitions]
        if why := next((w for slots in signatures for s in slots if (w := _inexactness(s))), None):
            raise self._needs_types(why)
        return [self._taking([slot.kind.default({}) for slot in slots]) for slots in signatures]

    def specialized(self, arguments: Sequence[tuple[pa.DataType, bool]]) -> Executable:
        """For a call in SQL, given each argument's type and whether it is a constant.

        A constant decimal is a literal such as 0.2, which most parameters take as a float.
        """
        given = [
            Argument(t, is_fraction_literal=c and pa.types.is_decimal(t)) for t, c in arguments
        ]
        schema, call = calls.call_of(self.function, [type for type, _ in arguments])
        args = tuple(
            nodes.Cast((column,), chosen) if argument.is_fraction_literal else column
            for column, argument, chosen in zip(
                call.tree.args, given, self.function.choose(tuple(given)).types
            )
        )
        query = query_of(schema, {"value": Expression(replace(call.tree, args=args))}, None)
        return Executable(query, raises(self.on_error))

    def _taking(self, types: Sequence[Any]) -> Hosted:
        if not types:
            raise InputError(
                f"{self.name} needs an argument: a host gives no other count of the rows"
            )
        return replace(self, types=tuple(types))

    def _needs_types(self, why: str) -> InputError:
        return InputError(
            f"a host takes exact types, but {self.function.name} {why}. "
            "Give its arguments' types, as in types=[pa.decimal128(18, 2), pa.string()]."
        )

    @cached_property
    def executable(self) -> Executable:
        return calls.compile_call(self.function, self.types, raises=raises(self.on_error))

    @property
    def result(self) -> pa.DataType:
        return self.executable.schema.field(0).type

    @property
    def is_volatile(self) -> bool:
        return any(self.executable.compiler(f).is_volatile for f in self.executable.functions)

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


def _passed(definition: Definition) -> list[Slot]:
    """The parameters that a host has arguments for."""

    def is_passed(slot: Slot) -> bool:
        return slot.default is EMPTY or not (slot.constant or slot.keyword_only)

    return list(itertools.takewhile(is_passed, definition.signature.slots))


def _inexactness(slot: Slot) -> str | None:
    if slot.variadic:
        return f"takes any number of {slot.name}"
    if is_inferred(slot.kind):
        return f"has no annotation for `{slot.name}`"
    return f"takes many types for `{slot}`" if slot.kind.default({}) is None else None
