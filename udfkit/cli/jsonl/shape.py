"""Finds the Arrow type that holds, with nothing lost, every JSON value seen at one place."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

MOST_KEYS = 1000
"""Objects with more, between them, use their keys as data. A struct would grow with the file."""
DEEPEST = 24
EXACT_IN_A_FLOAT = 2**53
SURROGATE = re.compile("[\ud800-\udfff]")

# Integers are told apart by size, and ODD is a value that no Arrow type holds.
BOOLEAN, SMALL, LARGE, HUGE, FLOAT, TEXT, ARRAY, OBJECT, ODD = range(9)
KINDS = {bool: BOOLEAN, float: FLOAT, list: ARRAY}
SCALARS = [
    (set(), pa.null()),
    ({BOOLEAN}, pa.bool_()),
    ({SMALL, LARGE}, pa.int64()),
    ({SMALL, LARGE, HUGE}, pa.decimal128(38, 0)),
    ({SMALL, FLOAT}, pa.float64()),
    ({TEXT}, pa.string()),
]
"""The first type whose kinds cover those seen is chosen."""


class Shape:
    """What the values seen at one place have in common. If that is nothing, they stay JSON."""

    def __init__(self) -> None:
        self.kinds: set[int] = set()
        self.fields: defaultdict[str, Shape] = defaultdict(Shape)

    @cached_property
    def item(self) -> "Shape":
        return Shape()

    def add(self, value: Any, depth: int = 0) -> None:
        if value is None:
            return
        self.kinds.add(_kind(value) if depth < DEEPEST else ODD)
        if self.kinds == {ARRAY}:
            for item in value:
                self.item.add(item, depth + 1)
        elif self.kinds == {OBJECT}:
            for key, item in value.items():
                self.fields[key].add(item, depth + 1)
            if len(self.fields) > MOST_KEYS:
                self.kinds.add(ODD)
                self.fields.clear()

    def covers(self, values: pa.Array) -> bool:
        """Whether adding values that Arrow read with this shape's type would change nothing."""
        if self.kinds == {ARRAY}:
            return self.item.covers(values.flatten())
        if self.kinds == {OBJECT}:
            return all(map(Shape.covers, self.fields.values(), values.flatten()))
        if LARGE in self.kinds or not self.kinds & {SMALL, FLOAT}:
            return True
        ends = pc.min_max(values).as_py().values()
        return all(abs(end or 0) < EXACT_IN_A_FLOAT for end in ends)

    def type(self) -> pa.DataType:
        if self.kinds == {ARRAY}:
            return pa.list_(self.item.type())
        if self._is_struct:
            return pa.struct({key: shape.type() for key, shape in self.fields.items()})
        return next((type for kinds, type in SCALARS if self.kinds <= kinds), pa.json_())

    def leaves(self, path: str) -> Iterator[tuple[str, pa.DataType]]:
        """The path and the type of each place within that is no list or struct."""
        if self.kinds == {ARRAY}:
            yield from self.item.leaves(f"{path}[]")
        elif self._is_struct:
            for key, shape in self.fields.items():
                yield from shape.leaves(f"{path}.{key}")
        else:
            yield path, self.type()

    def array(self, values: list[Any]) -> pa.Array:
        """A column of values that have all been added."""
        # Arrow builds no extension type inside another type, so the nesting is done here.
        nulls = pa.array([value is None for value in values], pa.bool_())
        if self.kinds == {ARRAY}:
            lists = [value or [] for value in values]
            offsets = pa.array(accumulate(map(len, lists), initial=0), pa.int32())
            items = self.item.array(list(chain.from_iterable(lists)))
            return pa.ListArray.from_arrays(offsets, items, mask=nulls)
        if self._is_struct:
            objects = [value or {} for value in values]
            arrays = [
                shape.array([each.get(key) for each in objects])
                for key, shape in self.fields.items()
            ]
            return pa.StructArray.from_arrays(arrays, list(self.fields), mask=nulls)
        if self.type() == pa.json_():
            values = [None if value is None else _dumps(value) for value in values]
        return pa.array(values, self.type())

    @property
    def _is_struct(self) -> bool:
        return self.kinds == {OBJECT} and bool(self.fields)  # Parquet has no empty struct.


def _kind(value: Any) -> int:
    if type(value) is str:
        return ODD if SURROGATE.search(value) else TEXT
    if type(value) is dict:
        return ODD if SURROGATE.search("".join(value)) else OBJECT
    if type(value) is not int:
        return KINDS[type(value)]
    if abs(value) <= EXACT_IN_A_FLOAT:
        return SMALL
    return LARGE if -(2**63) <= value < 2**63 else HUGE if abs(value) < 10**38 else ODD


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
