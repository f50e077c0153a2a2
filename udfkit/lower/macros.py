"""Macros: the compiler's services to low-level code, such as raw instructions and constants."""

from __future__ import annotations

import ctypes
import string
from collections.abc import Sequence
from typing import Any

from udfkit.lower import lists, protocol, status
from udfkit.lower.arithmetic import float_operand, int_operand, int_type
from udfkit.lower.body import Body, signature_of
from udfkit.lower.classes import BOXED
from udfkit.lower.convert import convert, materialize
from udfkit.lower.errors import Refusal
from udfkit.lower.function import FunctionEmitter
from udfkit.lower.ir import Effect, typed
from udfkit.lower.keyed import payload_of
from udfkit.lower.lattice import lift, widen
from udfkit.lower.overloads import foldable, macro
from udfkit.lower.types import (
    ADDRESS,
    CONSTANT,
    FIXED,
    FLOAT,
    INT,
    NEVER,
    NONE,
    Const,
    Int,
    List,
    Pointer,
    Record,
    Shape,
    Type,
    Value,
    constant,
    known,
    pack,
    unpack,
    zeros,
)

foldable(Int)


def _operand(code: FunctionEmitter, value: Value, kind: Type) -> str:
    if isinstance(kind, Int) and int_type(value):
        return int_operand(code, value, kind.parts[0])
    if kind is FLOAT and (number := float_operand(code, value)):
        return number
    return "null" if value.type == NONE else code.operand(value, kind)


def instruction(
    template: str, parameters: Sequence[Type], result: Type | None, effect: Effect = Effect.PURE
) -> Any:
    """A primitive of LLVM instructions, one a line. The last gives the result.

    `$0`, `$1`... are the arguments, and `$a`, `$b`... the values of the earlier lines.
    """
    *steps, last = (line.strip() for line in template.strip().splitlines())

    def expand(code: FunctionEmitter, *args: Value) -> Value:
        pairs = enumerate(zip(args, parameters, strict=True))
        names = {str(at): _operand(code, value, kind) for at, (value, kind) in pairs}
        for letter, step in zip(string.ascii_lowercase, steps):
            names[letter] = code.emit(_Template(step).substitute(names), effect)
        if result is None:
            code.do(_Template(last).substitute(names), effect)
            return Value(NONE)
        return Value(result, (code.emit(_Template(last).substitute(names), effect),))

    return macro(expand)


class _Template(string.Template):
    idpattern = "[a-z0-9]"


def external(symbol: str, parameters: Sequence[Any], result: Any) -> Any:
    """A C function of this process. Types are INT, FLOAT, ADDRESS or `ctypes.c_int`.

    LLVM is kept from knowing it: it would turn `pow(x, 2)` into `x * x`, which rounds differently.
    """
    *parts, returns = (
        "void" if kind is None else "i32" if kind is ctypes.c_int else kind.parts[0]
        for kind in (*parameters, result)
    )

    def expand(code: FunctionEmitter, *args: Value) -> Value:
        code.globals[symbol] = f"declare {returns} @{symbol}({', '.join(parts)}) nounwind nobuiltin"
        operands = tuple(
            int_operand(code, value, "i32") if kind is ctypes.c_int else _operand(code, value, kind)
            for value, kind in zip(args, parameters, strict=True)
        )
        call = f"call {returns} @{symbol}({', '.join(typed(tuple(parts), operands))})"
        if result is None:
            code.do(call, Effect.COSTLY)
            return Value(NONE)
        returned = code.emit(call, Effect.COSTLY)
        if result is ctypes.c_int:
            return Value(Int(32), (code.resize(returned, "i32", "i64"),))
        return Value(result, (returned,))

    return macro(expand)


def external_data(symbol: str) -> Any:
    """The address of a C variable of this process."""

    def expand(code: FunctionEmitter) -> Value:
        code.globals[symbol] = f"@{symbol} = external global i8"
        return Value(ADDRESS, (f"@{symbol}",))

    return macro(expand)


@macro
def task_address(code: FunctionEmitter) -> Value:
    """The hidden first argument of every compiled function."""
    return Value(ADDRESS, ("%task",))


@macro
def stack(code: FunctionEmitter, size: Value) -> Value:
    """The address of a constant number of bytes, good until this function returns."""
    return Value(ADDRESS, (code.stack(known(size)),))


@macro
def table(code: FunctionEmitter, data: Value, element: Value | None = None) -> Value:
    """A pointer to constant bytes, or to the ctypes scalars in them."""
    kind = Pointer(known(element) if element else ctypes.c_uint8, "table")
    return Value(kind, (code.static_bytes(bytes(known(data))),))


