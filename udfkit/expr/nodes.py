"""The unbound tree: what an expression says, before it meets a schema.

SQL text and the builder both give these nodes; `builder.tree_of` takes either. They compare by
structure, and nothing here recurses, so depth is no concern.

An operator is a `Call` whose name no user's function can have:

    + - * / // % **         arithmetic; `^` is "**"; "-" and "+" also take one argument
    & | << >> ~             bits; "~" takes one argument
    = <> < <= > >=          comparisons; `==` is "=" and `!=` is "<>"
    "is distinct from"      IS DISTINCT FROM
    !                       NOT, and the NOT of NOT IN, NOT LIKE, IS NOT NULL and the rest
    ||                      concatenation
    ~~  ~~*  ~~~            LIKE, ILIKE, GLOB

Other syntax stands for an ordinary function. Its `Call` has `builtin` set, which passes over
any user's function of that name:

    x LIKE p ESCAPE e       like_escape(x, p, e), ilike_escape(x, p, e)
    x SIMILAR TO p          regexp_full_match(x, p)
    x ~ p, x ~* p           regexp_matches(x, p), regexp_matches(x, p, 'i')
    x ^@ p, @x, x!          starts_with(x, p), abs(x), factorial(x)
    a && b, a @> b          list_has_any(a, b), list_has_all(a, b)
    x AT TIME ZONE z        timezone(z, x)
    EXTRACT(p FROM x)       date_part('p', x)
    TRIM, SUBSTRING         trim, ltrim, rtrim, substring; POSITION(a IN b) is instr(b, a)
    INTERVAL 3 DAY          to_days(3), and so on; INTERVAL '3 days' is a cast of text
    [a, b], {'k': a}        list_value(a, b), struct_pack(k := a)
    (a, b), MAP {k: v}      row(a, b), map([k], [v])
    x[i], x[i:j:k]          array_extract(x, i), array_slice(x, i, j, k): text, lists, maps, structs
    (e).name                struct_extract(e, 'name')
    x IN list               contains(list, x)
    [f FOR v IN l IF c]     list_transform(list_filter(l, lambda v: c), lambda v: f)
    current_date            current_date(); current_timestamp is now()
    count(*)                count(), which a user's function may take
    system.main.f(x)        f(x), for any built-in

`IF(c, a, b)` is a `Case`, `IFNULL` is a `Coalesce`, and `NULLIF` is an ordinary call.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import field, replace
from decimal import Decimal
from itertools import count
from typing import Any

import pyarrow as pa

from udfkit import limits
from udfkit.frozen import frozen
from udfkit.registry.formats import Stamp


class Namesake(str):
    """The name of one of several columns that share it. As a key it differs from the others'."""

    nth: int

    def __new__(cls, name: str, nth: int = 0) -> Namesake:
        made = super().__new__(cls, name)
        made.nth = nth
        return made

    def __eq__(self, other: object) -> bool:
        return str(self) == str(other) and self.nth == getattr(other, "nth", self.nth)

    __hash__ = str.__hash__


def distinct(names: list[str]) -> list[str]:
    """The names of columns, each of which finds just its own."""
    counts, seen = Counter(names), defaultdict[str, Iterator[int]](count)
    return [name if counts[name] == 1 else Namesake(name, next(seen[name])) for name in names]


@frozen(eq=False, repr=False)
class Expr:
    """A node. `size` and `depth` count a shared subtree each time that it is reached."""

    args: tuple[Expr, ...]
    size: int = field(init=False)
    depth: int = field(init=False)
    _hash: int = field(init=False)

    def __post_init__(self) -> None:
        size = depth = 1
        if self.args:
            size += sum(arg.size for arg in self.args)
            depth += max(arg.depth for arg in self.args)
            limits.check(size, limits.TREE_SIZE, "the expression's number of nodes")
            limits.check(depth, limits.TREE_DEPTH, "the expression's depth")
        vars(self).update(size=size, depth=depth, _hash=hash((self._label(), self.args)))

    def _fields(self) -> dict[str, Any]:
        """What the constructor takes beside `args`."""
        return {name: getattr(self, name) for name in self.__match_args__ if name != "args"}

    def _label(self) -> tuple[Any, ...]:
        """What tells this node from another with the same arguments."""
        return type(self), *self._fields().values()

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Expr):
            return NotImplemented
        pairs = [(self, other)]
        while pairs:
            a, b = pairs.pop()
            if a is not b:
                if a._hash != b._hash or a._label() != b._label() or len(a.args) != len(b.args):
                    return False
                pairs.extend(zip(a.args, b.args, strict=True))
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = list(walk(self))
        place = {id(node): index for index, node in enumerate(nodes)}
        rows = [(type(n), [place[id(arg)] for arg in n.args], n._fields()) for n in nodes]
        return _from_stamped_rows, (Stamp(), rows)


@frozen(eq=False, repr=False)
class Column(Expr):
    """A column or a lambda's parameter, then the struct fields to follow: `r.a.b`."""

    args: tuple[()] = field(default=(), init=False)
    path: tuple[str, ...]


