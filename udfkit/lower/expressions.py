"""Lowers expressions: one method `_X` for each `ast.X`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from udfkit import native
from udfkit.lower import choices, desugar, folding, lists, protocol, status
from udfkit.lower.arithmetic import int_type
from udfkit.lower.captures import leaked_names
from udfkit.lower.convert import convert, materialize, restrict
from udfkit.lower.cuts import SKIPPED, Cuts
from udfkit.lower.errors import Refusal, Retry, Skipped, Widen
from udfkit.lower.flow import Label
from udfkit.lower.keyed import Keyed, keyed, payload_of, result_nodes
from udfkit.lower.lattice import join_all, widen
from udfkit.lower.scopes import Scopes
from udfkit.lower.source import is_ours, nested
from udfkit.lower.tables import DISPLAYS, Tables, tables_in
from udfkit.lower.types import (
    NEVER,
    NONE,
    Const,
    Int,
    Record,
    Shape,
    Type,
    Union,
    Value,
    constant,
    known,
    members,
    pack,
    record,
    unpack,
)

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_,
}
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_SLICE = Shape(slice, ("start", "stop", "step"))
_MAX_PAIRS = 16
"""The longest dict display whose entries each get code of their own."""

Consumer = Callable[[Value, Label], Value | None]


class Numeral:
    """The class of `int(text, base)` when only its remainders are wanted. It may be huge."""


_NUMERAL = Shape(Numeral, ("text", "base"), opaque=True)


def _can_be_false(kind: Type) -> bool:
    is_object = isinstance(kind, Record)
    return not is_object or hasattr(kind.python, "__bool__") or hasattr(kind.python, "__len__")


def unknown_length(node: ast.Starred) -> Refusal:
    return Refusal(f"`{ast.unparse(node)}` has a length that is not known")


class Expressions(Scopes):
    """The layer of the emitter that turns an expression into a typed `Value`."""

    assigned_classes: set[type]
    cuts: Cuts
    tables: Tables
    site: Hashable = None
    """The key of the call being lowered, for a macro that makes a list or a loop."""

    def iterate(
        self, key: Hashable, items: Value, assigns: Sequence[Hashable], consume: Consumer
    ) -> Label:
        raise NotImplementedError

    def split_loosely(self, value: Value, action: Callable[[Value], Value]) -> Value:
        """If the members give new lists of different types, each gets a site, to be widened at."""
        key, split = (self.site, value.type), super().split_loosely
        if key in self.guesses.flags:
            return split(value, lambda member: self.adopt((key, member.type), action(member)))
        try:
            return split(value, action)
        except Widen as request:
            if request.sites:
                raise
            self.guesses.flags.add(key)
            raise Retry from None

    def evaluate(self, node: ast.expr) -> Value:
        value: Value = self._table(node) if self._is_table(node) else self.visit(node)
        if self.cuts.is_survey and SKIPPED in members(value.type):
            raise Skipped
        return lists.adopt(self, self.key(node), value) if value.type.has_list else value

    def visit(self, node: ast.expr | ast.stmt) -> Any:
        """Lower a node by its method, unless it is cut. A refusal learns where it was."""
        if node in self.cuts.refusals:
            self.reached_cuts.add(node)
            raise Skipped if self.cuts.is_survey else self.fail(status.DECLINED)
        body = self.body
        try:
            if (method := getattr(self, f"_{type(node).__name__}", None)) is None:
                text = ast.unparse(node)
                raise Refusal(
                    f"`{text.split()[0] if isinstance(node, ast.stmt) else text}` is not compiled"
                )
            return method(node)
        except Refusal as refusal:
            if hasattr(node, "lineno"):
                place = body.place(node.lineno)
                if not refusal.trail or not refusal.trail[-1].count(f"in {body.name}\n"):
                    refusal.trail.append(place)
                if not refusal.place and not is_ours(body.function):
                    refusal.place, refusal.node = place, node
            raise

    def is_result(self, node: ast.expr) -> bool:
        """Whether an expression's value goes only into the result that the engine gets."""
        nodes = result_nodes(self.body.outermost) if self.body.outermost else {}
        return node in nodes and (nodes[node], Keyed) not in self.guesses.flags

    def display(self, node: ast.expr) -> Value:
        """A list display as a tuple, or a dict display as a keyed record if its keys allow."""
        match node:
            case ast.List(items) if not any(isinstance(x, ast.Starred) for x in items):
                return pack(self._spread(items))
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                pairs = [
                    (known(self.evaluate(k)), self.evaluate(v)) for k, v in zip(keys, values) if k
                ]
                return keyed(dict, dict(pairs), Keyed(is_own=True))
        return self.evaluate(node)

    def test(self, node: ast.expr) -> Value:
        """Whether an expression is true."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, node.values, self.test)
        return self.truth(self.evaluate(node))

    def choose(
        self, node: ast.expr, yes: Callable[[], Value | None], no: Callable[[], Value | None]
    ) -> Value:
        """`yes() if node else no()`."""
        return self._decide(node, self.test(node), yes, no)

    def binary(self, op: ast.AST, a: Value, b: Value) -> Value:
        return self.invoke(OPERATORS[type(op)], a, b)

    def among(
        self,
        key: Value,
        options: Sequence[tuple[Any, Any]],
        action: Callable[[Any], Value],
        otherwise: Callable[[], Value],
    ) -> Value:
        """`action(item)` for the first (constant, item) whose constant equals `key`."""
        if not options:
            return otherwise()
        return self.branch(
            self.truth(self.invoke(operator.eq, key, constant(options[0][0]))),
            lambda: action(options[0][1]),
            lambda: self.among(key, options[1:], action, otherwise),
        )

    def _for_each_text(
        self, node: ast.expr, text: Value, action: Callable[[Value], Value]
    ) -> Value:
        """`action(text)`, which needs a constant, for each that the template or pattern may be."""

        def otherwise() -> Value:
            raise self.fail(status.DECLINED)

        is_chosen = text.type.python is str and not isinstance(text.type, Const)
        if not (is_chosen and (found := choices.texts(self.body, node))):
            return action(text)
        return self.among(text, [(x, constant(x)) for x in found], action, otherwise)

    def _decide(
        self,
        node: ast.expr,
        test: Value,
        yes: Callable[[], Value | None],
        no: Callable[[], Value | None],
    ) -> Value:
        def arm(outcome: bool, action: Callable[[], Value | None]) -> Value | None:
            self.narrow(node, outcome)
            return action()

        return self.branch(test, lambda: arm(True, yes), lambda: arm(False, no))

    def _short_circuit(
        self, node: ast.BoolOp, operands: list[ast.expr], evaluate: Callable[[ast.expr], Value]
    ) -> Value:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        test = self.truth(first)

        def rest() -> Value:
            return self._short_circuit(node, operands[1:], evaluate)

        if isinstance(node.op, ast.And):
            # `match and match[1]` is never the match itself.
            falsy = restrict(self, first, _can_be_false)
            return self._decide(operands[0], test, rest, lambda: falsy)
        truthy = restrict(self, first, lambda kind: kind != NONE)
        return self._decide(operands[0], test, lambda: truthy, rest)

    def _Constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def _Name(self, node: ast.Name) -> Value:
        return self.read(node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.resumable(self.key(node), self.evaluate(node.value))
        self.write(node.target.id, value)
        return value

    def _Attribute(self, node: ast.Attribute) -> Value:
        match node.value:
            case ast.Call(maker, [], []) if self._refers_to(maker, super):
                return self.inherited(node.attr)
        owner = self._read_only(node.value) if node.attr == "get" else self.evaluate(node.value)
        return self.attribute(owner, self.body.mangled(node.attr))

    def _Subscript(self, node: ast.Subscript) -> Value:
        is_one_item = isinstance(node.slice, ast.Constant)
        items = self._indexed(node.value) if is_one_item else self._read_only(node.value)
        if not payload_of(items.type):
            return self.invoke(operator.getitem, items, self.evaluate(node.slice))
        key = self._read_only(node.slice)
        return self._for_each_text(node.slice, key, partial(self.invoke, operator.getitem, items))

    def _indexed(self, node: ast.expr) -> Value:
        """In `query.get(name, [None])[0]`, the query's lists need not be able to hold None."""
        match node:
            case ast.BoolOp(ast.Or(), [first, ast.List() as default]):
                return self._short_circuit(node, [first, default], self._as_tuple)
            case ast.Call(ast.Attribute(owner, "get"), [key, ast.List() as default], []):
                found = self._read_only(owner)
                get = self.attribute(found, "get")
                fallback = self._as_tuple if found.type.python is dict else self.evaluate
                got = self.call(get, [self.evaluate(key), fallback(default)], {})
                return self.adopt(self.key(node), got)
        return self._read_only(node)

    def _as_tuple(self, node: ast.expr) -> Value:
        return pack(self._spread(node.elts)) if isinstance(node, ast.List) else self.evaluate(node)

    def _Slice(self, node: ast.Slice) -> Value:
        bounds = [
            self.evaluate(x) if x else Value(NONE) for x in (node.lower, node.upper, node.step)
        ]
        if all(isinstance(bound.type, Const) for bound in bounds):
            return constant(slice(*map(known, bounds)))
        return record(_SLICE, bounds)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._short_circuit(node, node.values, self.evaluate)

    def _IfExp(self, node: ast.IfExp) -> Value:
        return self.choose(
            node.test, lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse)
        )

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return self.invoke(operator.not_, self.test(node.operand))
        return self.invoke(OPERATORS[type(node.op)], self.evaluate(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Value:
        match node.left, node.op, node.right:
            case ast.Call(
                ast.Name("int") as name, args, []
            ), ast.Mod(), ast.Name() | ast.Constant():
                if args and not self.body.is_trusted and self.evaluate(name) == constant(int):
                    return self._int_modulo(self._spread(args), node.right)
            case ast.Call(ast.Name("int") as name, [_, _] as args, []), ast.Mod(), _:
                if not self.body.is_trusted and self.evaluate(name) == constant(int):
                    if (read := self.numeral(self._spread(args))).type.python is Numeral:
                        return self._int_modulo(read.fields, node.right)
                    return self.binary(node.op, read, self.evaluate(node.right))
            case _, ast.Pow(), ast.UnaryOp(ast.USub()) if not self.body.is_trusted:
                a, b = self.evaluate(node.left), self.evaluate(node.right)
                is_mixed = int_type(a) and isinstance(b.type, Int)
                return self.invoke(protocol.signed_power if is_mixed else operator.pow, a, b)
        if not isinstance(node.op, ast.Mod | ast.BitAnd) or self.body.wraps:
            return self.binary(node.op, self.evaluate(node.left), self.evaluate(node.right))
        # `(h * prime + c) % m` is small, though what it reduces is not.
        a, is_widened = self._wide_products(node.left)
        if a.type.python is Numeral:
            return self._int_modulo(a.fields, node.right)
        b = self.evaluate(node.right)
        result = self._for_each_text(node.left, a, lambda left: self.binary(node.op, left, b))
        kind, bound = result.type, int_type(b)
        if is_widened and isinstance(kind, Int) and kind.bits <= 64 and bound:
            return Value(Int(kind.bits, bound.limit), result.parts)
        return result

    def _wide_products(self, node: ast.expr) -> tuple[Value, bool]:
        """A sum of products, in 128 bits if 64 may not do, and whether that is so."""
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.BitXor() as op, right):
                (a, first), (b, second) = self._wide_products(left), self._wide_products(right)
                return self.binary(op, a, b), first or second
            case ast.BinOp(left, ast.Mult() as op, right):
                a, b = self.evaluate(left), self.evaluate(right)
                x, y = int_type(a), int_type(b)
                if x and y and x.bits + y.bits > max(x.limit, y.limit) == 64:
                    return self.binary(op, self.invoke(native.wide, materialize(self, a)), b), True
                return self.binary(op, a, b), False
        return self.evaluate(node), False

    def is_only_reduced(self, name: str) -> bool:
        """Whether a variable is read, and only ever as the left operand of `%`."""
        nodes = list(ast.walk(self.body.node))
        reduced = {x.left for x in nodes if isinstance(x, ast.BinOp) and isinstance(x.op, ast.Mod)}
        uses = [x for x in nodes if isinstance(x, ast.Name) and x.id == name]
        is_assigned_once = sum(x not in reduced for x in uses) == 1
        parameters = {x.arg for x in nodes if isinstance(x, ast.arg)}
        return is_assigned_once and name not in parameters and not self.body.is_trusted

    def numeral(self, args: list[Value]) -> Value:
        if args[0].type.python is not str or not int_type(args[1]):
            return self.invoke(int, *args)
        self.invoke(protocol.numeral_modulo, constant(1), *args)  # Bad text fails here.
        return record(_NUMERAL, args)

    def _int_modulo(self, args: list[Value], right: ast.expr) -> Value:
        """`int(text) % m` is small, though the number in a digest or an account code is not."""
        modulus = self.evaluate(right)
        if self.has_overload(protocol.numeral_modulo, modulus, *args) and not any(
            isinstance(value.type, Union) for value in (modulus, *args)
        ):
            return self.invoke(protocol.numeral_modulo, modulus, *args)
        return self.invoke(operator.mod, self.invoke(int, *args), modulus)

    def _Compare(self, node: ast.Compare) -> Value:
        def chain(left: Value, at: int) -> Value:
            op, operand = node.ops[at], node.comparators[at]
            if isinstance(op, ast.In | ast.NotIn):
                right = self._read_only(operand)
                outcome = self.invoke(operator.contains, right, left)
            else:
                outcome = self.binary(op, left, right := self.evaluate(operand))
            if isinstance(op, ast.NotIn | ast.IsNot):
                outcome = self.invoke(operator.not_, outcome)
            if at + 1 == len(node.ops):
                return outcome
            return self.branch(self.truth(outcome), lambda: chain(right, at + 1), lambda: outcome)

        return chain(self.evaluate(node.left), 0)

    def _Lambda(self, node: ast.Lambda) -> Value:
        return self.closure(node)

    def _Tuple(self, node: ast.Tuple) -> Value:
        return pack(self._spread(node.elts))

    def _List(self, node: ast.List | ast.Set) -> Value:
        # A starred operand is gone through before the items after it are evaluated.
        star = next((at for at, x in enumerate(node.elts) if isinstance(x, ast.Starred)), None)
        items = [self.evaluate(x) for x in node.elts[:star]]
        made = self._list_of(node, items)
        for x in node.elts[len(items) :]:
            if isinstance(x, ast.Starred):
                self.invoke(protocol.copy_into, made, self.evaluate(x.value))
            else:
                self.invoke(list.append, made, self.evaluate(x))
        return made

    def _list_of(self, node: ast.expr, items: list[Value]) -> Value:
        made = lists.new_list(self, (self.key(node), list), join_all(widen(x.type) for x in items))
        for item in items:
            # As one type, so that `append` is lowered once.
            self.invoke(list.append, made, convert(self, item, made.type.children[0]))
        return made

    def _Set(self, node: ast.Set) -> Value:
        return self.invoke(set, self._List(node))

    def _Dict(self, node: ast.Dict) -> Value:
        if self.is_result(node) and all(isinstance(key, ast.Constant) for key in node.keys):
            return self.display(node)
        if None in node.keys:
            made = lists.adopt(self, (self.key(node), dict), self.invoke(dict))
            for key, value in zip(node.keys, node.values):
                operands = map(self.evaluate, filter(None, (key, value)))
                self.invoke(operator.setitem if key else protocol.spread, made, *operands)
            return made
        pairs = [
            pack([self.evaluate(k), self.evaluate(v)]) for k, v in zip(node.keys, node.values) if k
        ]
        is_long = len(pairs) > _MAX_PAIRS
        items = self._list_of(node, pairs) if is_long else record(Shape(tuple), pairs)
        return self._collect(node, dict, items) if items.type.has_list else self.invoke(dict, items)

    def iterable(self, node: ast.expr) -> Value:
        """What a loop goes over, once."""
        return self._read_only(node)

    def generator(self, node: Any) -> Value:
        """A comprehension's items."""
        function = desugar.generator_of(node, tuple(filter(self.cell_of, leaked_names(node))))
        items = self.iterable(node.generators[0].iter)
        if isinstance(node, ast.GeneratorExp):
            items = self.begun(items)
        return self.call(self.closure(function), [items], {})

    def _GeneratorExp(self, node: Any) -> Value:
        generator = self.generator(node)
        if isinstance(node, ast.GeneratorExp):
            return generator
        if isinstance(node, ast.SetComp):
            return self.invoke(set, generator)
        return self._collect(node, list if isinstance(node, ast.ListComp) else dict, generator)

    def _collect(self, node: ast.expr, cls: type, items: Value) -> Value:
        """Here, not by a call of `cls`, so that lists among the items have their sites here too."""
        key = self.key(node)
        if cls is list:
            made = lists.new_list(self, (key, list), NEVER)
        else:
            made = lists.adopt(self, (key, dict), self.invoke(dict))

        def add(item: Value, _: Label) -> Value:
            if cls is list:
                return self.invoke(list.append, made, item)
            return self.invoke(operator.setitem, made, *unpack(item) or ())

        self.resume(self.iterate(key, items, [], add))
        return made

    _ListComp = _SetComp = _DictComp = _GeneratorExp

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        pieces: list[Value] = []
        for piece in node.values:
            if not isinstance(piece, ast.FormattedValue):
                pieces.append(self.evaluate(piece))
                continue
            value, spec = self._to_format(piece)
            if pieces and value.type.python in (int, float) and not isinstance(value.type, Const):
                # Its digits are then written in place. Copying fresh bytes stalls the processor.
                before = self.invoke(protocol.concatenate, *pieces)
                pieces = [self.invoke(operator.add, before, self.invoke(format, value, spec))]
            else:
                pieces.append(self.invoke(format, value, spec))
        if all(isinstance(piece.type, Const) for piece in pieces):
            return constant("".join(map(known, pieces)))
        return pieces[0] if len(pieces) == 1 else self.invoke(protocol.concatenate, *pieces)

    def _to_format(self, node: ast.FormattedValue) -> tuple[Value, Value]:
        value = self.evaluate(node.value)
        if conversion := _CONVERSIONS.get(node.conversion):
            value = self.invoke(conversion, value)
        return value, self.evaluate(node.format_spec) if node.format_spec else constant("")

    def _spread(self, nodes: list[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node))
                continue
            if (spread := unpack(self._starred(node))) is None:
                raise unknown_length(node)
            values += spread
        return values

    def _starred(self, node: ast.Starred) -> Value:
        """The items of `*operand`, as a tuple."""
        items = self.evaluate(node.value)
        self.site = self.key(node)
        return self.invoke(tuple, items) if unpack(items) is None else items

    def _read_only(self, node: ast.expr) -> Value:
        """An operand that is looked at and dropped, so that a display can be one constant."""
        if isinstance(node, ast.List | ast.Set | ast.Dict):
            try:
                display = ast.literal_eval(node)
            except (ValueError, TypeError):
                return self.evaluate(node)
            items = display.values() if isinstance(display, dict) else display
            if not any(isinstance(item, list | set | dict) for item in items):
                return constant(self._as_compiled(display))
        return self.evaluate(node)

    def _is_table(self, node: ast.expr) -> bool:
        if not isinstance(node, DISPLAYS) or is_ours(self.body.function):
            return False
        is_open = self.tables.are_allowed and (node, Tables) not in self.guesses.flags
        return is_open and node in tables_in(self.body.node)

    def _table(self, node: ast.expr) -> Value:
        """A display of constants as one constant. For any other, the function is lowered again."""

        def give_up() -> Retry:
            self.guesses.flags.add((node, Tables))
            return Retry()

        def key(part: ast.expr | None) -> Any:
            if not part or not folding.is_immutable(found := item(part)):
                raise give_up()
            return found

        def item(part: ast.expr) -> Any:
            match part:
                case ast.List([_, *_] as items):
                    return list(map(item, items))
                case ast.Tuple(items):
                    return tuple(map(item, items))
                case ast.Set(items):
                    twin = self._as_compiled(made := set(map(key, items)))
                    return made if twin is made else set(twin)
                case ast.Dict([_, *_] as keys, values):
                    return dict(zip(map(key, keys), map(item, values)))
            kind = None if isinstance(part, ast.Starred) else self.visit(part).type
            if not isinstance(kind, Const) or kind == SKIPPED:
                raise give_up()
            return kind.value

        table = constant(item(node))
        self.tables.are_made = True
        return table

    def _as_compiled(self, display: Any) -> Any:
        """CPython makes a constant of such a set, whose order may not be that of a new one."""
        if not isinstance(display, set):
            return display
        made = (x for code in nested(self.body.function.__code__) for x in code.co_consts)
        spelled = set(map(repr, display))
        twins = (x for x in made if type(x) is frozenset and set(map(repr, x)) == spelled)
        return next(twins, display)
