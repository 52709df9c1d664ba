"""Numbers objects for a whole run: a number names one object and is never reused.

`id()` is reused as soon as an object dies, so each entry keeps a weak reference that shows the
death or, where the type refuses one, the object itself until nothing else refers to it.
"""

import sys
import threading
import weakref
from typing import Any

# A sweep may look at this many entries for each object walked since the last one.
_SWEEP_RATIO = 2
_SWEEP_ALWAYS_BELOW = 256


class Reference(weakref.ref[Any]):
    """A weak reference of the agent's, which can be told from the program's own."""

    __slots__ = ()


class Identities:
    """The numbers given out so far."""

    def __init__(self, first: int) -> None:
        self._last = first - 1
        self._weak: dict[int, tuple[int, Reference]] = {}
        self._held: dict[int, tuple[int, object]] = {}
        self._by_content: dict[str, int] = {}
        self._walked = 0
        self._is_release_due = False
        self._releasing = threading.Lock()

    def of_weak(self, value: object) -> int:
        """The number of an object that accepts weak references."""
        entry = self._weak.get(id(value))
        if entry is not None and entry[1]() is value:
            return entry[0]
        self._last += 1
        self._weak[id(value)] = (self._last, Reference(value))
        return self._last

    def of_held(self, value: object) -> int:
        """The number of an object that refuses weak references."""
        entry = self._held.get(id(value))
        if entry is not None:
            return entry[0]
        self._last += 1
        self._held[id(value)] = (self._last, value)
        return self._last

    def of_content(self, content: str) -> int:
        """The one number of all immutable objects with this content."""
        number = self._by_content.get(content)
        if number is None:
            self._last += 1
            number = self._by_content[content] = self._last
        return number

    def holds(self, value: object) -> bool:
        """Whether this table is one of the things that keep an object alive."""
        return id(value) in self._held

    def sweep(self, walked: int) -> None:
        """Forgets dead objects, often enough to free them soon and seldom enough to be linear."""
        self._walked += walked
        size = len(self._weak) + len(self._held)
        if size > _SWEEP_ALWAYS_BELOW and size > self._walked * _SWEEP_RATIO:
            return
        self._walked, self._is_release_due = 0, True
        for key in [key for key, (_, alive) in self._weak.items() if alive() is None]:
            del self._weak[key]

    def release(self) -> None:
        """After a sweep, frees the held objects that nothing else refers to.

        That runs the program's finalisers, which may wait for the program's locks, so the caller
        must hold no lock. A walk in another thread cannot reach these objects.
        """
        if not self._is_release_due or not self._releasing.acquire(blocking=False):
            return
        try:
            self._is_release_due = False
            probe = (0, object())
            only_ours = sys.getrefcount(probe[1])
            # In the order of discovery, so that a container goes before what only it refers to.
            for key in list(self._held):
                if sys.getrefcount(self._held[key][1]) <= only_ours:
                    del self._held[key]
        finally:
            self._releasing.release()
