"""What is known of a subtree on every row, from the schema and from its functions' code."""

from typing import NamedTuple

import pyarrow as pa

from udfkit.expr import bound
from udfkit.layouts import layout_of
from udfkit.native import run_started
from udfkit.registry.compiled import LoweredFunctions
from udfkit.registry.resolved import Resolved


class Fact(NamedTuple):
    can_be_null: bool
    can_fail: bool
    is_volatile: bool
    """Whether it has a call that must run once for each row that reaches it."""

    @property
    def is_droppable(self) -> bool:
        """Whether nothing but its value can show that it ran."""
        return not self.can_fail and not self.is_volatile


class Facts:
    """Works out a node's `Fact` when first asked, for users' functions as for built-ins."""

    def __init__(self, schema: pa.Schema, compiler: LoweredFunctions) -> None:
        self.schema, self.compiler = schema, compiler
        self._known: dict[bound.Node, Fact] = {}

    def __call__(self, root: bound.Node) -> Fact:
        known, pending = self._known, [root]
        while pending:
            if (node := pending.pop()) in known:
                continue
            if unknown := [arg for arg in node.args if arg not in known]:
                pending += node, *unknown
            else:
                known[node] = self._derive(node, [known[arg] for arg in node.args])
        return known[root]

    def is_volatile(self, node: bound.Node) -> bool:
        """Of the node alone. The clock is not: it stands still for the length of a run."""
        if not isinstance(node, bound.Call) or node.function.volatile is False:
            return False
        return self.compiler(node.function).is_volatile and not reads_clock(node.function)

    def _derive(self, node: bound.Node, args: list[Fact]) -> Fact:
        nulls, can_fail = [arg.can_be_null for arg in args], any(arg.can_fail for arg in args)
        match node:
            case bound.Literal():
                can_be_null = node.value is None
            case bound.Column():
                # A dictionary's entries may be null whatever its field says.
                type = self.schema.field(node.index).type
                can_be_null = node.nullable or layout_of(type).hides_nulls or type == pa.null()
            case bound.Call(function=function):
                compiled = self.compiler(function)
                can_be_null = (function.may_return_null and compiled.can_be_null) or any(
                    is_null and not p.optional for is_null, p in zip(nulls, function.parameters)
                )
                can_fail |= compiled.can_fail
            case bound.Case():
                can_be_null = any(nulls[1::2]) or nulls[-1]
            case bound.Coalesce():
                can_be_null = all(nulls)
            case bound.IsNull():
                can_be_null = False
            case bound.Try():
                can_be_null, can_fail = nulls[0] or can_fail, False
            case _:
                can_be_null = any(nulls)
        is_volatile = self.is_volatile(node) or any(arg.is_volatile for arg in args)
        return Fact(can_be_null, can_fail, is_volatile)


def reads_clock(function: Resolved) -> bool:
    """Whether it is a built-in such as `now`, which is volatile only from one run to the next."""
    body = function.body
    if not (function.builtin and function.volatile and body):
        return False
    return any(body.__globals__.get(name) is run_started for name in body.__code__.co_names)
