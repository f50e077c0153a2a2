"""Lists as NumPy's arrays."""

from typing import Any

import numpy as np

from udfkit.native.lists import without_nulls


def read_only_array(items: list[Any] | bytes, cls: type, step: int = 1) -> Any:
    """A stored list as an array of `cls`. Compiled code views the column's own memory.

    A constant may come as its bytes. With another `step`, it is a copy with items so far apart.
    """
    if isinstance(items, bytes):
        return np.frombuffer(items, cls)
    array: Any = np.zeros(len(items) * abs(step), cls)[::step]
    array[:] = without_nulls(items)
    array.flags.writeable = False
    return array


def step_like(array: Any) -> int:
    """A step with which a copy has the same dot products as an array, to the last bit."""
    stride = array.strides[-1]
    return 1 if stride == array.itemsize else 2 if stride > 0 else -2
