"""Loads a user's file of functions, which registers them."""

import contextlib
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import FunctionType, ModuleType

from udfkit.errors import CompileError, InputError
from udfkit.registry import DEFAULT, Function, udf


def load_udfs(paths: Iterable[Path]) -> list[ModuleType]:
    modules = []
    for path in paths:
        if not path.is_file():
            raise InputError(f"--udfs {path}: there is no such file.")
        try:
            modules.append(_import(path.resolve()))
        except (Exception, SystemExit) as error:
            raise InputError(_blame(path, error)) from error
    return modules


def register_plain(module: ModuleType) -> None:
    """Let SQL call a file's lambdas and undecorated functions, under names that are still free."""
    for name, value in list(vars(module).items()):
        body = value.__wrapped__ if isinstance(value, Function) else value  # type: ignore[attr-defined]
        is_own = isinstance(body, FunctionType) and body.__module__ == module.__name__
        if not is_own or name.startswith("_") or DEFAULT.get(name):
            continue
        if body is value or value.name == "<lambda>":
            with contextlib.suppress(CompileError):  # A helper may take what no column holds.
                udf(value, name=name)


def _import(path: Path) -> ModuleType:
    # Under a name of its own, so that a file called text.py or json.py replaces no module.
    name = f"_udfs_{path.stem.replace('.', '_')}"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec
    sys.path.append(str(path.parent))  # for the modules beside it
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def _blame(path: Path, error: BaseException) -> str:
    """The error, at the last line of the user's file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    reason = str(error)
    if isinstance(error, SyntaxError) and error.filename == str(path.resolve()):
        places, reason = [(error.filename, error.lineno)], error.msg
    lines = [f", line {line}" for file, line in places if file == str(path.resolve())]
    return f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {reason}"
