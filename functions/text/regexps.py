"""Regular expressions, in RE2's syntax and its linear time."""

import re
from typing import Annotated

import pyarrow as pa

from udfkit import udf
from udfkit.native import Constant, Int32, Stored, Utf8
from udfkit_functions.text._re2 import Regex

Texts = Annotated[pa.Array, str]
Flags = Annotated[pa.Array, bool]
Lists = Annotated[pa.Array, list[str | None]]
Options = Constant[str]
Names = Constant[list[str | None]]


def _regex(pattern: str, options: str) -> Regex:
    return Regex(pattern, options)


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


@udf(batch=True, prepare=_regex)
def regexp_full_match(text: Texts, pattern: str, options: Options = "", *, state: Regex) -> Flags:
    """Whether `pattern` matches all of `text`, as in `text SIMILAR TO pattern`.

    >>> regexp_full_match("udfkit", "udf")
    False
    """
    return state.is_all_of(text)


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


@udf
def regexp_escape(text: Utf8) -> Utf8:
    r"""A pattern that matches just `text`.

    >>> regexp_escape("1.5+x")
    '1\\.5\\+x'
    """
    return re.sub(rb"[^\w\x80-\xff]", lambda m: rb"\x00" if m[0] == b"\0" else b"\\" + m[0], text)
