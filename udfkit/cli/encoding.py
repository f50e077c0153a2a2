"""Finds a text file's encoding, and gives the file as UTF-8."""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path
from tempfile import NamedTemporaryFile

import pyarrow as pa

from udfkit.cli.sources import CODECS
from udfkit.cli.terminal import note
from udfkit.errors import InputError

CHUNK = 1 << 16
# Offered more, chardet takes many a short Windows-1252 file for Central European or Cyrillic.
CANDIDATES = ["utf-8", "utf-8-sig", "cp1252"]
CANDIDATES += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


def as_utf8(path: Path, name: str, encoding: str | None, scratch: Path) -> Path:
    """The file itself if it is UTF-8, or else a copy in `scratch` that is."""
    encoding = encoding or _detect(path, name)
    texts = _decode(path, name, encoding)
    if encoding in ("utf-8", "utf-8-sig"):
        deque(texts, maxlen=0)
        return path
    with NamedTemporaryFile(dir=scratch, delete=False) as copy:
        copy.writelines(text.encode() for text in texts)
    return Path(copy.name)


def open_bytes(path: Path) -> pa.NativeFile:
    """The file's bytes, decompressed if its name says so."""
    return pa.input_stream(pa.OSFile(bytes(path)), compression=CODECS.get(path.suffix.lower()))


def _chunks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        yield from iter(lambda: stream.read(CHUNK), b"")


def _detect(path: Path, name: str) -> str:
    import chardet  # It takes a while, and only CSV needs it.

    # Plain ASCII tells nothing, and a file's first accent may be far down.
    telling = dropwhile(lambda chunk: chunk.isascii() and 0 not in chunk, _chunks(path))
    sample = b"".join(islice(telling, 2))
    found = chardet.detect(sample, include_encodings=CANDIDATES)
    encoding = found["encoding"] or "utf-8"
    if encoding != "utf-8" and found["confidence"] < 1:
        word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", sample.decode(encoding, "ignore"))
        example = f", which gives {word[0]!r}" if word else ""
        note(f"{name} is read as {encoding}{example}. --encoding names another.")
    return encoding.lower()


def _decode(path: Path, name: str, encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for chunk in _chunks(path):
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {line}: the text is not {encoding}.\n"
            "Name its encoding with --encoding: cp1252 (Western), cp1250 (Central European), "
            "cp1251 (Cyrillic), cp932 (Japanese), gbk (Chinese), cp949 (Korean), mac-roman..."
        ) from None
