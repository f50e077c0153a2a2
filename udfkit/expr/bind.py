"""Binds a tree to a schema: resolves its names, types every node, and writes out each cast."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeGuard

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import bound, forms, nodes
from udfkit.expr.bind_calls import COMPARISONS, Typer
from udfkit.expr.lambdas import TAKERS
from udfkit.expr.render import render
from udfkit.expr.sql import AGGREGATES
from udfkit.expr.sql.types import write_flat_type, write_type
from udfkit.registry import DEFAULT, Function, Registry
from udfkit.registry.namespaces import did_you_mean
from udfkit.stored import JSON, family, is_supported, logical

Args = list[bound.Node]
_LONGEST_LISTING = 12
"""The most columns that an error lists."""
_LONG_LIST = 64
"""From this many on, the plain literals of an IN get no node each."""


def bind(
    schema: pa.Schema,
    outputs: Mapping[str, nodes.Expr],
    where: nodes.Expr | None = None,
    registry: Registry = DEFAULT,
) -> bound.Query:
    """The query that these expressions make over `schema`.

    A bound `Column` has the logical type of its field; the schema keeps the layout.
    """
    binder = Binder(schema, registry)
    condition = None if where is None else binder.condition(binder.bind(where))
    return bound.Query(schema, {n: binder.output(e) for n, e in outputs.items()}, condition)


def mentioned(trees: Iterable[nodes.Expr]) -> set[str]:
    """In lower case, each name of a column that these trees could be bound to."""
    walked = (node for tree in trees for node in nodes.walk(tree))
    paths = {node.path for node in walked if isinstance(node, nodes.Column)}
    return {name.lower() for path in paths for name in (path[0], ".".join(path))}


class Binder(Typer):
    def __init__(self, schema: pa.Schema, registry: Registry = DEFAULT) -> None:
        super().__init__()
        self._schema, self._registry = schema, registry
        self._columns: dict[int, bound.Node] = {}
        self._parameters: dict[str, bound.Node] = {}
        """Those of the lambdas around the node being bound, by their names in lower case."""

    def output(self, expr: nodes.Expr) -> bound.Node:
        """Like `bind`, but a bare column may have any type: it only passes through."""
        if _is_bare_column(expr):
            return self.column(expr.path[0])
        return self.bind(expr)

    def bind(self, root: nodes.Expr) -> bound.Node:
        """A subtree that is written twice is bound twice, so that a volatile call runs twice."""
        done: Args = []
        stack: list[tuple[nodes.Expr, int | None]] = [(root, None)]
        while stack:
            expr, first = stack.pop()  # Where its arguments start in `done`, once they are bound.
            if type(expr) not in RULES:
                raise _misplaced(render(expr))
            if isinstance(expr, nodes.IsNull) and _is_bare_column(expr.args[0]):
                done.append(self._is_null(expr, [self._named(expr.args[0].path[0])]))
            elif first is not None or not expr.args or _is_lambda(expr) or _has_lambda(expr):
                first = len(done) if first is None else first
                done[first:] = [RULES[type(expr)](self, expr, done[first:])]
            else:
                stack.append((expr, len(done)))
                operands = _split_in(expr)[0] if isinstance(expr, nodes.In) else expr.args
                stack.extend((arg, None) for arg in reversed(operands))
        return done[0]

    def column(self, name: str) -> bound.Node:
        index = self._schema.get_field_index(name)
        if isinstance(name, nodes.Namesake):
            index = self._schema.get_all_field_indices(name)[name.nth]
        elif index < 0:
            index = self._inexact(name)
        if index not in self._columns:
            field = self._schema.field(index)
            name = name if isinstance(name, nodes.Namesake) else field.name
            self._columns[index] = self.note(
                bound.Column(logical(field.type), (), name, index, field.nullable)
            )
        return self._columns[index]

    @cached_property
    def _by_lower_name(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, name in enumerate(self._schema.names):
            places[name.lower()].append(index)
        return dict(places)

    def _inexact(self, name: str) -> int:
        places = self._by_lower_name.get(name.lower(), [])
        if len(places) == 1:
            return places[0]
        names = self._schema.names
        if places:
            listed = " and ".join(f'"{names[place]}"' for place in places)
            raise BindError(f'the column "{name}" is ambiguous: the schema has {listed}')
        hint = did_you_mean(name, names)
        if not hint and not name.isidentifier():
            hint = " Double quotes name a column; text goes in single quotes."
        if not hint and 0 < len(names) <= _LONGEST_LISTING:
            hint = " The columns are " + ", ".join(f'"{known}"' for known in names) + "."
        raise BindError(f'no column "{name}".{hint}')

    def _named(self, name: str) -> bound.Node:
        return self._parameters.get(name.lower()) or self.column(name)

    def _column(self, expr: nodes.Column, _: Args) -> bound.Node:
        name, *fields = expr.path
        if fields and not any(name.lower() in n for n in (self._parameters, self._by_lower_name)):
            dotted = ".".join(expr.path)
            if dotted.lower() in self._by_lower_name:
                name, fields = dotted, []
        node = self._named(name)
        if not is_supported(node.type):
            raise BindError(
                f'the column "{name}" has type {node.type}, which can pass through a plan and be '
                "asked IS NULL, but cannot be used in any other expression"
            )
        for field in fields:
            if family(node.type) == "map":
                node = self.operator("map_extract_value", node, self.literal(field))
                continue
            if family(node.type) != "struct" and node.type != JSON:
                raise BindError(f'cannot read the field "{field}" of {node.type}: not a struct')
            node = self.operator(".", node, self.literal(field))
        return node

    def _literal(self, expr: nodes.Literal, _: Args) -> bound.Node:
        if expr.type is None:
            return self.literal(expr.value)
        return self.typed(expr.value, _supported(expr.type))

    def _call(self, expr: nodes.Call, args: Args) -> bound.Node:
        name = expr.name.lower()
        is_taker = name in TAKERS and not (expr.function or self._registry.get(name, expr.builtin))
        if _has_lambda(expr) or is_taker:
            return self._call_with_lambda(expr)
        if expr.function is not None:
            return self.call(expr.function, args, expr.names)
        if expr.name in COMPARISONS:
            return self.operator(expr.name, *args)
        if expr.name == "!":
            return self.operator("!", *map(self.condition, args))
        if name in FORMS and not self._registry.get(expr.name, expr.builtin):
            arity, rule = FORMS[name]
            if expr.names or len(args) != arity:
                raise BindError(f"{expr.name} takes {arity} unnamed argument(s)")
            return rule(self, expr, args)
        return self.call(self._function(expr), args, expr.names)

    def _function(self, expr: nodes.Call) -> Function[..., Any]:
        if function := self._registry.get(expr.name, expr.builtin):
            return function
        name = expr.name.lower()
        if name in AGGREGATES:
            across = {"max": "greatest", "min": "least"}.get(name)
            raise _misplaced(f"{name}(...)", f' Did you mean "{across}"?' if across else "")
        if name == "unnest":
            raise BindError("unnest(...) can only be in a plan's output, outside any aggregate")
        known = (*self._registry.functions(), *forms.SPECIAL_FORMS, *FORMS, *TAKERS)
        raise BindError(f'no function "{expr.name}".{did_you_mean(name, known)}')

    def _call_with_lambda(self, expr: nodes.Call) -> bound.Node:
        if expr.name.lower() not in TAKERS:
            if expr.function is None and expr.name.lower() not in FORMS:
                self._function(expr)  # A misspelt name is the likelier fault.
            raise BindError(f"{expr.name} takes no lambda")
        rule, most = TAKERS[expr.name.lower()]
        if expr.names or len(expr.args) not in (2, most) or not _is_lambda(expr.args[1]):
            raise BindError(f"{expr.name} takes a list, then a lambda such as `lambda x: x + 1`")
        try:
            items, *others = map(self.bind, (expr.args[0], *expr.args[2:]))
            if family(items.type) == "null":
                return items
            if family(items.type) != "list":
                raise BindError(f"{expr.name} takes a list, not {items.type}")
            return self.note(rule(self, partial(self._body, expr.args[1]), items, *others))
        except RecursionError:
            raise BindError("calls that take a lambda are nested too deeply") from None

    def _body(self, function: Any, *types: pa.DataType) -> tuple[list[bound.Column], bound.Node]:
        """The last of `types` is the index's, which a lambda need not take."""
        names, most = function.parameters, len(types)
        if len(names) not in (most - 1, most):
            raise BindError(f"the lambda must have {most - 1} or {most} parameters")
        pairs = zip((*names, "index"), types)
        parameters = [bound.Column(type, (), name, -1, True) for name, type in pairs]
        outer = self._parameters
        self._parameters = outer | {n.lower(): self.note(p) for n, p in zip(names, parameters)}
        try:
            return parameters, self.bind(function.args[0])
        finally:
            self._parameters = outer

    def _cast(self, expr: nodes.Cast, args: Args) -> bound.Node:
        [source] = args
        node = self.cast(source, _supported(expr.type))
        if node is source:
            # A literal that is cast to its own type no longer gives way to its context.
            is_literal = isinstance(node, bound.Literal)
            return self.typed(self.value_of(node), node.type) if is_literal else node
        if not expr.lenient or isinstance(node, bound.Literal):
            return node
        # TRY_CAST forgives the cast alone: its argument's failure comes through the condition.
        attempt = self._attempt(source, node.type)
        if not source.args and not isinstance(source, bound.Call):
            return attempt
        return self._case(expr, [self._is_null(expr, args), self.typed(None, node.type), attempt])

    def _attempt(self, source: bound.Node, type: pa.DataType) -> bound.Node:
        """`source` as `type`, with null for each item or field that does not convert."""
        target = logical(type)
        if self.argument(source).type == target:
            return source
        if source.type == JSON and pa.types.is_nested(target):
            structure = self.operator("to_json", self.literal(write_type(target)))
            return self.operator("json_transform", source, structure)
        if family(source.type) == family(target) == "list":

            def each(item: pa.DataType, index: pa.DataType) -> tuple[list[Any], bound.Node]:
                both = [bound.Column(t, (), n, -1, True) for n, t in (("x", item), ("i", index))]
                return both, self._attempt(self.note(both[0]), target.value_type)

            return self.note(TAKERS["list_transform"][0](self, each, source))
        if family(source.type) == family(target) == "struct":
            names = tuple(field.name for field in target)
            if names == tuple(field.name for field in source.type):
                fields = [self.operator(".", source, self.literal(name)) for name in names]
                parts = [self._attempt(f, wanted.type) for f, wanted in zip(fields, target)]
                packed = self.call(DEFAULT.function("struct_pack", builtin=True), parts, names)
                missing = self.note(bound.IsNull(pa.bool_(), (source,)))
                return self.note(bound.Case(target, (missing, self.typed(None, target), packed)))
        return self.note(bound.Try(target, (self.cast(source, target),)))

    def _typeof(self, _: nodes.Expr, args: Args) -> bound.Node:
        return self.literal(write_type(logical(args[0].type), _as_duckdb_prints))

    def _cast_to_type(self, _: nodes.Expr, args: Args) -> bound.Node:
        return self.cast(args[0], args[1].type)

    def _date(self, _: nodes.Expr, args: Args) -> bound.Node:
        return self.cast(args[0], pa.date32())

    def _case(self, _: nodes.Expr, args: Args) -> bound.Node:
        otherwise, *results = self.unify([args[-1], *args[1:-1:2]], "CASE")
        conditions = map(self.condition, args[:-1:2])
        branches = [node for pair in zip(conditions, results) for node in pair]
        return self.note(bound.Case(logical(otherwise.type), (*branches, otherwise)))

    def _coalesce(self, _: nodes.Expr, args: Args) -> bound.Node:
        args = self.unify(args, "COALESCE")
        return self.note(bound.Coalesce(logical(args[0].type), tuple(args)))

    def _nullif(self, expr: nodes.Expr, args: Args) -> bound.Node:
        null = self.typed(None, args[0].type)
        return self._case(expr, [self.operator("=", *args), null, args[0]])

    def _connective(self, expr: nodes.Expr, args: Args) -> bound.Node:
        kind = bound.And if isinstance(expr, nodes.And) else bound.Or
        return self.note(kind(pa.bool_(), tuple(map(self.condition, args))))

    def _is_null(self, _: nodes.Expr, args: Args) -> bound.Node:
        return self.note(bound.IsNull(pa.bool_(), tuple(args)))

    def _between(self, _: nodes.Expr, args: Args) -> bound.Node:
        value, low, high = self.unify(args, "BETWEEN")
        tests = self.operator(">=", value, low), self.operator("<=", value, high)
        return self.note(bound.And(pa.bool_(), tests))

    def _in(self, expr: nodes.In, args: Args) -> bound.Node:
        return self.member(args[0], args[1:], _split_in(expr)[1])

    def _try(self, _: nodes.Expr, args: Args) -> bound.Node:
        return self.note(bound.Try(logical(args[0].type), tuple(args)))

    def _lambda(self, _: nodes.Lambda, __: Args) -> bound.Node:
        """A lambda's body is not bound beforehand: only its caller knows the parameters' types."""
        raise BindError("a lambda can only be an argument of a function that takes one")


