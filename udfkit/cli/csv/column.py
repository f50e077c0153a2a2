"""Narrows a CSV column down to the spellings that fit every one of its cells."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from udfkit.cli.csv import spellings
from udfkit.cli.csv.options import CsvOptions
from udfkit.cli.csv.spellings import COMMA, MISSING, RIVALS, Spelling, looks_like_value
from udfkit.cli.matching import SPACES, all_match, may_hold, search, shapes

SAMPLE = 32

# What makes two texts differ unseen: outer spaces, no-break spaces, accents as separate characters.
UNTIDY = r"^\s|\s$|\x{a0}|[\x{300}-\x{36f}]"
UNTIDY_BYTES = {"within": b"\xa0\xcc\xcd", "first": SPACES, "last": SPACES}
TELLING = r"[.,/]|\d-\d"
DATE_NAME = re.compile(r"dat(e|um)|day|time|born|birth|fecha|_(at|on)$", re.IGNORECASE)


class Cell(NamedTuple):
    row: int
    text: str


class Column:
    """What the cells seen so far say of a column. With no spelling left, it is text."""

    def __init__(self, name: str, options: CsvOptions) -> None:
        self.name = name
        self.declared = options.types.get(name.casefold())
        self.spellings = (
            spellings.declared(spellings.parse_type(self.declared))
            if self.declared
            else spellings.inferred()
        )
        self._chosen = f"--decimal {options.decimal}", f"--date-order {options.date_order}"
        for convention in self._chosen:
            self.follow(convention)
        self.sample: list[str] = []  # its first values
        self.misfit: Cell | None = None  # the cell that ruled out the last spelling
        self.telling: Cell | None = None  # the first that rival conventions would read differently
        self.untidy: Cell | None = None  # the first that --clean-text would change
        self.is_blank = True
        self._respelled_by: set[str] = set()  # the decimal marks by which some cell is not plain
        self._may_be_rounded = False
        self._changes_told: set[str] = set()
        self._clean = options.clean_text
        self._nulls = pa.array(["", *options.nulls])
        self._missing = pa.array([*MISSING, *options.nulls])

    @property
    def type(self) -> pa.DataType:
        if not (self.sample or self.declared):
            return pa.null() if self.is_blank else pa.string()
        return self.spellings[0].type if self.spellings else pa.string()

    @property
    def conventions(self) -> set[str]:
        """The conventions that its cells allow, if they depend on one."""
        if not self.telling:
            return set()
        return {spelling.convention for spelling in self.spellings if spelling.convention}

    @property
    def is_nearly_typed(self) -> bool:
        """Whether it is text although it mostly holds numbers or dates."""
        values = [cell for cell in self.sample if looks_like_value(cell)]
        codes = any(cell.isdigit() and cell != "0" and cell[0] == "0" for cell in values)
        return bool(self.misfit) and 2 * len(values) > len(self.sample) and not codes

    @property
    def may_be_serial_dates(self) -> bool:
        """Whether its numbers could be a spreadsheet's count of days."""
        # 1927 to 2064 if the name hints at it, and 2009 to 2036 if not.
        thousands = "[1-5]" if DATE_NAME.search(self.name) else "4"
        serial = re.compile(rf"{thousands}\d{{4}}([.,]\d+)?")
        numeric = self.sample and self.spellings and not self.declared
        return bool(numeric) and all(map(serial.fullmatch, self.sample))

    def follow(self, convention: str) -> None:
        if rival := RIVALS.get(convention):
            self.spellings = [each for each in self.spellings if each.convention != rival]

    def see(self, cells: pa.Array, first_row: int) -> None:
        self.is_blank = self.is_blank and self._text(cells).null_count == len(cells)
        if self.spellings:
            self._narrow(self._values(cells), first_row)
        is_settled = self.spellings or self.untidy or self.declared or self._clean
        if not is_settled and may_hold(cells, **UNTIDY_BYTES):
            self.untidy = _find(UNTIDY, cells, first_row)

    def read(self, cells: pa.Array, as_text: bool) -> pa.Array:
        if self.type == pa.null():
            return pa.nulls(len(cells))
        if as_text or self.type == pa.string():
            return self._text(cells)
        return self.spellings[0].read(self._values(cells))

    def changes(self, cells: pa.Array, values: pa.Array, delimiter: str) -> Iterator[int]:
        """The rows where reading may have changed a value: the column's first of each kind.

        What the user asked for with a flag is no change.
        """
        if self.declared or values.type in (pa.null(), pa.string()):
            return
        convention, told = self.spellings[0].convention, self._changes_told
        # A comma that is also the delimiter may as well make a list.
        mark = "." if convention != COMMA else "," if delimiter != "," else " "
        kinds: dict[str, pa.Array | None] = {}
        if values.null_count and "null" not in told:
            written = _without(pc.utf8_trim_whitespace(cells), self._nulls)
            kinds["null"] = pc.and_(values.is_null(), written.is_valid())
        is_asked = convention in self._chosen
        if mark in self._respelled_by and not is_asked and "respelled" not in told:
            plain = pc.match_substring_regex(self._values(cells), f"^{spellings.PLAIN[mark]}$")
            kinds["respelled"] = pc.invert(plain)
        if self._may_be_rounded and values.type == pa.float64() and "rounded" not in told:
            kinds["rounded"] = spellings.is_rounded(self._values(cells), values)
        found = {kind: pc.index(mask, True).as_py() for kind, mask in kinds.items() if mask}
        new = {kind: row for kind, row in found.items() if row >= 0}
        yield from sorted(set(new.values()))
        self._changes_told |= new.keys()

    def _narrow(self, cells: pa.Array, first_row: int) -> None:
        if not (found := shapes(cells)):
            return
        if len(self.sample) < SAMPLE:
            self.sample += cells.drop_null()[:SAMPLE].to_pylist()
        self._may_be_rounded |= spellings.may_be_rounded(found)
        if self._are_plain_integers(found):
            self.spellings = [each for each in self.spellings if _is_number(each)]
            return
        self._respelled_by |= {
            x for x, plain in spellings.PLAIN.items() if not all_match(found, plain)
        }
        fitting = [each for each in self.spellings if each.fits(cells, found)]
        if not fitting:
            row = max(_first_misfit(each, cells) for each in self.spellings)
            self.misfit = Cell(first_row + row, cells[row].as_py())
        elif not self.telling and any(map(re.compile(TELLING).search, found)):
            self.telling = _find(TELLING, cells, first_row)
        self.spellings = fitting

    def _are_plain_integers(self, found: list[str]) -> bool:
        """The commonest case, which every spelling of a number fits with no need to try it."""
        if self.declared or not any(map(_is_number, self.spellings)):
            return False
        return all_match(found, r"0|-?[1-9]\d{0,17}")

    def _text(self, cells: pa.Array) -> pa.Array:
        if self._clean:
            cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "\xa0", " "))
            cells = _composed(cells)
        return _without(cells, self._nulls)

    def _values(self, cells: pa.Array) -> pa.Array:
        return _without(pc.utf8_trim_whitespace(cells), self._missing)


def _is_number(spelling: Spelling) -> bool:
    return not (pa.types.is_temporal(spelling.type) or pa.types.is_boolean(spelling.type))


def _find(pattern: str, cells: pa.Array, first_row: int) -> Cell | None:
    if (found := search(cells, pattern)) is None:
        return None
    row = pc.index(found, True).as_py()
    return Cell(first_row + row, cells[row].as_py())


def _composed(cells: pa.Array) -> pa.Array:
    if not pc.string_is_ascii(cells).false_count:
        return cells
    return pa.array([unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()], pa.string())


def _without(cells: pa.Array, nulls: pa.Array) -> pa.Array:
    found = pc.is_in(cells, nulls)
    return pc.if_else(found, pa.nulls(1, pa.string())[0], cells) if found.true_count else cells


def _first_misfit(spelling: Spelling, cells: pa.Array) -> int:
    """In a column of text it is the first row, so that is tried first."""
    rows = range(len(cells) if spelling.fits(cells[:1]) else 0)
    return bisect_left(rows, True, key=lambda row: not spelling.fits(cells[: row + 1]))
