"""One walk's objects. An object is an address and a kind: a struct and its first member differ.

What a pointer to a scalar means depends on objects that may be found later, so it is written as
a placeholder and settled once the queue is empty.
"""

import bisect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from json.encoder import encode_basestring_ascii as quote

import gdb

from . import layout
from .footprints import Footprint
from .identities import Identities
from .memory import UNKNOWN, Memory, Ranges, UnreadableError

# Gives the JSON text of the value at an address.
Decoder = Callable[[int], str]

_CUT = '{"cut":true}'
INVALID = re.compile(r'\{"invalid":"(\w+)"\}')
# Of so many sets of first objects, the last walk is kept.
_MOST_KEPT = 4
_PLACEHOLDER = re.compile("\0([0-9]+)\0")


def unknown(_address: int) -> str:
    """The decoder for what cannot be known. It is never null, which would be a claim."""
    return UNKNOWN


def string_text(data: bytes) -> str:
    """Bytes as a string. Each that is not UTF-8 becomes a character that no text has."""
    return quote(data.decode("utf-8", "surrogateescape"))


class Kind:
    """A type whose instances are objects of the dump."""

    def __init__(self, name: str, record: gdb.Type | None = None) -> None:
        self.name = name
        self.text = quote(name)
        # Set for a struct, into which other pointers may lead.
        self.record = record
        self.size = record.sizeof if record else 0
        self.label = layout.label(record) if record else name
        self.supers: list[str] = []
        self.bases: list[tuple[int, Kind]] = []
        self.fields: list[tuple[str, int, Decoder]] | None = None
        self.content: Decoder | None = None
        # The fields that are raw pointers with no length, and so may lead to more than one item.
        self.pointers: list[str] = []
        # What else a reference to an instance can be read as: tags, each with its decoder.
        self.readings: list[tuple[str, Decoder]] = []
        # A wrapper is a value if it has no field names, or is stored as a member of another struct.
        self.is_wrapper = self.is_value = False

    def entry(self, is_value: bool, is_movable: bool) -> str:
        """The members of its entry under `types`."""
        lists = {"supers": self.supers, "pointers": self.pointers}
        members = [f'"{key}":[{",".join(map(quote, of))}]' for key, of in lists.items() if of]
        return ",".join(
            members + ['"equality":"value"'] * is_value + ['"movable":true'] * is_movable
        )


@dataclass
class Trail:
    """The pointers that a walk followed, from which the lifetimes of its objects can be told."""

    # Each address that a pointer led to, with its decoder, and the reference to the object there.
    pointees: dict[tuple[int, Decoder], str] = field(default_factory=dict)
    # For a pointee that lives only while it has owners, the address of their count.
    counts: dict[int, int] = field(default_factory=dict)
    # The places of the items of library containers, if asked for. An item dies when it is removed.
    slots: Ranges | None = None
    # Whether some object points to another that it does not own.
    borrows_objects: bool = False
    # The addresses of the strings, views and scalars that objects point to but do not own.
    borrowed_values: list[int] = field(default_factory=list)


@dataclass
class Walk:
    """A finished walk."""

    # The `roots`, `objects`, `detached`, `types` and `truncated` members, without outer braces.
    text: str
    # The objects that the roots reach, and the JSON text of each.
    keys: list[tuple[int, Kind]]
    objects: list[str]
    trail: Trail


@dataclass
class _Kept:
    """An earlier walk, with all that it depended on."""

    footprint: Footprint
    # The process's ids and their version, and the number of movable types.
    context: tuple[Identities, int, int]
    # Its text has no roots.
    walk: Walk


