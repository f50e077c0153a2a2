"""New arrays: from a column, from Python's sequences, from a rule, and from other arrays."""

from typing import Any

import numpy as np

from udfkit.lower import Static, decline, inside
from udfkit.lower.arguments import TAKE_DISPLAYS
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.lists import Packed
from udfkit.native.arrays import read_only_array
from udfkit.native.lists import not_none
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.on_demand.numpy.values import (
    Array,
    Boxed,
    Items,
    Number,
    Numeric,
    class_named,
    class_of,
    converted,
    copied,
    flat,
    is_boxed,
    new,
    overload,
    plain,
    promoted,
    put,
    strong,
    tabulate,
    width_of,
)

__udfkit_unchecked__ = True

TAKE_DISPLAYS += np.concatenate, np.hstack


@overload(read_only_array)
def in_place(items: Packed, cls: Any, step: Static[int] = 1) -> Any:
    view = Array(items.data, items.size, 1, cls, None)
    return view if step == 1 else _spaced(view, cls, step)


@overload(read_only_array)
def from_bytes(items: bytes, cls: Any) -> Any:
    return Array(inside(items).data, len(items) // width_of(cls), 1, cls, None)


@overload(read_only_array)
def _spaced(items: list[Any], cls: Any, step: Static[int] = 1) -> Any:
    data, size, _, _, _ = inside(new(cls, len(items) * abs(step))[::step])
    made = Array(data, size, step, cls, None)
    for at, item in enumerate(items):
        put(made, at, not_none(item))
    return made


@overload(np.array, np.copy, np.ndarray.copy)
def array(object: Items | Number, dtype: Static[Any] = None) -> Any:
    if dtype is not None and isinstance(object, list | tuple):
        items = list(object)
        return tabulate(
            class_named(dtype), len(items), lambda at: by_member(assigned, items[at], dtype)
        )
    found = strong(object)
    cls = class_of(found) if dtype is None else class_named(dtype)
    if isinstance(found, np.ndarray):
        return copied(found, cls)
    return Boxed(found if dtype is None else assigned(object, dtype))


def assigned(value: Any, dtype: Any) -> Any:
    """A number as an array's item. Unlike `astype`, this need not wrap an integer."""
    if value is None:
        decline()
    return converted(plain(value), class_named(dtype))


@overload(np.asarray, np.asanyarray)
def as_array(a: Items | Number, dtype: Static[Any] = None) -> Any:
    if isinstance(a, np.ndarray) and (dtype is None or class_named(dtype) is class_of(strong(a))):
        return a
    return array(a, dtype)


@overload(np.ascontiguousarray, np.ravel, np.ndarray.ravel)
def contiguous(a: Numeric) -> Any:
    """It may be a view or a copy, and so cannot be changed."""
    found = flat(array(a) if isinstance(a, list) else a)
    data, size, _, cls, _ = inside(found if inside(found).step == 1 else found.copy())
    return Array(data, size, 1, cls, None)


@overload(np.ndarray.astype)
def as_type(a: np.ndarray, dtype: Static[Any]) -> Any:
    cls = class_named(dtype)
    return Boxed(converted(strong(a), cls)) if is_boxed(a) else copied(a, cls)


@overload(np.full)
def full(shape: int | np.integer, fill_value: Number, dtype: Static[Any] = None) -> Any:
    value = strong(fill_value) if dtype is None else assigned(fill_value, dtype)
    if shape < 0:
        raise ValueError
    return tabulate(type(value), word(shape), lambda _: value)


def _define_filled(value: int, by_size: Any, by_example: Any) -> None:
    @overload(by_size)
    def filled(shape: int | np.integer, dtype: Static[Any] = float) -> Any:
        return full(shape, value, class_named(dtype))

    @overload(by_example)
    def filled_like(a: Items, dtype: Static[Any] = None) -> Any:
        return full(len(a), value, class_of(strong(a)) if dtype is None else dtype)


_define_filled(0, np.zeros, np.zeros_like)
_define_filled(1, np.ones, np.ones_like)


@overload(np.arange)
def arange(*bounds: int) -> Any:
    span = range(*bounds)
    for bound in bounds:
        if not -(2**31) < bound < 2**31:
            decline()  # NumPy counts the items in floats.
    return tabulate(np.int64, len(span), lambda at: span[at])


@overload(np.linspace)
def evenly_spaced(
    start: int | float | np.float64, stop: int | float | np.float64, num: int = 50
) -> Any:
    first, last = np.float64(start), np.float64(stop)
    step = (last - first) / (num - 1)
    if num < 2 or step == 0:
        decline()
    return tabulate(np.float64, word(num), lambda at: last if at == num - 1 else at * step + first)


@overload(np.ndarray.flatten)
def flatten(a: np.ndarray) -> Any:
    return flat(a).copy()


def _joined(*arrays: Any) -> Any:
    size, at = 0, 0
    for part in arrays:
        size += len(part)
    made = new(promoted(*tuple(class_of(part) for part in arrays)), size)
    for part in arrays:
        for item in part:
            put(made, at, item)
            at += 1
    return made


@overload(np.concatenate)
def concatenate(arrays: tuple[Any, ...], /) -> Any:
    return _joined(*tuple(strong(part) for part in arrays))


@overload(np.hstack)
def stack_horizontally(tup: tuple[Any, ...]) -> Any:
    return _joined(*tuple(flat(part) for part in tup))


@overload(np.append)
def append(arr: Numeric, values: Numeric) -> Any:
    return _joined(flat(arr), flat(values))


@overload(np.diff)
def differences(a: Items) -> Any:
    found = strong(a)
    return found[1:] != found[:-1] if class_of(found) is np.bool_ else found[1:] - found[:-1]


@overload(np.flatnonzero)
def nonzero_places(a: Items) -> Any:
    return np.arange(len(a))[strong(a) != 0]


@overload(np.nonzero, np.ndarray.nonzero, np.where)
def nonzero(a: Items, /) -> Any:
    return (nonzero_places(a),)


@overload(np.roll)
def roll(a: Items, shift: int | np.integer) -> Any:
    found = strong(a)
    cut = -word(shift) % max(len(found), 1)
    return _joined(found[cut:], found[:cut])
