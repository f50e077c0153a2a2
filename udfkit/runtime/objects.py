"""Columns of Python objects as Arrow arrays, with a note of any value that the array changes."""

from __future__ import annotations

import dataclasses
import datetime as dt
import reprlib
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import accumulate, chain
from operator import attrgetter
from types import NoneType
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from udfkit.errors import InputError
from udfkit.native.annotations import HUGEINT
from udfkit.registry import Function
from udfkit.registry.kinds import MARKERS, SOME_DECIMAL, Kind, is_missing
from udfkit.registry.python_kinds import SCALARS
from udfkit.stored import family, logical

_SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_SORTS = (str, bytes, (bool, np.bool_), dt.datetime, dt.date, dt.time, dt.timedelta)
"""pyarrow takes the first object's type for all, and may bend one of these to another."""
_HELD_AS_THEY_ARE = {
    pa.string(): {str, np.str_},
    pa.binary(): {bytes},
    pa.bool_(): {bool, np.bool_},
    pa.int64(): {int, np.int64},
    pa.float32(): {np.float32},
    pa.float64(): {float, int, np.float64},
    pa.date32(): {dt.date},
}
_NUMBERS = {np.dtype(code): np.dtype(code).type for code in "?bBhHiIqQlLfd"}
_CLOCKS = {pa.timestamp("us"): dt.datetime, pa.time64("us"): dt.time}
_NANOSECONDS = {"timestamp": "nanosecond", "duration": "nanoseconds"}
_shown = reprlib.Repr()
_shown.maxother = 120


