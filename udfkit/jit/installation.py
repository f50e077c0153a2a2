"""udfkit's own files, which an upgrade may replace under a running process."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Iterable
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
        stat = _on_disk(Path(path)).stat()
        if not os.path.samestat(_on_disk(_ROOT).stat(), _FOLDER):
            return True  # Another release has taken its place, and its files may be old.
    except OSError:
        return True
    # An installer may keep a file's old date, but it cannot set the time of the last change.
    return any(
        _LOADED - _SLACK <= x <= time.time() + _SLACK for x in (stat.st_mtime, stat.st_ctime)
    )


@functools.cache
def source_stamp(pattern: str) -> str:
    """Changes with any of udfkit's files that match."""
    files = sorted(_ROOT.glob(pattern)) or [_on_disk(_ROOT)]
    stats = ((path, path.stat()) for path in files)
    return _stamp(files, (f"{path} {stat.st_size} {stat.st_mtime_ns}" for path, stat in stats))


def content_stamp(*names: str) -> str:
    """Changes with the text of these files of udfkit's, wherever it is installed."""
    files = [_ROOT / name for name in names]
    read = getattr(__spec__.loader, "get_data")  # noqa: B009  (It reads from an archive too.)
    return _stamp(files, (read(str(path)).decode() for path in files))


def _stamp(files: list[Path], facts: Iterable[str]) -> str:
    """What old code makes must not be cached under the name of the new."""
    return os.urandom(16).hex() if any(map(is_replaced, files)) else digest(*facts)