@frozen(eq=False, repr=False)
class Literal(Expr):
    """A constant.

    With no `type` it is one of SQL's literals, which adapt to their context: None, a bool, an
    int, a Decimal (`1.50`), a float (`1e3`) or a str. With a `type`, which is never nested unless
    the value is None, `value` is in that type's stored form.
    """

    args: tuple[()] = field(default=(), init=False)
    value: Any
    type: pa.DataType | None = None

    def _label(self) -> tuple[Any, ...]:
        # Python finds 1, True, 1.0 and Decimal("1.00") equal, 0.0 and -0.0 too, and NaN not.
        value = repr(self.value) if isinstance(self.value, (float, Decimal)) else self.value
        return Literal, type(self.value), value, self.type


@frozen(eq=False, repr=False)
class Call(Expr):
    """A function or an operator. `names` are those of the last arguments: `f(x, k := y)`."""

    name: str
    names: tuple[str, ...] = ()
    builtin: bool = False
    function: Any = None
    """The decorated function that was called, if one was: its name may since mean another."""


@frozen(eq=False, repr=False)
class Cast(Expr):
    """CAST of its one argument; TRY_CAST if `lenient`. TIMESTAMPTZ has the zone "UTC"."""

    type: pa.DataType
    lenient: bool = False


class Case(Expr):
    """`args` is condition, result, condition, result, ..., and last the ELSE result."""


class Coalesce(Expr):
    """The first of one or more `args` that is not null."""


class And(Expr):
    """AND over two or more `args`."""


class Or(Expr):
    """OR over two or more `args`."""


class IsNull(Expr):
    """Whether its one argument is null."""


class Between(Expr):
    """`args` is the value, the low bound and the high bound."""


class In(Expr):
    """`args` is the value, then the candidates, of which the builder may give none."""


class Try(Expr):
    """Its one argument, or null where that fails."""


@frozen(eq=False, repr=False)
class Lambda(Expr):
    """Its one argument is the body, where a `Column` may name one of `parameters`."""

    parameters: tuple[str, ...]


@frozen(eq=False, repr=False)
class SortKey(Expr):
    """Its one argument, as a key of ORDER BY."""

    descending: bool = False
    nulls_first: bool = False


@frozen(eq=False, repr=False)
class Aggregate(Expr):
    """A call with clauses. `args` is the call, the condition of FILTER, then each `SortKey`."""

    distinct: bool = False


@frozen(eq=False, repr=False)
class Edge(Expr):
    """One end of a frame. Its one argument is the distance, and it has none if it is unbounded."""

    side: int
    """-1 for PRECEDING, 0 for CURRENT ROW, 1 for FOLLOWING."""


@frozen(eq=False, repr=False)
class Over(Expr):
    """`args` is the value, the frame's two edges, the partition's keys, then each `SortKey`."""

    unit: str = ""
    """ROWS or RANGE, or nothing if the frame is the default."""

    @property
    def partition(self) -> list[Expr]:
        return [arg for arg in self.args[3:] if not isinstance(arg, SortKey)]

    @property
    def order(self) -> list[SortKey]:
        return [arg for arg in self.args[3:] if isinstance(arg, SortKey)]


def walk(root: Expr) -> Iterator[Expr]:
    """Each node object once, after its arguments."""
    seen: set[int] = set()
    stack = [(root, False)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            if not node.args:
                yield node
                continue
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))


def substitute(root: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost node for which `rule` gives another.

    It is not asked about a node that reads the parameter of a lambda around it.
    """
    done: list[Expr] = []
    stack: list[tuple[Expr, frozenset[str] | None]] = [(root, frozenset())]
    while stack:
        node, parameters = stack.pop()  # None once its arguments are done.
        if parameters is None:
            done[-len(node.args) :] = [replace(node, args=tuple(done[-len(node.args) :]))]
        elif (found := None if _reads(node, parameters) else rule(node)) or not node.args:
            done.append(found or node)
        else:
            if isinstance(node, Lambda):
                parameters |= {name.lower() for name in node.parameters}
            stack.append((node, None))
            stack.extend((arg, parameters) for arg in reversed(node.args))
    return done[0]


def _reads(root: Expr, names: frozenset[str]) -> bool:
    columns = (node for node in walk(root) if isinstance(node, Column))
    return bool(names) and any(column.path[0].lower() in names for column in columns)


def _from_stamped_rows(format: int, rows: list[Any]) -> Expr:
    return _from_rows(rows)


def _from_rows(rows: list[tuple[Any, list[int], dict[str, Any]]]) -> Expr:
    """A tree from its nodes, each with the places of its arguments. Format 1 calls this."""
    nodes: list[Expr] = []
    for kind, places, fields in rows:
        if kind not in (Column, Literal):
            fields = {"args": tuple(nodes[place] for place in places), **fields}
        nodes.append(kind(**fields))
    return nodes[-1]
