"""Calls and attributes: what a callee is, which overload fits, and how its status is handled."""

from __future__ import annotations

import ast
import enum
import functools
import inspect
import itertools
import operator
from collections import deque
from collections.abc import Callable, Hashable, Mapping, MappingView, Sequence
from dataclasses import field, replace
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    GeneratorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from udfkit.frozen import frozen
from udfkit.jit.routine import Routine
from udfkit.lower import folding, operators, protocol, reads, status
from udfkit.lower.body import Body, Signature, signature_of
from udfkit.lower.classes import (
    BOXED,
    Representation,
    has_public_fields,
    is_users,
    opener_of,
    own_method,
    shape_of,
)
from udfkit.lower.convert import convert, restrict
from udfkit.lower.errors import Refusal, Retry, Unreachable, Unsupported
from udfkit.lower.flow import Flow
from udfkit.lower.freeze import is_overloaded, plain_function
from udfkit.lower.ir import Effect, in_region, typed
from udfkit.lower.keyed import Keyed, keyed, payload_of
from udfkit.lower.libraries import AS_WRITTEN
from udfkit.lower.mistakes import SAMPLES, is_type_error
from udfkit.lower.operators import METHODS, SYMBOLS, as_operand, is_mixed_in
from udfkit.lower.overloads import FOLDABLE, OVERLOADS, SPECIAL, Macro, hints_of
from udfkit.lower.reads import Reads
from udfkit.lower.source import OURS, is_fixed, is_library, is_ours, package_of
from udfkit.lower.types import (
    BOOL,
    INT,
    NEVER,
    NONE,
    Const,
    Pointer,
    Record,
    Shape,
    Type,
    Union,
    Value,
    constant,
    is_missing,
    known,
    members,
    record,
)

Named = Mapping[str, Value]
METHOD = Shape(MethodType, opaque=True)
_INLINING_BUDGET, _SMALL_CALLEE = 4000, 24
"""In instructions. LLVM's time grows faster than a function does, so a long one stops inlining."""
_MISSING = object()
_SHOWING = str, repr, ascii, format
_BEGIN_AT_ONCE: dict[Any, slice] = {
    zip: slice(None),
    **dict.fromkeys([enumerate, itertools.accumulate, itertools.cycle], slice(1)),
    **dict.fromkeys([itertools.groupby, itertools.islice, itertools.pairwise], slice(1)),
    **dict.fromkeys([filter, map, itertools.dropwhile, itertools.takewhile], slice(1, None)),
    itertools.starmap: slice(1, None),
    itertools.chain.from_iterable: slice(1),
}
"""In CPython these call `iter` on these arguments at once. The library's generators would wait."""
_WATCHED = dict, set, deque, MappingView
_NONE_IS_A_TYPE_ERROR = {
    *(getattr(operator, name) for name in ["add", "sub", "mul", "truediv", "floordiv", "pow"]),
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.neg),
    *(len, abs, float, iter),
}


@frozen(eq=False)
class Instance:
    """A function, lowered for some argument types. It returns a status, then its result."""

    routine: Routine
    parameters: tuple[Type, ...]
    result: Type
    faults: frozenset[status.Fault]
    effect: Effect
    size: int
    cuts: frozenset[ast.AST] = frozenset()
    """The cuts that it, or a function that it calls, can reach."""
    is_aloof: bool = False
    reads: Reads = field(default_factory=Reads)

    @property
    def speculable(self) -> bool:
        """Whether it is safe, and cheap, to run on any input."""
        return self.effect is Effect.PURE

    @property
    def returns(self) -> str:
        return f"{{{', '.join(['i64', *self.result.parts])}}}"


@frozen()
class Closure:
    """A nested function. Its record holds the variables that it captures, then its defaults."""

    body: Body
    signature: Signature
    captured: int
    is_recursive: bool


