"""Random functions on random pandas data, through `uk.apply` and through pandas."""

import datetime as dt
import random
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
from rowwise.same import assert_same, by_pandas
from support.switching import switching_at

import udfkit as uk
from udfkit.lower import from_source

INTS, FLOATS = [0, 1, -3, 7, 2**53 + 1], [0.0, -0.0, 1.5, -2.0, 1e300, np.inf]
TEXTS = ["", "a", "é b", "12", "nan"]
MOMENTS = ["2020-02-29 12:00:00", "1969-12-31 23:59:59", "2021-03-28 04:30:00"]
COLUMNS = {
    **dict.fromkeys(["int64", "Int64", "int64[pyarrow]"], INTS),
    **dict.fromkeys(["int8", "uint8", "Int32", "uint64"], (0, 1, 100)),
    **dict.fromkeys(["float64", "Float64", "double[pyarrow]"], FLOATS),
    **dict.fromkeys(["bool", "boolean"], (True, False)),
    **dict.fromkeys(["str", "string", "string[pyarrow]", "category"], TEXTS),
    **dict.fromkeys(["datetime64[ns]", "datetime64[s]", "datetime64[us, Europe/Oslo]"], MOMENTS),
    "float32": [0.0, 0.1, -2.5],
    "timedelta64[ns]": ["1 day", "-1ns", "0s"],
    pd.ArrowDtype(pa.string()): TEXTS,
    pd.ArrowDtype(pa.date32()): [dt.date(2020, 1, 1), dt.date(1, 1, 1)],
}
OBJECTS = [
    *(INTS, FLOATS, TEXTS, [True, False], [None], [np.nan], [float("nan")], [pd.NA], [pd.NaT]),
    *([2**70], [b"x"], [Decimal("1.50")], [[1, 2], [], [None]], [(1, "a")], [{"k": 1}, {"j": ""}]),
    *([np.float64(2), np.int64(3)], [dt.date(2020, 1, 1)], [dt.datetime(2020, 1, 1, 1)]),
    [pd.Timestamp(MOMENTS[0]), pd.Timestamp(5, tz="UTC")],
]
VALUES = [
    *["X", "X", "X", "str(X)", "repr(X)", "X + X", "X * 2", "X / 2", "X == X", "pd.isna(X)"],
    *["type(X).__name__", "[X]", "(X, 1)", "{'k': X}", "1", "-1", "2.5", "1.0", "'t'", "True"],
    *["None", "np.nan", "pd.NA", "pd.NaT", "np.float32(1)", "np.int64(2)", "2**63", "b'b'"],
    *["dt.date(2020, 1, 2)", "dt.datetime(2020, 1, 2)", "dt.timedelta(1)", "len(str(X))"],
    *["pd.Timestamp('2020-01-02')", "pd.Series([X, 1])", "pd.Series({'p': 1.5, 'q': X})"],
    *["str(X).split()", "pd.Series(str(X).split())", "len(str(X)) / 2", "float(len(str(X)))"],
]
OF_ROWS = [
    *(f"x.{name}()" for name in ["max", "min", "sum", "mean", "count", "std", "any", "all"]),
    *(f"x.{name}()" for name in ["idxmax", "nunique", "tolist", "to_dict", "isna().sum"]),
    *["x", "list(x)", "x.name", "x[['b', 'a']].max()", "x[['a', 'b']].sum()", "(x > 0).sum()"],
    *["x[['a', 'b']].mean()", "(x == 'a').any()", "list(x.dropna().astype(str))", "x.iloc[-1]"],
    *["1 in x.values", "x.get('z', 0)", "x['a'] + x['b']", "x['a'] < x['b']", "x.values.tolist()"],
]
TESTS = ["pd.isna(X)", "len(str(X)) % 2", "len(str(X)) > 3", "isinstance(X, float)", "X is None"]


def column(rng, count):
    if rng.random() < 0.25:
        pool = [value for values in rng.sample(OBJECTS, rng.randint(1, 3)) for value in values]
        return pd.Series(np.fromiter(rng.choices(pool, k=count), object, count), dtype=object)
    dtype = rng.choice([*COLUMNS, "int64", "int64", "float64", "float64"])
    made = pd.Series(rng.choices(COLUMNS[dtype], k=count), dtype=dtype)
    has_gaps = rng.random() < 0.5 and (made.dtype.kind in "fmMO" or dtype != str(dtype).lower())
    return made.mask(np.array([rng.random() < 0.3 for _ in range(count)])) if has_gaps else made


def case(rng):
    """A function's source, its data, and the options of `apply`."""
    count, is_frame = rng.choice([1, 5, 40, 40]), rng.random() < 0.5

    def pick(choices):
        return rng.choice(choices).replace("X", rng.choice(["x.a", "x['b']"]) if is_frame else "x")

    def value():
        return pick(OF_ROWS if is_frame and rng.random() < 0.4 else VALUES)

    body = value()
    for _ in range(rng.choice([0, 1, 1, 2])):
        body = f"{value()} if {pick(TESTS)} else {body}"
    data = column(rng, count).rename("given")
    if is_frame:
        others = (data.sample(frac=1, random_state=1, ignore_index=True), column(rng, count))
        data = pd.DataFrame({"a": data, "b": rng.choice(others)})
    data.index = rng.choice([data.index, data.index * 2, [f"r{n % 3}" for n in data.index]])
    options = {"result_type": "expand"} if is_frame and rng.random() < 0.2 else {}
    return f"def f(x):\n    return {body}\n", data, options


def fuzz(seed):
    return 4, list(_faults(seed, 4))


def _faults(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        source, data, options = case(rng)
        function = from_source(source, {"pd": pd, "np": np, "dt": dt, "__name__": __name__})
        with warnings.catch_warnings(action="ignore"):
            try:
                want = by_pandas(data, function, **options)
            except Exception as error:
                want = error
            try:
                try:
                    with switching_at(rng.choice([0, rng.randrange(len(data))])):
                        got = uk.apply(data, function, **options)
                except Exception as error:
                    if type(error.__cause__ or error) is not type(want) is not type(error):
                        raise
                else:
                    assert_same(got, want)
            except Exception as error:
                yield f"{source}{options}\n{data.dtypes}\n{data.head()}\n{error!r:.400}"
