"""Calls of helpers under `functools.cache` or `lru_cache`.

Compiled code has no cache, so it computes each answer again. That is done only where the cache
could not have given another: one that is older, or changed since, or made for an equal argument.
"""

from __future__ import annotations

import enum
import functools
import gc
import itertools
import numbers
import operator
import weakref
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

from udfkit.lower import folding, reads, status
from udfkit.lower.body import Body, keywords
from udfkit.lower.calls import Instance, Named
from udfkit.lower.errors import Refusal
from udfkit.lower.function import FunctionEmitter
from udfkit.lower.overloads import special
from udfkit.lower.types import FLOAT, Const, List, Type, Value, constant, known, members, pack

_KEYS = {NoneType, bool, int, float, str, bytes, date, timedelta}
"""Equal values of one of these classes are alike, but for a zero's sign."""
_RESULTS = {*_KEYS, datetime, time, Decimal}

_active: list[Any] = []
_lowered_for: weakref.WeakKeyDictionary[Any, set[tuple[type, ...]]] = weakref.WeakKeyDictionary()
"""The classes of the numbers that compiled code has given each helper."""


def _uncached(function: Any, *args: Any, **named: Any) -> Any:
    return function(*args, **named)


@special(functools._lru_cache_wrapper, fold=False, keywords=True)
def _call(code: FunctionEmitter, helper: Value, /, *args: Value, **named: Value) -> Value:
    cached, values = known(helper), [*args, *named.values()]
    for kind in (member for value in values for member in members(value.type)):
        if kind.python not in _KEYS and not issubclass(kind.python, enum.Enum):
            raise _refusal(cached, f"is given a {kind}")
    if all(isinstance(value.type, Const) for value in values):
        is_answered = not values and cached.cache_info().currsize
        # What compiles has no effects, so it can be run ahead of the rows.
        if is_answered or not _instance(code, cached, args, named).cuts:
            return _answer(code, cached, args, named)
    instance = _instance(code, cached, args, named)
    if instance.reads.labels and cached.cache_info().currsize:
        raise _refusal(cached, f"may keep answers from before `{instance.reads.labels[0]}` changed")
    if not _is_immutable(instance.result):
        raise _refusal(cached, f"gives the same {instance.result} again")
    if not cached.cache_parameters()["typed"]:
        _require_alike_numbers(cached, values)
    for value in values:
        code.split(value, functools.partial(_decline_zero, code))
    return code.call(constant(_uncached), [constant(cached.__wrapped__), *args], named)


def _instance(code: FunctionEmitter, cached: Any, args: Iterable[Value], named: Named) -> Instance:
    if cached in _active:
        raise Refusal(f"{cached.__name__}() calls itself, and needs its cache for that")
    given = {"function": constant(cached.__wrapped__), "named": keywords(named)}
    _active.append(cached)
    try:
        return code.instantiate(Body.of(_uncached), given | {"args": pack(list(args))})  # type: ignore[arg-type]
    finally:
        _active.pop()


def _answer(code: FunctionEmitter, cached: Any, args: Iterable[Value], named: Named) -> Value:
    """The very object that the cache holds for constant arguments."""
    given = {name: known(value) for name, value in named.items()}
    call = functools.partial(cached, *map(known, args), **given)
    try:
        answer = call()
    except Exception:
        raise code.fail(status.DECLINED) from None
    reads.watch(lambda: call() is answer)
    if (own := reads.current().live(cached)) is not cached and not folding.is_immutable(answer):
        reads.watch(lambda: own.cache_info().currsize)  # The user may change what theirs holds.
    reads.current().constant(answer)
    return constant(answer)


def _is_immutable(kind: Type) -> bool:
    if isinstance(kind, Const):
        return folding.is_immutable(kind.value)
    if issubclass(kind.python, tuple):  # One of any length keeps its items in a list.
        is_list = kind.shape.opaque and isinstance(kind.children[0], List)  # type: ignore[attr-defined]
        return all(map(_is_immutable, (kind.children[0] if is_list else kind).children))
    return all(x.python in _RESULTS if x is kind else _is_immutable(x) for x in members(kind))


def _require_alike_numbers(cached: Any, values: list[Value]) -> None:
    """To a cache, `f(1, 2)` is `f(1.0, 2)`. Only a lone int is kept apart."""
    calls = itertools.product(*([x.python for x in members(value.type)] for value in values))
    given = {_numbers(classes) for classes in calls if classes != (int,)} - {()}
    if given:
        seen = _lowered_for.setdefault(cached, set())
        seen |= given
        own = reads.current().live(cached)

        def clashes() -> bool:
            others = seen | _cached_numbers(own)
            return any(a != b and len(a) == len(b) for a in given for b in others)

        if reads.watch(clashes):
            raise _refusal(cached, "takes equal numbers of two classes for the same")


def _cached_numbers(cached: Any) -> set[tuple[type, ...]]:
    tables = (x for x in gc.get_referents(cached) if type(x) is dict and x is not vars(cached))
    return {_numbers(map(type, key)) for x in tables for key in x if type(key) is tuple}


def _numbers(classes: Iterable[type]) -> tuple[type, ...]:
    return tuple(cls for cls in classes if issubclass(cls, numbers.Number))


def _decline_zero(code: FunctionEmitter, value: Value) -> None:
    """Its answer is that of whichever zero came first."""
    if value.type.python is FLOAT.python:
        code.decline_when(code.invoke(operator.eq, value, constant(0.0)))


def _refusal(cached: Any, trouble: str) -> Refusal:
    name = getattr(cached, "__name__", "a helper")
    return Refusal(f"the cached {name}() {trouble}; without its cache it may compile")
