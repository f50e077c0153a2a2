"""Runs a command, and turns each way that it can end into a short message and an exit status."""

import gc
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from udfkit.cli.arguments import build_parser
from udfkit.cli.terminal import note
from udfkit.errors import Error
from udfkit.system import collector_paused

FAILED = 1
INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # as a shell reports SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _orderly_stop(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"warning: {message}")
            with collector_paused():
                command = pkgutil.resolve_name(arguments.command)
            if argv is None:
                gc.freeze()  # The process is ours, and at its exit would walk all this three times.
            command(arguments)
            sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except Exception as error:
        if arguments.traceback:
            raise
        note(f"error: {_describe(error)}")
        return FAILED
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, Error | pa.ArrowException):
        return str(error)
    return f"{type(error).__name__}: {error}\n--traceback shows where."


@contextmanager
def _orderly_stop() -> Iterator[None]:
    """Makes `kill` and a closed terminal unwind as Ctrl-C does, so that drafts are removed."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # mind nohup
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)
