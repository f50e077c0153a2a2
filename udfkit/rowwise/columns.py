"""`apply` on the data of Arrow, Polars and NumPy, and a decorated function called on columns."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

import pyarrow as pa

from udfkit.adapters import calls, numpy
from udfkit.adapters.columns import is_column, is_table, like
from udfkit.errors import EvaluationError, InputError, hides_frames
from udfkit.registry.definition import Definition
from udfkit.registry.function import Function
from udfkit.registry.inferred import is_inferred
from udfkit.rowwise import arrow
from udfkit.rowwise.job import Call, Given, Job, is_pandas, job_of
from udfkit.rowwise.kernel import Kernel, kernel_for
from udfkit.runtime import frames

_ADVICE = (
    'To get null for such rows, pass on_error="null" to uk.apply(column, function, ...) or to '
    "uk.evaluate."
)


@hides_frames
def on_columns(function: Function[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A decorated function, called on columns or on a table."""
    if _is_bare(*function.definitions):
        return _on_data(function, args, kwargs)
    try:
        result = calls.on_columns(function, args, kwargs)
    except EvaluationError as error:
        raise error.advising(_ADVICE) from error.__cause__
    for given in (*args, *kwargs.values()):
        if not isinstance(given, pa.Array) and is_pandas(given) and given.ndim == 2:
            return frames.adopt(given).series(frames.Computed(result, []), None)
    return result


@functools.lru_cache(maxsize=128)
def _is_bare(first: Definition, *others: Definition) -> bool:
    """Whether a function has one definition, with no annotation."""
    signature = first.signature
    kinds = signature.result, *(slot.kind for slot in signature.slots)
    is_special = others or signature.body_asks or callable(first.returns)
    return not is_special and all(map(is_inferred, kinds))


def _on_data(function: Function[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A decorated function with no annotations, called on columns, or on one table."""
    [definition] = function.definitions
    on_table = bool(args) and is_table(args[0])
    job = job_of(function, args[1:], kwargs) if on_table else job_of(function, (), None)
    job = replace(job, strict=definition.strict, advice=_ADVICE)
    if on_table:
        return apply(args[0], job, definition.skip_nulls, False, definition.returns)
    values = (*args, *kwargs.values())
    places = [at for at, value in enumerate(values) if is_column(value)]
    columns = [values[at] for at in places]
    source = arrow.of_columns(columns)
    given = [
        *({at: Given(x) for at, x in enumerate(values)} | dict(zip(places, source.given))).values()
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


def kernel_of(data: Any, job: Job, skip_nulls: bool) -> Kernel:
    source, job, _ = _arrow_job(_by_rows(data), job, skip_nulls)
    return kernel_for(arrow.listing(job).call, source, arrow.leaving(None))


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


def apply(data: Any, job: Job, skip_nulls: bool, expands: bool, returns: Any) -> Any:
    data = _by_rows(data)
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
