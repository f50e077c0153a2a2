"""The public ways in: `apply`, `explain`, pandas's `engine=`, and a function called on columns."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pyarrow as pa

from udfkit.adapters import calls, numpy
from udfkit.adapters.columns import is_column, is_table, like
from udfkit.errors import EvaluationError, InputError, hides_frames
from udfkit.lower.keyed import INDEX
from udfkit.lower.types import Const
from udfkit.registry.function import Function
from udfkit.registry.inference import listed
from udfkit.registry.inferred import is_inferred
from udfkit.rowwise import arrow, run
from udfkit.rowwise.kernel import Call
from udfkit.rowwise.run import Job
from udfkit.runtime import frames
from udfkit.runtime.plan import OnError, check_threads, raises
from udfkit.stored import is_supported

_ADVICE = (
    'To get null for such rows, pass on_error="null" to uk.apply(column, function, ...) or to '
    "uk.evaluate."
)


@hides_frames
def apply(
    data: Any,
    function: Callable[..., Any],
    *,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    axis: Literal[1, "columns"] = 1,
    result_type: Literal["expand"] | None = None,
    returns: pa.DataType | None = None,
    skip_nulls: bool = False,
    on_error: OnError = "raise",
    strict: bool = False,
    threads: int | None = None,
) -> Any:
    """Call a function on each value of a column, or on each row of a table, as compiled code.

    On pandas data, the function gets what `apply` would give it, and the result is `apply`'s. On
    that of Arrow, Polars or NumPy, it gets Python's values, with None for a null. There a function
    of several parameters gets the columns of their names. A NumPy array of two dimensions gives
    its rows, each as an array. pandas's groups and rolling windows give a Series for each.

    args, kwargs: more arguments, the same for every row.
    result_type: "expand" makes a column of each field of the results.
    returns: the result's Arrow type. By default it is inferred.
    skip_nulls: a null gives null, with no call.
    on_error: "null" gives null for a row that fails, in place of an `EvaluationError`.
    strict: raise `CompileError` if any of the function cannot be compiled.
    threads: by default, all cores may be used.
    """
    raises(on_error)
    check_threads(threads)
    if axis not in (1, "columns"):
        raise InputError(f"apply calls a function on each row, so axis is 1, not {axis!r}")
    if result_type not in (None, "expand"):
        raise InputError(f'result_type is None or "expand", not {result_type!r}')
    if returns is not None and not (isinstance(returns, pa.DataType) and is_supported(returns)):
        raise InputError(f"returns is an Arrow type such as pa.int64(), not {returns!r}")
    job = replace(_job(function, args, kwargs), on_error=on_error, strict=strict, threads=threads)
    expands = result_type == "expand"
    if _is_in_parts(data):
        from udfkit.rowwise import groups

        return groups.apply(data, job, skip_nulls or expands or returns is not None)
    if _is_pandas(data):
        from udfkit.rowwise import pandas

        return pandas.apply(data, job, skip_nulls, expands, returns=returns)
    return _on_arrow(_by_rows(data), job, skip_nulls, expands, returns)


@hides_frames
def explain(
    function: Callable[..., Any],
    data: Any,
    *,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    skip_nulls: bool = False,
) -> str:
    """Say what `apply` would run as compiled code, and with which types. No row is run."""
    job = _job(function, args, kwargs)
    if _is_pandas(data):
        from udfkit.rowwise import pandas

        kernel = pandas.kernel_of(data, job, skip_nulls)
    elif _is_in_parts(data):
        from udfkit.rowwise import groups

        kernel = groups.kernel_of(data, job)
    else:
        source, job, _ = _arrow_job(_by_rows(data), job, skip_nulls)
        kernel = run.kernel_for(arrow.listing(job).call, source, arrow.leaving(None))
    if not kernel.refusals:
        verdict = "is native"
    elif kernel.executable:
        verdict = "is native, but for the rows that reach what does not compile"
    else:
        verdict = "runs in CPython"
    lines = [f"{job.name} {verdict}."]
    for key, kind in kernel.given.items():
        label = "the index" if key is INDEX else "values" if key in (None, 0) else repr(key)
        lines.append(f"  reads {label}: {kind}")
    if result := kernel.result or kernel.compiled:
        lines.append(f"  returns {result}")
    if kernel.refusals:
        lines += ["What does not compile:", listed(kernel.refusals)]
    return _Text("\n".join(lines))


class _Text(str):
    """A notebook shows it as it is, with no quotes."""

    def __repr__(self) -> str:
        return str(self)


class PandasEngine:
    """What pandas calls for `engine=udfkit`. A failing row raises the function's own exception."""

    @staticmethod
    @hides_frames
    def map(data: Any, func: Any, args: Any, kwargs: Any, decorator: Any, skip_na: bool) -> Any:
        from udfkit.rowwise import pandas

        job = replace(_job(func, args, kwargs), on_error="own")
        return pandas.apply(data, job, skip_na, False, "map")

    @staticmethod
    @hides_frames
    def apply(data: Any, func: Any, args: Any, kwargs: Any, decorator: Any, axis: Any) -> Any:
        from udfkit.rowwise import pandas

        if not _is_pandas(data) or axis not in (1, "columns"):
            raise InputError("udfkit calls a function on each row: pass axis=1, and not raw=True")
        return pandas.apply(data, replace(_job(func, args, kwargs), on_error="own"), False, False)


