"""The stopped program's memory, read a page at a time, since each read through gdb is slow."""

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


class Memory:
    """Valid until the program runs again; then `forget` must be called."""

    def __init__(self) -> None:
        self.word_size = 8
        self._pages: dict[int, bytes] = {}

    def forget(self) -> None:
        """Drops what was read."""
        self._pages = {}

    def lodge(self, data: bytes) -> int:
        """Gives an address to some bytes, less than a page of them, that have none."""
        address = _LODGINGS + len(self._pages) * _PAGE
        self._pages[address] = data.ljust(_PAGE, b"\0")
        return address

    def read(self, address: int, size: int) -> bytes:
        """Some bytes, or `UnreadableError`."""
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
        """Whether both ends of a range can be read."""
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
        try:
            page = self._pages[start] = bytes(gdb.selected_inferior().read_memory(start, _PAGE))
        except (gdb.error, OverflowError, ValueError):
            raise UnreadableError(start) from None
        return page
