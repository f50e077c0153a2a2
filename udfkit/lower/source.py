"""Finding a function's syntax tree, and making sure that it is the code that CPython runs."""

from __future__ import annotations

import ast
import dis
import functools
import linecache
import sys
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from udfkit.jit import listings
from udfkit.jit.cache import digest
from udfkit.lower.errors import Refusal

Definition = ast.FunctionDef | ast.Lambda

CARRIED = "carried_definition"
"""The attribute in which an unpickled function has its code and the definition of that code."""

OURS = "udfkit", "udfkit_functions"
_KNOWN = "numpy", "scipy", "pandas", "numba", "dateutil"
_MEANINGFUL = ("LOAD_CONST", "LOAD_FAST", "STORE", "BINARY", "COMPARE", "UNARY", "CONTAINS", "IS_")


def is_standard(module_name: Any) -> bool:
    return package_of(module_name) in sys.stdlib_module_names


def is_library(module_name: Any) -> bool:
    """Whether a module's functions have compiled forms or else none: its Python is not read."""
    return is_standard(module_name) or package_of(module_name) in _KNOWN


def is_fixed(module_name: Any) -> bool:
    """Whether a module is a library's or udfkit's, and so holds nothing that a user changes."""
    return is_library(module_name) or package_of(module_name) in OURS


def is_ours(function: Any) -> bool:
    """Whether a function is udfkit's own, and so reads nothing that changes."""
    return package_of(getattr(function, "__globals__", {}).get("__name__")) in OURS


def package_of(module_name: Any) -> str:
    return str(module_name).partition(".")[0]


def from_source(text: str, namespace: dict[str, Any]) -> Any:
    """The last function that `text` defines, in a form that both runs and compiles."""
    filename = f"<udfkit {digest(text)}>"
    tree, scope = ast.parse(text), dict(namespace)
    exec(compile(tree, filename, "exec"), scope)
    function = scope[next(n.name for n in reversed(tree.body) if isinstance(n, ast.FunctionDef))]
    listings.register(function.__code__, text.splitlines(keepends=True))
    return function


def definition(function: FunctionType) -> Definition:
    code = function.__code__
    carried_code, carried = getattr(function, CARRIED, (None, None))
    if carried and carried_code is code:  # `functools.wraps` copies attributes to other code.
        return carried
    if is_ours(function) and (found := _own_definition(code, code.co_filename)):
        return found
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text and code.co_filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        text = sys.orig_argv[sys.orig_argv.index("-c") + 1]
    if found := _checked_definition(code, text):
        return found
    linecache.checkcache(code.co_filename)
    if found := _checked_definition(code, "".join(linecache.getlines(code.co_filename))):
        return found
    for cell in _magic_cells(code.co_filename):
        if found := _checked_definition(code, cell):
            return found
    trouble = "has changed since it was loaded" if text else "is not available"
    refusal = Refusal(f"the source of {function.__name__}() {trouble}")
    refusal.place = f'  File "{code.co_filename}", line {code.co_firstlineno}'
    raise refusal


def _magic_cells(filename: str) -> list[str]:
    """The bodies of a notebook's `%%time` cells, which IPython does not keep under their name."""
    module = sys.modules.get("IPython") if filename.startswith("<timed") else None
    shell = module and module.get_ipython()
    cells = reversed(shell.history_manager.input_hist_raw) if shell else ()
    return [cell.partition("\n")[2] for cell in cells if cell.startswith("%%")]


@functools.lru_cache(maxsize=4096)
def _own_definition(code: CodeType, filename: str) -> Definition | None:
    """Parses just the function's lines, since start-up cannot afford whole modules."""
    lines = linecache.getlines(filename)[code.co_firstlineno - 1 :]
    if code.co_name == "<lambda>" or not lines:
        return None
    indent = len(lines[0]) - len(lines[0].lstrip())
    start = next(n for n, line in enumerate(lines) if line.startswith("def ", indent))
    ends = (n for n, line in enumerate(lines) if n > start and line[: indent + 1].strip(" )\n"))
    blank = "\n" * (code.co_firstlineno + start - 1 - bool(indent))
    text = "".join([blank, "if 1:\n" if indent else "", *lines[start : next(ends, len(lines))]])
    try:
        node = ast.parse(text).body[0]
    except SyntaxError:
        return None
    node = node.body[0] if isinstance(node, ast.If) else node
    return node if isinstance(node, ast.FunctionDef) else None


@functools.lru_cache(maxsize=1024)
def _checked_definition(code: CodeType, text: str) -> Definition | None:
    nodes, compiled = _parse(text)
    # pytest rewrites `assert` to explain itself, which changes the code but not what it does.
    is_rewritten = any("@pytest_ar" in inner.co_names for inner in nested(code))
    twins = compiled.get((code.co_name, code.co_firstlineno), [])
    if not (is_rewritten or code in twins or _essence(code) in map(_essence, twins)):
        return None
    # Of several lambdas on a line, ours is the smallest that holds all of its instructions.
    spans = [(a, c, b, d) for a, b, c, d in code.co_positions() if a and b and c is not None and d]
    candidates = [
        node
        for node in nodes.get((code.co_name, code.co_firstlineno), [])
        if isinstance(node, ast.FunctionDef) or all(_holds(node.body, span) for span in spans)
    ]
    return max(candidates, key=lambda node: node.col_offset, default=None)


def _holds(node: ast.expr, span: tuple[int, int, int, int]) -> bool:
    end = node.end_lineno or 0, node.end_col_offset or 0
    return (node.lineno, node.col_offset) <= span[:2] and span[2:] <= end


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> tuple[dict[Any, list[Definition]], dict[Any, list[CodeType]]]:
    """A module's definitions and code objects, each by name and first line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}, {}
    nodes: dict[Any, list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
            nodes.setdefault((node.name, first), []).append(node)
        elif isinstance(node, ast.Lambda):
            nodes.setdefault(("<lambda>", node.lineno), []).append(node)
    compiled: dict[Any, list[CodeType]] = {}
    for code in nested(module):
        compiled.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return nodes, compiled


def nested(code: CodeType) -> Iterator[CodeType]:
    """`code`, and that of each function inside it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from nested(inner)


def _essence(code: CodeType) -> list[Any]:
    """What stays the same when a notebook compiles a cell one statement at a time."""
    found: list[Any] = []
    for inner in nested(code):
        for step in dis.get_instructions(inner):
            if step.opname.startswith(_MEANINGFUL) and not isinstance(step.argval, CodeType):
                is_set = isinstance(step.argval, frozenset)
                found.append((step.opname, step.argval if is_set else repr(step.argval)))
            elif step.opcode in dis.hasname or step.opcode in dis.hasfree:
                found.append(step.argval)
            elif step.opname.startswith(("POP_JUMP", "JUMP", "RETURN", "RAISE")):
                found.append((step.opname, step.argrepr if "CONST" in step.opname else None))
    return found


def names_read(code: CodeType) -> set[str]:
    """The globals and attributes that a function, or one inside it, names."""
    return {name for inner in nested(code) for name in inner.co_names}
