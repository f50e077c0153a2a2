"""`fnmatch`, with a constant pattern."""

import fnmatch
import re

from udfkit.lower import Static, compile_time, implements
from udfkit.system import IS_WINDOWS

_translate = compile_time(lambda pattern: fnmatch.translate(pattern))


@implements(fnmatch.fnmatchcase, *[fnmatch.fnmatch] * (not IS_WINDOWS), fold=False)
def matches(name: str, pat: Static[str]) -> bool:
    return re.match(_translate(pat), name) is not None
