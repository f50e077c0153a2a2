"""The items of --select, and the output columns that they stand for."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeGuard

import pyarrow as pa

from udfkit.errors import BindError, InputError
from udfkit.expr.bind import Binder
from udfkit.expr.nodes import Column, Expr
from udfkit.expr.sql import parse_select_item
from udfkit.expr.sql.tokens import END, Tokens
from udfkit.registry.namespaces import did_you_mean


@dataclass(frozen=True)
class Star:
    """`*`, or `path.*` for a struct's fields, less the names after `EXCLUDE`."""

    path: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()

    def pick(self, names: Sequence[str]) -> list[str]:
        dropped = set()
        for given in self.excluded:
            alike = [name for name in names if name.lower() == given.lower()]
            if not alike:
                raise BindError(f'no column "{given}" to exclude.{did_you_mean(given, names)}')
            dropped |= {given} if given in alike else set(alike)
        return [name for name in names if name not in dropped]


Item = Star | tuple[str, Expr]


def parse_item(text: str) -> Item:
    tokens, path = Tokens(text), []
    while tokens.is_name() and tokens.peek() == ".":
        path.append(tokens.take())
        tokens.take()
    if not tokens.accept("*"):
        return parse_select_item(text)
    excluded = tuple(_names(tokens)) if tokens.accept("EXCLUDE") else ()
    tokens.expect(END)
    return Star(tuple(path), excluded)


def trees(items: Sequence[Item]) -> Iterator[Expr]:
    """What the items compute, or take apart."""
    for item in items:
        if not isinstance(item, Star):
            yield item[1]
        elif item.path:
            yield Column(item.path)


def starred(items: Sequence[Item], names: Sequence[str]) -> set[str]:
    """The input columns that a `*` passes on."""
    return {name for star in filter(_is_all, items) for name in star.pick(names)}


def outputs(items: Sequence[Item], schema: pa.Schema, passed: set[str]) -> dict[str, Expr]:
    """Each output by name. `*` stands for the columns in `passed`.

    An expression that has the name of an input column takes that column's place in `*`.
    """
    expanded = [_expand(item, schema, passed) for item in items]
    own = [
        (item, pair) for item, pairs in zip(items, expanded) for pair in pairs if not _is_all(item)
    ]
    # A struct's field was not named by the user, so it may not replace a column unseen.
    taken = Counter(name for _, (name, _) in own)
    taken.update(name for item, (name, _) in own if isinstance(item, Star) and name in passed)
    if repeated := [name for name in taken if taken[name] > 1]:
        raise InputError(
            f"two outputs are named {repeated[0]!r}. Rename one with AS, or EXCLUDE it."
        )
    select = dict(chain(*expanded, (pair for _, pair in own)))
    if not select:
        raise InputError("--select leaves no column.")
    return select


def _is_all(item: Item) -> TypeGuard[Star]:
    """Whether the item is a `*` of the input's columns."""
    return isinstance(item, Star) and not item.path


def _expand(item: Item, schema: pa.Schema, passed: set[str]) -> list[tuple[str, Expr]]:
    if not isinstance(item, Star):
        return [item]
    if not item.path:
        names = [name for name in item.pick(schema.names) if name in passed]
    elif pa.types.is_struct(type := Binder(schema).bind(Column(item.path)).type):
        names = item.pick(type.names)
    else:
        raise BindError(f'".*" takes a struct, but "{".".join(item.path)}" is {type}.')
    return [(name, Column((*item.path, name))) for name in names]


def _names(tokens: Tokens) -> Iterator[str]:
    """One name, or several in parentheses."""
    listed = tokens.accept("(")
    yield tokens.name()
    if listed:
        while tokens.accept(",") and tokens.key != ")":
            yield tokens.name()
        tokens.expect(")")
