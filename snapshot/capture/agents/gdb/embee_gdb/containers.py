"""What C++ and Rust containers share: an object whose content lies at some addresses."""

import re
from collections.abc import Callable, Iterable, Iterator

import gdb

from . import layout
from .decoders import Decoders
from .graph import Kind, unknown
from .layout import Member
from .memory import UnreadableError

# Gives, for the address of a container, those of its items.
Places = Callable[[int], Iterable[int]]

# C++ promises that the items of these stay where they are.
_WITH_NODES = re.compile(r"std::(__\w+::)?((forward_)?list|(unordered_)?(multi)?(map|set))")


def _note_items(decoders: Decoders, record: gdb.Type, *types: gdb.Type) -> None:
    if not _WITH_NODES.fullmatch(layout.without_arguments(record.name or "")):
        for kind in types:
            decoders.note_movable(kind)


def sequence(decoders: Decoders, record: gdb.Type, element: gdb.Type, places: Places) -> Kind:
    """A container whose items have an order."""
    kind, items, size = Kind(str(record.name)), decoders.items(element), element.sizeof
    _note_items(decoders, record, element)

    def content(address: int) -> str:
        found, slots = places(address), decoders.graph.trail.slots
        if slots is not None and size:
            found = list(found)
            for start in found:
                slots.add(range(start, start + size))
        return items(found)

    kind.content = content
    return kind


def set_of(decoders: Decoders, record: gdb.Type, element: gdb.Type, places: Places) -> Kind:
    """A container whose items have none."""
    kind, items = Kind(str(record.name)), decoders.items(element)
    _note_items(decoders, record, element)
    if decoders.hides(element):
        kind.content = unknown
    else:
        kind.content = lambda address: f'{{"set":{items(places(address))}}}'
    return kind


def map_of(
    decoders: Decoders,
    record: gdb.Type,
    types: tuple[gdb.Type, gdb.Type],
    places: Callable[[int], Iterable[tuple[int, int]]],
) -> Kind:
    """A container of keys and values, each pair of which has two addresses."""
    kind, key, value = Kind(str(record.name)), *map(decoders.lazily, types)
    _note_items(decoders, record, *types)

    def content(address: int) -> str:
        entries = [f"[{key(first)},{value(second)}]" for first, second in places(address)]
        return f'{{"map":[{",".join(entries)}]}}'

    kind.content = content
    return kind


def map_of_pairs(
    decoders: Decoders, record: gdb.Type, key: Member, value: Member, places: Places
) -> Kind:
    """A map whose items are structs of a key and a value."""
    return map_of(
        decoders,
        record,
        (key.type, value.type),
        lambda address: ((at + key.offset, at + value.offset) for at in places(address)),
    )


def with_fields(decoders: Decoders, record: gdb.Type, container: Kind | None) -> Kind:
    """A container from outside the standard library. It keeps its fields beside its content."""
    kind = decoders.plain(str(record.name), record)
    kind.content = container.content if container else unknown
    return kind


def chain(first: int, following: Callable[[int], int], end: int = 0) -> Iterator[int]:
    """The nodes of a linked list. A corrupt one that never ends is unreadable."""
    seen, node = set(), first
    while node != end:
        if node in seen:
            raise UnreadableError(node)
        seen.add(node)
        yield node
        node = following(node)
