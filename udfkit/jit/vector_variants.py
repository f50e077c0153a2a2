"""Operations that a vectorised loop calls until LLVM has chosen its width, and only then inlines.

AVX2 cannot multiply, divide or convert 64-bit integers, so one such operation would keep a whole
loop scalar. But most 64-bit columns hold small numbers. Each vector form tests all of its lanes at
once, and does them one by one only if some lane is large. Both ways give the same result.
"""

import re
from typing import NamedTuple

from udfkit import system

LANES_OF_REGISTER = system.processor().lanes
_ATTRIBUTES = "nounwind willreturn speculatable memory(none)"
_WAY = """{large}
  %any = call i64 @llvm.vector.reduce.or.v{lanes}i64({{i64}} %large)
  %is_short = icmp eq i64 %any, 0
  br i1 %is_short, label %short, label %other, !prof !{{{{!"branch_weights", i32 99, i32 1}}}}
short:
  {short}
  ret RESULT %r
other:
  """


class Operation(NamedTuple):
    """In its IR, `%x` and `%y` are the operands, and the last line of each way defines `%r`.

    `{i64}` is that type or a vector of it, as are the others. `{lanes}` marks a vector intrinsic.
    """

    name: str
    result: str
    arity: int
    general: str
    ways: tuple[tuple[str, str], ...] = ()
    """Shorter ways, in order. The first part of each defines `%large`, which is zero in each lane
    that the second can take."""
    step: int = 1
    """A line of a short way that has `#` in it is repeated for lanes that are so far apart."""

    @property
    def symbol(self) -> str:
        return f"late.{self.name}"

    def definition(self) -> str:
        """For one value at a time."""
        return self._define(0, f"{self.general}\n  ret {{{self.result}}} %r")

    def declarations(self, lanes: int) -> str:
        variant = f"_ZGV_LLVM_N{lanes}{'v' * self.arity}_{self.symbol}({self.symbol}.{lanes})"
        return (
            f'declare {self._signature(0)} "vector-function-abi-variant"="{variant}"\n'
            f"declare {self._signature(lanes)}"
        )

    def vector_definition(self, lanes: int) -> str:
        body, firsts = "", range(0, lanes, self.step)
        for large, short in self.ways:
            lines = (x.replace("#", str(at)) for x in short.splitlines() for at in firsts)
            way = _WAY.format(large=large, short="\n".join(dict.fromkeys(lines)), lanes=lanes)
            body += re.sub(
                r"(%(?![xy]\b)[a-z]\w*|^[a-z]+(?=:))", rf"\1.{len(body)}", way, flags=re.M
            )
        body += f"{self.general}\n  ret RESULT %r"
        return self._define(lanes, body.replace("RESULT", f"{{{self.result}}}"))

    def _signature(self, lanes: int) -> str:
        operands = ", ".join(f"{{i64}} %{name}" for name in "xy"[: self.arity])
        suffix = f".{lanes}" if lanes else ""
        return _typed(f"{{{self.result}}} @{self.symbol}{suffix}({operands}) {_ATTRIBUTES}", lanes)

    def _define(self, lanes: int, body: str) -> str:
        return f"define {self._signature(lanes)} alwaysinline {{\n  {_typed(body, lanes)}\n}}"


def _typed(text: str, lanes: int) -> str:
    kinds = "i1", "i32", "i64", "double"
    types = {kind: f"<{lanes} x {kind}>" if lanes else kind for kind in kinds}
    text = text if lanes else re.sub(r"splat \(\w+ (\S+)\)", r"\1", text)
    return text.format(**types, lanes=f"v{lanes}" if lanes else "")


_PAST_32_BITS = f"""%u = add {{i64}} %x, splat (i64 {2**31})
  %v = add {{i64}} %y, splat (i64 {2**31})
  %w = or {{i64}} %u, %v
  %large = and {{i64}} %w, splat (i64 {-(2**32)})"""
_ROUNDER = 0x4338_0000_0000_0000
"""The bits of 1.5 * 2**52, whose last place is 1: to add to them is to add to the float."""

_SMALL_PRODUCT = """%a = shl {i64} %x, splat (i64 32)
  %b = shl {i64} %y, splat (i64 32)
  %c = ashr {i64} %a, splat (i64 32)
  %d = ashr {i64} %b, splat (i64 32)
  %r = mul {i64} %c, %d"""
PRODUCT = Operation(
    "product", "i64", 2, "%r = mul {i64} %x, %y", ((_PAST_32_BITS, _SMALL_PRODUCT),)
)
PRODUCT_OVERFLOWS = Operation(
    "product_overflows",
    "i1",
    2,
    """%p = call {{{i64}, {i1}}} @llvm.smul.with.overflow.{lanes}i64({i64} %x, {i64} %y)
  %r = extractvalue {{{i64}, {i1}}} %p, 1""",
    ((_PAST_32_BITS, "%r = and {i1} zeroinitializer, zeroinitializer"),),
)


def _past(bits: int) -> str:
    return f"%w = or {{i64}} %x, %y\n  %large = and {{i64}} %w, splat (i64 {-(2**bits)})"


