"""Lists that hold nothing but numbers."""

from typing import Any

from udfkit.lower import (
    ADDRESS,
    FLOAT,
    INT,
    Effect,
    Int,
    compile_time,
    implements,
    instruction,
    type_of,
)
from udfkit.lower.types import List, Type
from udfkit.lowlevel.intrinsics import has
from udfkit.lowlevel.lists import slots
from udfkit.lowlevel.task import spend
from udfkit.native.lists import extreme_float, scan_for_extreme

__udfkit_unchecked__ = True


def _on_floats(lanes: int, filler: str, rest: str) -> Any:
    """Takes floats, their count and one more. `rest` has a vector of them as `$f`.

    Its lanes past the count hold `filler`.
    """
    words, floats = f"<{lanes} x i32>", f"<{lanes} x double>"
    load = f"@llvm.masked.load.v{lanes}f64.p0(ptr $0, i32 1, <{lanes} x i1> $d, {floats} $e)"
    template = f"""
    trunc i64 $1 to i32
    insertelement {words} poison, i32 $a, i64 0
    shufflevector {words} $b, {words} poison, {words} zeroinitializer
    icmp sgt {words} $c, <{", ".join(f"i32 {lane}" for lane in range(lanes))}>
    bitcast {floats} splat (double {filler}) to {floats}
    call {floats} {load}
    {rest}"""
    return instruction(template, [ADDRESS, INT, FLOAT], FLOAT, Effect.COSTLY)


_SUM = "call double @llvm.vector.reduce.fadd.v8f64(double $2, <8 x double> $f)"
_add_eight = _on_floats(8, "-0.0", _SUM)
"""The one more is the total so far. No sum is changed by -0.0."""
_EXTREME = """fcmp uno <16 x double> $f, $f
    bitcast <16 x i1> $g to i16
    icmp ne i16 $h, 0
    call nnan double @llvm.vector.reduce.{verb}.v16f64(<16 x double> $f)
    fcmp {test} double $j, $2
    select i1 $k, double $j, double $2
    select i1 $i, double 0x7FF8000000000000, double $l"""
_least_of_sixteen = _on_floats(16, "0x7FF0000000000000", _EXTREME.format(verb="fmin", test="olt"))
_most_of_sixteen = _on_floats(16, "0xFFF0000000000000", _EXTREME.format(verb="fmax", test="ogt"))
"""Or the one more, if it is beyond them. NaN if any is."""


@compile_time
def holds_floats(kind: Type) -> bool:
    return isinstance(kind, List) and kind.element is FLOAT


@compile_time
def holds_numbers(kind: Type) -> bool:
    return isinstance(kind, List) and is_number(kind.element)


@compile_time
def is_number(kind: Type) -> bool:
    return kind is FLOAT or isinstance(kind, Int)


def float_sum(items: Any, total: float) -> float:
    """Add them in order, with the very rounding of a loop.

    Where a loop over a short list ends is mispredicted on nearly every row. At eight items to a
    round, most lists take the same one or two.
    """
    spend(len(items) >> 3)
    at = 0
    while at < len(items):
        total, at = _add_eight(slots(items) + at, len(items) - at, total), at + 8
    return total


@implements(extreme_float, fold=False)
def vector_extreme(items: list[Any], is_least: bool) -> float:
    """Sixteen to a round, for the same reason. Which zero comes first takes a scan."""
    if has("avx2") and holds_floats(type_of(items)):
        spend(len(items) >> 4)
        found, at = items[0], 0
        while at < len(items):
            step = _least_of_sixteen if is_least else _most_of_sixteen
            found, at = step(slots(items) + at, len(items) - at, found), at + 16
        if found != 0:
            return found
    return scan_for_extreme(items, is_least)
