"""Expressions written in Python: `col`, `lit`, `when`, `fn` and the operators."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from types import FunctionType
from typing import Any, NoReturn

import pyarrow as pa

from udfkit.errors import BindError, InputError
from udfkit.expr import forms, literals, nodes, sql
from udfkit.expr.nodes import Expr
from udfkit.expr.render import render
from udfkit.registry.function import CALLERS, Caller, Function
from udfkit.registry.inferred import is_inferred


class _MisuseError(InputError, TypeError):
    """An expression is used as if it were a value."""


_Binary = Callable[["Expression", Any], "Expression"]


def _infix(symbol: str) -> _Binary:
    return lambda self, other: Expression(forms.operator(symbol, self.tree, _operand(other)))


def _reflected(symbol: str) -> _Binary:
    return lambda self, other: Expression(forms.operator(symbol, _operand(other), self.tree))


class Expression:
    """An expression under construction. A plain value beside it, even a `str`, is a literal.

    Operators mean what they do in SQL: `//` and `%` truncate. `&`, `|` and `~` are AND, OR and NOT.
    """

    __array_ufunc__ = None  # So that `numpy_scalar + expression` comes here.

    def __init__(self, tree: Expr) -> None:
        self.tree = tree

    __add__, __radd__ = _infix("+"), _reflected("+")
    __sub__, __rsub__ = _infix("-"), _reflected("-")
    __mul__, __rmul__ = _infix("*"), _reflected("*")
    __truediv__, __rtruediv__ = _infix("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _infix("//"), _reflected("//")
    __mod__, __rmod__ = _infix("%"), _reflected("%")
    __pow__, __rpow__ = _infix("**"), _reflected("**")
    __lshift__, __rlshift__ = _infix("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _infix(">>"), _reflected(">>")
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __eq__, __ne__ = _infix("="), _infix("<>")  # type: ignore[assignment]
    bitwise_and, bitwise_or = _infix("&"), _infix("|")
    concat = _infix("||")
    is_distinct_from = _infix("is distinct from")

    def __and__(self, other: Any) -> Expression:
        return _Chain(nodes.And, self, _operand(other))

    def __or__(self, other: Any) -> Expression:
        return _Chain(nodes.Or, self, _operand(other))

    def __rand__(self, other: Any) -> Expression:
        return lit(other) & self

    def __ror__(self, other: Any) -> Expression:
        return lit(other) | self

    def __invert__(self) -> Expression:
        return Expression(forms.invert(self.tree))

    def __neg__(self) -> Expression:
        return Expression(forms.negate(self.tree))

    def __pos__(self) -> Expression:
        return Expression(forms.operator("+", self.tree))

    def __abs__(self) -> Expression:
        return Expression(forms.builtin("abs", self.tree))

    def __getitem__(self, index: Any) -> Expression:
        """A subscript or a slice as in SQL: from 1, and with both bounds included."""
        if not isinstance(index, slice):
            return Expression(forms.builtin("array_extract", self.tree, _operand(index)))
        parts = index.start, index.stop, index.step
        begin, end, step = (None if part is None else _operand(part) for part in parts)
        return Expression(forms.sliced(self.tree, begin, end, step))

    def bitwise_not(self) -> Expression:
        return Expression(forms.operator("~", self.tree))

    def is_null(self) -> Expression:
        return Expression(nodes.IsNull((self.tree,)))

    def is_not_null(self) -> Expression:
        return ~self.is_null()

    def is_not_distinct_from(self, other: Any) -> Expression:
        return ~self.is_distinct_from(other)

    def is_in(self, values: Iterable[Any] | Expression) -> Expression:
        """Whether this is among `values`: a collection, or an expression that gives a list."""
        if isinstance(values, Expression):
            return Expression(forms.builtin("contains", values.tree, self.tree))
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise BindError(f"is_in takes a collection of values, not {type(values).__name__}")
        return Expression(nodes.In((self.tree, *map(_operand, values))))

    def between(self, low: Any, high: Any) -> Expression:
        """Whether this is from `low` to `high`, both included."""
        return Expression(nodes.Between((self.tree, _operand(low), _operand(high))))

    def like(self, pattern: Any, escape: str | None = None) -> Expression:
        return self._like("like", pattern, escape)

    def ilike(self, pattern: Any, escape: str | None = None) -> Expression:
        return self._like("ilike", pattern, escape)

    def _like(self, name: str, pattern: Any, escape: str | None) -> Expression:
        mark = None if escape is None else _operand(escape)
        return Expression(forms.like(name, self.tree, _operand(pattern), mark))

    def cast(self, type: pa.DataType | str) -> Expression:
        """This as an Arrow type, or as the type that SQL calls `type`."""
        return Expression(literals.cast(self.tree, _type(type)))

    def try_cast(self, type: pa.DataType | str) -> Expression:
        """Like `cast`, but null where the value does not convert."""
        return Expression(literals.cast(self.tree, _type(type), lenient=True))

    def try_(self) -> Expression:
        """This, or null where it fails."""
        return Expression(nodes.Try((self.tree,)))

    def field(self, name: str) -> Expression:
        """A field of this struct."""
        return Expression(forms.field(self.tree, _name(name)))

    def asc(self, nulls_first: bool = False) -> Expression:
        """This as a key to order by, least first."""
        return Expression(nodes.SortKey((self.tree,), False, bool(nulls_first)))

    def desc(self, nulls_first: bool = False) -> Expression:
        """This as a key to order by, greatest first."""
        return Expression(nodes.SortKey((self.tree,), True, bool(nulls_first)))

    def order_by(self, *keys: Expression | str) -> Expression:
        """This aggregate, over its group's rows in the order of `keys`. A `str` names a column."""
        return Expression(forms.aggregate(self.tree, order=_sort_keys(keys)))

    def distinct(self) -> Expression:
        """This aggregate, over only the first of the rows that have equal arguments."""
        return Expression(forms.aggregate(self.tree, distinct=True))

    def filter(self, condition: Any) -> Expression:
        """This aggregate, over only the rows where `condition` is true."""
        return Expression(forms.aggregate(self.tree, _operand(condition)))

    def over(
        self,
        partition_by: Any = (),
        order_by: Any = (),
        *,
        rows: tuple[int | None, int | None] | None = None,
        range: tuple[Any, Any] | None = None,
    ) -> Expression:
        """This, over each row's window. The keys are expressions or columns' names, one or a list.

        A frame is its first and its last distance from the row: negative before it, and None for
        no bound. `rows` counts rows, and `range` measures in the one key of `order_by`.
        """
        if rows is not None and range is not None:
            raise BindError("a window takes rows= or range=, not both")
        frame = _frame("ROWS", rows) if rows is not None else _frame("RANGE", range)
        return Expression(forms.over(self.tree, _keys(partition_by), _sort_keys(order_by), *frame))

    def equals(self, other: Expression | str) -> bool:
        """Whether `other`, which may be SQL, is the same expression. `==` builds a comparison."""
        return self.tree == tree_of(other)

    def __bool__(self) -> NoReturn:
        raise _MisuseError(
            "an expression has no truth value until it is evaluated. Use &, | and ~ for and, or "
            "and not, with each comparison in parentheses; .between() for a < x < b; "
            ".is_in() for in; and uk.when() for if."
        )

    def __contains__(self, item: object) -> NoReturn:
        raise _MisuseError("`x in e` cannot build an expression: use x.is_in(e)")

    __iter__ = None  # Or Python would iterate for ever through __getitem__.

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.tree,)

    def __repr__(self) -> str:
        return render(self.tree)


