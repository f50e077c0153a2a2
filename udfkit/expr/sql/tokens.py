"""SQL text as a stream of tokens that can say where a fault lies."""

# ruff: noqa: SIM905

import re
from itertools import islice
from typing import NoReturn

from udfkit import limits
from udfkit.errors import ParseError

# A token's key is its upper-case word, its symbol, or one of these kinds.
STRING, BYTES, NUMBER, QUOTED, END = "a string", "a blob", "a number", "a quoted name", "the end"

RESERVED = frozenset(
    """ALL ANALYSE ANALYZE AND ANY ARRAY AS ASC ASYMMETRIC BOTH CASE CAST CHECK COLLATE COLUMN
    CONSTRAINT CREATE DEFAULT DEFERRABLE DESC DESCRIBE DISTINCT DO ELSE END EXCEPT FALSE FETCH FOR
    FOREIGN FROM GROUP HAVING IN INITIALLY INTERSECT INTO LAMBDA LATERAL LEADING LIMIT NOT NULL
    OFFSET ON ONLY OR ORDER PIVOT PIVOT_LONGER PIVOT_WIDER PLACING PRIMARY QUALIFY REFERENCES
    RETURNING SELECT SHOW SOME SUMMARIZE SYMMETRIC TABLE THEN TO TRAILING TRUE UNION UNIQUE UNPIVOT
    USING VARIADIC WHEN WHERE WINDOW WITH""".split()
)

_SYMBOLS = """:: := => -> ->> == != <> <= >= << >> || && // ** ^@ @> <@ <-> <=>
    ~~ ~~* ~~~ ~* !~ !~* !~~ !~~*""".split()

_DIGITS = "[0-9]++(?:_[0-9]++)*+"
_TOKEN = re.compile(
    rf"""(?:\s|--[^\n\r]*)*+ (?:
      (?P<escaped>  [eE]'(?:[^'\\]|''|\\.)*+' )
    | (?P<blob>     [xX]'[^']*+' )
    | (?P<string>   [nN]?'(?:[^']|'')*+' )
    | (?P<quoted>   "(?:[^"]|"")*+" )
    | (?P<dollars>  (?P<tag>\$(?:[^\W\d]\w*+)?\$) .*? (?P=tag) )
    | (?P<comment>  /\* )
    | (?P<broken>   [eExX]?' | " | \$(?:[^\W\d]\w*+)?\$ )
    | (?P<number>   (?:{_DIGITS}(?:\.(?:{_DIGITS})?)? | \.{_DIGITS}) (?:[eE][-+]?[0-9_]*+)? )
    | (?P<word>     (?:\w|[^\x00-\x7f\s]) (?:[\w$]|[^\x00-\x7f\s])*+ )
    | (?P<symbol>   {"|".join(map(re.escape, sorted(_SYMBOLS, key=len, reverse=True)))} | . )
    | (?P<end>      ) )""",
    re.VERBOSE | re.DOTALL,
)

_SUBQUERY = "a subquery or a statement"
_UNSUPPORTED = {
    **dict.fromkeys(["SELECT", "WITH", "EXISTS", "VALUES", "PIVOT", "DESCRIBE"], _SUBQUERY),
    **dict.fromkeys(["ANY", "ALL", "SOME"], "ANY or ALL, but after a comparison,"),
    **dict.fromkeys(["?", "$"], "a parameter"),
    "FROM": "a FROM clause",
    "COLLATE": "COLLATE",
    ";": "more than one statement",
}

_MALFORMED = "a string, a quoted name or a comment is malformed or not closed"
_ESCAPE = rb"(?s)''|\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))"
_CONTROLS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


