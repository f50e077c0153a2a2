"""Infers a result's Arrow type from the type that the front end finds for a function's body."""

import datetime as dt
import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from udfkit.errors import CompileError
from udfkit.layouts import layout_of
from udfkit.lower import Refusal, Session, freeze
from udfkit.lower.classes import BOXED
from udfkit.lower.keyed import payload_of
from udfkit.lower.lattice import lift
from udfkit.lower.types import NONE, Const, List, Record, Type, is_missing, members
from udfkit.registry.python_kinds import SCALARS
from udfkit.registry.resolved import Parameter


class UnknownType(Exception):
    """A value has no one Arrow type. The argument says what it is."""


def parameter_types(parameters: Sequence[Parameter]) -> list[Type]:
    layouts = [(layout_of(p.type), p.optional) for p in parameters]
    return [layout.optional if is_optional else layout.stored for layout, is_optional in layouts]


def result_type(
    name: str, call: Callable[..., Any], parameters: Sequence[Parameter]
) -> pa.DataType:
    """The type of what `call` returns, or a CompileError that asks for it."""
    lowered = Session().lower_partly(freeze(call), *parameter_types(parameters))
    try:
        if lowered.result is None:
            raise UnknownType(f"it comes from what cannot be compiled: {listed(lowered.refusals)}")
        return arrow_type([lowered.result])
    except UnknownType as reason:
        raise CompileError(
            f"the type of {name}'s result cannot be inferred, since {reason}\n"
            "Give it, as in uk.udf(..., returns=pa.string())."
        ) from None


def listed(refusals: Iterable[Refusal]) -> str:
    return "\n".join(map(str, refusals))


def arrow_type(kinds: Iterable[Type]) -> pa.DataType:
    """The type that holds a value of any of these. Raises UnknownType."""
    found = [member for kind in kinds for member in members(kind)]
    present = [_as_value(kind) for kind in found if not is_missing(kind)]
    has_nan = any(kind.python is float for kind in found)
    if not present:
        return pa.float64() if has_nan else pa.null()
    if all(issubclass(kind.python, dict) for kind in present):
        return _of_dicts(present)
    if all(map(_is_sequence, present)) or len({len(_fields(x)) for x in present if _fields(x)}) > 1:
        return pa.list_(arrow_type(item for kind in present for item in _items(kind)))
    if all(map(_fields, present)) and len({tuple(_fields(kind)) for kind in present}) == 1:
        return _struct([_fields(kind) for kind in present])
    types = {_of_scalar(kind) for kind in present}
    if all(pa.types.is_integer(t) or pa.types.is_floating(t) or t == pa.bool_() for t in types):
        if (has_nan and types != {pa.bool_()}) or any(map(pa.types.is_floating, types)):
            return pa.float32() if types == {pa.float32()} else pa.float64()
        types = types if len(types) == 1 else {pa.int64()}
    if len(types) > 1:
        raise UnknownType(f"it may be {' or '.join(sorted({str(kind) for kind in present}))}")
    return types.pop()


def _as_value(kind: Type) -> Type:
    """An enum's member stands for its value, and an array of no dimensions for its item."""
    is_member = isinstance(kind, Const) and isinstance(kind.value, enum.Enum)
    kind = lift(Const(kind.value.value) if is_member else kind)  # type: ignore[attr-defined]
    return lift(_inside(kind).get("item", kind)) if kind.python is np.ndarray else kind


def _inside(kind: Type) -> dict[Any, Type]:
    """The fields of a record, by name or else by place."""
    if not isinstance(kind, Record):
        return {}
    return dict(zip(kind.shape.names or (f"f{at}" for at in range(len(kind.items))), kind.items))


def _fields(kind: Type) -> dict[Any, Type]:
    """Those of a tuple, a named tuple or a dataclass."""
    if not isinstance(kind, Record) or (kind.shape.opaque and kind.shape.payload is not BOXED):
        return {}
    if kind.shape.payload is BOXED:
        cells = _inside(kind) if hasattr(kind.python, "__dataclass_fields__") else {}
        return {name: cell.children[0].children[0] for name, cell in cells.items()}
    return _inside(kind)


def _is_sequence(kind: Type) -> bool:
    return issubclass(kind.python, list | tuple | np.ndarray) and not _fields(kind)


def _items(kind: Type) -> Iterable[Type]:
    if isinstance(kind, List) or (isinstance(kind, Record) and not kind.shape.opaque):
        return kind.children
    if kind.python is np.ndarray and isinstance(cls := _inside(kind).get("cls"), Const):
        return [Const(cls.value(0))]
    if not isinstance(items := _inside(kind).get("items"), List):
        raise UnknownType(f"it holds a {kind} whose items may be of any type")
    return items.children


def _struct(records: list[dict[Any, Type]]) -> pa.DataType:
    names = dict.fromkeys(name for record in records for name in record)
    return pa.struct((x, arrow_type(record.get(x, NONE) for record in records)) for x in names)


def _of_dicts(kinds: list[Type]) -> pa.DataType:
    """A struct if the keys are constant texts, and otherwise a map."""
    keys: list[Type] = []
    values: list[Type] = []
    for kind in kinds:
        fields = _inside(kind)
        if payload_of(kind):
            keys += map(Const, kind.shape.names)  # type: ignore[attr-defined]
            values += kind.children
        elif isinstance(fields.get("keys"), List | Const):
            keys += lift(fields["keys"]).children
            values += lift(fields["values"]).children
        else:
            raise UnknownType("it holds a dict whose items may be of any type")
    if all(map(payload_of, kinds)) and all(key.python is str for key in keys):
        return _struct([_inside(kind) if kind.children else {} for kind in kinds])
    return pa.map_(arrow_type(keys) if keys else pa.string(), arrow_type(values))


def _of_scalar(kind: Type) -> pa.DataType:
    cls, fields = kind.python, _inside(kind)
    if issubclass(cls, dt.datetime | dt.timedelta):
        unit = getattr(fields.get("unit"), "value", "us")
        if issubclass(cls, dt.timedelta):
            return pa.duration(unit)
        if isinstance(zone := fields.get("zone"), Const):
            return pa.timestamp(unit, zone.value)
        raise UnknownType("it is a datetime whose zone may differ from row to row")
    if cls in SCALARS and SCALARS[cls].plain is not None:
        return SCALARS[cls].plain
    if issubclass(cls, np.integer | np.floating | np.bool_):
        return pa.from_numpy_dtype(cls)
    raise UnknownType(f"it is a {kind}" + ", whose scale is not known" * (cls in SCALARS))
