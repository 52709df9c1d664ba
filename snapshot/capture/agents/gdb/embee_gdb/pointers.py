"""What a pointer means. Null is empty, and an unreadable address is `invalid`."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import gdb

from . import layout, scalars
from .graph import Decoder, Kind, read, unknown
from .memory import UNKNOWN, UnreadableError, invalid, value_at, word_now

if TYPE_CHECKING:
    from .decoders import Decoders


class Pointers:
    """Makes decoders that are given the address of a pointer."""

    def __init__(self, decoders: "Decoders") -> None:
        self._decoders = decoders
        self._graph = decoders.graph
        self._memory = decoders.graph.memory
        self._opaque_kinds: dict[str, Kind] = {}
        self._cells: dict[tuple[int, Kind], str] = {}

    def transparent(self, target: gdb.Type, owns: bool = False) -> Decoder:
        """A reference or an owning pointer, which stands for what it points to."""
        follow, word = self.follower(target, owns), self._memory.word
        return lambda address: follow(word(address))

    def follower(self, target: gdb.Type, owns: bool = False) -> Decoder:
        """Like `transparent`, but given the pointer's value."""
        compiled = functools.cache(lambda: self._follow(target))
        graph = self._graph

        def follow(address: int) -> str:
            if not address:
                return "null"
            if graph.memory.leads_nowhere(address):
                return invalid(address)
            text = compiled()(address)
            if text.startswith('{"ref"'):
                graph.trail.pointees[address, follow] = text
                graph.trail.borrows_objects |= not owns
            elif not owns:
                graph.trail.borrowed_values.append(address)
            return text

        return follow

    def shared(self, target: gdb.Type) -> Callable[[int, int], str]:
        """Follows a counted pointer, given its value and the address of its count of owners."""
        follow, graph = self.follower(target, owns=True), self._graph

        def decode(address: int, count: int) -> str:
            graph.trail.counts[address] = count
            return follow(address)

        return decode

    def raw(self, target: gdb.Type) -> Decoder:
        """A C pointer. One to a scalar or a pointer may well lead into the middle of a struct."""
        bare, memory = layout.bare(target), self._memory
        if bare.code in (*layout.RECORDS, gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_METHOD):
            return self.transparent(target)
        if scalars.is_text(bare):
            follow: Decoder = self._string
        elif bare.code == gdb.TYPE_CODE_VOID:
            follow = self._untyped
        elif self._decoders.hides(target):
            follow = unknown
        else:
            follow = functools.partial(self._interior, target, self._decoders.lazily(target))

        def decode(address: int) -> str:
            to = memory.word(address)
            if not to:
                return "null"
            self._graph.trail.borrowed_values.append(to)
            return invalid(to) if memory.leads_nowhere(to) else follow(to)

        return decode

    def doubtful(self) -> Decoder:
        """Bits that may be a pointer: known if they are null or lead to an object."""

        def decode(address: int) -> str:
            to = self._memory.word(address)
            return (
                self._graph.defer(lambda: self._graph.interior(to, 0) or UNKNOWN) if to else "null"
            )

        return decode

    def _follow(self, target: gdb.Type) -> Decoder:
        # In Rust a type of no size is ordinary. In C it is only declared.
        is_rust = self._decoders.rust
        target = target if is_rust else _completed(target)
        bare, size = layout.bare(target), target.sizeof
        is_undefined = bare.code in layout.RECORDS and not size and not is_rust
        if is_undefined or bare.code in (gdb.TYPE_CODE_FUNC, gdb.TYPE_CODE_VOID):
            kind = self._opaque(str(bare.name or "function"))
            return lambda address: self._graph.reference(address, kind)
        decode = (
            self._dynamic(target) if layout.has_virtual_table(bare) else self._decoders.of(target)
        )
        is_mapped = self._memory.is_mapped
        return lambda address: decode(address) if is_mapped(address, size) else invalid(address)

    def _dynamic(self, declared: gdb.Type) -> Decoder:
        """Reads the whole of a C++ object, whose class its virtual table tells."""
        by_table: dict[int, tuple[int, Decoder]] = {}
        memory = self._memory

        def decode(address: int) -> str:
            table = memory.word(address)
            if table not in by_table:
                whole = whole_of(layout.Located(address, declared))
                by_table[table] = (whole.address - address, self._decoders.of(whole.type))
            offset, decode_whole = by_table[table]
            return decode_whole(address + offset)

        return decode

    def _string(self, address: int) -> str:
        if not self._memory.readable(address, 1):
            return invalid(address)
        return scalars.c_string(self._memory.until_nul(address))

    def _untyped(self, address: int) -> str:
        graph, kind = self._graph, self._opaque("void")
        return graph.defer(lambda: graph.interior(address, 0) or graph.reference(address, kind))

    def _interior(self, target: gdb.Type, decode: Decoder, address: int) -> str:
        graph, size = self._graph, target.sizeof
        if not self._memory.readable(address, size):
            return invalid(address)
        pointee = functools.cache(lambda: read(decode, address))
        graph.explore_unless_inside(address, pointee)
        if layout.bare(target).code != gdb.TYPE_CODE_PTR:
            return graph.defer(lambda: graph.interior(address, size) or pointee())
        # This may be the first of an array, so it must not pass for the one thing that it leads to.
        cell = self._opaque(str(target))
        cell.fields = [('"target":', 0, lambda at: self._cells.pop((at, cell)))]

        def as_cell() -> str:
            self._cells[address, cell] = pointee()
            return graph.reference(address, cell)

        return graph.defer(lambda: graph.interior(address, size) or as_cell())

    def _opaque(self, name: str) -> Kind:
        return self._opaque_kinds.setdefault(name, Kind(name))


def whole_of(part: layout.Located) -> layout.Located:
    """The whole of a C++ object. Its virtual table has its class, and the distance to its start."""
    try:
        whole, size = value_at(*part).dynamic_type, part.type.pointer().sizeof
        if whole == part.type:
            return part
        to_top = word_now(word_now(part.address, size) - 2 * size, size)
    except (gdb.error, UnreadableError):
        return part
    return layout.Located((part.address + to_top) % (1 << 8 * size), layout.bare(whole))


def _completed(target: gdb.Type) -> gdb.Type:
    """The definition of a struct that this file only declares, if another file has it."""
    bare = layout.bare(target)
    if bare.code == gdb.TYPE_CODE_STRUCT and bare.name and not bare.sizeof:
        try:
            return gdb.lookup_type(f"struct {bare.name}")
        except gdb.error:
            return target
    return target
