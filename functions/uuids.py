"""Casts between UUIDs, text and blobs."""

from typing import Annotated

import pyarrow as pa

from udfkit import udf
from udfkit.native import Utf8

Uuid = Annotated[bytes, pa.uuid()]


@udf(name="cast")
def _uuid_to_text(value: Uuid) -> str:
    digits = value.hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


@udf(name="cast")
def _text_to_uuid(value: Utf8) -> Uuid:
    is_braced = value.startswith(b"{") and value.endswith(b"}")
    digits = (value[1:-1] if is_braced else value).replace(b"-", b"")
    if len(digits) != 32 or not digits.isalnum():
        raise ValueError("a UUID has 32 hexadecimal digits")
    return bytes.fromhex(digits.decode())


@udf(name="cast")
def _uuid_to_blob(value: Uuid) -> bytes:
    return value


@udf(name="cast")
def _blob_to_uuid(value: Annotated[bytes, pa.binary()]) -> Uuid:
    return value
