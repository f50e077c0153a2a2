"""How far apart two texts are, by code point."""

from udfkit import udf
from udfkit.native import Int64

_WINKLER_THRESHOLD, _WINKLER_PREFIX, _WINKLER_WEIGHT = 0.7, 4, 0.1


def _codes(text: str) -> list[int]:
    return [ord(character) for character in text]


@udf(aliases=["mismatches"])
def hamming(a: str, b: str) -> Int64:
    """The number of positions at which two texts of one length differ.

    >>> hamming("duck", "luck")
    1
    """
    if len(a) != len(b) or not a:
        raise ValueError("the texts must have the same length, and not be empty")
    return sum(x != y for x, y in zip(_codes(a), _codes(b)))


@udf(aliases=["editdist3"])
def levenshtein(a: str, b: str) -> Int64:
    """The fewest insertions, deletions and substitutions that turn `a` into `b`.

    >>> levenshtein("kitten", "sitting")
    3
    """
    targets = _codes(b)
    costs = list(range(len(targets) + 1))
    for source in _codes(a):
        diagonal = costs[0]
        costs[0] = cost = diagonal + 1
        for at, target in enumerate(targets, 1):
            above = costs[at]
            costs[at] = cost = min(min(cost, above) + 1, diagonal + (source != target))
            diagonal = above
    return costs[-1]


@udf
def damerau_levenshtein(a: str, b: str) -> Int64:
    """Like `levenshtein`, where swapping two neighbours is also one edit.

    >>> damerau_levenshtein("duck", "udck")
    1
    """
    # Zhao and Sahni's form, which keeps a few rows and not the whole table.
    targets, far = _codes(b), len(a) + len(b)
    width = len(targets) + 1
    costs, above, earlier = list(range(width)), [far] * width, [far] * width
    # For each column, its last match's row, and the cost one row up and two columns left of that.
    matched_rows, before_match = [-1] * width, [far] * width
    previous = -1
    for row, source in enumerate(_codes(a), 1):
        costs, above, earlier = earlier, costs, above
        costs[0], matched_column = row, 0
        for at, target in enumerate(targets, 1):
            cost = min(min(costs[at - 1], above[at]) + 1, above[at - 1] + (source != target))
            if source == target:
                matched_column, matched_rows[at] = at, row
                before_match[at] = above[at - 2] if at > 1 else far
            elif matched_column and matched_column == at - 1:
                cost = min(cost, before_match[at] + row - matched_rows[at])
            elif matched_column and previous == target:
                cost = min(cost, earlier[matched_column - 1] + at - matched_column)
            costs[at] = cost
        previous = source
    return costs[-1]


@udf
def jaccard(a: str, b: str) -> float:
    """Of the distinct characters in either text, the share that is in both.

    >>> jaccard("duck", "luck")
    0.6
    """
    if not a or not b:
        raise ValueError("the texts must not be empty")
    ours, theirs = set(_codes(a)), set(_codes(b))
    shared = sum(code in theirs for code in ours)
    return shared / (len(ours) + len(theirs) - shared)


def _jaro(a: list[int], b: list[int]) -> float:
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    is_taken, common = [False] * len(a), []
    for at, code in enumerate(b):
        for other in range(max(at - reach, 0), min(at + reach + 1, len(a))):
            if a[other] == code and not is_taken[other]:
                is_taken[other] = True
                common.append(code)
                break
    if not common:
        return 0.0
    in_order = [code for code, taken in zip(a, is_taken) if taken]
    count, swaps = len(common), sum(x != y for x, y in zip(common, in_order)) // 2
    return (count / len(a) + count / len(b) + (count - swaps) / count) / 3


@udf
def jaro_similarity(a: str, b: str, cutoff: float = 0.0) -> float:
    """Jaro's similarity, from 0 to 1. One below `cutoff` gives 0.

    >>> jaro_similarity("duck", "duckdb")
    0.8888888888888888
    """
    similarity = _jaro(_codes(a), _codes(b))
    return similarity if similarity >= cutoff else 0.0


@udf
def jaro_winkler_similarity(a: str, b: str, cutoff: float = 0.0) -> float:
    """Like `jaro_similarity`, with more weight on a shared beginning.

    >>> jaro_winkler_similarity("duck", "duckdb")
    0.9333333333333333
    """
    similarity, shared = _jaro(_codes(a), _codes(b)), 0
    while shared < min(_WINKLER_PREFIX, len(a), len(b)) and a[shared] == b[shared]:
        shared += 1
    if similarity > _WINKLER_THRESHOLD:
        similarity += shared * _WINKLER_WEIGHT * (1 - similarity)
    return similarity if similarity >= cutoff else 0.0