_BY_INVERSE = f"""%zeros = call {{i64}} @llvm.ctlz.{{lanes}}i64({{i64}} %y, i1 true)
  %shift = sub {{i64}} splat (i64 {31 + 64}), %zeros
  %power = shl {{i64}} splat (i64 1), %shift
  %under = udiv {{i64}} %power, %y
  %inverse = add {{i64}} %under, splat (i64 1)
  %small = and {{i64}} %x, splat (i64 {2**31 - 1})
  %product = mul {{i64}} %small, %inverse
  %r = lshr {{i64}} %product, %shift"""
_BY_FLOATS = f"""%half = lshr {{i64}} %y, splat (i64 1)
  %a = sub {{i64}} splat (i64 {_ROUNDER}), %half
  %b = add {{i64}} %x, %a
  %c = bitcast {{i64}} %b to {{double}}
  %centred = fsub {{double}} %c, splat (double {_ROUNDER:#x})
  %d = uitofp {{i64}} %y to {{double}}
  %inverse = fdiv {{double}} splat (double 1.0), %d
  %e = fmul {{double}} %centred, %inverse
  %f = fadd {{double}} %e, splat (double {_ROUNDER:#x})
  %g = bitcast {{double}} %f to {{i64}}
  %r = sub {{i64}} %g, splat (i64 {_ROUNDER})"""
"""For an odd y, x // y is (x - y // 2) / y to the nearest, which is at least 0.5 / y from a tie.
Below 2**50, the two roundings of a product by the inverse cannot move it so far."""
SMALL_QUOTIENT = Operation("small_quotient", "i64", 2, _BY_INVERSE)
"""Of numbers under 2**31, by a constant that is not zero. It needs no vector variant."""
QUOTIENT = Operation(
    "quotient",
    "i64",
    2,
    "%r = udiv {i64} %x, %y",
    ((_past(31), _BY_INVERSE), (_past(50), _BY_FLOATS)),
)
"""Unsigned, and by an odd constant, whose inverse LLVM therefore folds."""
_PAST_52_BITS = f"""%u = add {{i64}} %x, splat (i64 {2**51})
  %large = and {{i64}} %u, splat (i64 {-(2**52)})"""
_BY_ROUNDER = f"""%a = add {{i64}} %x, splat (i64 {_ROUNDER})
  %b = bitcast {{i64}} %a to {{double}}
  %r = fsub {{double}} %b, splat (double {_ROUNDER:#x})"""
_TO_FLOAT_WAYS = () if system.processor().has("avx512dq") else ((_PAST_52_BITS, _BY_ROUNDER),)
TO_FLOAT = Operation("to_float", "double", 1, "%r = sitofp {i64} %x to {double}", _TO_FLOAT_WAYS)
_ZERO = "and {i64} %x, zeroinitializer"
_LEVEL = 3 if LANES_OF_REGISTER < 8 else 2
"""A loop that takes a whole line each round is quicker if they wait in the second-level cache."""
_EACH_LINE = f"""%a# = extractelement {{i64}} %x, i32 #
  %b# = inttoptr i64 %a# to ptr
  call void @llvm.prefetch.p0(ptr %b#, i32 0, i32 {_LEVEL}, i32 1)
  %r = {_ZERO}"""
_PREFETCH = "i64", 1, f"%r = {_ZERO}", ((f"%large = {_ZERO}", _EACH_LINE),)
PREFETCHES = {step: Operation(f"prefetch{step}", *_PREFETCH, step) for step in (4, 8)}
"""Of an address, by the rows to a line. They give zero.

LLVM vectorises no loop that has a prefetch of its own. Nor may a row's number be an operand: its
two cost models can then disagree, at which it aborts.
"""
_UNLESS_NEAR_A_TIE = """start:
  %v = bitcast {{operand}} %x to {{double}}
  {estimate}
  %stretched = fmul {{double}} %rest, splat (double 1.03125)
  %moved = fadd {{double}} %near, %stretched
  %is_off = fcmp one {{double}} %moved, %near
  %size = call {{double}} @llvm.fabs.{{lanes}}f64({{double}} %near)
  %is_huge = fcmp {over} {{double}} %size, splat (double 0x4590000000000000)
  %is_tiny = fcmp olt {{double}} %size, splat (double 0x3A50000000000000)
  %is_zero = fcmp oeq {{double}} %v, zeroinitializer
  %is_small = xor {{i1}} %is_tiny, %is_zero
  %is_extreme = or {{i1}} %is_huge, %is_small
  %is_unsure = or {{i1}} %is_off, %is_extreme
  %unsure = bitcast {{i1}} %is_unsure to {{mask}}
  br label %test
test:
  %left = phi {{mask}} [%unsure, %start], [%later, %call]
  %so_far = phi {{double}} [%near, %start], [%mended, %call]
  %is_done = icmp eq {{mask}} %left, 0
  br i1 %is_done, label %done, label %call, !prof !{{{{!"branch_weights", i32 99, i32 1}}}}
call:
  %lane = call {{mask}} @llvm.cttz.{{mask}}({{mask}} %left, i1 true)
  %base = extractelement {{double}} %v, {{mask}} %lane
  %hidden = call i64 asm "", "=r,0"(i64 bitcast (double {exponent} to i64))
  %exponent = bitcast i64 %hidden to double
  %power = call double @llvm.pow.f64(double %base, double %exponent)
  %mended = insertelement {{double}} %so_far, double %power, {{mask}} %lane
  %less = sub {{mask}} %left, 1
  %later = and {{mask}} %left, %less
  br label %test
done:
  %r = bitcast {{double}} %so_far to {{result}}
  ret {{result}} %r"""
