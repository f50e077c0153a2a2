"""Each engine's way to run a workload, and the process that holds one engine.

An engine gives a job to time, or None if it has no form for the workload. A process for each
keeps thread pools and allocators apart, and lets Gandiva have its own Python.
"""

import os
import pickle
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pyarrow as pa
import tables
from workloads import WORKLOADS

_pool = cache(ThreadPoolExecutor)


def over(function, batches, threads):
    """A job for an engine with no threads of its own: each thread takes a run of batches."""

    def run(part):
        return [function(batch) for batch in part]

    if threads == 1:
        return lambda: run(batches)
    parts = shares(batches, threads)
    return lambda: [piece for done in _pool(threads).map(run, parts) for piece in done]


def shares(batches, count):
    size = -(-len(batches) // count)
    return [batches[at : at + size] for at in range(0, len(batches), size)]


def statement(work):
    return f"SELECT {work.select} AS r FROM t WHERE {work.where or 'true'}"


def has_nulls(table):
    return any(column.null_count for column in table.columns)


def as_numpy(table):
    return [[column.to_numpy() for column in batch.columns] for batch in table.to_batches()]


def udfkit(work, table, threads):
    import udfkit as uk

    select = work.select
    if work.kind == "user function":
        select = uk.udf(work.python, strict=True)(*map(uk.col, table.column_names))
    plan = uk.compile(table.schema, {"r": select}, work.where)
    return lambda: plan(table, threads=threads)[0].chunks


def duckdb(work, table, threads):
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    connection.register("t", table)
    return lambda: connection.sql(statement(work)).to_arrow_table()[0].chunks


def polars(work, table, threads):
    import polars as pl

    frame = pl.from_arrow(table).lazy()
    if work.where:
        frame = frame.filter(pl.sql_expr(work.where))
    query = frame.select(r=work.polars(pl) if work.polars else pl.sql_expr(work.select))
    return lambda: [query.collect().to_series()]


def datafusion(work, table, threads):
    import datafusion

    if work.datafusion == "":
        return None
    work, batches = work._replace(select=work.datafusion or work.select), table.to_batches()
    config = datafusion.SessionConfig().with_target_partitions(threads)
    config = config.set("datafusion.optimizer.enable_round_robin_repartition", "false")
    context = datafusion.SessionContext(config)
    context.register_record_batches("t", shares(batches, threads))
    frame = context.sql(statement(work))
    return lambda: [batch[0] for part in frame.collect_partitioned() for batch in part]


def pyarrow(work, table, threads):
    import pyarrow.compute as pc

    batches = [batch.columns for batch in table.to_batches()]
    return work.pyarrow and over(lambda columns: work.pyarrow(pc, *columns), batches, threads)


def numexpr(work, table, threads):
    import numexpr

    if not work.numexpr or has_nulls(table):
        return None
    numexpr.set_num_threads(threads)
    batches = [dict(zip(table.column_names, arrays)) for arrays in as_numpy(table)]
    return over(lambda arrays: numexpr.evaluate(work.numexpr, arrays), batches, 1)


def numba(work, table, threads):
    import numba

    if not work.numba or has_nulls(table):
        return None
    loop, dtype = numba.njit(work.numba[0], nogil=True), np.dtype(work.numba[1])

    def run(arrays):
        # Arrow's pool reuses its pages, where NumPy's allocator would fault in fresh ones.
        out = np.frombuffer(pa.allocate_buffer(len(arrays[0]) * dtype.itemsize), dtype)
        return out[: loop(out, *arrays)]

    return over(run, as_numpy(table), threads)


def cpython(work, table, threads):
    if threads > 1:
        return None
    lists, value, keep = [column.to_pylist() for column in table.columns], work.python, work.keep
    if keep:
        if has_nulls(table):
            return None
        return lambda: [[value(*row) for row in zip(*lists) if keep(*row)]]
    if has_nulls(table):
        return lambda: [[None if None in row else value(*row) for row in zip(*lists)]]
    return lambda: [list(map(value, *lists))]


_PREDICATES = {"less_than", "greater_than", "like"}


def gandiva_node(builder, schema, tree):
    """A call's type follows a colon in its name, or is that of its first argument."""
    if not isinstance(tree, tuple):
        if tree in schema.names:
            return builder.make_field(schema.field(tree))
        return builder.make_literal(tree, pa.scalar(tree).type)
    name, _, written = tree[0].partition(":")
    if name == "in":
        subject = gandiva_node(builder, schema, tree[1])
        return builder.make_in_expression(subject, tree[2], subject.return_type())
    args = [gandiva_node(builder, schema, arg) for arg in tree[1:]]
    if name == "if":
        return builder.make_if(*args, args[1].return_type())
    if "," in written:
        result = pa.decimal128(*map(int, written.split(",")))
    elif written:
        result = pa.type_for_alias(written)
    else:
        result = pa.bool_() if name in _PREDICATES else args[0].return_type()
    return builder.make_function(name, args, result)


def gandiva_projector(schema, tree, selection="NONE"):
    from pyarrow import gandiva

    builder = gandiva.TreeExprBuilder()
    root = gandiva_node(builder, schema, tree)
    output = builder.make_expression(root, pa.field("r", root.return_type()))
    return gandiva.make_projector(schema, [output], pa.default_memory_pool(), selection)


def gandiva(work, table, threads):
    from pyarrow import gandiva

    if not work.gandiva:
        return None
    schema, batches, pool = table.schema, table.to_batches(), pa.default_memory_pool()
    projector = gandiva_projector(schema, work.gandiva, "UINT32" if work.where else "NONE")
    if not work.where:
        return over(lambda batch: projector.evaluate(batch)[0], batches, threads)
    builder = gandiva.TreeExprBuilder()
    condition = builder.make_condition(gandiva_node(builder, schema, work.gandiva_where))
    rows = gandiva.make_filter(schema, condition)
    return over(lambda b: projector.evaluate(b, rows.evaluate(b, pool))[0], batches, threads)


ENGINES = {
    "udfkit": udfkit,
    "Gandiva": gandiva,
    "DuckDB": duckdb,
    "Polars": polars,
    "DataFusion": datafusion,
    "pyarrow": pyarrow,
    "numexpr": numexpr,
    "Numba": numba,
    "CPython": cpython,
}


def python_of(engine):
    """None if the engine is absent."""
    return os.environ.get("GANDIVA_PYTHON") if engine == "Gandiva" else sys.executable


class Server:
    """What runs in an engine's process."""

    def __init__(self, engine, threads):
        self.engine, self.threads, self.job = ENGINES[engine], int(threads), None

    def prepare(self, name, shape):
        """The result of a first run, which is not timed. None if the engine has no form."""
        work = WORKLOADS[name]
        self.job = self.engine(work, tables.load(work, **shape), self.threads)
        if not self.job:
            return None
        pieces = [p.to_arrow() if hasattr(p, "to_arrow") else p for p in self.job()]
        arrays = [p if isinstance(p, pa.Array) else pa.array(p) for p in pieces]
        return pa.concat_arrays(arrays)

    def seconds(self):
        began = time.perf_counter()
        result = self.job()
        took = time.perf_counter() - began
        del result
        return took

    def serve(self):
        while sys.stdin.buffer.peek(1):
            method, args = pickle.load(sys.stdin.buffer)
            try:
                reply = getattr(self, method)(*args)
            except Exception:
                reply = RuntimeError(traceback.format_exc())
            pickle.dump(reply, sys.stdout.buffer)
            sys.stdout.buffer.flush()


class Remote:
    """An engine in a process of its own, with every thread pool limited."""

    def __init__(self, engine, threads):
        pools = "POLARS_MAX_THREADS OMP_NUM_THREADS TOKIO_WORKER_THREADS NUMEXPR_MAX_THREADS"
        self.process = subprocess.Popen(
            [python_of(engine), __file__, engine, str(threads)],
            env=os.environ | dict.fromkeys(pools.split(), str(threads)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, method, *args):
        pickle.dump((method, args), self.process.stdin)
        self.process.stdin.flush()
        if isinstance(reply := pickle.load(self.process.stdout), Exception):
            raise reply
        return reply

    def close(self):
        self.process.communicate()


if __name__ == "__main__":
    Server(*sys.argv[1:]).serve()
