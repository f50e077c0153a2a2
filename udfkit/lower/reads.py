"""A record of all that lowering read, which tells later whether its code is still right.

The front end notes each variable, attribute and function as it takes it for a constant. Where it
is given a frozen copy, the note is about the user's own object.
"""

from __future__ import annotations

import array
import builtins
import contextlib
import dataclasses
import decimal
import enum
import functools
import gc
import locale
import operator
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, MappingView
from contextvars import ContextVar
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple, TypeVar

from udfkit.lower.copyable import ATOMS
from udfkit.lower.freeze import ORIGINALS, is_udf
from udfkit.lower.source import OURS, is_fixed, is_ours, package_of

T = TypeVar("T")

_UNSET = object()
_HOLDERS = MappingView, MappingProxyType, MethodType, functools.partial, staticmethod, classmethod
"""What only leads to other objects."""


class _Item(NamedTuple):
    """One thing that was read."""

    read: Callable[[], Any]
    before: Any
    is_same: Callable[[Any, Any], Any]
    size: int = 1
    label: str = ""
    """What the user would call it, if it is theirs to change."""


class Reads:
    """What some code was made from: variables, attributes, contents of containers, settings."""

    def __init__(self, within: Reads | None = None) -> None:
        self._items: dict[Hashable, _Item] = {}
        self.functions: set[FunctionType] = set()
        """Those of the user's that were lowered."""
        self._originals: dict[int, tuple[Any, Any]] = within._originals if within else {}
        self._searched: dict[int, Reads] = within._searched if within else {}

    def holds(self) -> bool:
        """Whether everything is still as it was read."""
        try:
            for read, before, is_same, _, _ in self._items.values():
                if not is_same(read(), before):
                    return False
        except Exception:  # It can no longer be read at all.
            return False
        return True

    @property
    def is_empty(self) -> bool:
        return not (self._items or self.functions)

    def checks_for(self, rows: int) -> int:
        """How many calls of `holds` cost less than running so many rows in CPython would."""
        return (2 * rows + 10**4) // (1 + sum(item.size for item in self._items.values()))

    @property
    def labels(self) -> list[str]:
        """The names of those things that are the user's own, and not a library's."""
        return [item.label for item in self._items.values() if item.label]

    def watch(self, read: Callable[[], T]) -> T:
        """What `read()` gives, which must stay equal."""
        value = read()
        size = 1 + len(value) // 256 if isinstance(value, bytes) else 1  # Many at a time.
        self._items.setdefault(read, _Item(read, value, operator.eq, size))
        return value

    def include(self, other: Reads) -> None:
        self.functions |= other.functions
        for key, item in other._items.items():
            self._items.setdefault(key, item)

    @contextlib.contextmanager
    def recording(self) -> Iterator[Reads]:
        """A new record, which takes all that is read meanwhile. It is not added to this one."""
        token = _current.set(part := Reads(self))
        try:
            yield part
        finally:
            _current.reset(token)
            part._originals, part._searched = {}, {}  # It may outlive this record.

    def variable(self, function: FunctionType, name: str) -> None:
        """Note a global, a built-in, or a variable of a function's closure."""
        function = self.live(function)
        if name in function.__code__.co_freevars:
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            if is_ours(function):
                self.constant(_contents(cell))
            else:
                self._note(id(cell), functools.partial(_contents, cell), name)
        elif not is_ours(function):
            scope, fallback = function.__globals__, vars(builtins)
            self._note((id(scope), name), lambda: scope.get(name, fallback.get(name, _UNSET)), name)

    def attribute(self, owner: Any, name: str, is_users_read: bool = False) -> None:
        """Note an attribute of a constant, or that it has none of this name.

        A library's module is watched only where the user names it, as in `sys.argv`.
        """
        is_settled = _is_settled(owner)
        if not is_settled or (is_users_read and isinstance(owner, ModuleType)):
            owner, label = self.live(owner), "" if is_settled else f".{name}"
            self._note((id(owner), name), lambda: getattr(owner, name, _UNSET), label)

    def function(self, function: FunctionType) -> None:
        """Note a function's code and defaults."""
        live = self.live(function)
        if not is_ours(live):
            self.functions.add(live)
            self._note_all((id(live), "code"), lambda: (live.__code__, live.__defaults__))
            self._note_all((id(live), "keywords"), lambda: (live.__kwdefaults__ or {}).values())
            for default in (*(live.__defaults__ or ()), *(live.__kwdefaults__ or {}).values()):
                self.constant(default)

    def constant(self, value: Any) -> None:
        """Note what may be read from an object without naming it: items, fields and methods."""
        if type(value) in ATOMS or type(value) in (FunctionType, ModuleType):
            return
        value = self.live(value)
        if id(value) not in self._searched:
            self._searched[id(value)] = found = Reads(self)
            self._originals.setdefault(id(value), (value, value))  # Keeps its id from reuse.
            found._search(value)
        self.include(self._searched[id(value)])

    def live(self, value: T) -> T:
        """The user's own object, of which `value` may be a frozen copy."""
        if type(value) is FunctionType and id(value) not in self._originals:
            self._originals.update(vars(value).get(ORIGINALS, ()))
        original: T = self._originals.get(id(value), (value, value))[1]
        return original

    def _note(self, key: Hashable, read: Callable[[], Any], label: str) -> None:
        if key not in self._items:
            value = read()
            self._items[key] = _Item(read, value, _is_same, 1, "" if _is_code(value) else label)
            self.constant(value)

    def _note_all(
        self, key: Hashable, read: Callable[[], Iterable[Any]], label: str = ""
    ) -> tuple[Any, ...]:
        held = tuple(read())
        self._items.setdefault(key, _Item(read, held, _are_identical, 1 + len(held), label))
        return held

    def _watch_data(self, value: Any, read: Callable[[], Any]) -> None:
        self.watch(read)
        self._items[id(value)] = self._items.pop(read)._replace(label=type(value).__name__)

    def _search(self, root: Any) -> None:
        pending, seen = [root], {}
        while pending:
            if id(value := pending.pop()) not in seen:
                seen[id(value)] = value
                pending += (part for part in self._parts(value) if type(part) not in ATOMS)

    def _parts(self, value: Any) -> Iterator[Any]:
        """Note what one object holds, and give that."""
        cls = type(value)
        if issubclass(cls, type):
            for base in value.__mro__:
                if not is_fixed(base.__module__):
                    self._note_all((id(base), type), vars(base).values)
            return
        yield cls
        label = cls.__name__
        if not is_fixed(cls.__module__) and not issubclass(cls, tuple | enum.Enum):
            self._note_all((id(value), "class"), lambda: [type(value)])
        if issubclass(cls, tuple | frozenset):
            yield from value
        elif issubclass(cls, dict | list | set | deque):
            yield from self._note_all((id(value), iter), value.__iter__, label)
            if issubclass(cls, dict):
                yield from self._note_all((id(value), dict), value.values)
        elif issubclass(cls, _HOLDERS):
            yield from gc.get_referents(value)
        elif cls is BuiltinMethodType:
            yield value.__self__
        elif cls in (bytearray, array.array):
            self._watch_data(value, lambda: bytes(value))
        elif cls.__name__ == "ndarray":
            self._watch_data(
                value, lambda: f"{value.dtype}{value.shape}".encode() + value.tobytes()
            )
        elif cls is decimal.Context:
            self._watch_data(value, lambda: _decimal_settings(value))
        elif is_udf(value):
            self._note_all((id(value), "overloads"), lambda: value.definitions)
        if dataclasses.is_dataclass(cls) and not is_fixed(cls.__module__):
            names = [field.name for field in dataclasses.fields(cls)]
            yield from self._note_all(
                (id(value), "fields"), lambda: [getattr(value, x, _UNSET) for x in names], label
            )


