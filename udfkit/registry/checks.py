"""Compilable closures that check a stored form against its Arrow type, and those that nest them."""

from abc import ABC
from collections.abc import Callable, Collection, Sequence
from typing import Any

import pyarrow as pa

from udfkit.native import split_units, to_float32
from udfkit.registry.closures import Closure, Converter
from udfkit.stored import family, limits, logical

_REALS = float, int


def mismatch(value: Any, expected: str) -> str:
    found = "None" if value is None else type(value).__name__
    return f"the result should be {expected}, not {found}"


class _Numpys(ABC):  # noqa: B024
    """Recognises NumPy's scalars and arrays without importing NumPy."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        named = {(base.__module__, base.__name__) for base in other.__mro__}
        return ("numpy", "generic") in named or ("numpy", "ndarray") in named


def is_array(value: Any) -> bool:
    return isinstance(value, _Numpys) and isinstance(value, Collection)


def plain(value: Any) -> Any:
    """Python's own value for one of NumPy's scalars, or for an array of no dimensions."""
    found: Any = value
    return found.item() if isinstance(value, _Numpys) and found.ndim == 0 else value


def checker(type: pa.DataType) -> Converter:
    """A function that returns a stored form of `type`, and raises for any other value."""
    match family(type):
        case "null":
            return instance_of(None.__class__)
        case "bool":
            return _truth
        case "float":
            return _single if type == pa.float32() else _double
        case "binary" if pa.types.is_fixed_size_binary(type):
            return then(instance_of(bytes), of_length(type.byte_width))
        case "long decimal":
            return _long_decimal(type)
        case "uuid":
            return checker(type.storage_type)
        case "string" | "binary":
            return instance_of(bytes)
        case "interval":
            return each_field([checker(t) for t in (pa.int32(), pa.int32(), pa.int64())])
        case "list" | "map":
            items = each_item(or_none(checker(type.field(0).type)))
            return then(instance_of(list), items, list_size(type))
        case "struct":
            return each_field([or_none(checker(field.type)) for field in type])
        case "dictionary":
            return checker(logical(type))
    return _in_range(type)


def _in_range(arrow_type: pa.DataType) -> Converter:
    (low, high), name = limits(arrow_type), str(arrow_type)

    def in_range(value: Any) -> int:
        if not isinstance(value, int) and not isinstance(value := plain(value), int):
            raise TypeError(mismatch(value, "int"))
        value = int(value)
        if value < low or value > high:
            raise OverflowError(f"the result is out of range for {name}")
        return value

    return in_range


def _long_decimal(arrow_type: pa.DataType) -> Converter:
    bound, name = 10**arrow_type.precision, str(arrow_type)
    below, above = split_units(-bound), split_units(bound)

    def in_range(parts: Any) -> Any:
        if not below < parts < above:
            raise OverflowError(f"the result is out of range for {name}")
        return parts

    return then(instance_of(tuple), of_length(3), in_range)


def promises(type: pa.DataType) -> Converter:
    """Makes a stored form keep its type's word: no null in a field that has none, keys in order."""
    fields = [type.field(at) for at in range(type.num_fields)]
    parts = [or_none(promises(f.type)) if f.nullable else _required(f) for f in fields]
    if not any(parts):
        return None
    if family(type) == "struct":
        return each_field(parts)
    return then(each_item(parts[0]), _by_key if getattr(type, "keys_sorted", False) else None)


def _required(field: pa.Field) -> Converter:
    problem = f'the result has None for "{field.name}", which its type says is never null'

    def required(value: Any) -> Any:
        if value is None:
            raise ValueError(problem)
        return value

    return then(required, promises(field.type))


def _by_key(entries: list[Any]) -> list[Any]:
    return sorted(entries, key=lambda entry: entry[0])


def _truth(value: Any) -> bool:
    if not isinstance(value, bool) and not isinstance(value := plain(value), bool):
        raise TypeError(mismatch(value, "bool"))
    return value


def _double(value: Any) -> float:
    if not isinstance(value, _REALS) and not isinstance(value := plain(value), _REALS):
        raise TypeError(mismatch(value, "float"))
    return float(value)


def _single(value: Any) -> float:
    return to_float32(_double(value))


def instance_of(cls: type) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if not isinstance(value, cls):
            raise TypeError(mismatch(value, cls.__name__))
        return value

    return checked


def of_length(length: int) -> Converter:
    def checked(value: Any) -> Any:
        if len(value) != length:
            raise ValueError(f"the result should have length {length}, not {len(value)}")
        return value

    return checked


def list_size(type: pa.DataType) -> Converter:
    return of_length(type.list_size) if pa.types.is_fixed_size_list(type) else None


def then(*converters: Converter) -> Converter:
    """Each of `converters` in turn."""
    steps = [converter for converter in converters if converter is not None]
    if len(steps) < 2:
        return steps[0] if steps else None
    closure, source = Closure(), "value"
    for step in steps:
        source = closure.convert("step", step, source)
    return closure.build("convert", ["value"], f"return {source}")


def or_none(convert: Converter) -> Converter:
    if convert is None:
        return None

    def optional(value: Any) -> Any:
        if value is None:
            return None
        return convert(value)

    return optional


def each_item(convert: Converter) -> Converter:
    if convert is None:
        return None

    def items(values: list[Any]) -> list[Any]:
        return [convert(value) for value in values]

    return items


def copier(type: pa.DataType) -> Converter:
    """From a stored form to one that shares no list with it. None if it has no list."""
    parts = [or_none(copier(type.field(at).type)) for at in range(type.num_fields)]
    if family(type) == "struct":
        return each_field(parts) if any(parts) else None
    return (each_item(parts[0]) or list) if parts else None


def each_field(converters: Sequence[Converter]) -> Converter:
    """From a tuple to the tuple of its converted items."""
    closure = Closure()
    items = [closure.convert("field", f, f"value[{i}]") + ", " for i, f in enumerate(converters)]
    fields = closure.build("fields", ["value"], f"return ({''.join(items)})")
    return then(instance_of(tuple), of_length(len(converters)), fields)
