"""What every step is made of: the expressions that it reads, and the rows that it is given."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

import pyarrow as pa

from udfkit.errors import BindError, EvaluationError
from udfkit.expr import bound, nodes
from udfkit.expr.bind import Binder
from udfkit.expr.render import render
from udfkit.optimize.display import shorten
from udfkit.runtime.executable import Executable
from udfkit.runtime.groups.columns import LARGE
from udfkit.runtime.groups.launch import Array
from udfkit.stored import family, logical

Outputs = Mapping[str, nodes.Expr]
Compile = Callable[[str, bound.Query], Executable]
"""Compiles one of a plan's queries, under a title for `explain`."""
Run = Callable[[pa.Table, int | None], pa.Table]
"""Runs a query on a table, with so many threads."""

_LONGEST_NAME = 60


class Rows(NamedTuple):
    """A table on its way through the steps."""

    table: pa.Table
    origins: Callable[[], Array] | None = None
    """Gives the input's row that each comes from, unless that is the row of the same number."""
    group: Callable[[int], str] | None = None
    """Names the group that a row stands for."""

    def run(self, query: Run, threads: int | None) -> pa.Table:
        """Run a query on them. Its error speaks of the input."""
        try:
            return query(self.table, threads)
        except EvaluationError as error:
            origins = () if self.origins is None else self.origins()
            row = int(origins[error.row]) if len(origins) else error.row
            call = error.call + (self.group(error.row) if self.group else "")
            raise EvaluationError(row, call, error.reason) from error.__cause__

    def picked(
        self, table: pa.Table, picks: Callable[[], Array], group: Callable[[int], str] | None = None
    ) -> Rows:
        """A table whose rows come from those of this one that `picks` gives."""
        earlier = self.origins

        def origins() -> Array:
            known = earlier() if earlier else ()
            return known[picks()] if len(known) else picks()  # No rows may still make a group.

        return Rows(table, origins, group)


class Inputs:
    """The expressions that a step needs of each row. Each is computed once, under a name."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema, self.binder = schema, Binder(schema)
        self.outputs: dict[str, bound.Node] = {}
        self._names: dict[nodes.Expr, str] = {}
        self._taken = {name.lower() for name in schema.names}

    def add(self, expr: nodes.Expr) -> str:
        """The name of the column that holds an expression. A bare column passes as it is."""
        if expr not in self._names:
            node = self.binder.output(expr)
            name = node.name if isinstance(node, bound.Column) else self.reserve(render(expr))
            self._names[expr], self.outputs[name] = name, node
        return self._names[expr]

    def plain(self, expr: nodes.Expr) -> str:
        """Like `add`, but the column has the plain layout of its type."""
        node = self.binder.bind(expr)
        return self.add(expr if _is_plain(self._type_of(node)) else nodes.Coalesce((expr,)))

    def key(self, expr: nodes.Expr) -> str:
        """Like `plain`, for a value that is hashed or sorted. A dictionary is as good."""
        type = self._type_of(self.binder.bind(expr))
        if pa.types.is_nested(logical(type)):
            raise BindError(f"cannot group or order by {render(expr)}: it is a {logical(type)}")
        is_encoded = family(type) == "dictionary" and _is_plain(type.value_type)
        return self.add(expr) if is_encoded else self.plain(expr)

    def type(self, name: str) -> pa.DataType:
        return self._type_of(self.outputs[name])

    def column(self, expr: nodes.Expr) -> nodes.Column:
        return nodes.Column((self.add(expr),))

    def reserve(self, text: str) -> str:
        """A name that reads like `text`, and that no other column has."""
        name = new_name(text.replace("system.main.", ""), self._taken)
        self._taken.add(name.lower())
        return name

    def query(self) -> bound.Query:
        return bound.Query(self.schema, self.outputs)

    def _type_of(self, node: bound.Node) -> pa.DataType:
        return self.schema.field(node.index).type if isinstance(node, bound.Column) else node.type


def new_name(text: str, taken: Container[str]) -> str:
    """`taken` is in lower case."""
    name = shorten(text, _LONGEST_NAME)
    while name.lower() in taken:
        name += "'"
    return name


def _is_plain(type: pa.DataType) -> bool:
    return type == logical(type) or (
        family(type) in ("string", "binary") and type in LARGE.values()
    )
