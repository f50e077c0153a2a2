"""Builds a call's entry: the closure that converts the arguments, runs the body, and checks."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.frozen import frozen
from udfkit.native import remembered
from udfkit.native.annotations import Marker
from udfkit.native.rows import for_result
from udfkit.registry.batches import by_distinct_values, checked_array
from udfkit.registry.checks import copier, or_none, promises, then
from udfkit.registry.closures import Closure, Converter
from udfkit.registry.definition import STATE, Nulls
from udfkit.registry.inferred import is_inferred
from udfkit.registry.overloads import Choice, refusal, waits_for_constants
from udfkit.registry.resolved import Baked, Parameter, Resolved


class OtherConstants(BindError):
    """A definition's `returns=` has turned down a call's constants. Another may take them."""


@frozen()
class _Constants:
    # Their text tells 0.0 from -0.0, finds NaN equal to itself, and can be hashed.
    text: str
    values: Mapping[int, Any] = field(compare=False)


def specialize(choice: Choice, constants: Mapping[int, Any]) -> Resolved:
    """The function that `choice` stands for. `constants` has stored forms, by position.

    They are those of `choice.bakeable` that are constant, and they become part of the entry.
    """
    if choice.result is None and choice.definition.infers_result:
        from udfkit.registry.inference import result_type  # It brings the front end with it.

        # Asked each time: the type depends on the constants that the body reads today.
        bare = _specialize(choice, _Constants(repr(constants), constants))
        choice = replace(choice, result=result_type(bare.name, bare.entry, bare.parameters))
    return _specialize(choice, _Constants(repr(constants), constants))


@lru_cache(maxsize=4096)
def _specialize(choice: Choice, constants: _Constants) -> Resolved:
    definition, baked = choice.definition, constants.values
    try:
        values = {at: _enter(choice, at, stored) for at, stored in baked.items()}
    except Exception as error:
        raise refusal(definition, error) from error
    if waits_for_constants(choice):
        choice = replace(choice, result=choice.ask_returns(values))
        if choice.result is None:
            raise OtherConstants(f"{definition.describe()} does not take these constants")
    try:
        entry = _Entry(choice, values).build()
    except Exception as error:
        raise refusal(definition, error) from error
    arguments = list(enumerate(zip(choice.slots, choice.types)))
    return Resolved(
        name=definition.name,
        parameters=tuple(
            Parameter(
                slot.name,
                type,
                slot.optional,
                slot.shapes_code,
                slot.kind.refuses_null_items,
                None if slot.kind.is_stored else slot.kind,
                slot.kind.is_array,
            )
            for at, (slot, type) in arguments
            if at not in baked
        ),
        result=choice.result,
        entry=entry,
        may_return_null=definition.batch or definition.nulls is Nulls.INTERNAL,
        builtin=definition.builtin,
        strict=definition.strict,
        volatile=False if definition.builtin and not definition.volatile else definition.volatile,
        batch=definition.batch,
        baked=tuple(
            Baked(at, s.name, type, baked[at]) for at, (s, type) in arguments if at in baked
        ),
        body=definition.body,
    )


def _enter(choice: Choice, at: int, stored: Any) -> Any:
    enter = choice.slots[at].kind.enter(choice.types[at])
    return stored if enter is None else enter(stored)


class _Entry:
    def __init__(self, choice: Choice, constants: Mapping[int, Any]) -> None:
        self.choice, self.constants = choice, constants
        self.definition, self.signature = choice.definition, choice.definition.signature
        self.closure = Closure()
        self.names = [f"a{at}" for at in range(len(choice.types))]
        self.varying = [at for at in range(len(choice.types)) if at not in constants]

    def build(self) -> Callable[..., Any]:
        choice, closure, batch = self.choice, self.closure, self.definition.batch
        for at, value in self.constants.items():
            self.names[at] = closure.cell(f"constant{at}", value)
        parameters = [self.names[at] for at in self.varying]
        statements = []
        for at in self.varying:
            # A batch function gets arrays, but for the values that it prepares its state from.
            if not batch or at in choice.bakeable:
                kind = choice.slots[at].kind
                enter = kind.enter(choice.types[at])
                if kind.is_stored and not self.definition.builtin:
                    enter = then(copier(choice.types[at]), enter)
                if enter is not None:
                    source = closure.convert(f"enter{at}", enter, self.names[at])
                    self.names[at] = f"value{at}"
                    statements.append(f"value{at} = {source}")
        callee, arguments = closure.cell("body", self.definition.body), self.arguments()
        if self.signature.result.is_keyed:
            callee, arguments = closure.cell("for_result", for_result), [callee, *arguments]
        call = f"{callee}({', '.join(arguments)})"
        if is_inferred(self.signature.result) and inspect.isgeneratorfunction(self.definition.body):
            call = f"list({call})"
        result = closure.convert("leave", None if batch else self.leave(), call)
        entry = closure.build("entry", parameters, *statements, f"return {result}")
        if not batch:
            return entry
        scalars = [place for place, at in enumerate(self.varying) if at in choice.bakeable]
        if len(scalars) == len(self.varying):
            raise BindError("a batch function needs an argument that it takes as an array")
        checked = checked_array(entry, choice.result)
        return by_distinct_values(checked, scalars, choice.result) if scalars else checked

    def leave(self) -> Converter:
        if Marker.UNCHECKED in self.signature.result_markers or self.choice.result is None:
            return None
        result: pa.DataType = self.choice.result
        plain = result.value_type if pa.types.is_dictionary(result) else result
        kept = None if self.definition.builtin else or_none(promises(plain))
        return then(self.signature.result.leave(plain), kept)

    def arguments(self) -> list[str]:
        """Positional up to the first slot that the call leaves to its default, then by name."""
        positional, keywords, gap = [], [], False
        for slot in self.signature.slots:
            given = self.choice.gather(slot.name, self.names, None)
            if slot.variadic:
                positional.extend(given)
            elif given is None:
                gap = True
            elif gap or slot.keyword_only:
                keywords.append(f"{slot.name}={given}")
            else:
                positional.append(given)
        for name in self.signature.body_asks:
            keywords.append(f"{name}={self.state() if name == STATE else self.source_of(name)}")
        return positional + keywords

    def state(self) -> str:
        prepare, asks = self.definition.prepare, self.signature.prepare_asks
        assert prepare is not None
        if any(self.choice.slots[at].name in asks for at in self.varying):
            return "{}({}, {}, {})".format(
                self.closure.cell("remembered", remembered),
                self.closure.cell("prepare", prepare),
                self.closure.cell("annotation", self.signature.state_annotation),
                ", ".join(map(self.source_of, asks)),
            )
        return self.closure.cell("state", prepare(*map(self.value_of, asks)))

    def value_of(self, name: str) -> Any:
        if not self.choice.is_slot(name):
            return self.choice.fact(name)
        return self.choice.gather(name, self.constants, self.choice.slot(name).default)

    def source_of(self, name: str) -> str:
        given = self.choice.gather(name, self.names, None) if self.choice.is_slot(name) else None
        if isinstance(given, tuple):
            return f"({''.join(item + ', ' for item in given)})"
        return given or self.closure.cell("fact", self.value_of(name))
