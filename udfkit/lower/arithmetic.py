"""Lowers the numeric operators that are a few instructions. `lowlevel` has the rest."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from udfkit.jit import vector_variants
from udfkit.lower.calls import Calls
from udfkit.lower.ir import Builder, float_literal
from udfkit.lower.lattice import lift
from udfkit.lower.overloads import special
from udfkit.lower.types import BOOL, FLOAT, Const, Int, Value, bits_of, constant, known

_EXACT_IN_FLOAT = 54
_GROWING: dict[Any, tuple[str, Callable[[int, int], int]]] = {
    operator.add: ("add", lambda a, b: max(a, b) + 1),
    operator.sub: ("sub", lambda a, b: max(a, b) + 1),
    operator.mul: ("mul", operator.add),
}
_BITWISE = {operator.and_: "and", operator.or_: "or", operator.xor: "xor"}
_COMPARISONS = {
    operator.eq: ("eq", "oeq"),
    operator.ne: ("ne", "une"),
    operator.lt: ("slt", "olt"),
    operator.le: ("sle", "ole"),
    operator.gt: ("sgt", "ogt"),
    operator.ge: ("sge", "oge"),
}


def int_type(value: Value) -> Int | None:
    kind = lift(value.type)
    return Int(2) if kind is BOOL else kind if isinstance(kind, Int) else None


def int_operand(code: Builder, value: Value, part: str = "i64") -> str:
    if isinstance(value.type, Const):
        return str(int(value.type.value))
    return code.resize(value.operand, value.type.parts[0], part, signed=value.type is not BOOL)


def float_operand(code: Builder, value: Value, bits: int = 64) -> str | None:
    """A float, or an integer of at most `bits` bits as one."""
    kind = int_type(value)
    if lift(value.type) is not FLOAT and not (kind and kind.bits <= bits):
        return None
    if isinstance(value.type, Const):
        return float_literal(float(value.type.value))
    if not kind:
        return value.operand
    if kind.bits <= 32:
        return code.emit(f"sitofp i32 {int_operand(code, value, 'i32')} to double")
    return call_operation(code, vector_variants.TO_FLOAT, value.operand)


def call_operation(code: Builder, operation: vector_variants.Operation, *operands: str) -> str:
    code.globals[operation.symbol] = operation.definition()
    arguments = ", ".join(f"i64 {operand}" for operand in operands)
    return code.emit(f"call {operation.result} @{operation.symbol}({arguments})")


def overflowing(code: Builder, verb: str, part: str, x: str, y: str) -> tuple[str, str]:
    """A wrapped result, and whether it overflowed."""
    if verb == "mul" and part == "i64":
        return call_operation(code, vector_variants.PRODUCT, x, y), call_operation(
            code, vector_variants.PRODUCT_OVERFLOWS, x, y
        )
    if verb == "mul":
        pair = f"{{{part}, i1}}"
        both = code.emit(f"call {pair} @llvm.smul.with.overflow.{part}({part} {x}, {part} {y})")
        result, overflowed = (code.emit(f"extractvalue {pair} {both}, {at}") for at in (0, 1))
        return result, overflowed
    result = code.emit(f"{verb} {part} {x}, {y}")
    if y.isdigit():
        bound = (1 << int(part[1:]) - 1) - int(y)
        test = f"sge {part} {x}, {bound}" if verb == "add" else f"slt {part} {x}, {-bound}"
        return result, code.emit(f"icmp {test}") if int(y) else "false"
    # By signs, since LLVM does not vectorise its own overflow intrinsics.
    first = code.emit(f"xor {part} {x}, {result}")
    second = code.emit(f"xor {part} {y}, {result if verb == 'add' else x}")
    return result, code.emit(f"icmp slt {part} {code.emit(f'and {part} {first}, {second}')}, 0")


def grow(code: Calls, target: Any, a: Value, b: Value, limit: int) -> tuple[Value, str | None]:
    """Add, subtract or multiply within `limit` bits. The test for overflow, if that can happen."""
    x, y = int_type(a), int_type(b)
    assert x and y
    verb, width = _GROWING[target]
    bits = width(x.bits, y.bits)
    kind = Int(min(bits, limit), limit)
    part = kind.parts[0]
    left, right = int_operand(code, a, part), int_operand(code, b, part)
    if bits <= limit:
        return Value(kind, (code.emit(f"{verb} {part} {left}, {right}"),)), None
    result, overflowed = overflowing(code, verb, part, left, right)
    return Value(kind, (result,)), overflowed


def _arithmetic(target: Any, code: Calls, a: Value, b: Value) -> Value | None:
    x, y = int_type(a), int_type(b)
    if not (x and y):
        return _floating(_GROWING[target][0], code, a, b)
    limit = max(x.limit, y.limit)
    if code.body.wraps and _GROWING[target][1](x.bits, y.bits) > limit:
        part = f"i{limit}"
        left, right = int_operand(code, a, part), int_operand(code, b, part)
        return Value(
            Int(limit, limit), (code.emit(f"{_GROWING[target][0]} {part} {left}, {right}"),)
        )
    result, overflowed = grow(code, target, a, b, limit)
    if overflowed:
        code.decline_if(overflowed)
    return result


def _floating(verb: str, code: Calls, a: Value, b: Value) -> Value | None:
    if FLOAT not in (lift(a.type), lift(b.type)):
        return None
    x, y = float_operand(code, a), float_operand(code, b)
    return Value(FLOAT, (code.emit(f"f{verb} double {x}, {y}"),)) if x and y else None


def _bitwise(target: Any, code: Calls, a: Value, b: Value) -> Value | None:
    if lift(a.type) is BOOL and lift(b.type) is BOOL:
        left, right = code.operand(a, BOOL), code.operand(b, BOOL)
        return Value(BOOL, (code.emit(f"{_BITWISE[target]} i1 {left}, {right}"),))
    x, y = int_type(a), int_type(b)
    if not (x and y):
        return None
    bits = max(x.bits, y.bits)
    part = Int(bits).parts[0]
    left, right = int_operand(code, a, part), int_operand(code, b, part)
    result = code.emit(f"{_BITWISE[target]} {part} {left}, {right}")
    masks = [bits_of(known(v)) for v in (a, b) if isinstance(v.type, Const) and known(v) >= 0]
    kind = Int(min([bits, *masks]) if target is operator.and_ else bits, max(x.limit, y.limit))
    return Value(kind, (code.resize(result, part, kind.parts[0]),))


def _decided_by_width(target: Any, a: Value, b: Value) -> bool | None:
    """The answer to `<` or the like, if it is the same for all that the types allow."""

    def ends(value: Value) -> tuple[int, int]:
        if isinstance(value.type, Const):
            return known(value), known(value)
        kind = int_type(value)
        assert kind
        return -(1 << kind.bits - 1), (1 << kind.bits - 1) - 1

    answers = {target(x, y) for x in ends(a) for y in ends(b)}
    return answers.pop() if len(answers) == 1 and target not in (operator.eq, operator.ne) else None


def _compare(target: Any, code: Calls, a: Value, b: Value) -> Value | None:
    for_ints, for_floats = _COMPARISONS[target]
    x, y = int_type(a), int_type(b)
    if x and y:
        if (certain := _decided_by_width(target, a, b)) is not None:
            return constant(certain)
        part = Int(max(x.bits, y.bits)).parts[0]
        left, right = int_operand(code, a, part), int_operand(code, b, part)
        return Value(BOOL, (code.emit(f"icmp {for_ints} {part} {left}, {right}"),))
    first, second = (float_operand(code, value, _EXACT_IN_FLOAT) for value in (a, b))
    if first and second:
        return Value(BOOL, (code.emit(f"fcmp {for_floats} double {first}, {second}"),))
    return None


for _table, _handler in ((_GROWING, _arithmetic), (_BITWISE, _bitwise), (_COMPARISONS, _compare)):
    for _target in _table:
        special(_target)(partial(_handler, _target))


def _natural(value: Value) -> int | None:
    is_natural = isinstance(value.type, Const) and value.type.python is int and known(value) >= 0
    return known(value) if is_natural else None


def _shift(code: Calls, verb: str, a: Value, count: Value, kind: Int) -> Value:
    """By a count that trusted code knows to be below the width."""
    part = kind.parts[0]
    masked = code.emit(f"and {part} {int_operand(code, count, part)}, {int(part[1:]) - 1}")
    return Value(kind, (code.emit(f"{verb} {part} {int_operand(code, a, part)}, {masked}"),))


@special(operator.lshift)
def _shift_left(code: Calls, a: Value, b: Value) -> Value | None:
    kind, count = int_type(a), _natural(b)
    if kind and count is not None and count < kind.limit - 1:
        return _arithmetic(operator.mul, code, a, constant(1 << count))
    if kind and int_type(b) and code.body.wraps:
        return _shift(code, "shl", a, b, Int(kind.limit, kind.limit))
    return None


@special(operator.rshift)
def _shift_right(code: Calls, a: Value, b: Value) -> Value | None:
    kind, count = int_type(a), _natural(b)
    if kind and count is not None:
        part, narrower = kind.parts[0], Int(max(kind.bits - count, 1), kind.limit)
        shifted = code.emit(
            f"ashr {part} {int_operand(code, a, part)}, {min(count, kind.bits - 1)}"
        )
        return Value(narrower, (code.resize(shifted, part, narrower.parts[0]),))
    return _shift(code, "ashr", a, b, kind) if kind and int_type(b) and code.body.wraps else None


@special(operator.floordiv)
def _divide_by_constant(code: Calls, a: Value, b: Value) -> Value | None:
    kind, divisor = int_type(a), _natural(b)
    if not kind or not divisor:
        return None
    if divisor.bit_count() == 1 or bits_of(divisor) > kind.bits:
        count = divisor.bit_length() - 1 if divisor.bit_count() == 1 else kind.bits
        return _shift_right(code, a, constant(count))
    if kind.bits > 64:
        return None
    if twos := (divisor & -divisor).bit_length() - 1:
        shifted = _shift_right(code, a, constant(twos))
        return shifted and _divide_by_constant(code, shifted, constant(divisor >> twos))
    # For x < 0, x // d is ~(~x // d). Of 32 bits, that is one multiplication in a 64-bit lane.
    x = int_operand(code, a)
    sign = code.emit(f"ashr i64 {x}, 63")
    magnitude = code.emit(f"xor i64 {x}, {sign}")
    divide = vector_variants.SMALL_QUOTIENT if kind.bits <= 32 else vector_variants.QUOTIENT
    quotient = call_operation(code, divide, magnitude, str(divisor))
    bits = max(kind.bits - divisor.bit_length() + 1, 1)
    return Value(Int(bits, kind.limit), (code.emit(f"xor i64 {quotient}, {sign}"),))


@special(operator.mod)
def _modulo_constant(code: Calls, a: Value, b: Value) -> Value | None:
    kind, divisor = int_type(a), _natural(b)
    if kind and divisor and divisor.bit_count() == 1:
        return _bitwise(operator.and_, code, a, constant(divisor - 1))
    if not (kind and divisor and divisor < 2**63 and (quotient := _divide_by_constant(code, a, b))):
        return None
    product = code.emit(f"mul i64 {quotient.operand}, {divisor}")
    remainder = code.emit(f"sub i64 {int_operand(code, a)}, {product}")
    # The mask changes nothing, but tells LLVM how few bits it must compute.
    remainder = code.emit(f"and i64 {remainder}, {(1 << divisor.bit_length()) - 1}")
    return Value(Int(bits_of(divisor), kind.limit), (remainder,))


@special(operator.neg)
def _negate(code: Calls, a: Value) -> Value | None:
    if a.type is FLOAT:
        return Value(FLOAT, (code.emit(f"fneg double {a.operand}"),))
    return _arithmetic(operator.sub, code, constant(0), a) if int_type(a) else None


@special(operator.invert)
def _invert(code: Calls, a: Value) -> Value | None:
    return _bitwise(operator.xor, code, a, constant(-1))


@special(operator.not_)
def _not(code: Calls, a: Value) -> Value | None:
    return _bitwise(operator.xor, code, a, constant(True)) if a.type is BOOL else None


@special(bool)
def _truth(code: Calls, a: Value) -> Value | None:
    return a if a.type is BOOL else _compare(operator.ne, code, a, constant(0))


@special(float)
def _to_float(code: Calls, a: Value) -> Value | None:
    return Value(FLOAT, (operand,)) if (operand := float_operand(code, a)) else None


@special(int, operator.index)
def _to_int(code: Calls, a: Value, *base: Value) -> Value | None:
    kind = int_type(a)
    return Value(kind, (int_operand(code, a, kind.parts[0]),)) if kind and not base else None
