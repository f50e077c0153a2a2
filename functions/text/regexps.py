"""Regular expressions, in RE2's syntax and its linear time.

A function gives whole arrays to RE2, unless an overload can compile its constant pattern.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int32, Stored, Utf8
from udfkit_functions._sizes import check_size
from udfkit_functions.text._compiled_patterns import Pattern, first_match, matches, pattern_of
from udfkit_functions.text._re2 import Regex

Texts = Annotated[pa.Array, str]
Flags = Annotated[pa.Array, bool]
Lists = Annotated[pa.Array, list[str | None]]
Options = Constant[str]
Names = Constant[list[str | None]]


def _regex(pattern: str, options: str) -> Regex:
    return Regex(pattern, options)


def _compiled(prepare: Callable[..., Pattern | None], type: pa.DataType) -> dict[str, Any]:
    """The options of an overload for just the constants of which `prepare` makes a pattern."""
    returns = functools.wraps(prepare)(lambda *constants: prepare(*constants) and type)
    return {"batch": False, "prepare": prepare, "returns": returns}


@udf(batch=True, prepare=_regex)
def regexp_matches(text: Texts, pattern: str, options: Options = "", *, state: Regex) -> Flags:
    """Whether `pattern` matches somewhere in `text`.

    The options are `i` to ignore case, `c` to heed it, `l` to take the pattern literally, `s` to
    let `.` match a newline, and `m`, `n` or `p` not to.

    >>> regexp_matches("udfkit", "f.i")
    True
    >>> regexp_matches("udfkit", "^UDF", "i")
    True
    """
    return state.is_in(text)


def _searching(pattern: str, options: str) -> Pattern | None:
    return pattern_of(Regex(pattern, options))


@regexp_matches.overload(**_compiled(_searching, pa.bool_()))
def _is_in(text: str, pattern: Constant[str], options: Options = "", *, state: Pattern) -> bool:
    return first_match(state, text.encode()) is not None


@udf(batch=True, prepare=_regex)
def regexp_full_match(text: Texts, pattern: str, options: Options = "", *, state: Regex) -> Flags:
    """Whether `pattern` matches all of `text`, as in `text SIMILAR TO pattern`.

    >>> regexp_full_match("udfkit", "udf")
    False
    """
    return state.is_all_of(text)


def _spanning(pattern: str, options: str) -> Pattern | None:
    regex = Regex(pattern, options)
    return pattern_of(regex) and pattern_of(Regex(rf"\A(?:{regex.source})\z", regex.flags))


@regexp_full_match.overload(**_compiled(_spanning, pa.bool_()))
def _is_all(text: str, pattern: Constant[str], options: Options = "", *, state: Pattern) -> bool:
    return first_match(state, text.encode()) is not None


def _extractor(pattern: str, options: str, group: int | None = 0) -> Regex:
    if group is not None and not 0 <= group <= 9:
        raise ValueError(f"the group must be from 0 to 9, not {group}")
    return Regex(pattern, options, allowed="k")


def _extract(regex: Regex, text: pa.Array, group: int | None) -> pa.Array:
    otherwise = text if "k" in regex.options else ""
    if group is None or group > regex.groups:
        return pa.nulls(len(text), text.type).fill_null(otherwise)
    return regex.first(text, [group])[0].fill_null(otherwise)


@udf(batch=True, prepare=_extractor)
def regexp_extract(
    text: Texts,
    pattern: str,
    group: Constant[Int32 | None] = 0,
    options: Options = "",
    *,
    state: Regex,
) -> Texts:
    """The first match of `pattern`, or one of its groups, or a struct of them by a list of names.

    With no match the text is empty, or with the option `k` it is all of `text`.

    >>> regexp_extract("room 101", "[0-9]+")
    '101'
    >>> regexp_extract("room 101", "([a-z]+) ([0-9]+)", 1)
    'room'
    >>> regexp_extract("room 101", "([a-z]+) ([0-9]+)", ["kind", "number"])
    {'kind': 'room', 'number': '101'}
    """
    return _extract(state, text, group)


def _extracting(pattern: str, options: str, group: int | None) -> Pattern | None:
    regex = _extractor(pattern, options, group)
    is_plain = group is not None and group <= regex.groups and "k" not in options
    return pattern_of(regex) if is_plain else None


@regexp_extract.overload(**_compiled(_extracting, pa.string()))
def _first_group(
    text: str,
    pattern: Constant[str],
    group: Constant[Int32 | None] = 0,
    options: Options = "",
    *,
    state: Pattern,
) -> Utf8:
    found = first_match(state, text.encode())
    return b"" if found is None else found[group] or b""


@regexp_extract.overload(prepare=lambda pattern, options: _extractor(pattern, options))
def _extract_with_options(text: Texts, pattern: str, options: Options, *, state: Regex) -> Texts:
    return _extract(state, text, 0)


def _record_type(names: list[str | None]) -> pa.DataType:
    if not names or None in names or len({str(name).lower() for name in names}) < len(names):
        raise ValueError("the names of groups must be one or more, all different, and none null")
    return pa.struct([(name, pa.string()) for name in names])


def _named(pattern: str, options: str, names: list[str], allowed: str = "") -> Regex:
    regex = Regex(pattern, options, allowed)
    if len(names) > regex.groups:
        raise ValueError(f"there are {len(names)} names for {regex.groups} groups")
    return regex


@regexp_extract.overload(
    prepare=lambda pattern, options, names: _named(pattern, options, names, allowed="k"),
    returns=_record_type,
)
def _extract_record(
    text: Texts, pattern: Constant[str], names: Names, options: Options = "", *, state: Regex
) -> Stored:
    groups = state.first(text, range(1, len(names) + 1))
    return pa.StructArray.from_arrays([group.fill_null("") for group in groups], names)


@udf(batch=True, prepare=lambda pattern, options, group: Regex(pattern, options))
def regexp_extract_all(
    text: Texts, pattern: str, group: Int32 = 0, options: Options = "", *, state: Regex
) -> Lists:
    """Every match of `pattern`, or one group of each, or structs of groups by a list of names.

    >>> regexp_extract_all("1 + 22", "[0-9]+")
    ['1', '22']
    >>> regexp_extract_all("a=1 b", "([a-z])(=.)?", 2)
    ['=1', None]
    >>> regexp_extract_all("a=1", "(.)=(.)", ["key", "value"])
    [{'key': 'a', 'value': '1'}]
    """
    return state.every(text, group) if group >= 0 else [[]] * len(text)


def _extracting_all(pattern: str, options: str, group: int) -> Pattern | None:
    regex = Regex(pattern, options)
    return pattern_of(regex, is_repeated=True) if 0 <= group <= regex.groups else None


@regexp_extract_all.overload(**_compiled(_extracting_all, pa.list_(pa.string())))
def _every_group(
    text: str,
    pattern: Constant[str],
    group: Constant[Int32] = 0,
    options: Options = "",
    *,
    state: Pattern,
) -> list[Utf8 | None]:
    return [found[group] for found in matches(state, text.encode())]


@regexp_extract_all.overload(prepare=_named, returns=lambda names: pa.list_(_record_type(names)))
def _extract_records(
    text: Texts, pattern: Constant[str], names: Names, options: Options = "", *, state: Regex
) -> Stored:
    groups = [state.every(text, number + 1) for number in range(len(names))]
    records = pa.StructArray.from_arrays([group.flatten() for group in groups], names)
    return pa.ListArray.from_arrays(groups[0].offsets, records)


@udf(batch=True, prepare=lambda pattern, options: Regex(pattern, options, allowed="g"))
def regexp_replace(
    text: Texts, pattern: str, template: Texts, options: Options = "", *, state: Regex
) -> Texts:
    r"""`text` with the first match of `pattern` replaced, or with the option `g` every match.

    In `template`, `\0` is the match, `\1` to `\9` are its groups, and `\\` is a backslash.

    >>> regexp_replace("a1b22", "[0-9]+", "#")
    'a#b22'
    >>> regexp_replace("a1b22", "([0-9]+)", r"<\1>", "g")
    'a<1>b<22>'
    """
    return state.replace(text, template)


def _replacer(pattern: str, options: str, template: str) -> Regex:
    regex = Regex(pattern, options, allowed="g")
    regex.parse_template(template.encode())
    return regex


def _replacing(pattern: str, options: str, template: str) -> Pattern | None:
    regex = Regex(pattern, options, allowed="g")
    return pattern_of(regex, regex.parse_template(template.encode()), "g" in options)


def _replaced(pattern: Pattern, text: bytes) -> Iterator[bytes]:
    at, size = 0, len(text)
    for found in matches(pattern, text):
        yield text[at : found.start()]
        at, size = found.end(), size - (found.end() - found.start())
        for piece in pattern.template:
            added = found[piece] or b"" if isinstance(piece, int) else piece
            check_size(size := size + len(added))
            yield added
    yield text[at:]


@regexp_replace.overload(**_compiled(_replacing, pa.string()))
def _replace_matches(
    text: str,
    pattern: Constant[str],
    template: Constant[str],
    options: Options = "",
    *,
    state: Pattern,
) -> Utf8:
    return b"".join(_replaced(state, text.encode()))


@regexp_replace.overload(prepare=_replacer)
def _replace_with_constant(
    text: Texts, pattern: str, template: Constant[str], options: Options = "", *, state: Regex
) -> Texts:
    return state.replace(text, pa.repeat(template, len(text)))


@udf(
    batch=True,
    aliases=["string_split_regex", "str_split_regex"],
    prepare=lambda pattern, options: None if pattern is None else Regex(pattern, options),
)
def regexp_split_to_array(
    text: Texts, pattern: str | None, options: Options = "", *, state: Regex | None
) -> Lists:
    """The pieces of `text` between matches of `pattern`. A null pattern matches nowhere.

    >>> regexp_split_to_array("a, b;c", "[,;] *")
    ['a', 'b', 'c']
    """
    return state.split(text) if state else pa.ListArray.from_arrays(range(len(text) + 1), text)


def _splitting(pattern: str | None, options: str) -> Pattern | None:
    return None if pattern is None else pattern_of(Regex(pattern, options), is_repeated=True)


@regexp_split_to_array.overload(**_compiled(_splitting, pa.list_(pa.string())))
def _between_matches(
    text: str, pattern: Constant[str | None], options: Options = "", *, state: Pattern
) -> list[Utf8]:
    return list(_replaced(state, text.encode()))


@udf
def regexp_escape(text: Utf8) -> Utf8:
    r"""A pattern that matches just `text`.

    >>> regexp_escape("1.5+x")
    '1\\.5\\+x'
    """
    return re.sub(rb"[^\w\x80-\xff]", lambda m: rb"\x00" if m[0] == b"\0" else b"\\" + m[0], text)
