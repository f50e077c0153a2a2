"""From an annotation to its kind."""

import dataclasses
import enum
import sys
import types
import typing
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, NotRequired, get_args, get_origin

import pyarrow as pa

from udfkit.native import Ticks, Unscaled, Variable
from udfkit.native.annotations import Marker
from udfkit.registry.inferred import Keys, Members
from udfkit.registry.kinds import Anything, Exact, Generic, Kind, Nullable, TicksKind, UnscaledKind
from udfkit.registry.python_kinds import SCALARS, Items, List, Map, PandasTime, Record, StoredMap
from udfkit.stored import family, is_supported, logical

KINDS: dict[Any, Kind] = {
    **SCALARS,
    Any: Anything(),
    Unscaled: UnscaledKind(),
    Ticks: TicksKind(),
    type(None): Nullable(Exact(pa.null(), type(None))),
}
_STORED_AS = {
    **dict.fromkeys(["integer", "decimal", "date", "time", "timestamp", "duration"], int),
    **dict.fromkeys(["string", "binary", "uuid"], bytes),
    **dict.fromkeys(["interval", "struct"], tuple),
    **{"bool": bool, "float": float, "list": list, "map": list},
}

Hints = dict[Any, Any]
"""Evaluated annotations: a parameter's by its name, and a record's fields' by its class."""


def _is_ndarray(cls: Any) -> bool:
    """Whether it is `np.ndarray` or its alias `NDArray`, told without importing NumPy."""
    package = str(getattr(cls, "__module__", "")).partition(".")[0]
    return package == "numpy" and getattr(cls, "__name__", "") in ("ndarray", "NDArray")


class Reading(NamedTuple):
    kind: Kind
    markers: frozenset[Marker]


