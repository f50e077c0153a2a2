"""The primitives through which a loop calls a function: on any row, or on one that reaches it."""

from typing import Any, NamedTuple

from udfkit.codegen.job import job
from udfkit.layouts.nested import LENT_ROOM
from udfkit.lower import BOOL, as_type, attempt, blank, compile_time, stack, status
from udfkit.lower.types import TUPLE, Record, Type
from udfkit.lowlevel import arena
from udfkit.lowlevel.cpython import call_python
from udfkit.lowlevel.intrinsics import unlikely
from udfkit.lowlevel.lists import HEADER_SIZE
from udfkit.lowlevel.notes import forget_notes

__udfkit_unchecked__ = True


class Outcome(NamedTuple):
    """A call's value, with its validity and whether it failed or was declined."""

    value: Any
    valid: bool
    failed: bool
    declined: bool


class Lent(NamedTuple):
    """A column's list that is not read yet. `valid` is None unless the call sees a null list."""

    layout: Any
    column: Any
    row: int
    how: Any
    valid: Any


def lend(layout: Any, column: Any, row: int, how: Any, valid: Any) -> Lent:
    return Lent(layout, column, row, how, valid)


def _as_argument(arg: Any, room: Any) -> Any:
    if not isinstance(arg, Lent):
        return arg
    is_null = arg.valid is not None and not arg.valid
    return None if is_null else arg.layout.lend(arg.column, arg.row, arg.how, room)


def _as_stored(arg: Any) -> Any:
    if not isinstance(arg, Lent):
        return arg
    is_null = arg.valid is not None and not arg.valid
    return None if is_null else arg.layout.read(arg.column, arg.row)


def _result(function: Any, layout: Any, *args: Any) -> Any:
    """A lent list lies in this function's frame, unless the result could be that very list."""
    given = tuple(
        _as_argument(arg, (stack(HEADER_SIZE), stack(LENT_ROOM)))
        if isinstance(arg, Lent) and not layout.stored.has_list
        else _as_argument(arg, None)
        for arg in args
    )
    result = function(*given)
    return None if result is None else layout.as_stored(result)


def _outcome(layout: Any, result: Any, failed: bool, declined: bool) -> Outcome:
    value = blank(layout.stored) if result is None else result
    flags = as_type(result is not None, BOOL), as_type(failed, BOOL), as_type(declined, BOOL)
    return Outcome(as_type(value, layout.stored), *flags)


def speculate(function: Any, layout: Any, *args: Any) -> Outcome:
    """Call a function that is safe on any row, without asking whether the row reaches it."""
    code, result = attempt(_result, function, layout, *args)
    return _outcome(layout, result, code != status.OK, False)


def speculate_or_retry(
    function: Any, layout: Any, explains: bool, _: int, reached: bool, row: int, *args: Any
) -> Outcome:
    """Speculate a call that may need CPython. If it does, the stage's general form runs."""
    code, result = attempt(_result, function, layout, *args)
    declined = code != status.OK if explains else code == status.DECLINED
    return _outcome(layout, result, code != status.OK, declined & reached)


def reach_or_retry(
    function: Any, layout: Any, explains: bool, site: int, reached: bool, row: int, *args: Any
) -> Outcome:
    """Like `speculate_or_retry`, but only on a row that reaches it: vectorised, by a mask."""
    if not reached:
        return _outcome(layout, None, False, False)
    return speculate_or_retry(function, layout, explains, site, True, row, *args)


@compile_time
def _reply(layout: Any) -> Type:
    return Record(TUPLE, (layout.optional, BOOL))


def call(
    function: Any, layout: Any, explains: bool, site: int, reached: bool, row: int, *args: Any
) -> Outcome:
    """A call on a row that reaches it, replayed in CPython if it declines or is not compiled.

    If it `explains`, a certain failure is replayed too, since the row cannot be run a second time.
    """
    if not reached:
        return _outcome(layout, None, False, False)
    code = status.DECLINED
    if function is not None:
        chunk = arena.point()[0]
        code, result = attempt(_result, function, layout, *args)
        forget_notes()
        if not unlikely(code != status.OK):
            return _outcome(layout, result, False, False)
        if code != status.DECLINED and code != status.TOO_LARGE and not explains:
            return _outcome(layout, None, True, False)
        arena.free_since(chunk)
    arena.begin_call()
    request = site, job().origin + row, code, tuple(_as_stored(arg) for arg in args)
    code, reply = attempt(call_python, job().replay, request, _reply(layout))
    return _outcome(layout, reply[0], reply[1] | (code != status.OK), False)


def call_while_current(function: Any, *others: Any) -> Outcome:
    """`call`, for a split function. CPython does every row once what it read has changed."""
    return call(function, *others) if job().is_current else call(None, *others)
