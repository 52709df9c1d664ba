"""One walk's objects. An object is an address and a kind: a struct and its first member differ.

What a pointer to a scalar means depends on objects that may be found later, so it is written as
a placeholder and settled once the queue is empty.
"""

import bisect
import re
import sys
from collections.abc import Callable, Mapping
from json.encoder import encode_basestring_ascii as quote

import gdb

from . import layout
from .memory import Memory, UnreadableError

# Gives the JSON text of the value at an address.
Decoder = Callable[[int], str]

CUT = '{"cut":true}'
_PLACEHOLDER = re.compile("\0([0-9]+)\0")


def cut(_address: int) -> str:
    """The decoder for what cannot be known. It is never null, which would be a claim."""
    return CUT


def string_text(data: bytes) -> str:
    """Bytes as a string. Those that are not UTF-8 are spelled out."""
    return quote(data.decode("utf-8", "backslashreplace"))


class Kind:
    """A type whose instances are objects of the dump."""

    def __init__(self, name: str, record: gdb.Type | None = None) -> None:
        self.name = name
        self.text = quote(name)
        # Set for a struct, into which other pointers may lead.
        self.record = record
        self.size = record.sizeof if record else 0
        self.supers: list[str] = []
        self.bases: list[tuple[int, Kind]] = []
        self.fields: list[tuple[str, int, Decoder]] | None = None
        self.content: Decoder | None = None


class Graph:
    """Dumps states, one at a time. An address and kind have the same id in all of them."""

    def __init__(self, memory: Memory, max_objects: int | None, first_id: int) -> None:
        self.memory = memory
        self._max_objects = sys.maxsize if max_objects is None else max_objects
        self._first_id = first_id
        self._ids: dict[tuple[int, Kind], int] = {}
        self._wholes: dict[tuple[int, Kind], tuple[int, Kind]] = {}
        self._start()

    def _start(self) -> None:
        # The nodes of the C++ containers that were walked, each with its item, for their iterators.
        self.nodes: dict[int, tuple[Decoder, int]] = {}
        self._queue: list[tuple[int, Kind]] = []
        self._seen: dict[tuple[int, Kind], str] = {}
        self._deferred: list[Callable[[], str]] = []
        self._unexplored: list[tuple[int, Callable[[], object]]] = []
        self._spans: list[tuple[int, int, Kind]] = []
        self._truncated = self._misjudged = False

    def walk(self, roots: Callable[[], Mapping[str, str]]) -> str:
        """The `roots`, `objects`, `types` and `truncated` members, without the outer braces."""
        self._wholes = {}
        while True:
            self._start()
            text = self._members(roots())
            if not self._misjudged:
                return text

    def value_alone(self, root: Callable[[], str]) -> str | None:
        """A root's text if that is all there is to it: it refers to no object."""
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
            return CUT
        for offset, base in kind.bases:
            # A base class's part, if reached first, was taken for an object of its own.
            self._misjudged |= (address + offset, base) in self._seen
            self._wholes[address + offset, base] = key
        self._queue.append(key)
        number = self._ids.setdefault(key, self._first_id + len(self._ids))
        text = self._seen[key] = f'{{"ref":{number}}}'
        return text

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

    def _members(self, roots: Mapping[str, str]) -> str:
        objects: list[str] = []
        self._drain(objects)
        while self._deferred:
            self._measure()
            pending, self._unexplored = self._unexplored, []
            for address, explore in pending:
                if self.interior(address, 0) is None:
                    explore()
            if not self._drain(objects) and not self._unexplored:
                break
        named = self._settle(",".join(f"{quote(name)}:{text}" for name, text in roots.items()))
        listed = self._settle(",".join(objects))
        while added := self._drain(objects):
            listed += "," * bool(listed) + self._settle(",".join(objects[-added:]))
        kinds = {kind.text: kind.supers for _, kind in self._queue if kind.supers}
        types = [f'{name}:{{"supers":[{",".join(map(quote, of))}]}}' for name, of in kinds.items()]
        truncated = '"truncated":true,' if self._truncated else ""
        return f'{truncated}"types":{{{",".join(types)}}},"roots":{{{named}}},"objects":[{listed}]'

    def _drain(self, objects: list[str]) -> int:
        """Writes the queued objects that `objects` lacks, and says how many those were."""
        before = len(objects)
        while len(objects) < len(self._queue):
            key = address, kind = self._queue[len(objects)]
            text = f'{{"id":{self._ids[key]},"type":{kind.text}'
            if kind.fields is not None:
                parts = [name + read(decode, address + at) for name, at, decode in kind.fields]
                text += f',"fields":{{{",".join(parts)}}}'
            if kind.content is not None:
                text += f',"value":{read(kind.content, address)}'
            objects.append(text + "}")
        return len(objects) - before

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
        for field in layout.fields(outer):
            start = (field.bitpos or 0) // 8
            if start <= offset < start + field.type.sizeof:
                names += [field.name] if field.name and not field.is_base_class else []
                record, offset = field.type, offset - start
                break
    return ".".join(names)
