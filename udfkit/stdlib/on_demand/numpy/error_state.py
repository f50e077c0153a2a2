"""What NumPy and SciPy are set to do at an overflow or the like."""

import sys

import numpy as np

from udfkit.lower import Refusal, compile_time, watch
from udfkit.lower.handlers import INERT

_HARMLESS = "ignore", "warn"
_EVENTS = {"all", *np.geterr()}

INERT[np.errstate] = lambda named: all(k in _EVENTS and x in _HARMLESS for k, x in named.items())


def _stopping_events() -> dict[str, str]:
    """The events that would stop NumPy or SciPy. Compiled code does not look for them."""
    found = {event: x for event, x in np.geterr().items() if x not in _HARMLESS}
    if special_functions := sys.modules.get("scipy.special"):
        state = special_functions.geterr().items()
        found |= {event: x for event, x in state if x != "ignore" and event != "memory"}
    return found


@compile_time
def check_error_state() -> None:
    for event, action in watch(_stopping_events).items():
        raise Refusal(f"the error state has {event}={action!r}")
