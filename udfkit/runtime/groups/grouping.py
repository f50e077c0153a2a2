"""The step of `group_by`: from rows to one row for each group."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from udfkit.expr import nodes
from udfkit.expr.nodes import Expr
from udfkit.expr.render import render
from udfkit.runtime.groups.aggregates import builtin_name
from udfkit.runtime.groups.collect import Collector
from udfkit.runtime.groups.lists import Groups
from udfkit.runtime.groups.steps import Compile, Inputs, Outputs, Rows
from udfkit.runtime.recipe import is_unnest


class Grouping:
    """Computes all of the outputs but their windows and `unnest`s, which are left in `rest`."""

    def __init__(
        self, schema: pa.Schema, outputs: Outputs, keys: Sequence[Expr], compile: Compile
    ) -> None:
        self.inputs = Inputs(schema)
        self._collector = Collector(self.inputs, keys)
        self._computed: dict[str, Expr] = {}
        self.rest = {name: self._rewrite(tree, is_output=True) for name, tree in outputs.items()}
        self._keys, self._fields = list(self._collector.keys.values()), self._collector.fields
        title = f"Groups by {', '.join(self._keys)}" if keys else "One group"
        self._executable = compile(title, self._collector.query(self._computed))
        self.schema = self._executable.schema

    def __call__(self, rows: Rows, threads: int | None) -> Rows:
        return Groups(rows, self._keys, threads).run(self._executable, self._fields)

    def _rewrite(self, root: Expr, is_output: bool = False) -> Expr:
        def rule(node: Expr) -> Expr | None:
            if isinstance(node, nodes.Over):
                return self._beneath(node, 2 if isinstance(node.args[0], nodes.Aggregate) else 1)
            waits = any(isinstance(n, nodes.Over) or is_unnest(n) for n in nodes.walk(node))
            if waits and not builtin_name(node):
                return None
            # Any other part stays outside, where a CASE can keep it from failing.
            is_whole = (is_output and node is root) or isinstance(node, nodes.Try)
            lifted = self._collector.lift(node) if is_whole else self._collector.lifted(node)
            if lifted is None:
                return None
            self._computed[name := self.inputs.reserve(render(node))] = lifted
            return nodes.Column((name,))

        return nodes.substitute(root, rule)

    def _beneath(self, node: Expr, depth: int) -> Expr:
        """The call that OVER follows collects groups, so only its arguments are of one group."""
        if not node.args:
            return node if isinstance(node, nodes.Call) else self._rewrite(node)
        first, *others = node.args
        first = self._beneath(first, depth - 1) if depth else self._rewrite(first)
        return replace(node, args=(first, *map(self._rewrite, others)))
