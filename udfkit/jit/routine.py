"""A function in LLVM IR, and the module that it makes with all that it calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from udfkit.frozen import frozen


@frozen(eq=False)
class Routine:
    symbol: str
    """Ends in a hash of the definition, and so of everything that the definition names."""
    declaration: str
    definition: str
    globals: Mapping[str, str]
    """The constants and external functions that the definition names, by symbol."""
    callees: tuple[Routine, ...]
    outlined: bool
    """Whether it is compiled on its own, once, instead of into each caller."""
    is_brief: bool = False
    """Whether it is too seldom run, or too plain, to repay LLVM's whole pipeline."""


@frozen()
class Registers:
    """What a variable of a loop holds: the LLVM types of its parts, and its attributes, if any."""

    parts: tuple[str, ...]
    fields: tuple[tuple[str, Registers], ...] = ()


@frozen()
class Primitive:
    """A routine as a loop calls it: the task is passed for it, and its status is dropped."""

    routine: Routine
    parameters: tuple[Registers, ...]
    result: Registers


def gather(roots: Iterable[Routine], own: Routine | None = None) -> tuple[str, list[Routine]]:
    """The IR of `roots` and what they inline, and the outlined routines that it imports."""
    texts: dict[str, str] = {}
    imports = []
    pending = list(roots)
    while pending:
        routine = pending.pop()
        if routine.symbol in texts:
            continue
        if routine.outlined and routine is not own:
            texts[routine.symbol] = routine.declaration
            imports.append(routine)
        else:
            texts[routine.symbol] = routine.definition
            texts.update(routine.globals)
            pending += routine.callees
    return "\n".join(texts.values()), imports
