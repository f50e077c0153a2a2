"""Patterns that must take no more than linear time."""

import re
from collections.abc import Callable
from typing import Any


def bounded_search(
    pattern: re.Pattern[str], text: bytes, start: int, search: Callable[[bytes, int], Any]
) -> Any:
    """`search(text, start)`, which must find in this valid UTF-8 just what `pattern` would.

    Compiled code searches by `pattern`, and turns to `search` after a fixed number of steps back.
    """
    return search(text, start)
