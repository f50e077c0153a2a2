"""Arithmetic and order of `pd.Timestamp` and `pd.Timedelta`, which meet in the finer unit."""

import operator
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from udfkit.lower import (
    Fields,
    Refusal,
    Static,
    compile_time,
    decline,
    folding,
    implements,
    inside,
    represents,
)
from udfkit.lower.expressions import Expressions
from udfkit.lower.overloads import foldable, special
from udfkit.lower.types import Const, Value, constant
from udfkit.lowlevel.intrinsics import truncate
from udfkit.native.calendars import days_from_civil, days_in_month
from udfkit.stdlib.on_demand.pandas.time_values import (
    Unit,
    as_pandas,
    as_timedelta,
    check_year,
    delta,
    stamp,
    ticks_in,
)

Moment: TypeAlias = pd.Timestamp | datetime
Length: TypeAlias = pd.Timedelta | timedelta
Offset: TypeAlias = pd.offsets.BaseOffset
_ORDERINGS = operator.lt, operator.le, operator.gt, operator.ge
_COMPARISONS = operator.eq, operator.ne, *_ORDERINGS
_DIVISIONS = operator.truediv, operator.floordiv, operator.mod, divmod
_FROM_NUMPY = {np.timedelta64: pd.Timedelta, np.datetime64: pd.Timestamp}
_TICKS = pd.offsets.Day, pd.offsets.Hour, pd.offsets.Minute, pd.offsets.Second
_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}

folding.IMMUTABLE_CLASSES += Offset, *_FROM_NUMPY
foldable(pd.DateOffset, pd.offsets.MonthBegin, pd.offsets.MonthEnd, *_TICKS)


@special(np.timedelta64, fold=False)
def _numpy_span(code: Expressions, *args: Value) -> Value | None:
    kinds = [arg.type for arg in args]
    if [kind.python for kind in kinds] != [int, str] or not all(type(x) is Const for x in kinds):
        return None
    try:
        return constant(np.timedelta64(*(kind.value for kind in kinds)))  # type: ignore[attr-defined]
    except (OverflowError, TypeError, ValueError):
        return None


def _with_numpy(target: Any, code: Expressions, *args: Value) -> Value | None:
    """NumPy's constant as pandas's own, which is how pandas's operators take it."""
    classes = {arg.type.python for arg in args}
    if classes.isdisjoint(_FROM_NUMPY) or classes.isdisjoint(_FROM_NUMPY.values()):
        return None
    return code.invoke(target, *map(_from_numpy, args))


def _from_numpy(value: Value) -> Value:
    kind = value.type
    if kind.python not in _FROM_NUMPY:
        return value
    if isinstance(kind, Const) and not np.isnat(kind.value):
        unit, count = np.datetime_data(kind.value.dtype)
        if count == 1 and unit in ("W", "D", "h", "m", *Unit):
            return constant(_FROM_NUMPY[kind.python](kind.value))
    raise Refusal(f"this {kind} is not compiled")


for _target in (*_COMPARISONS, *_DIVISIONS, operator.add, operator.sub):
    special(_target, first=True)(partial(_with_numpy, _target))


def _aligned(a: Any, b: Any) -> tuple[int, int, Unit]:
    """Two counts in the finer of their units."""
    a, b = as_pandas(a), as_pandas(b)
    first, second = inside(a).unit, inside(b).unit
    unit = first if first.per_second >= second.per_second else second
    return ticks_in(a, unit), ticks_in(b, unit), unit


