"""Forms: how compiled code writes a value of any type to Arrow, and how it becomes an object again.

Nothing is merged on the way. A value that may be an int or a float is written with a tag.
"""

from __future__ import annotations

import datetime as dt
import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from udfkit.layouts import layout_of
from udfkit.lower import Refusal, blank, decline, inside, macro, protocol, status
from udfkit.lower.classes import shape_of
from udfkit.lower.convert import convert
from udfkit.lower.keyed import item_of, keys_of, payload_of
from udfkit.lower.lattice import lift
from udfkit.lower.types import (
    NEVER,
    NONE,
    TUPLE,
    Const,
    List,
    Record,
    Type,
    Union,
    Value,
    constant,
    members,
    pack,
)
from udfkit.registry.checks import then
from udfkit.registry.python_kinds import SCALARS
from udfkit.rowwise.objects import as_objects
from udfkit.rowwise.run import Outcome


class Part(NamedTuple):
    """The rows of a column that have values of one form. The array has a place for every row."""

    form: Form
    array: pa.Array
    mask: Any = None
    """None for all the rows."""


class Form:
    """`write` emits the code that gives a stored form of `type`, which is never null."""

    type: pa.DataType

    def write(self, code: Any, value: Value) -> Value:
        raise NotImplementedError

    def objects(self, array: pa.Array) -> Any:
        """The values as an array of objects."""
        raise NotImplementedError

    def parts(self, array: pa.Array) -> list[Part]:
        """The column, split into forms that have no tags."""
        return [Part(self, array)]

    def fields(self, array: pa.Array) -> Iterator[tuple[Any, list[Part]]]:
        """For values that can be spread over columns, each one's label and its parts."""
        return iter(())


class Constant(Form):
    """One object, which is the same for every row."""

    type = pa.bool_()

    def __init__(self, value: Any) -> None:
        self.value = value

    def write(self, code: Any, value: Value) -> Value:
        return constant(False)

    def objects(self, array: pa.Array) -> Any:
        return as_objects(itertools.repeat(self.value, len(array)), len(array))


class Scalar(Form):
    """`leave` is compiled, and `make` gives the objects for an array."""

    def __init__(self, type: pa.DataType, leave: Any, make: Callable[[pa.Array], Any]) -> None:
        self.type, self._leave, self._make = type, leave, make

    def write(self, code: Any, value: Value) -> Value:
        stored: Value = code.invoke(self._leave, value)
        return stored

    def objects(self, array: pa.Array) -> Any:
        made = self._make(array)
        return made if isinstance(made, np.ndarray) else as_objects(made, len(array))


class Tagged(Form):
    """A struct of a tag, and a field for each member of a union that is not a constant.

    A member that has no form leaves its rows to CPython.
    """

    def __init__(self, kind: Union) -> None:
        forms = {member: _form_if_any(member) for member in kind.members}
        self._kinds = [member for member, form in forms.items() if form]
        self._forms = [form for form in forms.values() if form] or [form_of(kind.members[0])]
        self._held = [form for form in self._forms if not isinstance(form, Constant)]
        self.type = _struct([pa.int8(), *(form.type for form in self._held)])

    def write(self, code: Any, value: Value) -> Value:
        def member(chosen: Value) -> Value:
            if chosen.type not in self._kinds:
                raise code.fail(status.DECLINED)
            tag = self._kinds.index(chosen.type)
            fields = [
                form.write(code, chosen) if form is self._forms[tag] else _unused(code, form.type)
                for form in self._held
            ]
            return pack([constant(tag), *fields])

        stored: Value = code.split(value, member)
        return stored

    def objects(self, array: pa.Array) -> Any:
        return objects_of(self.parts(array), len(array))

    def parts(self, array: pa.Array) -> list[Part]:
        tags, places = numbers_of(array.field(0)), itertools.count(1)
        return [
            Part(form, array.field(0 if isinstance(form, Constant) else next(places)), tags == tag)
            for tag, form in enumerate(self._forms)
        ]


def _unused(code: Any, type: pa.DataType) -> Value:
    """A number is zero, which spares its field a bitmap. Text is null, as in its final column."""
    layout = layout_of(type)
    return code.invoke(blank, constant(layout.stored)) if layout.is_flat else Value(NONE)


class Fixed(Form):
    """A tuple, a named tuple or a keyed record. `make` takes the values of one."""

    def __init__(self, labels: Sequence[Any], kinds: Sequence[Type], make: Any) -> None:
        self._labels, self._forms, self._make = labels, list(map(form_of, kinds)), make
        self.type = _struct([form.type for form in self._forms] or [pa.bool_()])

    def write(self, code: Any, value: Value) -> Value:
        items = (
            [item_of(code, value, x) for x in self._labels]
            if payload_of(value.type)
            else value.fields
        )
        return pack(
            [form.write(code, x) for form, x in zip(self._forms, items)] or [constant(False)]
        )

    def objects(self, array: pa.Array) -> Any:
        columns = [form.objects(array.field(at)) for at, form in enumerate(self._forms)]
        rows = zip(*columns) if columns else itertools.repeat((), len(array))
        return as_objects(map(self._make, rows), len(array))

    def fields(self, array: pa.Array) -> Iterator[tuple[Any, list[Part]]]:
        for at, (label, form) in enumerate(zip(self._labels, self._forms)):
            yield label, form.parts(array.field(at))


