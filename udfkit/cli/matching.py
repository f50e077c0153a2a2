"""Regular expressions over a column's cells, tried first on all of them as one text.

RE2 takes longer to start on a short cell than to read it.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Whether it matches the whole of each cell that is not null. It must not match a NUL."""
    text, count = _joined(cells), len(cells) - cells.null_count
    matches = pc.match_substring_regex(text, rf"^(?:{pattern})(?:\x00(?:{pattern}))*$").true_count
    return not count or bool(matches and pc.count_substring(text, "\0")[0].as_py() == count - 1)


def search(cells: pa.Array, pattern: str) -> pa.Array | None:
    """Which cells hold a match, or None if none does. Each `^` and `$` in it is an anchor."""
    anywhere = re.sub("[$^]", r"(?:\g<0>|\\x00)", pattern)
    if not pc.match_substring_regex(_joined(cells), anywhere).true_count:
        return None
    found = pc.match_substring_regex(cells, pattern)
    return found if found.true_count else None


def _joined(cells: pa.Array) -> pa.Array:
    present = cells.drop_null()
    return pc.binary_join(pa.ListArray.from_arrays([0, len(present)], present), "\0")
