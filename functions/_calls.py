"""Calling another built-in, once the types of its arguments are known."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

import udfkit as uk
from udfkit.native import wide
from udfkit_functions._ordering import itself

Convert = Callable[[Any], Any]


def resolve(name: str, *types: pa.DataType, result: pa.DataType | None = None) -> Any:
    """Another function, as it is settled for these types."""
    return uk.registry.lookup(name, types, result=result).resolved


def cast_between(source: pa.DataType, target: pa.DataType) -> Convert:
    """CAST, as a compilable function of a stored form that is not null."""
    return itself if source == target else resolve("cast", source, result=target).entry


def can_cast(source: pa.DataType, target: pa.DataType) -> bool:
    try:
        caster(source, target)
    except ValueError:
        return False
    return True


def caster(source: pa.DataType, target: pa.DataType) -> Convert:
    """CAST, as a compilable function of a stored form or None."""
    if source == target:
        return itself
    if pa.types.is_null(source):
        return lambda _: None
    try:
        cast = cast_between(source, target)
    except uk.BindError:
        raise ValueError(f"cannot cast {source} to {target}") from None
    is_wide = source == pa.uint64() or 18 < getattr(source, "precision", 0) <= 38

    def convert(value: Any) -> Any:
        return None if value is None else cast(wide(value) if is_wide else value)

    return convert
