"""Calling Python from compiled code, with values boxed on the way there and unboxed after.

Values are None, bool, int, float, str, bytes, and lists and tuples of them.
"""

import ctypes
import itertools
import weakref
from collections.abc import Callable
from ctypes import c_int, c_int64, c_void_p
from typing import Any

from udfkit.lower import (
    ADDRESS,
    FLOAT,
    INT,
    Address,
    Static,
    assemble,
    attempt,
    brief,
    compile_time,
    decline,
    external,
    external_data,
    for_this_process,
    general,
    halt,
    inside,
    list_at,
    outlined,
    stack,
    status,
)
from udfkit.lower.types import NEVER, NONE, Int, Type, Union, members
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import unsigned, wide, width, wrap
from udfkit.lowlevel.intrinsics import address_at, move
from udfkit.lowlevel.lists import header, make_room, new_header, slots
from udfkit.lowlevel.strings import Bytes, Text, is_ascii
from udfkit.lowlevel.task import is_stopped, release_gil, stop_for_exception, take_gil, task

__udfkit_unchecked__ = True

_from_bool = external("PyBool_FromLong", [INT], ADDRESS)
_from_long = external("PyLong_FromLongLong", [INT], ADDRESS)
_from_bytes = external("_PyLong_FromByteArray", [ADDRESS, INT, c_int, c_int], ADDRESS)
_from_double = external("PyFloat_FromDouble", [FLOAT], ADDRESS)
_new_bytes = external("PyBytes_FromStringAndSize", [ADDRESS, INT], ADDRESS)
_new_text = external("PyUnicode_FromStringAndSize", [ADDRESS, INT], ADDRESS)
_new_list = external("PyList_New", [INT], ADDRESS)
_new_tuple = external("PyTuple_New", [INT], ADDRESS)
_set_in_list = external("PyList_SetItem", [ADDRESS, INT, ADDRESS], c_int)
_set_in_tuple = external("PyTuple_SetItem", [ADDRESS, INT, ADDRESS], c_int)
_is_true = external("PyObject_IsTrue", [ADDRESS], c_int)
_low_word = external("PyLong_AsUnsignedLongLongMask", [ADDRESS], INT)
_shift = external("PyNumber_Rshift", [ADDRESS, ADDRESS], ADDRESS)
_as_double = external("PyFloat_AsDouble", [ADDRESS], FLOAT)
_as_bytes = external("PyBytes_AsStringAndSize", [ADDRESS, ADDRESS, ADDRESS], c_int)
_as_utf8 = external("PyUnicode_AsUTF8AndSize", [ADDRESS, ADDRESS], ADDRESS)
_list_size = external("PyList_Size", [ADDRESS], INT)
_list_item = external("PyList_GetItem", [ADDRESS, INT], ADDRESS)
_tuple_item = external("PyTuple_GetItem", [ADDRESS, INT], ADDRESS)
_call = external("PyObject_CallObject", [ADDRESS, ADDRESS], ADDRESS)
_pending_exception = external("PyErr_Occurred", [], ADDRESS)
_retain = external("Py_IncRef", [ADDRESS], None)
release = external("Py_DecRef", [ADDRESS], None)
_none = external_data("_Py_NoneStruct")

_hosted: weakref.WeakValueDictionary[bytes, Callable[..., Any]] = weakref.WeakValueDictionary()


def box(value: Any) -> Address:
    """Make a Python object of a value: a new reference, or null with an exception pending."""
    if value is None:
        _retain(_none())
        return _none()
    if isinstance(value, bool):
        return _from_bool(value)
    if isinstance(value, int):
        if width(value) <= 64:
            return _from_long(value)
        words = stack(16).view(c_int64)
        words[0], words[1] = value, value >> 64
        return _from_bytes(words, 16, 1, 1)
    if isinstance(value, float):
        return _from_double(value)
    if isinstance(value, str):
        return _new_text(inside(value).data, inside(value).size)
    if isinstance(value, bytes):
        return _new_bytes(inside(value).data, inside(value).size)
    if isinstance(value, list):
        boxed, at = _new_list(len(value)), 0
        while boxed and at < len(value):
            _set_in_list(boxed, at, box(slots(value)[at]))
            at += 1
        return boxed
    boxed = _new_tuple(len(value))
    if boxed:
        for at, item in enumerate(value):
            _set_in_tuple(boxed, at, box(item))
    return boxed


