"""Source that has no file, in `linecache` for as long as its code lives.

Tracebacks and the front end both read it there, and `linecache` itself never drops such an entry.
"""

import linecache
import threading
import weakref
from collections.abc import Sequence
from types import CodeType

from udfkit import system

_SLACK = 64

_lock = threading.RLock()
system.hold_across_forks(_lock)

_listed: set[str] = set()
_readers: weakref.WeakValueDictionary[int, CodeType] = weakref.WeakValueDictionary()
"""By identity, since equal code may be compiled twice and die at different times."""


def register(code: CodeType, lines: Sequence[str]) -> None:
    """Make `lines` the content of the file that `code` names."""
    filename = code.co_filename
    with _lock:
        linecache.cache[filename] = sum(map(len, lines)), None, list(lines), filename
        _listed.add(filename)
        _readers[id(code)] = code
        if len(_listed) > 2 * len(_readers) + _SLACK:
            for unread in _listed - {reader.co_filename for reader in _readers.values()}:
                _listed.remove(unread)
                linecache.cache.pop(unread, None)
