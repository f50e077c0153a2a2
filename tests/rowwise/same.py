"""Whether two pandas results are the same, down to the class of each object."""

import sys

import pandas as pd


def spelled(value):
    if isinstance(value, list | tuple):
        return type(value), [spelled(item) for item in value]
    if isinstance(value, dict):
        return type(value), [(key, spelled(item)) for key, item in value.items()]
    return type(value), repr(value)


def assert_same(got, want):
    assert type(got) is type(want)
    pd.testing.assert_index_equal(got.index, want.index, exact=True)
    if want.ndim == 2:
        pd.testing.assert_index_equal(got.columns, want.columns, exact=True)
        for at in range(want.shape[1]):
            assert_same(got.iloc[:, at], want.iloc[:, at])
    else:
        assert (got.name, got.dtype) == (want.name, want.dtype)
        assert list(map(spelled, got.array)) == list(map(spelled, want.array))


def by_pandas(data, function, **options):
    return data.apply(function, **options, **({"axis": 1} if data.ndim == 2 else {}))


def python_calls(function, work):
    """How often CPython enters `function` during `work()`."""
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code))
    try:
        work()
    finally:
        sys.setprofile(None)
    return entered.count(getattr(function, "__code__", None))
