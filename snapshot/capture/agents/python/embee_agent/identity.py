"""Numbers objects for a whole run: a number names one object and is never reused.

`id()` is reused as soon as an object dies, so each entry keeps a weak reference that shows the
death. Where the type refuses one, the keeper holds the object until nothing else refers to it.
"""

import itertools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import collector, keeper

# A sweep looks at each entry, so it waits until so many objects have been walked for each.
_WALKS_PER_ENTRY = 8
# So many characters of content are remembered. Later values are numbered by their hash.
_MOST_CONTENT = 1 << 20
_LEAST_HASHED = 1 << 62


class Reference(weakref.ref[Any]):
    """A weak reference of the agent's, which can be told from the program's own."""

    __slots__ = ("number",)
    number: int
    """What its owner knows the object by. In `Identities`, 0 if that died before this collection."""


def is_weakly_known(value: object) -> bool:
    """Whether the program has a weak reference to an object."""
    return any(type(known) is not Reference for known in weakref.getweakrefs(value))


_users = itertools.count()
_cleared: list[Reference] = []
# Bound once, since each object that the agent makes slows the collector.
_on_clearing = _cleared.append


def _expire() -> None:
    while _cleared:
        try:
            _cleared.pop().number = 0
        except IndexError:
            return


collector.before_each.append(_expire)


class Identities:
    """The numbers given out so far."""

    def __init__(self, first: int) -> None:
        self._first, self.next_number = first, itertools.count(first).__next__
        self._weak: dict[int, Reference] = {}
        self.user = next(_users)
        """What the keeper knows these numbers by."""
        self._by_content: dict[str, int] = {}
        self._content_size = self._walked = 0
        self._is_in_garbage = False
        self._unkept: dict[int, tuple[int, object]] | None = None
        keeper.use_accelerator()
        collector.follow()

    @contextmanager
    def walking_garbage(self) -> Iterator[None]:
        """For walks of objects to which the collector has just cleared the references."""
        self._is_in_garbage = True
        try:
            yield
        finally:
            self._is_in_garbage, self._unkept = False, None

    def start_walk(self, is_whole: bool) -> None:
        """Says whether a whole walk comes next, or a shadow's.

        A whole walk of garbage holds only meanwhile an object that it meets for the first time,
        since the keeper would bring the garbage back to life.
        """
        if self._is_in_garbage:
            self._unkept = (self._unkept or {}) if is_whole else None

    def of_weak(self, value: object) -> int:
        """The number of an object that accepts weak references."""
        return self.reference(value).number

    def reference(self, value: object) -> Reference:
        """The reference that has such an object's number."""
        entry = self._weak.get(id(value))
        if entry is not None and entry() is value:
            return entry
        number = entry.number if entry is not None and self._is_in_garbage else 0
        if not number:
            number = self.next_number()
        entry = self._weak[id(value)] = Reference(value, _on_clearing)
        entry.number = number
        return entry

    def of_held(self, value: object) -> int:
        """The number of an object that refuses weak references."""
        if self._unkept is None:
            return keeper.kept.number(value, self.user, self.next_number)
        if (number := keeper.kept.known_number(value, self.user)) is not None:
            return number
        if id(value) not in self._unkept:
            self._unkept[id(value)] = (self.next_number(), value)
        return self._unkept[id(value)][0]

    def of_content(self, content: str) -> int:
        """The one number of all immutable objects with this content.

        Such a value may return at any time, so its entry could never be dropped.
        """
        number = self._by_content.get(content)
        if number is not None:
            return number
        if self._content_size > _MOST_CONTENT:
            return _LEAST_HASHED + hash((self._first, content)) % _LEAST_HASHED
        self._content_size += len(content)
        number = self._by_content[content] = self.next_number()
        return number

    def sweep(self, walked: int) -> None:
        """Forgets dead objects, seldom enough to be linear."""
        keeper.note_walk(walked)
        self._walked += walked + 1
        if self._walked < len(self._weak) * _WALKS_PER_ENTRY or collector.is_running():
            return
        self._walked = 0
        _expire()
        for key in [key for key, entry in self._weak.items() if not entry.number]:
            del self._weak[key]
