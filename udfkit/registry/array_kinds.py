"""The kind of `np.ndarray` and `NDArray[...]`. It is imported only for such an annotation."""

from typing import Any, get_args

import numpy as np
import pyarrow as pa

from udfkit.native.arrays import read_only_array
from udfkit.registry.checks import each_item, instance_of, list_size, then
from udfkit.registry.closures import Converter
from udfkit.registry.coercion import Argument
from udfkit.registry.kinds import Bindings, Exact, Kind, Match, by_cast
from udfkit.registry.python_kinds import List
from udfkit.stored import family

_CLASSES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code).type for code in "?bBhHiIqQlLfd"}


class _AnyNumber(Kind):
    """An item of an array whose annotation has no dtype: the column's own."""

    name, plain = "number", pa.float64()

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if argument.type in _CLASSES:
            return Match(argument.type, 1)
        return by_cast(argument, self.plain) if family(argument.type) != "string" else None

    def holds(self, type: pa.DataType) -> bool:
        return type in _CLASSES


class Array(List):
    """A list of numbers, as a read-only array of one dimension."""

    python = np.ndarray
    is_array = True

    def __init__(self, annotation: Any) -> None:
        dtype = next(iter(get_args(annotation)[-1:]), None)
        cls: Any = next(iter(get_args(dtype)), dtype)
        if cls in np.sctypeDict.values():
            if cls not in _CLASSES.values():
                raise TypeError(f"an array's items are booleans, integers or floats, not {cls}")
            super().__init__(Exact(pa.from_numpy_dtype(cls), object))
            self.name = f"NDArray[{cls.__name__}]"
        else:
            super().__init__(_AnyNumber())
            self.name = "ndarray"
        self.is_stored = False

    def enter(self, type: pa.DataType) -> Converter:
        cls = _CLASSES[type.value_type]

        def to_array(stored: list[Any]) -> Any:
            return read_only_array(stored, cls)

        return to_array

    def leave(self, type: pa.DataType) -> Converter:
        items = each_item(self._item.leave(type.value_type))
        return then(instance_of(np.ndarray), _to_list, items, list_size(type))


def _to_list(array: Any) -> Any:
    if array.ndim != 1:
        raise ValueError("the result should be an array of one dimension")
    return array.tolist()
