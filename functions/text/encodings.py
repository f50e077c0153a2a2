"""Text as bytes and bytes as text: blobs, their escapes, and those of URLs."""

import string
from collections.abc import Iterator

from udfkit import udf
from udfkit.native import Int64, ShapesCode, Utf8

_BYTES = bytes(range(256))


def _spellings(plain: bytes, escape: bytes) -> list[bytes]:
    return [bytes([byte]) if byte in plain else escape % byte for byte in _BYTES]


_IN_BLOB = _spellings(_BYTES[32:127].translate(None, b"\\'\""), b"\\x%02X")
_IN_URL = _spellings(f"{string.ascii_letters}{string.digits}-._~".encode(), b"%%%02X")


def _unescaped(text: bytes, mark: bytes) -> tuple[bytes, int]:
    """The bytes that `text` stands for, and how many escapes it had. A bad one stays as it is."""
    pieces, escapes = text.split(mark), 0
    for at in range(1, len(pieces)):
        piece = pieces[at]
        if len(piece) >= 2 and (byte := _digit(piece[0]) << 4 | _digit(piece[1])) >= 0:
            pieces[at], escapes = _BYTES[byte : byte + 1] + piece[2:], escapes + 1
        else:
            pieces[at] = mark + piece
    return b"".join(pieces), escapes


def _digit(byte: int) -> int:
    if ord("0") <= byte <= ord("9"):
        return byte - ord("0")
    return (byte | 32) - ord("a") + 10 if ord("a") <= byte | 32 <= ord("f") else -1


@udf(name="cast")
def _blob_to_text(value: bytes) -> Utf8:
    return b"".join(_IN_BLOB[byte] for byte in value)


@udf(name="cast")
def _text_to_blob(value: Utf8) -> bytes:
    data, escapes = _unescaped(value, b"\\x")
    if not value.isascii() or value.count(b"\\") != escapes:
        raise ValueError("a blob is written in ASCII, with \\xFF for any other byte or a backslash")
    return data


@udf
def encode(text: Utf8) -> bytes:
    r"""The UTF-8 bytes of `text`.

    >>> encode("é")
    b'\xc3\xa9'
    """
    return text


def _sequence_end(blob: bytes, at: int) -> int:
    """After the bytes that the one at `at` announces, or after the first of them that is wrong."""
    lead = blob[at]
    stop = at + 1 + ((lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0) if lead < 0xF8 else 0)
    if stop > len(blob):
        return at + 1
    end = min(at + 2, stop)
    while end < stop and blob[end - 1] >> 6 == 2:
        end += 1
    return end


def _marked(blob: bytes) -> Iterator[str]:
    """The characters, where each byte of a bad sequence is a "?"."""
    at = 0
    while at < len(blob):
        sequence = blob[at : (at := _sequence_end(blob, at))]
        try:
            piece = sequence.decode()
        except UnicodeDecodeError:
            piece = "????"[: len(sequence)]
        yield piece


@udf
def decode(blob: bytes) -> str:
    r"""The text that has these UTF-8 bytes.

    `on_error` is "strict", "ignore" to drop bad bytes, or "replace" to put "?" for them.

    >>> decode(b"\xc3\xa9")
    'é'
    >>> decode(b"a\xff", "replace")
    'a?'
    """
    return blob.decode()


@decode.overload
def _decode_leniently(blob: bytes, on_error: ShapesCode[Utf8]) -> str:
    try:
        return blob.decode()
    except UnicodeDecodeError:
        mode = on_error.lower()
    if mode == b"ignore":
        return blob.decode(errors="ignore")
    if mode == b"replace":
        return "".join(_marked(blob))
    raise ValueError('the bytes are not UTF-8, and on_error is neither "ignore" nor "replace"')


@udf
def octet_length(blob: bytes) -> Int64:
    """The number of bytes in a blob.

    >>> octet_length(b"abc")
    3
    """
    return len(blob)


@udf
def url_encode(text: Utf8) -> Utf8:
    """`text` with a percent escape for each byte but letters, digits and `-._~`.

    >>> url_encode("a b/é")
    'a%20b%2F%C3%A9'
    """
    return b"".join(_IN_URL[byte] for byte in text)


@udf
def url_decode(text: Utf8) -> str:
    """`text` with its percent escapes undone. A `+` stays.

    >>> url_decode("a%20b%2F%C3%A9")
    'a b/é'
    """
    return _unescaped(text, b"%")[0].decode()
