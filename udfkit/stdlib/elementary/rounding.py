"""Ziv's rounding test: the lanes in which an estimate shows what the C library would return.

The library rounds, once, a number that is within some small part of an ULP of the true value, and
the estimate is within another. If no midpoint of two floats is within the sum of those parts of the
estimate, both round to the same float.
"""

from collections.abc import Callable

from udfkit.jit.llvm import LANES_OF_MATH
from udfkit.jit.routine import Routine
from udfkit.lower import ADDRESS, INT, Address, Session, outlined
from udfkit.lowlevel.intrinsics import count_ones, low_bits
from udfkit.stdlib.elementary import circular, exponential
from udfkit.stdlib.elementary.vectors import WIDTH, Estimate, as_mask, exact_sum, fma, load, store

__udfkit_unchecked__ = True

ESTIMATES: dict[str, tuple[Callable[..., Estimate], float]] = {
    "sin": (circular.sin, 0.006),
    "cos": (circular.cos, 0.006),
    "asin": (circular.asin, 0.015),
    "acos": (circular.acos, 0.015),
    "atan": (circular.atan, 0.005),
    "atan2": (circular.atan2, 0.005),
    "exp": (exponential.exp, 0.01),
    "log": (exponential.log, 0.005),
    "log2": (exponential.log2, 0.005),
    "pow": (exponential.pow, 0.015),
}
"""Each with a bound on its error, in ULPs."""

_FEWEST_LANES = 4
"""Fewer are quicker one by one."""


def fast_path(name: str, arity: int, library_error: float) -> Routine:
    """A routine that writes the results that it is sure of, and returns the lanes that are left.

    It takes the addresses of the results and of the first and last arguments, and a mask of lanes.
    """
    estimate, own_error = ESTIMATES[name]
    stretch = 0.5 / (1 - library_error - own_error)

    @outlined
    def fast(results: Address, first: Address, last: Address, left: int) -> int:
        lane = 0
        while lane < LANES_OF_MATH:  # A `for` would count fuel, and there is no task.
            if count_ones(left >> lane & low_bits(WIDTH)) >= _FEWEST_LANES:
                x, y = load(first + 8 * lane), load(last + 8 * lane)
                high, low, holds = estimate(x) if arity == 1 else estimate(x, y)
                nearest, rest = exact_sum(high, low)
                store(results + 8 * lane, nearest)
                # Rounding does the comparison, so it is right at powers of two, and false of NaN.
                left &= ~(as_mask(holds & (fma(rest, stretch, nearest) == nearest)) << lane)
            lane += WIDTH
        return left

    return Session().lower(fast, ADDRESS, ADDRESS, ADDRESS, INT).routine
