"""Instances of udfkit's own functions, on disk, so that a new process need not lower them again.

An entry is named by its function, its arguments' types, and all else that lowering may consult.
Lowering that read anything of this process, and so has `reads`, is not kept. Nor is a user's code.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib.util
import io
import os
import pickle
import sys
import time
import zoneinfo
from collections.abc import Callable, Hashable, Iterable, Sequence
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import pyarrow as pa

from udfkit.jit import cache, installation, llvm
from udfkit.jit.routine import Routine
from udfkit.lower import types
from udfkit.lower.calls import Instance
from udfkit.lower.classes import Representation
from udfkit.lower.copyable import ATOMS
from udfkit.lower.ir import Effect
from udfkit.lower.reads import Reads
from udfkit.lower.source import OURS, is_fixed, is_ours, package_of
from udfkit.lower.types import Const, Shape, Type

_CONSULTED = "pyarrow", "numpy", "re2", "tzdata"
"""The packages whose answers may become constants."""
_SLOW_SECONDS = 0.002
_SINGLETONS = [value for value in vars(types).values() if isinstance(value, Type | Shape)]


class _Unfit(Exception):
    """An object has no name that would mean the same to another process."""


def fetch(
    function: Any,
    kinds: Sequence[Type],
    settings: Hashable,
    lower: Callable[[], Instance],
    is_inner: bool = False,
) -> Instance:
    """What `lower` gives for this function and these types, which is asked only on a miss.

    An inner instance is one that a user's function calls. Its `kinds` are of its parameters, not of
    its arguments. There are many, so only those that were slow to lower are kept.
    """
    try:
        name = _name((is_inner, function, *kinds))
    except (_Unfit, RecursionError):
        return lower()
    key = cache.digest(name, repr((settings, zoneinfo.TZPATH)), llvm.identity(), _surroundings())
    given = (inner.value for kind in kinds for inner in kind.walk() if isinstance(inner, Const))
    known = [*_SINGLETONS, *given]
    if content := cache.load(key):
        return Instance(*_Reader(content, known).load())
    began = time.perf_counter()
    made = lower()
    is_quick = is_inner and time.perf_counter() - began < _SLOW_SECONDS
    if made.reads.is_empty and not (made.cuts or is_quick):
        with contextlib.suppress(_Unfit, pickle.PicklingError, RecursionError):
            writer = _Writer(file := io.BytesIO(), known)
            writer.dump([x for x in _fields(made) if not isinstance(x, Reads)])
            cache.store(key, file.getvalue())
    return made


@functools.cache
def _surroundings() -> str:
    """Changes with udfkit, Python, the packages consulted and the time zones."""
    specs = filter(None, map(importlib.util.find_spec, _CONSULTED))
    paths = filter(os.path.exists, (*(spec.origin or "" for spec in specs), *zoneinfo.TZPATH))
    stamps = (f"{path} {os.stat(path).st_ctime_ns}" for path in paths)
    return cache.digest(installation.source_stamp(), sys.version, *stamps)


def _name(value: Any, within: tuple[int, ...] = ()) -> str:
    """A text that only an equal value has, in any process."""
    cls: type = type(value)
    if cls in ATOMS:
        return pickle.dumps(value).hex()
    if isinstance(value, type):
        return _class_name(value)
    if isinstance(value, Representation):
        return _class_name(value.fields)
    if isinstance(value, pa.DataType):
        return str(pa.schema([("", value)]).serialize().hex())
    if id(value) in within:  # A closure that calls itself.
        return f"^{within.index(id(value))}"
    parts = [_name(part, (*within, id(value))) for part in _contents(value)]
    return f"{_class_name(cls)}({','.join(sorted(parts) if cls is frozenset else parts)})"


@functools.lru_cache(maxsize=1024)
def _class_name(cls: type) -> str:
    if "<" in cls.__qualname__ or not is_fixed(cls.__module__):
        raise _Unfit
    return f"{cls.__module__}.{cls.__qualname__}"


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, tuple | frozenset):
        return value
    if isinstance(value, Const):
        return [value.value]
    if isinstance(value, Type | Shape):
        return _fields(value)
    if type(value) is FunctionType and is_ours(value):
        code, module = value.__code__, sys.modules.get(value.__module__)
        is_generated = code.co_filename.startswith("<udfkit closure")  # It names no global.
        if is_generated or value.__globals__ is getattr(module, "__dict__", None):
            cells = tuple(cell.cell_contents for cell in value.__closure__ or ())
            defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
            return code.co_filename, code.co_firstlineno, code.co_linetable, cells, defaults
    elif package_of(type(value).__module__) in OURS and hasattr(value, "__dict__"):
        return sorted(vars(value).items())
    raise _Unfit


def _fields(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, field.name) for field in dataclasses.fields(value))


class _Writer(pickle.Pickler):
    """Writes types and routines. Any other object must be one that the reader has too."""

    def __init__(self, file: io.BytesIO, known: Sequence[Any]) -> None:
        super().__init__(file)
        self._places = {id(value): at for at, value in enumerate(known)}

    def persistent_id(self, value: Any) -> int | None:
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Const):
            return Const, (value.value,)
        if isinstance(value, Type | Shape | Routine):
            return type(value), _fields(value)
        if isinstance(value, Representation):
            module, name = value.fields.__module__, value.fields.__qualname__
            if getattr(sys.modules[module], name, None) is value:
                return resolve_name, (f"{module}:{name}",)
        if isinstance(value, type | Effect) or value is resolve_name:
            return NotImplemented
        raise _Unfit


class _Reader(pickle.Unpickler):
    def __init__(self, content: bytes, known: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._known = known

    def persistent_load(self, place: int) -> Any:
        return self._known[place]
