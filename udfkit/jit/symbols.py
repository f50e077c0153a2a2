"""Names for addresses in this process that no library exports.

Machine code is cached, and so cannot hold an address. It holds a name, which each process that
loads the code has by then given its own meaning.
"""

import itertools
import re

_provided: dict[str, tuple[int, object]] = {}
"""A name keeps its meaning for good, since loaded code is found again by its text."""


def provide(name: str, address: int, owner: object) -> str:
    """A symbol, much like `name`, for an address that is good for as long as `owner` lives."""
    stem = re.sub(r"[^A-Za-z0-9_.]", "_", name)
    symbols = (f"provided.{stem}.{n}" for n in itertools.count())
    return next(x for x in symbols if _provided.setdefault(x, (address, owner))[0] == address)


def used_by(code: bytes) -> dict[str, int]:
    """The addresses for the symbols that some object code names."""
    return {name: address for name, (address, _) in _provided.items() if name.encode() in code}
