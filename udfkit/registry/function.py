"""What the decorator returns: a function of plain values, of expressions and of columns."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from typing import Any, Generic, NamedTuple, ParamSpec, Protocol, Self, TypeVar

import pyarrow as pa

from udfkit.errors import BindError, CompileError
from udfkit.native import remembered
from udfkit.registry.coercion import Argument
from udfkit.registry.definition import STATE, Definition, Nulls
from udfkit.registry.overloads import Choice, choose
from udfkit.registry.resolved import Resolved

P = ParamSpec("P")
R = TypeVar("R")


class _Columnar(Protocol):
    """For type checkers: expressions, and the columns of NumPy, pandas and Polars, have this."""

    @property
    def __array_ufunc__(self) -> Any: ...


class Caller(NamedTuple):
    """How to call a function on one sort of argument, such as expressions or pandas columns."""

    takes: Callable[[Any], bool]
    call: Callable[[Function[..., Any], tuple[Any, ...], dict[str, Any]], Any]
    takes_arrays: bool = False
    """What `takes` says of Arrow's arrays, which is quicker to know than to ask."""


CALLERS: list[Caller] = []
"""The layers above fill this. The first that takes any one argument makes the call."""

_SCALARS = (int, float, str, type(None), bool, bytes, date, datetime, time, timedelta, Decimal)
_PLAIN = {*_SCALARS, list, dict}
_ABSENT = object()
_WORDS = {"~~": "LIKE", "~~*": "ILIKE", "~~~": "GLOB"}
_MAX_CHOICES = 1024


