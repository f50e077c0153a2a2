"""The boundaries of graphemes, by the rules of Unicode's annex 29."""

import unicodedata

OTHER, CONTROL, PREPEND, SPACING, FLAG, PICTURE, CONSONANT = range(7)
EXTEND, LINKER, JOINER = range(7, 10)
LEADING, VOWEL, TRAILING, OPEN_SYLLABLE, CLOSED_SYLLABLE = range(10, 15)

_EXCEPTIONS = {
    PREPEND: """600-605 6DD 70F 890-891 8E2 D4E 110BD 110CD 111C2-111C3 1193F 11941 11A3A
        11A84-11A89 11D46""",
    EXTEND: """9BE 9D7 B3E B57 BBE BD7 CC2 CD5-CD6 D3E D57 DCF DDF 1B35 200C 302E-302F FF9E-FF9F
        1133E 11357 114B0 114BD 115AF 11930 1D165 1D16E-1D172 1F3FB-1F3FF E0020-E007F""",
    SPACING: "E33 EB3",
    OTHER: """102B-102C 1038 1062-1064 1067-106D 1083 1087-108C 108F 109A-109C 1A61 1A63-1A64 AA7B
        AA7D 11720-11721""",
    JOINER: "200D",
    LINKER: "94D 9CD ACD B4D C4D D4D",
    CONSONANT: """915-939 958-95F 978-97F 995-9A8 9AA-9B0 9B2 9B6-9B9 9DC-9DD 9DF 9F0-9F1 A95-AA8
        AAA-AB0 AB2-AB3 AB5-AB9 AF9 B15-B28 B2A-B30 B32-B33 B35-B39 B5C-B5D B5F B71 C15-C28 C2A-C39
        C58-C5A D15-D3A""",
    LEADING: "1100-115F A960-A97C",
    VOWEL: "1160-11A7 D7B0-D7C6",
    TRAILING: "11A8-11FF D7CB-D7FB",
    FLAG: "1F1E6-1F1FF",
    PICTURE: """A9 AE 203C 2049 2122 2139 2194-2199 21A9-21AA 231A-231B 2328 2388 23CF 23E9-23F3
        23F8-23FA 24C2 25AA-25AB 25B6 25C0 25FB-25FE 2600-2605 2607-2612 2614-2685 2690-2705
        2708-2712 2714 2716 271D 2721 2728 2733-2734 2744 2747 274C 274E 2753-2755 2757 2763-2767
        2795-2797 27A1 27B0 27BF 2934-2935 2B05-2B07 2B1B-2B1C 2B50 2B55 3030 303D 3297 3299
        1F000-1F0FF 1F10D-1F10F 1F12F 1F16C-1F171 1F17E-1F17F 1F18E 1F191-1F19A 1F1AD-1F1E5
        1F201-1F20F 1F21A 1F22F 1F232-1F23A 1F23C-1F23F 1F249-1F3FA 1F400-1F53D 1F546-1F64F
        1F680-1F6FF 1F774-1F77F 1F7D5-1F7FF 1F80C-1F80F 1F848-1F84F 1F85A-1F85F 1F888-1F88F
        1F8AE-1F8FF 1F90C-1F93A 1F93C-1F945 1F947-1FAFF 1FC00-1FFFD""",
}
"""The code points whose kind does not follow from their general category."""

_RANGES = sorted(
    (int(span.partition("-")[0], 16), int(span.rpartition("-")[2], 16), kind)
    for kind, spans in _EXCEPTIONS.items()
    for span in spans.split()
)


def _kind(character: str) -> int:
    code, low, high = ord(character), 0, len(_RANGES)
    if 0xAC00 <= code <= 0xD7A3:
        return CLOSED_SYLLABLE if (code - 0xAC00) % 28 else OPEN_SYLLABLE
    while low < high:
        first, last, kind = _RANGES[middle := (low + high) // 2]
        if first <= code <= last:
            return kind
        low, high = (low, middle) if code < first else (middle + 1, high)
    category = unicodedata.category(character)
    if category[0] == "M":
        return SPACING if category == "Mc" else EXTEND
    return CONTROL if category in ("Cc", "Cf", "Zl", "Zp") else OTHER


def _joins(before: int, after: int) -> bool:
    """The rules that look at two neighbours alone."""
    if CONTROL in (before, after):
        return False
    if before == PREPEND or after in (EXTEND, LINKER, JOINER, SPACING):
        return True
    if before == LEADING:
        return after in (LEADING, VOWEL, OPEN_SYLLABLE, CLOSED_SYLLABLE)
    if before in (VOWEL, OPEN_SYLLABLE):
        return after in (VOWEL, TRAILING)
    return before in (TRAILING, CLOSED_SYLLABLE) and after == TRAILING


def graphemes(text: str) -> list[str]:
    """As in DuckDB, text that is all ASCII has one for each byte, even in a CR LF."""
    data, is_ascii, found = text.encode(), text.isascii(), []
    start, at, before = 0, 0, CONTROL
    # The kind that the marks since then extend, and whether one of those is a linker.
    base, is_linked = OTHER, False
    for character in text:
        kind = CONTROL if is_ascii else _kind(character)
        is_pair = kind == base and (
            (kind == FLAG == before)
            or (kind == PICTURE and before == JOINER)
            or (kind == CONSONANT and is_linked)
        )
        is_line_end = not is_ascii and character == "\n" and data[start:at] == b"\r"
        if at and not (is_pair or is_line_end or _joins(before, kind)):
            found.append(data[start:at].decode())
            start = at
        if kind in (EXTEND, LINKER, JOINER):
            is_linked |= kind == LINKER
        else:
            base, is_linked = OTHER if is_pair and kind == FLAG else kind, False
        before, at = kind, at + len(character.encode())
    if text:
        found.append(data[start:].decode())
    return found
