"""Annotations for values in their stored form, which reach a body with no conversion."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, NamedTuple, TypeVar

import pyarrow as pa

HUGEINT = pa.decimal128(38, 0)
SIGNED = (pa.int8(), pa.int16(), pa.int32(), pa.int64(), HUGEINT)
UNSIGNED = (pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64())
REALS = (pa.float32(), pa.float64())


@dataclass(frozen=True, eq=False)
class Variable:
    """A type variable, written `Annotated[int, Variable(...)]`. Its uses in one call share a type.

    With `types`, that is the one which the arguments reach most cheaply. Without, it is the
    arguments' common type, which must pass `where`.
    """

    name: str
    types: tuple[pa.DataType, ...] = ()
    where: Callable[[pa.DataType], bool] | None = None

    def admits(self, type: pa.DataType) -> bool:
        """Whether the variable can stand for `type`."""
        if self.types:
            return type in self.types
        return self.where is None or self.where(type)


class Marker(Enum):
    CONSTANT = "constant"
    SHAPES_CODE = "shapes code"
    REQUESTED = "requested"
    UNCHECKED = "unchecked"
    ENTRIES = "entries"


Int8 = Annotated[int, pa.int8()]
Int16 = Annotated[int, pa.int16()]
Int32 = Annotated[int, pa.int32()]
Int64 = Annotated[int, pa.int64()]
UInt8 = Annotated[int, pa.uint8()]
UInt16 = Annotated[int, pa.uint16()]
UInt32 = Annotated[int, pa.uint32()]
UInt64 = Annotated[int, pa.uint64()]
HugeInt = Annotated[int, HUGEINT]
Float32 = Annotated[float, pa.float32()]
Float64 = Annotated[float, pa.float64()]
Utf8 = Annotated[bytes, pa.string()]
"""A string's bytes, not validated."""
Days = Annotated[int, pa.date32()]
"""A date, as days since 1970."""
Micros = Annotated[int, pa.timestamp("us")]
"""A timestamp with no zone, as microseconds since 1970."""
TimeOfDay = Annotated[int, pa.time64("us")]
"""Microseconds since midnight."""
Interval = Annotated[tuple[int, int, int], pa.month_day_nano_interval()]
"""Months, days and nanoseconds."""

T = Annotated[Any, Variable("T")]
"""Any type. As a result it is not checked, since a body can only pass such a value on."""
U = Annotated[Any, Variable("U")]
"""Like `T`, and independent of it."""
Entries = Annotated[list[tuple[T, U | None]], Marker.ENTRIES]
"""A map from `T` to `U`, as the list of its keys and values."""
Integer = Annotated[int, Variable("integer", SIGNED + UNSIGNED)]
Signed = Annotated[int, Variable("signed integer", SIGNED)]
Real = Annotated[float, Variable("float", REALS)]
Number = Annotated[Any, Variable("number", SIGNED + UNSIGNED + REALS)]
Units = Annotated[int, Variable("decimal", where=pa.types.is_decimal128)]
"""Any decimal, as its unscaled integer."""
Instant = Annotated[int, Variable("timestamp", where=pa.types.is_timestamp)]
"""Any timestamp, as its stored count."""

Stored = Any
"""An argument of any type, in its stored form; or a result in that of `returns=`, range-checked."""

_V = TypeVar("_V")
Constant = Annotated[_V, Marker.CONSTANT]
"""An argument that must be the same for every row. It is compiled in."""
ShapesCode = Annotated[_V, Marker.SHAPES_CODE]
"""An argument that is compiled in when it is a literal, as a divisor should be."""
Requested = Annotated[_V, Marker.REQUESTED]
"""A result whose type the caller picks, as in a cast, among those that the annotation admits."""
Unchecked = Annotated[_V, Marker.UNCHECKED]
"""A result that the body promises to be a stored form in range."""


class Unscaled(NamedTuple):
    """An argument of any decimal type: `units / 10**scale`. The last two are constants."""

    units: int
    precision: int
    scale: int


class Ticks(NamedTuple):
    """An argument of any timestamp type. The last two are constants."""

    count: int  # type: ignore[assignment]
    per_second: int
    zone: str | None
