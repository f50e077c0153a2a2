"""Python classes as records: the user's named tuples and dataclasses, and the library's forms."""

from __future__ import annotations

import abc
import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Annotated, Any

from udfkit.lower.libraries import AS_WRITTEN
from udfkit.lower.source import is_library
from udfkit.lower.types import ADDRESS, BOOL, FLOAT, INT, TUPLE, WIDE, Record, Shape, Type

Address = Annotated[Any, ADDRESS]
"""A pointer to bytes."""
Wide = Annotated[int, WIDE]
"""A 128-bit integer."""
Fields: Any = typing.NamedTuple
"""The base of a representation, which a type checker then takes for the class it represents."""

BOXED = "an object whose fields are cells"
CELL = Shape(CellType, ("items",), opaque=True)
_EMPTY_BASES = object, abc.ABC, typing.Generic
_HOOKS = "__getattr__", "__getattribute__", "__setattr__", "__del__"
_TUPLE_HOOKS = "__iter__", "__len__", "__getitem__", "__contains__", "__hash__"

_Step = Callable[[Any], Any] | None
_PLAIN: dict[Any, Type] = {int: INT, float: FLOAT, bool: BOOL}
_FOR_CONSTANTS: dict[type, Representation] = {}


class Representation:
    """The fields that compiled code holds for an instance of `python`. A call makes one."""

    def __init__(
        self, python: type, fields: Any, encode: _Step, opens: _Step = None, is_public: bool = False
    ) -> None:
        self.fields, self.encode, self.opens, self.is_public = fields, encode, opens, is_public
        self.shape = Shape(python, fields._fields, opaque=True, payload=self)

    @functools.cached_property
    def declared(self) -> tuple[Type | None, ...]:
        """Each field's type, or None where it is that of the value given."""
        hints = typing.get_type_hints(self.fields, include_extras=True)
        return tuple(
            typing.get_args(hint)[1] if typing.get_origin(hint) is Annotated else _PLAIN.get(hint)
            for hint in map(hints.get, self.fields._fields)
        )


def represents(
    python: type, constant: _Step = None, opens: _Step = None, is_public: bool = False
) -> Callable[[Any], Any]:
    """Make a NamedTuple the compiled form of `python`.

    `constant` gives the fields for an object known at compile time, with bytes for an `Address`.
    A form that stands in for the class's usual one `opens` to that, for each overload that names
    the class. If it `is_public`, the fields are an instance's own attributes, and can be read.
    """

    def register(fields: Any) -> Any:
        representation = Representation(python, fields, constant, opens, is_public)
        if constant:
            _FOR_CONSTANTS[python] = representation
        return representation

    return register


def has_public_fields(kind: Record) -> bool:
    return not kind.shape.opaque or getattr(kind.shape.payload, "is_public", False)


def opener_of(kind: Type) -> _Step:
    """What gives the usual form of a value that is a stand-in."""
    return getattr(kind.shape.payload, "opens", None) if isinstance(kind, Record) else None


def may_change(kind: Type) -> bool:
    """Whether a value can reach anything that a row may change."""
    return kind.has_list or any(map(opener_of, kind.walk()))


def is_generated(function: Any) -> bool:
    """Whether `dataclass` or `namedtuple` wrote a method."""
    if not isinstance(function, FunctionType):
        return False
    code = function.__code__
    return code.co_filename == "<string>" and function.__qualname__ != code.co_qualname


@functools.lru_cache(maxsize=1024)
def is_users(cls: type) -> bool:
    is_read = not is_library(cls.__module__) or cls.__module__ in AS_WRITTEN
    return is_read or dataclasses.is_dataclass(cls)


def own_method(cls: type, name: str) -> FunctionType | None:
    """A method that the author of a class wrote."""
    if not is_users(cls):
        return None
    base = next((base for base in cls.__mro__ if name in vars(base)), object)
    method = vars(base).get(name)
    is_own = type(method) is FunctionType and is_users(base) and not is_generated(method)
    return method if is_own else None


def is_plain_class(cls: type) -> bool:
    """Whether an instance is no more than its attributes."""
    is_simple = all(base in _EMPTY_BASES or is_users(base) for base in cls.__mro__)
    is_simple &= type(cls) in (type, abc.ABCMeta) and not inspect.isabstract(cls)
    hooked = any(own_method(cls, name) for name in _HOOKS)
    return is_simple and cls.__new__ is object.__new__ and not hooked


def shape_of(cls: type) -> Shape | None:
    """The shape of a class whose instances are just their fields."""
    if cls is tuple:
        return TUPLE
    if any(own_method(cls, name) for name in _HOOKS):
        return None
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        hooked = any(own_method(cls, name) for name in _TUPLE_HOOKS)
        return None if hooked else Shape(cls, cls._fields)
    if dataclasses.is_dataclass(cls):
        return Shape(cls, tuple(field.name for field in dataclasses.fields(cls)))
    return None


def take_apart(value: Any) -> tuple[Shape, tuple[Any, ...]] | None:
    """The shape and the fields of a constant, if it can be a record."""
    if representation := _FOR_CONSTANTS.get(type(value)):
        assert representation.encode
        fields = representation.encode(value)
        return None if fields is None else (representation.shape, tuple(fields))
    if shape := shape_of(type(value)):
        if getattr(value, "__dict__", {}).keys() - shape.names:
            return None  # A record has no room for an attribute that is not a field.
        if isinstance(value, tuple):
            return shape, tuple(value)
        if all(hasattr(value, name) for name in shape.names):
            return shape, tuple(getattr(value, name) for name in shape.names)
    return None
