"""Compares each of a grower's trees with DuckDB, on the rows where its arguments agreed.

So a difference is blamed on the node that makes it, and is looked up in the table of the
deliberate ones as if that node's arguments were columns.
"""

import functools
from typing import NamedTuple

import duckdb
import pyarrow as pa
from fuzz.trees_grower import ROWS
from support import oracle
from support.differences import NOT_COMPARED

from udfkit.expr import nodes
from udfkit.expr.bind import bind
from udfkit.expr.interpreter import Failure, evaluate_row
from udfkit.expr.render import render
from udfkit.stored import from_stored, logical

_REFUSALS = duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException


class _Seen(NamedTuple):
    values: list
    failed: list
    agreed: set


def faults(grower):
    seen, found = {}, []

    @functools.cache
    def column(name):
        return from_stored(grower.columns[name], logical(grower.schema.field(name).type))

    for tree in grower.types:
        [root] = bind(grower.schema, {"tree": tree}).roots
        outcomes = [
            evaluate_row([root], lambda read, row=row: grower.columns[read.name][row])[0]
            for row in range(ROWS)
        ]
        failed = [isinstance(outcome, Failure) for outcome in outcomes]
        ours = seen[tree] = _Seen(
            [None if f else o for f, o in zip(failed, outcomes)], failed, set()
        )
        rows = set(range(ROWS)).intersection(*(seen[a].agreed for a in tree.args if a in seen))
        if not tree.args or not all(arg in seen for arg in tree.args):
            ours.agreed.update(rows)
        elif rows and _is_comparable(tree):
            names = {node.path[0] for node in nodes.walk(tree) if isinstance(node, nodes.Column)}
            table = pa.table({name: column(name) for name in names} or {"_": range(ROWS)})
            found += _compare(tree, table, sorted(rows), grower.types, seen)[:1]
    return found


def _is_comparable(tree):
    if isinstance(tree, nodes.Call):
        return tree.function is None and tree.name not in NOT_COMPARED
    return True


def _compare(tree, table, rows, types, seen):
    try:
        sql = render(tree).replace("DECIMAL(38, 0)", "HUGEINT")
        their_type, theirs, they_failed = oracle.ask_duckdb(sql, table)
    except _REFUSALS:
        return []
    ours, found = seen[tree], []
    call = oracle.Call(
        "cast" if isinstance(tree, nodes.Cast) else getattr(tree, "name", ""), tree, {}
    )
    for at in rows:
        if they_failed[at] and not ours.failed[at]:
            # Under TRY, a row that DuckDB's calendar refuses makes its neighbours fail too.
            _, [theirs[at]], [they_failed[at]] = oracle.ask_duckdb(sql, table[at : at + 1])
        args = [seen[arg].values[at] for arg in tree.args]
        failed = ours.failed[at], they_failed[at]
        if getattr(tree, "lenient", False):  # Its nulls are the failures of a CAST.
            failed = ours.values[at] is None, theirs[at] is None
        outcome = ours.values[at], theirs[at], *failed
        row = oracle.Row(
            call, [types[a] for a in tree.args], args, types[tree], their_type, *outcome
        )
        is_same = oracle.same(row.ours, row.theirs) and row.we_failed == row.they_failed
        exported = str(row.type).replace("extension<arrow.json>", "string")
        if is_same and (their_type in (row.type, pa.null()) or str(their_type) == exported):
            ours.agreed.update([at] * (their_type == row.type))
        elif not (_is_unordered(tree, row, at, seen) or oracle._is_deliberate(row)):
            found.append(oracle.describe(row))
    return found


def _is_unordered(tree, row, at, seen):
    """DuckDB does not promise whether an argument that cannot change the result is evaluated."""
    is_guard = isinstance(tree, nodes.Case | nodes.Coalesce)
    if isinstance(tree, nodes.Try):  # DuckDB's lets some errors through.
        return row.they_failed
    if isinstance(tree, nodes.Case):  # To a condition, null and false are the same.
        is_guard = not any(seen[condition].failed[at] for condition in tree.args[:-1:2])
    has_failed_argument = any(seen[arg].failed[at] for arg in tree.args)
    is_spared = None in row.args and row.they_failed
    return not is_guard and (has_failed_argument or is_spared) and row.we_failed != row.they_failed
