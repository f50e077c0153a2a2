"""One decorated `def`: its options, and the signature that its annotations declare."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from typing import Any

import pyarrow as pa

from udfkit.errors import CompileError
from udfkit.frozen import frozen
from udfkit.native.annotations import Marker
from udfkit.registry.annotations import Hints, Reader, Reading
from udfkit.registry.inferred import INFERRED, is_inferred
from udfkit.registry.kinds import Kind, Nullable
from udfkit.stored import is_supported, logical

EMPTY = inspect.Parameter.empty
STATE, RESULT_TYPE, ARGUMENT_NAMES = "state", "result_type", "argument_names"


class Nulls(Enum):
    """How a function's result comes to be null."""

    NULL_IF_NULL = "null if an argument is null"
    NEVER = "sees nulls, and returns none"
    INTERNAL = "may return null itself"


@frozen()
class Slot:
    """A parameter of the body that takes arguments."""

    name: str
    kind: Kind
    constant: bool
    shapes_code: bool
    default: Any
    variadic: bool
    keyword_only: bool

    @property
    def optional(self) -> bool:
        return isinstance(self.kind, Nullable)

    def __str__(self) -> str:
        kind = f"constant {self.kind.name}" if self.constant else self.kind.name
        default = "" if self.default is EMPTY else f" = {self.default!r}"
        return f"{'*' * self.variadic}{self.name}: {kind}{default}"


@frozen()
class Signature:
    slots: tuple[Slot, ...]
    result: Kind
    result_markers: frozenset[Marker]
    body_asks: tuple[str, ...]
    """The body's keyword-only parameters that udfkit fills: the state, and facts of the call."""
    prepare_asks: tuple[str, ...]
    returns_asks: tuple[str, ...]
    state_annotation: Any


@frozen(eq=False)
class Definition:
    body: Callable[..., Any]
    name: str
    aliases: tuple[str, ...] = ()
    returns: pa.DataType | Callable[..., pa.DataType] | None = None
    prepare: Callable[..., Any] | None = None
    strict: bool = False
    volatile: bool | None = None
    batch: bool = False
    skip_nulls: bool = False

    @property
    def module(self) -> str:
        return getattr(self.body, "__module__", None) or ""

    @property
    def builtin(self) -> bool:
        return self.module.partition(".")[0] == "udfkit_functions"

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.body) or ""

    @property
    def nulls(self) -> Nulls:
        if isinstance(self.signature.result, Nullable):
            return Nulls.INTERNAL
        sees_nulls = any(slot.optional for slot in self.signature.slots)
        return Nulls.NEVER if sees_nulls else Nulls.NULL_IF_NULL

    @property
    def infers_result(self) -> bool:
        return self.returns is None and is_inferred(self.signature.result)

    @cached_property
    def hints(self) -> Hints:
        """The annotations that have been evaluated. A pickle carries them."""
        return {}

    @cached_property
    def signature(self) -> Signature:
        """Read on first use, so that a pack of hundreds of functions loads quickly."""
        return _Declaration(self).read()

    def describe(self, name: str | None = None) -> str:
        """The signature, for people."""
        result = self.signature.result.name
        if isinstance(self.returns, pa.DataType):
            result = f"{self.returns}{' | None' * (self.nulls is Nulls.INTERNAL)}"
        return f"{name or self.name}({', '.join(map(str, self.signature.slots))}) -> {result}"


