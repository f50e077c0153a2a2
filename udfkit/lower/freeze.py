"""Freezes a function: copies it with the constants, helpers and classes that it reads today.

The copy is both compiled and replayed, so the two agree whatever changes later.
"""

from __future__ import annotations

import decimal
import functools
import gc
import sys
from collections import Counter, deque
from collections.abc import Callable, Container
from types import CellType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from udfkit.lower import copyable
from udfkit.lower.copyable import ATOMS
from udfkit.lower.source import is_fixed, is_library, is_ours, names_read

ORIGINALS = "frozen_from"
"""The attribute in which a frozen function has (copy, original) by the id of each copy."""

_MAX_FUNCTIONS = 500
"""A call into a large package leads to all of it, and will not compile anyway."""

_REMADE: dict[type, Callable[[Any, Callable[[Any], Any]], Any]] = {
    tuple: lambda old, copy: tuple(map(copy, old)),
    staticmethod: lambda old, copy: staticmethod(copy(old.__func__)),
    classmethod: lambda old, copy: classmethod(copy(old.__func__)),
    property: lambda old, copy: property(copy(old.fget), copy(old.fset), copy(old.fdel)),
    MethodType: lambda old, copy: MethodType(copy(old.__func__), copy(old.__self__)),
    functools.partial: lambda old, copy: functools.partial(
        copy(old.func), *copy(old.args), **{name: copy(x) for name, x in old.keywords.items()}
    ),
    decimal.Context: lambda old, _: old.copy(),
}
"""How to copy what must be made whole, given a way to copy its parts."""


def plain_function(value: Any) -> Any:
    """What a call of a `uk.udf`, or of a library's cached function, runs, if it is just one."""
    if isinstance(value, functools._lru_cache_wrapper):
        home = sys.modules.get(getattr(value, "__module__", ""))
        is_own = is_fixed(home) and getattr(home, getattr(value, "__name__", ""), None) is value
        is_wrapper = is_own and not hasattr(value, "is_compile_time")
    else:
        is_wrapper = is_udf(value) and not is_overloaded(value)
    return plain_function(value.__wrapped__) if is_wrapper else value


def is_overloaded(value: Any) -> bool:
    """Whether it is a user's `uk.udf` that picks a body by its arguments."""
    return is_udf(value) and len(value.definitions) > 1 and not is_ours(value.__wrapped__)


def is_udf(value: Any) -> bool:
    return hasattr(type(value), "__udfkit_udf__")


def freeze(value: Any, classes: bool = True) -> Any:
    """Without `classes`, an instance is copied but its class is not."""
    freezer = _Freezer(classes, kept=())
    twin = freezer.run(value)
    # `is` and `isinstance` tell an object from its copy, so no code may meet both.
    if freezer.objects and (kept := copyable.reachable(freezer.uncopied, freezer.objects)):
        return _Freezer(classes, kept).run(value)
    return twin


def _copy_of_array(array: Any) -> Any:
    """One with gaps is not copied, since the last bit of a sum may depend on them."""
    if array.dtype.hasobject or not array.flags.c_contiguous:
        return array
    twin = array.copy()
    twin.flags.writeable = array.flags.writeable
    return twin