class Objects:
    """A column of Python objects, with None for each that is missing.

    `wanted` says whether a dict is a map or a struct, and whether a tuple is a list. The scalars
    have the types that hold them, unless `wanted` `is_declared` to the last detail, as a plan's is.
    """

    def __init__(
        self, values: list[Any], wanted: pa.DataType | None = None, is_declared: bool = False
    ) -> None:
        self.values, self._is_declared = values, is_declared
        self.change = ""
        """How `array` differs from `values`, if it does."""
        self.lost: set[type] = set()
        """The classes that `array` does not record: those of containers, and subclasses."""
        self.is_equal = True
        """Whether SQL could not tell: as between 2.5 and 2.50, or one missing value and another."""
        wanted = None if wanted is None else logical(wanted)
        try:
            self.array = self._array(values, wanted)
        except (pa.ArrowException, ArithmeticError, TypeError, ValueError) as error:
            if wanted is None:
                raise InputError(f"Arrow has no type for these object values: {error}") from error
            self.array = pa.nulls(len(values), wanted)
            self.change, self.is_equal = f"{wanted} cannot hold these object values: {error}", False

    def equal_array(self) -> pa.Array:
        """The array, or an InputError unless its values are equal to the objects."""
        if not self.is_equal:
            raise InputError(self.change)
        return self.array

    def difference(self, kind: Kind) -> str:
        """How a parameter of this kind would see the objects change on their way through Arrow."""
        names = sorted(cls.__name__ for cls in self.lost if not kind.restores(cls))
        return self.change or (f"{names[0]} objects would not come back the same" if names else "")

    def _array(self, values: list[Any], wanted: Any) -> pa.Array:
        classes = set(map(type, values)) - {NoneType}
        shape = None if wanted is None else family(wanted)
        if not classes:
            return pa.nulls(len(values), wanted)
        if not any(map(_is_container, classes)) or shape == "interval":
            return self._scalars(values, classes, wanted)
        if not all(map(_is_container, classes)):
            present = [None if is_missing(value) else value for value in values]
            if not all(value is None or _is_container(type(value)) for value in present):
                raise TypeError(_mixture(classes))
            self.change = self.change or "NaN would become None"
            return self._array(present, wanted)
        self.lost |= classes
        nulls = pa.array([value is None for value in values])
        is_sequence = all(issubclass(cls, _SEQUENCES) for cls in classes)
        if is_sequence and shape not in ("struct", "map"):
            return self._lists(values, nulls, wanted.value_type if shape == "list" else None)
        rows = [{} if value is None else _fields(value, wanted) for value in values]
        if shape == "map" or not all(isinstance(key, str) for row in rows for key in row):
            kinds = (wanted.key_type, wanted.item_type) if shape == "map" else (None, None)
            keys = self._array([key for row in rows for key in row], kinds[0])
            items = self._array([item for row in rows for item in row.values()], kinds[1])
            if keys.null_count:
                raise ValueError("a map's key cannot be missing")
            return pa.MapArray.from_arrays(_offsets(rows), keys, items, mask=nulls)
        types = {field.name: field.type for field in wanted} if shape == "struct" else {}
        met = types if self._is_declared else dict.fromkeys(chain.from_iterable(rows))
        names = [name for name in types | met if name in met]
        own = list(types or names)
        if any(list(row) != own for row, value in zip(rows, values) if value is not None):
            self.change = self.change or f"each record would have the keys {own}"
        fields = [self._array([row.get(name) for row in rows], types.get(name)) for name in names]
        if not fields:
            return pa.array(values, pa.struct([]))
        return pa.StructArray.from_arrays(fields, names, mask=nulls)

    def _lists(self, values: list[Any], nulls: pa.Array, item: pa.DataType | None) -> pa.Array:
        rows = [() if value is None else value for value in values]
        arrays = [value for value in values if value is not None]
        cls, *others = {vector_class(array) for array in arrays}
        if cls and not others and not (self._is_declared and item != pa.from_numpy_dtype(cls)):
            items = pa.array(np.concatenate(arrays))
        else:
            items = self._array(list(chain.from_iterable(rows)), item)
        return pa.ListArray.from_arrays(_offsets(rows), items, mask=nulls)

    def _scalars(self, values: list[Any], classes: set[type], wanted: Any) -> pa.Array:
        present = {cls for cls in classes if cls.__name__ not in MARKERS}
        is_real = all(issubclass(cls, float | int | np.number) for cls in present)
        keeps_nan = is_real and (wanted is None or family(wanted) == "float")
        plain = values
        if present != classes or (not keeps_nan and any(issubclass(c, float) for c in classes)):
            plain = [None if is_missing(value, not keeps_nan) else value for value in values]
            present = set(map(type, plain)) - {NoneType}
        if len({next((s for s in _SORTS if issubclass(cls, s)), None) for cls in present}) > 1:
            raise TypeError(_mixture(present))
        type_ = wanted if self._is_declared or not present else None
        try:
            array = pa.array(plain, type_)
        except OverflowError:
            if wanted is not None or present != {int}:
                raise
            widest = max(abs(value or 0) for value in plain)
            array = pa.array(plain, HUGEINT if widest < 10**38 else pa.decimal256(76, 0))
        unit = _NANOSECONDS.get(family(array.type))
        if type_ is None and unit and any(getattr(value, unit, 0) for value in plain):
            is_span = unit == "nanoseconds"
            finer = pa.duration("ns") if is_span else pa.timestamp("ns", array.type.tz)
            array = pa.array(plain, finer)
        if isinstance(array, pa.ChunkedArray):  # Over 2 GiB of text.
            large = pa.large_string() if family(array.type) == "string" else pa.large_binary()
            array = array.cast(large).combine_chunks()
        self.lost |= {cls for cls in present - SCALARS.keys() if not issubclass(cls, np.generic)}
        self.lost |= present & {int} if family(array.type) == "float" else set()
        if not _is_plainly_held(values, classes, array):
            self._compare(values, array)
        return array

    def _compare(self, values: list[Any], array: pa.Array) -> None:
        for value, held in zip(values, array.to_pylist()):
            if not self.is_equal:
                return
            if value is not None and not (_is_equal(value, held) and _is_alike(value, held)):
                self.is_equal = _is_equal(value, held)
                if not self.change or not self.is_equal:
                    old, new = _shown.repr(value), _shown.repr(held)
                    self.change = f"in a column of {array.type}, {old} would become {new}"


