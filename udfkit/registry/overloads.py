"""Picks the definition that fits a call best, and the types that its arguments are cast to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.frozen import frozen
from udfkit.native.annotations import Marker
from udfkit.registry.coercion import CAST, Argument
from udfkit.registry.definition import ARGUMENT_NAMES, EMPTY, RESULT_TYPE, Definition, Slot
from udfkit.registry.kinds import Bindings, unify
from udfkit.stored import is_supported, logical


@frozen()
class Choice:
    """A definition, with a slot and a type for each argument of one call."""

    definition: Definition
    places: tuple[int, ...]
    types: tuple[pa.DataType, ...]
    names: tuple[str, ...]
    """Those of the last arguments, if the call names them."""
    result: pa.DataType | None
    """None until `returns=` has seen the constants, or the type has been inferred."""

    @cached_property
    def slots(self) -> list[Slot]:
        return [self.definition.signature.slots[place] for place in self.places]

    @cached_property
    def bakeable(self) -> list[int]:
        """The positions of the arguments whose values the entry takes in, if they are constant."""
        prepared = self.definition.signature.prepare_asks
        return [at for at, slot in enumerate(self.slots) if slot.constant or slot.name in prepared]

    def gather(self, name: str, items: Sequence[Any] | Mapping[int, Any], absent: Any) -> Any:
        """Of one item for each argument, that of slot `name`: a tuple of them, for `*args`."""
        found = [items[at] for at, slot in enumerate(self.slots) if slot.name == name]
        if self.slot(name).variadic:
            return tuple(found)
        return found[0] if found else absent

    def slot(self, name: str) -> Slot:
        return next(slot for slot in self.definition.signature.slots if slot.name == name)

    def is_slot(self, name: str) -> bool:
        return any(slot.name == name for slot in self.definition.signature.slots)

    def fact(self, name: str) -> Any:
        """What `result_type`, `argument_names` or `<parameter>_type` stands for."""
        if name == RESULT_TYPE:
            return self.result
        if name == ARGUMENT_NAMES:
            return self.names
        return self.gather(name.removesuffix("_type"), self.types, None)

    def ask_returns(self, values: Mapping[int, Any]) -> pa.DataType | None:
        """Call `returns=`, where a parameter's name means its type, or a `Constant`'s value."""

        def answer(name: str) -> Any:
            if not self.is_slot(name):
                return self.fact(name)
            if self.slot(name).constant:
                return self.gather(name, values, self.slot(name).default)
            return self.gather(name, self.types, None)

        definition = self.definition
        assert definition.returns is not None
        try:
            result = definition.returns(*map(answer, definition.signature.returns_asks))
        except Exception as error:
            raise refusal(definition, error) from error
        if result is None or (
            isinstance(result, pa.DataType)
            and is_supported(result)
            and definition.signature.result.holds(logical(result))
        ):
            return result
        raise BindError(f"returns= gave {result!r}, which does not fit {definition.describe()}")


def refusal(definition: Definition, error: Exception) -> BindError:
    """For an exception in a definition's `returns=` or `prepare=`."""
    plain = isinstance(error, BindError) or (definition.builtin and type(error) is ValueError)
    name = "" if definition.name == "." else f"{definition.name}: "
    return BindError(f"{name}{'' if plain else type(error).__name__ + ': '}{error}")


def choose(
    definitions: Iterable[Definition],
    arguments: Sequence[Argument],
    names: tuple[str, ...] = (),
    result: pa.DataType | None = None,
) -> Choice | None:
    """The cheapest fit; of equals, that with the most constants, and then the first defined.

    A call that names its `result`, as a cast does, takes no implicit conversion.
    """
    fits = [fit for d in definitions if (fit := _fit(d, arguments, names, result is not None))]
    fits.sort(key=lambda fit: (fit[0], -sum(slot.constant for slot in fit[1].slots)))
    typed = (_with_result(choice, bindings, result) for _, choice, bindings in fits)
    return next(filter(None, typed), None)


def _fit(
    definition: Definition, arguments: Sequence[Argument], names: tuple[str, ...], exact: bool
) -> tuple[int, Choice, Bindings] | None:
    places = _arrange(definition, len(arguments), names)
    if places is None:
        return None
    pairs = [(definition.signature.slots[at], arg) for at, arg in zip(places, arguments)]
    if any(slot.constant and not argument.is_constant for slot, argument in pairs):
        return None
    uses = defaultdict(list)
    for slot, argument in pairs:
        for variable, part in slot.kind.uses(argument):
            uses[variable].append(part)
    bindings = {variable: unify(variable, parts) for variable, parts in uses.items()}
    if any(type is None for type in bindings.values()):
        return None
    types, cost = [], 0
    for slot, argument in pairs:
        match = slot.kind.accept(argument, bindings)
        if not match or (exact and (match.cost >= CAST or match.type != argument.type)):
            return None
        types.append(match.type)
        cost += match.cost
    return cost, Choice(definition, places, tuple(types), names, None), bindings


def _arrange(definition: Definition, count: int, names: tuple[str, ...]) -> tuple[int, ...] | None:
    """The place of each argument's slot."""
    signature = definition.signature
    slots = signature.slots
    if ARGUMENT_NAMES in (*signature.body_asks, *signature.prepare_asks, *signature.returns_asks):
        names = ()
    unnamed = count - len(names)
    rest = next((at for at, slot in enumerate(slots) if slot.variadic), len(slots))
    places = [min(at, rest) for at in range(unnamed)]
    by_name = {slot.name.lower(): at for at, slot in enumerate(slots) if not slot.variadic}
    for name in names:
        place = by_name.get(name.lower(), len(slots))
        if place in places:
            return None
        places.append(place)
    needed = {at for at, slot in enumerate(slots) if slot.default is EMPTY and not slot.variadic}
    return tuple(places) if needed <= set(places) and len(slots) not in places else None


def _with_result(choice: Choice, bindings: Bindings, wanted: pa.DataType | None) -> Choice | None:
    signature, returns = choice.definition.signature, choice.definition.returns
    if wanted is not None and not signature.result.holds(logical(wanted)):
        return None
    if choice.definition.infers_result:
        return replace(choice, result=wanted)
    if callable(returns):
        choice = replace(choice, result=wanted)
        if waits_for_constants(choice):
            return choice
        result = choice.ask_returns({})
    elif returns is not None:
        result = returns
    elif Marker.REQUESTED in signature.result_markers:
        result = wanted
    else:
        result = signature.result.default(bindings)
    if result is None or (wanted is not None and logical(result) != logical(wanted)):
        return None
    return replace(choice, result=result)


def waits_for_constants(choice: Choice) -> bool:
    """Whether `returns=` reads the value of a constant."""
    asks = choice.definition.signature.returns_asks
    return any(choice.is_slot(name) and choice.slot(name).constant for name in asks)
