"""Making Timestamps and Timedeltas: the two classes, `pd.to_datetime` and `pd.to_timedelta`.

Which unit they give depends on the function, the input and pandas's version, so pandas is asked
at compile time with a sample. Only plain input is read here: the rest, and errors, are declined.
"""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any, TypeAlias

import pandas as pd

from udfkit.lower import Refusal, Static, compile_time, decline, folding, implements, inside, refuse
from udfkit.lower.expressions import Expressions
from udfkit.lower.overloads import special
from udfkit.lower.types import Const, Value, constant, known
from udfkit.lowlevel.intrinsics import truncate
from udfkit.stdlib.containers.equality import by_member
from udfkit.stdlib.numerals.scanning import is_digit
from udfkit.stdlib.on_demand.pandas.missing import NaTType, NAType
from udfkit.stdlib.on_demand.pandas.time_values import (
    Unit,
    as_pandas,
    check_year,
    delta,
    localized,
    rescaled,
    stamp,
    ticks_in,
    zone_named,
)
from udfkit.stdlib.times.moments import midnight

Real = int | float
Missing: Any = NAType | NaTType | None
Source: TypeAlias = Real | str | date | timedelta | pd.Timestamp | pd.Timedelta | Missing
_MAKERS = pd.Timestamp, pd.Timedelta, pd.to_datetime, pd.to_timedelta
_SAMPLE = datetime(2001, 2, 3, 4, 5, 6)
_DASH, _SLASH, _COLON, _POINT, _SPACE, _T = b"-/:. T"


def _of_constants(maker: Any, code: Expressions, /, *args: Value, **named: Value) -> Value | None:
    values = [*args, *named.values()]
    if not all(isinstance(x.type, Const) and folding.is_immutable(known(x)) for x in values):
        return None
    source = args[0] if args else named.get("ts_input") or named.get("arg")
    is_moment = maker in (pd.Timestamp, pd.to_datetime)
    if not values or (is_moment and source and _may_read_the_clock(known(source))):
        return None
    try:
        made = maker(*map(known, args), **{name: known(x) for name, x in named.items()})
    except (ArithmeticError, LookupError, TypeError, ValueError, Warning):
        return None
    return constant(made) if folding.is_immutable(made) else None


def _may_read_the_clock(source: Any) -> bool:
    """As "today" and "10:30" do. So does a year of two digits, for its century."""
    return isinstance(source, str) and not re.match(r"(?!\s*\d+:).*\d{4}", source)


for _maker in _MAKERS:
    special(_maker, fold=False, keywords=True)(partial(_of_constants, _maker))


@compile_time
def _ask(maker: Any, sample: Any, options: Any = ()) -> Any:
    """What pandas makes of a sample. The options are pairs, of which those with None are unset."""
    try:
        return maker(sample, **{name: value for name, value in options if value is not None})
    except (TypeError, ValueError, Warning) as error:
        raise Refusal(f"pandas.{maker.__name__}() refuses its arguments: {error}") from None


def _converted(value: Any, maker: Any, options: Any) -> Any:
    """`maker(value, **options)`, for any value but text."""
    if isinstance(value, Missing):
        return _ask(maker, value, options)
    if isinstance(value, bool):
        decline()
    if isinstance(value, Real):
        return _of_number(value, maker, options)
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        _ask(maker, _SAMPLE if isinstance(value, date) else timedelta(1), options)
        return value
    if isinstance(value, timedelta):
        unit = inside(_ask(maker, timedelta(1), options)).unit
        return delta(ticks_in(as_pandas(value), unit), unit)
    is_day = not isinstance(value, datetime)
    unit = inside(_ask(maker, _SAMPLE.date() if is_day else _SAMPLE, options)).unit
    return _of_datetime(midnight(value) if is_day else value, unit)


def _of_datetime(value: datetime, unit: Unit) -> Any:
    micros, zone, fold = inside(value)
    if fold:
        decline()
    return localized(rescaled(micros, Unit.us, unit), unit, zone)


def _of_number(number: Real, maker: Any, options: Any) -> Any:
    if isinstance(number, float):
        if number != number:
            return _ask(maker, math.nan, options)
        if not abs(number) < 2.0**53 or not number.is_integer():
            decline()  # A fraction changes the unit.
    one = _ask(maker, 1.0 if isinstance(number, float) else 1, options)
    ticks = (truncate(number) if isinstance(number, float) else number) * inside(one).ticks
    if isinstance(one, pd.Timedelta):
        return delta(ticks, inside(one).unit)
    return check_year(stamp(ticks, inside(one).unit, None))


def _iso_places(text: str) -> int:
    """The digits of the second's fraction. Text that is not in a usual ISO form is declined."""
    data, size, _ = inside(text)
    is_day = (size == 8 and is_digit(data[4])) or (size == 10 and data[7] == _DASH)
    has_clock = size >= 16 and data[7] == _DASH and data[10] in (_SPACE, _T) and data[13] == _COLON
    if not (is_day or has_clock) or (size > 19 and data[19] == ord(",")):
        decline()
    places = 0
    if size > 19 and data[19] == _POINT:
        for at in 20, 21, 22, 23, 24, 25, 26:
            places += at == 20 + places and at < size and is_digit(data[at])
    return places


@compile_time
def _text_unit(maker: Any) -> tuple[Unit, int]:
    """The unit for text with no fraction, and how many places of one leave the unit at that."""
    unit = maker(str(_SAMPLE)).unit
    return Unit(unit), 6 if maker(f"{_SAMPLE}.1").unit == maker(f"{_SAMPLE}.000001").unit else 0


