"""Awkward values of each type, in their stored forms."""

import math
import random

import pyarrow as pa

from udfkit.native import HUGEINT, to_float32
from udfkit.stored import PER_SECOND, family, limits

TYPES = [
    *(pa.int64(), pa.int32(), pa.int16(), pa.int8(), HUGEINT),
    *(pa.uint64(), pa.uint32(), pa.uint16(), pa.uint8()),
    *(pa.float64(), pa.float32(), pa.bool_(), pa.string(), pa.binary()),
    *(pa.decimal128(15, 2), pa.decimal128(4, 1), pa.decimal128(30, 10)),
    *(pa.date32(), pa.time64("us"), pa.month_day_nano_interval()),
    *(pa.timestamp(unit) for unit in ("us", "ns", "ms", "s")),
    pa.timestamp("us", "UTC"),
    *(pa.list_(item) for item in (pa.int64(), pa.float64(), pa.string(), pa.bool_())),
    pa.list_(pa.list_(pa.int32())),
    pa.struct([("a", pa.int32()), ("b", pa.string())]),
    pa.list_(pa.decimal128(15, 2)),
    pa.list_(pa.struct([("k", pa.int8()), ("B", pa.int32())])),
    pa.struct([("c", pa.int64())]),
    pa.map_(pa.string(), pa.int64()),
]
SMALL = [0, 1, 2, 3, -1, -2, 4, 5, 7, -3, 10, 12, -7, 25, 40]
REALS = [0.0, -0.0, math.nan, math.inf, -math.inf, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 2.0, 0.1]
REALS += [2.675, 127.5, -128.5, 255.49, 1e-320, 2.0**31, 2.0**63, 1.5e19, 1e30, 1e308, -1234.5678]
TEXTS = ["", " ", "a", "A", "ab", "abc", "abcabc", "Hello, World", "  padded\t ", "a,b,,c", "a\nb"]
TEXTS += ["é", "größe", "İstanbul", "ǅ", "東京タワー", "a🙂b", "e\u0301", "%_\\", "x" * 40, "true"]
TEXTS += ["0", "42", "-7", " 12 ", "1.5", "1e3", "300", "nan", "2024-02-29", "12:34:56.789"]
TEXTS += ["2021-03-04 05:06:07", "1 day"]
DAYS = [0, -1, 1, 59, 10_957, 11_016, 18_260, 18_261, 19_782, 19_753, -25_508, -719_162, 2_932_896]
SECONDS = [0, 1, 59, 3_600, 43_200, 45_296, 86_399]


def values(type, rng: random.Random, small=False):
    """A list of awkward values. With `small`, integers are fit to be lengths and counts."""
    match family(type):
        case "bool":
            return [False, True]
        case "integer" | "decimal":
            low, high = limits(type)
            unit = 10 ** getattr(type, "scale", 0)
            found = [n * unit for n in SMALL]
            if not small:
                found += [low, low + 1, high, high - 1, high // 2 + 1, 63, 64, 125, -150, 250]
                found += [unit // 2, 5 * unit // 2, -3 * unit // 2]
                found += [rng.randint(low, high) >> rng.randrange(high.bit_length()) for _ in SMALL]
            return [n for n in found if low <= n <= high]
        case "float":
            found = REALS + [rng.uniform(-10, 10) ** rng.choice([1, 1, 3, 9]) for _ in range(8)]
            return found if type == pa.float64() else [to_float32(x) for x in found]
        case "string":
            return [text.encode() for text in TEXTS]
        case "binary":
            return [b"", b"\0", b"a", b"abc", b"\xff\xfe", b"a\0b", "é".encode(), bytes(range(70))]
        case "date":
            return DAYS + [rng.randint(-40_000, 40_000) for _ in range(12)]
        case "time":
            per_second = PER_SECOND[type.unit]
            parts = (0, per_second // 2, per_second - 1)
            return [second * per_second + part for second in SECONDS for part in parts]
        case "timestamp":
            times = values(pa.time64("ns"), rng)
            nanos = [day * 86_400 * 10**9 + rng.choice(times) for day in values(pa.date32(), rng)]
            found = [0, -1] + [n * PER_SECOND[type.unit] // 10**9 for n in nanos]
            return [n for n in found if abs(n) < 2**63]
        case "interval":
            hour = 3_600 * 10**9
            found = [(0, 0, 0), (1, 0, 0), (0, 30, 0), (0, 1, 0), (0, 0, 24 * hour), (-1, 0, 0)]
            return [
                *found,
                (14, 3, hour + 1_000),
                (0, -1, hour),
                (12, 0, 0),
                (-25, -40, -50 * hour),
            ]
        case "list":
            items = values(type.value_type, rng, small)
            few = [*rng.sample(items, min(len(items), 4)), None]
            return [[], [None], *(rng.choices(few, k=rng.randint(1, 5)) for _ in range(14))]
        case "struct":
            fields = [[*values(field.type, rng, small)[:3], None] for field in type]
            return [tuple(map(rng.choice, fields)) for _ in range(12)]
        case "map":
            keys, items = values(type.key_type, rng)[:6], [*values(type.item_type, rng), None]
            return [[(key, rng.choice(items)) for key in rng.sample(keys, n % 4)] for n in range(9)]
    raise ValueError(f"no samples of {type}")


def chunked(values, kind, rng):
    """Chunks of odd lengths, each a slice, so that words and bitmaps start anywhere."""
    chunks, at = [], 0
    while at < len(values):
        size, skipped = rng.choice([1, 63, 64, 65, 200, 1100, 2200]), rng.randrange(9)
        chunks.append(pa.array(values[:skipped] + values[at : at + size], kind)[skipped:])
        at += size
    return pa.chunked_array(chunks, kind)
