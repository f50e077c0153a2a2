"""Casts among booleans, integers, floats and decimals."""

from typing import Annotated

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Integer,
    Number,
    Real,
    Requested,
    Unchecked,
    Units,
    Unscaled,
    Variable,
    checked_multiply,
    decimal_to_float,
    libm,
    to_float32,
    wide,
)

_INFINITY = float("inf")
Whole = Annotated[int, Variable("integer", where=pa.types.is_integer)]
"""An integer of Arrow's. HUGEINT is left to the casts of decimals."""


@udf
def cast(value: Whole) -> Requested[Whole]:
    """`value` as another type, written `CAST(value AS type)`. It fails if the value does not fit.

    A float rounds to the even integer, and a decimal away from zero.

    >>> sql("CAST(2.5 AS INTEGER)"), sql("CAST(2.5e0 AS INTEGER)")
    (3, 2)
    """
    return value


@cast.overload
def _number_to_bool(value: Number) -> bool:
    return value != 0


@cast.overload
def _decimal_to_bool(value: Units) -> bool:
    return value != 0


@cast.overload
def _bool_to_integer(value: bool) -> Requested[Whole]:
    return 1 if value else 0


@cast.overload
def _bool_to_real(value: bool) -> Requested[Real]:
    return 1.0 if value else 0.0


@cast.overload(prepare=lambda result_type: 10**result_type.scale)
def _bool_to_decimal(value: bool, *, state: int) -> Requested[Units]:
    return state if value else 0


@cast.overload
def _integer_to_real(value: Integer) -> Requested[Real]:
    return float(value)


@cast.overload(prepare=lambda result_type: result_type == pa.float32())
def _real_to_real(value: Real, *, state: bool) -> Requested[Real]:
    if state and abs(value) < _INFINITY and abs(to_float32(value)) == _INFINITY:
        raise OverflowError("the value is out of range for float")
    return value


def _float_limits(result_type: pa.DataType) -> tuple[float, float]:
    if pa.types.is_unsigned_integer(result_type):
        return 0.0, 2.0**result_type.bit_width
    return -(2.0 ** (result_type.bit_width - 1)), 2.0 ** (result_type.bit_width - 1)


def _truncate(value: float, is_wide: bool) -> int:
    """`int` of a whole number: in parts, if it may need more than 64 bits."""
    if not is_wide:
        return int(value)
    top = libm("trunc", value / 2.0**96)
    middle = libm("trunc", (value - top * 2.0**96) / 2.0**48)
    bottom = value - top * 2.0**96 - middle * 2.0**48
    return (wide(int(top)) * 2**48 + int(middle)) * 2**48 + int(bottom)


@cast.overload(prepare=_float_limits)
def _real_to_integer(value: Real, *, state: tuple[float, float]) -> Unchecked[Requested[Whole]]:
    low, high = state
    rounded = libm("rint", value)
    if not low <= rounded < high:
        raise OverflowError("the value is out of range")
    return _truncate(rounded, high > 2.0**63)


def _scaling(result_type: pa.DataType) -> tuple[float, float, bool]:
    is_hugeint = (result_type.precision, result_type.scale) == (38, 0)
    return float(10**result_type.scale), float(10**result_type.precision), is_hugeint


@cast.overload(prepare=_scaling)
def _real_to_decimal(value: Real, *, state: tuple[float, float, bool]) -> Requested[Units]:
    power, limit, is_hugeint = state
    units = libm("rint", value) if is_hugeint else libm("round", value * power)
    if not -limit < units < limit:
        raise OverflowError("the value is out of range")
    return _truncate(units, limit > 1e18)


@cast.overload
def _decimal_to_real(value: Unscaled) -> Requested[Real]:
    return decimal_to_float(value.units, value.scale)


def round_off(units: int, power: int) -> int:
    """`units / power`, for a power of ten, with halves rounded away from zero."""
    if power == 1:
        return units
    size = (abs(units) // (power // 10) + 5) // 10
    return -size if units < 0 else size


@cast.overload
def _decimal_to_integer(value: Unscaled) -> Requested[Whole]:
    return round_off(value.units, 10**value.scale)


def rescaling(value_type: pa.DataType, result_type: pa.DataType) -> tuple[int, int, int, int]:
    """What to multiply by and in how many bits, what to divide by, and the bound to check or 0."""
    if pa.types.is_decimal(value_type):
        precision, scale = value_type.precision, value_type.scale
    else:
        precision, scale = len(str(2**value_type.bit_width)), 0
        precision -= value_type == pa.int64()
    shift = result_type.scale - scale
    always_fits = precision + shift + (shift < 0) <= result_type.precision
    bits = 128 if max(precision, result_type.precision) > 18 else 64
    bound = 0 if always_fits else 10**result_type.precision
    return 10 ** max(shift, 0), bits, 10 ** max(-shift, 0), bound


def rescale(units: int, how: tuple[int, int, int, int]) -> int:
    factor, bits, divisor, bound = how
    result = round_off(units, divisor) if factor == 1 else checked_multiply(units, factor, bits)
    if bound and not -bound < result < bound:
        raise OverflowError("the value is out of range")
    return result


@cast.overload(prepare=rescaling)
def _integer_to_decimal(
    value: Whole, *, state: tuple[int, int, int, int]
) -> Unchecked[Requested[Units]]:
    return rescale(value, state)


@cast.overload(prepare=rescaling)
def _decimal_to_decimal(
    value: Units, *, state: tuple[int, int, int, int]
) -> Unchecked[Requested[Units]]:
    return rescale(value, state)
