"""The options that every way to run shares."""

from typing import Any, Literal

from udfkit.errors import InputError

OnError = Literal["raise", "null"]


def raises(on_error: str) -> bool:
    """Whether a failing row raises. InputError unless `on_error` is "raise" or "null"."""
    if on_error not in ("raise", "null"):
        raise InputError(f'on_error is "raise" or "null", not {on_error!r}')
    return on_error == "raise"


def check_threads(threads: Any) -> None:
    """Raise InputError unless `threads` is None or a positive int. A bool is refused."""
    if threads is not None and (type(threads) is not int or threads < 1):
        raise InputError(f"threads is a positive integer, not {threads!r}")
