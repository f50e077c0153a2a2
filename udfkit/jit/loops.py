"""A generated loop as a unit of machine code. Numba is imported only if it is not in the cache."""

from __future__ import annotations

import functools
import importlib.util
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from udfkit import system
from udfkit.jit import cache, installation, llvm, units, vector_variants
from udfkit.jit.routine import Primitive, Routine, gather

_NAME = re.compile(rf"(?<![\w.])(?!(?:{'|'.join(keyword.kwlist)})\b)[A-Za-z_]\w*")
"""A variable's or a primitive's. A loop names no built-in."""


def load(source: str, primitives: Mapping[str, Primitive], lanes: int) -> units.Unit:
    """The function `stage(task, slots)` of `source`, as `i64 (ptr, ptr)`.

    `lanes` is how wide to vectorise its inner loop: 0 if that cannot be done, and a register's
    worth if, on x86, LLVM is to choose.
    """
    linked = (f"{name} {primitive.routine.symbol}" for name, primitive in primitives.items())
    key = cache.digest(source, str(lanes), *linked, _toolchain())
    symbol = f"stage.{key}"

    def make() -> units.Unit:
        ir, imports = gather(primitive.routine for primitive in primitives.values())

        def build() -> Any:
            # Left to choose, LLVM takes ARM's two lanes for too few, and keeps most loops scalar.
            is_wide = lanes > vector_variants.LANES_OF_REGISTER
            forced = lanes if is_wide or system.processor().is_arm else 0
            loop = _by_numba(source, primitives, symbol, forced)
            early, rest = (
                vector_variants.put_off(ir, lanes, f"{llvm.KEPT}late") if lanes else (ir, "")
            )
            # LLVM prints a remark if it cannot give the width asked for, and llvmlite has no way to
            # catch one. So it is first asked only to interleave, which it does, in silence, to
            # exactly the loops that it can vectorise. Given no choice of width, its two cost models
            # cannot disagree, at which it would abort.
            trial = loop.replace(f'vectorize.width", i32 {lanes}', 'vectorize.width", i32 1')
            trial = trial.replace('interleave.count", i32 1', 'interleave.count", i32 2')
            if forced and "vector.body" not in str(llvm.optimize(early, symbol, trial)):
                return llvm.optimize(ir, symbol, trial)
            return llvm.optimize(early, symbol, loop, afterwards=rest)

        return units.Unit(symbol, imports, build, units.LOOPS)

    return units.load(symbol, make)


def prepare(driver: Routine, primitives: Sequence[Primitive]) -> None:
    """At a machine's first compile, import Numba while what its loops stand on is compiled."""
    if primitives and not units.is_compiled(driver):
        _, imports = gather(primitive.routine for primitive in primitives)
        units.compile_aside([*imports, driver], meanwhile=_bridge)


def _bridge() -> Any:
    """Importing it starts Numba."""
    return system.import_whole("udfkit.jit.numba_bridge")


def _by_numba(source: str, primitives: Mapping[str, Primitive], symbol: str, lanes: int) -> str:
    """Numba's IR for a loop. Loops that differ only in names and in callees share its work."""
    symbols = list(dict.fromkeys([symbol, *(each.routine.symbol for each in primitives.values())]))
    blanks = {each: f"blank.{number}" for number, each in enumerate(symbols)}
    callees = {
        name: replace(each, routine=replace(each.routine, symbol=blanks[each.routine.symbol]))
        for name, each in primitives.items()
    }
    numbers: dict[str, int] = {}
    shape = _NAME.sub(lambda name: f"#{numbers.setdefault(name[0], len(numbers))}", source)
    calls = (
        repr((numbers.get(name), each.routine.symbol, each.parameters, each.result))
        for name, each in callees.items()
    )
    identity = shape, *calls, str(lanes), _toolchain(), llvm.identity()

    def lower() -> bytes:
        name = f"udfkit_{cache.digest(*identity)}"
        path = cache.publish(f"{name}.py", source.encode()) or f"<{name}>"
        ir: str = _bridge().lower(source, str(path), callees, blanks[symbol], lanes)
        return ir.encode()

    ir = cache.fetch(lower, *identity).decode()
    return re.sub(r"\bblank\.(\d+)", lambda blank: symbols[int(blank[1])], ir)


@functools.cache
def _toolchain() -> str:
    """Changes with Numba's version, or with how it is driven, and does not import it."""
    spec = importlib.util.find_spec("numba")
    assert spec and spec.origin, "Numba is not installed"
    own = installation.content_stamp("jit/numba_bridge.py", "jit/vector_variants.py", "jit/llvm.py")
    return cache.digest(Path(spec.origin).with_name("_version.py").read_text(), own)
