"""Compiled hashes, checksums and encodings against CPython's."""

import base64
import binascii
import hashlib
import hmac
import itertools
import random
import zlib
from ctypes import c_int64

import pytest
from support.harness import Compiled, agrees, check

from udfkit.lower import inside, stack
from udfkit.lowlevel.intrinsics import move
from udfkit.stdlib.digests import compression, extensions

MESSAGES = [(random.Random(size).randbytes(size),) for size in [*range(260), 5000, 100_000]]


@pytest.mark.parametrize("name", ["md5", "sha1", "sha256", "sha512"])
def test_every_length_of_padding(name):
    constructor = getattr(hashlib, name)

    def digests(data: bytes):
        return constructor(data).digest(), hashlib.new(name, data).hexdigest()

    check(digests, MESSAGES)


@pytest.mark.skipif(not extensions.for_this_processor(), reason="there is only portable code")
@pytest.mark.parametrize("name", ["sha1", "sha256"])
def test_portable_and_special_instructions_agree(name):
    portable, special = getattr(compression, name), extensions.for_this_processor()[name]

    def compressed(data: bytes, is_special: bool):
        state = stack(64).view(c_int64)
        move(state, inside(data).data, 64)
        (special if is_special else portable)(state, inside(data).data + 64)
        return [state[at] & 0xFFFFFFFF for at in range(8)]

    compiled = Compiled(compressed)
    for (data,) in MESSAGES[128:]:
        assert compiled(data, True) == compiled(data, False)


def test_updates_and_copies():
    def running(data: bytes):
        first = hashlib.md5() if len(data) % 2 else hashlib.sha1(data)
        for _ in range(3):
            first.update(data)
        alias, second = first, first.copy()
        alias.update(b"one")
        second.update(first.digest())
        return first.hexdigest(), second.hexdigest()

    check(running, MESSAGES[::7])


def test_checksums_and_encodings():
    def encoded(data: bytes):
        plain, safe = base64.b64encode(data), base64.urlsafe_b64encode(data)
        digits = binascii.hexlify(data)
        back = base64.b64decode(plain), base64.urlsafe_b64decode(safe), binascii.unhexlify(digits)
        return zlib.crc32(data), zlib.crc32(data, -len(data)), plain, safe, digits, back

    check(encoded, MESSAGES)


def test_malformed_text():
    def decoded(text: str, how: int):
        return binascii.unhexlify(text) if how == 2 else base64.b64decode(text, validate=how == 1)

    compiled = Compiled(decoded)
    for text in ["QUJD\nQQ==\n", "QQ", "Q", "é", "Q U"]:
        assert agrees(compiled, decoded, (text, 0))
    for size in range(7):
        for letters, how in itertools.product(itertools.product("aZ=\n", repeat=size), range(3)):
            agrees(compiled, decoded, ("".join(letters), how))


@pytest.mark.parametrize("digest", ["md5", "SHA1", hashlib.sha256, hashlib.sha512])
def test_hmac(digest):
    def signed(data: bytes):
        running = hmac.new(data, digestmod=digest)
        running.update(b"message")
        first, fixed = running.hexdigest(), hmac.digest(b"key", data, digest)
        running.update(data)
        are_same = hmac.compare_digest(data, data[::-1]), hmac.compare_digest(first, first[:-1])
        return first, running.digest(), fixed, are_same

    check(signed, MESSAGES[:140])


def test_base32():
    def encoded(data: bytes):
        return base64.b32encode(data), base64.b32decode(base64.b32encode(data))

    def decoded(text: str, casefold: bool):
        return base64.b32decode(text, casefold)

    rng = random.Random(32)
    texts = ["".join(rng.choices("AZ27" * 9 + "a1= é", k=size % 17)) for size in range(900)]
    check(encoded, MESSAGES[:30])
    check(
        decoded,
        itertools.product(
            [x.ljust(8 + len(x) // 9 * 8, "=") for x in texts] + texts, [False, True]
        ),
    )