class _Chain(Expression):
    """A node that grows at its end, and is built when first needed, so n steps take linear time."""

    def __init__(self, kind: type[Expr], before: Expression | None, *args: Expr) -> None:
        self._kind = kind
        self._before = before if isinstance(before, _Chain) and before._kind is kind else None
        self._args = args if before is self._before or before is None else (before.tree, *args)

    def _all_args(self) -> tuple[Expr, ...]:
        links = [self]
        while (before := links[-1]._before) is not None:
            links.append(before)
        return tuple(arg for link in reversed(links) for arg in link._args)

    @cached_property
    def tree(self) -> Expr:  # type: ignore[override]
        return self._kind(self._all_args())


class Then(_Chain):
    """A CASE, which is null where no branch is taken, and may go on."""

    def when(self, condition: Any) -> When:
        return When(self, _operand(condition))

    def otherwise(self, value: Any) -> Expression:
        return Expression(nodes.Case((*self._all_args(), _operand(value))))

    @cached_property
    def tree(self) -> Expr:  # type: ignore[override]
        return self.otherwise(None).tree


class When:
    """A branch of a CASE that waits for its result."""

    def __init__(self, before: Then | None, condition: Expr) -> None:
        self._before, self._condition = before, condition

    def then(self, value: Any) -> Then:
        return Then(nodes.Case, self._before, self._condition, _operand(value))


class _Functions:
    """`fn.name(...)` calls a registered function; `fn["name"]` takes any name.

    A Python lambda among the arguments is called on expressions, to give a SQL lambda.
    """

    def __getattr__(self, name: str) -> Callable[..., Expression]:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name: str) -> Callable[..., Expression]:
        def call(*args: Any, **named: Any) -> Expression:
            operands = [_operand(arg) for arg in (*args, *named.values())]
            return Expression(forms.call(_name(name), operands, list(named)))

        return call


