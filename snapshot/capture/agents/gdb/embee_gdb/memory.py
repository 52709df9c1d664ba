"""The stopped program's memory, read a page at a time, since each read through gdb is slow."""

import bisect
import itertools
from collections.abc import Callable, Iterable

import gdb

from . import poison

UNKNOWN = '{"unknown":true}'
PAGE = 4096
_LONGEST_STRING = 1 << 24
# No program has memory here, so it can stand for values that live in registers.
_LODGINGS = 1 << 80


class UnreadableError(Exception):
    """An address that the program could not read either."""

    def __init__(self, address: int) -> None:
        super().__init__(address)
        self.text = invalid(address)


def invalid(address: int) -> str:
    """The dump's value for a pointer that leads nowhere. One that was never written is unknown."""
    return UNKNOWN if poison.is_in_address(address) else f'{{"invalid":"{address:#x}"}}'


def value_at(address: int, kind: gdb.Type) -> gdb.Value:
    """gdb's own view of an object: slow, but it knows about variants and virtual tables."""
    return gdb.Value(address).cast(kind.pointer()).dereference()


def word_now(address: int, size: int) -> int:
    """An unsigned integer, read past the cache, for use while the program is not at a dump."""
    try:
        return int.from_bytes(bytes(gdb.selected_inferior().read_memory(address, size)), "little")
    except (gdb.error, OverflowError, ValueError):
        raise UnreadableError(address) from None


class Ranges:
    """A set of addresses, kept as the sorted bounds of its ranges: start, stop, start, stop."""

    def __init__(self, disjoint: Iterable[range] = ()) -> None:
        self._bounds = sorted([bound for block in disjoint for bound in (block.start, block.stop)])

    def __contains__(self, address: int) -> bool:
        return bisect.bisect_right(self._bounds, address) % 2 == 1

    def add(self, block: range) -> None:
        """Includes a range: drops the bounds within it, and adds each end that is now a border."""
        first = bisect.bisect_left(self._bounds, block.start)
        last = bisect.bisect_right(self._bounds, block.stop)
        ends = ((first, block.start), (last, block.stop))
        self._bounds[first:last] = [end for index, end in ends if index % 2 == 0]


class Memory:
    """Valid until the program runs again; then `forget` must be called."""

    def __init__(self) -> None:
        self.word_size = 8
        # Tells what the program has freed. That can still be read, but holds only garbage.
        self.find_freed: Callable[[], Ranges] = Ranges
        self._freed: Ranges | None = None
        # While the exit of a call is dumped, the stack frame that the call had.
        self.returned_frame = range(0)
        self.pages: dict[int, bytes] = {}
        # Since `start_footprint`: each read, and each address that was asked about as a pointer.
        self.reads: list[tuple[int, int]] = []
        self.pointers: list[int] = []
        self._lodged: dict[int, bytes] = {}
        # None is used twice, since an object's id follows from its address.
        self._lodgings = itertools.count(_LODGINGS, PAGE)

    def forget(self) -> None:
        """Drops what was read."""
        self.pages, self._lodged, self._freed = {}, {}, None
        self.start_footprint()

    def start_footprint(self) -> None:
        """Starts new lists of what is read."""
        self.reads, self.pointers = [], []

    def refresh(self) -> None:
        """Drops what was read from the program, but keeps what was lodged."""
        self.pages, self._freed = {}, None

    def lodge(self, data: bytes) -> int:
        """Gives an address to some bytes, less than a page of them, that have none."""
        address = next(self._lodgings)
        self._lodged[address] = data.ljust(PAGE, b"\0")
        return address

    def is_lodged(self, address: int) -> bool:
        """Whether an address is one that `lodge` made up."""
        return address >= _LODGINGS

    def read(self, address: int, size: int) -> bytes:
        """Some bytes, or `UnreadableError`."""
        if not size:
            return b""
        self.reads.append((address, size))
        offset = address % PAGE
        start = address - offset
        if offset + size <= PAGE:
            return (self.pages.get(start) or self._load(start))[offset : offset + size]
        self.page(address + size - 1)
        return b"".join(map(self.page, range(start, address + size, PAGE)))[offset:][:size]

    def integer(self, address: int, size: int, signed: bool = False) -> int:
        """A little-endian integer."""
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def word(self, address: int) -> int:
        """A pointer or a size."""
        return int.from_bytes(self.read(address, self.word_size), "little")

    def readable(self, address: int, size: int) -> bool:
        """Whether both ends of a range can be read, and it has not been freed."""
        return not size or (self.is_mapped(address, size) and not self.is_freed(address))

    def is_mapped(self, address: int, size: int) -> bool:
        """Whether the program could read both ends of a range without a crash."""
        try:
            return not size or bool(self.page(address) and self.page(address + size - 1))
        except UnreadableError:
            return False

    def is_freed(self, address: int) -> bool:
        """Whether an address lies in a block that the allocator has taken back."""
        self.pointers.append(address)
        return address in self._free_memory()

    def has_dangling(self, pointers: Iterable[int]) -> bool:
        """Whether one of some pointers leads to freed memory, or into the frame that has returned."""
        freed, frame = self._free_memory(), self.returned_frame
        return any(pointer in freed or pointer in frame for pointer in pointers)

    def leads_nowhere(self, pointer: int) -> bool:
        """Whether a pointer was never written or dangles, whatever it is declared to point to."""
        is_dangling = pointer in self.returned_frame or self.is_freed(pointer)
        return is_dangling or poison.is_in_address(pointer)

    def until_nul(self, address: int) -> bytes:
        """A C string."""
        pieces = []
        at = address
        while at - address < _LONGEST_STRING:
            piece, nul, _ = self.page(at)[at % PAGE :].partition(b"\0")
            pieces.append(piece)
            if nul:
                self.reads.append((address, at + len(piece) + 1 - address))
                return b"".join(pieces)
            at += len(piece)
        raise UnreadableError(address)

    def page(self, address: int) -> bytes:
        """The page around an address, or `UnreadableError`."""
        start = address - address % PAGE
        return self.pages.get(start) or self._load(start)

    def _free_memory(self) -> Ranges:
        if self._freed is None:
            # The allocator's lists are no part of a walk's footprint.
            reads, self.reads = self.reads, []
            self._freed, self.reads = self.find_freed(), reads
        return self._freed

    def _load(self, start: int) -> bytes:
        if start in self._lodged:
            return self._lodged[start]
        try:
            page = self.pages[start] = bytes(gdb.selected_inferior().read_memory(start, PAGE))
        except (gdb.error, OverflowError, ValueError):
            raise UnreadableError(start) from None
        return page
