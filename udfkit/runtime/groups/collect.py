"""Finds the calls that collect a row's values, and writes them as calls on a row of lists."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import bound, forms, nodes
from udfkit.expr.bind import Binder
from udfkit.expr.nodes import Call, Column, Expr
from udfkit.expr.render import render
from udfkit.registry.coercion import Argument
from udfkit.registry.definition import Slot
from udfkit.registry.inferred import is_inferred
from udfkit.registry.overloads import Choice
from udfkit.registry.python_kinds import List
from udfkit.runtime.groups import aggregates, totals
from udfkit.runtime.groups.aggregates import builtin_name, call_in, function_of
from udfkit.runtime.groups.columns import LARGE
from udfkit.runtime.groups.steps import Inputs, Outputs, new_name
from udfkit.stored import family, logical

_UNCOLLECTED = "has a value for each row, but it is not a key, and no call collects it"


class Sort(NamedTuple):
    name: str
    descending: bool
    nulls_first: bool


class Selection(NamedTuple):
    """Which rows of a group make a call's lists, and in what order. It names the step's inputs."""

    order: tuple[Sort, ...]
    condition: str | None = None
    required: tuple[str, ...] = ()
    """A row is left out if one of these is null."""
    distinct: tuple[str, ...] = ()


class Source(NamedTuple):
    """What fills a column of the row of lists. With no `selection`, it is a key."""

    name: str
    selection: Selection | None = None
    form: str = "list"
    """Or what stands for the list: "count", "first", "last", or one of `totals`."""


class Collecting(NamedTuple):
    """A call that collects, written for the row of lists."""

    value: Expr
    selection: Selection
    choice: Choice | None = None
    """The overload that takes the lists."""


class Collector:
    """Rewrites expressions over a group's rows as expressions over one row of lists and keys.

    The built-ins that `totals` has are columns of that row too. It has fewer if it `is_sliding`:
    if a list is a frame that need not start where its group does.
    """

    def __init__(
        self, inputs: Inputs, keys: Sequence[Expr], order: Sequence[nodes.SortKey] = ()
    ) -> None:
        self.inputs, self.is_sliding = inputs, False
        self.keys = {self._exact(key): inputs.key(key) for key in keys}
        self.order = self._sorts(order)
        self.fields: dict[Source, pa.Field] = {}
        self._lifted: dict[Expr, Expr] = {}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self.fields.values())

    def query(self, outputs: Outputs) -> bound.Query:
        """That of expressions which are already lifted."""
        binder = Binder(self.schema)
        return bound.Query(self.schema, {name: binder.output(e) for name, e in outputs.items()})

    def lift(self, expr: Expr) -> Expr:
        if expr not in self._lifted:
            self._lifted[expr] = nodes.substitute(expr, self.lifted)
        return self._lifted[expr]

    def lifted(self, node: Expr) -> Expr | None:
        """What stands for a key or for a call that collects. None, to look inside the node."""
        if (name := self.key_name(node)) is not None:
            return self._column(Source(name), self.inputs.type(name))
        found = self.collecting(node)
        return found and found.value

    def key_name(self, node: Expr) -> str | None:
        sizes = {key.size for key in self.keys}
        return self.keys.get(self._exact(node)) if node.size in sizes else None

    def collecting(self, node: Expr) -> Collecting | None:
        """The node as a call that collects, if it is one. BindError for a value of one row."""
        call = call_in(node)
        if isinstance(node, Column):
            self.inputs.binder.bind(node)
            raise BindError(
                f"{render(node)} {_UNCOLLECTED}. Give it to an aggregate such as first(...), or to "
                "a list parameter."
            )
        if not isinstance(call, Call) or not call.name.isidentifier():
            return None
        if name := builtin_name(call):
            return self._builtin(name, node, call)
        found = self._users(node, call)
        if found is None and call is not node:
            raise collects_nothing(call, "DISTINCT, ORDER BY or FILTER")
        return found

    def count(self, selection: Selection) -> Expr:
        return self._column(Source("*", selection, "count"), pa.int64())

    def _builtin(self, name: str, node: Expr, call: Call) -> Collecting:
        function = aggregates.function_for(name, call)
        if name == "count":
            return self._counting(node, call)
        if function is None:
            form = "first" if name == "any_value" else name
            selection, (value,) = self._select(node, call.args, [name == "any_value"])
            found = self._source(value, selection, form)
            return Collecting(nodes.Coalesce((found,)) if form == "list" else found, selection)
        listed = forms.builtin(function, *call.args)
        arguments = [self._row_argument(call.args[0]), *map(self._argument, call.args[1:])]
        if not (choice := _choose(listed, arguments, [0])):
            given = ", ".join(str(argument.type) for argument in arguments)
            raise BindError(f'no "{call.name}" takes ({given})')
        if family(arguments[0].type) == "null" and choice.result is not None:
            return Collecting(nodes.Literal(None, choice.result), Selection(self.order))
        return self._total(name, node, call.args[0]) or self._call(node, listed, choice, {0: True})

    def _total(self, name: str, node: Expr, value: Expr) -> Collecting | None:
        item, form = self._row_argument(value).type, "sum" if name == "avg" else name
        type = totals.type_of(form, item)
        if type is None or (name == "avg" and family(item) == "decimal"):
            return None
        if self.is_sliding and family(type) == "decimal":
            return None
        selection, (column,) = self._select(node, [value], [True])
        total = self._column(Source(column, selection, form), type)
        if name == "avg":
            total = forms.operator("/", nodes.Cast((total,), pa.float64()), self.count(selection))
        return Collecting(total, selection)

    def _counting(self, node: Expr, call: Call) -> Collecting:
        match call.args:
            case (
                Call(name="row", builtin=True) as row,
            ):  # It is never null, but its parts may be.
                values, is_required = row.args, False
            case values:
                is_required = True
        selection = self._select(node, values, [is_required] * len(values))[0]
        return Collecting(self.count(selection), selection)

    def _users(self, node: Expr, call: Call) -> Collecting | None:
        function = function_of(call)
        definitions = function.definitions if function else ()
        if not any(_can_collect(slot) for d in definitions for slot in d.signature.slots):
            return None
        rows = list(map(self._row_value, call.args))
        places = [at for at, argument in enumerate(rows) if argument]
        if not places:
            return None
        arguments = [row or self._argument(arg) for row, arg in zip(rows, call.args)]
        plain = _choose(call, arguments, [])
        typed = [at for at in places if family(arguments[at].type) != "null"]
        if plain and not all(is_inferred(plain.slots[at].kind) for at in typed):
            return None
        choice = _choose(call, arguments, places, must=not plain and len(definitions) == 1)
        if not choice:
            return None
        required = {at: _inner(choice.slots[at]).refuses_null_items for at in places}
        return self._call(node, call, choice, required)

    def _call(
        self, node: Expr, call: Call, choice: Choice, required: dict[int, bool]
    ) -> Collecting:
        """`required` has each collected argument's position, and whether a null is dropped."""
        values = [self._as_item(call.args[at], choice.types[at].value_type) for at in required]
        selection, names = self._select(node, values, list(required.values()))
        made = [self._source(name, selection, "list") for name in names]
        lists = dict(zip(required, made))
        args = tuple(lists.get(at) or self.lift(arg) for at, arg in enumerate(call.args))
        value: Expr = replace(call, args=args)
        if all(choice.slots[at].optional for at in required):
            value = nodes.Case((nodes.IsNull((made[0],)), forms.NULL, value))
        return Collecting(value, selection, choice)

    def _as_item(self, value: Expr, type: pa.DataType) -> Expr:
        """Cast once for each row, and not once for each list that the row is in."""
        return value if self._row_argument(value).type == type else nodes.Cast((value,), type)

    def _select(
        self, node: Expr, values: Sequence[Expr], required: Sequence[bool]
    ) -> tuple[Selection, list[str]]:
        """The rows that a call's clauses select, and the input that holds each value."""
        selection, inputs, is_distinct = Selection(self.order), self.inputs, False
        if isinstance(node, nodes.Aggregate):
            (_, test, *order), is_distinct = node.args, node.distinct
            selection = selection._replace(order=self._sorts(order) + self.order)
            if test != forms.TRUE:
                truth = nodes.Case((test, forms.TRUE, nodes.Literal(False)))
                selection = selection._replace(condition=inputs.add(truth))
                # A row that is filtered out cannot fail.
                values = [nodes.Case((test, v, forms.NULL)) if v.args else v for v in values]
        names = list(map(inputs.plain, values))
        selection = selection._replace(
            required=tuple(name for name, needed in zip(names, required) if needed),
            distinct=tuple(map(inputs.key, values)) if is_distinct else (),
        )
        return selection, names

    def _source(self, name: str, selection: Selection, form: str) -> Expr:
        """An input's list, which is null if it is empty; or its first or its last item."""
        type = self.inputs.type(name)
        if form == "list":
            is_nullable = name not in selection.required or family(type) == "null"
            type = pa.list_view(pa.field("item", LARGE.get(type, type), is_nullable))
        return self._column(Source(name, selection, form), type)

    def _column(self, source: Source, type: pa.DataType) -> Expr:
        text = f"{source.form}({source.name})" if source.selection else source.name
        if source not in self.fields:
            taken = {field.name.lower() for field in self.fields.values()}
            self.fields[source] = pa.field(new_name(text, taken), type)
        return Column((self.fields[source].name,))

    def _sorts(self, keys: Sequence[Any]) -> tuple[Sort, ...]:
        return tuple(Sort(self.inputs.key(k.args[0]), k.descending, k.nulls_first) for k in keys)

    def _row_argument(self, expr: Expr) -> Argument:
        return Argument(logical(self.inputs.binder.bind(expr).type))

    def _argument(self, expr: Expr) -> Argument:
        """That of a value of the whole group."""
        lifted = self.lift(expr)
        binder = Binder(self.schema)
        return binder.argument(binder.bind(lifted))

    def _row_value(self, expr: Expr) -> Argument | None:
        """None for a key, a constant, an aggregate, or what is made of those."""
        keyless = nodes.substitute(expr, lambda n: None if self.key_name(n) is None else forms.NULL)
        inner = list(nodes.walk(keyless))
        if not any(isinstance(n, Column) for n in inner) or any(map(builtin_name, inner)):
            return None
        try:
            return self._row_argument(expr)
        except BindError as error:  # It may have a call that only a group's values fit.
            try:
                self.lift(expr)
            except BindError as other:
                raise (error if _UNCOLLECTED in str(other) else other) from None
            return None

    def _exact(self, expr: Expr) -> Expr:
        """With each column named as the schema names it."""

        def exact(node: Expr) -> Expr | None:
            if isinstance(node, Column):
                with contextlib.suppress(BindError):
                    column: Any = self.inputs.binder.column(node.path[0])
                    return Column((column.name, *node.path[1:]))
            return None

        return nodes.substitute(expr, exact)


def collects_nothing(value: Expr, clause: str) -> BindError:
    return BindError(
        f"{render(value)} collects nothing, and so takes no {clause}. An aggregate or a list "
        "parameter collects a value of each row, but not a key, a constant or another aggregate."
    )


def _choose(
    call: Call, arguments: Sequence[Argument], places: Sequence[int], must: bool = False
) -> Choice | None:
    """The overload that takes lists of the arguments at `places`, and the rest as they are."""
    function = function_of(call)
    assert function is not None
    given = (Argument(pa.list_(a.type)) if at in places else a for at, a in enumerate(arguments))
    try:
        return function.choose(tuple(given), call.names)
    except BindError:
        if must:
            raise
        return None


def _inner(slot: Slot) -> Any:
    return getattr(slot.kind, "inner", slot.kind)


def _can_collect(slot: Slot) -> bool:
    return isinstance(_inner(slot), List) or is_inferred(slot.kind)