@compile_time
def _class_of(kind: Type) -> Any:
    """The class that a value of the type is boxed as. None marks a type that allows None."""
    if kind in (NONE, NEVER) or isinstance(kind, Union):
        return None
    return tuple if issubclass(kind.python, tuple) else kind.python


@compile_time
def _besides_none(kind: Type) -> Type | None:
    others = [member for member in members(kind) if member != NONE]
    assert len(others) <= 1, f"a {kind} cannot be unboxed"
    return others[0] if others else None


def unbox(boxed: Address, kind: Any) -> Any:
    """A copy, in the arena, of an object that has the type given."""
    cls = _class_of(kind)
    if not boxed:
        halt(status.STOPPED)
    if cls is None:
        inner = _besides_none(kind)
        return None if inner is None or boxed == _none() else unbox(boxed, inner)
    if cls is bool:
        return _is_true(boxed) != 0
    if cls is int:
        return _unbox_integer(boxed, kind)
    if cls is float:
        return _as_double(boxed)
    if cls is tuple:
        items = enumerate(kind.items)
        return assemble(kind, tuple(unbox(_tuple_item(boxed, at), item) for at, item in items))
    if cls is list:
        made, count, at = list_at(new_header(), kind.element), _list_size(boxed), 0
        make_room(made, count)
        while at < count:
            slots(made)[at] = unbox(_list_item(boxed, at), kind.element)
            header(made).length = at = at + 1
        return made
    data, size = _unbox_view(boxed, cls is str)
    return Text(data, size, is_ascii(data, size)) if cls is str else Bytes(data, size)


def _unbox_integer(boxed: Address, kind: Int) -> int:
    if kind.bits <= 64:
        low = wrap(_low_word(boxed), kind.bits)
        return low if kind.limit == 64 else wide(low)
    count = _from_long(64)
    high = _shift(boxed, count)
    value = wide(_low_word(high) if high else 0) << 64 | unsigned(_low_word(boxed))
    release(high)
    release(count)
    return wrap(value, kind.bits)


@outlined
def _unbox_view(boxed: Address, is_text: bool) -> tuple[Address, int]:
    found, size = stack(8).view(c_void_p), stack(8).view(c_int64)
    found[0] = None
    if is_text:
        found[0] = _as_utf8(boxed, size)
    else:
        _as_bytes(boxed, found, size)
    if not found[0]:
        halt(status.STOPPED)
    data = allocate(size[0])
    move(data, found[0], size[0])
    return data, size[0]


@brief
def call_python(function: Address, args: tuple[Any, ...], kind: Static[Type]) -> Any:
    """Call the object at an address. It returns a 1-tuple of its answer, or None to decline."""
    if is_stopped():
        halt(status.STOPPED)
    state = take_gil()
    boxed = box(args)
    reply = boxed if _pending_exception() else _call(function, boxed)
    is_answered = not _pending_exception() and reply != _none()
    outcome, answer = attempt(unbox, _tuple_item(reply, 0) if is_answered else address_at(0), kind)
    is_broken = bool(_pending_exception())
    if is_broken:
        stop_for_exception()
    if reply != boxed:
        release(reply)
    release(boxed)
    release_gil(state)
    if is_broken:
        halt(status.STOPPED)
    if outcome != status.OK:
        decline()
    return answer


@compile_time
def name_of(function: Callable[..., Any]) -> bytes:
    """A name by which this process finds `function`.

    Cached code cannot hold an object's address, so it holds a name that this process knows.
    """
    for_this_process()
    names = (
        f"{function.__module__}.{function.__qualname__}#{n}".encode() for n in itertools.count()
    )
    return next(name for name in names if _hosted.setdefault(name, function) is function)


def in_cpython(function: Any, kind: Any, *args: Any) -> Any:
    """Run a constant function in CPython, for a result of the type given. If it raises, decline."""
    return call_python(task().host, general((name_of(function), args)), kind)


def _answer(name: bytes, args: tuple[Any, ...]) -> tuple[Any] | None:
    try:
        return (_hosted[name](*args),)
    except Exception:
        return None


HOST = id(_answer)
"""The value of `Task.host`."""


def raise_kept(kept: Any) -> None:
    """Raise the exception that a `Task` keeps, if there is one."""
    if kept[0]:
        parts, kept[:] = [c_void_p(part) for part in kept], [None] * 3
        ctypes.pythonapi.PyErr_Restore(*parts)
