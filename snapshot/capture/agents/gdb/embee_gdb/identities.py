"""The ids of one process's objects.

An object is an address and a kind. It keeps its id until its memory is seen to be freed, so that
the next object there is a new one, and it takes its id along when `realloc` moves it.
"""

from collections.abc import Hashable

Key = tuple[int, Hashable]
Ids = dict[Key, int]

_PAGE_BITS = 10


class Identities:
    """Numbers objects from `first` on, and never uses a number twice."""

    def __init__(self, first: int) -> None:
        self._next = first
        # Changes whenever an object that has an id loses it, or gets another.
        self.version = 0
        # By the page of the address, so that a range can be found without a look at the others.
        self._pages: dict[int, Ids] = {}

    def of(self, key: Key) -> int:
        """An object's id."""
        page = self._pages.setdefault(key[0] >> _PAGE_BITS, {})
        number = page.setdefault(key, self._next)
        self._next += number == self._next
        return number

    def remove(self, block: range) -> Ids:
        """Forgets the objects in a block of memory, and gives their ids."""
        removed = {}
        for number in range(block.start >> _PAGE_BITS, (block.stop >> _PAGE_BITS) + 1):
            page = self._pages.get(number, {})
            for key in [key for key in page if key[0] in block]:
                removed[key] = page.pop(key)
        self.version += bool(removed)
        return removed

    def release(self, ids: Ids) -> None:
        """Forgets those of some objects that still have these ids."""
        for key, number in ids.items():
            page = self._pages.get(key[0] >> _PAGE_BITS, {})
            if page.get(key) == number:
                del page[key]
                self.version += 1

    def restore(self, removed: Ids, distance: int) -> None:
        """Gives ids back to objects that have moved by so many bytes."""
        self.version += bool(removed)
        for (address, kind), number in removed.items():
            moved = address + distance
            self._pages.setdefault(moved >> _PAGE_BITS, {})[moved, kind] = number
