"""Random numbers. With a seed, they are Gandiva's own: those of C++'s `std::mt19937_64`."""

from typing import Annotated, Any

import pyarrow as pa

from udfkit_functions.gandiva import udf
from udfkit_functions.gandiva._numbers import reuse

reuse("random", "random", "rand")

_WORDS, _MIDDLE, _LOW_BITS = 312, 156, 2**31 - 1
_MAX_STREAMS = 4096
"""Each holds 5 KB for as long as its projector lives. Gandiva itself takes only a literal seed."""


class _Twister:
    """Nishimura and Matsumoto's Mersenne Twister of 64 bits."""

    def __init__(self, seed: int) -> None:
        import numpy as np

        words = [seed]
        for at in range(1, _WORDS):
            words.append((6364136223846793005 * (words[-1] ^ words[-1] >> 62) + at) % 2**64)
        self._unread = np.empty(0, np.uint64)
        self._state = np.array(words, np.uint64)

    def draw(self, count: int) -> Any:
        """The next `count` doubles, each at least 0 and below 1."""
        import numpy as np

        blocks = [self._twist() for _ in range(len(self._unread), count, _WORDS)]
        words, self._unread = np.split(np.concatenate([self._unread, *blocks]), [count])
        words ^= words >> 29 & 0x5555555555555555
        words ^= words << 17 & 0x71D67FFFEDA60000
        words ^= words << 37 & 0xFFF7EEE000000000
        words ^= words >> 43
        return np.minimum(words * 2.0**-64, 1 - 2.0**-53)

    def _twist(self) -> Any:
        import numpy as np

        # A word depends on none of the 155 before it, so half a block is made at once.
        for _ in range(_WORDS // _MIDDLE):
            state = self._state
            pairs = state[:_MIDDLE] & 2**64 - 1 - _LOW_BITS | state[1 : _MIDDLE + 1] & _LOW_BITS
            new = state[_MIDDLE:] ^ pairs >> 1 ^ (pairs & 1) * 0xB5026F5AA96619E9
            self._state = np.concatenate([state[_MIDDLE:], new])
        return self._state


@udf(name="random", aliases=["rand"], batch=True, volatile=True, prepare=lambda: {})
def _seeded(
    seed: Annotated[pa.Array, pa.int32()], *, state: dict[int, _Twister]
) -> Annotated[pa.Array, pa.float64()]:
    """Each seed starts a stream, which goes on from one batch to the next."""
    import numpy as np

    seeds, drawn = seed.to_numpy(), np.empty(len(seed))
    distinct = np.unique(seeds).tolist()
    if len(state.keys() | distinct) > _MAX_STREAMS:
        raise ValueError(f"random(seed) keeps a stream for each seed, and at most {_MAX_STREAMS}")
    for value in distinct:
        if value not in state:
            state[value] = _Twister((value ^ 0x5DEECE66D) % 2**48)
        rows = seeds == value
        drawn[rows] = state[value].draw(int(rows.sum()))
    return pa.array(drawn)
