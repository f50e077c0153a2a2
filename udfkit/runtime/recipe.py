"""What a plan was made from, kept so that another process can make the same plan for its CPU."""

from __future__ import annotations

import copy
import decimal
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.expr import bound, nodes
from udfkit.expr.bind import bind
from udfkit.registry import DEFAULT, Function
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.definition import Definition


class Recipe:
    """Unbound trees and their schema, with the functions that they meant when compiled."""

    def __init__(
        self,
        schema: pa.Schema,
        outputs: Mapping[str, nodes.Expr],
        where: nodes.Expr | None,
        keys: Mapping[str, nodes.Expr] | None = None,
    ) -> None:
        self.schema, self.outputs, self.where, self.keys = schema, outputs, where, keys
        self._functions: dict[Any, Function[..., Any] | None] = {}
        self._context: decimal.Context | None = None

    @property
    def is_row_by_row(self) -> bool:
        """Whether it has no groups, windows or `unnest`, and so is one query."""
        walked = (node for tree in self.outputs.values() for node in nodes.walk(tree))
        return self.keys is None and not any(type(n) is nodes.Over or is_unnest(n) for n in walked)

    @property
    def definitions(self) -> list[Definition]:
        """Those that its calls may mean today."""
        functions = (
            call.function or DEFAULT.get(call.name, call.builtin) for call in self._calls()
        )
        return [each for function in functions if function for each in function.definitions]

    def bind(self) -> bound.Query:
        return bind(self.schema, self.outputs, self.where)

    def keep(self, compiler: LoweredFunctions) -> None:
        """Note what each name means today, and what the functions that `compiler` froze read."""
        self._context = compiler.context
        live = [f.body for f, compiled in compiler.functions.items() if not compiled.is_whole]
        for call in self._calls():
            if (key := _key(call)) not in self._functions:
                function = call.function or DEFAULT.get(call.name, call.builtin)
                if function is DEFAULT.get(call.name, builtin=True):
                    function = None
                self._functions[key] = function and Function(
                    [_frozen(definition, live) for definition in function.definitions],
                    function.name,
                )

    def reduce(self, make: Callable[..., Any], **options: Any) -> tuple[Any, ...]:
        """The `__reduce__` value of `make(schema, outputs, where, **options)`."""
        from udfkit.registry import pickling

        arguments = self.schema, self.pinned(self.outputs), self.where and self._pinned(self.where)
        if self.keys is not None:
            options["group_by"] = self.pinned(self.keys)
        return pickling.reduce(_remake, self._context, make, arguments, options)

    def pinned(self, trees: Mapping[str, nodes.Expr]) -> dict[str, nodes.Expr]:
        return {name: self._pinned(tree) for name, tree in trees.items()}

    def _calls(self) -> Iterator[nodes.Call]:
        for root in filter(None, (self.where, *self.outputs.values(), *(self.keys or {}).values())):
            yield from (node for node in nodes.walk(root) if isinstance(node, nodes.Call))

    def _pinned(self, root: nodes.Expr) -> nodes.Expr:
        """The tree, meaning the same whatever users' functions its receiver has."""
        done: dict[int, nodes.Expr] = {}
        for node in nodes.walk(root):
            changes: dict[str, Any] = {}
            if node.args:
                changes["args"] = tuple(done[id(arg)] for arg in node.args)
            if isinstance(node, nodes.Call):
                changes |= {"function": self._functions[_key(node)], "builtin": True}
            done[id(node)] = replace(node, **changes) if changes else node
        return done[id(root)]


def is_unnest(node: nodes.Expr) -> bool:
    """Whether it is SQL's `unnest`, and not a user's function of that name."""
    if type(node) is not nodes.Call or node.name != "unnest":
        return False
    return not (node.function or DEFAULT.get(node.name, node.builtin))


def _key(call: nodes.Call) -> Any:
    return call.function or (call.name, call.builtin)


def _frozen(definition: Definition, live: list[Any]) -> Definition:
    """A function that runs in CPython reads its globals as they are, here and in a pickle."""
    if definition.builtin or definition.batch or definition.body in live:
        return definition
    from udfkit.lower import freeze

    twin = copy.copy(definition)  # With the signature that it has read.
    parts = {name: getattr(definition, name) for name in ("body", "prepare", "returns")}
    vars(twin).update(freeze(parts, classes=False))  # A class may have to be sent by its name.
    return twin


def _remake(
    context: decimal.Context, make: Callable[..., Any], arguments: Any, options: dict[str, Any]
) -> Any:
    with decimal.localcontext(context):
        return make(*arguments, **options)
