"""A copy of one structure's records, and the comparison that finds those that have changed.

The invariant is that every kept record's text is what a walk would write for its object, as of
the last update. An object is read by the scanner before its text is written, so a write between
the two shows as a change at the next update. Records that are no longer reachable stay, and are
still compared: the launcher works out what a dump includes.

The shadow keeps its objects alive, apart from the *anchor*, the receiver that it was made for.
"""

import operator
import re
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from . import classes, containers, finalizers, probes
from .identity import Reference
from .probes import Probe, Prober
from .scanner import Scanner
from .shapes import Shape
from .splices import Items, Splice, edits_text
from .walks import StaleError
from .writer import Queued, Writer

# Outside a string every quote is bare, and only a field may also be called `ref`.
_REFERENCE = re.compile(r'(?<!"fields":)(?<!"statics":)\{"ref":\d+\}')
# From this size on it pays to find which of a collection's items have changed.
_SOME_ITEMS = 48
_NO_SPLICES: list[Splice] = []


class Record:
    """An object, or with the number 0 a value whose text is part of other records."""

    __slots__ = ("items", "key", "number", "place", "probe", "shape", "text", "value", "version")

    def __init__(self, value: object, key: int | str, number: int, shape: Shape) -> None:
        self.value, self.key, self.number, self.shape = value, key, number, shape
        self.text = ""
        """The whole record or, if there are `items`, what comes before its content."""
        self.items: Items | None = None
        self.probe: Probe | None = None
        self.place: int | None = None
        self.version: int | None = None
        """Of an anchor, which cannot be held for a probe: the version of its attributes."""

    def whole(self) -> str:
        """The record as a dump has it."""
        return f'{self.text},"value":{self.items.text()}}}' if self.items else self.text


class Passing(NamedTuple):
    """The objects that only one hit's arguments reach. They are sent, and not kept."""

    objects: list[Queued]
    texts: dict[str, str]
    """Their records, by the text of a reference."""
    references: dict[int | str, str]
    types: dict[str, str]


_NOTHING_PASSING = Passing([], {}, {}, {})


class Update(NamedTuple):
    """What one hit found."""

    roots: dict[str, str]
    changed: dict[Record, str]
    """The kept records that are new or differ, each with its text in a change."""
    types: dict[str, str]
    """The entries of the kept records' types that are new or differ."""
    passing: Passing


