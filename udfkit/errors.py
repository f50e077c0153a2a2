"""Every error and warning that udfkit raises."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, Self, TypeVar

E = TypeVar("E", bound=BaseException)
F = TypeVar("F", bound=Callable[..., Any])


class Error(Exception):
    """The base of every udfkit error."""


class ParseError(Error):
    """SQL text is malformed, or uses something that udfkit does not do."""


class BindError(Error):
    """An expression does not fit its schema, or no function fits a call."""


class CompileError(Error):
    """A function is badly declared, or is strict and cannot be compiled."""


class InputError(Error):
    """The data, a selection vector or an option is not what a plan takes."""


class LimitError(Error):
    """A stated limit is passed."""


class EvaluationError(Error):
    """A row failed. `row` counts from the start of the input, before any filter."""

    _ADVICE = '\nUse TRY(...) or on_error="null" to get null for such rows.'

    def __init__(self, row: int | str, call: str = "", reason: str = "") -> None:
        if isinstance(row, str):
            # Polars raises an error anew, from its class and its message with some context added.
            message, parts = row, re.search(r"row (\d+): (.*?) failed: (.*)", row, re.DOTALL)
            row, call, reason = parts.groups() if parts else ("-1", "", row)
            reason = reason.partition(self._ADVICE)[0]
        else:
            message = f"row {row}: {call} failed: {reason}{self._ADVICE}"
        super().__init__(message)
        self.row, self.call, self.reason = int(row), call, reason

    def after(self, rows: int) -> "EvaluationError":
        """This error, for an input that had so many more rows at its start."""
        return EvaluationError(rows + self.row, self.call, self.reason)

    def advising(self, advice: str) -> Self:
        """This error, with the advice that fits the way in which the function was called."""
        self.args = (f"row {self.row}: {self.call} failed: {self.reason}\n{advice}",)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.row, self.call, self.reason)


class FallbackWarning(UserWarning):
    """A function cannot be compiled, or not all of it can, and what cannot runs in CPython."""


def users_frames(error: E) -> E:
    """`error`, with its traceback starting at the first frame that is not udfkit's."""
    own, entry = (os.path.dirname(__file__) + os.sep, "<udfkit "), error.__traceback__
    while entry and entry.tb_frame.f_code.co_filename.startswith(own):
        entry = entry.tb_next
    return error.with_traceback(entry)


def hides_frames(function: F) -> F:
    """Keep udfkit's own frames out of the tracebacks of the errors that a user is meant to see."""

    @functools.wraps(function)
    def udfkit(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            __tracebackhide__ = True  # For pytest and IPython.
            if isinstance(error, Error):
                hide_frames(error)
            elif (own := vars(error).pop(_OWN_FRAMES, None)) is not None:
                error.__traceback__ = own
            raise

    return udfkit  # type: ignore[return-value]


def hide_frames(error: Error) -> None:
    """Drop an error's traceback so far, and udfkit's frames from that of its cause."""
    error.__traceback__ = None
    if error.__cause__:
        users_frames(error.__cause__)


def as_users(error: E) -> E:
    """Mark a user's own exception, for `hides_frames` to give it back the traceback that it has."""
    vars(error)[_OWN_FRAMES] = users_frames(error).__traceback__
    return error


_OWN_FRAMES = "_udfkit_traceback"
