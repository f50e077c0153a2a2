"""Users' functions that several tests call, from SQL by their names."""

from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc

import udfkit as uk


@uk.udf(strict=True)
def halvings(n: int) -> int | None:
    """It loops, can fail, and can give null."""
    if n < 0:
        raise ValueError("negative")
    count = 0
    while n > 1:
        n, count = n // 2, count + 1
    return count or None


@uk.udf(batch=True)
def negated(n: Annotated[pa.Array, pa.int64()]) -> Annotated[pa.Array, pa.int64()]:
    return pc.negate_checked(n)
