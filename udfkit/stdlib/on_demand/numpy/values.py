"""The compiled forms of NumPy's scalars, and the casts among them.

A scalar is a record of one Python number. A float32 is held as the float that equals it, and a
uint64 as its word.
"""

import ctypes
from typing import Annotated, Any, NamedTuple

import numpy as np

from udfkit import native
from udfkit.lower import (
    BOOL,
    FLOAT,
    Int,
    Refusal,
    assemble,
    compile_time,
    decline,
    inside,
    represents,
)
from udfkit.lower.types import Record
from udfkit.lowlevel.integers import unsigned, wrap
from udfkit.stdlib.floats import is_exact

__udfkit_unchecked__ = True

IS_NUMPY_1 = np.__version__.startswith("1.")


class Form(NamedTuple):
    """How the values of one of NumPy's classes are held."""

    kind: str
    """As `dtype.kind`: b, i, u or f."""
    bits: int
    record: Record
    element: Any
    """The ctypes scalar that it is in memory."""


def _define(element: Any) -> tuple[type, Form]:
    dtype = np.dtype(element)
    kind, bits = dtype.kind, 8 * dtype.itemsize
    held = {"b": BOOL, "f": FLOAT}.get(kind) or Int(min(bits + (kind == "u"), 64))

    def encode(value: Any) -> tuple[Any]:
        return (native.wrap(value.item(), 64) if kind == "u" else value.item(),)

    fields = NamedTuple("fields", [("value", Annotated[Any, held])])  # noqa: UP014
    shape = represents(dtype.type, constant=encode)(fields).shape
    return dtype.type, Form(kind, bits, Record(shape, (held,)), element)


_ELEMENTS = "bool byte ubyte short ushort int uint long ulong longlong ulonglong float double"
FORMS = dict(map(_define, dict.fromkeys(getattr(ctypes, f"c_{x}") for x in _ELEMENTS.split())))


@compile_time
def form(cls: type) -> Form:
    if cls not in FORMS:
        raise Refusal(f"NumPy's {cls.__name__} is not compiled")
    return FORMS[cls]


@compile_time
def class_named(dtype: Any) -> type:
    """The scalar class for anything that NumPy takes as a dtype."""
    try:
        found = np.dtype(dtype)
    except TypeError as error:
        raise Refusal(str(error)) from None
    if not found.isnative:
        raise Refusal(f"the dtype {found} is not in this machine's byte order")
    return found.type


def plain(value: Any) -> Any:
    """Python's own number for one of NumPy's, or of Python's."""
    if not isinstance(value, np.generic):
        return value
    if isinstance(value, np.unsignedinteger) and form(type(value)).bits == 64:
        return unsigned(inside(value).value)
    return inside(value).value


def scalar(cls: Any, number: Any) -> Any:
    """The scalar for a Python number that has been computed for it: wrapped, or rounded."""
    kind, bits, record, _ = form(cls)
    if kind == "b":
        return assemble(record, (bool(number),))
    if kind == "f":
        return assemble(record, (native.to_float32(number) if bits == 32 else number,))
    return assemble(record, (wrap(number, bits, kind == "i" or bits == 64),))


def cast(value: Any, cls: Any) -> Any:
    """The Python number that a number is as a `cls`. A constant stays one.

    One of NumPy's integers wraps. Whatever else is out of range is left to NumPy.
    """
    kind, bits, _, _ = form(cls)
    number = plain(value)
    if kind == "b":
        return bool(number)
    if kind == "f":
        if bits == 32 and isinstance(number, int) and not is_exact(+number):
            decline()  # It may be rounded once, or twice.
        return native.to_float32(float(number)) if bits == 32 else float(number)
    if isinstance(number, float) and not abs(number) < 2.0**63:
        decline()
    whole = int(number)
    wrapped = wrap(whole, bits, kind == "i")
    if not isinstance(value, np.integer) and wrapped != whole:
        decline()
    return wrapped


def converted(value: Any, cls: Any) -> Any:
    """A number as a scalar of a class."""
    return scalar(cls, cast(value, cls))
