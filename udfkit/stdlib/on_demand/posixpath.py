"""`os.path` on text. CPython freezes this module, so it has no source to compile."""

import posixpath
from typing import Any

from udfkit.lower import decline, implements


@implements(posixpath.join)
def join(a: str, *p: Any) -> str:
    for name in p:
        if not isinstance(name, str):
            decline()
        if not a or name.startswith("/"):
            a = name
        else:
            a = a + name if a.endswith("/") else f"{a}/{name}"
    return a


@implements(posixpath.isabs)
def is_absolute(s: str) -> bool:
    return s.startswith("/")


@implements(posixpath.basename)
def base_name(p: str) -> str:
    return p.rpartition("/")[2]


@implements(posixpath.dirname)
def directory_name(p: str) -> str:
    head = p.removesuffix(base_name(p))
    return head.rstrip("/") or head


@implements(posixpath.split)
def split(p: str) -> tuple[str, str]:
    return directory_name(p), base_name(p)


@implements(posixpath.splitext)
def split_extension(p: str) -> tuple[str, str]:
    dot = p.rfind(".") if "." in base_name(p).lstrip(".") else len(p)
    return p[:dot], p[dot:]


def root_of(path: str) -> str:
    """POSIX keeps two slashes at the start, and takes more for one."""
    slashes = len(path) - len(path.lstrip("/"))
    return "//" if slashes == 2 else "/" if slashes else ""


def names_in(path: str) -> list[str]:
    return [name for name in path.split("/") if name and name != "."]


@implements(posixpath.normpath)
def normalize(path: str) -> str:
    if "\0" in path:
        decline()  # Some versions stop there.
    root = root_of(path)
    kept: list[str] = []
    for name in names_in(path):
        if name == ".." and kept and kept[-1] != "..":
            kept.pop()
        elif name != ".." or not root:
            kept.append(name)
    return root + "/".join(kept) or "."
