"""A builder of one LLVM function's text, block by block."""

from __future__ import annotations

import enum
import struct
from dataclasses import dataclass, field

from udfkit.jit.cache import digest
from udfkit.jit.routine import Routine

PADDING = 32
"""Bytes that may be read past the end of any text, so that it can be loaded a vector at a time."""

_ESCAPES = [chr(n) if 32 <= n < 127 and chr(n) not in '"\\' else f"\\{n:02X}" for n in range(256)]


class Effect(enum.IntEnum):
    """What code does beside computing, which decides whether it may run speculatively."""

    PURE = 0
    GUARDED = 1
    """Pure, but defined only under the test before it, as a division is."""
    SLOW = 2
    """Pure, but a call of the C math library, to be made only for the rows that reach it."""
    COSTLY = 3
    """Touches memory, loops, or calls out: not to be run for rows that do not reach it."""


@dataclass(eq=False, repr=False)
class Block:
    """A basic block."""

    label: str
    lines: list[str] = field(default_factory=list)
    effect: Effect = Effect.PURE
    size: int = 0
    """Instructions, counting those of inlined calls."""


class Builder:
    """The base of the emitter: it appends instructions to the current block."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.globals: dict[str, str] = {}
        self.callees: dict[str, Routine] = {}
        self._names = 0
        self.block = self.entry = self.new_block()

    def name(self) -> str:
        self._names += 1
        return f"%v{self._names}"

    def new_block(self) -> Block:
        self._names += 1
        self.blocks.append(Block(f"b{self._names}"))
        return self.blocks[-1]

    def do(self, instruction: str, effect: Effect = Effect.PURE, size: int = 1) -> None:
        block = self.block
        block.lines.append(instruction)
        block.size += size
        if effect > block.effect:
            block.effect = effect

    def emit(self, instruction: str, effect: Effect = Effect.PURE, size: int = 1) -> str:
        name = self.name()
        self.do(f"{name} = {instruction}", effect, size)
        return name

    def jump(self, target: Block) -> None:
        self.do(f"br label %{target.label}")

    def fork(self, test: str, yes: Block, no: Block, unlikely: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 1, i32 2000}' if unlikely else ""
        self.do(f"br i1 {test}, label %{yes.label}, label %{no.label}{weights}")

    def select(self, test: str, part: str, yes: str, no: str) -> str:
        """Marked, so that LLVM does not make a branch of it again: rows are hard to predict."""
        choice = f"select i1 {test}, {part} {yes}, {part} {no}, !unpredictable !{{}}"
        return yes if yes == no else self.emit(choice)

    def resize(self, operand: str, old: str, new: str, signed: bool = True) -> str:
        """Change an integer's width."""
        if old == new:
            return operand
        verb = "trunc" if int(new[1:]) < int(old[1:]) else "sext" if signed else "zext"
        return self.emit(f"{verb} {old} {operand} to {new}")

    def static(self, kind: str, content: str) -> str:
        """The address of a constant."""
        name = f"@constant.{digest(kind, content)}"
        self.globals[name] = f"{name} = private unnamed_addr constant {kind} {content}, align 16"
        return name

    def static_bytes(self, data: bytes) -> str:
        data += bytes(PADDING)
        return self.static(f"[{len(data)} x i8]", f'c"{"".join(map(_ESCAPES.__getitem__, data))}"')

    def stack(self, size: int) -> str:
        name = self.name()
        self.entry.lines.insert(0, f"{name} = alloca [{size} x i8], align 16")
        return name

    def text(self) -> str:
        return "\n".join(f"{b.label}:\n  " + "\n  ".join(b.lines) for b in self.blocks)


def float_literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex().upper()


def typed(parts: tuple[str, ...], operands: tuple[str, ...]) -> list[str]:
    return [f"{part} {operand}" for part, operand in zip(parts, operands, strict=True)]


def in_region(name: str) -> str:
    """Metadata which says that an access overlaps none that is in another region."""
    region = f'!{{!"{name}", !{{!"udfkit"}}, i64 0}}'
    return f"!tbaa !{{{region}, {region}, i64 0}}"
