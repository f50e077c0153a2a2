"""The types of compiled values. A value is a few registers, which its type lists as `parts`."""

from __future__ import annotations

import builtins
import ctypes
import decimal
import functools
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from types import GeneratorType
from typing import Any, NamedTuple

from udfkit.frozen import frozen
from udfkit.lower import libraries

_SIZES = {"i1": 1, "i8": 1, "i64": 8, "i128": 16, "double": 8, "ptr": 8, "<32 x i8>": 32}


class Type:
    """The static type of a compiled value."""

    parts: tuple[str, ...] = ()
    python: builtins.type = object
    """The class that the value has in CPython."""

    @property
    def children(self) -> tuple[Type, ...]:
        return ()

    def map(self, change: Callable[[Type], Type]) -> Type:
        """This type with `change` applied to each of its children."""
        return self

    def walk(self) -> Iterator[Type]:
        yield self
        for child in self.children:
            yield from child.walk()

    @functools.cached_property
    def has_list(self) -> bool:
        return any(isinstance(inner, List) for inner in self.walk())

    @property
    def size(self) -> int:
        """Bytes in memory, where parts are packed."""
        return sum(_SIZES[part] for part in self.parts)

    @property
    def offsets(self) -> Iterator[int]:
        return itertools.accumulate((_SIZES[part] for part in self.parts[:-1]), initial=0)

    def __str__(self) -> str:
        return self.python.__name__


class Value(NamedTuple):
    """A typed value: the LLVM operand of each of its type's parts."""

    type: Type
    parts: tuple[str, ...] = ()

    @property
    def operand(self) -> str:
        return self.parts[0]

    @property
    def fields(self) -> list[Value]:
        """A record's fields, or all of a union's members, of which one is meaningful."""
        at = int(isinstance(self.type, Union))
        values = []
        for child in self.type.children:
            values.append(Value(child, self.parts[at : at + len(child.parts)]))
            at += len(child.parts)
        return values


@frozen()
class Scalar(Type):
    """A type of one register."""

    parts: tuple[str, ...]
    python: type


class Lanes:
    """32 bytes in one vector register."""


class Nothing:
    """The class of a value that never comes to be."""


BOOL = Scalar(("i1",), bool)
FLOAT = Scalar(("double",), float)
LANES = Scalar(("<32 x i8>",), Lanes)
NEVER = Scalar((), Nothing)


