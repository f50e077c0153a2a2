"""Which types turn into which unasked, at what cost, and the type that several have in common.

The rules and the costs are DuckDB's, so that the same overload wins.
"""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa

from udfkit.native.annotations import HUGEINT, SIGNED, UNSIGNED
from udfkit.stored import JSON, PER_SECOND, family, limits

MAX_PRECISION, _MAX_LONG_PRECISION = 38, 76
CAST = 100
"""Costs from here up are those of a real conversion."""


class Argument(NamedTuple):
    """All that the choice of an overload may know of an argument."""

    type: pa.DataType
    fits: frozenset[pa.DataType] = frozenset()
    """For an integer literal, the integer types that hold it."""
    is_text_literal: bool = False
    is_constant: bool = False
    is_fraction_literal: bool = False


def integer_literal(value: int, type: pa.DataType) -> Argument:
    size = (value < 0, (~value if value < 0 else value).bit_length())
    if size not in _FITS:
        types = (t for t in SIGNED + UNSIGNED if limits(t)[0] <= value <= limits(t)[1])
        _FITS[size] = frozenset([*types, HUGEINT])
    return Argument(type, _FITS[size], is_constant=True)


_FITS: dict[tuple[bool, int], frozenset[pa.DataType]] = {}
_TYPE_COSTS = {pa.int64(): 101, pa.int32(): 102, HUGEINT: 103, pa.float64(): 104}
_FAMILY_COSTS = {"decimal": 105, "string": 149, "list": 160, "struct": 160, "map": 160}
_UNIT_COSTS = {"ns": 119, "us": 120, "ms": 121, "s": 122}
_RELABELLED = {(pa.date64(), pa.date32()), (JSON, pa.string())}
"""Casts that change no value, and so cost less than any other."""
_DIGITS = {8: 3, 16: 5, 32: 10, 64: 19}


def _target_cost(type: pa.DataType) -> int:
    if family(type) == "timestamp":
        return 123 if type.tz else _UNIT_COSTS[type.unit]
    return _TYPE_COSTS.get(type) or _FAMILY_COSTS.get(family(type), 110)


def cast_cost(argument: Argument, target: pa.DataType) -> int | None:
    """The cost of passing `argument` as `target`, or None if that takes a written cast."""
    if argument.type == target:
        return 0
    if argument.is_text_literal:
        return _target_cost(target) - 80
    if target in argument.fits:
        return _target_cost(target) - 90
    if (argument.type, target) in _RELABELLED:
        return CAST
    return _target_cost(target) if _widens(argument.type, target) else None


def _widens(source: pa.DataType, target: pa.DataType) -> bool:
    if source == target:
        return True
    match family(source), family(target):
        case ("null", _) | ("integer" | "decimal", "float") | ("date", "date" | "timestamp"):
            return True
        case ("duration", "duration" | "interval") | ("time", "time") | ("long decimal", "float"):
            return True
        case "integer", "integer":
            return limits(target)[0] <= limits(source)[0] and limits(source)[1] <= limits(target)[1]
        case "integer", "decimal":
            return True
        case "decimal", "decimal":
            return bool(target != HUGEINT or source.scale == 0)
        case "string", "string":
            return bool(source == JSON)
        case "float", "float":
            return bool(target == pa.float64())
        case "timestamp", "timestamp":
            return bool(target.tz or not source.tz)
        case ("list", "list") | ("map", "map") | ("struct", "struct"):
            return source.num_fields == target.num_fields and all(
                _widens(source.field(i).type, target.field(i).type)
                for i in range(source.num_fields)
            )
    return False


def as_decimal(type: pa.DataType) -> pa.DataType:
    """The decimal type that holds every value of an integer or decimal type."""
    if family(type) == "decimal":
        return type
    return pa.decimal128(20 if type == pa.uint64() else _DIGITS[type.bit_width], 0)


