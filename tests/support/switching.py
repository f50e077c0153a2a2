"""Makes work change over from CPython to compiled code at a chosen row, whatever it costs."""

import contextlib
import os
from unittest import mock

from udfkit.runtime import payoff


@contextlib.contextmanager
def switching_at(row):
    """Within it, what is not yet compiled runs in CPython up to this row of a call."""

    class Account(payoff.Account):
        def start(self, rows, step, only_to_see=False):
            for bounds in (0, min(row, rows) // 2), (min(row, rows) // 2, min(row, rows)):
                if bounds[0] < bounds[1]:
                    step(*bounds)
            return min(row, rows)

        def pays(self, rows):
            return True

    with (
        mock.patch.dict(os.environ, UDFKIT_COMPILE="auto"),
        mock.patch.object(payoff, "account_of", Account),
    ):
        yield
