"""Which memory is free, according to glibc's own lists.

An arena of the allocator has these members in a row, and all arenas are linked in a ring:

    top | last_remainder | 127 bins of two pointers | a bit map of 16 bytes | next

`top` is the unused end of the heap. A bin is the head of a circular list of free chunks, and a
chunk starts with four words: the size of the chunk before it, its own size, and its two links. A
bin counts as a chunk of which only the links exist, so an empty bin at address A holds A - 16
twice on a 64-bit machine. The last bin is always empty, and that finds the first arena in a C
library that has no symbols.

Invariant: a range is reported only if its links and both copies of its size agree. A list that is
corrupt, or that another thread is changing, therefore gives too few ranges and never a live one.
"""

import contextlib
import os
import struct
from collections.abc import Iterator

import gdb

from . import mappings
from .memory import PAGE, Memory, Ranges, UnreadableError

_BINS = 127
_BIT_MAP = 16
_MOST_BEFORE_BINS = 128
_FLAG_BITS = 7


class Arenas:
    """The allocator of one program."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._has_searched = False
        # The address of the first arena's first bin. Another allocator has none.
        self._first: int | None = None

    def free_memory(self) -> Ranges:
        """What the selected process has freed and not been given again."""
        blocks: list[range] = []
        with contextlib.suppress(UnreadableError):
            if not self._has_searched:
                self._search()
            for bins in self._ring():
                blocks.extend(self._free_blocks(bins))
        return Ranges(blocks)

    def _search(self) -> None:
        regions = list(mappings.regions())
        heap = [region.addresses for region in regions if region.name == "[heap]"]
        if not heap:
            # The arena is set up at the first allocation, which also makes the heap.
            return
        self._has_searched = True
        data = [region for region in regions if region.is_writable]
        library = [r for r in data if os.path.basename(r.name).startswith(("libc.so", "libc-"))]
        executable = os.readlink(f"/proc/{gdb.selected_inferior().pid}/exe")
        places = library or [region for region in data if region.name == executable]
        found = (bins for region in places for bins in self._candidates(region.addresses))
        self._first = next((b for b in found if any(self._top(b) in part for part in heap)), None)

    def _candidates(self, data: range) -> Iterator[int]:
        """Where the bins would start if an empty one were the last, the highest address first."""
        size, words = self._memory.word_size, self._words(data.start, len(data))
        for last in range(len(words) - 2, 2 * _BINS - 1, -1):
            if words[last] == words[last + 1] == data.start + (last - 2) * size:
                yield data.start + (last - 2 * (_BINS - 1)) * size

    def _ring(self) -> Iterator[int]:
        """The first bin of each arena."""
        bins, seen = self._first, set()
        while bins is not None and bins not in seen:
            seen.add(bins)
            yield bins
            # `next` leads to the start of an arena. How far on its bins are depends on the version.
            length = 2 * _BINS * self._memory.word_size
            start = self._memory.word(bins + length + _BIT_MAP)
            bins = next(self._candidates(range(start, start + length + _MOST_BEFORE_BINS)), None)

    def _top(self, bins: int) -> int:
        return self._memory.word(bins - 2 * self._memory.word_size)

    def _free_blocks(self, bins: int) -> Iterator[range]:
        word, size = self._memory.word, self._memory.word_size
        top = self._top(bins)
        end = top + (word(top + size) & ~_FLAG_BITS)
        if end > top and end % PAGE == 0 and self._memory.is_mapped(end - 1, 1):
            yield range(top + 2 * size, end)
        for index, chunk in enumerate(self._words(bins, 2 * _BINS * size)[::2]):
            head = bins + (2 * index - 2) * size
            if chunk != head:
                yield from self._listed(head, chunk)

    def _listed(self, head: int, chunk: int) -> Iterator[range]:
        """A block starts after its chunk's two sizes. The first belongs to the block before it."""
        size, previous, page = self._memory.word_size, head, self._memory.page
        unpack = struct.Struct(f"<2{self._code()}").unpack_from
        # Each pair of words is aligned, so it lies within one page.
        while chunk != head and not chunk % (2 * size):
            links = chunk + 2 * size
            following, back = unpack(page(links), links % PAGE)
            length = unpack(page(chunk), chunk % PAGE)[1] & -2 * size
            end = chunk + length
            if back != previous or unpack(page(end), end % PAGE)[0] != length:
                return
            yield range(links, end + size)
            previous, chunk = chunk, following

    def _code(self) -> str:
        return "Q" if self._memory.word_size == struct.calcsize("<Q") else "I"

    def _words(self, address: int, length: int) -> tuple[int, ...]:
        count = length // self._memory.word_size
        return struct.unpack(f"<{count}{self._code()}", self._memory.read(address, length))
