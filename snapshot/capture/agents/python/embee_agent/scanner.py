"""Finds which of many objects have changed, with a few calls into C for each few hundred.

`gc.get_referents` lists what objects refer to, however it was written there. The scanner keeps
that list, and compares it with a new one. Since the list leaves out a dict's string keys, those go
in a second one. For a node with the attributes `key` and `next`, the two hold

    its dict, its class, 7, the next node, a mark      and      "key", "next".

Where a dict has a version, that is compared instead of its keys and values. Objects that have only
slots are grouped by their page of memory: while its bytes are the same, none has changed. So are
such dicts, once there are many.
"""

import bisect
import gc
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from . import pointers, versions
from .probes import Probe

_BLOCK_SIZE = 512
# The program's passing dicts share pages with those that are kept, so pages pay only for many.
_FEW_DICTS = 1024
# Comparing a page costs as much as reading so many versions. In an old heap, dicts lie far apart.
_DICTS_PER_PAGE = 16
# The least size of a page, so that what lies between two objects of one page can be read.
_PAGE_SIZE = 4096
_WORD = 8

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
        # Each dict with the index of its object, its place, and its version at the last scan.
        self._tables: list[dict[Any, Any]] = []
        self._owners: list[int] = []
        self._places: list[int] = []
        self._versions: tuple[int, ...] = ()
        self._read: Callable[[memoryview], tuple[int, ...]] | None = None

    def append(self, index: int, table: dict[Any, Any]) -> None:
        """Adds a dict of the last object, and reads its version."""
        self._tables.append(table)
        self._owners.append(index)
        self._places.append(place := versions.place(table))
        self._versions += (versions.words[place],)
        self._read = None

    def put(self, index: int, tables: tuple[dict[Any, Any], ...]) -> None:
        """Sets the dicts of an object, and reads their versions."""
        start = bisect.bisect_left(self._owners, index)
        stop = bisect.bisect_right(self._owners, index, start)
        if tables or stop > start:
            self._tables[start:stop] = tables
            self._owners[start:stop] = [index] * len(tables)
            self._places[start:stop] = map(versions.place, tables)
            known = self._versions
            self._versions = known[:start] + tuple(map(versions.of, tables)) + known[stop:]
            self._read = None

    def changed(self) -> Iterable[int]:
        """The objects with a dict that has changed since the last time."""
        if self._read is None:
            self._read = versions.reader(self._places)
        old, new = self._versions, self._read(versions.words)
        if old == new:
            return ()
        self._versions = new
        return itertools.compress(self._owners, map(operator.ne, old, new))


class _Block(Generic[_Key]):
    """Some objects that are read together."""

    def __init__(self) -> None:
        self.keys: list[_Key] = []
        self._referents, self._items, self._tables = _Track(_referents), _Track(_items), _Versions()

    def put(self, index: int, probe: Probe) -> None:
        """Sets how an object is read, and reads it."""
        self._tables.put(index, probe.tables)
        self._referents.put(index, probe.objects)
        self._items.put(index, probe.iterables)

    def changed(self) -> list[_Key]:
        """The objects that differ from the last time."""
        indexes = self._items.changed(self._referents.changed())
        if renewed := self._tables.changed():
            indexes = sorted({*indexes, *renewed})
        return list(map(self.keys.__getitem__, indexes))


class _Dicts(_Block[_Key]):
    """Plain dicts, which need nothing but their versions."""

    def put(self, index: int, probe: Probe) -> None:
        self._tables.append(index, probe.tables[0])

    def changed(self) -> list[_Key]:
        renewed = self._tables.changed()
        return list(map(self.keys.__getitem__, renewed)) if renewed else []


class _Slotted(_Block[_Key]):
    """Objects that have only slots."""

    def put(self, index: int, probe: Probe) -> None:
        self._referents.put(index, probe.objects)

    def changed(self) -> list[_Key]:
        return list(map(self.keys.__getitem__, self._referents.changed()))


class _Page(Generic[_Key]):
    """The memory of a block whose objects start in one page.

    A copy of it is a filter: a count of references or a neighbour may differ as well. Every object
    that a slot referred to is held, so equal bytes mean equal referents.
    """

    def __init__(self, block: _Block[_Key], number: int, address: int) -> None:
        self.block, self.number, self.start, self.end = block, number, address, address


