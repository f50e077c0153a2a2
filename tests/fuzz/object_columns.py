"""Random pandas columns of Python objects: a function must see each as it is, or be refused."""

import warnings
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd

import udfkit as uk
from udfkit.lower import from_source

NOON, TICK = datetime(2024, 3, 31, 12), pd.Timedelta(250)
ZONES = [None, UTC, ZoneInfo("Europe/Paris"), timezone(timedelta(hours=-3))]
ZONED = [NOON.replace(tzinfo=zone) for zone in ZONES]
KINDS = {
    "int": ("str({})", [0, -1, 2**53 + 1, 2**63 - 1, 2**64]),
    "float": ("repr({})", [0.1, -0.0, 3.0, 1e308, float("inf")]),
    "str": ("{} + '.'", ["", "a", "é", "\0", "nan"]),
    "bytes": ("{}.hex()", [b"", b"a", b"\xff"]),
    "Decimal": ("str({})", list(map(Decimal, ["1", "1.0", "2.50", "-0.001", "1E+3"]))),
    "date": ("{}.isoformat()", [date.min, date.max, NOON.date()]),
    "time": ("{}.isoformat()", [time(), time(1, 2, 3, 4), time(1, tzinfo=UTC)]),
    "timedelta": ("str({})", [timedelta(), timedelta(-1, 0, 1), timedelta(10**6), TICK]),
    "datetime": ("{}.isoformat()", [datetime.max, NOON + TICK, *ZONED]),
}
"""For each annotation, an expression that shows all of a value, and some values."""


def check(rng):
    """Raises AssertionError on any difference. False if the column was refused."""
    hint, (shown, pool) = rng.choice(list(KINDS.items()))
    pool = rng.sample(pool, rng.randint(1, 3))
    if rng.random() < 0.5:
        pool += [float("nan")] if hint == "float" else []
        hint, shown = f"list[{hint}]", f"' '.join({shown.format('x')} for x in {{}})"
        pool = [rng.choices(pool, k=rng.randrange(4)) for _ in range(4)]
    text = f"def body(value: {hint}) -> str:\n    return {shown.format('value')}\n"
    body, values = from_source(text, dict(globals())), rng.choices(pool, k=5)
    try:
        with warnings.catch_warnings(action="ignore"):
            got = uk.udf(body)(pd.Series(values, dtype=object)).tolist()
    except uk.Error:
        return False
    assert got == list(map(body, values)), f"{text}{values!r} gave {got!r}"
    return True