def common_type(arguments: Iterable[Argument], comparing: bool = False) -> pa.DataType | None:
    """The type that all of `arguments` are cast to, to meet in one place; None if there is none.

    Where a decimal cannot have every digit, it loses places; but not when `comparing`.
    """
    so_far = Argument(pa.null())
    for argument in arguments:
        if family(so_far.type) == "null":
            so_far = argument
        elif family(argument.type) != "null":
            type = _meet(so_far, argument, comparing)
            if type is None:
                return None
            texts = so_far.is_text_literal and argument.is_text_literal
            so_far = Argument(type, is_text_literal=texts)
    return so_far.type


def _meet(a: Argument, b: Argument, comparing: bool) -> pa.DataType | None:
    if a.type == b.type:
        return a.type
    for literal, other in (a, b), (b, a):
        if literal.is_text_literal or (other.type in literal.fits and not other.fits):
            return other.type
    return _join(a.type, b.type, comparing)


def _join(a: pa.DataType, b: pa.DataType, comparing: bool) -> pa.DataType | None:
    if a == b:
        return a
    joined = _ordered_join(a, b, comparing)
    return _ordered_join(b, a, comparing) if joined is None else joined


def _ordered_join(a: pa.DataType, b: pa.DataType, comparing: bool) -> pa.DataType | None:
    match family(a), family(b):
        case ("null", _) | ("bool", "integer") | ("integer" | "decimal", "float"):
            return b
        case ("date", "timestamp") | ("duration", "interval") | ("long decimal", "float"):
            return b
        case "integer" | "decimal" | "long decimal", "long decimal":
            return pa.decimal256(_MAX_LONG_PRECISION, max(getattr(a, "scale", 0), b.scale))
        case "bool", "decimal" if b == HUGEINT:
            return b
        case "float", "float":
            return pa.float64()
        case "string", "string":
            return pa.string()
        case "string", other if a == JSON and other != "null":
            return b if comparing and other in ("bool", "integer", "float", "decimal") else a
        case "date", "date":
            return pa.date32()
        case "integer", "integer":
            return next(t for t in (a, b, *SIGNED) if _widens(a, t) and _widens(b, t))
        case "integer" | "decimal", "decimal":
            return _join_decimals(as_decimal(a), b, comparing)
        case ("time", "time") | ("duration", "duration"):
            return max(a, b, key=lambda type: PER_SECOND[type.unit])
        case "timestamp", "timestamp":
            return pa.timestamp(max(a.unit, b.unit, key=PER_SECOND.__getitem__), a.tz or b.tz)
        case "list", "list":
            item = _join(a.value_type, b.value_type, comparing)
            return None if item is None else pa.list_(item)
        case "map", "map":
            pair = _join(a.field(0).type, b.field(0).type, comparing)
            return None if pair is None else pa.map_(pair[0].type, pair[1].type)
        case "struct", "struct":
            return _join_structs(a, b, comparing)
    return None


def _join_decimals(a: pa.DataType, b: pa.DataType, comparing: bool) -> pa.DataType:
    whole = max(a.precision - a.scale, b.precision - b.scale)
    scale = max(a.scale, b.scale)
    if not comparing and HUGEINT not in (a, b):
        scale = min(scale, MAX_PRECISION - whole)
    return pa.decimal128(min(whole + scale, MAX_PRECISION), scale)


def is_tuple(type: pa.DataType) -> bool:
    """Whether a struct has the names that DuckDB gives to the fields of `(a, b)`."""
    return all(field.name == f"element{at}" for at, field in enumerate(type, 1))


def _join_structs(a: pa.DataType, b: pa.DataType, comparing: bool) -> pa.DataType | None:
    """Fields pair up by name, and one that a side lacks is null there. A tuple's go by place."""
    for named, other in (a, b), (b, a):
        if is_tuple(other):
            if len(a) != len(b):
                return None
            a, b = named, pa.struct([(x.name, y.type) for x, y in zip(named, other)])
            break
    fields = {field.name.lower(): (field.name, field.type) for field in a}
    for field in b:
        name, type = fields.get(field.name.lower(), (field.name, field.type))
        fields[name.lower()] = name, _join(type, field.type, comparing)
    if any(type is None for _, type in fields.values()):
        return None
    return pa.struct(fields.values())
