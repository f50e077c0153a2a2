"""`json.loads` and `json.dumps`, against CPython."""

import json
import math
import random
import re
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
import pytest

import udfkit as uk
from tests.support.documents import damaged, document
from tests.support.harness import DECLINED, Compiled, agrees, check

EDGES = [
    *("", " ", "nul", "nulll", "True", "NaN", "-NaN", "nan", "Infinity", "-Infinity", "-", "+1"),
    *("-0", "-0.0", "01", "1.", ".5", "1e", "1e+", "1E+2", "1e400", "1 2", "\ufeff1", "1\0", "\f1"),
    *("[", "]", "[,]", "[1,]", "[1 2]", "[1}", "{]", "{,}", '{"a"}', '{"a":}', '{"a":1,}', "{1:2}"),
    *(
        '"',
        '"\\',
        '"\\u12"',
        '"\\x"',
        '"\t"',
        '"\x7f"',
        '"\\ud83d\\ude00"',
        '"\\u0000"',
        "1,",
        "[]]",
    ),
    *(
        '{"a":1,"b":2,"a":3}',
        '{"\\u0061":1,"a":2}',
        " [ { } , [ ] ] ",
        str(2**63 - 1),
        str(-(2**63)),
    ),
]


def again(text: str):
    return json.dumps(json.loads(text))


def test_texts_are_accepted_and_refused_as_by_cpython():
    check(again, [(text,) for text in EDGES])
    rng = random.Random(0)
    texts = [document(rng) for _ in range(1500)]
    check(again, [(text,) for text in texts])
    check(again, [(damaged(rng, text),) for text in texts * 3], declined=100)


def test_what_is_left_to_cpython():
    def kind(text: str):
        return isinstance(json.loads(text), list)

    compiled = Compiled(kind)
    for text in "[" * 10**6, '["\\ud800"]', f"[{'1' * 5000}]", str(2**63):
        assert compiled(text) is DECLINED
    assert compiled(f"[{2**63}]") is compiled("[" * 200 + "]" * 200) is True


def test_deep_nesting_fails_its_row():
    @uk.udf(strict=True)
    def count(text: str) -> int:
        return len(json.loads(text))

    table = pa.table({"t": ["[1, 2]", "[" * 10**6 + "]" * 10**6]})
    with pytest.raises(uk.EvaluationError, match=r"row 1: .*RecursionError"):
        uk.evaluate(count(uk.col("t")), table)


def test_bytes_and_what_is_no_text():
    def loaded(data: bytes | None):
        return json.dumps(json.loads(math.nan if data == b"?" else data))

    others = ["1".encode("utf-16"), "[1]".encode("utf-32-le"), "1".encode("utf-8-sig"), b'"\xff"']
    check(loaded, [(x,) for x in ['["é"]'.encode(), b"", b"{", None, b"?", *others]], 4)


VALUES = [None, True, False, 0, 7, -2.5, "", "12", "a,b", [], [3, 1.5, 2], ["b", "a"], {}]
VALUES += [{"a": 1, "k": [1, {"z": None}]}, [{"a": 2}, {"a": 3, "b": "x"}], [[1, 2], [3, 4]]]
RATES = {"12": 1.5, 7: 2.0}


def described(value):
    match value:
        case {"a": int(n), "k": [first, *_]}:
            return [n, first]
        case {**rest}:
            return rest
        case [{"a": n, **rest}, {"a": 3, **more}]:
            return [n, rest, more]
        case [[n, _], _]:
            return n
        case [] | None:
            return "nothing"
        case str() | bool():
            return value
    return type(value).__name__


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 1
    count = 0
    for item in value:
        count += leaves(item)
    return count


def leaves_by_a_stack(value):
    stack, count = [value], 0
    while stack:
        if isinstance(top := stack.pop(), dict | list):
            stack.extend(top.values() if isinstance(top, dict) else top)
        else:
            count += 1
    return count


def accumulated(x, y):
    total = 0
    for item in x:
        total += item
    total *= 2
    return total


