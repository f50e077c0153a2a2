"""Lists as NumPy's arrays."""

from typing import Any

import numpy as np

from udfkit.native.lists import without_nulls


def read_only_array(items: list[Any], cls: type) -> Any:
    """A stored list as an array of `cls`. Compiled code views the column's own memory."""
    array = np.array(without_nulls(items), cls)
    array.flags.writeable = False
    return array