def vector_class(value: Any) -> Any:
    """The class of an array's items, if it is a plain one of numbers in one dimension."""
    return _NUMBERS.get(value.dtype) if type(value) is np.ndarray and value.ndim == 1 else None


def wanted_types(
    function: Function[..., Any], count: int, keywords: Sequence[str] = ()
) -> list[pa.DataType | None]:
    """The type that the annotations stand for, if just one, for each of a call's arguments."""
    definition, *others = function.definitions
    slots = () if others or definition.builtin else definition.signature.slots
    types = {slot.name: slot.kind.default({SOME_DECIMAL: pa.decimal128(38, 9)}) for slot in slots}
    names = [name for s in slots for name in [s.name] * (count if s.variadic else 1)] + [""] * count
    return [types.get(name) for name in (*names[: count - len(keywords)], *keywords)]


def _is_plainly_held(values: list[Any], classes: set[type], array: pa.Array) -> bool:
    """Whether the commonest columns are unchanged, without making each object again."""
    present = (value for value in values if value is not None)
    if classes == {_CLOCKS.get(array.type)}:
        return set(map(attrgetter("tzinfo", "fold"), present)) == {(None, 0)}
    if classes == {Decimal} and family(array.type) == "decimal":
        return bool(list(map(str, present)) == array.drop_null().cast(pa.string()).to_pylist())
    return classes <= _HELD_AS_THEY_ARE.get(array.type, set())


def _is_container(cls: type) -> bool:
    is_nested = issubclass(cls, (dict, *_SEQUENCES)) or dataclasses.is_dataclass(cls)
    return is_nested and cls is not pa.MonthDayNano


def _mixture(classes: set[type]) -> str:
    names = sorted(cls.__name__ for cls in classes)
    return f"a column has one type, but this one mixes {' and '.join(names)}"


def _offsets(rows: Sequence[Any]) -> pa.Array:
    return pa.array(list(accumulate(map(len, rows), initial=0)), pa.int32())


def _fields(value: Any, wanted: pa.DataType | None) -> dict[Any, Any]:
    """A record's values by their names, or a map's by their keys."""
    if isinstance(value, dict):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if wanted is None or family(wanted) not in ("map", "struct"):
        raise TypeError(_mixture({dict, type(value)}))
    if family(wanted) == "map":
        return dict(value)
    is_named = set(wanted.names) <= set(getattr(value, "_fields", ()))
    return value._asdict() if is_named else dict(zip(wanted.names, value, strict=True))


def _clock(moment: dt.datetime) -> Any:
    return moment.timetuple()[:6], moment.microsecond, moment.utcoffset()


def _is_equal(value: Any, held: Any) -> bool:
    if is_missing(value) or held is None:
        return is_missing(held) and (is_missing(value) or value != value)
    if isinstance(value, dt.datetime):
        return isinstance(held, dt.datetime) and value == held and _clock(value) == _clock(held)
    return bool(value == held or (value != value and held != held))


def _zone(moment: Any) -> Any:
    """pytz's zones and dateutil's do arithmetic their own way."""
    is_standard = isinstance(moment.tzinfo, dt.timezone | ZoneInfo | NoneType)
    return moment.tzname() if is_standard else object(), moment.fold


_TRAITS: dict[Any, Callable[[Any], Any]] = {
    Decimal: str,
    (dt.datetime, dt.time): _zone,
    (dt.timedelta, np.generic): lambda _: None,
}
"""What else than its value a function could see of an object. Of any other, its class."""


def _is_alike(value: Any, held: Any) -> bool:
    trait = next((trait for cls, trait in _TRAITS.items() if isinstance(value, cls)), type)
    return held is not None and bool(trait(value) == trait(held))
