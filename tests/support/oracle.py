"""Compares built-ins with DuckDB. The registry says what to call, so no function needs a test.

A quick sample of types is the default; UDFKIT_FULL_SWEEP=1 tries far more, implicit casts too.
"""

import itertools
import math
import os
import random
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
from support import samples
from support.differences import ARGUMENTS, DIFFERENCES
from support.docstrings import example_arguments

import udfkit as uk
from udfkit.expr import nodes
from udfkit.expr.bind import bind
from udfkit.expr.builder import tree_of
from udfkit.expr.interpreter import Failure, evaluate_row
from udfkit.expr.render import render
from udfkit.native import HUGEINT
from udfkit.native.annotations import Marker
from udfkit.registry.coercion import CAST, Argument
from udfkit.registry.definition import ARGUMENT_NAMES, EMPTY
from udfkit.registry.kinds import unify
from udfkit.registry.overloads import choose
from udfkit.stored import family, from_python, from_stored, logical, to_python, to_stored

FULL = bool(os.environ.get("UDFKIT_FULL_SWEEP"))
ROWS = 300 if FULL else 64
SIGNATURES = 400 if FULL else 8
"""The most combinations of types that one definition is called with."""


@dataclass
class Call:
    """One call, on columns of its own."""

    name: str
    tree: nodes.Expr
    columns: dict[str, tuple[pa.DataType, list[Any]]]

    @property
    def table(self):
        arrays = {name: from_stored(values, type) for name, (type, values) in self.columns.items()}
        return pa.table(arrays or {"unread": pa.array(range(ROWS))})

    def __str__(self):
        types = ", ".join(f"{name}: {type}" for name, (type, _) in self.columns.items())
        return f"{render(self.tree)} where {types}"


class Row(NamedTuple):
    """What each engine gave for one row, as stored forms: None for a null or a failure."""

    call: Call
    types: list[pa.DataType]
    args: list[Any]
    type: pa.DataType
    their_type: pa.DataType
    ours: Any
    theirs: Any
    we_failed: bool
    they_failed: bool


def calls(definition):
    """Calls that reach `definition`, with different types and constants."""
    rng = random.Random(definition.describe())
    found = []
    for slots, types, result in _signatures(definition, rng):
        pools = [_pool(definition, slot, type, rng) for slot, type in zip(slots, types)]
        prepared = [slot.name in definition.signature.prepare_asks for slot in slots]
        fixed = {at for at, slot in enumerate(slots) if slot.constant}
        shaping = {at for at, slot in enumerate(slots) if prepared[at] or slot.shapes_code} | fixed
        turns = max((len(pools[at]) for at in shaping), default=0)
        turns = min(turns, 40 if FULL else 12 if not found else 2)
        variants = [(shaping, turn + len(found)) for turn in range(turns)]
        for constant, turn in variants if fixed and fixed == shaping else [(fixed, 0), *variants]:
            found.append(_call(definition, types, result, pools, constant, turn, rng))
    return found


def _signatures(definition, rng):
    """Argument types, and for a cast the result type, for which `definition` is the one picked."""
    declared = definition.signature.slots
    plain = [slot for slot in declared if not slot.variadic]
    required = sum(slot.default is EMPTY for slot in plain)
    shapes = [plain[:count] for count in range(required, len(plain) + 1)]
    if len(plain) < len(declared):
        shapes = [plain + [slot] * n for slot in declared if slot.variadic for n in (1, 2)]
    rivals = uk.registry.functions(builtin=True)[definition.name.lower()].definitions
    for slots in shapes:
        options = [[t for t in samples.TYPES if _takes(definition, slot, t)] for slot in slots]
        is_cast = (
            definition.name == "cast" or Marker.REQUESTED in definition.signature.result_markers
        )
        holds = definition.signature.result.holds
        options.append([type for type in samples.TYPES if holds(type)] if is_cast else [None])
        kept = 0
        for *types, result in _combinations(options, rng, is_cast):
            arguments = [Argument(type, is_constant=s.constant) for s, type in zip(slots, types)]
            try:
                choice = choose(rivals, arguments, _names(definition, len(slots)), result)
            except uk.BindError:
                continue
            if choice and choice.definition is definition and [result] != types:
                yield slots, types, result
                if (kept := kept + 1) >= SIGNATURES:
                    break


def _names(definition, count):
    signature = definition.signature
    named = ARGUMENT_NAMES in signature.body_asks + signature.prepare_asks + signature.returns_asks
    plain = sum(not slot.variadic for slot in signature.slots)
    return tuple(f"k{at}" for at in range(count - plain) if named)


def _takes(definition, slot, type):
    if slot.constant and not _given(definition, slot, type):
        return False
    bindings = {
        variable: unify(variable, [part]) for variable, part in slot.kind.uses(Argument(type))
    }
    if any(bound is None for bound in bindings.values()):
        return False
    match = slot.kind.accept(Argument(type), bindings)
    return bool(match) and (FULL or match.cost < CAST)


def _combinations(options, rng, mixed):
    """Those in which the arguments share a type come first, unless `mixed`."""
    if not all(options):
        return []
    order = samples.TYPES[:1] + rng.sample(samples.TYPES[1:], len(samples.TYPES) - 1)
    alike = [tuple(t if t in types else types[0] for types in options) for t in order if not mixed]
    if math.prod(map(len, options)) > 2_000:
        others = [tuple(map(rng.choice, options)) for _ in range(2_000)]
    else:
        others = list(itertools.product(*options))
        rng.shuffle(others)
    return dict.fromkeys(alike + others)


