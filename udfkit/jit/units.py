"""Units of machine code, found in memory, then on disk, and only then compiled."""

from __future__ import annotations

import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, cast

from udfkit.jit import cache, llvm, symbols
from udfkit.jit.linkers import Linker
from udfkit.jit.routine import Routine, gather
from udfkit.system import collector_paused

MAX_IDLE_UNITS = 512

_alive: weakref.WeakValueDictionary[str, Unit] = weakref.WeakValueDictionary()
_recent: OrderedDict[str, Unit] = OrderedDict()
_dropped: list[Any] = []
"""Code to unload at the next load. Any thread may drop a unit, but only under the lock can LLVM be
called without a fork catching it halfway."""

# Routines outlive the loops that call them, and would keep what a shared linker holds for those.
LOOPS, _ROUTINES = Linker(), Linker()


class Unit:
    """One function, callable at `address` for as long as this object lives."""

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
        code = cache.fetch(lambda: llvm.object_code(build()), symbol, llvm.identity())
        addresses = {name: unit.address for name, unit in self._imports.items()}
        self.address, library = linker.link(code, symbol, addresses | symbols.used_by(code))
        # Not at exit, when a daemon thread may still be running the code.
        weakref.finalize(self, _dropped.append, library).atexit = False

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
            _dropped.pop().close()
        return unit
    finally:
        llvm.LOCK.release()


def load_routine(routine: Routine) -> Unit:
    def make() -> Unit:
        ir, imports = gather([routine], own=routine)
        build = functools.partial(llvm.optimize, ir, routine.symbol)
        return Unit(routine.symbol, imports, build, _ROUTINES)

    return load(routine.symbol, make)
