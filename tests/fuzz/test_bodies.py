"""A short seeded run of the fuzzers of function bodies and of parsers."""

from fuzz import bodies, parsers


def test_bodies_agree_with_cpython():
    counts, faults = zip(*map(bodies.fuzz, range(26)), strict=True)
    assert not any(faults)
    assert sum(counts) >= 15


def test_parsers_agree_with_their_oracles():
    assert parsers.fuzz(4)[1] == []