def _misplaced(what: str, hint: str = "") -> BindError:
    return BindError(
        f"{what} needs a group of rows. An aggregate goes in a plan's output, with group_by= or "
        f"OVER (...), and not in a condition, a key or another aggregate.{hint}"
    )


def _split_in(expr: nodes.In) -> tuple[Sequence[nodes.Expr], list[Any]]:
    """The arguments to bind; and of a long list, the values of its plain integers or strings."""
    if len(expr.args) > _LONG_LIST:
        for kind in (int, str):
            rest, plain = [expr.args[0]], []
            for arg in expr.args[1:]:
                if isinstance(arg, nodes.Literal) and type(arg.value) is kind and arg.type is None:
                    plain.append(arg.value)
                else:
                    rest.append(arg)
            if len(plain) >= _LONG_LIST:
                return rest, plain
    return expr.args, []


def _as_duckdb_prints(type: pa.DataType) -> str:
    name = write_flat_type(type)
    if pa.types.is_decimal128(type):
        return name.replace(" ", "")
    return {'"null"': '"NULL"', "TIMESTAMPTZ": "TIMESTAMP WITH TIME ZONE"}.get(name, name)


def _is_bare_column(expr: nodes.Expr) -> TypeGuard[nodes.Column]:
    return isinstance(expr, nodes.Column) and len(expr.path) == 1


