"""Registries: the decorator, the names that it defines, and the packs that bring more."""

from __future__ import annotations

import functools
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, TypedDict, Unpack, overload

import pyarrow as pa

from udfkit.errors import BindError, CompileError
from udfkit.registry.coercion import Argument
from udfkit.registry.definition import Definition
from udfkit.registry.entries import OtherConstants, specialize
from udfkit.registry.function import Function, P, R
from udfkit.stored import from_python, is_supported, logical
from udfkit.system import collector_paused

ENTRY_POINTS = "udfkit.functions"
_BUILTINS = "udfkit_functions"


class Options(TypedDict, total=False):
    name: str
    aliases: Iterable[str]
    returns: pa.DataType | Callable[..., pa.DataType]
    prepare: Callable[..., Any]
    strict: bool
    volatile: bool | None
    batch: bool
    skip_nulls: bool


class Registry:
    """Functions by name, whatever its case. Users' functions shadow those of packs."""

    def __init__(self, users: dict[str, Function[..., Any]] | None = None) -> None:
        self._packs: dict[str, Function[..., Any]] = {}
        self._users = {} if users is None else users

    @overload
    def udf(self, body: Callable[P, R], /, **options: Unpack[Options]) -> Function[P, R]: ...
    @overload
    def udf(self, /, **options: Unpack[Options]) -> Callable[[Callable[P, R]], Function[P, R]]: ...
    def udf(self, body: Any = None, /, **options: Unpack[Options]) -> Any:
        """Make a function of a row's values callable on columns, in expressions and from SQL.

        Its annotations give its Arrow types, and say what it does with nulls. A parameter with none
        takes any column, and sees None for a null. A result with none has its type inferred.

        name, aliases: its names in SQL; by default, its own.
        returns: the result's Arrow type, or a function that gives it. That function's parameters
            are named after the body's, and get their types, or the value of a `Constant`.
        prepare: a function whose parameters are named after some of the body's. The body gets its
            result as the keyword-only `state`, computed once for each distinct value.
        strict: raise `CompileError` if the body cannot be compiled, instead of using CPython.
        volatile: calls are never folded, shared or remembered.
        batch: the body takes and returns Arrow arrays.
        skip_nulls: a null argument gives null, with no call.
        """
        if unknown := options.keys() - Options.__annotations__.keys():
            raise CompileError(f"udf has no option {min(unknown)}=")
        if body is None:
            return functools.partial(self.udf, **options)
        if not callable(body):
            raise CompileError(f"udf takes a function, not {body!r}. A name goes in name=")
        changes: dict[str, Any] = dict(options)
        if aliases := changes.pop("aliases", None):
            changes["aliases"] = (aliases,) if isinstance(aliases, str) else tuple(aliases)
        if isinstance(body, Function):
            return self._define_for_user([replace(d, **changes) for d in body.definitions])
        plain = Definition(body, getattr(body, "__name__", type(body).__name__))
        definition = replace(plain, **changes)
        if definition.builtin or _in_a_pack(definition.module):
            self.add(definition)
            return Function([definition], on_overload=self.add)
        return self._define_for_user([definition])

    def _define_for_user(self, definitions: list[Definition]) -> Function[..., Any]:
        first = definitions[0]
        names = (first.name, *first.aliases)
        if not all(isinstance(name, str) and name for name in names):
            raise CompileError(f"a function's names must be text, not {names!r}")
        for definition in definitions:
            definition.describe()  # It reads the annotations: a user learns of a bad one at once.
        function: Function[..., Any] = Function(definitions)
        self._forget(first.name)
        self._users.update({name.lower(): function for name in names})
        return function

    def _forget(self, name: str) -> None:
        """Drop a user's function that is being defined again, with its old aliases."""
        old = self._users.get(name.lower())
        if old and old.name.lower() == name.lower():
            for key in [key for key, function in self._users.items() if function is old]:
                del self._users[key]

    def add(self, definition: Definition, *names: str) -> None:
        """Make `definition` an overload of its own names, or of `names`, as a pack's would be."""
        for name in names or (definition.name, *definition.aliases):
            if name.lower() in self._packs:
                self._packs[name.lower()].add(definition)
            else:
                self._packs[name.lower()] = Function([definition], name)

    def get(self, name: str, builtin: bool = False) -> Function[..., Any] | None:
        """The function called `name`; with `builtin`, passing over users' functions."""
        key = name.lower()
        _load_packs()
        _load_builtin(key)
        packed = self._packs.get(key)
        # An operator's name is not an identifier, and no user's function takes its place.
        if builtin or (packed and not key.isidentifier()):
            return packed
        return self._users.get(key, packed)

    def function(self, name: str, builtin: bool = False) -> Function[..., Any]:
        """Like `get`, with a BindError that suggests near names."""
        if (function := self.get(name, builtin)) is None:
            raise BindError(f'no function "{name}".{did_you_mean(name, self.functions())}')
        return function

    def functions(self, builtin: bool = False) -> dict[str, Function[..., Any]]:
        """Every function, under each of its names, in order."""
        _load_all()
        names = sorted({*self._packs, *(() if builtin else self._users)})
        return {name: self.function(name, builtin) for name in names}

    def lookup(
        self,
        name: str,
        types: Sequence[pa.DataType],
        result: pa.DataType | None = None,
        constants: dict[int, Any] | None = None,
    ) -> Function[..., Any]:
        """The overload of `name` that arguments of these types reach, by implicit casts or not.

        `result` picks among overloads by result type, and then nothing is cast. `constants` gives
        the Python values of constant arguments, by position.
        """
        for type in types:
            if not isinstance(type, pa.DataType) or not is_supported(type):
                raise BindError(f"functions cannot take {type!r}")
        constants = constants or {}
        arguments = [Argument(logical(t), is_constant=i in constants) for i, t in enumerate(types)]
        function = self.function(name, builtin=result is not None and name == "cast")
        while True:
            choice = function.choose(tuple(arguments), result=result)
            baked = (at for at in choice.bakeable if at in constants)
            stored = {at: from_python(constants[at], choice.types[at]) for at in baked}
            found: Function[..., Any] = Function([choice.definition], function.name)
            try:
                found.resolved = specialize(choice, stored)
                return found
            except OtherConstants:
                if not (others := function.without(choice)):
                    raise
                function = others


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the nearest of `known`; or nothing."""
    from difflib import get_close_matches

    by_key = {candidate.lower(): candidate for candidate in known}
    near = [f'"{by_key[key]}"' for key in get_close_matches(name.lower(), by_key, cutoff=0.7)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


DEFAULT = Registry()
_namespaces: dict[str, Registry] = {}


def namespace(name: str) -> Registry:
    """A registry with built-ins of its own, in which users' functions are found too."""
    return _namespaces.setdefault(name, Registry(DEFAULT._users))


