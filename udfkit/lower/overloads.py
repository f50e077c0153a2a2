"""The decorators that register compiled forms of Python's callables, and overload matching."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Annotated, Any, TypeVar

from udfkit.lower.body import signature_of
from udfkit.lower.types import Const, Type, Value, members, unpack

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_STATIC = "must be a constant"
Static = Annotated[T, _STATIC]
"""A parameter that takes only a constant. It stays one, even in an outlined function."""

OVERLOADS: dict[Hashable, list[Overload]] = {}
SPECIAL: dict[Hashable, list[Callable[..., Value | None]]] = {}
FOLDABLE: set[Hashable] = set()


def implements(*targets: Hashable, fold: bool = True, split: bool = False) -> Callable[[F], F]:
    """Compile this function for calls of `targets` whose arguments fit its annotations.

    A target may be a function's dotted name, which spares importing its module. A call with only
    constants runs the target itself at compile time, unless `fold` is false, as it must be for a
    name, and for a target that changes its arguments or is not deterministic. With `split`, the
    function is compiled apart for each member of a union, even if all of them fit.
    """

    def register(function: F) -> F:
        for target in targets:
            OVERLOADS.setdefault(target, []).append(Overload(function, split))
            if fold:
                FOLDABLE.add(target)
        return function

    return register


def as_written(*functions: Any) -> None:
    """Compile these functions or properties of a library from the library's own source.

    They then follow its version. All that they call needs a compiled form too.
    """
    for function in functions:
        target = getattr(function, "fget", function)
        written = inspect.unwrap(target)
        implements(*{target, written}, fold=False)(written)


def foldable(*targets: Hashable) -> None:
    """Let calls of pure functions with constant arguments run at compile time."""
    FOLDABLE.update(targets)


def special(
    *targets: Hashable, fold: bool = True, keywords: bool = False, first: bool = False
) -> Callable[[F], F]:
    """Emit calls of `targets` with `handler(lowering, *values)`, unless it returns None.

    Only with `keywords` does the handler see calls that have keyword arguments. With `first`, it is
    tried before the handlers that there are already.
    """

    def register(handler: F) -> F:
        if keywords:
            _marker("takes_keywords")(handler)
        for target in targets:
            handlers = SPECIAL.setdefault(target, [])
            handlers.insert(0 if first else len(handlers), handler)
            if fold:
                FOLDABLE.add(target)
        return handler

    return register


def _marker(attribute: str) -> Callable[[F], F]:
    def mark(function: F) -> F:
        setattr(function, attribute, True)
        return function

    return mark


def compile_time(function: F) -> F:
    """Run this function in CPython during lowering. Its arguments and result are constants."""
    return _marker("is_compile_time")(function)


def outlined(function: F) -> F:
    """Compile this large or cold function once for each machine, and call it."""
    return _marker("is_outlined")(function)


def brief(function: F) -> F:
    """`outlined`, with only LLVM's first few passes: for code that more would not speed up."""
    return _marker("is_brief")(outlined(function))


def aloof(function: F) -> F:
    """Tell LLVM that a call of this `outlined` function changes no field of any structure."""
    return _marker("is_aloof")(function)


def checked(function: F) -> F:
    """Decline where this library function's integer arithmetic overflows, instead of wrapping."""
    return _marker("is_checked")(function)


class Macro:
    """Emits code from `expand(lowering, *values)` wherever it is called."""

    def __init__(self, expand: Callable[..., Value | None]) -> None:
        self.expand, self.__doc__ = expand, expand.__doc__


def macro(expand: Callable[..., Value | None]) -> Any:
    return Macro(expand)


@functools.cache
def hints_of(function: Callable[..., Any]) -> dict[str, Any]:
    return inspect.get_annotations(function, eval_str=True)


def is_static(hint: Any) -> bool:
    return _STATIC in getattr(hint, "__metadata__", ())


class Overload:
    """One implementation of a callable, for the types that its annotations name."""

    def __init__(self, function: Any, split: bool) -> None:
        self.function, self._split = function, split

    @functools.cached_property
    def generality(self) -> tuple[int, int]:
        """Overloads are tried in this order: those for constants first, those for Any last."""
        hints = [hint for name, hint in hints_of(self.function).items() if name != "return"]
        return sum(hint is Any for hint in hints), -sum(map(is_static, hints))

    @functools.cached_property
    def _signature(self) -> Any:
        return signature_of(self.function)

    def verdict(self, args: Sequence[Value], named: Mapping[str, Value]) -> bool | None:
        """Whether the call fits, or None if that depends on which member a union holds."""
        signature, defaults = self._signature
        if (bound := signature.bind(args, named, defaults)) is None:
            return False
        hints, certain = hints_of(self.function), True
        for name, value in bound.items():
            if value is defaults.get(name):
                continue
            for item in (unpack(value) or []) if name == signature.rest else [value]:
                fits = [_fits(member, hints.get(name, Any)) for member in members(item.type)]
                if not any(fits):
                    return False
                certain &= all(fits) and not (self._split and len(fits) > 1)
        return certain or None


def _fits(kind: Type, hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin is Annotated:
        is_allowed = isinstance(kind, Const) or not is_static(hint)
        return is_allowed and _fits(kind, hint.__origin__)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(kind, member) for member in hint.__args__)
    if hint is Any or isinstance(hint, TypeVar):
        return True
    if hint in (int, float, str, bytes):  # A subclass, such as NumPy's float64, has its own ways.
        return kind.python is hint or (hint is int and kind.python is bool)
    if hint in (date, datetime, timedelta) and kind.python.__module__ != "datetime":
        return False  # So has pandas's Timestamp.
    return issubclass(kind.python, type(None) if hint is None else origin or hint)
