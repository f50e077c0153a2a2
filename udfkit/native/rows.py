"""Rows, for functions with no annotations. These are udfkit's own, and not exported."""

from collections.abc import Callable, Iterable
from typing import Any


class Row(dict[str, Any]):
    """A struct, or a row of a table: a dict whose items are also attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the row has no field {name!r}") from None


def make_row(cls: type, keys: Iterable[Any], values: Iterable[Any], is_own: bool = True) -> Any:
    """A `Row` or a dict. Compiled, it keeps a type for each key; the keys are a constant tuple.

    Without `is_own`, it stands for an object of the user's, and compiled code may not change it.
    """
    return cls(zip(keys, values))


def for_result(function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    """Call a function whose result goes to the engine, and is only read from then on."""
    return function(*args, **named)