def builtin_definitions() -> Iterator[tuple[str, Definition]]:
    """Each built-in definition that is loaded, with the name of its namespace, if it has one."""
    _load_all()
    for name, registry in {"": DEFAULT, **_namespaces}.items():
        for function in list(registry._packs.values()):
            yield from ((name, d) for d in function.definitions if d.builtin)


@functools.cache
def _pack_modules() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({entry.module for entry in entry_points(group=ENTRY_POINTS)})


def _in_a_pack(module: str) -> bool:
    return module != "__main__" and any(f"{module}.".startswith(f"{p}.") for p in _pack_modules())


_loading = threading.RLock()
_loaded = threading.Event()


def _load_packs() -> None:
    if _loaded.is_set():
        return
    with _loading, collector_paused():
        for module in _pack_modules():
            try:
                import_module(module)
            except Exception as error:
                warnings.warn(f"cannot load the function pack {module}: {error!r}", stacklevel=2)
        _loaded.set()


@functools.cache
def _unloaded() -> dict[str, list[str]]:
    """For each built-in's name that has not been used, the modules that define it."""
    modules: dict[str, list[str]] = {}
    for module, names in import_module(_BUILTINS).NAMES.items():
        for name in names.split():
            modules.setdefault(name, []).append(f"{_BUILTINS}.{module}")
    return modules


def _load_builtin(key: str) -> None:
    """Import a name's overloads, and put them in order: some may have come with other names."""
    if (listed := key.replace(" ", "_")) not in _unloaded():
        return
    with _loading, collector_paused():
        modules = _unloaded().get(listed, [])
        ranks = {import_module(module).__name__: at for at, module in enumerate(modules)}
        if ranks and (found := DEFAULT._packs.get(key)):
            ordered = sorted(found.definitions, key=lambda each: ranks.get(each.module, len(ranks)))
            DEFAULT._packs[key] = Function(ordered, found.name)
            del _unloaded()[listed]


def _load_all() -> None:
    _load_packs()
    for module in import_module(_BUILTINS).NAMES:
        import_module(f"{_BUILTINS}.{module}")
    for key in list(DEFAULT._packs):
        _load_builtin(key)
