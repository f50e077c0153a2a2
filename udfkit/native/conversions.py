"""Between stored forms and Python's decimals, dates and times."""

from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from typing import Any

from udfkit.native.integers import wide

_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_MAX_DIGITS = 38


def as_stored(value: Any, type: Any) -> Any:
    """A stored form of `type`, or None, as it is. Compiled, it is held as a column's values are."""
    return value


def decimal_from_units(units: int, scale: int) -> Decimal:
    """`units / 10**scale` with exactly `scale` places, whatever the decimal context."""
    return Decimal(f"{units}E{-scale}")


def decimal_to_units(value: Decimal, scale: int) -> int:
    """`value * 10**scale`. ValueError unless that is whole; OverflowError past 38 digits."""
    if not value.is_finite():
        raise ValueError(f"{value} is not a finite number")
    if not value:
        return 0
    if value.adjusted() + scale >= _MAX_DIGITS:
        raise OverflowError(f"{value} needs more than {_MAX_DIGITS} digits")
    if value.adjusted() + scale >= 0:
        numerator, denominator = value.as_integer_ratio()
        units, rest = divmod(numerator * 10**scale, denominator)
        if not rest:
            return int(units)
    raise ValueError(f"{value} has more than {scale} decimal places")


def join_units(parts: tuple[int, int, int]) -> int:
    """The unscaled integer of a decimal of over 38 digits, from its stored form."""
    return (wide(parts[0]) * 2**64 + parts[1]) * 2**64 + parts[2]


def split_units(units: int) -> tuple[int, int, int]:
    """The stored form of such a decimal: its top 128 bits, then two words. It sorts as `units`."""
    return wide(units) >> 64 >> 64, wide(units) >> 64 & 2**64 - 1, wide(units) & 2**64 - 1


def decimal_to_float(units: int, scale: int) -> float:
    """The float nearest to `units / 10**scale`."""
    return float(decimal_from_units(units, scale))


def plain_decimal(text: bytes) -> tuple[int, int]:
    """The units and places of text such as `-12.50`, with up to 10 digits and then up to 8 places.

    For any other text the places are -1.
    """
    whole, _, fraction = text.removeprefix(b"-").partition(b".")
    if len(whole) > 10 or len(fraction) > 8 or not (whole + fraction).isdigit():
        return 0, -1
    return int(text.replace(b".", b"")), len(fraction)


def datetime_from_micros(micros: int, tz: tzinfo | None) -> datetime:
    """The moment `micros` after 1970 began: in `tz`, or naive if that is None."""
    if tz is None:
        return _EPOCH + timedelta(microseconds=micros)
    return (_UTC_EPOCH + timedelta(microseconds=micros)).astimezone(tz)


def datetime_to_micros(value: datetime) -> int:
    """Microseconds since 1970 began: in UTC, if `value` is aware."""
    return (value - (_EPOCH if value.tzinfo is None else _UTC_EPOCH)) // _MICROSECOND


def time_from_micros(micros: int) -> time:
    """The time of day `micros` after midnight."""
    seconds = micros // 1_000_000
    return time(seconds // 3600, seconds // 60 % 60, seconds % 60, micros % 1_000_000)


def time_to_micros(value: time) -> int:
    """Microseconds since midnight."""
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 1_000_000 + value.microsecond


def timedelta_from_micros(micros: int) -> timedelta:
    """A span of `micros` microseconds."""
    return timedelta(microseconds=micros)


def timedelta_to_micros(value: timedelta) -> int:
    """The length of `value` in microseconds."""
    return (value.days * 86_400 + value.seconds) * 1_000_000 + value.microseconds


def zone_named(name: str) -> tzinfo:
    """The zone of an Arrow timestamp type: a name such as "Europe/Oslo", or "+01:00"."""
    if name.upper() == "UTC":
        return UTC
    if name.startswith(("+", "-")):
        digits = name[1:].replace(":", "")
        offset = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
        return timezone(-offset if name[0] == "-" else offset)
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)
