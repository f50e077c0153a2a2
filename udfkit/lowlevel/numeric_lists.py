"""Lists that hold nothing but numbers."""

from typing import Any

from udfkit.lower import ADDRESS, FLOAT, INT, Effect, Int, compile_time, instruction
from udfkit.lower.types import List, Type
from udfkit.lowlevel.lists import slots
from udfkit.lowlevel.task import spend

__udfkit_unchecked__ = True

_add_eight = instruction(
    f"""
    trunc i64 $1 to i32
    insertelement <8 x i32> poison, i32 $a, i64 0
    shufflevector <8 x i32> $b, <8 x i32> poison, <8 x i32> zeroinitializer
    icmp sgt <8 x i32> $c, <{", ".join(f"i32 {lane}" for lane in range(8))}>
    fneg <8 x double> zeroinitializer
    call <8 x double> @llvm.masked.load.v8f64.p0(ptr $0, i32 1, <8 x i1> $d, <8 x double> $e)
    call double @llvm.vector.reduce.fadd.v8f64(double $2, <8 x double> $f)
    """,
    [ADDRESS, INT, FLOAT],
    FLOAT,
    Effect.COSTLY,
)
"""Takes floats, their count and a total. Those past the count are -0.0, which changes no sum."""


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
