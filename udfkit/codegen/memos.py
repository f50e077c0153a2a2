"""The primitives on a memo, which holds a subtree's outcome for each entry of a dictionary.

The first row to reach an entry claims it, and computes it. That may take several stages, but rows
go through each in order, so later rows of the same entry find the outcome there when they ask.
"""

import ctypes
from ctypes import c_int32, c_int64, c_void_p
from typing import Any

from udfkit.codegen.calls import Outcome
from udfkit.codegen.job import job
from udfkit.codegen.primitives import slot
from udfkit.lower import BOOL, INT, PADDING, Address, as_type, attempt, blank, inside, outlined
from udfkit.lowlevel.cpython import call_python
from udfkit.lowlevel.integers import wrap
from udfkit.lowlevel.intrinsics import address_at, below, move, unlikely
from udfkit.lowlevel.strings import Bytes

__udfkit_unchecked__ = True

State = c_int32
UNSEEN, VALID, NULL, FAILED, FIRST_CLAIM = range(5)
"""An entry's state. Each place in the loop that reads a memo has a claim of its own."""


class Memo(ctypes.Structure):
    """A subtree's remembered outcomes.

    Entry 0 is that of the null rows, or the only one of a subtree that reads no column.
    """

    _fields_ = (
        ("capacity", c_int64),  # Entries past it are computed for every row.
        ("states", c_void_p),
        ("values", c_void_p),
        ("is_full", c_int64),  # Then no more entries are claimed.
        ("top", c_void_p),  # The free room for text...
        ("end", c_void_p),
        ("grow", c_void_p),  # ...and a Python callable that makes more: (bytes) -> its address.
    )


def open_memo(kind: Any, slots: Address, at: int) -> Any:
    memo = job().memos.view(Memo) + slot(INT, slots, at)
    return memo, memo.capacity, memo.states.view(State, "states"), memo.values.view(kind, "memo")


def entry_of(layout: Any, valid: bool, column: Any, row: int) -> int:
    """The memo's entry for a row of a dictionary column.

    The index is read under a null too, so that nulls cost no branch.
    """
    entry = wrap(wrap(layout.indices.read(column[0], row), 64) + 1, 64)
    return entry if valid else 0


def is_new(opened: Any, claim: int, entry: int, reached: bool, _row: int) -> bool:
    """Whether this row has to compute the entry. Asked for each row, whatever else it is given."""
    memo, capacity, states, _ = opened
    if not reached:
        return False
    if unlikely(not below(entry, capacity)):
        return True
    state = states[entry]
    if not unlikely(state == UNSEEN or state >= FIRST_CLAIM):
        return False
    if state == UNSEEN and not memo.is_full:
        states[entry] = claim
    return bool(state != claim)


def recall(
    layout: Any, opened: Any, claim: int, entry: int, reached: bool, new: bool, *computed: Any
) -> Outcome:
    """The entry's outcome. If it is `new`, that is the value, validity and failure `computed`."""
    _, capacity, states, values = opened
    if unlikely(new):
        value, valid, failed = computed
        if below(entry, capacity) and states[entry] == claim:
            attempt(_remember, opened, entry, value, valid, failed)
    elif reached:
        value, valid, failed = values[entry], states[entry] == VALID, states[entry] == FAILED
    else:
        value, valid, failed = blank(layout.stored), False, False
    flags = as_type(valid, BOOL), as_type(failed, BOOL), as_type(False, BOOL)
    return Outcome(as_type(value, layout.stored), *flags)


def _remember(opened: Any, entry: int, value: Any, valid: bool, failed: bool) -> None:
    memo, _, states, values = opened
    if isinstance(value, bytes):
        value = _kept(memo, value if valid and not failed else b"")
    values[entry] = value
    states[entry] = FAILED if failed else VALID if valid else NULL


@outlined
def _kept(memo: Any, text: bytes) -> bytes:
    """A copy that outlasts the row, and the batch."""
    size = len(text)
    if memo.end - memo.top < size + PADDING:
        memo.top = address_at(call_python(memo.grow, (size + PADDING,), INT))
    start = memo.top
    move(start, inside(text).data, size)
    memo.top = start + size
    return Bytes(start, size)
