"""Frozen dataclasses that are quick to define, for the modules that every new process imports.

`dataclass(frozen=True)` compiles six methods for each class, which would be a quarter of the
import. Here only `__init__` is compiled, and it is mypy that refuses an assignment to a field.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

C = TypeVar("C", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, eq: bool = True, repr: bool = True) -> Callable[[C], C]:
    """As `dataclass(frozen=True)`. A method that the class defines itself is kept."""

    def decorate(cls: Any) -> Any:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` would work out a signature.
        dataclass(cls, eq=False, repr=False)
        methods = (_comparisons(cls) if eq else {}) | ({"__repr__": _repr} if repr else {})
        for name in methods.keys() - vars(cls).keys():
            setattr(cls, name, methods[name])
        return cls

    return decorate


def _comparisons(cls: type) -> dict[str, Any]:
    key = attrgetter(*(each.name for each in fields(cls) if each.compare))

    def equals(self: object, other: object) -> bool:
        return key(self) == key(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(key(self))}


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