class Tokens:
    """A cursor. `key` and `text` are those of the next token."""

    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.position = 0
        self._keys: list[str] = []
        self._texts: list[str] = []
        self._starts: list[int] = []
        _check_size(sql)
        self._cut()
        self.key = self._keys[0]

    @property
    def text(self) -> str:
        return self._texts[self.position]

    def peek(self, ahead: int = 1) -> str:
        return self._keys[min(self.position + ahead, len(self._keys) - 1)]

    def take(self) -> str:
        """Step over the next token, and give its text."""
        text = self._texts[self.position]
        if self.key != END:
            self.position += 1
            self.key = self._keys[self.position]
        return text

    def accept(self, *keys: str) -> bool:
        """Step over `keys`, if they all come next."""
        end = self.position + len(keys)
        if self.key != keys[0] or tuple(self._keys[self.position : end]) != keys:
            return False
        self.position, self.key = end, self._keys[end]
        return True

    def expect(self, key: str) -> str:
        if self.key != key:
            self.unexpected(key if key[0].islower() else f'"{key}"')
        return self.take()

    def is_name(self, ahead: int = 0) -> bool:
        key = self.peek(ahead)
        return key == QUOTED or key.isidentifier() or not key.isascii() or "$" in key[1:]

    def name(self) -> str:
        if not self.is_name():
            self.unexpected("a name")
        return self.take()

    def unexpected(self, wanted: str) -> NoReturn:
        if self.key in _UNSUPPORTED:
            self.refuse(_UNSUPPORTED[self.key])
        found = self.key if self.key in (STRING, BYTES, END) else f'"{self.text[:40]}"'
        self.fail(f"expected {wanted}, found {found}")

    def refuse(self, what: str, position: int | None = None) -> NoReturn:
        self.fail(f"{what} is not supported: udfkit takes one expression", position)

    def fail(self, problem: str, position: int | None = None) -> NoReturn:
        self._fail_at(self._starts[self.position if position is None else position], problem)

    def _fail_at(self, offset: int, problem: str) -> NoReturn:
        sql = self.sql
        line, line_start = sql.count("\n", 0, offset) + 1, sql.rfind("\n", 0, offset) + 1
        left = max(line_start, offset - 60)
        shown = sql[left : offset + 30].partition("\n")[0]
        shown = "".join(char if char.isprintable() else " " for char in shown)
        place = f"line {line}, column {offset - line_start + 1}"
        raise ParseError(f"{problem} ({place})\n  {shown}\n  {' ' * (offset - left)}^") from None

    def _cut(self) -> None:
        sql = self.sql
        if surrogate := re.search("[\ud800-\udfff]", sql) if not sql.isascii() else None:
            self._fail_at(surrogate.start(), "a lone surrogate is not text")
        end, key = 0, None
        continued: dict[int, list[str]] = {}  # Strings on successive lines are one string.
        while key != END and (token := _TOKEN.match(sql, end)):
            kind = str(token.lastgroup)
            start, end, before = token.start(kind), token.end(), key
            if kind == "comment":
                end = self._skip_comment(start)
                continue
            key, text = self._read(kind, token[kind], start)
            if key == before == STRING and "\n" in sql[token.start() : start]:
                continued.setdefault(len(self._texts) - 1, []).append(text)
            else:
                self._add(key, text, start)
        for position, pieces in continued.items():
            self._texts[position] += "".join(pieces)

    def _skip_comment(self, start: int) -> int:
        """Comments nest."""
        depth = 0
        for mark in re.compile(r"/\*|\*/").finditer(self.sql, start):
            depth += 1 if mark[0] == "/*" else -1
            if not depth:
                return mark.end()
        self._fail_at(start, _MALFORMED)

    def _add(self, key: str, text: str, start: int) -> None:
        self._keys.append(key)
        self._texts.append(text)
        self._starts.append(start)

    def _read(self, kind: str, text: str, start: int) -> tuple[str, str]:
        match kind:
            case "word" | "symbol":
                return text.upper() if text.isascii() else text, text
            case "number":
                return NUMBER, text
            case "string":
                return STRING, text.lstrip("nN")[1:-1].replace("''", "'")
            case "quoted":
                return QUOTED, text[1:-1].replace('""', '"')
            case "blob":
                return BYTES, text[2:-1]
            case "dollars":
                tag = text.index("$", 1) + 1
                return STRING, text[tag:-tag]
            case "escaped":
                try:
                    return STRING, re.sub(_ESCAPE, _unescape, text[2:-1].encode()).decode()
                except UnicodeDecodeError:
                    self._fail_at(start, "the escapes in this string are not UTF-8")
            case "broken":
                self._fail_at(start, _MALFORMED)
        return END, ""


def _unescape(match: re.Match[bytes]) -> bytes:
    hexadecimal, octal, char = match.groups()
    if hexadecimal or octal:
        return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) & 0xFF])
    return _CONTROLS.get(char, char or b"'")


def _check_size(sql: str) -> None:
    limits.check(len(sql), limits.SQL_LENGTH, "the SQL text's length")
    if len(sql) > limits.SQL_TOKENS:
        # A rough count, many times quicker than cutting the text, and in no memory.
        rough = islice(re.finditer(r"(?:'[^']*+')++|[\w.]+|\S", sql), limits.SQL_TOKENS + 1)
        limits.check(sum(1 for _ in rough), limits.SQL_TOKENS, "the SQL text's number of tokens")
