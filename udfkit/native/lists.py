"""Lists on their way into a function."""

from typing import Any


def without_nulls(items: list[Any]) -> list[Any]:
    """A copy of a list, or ValueError if it holds a null. Compiled code copies only on a change."""
    return [not_none(item) for item in items]


def decoded(items: list[Any]) -> list[str]:
    """Likewise, as texts."""
    return [not_none(item).decode() for item in items]


def not_none(value: Any) -> Any:
    if value is None:
        raise ValueError("a list or struct holds a null, which its annotation does not allow")
    return value