def _listed(definition, slot, type):
    found = []
    for value in ARGUMENTS.get((definition.name, slot.name), ARGUMENTS.get(("*", slot.name), ())):
        try:
            found.append(from_python(value, type))
        except (TypeError, ValueError):
            continue
    return found


def _given(definition, slot, type):
    examples = example_arguments(definition.name)[slot.name]
    return _listed(definition, slot, type) + [value for t, value in examples if t == type]


def _pool(definition, slot, type, rng):
    given = _given(definition, slot, type)
    is_read_once = slot.constant or slot.name in definition.signature.prepare_asks
    if _listed(definition, slot, type) or (given and is_read_once):
        return given
    # A huge count would have either engine build a huge value.
    grows = definition.signature.result.name.startswith(("str", "b", "list"))
    small = grows and definition.name != "cast" and family(type) == "integer"
    small &= not definition.signature.result.name.startswith("bool")
    return given * 3 + samples.values(type, rng, small)


_serial = itertools.count()


def _call(definition, types, result, pools, constant, turn, rng):
    args, columns = [], {}
    for at, (type, pool) in enumerate(zip(types, pools)):
        if at in constant:
            value = to_python(pool[turn % len(pool)], type)
            args.append(tree_of(uk.lit(value, None if type == pa.string() else type)))
            continue
        values = rng.sample(pool * (ROWS // len(pool) + 1), ROWS)
        values[at % ROWS] = values[-1] = None
        twin = next((other for t, other in columns.values() if t == type), None)
        if twin and not _listed(definition, definition.signature.slots[-1], type):
            values[8:12] = [v if v in pool else w for v, w in zip(twin[8:12], values[8:12])]
        name = f"c{next(_serial)}"
        columns[name] = type, values
        args.append(nodes.Column((name,)))
    if result is not None:
        return Call(definition.name, nodes.Cast(tuple(args), result), columns)
    tree = nodes.Call(tuple(args), definition.name, _names(definition, len(args)))
    return Call(definition.name, tree, columns)


@cache
def _connection():
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def ask_duckdb(sql, table):
    """The type of `sql`, its stored form in each row, and which rows failed."""
    connection = _connection()
    connection.register("given", table)
    columns = (f'"{f.name}"{"::HUGEINT" * (f.type == HUGEINT)} AS "{f.name}"' for f in table.schema)
    source = f"(SELECT {', '.join(columns)} FROM given)"
    query = f"SELECT TRY({sql}), TRY(({sql}) IS NULL) FROM {source}"
    try:
        answer = connection.sql(query).to_arrow_table()
    except (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException):
        raise
    except duckdb.Error:
        # TRY lets some errors through.
        if table.num_rows == 1:
            return pa.null(), [None], [True]
        rows = [ask_duckdb(sql, table[at : at + 1]) for at in range(table.num_rows)]
        type = next((type for type, _, _ in rows if type != pa.null()), pa.null())
        return type, [row[1][0] for row in rows], [row[2][0] for row in rows]
    # DuckDB may know that a result is never null without computing it, and so without failing.
    results, nulls = to_stored(answer[0]), answer[1].to_pylist()
    failed = [null is None or (not null and result is None) for result, null in zip(results, nulls)]
    return logical(answer[0].type), results, failed


def interpret(call):
    """Like `ask_duckdb`, of the interpreter."""
    [root] = bind(call.table.schema, {"result": call.tree}).roots
    outcomes = [
        evaluate_row([root], lambda column, at=at: call.columns[column.name][1][at])[0]
        for at in range(ROWS)
    ]
    failed = [isinstance(outcome, Failure) for outcome in outcomes]
    return logical(root.type), [None if f else v for f, v in zip(failed, outcomes)], failed


def same(a, b, tolerance=0.0):
    if isinstance(a, float) and isinstance(b, float):
        if a != a or b != b:
            return a != a and b != b
        if a == b == 0:
            return math.copysign(1, a) == math.copysign(1, b)
        return math.isclose(a, b, rel_tol=tolerance)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(same(x, y, tolerance) for x, y in zip(a, b))
    return type(a) is type(b) and a == b


def disagreements(call):
    """The rows on which the interpreter and DuckDB differ by accident; None if DuckDB refuses."""
    sql = render(call.tree).replace("DECIMAL(38, 0)", "HUGEINT")
    try:
        their_type, theirs, they_failed = ask_duckdb(sql, call.table)
    except (duckdb.BinderException, duckdb.CatalogException):
        return None
    try:
        type, ours, we_failed = interpret(call)
    except uk.BindError:
        if all(failed or value is None for failed, value in zip(they_failed, theirs)):
            return []  # A bad constant, which udfkit refuses before it sees a row.
        raise
    types = [type for type, _ in call.columns.values()]
    found = []
    for at in range(ROWS):
        args = [values[at] for _, values in call.columns.values()]
        row = Row(
            call,
            types,
            args,
            type,
            their_type,
            ours[at],
            theirs[at],
            we_failed[at],
            they_failed[at],
        )
        agree = same(row.ours, row.theirs) and row.we_failed == row.they_failed
        if not (agree and their_type in (type, pa.null())) and not _is_deliberate(row):
            found.append(row)
    return found


def _is_deliberate(row):
    return any(
        (difference.names == "*" or row.call.name in difference.names.split())
        and difference.applies(row)
        for difference in DIFFERENCES
    )


def describe(row):
    def result(value, type, failed):
        return "a failure" if failed else f"{to_python(value, type)!r} ({type})"

    args = ", ".join(repr(to_python(value, type)) for value, type in zip(row.args, row.types))
    ours = result(row.ours, row.type, row.we_failed)
    theirs = result(row.theirs, row.their_type, row.they_failed)
    return f"{row.call} on ({args}): {ours}, but DuckDB gives {theirs}"