def _is_lambda(expr: nodes.Expr) -> bool:
    return isinstance(expr, nodes.Lambda)


def _has_lambda(expr: nodes.Expr) -> bool:
    return isinstance(expr, nodes.Call) and any(map(_is_lambda, expr.args))


def _supported(type: pa.DataType) -> pa.DataType:
    if not is_supported(type):
        raise BindError(f"expressions cannot have the type {type}")
    return type


Rule = Callable[[Binder, Any, Args], bound.Node]
RULES: dict[type, Rule] = {
    nodes.Column: Binder._column,
    nodes.Literal: Binder._literal,
    nodes.Call: Binder._call,
    nodes.Cast: Binder._cast,
    nodes.Case: Binder._case,
    nodes.Coalesce: Binder._coalesce,
    nodes.And: Binder._connective,
    nodes.Or: Binder._connective,
    nodes.IsNull: Binder._is_null,
    nodes.Between: Binder._between,
    nodes.In: Binder._in,
    nodes.Try: Binder._try,
    nodes.Lambda: Binder._lambda,
}
FORMS: dict[str, tuple[int, Rule]] = {
    "cast_to_type": (2, Binder._cast_to_type),
    "date": (1, Binder._date),
    "nullif": (2, Binder._nullif),
    "typeof": (1, Binder._typeof),
}
"""Calls that stand for other nodes, unless a user's function has the name: arity, and rule."""
