import random

from support.harness import Compiled

from udfkit.layouts import bitmaps
from udfkit.native import wrap


def test_compress_without_the_instruction_for_it():
    def packed(word: int, mask: int):
        return bitmaps.compress_by_bits(word, mask)

    rng, compiled = random.Random(1), Compiled(packed)
    words = [sum((rng.random() < n / 8) << at for at in range(64)) for n in [*range(9)] * 6]
    for word in words:
        for mask in words:
            picked = [word >> at & 1 for at in range(64) if mask >> at & 1]
            expected = sum(bit << at for at, bit in enumerate(picked))
            assert compiled(wrap(word, 64), wrap(mask, 64)) == wrap(expected, 64)
