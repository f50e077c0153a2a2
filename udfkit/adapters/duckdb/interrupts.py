"""Lets Ctrl-C stop a call that goes on and on in one of DuckDB's own threads.

DuckDB looks for signals only between vectors, and its C API does not say that a query was
interrupted. So a thread waits on the descriptor that Python writes each signal to.
"""

import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from udfkit import system

Running = Callable[[], Iterable[tuple[Any, int]]]
"""Gives the workers that are in a vector, each with a number for that vector."""

_PATIENCE = 0.2
"""Seconds for which DuckDB is left to stop the query by itself."""

_sender: int | None = None


def watch(running: Running) -> None:
    """Stop the workers that stay `running` after Ctrl-C, unless an event loop has the signals."""
    global _sender
    if threading.current_thread() is not threading.main_thread():
        return
    if _sender is None:
        receiver, sender = socket.socketpair()
        sender.setblocking(False)
        _sender = sender.detach()
        threading.Thread(None, _wait, "udfkit interrupts", (receiver, running), daemon=True).start()
    if (other := signal.set_wakeup_fd(_sender, warn_on_full_buffer=False)) != -1:
        signal.set_wakeup_fd(other)


def _wait(receiver: socket.socket, running: Running) -> None:
    while numbers := receiver.recv(256):
        is_raised = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if signal.SIGINT in numbers and is_raised:
            _stop_after_a_while(running)


def _stop_after_a_while(running: Running) -> None:
    before = set(running())
    time.sleep(_PATIENCE)
    for worker, _ in before.intersection(running()):
        worker.stopper.stop()


def _forget() -> None:
    """A child's signals are not its parent's."""
    global _sender
    if _sender and (other := signal.set_wakeup_fd(-1)) != _sender:
        signal.set_wakeup_fd(other)
    _sender = None


system.after_fork(_forget)
