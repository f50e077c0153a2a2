"""Ray Data: a plan on a Dataset is a `map_batches` of Arrow tables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa
from ray.data import Dataset

from udfkit.errors import InputError

if TYPE_CHECKING:
    from udfkit.runtime.plan import Plan

DATASETS = (Dataset,)


def schema(dataset: Any) -> pa.Schema:
    if (known := dataset.schema()) is None:
        raise InputError("this Ray Dataset is empty, and has no schema")
    if isinstance(known.base_schema, pa.Schema):
        return known.base_schema
    return dataset.take_batch(1, batch_format="pyarrow").schema  # Its blocks are pandas's.


def run(plan: Plan, dataset: Any, threads: int | None) -> Any:
    if plan._partition is not None:
        raise InputError(
            "a plan with groups or windows needs all of a group's rows at once. Use "
            'dataset.groupby(keys).map_groups(plan, batch_format="pyarrow").'
        )
    options = {"threads": threads or 1}
    return dataset.map_batches(plan, batch_format="pyarrow", batch_size=None, fn_kwargs=options)
