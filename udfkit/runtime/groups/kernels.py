"""The compiled loops that number, sort and move rows. Row numbers have 32 bits."""

from ctypes import c_int32, c_int64
from typing import Any

from udfkit.lower import stack
from udfkit.lowlevel.intrinsics import (
    below,
    fill,
    keep_bits,
    leading_zeros,
    least,
    most,
    move,
    multiply_high,
    prefetch,
    shift_down,
    unlikely,
)
from udfkit.lowlevel.task import spend

__udfkit_unchecked__ = True

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_AHEAD = 48
"""Rows by which a prefetch comes before its use."""
_CACHED_BITS = 17
"""A table of more slots than this many bits count is worth prefetching."""
_FEW = 24
"""So many rows are sorted by insertion."""
_DIGIT_BITS = 11


def _slot_of(word: int, bits: int) -> int:
    return shift_down((word ^ shift_down(word, 32)) * _GOLDEN, 64 - bits)


def number(
    words: Any, start: int, ids: Any, slots: Any, bits: int, keys: Any, firsts: Any, tally: Any
) -> None:
    """Give each word the number of the first that equals it, until the table is half full.

    `tally` has the counts of `keys` and of `words`. It is left with the new one, and the rows done.
    """
    row, count, rows, mask = 0, tally[0], tally[1], (1 << bits) - 1
    while row < rows and count <= mask >> 1:
        if bits > _CACHED_BITS:
            prefetch(slots + _slot_of(words[least(row + 2 * _AHEAD, rows - 1)], bits))
            prefetch(keys + slots[_slot_of(words[least(row + _AHEAD, rows - 1)], bits)] - 1)
        word = words[row]
        at = _slot_of(word, bits)
        while unlikely((found := slots[at]) != 0 and keys[found - 1] != word):
            at = at + 1 & mask
        if unlikely(found == 0):
            keys[count], firsts[count] = word, start + row
            slots[at] = found = count = count + 1
        ids[row] = found - 1
        row += 1
    tally[0], tally[1] = count, row


def number_near(
    words: Any, start: int, ids: Any, low: int, slots: Any, firsts: Any, tally: Any
) -> None:
    """Like `number`, for words so close that each from `low` on has a slot of its own."""
    row, count, rows = 0, tally[0], tally[1]
    while row < rows:
        if count >> _CACHED_BITS:
            prefetch(slots + (words[least(row + _AHEAD, rows - 1)] - low))
        if unlikely((found := slots[words[row] - low]) == 0):
            firsts[count] = start + row
            slots[words[row] - low] = found = count = count + 1
        ids[row] = found - 1
        row += 1
    tally[0] = count


def _eight_bytes(data: Any, at: int, end: int, limit: int) -> int:
    """Those from `at` on, but none from `end` on. Nothing is read past `limit`."""
    if unlikely(at + 8 > limit):
        word = 0
        while end > at:
            word, end = word << 8 | data[end - 1], end - 1
        return word
    return keep_bits((data + at).view(c_int64)[0], 8 * least(end - at, 8))


def hash_texts(offsets: Any, data: Any, limit: int, rows: int, words: Any) -> None:
    row = 0
    while row < rows:
        at, end = offsets[row], offsets[row + 1]
        word = (end - at) * _GOLDEN
        while at < end:
            word ^= _eight_bytes(data, at, end, limit)
            word, at = word * _GOLDEN ^ multiply_high(word, _GOLDEN), at + 8
        words[row] = word
        row += 1


def compare_texts(
    offsets: Any,
    data: Any,
    limit: int,
    rows: int,
    ids: Any,
    their_offsets: Any,
    their_data: Any,
    their_limit: int,
    differs: Any,
) -> None:
    """Set `differs` unless each text equals the one of theirs that its id names."""
    row = difference = 0
    while row < rows and not difference:
        at, end = offsets[row], offsets[row + 1]
        their, their_end = their_offsets[ids[row]], their_offsets[ids[row] + 1]
        difference = end - at ^ their_end - their
        while at < end and not difference:
            own = _eight_bytes(data, at, end, limit)
            difference = own ^ _eight_bytes(their_data, their, their_end, their_limit)
            at, their = at + 8, their + 8
        row += 1
    if difference:
        differs[0] = 1


def fold(
    step: Any, values: Any, kept: Any, blank: Any, ids: Any, rows: int, totals: Any, running: Any
) -> None:
    """Take each value into its group's total, and note that total in `running` if there is one.

    If there are flags of those that are `kept`, `blank` stands for the rest.
    """
    row, width, other = 0, 2 if step is add_wide else 1, blank[0]
    while row < rows:
        total, value = totals + ids[row] * width, values[row]
        step(total, value if kept is None or kept[row] else other)
        if running is not None:
            running[row * width] = total[0]
            running[row * width + width - 1] = total[width - 1]
        row += 1


def slide(step: Any, values: Any, starts: Any, ends: Any, rows: int, front: Any, out: Any) -> None:
    """The total of each frame that has values, in the way of `sliding`.

    `front` holds the total of none, that of the back, and then those from each value of the front.
    """
    row = middle = reached = known = 0
    while row < rows:
        first, end = starts[row], ends[row]
        if first < end and (end < reached or not below(middle - first - 1, known)):
            total, at, known = front + 2, end, end - first
            total[0] = front[1] = front[0]
            while at > first:
                at -= 1
                step(total, values[at])
                total[1], total = total[0], total + 1
            middle = reached = end
        while first < end and reached < end:
            step(front + 1, values[reached])
            reached += 1
        out[row] = front[middle - first + 1 if first < end else 0]
        step(out + row, front[1])
        row += 1


