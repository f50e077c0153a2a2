"""The compiled forms of NumPy's scalars and arrays, and the casts among them.

A scalar is a record of one Python number. A float32 is held as the float that equals it, and a
uint64 as its word. An array is a view of memory that is laid out as NumPy would have it.
"""

import functools
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from udfkit import native
from udfkit.limits import VALUE_SIZE
from udfkit.lower import (
    BOOL,
    FLOAT,
    Address,
    Fields,
    Int,
    Refusal,
    assemble,
    compile_time,
    decline,
    implements,
    inside,
    macro,
    refuse,
    represents,
    type_of,
)
from udfkit.lower.lattice import lift
from udfkit.lower.types import NONE, Record, Type, Value, constant, known, members
from udfkit.lowlevel.arena import allocate
from udfkit.lowlevel.integers import unsigned, wrap
from udfkit.lowlevel.lists import slots
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.floats import is_exact

__udfkit_unchecked__ = True

IS_NUMPY_1 = np.__version__.startswith("1.")
DEFAULTS: dict[type, type] = {bool: np.bool_, int: np.int64, float: np.float64}
"""What Python's numbers are to NumPy, when nothing beside them says otherwise."""
APART = 128
"""Bytes between operands. Some loops take another way, with other results, if they are near."""

Items: TypeAlias = list[Any] | tuple[Any, ...] | range | np.ndarray
Number: TypeAlias = int | float | np.generic
Numeric: TypeAlias = Items | Number

overload = functools.partial(implements, fold=False, split=True)
"""`implements`, for a function that needs to know the one class of each argument."""


class Form(NamedTuple):
    """How the values of one of NumPy's classes are held."""

    kind: str
    """As `dtype.kind`: b, i, u or f."""
    bits: int
    record: Record
    element: Any
    """The ctypes scalar that it is in memory."""


def _define(cls: type) -> tuple[type, Form]:
    dtype = np.dtype(cls)
    element = np.ctypeslib.as_ctypes_type(dtype)
    kind, bits = dtype.kind, 8 * dtype.itemsize
    held = {"b": BOOL, "f": FLOAT}.get(kind) or Int(min(bits + (kind == "u"), 64))

    def encode(value: Any) -> tuple[Any]:
        return (native.wrap(value.item(), 64) if kind == "u" else value.item(),)

    fields = NamedTuple("fields", [("value", Annotated[Any, held])])  # noqa: UP014
    shape = represents(dtype.type, constant=encode)(fields).shape
    return dtype.type, Form(kind, bits, Record(shape, (held,)), element)


_NAMES = "bool int8 uint8 int16 uint16 intc uintc int32 uint32 int64 uint64 float32 float64"
"""On Windows `intc` is a class apart from `int32`, and some ufuncs give it."""
FORMS = dict(map(_define, dict.fromkeys(np.dtype(name).type for name in _NAMES.split())))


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


@compile_time
def promoted(*classes: type) -> type:
    """The scalar class of an array that is to hold all of these."""
    return np.result_type(*classes).type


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


class Own:
    """Marks an array that this row has made, and so may change."""


def _fields_of(array: Any) -> tuple[Any, ...] | None:
    is_plain = array.ndim == 1 and array.flags.c_contiguous and array.dtype.isnative
    cls = array.dtype.type
    return (array.tobytes(), array.size, 1, cls, None) if is_plain and cls in FORMS else None


@represents(np.ndarray, constant=_fields_of)
class Array(Fields):
    """The compiled form of an array of one dimension."""

    data: Address
    size: int
    step: Any
    """In items. It is not declared, so that a constant step stays one."""
    cls: Any
    owner: Any


@represents(np.ndarray)
class Boxed(Fields):
    """The compiled form of an array of no dimensions, as `np.where` makes of scalars."""

    item: Any


@compile_time
def width_of(cls: type) -> int:
    return form(cls).bits // 8


def new(cls: Any, size: int) -> Any:
    """An array whose items are yet to be written."""
    if size > VALUE_SIZE:
        decline()
    spend_on(size)
    start = allocate(size * width_of(cls) + 2 * APART)
    return Array(start + (-int(start) & APART - 1), size, 1, cls, Own)


def address(array: Any, at: int) -> Any:
    data, _, step, cls, _ = inside(array)
    return data.view(form(cls).element) + at * step


def get(array: Any, at: int) -> Any:
    return scalar(inside(array).cls, address(array, at)[0])


def put(array: Any, at: int, value: Any) -> None:
    address(array, at)[0] = by_member(cast, value, inside(array).cls)


def tabulate(cls: Any, size: int, item: Any) -> Any:
    """A new array of `item(0)`, `item(1)`..."""
    made, at = new(cls, size), 0
    while at < size:
        put(made, at, item(at))
        at += 1
    return made


def copied(array: Any, cls: Any) -> Any:
    return tabulate(cls, len(array), lambda at: get(array, at))


def as_class(array: Any, cls: Any) -> Any:
    return array if inside(array).cls is cls else copied(array, cls)


@compile_time
def classes_in(element: Type) -> tuple[type, ...]:
    """The scalar classes that a list's items may have, after the one that holds them all."""
    found = [DEFAULTS.get(kind.python, kind.python) for kind in members(element) if kind != NONE]
    if strange := [cls for cls in found if not issubclass(cls, np.generic)]:
        raise Refusal(f"an array of {strange[0].__name__} is not compiled")
    return np.result_type(*found or [float]).type, *found


def _item_of(item: Any) -> Any:
    return decline() if item is None else strong(item)


def from_items(items: Any) -> Any:
    """An array of a list's numbers. It may be a view, and is not to be kept past a change."""
    element = type_of(items).element
    cls = classes_in(element)[0]
    if element == FLOAT:
        return Array(slots(items), len(items), 1, cls, None)
    # The dtype goes by the items that are there: it is float64 for none at all.
    is_sure = cls is np.float64 and not items
    for item in items:
        is_sure |= isinstance(_item_of(item), cls)
    if not is_sure:
        decline()
    return tabulate(cls, len(items), lambda at: _item_of(items[at]))


@macro
def has_form(code: Any, value: Value, representation: Value) -> Value:
    """Whether an array is held in this way."""
    kind = lift(value.type)
    return constant(isinstance(kind, Record) and kind.shape == known(representation).shape)


def is_boxed(value: Any) -> bool:
    return has_form(value, Boxed)


def _strong(value: Any) -> Any:
    if isinstance(value, list):
        return from_items(value)
    if isinstance(value, tuple | range):
        return from_items(list(value))
    if is_boxed(value):
        return inside(value).item
    if isinstance(value, np.generic) or has_form(value, Array):
        return value
    if not isinstance(value, int | float):
        refuse("NumPy is given something other than numbers in one dimension")
    return converted(value, class_named(type(value)))


def strong(value: Any) -> Any:
    """A number or a sequence as one of NumPy's scalars, or as an array of one dimension."""
    return by_member(_strong, value)


def flat(value: Any) -> Any:
    """A number or a sequence as an array of one dimension."""
    found = strong(value)
    return found if isinstance(found, np.ndarray) else tabulate(type(found), 1, lambda _: found)


def class_of(value: Any) -> Any:
    """The scalar class of a scalar, or of an array's items."""
    return inside(value).cls if isinstance(value, np.ndarray) else type(value)
