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
from udfkit.lower import freeze
from udfkit.registry import DEFAULT, Function
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.definition import Definition


class Recipe:
    """Unbound trees and their schema, with the functions that they meant when compiled."""

    def __init__(
        self, schema: pa.Schema, outputs: Mapping[str, nodes.Expr], where: nodes.Expr | None
    ) -> None:
        self._schema, self._outputs, self._where = schema, outputs, where
        self._functions: dict[Any, Function[..., Any] | None] = {}
        self._context: decimal.Context | None = None

    def bind(self) -> bound.Query:
        return bind(self._schema, self._outputs, self._where)

    def keep(self, compiler: LoweredFunctions) -> None:
        """Note what each name means today, and what the functions that `compiler` froze read."""
        self._context = compiler.context
        live = [f.body for f, compiled in compiler.functions.items() if not compiled.instance]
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

        outputs = {name: self._pinned(tree) for name, tree in self._outputs.items()}
        arguments = self._schema, outputs, self._where and self._pinned(self._where)
        return pickling.reduce(_remake, self._context, make, arguments, options)

    def _calls(self) -> Iterator[nodes.Call]:
        for root in filter(None, (self._where, *self._outputs.values())):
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


def _key(call: nodes.Call) -> Any:
    return call.function or (call.name, call.builtin)


def _frozen(definition: Definition, live: list[Any]) -> Definition:
    """A function that runs in CPython reads its globals as they are, here and in a pickle."""
    if definition.builtin or definition.batch or definition.body in live:
        return definition
    twin = copy.copy(definition)  # With the signature that it has read.
    parts = {name: getattr(definition, name) for name in ("body", "prepare", "returns")}
    vars(twin).update(freeze(parts, classes=False))  # A class may have to be sent by its name.
    return twin


def _remake(
    context: decimal.Context, make: Callable[..., Any], arguments: Any, options: dict[str, Any]
) -> Any:
    with decimal.localcontext(context):
        return make(*arguments, **options)