class Scanner(Generic[_Key]):
    """The objects that are being compared, each under a key of the caller's."""

    def __init__(self) -> None:
        self._places: list[tuple[_Block[_Key], int]] = []
        # Those that have no page, and of each kind the one that was added last.
        self._blocks: list[_Block[_Key]] = []
        self._latest: dict[type, _Block[_Key]] = {}
        self._dicts = self._paged_dicts = self._dict_pages = 0
        self._pages: dict[tuple[type, int], _Page[_Key]] = {}
        # For each page in that order: its memory, and a copy, which is empty if it is out of date.
        self._views: list[memoryview] = []
        self._copies: list[bytes] = []
        self._page_numbers: dict[_Block[_Key], int] = {}
        # The blocks in which the latest scan found a change, or that were added to since.
        self._recent: dict[_Block[_Key], None] = {}

    def add(self, key: _Key, probe: Probe) -> int:
        """Starts comparing an object with what it is now, and gives its place."""
        if probe.size:
            block = self._in_page(_Slotted, id(probe.objects[0]), probe.size)
        elif probe.is_one_table:
            block = self._for_dict(versions.place(probe.tables[0]) * _WORD)
        else:
            block = self._with_room(_Block)
        self._places.append((block, len(block.keys)))
        block.keys.append(key)
        self.put(len(self._places) - 1, probe)
        return len(self._places) - 1

    def _for_dict(self, address: int) -> _Block[_Key]:
        """A further page is opened only while the pages so far have paid for themselves."""
        self._dicts += 1
        is_new = (_Dicts, address // _PAGE_SIZE) not in self._pages
        have_paid = self._dict_pages * _DICTS_PER_PAGE <= self._paged_dicts + _FEW_DICTS
        if is_new and not (have_paid and self._dicts > _FEW_DICTS):
            return self._with_room(_Dicts)
        self._dict_pages += is_new
        self._paged_dicts += 1
        return self._in_page(_Dicts, address, _WORD)

    def _with_room(self, kind: type[_Block[_Key]]) -> _Block[_Key]:
        block = self._latest.get(kind)
        if block is None or len(block.keys) == _BLOCK_SIZE:
            block = self._latest[kind] = kind()
            self._blocks.append(block)
        return block

    def _in_page(self, kind: type[_Block[_Key]], address: int, size: int) -> _Block[_Key]:
        page = self._pages.get((kind, address // _PAGE_SIZE))
        if page is None:
            page = self._pages[kind, address // _PAGE_SIZE] = _Page(
                kind(), len(self._pages), address
            )
            self._page_numbers[page.block] = page.number
            self._views.append(versions.words[:0])
            self._copies.append(b"")
        page.start, page.end = min(page.start, address), max(page.end, address + size)
        self._views[page.number] = versions.words[page.start // _WORD : page.end // _WORD]
        self._copies[page.number] = b""
        return page.block

    def put(self, place: int, probe: Probe) -> None:
        """Reads the object at a place in another way from now on."""
        block, index = self._places[place]
        block.put(index, probe)
        self._recent[block] = None

    def changed(self) -> list[_Key]:
        """The objects that differ from the last time."""
        self._recent = {}
        if not self._pages:
            return self._changed_in(self._blocks)
        are_same = map(bytes.startswith, self._copies, self._views)
        pages = list(itertools.compress(self._pages.values(), map(operator.not_, are_same)))
        found = self._changed_in([*self._blocks, *[page.block for page in pages]])
        # Another thread could write between the reading of a page and its copy.
        is_alone = len(sys._current_frames()) == 1
        for page in pages:
            self._copies[page.number] = self._views[page.number].tobytes() if is_alone else b""
        return found

    def changed_again(self) -> list[_Key]:
        """The same, for at least the objects that the latest scan found or that are new."""
        for block in self._recent.keys() & self._page_numbers.keys():
            self._copies[self._page_numbers[block]] = b""
        return self._changed_in(list(self._recent))

    def _changed_in(self, blocks: Iterable[_Block[_Key]]) -> list[_Key]:
        found: list[_Key] = []
        for block in blocks:
            if keys := block.changed():
                found += keys
                self._recent[block] = None
        return found
