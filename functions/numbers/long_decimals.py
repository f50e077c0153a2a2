"""Decimals of over 38 digits: exact casts, arithmetic and rounding. All else takes floats.

The arithmetic is Python's, so a row whose integers pass 128 bits is replayed.
"""

from collections.abc import Callable
from typing import Annotated, Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import (
    Constant,
    Int32,
    Real,
    Requested,
    Stored,
    Variable,
    decimal_to_float,
    join_units,
    split_units,
    wide,
)

_MAX_DIGITS, _WIDE_DIGITS = 76, 38
_is_long = pa.types.is_decimal256
Convert = Callable[[Any], int]


def _is_exact(type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type) or pa.types.is_decimal(type))


Long = Annotated[Any, Variable("long decimal", where=_is_long)]
Exact = Annotated[Any, Variable("integer or decimal", where=_is_exact)]
OtherExact = Annotated[Any, Variable("integer or decimal", where=_is_exact)]


def _scale(type: pa.DataType) -> int:
    return getattr(type, "scale", 0)


def _reader(type: pa.DataType, scale: int) -> Convert:
    """From a stored form to its units at `scale`, with halves rounded away from zero."""
    read, shift = join_units if _is_long(type) else wide, scale - _scale(type)
    digits = shift if shift >= 0 else -shift - 1
    first, second = 10 ** min(digits, _WIDE_DIGITS), 10 ** max(digits - _WIDE_DIGITS, 0)

    def rounded(value: Any) -> int:
        units = read(value)
        size = (abs(units) // first // second + 5) // 10
        return -size if units < 0 else size

    return (lambda value: read(value) * first * second) if shift >= 0 else rounded


def _if_either_is_long(value: pa.DataType, result_type: pa.DataType) -> pa.DataType | None:
    is_long = _is_long(value) or _is_long(result_type)
    return result_type if is_long and _is_exact(result_type) else None


def _caster(value_type: pa.DataType, result_type: pa.DataType) -> Callable[[Any], Any]:
    read = _reader(value_type, _scale(result_type))
    return (lambda value: split_units(read(value))) if _is_long(result_type) else read


@udf(name="cast", returns=_if_either_is_long, prepare=_caster)
def _long_to_exact(value: Exact, *, state: Convert) -> Requested[Stored]:
    return state(value)


@udf(name="cast", prepare=lambda value_type: value_type.scale)
def _long_to_float(value: Long, *, state: int) -> Requested[Real]:
    return decimal_to_float(join_units(value), state)


@udf(name="cast", prepare=lambda value_type: value_type.scale)
def _long_to_text(value: Long, *, state: int) -> str:
    units = join_units(value)
    digits = str(abs(units)).zfill(state + 1)
    text = f"{digits[:-state]}.{digits[-state:]}" if state else digits
    return "-" + text if units < 0 else text


def _result(a: pa.DataType, b: pa.DataType, scale: int) -> pa.DataType | None:
    is_long = (_is_long(a) or _is_long(b)) and scale <= _MAX_DIGITS
    return pa.decimal256(_MAX_DIGITS, scale) if is_long else None


def _sum_type(a: pa.DataType, b: pa.DataType) -> pa.DataType | None:
    return _result(a, b, max(_scale(a), _scale(b)))


def _aligned(a_type: pa.DataType, b_type: pa.DataType, result_type: pa.DataType) -> Any:
    return _reader(a_type, result_type.scale), _reader(b_type, result_type.scale)


@udf(name="+", aliases=["add"], returns=_sum_type, prepare=_aligned)
def _add_long(a: Exact, b: OtherExact, *, state: tuple[Convert, Convert]) -> Stored:
    return split_units(state[0](a) + state[1](b))


@udf(name="-", aliases=["subtract"], returns=_sum_type, prepare=_aligned)
def _subtract_long(a: Exact, b: OtherExact, *, state: tuple[Convert, Convert]) -> Stored:
    return split_units(state[0](a) - state[1](b))


@udf(
    name="*",
    aliases=["multiply"],
    returns=lambda a, b: _result(a, b, _scale(a) + _scale(b)),
    prepare=lambda a_type, b_type: tuple(_reader(type, _scale(type)) for type in (a_type, b_type)),
)
def _multiply_long(a: Exact, b: OtherExact, *, state: tuple[Convert, Convert]) -> Stored:
    return split_units(state[0](a) * state[1](b))


@udf(name="%", aliases=["mod"], returns=_sum_type, prepare=_aligned)
def _remainder_long(a: Exact, b: OtherExact, *, state: tuple[Convert, Convert]) -> Stored:
    units = state[0](a)
    rest = abs(units) % abs(state[1](b))
    return split_units(-rest if units < 0 else rest)


@udf(name="-", aliases=["subtract"])
def _negate_long(a: Long) -> Long:
    return split_units(-join_units(a))


@udf(name="abs")
def _abs_long(x: Long) -> Long:
    return split_units(abs(join_units(x)))


def _rounded_type(x: pa.DataType, places: int = 0) -> pa.DataType:
    return pa.decimal256(_MAX_DIGITS, max(0, min(places, x.scale)))


def _steps(x_type: pa.DataType, places: int = 0) -> tuple[int, int]:
    """The step that is rounded to, in the argument's units and in the result's."""
    places = max(places, -_MAX_DIGITS - 1)
    return 10 ** max(x_type.scale - places, 0), 10 ** max(-places, 0)


def _toward_zero(units: int, extra: int, steps: tuple[int, int]) -> Any:
    size = (abs(units) + extra) // steps[0] * steps[1]
    return split_units(-size if units < 0 else size)


@udf(name="round", returns=_rounded_type, prepare=_steps)
def _round_long(x: Long, places: Constant[Int32] = 0, *, state: tuple[int, int]) -> Stored:
    return _toward_zero(join_units(x), state[0] // 2, state)


@udf(name="trunc", returns=_rounded_type, prepare=_steps)
def _trunc_long(x: Long, places: Constant[Int32] = 0, *, state: tuple[int, int]) -> Stored:
    return _toward_zero(join_units(x), 0, state)


@udf(name="floor", returns=lambda x: _rounded_type(x), prepare=lambda x_type: 10**x_type.scale)
def _floor_long(x: Long, *, state: int) -> Stored:
    return split_units(join_units(x) // state)


@udf(
    name="ceil",
    aliases=["ceiling"],
    returns=lambda x: _rounded_type(x),
    prepare=lambda x_type: 10**x_type.scale,
)
def _ceil_long(x: Long, *, state: int) -> Stored:
    return split_units(-(-join_units(x) // state))
