"""Arrays: making, indexing, changing and converting them."""

import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from udfkit.lower import Static, compile_time, decline, inside, refuse
from udfkit.lowlevel.integers import LENGTH, assume, word
from udfkit.lowlevel.lists import Packed, position
from udfkit.lowlevel.ranges import slice_bounds
from udfkit.lowlevel.task import spend
from udfkit.native.arrays import read_only_array
from udfkit.native.lists import not_none
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.on_demand.numpy.ufuncs import OPERATORS
from udfkit.stdlib.on_demand.numpy.values import (
    Array,
    Boxed,
    Own,
    address,
    class_named,
    class_of,
    converted,
    copied,
    get,
    is_boxed,
    overload,
    plain,
    put,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True

Items: TypeAlias = list[Any] | tuple[Any, ...] | range | np.ndarray
Number: TypeAlias = int | float | np.generic


@overload(read_only_array)
def in_place(items: Packed, cls: Any) -> Any:
    return Array(items.data, items.size, 1, cls, None)


@overload(read_only_array)
def from_stored(items: list[Any], cls: Any) -> Any:
    made = tabulate(cls, len(items), lambda at: not_none(items[at]))
    return Array(inside(made).data, len(items), 1, cls, None)


@overload(np.array, np.copy, np.ndarray.copy)
def array(object: Items | Number, dtype: Static[Any] = None) -> Any:
    if dtype is not None and isinstance(object, list | tuple):
        items = list(object)
        return tabulate(
            class_named(dtype), len(items), lambda at: by_member(_assigned, items[at], dtype)
        )
    found = strong(object)
    cls = class_of(found) if dtype is None else class_named(dtype)
    if isinstance(found, np.ndarray):
        return copied(found, cls)
    return Boxed(found if dtype is None else _assigned(object, dtype))


def _assigned(value: Any, dtype: Any) -> Any:
    """A number as an array's item. Unlike `astype`, this need not wrap an integer."""
    if value is None:
        decline()
    return converted(plain(value), class_named(dtype))


@overload(np.asarray, np.asanyarray)
def as_array(a: Items | Number, dtype: Static[Any] = None) -> Any:
    if isinstance(a, np.ndarray) and (dtype is None or class_named(dtype) is class_of(strong(a))):
        return a
    return array(a, dtype)


@overload(np.ndarray.astype)
def as_type(a: np.ndarray, dtype: Static[Any]) -> Any:
    cls = class_named(dtype)
    return Boxed(converted(strong(a), cls)) if is_boxed(a) else copied(a, cls)


@overload(np.full)
def full(shape: int | np.integer, fill_value: Number, dtype: Static[Any] = None) -> Any:
    value = strong(fill_value) if dtype is None else _assigned(fill_value, dtype)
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


@overload(len, np.ndarray.size)
def length(a: np.ndarray) -> int:
    if is_boxed(a):
        refuse("an array of no dimensions is used as a sequence")
    return assume(inside(a).size, LENGTH)


@overload(np.ndarray.shape)
def shape(a: np.ndarray) -> Any:
    return () if is_boxed(a) else (len(a),)


@overload(np.ndarray.ndim)
def dimensions(a: np.ndarray) -> int:
    return len(a.shape)


@compile_time
def _dtype(cls: type) -> Any:
    return np.dtype(cls)


@overload(np.ndarray.dtype, np.generic.dtype)
def dtype_of(a: np.ndarray | np.generic) -> Any:
    return _dtype(class_of(strong(a)))


@overload(iter)
def iterate(a: np.ndarray) -> Iterator[Any]:
    at = 0
    while at < len(a):
        spend(1)
        yield get(a, at)
        at += 1


@overload(reversed)
def backwards(a: np.ndarray) -> Any:
    return iter(a[::-1])


@overload(np.ndarray.tolist)
def to_list(a: np.ndarray) -> Any:
    return plain(strong(a)) if is_boxed(a) else [plain(item) for item in a]


@overload(np.ndarray.item)
def only_item(a: np.ndarray) -> Any:
    if not is_boxed(a) and len(a) != 1:
        decline()
    return plain(strong(a) if is_boxed(a) else get(a, 0))


@overload(bool)
def truth(a: np.ndarray) -> bool:
    return bool(a.item())


def _define_conversion(convert: Any) -> None:
    @overload(convert)
    def conversion(a: np.ndarray, /) -> Any:
        if not is_boxed(a):
            refuse("an array of one dimension is used as a number or as text")
        return convert(strong(a))


for _convert in (int, float, str):
    _define_conversion(_convert)


@overload(operator.contains)
def contains(a: np.ndarray, item: Number) -> bool:
    return bool(np.any(a == item))


def _position(a: Any, index: Any) -> int:
    if isinstance(index, bool | np.bool_):
        refuse("an array is indexed by one boolean")
    return position(word(index), len(a))


def _positions(a: Any, indices: Any) -> list[int]:
    """Where an array of indices or of booleans points."""
    if class_of(indices) is not np.bool_:
        return [_position(a, index) for index in indices]
    if len(indices) != len(a):
        decline()
    return [at for at, is_chosen in enumerate(indices) if is_chosen]


@overload(operator.getitem)
def get_item(a: np.ndarray, index: int | np.integer) -> Any:
    return get(a, _position(a, index))


@overload(operator.getitem)
def get_slice(a: np.ndarray, bounds: slice) -> Any:
    start, stride, count = slice_bounds(bounds, len(a))
    _, _, step, cls, owner = inside(a)
    return Array(
        address(a, start), count, step if bounds.step is None else step * stride, cls, owner
    )


@overload(operator.getitem)
def get_items(a: np.ndarray, indices: np.ndarray | list[Any]) -> Any:
    chosen = _positions(a, strong(indices))
    return tabulate(class_of(a), len(chosen), lambda at: get(a, chosen[at]))


def _check_own(a: Any) -> None:
    if inside(a).owner is not Own:
        refuse("an array is changed, and the row has not made it")


@overload(operator.setitem)
def set_item(a: np.ndarray, index: int | np.integer, value: Number) -> None:
    _check_own(a)
    put(a, _position(a, index), _assigned(value, class_of(a)))


@overload(operator.setitem)
def set_items(a: np.ndarray, index: slice | np.ndarray, value: Number | np.ndarray) -> None:
    _check_own(a)
    chosen = range(len(a))[index] if isinstance(index, slice) else _positions(a, index)
    cls = class_of(a)
    # A copy, since the two may overlap.
    source = copied(value, cls) if isinstance(value, np.ndarray) else full(1, value, cls)
    if len(source) != len(chosen) and len(source) != 1:
        decline()
    for at, place in enumerate(chosen):
        put(a, place, get(source, at if len(source) > 1 else 0))


def _define_in_place(operate: Any, in_place: Any) -> None:
    @overload(in_place)
    def update(a: np.ndarray, b: Any) -> Any:
        result = operate(a, b)
        if not _is_same_kind(class_of(result), class_of(a)):
            decline()
        a[:] = result
        return a

    @overload(in_place)
    def update_list(a: list[Any], b: np.ndarray) -> Any:
        refuse("a list is updated in place with an array")


@compile_time
def _is_same_kind(source: type, target: type) -> bool:
    return bool(np.can_cast(source, target, "same_kind"))


for _operate in (*OPERATORS, operator.matmul):
    if _in_place := getattr(operator, f"i{_operate.__name__.strip('_')}", None):
        _define_in_place(_operate, _in_place)


@overload(np.sort)
def sort(a: Items) -> Any:
    found = strong(a)
    items = sorted(found.tolist())
    for item in items:
        if isinstance(item, float) and item == 0 and np.signbit(item):
            decline()  # NumPy's sort is not stable.
    return tabulate(class_of(found), len(items), lambda at: items[at])


@overload(np.diff)
def differences(a: Items) -> Any:
    found = strong(a)
    return found[1:] != found[:-1] if class_of(found) is np.bool_ else found[1:] - found[:-1]
