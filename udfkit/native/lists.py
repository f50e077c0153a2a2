"""Primitives on lists."""

import math
from typing import Any


def without_nulls(items: list[Any]) -> list[Any]:
    """A copy of a list, or ValueError if it holds a null. Compiled code copies only on a change."""
    return [not_none(item) for item in items]


def decoded(items: list[Any]) -> list[str]:
    """Likewise, as texts."""
    return [not_none(item).decode() for item in items]


def not_none(value: Any) -> Any:
    if value is None:
        raise ValueError("a list or struct holds a null, which its annotation does not allow")
    return value


def extreme_float(items: list[Any], is_least: bool) -> float:
    """The first of the least floats, or of the greatest, or NaN if there is one.

    The first item must be a float. Others may be None, and are passed over.
    """
    return scan_for_extreme(items, is_least)


def scan_for_extreme(items: list[Any], is_least: bool) -> float:
    found, is_ordered = not_none(items[0]), True
    for item in items:
        if item is not None:
            found = item if (item < found if is_least else item > found) else found
            is_ordered &= item == item
    return found if is_ordered else math.nan
