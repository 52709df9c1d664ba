"""Finds which of many objects have changed, with a few calls into C for each few hundred.

`gc.get_referents` lists what objects refer to, however it was written there. The scanner keeps
that list, and compares it with a new one. Since the list leaves out a dict's string keys, those go
in a second one. For a node with the attributes `key` and `next`, the two hold

    its dict, its class, 7, the next node, a mark      and      "key", "next".

Where a dict has a version, that is compared instead of its keys and values.
"""

import bisect
import gc
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from . import pointers, versions
from .probes import Probe

_BLOCK_SIZE = 512

_Key = TypeVar("_Key")
_Reader = Callable[[Iterable[Any]], list[Any]]


def _referents(objects: Iterable[Any]) -> list[Any]:
    return gc.get_referents(*objects)


def _items(iterables: Iterable[Any]) -> list[Any]:
    return list(itertools.chain.from_iterable(iterables))


class _Track:
    """One list for a block of objects, in which each has a segment that its sources give."""

    def __init__(self, read: _Reader) -> None:
        self._read = read
        self._sources: list[tuple[Any, ...]] = []
        self._all_sources: tuple[Any, ...] = ()
        self._ends: list[int] = []
        # Held, so that no address in the image can come to mean another object.
        self._held: list[Any] = []
        self._image: bytes | None = b""

    def put(self, index: int, sources: tuple[Any, ...]) -> None:
        """Sets the sources of a segment, or of a new last one, and reads them."""
        segment = self._read(sources)
        if index == len(self._ends):
            self._sources.append(sources)
            self._held += segment
            self._ends.append(len(self._held))
            if self._image is not None and index:
                self._all_sources += sources
                self._image += pointers.image(segment)
                return
        else:
            self._sources[index] = sources
            self._held[self._start(index) : self._ends[index]] = segment
            self._resize(index, len(segment))
        self._image = None

    def _start(self, index: int) -> int:
        return self._ends[index - 1] if index else 0

    def _resize(self, index: int, length: int) -> None:
        if growth := self._start(index) + length - self._ends[index]:
            self._ends[index:] = [end + growth for end in self._ends[index:]]

    def changed(self, known: Sequence[int] = ()) -> Sequence[int]:
        """Reads all the sources again, and gives the segments that differ, in order.

        Those that are `known` to differ are among them. That tells which segment has grown where
        no mark stands between two.
        """
        if self._image is None:
            self._all_sources = tuple(itertools.chain.from_iterable(self._sources))
            self._image = pointers.image(self._held)
        if not self._all_sources:
            return known
        now = self._read(self._all_sources)
        old, new = self._image, pointers.image(now)
        if old == new:
            for index in known:
                self._resize(index, len(self._read(self._sources[index])))
            return known
        found = self._locate(old, new, known)
        self._held, self._image = now, new
        if self._ends[-1] == len(now):
            return found
        segments = [self._read(sources) for sources in self._sources]
        self._ends = list(itertools.accumulate(map(len, segments)))
        self._held, self._image = _items(segments), None
        return range(len(segments))

    def _locate(self, old: bytes, new: bytes, known: Sequence[int]) -> list[int]:
        """Moves the ends to where they are in the new image, and gives the segments that differ."""
        old_ends, found = self._ends[:], list[int]()
        index = at = to = 0
        while index < len(old_ends):
            differing = bisect.bisect_right(old_ends, at + pointers.agreement(old, at, new, to))
            index = min([differing, *(other for other in known if other >= index)])
            if index == len(old_ends):
                break
            found.append(index)
            self._resize(index, len(self._read(self._sources[index])))
            at, to, index = old_ends[index], self._ends[index], index + 1
        return found


class _Versions:
    """The versions of the dicts of a block of objects."""

    def __init__(self) -> None:
        # Each dict with the index of its object, and its version at the last scan.
        self._tables: list[dict[Any, Any]] = []
        self._owners: list[int] = []
        self._versions: tuple[int, ...] = ()
        self._read: Callable[[], tuple[int, ...]] | None = None

    def put(self, index: int, tables: tuple[dict[Any, Any], ...]) -> None:
        """Sets the dicts of an object, and reads their versions."""
        start = bisect.bisect_left(self._owners, index)
        stop = bisect.bisect_right(self._owners, index, start)
        if tables or stop > start:
            self._tables[start:stop] = tables
            self._owners[start:stop] = [index] * len(tables)
            known = self._versions
            self._versions = known[:start] + tuple(map(versions.of, tables)) + known[stop:]
            self._read = None

    def changed(self) -> Iterable[int]:
        """The objects with a dict that has changed since the last time."""
        if self._read is None:
            self._read = versions.reader(self._tables)
        old, new = self._versions, self._read()
        if old == new:
            return ()
        self._versions = new
        return itertools.compress(self._owners, map(operator.ne, old, new))


class Scanner(Generic[_Key]):
    """The objects that are being compared, each under a key of the caller's."""

    def __init__(self) -> None:
        self._keys: list[_Key] = []
        self._blocks: list[tuple[_Track, _Track, _Versions]] = []
        # The blocks in which the latest scan found a change, or that were added to since.
        self._recent: set[int] = set()

    def add(self, key: _Key, probe: Probe) -> int:
        """Starts comparing an object with what it is now, and gives its place."""
        place = len(self._keys)
        if place % _BLOCK_SIZE == 0:
            self._blocks.append((_Track(_referents), _Track(_items), _Versions()))
        self._keys.append(key)
        self.put(place, probe)
        return place

    def put(self, place: int, probe: Probe) -> None:
        """Reads the object at a place in another way from now on."""
        block, index = divmod(place, _BLOCK_SIZE)
        referents, items, tables = self._blocks[block]
        tables.put(index, probe.tables)
        referents.put(index, probe.objects)
        items.put(index, probe.iterables)
        self._recent.add(block)

    def changed(self) -> list[_Key]:
        """The objects that differ from the last time."""
        self._recent = set()
        return self._changed_in(range(len(self._blocks)))

    def changed_again(self) -> list[_Key]:
        """The same, for at least the objects that the latest scan found or that are new."""
        return self._changed_in(list(self._recent))

    def _changed_in(self, blocks: Iterable[int]) -> list[_Key]:
        found: list[_Key] = []
        for block in blocks:
            referents, items, tables = self._blocks[block]
            indexes = items.changed(referents.changed())
            if renewed := tables.changed():
                indexes = sorted({*indexes, *renewed})
            for index in indexes:
                found.append(self._keys[block * _BLOCK_SIZE + index])
                self._recent.add(block)
        return found
