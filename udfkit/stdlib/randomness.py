"""Random numbers, from a generator that each thread has to itself."""

from ctypes import c_int64

from udfkit import native, system
from udfkit.lower import ADDRESS, INT, decline, external, implements, outlined, stack
from udfkit.lowlevel.intrinsics import multiply_high, shift_down, unlikely
from udfkit.lowlevel.task import task

__udfkit_unchecked__ = True

_entropy = external(system.ENTROPY, [ADDRESS, INT], None)


@outlined
def _seed() -> int:
    seed = stack(8).view(c_int64)
    seed[0] = 0
    _entropy(seed, 8)
    return seed[0] or decline()


@implements(native.random, fold=False)
def random() -> float:
    """Wang Yi's wyrand."""
    if unlikely(task().random == 0):
        task().random = _seed()
    task().random = state = task().random + 0x2D358DCCAA6C78A5
    other = state ^ 0x8BB84B93962EACC9 - 2**64
    return float(shift_down(multiply_high(state, other) ^ state * other, 11)) * 2.0**-53
