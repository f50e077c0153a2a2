"""The compression functions of SHA-1 and SHA-256 in the SHA instructions of x86 and of ARM."""

import struct
from collections.abc import Iterable
from typing import Any

from udfkit import system
from udfkit.lower import ADDRESS, INT, Address, Effect, instruction, table
from udfkit.lower.types import Scalar
from udfkit.stdlib.digests.compression import SHA1_ROUNDS, rotate_left, round_constants

__udfkit_unchecked__ = True


class _Words:
    """Four 32-bit words in one vector register."""


_V = "<4 x i32>"
_WORDS = Scalar((_V,), _Words)


def _indexes(lanes: Iterable[int]) -> str:
    items = [f"i32 {lane}" for lane in lanes]
    return f"<{len(items)} x i32> <{', '.join(items)}>"


def _intrinsic(name: str, count: int, immediate: str = "") -> Any:
    operands = ", ".join(f"{_V} ${at}" for at in range(count))
    return instruction(f"call {_V} @llvm.{name}({operands}{immediate})", [_WORDS] * count, _WORDS)


def _shuffle(*lanes: int) -> Any:
    return instruction(f"shufflevector {_V} $0, {_V} $1, {_indexes(lanes)}", [_WORDS] * 2, _WORDS)


def _loader(order: Iterable[int]) -> Any:
    steps = f"""
        load <16 x i8>, ptr $0, align 1
        shufflevector <16 x i8> $a, <16 x i8> poison, {_indexes(order)}
        bitcast <16 x i8> $b to {_V}
        """
    return instruction(steps, [ADDRESS], _WORDS, Effect.COSTLY)


_load = _loader(range(16))
_load_big_endian = _loader(at ^ 3 for at in range(16))
_load_reversed = _loader(range(15, -1, -1))
_add = instruction(f"add {_V} $0, $1", [_WORDS] * 2, _WORDS)
_xor = instruction(f"xor {_V} $0, $1", [_WORDS] * 2, _WORDS)
_zeros = instruction(f"bitcast i128 0 to {_V}", [], _WORDS)
_insert = instruction(
    f"trunc i64 $2 to i32\n insertelement {_V} $0, i32 $a, i64 $1", [_WORDS, INT, INT], _WORDS
)
_extract = instruction(f"extractelement {_V} $0, i64 $1\n zext i32 $a to i64", [_WORDS, INT], INT)
_upper_half, _one_word_on = _shuffle(2, 3, 2, 3), _shuffle(1, 2, 3, 4)

_sha1_rounds = tuple(_intrinsic("x86.sha1rnds4", 2, f", i8 {stage}") for stage in range(4))
_sha1_next_e = _intrinsic("x86.sha1nexte", 2)
_sha1_begin_words, _sha1_end_words = _intrinsic("x86.sha1msg1", 2), _intrinsic("x86.sha1msg2", 2)
_sha256_rounds = _intrinsic("x86.sha256rnds2", 3)
_sha256_begin_words, _sha256_end_words = (
    _intrinsic("x86.sha256msg1", 2),
    _intrinsic("x86.sha256msg2", 2),
)

_ABCD, _ABEF, _CDGH = (3, 2, 1, 0), (5, 4, 1, 0), (7, 6, 3, 2)
"""The slots of the state that the lanes of a register hold."""


def _load_block(block: Address) -> Any:
    return tuple(_load_big_endian(block + at) for at in (0, 16, 32, 48))


def _gather(state: Any, slots: tuple[int, ...]) -> Any:
    words = _zeros()
    for lane, slot in enumerate(slots):
        words = _insert(words, lane, state[slot])
    return words


def _accumulate(state: Any, slots: tuple[int, ...], words: Any) -> None:
    for lane, slot in enumerate(slots):
        state[slot] += _extract(words, lane)


