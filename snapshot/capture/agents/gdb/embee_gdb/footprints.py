"""Tells whether a walk would give what it gave before, from the memory that it read.

A walk is a function of its first objects, of the bytes that it reads, and of whether the pointers
that it follows dangle. Comparing those is far cheaper than decoding every object again.

Pages are compared first. One that differs, as the stack's always does, counts only if the walk read
a byte of it that has changed.
"""

from dataclasses import dataclass

from .memory import PAGE, Memory, UnreadableError


@dataclass
class Footprint:
    """What a walk that met no invalid pointer has read."""

    pages: dict[int, bytes]
    # The address and the size of each read.
    reads: list[tuple[int, int]]
    pointers: list[int]

    def is_unchanged(self, memory: Memory) -> bool:
        """Whether the program's memory, as it is now, would give the same walk."""
        try:
            changed = {at for at, page in self.pages.items() if memory.page(at) != page}
        except UnreadableError:
            return False
        for address, size in self.reads if changed else ():
            offset = address % PAGE
            is_suspect = address - offset in changed or offset + size > PAGE
            if is_suspect and self._differs(memory, address, size):
                return False
        return not memory.has_dangling(self.pointers)

    def _differs(self, memory: Memory, address: int, size: int) -> bool:
        for start in range(address - address % PAGE, address + size, PAGE):
            part = slice(max(address - start, 0), address + size - start)
            if start not in self.pages or memory.page(start)[part] != self.pages[start][part]:
                return True
        return False
