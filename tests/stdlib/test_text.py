"""The compiled methods of str and bytes, against CPython on generated text."""

import functools
import random
import re
import unicodedata

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.harness import Compiled, agrees, check

from udfkit.lower import from_source

# Each group is one compiled function of s, t (both str, or both bytes) and the integers i and j.
BOTH = {
    "sequence": "s[i]; s[i:]; s[:j]; s[i:j]; s[::-1]; s[i:j:2]; s[i::j]; list(reversed(s)); len(s)",
    "order": "s < t; s <= t; s > t; s >= t; s != t; s * (i % 5 - 1); 2 * t; ord(t)",
    "search": """t in s; s.find(t); s.rfind(t, i); s.index(t, i, j); s.rindex(t); s.count(t)
        s.count(t, i, j); s.count(b'a', i);
        s.find(b'ab', i); s.rfind(b'a'); s.rfind(b'abab'); t in b'ab,'""",
    "ends": """s.startswith(t); s.endswith(t, i, j); s.startswith((b'a', t), i); s.removeprefix(t)
        s.removesuffix(t); s.strip(); s.lstrip(t); s.rstrip(b'a '); s.strip(t); s.rstrip()""",
    "split": """s.split(); s.split(None, i); s.rsplit(maxsplit=i); s.split(t); s.rsplit(t, i)
        s.split(b',', i); s.splitlines(); s.splitlines(True); s.partition(t); s.rpartition(b',')""",
    "split item": """s.split(t)[0]; s.split(t)[1]; s.split(b'a')[2]; s.split(t)[-1]; s.split(t)[-2]
        s.split(t, i)[1]; s.split(b'a', i)[-1]; s.split(None, 1)[0]; s.split(t)[True]
        s.split()[0]; s.split()[2]; s.split(None, i)[1]; s.split()[-1]; s.rsplit(t, 1)[-1]
        s.rsplit(t, i)[0]; s.rsplit(t, i)[-2]; s.rsplit(t)[0]; s.rsplit(t, 1)[1]""",
    "build": """t.join(s.split()); b''.join(w.upper() for w in s.split(b'a')); t.join((s, s, t))
        s.replace(t, b'xy'); s.replace(b'a', t, i); s.replace(b'', t, j)""",
    "case": "s.lower(); s.upper(); s.title(); s.swapcase(); s.capitalize()",
    "class": """t.isalnum(); t.isalpha(); t.isdigit(); t.isspace(); t.islower(); t.isupper()
        t.istitle(); s.isascii(); s.isalpha(); s.islower(); s.title().istitle()""",
    "pad": """s.ljust(i); s.rjust(i, t); s.center(i); s.center(j, b'*'); s.zfill(i)
        (b'-' + t).zfill(i); s.expandtabs(); s.expandtabs(i)""",
}
TEXT = {
    "encode": """s.encode('ascii'); s.encode('ascii', 'ignore'); s.encode('latin-1', 'replace')
        s.encode('cp1252', 'backslashreplace'); s.encode('ascii', errors='xmlcharrefreplace')
        s.encode('utf-16'); s.encode('utf-32-be'); bytes(s, 'utf-8-sig'); s.encode(errors='ignore')
        s.encode('utf-16-be').decode('utf-16-be'); s.encode('utf-32').decode('utf-32')
        bytes.fromhex(s); bytes.fromhex(s.encode().hex(' ').upper())""",
    "unicodedata": """normalize('NFC', s); normalize('NFD', s); normalize('NFKC', s)
        normalize('NFKD', s); [(category(c), combining(c)) for c in s]; category(t)""",
    "translate": """s.translate(str.maketrans('ab', 'ba', ', '))
        s.translate(str.maketrans(t, t[::-1]))
        s.translate(str.maketrans({'a': 'é!', 'ß': None, 'b': 66}))""",
    "unicode": """s.casefold(); t.isdecimal(); t.isnumeric(); t.isprintable(); t.isidentifier()
        chr(i * 211); chr(j * j * j * 3); s.strip('é '); s.find('é'); '-'.join(s)""",
}
BYTES = {
    "numbers": """i in s; s.find(i + 60); bytes(i); bytes([i, j]); bytes(c ^ 1 for c in s); s.hex()
        s.hex(':', i); s.translate(None, t); s.translate(bytes.maketrans(t, t[::-1]), b'a')""",
    "decode": """s[i:j].decode(); (s[:i] + t[j:]).decode(errors='replace'); str(s, 'latin-1')
        s[::2].decode('utf8', 'backslashreplace'); s[::-1].decode('utf-8-sig', 'ignore')
        s.decode('ascii'); s.decode('cp1252', 'replace'); s.decode('utf-16'); s.decode('cp037')""",
}

ALPHABETS = ["ab", "ab, \n\r\t", "aB1_ '\x1c\0", "aé ,ßΣσİǅŉ\u0301\u0323.²٣\x85\u2028\u3000한ᅡᆨ東😀"]
texts = st.one_of(
    *(st.text(alphabet, max_size=size) for alphabet in ALPHABETS for size in (3, 12)),
    *(st.text(alphabet, min_size=30, max_size=140) for alphabet in ALPHABETS),
    st.text(max_size=6),
)
integers = st.integers(-6, 6) | st.integers(-70, 70)


