"""A short seeded run of the fuzzer of `uk.apply`."""

from fuzz import applied


def test_apply_agrees_with_pandas():
    assert [fault for seed in range(15) for fault in applied.fuzz(seed)[1]] == []
