"""Typed nodes from typed nodes: literals, casts, comparisons, and calls of overloaded functions."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, Outcome, describe_call, evaluate_constant
from udfkit.registry import DEFAULT, Function
from udfkit.registry.coercion import MAX_PRECISION, Argument, common_type, integer_literal
from udfkit.registry.entries import OtherConstants, specialize
from udfkit.stored import family, from_python, integer_type, logical

EQUALITIES = ("=", "<>", "is distinct from")
COMPARISONS = (*EQUALITIES, "<", "<=", ">", ">=")
_LONGEST_OR = 8
"""Up to this many numbers, IN is cheaper as comparisons, which vectorise, than as a set."""
_PLAIN_TYPES = {type(None): pa.null(), bool: pa.bool_(), float: pa.float64(), str: pa.string()}


class Typer:
    """Makes bound nodes, and remembers what overloads need to know of each."""

    def __init__(self) -> None:
        self._arguments: dict[bound.Node, Argument] = {}
        self._constants: dict[bound.Node, Outcome] = {}

    def argument(self, node: bound.Node) -> Argument:
        return self._arguments[node]

    def note(self, node: bound.Node) -> bound.Node:
        """Take in a node whose arguments were noted before."""
        constant = _is_pure(node) and all(self._arguments[arg].is_constant for arg in node.args)
        self._arguments[node] = Argument(logical(node.type), is_constant=constant)
        return node

    def typed(self, stored: Any, type: pa.DataType) -> bound.Node:
        return self.note(bound.Literal(logical(type), (), stored))

    def literal(self, value: Any) -> bound.Node:
        """One of SQL's literals, whose type gives way to that of what it meets."""
        type = _literal_type(value)
        try:
            node = bound.Literal(type, (), from_python(value, type))
        except (ValueError, OverflowError) as error:
            raise BindError(f"bad literal: {error}") from None
        if node.value.__class__ is int and isinstance(value, int):
            self._arguments[node] = integer_literal(value, type)
        else:
            is_text, is_fraction = isinstance(value, str), isinstance(value, Decimal)
            self._arguments[node] = Argument(type, frozenset(), is_text, True, is_fraction)
        return node

    def value_of(self, constant: bound.Node) -> Outcome:
        if isinstance(constant, bound.Literal):
            return constant.value
        return evaluate_constant(constant, self._constants)

    def cast(self, node: bound.Node, type: pa.DataType) -> bound.Node:
        """`node` as `type`. A literal is converted at once, unless that fails."""
        argument, type = self._arguments[node], logical(type)
        if argument.type == type:
            return node
        if family(argument.type) == "null":
            return self.typed(None, type)
        if isinstance(node, bound.Literal) and type in argument.fits:
            return self.typed(node.value, type)
        function = DEFAULT.function("cast", builtin=True)
        try:
            choice = function.choose((Argument(argument.type),), result=type)
        except BindError:
            raise BindError(f"cannot cast {argument.type} to {type}") from None
        call = self.note(bound.Call(type, (node,), specialize(choice, {})))
        if not isinstance(node, bound.Literal):
            return call
        value = self.value_of(call)
        return call if isinstance(value, Failure) else self.typed(value, type)

    def condition(self, node: bound.Node) -> bound.Node:
        try:
            return self.cast(node, pa.bool_())
        except BindError:
            raise BindError(f"a condition must be boolean, not {node.type}") from None

    def unify(self, nodes: Sequence[bound.Node], where: str) -> list[bound.Node]:
        """`nodes`, cast to their common type. `where` names the operator or form that needs it."""
        arguments = [self._arguments[node] for node in nodes]
        comparing = where in (*COMPARISONS, "IN", "BETWEEN")
        type = common_type(arguments, comparing)
        if type is None and where in (*EQUALITIES, "IN"):
            # Text is tested for equality with anything, by reading it as the other type.
            type = common_type([a for a in arguments if a.type != pa.string()], comparing)
        if type is None:
            listed = " and ".join(dict.fromkeys(str(argument.type) for argument in arguments))
            raise BindError(f'"{where}" cannot mix {listed}. Add a CAST.')
        return [self.cast(node, type) for node in nodes]

    def operator(self, name: str, *args: bound.Node) -> bound.Node:
        operands = self.unify(args, name) if name in COMPARISONS else args
        return self.call(DEFAULT.function(name, builtin=True), operands)

    def call(
        self,
        function: Function[..., Any],
        args: Sequence[bound.Node],
        names: tuple[str, ...] = (),
        result: pa.DataType | None = None,
    ) -> bound.Node:
        arguments = [self._arguments[arg] for arg in args]
        choice = function.choose(tuple(arguments), names, result)
        cast = [self.cast(arg, type) for arg, type in zip(args, choice.types)]
        constants = {}
        is_null = False
        for at in choice.bakeable:
            slot = choice.slots[at]
            if not arguments[at].is_constant:
                continue
            value = self.value_of(cast[at])
            if isinstance(value, Failure):
                if slot.constant:
                    return self._call_with_failing(function, args, names, result, at, value)
            elif value is not None or slot.optional:
                constants[at] = value
            elif slot.constant:
                is_null = True
        pairs = zip(choice.slots, choice.types)
        if is_null or any(family(type) == "null" and not slot.optional for slot, type in pairs):
            return self.typed(None, pa.null() if choice.result is None else choice.result)
        try:
            resolved = specialize(choice, constants)
        except OtherConstants:
            if not (others := function.without(choice)):
                raise
            return self.call(others, args, names, result)
        varying = tuple(arg for at, arg in enumerate(cast) if at not in constants)
        return self.note(bound.Call(resolved.result, varying, resolved))

    def _call_with_failing(
        self,
        function: Function[..., Any],
        args: Sequence[bound.Node],
        names: tuple[str, ...],
        result: pa.DataType | None,
        at: int,
        failure: Failure,
    ) -> bound.Node:
        """Another overload may take a failing constant as it would a column, and fail by row."""
        self._arguments[args[at]] = self._arguments[args[at]]._replace(is_constant=False)
        try:
            return self.call(function, args, names, result)
        except BindError:
            call = describe_call(failure.call.function, failure.args)
            problem = f"{function.name} needs a constant, but {call} failed: {failure.exception}"
            raise BindError(problem) from failure.exception

    def any_of(self, conditions: Sequence[bound.Node]) -> bound.Node:
        if len(conditions) < 2:
            return conditions[0] if conditions else self.typed(False, pa.bool_())
        return self.note(bound.Or(pa.bool_(), tuple(conditions)))

    def member(
        self, value: bound.Node, candidates: Sequence[bound.Node], plain: Sequence[Any] = ()
    ) -> bound.Node:
        """`value IN (candidates)`: one lookup for many constants, and `=` for all else.

        `plain` holds more candidates: many ints or many strs, which need no node each.
        """
        # The least and the greatest have as much say in the common type as all of them.
        ends = [self.literal(end(plain)) for end in (min, max) if plain]
        value, *candidates = self.unify([value, *candidates, *ends], "IN")
        type = self._arguments[value].type
        members: list[Any] = []
        others, is_scalar = [], not pa.types.is_nested(type)
        if ends and family(type) == family(ends[0].type) == "string":
            members = [text.encode() for text in plain]
        elif ends and family(type) == family(ends[0].type) == "integer":
            members = list(plain)
        else:
            candidates += [self.cast(self.literal(item), type) for item in plain]
        for candidate in candidates:
            constant = is_scalar and self._arguments[candidate].is_constant
            if constant and not isinstance(stored := self.value_of(candidate), Failure):
                members.append(stored)
            else:
                others.append(candidate)
        if len(members) <= (1 if family(type) in ("string", "binary") else _LONGEST_OR):
            return self.any_of([self.operator("=", value, other) for other in candidates])
        present = self.typed([member for member in members if member is not None], pa.list_(type))
        tests = [self.operator("in", value, present)]
        if None in members:
            tests.append(self.typed(None, pa.bool_()))
        return self.any_of(tests + [self.operator("=", value, other) for other in others])


def _is_pure(node: bound.Node) -> bool:
    if isinstance(node, bound.Call):
        # Whether another user's function is volatile is known only once it is compiled.
        function = node.function
        return function.volatile is False or (function.volatile is None and function.strict)
    return not isinstance(node, bound.Column)


def _literal_type(value: Any) -> pa.DataType:
    if type(value) in _PLAIN_TYPES:
        return _PLAIN_TYPES[type(value)]
    if isinstance(value, int):
        return integer_type(value)
    if not isinstance(value, Decimal):
        raise BindError(f"{value!r} needs a type to be a literal")
    exponent = value.as_tuple().exponent
    if not isinstance(exponent, int):
        return pa.float64()
    scale = max(-exponent, 0)
    precision = max(value.adjusted() + 1, 1) + scale
    if precision == MAX_PRECISION + 1 and value.adjusted() < 0:
        precision = scale
    return pa.decimal128(precision, scale) if precision <= MAX_PRECISION else pa.float64()
