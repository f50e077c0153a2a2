"""Kinds: what an annotation accepts, and how its values enter and leave a body.

This module has the protocol and the kinds that work on stored forms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.native import Ticks, Unscaled, Variable
from udfkit.native.annotations import HUGEINT
from udfkit.native.lists import not_none
from udfkit.registry.checks import checker, or_none, then
from udfkit.registry.closures import Converter
from udfkit.registry.coercion import Argument, as_decimal, cast_cost, common_type
from udfkit.stored import PER_SECOND, family, logical

Bindings = dict[Variable, pa.DataType]
SOME_DECIMAL = Variable("decimal")
"""A decimal's annotation names no precision. Bound, this is the type that stands in."""
MARKERS = ("NAType", "NaTType")
"""The classes of pandas's missing values, by name."""
GENERIC = 5
"""The cost of taking any type: more than naming the type, and less than a cast."""


class Match(NamedTuple):
    """The type that an argument is cast to (perhaps its own), and how poor a fit it is."""

    type: pa.DataType
    cost: int


def by_cast(argument: Argument, target: pa.DataType) -> Match | None:
    cost = cast_cost(argument, target)
    return None if cost is None else Match(target, cost)


def is_missing(value: Any, nan: bool = True) -> bool:
    is_nan = nan and isinstance(value, float) and value != value
    return is_nan or value is None or type(value).__name__ in MARKERS


class Kind:
    """The meaning of one annotation. By default: one Arrow family, in its stored form."""

    name: str
    python: Any = object
    """The class of the values that the body sees."""
    is_stored = False
    """Whether the annotation asks for stored forms, which a built-in gets as they are."""
    refuses_null_items = False
    """Whether it is a list that no null can be in."""
    is_array = False
    is_keyed = False
    """Whether a result is best made as a keyed record, with a type for each key."""
    plain: pa.DataType = None
    """The type of a result, and the one that arguments of other families are cast to."""

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        if self.holds(argument.type):
            return Match(argument.type, 0 if argument.type == self.plain else 1)
        return None if self.plain is None else by_cast(argument, self.plain)

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        """Each type variable inside, with the part of `argument` that it meets."""
        return iter(())

    def default(self, bindings: Bindings) -> pa.DataType | None:
        """The type of a result, unless `returns=` must give it."""
        return self.plain

    def holds(self, type: pa.DataType) -> bool:
        """Whether `enter` and `leave` work for `type`."""
        return family(type) == family(self.plain)

    def enter(self, type: pa.DataType) -> Converter:
        """From a stored form to what the annotation promises."""
        return None

    def leave(self, type: pa.DataType) -> Converter:
        """From a body's result to a stored form. It raises for one that does not fit."""
        return checker(type)

    def describes(self, value: Any) -> bool:
        """Whether an object can go to a body as it is. A missing one can, as in pandas."""
        return is_missing(value) or (isinstance(value, self.python) and self.describes_parts(value))

    def describes_parts(self, value: Any) -> bool:
        return True

    def restores(self, cls: type) -> bool:
        """Whether `enter` makes, at some depth, what may stand for an object of this class."""
        return cls in (self.python if isinstance(self.python, tuple) else [self.python])

    def enter_nested(self, type: pa.DataType) -> Converter:
        """`enter`, for an item or a field, which may turn out to be null."""
        return then(not_none, self.enter(type))


@dataclass
class Nullable(Kind):
    """`X | None`."""

    inner: Kind

    def __post_init__(self) -> None:
        self.name, self.python = f"{self.inner.name} | None", (self.inner.python, type(None))
        self.is_stored, self.is_keyed = self.inner.is_stored, self.inner.is_keyed

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        return self.inner.accept(argument, bindings)

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        return self.inner.uses(argument)

    def default(self, bindings: Bindings) -> pa.DataType | None:
        return self.inner.default(bindings)

    def holds(self, type: pa.DataType) -> bool:
        return self.inner.holds(type)

    def enter(self, type: pa.DataType) -> Converter:
        return or_none(self.inner.enter(type))

    def leave(self, type: pa.DataType) -> Converter:
        return or_none(self.inner.leave(type))

    def describes(self, value: Any) -> bool:
        return self.inner.describes(value)

    def restores(self, cls: type) -> bool:
        return self.inner.restores(cls)

    enter_nested = enter


