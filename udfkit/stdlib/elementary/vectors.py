"""Vectors of floats, with Python's operators. A float among the operands stands for every lane."""

import operator
import struct
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from udfkit import system
from udfkit.lower import INT, Effect, compile_time, instruction, macro
from udfkit.lower.arithmetic import float_operand
from udfkit.lower.overloads import special
from udfkit.lower.types import Scalar, Value, known, pack

__udfkit_unchecked__ = True

_LANES = system.processor().lanes
WIDTH = 4 * _LANES
"""Four registers: so many independent chains hide the latency of one another's steps."""

ROUNDER = 1.5 * 2.0**52
"""Adding this rounds a float to an integer, and leaves that in the low bits of the sum."""

Floats: TypeAlias = Any
Flags: TypeAlias = Any
Estimate: TypeAlias = tuple[Floats, Floats, Flags]
"""A float, a much smaller one to add to it, and the lanes in which that sum is accurate."""

_F, _I, _B = (f"<{_LANES} x {kind}>" for kind in ("double", "i64", "i1"))
_REGISTERS = range(WIDTH // _LANES)
_FLOATS = Scalar((_F,) * len(_REGISTERS), type("Floats", (), {}))
_FLAGS = Scalar((_B,) * len(_REGISTERS), type("Flags", (), {}))


@macro
def splat(code: Any, number: Value) -> Value:
    first = code.emit(f"insertelement {_F} poison, double {float_operand(code, number)}, i32 0")
    return Value(_FLOATS, (_shuffle(code, first, first, _LANES, [0] * _LANES),) * len(_REGISTERS))


def _shuffle(code: Any, first: str, second: str, width: int, order: Sequence[int]) -> str:
    kind, lanes = f"<{width} x double>", ", ".join(f"i32 {lane}" for lane in order)
    mask = f"<{len(order)} x i32> <{lanes}>"
    return str(code.emit(f"shufflevector {kind} {first}, {kind} {second}, {mask}"))


def _expand(template: str, result: Scalar, code: Any, *args: Value) -> Value | None:
    """Apply a template of `instruction` to each register in turn."""
    if not any(arg.type in (_FLOATS, _FLAGS) for arg in args):
        return None
    vectors = [arg if arg.type in (_FLOATS, _FLAGS) else splat.expand(code, arg) for arg in args]
    kinds = [Scalar(vector.type.parts[:1], object) for vector in vectors]
    step = instruction(template, kinds, Scalar(result.parts[:1], object))
    registers = zip(*(vector.parts for vector in vectors))
    operands = ([Value(kind, (part,)) for kind, part in zip(kinds, each)] for each in registers)
    return Value(result, tuple(step.expand(code, *each).operand for each in operands))


def _lanewise(template: str, result: Scalar = _FLOATS) -> Any:
    return macro(partial(_expand, template, result))


def _bitwise(verb: str) -> Any:
    """An integer instruction, on the bits of floats."""
    return _lanewise(
        f"bitcast {_F} $0 to {_I}\n bitcast {_F} $1 to {_I}\n"
        f"{verb} {_I} $a, $b\n bitcast {_I} $c to {_F}"
    )


for _operator, _template, _result in (
    (operator.add, f"fadd {_F} $0, $1", _FLOATS),
    (operator.sub, f"fsub {_F} $0, $1", _FLOATS),
    (operator.mul, f"fmul {_F} $0, $1", _FLOATS),
    (operator.truediv, f"fdiv {_F} $0, $1", _FLOATS),
    (operator.neg, f"fneg {_F} $0", _FLOATS),
    (abs, f"call {_F} @llvm.fabs.v{_LANES}f64({_F} $0)", _FLOATS),
    (operator.lt, f"fcmp olt {_F} $0, $1", _FLAGS),
    (operator.gt, f"fcmp ogt {_F} $0, $1", _FLAGS),
    (operator.eq, f"fcmp oeq {_F} $0, $1", _FLAGS),
    (operator.and_, f"and {_B} $0, $1", _FLAGS),
    (operator.or_, f"or {_B} $0, $1", _FLAGS),
):
    special(_operator, fold=False)(partial(_expand, _template, _result))

_fused = _lanewise(f"call {_F} @llvm.fma.v{_LANES}f64({_F} $0, {_F} $1, {_F} $2)")
sqrt = _lanewise(f"call {_F} @llvm.sqrt.v{_LANES}f64({_F} $0)")
where = _lanewise(f"select {_B} $0, {_F} $1, {_F} $2")
add_bits, subtract_bits, and_bits, or_bits, xor_bits, shift_up, shift_down = map(
    _bitwise, ("add", "sub", "and", "or", "xor", "shl", "lshr")
)


@macro
def in_step(code: Any, values: Value) -> Value:
    """The same values, through an empty instruction that needs all of their registers at once.

    Otherwise LLVM, to save registers, finishes one chain before it starts the next. On ARM each
    part is two registers, which already make two chains.
    """
    if system.processor().is_arm:
        return values
    kind, count = f"{{{', '.join(values.type.parts)}}}", len(values.parts)
    ties = ",".join(["=v"] * count + [str(at) for at in range(count)])
    operands = ", ".join(f"{_F} {part}" for part in values.parts)
    joined = code.emit(f'call {kind} asm "", "{ties}"({operands}) nounwind memory(none)')
    return Value(
        _FLOATS, tuple(code.emit(f"extractvalue {kind} {joined}, {at}") for at in range(count))
    )


def fma(a: Floats, b: Floats, c: Floats) -> Floats:
    return in_step(_fused(a, b, c))


@macro
def as_mask(code: Any, flags: Value) -> Value:
    """A bit for each lane."""
    mask = "0"
    for part in reversed(flags.parts):
        few = f"i{_LANES}"
        own = code.resize(code.emit(f"bitcast {_B} {part} to {few}"), few, "i64", signed=False)
        mask = code.emit(f"or i64 {code.emit(f'shl i64 {mask}, {_LANES}')}, {own}")
    return Value(INT, (mask,))


def every(flags: Flags) -> bool:
    return as_mask(flags) == 2**WIDTH - 1


def _places(code: Any, start: str) -> list[str]:
    return [code.emit(f"getelementptr {_F}, ptr {start}, i64 {at}") for at in _REGISTERS]


@macro
def load(code: Any, address: Value) -> Value:
    loads = (f"load {_F}, ptr {place}, align 8" for place in _places(code, address.operand))
    return Value(_FLOATS, tuple(code.emit(each, Effect.COSTLY) for each in loads))


@macro
def store(code: Any, address: Value, values: Value) -> None:
    for place, part in zip(_places(code, address.operand), values.parts):
        code.do(f"store {_F} {part}, ptr {place}, align 8", Effect.COSTLY)


@compile_time
def bits(pattern: int) -> float:
    """The float that has these bits, as an operand of the above."""
    return float(struct.unpack("d", struct.pack("Q", pattern))[0])


def times_sign(value: Floats, signed: Floats) -> Floats:
    return xor_bits(value, and_bits(signed, -0.0))


def polynomial(x: Floats, coefficients: tuple[float, ...]) -> Floats:
    """Horner's rule, from the highest power down."""
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


def exact_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """A product, and what rounding it lost."""
    product = a * b
    return product, fma(a, b, -product)


def exact_sum(large: Floats, small: Floats) -> tuple[Floats, Floats]:
    """A sum, and what rounding it lost. `large` may also be zero."""
    total = large + small
    return total, (large - total) + small


def exact_fma(a: Floats, b: Floats, large: Floats) -> tuple[Floats, Floats]:
    """`a * b + large`, and what rounding it lost, if the product is no more than half the size."""
    total = fma(a, b, large)
    return total, fma(a, b, large - total)


class Table(NamedTuple):
    """Rows of an even number of floats. The count of rows is a power of two."""

    data: bytes
    columns: int

    @staticmethod
    def of(rows: Sequence[Sequence[float]]) -> "Table":
        return Table(b"".join(struct.pack(f"{len(row)}d", *row) for row in rows), len(rows[0]))


@macro
def look_up(code: Any, table: Value, index: Value) -> Value:
    """The columns of the rows that the low bits of each lane choose.

    Loading each row by pairs and then transposing is several times faster than AVX2's gathers.
    """
    data, columns = known(table)
    start, row_size = code.static_bytes(data), 8 * columns
    found: list[list[str]] = [[] for _ in range(columns)]
    for part in index.parts:
        offsets = _row_offsets(code, part, len(data) // row_size, row_size)
        rows = [code.emit(f"getelementptr i8, ptr {start}, i64 {offset}") for offset in offsets]
        for column in range(0, columns, 2):
            places = (code.emit(f"getelementptr double, ptr {row}, i64 {column}") for row in rows)
            pairs = [code.emit(f"load <2 x double>, ptr {place}") for place in places]
            even, odd = _joined(code, pairs[::2]), _joined(code, pairs[1::2])
            for first in (0, 1):
                order = [at + side for at in range(first, _LANES, 2) for side in (0, _LANES)]
                found[column + first].append(_shuffle(code, even, odd, _LANES, order))
    return pack([Value(_FLOATS, tuple(parts)) for parts in found])


def _joined(code: Any, pairs: list[str]) -> str:
    if (count := len(pairs)) == 1:
        return pairs[0]
    halves = _joined(code, pairs[: count // 2]), _joined(code, pairs[count // 2 :])
    return _shuffle(code, *halves, count, range(2 * count))


def _row_offsets(code: Any, register: str, count: int, size: int) -> list[str]:
    """Volatile, since lanes reach integer registers faster through memory than one by one."""
    words = code.emit(f"bitcast {_F} {register} to {_I}")
    rows = code.emit(f"and {_I} {words}, splat (i64 {count - 1})")
    offsets, spilled = code.emit(f"mul {_I} {rows}, splat (i64 {size})"), code.stack(8 * _LANES)
    code.do(f"store volatile {_I} {offsets}, ptr {spilled}, align 16", Effect.COSTLY)
    places = (code.emit(f"getelementptr i64, ptr {spilled}, i64 {lane}") for lane in range(_LANES))
    return [code.emit(f"load volatile i64, ptr {place}") for place in places]
