"""DataFusion: a scalar function for the SQL and the DataFrames of one session."""

from __future__ import annotations

from typing import Any

import datafusion
import pyarrow as pa

from udfkit.adapters import versions
from udfkit.adapters.hosted import Hosted
from udfkit.errors import EvaluationError

versions.require(datafusion)


class _Failure(EvaluationError):
    """DataFusion quotes an exception's `repr`, which would escape the message."""

    def __repr__(self) -> str:
        return f"EvaluationError: {self}"


def is_host(host: Any) -> bool:
    return isinstance(host, datafusion.SessionContext)


def register(context: Any, hosted: Hosted) -> Any:
    def on_batch(*columns: Any) -> pa.Array:
        try:
            return hosted(*columns)
        except EvaluationError as error:
            raise _Failure(error.row, error.call, error.reason) from error.__cause__

    fields = [pa.field(f"arg{at}", type) for at, type in enumerate(hosted.types)]
    volatility = "volatile" if hosted.is_volatile else "immutable"
    # Its SQL lowers every name that is not quoted.
    udf = datafusion.ScalarUDF(
        hosted.name.lower(), on_batch, fields, pa.field("value", hosted.result), volatility
    )
    context.register_udf(udf)
    return udf
