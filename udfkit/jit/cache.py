"""Compiled code on disk: private to its user, bounded, and never trusted without its checksum.

Any trouble with the folder makes a miss, which costs only time.
"""

import contextlib
import hashlib
import os
import re
import threading
import time
from collections.abc import Callable
from pathlib import Path

from udfkit.system import caches_folder, is_private
from udfkit.version import VERSION

MAX_BYTES = 256 * 2**20
_SUFFIX, _PARTIAL = ".entry", ".partial"
# The folder may be one that its user keeps other files in, so only these names are ever removed.
_OWN_NAME = re.compile(r"([0-9a-f]{24}\.entry|udfkit_[0-9a-f]{24}\.py)(\.\d+\.\d+\.partial)?")
_DIGEST_SIZE = 16
_ABANDONED_SECONDS = 3600

# Listing the folder is slow, so it is trimmed on a process's first write, and then now and again.
_unchecked_bytes = MAX_BYTES


def digest(*pieces: str) -> str:
    """A name for content."""
    return hashlib.sha256("\0".join(pieces).encode(errors="surrogatepass")).hexdigest()[:24]


def folder() -> Path:
    return Path(os.environ.get("UDFKIT_CACHE_DIR") or caches_folder() / "udfkit")


def is_refused() -> bool:
    """Whether the folder goes unused because another user could put code in it."""
    try:
        return not is_private(folder().stat())
    except OSError:
        return False


def fetch(build: Callable[[], bytes], *identity: str) -> bytes:
    """What `build` gives, which may depend only on `identity` and on udfkit's version."""
    key = digest(VERSION, *identity)
    if (content := load(key)) is None:
        store(key, content := build())
    return content


def has(*identity: str) -> bool:
    """Whether `fetch` would find it."""
    return load(digest(VERSION, *identity)) is not None


def load(key: str) -> bytes | None:
    path = folder() / (key + _SUFFIX)
    try:
        if not is_private(path.parent.stat()):
            return None
        with path.open("rb") as file:
            if not is_private(os.fstat(file.fileno())):
                return None
            checksum, content = file.read(_DIGEST_SIZE), file.read()
    except OSError:
        return None
    if checksum != _checksum(key, content):
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return content


def store(key: str, content: bytes) -> None:
    global _unchecked_bytes
    publish(key + _SUFFIX, _checksum(key, content) + content)
    _unchecked_bytes += len(content)
    if _unchecked_bytes > MAX_BYTES // 16:
        _unchecked_bytes = 0
        _trim()


def publish(name: str, content: bytes) -> Path | None:
    """Write a file that appears whole or not at all. None if the folder cannot take it."""
    path = folder() / name
    partial = path.with_name(f"{name}.{os.getpid()}.{threading.get_ident()}{_PARTIAL}")
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not is_private(path.parent.stat()):
            return None
        with open(partial, "wb", opener=lambda at, flags: os.open(at, flags, 0o600)) as file:
            file.write(content)
        partial.replace(path)
    except OSError:
        _remove(partial)
        return None
    return path


def entries() -> list[tuple[Path, int]]:
    """The cache's files and their sizes, the least recently used first."""
    return [(path, status.st_size) for path, status in _listing()]


def clear() -> None:
    for path, _ in _listing():
        _remove(path)


def _listing() -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in folder().glob("*"):
        if _OWN_NAME.fullmatch(path.name):
            with contextlib.suppress(OSError):
                found.append((path, path.stat()))
    return sorted(found, key=lambda entry: entry[1].st_mtime)


def _trim() -> None:
    listing = _listing()
    excess = sum(status.st_size for _, status in listing) - MAX_BYTES
    for path, status in listing:
        abandoned = path.suffix == _PARTIAL and time.time() - status.st_mtime > _ABANDONED_SECONDS
        if excess > 0 or abandoned:
            _remove(path)
            excess -= status.st_size


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()[:_DIGEST_SIZE]
