"""The smaller modules of the standard library, compiled, against CPython's."""

import colorsys
import copy
import csv
import difflib
import email.utils
import fnmatch
import html
import io
import itertools
import os
import random
import shlex
import socket
import statistics
import textwrap
from decimal import Decimal
from http import HTTPStatus
from urllib.parse import unquote_plus

import pytest
from support.harness import DECLINED, Compiled, check

from udfkit.lower import Refusal


def texts(pieces, count, longest=8):
    rng = random.Random(count)
    return [("".join(rng.choices(pieces, k=rng.randint(0, longest))),) for _ in range(count)]


def test_escapes():
    def escaped(text: str):
        return html.unescape(text), html.escape(text), html.escape(text, False), shlex.quote(text)

    pieces = ["&", "&amp", "&#", "&#x", "&notit", "&eacute", ";", "1", "39", "<'é", '"', " "]
    check(escaped, texts(pieces, 2000, 5))


def test_wrapping():
    def wrapped(text: str, width: int):
        return textwrap.wrap(text, width), textwrap.shorten(text, width, placeholder="..")

    pieces = ["a", "word", "élongated", " ", " ", "  ", "-", "--", ".", "\n", "\t"]
    check(wrapped, [(*x, width) for x in texts(pieces, 300, 14) for width in (0, 1, 5, 12)])


def test_a_refusal_inside_a_module_names_the_users_line():
    def split(text: str):
        return shlex.split(text)

    with pytest.raises(Refusal, match=r"shlex.split\(\) is not compiled\n.*test_small_modules"):
        Compiled(split)


def test_similarity():
    def similarity(a: str, b: str):
        return difflib.SequenceMatcher(None, a, b).ratio()

    words = [word for (word,) in texts("aabcé ", 70, 24)]
    check(similarity, itertools.product(words, words))
    assert Compiled(similarity)("a", "a" * 200) is DECLINED


def test_a_line_of_csv():
    def fields(line: str):
        return next(csv.reader([line])), list(csv.reader([line, ""], delimiter=";"))

    pieces = [",", ";", '""', '"a,"', '"é;""b"', "x", " "]
    check(fields, [(x + end,) for (x,) in texts(pieces, 700, 5) for end in ("", "\r\n")], 400)
    check(fields, texts(['"', ",", "a", "\n", "\r"], 1000, 5), 700)


def test_text_as_a_stream():
    def streamed(text: str):
        source, out = io.StringIO(text), io.StringIO()
        header = next(csv.reader(source), None)
        skipped = source.readline()
        sizes = [out.write(line.upper()) for line in source]
        source.write("end")
        return header, skipped, sizes, out.getvalue(), source.getvalue(), out.readline()

    check(streamed, texts(["a", "é,", "\n", "\r\n", "\x0b"], 500))


def test_copies_and_named_encodings():
    def changed(text: str):
        words = unquote_plus(text, encoding="UTF-8").split()
        twin = copy.copy(words)
        twin.append("x")
        return words, twin

    check(changed, texts(["a", "+", "%C3", "%A9"], 100))


def test_globs():
    matches = fnmatch.fnmatchcase if os.name == "nt" else fnmatch.fnmatch

    def globbed(name: str):
        return matches(name, "*a*.csv"), fnmatch.fnmatchcase(name, "[!a]?*")

    check(globbed, texts(["a", "A", "é", ".csv", "/", "\n"], 500, 4))


def test_dates_of_headers():
    def read(text: str):
        return email.utils.parsedate_to_datetime(text).isoformat()

    days = ["Tue, 15 Nov 1994", "1 Jan 2020", "Mon, 30 Feb 2021", "Fri, 00 May 2021"]
    zones = ["GMT", "UT", "UTC", "+0000", "-0000", "-0530", "+0199", "+2400"]
    parts = itertools.product(days, ["08:12:31", "23:59:60"], zones)
    check(read, [(" ".join(each),) for each in parts])


def test_packed_addresses():
    def again(text: str, size: int):
        return socket.inet_ntoa(socket.inet_aton(text)[:size])

    check(again, itertools.product(["10.0.200.3", "0.0.0.0"], [3, 4]))
    assert Compiled(again)("010.1", 4) is DECLINED


def test_colours_statuses_and_digits():
    def colour(r: float, g: float, b: float):
        return colorsys.rgb_to_hsv(r, g, b), colorsys.hls_to_rgb(r, g, b)

    def phrase(code: int):
        return HTTPStatus(code).phrase

    def parts(text: str):
        return Decimal(text).as_tuple()

    check(colour, itertools.product([0.0, 0.3, 0.5, 1.0], repeat=3))
    check(phrase, [(200,), (404,), (511,), (99,)])
    check(parts, [("0",), ("-0.00",), ("2.50",), ("1e5",), ("-" + "9" * 38,)])


def test_order_statistics_and_correlation():
    def middles(data: list[float]):
        commonest = statistics.mode(data), statistics.multimode(data)
        return commonest, statistics.median_low(data), statistics.median_high(data)

    def spread(data: list[float]):
        return statistics.quantiles(data, n=5), statistics.geometric_mean(data)

    def related(data: list[float]):
        other = data[::-1]
        line = statistics.linear_regression(data, other)
        return statistics.covariance(data, other), statistics.correlation(data, other), line

    rng = random.Random(1)
    rows = [(rng.choices([0.1, 1.0, 2.5, 7.0, 1e9], k=size % 9),) for size in range(200)]
    for function in middles, spread, related:
        check(function, rows)