class Graph:
    """Dumps states, one at a time."""

    def __init__(self, memory: Memory, max_objects: int | None, has_getters: bool) -> None:
        self.memory = memory
        # A getter may read anything.
        self._may_keep = not has_getters
        self._kept: dict[tuple[tuple[int, Kind], ...], _Kept] = {}
        self._max_objects = sys.maxsize if max_objects is None else max_objects
        # The labels of the types whose instances can change places, as a vector's items do.
        self.movable: set[str] = set()
        self._identities = Identities(0)
        self._wholes: dict[tuple[int, Kind], tuple[int, Kind]] = {}
        self._start()

    def _start(self, find_slots: bool = False) -> None:
        self.trail = Trail(slots=Ranges() if find_slots else None)
        self._numbers: list[int] = []
        self._written: list[str] = []
        self._are_readable = True
        # The nodes of the C++ containers that were walked, each with its item, for their iterators.
        self.nodes: dict[int, tuple[Decoder, int]] = {}
        self._queue: list[tuple[int, Kind]] = []
        self._seen: dict[tuple[int, Kind], str] = {}
        self._deferred: list[Callable[[], str]] = []
        self._unexplored: list[tuple[int, Callable[[], object]]] = []
        self._spans: list[tuple[int, int, Kind]] = []
        self._truncated = self._misjudged = False

    def walk(
        self,
        identities: Identities,
        roots: Mapping[str, Callable[[], str]],
        held: Iterable[tuple[Callable[[], str], bool]] = (),
        find_slots: bool = False,
    ) -> Walk:
        """Dumps what the roots reach. What only `held` reaches is detached.

        Each of `held` comes with whether it is certainly alive. If not, it is not read, and its
        fields are unknown.
        """
        self._identities, self._wholes, held = identities, {}, list(held)
        while True:
            self._start(find_slots)
            walk = self._members(roots, held)
            if not self._misjudged:
                return walk

    def value_alone(self, root: Callable[[], str]) -> str | None:
        """A root's text if that is all there is to it: it refers to no object."""
        self._identities = Identities(0)
        self._start()
        text = root()
        return None if self._queue or self._deferred else text

    def reference(self, address: int, kind: Kind) -> str:
        """Refers to an object, which is then part of the dump."""
        key = (address, kind)
        known = self._seen.get(key)
        if known is not None:
            return known
        if key in self._wholes:
            return self.reference(*self._wholes[key])
        if len(self._queue) >= self._max_objects:
            self._truncated = True
            return _CUT
        for offset, base in kind.bases:
            # A base class's part, if reached first, was taken for an object of its own.
            self._misjudged |= (address + offset, base) in self._seen
            self._wholes[address + offset, base] = key
        self._queue.append(key)
        self._numbers.append(self._identities.of(key))
        text = self._seen[key] = f'{{"ref":{self._numbers[-1]}}}'
        return text

    def referrer(self, kind: Kind) -> Decoder:
        """Reads an object of a kind as a reference, with the kind's other readings around it."""
        reference = self.reference
        if not kind.readings:
            return lambda address: reference(address, kind)

        def decode(address: int) -> str:
            text = reference(address, kind)
            for tag, reading in kind.readings:
                text = f'{{"{tag}":{reading(address)},"plain":{text}}}'
            return text

        return decode

    def defer(self, settle: Callable[[], str]) -> str:
        """A placeholder for a value that depends on everything else that the walk finds."""
        self._deferred.append(settle)
        return f"\0{len(self._deferred) - 1}\0"

    def explore_unless_inside(self, address: int, explore: Callable[[], object]) -> None:
        """Has the walk call `explore`, unless the address turns out to lie in a known object."""
        self._unexplored.append((address, explore))

    def interior(self, address: int, size: int) -> str | None:
        """Refers to the outermost struct around an address. Only for deferred values."""
        index = bisect.bisect_right(self._spans, address, key=lambda span: span[0]) - 1
        if index < 0 or address >= self._spans[index][1]:
            return None
        start, _, kind = self._spans[index]
        whole = self._seen[start, kind]
        if address == start and size in (0, kind.size):
            return whole
        return f'{whole[:-1]},"into":{quote(_path(kind.record, address - start))}}}'

    def _members(
        self, roots: Mapping[str, Callable[[], str]], held: list[tuple[Callable[[], str], bool]]
    ) -> Walk:
        texts = [f"{quote(name)}:{root()}" for name, root in roots.items()]
        # The roots themselves are pointers, but they are alive for as long as the call is.
        self.trail.borrows_objects, self.trail.borrowed_values = False, []
        of_roots = len(self.trail.pointees)
        named, first = ",".join(texts), tuple(self._queue)
        if held or self._deferred or self.trail.slots is not None or not self._may_keep:
            named = self._complete(named)
            walk = self._finish(held, of_roots)
        else:
            walk = self._unchanged(first) or self._keep(first, of_roots)
        return Walk(f'"roots":{{{named}}},{walk.text}', walk.keys, walk.objects, walk.trail)

    def _context(self) -> tuple[Identities, int, int]:
        return self._identities, self._identities.version, len(self.movable)

    def _unchanged(self, first: tuple[tuple[int, Kind], ...]) -> Walk | None:
        """The last walk from these objects, if a new one would be the same."""
        kept = self._kept.get(first)
        is_current = kept is not None and kept.context == self._context() and not self._truncated
        return (
            kept.walk if kept and is_current and kept.footprint.is_unchanged(self.memory) else None
        )

    def _keep(self, first: tuple[tuple[int, Kind], ...], of_roots: int) -> Walk:
        """Walks from the queued objects, and keeps the result for the next time."""
        memory = self.memory
        self._kept.pop(first, None)
        memory.start_footprint()
        self._complete("")
        walk = self._finish([], of_roots)
        # A second pass over base classes starts from other objects than the roots' own.
        is_plain = not (self._misjudged or self._truncated or INVALID.search(walk.text))
        if first and is_plain:
            footprint = Footprint(memory.pages, memory.reads, memory.pointers)
            self._kept[first] = _Kept(footprint, self._context(), walk)
            memory.start_footprint()
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return walk

    def _finish(self, held: list[tuple[Callable[[], str], bool]], of_roots: int) -> Walk:
        """Adds the detached objects and the types to those that are written. The text has no roots."""
        reached = len(self._written)
        for self._are_readable in (True, False) if held else ():
            for root, is_alive in held:
                if is_alive == self._are_readable:
                    root()
            self._complete("")
        objects, detached = self._written[:reached], ",".join(self._written[reached:])
        kinds = dict.fromkeys(kind for _, kind in self._queue)
        values = self._value_kinds(of_roots) if any(kind.is_value for kind in kinds) else set()
        entries = {
            kind.text: entry
            for kind in kinds
            if (entry := kind.entry(kind in values, kind.label in self.movable))
        }
        types = ",".join(f"{name}:{{{entry}}}" for name, entry in entries.items())
        text = '"truncated":true,' if self._truncated else ""
        text += f'"types":{{{types}}},"objects":[{",".join(objects)}]'
        if detached:
            # A removed node may well point to freed memory, which is no fault of the structure.
            text += f',"detached":[{INVALID.sub(UNKNOWN, detached)}]'
        return Walk(text, self._queue[:reached], objects, self.trail)

    def _value_kinds(self, of_roots: int) -> set[Kind]:
        """The kinds that are equal by value. One that an object points to has an identity.

        `of_roots` is how many of the pointers that were followed were roots.
        """
        targets = set(list(self.trail.pointees.values())[of_roots:])
        candidates = {key: text for key, text in self._seen.items() if key[1].is_value}
        shared = {kind for (_, kind), text in candidates.items() if text in targets}
        return {kind for _, kind in candidates} - shared

    def _complete(self, text: str) -> str:
        """Writes all that the queue leads to, and settles the placeholders there and in a text."""
        settled = len(self._written)
        self._drain()
        if not self._deferred:
            return text
        while True:
            self._measure()
            pending, self._unexplored = self._unexplored, []
            for address, explore in pending:
                if self.interior(address, 0) is None:
                    explore()
            if not self._drain() and not self._unexplored:
                break
        text = self._settle(text)
        while self._drain() or settled < len(self._written):
            self._written[settled:] = map(self._settle, self._written[settled:])
            settled = len(self._written)
        return text

    def _drain(self) -> int:
        """Writes the queued objects that are not yet written, and says how many those were."""
        written, before = self._written, len(self._written)
        value = read if self._are_readable else lambda _decode, _address: UNKNOWN
        while len(written) < len(self._queue):
            address, kind = self._queue[len(written)]
            text = f'{{"id":{self._numbers[len(written)]},"type":{kind.text}'
            if kind.fields is not None:
                parts = [name + value(decode, address + at) for name, at, decode in kind.fields]
                text += f',"fields":{{{",".join(parts)}}}'
            if kind.content is not None:
                text += f',"value":{value(kind.content, address)}'
            written.append(text + "}")
        return len(written) - before

    def _measure(self) -> None:
        """Lists the ranges of the outermost structs."""
        self._spans = []
        for start, kind in sorted(self._queue, key=lambda key: (key[0], -key[1].size)):
            if kind.size and (not self._spans or start + kind.size > self._spans[-1][1]):
                self._spans.append((start, start + kind.size, kind))

    def _settle(self, text: str) -> str:
        while "\0" in text:
            text = _PLACEHOLDER.sub(lambda match: self._deferred[int(match[1])](), text)
        return text


def read(decode: Decoder, address: int) -> str:
    """A value, or the mark of an invalid pointer if reading it meets one."""
    try:
        return decode(address)
    except UnreadableError as error:
        return error.text


def _path(record: gdb.Type | None, offset: int) -> str:
    """The member at an offset: `link.next`."""
    names = []
    while record is not None:
        outer, record = record, None
        for member in layout.fields(outer):
            start = (member.bitpos or 0) // 8
            if start <= offset < start + member.type.sizeof:
                names += [member.name] if member.name and not member.is_base_class else []
                record, offset = member.type, offset - start
                break
    return ".".join(names)
