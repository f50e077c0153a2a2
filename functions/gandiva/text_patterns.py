"""LIKE and regular expressions. Every pattern is a literal."""

import re
from typing import Annotated

import pyarrow as pa

from udfkit.native import Constant, Int32, Utf8, simple_lower, simple_upper
from udfkit_functions.gandiva import udf
from udfkit_functions.text._re2 import Regex
from udfkit_functions.text._wildcards import LIKE, Matcher, escaped_by, prepare

Texts = Annotated[pa.Array, str]


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def _matcher(pattern: bytes, escape: bytes) -> Matcher:
    syntax = escaped_by(escape)
    for escaped in re.findall(re.escape(escape) + b"(.?)", pattern, re.S) if escape else ():
        if escaped not in (b"%", b"_", escape):
            raise ValueError("in a pattern, the escape comes only before %, _ or itself")
    matches = prepare(pattern, syntax)
    return (lambda text: matches(text) and _is_utf8(text)) if b"_" in pattern else matches


@udf(prepare=_matcher)
def like(
    text: Utf8, pattern: Constant[Utf8], escape: Constant[Utf8] = b"", *, state: Matcher
) -> bool:
    """Whether all of `text` fits `pattern`, where `%` is any text and `_` any one character."""
    return state(text)


def _folded(text: bytes) -> bytes:
    """Unicode's simple case folding, in which the two Turkish i's have no partner."""
    if text.isascii():
        return text.lower()
    pairless = "İ\N{LATIN SMALL LETTER DOTLESS I}"
    folded = (c if c in pairless else simple_lower(simple_upper(c)) for c in text.decode())
    return "".join(folded).encode()


@udf(prepare=lambda pattern: prepare(_folded(pattern), LIKE))
def ilike(text: Utf8, pattern: Constant[Utf8], *, state: Matcher) -> bool:
    """`like`, with no regard to case."""
    return _is_utf8(text) and state(_folded(text))


def _regex(pattern: str) -> Regex:
    return Regex(pattern, "g", allowed="g")


def _repaired(template: str, groups: int) -> str:
    """RE2 replaces nothing if a group is unknown, and ends a template at a stray backslash."""
    if any(digit and int(digit) > groups for digit in re.findall(r"(?s)\\(?:([0-9])|.)", template)):
        return r"\0"
    return re.sub(r"(?s)(\\[0-9\\])|\\.*", r"\1", template)


@udf(batch=True, prepare=_regex)
def regexp_replace(text: Texts, pattern: Constant[str], template: Texts, *, state: Regex) -> Texts:
    r"""`text` with every match replaced. In `template`, `\0` is the match and `\1` a group."""
    coded = template.dictionary_encode()
    distinct = [_repaired(each, state.groups) for each in coded.dictionary.to_pylist()]
    return state.replace(text, pa.array(distinct, pa.string()).take(coded.indices))


@udf(batch=True, prepare=lambda pattern, group: _regex(pattern))
def regexp_extract(text: Texts, pattern: Constant[str], group: Int32, *, state: Regex) -> Texts:
    """One group of the first match, where 0 is all of it. With no match the text is empty."""
    if not 0 <= group <= state.groups:
        raise ValueError(f"the pattern has {state.groups} groups, so no group {group}")
    return state.first(text, [group])[0].fill_null("")
