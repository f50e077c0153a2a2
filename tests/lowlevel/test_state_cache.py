"""State prepared from a column, in compiled code."""

from typing import NamedTuple

import pytest
from support.harness import DECLINED, Compiled, check

from udfkit import native
from udfkit.lower import Refusal


class Words(NamedTuple):
    items: list[tuple[str, float]]
    first: bytes | None
    count: int


class Pair(NamedTuple):
    number: int
    text: str


def words(separator, pair, weights):
    items = [(word, sum(weights, 0.5)) for word in pair.text.split(separator)]
    return Words(items, pair.text.encode() or None, 100 // pair.number)


def test_states_are_cpythons_past_the_tables_bound():
    def run(texts: list[str], number: int, weights: list[float]):
        return [native.remembered(words, Words, ",", Pair(number, t), weights) for t in texts]

    many = [f"{n % 5000},é" for n in range(11_000)]
    rows = [(["a,b", "", "a,b", "x" * 99], 3, [1.0]), (many, 7, []), (["a"], 0, [])]
    check(run, rows, declined=1)


def test_a_hit_does_not_call_python(monkeypatch):
    def run(numbers: list[int]):
        return [native.remembered(hex, str, n) + native.remembered(bin, str, n) for n in numbers]

    compiled, calls, real = Compiled(run), [], native.remembered
    monkeypatch.setattr(native, "remembered", lambda *args: calls.append(args) or real(*args))
    assert compiled([1, 2] * 50) == ["0x10b1", "0x20b10"] * 50
    assert len(calls) == 4


def test_a_state_that_belies_its_annotation_is_declined():
    def square(n):
        return n**2 if n else "zero"

    def run(number: int):
        return native.remembered(square, int, number)

    assert list(map(Compiled(run), [3, 0, 2**40])) == [9, DECLINED, DECLINED]


def test_only_plain_data_that_stays_unchanged_compiles():
    def opaque(text: str):
        return native.remembered(str.split, object, text)

    def split(text):
        return text.split()

    def changed(text: str):
        native.remembered(split, list[str], text).append(text)

    for function in (opaque, changed):
        with pytest.raises(Refusal):
            Compiled(function)
