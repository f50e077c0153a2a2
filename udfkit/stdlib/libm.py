"""Calls of the C math library that a loop can make for many rows in a row.

These functions read the floating-point status, which waits for all the arithmetic before them, so
a formula that takes one row at a time spends most of it waiting. Each is given a vector form that
calls it for each lane, and LLVM's vectoriser then groups a loop's calls. Results are the same.

Where the library's error is known, `elementary` first computes most lanes without calling it.
"""

import functools
import pickle
from typing import Any

from udfkit import system
from udfkit.jit import cache
from udfkit.jit.installation import source_stamp
from udfkit.jit.llvm import KEPT, LANES_OF_MATH, identity
from udfkit.jit.routine import Routine
from udfkit.jit.vector_variants import POWERS
from udfkit.lower import FLOAT, Effect, for_this_process, macro
from udfkit.lower.arithmetic import call_operation
from udfkit.lower.types import Value

__udfkit_unchecked__ = True

_VECTOR, _FLAGS = f"<{LANES_OF_MATH} x double>", f"<{LANES_OF_MATH} x i1>"
_MASK = f"i{LANES_OF_MATH}"

GLIBC_ERRORS = {
    "sin": 0.55,
    "cos": 0.55,
    "asin": 0.53,
    "acos": 0.535,
    "atan": 0.535,
    "atan2": 0.535,
    "exp": 0.511,
    "log": 0.52,
    "log2": 0.55,
    "pow": 0.515,
}
"""The most by which each function errs, in ULPs, as the comments in glibc's source give it.

The inverse circular functions' figures there come from sampling, so 0.01 or more is added to them.
That of `pow` is from its formula, for results between exp(-64) and exp(64).
"""
_OLDEST_GLIBC = 2, 28


@functools.cache
def fast_path(name: str, arity: int) -> Routine | None:
    """The routine that spares most calls of a function, if there is one that is safe here."""
    cpu = system.processor()
    has_vectors = cpu.is_arm or (cpu.has("avx2") and cpu.has("fma"))
    if not (name in GLIBC_ERRORS and has_vectors and system.glibc_behind(name) >= _OLDEST_GLIBC):
        return None

    def lower() -> bytes:
        from udfkit.stdlib.elementary import rounding

        return pickle.dumps(rounding.fast_path(name, arity, GLIBC_ERRORS[name]))

    routine: Routine = pickle.loads(cache.fetch(lower, name, identity(), source_stamp()))
    return routine


def _definitions(name: str, arity: int, many: str, fast: Routine | None) -> str:
    """`nobuiltin` keeps LLVM from rewriting `pow(x, 2)`, but also from using a vector form."""

    def each(template: str, between: str = ", ") -> str:
        return between.join(template.replace("#", str(at)) for at in range(arity))

    spill = f"%in# = alloca {_VECTOR}\n  store {_VECTOR} %x#, ptr %in#"
    fetch = "%at# = getelementptr double, ptr %in#, i64 %lane\n  %y# = load double, ptr %at#"
    spills, fetches = each(spill, "\n  "), each(fetch, "\n  ")
    left_over = "%all = add i64 %wanted, 0"
    if fast:
        arguments = f"ptr null, ptr %out, ptr %in0, ptr %in{arity - 1}, i64 %wanted"
        call = f"%computed = call {{i64, i64}} @{fast.symbol}({arguments})"
        left_over = f"{call}\n  %all = extractvalue {{i64, i64}} %computed, 1"
    return f"""
declare double @{name}({each("double")}) nounwind nobuiltin
define double @{KEPT}one.{name}({each("double %x#")}) noinline nounwind willreturn memory(none) {{
  %result = tail call double @{name}({each("double %x#")})
  ret double %result
}}
define {_VECTOR} @{many}({each(_VECTOR + " %x#")}, {_FLAGS} %mask) nounwind {{
start:
  {spills}
  %out = alloca {_VECTOR}
  %bits = bitcast {_FLAGS} %mask to {_MASK}
  %wanted = zext {_MASK} %bits to i64
  {left_over}
  br label %test
test:
  %left = phi i64 [%all, %start], [%rest, %call]
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %done, label %call
call:
  %lane = call i64 @llvm.cttz.i64(i64 %left, i1 true)
  {fetches}
  %result = call double @{name}({each("double %y#")})
  %to = getelementptr double, ptr %out, i64 %lane
  store double %result, ptr %to
  %less = sub i64 %left, 1
  %rest = and i64 %left, %less
  br label %test
done:
  %results = load {_VECTOR}, ptr %out
  ret {_VECTOR} %results
}}"""


def c_function(name: str, arity: int) -> Any:
    fast = fast_path(name, arity)
    # A caller's hash covers only its own text, so the choice of routine goes into this name.
    one, many = f"{KEPT}one.{name}", f"{KEPT}many.{name}" + (f".{fast.symbol}" if fast else "")
    variant = f"_ZGV_LLVM_M{LANES_OF_MATH}{'v' * arity}_{one}({many})"

    def expand(code: Any, *args: Value) -> Value:
        for_this_process()  # Another may have loaded some other math library.
        exponent = getattr(args[-1].type, "value", None)
        if fast and name == "pow" and exponent in POWERS:
            bits = code.emit(f"bitcast double {code.operand(args[0], FLOAT)} to i64")
            return Value(FLOAT, (call_operation(code, POWERS[exponent], bits),))
        code.globals[name] = _definitions(name, arity, many, fast)
        if fast:
            code.callees[fast.symbol] = fast
        operands = ", ".join(f"double {code.operand(arg, FLOAT)}" for arg in args)
        call = f'call double @{one}({operands}) "vector-function-abi-variant"="{variant}"'
        return Value(FLOAT, (code.emit(call, Effect.SLOW),))

    return macro(expand)