@macro
def decline(code: FunctionEmitter) -> None:
    """Leave this call to CPython."""
    raise code.fail(status.DECLINED)


@macro
def halt(code: FunctionEmitter, fault: Value) -> None:
    """End this call with a constant status."""
    raise code.fail(known(fault))


@macro
def refuse(code: FunctionEmitter, reason: Value) -> None:
    """Refuse to compile the function that gets here. Only a constant test can guard this."""
    raise Refusal(known(reason))


@macro
def attempt(code: FunctionEmitter, function: Value, *args: Value) -> Value:
    """The status of a call, and its result: meaningless after a failure, None if it has none."""
    signature, defaults = signature_of(known(function))
    bound = signature.bind(args, {}, defaults)
    assert bound is not None
    instance = code.instantiate(Body.of(known(function)), bound)
    outcome, result = code.emit_call(instance, list(bound.values()))
    return pack(
        [
            Value(INT, (outcome,)) if instance.faults else constant(status.OK),
            Value(NONE) if instance.result is NEVER else result,
        ]
    )


@macro
def inside(code: FunctionEmitter, value: Value) -> Value:
    """The fields that represent a value, as a named tuple."""
    if payload_of(value.type):
        value = code.invoke(protocol.as_dict, value)
    value = materialize(code, value)
    if not isinstance(kind := value.type, Record):
        raise Refusal(f"a {kind} has no compiled form")
    if kind.shape.payload is BOXED:
        return pack([code.load(cell) for cell in value.fields])
    return Value(Record(Shape(tuple, kind.shape.names), kind.items), value.parts)


@macro
def assemble(code: FunctionEmitter, kind: Value, fields: Value) -> Value:
    """The record of a given type, from a tuple of its fields."""
    pairs = zip(unpack(fields) or [], known(kind).items, strict=True)
    return Value(known(kind), tuple(x for pair in pairs for x in convert(code, *pair).parts))


@macro
def read_only(code: FunctionEmitter, items: Value) -> Value:
    """A list that stands for an object of the user's, so that a change to it is refused."""
    return Value(List(items.type.children[0], frozenset([FIXED, CONSTANT])), items.parts)


@macro
def is_constant(code: FunctionEmitter, value: Value) -> Value:
    return constant(isinstance(value.type, Const))


@macro
def type_of(code: FunctionEmitter, value: Value) -> Value:
    """A value's `Type`, as a constant. That of a constant is the one that it has in registers."""
    return constant(lift(value.type))


@macro
def general(code: FunctionEmitter, value: Value) -> Value:
    """A value in registers, with nothing known of it but its class."""
    return convert(code, value, widen(value.type))


@macro
def as_type(code: FunctionEmitter, value: Value, kind: Value) -> Value:
    """The same value, as a `Type` that holds it."""
    return convert(code, value, known(kind))


@macro
def blank(code: FunctionEmitter, kind: Value) -> Value:
    """Zeros. Text, bytes and lists point at more zeros, so they can be read, as empty."""
    value = zeros(known(kind))
    if isinstance(value.type, Pointer):
        return value
    pairs = zip(value.type.parts, value.parts)
    parts = (code.static_bytes(b"") if part == "ptr" else zero for part, zero in pairs)
    return Value(value.type, tuple(parts))


@macro
def header_of(code: FunctionEmitter, items: Value) -> Value:
    """The address of a list's (items, length, capacity)."""
    if not (parts := materialize(code, items).parts):
        raise Refusal(f"a {items.type} has no compiled form")
    return Value(ADDRESS, parts)


@macro
def list_at(code: FunctionEmitter, header: Value, element: Value) -> Value:
    """The list of `element` whose header is at an address."""
    return Value(List(known(element), frozenset([FIXED])), header.parts)


@macro
def as_new(code: FunctionEmitter, items: Value) -> Value:
    """A list that nothing else refers to, as if made here. Its items must lie as if widened."""
    return lists.adopt(code, code.site, Value(List(widen(items.type.children[0])), items.parts))


@macro
def empty_list(code: FunctionEmitter, element: Value) -> Value:
    """A new list that starts out able to hold the `Type` given."""
    return lists.new_list(code, code.site, known(element))


@macro
def admit(code: FunctionEmitter, items: Value, *item: Value) -> None:
    """Come before any change to a list, with the item that is to be stored, if any."""
    lists.admit(items.type, item[0].type if item else NEVER)