fn = _Functions()


def _call_udf(function: Function[..., Any], args: tuple[Any, ...], named: dict[str, Any]) -> Any:
    return call_on(function, map(_operand, (*args, *named.values())), tuple(named))


def call_on(
    function: Function[..., Any], operands: Iterable[nodes.Expr], names: tuple[str, ...]
) -> Expression:
    """To a parameter with no annotation SQL's `0.1` is a float, but a `Decimal` stays one."""
    slots = (slot for definition in function.definitions for slot in definition.signature.slots)
    is_open = any(is_inferred(slot.kind) for slot in slots)

    def typed(node: nodes.Expr) -> nodes.Expr:
        if is_open and isinstance(node, nodes.Literal) and isinstance(node.value, Decimal):
            return literals.literal(pa.scalar(node.value))
        return node

    args = tuple(map(typed, operands))
    return Expression(nodes.Call(args, function.name, names, function=function))


CALLERS.insert(0, Caller(lambda value: isinstance(value, Expression | When), _call_udf))


def col(name: str, *fields: str) -> Expression:
    """The column called exactly `name`, dots and all, or the struct `fields` within it."""
    return Expression(nodes.Column(tuple(map(_name, (name, *fields)))))


def lit(value: Any, type: pa.DataType | str | None = None) -> Expression:
    """A constant. With no `type`, a number or a `str` adapts to its context as SQL's do."""
    return Expression(literals.literal(value, None if type is None else _type(type)))


def when(condition: Any) -> When:
    """Start a CASE: `when(a).then(x).when(b).then(y).otherwise(z)`."""
    return When(None, _operand(condition))


def tree_of(expression: Expression | Expr | str) -> Expr:
    """The tree of whatever a plan takes as an expression. Here a `str` is SQL."""
    if isinstance(expression, str):
        return sql.parse(expression)
    if isinstance(expression, Expression | Expr | When):
        return _operand(expression)
    kind = type(expression).__name__
    raise InputError(f"expected SQL text or an expression such as uk.col(...), not {kind}")


def _operand(value: Any) -> Expr:
    match value:
        case Expression():
            return value.tree
        case Expr():
            return value
        case When():
            raise BindError("when(...) needs a .then(...)")
        case FunctionType():
            return _lambda(value)
    return literals.literal(value)


def _lambda(function: FunctionType) -> Expr:
    declared = inspect.signature(function).parameters.values()
    wanted = [parameter.name for parameter in declared if parameter.default is parameter.empty]
    # A first call finds the other names that the body reads, so that no parameter hides one.
    trial = _operand(function(*(col("") for _ in wanted)))
    taken = {node.path[0].lower() for node in nodes.walk(trial) if isinstance(node, nodes.Column)}
    names = []
    for name in wanted:
        while name.lower() in taken:
            name += "_"
        taken.add(name.lower())
        names.append(name)
    return nodes.Lambda((_operand(function(*map(col, names))),), tuple(names))


def _keys(given: Any) -> list[Expr]:
    keys = given if isinstance(given, list | tuple) else [given]
    return [_operand(col(key) if isinstance(key, str) else key) for key in keys]


def _sort_keys(given: Any) -> list[nodes.SortKey]:
    return [k if isinstance(k, nodes.SortKey) else nodes.SortKey((k,)) for k in _keys(given)]


def _frame(unit: str, ends: Any) -> tuple[Any, ...]:
    if ends is None:
        return ()
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise BindError(f"{unit.lower()}= is a pair such as (-2, 0), not {ends!r}")
    return unit, _edge(ends[0], forms.FIRST_ROW), _edge(ends[1], forms.LAST_ROW)


def _edge(distance: Any, unbounded: nodes.Edge) -> nodes.Edge:
    if distance is None:
        return unbounded
    if not isinstance(distance, Real | Decimal | timedelta):
        raise BindError(f"a frame's distance is a number, a timedelta or None, not {distance!r}")
    if not distance:
        return forms.CURRENT_ROW
    size = abs(distance)
    return nodes.Edge((_operand(size),), 1 if size == distance else -1)


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise BindError(f"a name must be a str, not {type(name).__name__}")
    return literals.text(name, "a name")


def _type(given: pa.DataType | str) -> pa.DataType:
    if isinstance(given, str):
        return sql.parse_type(given)
    if not isinstance(given, pa.DataType):
        raise BindError(f"expected an Arrow type or a SQL type's name, not {given!r}")
    return given
