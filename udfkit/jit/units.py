"""Units of machine code, found in memory, then on disk, and only then compiled."""

from __future__ import annotations

import atexit
import contextlib
import functools
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, cast

from udfkit.jit import cache, llvm, symbols
from udfkit.jit.linkers import Linker
from udfkit.jit.routine import Routine, gather
from udfkit.system import collector_paused, forget_annotations

MAX_IDLE_UNITS = 512

_alive: weakref.WeakValueDictionary[str, Unit] = weakref.WeakValueDictionary()
_recent: OrderedDict[str, Unit] = OrderedDict()
_libraries: dict[weakref.ref[Unit], Any] = {}
_dropped: list[weakref.ref[Unit]] = []
"""Units to unload at the next load. Any thread may drop a unit, but only under the lock can LLVM be
called without a fork catching it halfway."""
_made_aside: dict[str, bytes] = {}
"""Object code by symbol, until its unit is loaded."""

# Routines outlive the loops that call them, and would keep what a shared linker holds for those.
LOOPS, _ROUTINES = Linker(), Linker()
atexit.register(forget_annotations)


class Unit:
    """One function, callable at `address` for as long as this object lives.

    Nothing is unloaded as Python exits, when a daemon thread or a batch may still need the code.
    """

    address: int

    def __init__(
        self,
        symbol: str,
        imports: Sequence[Routine],
        build: Callable[[], Any],
        linker: Linker,
    ) -> None:
        self.symbol, self._build = symbol, build
        self._imports = {routine.symbol: load_routine(routine) for routine in imports}
        code = cache.fetch(
            lambda: _made_aside.pop(symbol, b"") or llvm.object_code(build()),
            symbol,
            llvm.identity(),
        )
        addresses = {name: unit.address for name, unit in self._imports.items()}
        self.address, library = linker.link(code, symbol, addresses | symbols.used_by(code))
        _libraries[weakref.ref(self, _dropped.append)] = library

    @property
    def llvm_ir(self) -> str:
        with llvm.LOCK:
            return str(self._build())

    @property
    def assembly(self) -> str:
        with llvm.LOCK:
            return llvm.assembly(self._build())


def load(symbol: str, make: Callable[[], Unit]) -> Unit:
    """The unit of this symbol, which must hash all of its source.

    One that is in memory does not wait for another thread's compile.
    """
    unit = _alive.get(symbol)
    if not llvm.LOCK.acquire(blocking=unit is None):
        return cast(Unit, unit)
    try:
        with collector_paused():
            unit = _alive.get(symbol) or make()
        _alive[symbol] = _recent[symbol] = unit
        _recent.move_to_end(symbol)
        if len(_recent) > MAX_IDLE_UNITS:
            _recent.popitem(last=False)
        while _dropped:
            _libraries.pop(_dropped.pop()).close()
        return unit
    finally:
        llvm.LOCK.release()


def load_routine(routine: Routine) -> Unit:
    return load(routine.symbol, lambda: Unit(routine.symbol, *_recipe(routine), _ROUTINES))


def _recipe(routine: Routine) -> tuple[list[Routine], Callable[[], Any]]:
    """What a routine imports, and how to build its module."""
    ir, imports = gather([routine], own=routine)
    optimize = llvm.tidy if routine.is_brief else llvm.optimize
    return imports, functools.partial(optimize, ir, routine.symbol)


def is_compiled(routine: Routine) -> bool:
    return routine.symbol in _alive or cache.has(routine.symbol, llvm.identity())


def compile_aside(routines: Sequence[Routine], meanwhile: Callable[[], object]) -> None:
    """Load routines, with another thread making their object code and that of all they import.

    Only that last step goes there. It is a few long calls of LLVM, each of which gives up the GIL.
    """
    pending, modules = list(routines), dict[str, Any]()

    def emit() -> None:
        _made_aside.update({symbol: llvm.object_code(each) for symbol, each in modules.items()})

    with llvm.LOCK, collector_paused():
        while pending:
            if (routine := pending.pop()).symbol not in modules and not is_compiled(routine):
                imports, build = _recipe(routine)
                pending += imports
                modules[routine.symbol] = build()
        helper = threading.Thread(target=emit, name="udfkit compiler")
        with contextlib.suppress(RuntimeError):  # An exiting Python starts no thread.
            helper.start()
        try:
            meanwhile()
        finally:
            if helper.is_alive():
                helper.join()
        for routine in routines:  # Under the lock, or a thread that waits would make them again.
            load_routine(routine)
