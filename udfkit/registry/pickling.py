"""Pickles that carry a user's code, with its syntax, to a process that has never seen it.

What is installed goes by name. All else (a script, a notebook, the modules beside them) goes by
value. cloudpickle takes classes and odd objects apart, but would leave a function's source behind.
"""

from __future__ import annotations

import dataclasses
import dis
import functools
import io
import linecache
import marshal
import pickle
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from udfkit.errors import InputError
from udfkit.jit import listings
from udfkit.jit.cache import digest
from udfkit.lower import Refusal, source
from udfkit.lower.freeze import ORIGINALS
from udfkit.registry.definition import Definition
from udfkit.registry.formats import Stamp, current_module
from udfkit.registry.function import Function
from udfkit.registry.namespaces import DEFAULT, builtin_definitions

Reduction = tuple[Any, ...]

_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__"),
    *("__annotations__", "__defaults__", "__kwdefaults__"),
)
_PYTHON = "{}.{}".format(*sys.version_info)
_sent_classes: weakref.WeakSet[type] = weakref.WeakSet()


def reduce(make: Callable[..., Any], *args: Any) -> Reduction:
    """A `__reduce__` value for any pickler. A process calls `make(*args)` once for equal ones."""
    try:
        payload = _Pickler.dumps((make, args), _is_installed)
    except (TypeError, pickle.PicklingError):
        # A module that holds a lock or a connection can still be imported by the receiver.
        try:
            payload = _Pickler.dumps((make, args), _is_importable)
        except (TypeError, pickle.PicklingError) as error:
            raise _UnpicklableError(f"a function reads what cannot be sent: {error}") from error
    return _load, (_PYTHON, payload, Stamp())


def same(value: Any) -> Any:
    return value


class _UnpicklableError(InputError, pickle.PicklingError):
    pass


@functools.lru_cache(maxsize=128)
def _load(python: str, payload: bytes, format: int = 1) -> Any:
    if python != _PYTHON:
        raise InputError(f"this was pickled by Python {python}, and {_PYTHON} cannot run its code")
    make, args = (_Format1 if format == 1 else pickle.Unpickler)(io.BytesIO(payload)).load()
    return make(*args)


class _Format1(pickle.Unpickler):
    """Follows the modules that have moved, also where a module's name is an argument."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, "_body"):
            return lambda old, name, at: _named(current_module(old), name).definitions[at].body
        found = super().find_class(current_module(module), name)
        if found is _named or (module, name) == ("cloudpickle.cloudpickle", "subimport"):
            return lambda old, *rest: found(current_module(old), *rest)
        return found


def _is_importable(module: str) -> bool:
    return module != "__main__" and module in sys.modules


def _is_installed(module: str) -> bool:
    if module != "__main__" and source.is_standard(module):
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ".so"
    is_ours = source.package_of(module) in source.OURS
    is_script = file.endswith(".py") and not _was_put_by_installer(module, Path(file))
    return _is_importable(module) and (is_ours or not is_script)


@functools.cache
def _was_put_by_installer(module: str, file: Path) -> bool:
    """pip lists its files in a RECORD, in any folder. A system's own packages may have none."""
    if {"site-packages", "dist-packages"} & set(file.parts):
        return True
    for folder in file.parents[: module.count(".") + 2]:
        line = f"\n{file.relative_to(folder).as_posix()},".encode()
        if any(line in b"\n" + each.read_bytes() for each in folder.glob("*.dist-info/RECORD")):
            return True
    return False


