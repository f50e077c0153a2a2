"""Functions as a hurried analyst writes them for pandas's `apply`, each with data to run on."""

import ast
import math
import os
import re
import string
from collections import Counter, OrderedDict, defaultdict
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd

nan = np.nan
trips = pd.DataFrame(
    {
        "id": [1, 2, 3, 4, 5, 6],
        "rider": ["ann lee", "BO", "Çağ  Öz", None, "dee o'neil", ""],
        "city": ["Oslo", "Lima", "Oslo", "Pune", "Lima", "Oslo"],
        "km": [1.5, nan, 12.25, 0.0, 7.0, 140.5],
        "stops": [0, 3, 1, 0, 12, 2],
        "paid": [True, False, True, True, False, True],
        "start": pd.to_datetime(["2023-01-31 23:50", "2023-06-04 08:00", None] * 2),
        "kind": pd.Categorical(["van", "car", "car", None, "van", "car"]),
    }
)
marks = pd.DataFrame(
    {"a": [1.0, nan, 3.5, 0.0, 9.0, nan], "b": [2, 5, 3, 0, -4, 7], "c": [0.5, 5.5, nan, 1, 2, nan]}
)
counts = pd.DataFrame({"won": [3, 0, 10, 7, 1, 0], "lost": [1, 0, 2, 7, 5, 4]})
words = pd.DataFrame({"x": list("abcdef"), "y": ["p", "q", None, "s", "t", "u"]})
names, km, stops, start = trips["rider"], trips["km"], trips["stops"], trips["start"]
cities = trips["city"]
tags = pd.Series([["a", "b"], [], ["c"], ["a", "a", "d"], ["e"], ["b"]])
people = pd.Series([{"name": n, "age": 7 * at} for at, n in enumerate("uvwxyz")])
mixed = pd.Series([1, "two", 3.5, None, "5", 6], dtype=object)
days = pd.Series([date(2020, 2, 29), date(2021, 1, 1), None, date(1999, 12, 31)] * 2)

FARES = pd.Series({"Oslo": 9.5, "Lima": 2.0, "Pune": 1.25})
ZONES = pd.DataFrame({"zone": ["N", "S", "E"], "tax": [25, 18, 5]}, index=["Oslo", "Lima", "Pune"])
CODES = {"Oslo": 1, "Lima": 2}
TYPICAL = trips.groupby(["city", "paid"]).km.median().rename({True: 1, False: 0})
COUNTS = cities.value_counts()
SEEN, ORDER = defaultdict(int, Oslo=3, Lima=1), OrderedDict(Oslo=1)
literals = pd.Series(["['a', \"b's\"]", "[]", "{'k': [1, -2.5e3, None]}", "'\"'", "True", "(1,)"])
STOP_WORDS = {"lee", "bo"}


def band(km):
    if km != km:
        return None
    elif km < 5:
        return "short"
    return "long"


def safe_int(x):
    try:
        return int(x)
    except:  # noqa: E722
        return np.nan


def with_fee(row):
    row["fee"] = row["stops"] * 2.5
    row["late"] = row["stops"] > 2
    return row


def filled(row):
    if pd.isnull(row["km"]):
        row["km"] = FARES[row["city"]]
    return row["km"]


def games(row):
    row["games"] = row["won"] + row["lost"]
    return row


def summary(row):
    out = {}
    out["who"] = str(row["rider"]).upper()
    if row["paid"]:
        out["per_stop"] = row["km"] / (row["stops"] + 1)
    return pd.Series(out)


def first_filled(row):
    for column in ["a", "c", "b"]:
        if not pd.isnull(row[column]):
            return column
    return "none"


def local_columns(row):
    columns = ["a", "b"]
    return sum(row[c] for c in columns)


def rounded_up(x):
    import math

    import numpy as np

    return np.nan if math.isnan(x) else math.ceil(x)


def no_punctuation(text):
    if not isinstance(text, str):
        return ""
    kept = "".join(ch for ch in text if ch not in string.punctuation)
    return " ".join(w for w in kept.lower().split() if w not in STOP_WORDS)


