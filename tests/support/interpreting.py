"""Evaluates one expression with the interpreter."""

import pyarrow as pa

from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import interpret


def run(expression, columns, where=None, on_error="raise"):
    table = pa.table(columns)
    query = bind(table.schema, {"result": tree_of(expression)}, where and tree_of(where))
    return interpret(query, table, on_error)["result"]


def values(*args, **options):
    return run(*args, **options).to_pylist()
