"""The public ways in: `apply`, `explain` and pandas's `engine=`. Each loads only its route."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, Literal

import pyarrow as pa

from udfkit.errors import InputError, hides_frames
from udfkit.rowwise.job import is_pandas, job_of
from udfkit.runtime import progress as bars
from udfkit.runtime.options import OnError, check_threads, raises
from udfkit.stored import is_supported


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
    progress: bool = False,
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
    progress: show a bar, on a terminal or in a notebook.
    """
    raises(on_error)
    check_threads(threads)
    if axis not in (1, "columns"):
        raise InputError(f"apply calls a function on each row, so axis is 1, not {axis!r}")
    if result_type not in (None, "expand"):
        raise InputError(f'result_type is None or "expand", not {result_type!r}')
    if returns is not None and not (isinstance(returns, pa.DataType) and is_supported(returns)):
        raise InputError(f"returns is an Arrow type such as pa.int64(), not {returns!r}")
    job = replace(job_of(function, args, kwargs), on_error=on_error, strict=strict, threads=threads)
    expands = result_type == "expand"
    with bars.shown(progress):
        return _route(data).apply(data, job, skip_nulls, expands, returns)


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
    from udfkit.lower.keyed import INDEX

    job = job_of(function, args, kwargs)
    kernel = _route(data, "pandas_columns").kernel_of(data, job, skip_nulls)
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
        lines += ["What does not compile:", *map(str, kernel.refusals)]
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

        job = replace(job_of(func, args, kwargs), on_error="own")
        return pandas.apply(data, job, skip_na, False, None, "map")

    @staticmethod
    @hides_frames
    def apply(data: Any, func: Any, args: Any, kwargs: Any, decorator: Any, axis: Any) -> Any:
        from udfkit.rowwise import pandas

        if not is_pandas(data) or axis not in (1, "columns"):
            raise InputError("udfkit calls a function on each row: pass axis=1, and not raw=True")
        return pandas.apply(
            data, replace(job_of(func, args, kwargs), on_error="own"), False, False, None
        )


__pandas_udf__ = PandasEngine


def _route(data: Any, for_pandas: str = "pandas") -> Any:
    """The module for a kind of data. pandas's groups and windows have an `obj` to apply on."""
    is_in_parts = type(data).__module__.startswith("pandas") and hasattr(data, "obj")
    name = (
        for_pandas
        if is_pandas(data)
        else "groups"
        if is_in_parts and hasattr(data, "apply")
        else "columns"
    )
    return import_module(f"udfkit.rowwise.{name}")