class Calls(Flow):
    """The layer of the emitter that resolves calls and attributes of typed values."""

    body: Body
    """The function whose code is being emitted."""
    reached_cuts: set[ast.AST]
    inlined = 0
    """The instructions in all the functions that have been called so far."""
    _unsupported: list[Unsupported] | None = None

    def run(self, body: Body, arguments: dict[str, Value]) -> Value:
        raise NotImplementedError

    def load(self, cell: Value) -> Value:
        return self.invoke(protocol.load, *cell.fields)

    def invoke(self, target: Any, *args: Value) -> Value:
        return self.call(constant(target), args, {})

    def truth(self, value: Value) -> Value:
        return value if value.type is BOOL else self.invoke(bool, value)

    def call(self, callee: Value, args: Sequence[Value], named: Named) -> Value:
        kind = callee.type
        if isinstance(kind, Union):
            return self.split(callee, lambda member: self.call(member, args, named))
        if isinstance(kind, Const) and not own_method(type(plain_function(kind.value)), "__call__"):
            return self._call_object(plain_function(kind.value), args, named)
        if isinstance(kind, Record) and kind.shape == METHOD:
            function, owner = callee.fields
            return self.split_loosely(
                function, lambda x: self.call(x, [self._owner_for(x, owner), *args], named)
            )
        if isinstance(kind, Record) and isinstance(closure := kind.shape.payload, Closure):
            held = list(zip(kind.shape.names, callee.fields))
            captured, defaults = dict(held[: closure.captured]), dict(held[closure.captured :])
            if closure.is_recursive:
                captured[closure.body.name] = callee
            bound = closure.signature.bind(args, named, defaults)
            return self._enter(closure.body, bound, captured)
        if isinstance(kind, Const) and is_overloaded(kind.value):
            raise Refusal(f"{kind.value.name}() has overloads, and is called from a function")
        if isinstance(kind, Const) and folding.is_library_object(kind.value):
            return self._call_object(plain_function(kind.value), args, named)
        if method := own_method(kind.python, "__call__"):
            return self.call(constant(method), [callee, *args], named)
        raise Refusal(f"a {kind} is called")

    def _owner_for(self, method: Value, owner: Value) -> Value:
        """`x.count` may be that of a str or of a list, but each goes with its own class."""
        cls = getattr(getattr(method.type, "value", None), "__objclass__", object)
        return restrict(self, owner, lambda kind: issubclass(kind.python, cls))

    def attribute(self, value: Value, name: str) -> Value:
        kind = value.type
        if isinstance(kind, Union):
            return self.split(value, lambda member: self._member_attribute(member, name))
        if isinstance(kind, Record) and kind.shape.payload is BOXED and name in kind.shape.names:
            return self.load(value.fields[kind.shape.names.index(name)])
        if isinstance(kind, Record) and name in kind.shape.names and has_public_fields(kind):
            return value.fields[kind.shape.names.index(name)]
        if name == "__class__":
            return constant(kind.python)
        if isinstance(kind, Pointer):
            return self.invoke(protocol.pointer_field, value, constant(name))
        member = inspect.getattr_static(kind.python, name, _MISSING)
        if isinstance(member, property) and member.fget:
            if isinstance(kind, Const) and folding.is_library_object(kind.value):
                return self._read(kind.value, name)
            return self.invoke(member.fget, value)
        if isinstance(kind, Const):
            reads.current().attribute(kind.value, name, not is_ours(self.body.function))
            is_namespace = isinstance(kind.value, ModuleType | type)
            is_own = name in getattr(kind.value, "__dict__", ())
            is_cached = isinstance(member, functools.cached_property)
            if is_namespace or is_own or is_cached or not inspect.isroutine(member):
                return self._read(kind.value, name)
        if member is _MISSING:
            if payload_of(kind) or (isinstance(kind, Record) and _has_library_getattr(kind.python)):
                return self.invoke(protocol.item_as_attribute, value, constant(name))
            if kind == NONE:
                raise self.fail(AttributeError)
            raise Refusal(f"a {kind} has no attribute {name!r}")
        if inspect.isdatadescriptor(member):
            return self.invoke(member, value)
        if isinstance(member, functools.cached_property):
            raise Refusal(f"the cached property {name!r} is read")
        if isinstance(getattr(type(member), "__get__", None), FunctionType):
            raise Refusal(f"the descriptor {name!r} is read")
        reads.current().attribute(kind.python, name)
        found = getattr(kind.python, name)
        is_method = inspect.isfunction(member) or inspect.ismethoddescriptor(found)
        return record(METHOD, [constant(found), value]) if is_method else constant(found)

    def _member_attribute(self, member: Value, name: str) -> Value:
        """Often the row never holds this member here, and so it must not stop the compilation."""
        is_plain = member.type.python in SAMPLES or is_missing(member.type)
        if is_plain and not hasattr(member.type.python, name):
            raise self.fail(AttributeError)
        return self.attribute(member, name)

    def has_overload(self, target: Hashable, *args: Value) -> bool:
        return any(found.verdict(args, {}) is not False for found in OVERLOADS.get(target, ()))

    def emit_call(self, instance: Instance, args: Sequence[Value]) -> tuple[str, Value]:
        """A call's status and its result, which means nothing after a failure."""
        values = [convert(self, arg, kind) for arg, kind in zip(args, instance.parameters)]
        operands = ["ptr %task", *(x for v in values for x in typed(v.type.parts, v.parts))]
        routine = instance.routine
        self.reached_cuts |= instance.cuts
        if routine.definition:
            self.callees[routine.symbol] = routine
        call = f"call {instance.returns} @{routine.symbol}({', '.join(operands)})"
        self.inlined += instance.size
        is_large = instance.effect is Effect.COSTLY and instance.size > _SMALL_CALLEE
        if is_large and self.inlined > _INLINING_BUDGET:
            call += " noinline"
        if instance.is_aloof:
            call += f", {in_region(routine.symbol)}"
        returned = self.emit(call, instance.effect, instance.size)
        code, *parts = (
            self.emit(f"extractvalue {instance.returns} {returned}, {at}", size=0)
            for at in range(1 + len(instance.result.parts))
        )
        return code, Value(instance.result, tuple(parts))

    def check(self, instance: Instance, code: str) -> None:
        """Go on only if the call did not fail."""
        if instance.result is NEVER:
            self.check_status()
            self.propagate(Value(INT, (code,)), instance.faults)
            raise Unreachable
        if not instance.faults:
            return
        failed = self.emit(f"icmp ne i64 {code}, 0")
        if instance.speculable and instance.faults == {status.DECLINED}:
            self.decline_if(failed)
        elif instance.speculable and not self.handler:
            self.defer(code, instance.faults)
        else:
            self.check_status()
            self.propagate_if(failed, Value(INT, (code,)), instance.faults)

    def _read(self, owner: Any, name: str) -> Value:
        if not hasattr(owner, name):
            if owner is None:
                raise self.fail(AttributeError)
            raise Refusal(f"{owner!r:.60} has no attribute {name!r}")
        return constant(getattr(owner, name))

    def _call_object(self, target: Any, args: Sequence[Value], named: Named) -> Value:
        if isinstance(target, Macro):
            return target.expand(self, *args, **named) or Value(NONE)
        if not isinstance(target, Hashable):
            raise Refusal(f"a {type(target).__name__} is called")
        if getattr(target, "is_compile_time", False) is True:
            return self._at_compile_time(target, args, named)
        if isinstance(target, functools._lru_cache_wrapper) and target not in OVERLOADS:
            return self._dispatch(type(target), [constant(target), *args], named)
        if target in METHODS and any(map(operators.may_have_own, args)):
            if any(isinstance(arg.type, Union) for arg in args):
                return self._split_call(target, args, named)
            if found := self._own_operator(target, args, named):
                return found
        if target in METHODS:
            args = [as_operand(target, arg) for arg in args]
        if target in FOLDABLE and (folded := self._fold(target, args, named)):
            return folded
        if target in _BEGIN_AT_ONCE:
            iterated = range(len(args))[_BEGIN_AT_ONCE[target]]
            args = [self.begun(x) if at in iterated else x for at, x in enumerate(args)]
            named = {name: self.begun(x) if name == "iterable" else x for name, x in named.items()}
        if target in OVERLOADS or target in SPECIAL:
            return self._dispatch(target, args, named)
        if isinstance(target, Representation):
            fields = self._dispatch(
                protocol.construct, [constant(target.fields), *args], named
            ).fields
            pairs = zip(fields, target.declared)
            return record(target.shape, [convert(self, v, t or v.type) for v, t in pairs])
        if isinstance(target, type) and (
            is_users(target) or shape_of(target) or issubclass(target, enum.Enum)
        ):
            return self._dispatch(protocol.construct, [constant(target), *args], named)
        if isinstance(target, FunctionType) and target.__code__ in SPECIAL:
            return self._dispatch(target.__code__, args, named)
        if isinstance(target, operator.itemgetter | operator.attrgetter):
            maker, keys = tuple(target.__reduce__())[:2]
            return self.call(self.invoke(maker, *map(constant, keys)), args, named)
        if isinstance(target, functools.partial):
            given = {name: constant(value) for name, value in target.keywords.items()}
            first = map(constant, target.args)
            return self.call(constant(target.func), [*first, *args], {**given, **named})
        if isinstance(target, MethodType):
            return self.call(constant(target.__func__), [constant(target.__self__), *args], named)
        if isinstance(target, BuiltinMethodType) and folding.is_data(target.__self__):
            method = self.attribute(constant(target.__self__), target.__name__)
            return self.call(method, args, named)
        if isinstance(target, FunctionType) and (
            not is_library(target) or target.__module__ in AS_WRITTEN
        ):
            return self._call_users(target, args, named)
        if (name := _name(target)) in OVERLOADS:
            return self._dispatch(name, args, named)
        for handler in SPECIAL.get(type(target).__call__, ()):  # A ufunc, or the like.
            if found := handler(self, constant(target), *args, **named):
                return found
        raise Refusal(f"{name}() is not compiled")

    def _own_operator(self, target: Any, args: Sequence[Value], named: Named) -> Value | None:
        """What an operator gives, unless none of its methods is the author's."""
        attempts = operators.attempts_at(target, args)
        if not any(attempt.method for attempt in attempts):
            return None
        if not attempts[0].method:
            raise Refusal(f"a reflected operator of {args[-1].type} is not compiled")

        def first_implemented(at: int) -> Value:
            is_unlike = args[0].type.python is not args[-1].type.python
            if at == len(attempts) and target in (operator.eq, operator.ne) and is_unlike:
                return constant(target is operator.ne)
            if at == len(attempts) or not attempts[at].method:
                raise self.fail(status.DECLINED)
            method, operands, is_negated = attempts[at]

            def outcome(result: Value) -> Value:
                if result.type == Const(NotImplemented):
                    return first_implemented(at + 1)
                if is_negated:
                    return self.invoke(operator.not_, self.truth(result))
                return self._method_result(target, result, method)

            return self.split(self.call(constant(method), operands, named), outcome)

        return first_implemented(0)

    def _method_result(self, target: Any, result: Value, method: Any) -> Value:
        """What CPython makes of a method's result."""
        is_length = target is len or (target is bool and method.__name__ == "__len__")
        if result.type.python is not (
            int if is_length else operators.RESULTS.get(target, result.type.python)
        ):
            raise self.fail(status.DECLINED)
        if is_length:
            self.decline_when(self.invoke(operator.lt, result, constant(0)))
        return self.truth(result) if target in (bool, operator.contains) else result

    def as_one_loop(self, items: Value) -> Value:
        """An iterable, with the members that a loaded value may be as one iterator."""
        is_loaded = isinstance(items.type, Union) and any(map(opener_of, items.type.members))
        return self.invoke(protocol.iterable, items) if is_loaded else items

    def begun(self, items: Value) -> Value:
        """An iterable for a lazy iterator, given to `iter` now if anyone could tell."""

        def begin(member: Value) -> Value:
            if _is_never_iterable(member.type.python):
                raise self.fail(TypeError)
            return self.invoke(iter, member) if _shows_its_start(member.type) else member

        items = self.as_one_loop(items)
        kinds = members(items.type)
        is_seen = any(_is_never_iterable(x.python) or _shows_its_start(x) for x in kinds)
        return self.split(items, begin) if is_seen else items

    def call_for_result(self, callee: Value, args: Sequence[Value], named: Named) -> Value:
        """A call whose value goes straight to the engine, and so may hold keyed records."""
        target = plain_function(known(callee)) if isinstance(callee.type, Const) else None
        if target is dict and named and not args:
            return keyed(dict, named, Keyed(is_own=True))
        if type(target) is not FunctionType or is_fixed(target):
            return self.call(callee, args, named)
        # A change to a keyed record is seen only through the name that it is made by.
        held = [x for v in (*args, *named.values()) for x in v.type.walk() if payload_of(x)]
        return self._call_users(target, args, named, is_outermost=len(held) < 2 or len(args) == 1)

    def _call_users(
        self,
        function: FunctionType,
        args: Sequence[Value],
        named: Named,
        is_outermost: bool = False,
    ) -> Value:
        """What is refused inside another's package is laid to the call, which the user wrote."""
        try:
            return self._call_function(function, args, named, is_outermost)
        except Refusal:
            if not _is_foreign(function, self.body.function):
                raise
            raise Refusal(f"{_name(function)}() is not compiled") from None

    def _call_function(
        self,
        function: FunctionType,
        args: Sequence[Value],
        named: Named,
        is_outermost: bool = False,
    ) -> Value:
        if function.__code__.co_flags & (inspect.CO_ASYNC_GENERATOR | inspect.CO_COROUTINE):
            raise Refusal(f"{function.__name__}() is async")
        signature, defaults = signature_of(function)
        body = Body.of(function)
        body = replace(body, outermost=body.node) if is_outermost else body
        return self._enter(body, signature.bind(args, named, defaults), {})

    def _enter(self, body: Body, bound: dict[str, Value] | None, captured: Named) -> Value:
        if bound is None:
            raise Refusal(f"the arguments do not fit {body.name}()")
        bound.update(captured)
        if body.is_generator:
            return record(Shape(GeneratorType, tuple(bound), True, body), list(bound.values()))
        return self.run(body, bound)

    def _dispatch(self, target: Any, args: Sequence[Value], named: Named) -> Value:
        for handler in SPECIAL.get(target, ()):
            is_offered = not named or hasattr(handler, "takes_keywords")
            if is_offered and (found := handler(self, *args, **named)):
                return found
        values = [*args, *named.values()]
        is_split = any(isinstance(value.type, Union) for value in values)
        for overload in sorted(OVERLOADS.get(target, ()), key=lambda found: found.generality):
            verdict = overload.verdict(args, named)
            if verdict and not (is_split and target in SPECIAL):
                closed = _stand_ins(overload.function, args, named)
                if any(isinstance(value.type, Union) for value in closed):
                    break
                opened = {value: self.invoke(opener_of(value.type), value) for value in closed}
                args = [opened.get(value, value) for value in args]
                named = {name: opened.get(value, value) for name, value in named.items()}
                return self._call_function(overload.function, args, named)
            if verdict is not False:
                break
        if is_split:
            return self._split_call(target, args, named)
        if found := self._with_builtins(target, args, named):
            return found
        if not named and is_type_error(target, args):
            raise self.fail(TypeError)
        if any(value.type == NONE for value in values):
            is_certain = target in _NONE_IS_A_TYPE_ERROR and not named
            raise self.fail(TypeError if is_certain else status.DECLINED)
        sees_value = target is operator.getitem or target not in (*METHODS, *_SHOWING)
        if sees_value and any(map(is_mixed_in, values)):
            return self._dispatch(
                target,
                [as_operand(None, arg) for arg in args],
                {name: as_operand(None, x) for name, x in named.items()},
            )
        raise Unsupported(f"{_describe(target, [str(x.type) for x in values])} is not compiled")

    def _with_builtins(self, target: Any, args: Sequence[Value], named: Named) -> Value | None:
        """Call an overload that fits once the fewest arguments are seen as built-in numbers."""

        def forms(value: Value) -> list[Value]:
            operands = protocol.as_builtin, value, constant(target)
            return [value, self.invoke(*operands)] if self.has_overload(*operands) else [value]

        for chosen in itertools.product(*map(forms, [*args, *named.values()])):
            given = chosen[: len(args)], dict(zip(named, chosen[len(args) :]))
            if any(overload.verdict(*given) for overload in OVERLOADS.get(target, ())):
                return self._dispatch(target, *given)
        return None

    def _split_call(self, target: Any, args: Sequence[Value], named: Named) -> Value:
        values = [*args, *named.values()]
        at = next(n for n, value in enumerate(values) if isinstance(value.type, Union))

        def with_member(member: Value) -> Value:
            chosen = [*values[:at], member, *values[at + 1 :]]
            keywords = dict(zip(named, chosen[len(args) :]))
            key = target, tuple(value.type for value in chosen)
            if key in self.guesses.flags:
                raise self.fail(status.DECLINED)
            try:
                return self._call_object(target, chosen[: len(args)], keywords)
            except Refusal:
                if not is_missing(member.type):
                    raise
                self.guesses.flags.add(key)  # Most often an error, and no fault of the code's.
                raise Retry from None

        return self.split_loosely(values[at], with_member)

    def split_loosely(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """Like `split`, but a plain member that is unsupported declines, unless none is left."""
        if not isinstance(value.type, Union):
            return action(value)
        outer = self._unsupported
        self._unsupported = unsupported = [] if outer is None else outer

        def with_member(member: Value) -> Value:
            block = self.block
            try:
                return action(member)
            except Unsupported as refusal:
                is_plain = (
                    member.type.python in SAMPLES or member.type.python is MethodDescriptorType
                )
                if not is_plain or self.block is not block:
                    raise
                unsupported.append(refusal)
                raise self.fail(status.DECLINED) from None

        try:
            return self.split(value, with_member)
        except Unreachable:
            if unsupported and outer is None:
                raise unsupported[0] from None
            raise
        finally:
            self._unsupported = outer

    def _fold(self, target: Any, args: Sequence[Value], named: Named) -> Value | None:
        values = [*args, *named.values()]
        if not all(isinstance(value.type, Const) for value in values):
            return None
        if not folding.can_fold(target, given := [known(value) for value in values]):
            return None
        try:
            result = _apply(target, args, named)
        except Exception as error:
            raise self.fail(type(error)) from None
        return constant(result) if folding.is_shareable(target, given, result) else None

    def _at_compile_time(self, target: Any, args: Sequence[Value], named: Named) -> Value:
        if not all(isinstance(value.type, Const) for value in (*args, *named.values())):
            raise Refusal(f"an argument that must be a constant is not, in {target.__name__}()")
        return constant(_apply(target, args, named))


def _is_foreign(function: FunctionType, caller: FunctionType) -> bool:
    """Whether a user's function calls one of a package that it is not part of."""
    if function.__module__ in AS_WRITTEN:
        return not is_library(caller)
    package, own = (package_of(f.__globals__.get("__name__")) for f in (function, caller))
    is_installed = "-packages" in function.__code__.co_filename
    return is_installed and package != own and not is_fixed(package) and not is_fixed(own)


def _stand_ins(function: FunctionType, args: Sequence[Value], named: Named) -> list[Value]:
    """The arguments that may have to be opened for an overload: see `represents`."""
    found = [x for x in (*args, *named.values()) if any(map(opener_of, members(x.type)))]
    if not found:
        return []
    signature, defaults = signature_of(function)
    bound, hints = signature.bind(args, named, defaults) or {}, hints_of(function)
    return [x for name, x in bound.items() if x in found and hints.get(name, Any) is not Any]


def _is_never_iterable(cls: type) -> bool:
    is_real = package_of(cls.__module__) not in OURS  # Ours stand in for other classes.
    return is_real and not hasattr(cls, "__iter__") and not hasattr(cls, "__getitem__")


def _shows_its_start(kind: Type) -> bool:
    """Whether `iter` runs the user's code, or starts to watch a container for changes."""
    is_watched = isinstance(kind, Record) and issubclass(kind.python, _WATCHED)
    return is_watched or bool(own_method(kind.python, "__iter__"))


def _apply(target: Callable[..., Any], args: Sequence[Value], named: Named) -> Any:
    return target(*map(known, args), **{name: known(value) for name, value in named.items()})


def _describe(target: Any, kinds: list[str]) -> str:
    """A call, as the user would have written it."""
    if target is operator.getitem:
        return f"{kinds[0]}[{kinds[1]}]"
    if symbol := SYMBOLS.get(target):
        return f" {symbol} ".join(kinds)
    return f"{_name(target)}({', '.join(kinds)})"


def _name(target: Any) -> str:
    if isinstance(target, str | CodeType):
        return getattr(target, "co_name", str(target))
    name = getattr(target, "__qualname__", type(target).__name__)
    module = getattr(target, "__module__", None) or "builtins"
    return name if module == "builtins" else f"{module.lstrip('_')}.{name}"


def _has_library_getattr(cls: type) -> bool:
    return hasattr(cls, "__getattr__") and not own_method(cls, "__getattr__")
