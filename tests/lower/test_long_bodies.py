"""Long bodies give CPython's values, from code that grows no faster than they do."""

import re

import pytest
from support.harness import check

from udfkit import stdlib
from udfkit.lower import INT, Session, from_source

KEYS = [(n,) for n in (-1, 0, 3, 7, 21, 39, 40)]


def written(*lines, **names):
    source = "def body(x: int):\n" + "".join(f"    {line}\n" for line in lines)
    return from_source(source, {"__name__": "long_bodies", **names})


def joined(item, size, by=", "):
    return by.join(item.replace("#", str(n)) for n in range(size))


def instructions(function):
    """In the function and all that it calls."""
    stdlib.load()
    found, pending = {}, [Session().lower(function, INT).routine]
    while pending:
        if (routine := pending.pop()).symbol not in found:
            found[routine.symbol] = routine.definition.count("\n")
            pending += routine.callees
    return sum(found.values())


@pytest.mark.parametrize(
    ("display", "item", "use"),
    [
        ("{%s}", "#: 'v#'", "table.get(x, '')"),
        ("{%s}", "'k#': {'rate': #.5, 'tags': ['t#']}", "table[f'k{x}']['tags'][0]"),
        ("[%s]", "('v#', -#)", "table[x]"),
        ("{%s}", "'k#'", "f'k{x}' in table"),
    ],
)
def test_a_table_in_a_body_is_data(display, item, use):
    short, long = (
        written(f"table = {display % joined(item, n)}", f"return {use}") for n in (40, 400)
    )
    assert instructions(long) == instructions(short)
    check(short, KEYS)


def test_a_table_that_changes_is_made_for_each_row():
    def grow(items, x):
        items.append(x)

    def changed(x: int):
        sizes, rows, seen = [1, 2], 0, 0
        names = {1: ["a"], 2: ["b"]}
        given = [1, 2]
        computed = {"a": 1, "b": x}
        names[1 + x % 2].append("c")
        grow(given, x)
        for _ in range(2):
            fresh = [[0], [1]]
            fresh[0][0] += x
            rows, seen = rows + fresh[0][0], seen + len(sizes)
        return names[1], given[-1], len(given), computed["b"], rows, seen

    check(changed, KEYS)


def test_a_long_display_that_the_row_fills():
    pairs = joined("'k#': x + #", 40) + ", 'k3': None, 7: 'seven'"
    check(written(f"made = {{{pairs}}}", "made['z'] = 1.5", "return list(made.items())"), KEYS)


def over_patterns(size):
    rules = [re.compile(f"k{n}$") for n in range(size)]
    loop = (
        "for rule in RULES:",
        "    if found := rule.match(f'k{x}'):",
        "        return found[0]",
    )
    return written(*loop, RULES=rules)


def test_a_loop_over_patterns_grows_in_proportion():
    few, more, most = (instructions(over_patterns(size)) for size in (20, 40, 80))
    assert most - more < 2.2 * (more - few)
    assert instructions(over_patterns(160)) < 2.2 * most
    check(over_patterns(22), KEYS)
