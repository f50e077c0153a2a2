"""Finding a function's syntax tree, and telling a library's code from the user's."""

from __future__ import annotations

import ast
import functools
import importlib.util
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from udfkit.jit import installation, listings
from udfkit.jit.cache import digest
from udfkit.lower.bytecode import Definition as Definition
from udfkit.lower.bytecode import compiles_to
from udfkit.lower.bytecode import nested as nested
from udfkit.lower.errors import Refusal
from udfkit.version import NEWEST_PYTHON

CARRIED = "carried_definition"
"""The attribute in which an unpickled function has its code and the definition of that code."""

OURS = "udfkit", "udfkit_functions"
_KNOWN = "numpy", "scipy", "pandas", "numba", "dateutil"
_STANDARD_FOLDER = os.path.dirname(ast.__file__) + os.sep
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef

Origin = str | ModuleType | FunctionType | None
"""A module, a function of it, or its name. A user's module may have the name of a library."""


def is_standard(origin: Origin) -> bool:
    if (package := package_of(origin)) not in sys.stdlib_module_names:
        return False
    if spec := _namespace(origin, package).get("__spec__"):
        return _is_standard_file(spec.origin or "")
    return package == "builtins"


def is_library(origin: Origin) -> bool:
    """Whether a module's functions have compiled forms or else none: its Python is not read."""
    if (package := package_of(origin)) not in _KNOWN:
        return is_standard(origin)
    if package not in sys.modules:
        return isinstance(origin, str)
    own, top = _namespace(origin, package), vars(sys.modules[package])
    return "__path__" in top and "__version__" in top and bool(own.get("__package__"))


def is_fixed(origin: Origin) -> bool:
    """Whether a module is a library's or udfkit's, and so holds nothing that a user changes."""
    return package_of(origin) in OURS or is_library(origin)


def is_ours(function: Any) -> bool:
    """Whether a function is udfkit's own, and so reads nothing that changes."""
    return package_of(getattr(function, "__globals__", {}).get("__name__")) in OURS


def package_of(origin: Origin) -> str:
    name = origin if isinstance(origin, str | None) else _namespace(origin, "").get("__name__")
    return str(name).partition(".")[0]


def _namespace(origin: Origin, package: str) -> Mapping[str, Any]:
    if isinstance(origin, FunctionType):
        return origin.__globals__
    module = sys.modules.get(package) if isinstance(origin, str) else origin
    if module is None:
        return {"__spec__": importlib.util.find_spec(package)}
    return getattr(module, "__dict__", {})


@functools.cache
def _is_standard_file(path: str) -> bool:
    """Of a module with a standard name. One that is built in, or written in C, is taken to be."""
    if not path.endswith((".py", ".pyc")):
        return bool(path)
    return path.startswith(_STANDARD_FOLDER) and "-packages" not in path[len(_STANDARD_FOLDER) :]


def from_source(text: str, namespace: dict[str, Any]) -> Any:
    """The last function that `text` defines, in a form that both runs and compiles."""
    filename = f"<udfkit {digest(text)}>"
    tree, scope = ast.parse(text), dict(namespace)
    exec(compile(tree, filename, "exec"), scope)
    function = scope[next(n.name for n in reversed(tree.body) if isinstance(n, ast.FunctionDef))]
    listings.register(function.__code__, text.splitlines(keepends=True))
    return function


def definition(function: FunctionType) -> Definition:
    """The syntax of the very code that CPython runs. Raises Refusal if there is none to be had."""
    code = function.__code__
    _require_tested_python(function)
    carried_code, carried = getattr(function, CARRIED, (None, None))
    if carried and carried_code is code:  # `functools.wraps` copies attributes to other code.
        return carried
    if is_ours(function) and (found := _own_definition(code, code.co_filename)):
        return found
    trouble = "is not available"
    for text in filter(None, _texts(function)):
        if found := _checked_definition(code, code.co_qualname, text):
            return found
        trouble = "has changed since it was loaded" if code.co_filename[:1] != "<" else trouble
    refusal = Refusal(f"the source of {function.__name__}() {trouble}")
    refusal.place = f'  File "{code.co_filename}", line {code.co_firstlineno}'
    raise refusal


