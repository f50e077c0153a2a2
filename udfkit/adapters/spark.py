"""PySpark: column functions, Spark SQL, and plans on DataFrames, all over Arrow batches."""

from __future__ import annotations

import decimal
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyspark
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema, from_arrow_type, to_arrow_schema

from udfkit.adapters import versions
from udfkit.adapters.calls import fixed_result
from udfkit.errors import InputError
from udfkit.expr import nodes
from udfkit.registry.function import Function
from udfkit.stored import logical

if TYPE_CHECKING:
    from udfkit.adapters.hosted import Hosted
    from udfkit.runtime.plan import Plan

versions.require(pyspark)

EXPRESSIONS = (Column,)
DATASETS = (DataFrame,)

_BUCKETS_A_PARTITION, _USUAL_PARTITIONS = 4, 200
_STAND_INS = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.date64(): pa.date32(),
}


def call(function: Function[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """A column has no type until Spark runs it, so the workers choose the overload."""
    values = (*args, *kwargs.values())
    constants = {at: value for at, value in enumerate(values) if not isinstance(value, Column)}
    places = [at for at in range(len(values)) if at not in constants]
    on_arrays = functools.partial(_on_arrays, function, constants, places, tuple(kwargs))
    is_volatile = any(definition.volatile for definition in function.definitions)
    udf = _udf(function.name, on_arrays, _declared_result(function), is_volatile)
    return udf(*(values[at] for at in places))


def _on_arrays(
    function: Function[..., Any],
    constants: dict[int, Any],
    places: list[int],
    keywords: tuple[str, ...],
    *arrays: pa.Array,
) -> Any:
    by_place = constants | dict(zip(places, arrays))
    values = [by_place[at] for at in sorted(by_place)]
    unnamed = len(values) - len(keywords)
    return function(*values[:unnamed], **dict(zip(keywords, values[unnamed:])))


def _declared_result(function: Function[..., Any]) -> pa.DataType:
    if (result := fixed_result(function)) is None:
        raise InputError(
            f"Spark needs the type of {function.name}'s result now, but it depends on the "
            f"arguments. Call what uk.register({function.name}, spark, types=[...]) returns."
        )
    return result


def is_host(host: Any) -> bool:
    return isinstance(host, SparkSession) or type(host).__name__ == "SparkSession"  # Connect's.


def register(spark: Any, hosted: Hosted) -> Any:
    udf = _udf(hosted.name, hosted, hosted.result, hosted.is_volatile)
    return spark.udf.register(hosted.name, udf)


def _udf(name: str, on_arrays: Callable[..., Any], result: pa.DataType, is_volatile: bool) -> Any:
    result, context = _held(result), decimal.getcontext().copy()

    def evaluate(*arrays: pa.Array) -> pa.Array:
        with decimal.localcontext(context):
            return on_arrays(*arrays).cast(result)

    evaluate.__name__ = name
    returns = from_arrow_type(result, prefer_timestamp_ntz=True)
    udf = functions.arrow_udf(evaluate, returns)  # type: ignore[call-overload, unused-ignore]
    return udf.asNondeterministic() if is_volatile else udf


def schema(frame: Any) -> pa.Schema:
    if not versions.is_at_least(pyspark, "4.2"):
        return to_arrow_schema(frame.schema)  # In UTC.
    return to_arrow_schema(frame.schema, timezone="UTC")


def run(plan: Plan, frame: Any, threads: int | None) -> Any:
    result = pa.schema(field.with_type(_held(field.type)) for field in plan.schema)
    read, returns = schema(frame), from_arrow_schema(result, prefer_timestamp_ntz=True)

    def typed(data: Any) -> Any:
        """Timestamps come labelled with the session's zone, and the plan was made for UTC."""
        return data.select(needed).cast(pa.schema(map(read.field, needed)))

    def on_partition(batches: Any) -> Any:
        results = plan.stream(map(typed, batches), threads=threads or 1)
        return (batch.cast(result) for batch in results)

    def on_bucket(table: pa.Table) -> pa.Table:
        return plan(typed(table), threads=threads or 1).cast(result)

    # Spark cannot see which columns Python reads, so it is told.
    needed = plan.columns or frame.columns[:1]
    narrowed = frame.select(list(map(_quoted, needed)))
    if plan._partition is None:
        return narrowed.mapInArrow(on_partition, returns)
    return _in_buckets(plan, narrowed).applyInArrow(on_bucket, returns)


def _in_buckets(plan: Plan, frame: Any) -> Any:
    """Whole groups, many to a bucket, since each of Spark's own groups costs a call."""
    keys, mark = plan._partition or [], "_" * max(map(len, frame.columns))
    if not keys:
        return frame.groupBy()
    names = [key.path[0] for key in keys if isinstance(key, nodes.Column) and not key.path[1:]]
    if len(names) < len(keys) or not {*names} <= {*frame.columns}:
        names = [f"{mark}key{at}" for at in range(len(keys))]
        frame = plan._with_partition(names)(frame)
    setting = frame.sparkSession.conf.get("spark.sql.shuffle.partitions")
    count = _BUCKETS_A_PARTITION * (int(setting) if setting.isdecimal() else _USUAL_PARTITIONS)
    bucket = functions.pmod(functions.xxhash64(*map(_quoted, names)), count)
    return frame.withColumn(f"{mark}bucket", bucket).groupBy(f"{mark}bucket")


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _held(type: pa.DataType) -> pa.DataType:
    """The Arrow type of the Spark type that holds the values of `type`."""
    type = logical(type)
    if pa.types.is_list(type):
        return pa.list_(_held(type.value_type))
    if pa.types.is_map(type):
        return pa.map_(_held(type.key_type), _held(type.item_type))
    if pa.types.is_struct(type):
        return pa.struct(field.with_type(_held(field.type)) for field in type)
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz and "UTC")
    if pa.types.is_duration(type):
        return pa.duration("us")
    return _STAND_INS.get(type, type)
