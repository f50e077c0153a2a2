"""Which classes and instances can be copied faithfully, and what the others lead to."""

from __future__ import annotations

import abc
import dataclasses
import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import (
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from udfkit.lower.classes import is_generated
from udfkit.lower.source import is_fixed, is_standard, names_read

ATOMS = frozenset([type(None), bool, int, float, str, bytes])

_ROOTS = object, tuple, abc.ABC
_NAMESPACES = {("types", "SimpleNamespace"), ("argparse", "Namespace"), ("dataclasses", "Field")}
_MAX_SEARCHED = 200_000


def has_copyable_instances(cls: type) -> bool:
    """Whether an instance is its attributes, and perhaps a tuple, with nothing to release."""
    if (cls.__module__, cls.__name__) in _NAMESPACES:
        return True
    own = [base for base in cls.__mro__ if base not in _ROOTS and base.__module__ != "typing"]
    if not own or any(is_fixed(base.__module__) for base in own) or hasattr(cls, "__del__"):
        return False
    members = (member for base in own for member in vars(base).values())
    if any(type(member) in (MethodDescriptorType, WrapperDescriptorType) for member in members):
        return False  # It is written in C.
    return hasattr(cls, "_make") if issubclass(cls, tuple) else cls.__new__ is object.__new__


def is_copyable_class(cls: type) -> bool:
    """Whether a class has anything to keep, and making it again runs none of the user's code."""
    if type(cls) not in (type, abc.ABCMeta) or is_fixed(cls.__module__):
        return False
    if "__init_subclass__" in vars(cls) or not has_copyable_instances(cls) or _is_bare(cls):
        return False
    if type(cls) is abc.ABCMeta and vars(abc)["_get_dump"](cls)[0]:
        return False  # A copy would lose what was registered with it.
    return all(base in _ROOTS or is_copyable_class(base) for base in cls.__bases__)


def _is_bare(cls: type) -> bool:
    """Whether it is a named tuple or a dataclass that only lists its fields, as most do."""
    if len(cls.__mro__) > 2 + issubclass(cls, tuple):
        return False
    if issubclass(cls, tuple):
        defaults = list(getattr(cls, "_field_defaults", {}).values())
    elif dataclasses.is_dataclass(cls):
        defaults = [x for f in dataclasses.fields(cls) for x in (f.default, f.default_factory)]
    else:
        return False
    if not all(type(x) in ATOMS or x is dataclasses.MISSING for x in defaults):
        return False
    getters = getattr(cls, "_fields", ())
    return not any(_is_written(name, x) for name, x in vars(cls).items() if name not in getters)


def _is_written(name: str, member: Any) -> bool:
    """Whether the author of a record's class added this member."""
    if isinstance(member, FunctionType):
        return not is_generated(member) and not is_standard(member)
    is_internal = name.startswith("__") or name in ("_fields", "_field_defaults", "_make")
    return not is_internal and not isinstance(member, MemberDescriptorType)


def take_class_apart(cls: type) -> tuple[dict[str, Any], dict[str, Any]]:
    """What a copy of a class must be made with, and the members to give it afterwards."""
    members = {
        name: member
        for name, member in vars(cls).items()
        if not isinstance(member, MemberDescriptorType | GetSetDescriptorType)
    }
    members.pop("_abc_impl", None)
    layout = {name: members.pop(name) for name in ("__module__", "__slots__") if name in members}
    return layout | {"__qualname__": cls.__qualname__}, members


def copy_attributes(original: Any, twin: Any, copy: Callable[[Any], Any]) -> None:
    """Those in slots too, and past any `__setattr__` or `__getattr__`."""
    with suppress(AttributeError):
        source, target = (object.__getattribute__(x, "__dict__") for x in (original, twin))
        target.update({name: copy(value) for name, value in source.items()})
    for old, new in zip(type(original).__mro__, type(twin).__mro__):
        for name, slot in vars(old).items():
            if isinstance(slot, MemberDescriptorType) and not name.startswith("__"):
                with suppress(AttributeError):  # The slot is empty.
                    vars(new)[name].__set__(twin, copy(slot.__get__(original)))


def reachable(roots: Iterable[Any], wanted: set[int]) -> set[int]:
    """Those of the `wanted` ids that `roots` lead to: all of them, if the search is too long."""
    pending, seen = list(roots), {}
    while pending:
        if id(value := pending.pop()) not in seen:
            seen[id(value)] = value  # Holding it keeps its id from being used again.
            pending += (part for part in _parts(value) if type(part) not in ATOMS)
        if len(seen) > _MAX_SEARCHED:
            return wanted
    return wanted & seen.keys()


def _parts(value: Any) -> Iterable[Any]:
    if type(value) is FunctionType:
        own = [value.__closure__, value.__defaults__, value.__kwdefaults__]
        if is_fixed(value):
            return own
        return [*own, *_named(value.__globals__, names_read(value.__code__), set())]
    if issubclass(type(value), type):
        members = (x for name, x in vars(value).items() if name != "__annotations__")
        return () if is_fixed(value.__module__) else [type(value), *value.__bases__, *members]
    return () if issubclass(type(value), ModuleType) else gc.get_referents(value)


def _named(scope: dict[str, Any], names: set[str], modules: set[int]) -> Iterable[Any]:
    """What a function with these names may read from a scope, and from the modules in it."""
    for name in names & scope.keys():
        yield (value := scope[name])
        if type(value) is ModuleType and not is_fixed(value) and id(value) not in modules:
            modules.add(id(value))
            yield from _named(vars(value), names, modules)
