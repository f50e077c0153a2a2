"""Ranges, and the bounds of slices."""

import operator
from collections.abc import Iterator
from typing import Any

from udfkit.lower import Fields, checked, decline, implements, inside, represents
from udfkit.lowlevel.integers import word
from udfkit.lowlevel.intrinsics import below, least, most, quotient, remainder, truncate
from udfkit.lowlevel.task import spend

__udfkit_unchecked__ = True

_FUEL_STRIDE = 1024


@represents(range, constant=lambda r: (r.start, r.stop, r.step))
class Range(Fields):
    """The compiled form of a `range`."""

    start: int
    stop: int
    step: "int | None"
    """Not declared, so that a constant step stays one."""


@implements(range)
def up_to(stop: int) -> range:
    return Range(0, word(stop), 1)


@implements(range)
def between(start: int, stop: int, step: int = 1) -> range:
    if step == 0:
        raise ValueError
    return Range(word(start), word(stop), word(step))


def _count(start: int, stop: int, step: int) -> int:
    """Unsigned, since the ends may be more than 2**63 apart."""
    if step > 0:
        return quotient(stop - start - 1, step) + 1 if start < stop else 0
    return quotient(start - stop - 1, -step) + 1 if start > stop else 0


@implements(len)
def length(span: range) -> int:
    count = _count(*inside(span))
    if count < 0:
        decline()
    return count


@implements(iter)
def iterate(span: range) -> Iterator[int]:
    at, stop, step = inside(span)
    left = _count(at, stop, step)
    spend(least(left, _FUEL_STRIDE) & 2 * _FUEL_STRIDE - 1)
    while left != 0:
        if left % _FUEL_STRIDE == 0:
            spend(_FUEL_STRIDE)
        yield at
        at, left = at + step, left - 1


def _bound(index: int | None, length: int, default: int, low: int) -> int:
    """Clamped to `low`..`length + low`."""
    if index is None:
        return default
    at = word(index)
    return most(at + length, low) if at < 0 else least(at, length + low)


def slice_bounds(bounds: slice, length: int) -> tuple[int, int, int]:
    """The first position, the step, and the number of items."""
    step = 1 if bounds.step is None else word(bounds.step)
    if step == 0:
        raise ValueError
    if step > 0:
        start, stop = _bound(bounds.start, length, 0, 0), _bound(bounds.stop, length, length, 0)
    else:
        start = _bound(bounds.start, length, length - 1, -1)
        stop = _bound(bounds.stop, length, -1, -1)
    return start, step, _count(start, stop, step)


@implements(bool)
def truth(span: range) -> bool:
    return _count(*inside(span)) != 0


@implements(operator.getitem)
def get(span: range, index: int) -> int:
    at = word(index) + len(span) if index < 0 else word(index)
    if not below(at, len(span)):
        raise IndexError
    return inside(span).start + at * inside(span).step


@implements(operator.contains)
def contains(span: range, item: Any) -> bool:
    if isinstance(item, float):
        return -(2.0**63) <= item < 2.0**63 and item == truncate(item) and truncate(item) in span
    if not isinstance(item, int):
        return any(number == item for number in span)
    (start, stop, step), value = inside(span), word(+item)
    if step == 1:
        return (start <= value) & (value < stop)
    if step > 0:
        return start <= value < stop and remainder(value - start, step) == 0
    return stop < value <= start and remainder(start - value, -step) == 0


@implements(operator.getitem)
def get_slice(span: range, bounds: slice) -> range:
    at, stride, count = slice_bounds(bounds, len(span))
    return _part(inside(span).start, inside(span).step, at, stride, count)


@checked
def _part(start: int, step: int, at: int, stride: int, count: int) -> Any:
    return Range(start + at * step, start + (at + count * stride) * step, step * stride)
