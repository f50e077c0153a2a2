"""Status codes: the word that every compiled call returns beside its result."""

import zlib

OK = 0
DECLINED = 1
"""Compiled code does not know the answer. CPython replays the call."""
STOPPED = 2
"""The run is over: interrupted, or out of memory."""
TOO_LARGE = 3
"""A value is past the size limit. This fails the row, and no `except` sees it."""
UNKNOWN = 4
"""An exception is certain, but its class is not. An `except` around it declines."""

Fault = int | type[BaseException]


def code(fault: Fault) -> int:
    """The same in every process, since it is part of cached code."""
    if isinstance(fault, int):
        return fault
    lineage = " ".join(f"{base.__module__}.{base.__qualname__}" for base in fault.__mro__)
    return zlib.crc32(lineage.encode()) >> 2 | 1 << 8