def _sha1_on_x86(state: Any, block: Address) -> None:
    w, x = _load_reversed(block), _load_reversed(block + 16)
    y, z = _load_reversed(block + 32), _load_reversed(block + 48)
    # E is the A of four rounds before, rotated, so the first is rotated back.
    abcd, before = _gather(state, _ABCD), _insert(_zeros(), 3, rotate_left(state[4], 2))
    for four_rounds in _sha1_rounds:
        for _ in range(5):
            abcd, before = four_rounds(abcd, _sha1_next_e(before, w)), abcd
            w, x, y, z = x, y, z, _sha1_end_words(_xor(_sha1_begin_words(w, x), y), z)
    _accumulate(state, _ABCD, abcd)
    state[4] += rotate_left(_extract(before, 3), 30)


def _sha256_on_x86(state: Any, block: Address) -> None:
    w, x, y, z = _load_block(block)
    abef, cdgh = _gather(state, _ABEF), _gather(state, _CDGH)
    for at in range(16):
        words = _add(w, _load(table(round_constants(64, 32, 4)) + 16 * at))
        cdgh = _sha256_rounds(cdgh, abef, words)
        abef = _sha256_rounds(abef, cdgh, _upper_half(words, words))
        begun = _add(_sha256_begin_words(w, x), _one_word_on(y, z))
        w, x, y, z = x, y, z, _sha256_end_words(begun, z)
    _accumulate(state, _ABEF, abef)
    _accumulate(state, _CDGH, cdgh)


def _arm_sha1_rounds(mix: str) -> Any:
    call = f"call {_V} @llvm.aarch64.crypto.sha1{mix}({_V} $0, i32 $a, {_V} $2)"
    return instruction(f"trunc i64 $1 to i32\n{call}", [_WORDS, INT, _WORDS], _WORDS)


_ARM_SHA1_ROUNDS = tuple(
    (_arm_sha1_rounds(mix), struct.pack("I", constant) * 4)
    for mix, (_, constant) in zip("cpmp", SHA1_ROUNDS)
)
_ARM = "aarch64.crypto."
_sha1su0, _sha1su1 = _intrinsic(f"{_ARM}sha1su0", 3), _intrinsic(f"{_ARM}sha1su1", 2)
_sha256su0, _sha256su1 = _intrinsic(f"{_ARM}sha256su0", 2), _intrinsic(f"{_ARM}sha256su1", 3)
_sha256h, _sha256h2 = _intrinsic(f"{_ARM}sha256h", 3), _intrinsic(f"{_ARM}sha256h2", 3)
_FIRST_FOUR, _LAST_FOUR = (0, 1, 2, 3), (4, 5, 6, 7)


def _sha1_on_arm(state: Any, block: Address) -> None:
    w, x, y, z = _load_block(block)
    abcd, e = _gather(state, _FIRST_FOUR), state[4]
    for four_rounds, constants in _ARM_SHA1_ROUNDS:
        for _ in range(5):
            words = _add(w, _load(table(constants)))
            abcd, e = four_rounds(abcd, e, words), rotate_left(_extract(abcd, 0), 30)
            w, x, y, z = x, y, z, _sha1su1(_sha1su0(w, x, y), z)
    _accumulate(state, _FIRST_FOUR, abcd)
    state[4] += e


def _sha256_on_arm(state: Any, block: Address) -> None:
    w, x, y, z = _load_block(block)
    abcd, efgh = _gather(state, _FIRST_FOUR), _gather(state, _LAST_FOUR)
    for at in range(16):
        words = _add(w, _load(table(round_constants(64, 32, 4)) + 16 * at))
        abcd, efgh = _sha256h(abcd, efgh, words), _sha256h2(efgh, abcd, words)
        w, x, y, z = x, y, z, _sha256su1(_sha256su0(w, x), y, z)
    _accumulate(state, _FIRST_FOUR, abcd)
    _accumulate(state, _LAST_FOUR, efgh)


def for_this_processor() -> dict[str, Any]:
    """The compression functions, by name, that this processor has instructions for."""
    if system.processor().has("sha"):
        return {"sha1": _sha1_on_x86, "sha256": _sha256_on_x86}
    return (
        {"sha1": _sha1_on_arm, "sha256": _sha256_on_arm} if system.processor().has("sha2") else {}
    )