class Varying(Form):
    """Any number of items of one type. `items` is compiled, and `make` takes a list of them."""

    def __init__(self, element: Type, items: Any, make: Any, is_spread: bool = True) -> None:
        self._element, self._item = element, form_of(element)
        self._items, self._make, self._is_spread = items, make, is_spread
        self.type = pa.large_list(self._item.type)

    def write(self, code: Any, value: Value) -> Value:
        items = code.invoke(self._items, value)
        stored: Value = code.invoke(_write_each, items, constant(writer(self._element, self._item)))
        return code.adopt((code.site, self), stored)

    def objects(self, array: pa.Array) -> Any:
        offsets = numbers_of(array.offsets)
        items = self._item.objects(array.values[offsets[0] : offsets[-1]]).tolist()
        starts = (offsets - offsets[0]).tolist()
        lists = map(items.__getitem__, map(slice, starts, starts[1:]))
        return as_objects(lists if self._make is list else map(self._make, lists), len(array))

    def fields(self, array: pa.Array) -> Iterator[tuple[Any, list[Part]]]:
        offsets = numbers_of(array.offsets)
        lengths = np.diff(offsets)
        for at in range(lengths.max(initial=0) if self._is_spread else 0):
            is_there = lengths > at
            items = array.values.take(pa.array(offsets[:-1] + at, mask=~is_there))
            yield at, [within(part, is_there) for part in self._item.parts(items)]


class Vectors(Varying):
    """NumPy's arrays of one dimension."""

    def __init__(self, cls: type) -> None:
        super().__init__(lift(Const(cls(0))), _same, np.array)

    def objects(self, array: pa.Array) -> Any:
        offsets = numbers_of(array.offsets)
        items = numbers_of(array.values[offsets[0] : offsets[-1]]).copy()
        starts = (offsets - offsets[0]).tolist()
        return as_objects(map(items.__getitem__, map(slice, starts, starts[1:])), len(array))


def _write_each(items: Any, write: Any) -> list[Any]:
    return [write(item) for item in items]


def writer(kind: Type, form: Form) -> Any:
    """A compilable function from a value that `kind` holds to its stored form."""
    return macro(lambda code, value: form.write(code, convert(code, value, kind)))


def form_of(kind: Type) -> Form:
    """Raises Refusal for a value that only CPython can make."""
    cls = kind.python
    if isinstance(kind, Const) or kind is NEVER:
        return Constant(getattr(kind, "value", None))
    if isinstance(kind, Union):
        return Tagged(kind)
    if isinstance(kind, List):
        return Varying(kind.element, _same, list)
    if cls in SCALARS or issubclass(cls, np.number | np.bool_ | dt.date | dt.timedelta):
        return _scalar(kind)
    if isinstance(kind, Record) and (form := _record(kind)):
        return form
    raise Refusal(f"the result may be a {kind}, which compiled code does not make")


def _form_if_any(kind: Type) -> Form | None:
    try:
        return form_of(kind)
    except Refusal:
        return None


def _record(kind: Record) -> Form | None:
    cls: Any = kind.python
    fields = dict(zip(kind.shape.names, kind.items))
    if payload := payload_of(kind):
        keys = keys_of(kind)
        if not all(key in fields for key in keys):
            return None
        if issubclass(cls, dict):
            return Fixed(keys, [fields[x] for x in keys], lambda items: cls(zip(keys, items)))
        dtype, is_range = payload.dtype, keys == tuple(range(len(keys)))
        index = range(len(keys)) if is_range else list(keys)
        return Fixed(keys, [fields[x] for x in keys], lambda items: cls(list(items), index, dtype))
    if cls is np.ndarray:
        return _array(fields)
    if not kind.shape.opaque and (cls is tuple or hasattr(cls, "_make")):
        return Fixed(range(len(kind.items)), kind.items, getattr(cls, "_make", tuple))
    if not kind.shape.opaque and shape_of(cls) and not issubclass(cls, tuple):
        # A dataclass, whose `__init__` has already run.
        return Fixed(
            list(fields), kind.items, lambda items: _restored(cls, dict(zip(fields, items)))
        )
    if isinstance(items := fields.get("items"), List) and (
        cls is tuple or cls.__name__ == "Series"
    ):
        return Varying(items.element, _items_inside, cls)
    match fields:
        case {"keys": List(key), "values": List(value)} if cls in (dict, Counter):
            pair = Record(TUPLE, (key, value))
            return Varying(pair, _pairs, lambda pairs: cls(dict(pairs)), False)
        case {"keys": List(key)} if cls in (set, frozenset):
            return Varying(key, _members, cls, False)
        case {"node": _} if cls in (list, dict):  # What `json.loads` gives.
            return Scalar(pa.large_string(), _dumped, _loaded)
    return None