class _Pickler(cloudpickle.Pickler):
    """Each thing is made empty and filled afterwards, since functions can reach themselves."""

    def __init__(self, file: io.BytesIO, is_there: Callable[[str], bool]) -> None:
        super().__init__(file)
        self._is_there = is_there
        self._stand_ins: dict[int, Any] = {}
        """For each scope and cell, an empty one, so that functions that shared it still do."""

    @classmethod
    def dumps(cls, value: Any, is_there: Callable[[str], bool]) -> bytes:
        cls(file := io.BytesIO(), is_there).dump(value)
        return file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        is_callable = kind in (FunctionType, Function, functools._lru_cache_wrapper)
        if is_callable and (builtin := _as_builtin(value)):
            return builtin
        if is_callable and (by_name := self._by_name(value)) is not None:
            return by_name
        if value is dataclasses.MISSING:
            return _named, ("dataclasses", "MISSING")
        if kind is FunctionType:
            return self._function(value)
        if kind is Function:
            return _udf(value)
        if kind is Definition:
            return _definition(value)
        if kind is functools._lru_cache_wrapper:
            return _memoize, (value.__wrapped__, value.cache_parameters())
        if kind is ModuleType and isinstance(vars(value).get("__getattr__"), functools.partial):
            return _frozen_module(value)
        if issubclass(kind, type) and not self._is_there(value.__module__):
            with _by_value(value.__module__):
                return _class(value, super().reducer_override(value))
        return super().reducer_override(value)

    def _by_name(self, value: Any) -> Any:
        """A reduction, if the receiver can import `value`, or the function that it is a body of."""
        try:
            name = value.__module__, value.__qualname__
            found = _named(*name) if self._is_there(name[0] or "__main__") else None
        except AttributeError:
            return None
        if found is value:
            return (_named, name) if isinstance(value, Function) else NotImplemented
        definitions = found.definitions if isinstance(found, Function) else []
        return next(((_body, (*name, d.describe())) for d in definitions if d.body is value), None)

    def _function(self, function: FunctionType) -> Reduction:
        code, scope, cells = function.__code__, function.__globals__, function.__closure__ or ()
        empty = (
            marshal.dumps(code, 2),  # Later versions' bytes depend on reference counts.
            _syntax(function),
            self._stand_ins.setdefault(id(scope), {"__name__": scope.get("__name__")}),
            tuple(self._stand_ins.setdefault(id(cell), CellType()) for cell in cells),
        )
        read = {name: scope[name] for name in _globals_read(code) if name in scope}
        held = {at: cell.cell_contents for at, cell in enumerate(cells) if cell != CellType()}
        attributes = {name: getattr(function, name) for name in _ATTRIBUTES} | vars(function)
        for name in source.CARRIED, ORIGINALS:
            attributes.pop(name, None)
        modules = list(_submodules([*read.values(), *held.values()], source.names_read(code)))
        state = read, held, attributes, modules
        return _empty_function, empty, state, None, None, _fill_function


def _named(module: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), import_module(module))


def _body(module: str, name: str, signature: str) -> Any:
    return _overload(_named(module, name).definitions, signature).body


def _overload(definitions: Iterable[Definition], signature: str) -> Definition:
    for definition in definitions:
        if definition.describe() == signature:
            return definition
    raise InputError(f"the pickle needs {signature}, which is not defined here")


def _as_builtin(value: Any) -> Reduction | None:
    """A built-in or its body goes by its signature, so that its module is free to move."""
    if type(value) is Function:
        is_whole = value is DEFAULT.get(value.name, builtin=True)
        return (_builtin, (value.name,)) if is_whole else None
    found = _builtins_of(value)
    return (getattr, (found[0][1], "body")) if found else None


def _builtins_of(body: Any) -> list[tuple[str, Definition]]:
    """The built-in definitions that have this body, each with its namespace."""
    is_possible = source.package_of(getattr(body, "__module__", "")) == "udfkit_functions"
    return [pair for pair in builtin_definitions() if pair[1].body is body] if is_possible else []


def _builtin_definition(namespace: str, name: str, signature: str) -> Definition:
    if namespace:
        import_module(f"udfkit_functions.{namespace}")
    known = (d for space, d in builtin_definitions() if (space, d.name) == (namespace, name))
    return _overload(known, signature)


def _definition(definition: Definition) -> Reduction:
    """Its options, and its annotations as evaluated here, where the names in them have meaning."""
    signature = definition.describe()
    for namespace, builtin in _builtins_of(definition.body):
        if builtin is definition:
            return _builtin_definition, (namespace, definition.name, signature)
    # One that came in format 1 has only the signature that was read from them.
    meaning = "hints" if "hints" in vars(definition) else "signature"
    names = (*(field.name for field in dataclasses.fields(Definition)), meaning)
    return object.__new__, (Definition,), {name: getattr(definition, name) for name in names}