__pandas_udf__ = PandasEngine


@hides_frames
def on_columns(function: Function[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A decorated function, called on columns or on a table."""
    first, *others = function.definitions
    signature = first.signature
    is_bare = all(
        is_inferred(kind) for kind in (signature.result, *(x.kind for x in signature.slots))
    )
    if is_bare and not (others or signature.body_asks or callable(first.returns)):
        return _on_data(function, args, kwargs)
    try:
        result = calls.on_columns(function, args, kwargs)
    except EvaluationError as error:
        raise error.advising(_ADVICE) from error.__cause__
    if (
        frame := next((x for x in (*args, *kwargs.values()) if _is_pandas(x) and x.ndim == 2), None)
    ) is None:
        return result
    return frames.adopt(frame).series(frames.Computed(result, []), None)


def _on_data(function: Function[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A decorated function with no annotations, called on columns, or on one table."""
    [definition] = function.definitions
    on_table = bool(args) and is_table(args[0])
    job = _job(function, args[1:], kwargs) if on_table else _job(function, (), None)
    job = replace(job, strict=definition.strict, advice=_ADVICE)
    if on_table:
        return _on_arrow(args[0], job, definition.skip_nulls, False, definition.returns)
    values = (*args, *kwargs.values())
    places = [at for at, value in enumerate(values) if is_column(value)]
    columns = [values[at] for at in places]
    source = arrow.of_columns(columns)
    given = [
        *({at: Const(x) for at, x in enumerate(values)} | dict(zip(places, source.given))).values()
    ]
    call = Call(definition.body, tuple(given[: len(args)]), tuple(zip(kwargs, given[len(args) :])))

    def python(*row: Any) -> Any:
        filled = [*(dict(enumerate(values)) | dict(zip(places, row))).values()]
        return definition.body(*filled[: len(args)], **dict(zip(kwargs, filled[len(args) :])))

    job = replace(
        job,
        call=call,
        python=definition.body if len(places) == len(args) == len(values) else python,
    )
    result = arrow.compute(
        source, arrow.skipping(job) if definition.skip_nulls else job, definition.returns
    )
    return like(result, columns)


def _job(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> Job:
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
    call = Call(function, tuple(map(Const, args)), tuple((k, Const(v)) for k, v in named.items()))

    def with_more(*given: Any, **others: Any) -> Any:
        return function(*given, *args, **others, **named)

    return Job(call, with_more if args or named else function, name.strip("<>"))


def _is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.Series | pandas.DataFrame)


def _is_in_parts(data: Any) -> bool:
    """Whether it is what pandas's `groupby`, `rolling` or `expanding` gives."""
    return (
        type(data).__module__.startswith("pandas")
        and hasattr(data, "obj")
        and hasattr(data, "apply")
    )


def _by_rows(data: Any) -> Any:
    return numpy.as_lists(data) if isinstance(data, numpy.COLUMNS) and data.ndim > 1 else data


def _arrow_job(data: Any, job: Job, skip_nulls: bool) -> tuple[arrow.Data, Job, Any]:
    """The data, the job with the data's arguments in its call, and the table if it is one."""
    table = None
    keywords: tuple[str, ...] = ()
    if is_column(data) and not is_table(data):
        source = arrow.of_columns([data])
    elif isinstance(data, list | tuple | range | str):
        raise InputError(
            f"apply takes a column or a table of pandas, Polars, Arrow or NumPy, not a "
            f"{type(data).__name__}. Wrap it in pa.array(...) or pd.Series(...)."
        )
    else:
        source, keywords = arrow.of_table(table := frames.adopt(data), job)
    count, function = len(source.given) - len(keywords), job.python
    named = (*zip(keywords, source.given[count:]), *job.call.named)
    job = replace(
        job, call=job.call._replace(args=(*source.given[:count], *job.call.args), named=named)
    )
    if keywords:
        job = replace(
            job, python=lambda *row: function(*row[:count], **dict(zip(keywords, row[count:])))
        )
    return source, arrow.skipping(job) if skip_nulls else job, table


def _on_arrow(data: Any, job: Job, skip_nulls: bool, expands: bool, returns: Any) -> Any:
    source, job, table = _arrow_job(data, job, skip_nulls)
    result = arrow.compute(source, job, returns)
    if expands:
        if not pa.types.is_struct(result.type):
            raise InputError(
                f'result_type="expand" needs a dict with constant keys or a tuple, but the results '
                f"of {job.name} are {result.type}"
            )
        columns = dict(zip(result.type.names, result.flatten()))
        if isinstance(table, frames.Frame):
            return table.assemble({k: frames.Computed(v, []) for k, v in columns.items()}, None)
        if hasattr(data, "to_frame"):
            return like(result, [data]).struct.unnest()
        if isinstance(table, pa.RecordBatch):
            return pa.record_batch({name: x.combine_chunks() for name, x in columns.items()})
        return pa.table(columns)
    if isinstance(table, frames.Frame):
        return table.series(frames.Computed(result, list(map(table.place, source.keys_read))), None)
    if table is None:
        return like(result, [data])
    return result.combine_chunks() if isinstance(table, pa.RecordBatch) else result