class Shadow:
    """The records of the objects that some roots have reached."""

    def __init__(self, writer: Writer, anchor: object, on_death: Callable[[], None]) -> None:
        self._writer = writer
        self.anchor_id = id(anchor)
        self.anchor: Callable[[], object] = (
            Reference(anchor, lambda _: on_death())
            if classes.weak_offset(type(anchor))
            else lambda: anchor
        )
        self.references: dict[int | str, str] = {}
        """The text of a reference to each object, by its `id` or, for a value, by its content."""
        self.records: dict[str, Record] = {}
        """The objects, by the text of a reference."""
        self.types: dict[str, str] = {}
        self.size = 0
        """The length of all the records that were added, and of those that only passed."""
        self._values: dict[int, Record] = {}
        self._scanner = Scanner[Record]()
        self._probers: dict[Shape, Prober] = {}
        self._admitted: set[Shape] = set()
        # The records that are written at every update, and those that are at the next one.
        self._unprobed: list[Record] = []
        self._suspects: list[Record] = []
        self._with_statics: list[Shape] = []
        self._default_places: list[tuple[str, Mapping[str, Any]]] = []
        self._defaults: list[object] = []
        # Once it holds watched instances: the count of updates, the latest in which each record
        # changed, and by the text of a reference, the latest that replaced a text with it.
        self._updates = 0
        self._written: dict[Record, int] | None = None
        self._let_go: dict[str, int] = {}

    @property
    def has_statics(self) -> bool:
        """Whether a type's entry leads to objects."""
        return bool(self._with_statics)

    def update(
        self, roots: Mapping[str, object], kept: Iterable[object], earlier: Iterable[Queued]
    ) -> Update:
        """Brings the records up to date, and adds what the `kept` objects reach.

        The `earlier` objects passed at a call's entry, and are sent again. After an exception the
        records' texts are still those of the last update.
        """
        writer = self._writer
        writer.resume(self.references, dict(self.types))
        defaults = self._defaults and _read(self._default_places)
        if not all(map(operator.is_, defaults, self._defaults)):
            raise StaleError
        found = []
        # The unprobed records go first, since the anchor's getters may change the others.
        for record in self._unprobed[:]:
            if written := self._rewrite(record, None):
                found.append(written)
        due = self._scanner.changed()
        for record in dict.fromkeys(due + self._suspects) if self._suspects else due:
            if written := self._rewrite(record, self._watch(record)):
                found.append(written)
        for value in kept:
            writer.encode(value)
        for shape in self._with_statics:
            writer.describe(shape)
        changed = self._add_queued() if writer.queue or writer.changeable else {}
        if not writer.is_local:
            raise StaleError
        # Another thread may undo a write that a text has caught, and the scanner has not.
        if threading.active_count() > 1:
            again = self._scanner.changed if self._suspects else self._scanner.changed_again
            self._suspects = again()
        else:
            self._suspects = []

        described = writer.types
        named, passing = self._write_passing(roots, earlier)
        self._updates += 1
        for record, text, items, splices in found:
            is_spliced = items is not None and items is record.items
            if self._written is not None:
                replaced = items.replaced_by(splices) if items and is_spliced else record.whole()
                self._note_write(record, record.text + replaced)
            record.text, record.items = text, items
            if items is not None:
                items.apply(splices)
            edited = is_spliced and f'{text},"edits":{edits_text(splices)}}}'
            changed[record] = edited or record.whole()
        types = dict(described.items() - self.types.items()) if described != self.types else {}
        self.types = described
        return Update(named, changed, types, passing)

    def _note_write(self, record: Record, replaced: str) -> None:
        if self._written is not None:
            self._written[record] = self._updates
        self._let_go.update(dict.fromkeys(_REFERENCE.findall(replaced), self._updates))

    def written_after_leaving(self) -> list[object]:
        """The watched instances that changed after the structure had let go of them.

        The program must still have had those. Any other that only the shadow holds may have died
        in the middle of the call that took it out, in whatever state.
        """
        if (written := self._written) is None:
            return []
        self._updates += 1
        for record in self._scanner.changed():
            self._note_write(record, record.whole())
        for record in self._unprobed:
            self._let_go.update(dict.fromkeys(_REFERENCE.findall(record.whole()), self._updates))
        found = []
        for reference, left in self._let_go.items():
            if reference not in self.records or left == self._updates:
                continue
            record = self.records[reference]
            parts = filter(None, map(self.records.get, _REFERENCE.findall(record.text)))
            own = [record, *(part for part in parts if part.shape.content)]
            if any(written.get(part, 0) > left for part in own):
                found.append(record.value)
        return found

    def _rewrite(
        self, record: Record, probe: Probe | None
    ) -> tuple[Record, str, Items | None, list[Splice]] | None:
        """A record's new text and items, if they differ from what it has."""
        writer, shape = self._writer, record.shape
        value = self.anchor() if record.value is None else record.value
        if type(value) is not shape.cls:
            raise StaleError
        if not record.number:
            if writer.encode(value) != record.text:
                raise StaleError
            return None
        if record.value is None:
            known, record.version = record.version, self._probers[shape].version(value)
            if known is not None and known == record.version:
                return None
        store = shape.store(value) if shape.store else None
        items, splices = None, _NO_SPLICES
        if store is None or (probe and not record.items and containers.size(store) < _SOME_ITEMS):
            text = writer.record(value, record.number, shape)
        else:
            text, items = writer.head(value, record.number, shape), record.items
            if items is not None and items.base is store.base:
                splices = items.compare(store)
            else:
                items = Items(store, writer.encode)
        is_same = text == record.text and items is record.items and not splices
        return None if is_same else (record, text, items, splices)

    def _watch(self, record: Record) -> Probe | None:
        """Has a record compared in the way that suits its object now."""
        value, old = record.value, record.probe
        if old is not None and old.is_one_table:
            return old
        if value is not None and type(value) is not record.shape.cls:
            raise StaleError
        probe = record.probe = None if value is None else self._probers[record.shape].probe(value)
        if probe is None:
            self._unprobed.append(record)
        if record.place is None:
            if probe is not None and probe is not probes.NOTHING:
                record.place = self._scanner.add(record, probe)
        elif probe is None or old is None or not probe.is_like(old):
            self._scanner.put(record.place, probe or probes.NOTHING)
        return probe

    def _add_queued(self) -> dict[Record, str]:
        """Keeps the objects that are new, and the values whose text could change."""
        writer = self._writer
        added: dict[Record, str] = {}
        for value, number, shape, key in writer.queue:
            is_anchor = id(value) == self.anchor_id
            self._admit(value, shape, is_anchor)
            if shape.name not in writer.types:
                writer.describe(shape)
                self._with_statics += [shape] if shape.statics else []
            record = Record(None if is_anchor else value, key, number, shape)
            self.records[self.references[key]] = record
            if written := self._rewrite(record, self._watch(record)):
                _, record.text, record.items, _ = written
            added[record] = text = record.whole()
            self.size += len(text)
        for value, shape, text in writer.changeable or ():
            if id(value) not in self._values:
                self._admit(value, shape, is_anchor=False)
                record = self._values[id(value)] = Record(value, id(value), 0, shape)
                record.text = text
                self._watch(record)
                self.size += len(text)
        return added

    def _admit(self, value: object, shape: Shape, is_anchor: bool) -> None:
        """Refuses an object that the program could notice being kept, or that needs its code."""
        if not self._writer.is_local:
            raise StaleError
        if shape not in self._probers:
            self._probers[shape] = Prober(shape)
            self._default_places += shape.defaults
            self._defaults += _read(shape.defaults)
        if is_anchor:
            return
        if shape not in self._admitted:
            if shape.calls or finalizers.notices_death(shape.cls):
                raise StaleError
            self._admitted.add(shape)
            if self._written is None and finalizers.is_listened_to(shape.cls):
                self._written = {}
        is_weakly_known = (
            shape.weak
            and not shape.is_opaque
            and weakref.getweakrefcount(value) > 1
            and any(type(known) is not Reference for known in weakref.getweakrefs(value))
        )
        if is_weakly_known:
            raise StaleError

    def _write_passing(
        self, roots: Mapping[str, object], earlier: Iterable[Queued]
    ) -> tuple[dict[str, str], Passing]:
        writer = self._writer
        writer.queue, writer.changeable = [], None
        kept = len(self.references)
        named = {name: writer.encode(root) for name, root in roots.items()}
        for queued in earlier:
            writer.encode(queued[0])
        if not writer.queue:
            return named, _NOTHING_PASSING
        texts: list[str] = []
        described, writer.types = writer.types, dict(writer.types)
        writer.drain(texts)
        types = {name: text for name, text in writer.types.items() if name not in described}
        self.size += sum(map(len, texts))
        references = dict(self.references.popitem() for _ in range(len(self.references) - kept))
        own = [references[key] for _, _, _, key in writer.queue]
        return named, Passing(writer.queue, dict(zip(own, texts, strict=True)), references, types)

    def follow(self, values: Iterable[str], passing: Mapping[str, str]) -> Iterator[str]:
        """The references to the objects that some values' texts reach, the nearest first."""
        texts: list[str | Record] = list(values)
        visited, described = set[str](), set[str]()
        for text in texts:
            for reference in _REFERENCE.findall(text if isinstance(text, str) else text.whole()):
                if reference in visited:
                    continue
                visited.add(reference)
                yield reference
                record = self.records.get(reference)
                texts.append(record or passing[reference])
                if record and record.shape.statics and record.shape.name not in described:
                    described.add(record.shape.name)
                    texts.append(self.types.get(record.shape.name, ""))

    def clear(self) -> None:
        """Lets go of every object."""
        self.anchor = lambda: None
        self._written, self._let_go = None, {}
        self.references, self.records, self._values = {}, {}, {}
        self._scanner, self._unprobed, self._suspects, self._defaults = Scanner(), [], [], []


def _read(defaults: Iterable[tuple[str, Mapping[str, Any]]]) -> list[object]:
    return [owner.get(name) for name, owner in defaults]
