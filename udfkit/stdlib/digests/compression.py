"""The compression functions of MD5 (RFC 1321) and of SHA-1 and SHA-2 (FIPS 180-4).

Each takes a state of 64-bit slots and one block. A 32-bit word has junk in its slot's upper half.
"""

import functools
import itertools
import math
import struct
from ctypes import c_int64, c_uint32
from typing import Any

from udfkit.lower import INT, Address, compile_time, instruction, stack, table
from udfkit.lowlevel.intrinsics import shift_down, swap_bytes

__udfkit_unchecked__ = True

_rotate_32 = instruction(
    """
    trunc i64 $0 to i32
    trunc i64 $1 to i32
    call i32 @llvm.fshr.i32(i32 $a, i32 $a, i32 $b)
    zext i32 $c to i64
    """,
    [INT, INT],
    INT,
)
_rotate_64 = instruction("call i64 @llvm.fshr.i64(i64 $0, i64 $0, i64 $1)", [INT, INT], INT)


def rotate_left(word: int, count: int) -> int:
    return _rotate_32(word, 32 - count)


def _big_endian(block: Address, at: int, bits: int) -> int:
    if bits == 64:
        return swap_bytes(block.view(c_int64)[at])
    return shift_down(swap_bytes(block.view(c_uint32)[at]), 32)


def _accumulate(state: Any, words: tuple[int, ...]) -> None:
    for at, word in enumerate(words):
        state[at] += word


def _choose(selector: int, a: int, b: int) -> int:
    return b ^ selector & (a ^ b)


def _majority(a: int, b: int, c: int) -> int:
    return a & b | c & (a | b)


def _parity(a: int, b: int, c: int) -> int:
    return a ^ b ^ c


def _choose_by_last(a: int, b: int, selector: int) -> int:
    """The halves share no bit, and as a sum one of them need not wait for `a`."""
    return (b & ~selector) + (a & selector)


def _flip_middle(a: int, b: int, c: int) -> int:
    return b ^ (a | ~c)


@compile_time
@functools.cache
def _sines() -> bytes:
    return struct.pack("64I", *(int(abs(math.sin(n + 1)) * 2**32) for n in range(64)))


_MD5_ROUNDS = (
    # The mixing function, the first word of the block, the stride to the next, and the rotations.
    (_choose, 0, 1, (7, 12, 17, 22)),
    (_choose_by_last, 1, 5, (5, 9, 14, 20)),
    (_parity, 5, 3, (4, 11, 16, 23)),
    (_flip_middle, 0, 7, (6, 10, 15, 21)),
)


def md5(state: Any, block: Address) -> None:
    a, b, c, d = state[0], state[1], state[2], state[3]
    words, sines, step = block.view(c_uint32), table(_sines(), c_uint32), 0
    for mix, first, stride, rotations in _MD5_ROUNDS:
        for _ in range(4):
            for rotation in rotations:
                total = a + sines[step] + words[first + stride * step & 15] + mix(b, c, d)
                a, b, c, d, step = d, b + rotate_left(total, rotation), b, c, step + 1
    _accumulate(state, (a, b, c, d))


SHA1_ROUNDS = (
    (_choose, 0x5A827999),
    (_parity, 0x6ED9EBA1),
    (_majority, 0x8F1BBCDC),
    (_parity, 0xCA62C1D6),
)


def sha1(state: Any, block: Address) -> None:
    words = stack(80 * 8).view(c_int64)
    for at in range(16):
        words[at] = _big_endian(block, at, 32)
    for at in range(16, 80):
        words[at] = rotate_left(words[at - 3] ^ words[at - 8] ^ words[at - 14] ^ words[at - 16], 1)
    a, b, c, d, e = state[0], state[1], state[2], state[3], state[4]
    for mix, constant in SHA1_ROUNDS:
        for at in range(20):
            total = e + constant + words[at] + mix(b, c, d) + rotate_left(a, 5)
            a, b, c, d, e = total, a, rotate_left(b, 30), c, d
        words += 20
    _accumulate(state, (a, b, c, d, e))


@functools.cache
def root_fractions(degree: int, count: int, bits: int) -> tuple[int, ...]:
    """The first bits after the point in the square or cube roots of the first primes."""
    primes = (n for n in itertools.count(2) if all(n % d for d in range(2, math.isqrt(n) + 1)))
    fractions = []
    for prime in itertools.islice(primes, count):
        scaled, root = prime << degree * bits, prime << bits
        while root**degree > scaled:  # Newton's method, from above.
            root = ((degree - 1) * root + scaled // root ** (degree - 1)) // degree
        fractions.append(root % 2**bits)
    return tuple(fractions)


@compile_time
def round_constants(count: int, bits: int, size: int = 8) -> bytes:
    return b"".join(word.to_bytes(size, "little") for word in root_fractions(3, count, bits))


_SIGMAS = {
    32: ((7, 18, 3), (17, 19, 10), (2, 13, 22), (6, 11, 25)),
    64: ((1, 8, 7), (19, 61, 6), (28, 34, 39), (14, 18, 41)),
}


def _sigma(word: int, bits: int, which: int) -> int:
    """The first two, which extend the block, end in a shift. The others end in a rotation."""
    first, second, third = _SIGMAS[bits][which]
    rotate = _rotate_32 if bits == 32 else _rotate_64
    clean = word & 0xFFFFFFFF if bits == 32 else word
    last = shift_down(clean, third) if which < 2 else rotate(word, third)
    return rotate(word, first) ^ rotate(word, second) ^ last


def _sha2(state: Any, block: Address, bits: int, rounds: int) -> None:
    words, constants = (
        stack(rounds * 8).view(c_int64),
        table(round_constants(rounds, bits), c_int64),
    )
    a, b, c, d = state[0], state[1], state[2], state[3]
    e, f, g, h = state[4], state[5], state[6], state[7]
    for at in range(rounds):
        if at < 16:
            word = _big_endian(block, at, bits)
        else:
            word = words[at - 16] + _sigma(words[at - 15], bits, 0)
            word += words[at - 7] + _sigma(words[at - 2], bits, 1)
        words[at] = word
        first = h + constants[at] + word + _choose(e, f, g) + _sigma(e, bits, 3)
        second = _sigma(a, bits, 2) + _majority(a, b, c)
        a, b, c, d, e, f, g, h = first + second, a, b, c, d + first, e, f, g
    _accumulate(state, (a, b, c, d, e, f, g, h))


def sha256(state: Any, block: Address) -> None:
    _sha2(state, block, 32, 64)


def sha512(state: Any, block: Address) -> None:
    _sha2(state, block, 64, 80)
