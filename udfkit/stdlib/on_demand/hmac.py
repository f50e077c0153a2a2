"""`hmac`, as RFC 2104 has it, over the hashes that compile."""

import hashlib
import hmac
from typing import Any

from udfkit.lower import Fields, Refusal, Static, compile_time, implements, inside, represents

_INNER, _OUTER = (bytes(byte ^ pad for byte in range(256)) for pad in (0x36, 0x5C))


@represents(hmac.HMAC)
class _Signer(Fields):
    inner: Any
    outer: Any
    """Each is a hash that has been given its padded key."""


@compile_time
def _algorithm(digest: Any) -> tuple[str, int]:
    """The name and the block size of a hash that is given by its name or its constructor."""
    for name in hashlib.algorithms_guaranteed:
        if digest is getattr(hashlib, name) or (isinstance(digest, str) and digest.lower() == name):
            return name, hashlib.new(name, usedforsecurity=False).block_size
    raise Refusal(f"an HMAC with {digest!r} is not compiled")


@implements(hmac.new, hmac.HMAC, fold=False)
def new(key: bytes, msg: bytes | None = None, digestmod: Static[Any] = "") -> hmac.HMAC:
    name, size = _algorithm(digestmod)
    block = (hashlib.new(name, key).digest() if len(key) > size else key).ljust(size, b"\0")
    inner = hashlib.new(name, block.translate(_INNER) + (msg or b""))
    return _Signer(inner, hashlib.new(name, block.translate(_OUTER)))


@implements(hmac.HMAC.update, fold=False)
def update(self: hmac.HMAC, msg: bytes) -> None:
    inside(self).inner.update(msg)


@implements(hmac.HMAC.digest, fold=False)
def signature(self: hmac.HMAC) -> bytes:
    outer = inside(self).outer.copy()
    outer.update(inside(self).inner.digest())
    return outer.digest()


@implements(hmac.HMAC.hexdigest, fold=False)
def signature_in_hex(self: hmac.HMAC) -> str:
    return signature(self).hex()


@implements(hmac.digest, fold=False)
def sign(key: bytes, msg: bytes, digest: Static[Any]) -> bytes:
    return signature(new(key, msg, digest))