def _require_tested_python(function: FunctionType) -> None:
    """Any release may change an answer. Built-ins have SQL's meaning, and compile on all."""
    if sys.version_info[:2] <= NEWEST_PYTHON or os.environ.get("UDFKIT_UNTESTED_PYTHON") == "1":
        return
    if not (is_fixed(function) or function.__code__.co_filename.startswith("<udfkit ")):
        raise Refusal(
            "this udfkit knows Python only up to {}.{}. Upgrade it, or set "
            "UDFKIT_UNTESTED_PYTHON=1 and compare the results with uk.verify".format(*NEWEST_PYTHON)
        )


def _texts(function: FunctionType) -> Iterator[str]:
    """Wherever a function may have been written. None of them is trusted."""
    code, filename = function.__code__, function.__code__.co_filename
    yield "".join(linecache.getlines(filename, function.__globals__))
    linecache.checkcache(filename)
    yield "".join(linecache.getlines(filename, function.__globals__))
    if typed := getattr(linecache, "_getlines_from_code", None):  # At the prompt, from 3.13 on.
        yield "".join(typed(code))
    if filename == "<string>":
        options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
        yield from (re.sub("^-[A-Za-z]*?c", "", option) for option in options[-1:])
    # IPython does not keep what follows `%time` or `%%timeit` under the name that it compiles by.
    module = sys.modules.get("IPython") if filename.startswith(("<timed", "<magic")) else None
    if shell := module and module.get_ipython():
        for cell in reversed(shell.history_manager.input_hist_raw):
            if cell.lstrip().startswith("%%"):
                yield shell.transform_cell(cell.lstrip().partition("\n")[2])
            yield from re.findall(r"(?<!%)%time(?:it)?(?: +-[nrp] *\d+| +-\w+)* +(.*)", cell)


@functools.lru_cache(maxsize=4096)
def _own_definition(code: CodeType, filename: str) -> Definition | None:
    """Parses just the function's lines, since start-up cannot afford whole modules, or a check."""
    lines = linecache.getlines(filename)[code.co_firstlineno - 1 :]
    if code.co_name == "<lambda>" or not lines:
        return None
    if not filename.startswith("<") and installation.is_replaced(filename):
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
def _checked_definition(code: CodeType, qualname: str, text: str) -> Definition | None:
    """The nearest that compiles to `code`. Equal code objects may differ in their `qualname`."""

    def distance(found: tuple[Definition, Any]) -> int:
        return abs(found[0].lineno - code.co_firstlineno)

    names = {x for c in nested(code) for x in c.co_names + c.co_varnames + c.co_freevars}
    names.update(x for inner in nested(code) for x in inner.co_cellvars)
    for node, contexts in sorted(_definitions(text).get(code.co_name, ()), key=distance):
        if any(compiles_to(node, code, x) for x in {imported & names for imported in contexts}):
            return node
    return None


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[str, list[tuple[Definition, list[frozenset[str]]]]]:
    """A module's functions by name, each with the imports that it may have been compiled among.

    Those are the whole module's, or in a notebook those of its own statement.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    found: dict[str, list[Any]] = {}
    everywhere = frozenset(_imported(tree))
    for statement in tree.body:
        contexts = [everywhere, frozenset(_imported(statement))]
        for node in ast.walk(statement):
            if isinstance(node, Definition):
                found.setdefault(getattr(node, "name", "<lambda>"), []).append((node, contexts))
    return found


def _imported(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif not isinstance(node, (*_SCOPES, ast.expr)):
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)


def names_read(code: CodeType) -> set[str]:
    """The globals and attributes that a function, or one inside it, names."""
    return {name for inner in nested(code) for name in inner.co_names}
