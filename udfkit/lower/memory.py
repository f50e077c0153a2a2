"""Pointers: arithmetic in elements as in C, indexing, and the fields of ctypes structures."""

from __future__ import annotations

import ctypes
import operator
from functools import partial
from typing import Any

from udfkit.lower import protocol
from udfkit.lower.arithmetic import float_operand, int_operand, int_type
from udfkit.lower.calls import METHOD, Calls
from udfkit.lower.convert import convert
from udfkit.lower.errors import Refusal, Unreachable
from udfkit.lower.ir import Effect, in_region
from udfkit.lower.overloads import macro, special
from udfkit.lower.types import (
    ADDRESS,
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    Int,
    Pointer,
    Type,
    Value,
    constant,
    known,
    record,
)

_COMPARISONS = {
    operator.eq: "eq",
    operator.ne: "ne",
    operator.lt: "ult",
    operator.le: "ule",
    operator.gt: "ugt",
    operator.ge: "uge",
}


@macro
def _view(code: Calls, pointer: Value, element: Value, region: Value | None = None) -> Value:
    assert isinstance(pointer.type, Pointer)
    return Value(Pointer(known(element), known(region) if region else ""), pointer.parts)


def _size(element: Any) -> int:
    return element.size if isinstance(element, Type) else ctypes.sizeof(element)


def _access(kind: Pointer) -> str:
    """Nothing is taken to be aligned: Arrow's buffers need not be."""
    return f"align 1, {in_region(kind.region)}" if kind.region else "align 1"


def _offset(code: Calls, address: str, size: int) -> str:
    return code.emit(f"getelementptr i8, ptr {address}, i64 {size}", size=0) if size else address


def _scalar(element: Any) -> tuple[str, Type]:
    """A ctypes scalar's form in memory, and its type in registers."""
    if issubclass(element, ctypes._Pointer):
        return "ptr", Pointer(element._type_)
    if element._type_ in "PO":
        return "ptr", ADDRESS
    if element._type_ in "fd":
        return "float" if element._type_ == "f" else "double", FLOAT
    bits = 8 * ctypes.sizeof(element)
    return f"i{bits}", Int(min(bits + element._type_.isupper(), 64))


def load(code: Calls, pointer: Value) -> Value:
    kind = pointer.type
    assert isinstance(kind, Pointer)
    element = kind.element

    def read(part: str, offset: int = 0) -> str:
        address = _offset(code, pointer.operand, offset)
        return code.emit(f"load {part}, ptr {address}, {_access(kind)}", Effect.COSTLY)

    if element is NEVER:  # The list is empty, so the test before this load has failed.
        code.do("unreachable", Effect.COSTLY)  # Costly, so that a failure put off is acted on.
        raise Unreachable
    if isinstance(element, Type):
        return Value(element, tuple(map(read, element.parts, element.offsets)))
    if issubclass(element, ctypes.Structure):
        return pointer
    if issubclass(element, ctypes.Array):
        return Value(Pointer(element._type_, kind.region), pointer.parts)
    part, result = _scalar(element)
    operand = read(part)
    if isinstance(result, Int):
        operand = code.resize(operand, part, "i64", signed=element._type_.islower())
    elif part == "float":
        operand = code.emit(f"fpext float {operand} to double")
    return Value(result, (operand,))


def store(code: Calls, pointer: Value, value: Value) -> Value:
    kind = pointer.type
    assert isinstance(kind, Pointer)

    def write(part: str, operand: str | None, offset: int = 0) -> None:
        address = _offset(code, pointer.operand, offset)
        code.do(f"store {part} {operand}, ptr {address}, {_access(kind)}", Effect.COSTLY)

    if isinstance(element := kind.element, Type):
        for triple in zip(element.parts, convert(code, value, element).parts, element.offsets):
            write(*triple)
        return Value(NONE)
    part, held = _scalar(element)
    if isinstance(held, Int) and int_type(value):
        write(part, int_operand(code, value, part))
    elif held is FLOAT and (number := float_operand(code, value)):
        write(part, code.emit(f"fptrunc double {number} to float") if part == "float" else number)
    else:
        write(part, "null" if value.type == NONE else code.operand(value, held))
    return Value(NONE)


@special(operator.add)
def _advance(code: Calls, pointer: Value, count: Value) -> Value | None:
    if not isinstance(pointer.type, Pointer) or not int_type(count):
        return None
    step, index = f"[{_size(pointer.type.element)} x i8]", int_operand(code, count)
    address = code.emit(f"getelementptr {step}, ptr {pointer.operand}, i64 {index}")
    return Value(pointer.type, (address,))


@special(operator.sub)
def _retreat(code: Calls, pointer: Value, other: Value) -> Value | None:
    """A pointer less a count of elements, or the bytes between two pointers."""
    if not isinstance(pointer.type, Pointer):
        return None
    if isinstance(other.type, Pointer):
        return code.invoke(operator.sub, code.invoke(int, pointer), code.invoke(int, other))
    return _advance(code, pointer, code.invoke(operator.neg, other))


def _compare(predicate: str, code: Calls, a: Value, b: Value) -> Value | None:
    if not (isinstance(a.type, Pointer) and isinstance(b.type, Pointer)):
        return None
    return Value(BOOL, (code.emit(f"icmp {predicate} ptr {a.operand}, {b.operand}"),))


for _target, _predicate in _COMPARISONS.items():
    special(_target)(partial(_compare, _predicate))


@special(bool)
def _is_not_null(code: Calls, pointer: Value) -> Value | None:
    return _compare("ne", code, pointer, Value(ADDRESS, ("null",)))


@special(int)
def _as_integer(code: Calls, pointer: Value, *base: Value) -> Value | None:
    if not isinstance(pointer.type, Pointer):
        return None
    return Value(INT, (code.emit(f"ptrtoint ptr {pointer.operand} to i64"),))


@special(operator.getitem)
def _get_item(code: Calls, pointer: Value, index: Value) -> Value | None:
    address = _advance(code, pointer, index)
    return address and load(code, address)


@special(operator.setitem, fold=False)
def _set_item(code: Calls, pointer: Value, index: Value, value: Value) -> Value | None:
    address = _advance(code, pointer, index)
    return address and store(code, address, value)


def _field(code: Calls, pointer: Value, name: str) -> Value:
    assert isinstance(pointer.type, Pointer)
    structure = pointer.type.element
    fields = dict(getattr(structure, "_fields_", ()))
    if name not in fields:
        raise Refusal(f"{structure} has no field {name!r}")
    address = _offset(code, pointer.operand, getattr(structure, name).offset)
    return Value(Pointer(fields[name], f"{structure.__name__}.{name}"), (address,))


@special(protocol.pointer_field, fold=False)
def _get_field(code: Calls, pointer: Value, name: Value) -> Value:
    if known(name) == "view":
        return record(METHOD, [constant(_view), pointer])
    return load(code, _field(code, pointer, known(name)))


@special(setattr, fold=False)
def _set_field(code: Calls, pointer: Value, name: Value, value: Value) -> Value | None:
    if not isinstance(pointer.type, Pointer):
        raise Refusal(f"an attribute of a {pointer.type} is assigned")
    return store(code, _field(code, pointer, known(name)), value)
