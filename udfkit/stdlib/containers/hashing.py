"""Hashing keys, alike in compiled code and, for constants, at compile time.

Equal keys hash alike whatever their classes: 1, 1.0, True and Decimal(1) do.
"""

import dataclasses
import enum
import math
import operator
import struct
from collections.abc import Callable
from ctypes import c_int64
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from udfkit.lower import Refusal, compile_time, implements, inside, is_constant
from udfkit.lowlevel.integers import wrap
from udfkit.lowlevel.intrinsics import float_bits, low_bits, multiply_high, shift_down, truncate
from udfkit.lowlevel.task import spend_on
from udfkit.stdlib.containers.equality import ORDERINGS, by_member, compared, compares_plainly

__udfkit_unchecked__ = True

_SPREAD = 0x5851F42D4C957F2D
_WORD = 2**64 - 1


def _seconds(value: Any) -> int:
    return value.hour * 3600 + value.minute * 60 + value.second


def _moment(value: datetime) -> int:
    """In one zone, two that differ only by `fold` are equal."""
    if value.tzinfo is None:
        return value.toordinal() * 86_400 + _seconds(value)
    return int(value.replace(fold=0).timestamp())


STAND_INS: dict[type, Callable[[Any], Any]] = {
    date: lambda value: value.toordinal(),
    datetime: _moment,
    time: lambda value: _seconds(value) if value.tzinfo is None else 0,
    timedelta: lambda value: (value.days, value.seconds, value.microseconds),
    Decimal: lambda value: int(value) if value == int(value) else float(value),
}
"""What is hashed in place of a class's instances. Each is both compiled and run in CPython."""


def identify_by(cls: type, key: Callable[[Any], Any], is_ordered: bool = True) -> None:
    """Compare and hash the instances of a library's class as their keys are."""
    STAND_INS[cls] = key

    def define(compare: Any) -> None:
        def by_key(a: Any, b: Any) -> bool:
            return compare(key(a), key(b))

        by_key.__annotations__ = {"a": cls, "b": cls}
        implements(compare)(by_key)

    for compare in (operator.eq, operator.ne, *(ORDERINGS if is_ordered else ())):
        define(compare)


def _mix(state: int, word: int) -> int:
    return shift_down(multiply_high(state ^ word, _SPREAD) ^ (state ^ word) * _SPREAD, 1)


def _mix_constant(state: int, word: int) -> int:
    product = ((state ^ word) & _WORD) * _SPREAD
    return (product >> 64 ^ product & _WORD) >> 1


def _float_word(value: float) -> int:
    """The low word of a whole number, and the bits of any other."""
    bits = float_bits(value)
    if abs(value) < 2.0**63:
        return truncate(value) if float(truncate(value)) == value else bits
    shift = (bits >> 52 & 0x7FF) - 1075
    word = (bits & low_bits(52) | 1 << 52) << shift if shift < 64 else 0
    return -word if bits < 0 else word


def _hash_view(value: Any) -> int:
    words, left = inside(value).data.view(c_int64), inside(value).size
    spend_on(left)
    state = left << 56
    while left >= 8:
        state, words, left = _mix(state, words[0]), words + 1, left - 8
    return _mix(state, words[0] & low_bits(8 * left))


def _hash_member(key: Any) -> int:
    if isinstance(key, list | dict):
        raise TypeError
    if is_constant(key):
        return constant_hash(key)
    if isinstance(key, int):
        return _mix(0, wrap(key, 64))
    if isinstance(key, float):
        return _mix(0, _float_word(float(key)))
    if isinstance(key, str | bytes):
        return _hash_view(key)
    if not _is_plain_tuple(type(key)):
        return hash_of(_stand_in(type(key))(key))
    state = 1
    for item in key:
        state = _mix(state, hash_of(item))
    return state


def hash_of(key: Any) -> int:
    """Never negative."""
    return by_member(_hash_member, key)


@compile_time
def _is_plain_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and cls.__hash__ is tuple.__hash__ and compares_plainly(cls)


@compile_time
def _stand_in(cls: type) -> Callable[[Any], Any]:
    is_generated = getattr(getattr(cls.__hash__, "__code__", None), "co_filename", "") == "<string>"
    if dataclasses.is_dataclass(cls) and is_generated and compares_plainly(cls):
        return compared
    if cls not in STAND_INS:
        raise Refusal(f"a {cls.__name__} is a key of a dict or a member of a set")
    return STAND_INS[cls]


@compile_time
def constant_hash(key: Any) -> int:
    """What `hash_of` gives for the same key."""
    if isinstance(key, int):
        return _mix_constant(0, key)
    if isinstance(key, (str, bytes)):
        data = key.encode(errors="surrogatepass") if isinstance(key, str) else key
        state = len(data) << 56
        for at in range(0, len(data) + 1, 8):
            state = _mix_constant(state, int.from_bytes(data[at : at + 8], "little"))
        return state
    if isinstance(key, float | Decimal) and not math.isfinite(key):
        return _mix_constant(0, 0)
    if isinstance(key, float) and not key.is_integer():
        return _mix_constant(0, struct.unpack("q", struct.pack("d", key))[0])
    if isinstance(key, float):
        return _mix_constant(0, int(key))
    if key is None or isinstance(key, type | enum.Enum):
        return constant_hash(getattr(key, "_name_", None) or "")
    if not _is_plain_tuple(type(key)):
        if (stand_in := _stand_in(type(key))) is not compared:
            return constant_hash(stand_in(key))
        key = [getattr(key, field.name) for field in dataclasses.fields(key) if field.compare]
    state = 1
    for item in key:
        state = _mix_constant(state, constant_hash(item))
    return state
