"""The stated limits on an expression, set well above real use."""

from udfkit.errors import LimitError

SQL_LENGTH = 8_000_000
"""Characters in one SQL text."""

SQL_TOKENS = 1_000_000
"""Words, values and symbols in one SQL text."""

TREE_DEPTH = 10_000
"""Levels of an expression. Each `+` of a long sum is a level; AND, OR, CASE and IN are one."""

TREE_SIZE = 1_000_000
"""Nodes of an expression, a shared subtree counted each time that it is used."""

TYPE_DEPTH = 64
"""Levels of a nested type's name, or of a nested value given as a literal."""

VALUE_SIZE = 2**31 - 1
"""Bytes in one value that compiled code makes: a text, or a list's items."""

GROUPED_ROWS = 2**31 - 1
"""Rows that one call of a plan groups or partitions."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"{what} is over the limit of {limit:,}")