class Function(Generic[P, R]):
    """A name with one or more definitions."""

    __udfkit_udf__ = True
    """How the front end, which cannot import this class, knows it."""

    resolved: Resolved | None = None
    """On what `lookup` returns: the function for the types that were looked up."""

    def __init__(
        self,
        definitions: Sequence[Definition],
        name: str | None = None,
        on_overload: Callable[[Definition], None] | None = None,
    ) -> None:
        functools.update_wrapper(self, definitions[0].body, updated=())
        self.name = name or definitions[0].name
        self.definitions = list(definitions)
        self._on_overload = on_overload
        self._choices: dict[Any, Choice] = {}

    @property
    def nulls(self) -> Nulls:
        """The null kind of the first definition; after `lookup`, of the one that fits."""
        return self.definitions[0].nulls

    @property
    def can_fail(self) -> bool:
        """Whether some row can make it fail. That depends on the types, so `lookup` comes first."""
        from udfkit.registry.compiled import LoweredFunctions

        if self.resolved is None:
            raise BindError(f'can_fail needs types: uk.registry.lookup("{self.name}", [...])')
        return LoweredFunctions()(self.resolved).can_fail

    def overload(self, body: Callable[..., Any] | None = None, /, **options: Any) -> Any:
        """Add a signature: `@f.overload`, or `@f.overload(returns=..., prepare=...)`."""
        if unknown := options.keys() - {field.name for field in fields(Definition)[1:]}:
            raise CompileError(f"overload has no option {min(unknown)}=")
        if body is None:
            return functools.partial(self.overload, **options)
        if not callable(body):
            raise CompileError(f"overload takes a function, not {body!r}")
        options = {"returns": None, "prepare": None, **options}
        definition = replace(self.definitions[0], body=body, **options)
        if self._on_overload:
            self._on_overload(definition)
        else:
            # A notebook's cell that is run again replaces the overload that it added before.
            takes = _takes(definition)
            self.definitions = [old for old in self.definitions if _takes(old) != takes]
        return self.add(definition)

    def add(self, definition: Definition) -> Self:
        self.definitions.append(definition)
        self._choices.clear()
        vars(self).pop("_direct", None)
        return self

    def without(self, choice: Choice) -> Function[..., Any] | None:
        """The function with all its other definitions, if it has any."""
        others = [each for each in self.definitions if each is not choice.definition]
        return Function(others, self.name) if others else None

    def choose(
        self,
        arguments: tuple[Argument, ...],
        names: tuple[str, ...] = (),
        result: pa.DataType | None = None,
    ) -> Choice:
        """The definition for a call, or a BindError that lists those there are."""
        key = arguments, names, result
        if (choice := self._choices.get(key)) is None:
            if (choice := choose(self.definitions, arguments, names, result)) is None:
                raise self._no_fit(arguments, names, result)
            if len(self._choices) >= _MAX_CHOICES:
                self._choices.clear()
            self._choices[key] = choice
        return choice

    def _no_fit(
        self, arguments: Sequence[Argument], names: Sequence[str], result: pa.DataType | None
    ) -> BindError:
        labels = [""] * (len(arguments) - len(names)) + [f"{name} := " for name in names]
        given = ", ".join(f"{label}{arg.type}" for label, arg in zip(labels, arguments))
        wanted = "" if result is None else f" -> {result}"
        name = _WORDS.get(self.name, self.name)
        known = "".join(f"\n    {d.describe(name)}" for d in self.definitions)
        remedy = "" if names else _remedy(self.definitions, arguments)
        return BindError(f'no "{name}" takes ({given}){wanted}. Its signatures are:{known}{remedy}')

    @typing.overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    @typing.overload
    def __call__(self, a: _Columnar, /, *args: Any, **kwargs: Any) -> Any: ...
    @typing.overload
    def __call__(self, a: Any, b: _Columnar, /, *args: Any, **kwargs: Any) -> Any: ...
    def __call__(self, first: Any = _ABSENT, /, *args: Any, **kwargs: Any) -> Any:  # type: ignore[misc]
        # `Series.apply` and `map` come here for every row.
        if type(first) in _PLAIN and not (args or kwargs) and (body := self._direct):
            return body(first)
        return self._call(args if first is _ABSENT else (first, *args), kwargs)

    @functools.cached_property
    def _direct(self) -> Callable[..., Any] | None:
        """The body, if plain values need nothing chosen or filled in."""
        only, *others = self.definitions
        return None if others or only.signature.body_asks else only.body

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        others = [value for value in (*args, *kwargs.values()) if not isinstance(value, _SCALARS)]
        is_arrow = all([isinstance(value, pa.Array) for value in others])
        for caller in CALLERS if others else ():
            if caller.takes_arrays if is_arrow else any(map(caller.takes, others)):
                return caller.call(self, args, kwargs)
        return self._on_values(args, kwargs)

    def _on_values(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        definition = self.definitions[0]
        if len(self.definitions) > 1:
            fitting = (d for d in self.definitions if _holds(d, args, kwargs))
            definition = min(fitting, key=_breadth, default=definition)
        if definition.signature.body_asks:
            kwargs = {**_filled(definition, args, kwargs), **kwargs}
        return definition.body(*args, **kwargs)

    def __reduce__(self) -> Any:
        pickling = import_module("udfkit.registry.pickling")  # It brings the front end with it.
        return pickling.reduce(pickling.same, self)

    def __repr__(self) -> str:
        return f"<udf {'; '.join(d.describe(self.name) for d in self.definitions)}>"


def _takes(definition: Definition) -> list[tuple[Any, ...]]:
    slots = definition.signature.slots
    return [(slot.kind.name, slot.constant, slot.variadic) for slot in slots]


def _bind(definition: Definition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    bound = inspect.signature(definition.body).bind_partial(*args, **kwargs)
    return bound.arguments


def _holds(definition: Definition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether these plain values are what the annotations promise."""
    try:
        given = _bind(definition, args, kwargs)
    except TypeError:
        return False
    for slot in definition.signature.slots:
        if slot.name in given:
            for value in given[slot.name] if slot.variadic else [given[slot.name]]:
                if not isinstance(value, slot.kind.python):
                    return False
        elif slot.default is inspect.Parameter.empty and not slot.variadic:
            return False
    return True


def _breadth(definition: Definition) -> int:
    """How readily it takes values meant for a narrower one: an int is a float, a bool an int."""
    breadth = {"float": 2, "int": 1, "date": 1}
    names = (slot.kind.name.removesuffix(" | None") for slot in definition.signature.slots)
    return sum(breadth.get(name, 0) for name in names)


def _filled(
    definition: Definition, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """The `state` of a call on plain values."""
    signature = definition.signature
    values = {slot.name: () if slot.variadic else slot.default for slot in signature.slots}
    values |= _bind(definition, args, kwargs)
    needed = {*signature.body_asks, *(() if STATE in kwargs else signature.prepare_asks)}
    if missing := needed - {STATE, *values}:
        raise CompileError(
            f"{definition.name} needs {min(missing)}, which plain values lack: call it on columns"
        )
    if definition.prepare is None or STATE in kwargs:
        return {}
    asked = [values[name] for name in signature.prepare_asks]
    return {STATE: remembered(definition.prepare, signature.state_annotation, *asked)}


def _remedy(definitions: Sequence[Definition], arguments: Sequence[Argument]) -> str:
    """What to do about the first argument that a user's function of one signature refuses."""
    first, *others = definitions
    pairs = () if others or first.builtin else zip(first.signature.slots, arguments)
    for slot, argument in pairs:
        if (wanted := slot.kind.plain) is not None and not slot.kind.accept(argument, {}):
            is_float = pa.types.is_floating(argument.type) and pa.types.is_integer(wanted)
            return (
                f"\n{slot.name} is annotated {slot.kind.name}, and is given {argument.type}. "
                f"Cast the argument to {wanted}, or remove the annotation to take any type."
                + " In pandas, integers become floats when one is missing."
                * is_float
            )
    return ""