def _udf(function: Function[..., Any]) -> Reduction:
    state = function.name, function.definitions, function.__wrapped__  # type: ignore[attr-defined]
    return object.__new__, (Function,), state, None, None, _fill_udf


def _fill_udf(function: Function[..., Any], state: Any) -> None:
    """In a cycle its definitions may still be empty, so they are not looked into."""
    name, definitions, first_body = state
    functools.update_wrapper(function, first_body, updated=())
    vars(function).update(name=name, definitions=definitions, _on_overload=None, _choices={})


def _builtin(name: str) -> Function[..., Any]:
    return DEFAULT.function(name, builtin=True)


def _memoize(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _syntax(function: FunctionType) -> tuple[source.Definition, list[str]] | None:
    """The definition, checked against the code, and its lines: not the rest of its file."""
    code = function.__code__
    if source.is_standard(function):
        return None
    try:
        node = source.definition(function)
    except Refusal:
        return None
    return node, linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : node.end_lineno]


def _globals_read(code: CodeType) -> list[str]:
    steps = (step for inner in source.nested(code) for step in dis.get_instructions(inner))
    return sorted({s.argval for s in steps if s.opname.endswith(("_GLOBAL", "LOAD_NAME"))})


def _submodules(values: list[Any], names: set[str]) -> Iterator[ModuleType]:
    """Those that are reached as attributes, as `urllib.parse` is, and so need importing too."""
    for package in values:
        if isinstance(package, ModuleType) and package is sys.modules.get(package.__name__):
            paths = (f"{package.__name__}.{name}" for name in sorted(names))
            found = [sys.modules[path] for path in paths if path in sys.modules]
            yield from found
            yield from _submodules(found, names)


def _empty_function(
    marshalled: bytes, syntax: Any, scope: dict[str, Any], cells: tuple[CellType, ...]
) -> FunctionType:
    code = marshal.loads(marshalled)
    if syntax is None:
        return FunctionType(code, scope, closure=cells)
    node, lines = syntax
    # For tracebacks. The receiver may have another file of that name.
    lines = ["\n"] * (code.co_firstlineno - 1) + lines
    filename = f"<{code.co_filename.strip('<>')} {digest(*lines)[:8]}>"
    function = FunctionType(_renamed(code, filename), scope, closure=cells)
    listings.register(function.__code__, lines)
    setattr(function, source.CARRIED, (function.__code__, node))
    return function


def _renamed(code: CodeType, filename: str) -> CodeType:
    parts = (_renamed(c, filename) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=filename, co_consts=tuple(parts))


def _fill_function(function: FunctionType, state: Any) -> None:
    read, held, attributes, _ = state
    function.__globals__.update(read)
    for at, value in held.items():
        (function.__closure__ or ())[at].cell_contents = value
    for name, value in attributes.items():
        setattr(function, name, value)


def _frozen_module(twin: ModuleType) -> Reduction:
    """What `freeze` kept of a module. The real one is imported only if more is asked for."""
    kept = {name: value for name, value in sorted(vars(twin).items()) if name[:2] != "__"}
    state = kept | {"__getattr__": functools.partial(_attribute, twin.__name__)}
    return _empty_module, (twin.__name__,), state, None, None, _fill_module


def _empty_module(name: str) -> ModuleType:
    return ModuleType(name)


def _fill_module(module: ModuleType, state: dict[str, Any]) -> None:
    vars(module).update(state)


def _attribute(module: str, name: str) -> Any:
    try:
        return _named(module, name)
    except ImportError as error:
        raise AttributeError(f"{module}.{name} was not sent, and cannot be imported") from error


@contextmanager
def _by_value(name: str) -> Iterator[None]:
    is_needed = _is_importable(name) and name not in cloudpickle.list_registry_pickle_by_value()
    if is_needed:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        if is_needed:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])


def _class(cls: type, reduction: Any) -> Any:
    """cloudpickle finds a class again in the process that sent it, and would overwrite it."""
    if reduction is NotImplemented or len(reduction) < 6:
        return reduction
    make, args, state, *_, fill = reduction
    _sent_classes.add(cls)
    return make, args, (fill, state), None, None, _fill_class


def _fill_class(cls: type, state: Any) -> None:
    fill, attributes = state
    if cls not in _sent_classes:
        fill(cls, attributes)