@compile_time
def _check_format(format: str) -> None:
    letters = set(re.findall("%(.?)", format, re.S))
    if not letters <= set("YymbBdHIpMSf") or not letters & set("YyH"):
        raise Refusal(f"pandas's format {format!r} is not compiled")


def _read(text: str, format: str | None, places: int) -> datetime:
    data, size, _ = inside(text)
    if format is None or format == "mixed" or format == "ISO8601":
        if format != "ISO8601" and size >= 8 and (data[1] == _SLASH or data[2] == _SLASH):
            return datetime.strptime(text, "%m/%d/%Y")
        if _iso_places(text) > places:
            decline()
        return datetime.fromisoformat(text)
    _check_format(format)
    moment = datetime.strptime(text, format)
    if format.startswith("%Y"):  # pandas may read it as ISO, which is stricter than `strptime`.
        spelled = moment.strftime(format)
        if spelled != text and not (format.endswith("%f") and spelled.startswith(text)):
            decline()
    return moment


def _of_text(text: str, maker: Any, format: str | None, utc: bool) -> Any:
    unit, places = _text_unit(maker)
    try:
        moment = _read(text, format, places)
    except ValueError:
        decline()
    # The zone is part of the result's type, so it cannot come from the text.
    if not 1678 <= moment.year <= 2261 or (moment.tzinfo is not None and not utc):
        decline()
    if (offset := moment.utcoffset()) is not None and offset.seconds % 60:
        decline()
    return stamp(ticks_in(as_pandas(moment), unit), unit, None)


def _timestamp(value: Any, tz: Any, unit: str | None) -> Any:
    if isinstance(value, str):
        made = _of_text(value, pd.Timestamp, None, False) if unit is None else decline()
    else:
        made = _converted(value, pd.Timestamp, (("unit", unit),))
    if tz is None or made is pd.NaT:
        return made
    if isinstance(value, Real):
        return made.tz_localize(UTC).tz_convert(tz)
    return made.tz_localize(tz) if inside(made).zone is None else decline()


@implements(pd.Timestamp, fold=False)
def new_timestamp(
    ts_input: Source, *, tz: Static[Any] = None, unit: Static[str | None] = None
) -> Any:
    return by_member(_timestamp, ts_input, tz, unit)


@implements(pd.Timestamp, fold=False)
def timestamp_of_fields(
    year: int,
    month: int,
    day: int,
    hour: int = 0,
    minute: int = 0,
    second: int = 0,
    microsecond: int = 0,
    *,
    tz: Static[Any] = None,
) -> Any:
    try:
        moment = datetime(year, month, day, hour, minute, second, microsecond)
    except OverflowError:
        decline()
    return localized(inside(moment).micros, Unit.us, zone_named(tz))


def _to_datetime(value: Any, errors: str, utc: bool, format: str | None, unit: str | None) -> Any:
    options = ("errors", errors), ("format", format), ("unit", unit)
    if isinstance(value, str):
        if unit is not None:
            decline()
        if errors == "coerce" and not value:
            return pd.NaT
        made = _of_text(value, pd.to_datetime, format, utc)
    elif format is not None and isinstance(value, Real):
        return pd.NaT if value != value else decline()
    else:
        made = _converted(value, pd.to_datetime, options)
    if not utc or not isinstance(made, pd.Timestamp):
        return made
    return stamp(inside(made).ticks, inside(made).unit, UTC)


@implements(pd.to_datetime, fold=False)
def to_datetime(
    arg: Source,
    errors: Static[str] = "raise",
    *,
    utc: Static[bool] = False,
    format: Static[str | None] = None,
    unit: Static[str | None] = None,
) -> Any:
    _check_errors(errors)
    return by_member(_to_datetime, arg, errors, utc, format, unit)


def _check_errors(errors: str) -> None:
    if errors != "raise" and errors != "coerce":
        refuse(f"errors={errors!r} is not compiled")


def _timedelta(value: Any, maker: Any, unit: str | None) -> Any:
    if not isinstance(value, str):
        return _converted(value, maker, (("unit", unit),))
    data, size, _ = inside(value)
    if unit is not None or size != 8 or data[2] != _COLON or data[5] != _COLON:
        decline()
    try:
        micros, zone, _ = inside(time.fromisoformat(value))
    except ValueError:
        decline()
    if zone is not None:
        decline()
    result = inside(_ask(maker, "01:02:03")).unit
    return delta(rescaled(micros, Unit.us, result), result)


@implements(pd.Timedelta, fold=False)
def new_timedelta(value: Source, unit: Static[str | None] = None) -> Any:
    return by_member(_timedelta, value, pd.Timedelta, unit)


@implements(pd.to_timedelta, fold=False)
def to_timedelta(
    arg: Source, unit: Static[str | None] = None, errors: Static[str] = "raise"
) -> Any:
    _check_errors(errors)
    return by_member(_timedelta, arg, pd.to_timedelta, unit)


_PARTS_UNIT = Unit(pd.Timedelta(days=1).unit)


@implements(pd.Timedelta, fold=False)
def timedelta_of_parts(
    *, weeks: Real = 0, days: Real = 0, hours: Real = 0, minutes: Real = 0, seconds: Real = 0
) -> Any:
    nanos = (((weeks * 7 + days) * 24 + hours) * 3600 + minutes * 60 + seconds) * 10**9
    if not abs(nanos) < 2**63:
        decline()
    whole = truncate(nanos) if isinstance(nanos, float) else nanos
    if whole % (10**9 // _PARTS_UNIT.per_second):
        decline()
    return delta(rescaled(whole, Unit.ns, _PARTS_UNIT), _PARTS_UNIT)