USES = {
    "items": [
        lambda x, y: x[y],
        lambda x, y: x["k"][-1]["z"],
        lambda x, y: x.get("a", y),
        lambda x, y: x.get("b", {}).get("c", []),
        lambda x, y: y in x,
        lambda x, y: len(x),
        lambda x, y: x or y,
        lambda x, y: x is True or x is None,
        lambda x, y: RATES.get(x),
        lambda x, y: x in ("12", 7),
    ],
    "operators": [
        lambda x, y: x + y,
        lambda x, y: round(x * y / 3, 2),
        lambda x, y: (-x, abs(x), x // 2, x**2),
        lambda x, y: x == y,
        lambda x, y: x != [3, 1.5, 2],
        lambda x, y: x > 1,
        lambda x, y: (int(x), float(x)),
        accumulated,
    ],
    "loops": [
        lambda x, y: [item["a"] for item in x],
        lambda x, y: [cell for row in x for cell in row],
        lambda x, y: {key.upper(): item for key, item in x.items()},
        lambda x, y: sum(item.get("b", "") == "x" for item in x or []),
        lambda x, y: (sum(x), list(enumerate(x))),
        lambda x, y: [a.get("a") for a, _ in zip(x, y)],
        lambda x, y: bool(item for item in x),
        lambda x, y: "-".join(x),
        lambda x, y: list(reversed(x)),
        lambda x, y: [a + b for a, b in x],
        lambda x, y: (len(set(x)), tuple(x)),
        lambda x, y: described(x),
        lambda x, y: (leaves(x), leaves_by_a_stack(x)),
    ],
    "methods": [
        lambda x, y: x.upper().split(","),
        lambda x, y: x.count("a"),
        lambda x, y: list(x.keys()),
        lambda x, y: {**x, "new": y},
        lambda x, y: dict(x),
    ],
}
PARTLY_COMPILED = [
    lambda x, y: f"{x}: {x:>5}",
    lambda x, y: x % 2,
    lambda x, y: x[1:],
    lambda x, y: x < y,
    lambda x, y: (max(x), sorted(x)),
    lambda x, y: math.sqrt(x),
    lambda x, y: re.sub("a", "", x),
    lambda x, y: str(Decimal(x) * 2),
    lambda x, y: str(date(2020, 1, 1) + timedelta(days=x)),
    lambda x, y: Counter(x).most_common(1),
]


def put(x, y):
    x["new"], x["a"] = y, "changed"
    del x["k"]
    return x, len(x), "k" in x


def share(x, y):
    tags, meta = ["t"], {"n": 1}
    x["tags"], x["meta"] = tags, meta
    tags.append("u")
    x["meta"]["n"] += 1
    x.setdefault("k", []).append(y)
    x.update({"one": 1.0})
    return x, meta, x.pop("a", None)


def grow(x, y):
    alias = x
    for item in x:
        if len(alias) < 5:
            alias.append(item)
    x.insert(0, y)
    x[1] = None
    x.reverse()
    return x.pop(), alias


USES["changes"] = [put, share, grow]


def _on_every_pair(use):
    def run(first: str, second: str):
        return json.dumps(use(json.loads(first), json.loads(second)))

    texts = [json.dumps(value) for value in VALUES]
    compiled = Compiled(run)
    return [agrees(compiled, run, (first, second)) for first in texts for second in texts]


@pytest.mark.parametrize("use", [use for uses in USES.values() for use in uses])
def test_a_value_of_any_class_gives_cpythons_result_or_error(use):
    answered = _on_every_pair(use)
    assert sum(answered) >= 0.9 * len(answered)


@pytest.mark.parametrize("use", PARTLY_COMPILED)
def test_the_classes_that_an_operation_is_not_compiled_for_decline(use):
    assert sum(_on_every_pair(use)) >= 2 * len(VALUES)


def test_a_dict_that_changes_in_its_own_loop_is_left_to_cpython():
    def spoil(text: str):
        loaded = json.loads(text)
        for key in loaded:
            loaded[key + "!"] = 1

    assert Compiled(spoil)('{"a": 1}') is DECLINED


def test_a_wide_object_is_not_searched_once_for_each_key():
    def total(text: str):
        loaded = json.loads(text)
        return sum(loaded[str(n)] for n in range(300_000))

    check(total, [(json.dumps({n: n for n in range(300_000)}),)])


class Point(NamedTuple):
    x: int
    y: float


def test_options_of_dumps():
    def written(text: str):
        value = json.loads(text)
        return (
            json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False),
            json.dumps(value, indent=2),
            json.dumps(value, indent="", separators=("é", "="), allow_nan=False),
        )

    rng = random.Random(1)
    check(written, [(document(rng),) for _ in range(500)])


def test_dumps_of_what_a_function_builds():
    def built(n: int, x: float, text: str):
        day = date.fromordinal(n)
        nested = {"p": Point(n, x), "all": [text, None, n > 1], "none": {}, "rates": RATES}
        keys = {n: 1, x: 2, None: 3, n < 0: 4}
        return json.dumps(nested), json.dumps(keys), json.dumps([day], default=str)

    def unfit(n: int):
        return json.dumps({(n,): 1}) if n else json.dumps(date.min)

    check(built, [(2, 1e22, 'a"\\/\n\x00\x7f\u2028😀' * 9), (700_000, -math.inf, "")])
    check(unfit, [(0,), (1,)])