def add(total: Any, value: Any) -> None:
    total[0] += value


def add_wide(total: Any, value: int) -> None:
    """To a total of two words."""
    total[0] = low = total[0] + value
    total[1] += below(low, value) + (value >> 63)


def keep_least(total: Any, value: Any) -> None:
    """NaN is the greatest, as in SQL."""
    so_far = total[0]
    total[0] = value if (value < so_far) | (so_far != so_far) else so_far


def keep_most(total: Any, value: Any) -> None:
    so_far = total[0]
    total[0] = value if (value > so_far) | (value != value) else so_far


def _look_ahead(ids: Any, row: int, stop: int, table: Any, groups: int) -> None:
    if groups >> _CACHED_BITS:
        prefetch(table + ids[least(row + _AHEAD, stop - 1)])


def count(ids: Any, start: int, stop: int, sizes: Any, groups: int) -> None:
    """Add up the rows of each group."""
    while start < stop:
        _look_ahead(ids, start, stop, sizes, groups)
        sizes[ids[start]] += 1
        start += 1


def count_up(target: Any, start: int, stop: int) -> None:
    while start < stop:
        target[start] = start
        start += 1


def place(ids: Any, start: int, stop: int, cursors: Any, groups: int, places: Any) -> None:
    """Give each row the next free place of its group."""
    while start < stop:
        _look_ahead(ids, start, stop, cursors, groups)
        group = ids[start]
        at = cursors[group]
        places[start], cursors[group] = at, at + 1
        start += 1


def scatter(values: Any, places: Any, rows: int, target: Any) -> None:
    row = 0
    while row < rows:
        prefetch(target + places[least(row + _AHEAD, rows - 1)])
        target[places[row]] = values[row]
        row += 1


def gather(values: Any, places: Any, start: int, stop: int, target: Any) -> None:
    while start < stop:
        prefetch(values + places[least(start + _AHEAD, stop - 1)])
        target[start] = values[places[start]]
        start += 1


def invert(places: Any, start: int, stop: int, target: Any) -> None:
    """Write part of the inverse of a permutation."""
    while start < stop:
        prefetch(target + places[least(start + _AHEAD, stop - 1)])
        target[places[start]] = start
        start += 1


def sort(words: Any, rows: Any, offsets: Any, groups: int, spare: Any, spare_rows: Any) -> None:
    """Sort each group's words, and its rows with them. Equal words keep their order."""
    group = 0
    while group < groups:
        start, size = offsets[group], offsets[group + 1] - offsets[group]
        if size > _FEW:
            _distribute(words + start, rows + start, size, spare, spare_rows)
        _insert(words + start, rows + start, size)
        group += 1


def _distribute(words: Any, rows: Any, size: int, spare: Any, spare_rows: Any) -> None:
    """A radix sort from the highest bit that varies, which stops at runs of a few rows."""
    spend(size)
    low = high = words[0]
    at, falls = 1, 0
    while at < size:
        low, high = least(low, words[at]), most(high, words[at])
        falls += words[at] < words[at - 1]
        at += 1
    if falls == 0:
        return
    bits = least(65 - leading_zeros(size), _DIGIT_BITS)
    shift, ends = most(64 - leading_zeros(high - low) - bits, 0), stack(4 << _DIGIT_BITS)
    fill(ends, 0, 4 << bits)
    ends, at = ends.view(c_int32), 0
    while at < size:
        ends[shift_down(words[at] - low, shift)] += 1
        at += 1
    digit = start = largest = 0
    while digit < 1 << bits:
        held = ends[digit]
        ends[digit], start, largest = start, start + held, most(largest, held)
        digit += 1
    at = 0
    while at < size:
        digit = shift_down(words[at] - low, shift)
        to = ends[digit]
        spare[to], spare_rows[to], ends[digit] = words[at], rows[at], to + 1
        at += 1
    move(words, spare, 8 * size)
    move(rows, spare_rows, 4 * size)
    digit = start = 0
    while largest > _FEW and digit < 1 << bits:
        if ends[digit] - start > _FEW:
            _distribute(words + start, rows + start, ends[digit] - start, spare, spare_rows)
        start = ends[digit]
        digit += 1


def _insert(words: Any, rows: Any, size: int) -> None:
    at = 1
    while at < size:
        word, row, to = words[at], rows[at], at
        while to > 0 and words[to - 1] > word:
            words[to], rows[to] = words[to - 1], rows[to - 1]
            to -= 1
        words[to], rows[to] = word, row
        at += 1


def step(offsets: Any, first: int, last: int, edges: Any, distance: int) -> None:
    """For each place from `first` on, the one at a distance from it, kept within its group.

    `offsets` starts at the group of the first place.
    """
    at = first
    while at < last:
        start, end, offsets = offsets[0], offsets[1], offsets + 1
        while at < least(end, last):
            edges[at - first] = least(most(at + distance, start), end)
            at += 1


def search(
    offsets: Any, first: int, last: int, edges: Any, words: Any, targets: Any, is_end: int
) -> None:
    """Like `step`: the first place of its group whose word reaches its target, or else passes it.

    Targets mostly rise, but a month before 31 March may be earlier than one before 30 March.
    """
    at = first
    while at < last:
        edge = start = offsets[0]
        end, offsets = offsets[1], offsets + 1
        while at < least(end, last):
            while edge < end and _is_before(words[edge], targets[at], is_end):
                edge += 1
            while edge > start and not _is_before(words[edge - 1], targets[at], is_end):
                edge -= 1
            edges[at - first] = edge
            at += 1


def _is_before(word: int, target: int, is_end: int) -> bool:
    return word <= target if is_end else word < target
