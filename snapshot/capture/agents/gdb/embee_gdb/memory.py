"""The stopped program's memory, read a page at a time, since each read through gdb is slow."""

import bisect
import itertools

import gdb

_PAGE = 4096
_LONGEST_STRING = 1 << 24
# No program has memory here, so it can stand for values that live in registers.
_LODGINGS = 1 << 80


class UnreadableError(Exception):
    """An address that the program could not read either."""

    def __init__(self, address: int) -> None:
        super().__init__(address)
        self.text = invalid(address)


def invalid(address: int) -> str:
    """The dump's value for a pointer that leads nowhere."""
    return f'{{"invalid":"{address:#x}"}}'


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

    def __init__(self) -> None:
        self._bounds: list[int] = []

    def __bool__(self) -> bool:
        return bool(self._bounds)

    def __contains__(self, address: int) -> bool:
        return bisect.bisect_right(self._bounds, address) % 2 == 1

    def add(self, block: range) -> None:
        """Includes a range."""
        self._set(block, outside=0)

    def discard(self, block: range) -> None:
        """Excludes a range."""
        self._set(block, outside=1)

    def _set(self, block: range, outside: int) -> None:
        """Drops the bounds within a block, and adds each of its ends that is now a border."""
        first = bisect.bisect_left(self._bounds, block.start)
        last = bisect.bisect_right(self._bounds, block.stop)
        ends = ((first, block.start), (last, block.stop))
        self._bounds[first:last] = [end for index, end in ends if index % 2 == outside]


class Memory:
    """Valid until the program runs again; then `forget` must be called."""

    def __init__(self) -> None:
        self.word_size = 8
        # What the program is known to have freed. It can still be read, but holds only garbage.
        self.freed = Ranges()
        self._pages: dict[int, bytes] = {}
        self._lodged: dict[int, bytes] = {}
        # None is used twice, since an object's id follows from its address.
        self._lodgings = itertools.count(_LODGINGS, _PAGE)

    def forget(self) -> None:
        """Drops what was read."""
        self._pages, self._lodged = {}, {}

    def refresh(self) -> None:
        """Drops what was read from the program, but keeps what was lodged."""
        self._pages = {}

    def lodge(self, data: bytes) -> int:
        """Gives an address to some bytes, less than a page of them, that have none."""
        address = next(self._lodgings)
        self._lodged[address] = data.ljust(_PAGE, b"\0")
        return address

    def is_lodged(self, address: int) -> bool:
        """Whether an address is one that `lodge` made up."""
        return address >= _LODGINGS

    def read(self, address: int, size: int) -> bytes:
        """Some bytes, or `UnreadableError`."""
        if not size:
            return b""
        offset = address % _PAGE
        start = address - offset
        if offset + size <= _PAGE:
            return (self._pages.get(start) or self._load(start))[offset : offset + size]
        self._page(address + size - 1)
        return b"".join(map(self._page, range(start, address + size, _PAGE)))[offset:][:size]

    def integer(self, address: int, size: int, signed: bool = False) -> int:
        """A little-endian integer."""
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def word(self, address: int) -> int:
        """A pointer or a size."""
        return int.from_bytes(self.read(address, self.word_size), "little")

    def readable(self, address: int, size: int) -> bool:
        """Whether both ends of a range can be read, and it has not been freed."""
        if size and address in self.freed:
            return False
        try:
            return not size or bool(self._page(address) and self._page(address + size - 1))
        except UnreadableError:
            return False

    def until_nul(self, address: int) -> bytes:
        """A C string."""
        pieces = []
        at = address
        while at - address < _LONGEST_STRING:
            piece, nul, _ = self._page(at)[at % _PAGE :].partition(b"\0")
            pieces.append(piece)
            if nul:
                return b"".join(pieces)
            at += len(piece)
        raise UnreadableError(address)

    def _page(self, address: int) -> bytes:
        start = address - address % _PAGE
        return self._pages.get(start) or self._load(start)

    def _load(self, start: int) -> bytes:
        if start in self._lodged:
            return self._lodged[start]
        try:
            page = self._pages[start] = bytes(gdb.selected_inferior().read_memory(start, _PAGE))
        except (gdb.error, OverflowError, ValueError):
            raise UnreadableError(start) from None
        return page
