"""Compiled regular expressions, against `re`. UDFKIT_FUZZ multiplies the random patterns."""

import keyword
import os
import random
import re

import pytest
from support.harness import Compiled, agrees, check

from udfkit.lower import Refusal

LOG = re.compile(r'"(?P<method>[A-Z]+) (?P<path>\S+) HTTP/[\d.]+" (?P<status>\d{3})( ok)?')
TOKEN = re.compile(r"(?P<number>\d+)|(?P<name>\w+)")
FIRST_TOKEN = TOKEN.match
DATES = [re.compile(r"(?P<y>\d{4})-(\d\d)"), re.compile(r"(\d\d)/(\d\d)/(?P<y>\d+)")]
KEYWORDS = re.compile(rf"\b(?P<word>{'|'.join(keyword.kwlist)}|on|ok)\b(?P<rest>.+?\d)?", re.I)
TEXTS = [
    "",
    'é "GET /ü?x=1 HTTP/1.1" 404 ok',
    '"POST / HTTP/2" ٢٠٠',
    "2024-05, 01/02/03",
    "on 01/02/1999",
    "Straße ſ K k  İi\n",
    "ab, " * 40 + "😀",
]


def match_objects(text: str):
    if not (m := LOG.search(text)):
        return None
    spans = m.span(), m.start("path"), m.end(3), m.span(4), m.lastindex, m.string
    return m[0], m.group("path", 1), m.groups("-"), m.group(len(text) % 6), m.expand(r"\3\4"), spans


def substitutions(text: str):
    return (
        re.sub(r"\D", "", text),
        re.subn(r"(\w)(,)?", r"<\2\g<1>\n>", text, count=30),
        re.sub(r"[k-s]+", lambda m: m[0] + m[0], text, flags=re.I),
        re.sub(r"x*", text, text),
    )


def lists(text: str):
    return (
        re.split(r"(,)?\s+", text, maxsplit=3),
        re.split(r"\b", text),
        re.findall(r"(\d) (/)?  # A comment.", text, re.X | re.A),
        [(m.lastgroup, m.start()) for m in list(TOKEN.finditer(text, 2, 21))],
        re.findall(rb"[\x80-\xff]\W", text.encode()),
    )


def several_patterns(text: str):
    m = DATES[0].match(text) or DATES[1].search(text)
    return m.group("y"), m[2], (word := FIRST_TOKEN(text)) and word[0]


def keywords(text: str):
    m = KEYWORDS.search(text)
    return m and sorted(m.groupdict("").items())


@pytest.mark.parametrize(
    "function", [match_objects, substitutions, lists, several_patterns, keywords]
)
def test_interface(function):
    check(function, [(text,) for text in TEXTS])


def test_neither_long_backtracking_nor_a_deep_stack_is_declined():
    def run(text: str):
        return re.fullmatch(r"(a|aa|b)+", text) is not None

    assert list(map(Compiled(run), ["a" * 33 + "!", "ab" * 100_000])) == [False, True]


def test_too_short_a_text_is_not_searched():
    def run(text: str):
        return re.search(r"(a|aa)+[ab]{200}", text) is not None

    assert Compiled(run)("a" * 199) is False


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("(", "not valid"), (r"(?a:\W)", "flag of its own"), ("(?:(a)|b)*+", "possessive")],
)
def test_refusals(pattern, reason):
    def run(text: str):
        return re.search(pattern, text) is None

    with pytest.raises(Refusal, match=reason):
        Compiled(run)


ATOMS = [*"aaabbc.é ", "ab", "[ab]", "[^a]", "[b-é]", r"\w", r"\W", r"\d", r"\s", r"\S", r"\n", "K"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z", "(?<=a)", r"(?<!\w)", "(?<=(.)b)"]
WRAPPERS = ["(%s)", "(%s)", "(%s)", "(?:%s)", "(?:%s)", "(?>%s)", "(?=%s)", "(?!%s)", "(?i:%s)"]
COUNTS = ["*", "+", "?", "*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}"]


def random_source(rng, depth):
    def item():
        roll = rng.random()
        if roll < 0.1:
            return rng.choice(ANCHORS)
        if roll < 0.17:
            text = rng.choice([r"\1", r"\2", "(?(1)a|b)"])
        elif roll < 0.55 and depth:
            text = rng.choice(WRAPPERS) % random_source(rng, depth - 1)
        else:
            text = rng.choice(ATOMS)
        return text + rng.choice(["", rng.choice(COUNTS) + rng.choice(["", "", "", "?", "?", "+"])])

    sizes = [rng.choice([0, 1, 1, 2, 2, 3]) for _ in range(rng.choice([1, 1, 2, 3]))]
    return "|".join("".join(item() for _ in range(size)) for size in sizes)


def random_pattern(rng):
    while True:
        try:
            flags = rng.choice([0, 0, re.I, re.M, re.S, re.A])
            return re.compile(random_source(rng, 2) or "(", flags)
        except re.error:
            continue


@pytest.mark.parametrize("seed", range(16 * int(os.environ.get("UDFKIT_FUZZ", "1"))))
def test_random_patterns(seed):
    rng = random.Random(seed)
    pattern = random_pattern(rng)

    def searched(text: str):
        return [(m.span(), m.groups(), m.lastindex) for m in pattern.finditer(text)]

    def matched(text: str):
        return (m := pattern.fullmatch(text)) and (m.groups(), m.lastindex)

    function = searched if seed % 4 else matched
    try:
        compiled = Compiled(function)
    except Refusal as refusal:
        assert re.search("possessive|GROUPREF_EXISTS", str(refusal))
        return
    alphabets = ["ab", "abc ", "aAbcéÉ1٣ \nKk😀"]
    texts = ["".join(rng.choices(rng.choice(alphabets), k=rng.randrange(9))) for _ in range(300)]
    assert sum(agrees(compiled, function, (text,)) for text in texts) > 200, pattern


@pytest.mark.parametrize(
    "source",
    [r"(\w+)=(\d+)", r"\b[aé]{2}\s?==1", r"(?:a|1é)+ =", r"[^=]é(?<=aé)1", rb"[a\xc3]+\xa91"],
)
def test_a_false_start_skips_to_the_literal(source):
    pattern, rng = re.compile(source), random.Random(0)

    def spans(text: str):
        return [
            m.span() for m in pattern.finditer(text.encode() if type(source) is bytes else text)
        ]

    texts = ["".join(rng.choices("aaé1 ==", k=rng.randrange(90))) for _ in range(500)]
    assert any(map(spans, texts))
    check(spans, zip(texts))