class _Declaration:
    """Reads and checks one definition."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        inner = inspect.unwrap(getattr(definition.body, "func", definition.body))
        outer = getattr(inner, "__globals__", None) or _module_globals(definition.module)
        local = {} if definition.builtin else _enclosing_names(inner, outer)
        self.reader = Reader(outer, local, definition.batch, definition.hints)
        try:
            self.python = inspect.signature(definition.body)
        except (TypeError, ValueError):
            raise self.error("it has no signature; wrap it in a lambda") from None

    def error(self, problem: str) -> CompileError:
        return CompileError(f"cannot define {self.definition.name}: {problem}")

    def read(self) -> Signature:
        definition, parameters = self.definition, self.python.parameters
        facts = {RESULT_TYPE, ARGUMENT_NAMES, *(f"{name}_type" for name in parameters)}
        filled = facts | {STATE} if definition.prepare else facts
        asks = [n for n, p in parameters.items() if p.kind is p.KEYWORD_ONLY and n in filled]
        taken = [p for name, p in parameters.items() if name not in asks]
        self.check_shape(taken, asks)
        slots = tuple(self.slot(parameter) for parameter in taken)
        result = self.reading(self.python.return_annotation, "its result")
        if definition.returns is None and result.kind.name in ("ndarray", "ndarray | None"):
            result = result._replace(kind=INFERRED)  # Only the body shows the dtype.
        self.check_result(result)
        known = facts | {slot.name for slot in slots}
        return Signature(
            slots,
            *result,
            body_asks=tuple(asks),
            prepare_asks=self.asks("prepare", definition.prepare, known),
            returns_asks=self.asks("returns", definition.returns, known),
            state_annotation=self.state_annotation() if definition.prepare else None,
        )

    def check_shape(self, taken: list[inspect.Parameter], asks: list[str]) -> None:
        definition = self.definition
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken):
            raise self.error("it takes **keywords, which no column can fill")
        if definition.prepare and STATE not in asks:
            raise self.error("with prepare=, it needs the keyword-only parameter `*, state`")
        if definition.batch and not taken:
            raise self.error("a batch function needs an argument, to learn the number of rows")
        is_bare = EMPTY in (self.python.return_annotation, *(p.annotation for p in taken))
        if definition.batch and is_bare:
            raise self.error("a batch function needs annotations, such as pa.Array, for all")

    def reading(self, annotation: Any, what: str) -> Reading:
        if annotation is EMPTY:
            return Reading(INFERRED, frozenset())
        try:
            return self.reader.read(annotation, what)
        except (TypeError, NameError, AttributeError, SyntaxError) as error:
            raise self.error(f"in the annotation of {what}, {error}") from None

    def slot(self, parameter: inspect.Parameter) -> Slot:
        kind, markers = self.reading(parameter.annotation, parameter.name)
        if self.definition.skip_nulls and isinstance(kind, Nullable):
            kind = kind.inner
        return Slot(
            parameter.name,
            kind,
            constant=Marker.CONSTANT in markers,
            shapes_code=Marker.SHAPES_CODE in markers,
            default=parameter.default,
            variadic=parameter.kind is parameter.VAR_POSITIONAL,
            keyword_only=parameter.kind is parameter.KEYWORD_ONLY,
        )

    def check_result(self, result: Reading) -> None:
        returns, kind = self.definition.returns, result.kind
        if isinstance(returns, pa.DataType):
            if not is_supported(returns) or not kind.holds(logical(returns)):
                raise self.error(f"its result, {kind.name}, cannot be stored as {returns}")
        elif returns is not None:
            if not callable(returns):
                raise self.error(f"returns= takes an Arrow type or a function, not {returns!r}")
        elif Marker.REQUESTED in result.markers or is_inferred(kind):
            return
        elif kind.default(_AnyBinding()) is None:
            example = "pa.decimal128(18, 2)" if "ecimal" in kind.name else "pa.int64()"
            raise self.error(f"its result, {kind.name}, needs a type such as returns={example}")

    def asks(self, option: str, function: Any, known: set[str]) -> tuple[str, ...]:
        if function is None or isinstance(function, pa.DataType):
            return ()
        if not callable(function):
            raise self.error(f"{option}= takes a function, not {function!r}")
        parameters = inspect.signature(function).parameters.values()
        asked = [p for p in parameters if p.name in known or p.default is EMPTY]
        for parameter in asked:
            if parameter.name not in known or parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
                raise self.error(
                    f"{option}= asks for `{parameter}`. It may have plain parameters named "
                    f"{', '.join(sorted(known))}"
                )
        if [*parameters][: len(asked)] != asked:
            raise self.error(f"{option}= must have its own optional parameters last")
        return tuple(parameter.name for parameter in asked)

    def state_annotation(self) -> Any:
        annotation = self.python.parameters[STATE].annotation
        try:
            return Any if annotation is EMPTY else self.reader.evaluate(annotation, STATE)
        except NameError:
            return Any


class _AnyBinding(dict[Any, pa.DataType]):
    """Bindings in which every type variable has some type."""

    def get(self, *_: Any) -> pa.DataType:
        return pa.null()


def _module_globals(name: str) -> dict[str, Any]:
    return vars(sys.modules[name]) if name in sys.modules else {}


def _enclosing_names(function: Any, outer: dict[str, Any]) -> Mapping[str, Any]:
    """The local names that an annotation written as text may mean: the callers', and closures'."""
    scopes = []
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals is outer and frame.f_code.co_name in _scopes_of(function):
            scopes.append(dict(frame.f_locals))
        frame = frame.f_back
    names = {name: value for scope in reversed(scopes) for name, value in scope.items()}
    if inspect.isfunction(function):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # A cell is empty until its variable is assigned.
                names[name] = cell.cell_contents
    return names


def _scopes_of(function: Any) -> list[str]:
    return str(getattr(function, "__qualname__", "")).split(".")[:-1]
