"""RE2 over arrays of text, with DuckDB's answers.

pyarrow's kernels do the work, on a pattern that is rewritten to suit them. They cannot step over
empty matches as DuckDB does, nor tell an empty group from an absent one, nor take a replacement for
each row: there, RE2's own binding goes a row at a time.
"""

import functools
import importlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from udfkit_functions._scanning import next_character
from udfkit_functions._sizes import MOST_BYTES, check_size

_TOKEN = r"""(?sx)
    \\Q (?P<quoted> .*? ) (?: \\E | \Z )
  | \\.
  | \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\]] )* \]
  | (?P<group> \( (?: \?P?<[^>]+> | (?!\?) ) )
"""
_OWNERS = {"g": "regexp_replace", "k": "regexp_extract"}
_MARK = b"\xff"
"""No UTF-8 holds it."""
_MAX_REFERENCE = 9

Template = list[bytes | int]
"""Literals and the numbers of groups."""


def _kernels() -> Any:
    return importlib.import_module("pyarrow.compute")


def _valid(texts: pa.Array) -> pa.Array:
    """RE2 works on bytes, so `\\C` and `\\B` can cut a character in two."""
    texts.validate(full=True)
    return texts


class Regex:
    """A valid pattern with its options. `allowed` has those that only some functions take."""

    def __init__(self, pattern: str, options: str, allowed: str = "") -> None:
        re2 = importlib.import_module("re2")
        settings = re2.Options()
        settings.log_errors = False
        for letter in options:
            if letter in "ci":
                settings.case_sensitive = letter == "c"
            elif letter in "mnps":
                settings.dot_nl = letter == "s"
            elif letter in _OWNERS and letter not in allowed:
                raise ValueError(f"the option {letter!r} is only for {_OWNERS[letter]}")
            elif letter not in "gkl \t\n":
                raise ValueError(f"there is no option {letter!r} for a regular expression")
        self.options, self.is_blank = options, not pattern
        self.source = re2.escape(pattern) if "l" in options else pattern
        self.flags = "i" * (not settings.case_sensitive) + "s" * settings.dot_nl
        try:
            self._compiled = re2.compile(self.source.encode(), settings)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise ValueError(f"the regular expression is not valid: {reason}") from None
        self.groups: int = self._compiled.groups
        self.search: Callable[[bytes, int], Any] = self._compiled.search

    def _spelled(self, kept: Sequence[int] = ()) -> str:
        """The pattern as one item, in which only the `kept` groups capture. 0 is the whole."""
        numbers = itertools.count(1)

        def opening(number: int) -> str:
            return f"(?P<g{number}>" if number in kept else "(?:"

        def respell(token: re.Match[str]) -> str:
            if token["quoted"] is not None:
                return rf"\Q{token['quoted']}\E"
            return opening(next(numbers)) if token["group"] else token[0]

        return f"{opening(0)}(?{self.flags}:{re.sub(_TOKEN, respell, self.source)}))"

    @functools.cached_property
    def may_be_empty(self) -> bool:
        """Anchors see only whether a neighbour is absent, a newline, of a word, or other."""
        return any(
            self._compiled.fullmatch(before + after, len(before), len(before))
            for before, after in itertools.product((b"", b"\n", b"a", b" "), repeat=2)
        )

    def is_in(self, texts: pa.Array) -> pa.Array:
        return _kernels().match_substring_regex(texts, self._spelled())

    def is_all_of(self, texts: pa.Array) -> pa.Array:
        return _kernels().match_substring_regex(texts, rf"\A{self._spelled()}\z")

    def first(self, texts: pa.Array, numbers: Sequence[int]) -> list[pa.Array]:
        """For each group, its text in each row's first match, or null where there is none."""
        found = _kernels().extract_regex(texts, self._spelled(numbers))
        return [_valid(group) for group in found.flatten()]

    def every(self, texts: pa.Array, number: int) -> pa.Array:
        """For each row, a list of one group's text in all of its matches."""
        if number <= self.groups and not self.may_be_empty:
            pieces = self._cut(texts, self._spelled([number]), _MARK + rb"\1" + _MARK)
            found = _kernels().list_slice(pieces, 1, step=2)
            if _kernels().min(_kernels().binary_length(found.flatten())).as_py() != 0:
                return found.cast(pa.list_(pa.string()))
        rows = [[self._group(m, number) for m in self._matches(text)] for text in _bytes(texts)]
        return pa.array(rows, pa.list_(pa.binary())).cast(pa.list_(pa.string()))

    def split(self, texts: pa.Array) -> pa.Array:
        if self.may_be_empty:
            pieces = pa.array([[*self._pieces(t)] for t in _bytes(texts)], pa.list_(pa.binary()))
        else:
            pieces = self._cut(texts, self._spelled(), _MARK)
        return pieces.cast(pa.list_(pa.string()))

    def replace(self, texts: pa.Array, templates: pa.Array) -> pa.Array:
        distinct = templates.unique().cast(pa.binary()).to_pylist()
        parsed = {template: self.parse_template(template) for template in distinct}
        if len(distinct) == 1 and (rewrite := self._rewrite(parsed[distinct[0]])):
            self._check_growth(texts, parsed[distinct[0]])
            return _valid(_kernels().replace_substring_regex(texts, *rewrite))
        rows, size = [], 0
        for text, template in zip(_bytes(texts), _bytes(templates)):
            pieces = []
            for piece in self._replaced(text, parsed[template]):
                check_size(size := size + len(piece))
                pieces.append(piece)
            rows.append(b"".join(pieces))
        return pa.array(rows, pa.binary()).cast(pa.string())

    def _check_growth(self, texts: pa.Array, template: Template) -> None:
        """pyarrow does not notice when a result outgrows its offsets, which then wrap."""
        most_matches = texts.nbytes + len(texts) if "g" in self.options else len(texts)
        groups = [piece for piece in template if isinstance(piece, int)]
        literal = sum(len(piece) for piece in template if isinstance(piece, bytes))
        if texts.nbytes * (1 + len(groups)) + most_matches * literal <= MOST_BYTES:
            return

        @functools.cache
        def size_with(piece: bytes | int) -> int:
            rewrite = self._rewrite([piece])
            assert rewrite is not None
            replaced = _kernels().replace_substring_regex(texts.cast(pa.large_string()), *rewrite)
            return int(_kernels().sum(_kernels().binary_length(replaced)).as_py())

        unmatched = size_with(b"")
        matches = size_with(b".") - unmatched
        copied = sum(size_with(group) - unmatched for group in groups)
        check_size(unmatched + matches * literal + copied)

    def _cut(self, texts: pa.Array, pattern: str, marks: bytes) -> pa.Array:
        """The pieces between marks. pyarrow's own split forgets what came before each piece."""
        roomy = _valid(texts).cast(pa.large_string())  # The marks may take it past 2 GiB.
        marked = _kernels().replace_substring_regex(roomy, pattern, marks)
        return _kernels().split_pattern(marked.cast(pa.large_binary()), _MARK)

    def _group(self, match: Any, number: int) -> bytes | None:
        if number > self.groups:
            raise ValueError(f"the pattern has {self.groups} groups, so no group {number}")
        return match[number]

    def _matches(self, text: bytes) -> Iterator[Any]:
        at = 0
        while at <= len(text) and (match := self._compiled.search(text, at)):
            yield match
            start, stop = match.span()
            at = stop if stop > start else next_character(text, stop)

    def _pieces(self, text: bytes) -> Iterator[bytes]:
        at = 0
        while at < len(text) and (match := self._compiled.search(text, at)):
            start, stop = match.span()
            if stop == at:
                start = stop = next_character(text, at)
                if stop == len(text):
                    break
            yield text[at:start]
            at = stop
        if text or not self.is_blank:
            yield text[at:]

    def parse_template(self, template: bytes) -> Template:
        pieces: Template = []
        for at, piece in enumerate(re.split(rb"(?s)\\(.?)", template)):
            if at % 2 == 0 or piece == b"\\":
                pieces.append(piece)
            elif not piece.isdigit():
                raise ValueError("in a replacement, a backslash comes before a digit or another")
            elif int(piece) > self.groups:
                raise ValueError(f"the pattern has {self.groups} groups, so no group {int(piece)}")
            else:
                pieces.append(int(piece))
        return pieces

    def _rewrite(self, template: Template) -> tuple[str, bytes] | None:
        """A pattern and a template for pyarrow, which is right only in replacing every match."""
        kept = sorted({piece for piece in template if isinstance(piece, int)})
        if len(kept) >= _MAX_REFERENCE:
            return None
        rewrite = b"".join(
            b"\\%d" % (kept.index(p) + 1) if isinstance(p, int) else p.replace(b"\\", b"\\\\")
            for p in template
        )
        if "g" in self.options:
            return self._spelled(kept), rewrite
        # A match that takes the rest of the text is the only one.
        return self._spelled(kept) + r"(\C*)", rewrite + b"\\%d" % (len(kept) + 1)

    def _replaced(self, text: bytes, template: Template) -> Iterator[bytes]:
        at, last_stop = 0, -1
        for match in itertools.islice(self._matches(text), None if "g" in self.options else 1):
            start, stop = match.span()
            if stop != last_stop:
                yield text[at:start]
                yield from (match[p] or b"" if isinstance(p, int) else p for p in template)
                at = last_stop = stop
        yield text[at:]


def _bytes(texts: pa.Array) -> list[bytes]:
    return texts.cast(pa.binary()).to_pylist()
