"""Windows's `os.path` on text. Shares, devices and a later argument's root are left to CPython."""

import ntpath
from typing import Any

from udfkit.lower import decline, implements

_SLASHES = "\\/"


def _drive_of(path: str) -> str:
    drive = path[:2] if path[1:2] == ":" else ""
    rest = path[len(drive) :]
    if len(rest) - len(rest.lstrip(_SLASHES)) > 1 or drive.lstrip(_SLASHES) != drive:
        decline()
    return drive


def _last_name(path: str) -> str:
    return path[max(path.rfind("\\"), path.rfind("/")) + 1 :]


@implements(ntpath.join)
def join(path: str, *paths: Any) -> str:
    drive = _drive_of(path)
    for name in paths:
        if not isinstance(name, str) or _drive_of(name) or name.startswith(("\\", "/")):
            decline()
        path = path + name if path == drive or path.endswith(("\\", "/")) else f"{path}\\{name}"
    return path


@implements(ntpath.split)
def split(p: str) -> tuple[str, str]:
    drive = _drive_of(p)
    name = _last_name(p[len(drive) :])
    head = p[len(drive) : len(p) - len(name)]
    return drive + (head.rstrip(_SLASHES) or head), name


@implements(ntpath.basename)
def base_name(p: str) -> str:
    return split(p)[1]


@implements(ntpath.dirname)
def directory_name(p: str) -> str:
    return split(p)[0]


@implements(ntpath.splitext)
def split_extension(p: str) -> tuple[str, str]:
    dot = p.rfind(".") if "." in _last_name(p).lstrip(".") else len(p)
    return p[:dot], p[dot:]
