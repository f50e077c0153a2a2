"""`fnmatch`, with a constant pattern."""

import fnmatch
import os
import re

from udfkit.lower import Static, compile_time, implements

_translate = compile_time(lambda pattern: fnmatch.translate(pattern))


@implements(fnmatch.fnmatchcase, *([fnmatch.fnmatch] if os.name == "posix" else []), fold=False)
def matches(name: str, pat: Static[str]) -> bool:
    return re.match(_translate(pat), name) is not None