class _Freezer:
    """What can change is made empty and filled later, since it may lead back to itself."""

    def __init__(self, classes: bool, kept: Container[int]) -> None:
        self.objects: set[int] = set()
        """The ids of the classes and instances that were copied."""
        self.uncopied: list[Any] = []
        self._classes, self._kept = classes, kept
        self._copies: dict[int, Any] = {}
        self._originals: dict[int, tuple[Any, Any]] = {}
        self._unfilled: deque[Callable[[], object]] = deque()
        self._functions = 0

    def run(self, value: Any) -> Any:
        twin = self._freeze(value, set())
        while self._unfilled:
            self._unfilled.popleft()()
        return twin

    def _freeze(self, value: Any, names: set[str]) -> Any:
        """`names` are the attributes that may be read from the value, if it is a module."""
        if type(value) in ATOMS:
            return value
        value = plain_function(value)
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if id(value) not in self._copies:
            self._copies[id(value)] = twin = self._copy(value, names)
            if twin is value:
                self.uncopied.append(value)
            self._originals[id(twin)] = twin, value
        return self._copies[id(value)]

    def _copy(self, value: Any, names: set[str]) -> Any:
        kind, copy = type(value), functools.partial(self._freeze, names=names)
        if kind is FunctionType:
            return self._function(value)
        if kind in _REMADE:
            return _REMADE[kind](value, copy)
        if kind is functools._lru_cache_wrapper and not value.cache_info().currsize:
            inner = copy(value.__wrapped__)  # One that holds answers must go on giving those.
            is_copied = inner is not value.__wrapped__
            return functools.lru_cache(**value.cache_parameters())(inner) if is_copied else value
        if kind is list:
            items: list[Any] = []
            self._unfilled.append(lambda: items.extend(map(copy, value)))
            return items
        if kind is MappingProxyType:  # What it shows may be no plain dict.
            return MappingProxyType(copy(*gc.get_referents(value)))
        if kind in (dict, Counter):
            entries = Counter() if kind is Counter else dict[Any, Any]()
            self.uncopied += (key for key in value if type(key) not in ATOMS)
            pairs = zip(value, map(copy, value.values()))
            self._unfilled.append(lambda: dict.update(entries, pairs))
            return entries
        if kind is set:
            self.uncopied += (item for item in value if type(item) not in ATOMS)
            order = list(value)  # It may show, and depends on how the set grew.
            return next((twin for twin in map(set, (value, order)) if list(twin) == order), value)
        if (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
            return _copy_of_array(value)
        if id(value) in self._kept:
            return value
        if isinstance(value, type):
            is_copied = self._classes and copyable.is_copyable_class(value)
            return self._class(value, copy) if is_copied else value
        return self._instance(value, copy) if copyable.has_copyable_instances(kind) else value

    def _class(self, cls: type, copy: Callable[[Any], Any]) -> type:
        self.objects.add(id(cls))
        layout, members = copyable.take_class_apart(cls)
        twin: type = type(cls)(cls.__name__, tuple(map(copy, cls.__bases__)), layout)

        def fill() -> None:
            for name, member in members.items():
                setattr(twin, name, member if name == "__annotations__" else copy(member))

        self._unfilled.append(fill)
        return twin

    def _instance(self, value: Any, copy: Callable[[Any], Any]) -> Any:
        self.objects.add(id(value))
        cls = copy(type(value))
        is_tuple = isinstance(value, tuple)
        twin = tuple.__new__(cls, map(copy, value)) if is_tuple else cls.__new__(cls)
        self._unfilled.append(lambda: copyable.copy_attributes(value, twin, copy))
        return twin

    def _module(self, module: ModuleType, names: set[str]) -> ModuleType:
        if is_fixed(module):
            return module
        twin: ModuleType = self._copies.setdefault(id(module), ModuleType(module.__name__))
        self._originals[id(twin)] = twin, module
        vars(twin).setdefault("__getattr__", functools.partial(getattr, module))
        for name in (names & vars(module).keys()) - vars(twin).keys():
            vars(twin)[name] = None  # Ends a cycle of modules.
            vars(twin)[name] = self._freeze(vars(module)[name], names)
        return twin

    def _function(self, function: FunctionType) -> FunctionType:
        ours, cells = is_ours(function), function.__closure__ or ()
        if is_library(function) or (ours and not cells):
            return function
        self._functions += not ours
        if self._functions > _MAX_FUNCTIONS:
            return function
        names = names_read(function.__code__)
        copy = functools.partial(self._freeze, names=names)
        scope = function.__globals__
        if not ours:  # The other globals may be a notebook's frames, which a plan must not keep.
            scope = {x: value for x, value in [*scope.items()] if x in names or x[:2] == "__"}
        fresh = tuple(CellType() for _ in cells)
        twin = FunctionType(function.__code__, scope, function.__name__, None, fresh)
        twin.__qualname__, twin.__annotations__ = function.__qualname__, function.__annotations__
        vars(twin).update(vars(function), is_frozen=True)
        setattr(twin, ORIGINALS, self._originals)

        def fill() -> None:
            twin.__defaults__ = copy(function.__defaults__)
            twin.__kwdefaults__ = copy(function.__kwdefaults__)
            for cell, copied in zip(cells, fresh):
                if cell != CellType():
                    copied.cell_contents = copy(cell.cell_contents)
            if not ours:
                scope.update({name: copy(scope[name]) for name in names & scope.keys()})

        self._unfilled.append(fill)
        return twin
