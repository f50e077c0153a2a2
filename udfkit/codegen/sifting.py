"""The primitive that tests 64 texts: by a prefilter, then by a call on each that it leaves open."""

from ctypes import c_int64
from typing import Any, NamedTuple

from udfkit.codegen.calls import call
from udfkit.codegen.job import job
from udfkit.codegen.primitives import rows_in
from udfkit.layouts.prefilters import OPEN
from udfkit.lower import Address, general
from udfkit.lowlevel import arena
from udfkit.lowlevel.intrinsics import count_ones, trailing_zeros

__udfkit_unchecked__ = True

_FEWEST_SIFTED = 16
"""It is not worth sifting a few rows."""


class Sifted(NamedTuple):
    """The rows of a word for which a test is true, and those for which it failed."""

    value: int
    failed: int


def sift(
    layout: Any,
    prefilter: Any,
    callee: Any,
    column: Any,
    word: int,
    wanted: int,
    site: int,
    others: Any,
    slots: Address,
    at: int,
) -> Sifted:
    """`callee` is the test and its result's layout, and `others` its arguments after the text."""
    rows, failed, earlier = OPEN, 0, arena.point()
    wanted &= job().alive[word]
    if rows_in(word) == 64 and count_ones(wanted) >= _FEWEST_SIFTED:
        given = (slots + 8 * at).view(c_int64, "slots")
        rows = layout.sift(column, word, prefilter.function, given, *prefilter.constants)
    left, true = rows[0] & wanted, ~(rows[0] | rows[1]) if prefilter.is_negated else rows[1]
    while left:
        i = trailing_zeros(left)
        row, left = word * 64 + i, left & left - 1
        outcome = call(*callee, False, site, True, row, layout.read(column, row), *others)
        true, failed = true | outcome.value << i, failed | outcome.failed << i
        arena.reset(earlier)
    return Sifted(general(true), general(failed))