def _can_meet(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        check_year(a if isinstance(a, pd.Timestamp) else b)
    return (inside(a).zone is None) == (inside(b).zone is None)


def _define_comparison(target: Any) -> None:
    @implements(target)
    def of_moments(a: Moment | date, b: Moment | date) -> bool:
        if not (isinstance(a, datetime) and isinstance(b, datetime) and _can_meet(a, b)):
            if target is not operator.eq:
                raise TypeError
            return False
        return target(*_aligned(a, b)[:2])

    @implements(target)
    def of_lengths(a: Length, b: Length) -> bool:
        return target(*_aligned(a, b)[:2])


for _target in operator.eq, *_ORDERINGS:
    _define_comparison(_target)


def _define_sum(target: Any) -> None:
    @implements(target)
    def of_timestamp(a: pd.Timestamp, b: Length) -> Any:
        x, y, unit = _aligned(a, b)
        return stamp(target(x, y), unit, inside(a).zone)

    @implements(target)
    def of_lengths(a: Length, b: Length) -> Any:
        x, y, unit = _aligned(a, b)
        return delta(target(x, y), unit)

    @implements(target)
    def of_date(a: date, b: pd.Timedelta) -> Any:
        """Python's own operator runs, and sees the Timedelta's base."""
        if inside(b).unit is not Unit.us and inside(b).unit is not Unit.ns:
            decline()
        return target(a, as_timedelta(b))

    @implements(target)
    def of_offset(a: pd.Timestamp, b: Static[Offset]) -> Any:
        return _shifted(a, _read_offset(b, target(0, 1)))

    @implements(target)
    def of_computed_offset(a: pd.Timestamp, b: pd.DateOffset) -> Any:
        months, seconds = inside(b)
        return _shifted(a, _Shift(target(0, months), 0, target(0, seconds)))


_define_sum(operator.add)
_define_sum(operator.sub)


@implements(operator.add)
def add_reflected(a: Length | Static[Offset], b: pd.Timestamp) -> Any:
    return b + a


@implements(operator.sub)
def between(a: Moment, b: Moment) -> Any:
    if not _can_meet(a, b):
        raise TypeError
    x, y, unit = _aligned(a, b)
    return delta(x - y, unit)


def _define_unary(target: Any) -> None:
    @implements(target)
    def of_timedelta(a: pd.Timedelta, /) -> Any:
        return delta(target(inside(a).ticks), inside(a).unit)


for _unary in operator.neg, operator.pos, abs:
    _define_unary(_unary)


@implements(bool)
def truth(value: pd.Timedelta, /) -> bool:
    return inside(value).ticks != 0


def _truncated(ticks: float, unit: Unit) -> Any:
    if not abs(ticks) < 2.0**63:
        decline()
    return delta(truncate(ticks), unit)


@implements(operator.mul)
def multiply(a: pd.Timedelta, b: int | float) -> Any:
    ticks, unit = inside(a)
    if isinstance(b, bool):
        decline()
    return _truncated(ticks * b, unit) if isinstance(b, float) else delta(ticks * b, unit)


@implements(operator.mul)
def multiply_reflected(a: int | float, b: pd.Timedelta) -> Any:
    return multiply(b, a)


@implements(operator.truediv)
def divide(a: pd.Timedelta, b: int | float) -> Any:
    ticks, unit = inside(a)
    if isinstance(b, bool) or not b or (isinstance(b, int) and abs(ticks) >= 2**53):
        decline()
    return _truncated(ticks / b, unit)


@implements(operator.floordiv)
def floor_divide(a: pd.Timedelta, b: int) -> Any:
    if isinstance(b, bool) or not b:
        decline()
    return delta(inside(a).ticks // b, inside(a).unit)


def _define_division(target: Any) -> None:
    @implements(target)
    def of_lengths(a: Length, b: Length, /) -> Any:
        x, y, unit = _aligned(a, b)
        if not y:
            decline()
        if target is operator.truediv:
            return float(x) / float(y)
        if target is operator.floordiv:
            return x // y
        rest = delta(x - x // y * y, unit)
        return rest if target is operator.mod else (x // y, rest)


for _target in _DIVISIONS:
    _define_division(_target)


class _Shift(NamedTuple):
    """What an offset does: it moves by months, goes to a day of the month, then adds seconds."""

    months: int
    day: int = 0
    seconds: int = 0
    is_anchored: bool = False
    """Whether getting to that day counts as the first of the months."""


@represents(pd.DateOffset)
class _Computed(Fields):
    """An offset whose counts are a row's."""

    months: int
    seconds: int


@implements(pd.DateOffset)
def new_offset(
    *, years: int = 0, months: int = 0, weeks: int = 0, days: int = 0, hours: int = 0
) -> Any:
    return _Computed(12 * years + months, 3600 * (hours + 24 * (days + 7 * weeks)))


@compile_time
def _read_offset(offset: Any, sign: int) -> _Shift:
    count, cls, parts = sign * offset.n, type(offset), offset.kwds
    if not offset.normalize:
        if cls in _TICKS:
            return _Shift(0, seconds=sign * offset.nanos // 10**9)
        if cls in (pd.offsets.MonthBegin, pd.offsets.MonthEnd):
            return _Shift(count, 1 if cls is pd.offsets.MonthBegin else 31, is_anchored=True)
        is_plain = parts.keys() <= {"years", "months", "day", *_SECONDS}
        is_plain &= all(type(x) is int for x in parts.values()) and 0 < parts.get("day", 1) < 32
        if cls is pd.DateOffset and parts and is_plain:
            months = 12 * parts.get("years", 0) + parts.get("months", 0)
            seconds = sum(parts.get(name, 0) * size for name, size in _SECONDS.items())
            return _Shift(count * months, parts.get("day", 0), count * seconds)
    raise Refusal(f"the offset {offset!r} is not compiled")


def _shifted(value: Any, shift: _Shift) -> Any:
    ticks, unit, zone = inside(value)
    if zone is not None:
        decline()  # Whether the clocks or the instant move depends on the offset and the version.
    year, month, day, months = value.year, value.month, value.day, shift.months
    if shift.is_anchored:
        anchor = min(shift.day, days_in_month(year, month))
        months += (months <= 0 and day > anchor) - (months > 0 and day < anchor)
    years, index = divmod(month - 1 + months, 12)
    if not 1 <= year + years <= 9999:
        decline()
    new_day = min(shift.day or day, days_in_month(year + years, index + 1))
    days = days_from_civil(year + years, index + 1, new_day) - days_from_civil(year, month, day)
    return check_year(stamp(ticks + (days * 86_400 + shift.seconds) * unit.per_second, unit, None))
