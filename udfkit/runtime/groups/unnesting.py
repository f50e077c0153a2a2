"""The step of `unnest`: from rows to one row for each item of their lists."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfkit.errors import BindError
from udfkit.expr import nodes
from udfkit.expr.nodes import Expr
from udfkit.expr.render import render
from udfkit.runtime.groups.columns import take, take_ascending
from udfkit.runtime.groups.launch import Array
from udfkit.runtime.groups.steps import Inputs, Outputs, Rows
from udfkit.runtime.recipe import is_unnest
from udfkit.stored import family


class Unnesting:
    """Takes apart the lists of the innermost `unnest`s, side by side, and repeats other columns."""

    def __init__(self, schema: pa.Schema, outputs: Outputs) -> None:
        self.inputs = Inputs(schema)
        self._lists: dict[str, str] = {}
        """From the name of each column of lists, to that of its items."""
        self._repeated: dict[str, None] = {}
        self.rest = {name: nodes.substitute(tree, self._rule) for name, tree in outputs.items()}
        self.schema = pa.schema(
            [(name, self.inputs.type(name)) for name in self._repeated]
            + [(items, self.inputs.type(name).value_type) for name, items in self._lists.items()]
        )

    def _rule(self, node: Expr) -> Expr | None:
        if isinstance(node, nodes.Column):
            self._repeated[name := self.inputs.add(node)] = None
            return nodes.Column((name,))
        if not is_unnest(node) or sum(map(is_unnest, nodes.walk(node))) > 1:
            return None
        if len(node.args) != 1 or node.names:  # type: ignore[attr-defined]
            raise BindError("unnest takes 1 unnamed argument")
        name = self.inputs.plain(node.args[0])
        if family(self.inputs.type(name)) != "list":
            raise BindError(f"unnest takes a list or a generator, not {self.inputs.type(name)}")
        if name not in self._lists:
            self._lists[name] = self.inputs.reserve(render(node))
        return nodes.Column((self._lists[name],))

    def __call__(self, rows: Rows, threads: int | None) -> Rows:
        lists = [rows.table[name] for name in self._lists]

        @functools.cache
        def parents() -> Array:
            longest = functools.reduce(np.maximum, map(_lengths, lists))
            return np.repeat(np.arange(len(longest)), longest)

        repeated = [take_ascending(rows.table[name], parents()) for name in self._repeated]
        items = [_padded(each, parents()) if lists[1:] else pc.list_flatten(each) for each in lists]
        table, group = pa.table(repeated + items, schema=self.schema), rows.group
        return rows.picked(table, parents, group and (lambda row: group(parents()[row])))


def _lengths(lists: pa.ChunkedArray) -> Array:
    lengths: Array = pc.list_value_length(lists).fill_null(0).to_numpy()
    return lengths


def _padded(lists: pa.ChunkedArray, parents: Array) -> pa.ChunkedArray:
    """The items of lists, with nulls after those of one that is shorter than another of its row."""
    is_past = np.arange(len(parents)) - parents.searchsorted(parents) >= _lengths(lists)[parents]
    return take(pc.list_flatten(lists), np.cumsum(~is_past) - 1, is_past)
