"""udfkit's own files, which an upgrade may replace under a running process."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from udfkit.jit.cache import digest

_ROOT = Path(__file__).parents[1]
_SLACK = 2
"""Seconds, for coarse clocks and for the modules that were imported before this one."""
_LOADED = time.time()


def _on_disk(path: Path) -> Path:
    """The file itself, or the archive that holds it."""
    if path.exists():
        return path
    return next((parent for parent in path.parents if parent.is_file()), path)


_FOLDER = _on_disk(_ROOT).stat()


def is_replaced(path: str | Path) -> bool:
    """Whether a file may no longer be the one that this process imported."""
    try:
        return _is_moved() or _is_newer(_on_disk(Path(path)).stat())
    except OSError:
        return True


def _is_moved() -> bool:
    """Whether another release has taken the package's place. Its files may be old."""
    return not os.path.samestat(_on_disk(_ROOT).stat(), _FOLDER)


def _is_newer(stat: os.stat_result) -> bool:
    """An installer may keep a file's old date, but it cannot set the time of the last change."""
    times = stat.st_mtime, stat.st_ctime
    return any(_LOADED - _SLACK <= each <= time.time() + _SLACK for each in times)


@functools.cache
def source_stamp() -> str:
    """Changes with any of udfkit's source files, the built-ins' included."""
    files = sorted(_sources(_ROOT, *import_module("udfkit_functions").__path__))
    try:
        stats = {path: os.stat(path) for path in files or [str(_on_disk(_ROOT))]}
        is_stale = _is_moved() or any(map(_is_newer, stats.values()))
    except OSError:
        stats, is_stale = {}, True
    return _stamp(is_stale, (f"{path} {x.st_size} {x.st_mtime_ns}" for path, x in stats.items()))


def _sources(*folders: str | Path) -> Iterator[str]:
    for folder in filter(os.path.isdir, folders):
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                yield entry.path
            elif entry.name != "__pycache__":
                yield from _sources(entry.path)


def content_stamp(*names: str) -> str:
    """Changes with the text of these files of udfkit's, wherever it is installed."""
    files = [_ROOT / name for name in names]
    read = getattr(__spec__.loader, "get_data")  # noqa: B009  (It reads from an archive too.)
    return _stamp(any(map(is_replaced, files)), (read(str(path)).decode() for path in files))


def _stamp(is_stale: bool, facts: Iterable[str]) -> str:
    """What old code makes must not be cached under the name of the new."""
    return os.urandom(16).hex() if is_stale else digest(*facts)
