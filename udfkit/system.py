"""The operating system, its C library and the processor. No other module asks which they are."""

import contextlib
import ctypes
import errno
import functools
import gc
import os
import signal
import stat
import sys
import threading
import typing
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"


class Processor(NamedTuple):
    """What code is compiled for, in LLVM's words."""

    triple: str
    name: str
    features: str

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def lanes(self) -> int:
        """The 64-bit values that a vector is to hold.

        Processors with AVX-512 but not VBMI2 are its first, which slow their clock for eight.
        """
        return 8 if self.has("avx512vbmi2") else 4

    def has(self, feature: str) -> bool:
        # LLVM may list no features for Apple's processors, and all of those have these.
        is_implied = self.name.startswith("apple-") and feature in ("neon", "sha2")
        return is_implied or f"+{feature}" in self.features.split(",")


@functools.cache
def processor() -> Processor:
    from llvmlite import binding

    features = binding.get_host_cpu_features().flatten()
    return Processor(binding.get_process_triple(), binding.get_host_cpu_name(), features)


# The C library.

ENTROPY = "SystemFunction036" if IS_WINDOWS else "getentropy"
"""The C function that fills a buffer, of a given size, with random bytes."""
LOCAL_TIME = "_localtime64" if IS_WINDOWS else "localtime_r"
"""The C function from an instant, and room for a `struct tm`, to the address of a filled one."""
MKTIME_READS_ZONE = not IS_WINDOWS
"""Whether `mktime` looks at `TZ` each time, as `tzset` does."""
FIRST_TIMESTAMP, LAST_TIMESTAMP = (3 * 86_400, 32_503_680_000) if IS_WINDOWS else (-(2**55), 2**55)
"""The C library surely converts the seconds between these. Past them, CPython may raise OSError."""


@functools.cache
def _libraries() -> list[ctypes.CDLL]:
    """On Windows, a search of the process may find msvcrt, which rounds unlike CPython's UCRT."""
    names = ("ucrtbase", "ntdll", "advapi32") if IS_WINDOWS else (None,)
    return [*map(ctypes.CDLL, names), ctypes.pythonapi]


@functools.cache
def c_symbol(name: str) -> int:
    """The address of a name in CPython or in the C library that it uses, or 0 if there is none."""
    for library in _libraries():
        with contextlib.suppress(AttributeError):
            return _address(library[name])
    return 0


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def glibc_behind(name: str) -> tuple[int, ...]:
    """The version of glibc, if this math function is its own and not one loaded over it."""
    try:
        library, version = (os.confstr("CS_GNU_LIBC_VERSION") or "").split()
        is_own = library == "glibc" and c_symbol(name) == _address(ctypes.CDLL("libm.so.6")[name])
        return tuple(map(int, version.split(".")[:2])) if is_own else ()
    except (AttributeError, OSError, ValueError):
        return ()


# Processes and threads.


def after_fork(in_child: Callable[[], object]) -> None:
    if not IS_WINDOWS:
        os.register_at_fork(after_in_child=in_child)


def hold_across_forks(lock: Any) -> None:
    """Make a fork wait for the lock, so that no child inherits half of the work that it guards."""
    if not IS_WINDOWS:
        release = lock.release
        os.register_at_fork(before=lock.acquire, after_in_parent=release, after_in_child=release)


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None


def other_cores() -> set[int]:
    """The cores that the calling thread may use but is not on. Empty where that is not known."""
    if _current_core is None:
        return set()
    cores = os.sched_getaffinity(0)
    return cores - {_current_core()} or cores


def confine(thread: int, cores: set[int]) -> None:
    """Keep a thread, given by its native id, to some of `other_cores`."""
    with contextlib.suppress(OSError):
        os.sched_setaffinity(thread, cores)


# Files.


def caches_folder() -> Path:
    """Where programs keep their caches for this user."""
    if IS_WINDOWS:
        variable, default = "LOCALAPPDATA", "~/AppData/Local"
    else:
        variable, default = "XDG_CACHE_HOME", "~/Library/Caches" if IS_MACOS else "~/.cache"
    return Path(os.environ.get(variable) or os.path.expanduser(default))


def is_private(status: os.stat_result) -> bool:
    """Whether only this user can write to a file or a folder.

    Windows keeps that in access lists, which are not read: those of a user's profile are private.
    """
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return IS_WINDOWS or (status.st_uid == os.geteuid() and not is_shared)


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because nobody reads any more."""
    return error.errno == errno.EPIPE or (IS_WINDOWS and error.errno == errno.EINVAL)


# Memory.


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Importing and compiling make many objects that last, which it would walk in vain.

    After an import it would walk them twice more as they age, so they are made old at once.
    """
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if len(sys.modules) > modules and not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()


def forget_annotations() -> None:
    """Spare Python one walk of the compiler's objects as it exits: `typing` would hold on to them.

    The collector must stay on. Its first walk is the one in which finalizers can still import.
    """
    typing.clear_overloads()
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()


def import_whole(name: str) -> ModuleType:
    """Ctrl-C waits for this import. One that is cut short, as Numba's, may fail ever after."""
    handler = signal.getsignal(signal.SIGINT)
    is_main = threading.current_thread() is threading.main_thread()
    if name in sys.modules or not (is_main and callable(handler)):
        return import_module(name)
    held: list[Any] = []
    signal.signal(signal.SIGINT, lambda *given: held.append(given))
    try:
        with collector_paused():
            return import_module(name)
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])
