"""`urllib.parse`, for the URLs on which every version of CPython agrees. Others are declined."""

import inspect
import re
from typing import Any
from urllib import parse

from udfkit.lower import compile_time, decline, implements, watch
from udfkit.lower.overloads import as_written

__udfkit_unchecked__ = True

_URL = r"(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?"
_ESCAPES = r"(?:%[0-9A-Fa-f]{2})+"
_SPLIT: Any = parse.SplitResult
_PRIVATE = vars(parse)

as_written(
    parse.urlencode, parse.urljoin, parse.urldefrag, _PRIVATE["_coerce_args"], _PRIVATE["_noop"]
)
as_written(parse.urlunsplit, parse.urlunparse, parse.SplitResult.geturl, parse.ParseResult.geturl)
as_written(_SPLIT.username, _SPLIT.password, _SPLIT._userinfo)


def _split_or_none(url: str, default: str | None = None, allow_fragments: bool = True) -> Any:
    """The five parts, with None for one that is absent."""
    found: Any = re.fullmatch(_URL, url)
    if found is None or not url.isprintable() or url.startswith(" "):
        decline()
    scheme, netloc, path, query, fragment = found.groups()
    if not allow_fragments or (default and not (default.isascii() and default.isalnum())):
        decline()
    if netloc and (not netloc.isascii() or "[" in netloc or "]" in netloc):
        decline()
    if not scheme and url[:1] in "0123456789+-." and ":" in url:
        decline()
    return scheme.lower() if scheme else default, netloc, path or "", query, fragment


if "_urlsplit" in _PRIVATE:  # From Python 3.14 on, the public functions are written over these.
    implements(_PRIVATE["_urlsplit"], fold=False)(_split_or_none)
    as_written(_PRIVATE["_urlunsplit"])


def _parts(url: str, default: str, allow_fragments: bool) -> tuple[str, str, str, str, str]:
    scheme, netloc, path, query, fragment = _split_or_none(url, default, allow_fragments)
    return scheme, netloc or "", path, query or "", fragment or ""


@implements(inspect.unwrap(parse.urlsplit), fold=False)
def split(url: str, scheme: str = "", allow_fragments: bool = True) -> Any:
    return parse.SplitResult(*_parts(url, scheme, allow_fragments))


@compile_time
def _schemes_with_params() -> tuple[str, ...]:
    return watch(lambda: tuple(parse.uses_params))


@implements(parse.urlparse, fold=False)
def split_params(url: str, scheme: str = "", allow_fragments: bool = True) -> Any:
    scheme, netloc, path, query, fragment = _parts(url, scheme, allow_fragments)
    params = ""
    if ";" in path and scheme in _schemes_with_params():
        at = path.find(";", path.rfind("/") + 1)
        if at >= 0:
            path, params = path[:at], path[at + 1 :]
    return parse.ParseResult(scheme, netloc, path, params, query, fragment)


@implements(_SPLIT.hostname.fget, fold=False)
def host_name(parts: Any) -> str | None:
    host, percent, zone = parts.netloc.rpartition("@")[2].partition(":")[0].partition("%")
    if "[" in parts.netloc:
        decline()
    return host.lower() + percent + zone or None


@implements(_SPLIT.port.fget, fold=False)
def port(parts: Any) -> int | None:
    digits = parts.netloc.rpartition("@")[2].partition(":")[2]
    if not digits:
        return None
    if "[" in parts.netloc or not (digits.isascii() and digits.isdigit()) or int(digits) > 65535:
        decline()
    return int(digits)


@implements(parse.unquote, fold=False)
def unquote(string: str, encoding: str = "utf-8", errors: str = "replace") -> str:
    if "%" not in string:
        return string
    if encoding.lower() not in ("utf-8", "utf8") or errors != "replace":
        decline()
    return re.sub(_ESCAPES, _unescaped, string)


def _unescaped(run: Any) -> str:
    return bytes.fromhex(run[0].replace("%", "")).decode("utf-8", "replace")


@implements(parse.unquote_plus, fold=False)
def unquote_plus(string: str, encoding: str = "utf-8", errors: str = "replace") -> str:
    return unquote(string.replace("+", " "), encoding, errors)


@implements(parse.quote, fold=False)
def quote(string: str | bytes, safe: str = "/", encoding: None = None, errors: None = None) -> str:
    kept = ("_.-~" + safe).encode("ascii", "ignore")
    data = string.encode() if isinstance(string, str) else string
    return "".join(_escaped(byte, kept) for byte in data)


def _escaped(byte: int, kept: bytes) -> str:
    is_safe = 48 <= byte < 58 or 97 <= byte | 32 < 123 or byte in kept
    return chr(byte) if is_safe else f"%{byte:02X}"


@implements(parse.quote_plus, fold=False)
def quote_plus(
    string: str | bytes, safe: str = "", encoding: None = None, errors: None = None
) -> str:
    return quote(string, safe + " ").replace(" ", "+")


@implements(parse.parse_qsl, fold=False)
def query_pairs(qs: str, keep_blank_values: bool = False) -> list[tuple[str, str]]:
    pairs = []
    for field in qs.split("&"):
        name, _, value = field.partition("=")
        if value or (field and keep_blank_values):
            pairs.append((unquote_plus(name), unquote_plus(value)))
    return pairs


@implements(parse.parse_qs, fold=False)
def query_lists(qs: str, keep_blank_values: bool = False) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, value in query_pairs(qs, keep_blank_values):
        if name in found:
            found[name].append(value)
        else:
            found[name] = [value]
    return found
