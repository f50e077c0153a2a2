"""Random patterns in RE2's syntax: compiled into the loop, against RE2 on whole arrays."""

import random

import pyarrow as pa

import udfkit as uk

ITEMS = [*"abksé.-}]", *(f"\\{letter}" for letter in ".dDsSwWn{")]
ITEMS += "[ab]", "[^a]", "[a-k]", r"[^\s]", "[]a]", "[[:alpha:]]", r"[\d-]", r"[^\W_]"
RARE = [r"\B", r"\pL", "[é]", r"\x61", "(?i)", "(?s:.)", "{", "{,2}", r"\Qa.\E", r"\C"]
ANCHORS = ["^", "$", r"\b", r"\A", r"\z"]
REPEATS = [*["*", "+", "?"] * 3, "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,2}?", "{0}"]
CALLS = [
    "regexp_matches(s, {}, '{}')",
    "regexp_full_match(s, {}, '{}')",
    "regexp_extract(s, {}, 1, '{}')",
    "regexp_extract_all(s, {}, 1, '{}')",
    r"regexp_replace(s, {}, '<\0|\1>', '{}')",
    r"regexp_replace(s, {}, '<\1>', 'g{}')",
    "regexp_split_to_array(s, {}, '{}')",
]
PATTERNS = 6


def _pattern(rng, depth):
    def piece():
        chance = rng.random()
        if chance < 0.1:
            return rng.choice(ANCHORS if chance > 0.015 else RARE)
        item = rng.choice(ITEMS[: rng.choice([3, len(ITEMS)])])
        if depth and chance > 0.7:
            item = f"{rng.choice(['(', '(', '(?:'])}{_pattern(rng, depth - 1)})"
        return item + rng.choice(REPEATS) * (rng.random() < 0.45)

    choices = range(rng.choice([1, 1, 2]))
    return "|".join("".join(piece() for _ in range(rng.randint(depth > 1, 3))) for _ in choices)


def fuzz(seed):
    """A pattern that comes from a column is never compiled."""
    rng, faults, compiled = random.Random(seed), [], 0
    letters = "aaabbkKS\u212a\u017fé1 .\n\v-]_"
    texts = ["".join(rng.choices(letters, k=rng.choice([0, 1, 2, 4, 9, 70]))) for _ in range(300)]
    for _ in range(PATTERNS):
        pattern, call = (
            f"{_pattern(rng, 0) * (rng.random() < 0.3)}({_pattern(rng, 2)})",
            rng.choice(CALLS),
        )
        options, table = (
            rng.choice(["", "", "i", "s"]),
            pa.table({"s": texts, "p": [pattern] * 300}),
        )
        wanted = uk.evaluate(call.format("p", options), table, on_error="null")
        try:
            plan = uk.compile(
                table.schema, {"r": call.format(f"'{pattern}'", options)}, on_error="null"
            )
        except uk.BindError:
            assert wanted.null_count == len(table), pattern
            continue
        compiled += "call_regexp" in plan.source
        pairs = zip(texts, plan(table)["r"].to_pylist(), wanted.to_pylist())
        wrong = [(text, got, right) for text, got, right in pairs if got != right]
        faults += [f"{call.format(pattern, options)}: {wrong[0]}"] if wrong else []
    return compiled, faults
