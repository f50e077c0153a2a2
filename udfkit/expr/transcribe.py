"""Writes a bound tree as one Python function, with the interpreter's rules for nulls and errors."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from udfkit.errors import BindError
from udfkit.expr import bound
from udfkit.expr.interpreter import Failure, call_on_one_row, evaluate_row
from udfkit.native import wide
from udfkit.native.conversions import as_stored
from udfkit.registry.closures import Closure


def transcribe(root: bound.Node, columns: Sequence[bound.Node]) -> Callable[..., Any]:
    """A compilable function from the stored forms of `columns` to that of `root`."""
    writer = _Writer(columns)
    try:
        result = writer.value(root)
        return writer.closure.build("body", writer.parameters, *writer.lines, f"return {result}")
    except (RecursionError, SyntaxError):
        raise BindError("a lambda's body is nested too deeply") from None


class _Writer:
    def __init__(self, columns: Sequence[bound.Node]) -> None:
        self.closure, self.columns = Closure(), columns
        self.parameters = [f"a{at}" for at in range(len(columns))]
        self.lines: list[str] = []
        self._given = dict(zip(columns, self.parameters))
        self._known: dict[bound.Node, str] = {}
        self._indent = ""

    def value(self, node: bound.Node) -> str:
        """The variable that holds a node's value, once the lines so far have run."""
        if node not in self._known:
            name = f"v{len(self.lines)}"
            self._write(f"{name} = None")
            _RULES[type(node)](self, node, name)
            if node.type == pa.uint64() or 18 < getattr(node.type, "precision", 0) <= 38:
                widen = self.closure.cell("wide", wide)
                self._write(f"{name} = None if {name} is None else {widen}({name})")
            elif pa.types.is_nested(node.type) and not isinstance(node, bound.Column):
                # Lists can meet in one variable only if their items are held alike.
                held, its = self.closure.cell("held", as_stored), self.closure.cell("t", node.type)
                self._write(f"{name} = {held}({name}, {its})")
            self._known[node] = name
        return self._known[node]

    def _write(self, line: str) -> None:
        self.lines.append(self._indent + line)

    @contextlib.contextmanager
    def _block(self, header: str) -> Iterator[None]:
        self._write(f"{header}:")
        before = self._indent, dict(self._known)
        self._indent += "    "
        yield
        self._indent, self._known = before

    def _column(self, node: bound.Column, name: str) -> None:
        self._write(f"{name} = {self._given[node]}")

    def _literal(self, node: bound.Literal, name: str) -> None:
        self._write(f"{name} = {self.closure.cell('literal', node.value)}")

    def _call(self, node: bound.Call, name: str) -> None:
        function, args = node.function, [self.value(arg) for arg in node.args]
        entry = (lambda *row: call_on_one_row(function, row)) if function.batch else function.entry
        needed = (arg for arg, p in zip(args, function.parameters) if not p.optional)
        with self._block(f"if {' and '.join(f'{arg} is not None' for arg in needed) or True}"):
            self._write(f"{name} = {self.closure.cell('entry', entry)}({', '.join(args)})")

    def _case(self, node: bound.Case, name: str) -> None:
        self.value(node.args[0])  # Outside any block: NULLIF and TRY_CAST read its operand again.
        self._write(f"{name}_open = True")
        for condition, result in zip(node.args[:-1:2], node.args[1::2]):
            with self._block(f"if {name}_open"), self._block(f"if {self.value(condition)}"):
                self._write(f"{name}, {name}_open = {self.value(result)}, False")
        with self._block(f"if {name}_open"):
            self._write(f"{name} = {self.value(node.args[-1])}")

    def _coalesce(self, node: bound.Coalesce, name: str) -> None:
        for arg in node.args:
            with self._block(f"if {name} is None"):
                self._write(f"{name} = {self.value(arg)}")

    def _connective(self, node: bound.And | bound.Or, name: str) -> None:
        # BETWEEN and IN test one value in each arm. It runs once, and its failure is theirs.
        tested = Counter(a.args[0] for a in node.args if isinstance(a, bound.Call) and a.args)
        for value, arms in tested.items():
            if arms > 1:
                self.value(value)
        decisive = isinstance(node, bound.Or)
        self._write(f"{name}, {name}_failed = {not decisive}, False")
        for arg in node.args:
            with self._block(f"if {name} is not {decisive}"):
                with self._block("try"), self._block(f"if {self.value(arg)} is not {not decisive}"):
                    self._write(f"{name} = {self.value(arg)}")
                with self._block("except Exception"):
                    self._write(f"{name}_failed = True")
        with self._block(f"if {name}_failed and {name} is not {decisive}"):
            # Compiled code keeps no exception, and never builds a message.
            reason = self.closure.cell("reason", _explainer(node, self.columns))
            self._write(f"raise ValueError({reason}({', '.join(self.parameters)}))")

    def _is_null(self, node: bound.IsNull, name: str) -> None:
        self._write(f"{name} = {self.value(node.args[0])} is None")

    def _try(self, node: bound.Try, name: str) -> None:
        with self._block("try"):
            self._write(f"{name} = {self.value(node.args[0])}")
        with self._block("except Exception"):
            self._write("pass")


def _explainer(node: bound.Node, columns: Sequence[bound.Node]) -> Callable[..., Any]:
    def reason(*row: Any) -> Any:
        [outcome] = evaluate_row([node], dict(zip(columns, row)).__getitem__)
        return outcome.exception if isinstance(outcome, Failure) else "a condition failed"

    return reason


_RULES: dict[type, Callable[[_Writer, Any, str], None]] = {
    bound.Column: _Writer._column,
    bound.Literal: _Writer._literal,
    bound.Call: _Writer._call,
    bound.Case: _Writer._case,
    bound.Coalesce: _Writer._coalesce,
    bound.And: _Writer._connective,
    bound.Or: _Writer._connective,
    bound.IsNull: _Writer._is_null,
    bound.Try: _Writer._try,
}