@frozen()
class Int(Type):
    """An integer known to fit `bits` signed bits, on which arithmetic may grow to `limit` bits."""

    bits: int = 64
    limit: int = 64
    python = int

    @property
    def parts(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("i64",) if self.bits <= 64 else ("i128",)


INT, WIDE = Int(), Int(128, 128)


@frozen()
class Pointer(Type):
    """The address of a ctypes scalar or structure, or of packed values of a `Type`.

    Accesses through pointers of two different regions never overlap.
    """

    element: Any = ctypes.c_uint8
    region: str = ""
    parts = ("ptr",)
    python = ctypes.c_void_p


ADDRESS = Pointer()


class Const(Type):
    """One object, known at compile time. It takes no register."""

    def __init__(self, value: Any) -> None:
        self.value, self.python = value, type(value)
        self._key = _identity(value)
        libraries.meet(value)
        self._hash = hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Const({self.value!r:.60})"

    def __str__(self) -> str:
        return "None" if self.value is None else super().__str__()


def _identity(value: Any) -> Hashable:
    """Equal only for objects that no program can tell apart: not for 1 and 1.0, or 0.0 and -0.0."""
    kind: Any = type(value)
    if kind in (int, bool, str, bytes) or isinstance(value, Type):
        return kind, value
    if kind is decimal.Decimal or (kind is float and value == value):
        return kind, repr(value)
    if isinstance(value, tuple) and len(value) <= 64:
        return kind, tuple(map(_identity, value))
    return id(value)


NONE = Const(None)


@frozen()
class Shape:
    """What a record is: a tuple, a class with named fields, a closure..."""

    python: type
    names: tuple[str, ...] = ()
    opaque: bool = False
    """Whether the fields are the library's own business, as those of a `str` are."""
    payload: Any = None


@frozen()
class Record(Type):
    """A fixed number of fields, each in its own registers."""

    shape: Shape
    items: tuple[Type, ...]

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash((self.shape, self.items))

    @functools.cached_property
    def parts(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(part for item in self.items for part in item.parts)

    @property
    def python(self) -> type:  # type: ignore[override]
        return self.shape.python

    @property
    def children(self) -> tuple[Type, ...]:
        return self.items

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Record(self.shape, tuple(map(change, self.items)))


TUPLE = Shape(tuple)


@frozen()
class List(Type):
    """A pointer to (items, length, capacity).

    `sites` are the expressions that may have made the list. When it is given an item that it
    cannot hold, they are widened and their function is lowered again.
    """

    element: Type
    sites: frozenset[Any] = frozenset()
    parts = ("ptr",)
    python = list

    @property
    def children(self) -> tuple[Type, ...]:
        return (self.element,)

    def map(self, change: Callable[[Type], Type]) -> Type:
        return replace(self, element=change(self.element))

    def __str__(self) -> str:
        return f"list[{self.element}]"


FIXED = "a list whose item type is fixed"
CONSTANT = "a constant list"


@frozen()
class Union(Type):
    """A tag, then room for each member. Of `T | None`, the tag says whether there is a T."""

    members: tuple[Type, ...]

    @functools.cached_property
    def parts(self) -> tuple[str, ...]:  # type: ignore[override]
        tag = "i1" if len(self.members) == 2 else "i8"
        return (tag, *(part for member in self.members for part in member.parts))

    @property
    def children(self) -> tuple[Type, ...]:
        return self.members

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Union(tuple(map(change, self.members)))

    def __str__(self) -> str:
        return " | ".join(map(str, reversed(self.members)))


def members(kind: Type) -> tuple[Type, ...]:
    return kind.members if isinstance(kind, Union) else () if kind is NEVER else (kind,)


def is_missing(kind: Type) -> bool:
    """Whether a type is one of the constants that stand for no value: None, NaN, NA or NaT."""
    if not isinstance(kind, Const):
        return False
    is_nan = kind.python is float and kind.value != kind.value
    return is_nan or kind.python.__name__ in ("NoneType", "NAType", "NaTType")


def constant(value: Any) -> Value:
    return Value(Const(value))


def record(shape: Shape, values: list[Value]) -> Value:
    kind = Record(shape, tuple(value.type for value in values))
    return Value(kind, tuple(part for value in values for part in value.parts))


def pack(values: list[Value]) -> Value:
    """A tuple."""
    if all(isinstance(value.type, Const) for value in values):
        return constant(tuple(known(value) for value in values))
    return record(TUPLE, values)


def unpack(value: Value) -> list[Value] | None:
    """The items of a tuple whose length is in its type, or None for any other value."""
    kind = value.type
    if isinstance(kind, Const) and isinstance(kind.value, tuple):
        return [constant(item) for item in kind.value]
    if isinstance(kind, Record) and issubclass(kind.python, tuple) and not kind.shape.opaque:
        return value.fields
    return None


def known(value: Value) -> Any:
    """The object of a constant."""
    assert isinstance(value.type, Const), f"{value.type} is not a constant"
    return value.type.value


def bits_of(value: int) -> int:
    """The signed width of an integer."""
    return (value if value >= 0 else ~value).bit_length() + 1


def zeros(kind: Type) -> Value:
    """A value that is safe to hold and means nothing."""
    return Value(kind, ("zeroinitializer",) * len(kind.parts))


def has_iterator(kind: Type) -> bool:
    """Whether a value holds a generator's record, each copy of which would start from the top."""
    return any(inner.python is GeneratorType for inner in kind.walk())
