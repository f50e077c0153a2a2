"""What `apply` is asked to do, and how CPython does it. None of this needs the compiler."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from udfkit.errors import EvaluationError, InputError, as_users
from udfkit.frozen import frozen
from udfkit.registry.function import Function
from udfkit.runtime import payoff, progress

_LONGEST_SHOWN = 80


class Read(NamedTuple):
    """An argument that is a column's value."""

    key: Hashable


class Rows(NamedTuple):
    """An argument that is a row of all the columns."""

    cls: type
    labels: tuple[Any, ...]
    dtype: Any = None
    step: int = 1


class Given(NamedTuple):
    """An argument that is the same for every row."""

    value: Any


Argument = Read | Rows | Given


class Call(NamedTuple):
    """What is called, and how, for each row."""

    function: Any
    args: tuple[Argument, ...]
    named: tuple[tuple[str, Argument], ...] = ()
    skips: Callable[[Any], bool] | None = None
    """A compilable test of a column's value. One that passes it is the result, with no call."""
    is_listed: bool = False
    """Whether the result is an iterator, whose items are wanted as a list."""


class Data(Protocol):
    """The user's data, as CPython needs it."""

    def __len__(self) -> int: ...

    def visit(self, rows: Any, action: Callable[..., None]) -> None:
        """Call `action` with what the function is to get, for each of these rows in turn."""

    def locate(self, row: int) -> tuple[int, str]:
        """A row's number in the user's data, and what else to say of where it is."""


@frozen()
class Job:
    """A call, and the options of `apply` that all kinds of data share."""

    call: Call
    python: Callable[..., Any]
    """The call in CPython, on what `Data.visit` gives."""
    name: str
    on_error: str = "raise"
    """Also "own", to raise the function's exception itself."""
    strict: bool = False
    threads: int | None = None
    advice: str = 'Pass on_error="null" to get null for such rows.'

    @property
    def account(self) -> payoff.Account | None:
        """What the function has cost in CPython; None if it is to be compiled whatever that is."""
        if self.strict or payoff.is_eager():
            return None
        code = getattr(self.call.function, "__code__", None)
        return payoff.account_of(f"{self.name} {code and (code.co_code, code.co_names)}", 1)

    def failure(self, error: Exception, row: int, place: str, given: tuple[Any, ...]) -> Exception:
        """What to raise for a row whose call raised `error`."""
        if self.on_error == "own":
            error.add_note(f"It was raised for row {row}{place}.")
            return as_users(error)
        call = f"{self.name}({', '.join(map(_shown, given))}){place}"
        reason = f"{type(error).__name__}: {error}".removesuffix(": ")
        failure = EvaluationError(row, call, reason)
        failure.__cause__ = error
        return failure.advising(self.advice)


def _shown(value: Any) -> str:
    text = repr(value.to_dict() if hasattr(value, "to_dict") else value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 3]}..."


class _Stop(BaseException):
    pass


def in_python(
    job: Job, data: Data, rows: Any, goes_on: Callable[[], bool] | None = None
) -> list[Any]:
    """The results of these rows, in order, up to one after which it is not to go on."""
    values: list[Any] = []
    if not len(rows):
        return values
    function, keep = job.python, values.append

    def action(*given: Any) -> None:
        try:
            keep(function(*given))
        except Exception as error:
            if job.on_error != "null":
                raise job.failure(error, *data.locate(int(rows[len(values)])), given)  # noqa: B904
            keep(None)
        if goes_on and not goes_on():
            raise _Stop

    with contextlib.suppress(_Stop):
        data.visit(rows, action if isinstance(rows, range) else with_bar(action, len(rows)))
    return values


def counted(job: Job, data: Data, known: Sequence[Any] = ()) -> Callable[[Any], Any]:
    """The call in CPython, for a loop of another's that gives it each row in turn.

    The first rows have been run already, and their results are `known`.
    """
    function, row, count = job.python, -1, len(known)

    def call(value: Any) -> Any:
        nonlocal row
        row += 1
        if row < count:
            return known[row]
        try:
            return function(value)
        except Exception as error:
            if job.on_error != "null":
                raise job.failure(error, *data.locate(row), (value,))  # noqa: B904
        return None

    return call


def with_bar(function: Callable[..., Any], rows: int) -> Callable[..., Any]:
    """`function`, with each of its calls counted on the progress bar if one is shown."""
    if not (advance := progress.begin(rows)):
        return function

    def call(*given: Any) -> Any:
        advance(1)
        return function(*given)

    return call


def head_start(
    job: Job, data: Data, account: payoff.Account, only_to_see: bool = False
) -> list[Any]:
    """The results of the first rows, from CPython, for as long as compiling would not pay."""
    head: list[Any] = []
    advance = progress.begin(len(data))

    def step(start: int, stop: int) -> None:
        head.extend(in_python(job, data, range(start, stop)))
        if advance:
            advance(stop - start)

    account.start(len(data), step, only_to_see)
    return head


def job_of(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> Job:
    """A job whose call still lacks the data's own arguments, which come first."""
    if not callable(function):
        raise InputError(f"apply takes the data and then a function, not {function!r:.60}")
    if isinstance(args, str) or not isinstance(args, Sequence):
        raise InputError(f"args is a tuple of more arguments, not {args!r:.60}")
    name, named = getattr(function, "name", None), dict(kwargs or {})
    if isinstance(function, Function) and len(function.definitions) == 1:
        [definition] = function.definitions
        if not definition.signature.body_asks:
            function = definition.body
    name = name if isinstance(name, str) else getattr(function, "__name__", type(function).__name__)
    call = Call(function, tuple(map(Given, args)), tuple((k, Given(v)) for k, v in named.items()))

    def with_more(*given: Any, **others: Any) -> Any:
        return function(*given, *args, **others, **named)

    return Job(call, with_more if args or named else function, name.strip("<>"))


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series | pandas.DataFrame)
