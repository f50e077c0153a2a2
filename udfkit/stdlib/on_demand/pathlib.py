"""POSIX paths, as far as they are names: nothing here touches a file."""

import operator
import os
from pathlib import Path, PosixPath, PurePath, PurePosixPath
from typing import Any, NamedTuple

from udfkit.lower import decline, implements, inside, represents
from udfkit.stdlib.containers.hashing import identify_by
from udfkit.stdlib.on_demand.posixpath import base_name, directory_name, join, names_in, root_of
from udfkit.system import IS_WINDOWS

_ANY_PATH: Any = PurePosixPath


class _Path(NamedTuple):
    text: Any
    """What `str` gives."""


_Pure = represents(PurePosixPath, constant=lambda path: (str(path),))(_Path)
_Concrete = represents(PosixPath, constant=lambda path: (str(path),))(_Path)


@implements(str, os.fspath, PurePath.as_posix, fold=False)
def text_of(path: PurePosixPath, /) -> str:
    return inside(path).text


def _joined(*pieces: Any) -> str:
    text = join("", *tuple(text_of(x) if isinstance(x, PurePosixPath) else x for x in pieces))
    if "//" in text or "./" in text or text.endswith(("/", "/.")):
        text = root_of(text) + "/".join(names_in(text))
    return text or "."


def _like(model: PurePosixPath, text: str) -> Any:
    return _Concrete(text) if isinstance(model, PosixPath) else _Pure(text)


@implements(PurePosixPath, *[PurePath] * (not IS_WINDOWS), fold=False)
def new_pure(*pieces: str | PurePosixPath) -> Any:
    return _Pure(_joined(*pieces))


@implements(*[Path, PosixPath] * (not IS_WINDOWS), fold=False)
def new_concrete(*pieces: str | PurePosixPath) -> Any:
    return _Concrete(_joined(*pieces))


@implements(operator.truediv, PurePath.joinpath, fold=False)
def join_path(path: PurePosixPath, /, *pieces: str | PurePosixPath) -> Any:
    return _like(path, _joined(path, *pieces))


@implements(operator.truediv)
def join_reflected(text: str, path: PurePosixPath) -> Any:
    return _like(path, _joined(text, path))


for _cls in PurePosixPath, PosixPath:
    identify_by(_cls, lambda path: str(path), is_ordered=False)


@implements(_ANY_PATH.name.fget, fold=False)
def name_of(path: PurePosixPath) -> str:
    return "" if text_of(path) == "." else base_name(text_of(path))


@implements(_ANY_PATH.parent.fget, fold=False)
def parent_of(path: PurePosixPath) -> Any:
    return _like(path, directory_name(text_of(path)) or ".")


@implements(_ANY_PATH.parts.fget, fold=False)
def parts_of(path: PurePosixPath) -> tuple[str, ...]:
    root, names = root_of(text_of(path)), names_in(text_of(path))
    return tuple([root, *names] if root else names)


@implements(_ANY_PATH.suffix.fget, fold=False)
def suffix_of(path: PurePosixPath) -> str:
    name = name_of(path)
    if name.endswith(".") or name.startswith(".."):
        decline()  # Versions differ.
    return name[dot:] if (dot := name.rfind(".")) > 0 else ""


@implements(_ANY_PATH.stem.fget, fold=False)
def stem_of(path: PurePosixPath) -> str:
    return name_of(path).removesuffix(suffix_of(path))


@implements(PurePath.with_name, fold=False)
def with_name(self: PurePosixPath, name: str) -> Any:
    if not name_of(self) or name in ("", ".") or "/" in name:
        decline()
    return join_path(parent_of(self), name)


@implements(PurePath.with_suffix, fold=False)
def with_suffix(self: PurePosixPath, suffix: str) -> Any:
    if suffix == "." or suffix[:1] not in ".":
        decline()
    return with_name(self, stem_of(self) + suffix)
