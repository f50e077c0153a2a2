"""The schema, the users' functions and the helpers that the optimizer's tests share."""

import pyarrow as pa
from support import udfs  # noqa: F401  (It defines functions.)

import udfkit as uk
from udfkit.optimize import PASSES, optimize
from udfkit.registry.compiled import LoweredFunctions
from udfkit.runtime.plan import query_of

SCHEMA = pa.schema(
    [
        ("a", pa.int64()),
        ("b", pa.int64()),
        ("i", pa.int32()),
        ("x", pa.float64()),
        ("m", pa.decimal128(6, 2)),
        ("p", pa.bool_()),
        ("s", pa.string()),
        ("d", pa.dictionary(pa.int32(), pa.string())),
        ("e", pa.dictionary(pa.int8(), pa.int64())),
        ("t", pa.timestamp("us", "UTC")),
        pa.field("n", pa.int64(), nullable=False),
    ]
)


@uk.udf(strict=True)
def twofold(n: int) -> int:
    return 2 * n


@uk.udf(strict=True)
def is_small(x: float) -> bool:
    return x < 1.0


@uk.udf(strict=True)
def forever(n: int) -> int:
    while n != 0:
        n = n % 7 + 1
    return n


@uk.udf(strict=True)
def echoed(text: str | None) -> str | None:
    if text == "bad":
        raise ValueError("bad text")
    return "nothing" if text is None else text + text or None


@uk.udf(strict=True, volatile=True)
def fickle(n: int) -> int:
    return n


def select_of(outputs):
    return {f"o{at}": output for at, output in enumerate(outputs)}


def bound_query(outputs, where=None):
    return query_of(SCHEMA, select_of(outputs), where)


def after(passes, query, compiler=None):
    disabled = [name for name in PASSES if name not in passes]
    return optimize(query, compiler or LoweredFunctions(), disabled)[0]


def chain(subject, conditions, otherwise="NULL"):
    """A CASE whose branch k gives k."""
    whens = (f"WHEN {test.replace('?', subject)} THEN {k}" for k, test in enumerate(conditions))
    return f"CASE {' '.join(whens)} ELSE {otherwise} END"


def outcome(run, *args):
    """As text, which tells 0.0 from -0.0, and finds NaN equal to itself."""
    try:
        table = run(*args)
    except uk.EvaluationError as error:
        return str(error)
    return repr((table.schema.types, table.to_pydict()))