@functools.cache
def compiled_group(expressions, kind):
    """A function whose first argument picks one of the expressions."""
    if kind is str:
        expressions = re.sub(r"(?<![\w'])b(?=')", "", expressions)
    cases = [case.strip() for case in expressions.replace("\n", ";").split(";")]
    lines = [f"def group(k: int, s: {kind.__name__}, t: {kind.__name__}, i: int, j: int):"]
    lines += [f"    if k == {k}: return {case}" for k, case in enumerate(cases)]
    function = from_source("\n".join(lines), vars(unicodedata) | {"__name__": "cases"})
    return cases, function, Compiled(function)


GROUPS = [
    pytest.param(expressions, kind, id=f"{kind.__name__}-{name}")
    for kind, own in ((str, TEXT), (bytes, BYTES))
    for name, expressions in (BOTH | own).items()
]


@pytest.mark.parametrize(("expressions", "kind"), GROUPS)
@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(s=texts, t=texts, i=integers, j=integers)
@example(s="", t="", i=0, j=0)
@example(s="ΑΣ ΑΣ'Α Σ α.Σ\u0301", t="Σ", i=1, j=-1)
@example(s="a" * 90 + "b" + "a" * 90, t="a" * 40 + "b" + "a" * 40, i=0, j=200)
def test_agrees_with_cpython(expressions, kind, s, t, i, j):
    cases, function, compiled = compiled_group(expressions, kind)
    for pair in (s, t), (s, s[i:j]), (s, s[:1]), (t, s[-1:]):
        args = pair if kind is str else [text.encode() for text in pair]
        for k, case in enumerate(cases):
            assert agrees(compiled, function, (k, *args, i, j)) or case.startswith("chr"), case


def test_a_hostile_search_is_linear():
    def search(size: int):
        text, needle = "a" * size, "a" * (size // 4) + "b" + "a" * (size // 4)
        return text.find(needle), (text + needle).find(needle), (needle + text).rfind(needle)

    check(search, [(200,)])
    # CPython's own rfind would take hours.
    assert Compiled(search)(4_000_000) == (-1, 4_000_000, 0)


def test_tables_hold_for_every_character():
    def properties(text: str):
        forms = (unicodedata.normalize("NFKD", text), unicodedata.normalize("NFC", text))
        forms += (unicodedata.normalize("NFC", forms[0]), text.upper(), text.lower(), text.title())
        return forms, bytes(c.isalpha() + 2 * c.isupper() + 4 * c.isspace() for c in text)

    assigned = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    check(properties, [("".join(assigned),), ("Σ".join(assigned[::7]) + "\U0010ffff",)])


def _around_windows(alphabet):
    rng = random.Random(0)
    sizes = [0, 1, 2, 5, 31, 32, 33, 63, 64, 65, 96, 97, 127, 128, 129, 200]
    letters = (rng.sample(alphabet, rng.randint(1, len(alphabet))) for _ in range(60))
    return [("".join(rng.choices(some, k=size)),) for some in letters for size in sizes]


def test_a_split_that_is_only_counted_indexed_or_gone_through():
    def pieces(text: str):
        at = len(text) % 7 - 3
        counts = len(text.split("/")), len(text.split()), len(text.split("/ ", 2))
        sizes = [len(piece) for piece in text.split("/")]
        return counts, sizes, text.split(), text.split("/"), text.split("/")[-1], at

    def second(text: str):
        return text.split("/")[1], text.split("/")[-2]

    def chosen(text: str):
        at = len(text) % 7 - 3
        return text.split("/")[at], text.split("/", 2)[at], text.encode().split(b"/")[15]

    for function in pieces, second, chosen:
        check(function, _around_windows("aaaaaaaaab/ \x1cé"))


def test_loops_that_pass_over_most_characters():
    def tallied(text: str):
        vowels, last = 0, ""
        for char in text:
            if char in "aeé" or char.isdigit():
                vowels += 1
        for seen in text:
            if seen == "/":
                last += seen
        for each in text:
            if each != last[:1]:
                last = each
        for kept in text:
            if kept == "a":
                break
        else:
            kept = "-"
        digits = "".join(c for c in text if c.isdigit())
        return vowels, last, kept, digits, sum(1 for c in text if c != " "), len([c for c in text])

    def failing(text: str):
        return [c for c in text if int(c) > 2]

    check(tallied, _around_windows("ab/ 1é٣"))
    check(failing, _around_windows("1237a"))


def test_sums_of_tests():
    class Scale:
        def is_worth(self, c):
            return 2 if c == "a" else c == "b"

    scale = Scale()

    def summed(text: str):
        plain = sum(c.isdigit() for c in text), sum([c in "aé" or not c.isalpha() for c in text])
        nested = sum(c == d for c in text if c != " " for d in "ab")
        return plain, nested, sum(scale.is_worth(c) for c in text)

    def failing(text: str):
        return sum(int(c) > 2 for c in text)

    check(summed, _around_windows("ab/ 1é٣"))
    check(failing, _around_windows("1237a"))


def test_one_byte_replaced_and_ends_stripped():
    def cleaned(text: str):
        return text.replace(" ", "-"), text.strip(), text.rstrip("a "), text.isascii()

    check(cleaned, _around_windows("a  \té"))
