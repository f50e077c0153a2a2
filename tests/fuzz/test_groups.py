"""A short, seeded run of the fuzzer of aggregates and windows."""

import pytest
from fuzz import groups


@pytest.mark.parametrize("seed", range(3))
def test_random_groups(seed):
    _, faults = groups.fuzz(seed)
    assert not faults, "\n".join(faults)
