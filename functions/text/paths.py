"""The parts of file paths."""

import os

from udfkit import udf
from udfkit.native import ShapesCode, Unchecked, Utf8

Separator = ShapesCode[Utf8 | None]

_SYSTEM = os.sep.encode()


def _levelled(path: bytes, separator: bytes | None) -> tuple[bytes, bytes]:
    """The path with just one kind of separator in it, and that one. No byte has moved."""
    if separator is not None:
        for name, mark in (b"system", _SYSTEM), (b"forward_slash", b"/"), (b"backslash", b"\\"):
            if separator == name:
                return path, mark
    return path.replace(b"\\", b"/"), b"/"


@udf
def parse_path(path: Utf8, separator: Separator = None) -> Unchecked[list[Utf8]]:
    """The root, the folders and the file of a path.

    `separator` is "forward_slash", "backslash" or "system". By default, both slashes separate.

    >>> parse_path("/data/2024/a.csv")
    ['/', 'data', '2024', 'a.csv']
    """
    levelled, mark = _levelled(path, separator)
    parts = [path[:1]] if levelled.startswith(mark) else []
    for name in levelled.split(mark):
        if name:
            parts.append(name)
    return parts


@udf
def parse_dirname(path: Utf8, separator: Separator = None) -> Utf8:
    """The top folder of a path.

    >>> parse_dirname("data/2024/a.csv", "forward_slash")
    'data'
    """
    levelled, mark = _levelled(path, separator)
    at = levelled.find(mark)
    return path[: max(at, 1)] if at >= 0 else b""


@udf
def parse_dirpath(path: Utf8, separator: Separator = None) -> Utf8:
    """A path up to its last separator.

    >>> parse_dirpath("data/2024/a.csv")
    'data/2024'
    """
    levelled, mark = _levelled(path, separator)
    return path if levelled == mark else path[: max(levelled.rfind(mark), 0)]


@udf
def parse_filename(
    path: Utf8, trim_extension: bool | None = False, separator: Separator = None
) -> Utf8:
    """The last part of a path.

    >>> parse_filename("data/2024/a.csv", True)
    'a'
    """
    levelled, mark = _levelled(path, separator)
    name = path[levelled.rfind(mark) + 1 :]
    dot = name.rfind(b".") if trim_extension else -1
    return name if dot < 0 else name[:dot]


@parse_filename.overload
def _filename_by_separator(path: Utf8, separator: Separator) -> Utf8:
    return parse_filename(path, False, separator)