def _array(fields: dict[str, Type]) -> Form | None:
    match fields:
        case {"cls": Const() as cls}:
            return Vectors(cls.value)
        case {"item": text, "width": width}:
            return Fixed(range(2), [text, width], lambda x: np.array(x[0], f"U{x[1]}"))
        case {"item": Record() as item}:
            return Scalar(pa.from_numpy_dtype(item.python), _item, _boxes)
        case {"item": item}:
            return Fixed(range(1), [item], lambda x: np.array(x[0]))
    return None


def _boxes(array: pa.Array) -> Any:
    return map(np.array, numbers_of(array))


def _restored(cls: type, fields: dict[str, Any]) -> Any:
    made: Any = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(made, name, value)
    return made


def _scalar(kind: Type) -> Form:
    cls: Any = kind.python
    if issubclass(cls, np.generic):
        return Scalar(pa.from_numpy_dtype(cls), _item, lambda array: iter(numbers_of(array)))
    if cls is Decimal:
        return Scalar(
            pa.large_string(),
            _spelled,
            lambda array: map(Decimal, array.fill_null("0").to_pylist()),
        )
    if cls not in SCALARS:
        return _pandas_time(kind)
    type = {str: pa.large_string(), bytes: pa.large_binary()}.get(cls, SCALARS[cls].plain)
    leave = SCALARS[cls].leave(type) or _same
    if cls in (bool, int, float):
        return Scalar(type, leave, lambda array: numbers_of(array).astype(object))
    if cls in (str, bytes):
        return Scalar(type, leave, lambda array: array.to_numpy(zero_copy_only=False))
    has_fold = cls in (dt.datetime, dt.time)
    return Scalar(type, then(_unfolded if has_fold else None, leave), lambda x: x.to_pylist())


def _pandas_time(kind: Any) -> Form:
    import pandas as pd

    fields = dict(zip(kind.shape.names, kind.items))
    unit, zone = fields.get("unit"), fields.get("zone", NONE)
    if not isinstance(unit, Const) or not isinstance(zone, Const):
        raise Refusal(f"the result is a {kind} whose unit or zone may differ from row to row")
    is_moment = issubclass(kind.python, dt.datetime)

    def make(array: pa.Array) -> Any:
        times = pd.Index(numbers_of(array))
        return (
            (times.tz_localize("UTC").tz_convert(zone.value) if zone.value else times)
            .astype(object)
            .to_numpy(copy=True)
        )

    return Scalar((pa.timestamp if is_moment else pa.duration)(unit.value), _ticks, make)


def _same(value: Any) -> Any:
    return value


def _item(value: Any) -> Any:
    return value.item()


def _spelled(value: Decimal) -> bytes:
    return str(value).encode()


def _unfolded(value: Any) -> Any:
    if value.fold:
        decline()
    return value


def _ticks(value: Any) -> int:
    return inside(value).ticks


def _items_inside(value: Any) -> Any:
    return inside(value).items


def _pairs(value: dict[Any, Any]) -> Any:
    return value.items()


def _members(value: set[Any]) -> Any:
    return protocol.members(value)


def _dumped(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def _loaded(texts: pa.Array) -> Any:
    return json.loads(f"[{','.join(texts.fill_null('null').to_pylist())}]")


def _struct(types: Sequence[pa.DataType]) -> pa.DataType:
    return pa.struct([(f"f{at}", type) for at, type in enumerate(types)])


def within(part: Part, mask: Any) -> Part:
    """`part`, for just the rows of a mask, if there is one."""
    if mask is None:
        return part
    return part._replace(mask=mask if part.mask is None else part.mask & mask)


def numbers_of(array: pa.Array) -> Any:
    """Flat values as NumPy has them. What stands for a null means nothing."""
    bare = pa.Array.from_buffers(
        array.type, len(array), [None, array.buffers()[1]], 0, array.offset
    )
    return bare.to_numpy(zero_copy_only=False)


def objects_of(parts: Sequence[Part], count: int) -> Any:
    """The column's values. A row that is in no part has None."""
    if len(parts) == 1 and parts[0].mask is None:
        return parts[0].form.objects(parts[0].array)
    made = np.empty(count, object)
    for form, array, mask in parts:
        if mask.any():
            made[mask] = form.objects(array.filter(pa.array(mask)))
    return made


def tagged(whole: Type | None, compiled: Type) -> tuple[Form, Any, pa.DataType]:
    """A kernel's `Leave`, which keeps each value as it is."""
    form = form_of(compiled)
    return form, writer(compiled, form), form.type


def has_series(kind: Type | None) -> bool:
    """Whether a result may be a pandas Series."""
    return kind is not None and any(x.python.__name__ == "Series" for x in members(kind))


def all_objects(form: Form, outcome: Outcome, count: int) -> Any:
    """Each row's result, as an object."""
    made = np.empty(count, object)
    if len(outcome.rows) < count:
        is_native = np.ones(count, bool)
        is_native[outcome.rows] = False
        made[is_native] = form.objects(outcome.native.filter(is_native).combine_chunks())
    made[outcome.rows] = as_objects(outcome.values, len(outcome.values))
    return made