"""glibc's `pow` errs by under 0.515 ULP for results from 2**-90 to 2**90. So if 33/32 of the
nearest float's error is still no tie, that float is what it gives. A square's and a root's NaNs are
the same too."""


class _Power(Operation):
    """glibc's `pow` of a float's bits, for an exponent whose power can be correctly rounded."""

    def definition(self) -> str:
        return self.vector_definition(0)

    def vector_definition(self, lanes: int) -> str:
        count = lanes or 1
        held = {kind: f"<{count} x {kind}>" for kind in ("i1", "double")}
        ends = {"operand": _typed("{i64}", lanes), "result": _typed("{double}", lanes)}
        body = self.general.format(**held, **ends, mask=f"i{count}", lanes=f"v{count}")
        return f"define {self._signature(lanes)} alwaysinline {{\n{body}\n}}"


_TIMES = """%near# = fmul {double} %nearA, %nearB
  %negated# = fneg {double} %near#
  %lost# = call {double} @llvm.fma.{lanes}f64({double} %nearA, {double} %nearB, {double} %negated#)
  %half# = call {double} @llvm.fma.{lanes}f64({double} %nearA, {double} %restB, {double} %lost#)
  %rest# = call {double} @llvm.fma.{lanes}f64({double} %restA, {double} %nearB, {double} %half#)
  """
_ROUNDED = """%sum = fadd {double} %near#, %rest#
  %near = call {double} @llvm.copysign.{lanes}f64({double} %sum, {double} %near#)
  %taken = fsub {double} %near, %near#
  %rest = fsub {double} %rest#, %taken"""
_SQUARE = """%near = fmul {double} %v, %v
  %negated = fneg {double} %near
  %rest = call {double} @llvm.fma.{lanes}f64({double} %v, {double} %v, {double} %negated)"""
_ROOT = """%is_lowest = fcmp oeq {double} %v, splat (double 0xFFF0000000000000)
  %unsigned = fadd {double} %v, zeroinitializer
  %root = call {double} @llvm.sqrt.{lanes}f64({double} %unsigned)
  %near = select {i1} %is_lowest, {double} splat (double 0x7FF0000000000000), {double} %root
  %negated = fneg {double} %near
  %residue = call {double} @llvm.fma.{lanes}f64({double} %negated, {double} %near, {double} %v)
  %twice = fadd {double} %near, %near
  %rest = fdiv {double} %residue, %twice"""


def _whole_power(exponent: int) -> str:
    """By squaring and multiplying pairs of floats, which hold about 100 bits."""
    ir, power = "%near1 = fadd {double} %v, splat (double -0.0)\n  ", 1
    for bit in bin(exponent)[3:]:
        for other in (power, 1)[: 1 + int(bit)]:
            ir += _TIMES.replace("A", str(power)).replace("B", str(other))
            ir = ir.replace("#", str(power := power + other))
    return ir.replace("%rest1,", "zeroinitializer,") + _ROUNDED.replace("#", str(power))


def _power(exponent: float, estimate: str, over: str = "ogt") -> Operation:
    ir = _UNLESS_NEAR_A_TIE.format(estimate=estimate, exponent=float(exponent), over=over)
    return _Power(f"power{exponent}", "double", 1, ir)


POWERS = {0.5: _power(0.5, _ROOT), 2: _power(2, _SQUARE)}
POWERS |= {n: _power(n, _whole_power(n), over="ugt") for n in range(3, 13)}
_OPERATIONS = PRODUCT, PRODUCT_OVERFLOWS, QUOTIENT, TO_FLOAT, *PREFETCHES.values(), *POWERS.values()


def put_off(ir: str, lanes: int, keeper: str) -> tuple[str, str]:
    """The IR with its operations only declared, and the definitions to link in afterwards.

    The constant named `keeper` holds on to the vector forms until the vectoriser calls them.
    """
    used = [operation for operation in _OPERATIONS if f"@{operation.symbol}(" in ir]
    if not used:
        return ir, ""
    for operation in used:
        ir = ir.replace(operation.definition(), operation.declarations(lanes))
    forms = ", ".join(f"ptr @{operation.symbol}.{lanes}" for operation in used)
    definitions = (f"{each.definition()}\n{each.vector_definition(lanes)}" for each in used)
    return f"{ir}\n@{keeper} = constant [{len(used)} x ptr] [{forms}]", "\n".join(definitions)