class Reader:
    """Reads the annotations of one function, whose names it looks up in these scopes."""

    def __init__(
        self, outer: dict[str, Any], local: Mapping[str, Any], batch: bool, hints: Hints
    ) -> None:
        self._outer, self._local, self._batch, self._hints = outer, dict(local), batch, hints
        self._open: list[type] = []

    def evaluate(self, annotation: Any, owner: str) -> Any:
        """`annotation`, with the names in it that are written as text looked up."""
        if owner not in self._hints:
            holder = types.SimpleNamespace(__annotations__={owner: annotation})
            scopes = self._outer, self._local
            self._hints.update(typing.get_type_hints(holder, *scopes, include_extras=True))
        return self._hints[owner]

    def read(self, annotation: Any, owner: str) -> Reading:
        """TypeError or NameError if the annotation stands for no Arrow type."""
        markers: set[Marker] = set()
        return Reading(self._kind(self.evaluate(annotation, owner), markers), frozenset(markers))

    def _kind(self, annotation: Any, markers: set[Marker]) -> Kind:
        origin, args = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            markers.update(note for note in args[1:] if isinstance(note, Marker))
            return self._annotated(args[0], args[1:], markers)
        if origin in (typing.Union, types.UnionType):
            choices = [arg for arg in args if arg is not type(None)]
            if set(choices) == {int, float}:
                choices = [float]
            if len(choices) > 1:
                raise TypeError("a column has one type: use `.overload` for the others")
            kind = self._kind(choices[0], markers)
            return Nullable(kind) if type(None) in args and not isinstance(kind, Nullable) else kind
        if origin in (typing.Required, NotRequired):
            return self._kind(args[0], markers)
        if origin is typing.Literal and len({type(arg) for arg in args}) == 1:
            return self._kind(type(args[0]), markers)
        if origin is list and args:
            return List(self._kind(args[0], markers))
        if origin in (Sequence, Iterable, Iterator, Generator) and args:
            return Items(origin, self._kind(args[0], markers))
        if origin is dict and args:
            return Map(*(self._kind(arg, markers) for arg in args))
        if origin is tuple and args and ... not in args:
            return Record(tuple, {f"f{i}": self._kind(arg, markers) for i, arg in enumerate(args)})
        if _is_ndarray(origin or annotation):
            from udfkit.registry.array_kinds import Array

            return Array(annotation)
        if inner := getattr(annotation, "__supertype__", getattr(annotation, "__value__", None)):
            return self._kind(inner, markers)  # A NewType, or a `type` statement's alias.
        if self._batch and annotation is pa.Array:
            return Anything()
        if isinstance(annotation, type) and annotation in KINDS:
            return KINDS[annotation]
        if (pandas := sys.modules.get("pandas")) and annotation in (
            pandas.Timestamp,
            pandas.Timedelta,
        ):
            return PandasTime(annotation)
        if isinstance(annotation, enum.EnumType):
            return self._enum(annotation)
        return self._record(annotation)

    def _enum(self, cls: Any) -> Kind:
        classes = {type(member.value) for member in cls}
        if len(classes) != 1 or not classes <= {int, float, str, bytes}:
            raise TypeError(
                f"the values of {cls.__name__} must be all text or all of one number type"
            )
        return Members(cls, KINDS[classes.pop()])

    def _annotated(self, base: Any, notes: tuple[Any, ...], markers: set[Marker]) -> Kind:
        if Marker.ENTRIES in notes:
            return StoredMap(*(self._kind(arg, markers) for arg in get_args(get_args(base)[0])))
        for note in notes:
            if self._batch and base is pa.Array and not isinstance(note, Marker):
                is_type = isinstance(note, pa.DataType | Variable)
                return self._kind(Annotated[Any, note] if is_type else note, markers)
            if isinstance(note, Variable):
                return Generic(note, object if base is Any else base)
            if isinstance(note, pa.DataType):
                return self._exact(base, note, markers)
        return self._kind(base, markers)

    def _exact(self, base: Any, type: pa.DataType, markers: set[Marker]) -> Kind:
        if not is_supported(type):
            raise TypeError(f"udfkit cannot compute with {type}")
        stored = _STORED_AS.get(family(logical(type)), object)
        if base in (Any, stored) or (family(type) == "interval" and get_origin(base) is tuple):
            return Exact(type, stored)
        kind = self._kind(base, markers)
        if isinstance(kind, Nullable):
            present = next(arg for arg in get_args(base) if arg is not types.NoneType)
            return Nullable(self._exact(present, type, markers))
        if not kind.holds(logical(type)):
            raise TypeError(f"{kind.name} does not stand for {type}")
        return Exact(type, kind.python, kind)

    def _record(self, cls: Any) -> Kind:
        if isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields"):
            names = list(cls._fields)
        elif typing.is_typeddict(cls):
            names = list(cls.__annotations__)
        elif isinstance(cls, type) and dataclasses.is_dataclass(cls):
            names = [field.name for field in dataclasses.fields(cls) if field.init]
        else:
            raise TypeError(
                f"no Arrow type stands for {getattr(cls, '__name__', cls)}. Use int, float, bool, "
                "str, bytes, date, datetime, time, timedelta, Decimal, UUID, list[X], "
                "dict[K, V], tuple[X, Y], a NamedTuple, a TypedDict, a dataclass or an enum"
            )
        if cls in self._open:
            raise TypeError(f"{cls.__name__} holds itself, which no Arrow type does")
        if cls not in self._hints:
            self._hints[cls] = typing.get_type_hints(cls, localns=self._local, include_extras=True)
        hints = self._hints[cls]
        if missing := [name for name in names if name not in hints]:
            raise TypeError(f"the field {cls.__name__}.{missing[0]} has no annotation")
        self._open.append(cls)
        fields = {name: self._kind(hints[name], set()) for name in names}
        if not typing.is_typeddict(self._open.pop()):
            return Record(cls, fields)
        for name in cls.__optional_keys__ | {
            n for n in names if get_origin(hints[n]) is NotRequired
        }:
            if not isinstance(fields[name], Nullable):
                fields[name] = Nullable(fields[name])
        return Keys(cls, fields)
