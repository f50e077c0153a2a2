"""What is left of a row by `dropna` or by a mask, and the `values` of a row of objects.

Each is a list in another class's clothes, with just the methods that are usual on it.
"""

import operator
from typing import Any

import numpy as np
import pandas as pd

from udfkit.lower import Fields, decline, inside, refuse, represents
from udfkit.lower.keyed import keys_of
from udfkit.lower.overloads import special
from udfkit.lower.types import Record, Value, constant
from udfkit.stdlib.on_demand.pandas.constants import INDEXERS
from udfkit.stdlib.on_demand.pandas.row_methods import as_float, as_text, holds_objects, tuple_of
from udfkit.stdlib.on_demand.pandas.rows import dtype_of, for_rows, member


@represents(pd.Series)
class Kept(Fields):
    """Some of a row's items, with their labels."""

    kept: Any
    labels: Any
    are_numbers: Any
    """Whether the items are NumPy's scalars, which a loop gives as Python's."""


@represents(pd.Index)
class Labels(Fields):
    """The index of a `Kept`."""

    kept: Any


@represents(INDEXERS[2])
class ByPlace(Fields):
    """The `iloc` of a `Kept`."""

    kept: Any


@represents(np.ndarray)
class Objects(Fields):
    """The `values` of a row of objects."""

    kept: Any


def _where(flags: Any, items: Any) -> list[Any]:
    return [item for item, flag in zip(items, flags) if flag]


def _kept(code: Any, row: Value, flags: Value) -> Value:
    flags = tuple_of(code, flags)
    items = code.invoke(_where, flags, tuple_of(code, row))
    labels = code.invoke(_where, flags, constant(keys_of(row.type)))
    kept: Value = code.invoke(Kept, items, labels, constant(not holds_objects(row)))
    return kept


def _is_mask(value: Value, labels: Any) -> bool:
    return dtype_of(value) == np.dtype(bool) and keys_of(value.type) == tuple(labels)


@for_rows(member("dropna"))
def _present(code: Any, row: Value) -> Value:
    return _kept(code, row, code.invoke(pd.notna, row))


@special(operator.getitem, fold=False, first=True)
def _masked(code: Any, owner: Value, mask: Value) -> Any:
    if dtype_of(mask) is None:
        return None
    if dtype_of(owner) is not None and _is_mask(mask, keys_of(owner.type)):
        return _kept(code, owner, mask)
    index = getattr(owner.type, "value", None)
    if isinstance(index, pd.Index) and _is_mask(mask, index):
        return code.attribute(_kept(code, mask, mask), "index")
    return None


def _define(form: Any, target: Any, function: Any) -> None:
    """`function` takes the fields of a value of this form, and then the call's other arguments."""

    def call(value: Any, *others: Any) -> Any:
        return function(inside(value), *others)

    @special(target, fold=False, first=True)
    def method(code: Any, /, *args: Value) -> Any:
        if args and isinstance(args[0].type, Record) and args[0].type.shape == form.shape:
            return code.invoke(call, *args)
        return None


def _listed(self: Any) -> list[Any]:
    return [item.item() for item in self.kept] if self.are_numbers else list(self.kept)


def _texts(items: Any, dtype: Any) -> Any:
    if dtype is not str:
        refuse("what is left of a row is converted to another type than str")
    return [as_text(item) for item in items]


def _objects_as(self: Any, dtype: Any) -> Any:
    if dtype is float or dtype is np.float64:
        return np.array([as_float(item) for item in self.kept])
    return Objects(_texts(self.kept, dtype))


def _at(self: Any, place: Any) -> Any:
    if type(place) is not int:
        refuse("what is left of a row is indexed by something other than an integer")
    return self.kept[place]


def _define_reduction(name: str) -> None:
    reduce = getattr(np, name)

    def reduced(self: Any) -> Any:
        if not self.are_numbers:
            refuse("what is left of a row of objects is reduced")
        if not self.kept or any(item != item for item in self.kept):
            decline()
        return reduce(self.kept)

    _define(Kept, member(name), reduced)


for _form in Kept, Labels, Objects:
    _list = _listed if _form is Kept else lambda self: list(self.kept)
    _define(_form, len, lambda self: len(self.kept))
    _define(_form, member("tolist", _form.shape.python), _list)
    _define(_form, iter, (lambda listed: lambda self: iter(listed(self)))(_list))
for _form in Labels, ByPlace:
    _define(_form, operator.getitem, _at)
for _name in "sum", "mean", "max", "min":
    _define_reduction(_name)
_define(Kept, member("astype"), lambda self, to: Kept(_texts(self.kept, to), self.labels, False))
_define(Kept, member("empty"), lambda self: not self.kept)
_define(Kept, member("index"), lambda self: Labels(self.labels))
_define(Kept, member("iloc"), lambda self: ByPlace(self.kept))
_define(Objects, np.ndarray.astype, _objects_as)
_define(Objects, operator.contains, lambda self, x: any(item == x for item in self.kept))