def scaled(x, by=2, *, plus=1):
    return x * by + plus


NATIVE = {
    "band": (band, km),
    "safe_int": (safe_int, mixed),
    "rounded_up": (rounded_up, km),
    "no_punctuation": (no_punctuation, names),
    "defaults": (scaled, stops),
    "builtin": (len, cities),
    "method": (str.upper, cities),
    "str": (str, km),
    "is_nan": (lambda x: "?" if x is np.nan else x[:2], pd.Series(["abc", nan, ""], dtype=object)),
    "type_is": (lambda x: x.title() if type(x) == str else x, names),  # noqa: E721
    "int_or_float": (lambda x: 0 if x == 0 else x / 2, stops),
    "all_ints": (lambda x: x if x >= 0 else 0.5, stops),
    "bool_or_none": (lambda x: None if x == 0 else x > 2, stops),
    "text_or_int": (lambda x: "many" if x > 9 else x, stops),
    "na": (lambda x: pd.NA if x == 0 else x, stops),
    "code": (lambda x: CODES.get(x), cities),
    "code_or_self": (lambda x: CODES[x] if x in CODES else x, cities),  # noqa: SIM401
    "regex": (lambda x: re.sub(r"\s+", "_", x) if pd.notnull(x) else x, names),
    "findall": (lambda x: re.findall("[aeiou]", str(x)), names),
    "path": (lambda x: os.path.join("data", x + ".csv"), cities),
    "pair": (lambda x: (x // 2, x % 2 == 0), stops),
    "split": (lambda x: pd.Series(x.split("i")), cities),
    "two_columns": (lambda x: pd.Series([x[0], len(x)], index=["first", "size"]), cities),
    "money": (lambda x: Decimal(x) / 4, stops),
    "percent": (lambda x: "{:.1%}".format(x), km),  # noqa: UP032
    "standardised": (lambda x: (x - km.mean()) / trips["km"].std(), km),
    "month": (lambda x: x.month, start),
    "date": (lambda x: x.date(), start),
    "later": (lambda x: x + pd.Timedelta(hours=1), start),
    "stamp": (lambda x: x.strftime("%d/%m") if pd.notnull(x) else "", start),
    "parsed": (lambda x: datetime.strptime(f"2020-01-{x + 1}", "%Y-%m-%d"), stops),
    "age": (lambda d: 2024 - d.year if d else None, days),
    "tag_count": (lambda x: len(x), tags),
    "tag_text": (lambda x: ",".join(sorted(set(x))), tags),
    "tag_first": (lambda x: x[0] if len(x) > 0 else np.nan, tags),
    "tag_filter": (lambda x: [t for t in x if t != "a"], tags),
    "field": (lambda x: x["name"] * (x.get("age", 0) // 14), people),
    "only_numbers": (lambda x: x * 2 if isinstance(x, int | float) else x, mixed),
    "fare": (lambda x: FARES[x], cities),
    "fare_or_zero": (lambda x: FARES.get(x.replace("Pune", "?"), 0), cities),
    "has_fare": (lambda x: x in FARES.index and x in trips["city"].values, cities),
    "zone": (lambda x: ZONES.loc[x, "zone"] + str(ZONES["tax"][x]), cities),
    "zone_row": (lambda r: ZONES.loc[r.city]["tax"] * r.km, trips),
    "with_fee": (with_fee, trips[["id", "city", "stops"]]),
    "summary": (summary, trips),
    "first_filled": (first_filled, marks),
    "local_columns": (local_columns, marks),
    "constant": (lambda row: 1, counts),
    "index": (lambda row: f"{row.name}:{row['city']}", trips),
    "category": (lambda row: row["kind"] == "van" and row.km > 1, trips),
    "weekend": (lambda r: r["start"].weekday() >= 5 and r["paid"], trips),
    "rate": (lambda r: r["won"] / (r["won"] + r["lost"]), counts),
    "margin": (lambda r: max(r["won"] - r["lost"], 0), counts),
    "hypot": (lambda r: math.sqrt(r.a**2 + r.b**2), marks),
    "by_place": (lambda r: r.iloc[0] - r.loc["lost"], counts),
    "computed_key": (lambda r: r["a" if r["b"] > 2 else "c"], marks),
    "built_key": (lambda r: r["wonlost"[:3] if r.won else "l" + "ost".strip(r.name * "x")], counts),
    "as_dict": (lambda r: {"id": r["id"], "km": r["km"], "who": r["rider"]}, trips),
    "as_list": (lambda r: [r["city"], r["stops"]], trips),
    "as_series": (lambda r: pd.Series({"x": r.won * 2, "y": r.lost / 2}), counts),
    "spread": (lambda r: r.max() - r.min(), marks),
    "mean": (lambda r: r[["a", "c"]].mean(), marks),
    "sum": (lambda r: r.sum(), counts),
    "std": (lambda r: r.std(), counts),
    "mixed_max": (lambda r: r[["km", "stops"]].max(), trips),
    "mixed_sum": (lambda r: r[["km", "stops"]].sum(), trips),
    "mixed_mean": (lambda r: r[["km", "stops"]].mean(), trips),
    "gaps": (lambda r: r.isnull().sum(), trips),
    "any_gap": (lambda r: "bad" if r[["rider", "km"]].isna().any() else "ok", trips),
    "positive": (lambda r: (r > 0).all(), marks),
    "best": (lambda r: r.idxmax(), marks),
    "sliced": (lambda r: r["a":"b"].count(), marks),
    "loop": (lambda r: sum(x for x in r if x == x), marks),
    "unpacked": (lambda r: scaled(*r), counts),
    "labels": (lambda r: [k for k, v in r.items() if v > 1], counts),
    "by_labels": (lambda r: [c for c in r.index if r[c] > 1], counts),
    "joined": (lambda r: "-".join(r.dropna().astype(str)), words),
    "joined_values": (lambda r: "_".join(r[["id", "city"]].values.astype(str)), trips),
    "among": (lambda r: "Oslo" in r.values, trips[["id", "city"]]),
    "tuple": (tuple, counts),
    "to_dict": (lambda r: r.to_dict(), counts),
    "dict": (lambda r: "{won}:{lost}".format(**r) + str(len(dict(r))), counts),
    "filled": (filled, trips),
    "games": (games, counts),
    "middle": (lambda r: (r.median(), r.prod(), r.fillna(1).argmax()), marks),
    "first_valid": (lambda r: r.first_valid_index() * int(r.isin([0, 1]).sum()), marks),
    "masked": (lambda r: (r[r > 1].index.tolist(), list(r.index[r < 1])), marks),
    "kept": (lambda r: r.dropna().iloc[0] + r[r < 8].mean(), marks),
    "bound_method": ("{:.2f}".format, km),
    "type_guard": (lambda x: "?" if type(x) is float and np.isnan(x) else x[:1], names.dropna()),
    "literal": (ast.literal_eval, literals),
    "set": (lambda x: (Counter(x), set(x[:1])), tags),
    "dict_kinds": (lambda x: SEEN[x.replace("Pune", "Lima")] + ORDER.get(x, 0), cities),
    "rare": (lambda x: "other" if x in COUNTS[COUNTS < 2] else x, cities),
    "filtered": (lambda x: trips[trips.city == x].km.max(), cities),
    "matches": (lambda r: len(trips[(trips.city == r.city) & (trips.stops == r.id)]), trips),
    "first_match": (lambda x: trips.loc[trips["id"] == x + 1, "city"].values[0], stops % 6),
    "two_keys": (lambda r: TYPICAL[r.city][int(r.paid)] + TYPICAL.loc[r.city, +r.paid], trips),
    "by_place_outside": (lambda x: ZONES.iloc[x % 3]["zone"], stops),
}