_current: ContextVar[Reads | None] = ContextVar("reads", default=None)


def current() -> Reads:
    """The record of what is being lowered. Outside lowering, it is one that nobody keeps."""
    return _current.get() or Reads()


def watch(read: Callable[[], T]) -> T:
    """What `read()` gives now. The code that is being lowered is stale once that is not equal."""
    return current().watch(read)


def for_this_process() -> None:
    """Note that the code that is being lowered may mean something else in another process."""
    watch(tuple)  # Any record will do, and this one always holds.


def settings() -> Hashable:
    """What any call that is run at compile time may depend on, without being given it."""
    spelling = locale.setlocale(locale.LC_ALL), sys.get_int_max_str_digits()
    zone = os.environ.get("TZ"), time.tzname, time.timezone
    return _decimal_settings(decimal.getcontext()), spelling, zone


def _decimal_settings(context: decimal.Context) -> Hashable:
    limits = context.prec, context.Emin, context.Emax, context.clamp
    return limits, context.rounding, context.capitals, tuple(context.traps.copy().values())


def _is_settled(value: Any) -> bool:
    """Whether an object's attributes stay as they are."""
    if isinstance(value, ModuleType):
        return is_fixed(value)
    if isinstance(value, type):
        return is_fixed(value.__module__)
    if not is_fixed(module := type(value).__module__) or type(value) is decimal.Context:
        return False
    return package_of(module) in OURS or not hasattr(value, "__dict__")


def _is_code(value: Any) -> bool:
    """Whether it is a library's module, class or function, whose name nobody gives to another."""
    if isinstance(value, FunctionType):
        return is_fixed(value)
    if isinstance(value, BuiltinMethodType):
        return _is_settled(value.__self__)
    return isinstance(value, ModuleType | type) and _is_settled(value)


def _contents(cell: CellType) -> Any:
    return _UNSET if cell == CellType() else cell.cell_contents


def _is_same(now: Any, before: Any) -> bool:
    """A bound method is made anew each time that it is read, and so may a number or a text be."""
    if now is before or type(now) is not type(before):
        return now is before
    if type(now) in (MethodType, BuiltinMethodType):
        return bool(now == before)
    return type(now) in ATOMS and now == before and repr(now) == repr(before)


def _are_identical(now: Iterable[Any], before: tuple[Any, ...]) -> bool:
    now = tuple(now)
    return len(now) == len(before) and all(map(operator.is_, now, before))
