"""Tuples whose length, or whose subscript, is known only at run time."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

from udfkit.lower import Fields, implements, inside, is_constant, macro, represents
from udfkit.lower.types import Const, Value, constant, unpack
from udfkit.lowlevel.lists import position

__udfkit_unchecked__ = True


@represents(tuple)
class Row(Fields):
    """A tuple whose type does not hold its length."""

    items: Any


@macro
def is_fixed(code: Any, items: Value) -> Value:
    """Whether a value is a tuple whose type holds its length."""
    return constant(unpack(items) is not None)


@functools.lru_cache(maxsize=64)
def _listed(items: Const) -> list[Any]:
    return list(items.value)


@macro
def _constant_list(code: Any, items: Value) -> Value:
    return constant(_listed(items.type))


def as_list(items: Any) -> Any:
    """A sequence as a list that is only to be read."""
    if isinstance(items, list):
        return items
    if is_constant(items):
        return _constant_list(items)
    return list(items) if is_fixed(items) else inside(items).items


@implements(tuple)
def empty() -> tuple[()]:
    return ()


@implements(tuple)
def collect(iterable: Any, /) -> Any:
    return Row(list(iterable))


@implements(len)
def length(items: tuple[Any, ...]) -> int:
    return len(as_list(items))


@implements(bool)
def truth(items: tuple[Any, ...]) -> bool:
    return len(items) != 0


@implements(iter)
def iterate(items: tuple[Any, ...]) -> Iterator[Any]:
    yield from items if is_fixed(items) else as_list(items)


@implements(operator.getitem)
def get(items: tuple[Any, ...], index: int) -> Any:
    if is_constant(items) or not is_fixed(items):
        return as_list(items)[index]
    wanted, found = position(index, len(items)), items[0]
    for at, item in enumerate(items):
        found = item if at == wanted else found
    return found


@implements(operator.getitem)
def get_slice(items: tuple[Any, ...], bounds: slice) -> Any:
    return Row(as_list(items)[bounds])


@implements(operator.add)
def concatenate(a: tuple[Any, ...], b: tuple[Any, ...]) -> Any:
    return Row([*a, *b])


@implements(operator.mul)
def repeat(items: tuple[Any, ...], times: int) -> Any:
    return Row(as_list(items) * times)


@implements(operator.mul)
def repeat_reflected(times: int, items: tuple[Any, ...]) -> Any:
    return items * times


def _pick(value: Any, keys: Any) -> Any:
    return value[keys[0]] if len(keys) == 1 else tuple(value[key] for key in keys)


def _pick_attributes(value: Any, names: Any) -> Any:
    found = tuple(getattr(value, name) for name in names)
    return found[0] if len(names) == 1 else found


@implements(operator.itemgetter, fold=False)
def item_getter(*keys: Any) -> Any:
    return lambda value: _pick(value, keys)


@implements(operator.attrgetter, fold=False)
def attribute_getter(*names: str) -> Any:
    return lambda value: _pick_attributes(value, names)
