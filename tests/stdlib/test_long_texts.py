"""Loops that index a long text, or add to one: their values, and the work that they take."""

import random
import re

import pyarrow as pa
import pytest
from support.harness import Compiled, check

import udfkit as uk
from udfkit.lowlevel.arena import held
from udfkit.lowlevel.task import spend, task

LETTER = re.compile("[a-z]")


def text_of(size, alphabet="ab é€😀"):
    return "".join(random.Random(size).choices(alphabet, k=size))


TEXTS = [
    text_of(size, alphabet)
    for size in (0, 63, 64, 65, 129, 256, 257, 288, 700)
    for alphabet in ("ab é€😀", "😀", "a" * 99 + "é")
]


def indexed(text: str):
    other, found = text[1:] + "é", []
    for at in range(-len(text), len(text)):
        far = text[at * 7919 % len(text)]
        found.append((text[at] + other[at] + far + text[at : at + 3], text.find("a", at)))
        match = LETTER.search(text, at)
        found.append((text[at : at - 3 : -1], match.start() if match else -1))
    return found, text[-len(text) - 99 : len(text) + 99]


def test_indexing():
    check(indexed, [(text,) for text in TEXTS])


def test_more_texts_than_notes():
    def by_column(text: str):
        rows = [text[at:] for at in range(40)]
        return [
            row[-at:][:2] + str(len(row)) for at in range(60, 70) for row in rows for _ in "12345"
        ]

    check(by_column, [(text,) for text in TEXTS[-6:]])


def test_a_text_is_not_changed_by_what_is_added_to_it():
    def forked(text: str):
        out, kept = text, []
        for at, letter in enumerate(text[:120]):
            before = out
            out += letter.upper() * (at % 5)
            if at % 7 == 0:
                kept += [before + "?", out + "", before]
            if at % 31 == 0:
                out = out[:-2] if at % 2 else out + out[:300]
            kept.append(out[len(out) // 2 :][:1])
        return out, kept

    check(forked, [(text,) for text in TEXTS])


def test_one_row_knows_nothing_of_the_last():
    @uk.udf(strict=True)
    def sampled(text: str) -> str:
        out = text[::-1]
        for at in range(100, len(text), 50):
            out += out[at].upper()
        return f"{out[-9:]} {len(out)}"

    rows = TEXTS[::-1]
    assert sampled(pa.array(rows)).to_pylist() == list(map(sampled.__wrapped__, rows))


def test_memory_grows_as_the_text_does():
    def gathered(text: str):
        upper = codes = mixed = ""
        for letter in text:
            upper += letter.upper()
            codes = f"{codes}{ord(letter):x},"
            mixed = mixed + letter * 2 + str(len(upper))
            mixed += " "
        return len(upper.encode()) + len(codes) + len(mixed.encode()), held()

    made, used = Compiled(gathered)(text_of(100_000))
    assert used < 12 * made


@pytest.mark.parametrize("alphabet", ["ab é€😀", "a" * 999 + "é"], ids=["mixed", "nearly_ascii"])
def test_indexing_spends_no_fuel_on_scans(alphabet):
    def spent(text: str, other: str):
        spend(-(2**60))
        total = 0
        for at in range(len(text)):
            total += text[at] == other[-at] or text[at : at + 2] == text[at * 7919 % len(text)]
            total += text.find("a", at) + len(other)
        return 2**60 - task().fuel, total

    text = text_of(50_000, alphabet)
    assert Compiled(spent)(text, text[::-1])[0] < 5 * len(text)
