"""Compiled `os.path` and `pathlib` against CPython's."""

import itertools
import ntpath
import os
import posixpath
from pathlib import Path, PurePosixPath

import pytest
from support.harness import check

from udfkit.system import IS_WINDOWS

PIECES = "/", "a", ".", "é.gz"
PATHS = ["".join(p) for size in range(6) for p in itertools.product(PIECES, repeat=size)]
PAIRS = list(zip(PATHS, itertools.cycle(PATHS[:23])))
ROOT = Path("/data/images")


def test_os_path():
    def taken_apart(path: str, other: str):
        joined = posixpath.join(path, other), posixpath.join("in", other, f"{len(path)}.png")
        pieces = posixpath.split(path), posixpath.splitext(path), posixpath.isabs(path)
        return joined, pieces, posixpath.normpath(path)

    check(taken_apart, PAIRS)


def test_windows_s_os_path():
    def taken_apart(path: str, other: str):
        names = ntpath.basename(path), ntpath.dirname(path), ntpath.splitext(path)
        return ntpath.join(path, other, "x"), ntpath.split(path), names

    pieces = "\\", "/", "C:", ".", "é.gz", ":"
    paths = ["".join(p) for size in range(5) for p in itertools.product(pieces, repeat=size)]
    others = itertools.cycle(["", "a", "a\\", "b/c", "", "a.", "d", "e", "f", "D:", "/g"])
    check(taken_apart, list(zip(paths, others)), declined=len(paths) * 2 // 5)


@pytest.mark.skipif(IS_WINDOWS, reason="Windows's paths are left to CPython")
def test_joining_paths():
    def joined(text: str, other: str):
        path = Path(text)
        made = str(path / other), (other / path).as_posix(), os.fspath(ROOT / text), f"{path}"
        likeness = path == PurePosixPath(other), path != ROOT, len({path, Path(other)})
        return made, path.name, str(path.parent), list(path.parts), likeness

    check(joined, PAIRS)


def test_suffixes():
    def renamed(text: str):
        path = PurePosixPath(text)
        return path.stem, path.suffix, str(path.with_suffix(".csv")), str(path.with_name("b"))

    odd = sum(Path(x).name[-1:] in "." or Path(x).name.startswith("..") for x in PATHS)
    check(renamed, [(path,) for path in PATHS], declined=odd)
