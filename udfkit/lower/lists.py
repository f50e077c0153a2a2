"""Inferring what a list holds from all that is ever put into it."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from dataclasses import replace

from udfkit.lower import protocol
from udfkit.lower.calls import Calls
from udfkit.lower.convert import convert
from udfkit.lower.errors import Refusal, Widen
from udfkit.lower.flow import Guesses
from udfkit.lower.lattice import join, widen, without_sites
from udfkit.lower.types import (
    CONSTANT,
    FIXED,
    NEVER,
    List,
    Record,
    Type,
    Union,
    Value,
    has_iterator,
    record,
)


def new_list(code: Calls, key: Hashable, element: Type) -> Value:
    """An empty list, made at the site `key` of the function being lowered."""
    site = code.guesses.number, key
    element = join(code.guesses.types.get(site, NEVER), _as_item(element))
    return Value(List(element, frozenset([site])), code.invoke(protocol.new_header).parts)


def admit(kind: Type, item: Type) -> None:
    """Make sure that a list may be changed, and can hold `item`."""
    if not isinstance(kind, List) or CONSTANT in kind.sites:
        raise Refusal("a constant from outside the function is changed")
    if (element := join(kind.element, _as_item(item))) != kind.element:
        raise Widen(kind.sites, element)


def _as_item(kind: Type) -> Type:
    if has_iterator(kind):
        raise Refusal("an iterator is put in a list, from which it may be used more than once")
    return widen(kind)


def learn(guesses: Guesses, request: Widen) -> None:
    """Widen this function's own sites. Those of its callers are theirs to widen."""
    if request.sites & {FIXED, CONSTANT}:
        raise Refusal(f"a list from outside the function would have to hold {request.element}")
    own = {site for site in request.sites if site[0] == guesses.number}
    if others := request.sites - own:
        raise Widen(others, disown(guesses, request.element, frozenset([FIXED])))
    if _mentions(request.element, own):
        raise Refusal("a list would have to hold lists like itself")
    for key, kind in list(guesses.types.items()):
        if _mentions(kind, own):
            del guesses.types[key]
    for site in own:
        guesses.types[site] = request.element


def disown(guesses: Guesses, kind: Type, instead: frozenset[str] = frozenset()) -> Type:
    """A type as it leaves a function. A list left with no site is new to the caller."""
    if not kind.has_list:
        return kind
    kind = kind.map(lambda child: disown(guesses, child, instead))
    if isinstance(kind, List):
        kept = frozenset(site for site in kind.sites if site[0] != guesses.number)
        return replace(kind, sites=kept or instead)
    return kind


def disown_result(guesses: Guesses, kind: Type, parameters: Iterable[Type]) -> Type:
    """A list that has another name cannot be copied to widen it, and so keeps its type.

    It has one if it is returned twice over, or may have been stored in an argument.
    """
    made = [x for x in kind.walk() if isinstance(x, List)]
    own = [(site, x) for x in made for site in x.sites - {FIXED} if site[0] == guesses.number]
    is_aliased = len({site for site, _ in own}) < len(own) and not isinstance(kind, List | Union)
    if own:
        given = (x for parameter in parameters for x in parameter.walk() if isinstance(x, List))
        held = (x for outer in given for x in outer.element.walk() if isinstance(x, List))
        places = {without_sites(x) for x in held if FIXED in x.sites}
        is_aliased |= any(without_sites(x) in places for _, x in own)
    return disown(guesses, kind, frozenset([FIXED] if is_aliased else []))


def adopt(code: Calls, key: Hashable, value: Value) -> Value:
    """Give a site to each new list in a call's result. One that must hold more is copied."""
    if not value.type.has_list:
        return value
    numbers = itertools.count()

    def claim(kind: Type) -> Type:
        kind = kind.map(claim) if kind.has_list else kind
        if not isinstance(kind, List) or kind.sites:
            return kind
        site = code.guesses.number, (key, next(numbers))
        return List(code.guesses.types.get(site, kind.element), frozenset([site]))

    return _refit(code, value, claim(value.type))


def _refit(code: Calls, value: Value, target: Type) -> Value:
    if without_sites(value.type) == without_sites(target):
        return Value(target, value.parts)
    if isinstance(target, Record):
        return record(
            target.shape, [_refit(code, *pair) for pair in zip(value.fields, target.items)]
        )
    if isinstance(value.type, Union):
        targets = dict(zip(value.type.members, target.children))
        return code.split(value, lambda member: _refit(code, member, targets[member.type]))
    assert isinstance(value.type, List) and isinstance(target, List)
    if value.type.element is NEVER:
        return convert(code, value, target)
    if value.type.element.has_list:
        raise Refusal(f"a {value.type} would have to become a {target}")
    copy = Value(target, code.invoke(protocol.new_header).parts)
    code.invoke(protocol.copy_into, copy, value)
    return copy


def _mentions(kind: Type, sites: set[Hashable]) -> bool:
    return any(isinstance(inner, List) and inner.sites & sites for inner in kind.walk())