class Anything(Kind):
    """`Any`: the stored form of whatever type comes."""

    name, is_stored = "any", True

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        return Match(argument.type, GENERIC)

    def holds(self, type: pa.DataType) -> bool:
        return True


class Exact(Kind):
    """`Annotated[X, arrow_type]`: one type, in its stored form or converted as `inner` has it."""

    def __init__(self, type: pa.DataType, python: Any, inner: Kind | None = None) -> None:
        self.name, self.plain, self.python = str(type), type, python
        self._inner, self._logical = inner or Anything(), logical(type)
        self.is_stored = inner is None

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        return by_cast(argument, self._logical)

    def holds(self, type: pa.DataType) -> bool:
        return bool(logical(type) == self._logical)

    def enter(self, type: pa.DataType) -> Converter:
        return self._inner.enter(type)

    def leave(self, type: pa.DataType) -> Converter:
        return self._inner.leave(type)

    def describes_parts(self, value: Any) -> bool:
        return self._inner.describes_parts(value)

    def restores(self, cls: type) -> bool:
        return self._inner.restores(cls)


class Generic(Kind):
    """A type variable."""

    is_stored = True

    def __init__(self, variable: Variable, python: Any) -> None:
        self.name, self.python, self._variable = variable.name, python, variable

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        type = bindings.get(self._variable, pa.null())
        if self._variable.types:
            return by_cast(argument, type)
        cost = GENERIC if self._variable.where is None else GENERIC - 2
        return Match(type, cost + (argument.type != type))

    def uses(self, argument: Argument) -> Iterator[tuple[Variable, Argument]]:
        yield self._variable, argument

    def default(self, bindings: Bindings) -> pa.DataType | None:
        return bindings.get(self._variable)

    def holds(self, type: pa.DataType) -> bool:
        return self._variable.admits(logical(type))

    def leave(self, type: pa.DataType) -> Converter:
        return checker(type) if self._variable.types or self._variable.where else None


def unify(variable: Variable, arguments: list[Argument]) -> pa.DataType | None:
    """The type that `variable` takes to meet all of `arguments`, if there is one."""
    if not variable.types:
        type = common_type(arguments)
        return type if type is not None and variable.admits(type) else None
    totals = {}
    for type in variable.types:
        costs = [cast_cost(argument, type) for argument in arguments]
        # HUGEINT is a decimal only by storage: no narrower decimal becomes an integer unasked.
        narrows = type == HUGEINT and any(_is_true_decimal(a.type) for a in arguments)
        if None not in costs and not narrows:
            totals[type] = sum(filter(None, costs))
    return min(totals, key=totals.__getitem__, default=None)


def _is_true_decimal(type: pa.DataType) -> bool:
    return family(type) == "decimal" and type != HUGEINT


class AnyDecimal(Kind):
    """What the kinds of decimals share: every precision is taken as it is, and integers by cast."""

    name = "decimal"

    def default(self, bindings: Bindings) -> pa.DataType | None:
        return bindings[SOME_DECIMAL] if SOME_DECIMAL in bindings else None  # noqa: SIM401

    def accept(self, argument: Argument, bindings: Bindings) -> Match | None:
        match family(argument.type):
            case "decimal":
                return Match(argument.type, int(argument.type == HUGEINT))
            case "integer":
                return by_cast(argument, as_decimal(argument.type))
            case "null":
                return by_cast(argument, pa.decimal128(18, 3))
        return None

    def holds(self, type: pa.DataType) -> bool:
        return family(type) == "decimal"


class UnscaledKind(AnyDecimal):
    python = Unscaled

    def enter(self, type: pa.DataType) -> Converter:
        precision, scale = type.precision, type.scale

        def unscaled(units: int) -> Unscaled:
            return Unscaled(units, precision, scale)

        return unscaled

    def leave(self, type: pa.DataType) -> Converter:
        raise TypeError("Unscaled is for arguments; return native.Stored")


class TicksKind(Kind):
    name, python, plain = "timestamp", Ticks, pa.timestamp("us")

    def enter(self, type: pa.DataType) -> Converter:
        per_second, zone = PER_SECOND[type.unit], type.tz

        def ticks(count: int) -> Ticks:
            return Ticks(count, per_second, zone)

        return ticks

    def leave(self, type: pa.DataType) -> Converter:
        raise TypeError("Ticks is for arguments; return native.Stored")
