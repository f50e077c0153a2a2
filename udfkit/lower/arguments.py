"""Lowers the syntax of a call: `*args`, `**named`, and templates that the row chooses."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from udfkit.lower import desugar, protocol, status
from udfkit.lower.body import Keywords
from udfkit.lower.calls import METHOD, Named
from udfkit.lower.errors import Refusal, Retry
from udfkit.lower.expressions import Expressions, unknown_length
from udfkit.lower.keyed import item_of, keys_of, payload_of
from udfkit.lower.types import (
    Const,
    Record,
    Union,
    Value,
    constant,
    has_iterator,
    known,
    record,
    unpack,
)

_TAKE_PATTERNS = (
    *(re.compile, re.match, re.search, re.fullmatch),
    *(re.findall, re.split, re.sub, re.subn),
)
TAKE_DISPLAYS: list[Any] = []
"""The callables that only read a list or a dict, and need a type for each of its items."""
_MAX_SPREAD = 8
"""A function that takes this many items from `*items` is thought to take any number."""


def _is_split(node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, "split" | "rsplit"), args, []):
            return not any(isinstance(argument, ast.Starred) for argument in args)
    return False


def _is_quiet(node: ast.expr) -> bool:
    """Whether an expression is only a name or a literal."""
    is_negative = isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)
    return is_negative or isinstance(node, ast.Constant | ast.Name)


def _is_test(node: ast.expr) -> bool:
    """Whether an expression is likely to give a bool."""
    match node:
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
        case ast.Call(ast.Attribute(attr=name)):
            return name.startswith("is")
    return isinstance(node, ast.BoolOp) and all(map(_is_test, node.values))


class Arguments(Expressions):
    """The layer of the emitter that evaluates a call's arguments."""

    def _Call(self, node: ast.Call) -> Value:
        callee, written = self.evaluate(node.func), self._arguments(node)
        self.check_callee(node, callee)
        if len(written) == 1 and not node.keywords and (count := self._count(callee, written[0])):
            return count
        if isinstance(callee.type, Const) and any(known(callee) is x for x in TAKE_DISPLAYS):
            is_plain = all(x.arg for x in node.keywords)
            if is_plain and not any(isinstance(x, ast.Starred) for x in written):
                args = list(map(self.display, written))
                named = {str(x.arg): self.display(x.value) for x in node.keywords}
                return self._call_with(node, callee, args, named)
        if not written or not isinstance(star := written[-1], ast.Starred):
            args = self._spread(written)
            return self._call_with(node, callee, args, self._keywords(node.keywords))
        args, rest = self._spread(written[:-1]), self._starred(star)
        named = self._keywords(node.keywords)

        def call(items: list[Value]) -> Value:
            return self._call_with(node, callee, args + items, named)

        return self._by_length(star, rest, call) if (items := unpack(rest)) is None else call(items)

    def _Subscript(self, node: ast.Subscript) -> Value:
        if isinstance(node.slice, ast.Slice) or not _is_split(node.value):
            return super()._Subscript(node)
        return self._of_split(node.value, protocol.split_item, operator.getitem, node.slice)

    def iterable(self, node: ast.expr) -> Value:
        if _is_split(node):
            return self._of_split(node, protocol.split_pieces, None)
        return super().iterable(node)

    def _count(self, callee: Value, node: ast.expr) -> Value | None:
        """`callee(node)`, if that only counts items, which then need never be kept."""
        if callee == constant(len) and _is_split(node):
            return self._of_split(node, protocol.split_count, len)
        match node:
            case ast.ListComp() if callee == constant(len):
                return self.invoke(protocol.count_items, self.generator(node))
            case ast.ListComp(ast.Constant(1)) | ast.GeneratorExp(ast.Constant(1)) if (
                callee == constant(sum) and type(node.elt.value) is int  # type: ignore[attr-defined]
            ):
                return self.invoke(protocol.count_items, self.generator(node))
            case ast.ListComp() | ast.GeneratorExp() if callee == constant(sum):
                return self._count_true(node)
        return None

    def _count_true(self, node: ast.ListComp | ast.GeneratorExp) -> Value | None:
        """The sum of a test, unless that has turned out to give something else than bools."""
        if not _is_test(node.elt) or (key := (self.key(node), sum)) in self.guesses.flags:
            return None
        try:
            return self.invoke(protocol.count_items, self.generator(desugar.true_items(node)))
        except Refusal:
            self.guesses.flags.add(key)
            raise Retry from None

    def _of_split(self, call: Any, shortcut: Any, use: Any, *others: ast.expr) -> Value:
        """`use(x.split(...), *others)`. If x is text, `shortcut` gives that and spares the list."""
        callee, args = self.evaluate(call.func), self._spread(call.args)
        is_method = isinstance(callee.type, Record) and callee.type.shape == METHOD
        method, text = callee.fields if is_method else (callee, callee)
        is_of_text = method in (constant(str.split), constant(bytes.split))
        if method in (constant(str.rsplit), constant(bytes.rsplit)) and use is operator.getitem:
            shortcut, is_of_text = protocol.rsplit_item, True
        # The split can fail only for its separator, so an index that cannot may be taken first.
        if is_of_text and all(map(_is_quiet, others)):
            given = text, *map(self.evaluate, others), *args
            is_plain = not any(isinstance(value.type, Union) for value in given)
            if is_plain and self.has_overload(shortcut, *given):
                return self.adopt(self.key(call), self.invoke(shortcut, *given))
        pieces = self.adopt(self.key(call), self._call_with(call, callee, args, {}))
        return self.invoke(use, pieces, *map(self.evaluate, others)) if use else pieces

    def _by_length(
        self, star: ast.Starred, items: Value, call: Callable[[list[Value]], Value]
    ) -> Value:
        """`date(*parts)`: a call for each number of items that compiles. Any other is declined."""
        key, refused = self.key(star), self.guesses.flags

        def with_length(count: int) -> Value:
            try:
                result = call(
                    [self.invoke(operator.getitem, items, constant(n)) for n in range(count)]
                )
            except Refusal:
                refused.add((key, count))
                raise Retry from None
            if count == _MAX_SPREAD:
                raise unknown_length(star)
            return result

        def otherwise() -> Value:
            raise self.fail(status.DECLINED)

        counts = [(n, n) for n in range(_MAX_SPREAD, -1, -1) if (key, n) not in refused]
        if not any(count for count, _ in counts):
            raise unknown_length(star)
        return self.among(self.invoke(len, items), counts, with_length, otherwise)

    def _call_with(self, node: ast.Call, callee: Value, args: list[Value], named: Named) -> Value:
        def call(target: Value, *first: Value) -> Value:
            self.site = self.key(node)
            make = self.call_for_result if self.is_result(node) else self.call
            return make(target, [*first, *args[len(first) :]], named)

        match node.func, callee.type:
            case ast.Name(name), _ if self.body.is_trusted and self.is_local(name):
                # The library calls back with what it keeps, as `filter` and `max` do.
                if any(has_iterator(value.type) for value in (callee, *args)):
                    raise Refusal("a function is handed an iterator that may be used again")
            case ast.Attribute(template, "format"), Record(shape) if shape == METHOD:
                method, text = callee.fields
                return self._for_each_text(
                    template, text, lambda x: call(record(METHOD, [method, x]))
                )
            case _, Const() if args and any(known(callee) is x for x in _TAKE_PATTERNS):
                return self._for_each_text(node.args[0], args[0], partial(call, callee))
        return call(callee)

    def _keywords(self, keywords: list[ast.keyword]) -> dict[str, Value]:
        pairs: list[tuple[str, Value]] = []
        for keyword in keywords:
            value = (self.evaluate if keyword.arg else self._read_only)(keyword.value)
            if keyword.arg:
                pairs.append((keyword.arg, value))
            elif isinstance(value.type, Record) and value.type.python is Keywords:
                pairs += zip(value.type.shape.names, value.fields)
            elif payload_of(value.type) and {*map(type, keys := keys_of(value.type))} == {str}:
                pairs += ((key, item_of(self, value, key)) for key in keys)
            elif isinstance(value.type, Const) and value.type.python is dict:
                pairs += ((name, constant(item)) for name, item in known(value).items())
            else:
                raise Refusal(f"`**{ast.unparse(keyword.value)}` has keys that are not known")
        if len(named := dict(pairs)) < len(pairs):
            raise self.fail(TypeError)
        return named

    def _arguments(self, call: ast.Call) -> list[ast.expr]:
        """`sorted(list(x))` is `sorted(x)`, which can be compiled for a set too."""
        match call.args:
            case [ast.Call(maker, [_] as inner, [])] if self._refers_to(call.func, sorted):
                return inner if self._refers_to(maker, list) else call.args
        return call.args
