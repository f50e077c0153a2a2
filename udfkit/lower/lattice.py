"""The type lattice: the least type that holds two others. An int never becomes a float."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from udfkit.lower import classes
from udfkit.lower.errors import Refusal, Widen
from udfkit.lower.types import (
    BOOL,
    CONSTANT,
    FIXED,
    FLOAT,
    NEVER,
    NONE,
    Const,
    Int,
    List,
    Record,
    Shape,
    Type,
    Union,
    bits_of,
    members,
)

T = TypeVar("T")

_SCALARS: dict[type, Type] = {bool: BOOL, float: FLOAT}
_caches: list[Any] = []


def by_constant(function: Callable[[Const], T]) -> Callable[[Const], T]:
    """Remember what a function makes of each constant, until the next compilation."""
    _caches.append(cached := functools.lru_cache(maxsize=256)(function))
    return cached


def forget_constants() -> None:
    """A constant is known by its identity, and one that no plan has copied may have changed."""
    for cache in _caches:
        cache.cache_clear()


@by_constant
def fields_of(kind: Const) -> tuple[Shape, tuple[Any, ...]] | None:
    return classes.take_apart(kind.value)


def lift(kind: Type) -> Type:
    """The type that a constant has in registers, if it has one. Its fields may stay constants."""
    if not isinstance(kind, Const):
        return kind
    if kind.python is int:
        bits = bits_of(kind.value)
        return Int(bits, 64 if bits <= 64 else 128) if bits <= 128 else kind
    return _SCALARS.get(kind.python) or _lift_object(kind)


@by_constant
def _lift_object(kind: Const) -> Type:
    if kind.python is list:
        samples = {_outline(item): item for item in kind.value}.values()
        element = join_all(dict.fromkeys(widen(Const(item)) for item in samples))
        return List(element, frozenset([CONSTANT]))
    if not (found := fields_of(kind)):
        return kind
    shape, values = found
    declared = shape.payload.declared if shape.opaque else [None] * len(values)
    return Record(shape, tuple(fixed or Const(value) for fixed, value in zip(declared, values)))


def _outline(value: Any) -> Any:
    """Equal only for constants of one general type, and far quicker to find than that type."""
    cls = type(value)
    if cls is int:
        return cls, (bits_of(value) - 1) // 64
    if cls is tuple:
        return tuple(map(_outline, value))
    is_plain = cls in (bool, float, bytes) or (cls is str and value.isprintable())
    return cls if is_plain else id(value)


def widen(kind: Type) -> Type:
    """The general type for a variable or a container that starts with such a value."""
    kind = lift(kind)
    if isinstance(kind, Int):
        return Int(kind.limit, kind.limit)
    return kind if isinstance(kind, List) else kind.map(widen)


def family(kind: Type) -> object:
    """Types of one family join to one type, and those of two families to a union."""
    kind = lift(kind)
    if isinstance(kind, Record):
        return kind.shape, len(kind.items)
    return type(kind) if isinstance(kind, Int | List) else kind


def join(a: Type, b: Type) -> Type:
    if a == b:
        return a
    found = {family(member): member for member in members(a)}
    for member in members(b):
        key = family(member)
        found[key] = _join_kin(found[key], member) if key in found else member
    return union(found.values())


def join_all(kinds: Iterable[Type]) -> Type:
    least: Type = NEVER
    return functools.reduce(join, kinds, least)


def union(kinds: Iterable[Type]) -> Type:
    """Of types of different families."""
    ordered = sorted(kinds, key=lambda kind: (kind != NONE, kind.python.__name__))
    if len(ordered) > 127:
        raise Refusal("a value may be one of too many classes, functions or enum members")
    return Union(tuple(ordered)) if len(ordered) > 1 else ordered[0] if ordered else NEVER


def optional(kind: Type) -> Type:
    return join(NONE, kind)


def without_sites(kind: Type) -> Type:
    """A type's layout in memory."""
    if not kind.has_list:
        return kind
    return List(without_sites(kind.element)) if isinstance(kind, List) else kind.map(without_sites)


def _join_kin(a: Type, b: Type) -> Type:
    if a == b:
        return a
    match lift(a), lift(b):
        case Int() as x, Int() as y:
            return Int(max(x.bits, y.bits), max(x.limit, y.limit))
        case Record() as x, Record() as y:
            return Record(x.shape, tuple(map(join, x.items, y.items)))
        case List() as x, List() as y:
            element = join(x.element, y.element)
            for side, original in ((x, a), (y, b)):
                # A constant is laid out for whatever type it is asked for.
                is_laid_out = not isinstance(original, Const) and side.sites != {CONSTANT}
                if is_laid_out and without_sites(side.element) != without_sites(element):
                    raise Widen(side.sites, element)
            sites = x.sites | y.sites
            # Beside a list that cannot be widened, it no longer matters where the others were made.
            return List(element, sites & {FIXED, CONSTANT} if FIXED in sites else sites)
        case same, _:
            return same
