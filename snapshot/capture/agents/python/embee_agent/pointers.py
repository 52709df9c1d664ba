"""Compares lists item by item, by identity, at the speed of comparing memory.

`==` would run the program's `__eq__`, and takes 1 for True. So a list is compared by its *image*,
the bytes of its items' addresses. An image means something only while its items are kept alive.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

_WORD = ctypes.sizeof(ctypes.c_void_p)
# A list's C struct ends with the address of its items and their capacity.
_ITEMS_OFFSET = list.__basicsize__ - 2 * _WORD
_address_at = ctypes.c_size_t.from_address
_bytes_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)

# After a difference, the sequences are taken to be in step again where so many items agree.
_WINDOW = 4
_NEARBY = 8
_MOST_EDITS = 256


def image(items: list[Any]) -> bytes:
    """The addresses in a list that no other thread can change."""
    found: bytes = _bytes_at(_address_at(id(items) + _ITEMS_OFFSET).value, len(items) * _WORD)
    return found


def agreement(old: bytes, at: int, new: bytes, to: int) -> int:
    """How many items agree, from position `at` in one image and position `to` in another."""
    at *= _WORD
    rest = memoryview(new)[to * _WORD :][: len(old) - at]
    if old.startswith(rest, at):
        return len(rest) // _WORD
    # The first `low` items agree, and the first `high` do not.
    low, high = 0, len(rest) // _WORD
    while high - low > 1:
        middle = (low + high) // 2
        if old.startswith(rest[low * _WORD : middle * _WORD], at + low * _WORD):
            low = middle
        else:
            high = middle
    return low


class Edit(NamedTuple):
    """The old items from `start` to `stop` give way to the new ones from `first` to `last`."""

    start: int
    stop: int
    first: int
    last: int


def edits(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """Ascending edits that turn one table into another. A table is an image for each column.

    From `abcdefg` to `acdefgh` they are (1, 2, 1, 1) and (7, 7, 6, 7). Whatever lies between two
    edits has been compared, so a poor guess at where to resume only makes an edit longer.
    """
    columns = list(zip(old, new, strict=True))
    old_end, new_end = len(old[0]) // _WORD, len(new[0]) // _WORD
    found: list[Edit] = []
    at = to = 0
    while True:
        same = min([agreement(before, at, after, to) for before, after in columns])
        at, to = at + same, to + same
        if (at, to) == (old_end, new_end):
            return found
        resumed = _resumption(columns, at, to) if len(found) < _MOST_EDITS else None
        stop, last = resumed or (old_end, new_end)
        found.append(Edit(at, stop, to, last))
        at, to = stop, last


def _resumption(columns: list[tuple[bytes, bytes]], at: int, to: int) -> tuple[int, int] | None:
    """Later positions from which both tables agree for a while, if any are found."""
    old, new = columns[0]
    old_end, new_end = len(old) // _WORD, len(new) // _WORD
    surplus = (old_end - at) - (new_end - to)
    step = 1
    while at < old_end and to < new_end and step < max(old_end - at, new_end - to):
        replaced, removed, added = (at + step, to + step), (at + step, to), (at, to + step)
        guesses = [replaced, removed, added]
        if surplus:
            guesses = [removed, replaced, added] if surplus > 0 else [added, replaced, removed]
        if step > _NEARBY and to + step < new_end:
            wanted = new[(to + step) * _WORD : (to + step + _WINDOW) * _WORD]
            guesses.append((max(old.find(wanted, at * _WORD) // _WORD, at), to + step))
        for stop, last in guesses:
            size = min(_WINDOW, old_end - stop, new_end - last) * _WORD
            if size > 0 and all(
                before.startswith(after[last * _WORD : last * _WORD + size], stop * _WORD)
                for before, after in columns
            ):
                return stop, last
        step *= 2
    return None
