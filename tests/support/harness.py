"""Runs one compiled function on Python values, with no plan around it, beside CPython."""

import ctypes
import types
import typing

from udfkit import stdlib
from udfkit.jit import units
from udfkit.lower import ADDRESS, BOOL, FLOAT, INT, Session, attempt, freeze, status
from udfkit.lower.lattice import join_all
from udfkit.lower.types import FIXED, NONE, TUPLE, List, Record
from udfkit.lowlevel import cpython
from udfkit.lowlevel.arena import free_chunks
from udfkit.lowlevel.intrinsics import address_at
from udfkit.lowlevel.notes import forget_notes
from udfkit.lowlevel.state_cache import forget
from udfkit.lowlevel.strings import Bytes, Text
from udfkit.lowlevel.task import Task

DECLINED = "declined"
_SCALARS = {
    bool: BOOL,
    int: INT,
    float: FLOAT,
    type(None): NONE,
    str: Record(Text.shape, Text.declared),
    bytes: Record(Bytes.shape, Bytes.declared),
}


def _type(hint):
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return args[1]
    if origin in (types.UnionType, typing.Union):
        return join_all(map(_type, args))
    if origin is list:
        return List(_type(args[0]), frozenset([FIXED]))
    return Record(TUPLE, tuple(map(_type, args))) if origin is tuple else _SCALARS[hint]


def _run(function, kind, boxed, reply):
    outcome, result = attempt(function, *cpython.unbox(boxed, kind))
    reply.view(ctypes.c_void_p)[0] = cpython.box((outcome, result if outcome == 0 else None))
    forget_notes()
    free_chunks(address_at(0))
    forget()


class Compiled:
    """`Compiled(f)(*args)` is f's result, the class of its exception, or DECLINED.

    Parameters are annotated with None, bool, int, `lower.Wide`, float, str, bytes, and lists,
    tuples and optionals of those. The result is made of the same, and needs no annotation.
    """

    def __init__(self, function):
        stdlib.load()
        hints = typing.get_type_hints(function, include_extras=True)
        kind = Record(TUPLE, tuple(_type(hint) for name, hint in hints.items() if name != "return"))
        frozen = freeze(function)

        def entry(boxed, reply):
            _run(frozen, kind, boxed, reply)

        session = Session()
        self.reads = session.reads
        self.instance = session.lower(frozen, *kind.items)
        self.unit = units.load_routine(session.lower(entry, ADDRESS, ADDRESS).routine)
        pointers = ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
        self._call = ctypes.PYFUNCTYPE(ctypes.c_int64, *pointers)(self.unit.address)
        self._faults = {status.code(fault): fault for fault in self.instance.faults}
        self._faults |= {status.DECLINED: DECLINED, status.UNKNOWN: Exception}
        self._faults[status.TOO_LARGE] = MemoryError

    def __call__(self, *args):
        task, reply = (
            Task(host=cpython.HOST, stop=ctypes.pointer(ctypes.c_int64())),
            ctypes.py_object(),
        )
        self._call(ctypes.addressof(task), args, ctypes.addressof(reply))
        cpython.raise_kept(task.exception)
        outcome, result = reply.value
        return self._faults[outcome] if outcome else result


def _plain(value):
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return [_plain(item) for item in value] if isinstance(value, list) else value


def agrees(compiled, function, args):
    """Assert that a call gives CPython's value or its class of exception. False if it declined."""
    got = compiled(*args)
    if got is DECLINED:
        return False
    try:
        want = _plain(function(*args))
    except Exception as error:
        want = Exception if got is Exception else type(error)
    assert repr(got) == repr(want), f"{function.__name__}{args!r}: {got!r}, but CPython {want!r}"
    return True


def check(function, rows, declined=0):
    """Compare with CPython on each row of arguments. At most `declined` rows may be declined."""
    compiled = Compiled(function)
    left = [args for args in rows if not agrees(compiled, function, args)]
    assert len(left) <= declined, f"{function.__name__} declined {left[:5]}"
