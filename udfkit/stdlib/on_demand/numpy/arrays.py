"""Arrays: indexing, changing and converting them."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from udfkit.lower import compile_time, decline, inside, refuse
from udfkit.lowlevel.integers import LENGTH, assume, word
from udfkit.lowlevel.lists import position
from udfkit.lowlevel.ranges import slice_bounds
from udfkit.lowlevel.task import spend
from udfkit.stdlib.on_demand.numpy.making import array, assigned, full
from udfkit.stdlib.on_demand.numpy.ufuncs import OPERATORS
from udfkit.stdlib.on_demand.numpy.values import (
    Array,
    Items,
    Number,
    Numeric,
    Own,
    address,
    class_of,
    copied,
    flat,
    get,
    has_form,
    is_boxed,
    overload,
    plain,
    put,
    strong,
    tabulate,
)

__udfkit_unchecked__ = True


@overload(len)
def length(a: np.ndarray) -> int:
    if not has_form(a, Array):
        refuse("an array is used as a sequence, and is not one of numbers in one dimension")
    return assume(inside(a).size, LENGTH)


@overload(np.shape, np.ndarray.shape)
def shape(a: Numeric) -> Any:
    return (len(found),) if isinstance(found := strong(a), np.ndarray) else ()


@overload(np.ndim, np.ndarray.ndim, np.generic.ndim)
def dimensions(a: Numeric) -> int:
    return len(shape(a))


@overload(np.size, np.ndarray.size)
def size(a: Numeric) -> int:
    return len(flat(a))


@overload(np.ndarray.T)
def transposed(a: np.ndarray) -> Any:
    return a[:]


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
    put(a, _position(a, index), assigned(value, class_of(a)))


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


@overload(np.flip)
def flip(m: Items) -> Any:
    return array(m)[::-1] if isinstance(m, list) else strong(m)[::-1]
